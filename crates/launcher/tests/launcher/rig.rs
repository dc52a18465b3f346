//! One kernel on a fake H100, whose clock follows a script.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, ThreadId};
use std::time::Duration;

use wavelaunch_backend::{Buffer, Error, Result, lock};
use wavelaunch_ir::{BufferSource, Kernel, MAX_RANK, ParamSource, Schedule};
use wavelaunch_launcher::cache::Cache;
use wavelaunch_launcher::{
    ArrayArg, Fixed, Plan, Planner, Request, Settings, Span, Stream, Tuning, wait_for_background,
};
use wavelaunch_tests_fake::{Call, Fake, Script, Tally, Work};

/// One dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seen {
    pub threads: [u32; 3],
    pub groups: [u32; 3],
    pub first: [u64; 3],
    /// Whether the program can report a fault.
    pub checked: bool,
}

impl Seen {
    fn new(work: &Work<'_>) -> Self {
        let program = work.program.expect("it is not a user's source");
        let mut first = [0; 3];
        for param in &program.params {
            if let ParamSource::FirstGroup(dimension) = param.source {
                let bytes = &work.params[param.offset as usize..];
                first[dimension as usize] = match param.ty.size() {
                    4 => u32::from_ne_bytes(*bytes.first_chunk().unwrap()).into(),
                    _ => u64::from_ne_bytes(*bytes.first_chunk().unwrap()),
                };
            }
        }
        Self {
            threads: work.threads,
            groups: work.groups,
            first,
            checked: (program.buffers.iter()).any(|b| b.source == BufferSource::Records),
        }
    }

    pub fn all_threads(&self) -> usize {
        let counts = self.threads.iter().chain(&self.groups);
        counts.map(|&n| n as usize).product()
    }
}

/// Gives a dispatch's seconds.
type Seconds = Box<dyn FnMut(&Seen) -> f64 + Send>;

/// Runs in each compile, with its number; an error fails it.
pub type Hook = Arc<dyn Fn(usize) -> Result<()> + Send + Sync>;

/// What the device has been asked to run, and how it answers.
#[derive(Default)]
pub struct State {
    pub seen: Mutex<Vec<Seen>>,
    seconds: Mutex<Option<Seconds>>,
    /// Tells the program of the last dispatch from all others.
    pub last_program: Mutex<usize>,
    /// The time of all dispatches so far.
    queued: Mutex<Duration>,
    /// How far the device has got, if it does not keep up with the queue.
    reached: Mutex<Option<Duration>>,
    /// Whether the device never reaches an event.
    pub stalled: AtomicBool,
    pub on_compile: Mutex<Option<Hook>>,
    /// Whether the records hold a fault. Every program that can report one does.
    faulted: AtomicBool,
    /// Runs once, at the end of the next read.
    pub after_read: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    /// The threads that have compiled for a group size.
    pub preparers: Mutex<Vec<ThreadId>>,
}

impl State {
    /// Has the device finish what is queued, and nothing more until the next call.
    pub fn hold_the_device(&self) {
        *lock(&self.reached) = Some(*lock(&self.queued));
    }
}

impl Script for State {
    fn begin(&self, call: Call, number: usize) -> Result<()> {
        match call {
            Call::Compile => {
                let hook = self.on_compile.lock().unwrap().clone();
                hook.map_or(Ok(()), |hook| hook(number))?;
            }
            Call::Prepare => self.preparers.lock().unwrap().push(thread::current().id()),
            Call::Allocate => self.faulted.store(false, SeqCst),
            Call::Copy => return Err(Error::Driver("the launcher copies nothing".into())),
            _ => {}
        }
        Ok(())
    }

    fn read(&self, data: &mut [MaybeUninit<u8>]) {
        data[0].write(self.faulted.load(SeqCst).into());
        let hook = self.after_read.lock().unwrap().take();
        hook.into_iter().for_each(|hook| hook());
    }

    fn dispatch(&self, work: &Work<'_>) -> Duration {
        let seen = Seen::new(work);
        self.faulted.fetch_or(seen.checked, SeqCst);
        self.seen.lock().unwrap().push(seen);
        let mut seconds = self.seconds.lock().unwrap();
        let time = Duration::from_secs_f64(seconds.as_mut().map_or(0.0, |seconds| seconds(&seen)));
        *lock(&self.last_program) = work.program.map_or(0, |it| std::ptr::from_ref(it).addr());
        *lock(&self.queued) += time;
        time
    }

    fn has_reached(&self, time: Duration) -> bool {
        lock(&self.reached).is_none_or(|reached| time <= reached)
    }

    fn elapsed(&self, time: Duration, _: usize) -> Result<Option<Duration>> {
        Ok((!self.stalled.load(SeqCst)).then_some(time))
    }
}

/// The usual device, whose kernels all take 32 registers.
pub fn h100() -> Fake {
    let mut fake = Fake::h100();
    fake.registers = Some(32);
    fake
}

/// The same, but each group size needs a compile, as on wgpu.
pub fn compiling_each_group_size() -> Fake {
    let mut fake = h100();
    fake.compiles_each_group_size = true;
    fake
}

/// One kernel on an opened device.
pub struct Rig {
    pub planner: Planner,
    pub stream: Stream,
    pub state: Arc<State>,
    tally: Arc<Tally>,
    kernel: Arc<Kernel>,
    /// One that is aligned, and one that is not.
    buffers: [Arc<dyn Buffer>; 2],
}

/// The memory of every array.
struct Memory {
    is_aligned: bool,
}

