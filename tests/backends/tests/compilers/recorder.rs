//! A device that notes each program that it is given.

use std::sync::{Arc, Mutex};

use wavelaunch_backend::{Compiler, Engine, Hardware, Info, Module, Queue, Result};
use wavelaunch_ir::Program;

static PROGRAMS: Mutex<Vec<Program>> = Mutex::new(Vec::new());

/// The different programs that any recorder has seen since the last call.
pub fn take() -> Vec<Program> {
    std::mem::take(&mut PROGRAMS.lock().unwrap())
}

pub struct Recorder(pub Arc<dyn Hardware>);

impl Recorder {
    fn compiler(&self) -> &dyn Compiler {
        match self.0.engine() {
            Engine::Compiled(compiler) => compiler,
            Engine::Native(_) => panic!("the device has no compiler"),
        }
    }
}

impl Hardware for Recorder {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        self.0.open()
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Compiled(self)
    }
}

impl Compiler for Recorder {
    fn write(&self, program: &Program) -> Result<String> {
        let mut programs = PROGRAMS.lock().unwrap();
        if !programs.contains(program) {
            programs.push(program.clone());
        }
        self.compiler().write(program)
    }

    fn compiles_each_group_size(&self) -> bool {
        self.compiler().compiles_each_group_size()
    }

    fn compile(&self, program: &Program, source: &str) -> Result<Vec<u8>> {
        self.compiler().compile(program, source)
    }

    unsafe fn load(&self, program: &Program, binary: &[u8]) -> Result<Box<dyn Module>> {
        // SAFETY: the caller's promise.
        unsafe { self.compiler().load(program, binary) }
    }
}
