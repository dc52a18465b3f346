//! Finding, opening and waiting for devices.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use wavelaunch_backend::{self as backend, Hardware, Queue};
use wavelaunch_launcher::profile::Activity;
use wavelaunch_launcher::{ArrayArg, Concern, Stream};

use crate::host::backends::{BACKENDS, Backend, CPU, for_gpus};
use crate::host::spares::Spares;
#[cfg(feature = "tune")]
use crate::launch::winners::Winners;
use crate::{Axes, DeviceInfo, Error, ErrorKind, Result};

/// The variable that overrides [`Device::best`].
const CHOICE: &str = "WAVELAUNCH_DEVICE";
/// More than one tick of the coarsest timer.
const CLOCK_SLACK: Duration = Duration::from_millis(100);

/// A GPU or the CPU, with a queue that runs launches in order.
///
/// A clone is the same device. Opening the same hardware again gives another, with its own queue
/// and its own faults; the two share compiled code and plans, but not arrays.
///
/// ```
/// let device = wavelaunch::Device::best()?;
/// println!("running on {device}");
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Opened>);

struct Opened {
    stream: Stream,
    info: DeviceInfo,
    /// What a kernel is given for an array that is `None`.
    empty: OnceCell<Arc<ArrayArg>>,
    spares: Spares,
    #[cfg(feature = "tune")]
    winners: Winners,
}

impl Drop for Opened {
    fn drop(&mut self) {
        // Freeing them in a forked child would call the driver.
        let buffers = (self.empty.take(), std::mem::take(&mut self.spares));
        if self.stream.is_inherited() {
            std::mem::forget(buffers);
        }
    }
}

impl Device {
    /// The device that `WAVELAUNCH_DEVICE` names, as in [`open`](Self::open), or else the best
    /// one: a CUDA or HIP GPU, then any other real GPU, then the CPU.
    ///
    /// On OpenCL and wgpu a discrete GPU comes before an integrated one, and on a Mac wgpu comes before OpenCL.
    pub fn best() -> Result<Self> {
        if let Some(name) = std::env::var_os(CHOICE).filter(|name| !name.is_empty()) {
            return Self::open(&name.to_string_lossy()).map_err(|error| error.about(CHOICE));
        }
        // Lazily, so that a CUDA user does not wait for Vulkan to start.
        let first = |backends: [&'static Backend; 2], wanted: &[backend::DeviceKind]| {
            let found = backends.into_iter().flat_map(Backend::devices);
            let mut gpus = found.filter(|(_, hardware)| wanted.contains(&hardware.info().kind));
            gpus.find_map(|(index, hardware)| Self::new(hardware, index).ok())
        };
        let gpus = [
            backend::DeviceKind::DiscreteGpu,
            backend::DeviceKind::IntegratedGpu,
        ];
        let [native, portable] = for_gpus();
        let best = first(native, &gpus)
            .or_else(|| first(portable, &gpus[..1]))
            .or_else(|| first(portable, &gpus[1..]));
        Ok(best.unwrap_or_else(Self::cpu))
    }

    /// The host's processor, running kernels on all its cores.
    pub fn cpu() -> Self {
        Self::new(&CPU, 0).expect("opening the CPU does nothing that can fail")
    }