impl Buffer for Memory {
    fn is_aligned(&self) -> bool {
        self.is_aligned
    }
}

/// A launch whose arrays all have one shape.
#[derive(Clone, Copy)]
pub struct Launch {
    pub span: Span,
    pub shape: [usize; MAX_RANK],
    pub fixed: Fixed,
    pub argument: u64,
    pub offset: usize,
    /// For each array, whether its buffer is not aligned.
    pub misplaced: [bool; 2],
}

fn padded(sizes: &[usize]) -> [usize; MAX_RANK] {
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(0))
}

/// A launch over the whole of arrays of this shape.
pub fn over(extents: &[usize]) -> Launch {
    Launch {
        span: Span::Items {
            start: [0; MAX_RANK],
            end: padded(extents),
        },
        shape: padded(extents),
        fixed: Fixed::Nothing,
        argument: 0,
        offset: 0,
        misplaced: [false; 2],
    }
}

impl Launch {
    pub fn group(self, sides: &[usize]) -> Self {
        let fixed = Fixed::Group(padded(sides));
        Self { fixed, ..self }
    }

    pub fn schedule(self, schedule: Schedule) -> Self {
        let fixed = Fixed::Schedule(schedule);
        Self { fixed, ..self }
    }

    pub fn shape(self, shape: &[usize]) -> Self {
        let shape = padded(shape);
        Self { shape, ..self }
    }
}

impl Rig {
    /// On the usual device, with the model alone and no disk cache.
    pub fn new(kernel: Kernel) -> Self {
        Self::on(h100(), kernel, Tuning::Model, None)
    }

    /// The same with refinement.
    pub fn refining(kernel: Kernel) -> Self {
        Self::on(h100(), kernel, Tuning::Refine, None)
    }

    pub fn on(mut fake: Fake, kernel: Kernel, tuning: Tuning, cache: Option<Cache>) -> Self {
        let (state, tally) = (Arc::new(State::default()), fake.tally.clone());
        fake.script = state.clone();
        let settings = Settings {
            tuning,
            cache,
            log: false,
            items: Vec::new(),
        };
        let (kernel, hardware) = (Arc::new(kernel), Arc::new(fake));
        Self {
            planner: Planner::with_settings(kernel.clone(), hardware.clone(), settings).unwrap(),
            stream: Stream::new(hardware).unwrap(),
            state,
            tally,
            kernel,
            buffers: [true, false].map(|is_aligned| Arc::new(Memory { is_aligned }) as _),
        }
    }

    pub fn request<T>(&self, launch: Launch, ask: impl FnOnce(&Request<'_>) -> T) -> T {
        let mut strides = [0; MAX_RANK];
        let mut stride = 1usize;
        for axis in (0..self.kernel.arrays[0].rank).rev() {
            strides[axis] = stride;
            stride = stride.saturating_mul(launch.shape[axis]);
        }
        let arrays = launch.misplaced.map(|misplaced| ArrayArg {
            buffer: self.buffers[usize::from(misplaced)].clone(),
            offset: launch.offset,
            shape: launch.shape,
            strides,
            parts: 1,
        });
        ask(&Request {
            span: launch.span,
            fixed: &launch.fixed,
            arrays: &arrays.each_ref()[..self.kernel.arrays.len()],
            arguments: &[launch.argument][..self.kernel.arguments.len()],
        })
    }

    pub fn launch(&self, launch: Launch) -> wavelaunch_launcher::Result<()> {
        // SAFETY: this device touches no memory.
        self.request(launch, |request| unsafe {
            self.planner.launch(&self.stream, request)
        })
    }

    pub fn plan(&self, launch: Launch) -> Plan {
        self.request(launch, |request| self.planner.plan(request))
            .unwrap()
    }

    /// The dispatches of one launch.
    pub fn dispatches(&self, launch: Launch) -> Vec<Seen> {
        self.state.seen.lock().unwrap().clear();
        self.launch(launch).unwrap();
        self.state.seen.lock().unwrap().clone()
    }

    /// How many calls of that kind the device has had.
    pub fn calls(&self, call: Call) -> usize {
        self.tally.of(call)
    }

    pub fn compiles(&self) -> usize {
        self.calls(Call::Compile)
    }

    /// Sets the seconds that each dispatch takes. Until then the clock stands still, so nothing gets
    /// hot, and nothing is compiled in the background.
    pub fn script(&self, script: impl FnMut(&Seen) -> f64 + Send + 'static) {
        claim_background();
        *self.state.seconds.lock().unwrap() = Some(Box::new(script));
    }

    /// Launches until refinement is done and its choice is saved, and gives the number of launches.
    /// Each launch finds compiled what the one before it asked for.
    pub fn settle(&self, mut launch: impl FnMut(usize) -> Launch) -> usize {
        /// More launches than any search needs.
        const ENOUGH: usize = 100_000;
        for count in 0..ENOUGH {
            wait_for_background();
            if count % 8 == 0 && self.plan(launch(count)).settled {
                return count;
            }
            self.launch(launch(count)).unwrap();
        }
        panic!("refinement never settled");
    }
}

/// Keeps other tests out of the background until this thread ends. The whole process has room for
/// only a few compiles there, so one test's could keep another's from starting.
fn claim_background() {
    static CLAIM: Mutex<()> = Mutex::new(());
    thread_local!(static HELD: MutexGuard<'static, ()> = lock(&CLAIM));
    HELD.with(|_| wait_for_background());
}
