//! Packs a launch's parameters, and hands its grid to the queue.

use std::sync::Arc;

use smallvec::SmallVec;
use wavelaunch_backend::{self as backend, Buffer, Dispatch, Limits};
use wavelaunch_ir::{BufferSource, Input, Kernel, Param, ParamSource, Program, records};

use crate::builds::Compiled;
use crate::grid::Grid;
use crate::stream::Slot;
use crate::{Error, Request, Result, Stream};

/// A split launch waits for the device after this many dispatches, which a driver would otherwise
/// queue without bound.
const MOST_QUEUED: u64 = 1024;

/// A dispatch's parameters. They stay on the stack up to the most that CUDA takes.
pub(crate) type Params = SmallVec<[u8; 4096]>;

/// What a program must be given.
pub(crate) struct Signature {
    kernel: Arc<Kernel>,
    buffers: Vec<BufferSource>,
    /// If it can report: the parameter that says where, and the words that it needs there.
    slot: Option<(Param, u32)>,
    size: usize,
    /// The parameters that follow from the range and the arrays' layouts.
    sizes: Vec<Param>,
    /// The parameters that are the kernel's arguments, with their places among those.
    arguments: Vec<(usize, Param)>,
    /// The parameters that tell a dispatch where it starts, with their dimensions.
    first_groups: Vec<(usize, Param)>,
}

impl Signature {
    pub fn of(kernel: &Arc<Kernel>, program: &Program) -> Self {
        let mut slot = None;
        let (mut sizes, mut arguments, mut first_groups) = (Vec::new(), Vec::new(), Vec::new());
        for &param in &program.params {
            match param.source {
                ParamSource::Input(Input::Argument(n)) => arguments.push((n as usize, param)),
                ParamSource::FirstGroup(dimension) => first_groups.push((dimension.into(), param)),
                ParamSource::Slot => slot = Some((param, records::slot_words(kernel))),
                _ => sizes.push(param),
            }
        }
        Self {
            kernel: kernel.clone(),
            buffers: program.buffers.iter().map(|buffer| buffer.source).collect(),
            slot,
            size: program.params_size as usize,
            sizes,
            arguments,
            first_groups,
        }
    }

    /// Fills in all that does not depend on the kernel's arguments.
    pub fn pack(&self, params: &mut Params, request: &Request<'_>, grid: &Grid) {
        params.resize(self.size, 0);
        let array = |array: u32| request.arrays[array as usize];
        for param in &self.sizes {
            let value = match param.source {
                ParamSource::Input(Input::Shape { array: n, axis }) => {
                    array(n).shape[axis as usize]
                }
                ParamSource::Input(Input::Start(axis)) => grid.start[axis as usize],
                ParamSource::Input(Input::End(axis)) => grid.end[axis as usize],
                ParamSource::Input(Input::GroupCount(axis)) => grid.counts[axis as usize],
                ParamSource::Offset { array: n } => array(n).offset,
                ParamSource::Stride { array: n, axis } => array(n).strides[axis as usize],
                source => unreachable!("{source:?} is not the same for a whole launch"),
            };
            put(params, param, value as u64);
        }
    }
}

#[inline]
fn put(params: &mut [u8], param: &Param, bits: u64) {
    let at = param.offset as usize;
    match param.ty.size() {
        8 => params[at..at + 8].copy_from_slice(&bits.to_ne_bytes()),
        _ => params[at..at + 4].copy_from_slice(&(bits as u32).to_ne_bytes()),
    }
}

/// A build and the grid that it runs on.
#[derive(Clone)]
pub(crate) struct Job {
    pub compiled: Arc<Compiled>,
    threads: [u32; 3],
    groups: [usize; 3],
    /// The most groups that one dispatch can have.
    most: [usize; 3],
}

impl Job {
    pub fn new(compiled: Arc<Compiled>, threads: [u32; 3], grid: &Grid, limits: &Limits) -> Self {
        let most = std::array::from_fn(|dimension| {
            let by_threads = limits.max_grid_threads / u64::from(threads[dimension]);
            by_threads.min(limits.max_grid[dimension].into()).max(1) as usize
        });
        Self {
            compiled,
            threads,
            groups: grid.groups,
            most,
        }
    }

    /// Queues the grid, in several dispatches if it passes the device's limits.
    ///
    /// # Safety
    /// As for [`Planner::launch`](crate::Planner::launch). The job and `params` were made for this
    /// request, or for one that differs only in its buffers and in arguments that no proof used.
    #[inline]
    pub unsafe fn run(
        &self,
        stream: &Stream,
        request: &Request<'_>,
        params: &mut [u8],
    ) -> Result<()> {
        let signature = &self.compiled.signature;
        for (place, param) in &signature.arguments {
            put(params, param, request.arguments[*place]);
        }
        let slot = match &signature.slot {
            Some((param, words)) => {
                let slot = stream.slot(&signature.kernel, *words, request.arrays)?;
                put(params, param, slot.start.into());
                Some(slot)
            }
            None => stream
                .note_launch(&signature.kernel, request.arrays)
                .map(|()| None)?,
        };
        let mut buffers = SmallVec::<[&dyn Buffer; 64]>::new();
        for source in &signature.buffers {
            match source {
                BufferSource::Array(n) => buffers.push(&*request.arrays[*n as usize].buffer),
                BufferSource::Records => buffers.extend(slot.as_ref().and_then(Slot::buffer)),
            }
        }
        let (mut first, mut queued) = ([0; 3], 0);
        loop {
            let dispatch = Dispatch {
                module: &*self.compiled.module,
                buffers: &buffers,
                params,
                groups: std::array::from_fn(|d| {
                    (self.groups[d] - first[d]).min(self.most[d]) as u32
                }),
                threads: self.threads,
            };
            // SAFETY: the caller vouches for the arrays, which the parameters were packed from. The
            // build drops only checks that were proved for them, and the records are locked.
            unsafe { stream.queue().dispatch(&dispatch) }.map_err(|error| failed(error, queued))?;
            let Some(next) = (0..3).find(|&d| self.groups[d] - first[d] > self.most[d]) else {
                return Ok(());
            };
            queued += 1;
            if queued % MOST_QUEUED == 0 {
                stream
                    .queue()
                    .sync()
                    .map_err(|error| failed(error, queued))?;
            }
            first[..next].fill(0);
            first[next] += self.most[next];
            for (dimension, param) in &signature.first_groups {
                put(params, param, first[*dimension] as u64);
            }
        }
    }
}

/// The error of a launch that has `queued` dispatches. Once part of it has run, the error must not
/// pass for a refusal, after which a caller would launch it again some other way.
#[cold]
fn failed(error: backend::Error, queued: u64) -> Error {
    Error::Backend(match queued {
        0 => error,
        _ => backend::Error::Driver(format!(
            "{error}; part of the range has run, so set the outputs again before another launch"
        )),
    })
}
