//! Blocks of lanes, and the numbers in them.

use half::{bf16, f16};

/// The lanes in a block: an AVX-512 register of `f32`s.
pub(crate) const WIDTH: usize = 16;

/// The bits of a block whose lanes are all active.
pub(crate) const FULL: u16 = u16::MAX;

/// A block that has an active lane.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Block {
    /// Its first lane.
    pub at: u16,
    /// Which of its lanes are active.
    pub bits: u16,
}

impl Block {
    /// Its active lanes, counted from its own first.
    #[inline(always)]
    pub fn active(self) -> impl Iterator<Item = usize> {
        let mut bits = self.bits;
        std::iter::from_fn(move || {
            let lane = (bits != 0).then(|| bits.trailing_zeros() as usize % WIDTH);
            bits &= bits.wrapping_sub(1);
            lane
        })
    }

    #[inline(always)]
    pub fn first(self) -> usize {
        self.bits.trailing_zeros() as usize % WIDTH
    }

    #[inline(always)]
    pub fn last(self) -> usize {
        (WIDTH - 1).wrapping_sub(self.bits.leading_zeros() as usize) % WIDTH
    }

    /// Calls `visit` on each active lane, with no search if that is all of them.
    #[inline(always)]
    pub fn each(self, visit: impl FnMut(usize)) {
        match self.bits {
            FULL => (0..WIDTH).for_each(visit),
            _ => self.active().for_each(visit),
        }
    }
}

/// As `array::from_fn`, but sure to be inlined into a handler, and so compiled for its processor.
#[inline(always)]
pub(crate) fn block_of<T: Copy + Default>(mut lane: impl FnMut(usize) -> T) -> [T; WIDTH] {
    let mut block = [T::default(); WIDTH];
    for (at, value) in block.iter_mut().enumerate() {
        *value = lane(at);
    }
    block
}

/// Goes in a loop that carries a block from round to round. Without it, LLVM may vectorise across the
/// rounds, with a gather for each lane, and not along the block.
#[inline(always)]
pub(crate) fn keep_rounds_apart() {
    std::hint::black_box(());
}

/// A number of which any bits are valid.
pub(crate) trait Lane: Copy + Default + 'static {
    /// From the low bits.
    fn from_word(word: u64) -> Self;
    /// Its bits, extended with zeros.
    fn to_word(self) -> u64;
}

macro_rules! lanes {
    ($($ty:ty: $bits:ty, |$from:ident| $value:expr, |$to:ident| $word:expr;)*) => {$(
        impl Lane for $ty {
            #[inline(always)]
            fn from_word(word: u64) -> Self {
                let $from = word as $bits;
                $value
            }

            #[inline(always)]
            fn to_word(self) -> u64 {
                let $to = self;
                let bits: $bits = $word;
                bits.into()
            }
        }
    )*};
}

lanes! {
    u8: u8, |bits| bits, |it| it;
    u16: u16, |bits| bits, |it| it;
    u32: u32, |bits| bits, |it| it;
    u64: u64, |bits| bits, |it| it;
    i8: u8, |bits| bits.cast_signed(), |it| it.cast_unsigned();
    i16: u16, |bits| bits.cast_signed(), |it| it.cast_unsigned();
    i32: u32, |bits| bits.cast_signed(), |it| it.cast_unsigned();
    i64: u64, |bits| bits.cast_signed(), |it| it.cast_unsigned();
    f16: u16, |bits| f16::from_bits(bits), |it| it.to_bits();
    bf16: u16, |bits| bf16::from_bits(bits), |it| it.to_bits();
    f32: u32, |bits| f32::from_bits(bits), |it| it.to_bits();
    f64: u64, |bits| f64::from_bits(bits), |it| it.to_bits();
}

/// Evaluates `$body` with `$T` as the Rust type of a `Scalar`, which is one of those listed.
macro_rules! with_type {
    ($ty:expr, [$($name:ident)*], $T:ident => $body:expr) => {
        match $ty {
            $(wavelaunch_ir::Scalar::$name => {
                type $T = $crate::lanes::with_type!($name);
                $body
            })*
            other => unreachable!("no such step on {other}"),
        }
    };
    (U8) => { u8 };
    (U16) => { u16 };
    (U32) => { u32 };
    (U64) => { u64 };
    (I8) => { i8 };
    (I16) => { i16 };
    (I32) => { i32 };
    (I64) => { i64 };
    (F16) => { half::f16 };
    (BF16) => { half::bf16 };
    (F32) => { f32 };
    (F64) => { f64 };
}

/// Likewise, with the unsigned integer of so many bytes.
macro_rules! with_size {
    ($size:expr, $T:ident => $body:expr) => {{
        use wavelaunch_ir::Scalar::{U8, U16, U32, U64};
        let ty = [U8, U16, U32, U64][u32::from($size).ilog2() as usize];
        $crate::lanes::with_type!(ty, [U8 U16 U32 U64], $T => $body)
    }};
}

pub(crate) use {with_size, with_type};
