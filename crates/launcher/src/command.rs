//! A launch that is worked out to the last number, and how it is handed to the queue.

use std::sync::Arc;

use smallvec::SmallVec;
use wavelaunch_backend::{self as backend, Buffer, Dispatch, Limits};
use wavelaunch_ir::BufferSource;

use crate::compile::Compiled;
use crate::grid::{Grid, most_groups};
use crate::profile::{Code, Operation, Recorder};
use crate::signature::{Packed, put};
use crate::stream::Reservation;
use crate::{Error, Request, Result, Stream};

/// A split launch waits for the device after this many dispatches, which a driver would otherwise
/// queue without bound.
const MOST_QUEUED: u64 = 1024;

/// Compiled code, its grid and its parameters. It holds no buffer and no argument, so it can be
/// dispatched again with others.
pub(crate) struct Command {
    compiled: Arc<Compiled>,
    threads: [u32; 3],
    groups: [usize; 3],
    /// The most groups that one dispatch can have.
    most: [usize; 3],
    params: Packed,
}

impl Clone for Command {
    /// A derived one would copy the parameters byte by byte.
    fn clone(&self) -> Self {
        Self {
            compiled: self.compiled.clone(),
            params: Packed::from_slice(&self.params),
            ..*self
        }
    }
}

impl Command {
    pub fn new(
        compiled: Arc<Compiled>,
        threads: [u32; 3],
        grid: &Grid,
        request: &Request<'_>,
        limits: &Limits,
    ) -> Self {
        Self {
            params: compiled.signature.pack(request, grid),
            compiled,
            threads,
            groups: grid.groups,
            most: most_groups(threads, limits).map(|most| most.max(1)),
        }
    }

    /// Queues the launch, and tells any open profile of it.
    ///
    /// # Safety
    /// As for [`queue`](Self::queue).
    #[inline]
    pub unsafe fn dispatch(&self, stream: &Stream, request: &Request<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        self.profiled(stream, request, || unsafe { self.queue(stream, request) })
    }

    /// Tells any open profile of the launch that `queue` makes.
    #[inline]
    pub fn profiled(
        &self,
        stream: &Stream,
        request: &Request<'_>,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        match stream.recorder() {
            None => queue(),
            Some(recorder) => self.record(recorder, request, queue),
        }
    }

    #[cold]
    #[inline(never)]
    fn record(
        &self,
        recorder: &Recorder,
        request: &Request<'_>,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let kernel = &self.compiled.signature.kernel;
        let code = Code {
            variant: self.compiled.variant.clone(),
            usage: self.compiled.usage,
            threads: self.threads,
            groups: self.groups,
        };
        let operation = Operation::Kernel {
            kernel,
            request,
            extents: code.extents(&request.span, kernel.rank),
            code: Some(code),
            lockstep: None,
        };
        let _observed = recorder.observe(&operation);
        queue()
    }

    /// Queues the grid, in several dispatches if it passes the device's limits.
    ///
    /// # Safety
    /// As for [`Planner::launch`](crate::Planner::launch). The command was made for this request, or
    /// for one that differs only in its buffers and in arguments that no proof used, and of which
    /// all that the build knows still holds.
    #[inline]
    pub unsafe fn queue(&self, stream: &Stream, request: &Request<'_>) -> Result<()> {
        let signature = &self.compiled.signature;
        // They stay on the stack up to the most that CUDA takes.
        let mut params = SmallVec::<[u8; 4096]>::new();
        params.extend_from_slice(&self.params);
        let params = &mut params[..];
        for (index, param) in &signature.arguments {
            put(params, param, request.arguments[*index]);
        }
        let reserved = match &signature.report {
            Some((param, words)) => {
                let reserved = stream.reserve(&signature.kernel, *words, request.arrays)?;
                put(params, param, reserved.start.into());
                Some(reserved)
            }
            None => stream
                .note_launch(&signature.kernel, request.arrays)
                .map(|()| None)?,
        };
        let mut buffers = SmallVec::<[&dyn Buffer; 64]>::new();
        for source in &signature.buffers {
            match source {
                BufferSource::Array(n) => buffers.push(&*request.arrays[*n as usize].buffer),
                BufferSource::Records => {
                    buffers.extend(reserved.as_ref().and_then(Reservation::buffer))
                }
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
