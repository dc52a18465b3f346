//! AVX2 and AVX-512.
//!
//! Rust has no vector atomics, and a plain access that races is undefined. So whole blocks go to and
//! from memory in assembly, which does what a relaxed access to each lane would: these processors
//! never tear an aligned number within a vector.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute_copy;

use super::{Portable, Unit, Work};
use crate::lanes::{Block, FULL, Lane, WIDTH};
use crate::run::{Instruction, Machine};

#[inline(always)]
fn bits(bytes: [u8; WIDTH]) -> u16 {
    // SAFETY: every x86-64 processor has SSE2, and the array is 16 bytes.
    unsafe { _mm_movemask_epi8(_mm_slli_epi16(_mm_loadu_si128(bytes.as_ptr().cast()), 7)) as u16 }
}

/// Copies one register's worth.
macro_rules! copy {
    ($class:ident, $from:expr, $to:expr) => {
        asm!(
            "vmovups {value}, [{from}]",
            "vmovups [{to}], {value}",
            value = out($class) _, from = in(reg) $from, to = in(reg) $to,
            options(nostack, preserves_flags),
        )
    };
}

/// Copies the lanes of one register that `$bits` picks. `$stored` is the mask of the store: if it is
/// empty, the other lanes are written too, with zeros.
macro_rules! copy_masked {
    ($class:ident, $move:literal, $stored:literal, $from:expr, $to:expr, $bits:expr) => {
        asm!(
            concat!($move, " {value}{{{bits}}}{{z}}, [{from}]"),
            concat!($move, " [{to}]", $stored, ", {value}"),
            value = out($class) _, from = in(reg) $from, to = in(reg) $to, bits = in(kreg) $bits,
            options(nostack, preserves_flags),
        )
    };
}

pub(crate) struct Avx2;

impl Avx2 {
    /// # Safety
    /// The processor has AVX2, and both are valid for a whole block.
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn copy<T>(from: *const T, to: *mut T) {
        // SAFETY: the caller's promise. `vmovups` needs no alignment.
        unsafe {
            if size_of::<T>() == 1 {
                return copy!(xmm_reg, from, to);
            }
            for part in (0..WIDTH).step_by(32 / size_of::<T>()) {
                copy!(ymm_reg, from.add(part), to.add(part));
            }
        }
    }
}

impl Unit for Avx2 {
    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
    unsafe fn enter<W: Work>(
        machine: &mut Machine<'_>,
        at: *const Instruction,
    ) -> *const Instruction {
        // SAFETY: the caller has had a `W`.
        let work = unsafe { W::conjure() };
        work(machine, at)
    }

    #[inline(always)]
    unsafe fn bits(bytes: [u8; WIDTH]) -> u16 {
        bits(bytes)
    }

    #[inline(always)]
    unsafe fn load<T: Lane>(from: *const T, to: *mut T, block: Block) {
        // SAFETY: the caller's promise.
        unsafe {
            match block.bits {
                FULL => Self::copy(from, to),
                _ => Portable::load(from, to, block),
            }
        }
    }

    #[inline(always)]
    unsafe fn store<T: Lane>(from: *const T, to: *mut T, block: Block) {
        // SAFETY: the caller's promise.
        unsafe {
            match block.bits {
                FULL => Self::copy(from, to),
                _ => Portable::store(from, to, block),
            }
        }
    }
}

pub(crate) struct Avx512;

/// Copies the active lanes of a block. A lane that is masked out is not accessed, and cannot fault.
macro_rules! copy_block {
    ($T:ty, $stored:literal, $from:expr, $to:expr, $bits:expr) => {
        match (size_of::<$T>(), $bits) {
            (1 | 2, FULL) => Avx2::copy($from, $to),
            (4, FULL) => copy!(zmm_reg, $from, $to),
            (_, FULL) => {
                copy!(zmm_reg, $from, $to);
                copy!(zmm_reg, $from.add(8), $to.add(8));
            }
            (1, bits) => copy_masked!(xmm_reg, "vmovdqu8", $stored, $from, $to, bits),
            (2, bits) => copy_masked!(ymm_reg, "vmovdqu16", $stored, $from, $to, bits),
            (4, bits) => copy_masked!(zmm_reg, "vmovdqu32", $stored, $from, $to, bits),
            (_, bits) => {
                let (from, to) = ($from.wrapping_add(8), $to.wrapping_add(8));
                copy_masked!(zmm_reg, "vmovdqu64", $stored, $from, $to, bits);
                copy_masked!(zmm_reg, "vmovdqu64", $stored, from, to, bits >> 8);
            }
        }
    };
}

impl Unit for Avx512 {
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
    unsafe fn enter<W: Work>(
        machine: &mut Machine<'_>,
        at: *const Instruction,
    ) -> *const Instruction {
        // SAFETY: the caller has had a `W`.
        let work = unsafe { W::conjure() };
        work(machine, at)
    }