    /// A device by name: `cuda`, `hip`, `opencl`, `wgpu` or `cpu`, with `:1` for a backend's
    /// second device. If the backend is unavailable, the error says why and what to install.
    ///
    /// `check` is the CPU, but slower: there a data race, or an overflow in `+`, `-` or `*`, is a fault.
    /// [`best`](Self::best) and [`all`](Self::all) leave it out.
    ///
    /// On `check`, an array must span fewer than about 2^31 numbers. A launch can have about 2^32 items,
    /// divided by the number of lines, rounded up to a power of two, that access an array in which
    /// items could race. More of either is an error. Items that print or wait for each other run one
    /// at a time there, which is slower still.
    pub fn open(name: &str) -> Result<Self> {
        let unknown = || {
            let names: Vec<_> = BACKENDS.iter().map(|backend| backend.name).collect();
            Error::invalid(format!(
                "{name:?} is not a device; use one of {}, with a number if you like, as in `cuda:1`",
                names.join(", ")
            ))
        };
        let (kind, index) = name.split_once(':').unwrap_or((name, "0"));
        let index: usize = index.trim().parse().map_err(|_| unknown())?;
        let backend = BACKENDS
            .iter()
            .find(|backend| backend.name.eq_ignore_ascii_case(kind.trim()));
        let backend = backend.ok_or_else(unknown)?;
        let open = || {
            let found = backend.hardware().map_err(Error::backend)?;
            let hardware = found.get(index).ok_or_else(|| {
                let last = format!(
                    "the last device is `{}:{}`",
                    backend.name,
                    found.len().saturating_sub(1)
                );
                Error::new(ErrorKind::Unavailable, last)
            })?;
            Self::new(hardware, index)
        };
        open().map_err(|error| error.about(format_args!("cannot open `{}`", name.trim())))
    }

    /// Each backend's view of each device that opens, the CPU last. One GPU can appear several times.
    pub fn all() -> Vec<Self> {
        let listed = BACKENDS.iter().filter(|backend| backend.name != "check");
        (listed.flat_map(Backend::devices))
            .filter_map(|(index, hardware)| Self::new(hardware, index).ok())
            .collect()
    }

    /// Each real GPU once, through the best backend that has it.
    pub fn gpus() -> Vec<Self> {
        let mut gpus: Vec<Self> = Vec::new();
        for (index, hardware) in for_gpus().into_iter().flatten().flat_map(Backend::devices) {
            let info = hardware.info();
            let same = |other: &Self| {
                let other = other.hardware().info();
                match (info.pci, other.pci) {
                    (Some(ours), Some(theirs)) => ours == theirs,
                    _ => info.backend != other.backend && info.name == other.name,
                }
            };
            if info.kind < backend::DeviceKind::Cpu && !gpus.iter().any(same) {
                gpus.extend(Self::new(hardware, index).ok());
            }
        }
        gpus
    }

    /// What it is, and what it can do.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// Waits for all launches so far, and reports the first fault among them.
    ///
    /// Where threads share the device, a fault always goes to the thread that launched it. It also
    /// spoils the arrays that its launch could write, and those that are later computed from them.
    /// Another thread that calls this, or reads a spoiled array, gets the fault once, until the first
    /// thread has had it. If that thread has ended, it does so until any other has had it.
    ///
    /// A rayon thread runs many jobs, and starts others while one waits in a `join`. There this gives
    /// the faults of all that thread's jobs, and another thread's only if that one has ended. A read
    /// there gives only the faults that spoiled its array, or whose launch could write no array.
    #[track_caller]
    pub fn sync(&self) -> Result<()> {
        self.wait()?;
        self.collect(match wavelaunch_cpu::is_in_pool() {
            true => Concern::Orphans,
            false => Concern::All,
        })
    }

    /// Waits for all launches so far, and looks for no faults.
    #[track_caller]
    pub(crate) fn wait(&self) -> Result<()> {
        let _observed = self.stream().observe(Activity::Wait, 0);
        self.queue().sync().map_err(|error| self.failed(error))
    }

    /// Hands all launches so far to the device, without waiting. wgpu holds them until there
    /// are enough, and CUDA holds those of a quick loop for a moment.
    pub fn flush(&self) -> Result<()> {
        self.queue().flush().map_err(|error| self.failed(error))
    }

