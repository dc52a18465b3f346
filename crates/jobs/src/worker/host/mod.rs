//! Measuring a C, C++ or Fortran function, in this process.

mod build;
mod c;
mod check;
mod fortran;

use std::collections::HashMap;
use std::env::consts::{ARCH, DLL_EXTENSION};
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, slice};

use libloading::Library;
use rayon::prelude::*;
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{Data, ElementType, Execution, FailureKind, Params, Runner, Verifier};

use super::{LocalRunner, Setup, Target, criterion};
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
    verifier: Verifier<'static>,
    /// Each configuration's library or the compiler's complaint, and the seconds that it took.
    built: HashMap<Params, (Result<PathBuf, String>, f64)>,
    loaded: HashMap<Params, Entry>,
}

/// Arrays are aligned for any vector instruction.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Block([u8; 64]);

struct Operand {
    initial: Vec<u8>,
    memory: Vec<Block>,
}

impl Operand {
    fn new(arg: &Arg) -> Result<Operand> {
        let initial = arg.bytes(&arg.fill)?;
        let mut operand = Operand {
            memory: vec![Block([0; 64]); initial.len().div_ceil(64)],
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

pub fn open(setup: Setup) -> Result<(Target, LocalRunner)> {
    if setup.energy {
        let cause = "energy and power are measured only on NVIDIA GPUs, and this is host code";
        return Err(cause.into());
    }
    if let Some(device) = setup.device.filter(|device| device != "cpu") {
        let cause = "this function is called on the host, so leave out the device";
        return Err(format!("{cause} `{device}`").into());
    }
    let compiler = Compiler::find(&setup.kernel)?;
    check::check(&compiler, &setup.kernel, &setup.scratch)?;
    let target = Target {
        report: ReportRecord::new(&setup.kernel.name, &processor(), &setup.kernel.range),
        driver: compiler.identity(),
    };
    let args = setup.kernel.args.iter();
    let criteria = (0..).zip(args.clone()).map(|(i, arg)| criterion(i, arg));
    let host = Host {
        verifier: Verifier::new(criteria.collect::<Result<_>>()?),
        operands: args.map(Operand::new).collect::<Result<_>>()?,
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
    name.map_or(format!("{ARCH} host"), |(_, name)| name.trim().to_owned())
}

fn load(path: &Path) -> Result<Entry, libloading::Error> {
    // SAFETY: running the user's code is this process's purpose, and `build` gave the entry this type.
    // The library is never unloaded, since OpenMP's threads outlive a call.
    unsafe { Ok(*Box::leak(Box::new(Library::new(path)?)).get::<Entry>(build::ENTRY)?) }
}

impl Host {
    fn load(&mut self, params: &Params) -> Result<(Call<'_>, &mut Verifier<'static>), Stop> {
        let call = Call {
            entry: self.entry(params)?,
            kernel: &self.kernel,
            operands: &mut self.operands,
        };
        Ok((call, &mut self.verifier))
    }

    fn entry(&mut self, params: &Params) -> Result<Entry, Stop> {
        if let Some(&entry) = self.loaded.get(params) {
            return Ok(entry);
        }
        self.compile(slice::from_ref(params));
        let failed = |cause: &str| Stop::failed(FailureKind::DidNotCompile, cause);
        let library = self.built[params].0.as_ref().map_err(|said| failed(said))?;
        let entry = load(library).map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            failed(&format!("its library does not load: {cause}"))
        })?;
        self.loaded.insert(params.clone(), entry);
        Ok(entry)
    }
}

impl Runner for Host {
    type Error = wavelaunch::Error;

    fn compile(&mut self, configs: &[Params]) {
        let build = |(index, params): (usize, &Params)| {
            let name = format!("{}.{DLL_EXTENSION}", self.built.len() + index);
            let (library, start) = (self.scratch.join(name), Instant::now());
            let built = self.compiler.build(&self.kernel, params, &library);
            let seconds = start.elapsed().as_secs_f64();
            (params.clone(), (built.map(|()| library), seconds))
        };
        let new = configs.iter().filter(|&c| !self.built.contains_key(c));
        let new: Vec<&Params> = new.collect();
        let built: Vec<_> = new.into_par_iter().enumerate().map(build).collect();
        self.built.extend(built);
    }

    fn compile_seconds(&self, params: &Params) -> f64 {
        self.built.get(params).map_or(0.0, |built| built.1)
    }

    fn verify(&mut self, params: &Params) -> Result<(), Stop> {
        let (mut call, verifier) = self.load(params)?;
        verifier.verify(&mut call)
    }

    fn clear_results(&mut self, params: &Params) -> Result<(), Stop> {
        let (mut call, verifier) = self.load(params)?;
        Ok(verifier.clear_results(&mut call)?)
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        let mut call = self.load(params)?.0;
        (0..runs).map(|_| call.time()).collect()
    }
}

/// One configuration's function, with its arguments. To the verifier, each of them is an output.
struct Call<'a> {
    entry: Entry,
    kernel: &'a Kernel,
    operands: &'a mut [Operand],
}

impl Call<'_> {
    /// Calls the function on fresh inputs, and gives its time.
    fn time(&mut self) -> Result<f64, Stop> {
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
        let milliseconds = unsafe { (self.entry)(pointers.as_ptr()) };
        let elapsed = start.elapsed().as_secs_f64();
        match self.kernel.returns_time {
            false => Ok(elapsed),
            true if (0.0..f64::INFINITY).contains(&milliseconds) => Ok(milliseconds / 1e3),
            true => Err(Stop::failed(
                FailureKind::WrongResult,
                format!("it gave a time of {milliseconds} ms"),
            )),
        }
    }

    fn data(&self, position: usize, bytes: &[u8]) -> Data {
        let scalar = self.kernel.args[position].element.scalar();
        Data::from_bytes(ElementType::scalar(scalar), bytes)
    }
}

impl Execution for Call<'_> {
    type Error = wavelaunch::Error;

    fn run(&mut self) -> Result<(), Stop> {
        self.time().map(drop)
    }

    fn read(&self, output: usize) -> wavelaunch::Result<Data> {
        Ok(self.data(output, self.operands[output].contents()))
    }

    fn start(&self, output: usize) -> wavelaunch::Result<Option<Data>> {
        Ok(Some(self.data(output, &self.operands[output].initial)))
    }

    fn set_start(&mut self, output: usize, start: &Data) -> wavelaunch::Result<()> {
        let initial = &mut self.operands[output].initial;
        initial.copy_from_slice(&start.to_bytes());
        Ok(())
    }
}