    #[inline(always)]
    unsafe fn bits(bytes: [u8; WIDTH]) -> u16 {
        bits(bytes)
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vl")]
    unsafe fn blend<T: Lane>(bits: u16, a: [T; WIDTH], b: [T; WIDTH]) -> [T; WIDTH] {
        // SAFETY: each arm takes the blocks as vectors of their own size, and any bits are valid in both.
        unsafe {
            match size_of::<T>() {
                1 => transmute_copy(&_mm_mask_blend_epi8(
                    bits,
                    transmute_copy(&b),
                    transmute_copy(&a),
                )),
                2 => transmute_copy(&_mm256_mask_blend_epi16(
                    bits,
                    transmute_copy(&b),
                    transmute_copy(&a),
                )),
                4 => transmute_copy(&_mm512_mask_blend_epi32(
                    bits,
                    transmute_copy(&b),
                    transmute_copy(&a),
                )),
                _ => {
                    let [a, b]: [[__m512i; 2]; 2] = [transmute_copy(&a), transmute_copy(&b)];
                    let [low, high] = bits.to_le_bytes();
                    transmute_copy(&[
                        _mm512_mask_blend_epi64(low, b[0], a[0]),
                        _mm512_mask_blend_epi64(high, b[1], a[1]),
                    ])
                }
            }
        }
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vl")]
    unsafe fn load<T: Lane>(from: *const T, to: *mut T, block: Block) {
        // SAFETY: the caller promises that `from` is valid in the active lanes, and `to` in all.
        unsafe { copy_block!(T, "", from, to, block.bits) }
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vl")]
    unsafe fn store<T: Lane>(from: *const T, to: *mut T, block: Block) {
        // SAFETY: the caller promises that both are valid in the active lanes.
        unsafe { copy_block!(T, "{{{bits}}}", from, to, block.bits) }
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn gather<T: Lane>(first: *const T, offsets: [u32; WIDTH], to: *mut T, block: Block) {
        macro_rules! gather {
            ($instruction:literal, $class:ident, $offsets:expr, $bits:expr, $to:expr) => {
                asm!(
                    "vpxord {lanes}, {lanes}, {lanes}",
                    concat!($instruction, " {lanes}{{{bits}}}, [{first} + {size} * {offsets}]"),
                    "vmovups [{to}], {lanes}",
                    lanes = out(zmm_reg) _, bits = inout(kreg) $bits => _, first = in(reg) first,
                    size = const size_of::<T>().next_multiple_of(4), offsets = in($class) $offsets, to = in(reg) $to,
                    options(nostack, preserves_flags),
                )
            };
        }
        // SAFETY: the caller promises that `first` is valid in the active lanes, whose offsets are below
        // 2^31, and `to` in all. A gather clears its mask, which is why that is an output too; and it
        // faults if it loads into the register of its offsets, which `out`, unlike `lateout`, rules out.
        unsafe {
            match size_of::<T>() {
                4 => gather!(
                    "vpgatherdd",
                    zmm_reg,
                    transmute_copy::<_, __m512i>(&offsets),
                    block.bits,
                    to
                ),
                8 => {
                    let [low, high]: [__m256i; 2] = transmute_copy(&offsets);
                    gather!("vpgatherdq", ymm_reg, low, block.bits, to);
                    gather!("vpgatherdq", ymm_reg, high, block.bits >> 8, to.add(8));
                }
                _ => Portable::gather(first, offsets, to, block),
            }
        }
    }

    /// Two loads and a permutation take a fraction of the time of a gather.
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn window<T: Lane>(
        (first, len): (*const T, usize),
        (base, offsets): (u32, *const u32),
        to: *mut T,
        block: Block,
    ) -> bool {
        if size_of::<T>() != 4 {
            return false;
        }
        // SAFETY: the caller promises a block at `offsets` and at `to`; and the window is tested to lie
        // within `len`.
        unsafe {
            let [one, other] =
                [block.first(), block.last()].map(|it| base.wrapping_add(*offsets.add(it)));
            let start = one.min(other);
            let shift = _mm512_set1_epi32(base.wrapping_sub(start).cast_signed());
            let places = _mm512_add_epi32(_mm512_loadu_si512(offsets.cast()), shift);
            let outside = _mm512_mask_cmpgt_epu32_mask(block.bits, places, _mm512_set1_epi32(31));
            if outside != 0 || start as usize + 2 * WIDTH > len {
                return false;
            }
            let window = first.add(start as usize).cast::<__m512i>();
            let (low, high) = (window.read_unaligned(), window.add(1).read_unaligned());
            _mm512_storeu_si512(to.cast(), _mm512_permutex2var_epi32(low, places, high));
        }
        true
    }
}
