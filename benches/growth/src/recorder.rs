//! A device that keeps the last program that it was given.

use std::sync::{Arc, Mutex};

use wavelaunch_backend::Hardware;
use wavelaunch_ir::Program;
use wavelaunch_tests_fake::{Fake, Script};

static LAST: Mutex<Option<Program>> = Mutex::new(None);

struct Recorder;

impl Script for Recorder {
    fn write(&self, program: &Program, source: String) -> String {
        *LAST.lock().unwrap() = Some(program.clone());
        source
    }
}

pub fn around(real: Arc<dyn Hardware>) -> Arc<dyn Hardware> {
    Fake::around(real).following(Recorder)
}

pub fn take() -> Option<Program> {
    LAST.lock().unwrap().take()
}
