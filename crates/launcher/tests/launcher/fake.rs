//! A device with an H100's limits, whose clock follows a script.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use wavelaunch_backend::{
    Buffer, Compiler, DeviceKind, Dispatch, Engine, Error, Event, Hardware, Info, Limits, Module,
    Queue, Result, Usage,
};
use wavelaunch_ir::{BufferSource, Kernel, MAX_RANK, ParamSource, Program};
use wavelaunch_launcher::{ArrayArg, Plan, Planner, Request, Settings, Span, Stream, Tuning};

/// One dispatch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seen {
    pub threads: [u32; 3],
    pub groups: [u32; 3],
    pub first: [u64; 3],
    /// Whether the program can report a fault.
    pub checked: bool,
}

impl Seen {
    pub fn all_threads(&self) -> usize {
        let counts = self.threads.iter().chain(&self.groups);
        counts.map(|&n| n as usize).product()
    }
}

/// Gives a dispatch's seconds.
pub type Script = Box<dyn FnMut(&Seen) -> f64 + Send>;

/// Runs in each compile, with its number; an error fails it.
pub type Hook = Arc<dyn Fn(usize) -> Result<()> + Send + Sync>;

/// What the device has been asked to do, and how it answers.
#[derive(Default)]
pub struct State {
    pub compiles: AtomicUsize,
    pub queries: AtomicUsize,
    pub marks: AtomicUsize,
    pub seen: Mutex<Vec<Seen>>,
    pub script: Mutex<Option<Script>>,
    /// Seconds that all dispatches have taken.
    pub clock: Mutex<f64>,
    /// Whether the device never reaches a mark.
    pub stalled: AtomicBool,
    pub on_compile: Mutex<Option<Hook>>,
    /// Whether the records hold a fault. Every program that can report one does.
    faulted: AtomicBool,
    /// Runs once, at the end of the next read.
    pub after_read: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    pub reads: AtomicUsize,
    pub syncs: AtomicUsize,
    /// If set, each group size needs a compile, as on wgpu. It notes the threads that did those.
    pub preparers: Mutex<Option<Vec<ThreadId>>>,
}

pub struct Fake {
    pub info: Info,
    pub registers: u32,
    pub state: Arc<State>,
}

impl Fake {
    pub fn new() -> Self {
        let limits = Limits {
            multiprocessors: 132,
            resident_threads: 2048,
            subgroup: 32,
            shuffles: true,
            max_threads: 1024,
            max_group: [1024, 1024, 64],
            max_grid: [i32::MAX as u32, 65535, 65535],
            max_grid_threads: u64::MAX,
            max_shared: 227 << 10,
            usual_shared: 48 << 10,
            max_params: 4096,
        };
        let info = Info {
            backend: "fake",
            name: "Fake".into(),
            driver: "1".into(),
            kind: DeviceKind::DiscreteGpu,
            pci: None,
            memory: None,
            f64: true,
            atomics64: true,
            limits,
        };
        Self {
            info,
            registers: 32,
            state: Arc::default(),
        }
    }

    /// Opens it for one kernel, with the model alone and no disk cache.
    pub fn rig(self, kernel: Kernel) -> Rig {
        self.rig_with(kernel, Tuning::Model, None)
    }

    pub fn rig_with(
        self,
        kernel: Kernel,
        tuning: Tuning,
        cache: Option<wavelaunch_launcher::cache::Cache>,
    ) -> Rig {
        let (state, hardware) = (self.state.clone(), Arc::new(self));
        let settings = Settings {
            tuning,
            cache,
            log: false,
            items: Vec::new(),
        };
        let kernel = Arc::new(kernel);
        Rig {
            planner: Planner::with_settings(kernel.clone(), hardware.clone(), settings).unwrap(),
            stream: Stream::new(hardware).unwrap(),
            buffer: Arc::new(Memory),
            kernel,
            state,
        }
    }
}

impl Hardware for Fake {
    fn info(&self) -> &Info {
        &self.info
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(FakeQueue(self.state.clone())))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Compiled(self)
    }
}

