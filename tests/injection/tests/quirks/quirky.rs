//! A real device that misbehaves in one way, as another vendor's is reported to.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wavelaunch_backend::{
    Buffer, Compiler, Dispatch, Engine, Event, Hardware, Info, Module, Queue, Result,
    SourceDispatch,
};
use wavelaunch_ir::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// Apple's OpenCL, on some chips.
    TimesOfZero,
    /// Apple's OpenCL, on others.
    TimesInOtherUnits,
    /// Intel's OpenCL, and Metal: a mark is stamped before the work ahead of it has ended.
    EarlyMarks,
    /// As Vulkan allows, thread `t` is not lane `t % lanes` of a subgroup.
    ThreadsOutOfLane,
}

pub struct Quirky(pub Arc<dyn Hardware>, pub Quirk);

impl Quirky {
    fn compiler(&self) -> &dyn Compiler {
        match self.0.engine() {
            Engine::Compiled(compiler) => compiler,
            Engine::Native(_) => panic!("the device has no compiler"),
        }
    }
}

impl Hardware for Quirky {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(QuirkyQueue(self.0.open()?, self.1)))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Compiled(self)
    }
}

impl Compiler for Quirky {
    fn write(&self, program: &Program) -> Result<String> {
        let source = self.compiler().write(program)?;
        let (usual, start) = ("@builtin(local_invocation_id) local", "vec3<u32>) {");
        let Some((head, rest)) = source
            .split_once(usual)
            .filter(|_| self.1 == Quirk::ThreadsOutOfLane)
        else {
            return Ok(source);
        };
        // The groups that it is tried with are powers of two, so this is a permutation.
        let permuted = "let local = vec3((lane_order.x * 5u + 3u) % size_x, lane_order.yz);";
        let rest = rest.replacen(start, &format!("{start}\n{permuted}"), 1);
        Ok(format!(
            "{head}@builtin(local_invocation_id) lane_order{rest}"
        ))
    }

    fn compile(&self, program: &Program, source: &str) -> Result<Vec<u8>> {
        self.compiler().compile(program, source)
    }

    unsafe fn load(&self, program: &Program, binary: &[u8]) -> Result<Box<dyn Module>> {
        // SAFETY: the caller's promise. The same threads run, under other numbers.
        unsafe { self.compiler().load(program, binary) }
    }
}

struct QuirkyQueue(Box<dyn Queue>, Quirk);

struct Stamp(Instant);

impl Event for Stamp {}

impl Queue for QuirkyQueue {
    fn allocate(&self, size: u64) -> Result<Box<dyn Buffer>> {
        self.0.allocate(size)
    }

    unsafe fn write(&self, to: &dyn Buffer, at: u64, data: &[MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.write(to, at, data) }
    }

    unsafe fn read(&self, from: &dyn Buffer, at: u64, data: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.read(from, at, data) }
    }

    unsafe fn copy(
        &self,
        a: &dyn Buffer,
        from: u64,
        b: &dyn Buffer,
        to: u64,
        size: u64,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.copy(a, from, b, to, size) }
    }

    unsafe fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.dispatch(dispatch) }
    }

    unsafe fn dispatch_source(&self, dispatch: &SourceDispatch<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.dispatch_source(dispatch) }
    }

    fn flush(&self) -> Result<()> {
        self.0.flush()
    }

    fn sync(&self) -> Result<()> {
        self.0.sync()
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        if self.1 != Quirk::EarlyMarks {
            self.0.sync()?;
        }
        Ok(Box::new(Stamp(Instant::now())))
    }

    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        let time = |mark: &dyn Event| (mark as &dyn Any).downcast_ref::<Stamp>().unwrap().0;
        let elapsed = time(end) - time(start);
        Ok(Some(match self.1 {
            Quirk::TimesOfZero => Duration::ZERO,
            Quirk::TimesInOtherUnits => elapsed / 42,
            Quirk::EarlyMarks | Quirk::ThreadsOutOfLane => elapsed,
        }))
    }
}
