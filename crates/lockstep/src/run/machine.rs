//! The state of one thread's batch, as handlers see it.
//!
//! Nothing here is checked. The compiler gives each step registers and slots that exist, in the forms
//! that it expects, and [`Handler`] makes that the caller's promise.

use std::ptr;

use wavelaunch_ir::MAX_RANK;

use super::context::{Context, Span};
use super::prefetch::Prefetcher;
use super::shadows::Watcher;
use crate::Fault;
use crate::lanes::{Block, Lane, WIDTH};
use crate::step::{Kind, Reg};

/// The most operands that a handler reads.
pub(crate) const OPERANDS: usize = 5;

/// Runs an instruction, and gives the next, or null at the end.
///
/// # Safety
/// The instruction is one of the machine's program, and control has reached it by that program's rules.
/// So some lane is active, each register has the form that the step expects, and every access by an
/// active lane is in range. The processor has the instructions that the program was assembled for.
pub(crate) type Handler = unsafe fn(&mut Machine<'_>, *const Instruction) -> *const Instruction;

/// An assembled step.
pub(crate) struct Instruction {
    pub run: Handler,
    pub result: Reg,
    pub operands: [Reg; OPERANDS],
    /// How many instructions further on its target is.
    pub jump: isize,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub(super) struct Register {
    /// A scalar's value. In the result of an access to neighbours, where that last was.
    pub bits: u64,
    /// Where a vector's lane 0 is now. That may be in an array, or before its start.
    pub at: *mut u8,
    /// What picks a block's place from its first lane: all ones, or 0 if one block stands for all.
    pub step: usize,
    /// Its own buffer.
    pub home: *mut u8,
}

/// The lanes of a register.
pub(crate) struct Vector<T> {
    at: *mut T,
    step: usize,
}

impl<T> Clone for Vector<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Vector<T> {}

/// # Safety
/// The register is a vector of `T`s, and a block is one that was active when that was set.
impl<T: Lane> Vector<T> {
    #[inline(always)]
    pub fn at(self, block: Block) -> *mut T {
        self.at.wrapping_add(usize::from(block.at) & self.step)
    }

    #[inline(always)]
    pub unsafe fn get(self, block: Block) -> [T; WIDTH] {
        // SAFETY: the caller's promise.
        unsafe { self.at(block).cast::<[T; WIDTH]>().read() }
    }

    #[inline(always)]
    pub unsafe fn first(self, block: Block) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.at(block).read() }
    }

    /// It must be a result.
    #[inline(always)]
    pub unsafe fn set(self, block: Block, lanes: [T; WIDTH]) {
        // SAFETY: the caller's promise.
        unsafe { self.at(block).cast::<[T; WIDTH]>().write(lanes) }
    }

    /// The number in all its lanes, if one block stands for them.
    #[inline(always)]
    pub unsafe fn constant(self) -> Option<T> {
        // SAFETY: the caller's promise.
        (self.step == 0).then(|| unsafe { self.at.read() })
    }
}

/// Some of a batch's lanes: a list of blocks, in rising order. It only points at that list, and is
/// *intact* until the list's room is written again.
#[derive(Clone, Copy)]
pub(crate) struct Mask {
    first: *const Block,
    len: u32,
    /// Whether it is the same whenever control is here with this set, in any batch of the launch.
    pub is_fixed: bool,
}

impl Mask {
    pub const EMPTY: Self = Self::new(ptr::dangling(), 0, false);

    pub const fn new(first: *const Block, len: usize, is_fixed: bool) -> Self {
        let len = len as u32;
        Self {
            first,
            len,
            is_fixed,
        }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// # Safety
    /// It stays intact while the result is in use.
    #[inline(always)]
    pub unsafe fn blocks<'a>(self) -> &'a [Block] {
        // SAFETY: it was made of that many blocks, which the caller says are still there.
        unsafe { std::slice::from_raw_parts(self.first, self.len as usize) }
    }
}

/// What one step of control flow keeps.
pub(crate) struct Slot {
    pub saved: Mask,
    /// Those of a branch.
    pub sides: [Mask; 2],
    /// Whether those came from a fixed mask and a fixed operand, and so will do again.
    pub is_cached: bool,
    /// Each has space for all the blocks.
    pub rooms: [*mut Block; 2],
    /// For each block, the lanes that have broken to its label.
    pub notes: *mut u16,
    pub has_notes: bool,
}

pub(crate) struct Machine<'a> {
    pub(super) registers: *mut Register,
    pub(super) slots: *mut Slot,
    pub(super) spans: *mut Span,
    pub ahead: Prefetcher,
    pub active: Mask,
    pub job: &'a Context<'a>,
    /// The number and the index of the batch's first unit.
    pub first_unit: usize,
    pub corner: [usize; MAX_RANK],
    /// The lanes from this one on have been stopped by a fault.
    pub(super) limit: usize,
    /// The masks that this has cut short.
    pub(super) cut_masks: Vec<Vec<Block>>,
    pub(super) fault: Option<Fault>,
    pub(super) watcher: &'a mut Watcher,
}

