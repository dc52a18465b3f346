//! A device with a real GPU's limits, which writes source but runs nothing. It reads as zeros.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Duration;

use wavelaunch_backend::{
    Buffer, Compiler, DeviceKind, Dispatch, Engine, Event, Hardware, Info, Limits, Module, Queue,
    Result, Usage,
};
use wavelaunch_backend_tests::compilers::Target;
use wavelaunch_codegen::c::{self, Dialect};
use wavelaunch_ir::Program;

const RESIDENT_THREADS: u32 = 2048;

struct StandIn(Info, Dialect);

/// Its queue, and each buffer, mark and module.
struct Idle;

pub fn max_shared(target: Target) -> u32 {
    if target.tool == "nvrtc" {
        227 << 10
    } else {
        64 << 10
    }
}

pub fn new(target: Target) -> Arc<dyn Hardware> {
    let info = Info {
        backend: "cuda",
        name: format!("a stand-in for {}", target.architecture),
        driver: String::new(),
        kind: DeviceKind::DiscreteGpu,
        pci: None,
        memory: Some(80 << 30),
        f64: true,
        atomics64: true,
        limits: Limits {
            multiprocessors: 132,
            resident_threads: RESIDENT_THREADS,
            subgroup: target.subgroup,
            shuffles: true,
            max_threads: 1024,
            max_group: [1024, 1024, 64],
            max_grid: [i32::MAX as u32, 65_535, 65_535],
            max_grid_threads: u64::MAX,
            max_shared: max_shared(target),
            usual_shared: 48 << 10,
            max_params: 4096,
        },
    };
    let dialect = if target.tool == "nvrtc" {
        Dialect::Cuda
    } else {
        Dialect::Hip
    };
    Arc::new(StandIn(info, dialect))
}

impl Hardware for StandIn {
    fn info(&self) -> &Info {
        &self.0
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Idle))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Compiled(self)
    }
}

impl Compiler for StandIn {
    fn write(&self, program: &Program) -> Result<String> {
        Ok(c::write(program, self.1))
    }

    fn compile(&self, _: &Program, _: &str) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    unsafe fn load(&self, _: &Program, _: &[u8]) -> Result<Box<dyn Module>> {
        Ok(Box::new(Idle))
    }
}

impl Module for Idle {
    fn usage(&self) -> Usage {
        Usage {
            max_threads: 1024,
            suggested_threads: None,
            registers: None,
            spilled_bytes: None,
        }
    }

    fn resident_groups(&self, threads: u32) -> Result<u32> {
        Ok((RESIDENT_THREADS / threads).min(32))
    }
}

impl Buffer for Idle {}

impl Event for Idle {}

impl Queue for Idle {
    fn allocate(&self, _: u64) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(Idle))
    }

    unsafe fn write(&self, _: &dyn Buffer, _: u64, _: &[MaybeUninit<u8>]) -> Result<()> {
        Ok(())
    }

    unsafe fn read(&self, _: &dyn Buffer, _: u64, data: &mut [MaybeUninit<u8>]) -> Result<()> {
        data.fill(MaybeUninit::new(0));
        Ok(())
    }

    unsafe fn copy(&self, _: &dyn Buffer, _: u64, _: &dyn Buffer, _: u64, _: u64) -> Result<()> {
        Ok(())
    }

    unsafe fn dispatch(&self, _: &Dispatch<'_>) -> Result<()> {
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn is_timer_trusted(&self) -> bool {
        true
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        Ok(Box::new(Idle))
    }

    fn elapsed(&self, _: &dyn Event, _: &dyn Event) -> Result<Option<Duration>> {
        Ok(Some(Duration::ZERO))
    }
}