fn binary_of(program: &Program) -> Vec<u8> {
    let mut hasher = std::hash::DefaultHasher::new();
    std::hash::Hash::hash(program, &mut hasher);
    std::hash::Hasher::finish(&hasher).to_le_bytes().to_vec()
}

impl Compiler for Fake {
    fn compiles_each_group_size(&self) -> bool {
        self.state.preparers.lock().unwrap().is_some()
    }

    fn write(&self, program: &Program) -> Result<String> {
        Ok(program.name.clone())
    }

    fn compile(&self, program: &Program, _: &str) -> Result<Vec<u8>> {
        let number = self.state.compiles.fetch_add(1, SeqCst);
        let hook = self.state.on_compile.lock().unwrap().clone();
        hook.map_or(Ok(()), |hook| hook(number))?;
        Ok(binary_of(program))
    }

    unsafe fn load(&self, program: &Program, binary: &[u8]) -> Result<Box<dyn Module>> {
        assert_eq!(binary, binary_of(program), "another program's code");
        Ok(Box::new(FakeModule {
            program: program.clone(),
            registers: self.registers,
            prepared: Mutex::default(),
            state: self.state.clone(),
        }))
    }
}

struct FakeModule {
    program: Program,
    registers: u32,
    prepared: Mutex<Vec<[u32; 3]>>,
    state: Arc<State>,
}

impl Module for FakeModule {
    fn usage(&self) -> Usage {
        Usage {
            max_threads: (65536 / self.registers / 32 * 32).min(1024),
            suggested_threads: None,
            registers: Some(self.registers),
            spilled_bytes: Some(self.registers.saturating_sub(255) * 4),
        }
    }

    fn is_prepared(&self, threads: [u32; 3]) -> bool {
        self.state.preparers.lock().unwrap().is_none()
            || self.prepared.lock().unwrap().contains(&threads)
    }

    fn prepare(&self, threads: [u32; 3]) -> Result<()> {
        if !self.is_prepared(threads) {
            self.prepared.lock().unwrap().push(threads);
            let mut preparers = self.state.preparers.lock().unwrap();
            preparers.as_mut().unwrap().push(thread::current().id());
        }
        Ok(())
    }

    fn resident_groups(&self, threads: u32) -> Result<u32> {
        self.state.queries.fetch_add(1, SeqCst);
        let by_threads = (65536 / self.registers).min(2048) / threads.next_multiple_of(32);
        let by_shared = (228 << 10) / (self.program.shared_bytes() as u32 + 1024);
        Ok(by_threads.min(by_shared).min(32))
    }
}

struct Memory;

impl Buffer for Memory {}

struct Moment(f64);

impl Event for Moment {}

struct FakeQueue(Arc<State>);

impl Queue for FakeQueue {
    fn allocate(&self, _: u64) -> Result<Box<dyn Buffer>> {
        self.0.faulted.store(false, SeqCst);
        Ok(Box::new(Memory))
    }

    unsafe fn write(&self, _: &dyn Buffer, _: u64, _: &[MaybeUninit<u8>]) -> Result<()> {
        Ok(())
    }

    unsafe fn read(&self, _: &dyn Buffer, _: u64, data: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.0.reads.fetch_add(1, SeqCst);
        data.fill(MaybeUninit::new(0));
        data[0].write(self.0.faulted.load(SeqCst).into());
        let hook = self.0.after_read.lock().unwrap().take();
        hook.into_iter().for_each(|hook| hook());
        Ok(())
    }

    unsafe fn copy(&self, _: &dyn Buffer, _: u64, _: &dyn Buffer, _: u64, _: u64) -> Result<()> {
        Err(Error::Driver("the launcher copies nothing".into()))
    }