    /// Runs `work`, waits for what it launched, and gives the time that the device took. A kernel's
    /// first launch compiles it, so launch it once before timing it.
    ///
    /// If the device has no timer, or its driver's is wrong, the host's clock stands in. The time then
    /// includes the host's cost of waiting. It is an error if a timer that had been right gives no
    /// time, or one far longer than the host waited.
    #[track_caller]
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let failed = |error| Error::launcher(error).about(self);
        let began = Instant::now();
        let start = self.stream().record_event().map_err(failed)?;
        work()?;
        let end = self.stream().record_event().map_err(failed)?;
        self.sync()?;
        let elapsed = self.stream().elapsed(&*start, &*end).map_err(failed)?;
        let waited = began.elapsed();
        let why = match elapsed {
            // The two clocks need not tick alike, but the device's time lies within the host's.
            Some(time) if time <= 2 * waited + CLOCK_SLACK => return Ok(time),
            Some(time) => format!("gave {time:.1?} for work that was over in {waited:.1?}"),
            None => "gave no time".to_owned(),
        };
        let text = format!("{self}: the timer {why}; time a `sync` on the host instead");
        Err(Error::new(ErrorKind::Driver, text))
    }

    /// `hardware` must live as long as the process, since kernels are cached by its address.
    fn new(hardware: &Arc<dyn Hardware>, index: usize) -> Result<Self> {
        let queue = hardware.open().map_err(Error::backend)?;
        Ok(Self::with_queue(hardware, index, queue))
    }

    /// As [`new`](Self::new), with a queue of that hardware.
    pub(crate) fn with_queue(
        hardware: &Arc<dyn Hardware>,
        index: usize,
        queue: Box<dyn Queue>,
    ) -> Self {
        let stream = Stream::on(queue.into(), hardware.clone());
        Self::with_stream(stream, DeviceInfo::new(hardware.info(), index))
    }

    fn with_stream(stream: Stream, info: DeviceInfo) -> Self {
        Self(Arc::new(Opened {
            stream,
            info,
            empty: OnceCell::new(),
            spares: Spares::default(),
            #[cfg(feature = "tune")]
            winners: Winners::default(),
        }))
    }

    pub(crate) fn empty_array(&self) -> Result<Arc<ArrayArg>> {
        let make = || {
            if self.stream().is_inherited() {
                return Err(self.failed(backend::Process::inherited_driver()));
            }
            let buffer = self
                .queue()
                .allocate(8)
                .map_err(|error| self.failed(error))?;
            let (shape, strides) = (Axes::default(), Axes::default());
            Ok(Arc::new(ArrayArg::dense(buffer.into(), shape, strides)))
        };
        self.0.empty.get_or_try_init(make).cloned()
    }

    /// A device that shares the queue of this one, and so its buffers, but not its faults or winners.
    #[cfg(feature = "tune")]
    pub(crate) fn sibling(&self) -> Self {
        Self::with_stream(self.0.stream.sibling(), self.0.info.clone())
    }

    #[cfg(feature = "tune")]
    #[inline]
    pub(crate) fn winners(&self) -> &Winners {
        &self.0.winners
    }

    #[inline]
    pub(crate) fn stream(&self) -> &Stream {
        &self.0.stream
    }

    #[inline]
    pub(crate) fn hardware(&self) -> &Arc<dyn Hardware> {
        self.0.stream.hardware()
    }

    pub(crate) fn spares(&self) -> &Spares {
        &self.0.spares
    }

    pub(crate) fn queue(&self) -> &dyn Queue {
        self.0.stream.queue()
    }

    /// Prints what finished kernels printed, and reports the first fault that concerns the caller.
    pub(crate) fn collect(&self, concern: Concern<'_>) -> Result<()> {
        (self.0.stream.collect(concern)).map_err(|error| Error::launcher(error).about(self))
    }

    /// As [`collect`](Self::collect), but the fault is still there to be collected.
    pub(crate) fn peek(&self, concern: Concern<'_>) -> Result<()> {
        (self.0.stream.peek(concern)).map_err(|error| Error::launcher(error).about(self))
    }

    pub(crate) fn failed(&self, error: backend::Error) -> Error {
        Error::backend(error).about(self)
    }
}

/// Whether both are the same opening, so that their arrays can be used together.
impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
