//! Refuses a launch in which two items certainly update one element.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::fast::FixedState;
use wavelaunch_ir::Kernel;
use wavelaunch_ir::analysis::{Bounds, Prover, Updates};

use crate::grid::Grid;
use crate::{Arrangement, Axes, Request, Result};

/// Enough for the stages of a transform, or the levels of a multigrid.
const REMEMBERED: usize = 256;

/// The check for one kernel that has such updates.
pub(super) struct UpdateCheck {
    /// As it was lowered, whatever the arrangement.
    kernel: Arc<Kernel>,
    updates: Updates,
    /// The arguments that can decide an index, or whether it is reached.
    relevant: Vec<u32>,
    /// Hashes of launches that have passed, each at the index that it picks.
    passed: Box<[AtomicU64; REMEMBERED]>,
}

impl UpdateCheck {
    pub fn new(kernel: &Arc<Kernel>) -> Result<Option<Self>> {
        let Some(updates) = Updates::of(kernel) else {
            return Ok(None);
        };
        Ok(Some(Self {
            kernel: kernel.clone(),
            updates,
            relevant: Prover::new(kernel, None)?.relevant_arguments().to_vec(),
            passed: Box::new([const { AtomicU64::new(0) }; REMEMBERED]),
        }))
    }

    /// `group` is the group's size, if the kernel can see it. The request's arrays have had
    /// `arrangement` applied.
    pub fn run(
        &self,
        arrangement: &Arrangement,
        request: &Request<'_>,
        grid: &Grid,
        group: Option<Axes>,
    ) -> Result<()> {
        let arrays = request.arrays.iter().zip(&self.kernel.arrays).enumerate();
        let shapes = arrays.map(|(n, (array, param))| arrangement.undo(n, param.rank, array.shape));
        let arguments = (self.relevant.iter()).map(|&index| request.arguments[index as usize]);
        let hasher = FixedState::default();
        let hash = hasher.hash_one((grid.start, grid.end, group));
        let hash = (shapes.clone()).fold(hash, |hash, shape| hasher.hash_one((hash, shape)));
        let hash = arguments.fold(hash, |hash, bits| hasher.hash_one((hash, bits))) | 1;
        let passed = &self.passed[(hash >> 32) as usize % REMEMBERED];
        if passed.load(Relaxed) != hash {
            let bounds = Bounds {
                start: grid.start,
                end: grid.end,
                group,
                shapes: &shapes.collect::<Vec<_>>(),
                arguments: request.arguments,
            };
            self.updates.check(&self.kernel, &bounds)?;
            passed.store(hash, Relaxed);
        }
        Ok(())
    }
}