    unsafe fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        let module: &FakeModule = (dispatch.module as &dyn Any).downcast_ref().unwrap();
        module.prepare(dispatch.threads)?;
        let program = &module.program;
        assert_eq!(dispatch.params.len(), program.params_size as usize);
        assert_eq!(dispatch.buffers.len(), program.buffers.len());
        assert!(dispatch.threads.iter().product::<u32>() <= module.usage().max_threads);
        assert!(dispatch.threads[2] <= 64 && dispatch.groups[1..].iter().all(|&n| n <= 65535));
        let mut first = [0; 3];
        for param in &program.params {
            if let ParamSource::FirstGroup(dimension) = param.source {
                let bytes = &dispatch.params[param.offset as usize..];
                first[dimension as usize] = match param.ty.size() {
                    4 => u32::from_ne_bytes(*bytes.first_chunk().unwrap()).into(),
                    _ => u64::from_ne_bytes(*bytes.first_chunk().unwrap()),
                };
            }
        }
        let seen = Seen {
            threads: dispatch.threads,
            groups: dispatch.groups,
            first,
            checked: (program.buffers.iter()).any(|b| b.source == BufferSource::Records),
        };
        self.0.faulted.fetch_or(seen.checked, SeqCst);
        self.0.seen.lock().unwrap().push(seen);
        if let Some(script) = &mut *self.0.script.lock().unwrap() {
            *self.0.clock.lock().unwrap() += script(&seen);
        }
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        self.0.syncs.fetch_add(1, SeqCst);
        Ok(())
    }

    fn is_timer_trusted(&self) -> bool {
        true
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        self.0.marks.fetch_add(1, SeqCst);
        Ok(Box::new(Moment(*self.0.clock.lock().unwrap())))
    }

    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        let time = |mark: &dyn Event| (mark as &dyn Any).downcast_ref::<Moment>().unwrap().0;
        let reached = !self.0.stalled.load(SeqCst);
        Ok(reached.then(|| Duration::from_secs_f64(time(end) - time(start))))
    }
}

/// One kernel on an opened device.
pub struct Rig {
    pub planner: Planner,
    pub stream: Stream,
    pub state: Arc<State>,
    kernel: Arc<Kernel>,
    buffer: Arc<dyn Buffer>,
}

/// A launch whose arrays all have one shape.
#[derive(Clone, Copy)]
pub struct Launch {
    pub span: Span,
    pub shape: [usize; MAX_RANK],
    pub group: Option<[usize; MAX_RANK]>,
    pub items: Option<[u32; MAX_RANK]>,
    pub argument: u64,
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
        group: None,
        items: None,
        argument: 0,
    }
}

impl Launch {
    pub fn group(self, sides: &[usize]) -> Self {
        let group = Some(padded(sides));
        Self { group, ..self }
    }

    pub fn shape(self, shape: &[usize]) -> Self {
        let shape = padded(shape);
        Self { shape, ..self }
    }
}

impl Rig {
    fn request<T>(&self, launch: Launch, ask: impl FnOnce(&Request<'_>) -> T) -> T {
        let mut strides = [0; MAX_RANK];
        let mut stride = 1usize;
        for axis in (0..self.kernel.rank).rev() {
            strides[axis] = stride;
            stride = stride.saturating_mul(launch.shape[axis]);
        }
        let array = ArrayArg {
            buffer: self.buffer.clone(),
            offset: 0,
            shape: launch.shape,
            strides,
        };
        ask(&Request {
            span: launch.span,
            group: launch.group,
            items: launch.items,
            arrays: &[&array; 2][..self.kernel.arrays.len()],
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

    pub fn compiles(&self) -> usize {
        self.state.compiles.load(SeqCst)
    }

    pub fn script(&self, script: impl FnMut(&Seen) -> f64 + Send + 'static) {
        *self.state.script.lock().unwrap() = Some(Box::new(script));
    }

    /// Launches until refinement is done, and gives the number of launches.
    pub fn settle(&self, mut launch: impl FnMut(usize) -> Launch) -> usize {
        // More launches than any search needs. After them, a stalled compile gets a minute.
        const ENOUGH: usize = 1_000_000;
        for count in 0..ENOUGH + 60_000 {
            if count % 8 == 0 && self.plan(launch(count)).settled {
                return count;
            }
            self.launch(launch(count)).unwrap();
            // Scripted launches take no time, which would leave none for compiles.
            match count {
                ..ENOUGH => thread::yield_now(),
                _ => thread::sleep(Duration::from_millis(1)),
            }
        }
        panic!("refinement never settled");
    }
}
