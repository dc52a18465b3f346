//! Runs a launch on the CPU. The runner hands chunks of it to its threads, and each chunk runs on the
//! engine that the launcher chose: in lockstep, or in the native loops of this module.

pub mod chunk;
pub mod fault;
pub mod groups;
pub mod header;
pub mod items;
pub mod sweep;

use std::cell::Cell;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, OnceLock};

use wavelaunch_backend::{NativeJob, NativeRunner};
use wavelaunch_ir::{Kernel, Location};
use wavelaunch_launcher::native::{Choice, Units};
use wavelaunch_launcher::profile::Observation;
use wavelaunch_launcher::{Arrangement, ArrayArg, Fault, Request, Stream};

use crate::launch::instance::Instance;
use crate::{Error, Result};
use chunk::{Chunk, Grid};
use fault::Raised;

/// # Safety
/// The request holds the instance's own arguments, which are borrowed as it describes them. The
/// kernel returns nothing.
pub(crate) unsafe fn launch(
    runner: &dyn NativeRunner,
    instance: &Instance,
    stream: &Stream,
    request: &Request<'_>,
) -> Result<()> {
    let choose = |units: &Units| instance.planner.choose_engine(request, units);
    let Some(run) = Run::new(instance, request, choose)? else {
        return Ok(());
    };
    let _observed = run.observe(stream, &instance.kernel, request.arrays);
    runner.run(&NativeJob {
        units: run.units(),
        grain: run.choice.grain(),
        cost: run.choice.cost,
        // SAFETY: the caller's promise; and the runner gives each unit to one chunk.
        run: &|units| unsafe { run.chunk(units, ptr::null_mut()) },
    });
    run.finish(stream, &instance.kernel, request.arrays)
}

/// A launch that is under way.
pub(crate) struct Run<'a> {
    instance: &'a Instance,
    grid: Grid<'a>,
    pub choice: Choice<'a>,
    first_fault: OnceLock<Fault>,
}

impl<'a> Run<'a> {
    /// Checks the launch, and has `choose` pick its engine. `None` if it is empty.
    #[inline]
    pub fn new(
        instance: &'a Instance,
        request: &'a Request<'a>,
        choose: impl FnOnce(&Units) -> wavelaunch_launcher::Result<Choice<'a>>,
    ) -> Result<Option<Self>> {
        let units = instance.planner.units(request).map_err(Error::launcher)?;
        if units.all == 0 {
            return Ok(None);
        }
        Ok(Some(Self {
            instance,
            choice: choose(&units).map_err(Error::launcher)?,
            grid: Grid {
                request,
                tuned: &instance.tuned,
                facts: instance.planner.facts(),
                contiguous: Arrangement::is_usual_in(&instance.kernel, request.arrays),
                units,
            },
            first_fault: OnceLock::new(),
        }))
    }

    /// How many items it has, or for a group kernel, groups.
    pub fn units(&self) -> usize {
        self.grid.units.all
    }

    /// Tells any open profile that it runs until the result is dropped, as `kernel` would on `arrays`.
    #[inline]
    pub fn observe<'s>(
        &self,
        stream: &'s Stream,
        kernel: &Arc<Kernel>,
        arrays: &[&ArrayArg],
    ) -> Option<Observation<'s>> {
        stream.observe_native(
            kernel,
            self.grid.request,
            arrays,
            &self.grid.units.extents,
            &self.choice,
        )
    }

    /// Runs some units, and gives whether they had no fault.
    ///
    /// # Safety
    /// The request holds the instance's own arguments, which are borrowed as it describes them. No unit
    /// is run twice. If the kernel returns a value, `values` has room for one from each unit.
    pub unsafe fn chunk(&self, units: Range<usize>, values: *mut u8) -> bool {
        if let Some(job) = self.choice.lockstep() {
            // SAFETY: the caller's promise.
            let fault = unsafe { job.run(units, values) };
            return fault.is_none_or(|it| self.note(it.location, it.item, it.message));
        }
        let chunk = Chunk {
            grid: &self.grid,
            units,
            values,
            faulted: Cell::default(),
        };
        // SAFETY: the caller's promise.
        let raised = fault::catch(|| unsafe { (self.instance.run)(&chunk) });
        self.note_raised(raised, &chunk.faulted.get()[..self.instance.kernel.rank])
    }

    /// Runs device code that belongs to no item. It gives whether to go on, and so does this.
    pub fn guarded(&self, work: impl FnOnce() -> bool) -> bool {
        let mut goes_on = false;
        let raised = fault::catch(|| goes_on = work());
        self.note_raised(raised, &[]) && goes_on
    }

    fn note_raised(&self, raised: Option<Raised>, item: &[usize]) -> bool {
        raised.is_none_or(|Raised { location, cause }| {
            let (file, line) = (location.file(), location.line());
            let message = cause.text(|index| &self.instance.kernel.arrays[index].name);
            self.note(Location { file, line }, item.to_vec(), message)
        })
    }

    /// Keeps the first fault, and gives `false`.
    fn note(&self, location: Location, item: Vec<usize>, message: String) -> bool {
        self.first_fault.get_or_init(|| Fault {
            kernel: self.instance.kernel.name.clone(),
            location,
            item,
            message,
        });
        false
    }

    pub fn has_faulted(&self) -> bool {
        self.first_fault.get().is_some()
    }

    /// Tells the stream which arrays it used, as `kernel` lists them, and its fault if it had one.
    pub fn finish(self, stream: &Stream, kernel: &Kernel, arrays: &[&ArrayArg]) -> Result<()> {
        match self.first_fault.into_inner() {
            Some(fault) => stream.note_fault(fault, kernel, arrays),
            None => {
                self.choice.record();
                stream.note_launch(kernel, arrays)
            }
        }
        .map_err(Error::launcher)
    }
}
