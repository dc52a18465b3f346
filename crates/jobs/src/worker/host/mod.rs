//! Measuring a C or C++ function, in this process.

mod build;

use std::collections::HashMap;
use std::env::consts::{ARCH, DLL_EXTENSION};
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, slice};

use libloading::Library;
use rayon::prelude::*;
use wavelaunch::FailureKind;
use wavelaunch_core::tuner::untyped;
use wavelaunch_tune::record::{Report, Trial};
use wavelaunch_tune::{Runner, timing};

use super::{Bench, Config, Setup, Target};
use crate::Result;
use crate::job::{Arg, Kernel};
use build::Compiler;

type Stop = wavelaunch_tune::Stop<wavelaunch::Error>;
type Entry = unsafe extern "C" fn(*const *mut c_void) -> f64;

struct Host {
    kernel: Kernel,
    compiler: Compiler,
    scratch: PathBuf,
    operands: Vec<Operand>,
    /// Each configuration's library or the compiler's complaint, and the seconds that it took.
    built: HashMap<Config, (Result<PathBuf, String>, f64)>,
    loaded: HashMap<Config, Entry>,
}

/// Arrays are aligned for any vector instruction.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Block([u8; 64]);

struct Operand {
    initial: Vec<u8>,
    memory: Vec<Block>,
    expected: Option<Vec<u8>>,
}

impl Operand {
    fn new(arg: &Arg) -> Result<Operand> {
        let initial = arg.bytes(&arg.fill)?;
        let mut operand = Operand {
            memory: vec![Block([0; 64]); initial.len().div_ceil(64)],
            expected: arg
                .answer
                .as_ref()
                .map(|fill| arg.bytes(fill))
                .transpose()?,
            initial,
        };
        operand.restore();
        Ok(operand)
    }

    fn restore(&mut self) {
        for (block, bytes) in self.memory.iter_mut().zip(self.initial.chunks(64)) {
            block.0[..bytes.len()].copy_from_slice(bytes);
        }
    }

    fn contents(&self) -> &[u8] {
        // SAFETY: blocks are bytes with no padding, and there are enough of them to hold `initial`.
        unsafe { slice::from_raw_parts(self.memory.as_ptr().cast(), self.initial.len()) }
    }
}

pub fn open(setup: Setup) -> Result<(Target, Box<dyn Bench>)> {
    if setup.energy {
        return Err(
            "energy and power are measured only on NVIDIA GPUs, and this is host code".into(),
        );
    }
    if let Some(device) = setup.device.filter(|device| device != "cpu") {
        return Err(format!(
            "a C function is called on the host, so leave out the device `{device}`"
        )
        .into());
    }
    let compiler = Compiler::find(&setup.kernel)?;
    let target = Target {
        report: Report::new(&setup.kernel.name, &processor(), &setup.kernel.range),
        driver: compiler.identity(),
    };
    let host = Host {
        operands: setup
            .kernel
            .args
            .iter()
            .map(Operand::new)
            .collect::<Result<_>>()?,
        kernel: setup.kernel,
        compiler,
        // A worker that was killed may have left compilers writing to its own folder.
        scratch: tempfile::tempdir_in(&setup.scratch)?.keep(),
        built: HashMap::new(),
        loaded: HashMap::new(),
    };
    Ok((target, Box::new(host)))
}

fn processor() -> String {
    let facts = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let line = facts.lines().find(|line| line.starts_with("model name"));
    let name = line.and_then(|line| line.split_once(':'));
    name.map_or_else(
        || format!("{ARCH} host"),
        |(_, name)| name.trim().to_owned(),
    )
}

fn load(path: &Path) -> Result<Entry, libloading::Error> {
    // SAFETY: running the user's code is this process's purpose, and `build` gave the entry this type.
    // The library is never unloaded, since OpenMP's threads outlive a call.
    unsafe { Ok(*Box::leak(Box::new(Library::new(path)?)).get::<Entry>(build::ENTRY)?) }
}