/// # Safety
/// Each unsafe method but `run` is for a [`Handler`] that is running. It names only its own instruction,
/// and registers, slots and regions of the program.
impl Machine<'_> {
    /// Runs from an instruction to the next `End`.
    ///
    /// # Safety
    /// It is the start of the prologue, or once that has run, of a batch. Some lane is active.
    pub(super) unsafe fn run(&mut self, mut at: *const Instruction) {
        while !at.is_null() {
            // SAFETY: each handler gives the instruction that the program has next.
            at = unsafe { ((*at).run)(self, at) };
            self.ahead.go_on();
        }
    }

    #[inline(always)]
    unsafe fn register<'r>(&self, reg: Reg) -> &'r mut Register {
        // SAFETY: the caller names one of the program's, and keeps no other reference to it.
        unsafe { &mut *self.registers.add(reg as usize) }
    }

    #[inline(always)]
    pub unsafe fn scalar<T: Lane>(&self, reg: Reg) -> T {
        // SAFETY: the caller's promise.
        T::from_word(unsafe { self.register(reg).bits })
    }

    #[inline(always)]
    pub unsafe fn set_scalar<T: Lane>(&self, reg: Reg, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.register(reg).bits = value.to_word() }
    }

    #[inline(always)]
    pub(super) unsafe fn vector<T>(&self, reg: Reg) -> Vector<T> {
        // SAFETY: the caller's promise.
        let Register { at, step, .. } = *unsafe { self.register(reg) };
        Vector {
            at: at.cast(),
            step,
        }
    }

    /// The first operands, taken as scalars. Those that are not give nonsense.
    #[inline(always)]
    pub unsafe fn scalars<T: Lane, const N: usize>(&self, it: &Instruction) -> [T; N] {
        let mut values = [T::default(); N];
        for (value, reg) in values.iter_mut().zip(&it.operands) {
            // SAFETY: a spare operand is register 0, which exists.
            *value = unsafe { self.scalar(*reg) };
        }
        values
    }

    /// Likewise, as vectors.
    #[inline(always)]
    pub unsafe fn vectors<T: Lane, const N: usize>(&self, it: &Instruction) -> [Vector<T>; N] {
        let (at, step) = (ptr::null_mut(), 0);
        let mut vectors = [Vector { at, step }; N];
        for (vector, reg) in vectors.iter_mut().zip(&it.operands) {
            // SAFETY: as in `scalars`.
            *vector = unsafe { self.vector(*reg) };
        }
        vectors
    }

    /// Where a step writes its result.
    #[inline(always)]
    pub unsafe fn result<T>(&self, it: &Instruction) -> Vector<T> {
        // SAFETY: a step with no result names register 0, which exists.
        let at = unsafe { self.register(it.result).home.cast() };
        let step = usize::MAX;
        Vector { at, step }
    }

    /// Likewise, for a step whose result was perhaps elsewhere the last time.
    #[inline(always)]
    pub unsafe fn own<T>(&self, it: &Instruction) -> Vector<T> {
        // SAFETY: the caller's promise.
        unsafe {
            let register = self.register(it.result);
            (register.at, register.step) = (register.home, usize::MAX);
            self.result(it)
        }
    }

    /// Has a step's result be the numbers that start at `at`.
    #[inline(always)]
    pub unsafe fn lend<T>(&self, it: &Instruction, at: *mut T) {
        // SAFETY: the caller's promise.
        unsafe { self.register(it.result).at = at.cast() }
    }

    /// Has a step's result be `answer` in every lane. With none, it gives where to write that.
    #[inline(always)]
    pub unsafe fn answer(&self, it: &Instruction, answer: Option<bool>) -> Option<Vector<u8>> {
        static ANSWERS: [[u8; WIDTH]; 2] = [[0; WIDTH], [1; WIDTH]];
        // SAFETY: the caller's promise. Only a register's home is ever written through it.
        unsafe {
            let Some(answer) = answer else {
                return Some(self.own(it));
            };
            let register = self.register(it.result);
            (register.at, register.step) = (ANSWERS[usize::from(answer)].as_ptr().cast_mut(), 0);
        }
        None
    }

    /// The active blocks.
    #[inline(always)]
    pub unsafe fn blocks<'b>(&self) -> &'b [Block] {
        // SAFETY: no step writes the room of a mask that is still needed.
        unsafe { self.active.blocks() }
    }

    #[inline(always)]
    pub unsafe fn slot<'s>(&self, slot: u32) -> &'s mut Slot {
        // SAFETY: the caller names one of the program's, and keeps no other reference to it.
        unsafe { &mut *self.slots.add(slot as usize) }
    }

    #[inline(always)]
    pub unsafe fn span(&self, region: u32) -> Span {
        // SAFETY: the caller names one of the program's.
        unsafe { *self.spans.add(region as usize) }
    }

    /// Makes active those lanes of a mask that no fault has stopped, and tells whether there are none.
    ///
    /// # Safety
    /// The mask is intact.
    #[inline(always)]
    pub unsafe fn resume(&mut self, mask: Mask) -> bool {
        self.active = mask;
        if self.fault.is_some() {
            // SAFETY: the caller's promise.
            unsafe { self.stop_lanes() };
        }
        self.active.is_empty()
    }

    /// Takes the lanes that have been stopped out of the active mask.
    ///
    /// # Safety
    /// That is intact.
    #[cold]
    #[inline(never)]
    unsafe fn stop_lanes(&mut self) {
        // SAFETY: the caller's promise.
        let blocks = unsafe { self.blocks() };
        let cut = |block: &Block| {
            let running = self.limit.saturating_sub(block.at.into()).min(WIDTH);
            let bits = block.bits & ((1u32 << running) - 1) as u16;
            (bits != 0).then_some(Block { bits, ..*block })
        };
        if (blocks.last()).is_some_and(|last| usize::from(last.at) + last.last() >= self.limit) {
            let rest: Vec<_> = blocks.iter().filter_map(cut).collect();
            self.active = Mask::new(rest.as_ptr(), rest.len(), false);
            self.cut_masks.push(rest);
        }
    }
}
