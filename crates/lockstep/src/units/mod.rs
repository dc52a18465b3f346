//! The processor's vector instructions. A handler is plain Rust on arrays of 16, and is compiled once
//! for each set. Only what LLVM would not find by itself is spelled out here.

#[cfg(target_arch = "x86_64")]
mod x86;

use crate::lanes::{Block, Lane, WIDTH, block_of};
use crate::relaxed::{load_relaxed, store_relaxed};
use crate::run::{Instruction, Machine};
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::{Avx2, Avx512};

/// What a handler does. It gives the next instruction.
pub(crate) trait Work:
    Fn(&mut Machine<'_>, *const Instruction) -> *const Instruction + Copy
{
    /// A closure that has no size can be made again from its type.
    ///
    /// # Safety
    /// There has been a value of this type.
    #[inline(always)]
    unsafe fn conjure() -> Self {
        const { assert!(size_of::<Self>() == 0) };
        // SAFETY: it has no bytes and is `Copy`, so this is a copy of that value.
        unsafe { std::mem::zeroed() }
    }
}

impl<F: Fn(&mut Machine<'_>, *const Instruction) -> *const Instruction + Copy> Work for F {}

/// One [`Isa`](crate::Isa). Its functions may be called only if the processor has that.
pub(crate) trait Unit: 'static {
    /// The handler that does `W`.
    ///
    /// # Safety
    /// As for a [`Handler`](crate::run::Handler), and there has been a `W`, as `handler_of` makes sure.
    unsafe fn enter<W: Work>(
        machine: &mut Machine<'_>,
        at: *const Instruction,
    ) -> *const Instruction;

    /// A bit for each byte, which is 0 or 1.
    #[inline(always)]
    unsafe fn bits(bytes: [u8; WIDTH]) -> u16 {
        let word = u128::from_le_bytes(bytes);
        let gather =
            |half: u64| (half & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        (gather(word as u64) | gather((word >> 64) as u64) << 8) as u16
    }

    /// `a` in the lanes whose bit is set, and `b` in the others.
    #[inline(always)]
    unsafe fn blend<T: Lane>(bits: u16, a: [T; WIDTH], b: [T; WIDTH]) -> [T; WIDTH] {
        // LLVM would test the bits one by one, so they are first spread into bytes of 0 or -1.
        let spread = |byte: u8| {
            let apart = (u64::from(byte) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
            (((apart + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101) * 0xff).to_le_bytes()
        };
        let halves = bits.to_le_bytes().map(spread);
        let masks = std::hint::black_box(&halves).as_flattened();
        block_of(|lane| {
            let mask = i64::from(masks[lane].cast_signed()).cast_unsigned();
            T::from_word(a[lane].to_word() & mask | b[lane].to_word() & !mask)
        })
    }

    /// Reads the active lanes of a block from memory that other threads may be writing. The other
    /// lanes of `to` get anything.
    ///
    /// # Safety
    /// `from` is valid and aligned in the active lanes, and `to` in all. No other thread has `to`.
    #[inline(always)]
    unsafe fn load<T: Lane>(from: *const T, to: *mut T, block: Block) {
        // SAFETY: the caller's promise.
        block.each(|lane| unsafe { to.add(lane).write(load_relaxed(from.wrapping_add(lane))) });
    }

    /// Writes the active lanes of a block to such memory.
    ///
    /// # Safety
    /// Both are valid and aligned in the active lanes, and no other thread writes `from`.
    #[inline(always)]
    unsafe fn store<T: Lane>(from: *const T, to: *mut T, block: Block) {
        // SAFETY: the caller's promise.
        block.each(|lane| unsafe { store_relaxed(to.wrapping_add(lane), from.add(lane).read()) });
    }

    /// Reads `first[offsets]` in the active lanes, from memory that other threads may be writing.
    ///
    /// # Safety
    /// As for [`load`](Self::load), and the active lanes' offsets are below 2^31.
    #[inline(always)]
    unsafe fn gather<T: Lane>(first: *const T, offsets: [u32; WIDTH], to: *mut T, block: Block) {
        // From memory they cost a load each. Taking them out of a vector would cost more.
        let offsets = std::hint::black_box(&offsets);
        // SAFETY: the caller's promise.
        block.each(|lane| unsafe {
            *to.add(lane) = load_relaxed(first.add(offsets[lane] as usize))
        });
    }

    /// Reads `first[base + offsets]` in the active lanes, if those lie close together and it has a quick
    /// way to. It tells whether it did.
    ///
    /// # Safety
    /// The first `len` numbers may all be read, and nothing is writing them. `offsets` and `to` each have a
    /// whole block.
    #[inline(always)]
    unsafe fn window<T: Lane>(
        (_first, _len): (*const T, usize),
        (_base, _offsets): (u32, *const u32),
        _to: *mut T,
        _block: Block,
    ) -> bool {
        false
    }
}

pub(crate) struct Portable;

impl Unit for Portable {
    unsafe fn enter<W: Work>(
        machine: &mut Machine<'_>,
        at: *const Instruction,
    ) -> *const Instruction {
        // SAFETY: the caller has had a `W`.
        let work = unsafe { W::conjure() };
        work(machine, at)
    }
}