impl Host {
    /// Calls the function on fresh inputs, and gives its time.
    fn call(&mut self, entry: Entry) -> f64 {
        let mut pointers = Vec::new();
        for (operand, arg) in self.operands.iter_mut().zip(&self.kernel.args) {
            if !arg.read_only {
                operand.restore();
            }
            pointers.push(operand.memory.as_mut_ptr().cast());
        }
        let start = Instant::now();
        // SAFETY: the job promises that its arguments suit its function. If they do not, the harm
        // is to this worker alone.
        let milliseconds = unsafe { entry(pointers.as_ptr()) };
        let elapsed = start.elapsed().as_secs_f64();
        if self.kernel.returns_time {
            milliseconds / 1e3
        } else {
            elapsed
        }
    }

    fn entry(&mut self, config: &Config) -> Result<Entry, Stop> {
        if let Some(&entry) = self.loaded.get(config) {
            return Ok(entry);
        }
        Runner::compile(self, slice::from_ref(config));
        let failed = |cause: &str| Stop::failed(FailureKind::DidNotCompile, cause);
        let library = self.built[config].0.as_ref().map_err(|said| failed(said))?;
        let entry = load(library).map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            failed(&format!("its library does not load: {cause}"))
        })?;
        self.loaded.insert(config.clone(), entry);
        Ok(entry)
    }
}

impl Runner for Host {
    type Error = wavelaunch::Error;

    fn compile(&mut self, configs: &[Config]) {
        let build = |(place, config): (usize, &Config)| {
            let name = format!("{}.{DLL_EXTENSION}", self.built.len() + place);
            let (library, start) = (self.scratch.join(name), Instant::now());
            let built = self.compiler.build(&self.kernel, config, &library);
            (
                config.clone(),
                (built.map(|()| library), start.elapsed().as_secs_f64()),
            )
        };
        let new: Vec<&Config> = configs
            .iter()
            .filter(|&c| !self.built.contains_key(c))
            .collect();
        let built: Vec<_> = new.into_par_iter().enumerate().map(build).collect();
        self.built.extend(built);
    }

    fn compile_seconds(&self, config: &Config) -> f64 {
        self.built.get(config).map_or(0.0, |built| built.1)
    }

    fn verify(&mut self, config: &Config) -> Result<(), Stop> {
        self.sample(config, 1)?;
        let pairs = self.operands.iter().zip(&self.kernel.args);
        for (index, (operand, arg)) in pairs.enumerate() {
            let Some(expected) = &operand.expected else {
                continue;
            };
            let (ty, tolerance) = (arg.element.scalar(), arg.tolerance);
            if let Some(objection) = untyped::objection(ty, operand.contents(), expected, tolerance)
            {
                return Err(Stop::failed(
                    FailureKind::WrongResult,
                    format!("argument {index} {objection}"),
                ));
            }
        }
        for (operand, arg) in self.operands.iter_mut().zip(&self.kernel.args) {
            if arg.output && operand.expected.is_none() {
                operand.expected = Some(operand.contents().to_vec());
            }
        }
        Ok(())
    }

    fn sample(&mut self, config: &Config, runs: usize) -> Result<Vec<f64>, Stop> {
        let entry = self.entry(config)?;
        let time = |_| match self.call(entry) {
            seconds if (0.0..f64::INFINITY).contains(&seconds) => Ok(seconds),
            seconds => Err(Stop::failed(
                FailureKind::WrongResult,
                format!("it gave a time of {} ms", seconds * 1e3),
            )),
        };
        (0..runs).map(time).collect()
    }
}

impl Bench for Host {
    fn compile(&mut self, configs: &[Config]) {
        Runner::compile(self, configs);
    }

    fn measure(&mut self, config: &Config, best_seconds: Option<f64>) -> wavelaunch::Result<Trial> {
        timing::measure(self, config, best_seconds).map_err(|halt| halt.1)
    }

    fn retime(&mut self, finalists: &mut [Trial]) -> wavelaunch::Result<()> {
        timing::retime(self, finalists).map_err(|halt| halt.1)
    }
}
