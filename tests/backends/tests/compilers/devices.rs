//! Fake devices that note each program that they are given.

use std::sync::{Arc, Mutex};

use wavelaunch_backend::Hardware;
use wavelaunch_backend_tests::compilers::Target;
use wavelaunch_codegen::c::{self, Dialect};
use wavelaunch_ir::Program;
use wavelaunch_tests_fake::{Fake, Script};

static PROGRAMS: Mutex<Vec<Program>> = Mutex::new(Vec::new());

/// The different programs that any of them has seen since the last call.
pub fn take_programs() -> Vec<Program> {
    std::mem::take(&mut PROGRAMS.lock().unwrap())
}

/// It has the dialect to write, unless a real device writes the source.
struct Recorder(Option<Dialect>);

impl Script for Recorder {
    fn write(&self, program: &Program, source: String) -> String {
        let mut programs = PROGRAMS.lock().unwrap();
        if !programs.contains(program) {
            programs.push(program.clone());
        }
        self.0.map_or(source, |dialect| c::write(program, dialect))
    }
}

pub fn around(real: Arc<dyn Hardware>) -> Arc<dyn Hardware> {
    Fake::around(real).following(Recorder(None))
}

pub fn max_shared(target: Target) -> u32 {
    match target.tool {
        "nvrtc" => Fake::h100().info.limits.max_shared,
        _ => 64 << 10,
    }
}

/// A device with a real GPU's limits, which writes that GPU's source but runs nothing.
pub fn stand_in(target: Target) -> Arc<dyn Hardware> {
    let mut fake = Fake::h100();
    fake.info.backend = "cuda";
    fake.info.name = format!("a stand-in for {}", target.architecture);
    fake.info.limits.subgroup = target.subgroup;
    fake.info.limits.max_shared = max_shared(target);
    fake.following(Recorder(Some(match target.tool {
        "nvrtc" => Dialect::Cuda,
        _ => Dialect::Hip,
    })))
}
