//! One launch, ready for its threads.

use std::ops::Range;
use std::sync::Arc;

use wavelaunch_ir::{Error, Kernel, Memory};

use super::context::Context;
use super::machine::Instruction;
use super::workspace::Workspace;
use crate::program::Program;
use crate::{Fault, Isa, Launch};

/// Chunks are made long enough for this many updates a bin, if the range allows.
const UPDATES_A_BIN: usize = 1024;

/// What compiling gives.
#[derive(Clone)]
pub(crate) struct Compiled {
    pub program: Arc<Program>,
    pub instructions: Arc<[Instruction]>,
}

/// A launch with its code.
pub struct Job<'a> {
    context: Context<'a>,
    instructions: Arc<[Instruction]>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        kernel: &'a Kernel,
        compiled: Compiled,
        launch: Launch<'a>,
    ) -> Result<Self, Error> {
        Ok(Self {
            context: Context::new(kernel, compiled.program, launch)?,
            instructions: compiled.instructions,
        })
    }

    /// The most items that run each operation together.
    pub fn batch_items(&self) -> usize {
        self.context.batches.units * self.context.batches.unit_size
    }

    /// The instructions that it uses.
    pub fn isa(&self) -> Isa {
        self.context.program.variant.isa
    }

    /// The arrays of which a thread may update a copy of its own.
    pub fn binned(&self) -> impl Iterator<Item = usize> {
        let regions = self.context.program.regions.iter();
        regions.filter_map(|region| match region.memory {
            Memory::Global(array) => self.context.bins(region).map(|_| array as usize),
            _ => None,
        })
    }

    /// Chunks are best cut at multiples of this many units.
    pub fn grain(&self) -> usize {
        let bins: usize = self
            .context
            .program
            .regions
            .iter()
            .filter_map(|it| self.context.bins(it))
            .sum();
        let wanted = (bins * UPDATES_A_BIN / self.context.updates).min(self.context.share());
        wanted.max(1).next_multiple_of(self.context.batches.grain)
    }

    /// Runs some units, in row-major order, and gives the first fault among them.
    ///
    /// # Safety
    /// - The launch's `counts` are those of its range and group, and `units` are among them. The checks
    ///   that were dropped hold only for those items.
    /// - It has the kernel's arguments and arrays, with their element types, and each view's elements
    ///   are valid, aligned and apart.
    /// - No array that the kernel writes overlaps another, and nothing but this job is using those or
    ///   writing the rest.
    /// - If the kernel has values, `values` has aligned room for one from each of these units.
    pub unsafe fn run(&self, units: Range<usize>, values: *mut u8) -> Option<Fault> {
        // SAFETY: the caller's promise.
        unsafe { Workspace::run(&self.context, &self.instructions, units, values) }
    }
}
