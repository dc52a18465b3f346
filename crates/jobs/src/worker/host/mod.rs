//! Measuring a C, C++ or Fortran function, in this process.

mod c;
mod call;
mod check;
mod compiler;
mod fortran;

use std::collections::HashMap;
use std::env::consts::{ARCH, DLL_EXTENSION};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, thread};

use libloading::Library;
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{
    Compiles, Data, Execution, FailureKind, Inspect, Params, Passed, Readiness, Runner, Verifier,
};

use super::{Serve, Setup, Stop, Target, Variant};
use crate::Result;
use crate::job::{Kernel, Language};
use call::{Call, Entry, Operand};
use compiler::Compiler;

struct Host<'scope, 'env> {
    returns_time: bool,
    operands: Vec<Operand>,
    verifier: Verifier<'static>,
    /// Each gives a library, or the compiler's complaint.
    compiles: Compiles<'scope, 'env, Result<PathBuf, String>>,
    loaded: HashMap<Params, Entry>,
    /// The configuration that was called last.
    last: Option<Params>,
}

pub fn open(setup: &Setup, serve: Serve<'_>) -> Result<()> {
    let gpu = setup.sensing.gpu(None)?;
    if let Some(device) = setup.device.as_ref().filter(|&device| device != "cpu") {
        let cause = "this function is called on the host, so leave out the device";
        return Err(format!("{cause} `{device}`").into());
    }
    let compiler = Compiler::find(&setup.kernel)?;
    check::check(&compiler, &setup.kernel, &setup.scratch)?;
    let target = Target {
        report: ReportRecord::new(&setup.kernel.name, &processor(), &setup.kernel.range),
        driver: compiler.identity(),
        max_threads: None,
        gpu,
    };
    let args = || setup.kernel.args.iter().enumerate();
    let arrays = args().filter(|(_, arg)| arg.len.is_some());
    let criteria = arrays.map(|(position, arg)| setup.criterion(position, arg));
    let operands = args().map(|(position, arg)| Operand::new(position, arg));
    // A worker that was killed may have left compilers writing to its own folder.
    let (scratch, count) = (
        tempfile::tempdir_in(&setup.scratch)?.keep(),
        AtomicUsize::new(0),
    );
    let compile = |params: &Params| {
        let number = count.fetch_add(1, Ordering::Relaxed);
        let library = scratch.join(format!("{number}.{DLL_EXTENSION}"));
        build(&compiler, &setup.kernel, params, &library).map(|()| library)
    };
    thread::scope(|scope| {
        let mut host = Host {
            returns_time: setup.kernel.returns_time,
            verifier: Verifier::new(criteria.collect::<Result<_>>()?),
            operands: operands.collect::<Result<_>>()?,
            compiles: Compiles::new(scope, compile),
            loaded: HashMap::new(),
            last: None,
        };
        serve(target, &mut host)
    })
}

/// Builds one configuration into a library. The error is what the compiler said.
fn build(
    compiler: &Compiler,
    kernel: &Kernel,
    params: &Params,
    library: &Path,
) -> Result<(), String> {
    if let Some(variant) = Variant::of(params) {
        let kernel = Kernel {
            text: variant.text.unwrap_or_else(|| kernel.text.clone()),
            name: variant.name,
            defines_only_params: variant.defines_are_all,
            ..kernel.clone()
        };
        return build(compiler, &kernel, &variant.defines, library);
    }
    let built = match kernel.language {
        Language::Fortran => fortran::build(compiler, kernel, params, library).built,
        _ => c::build(compiler, kernel, params, library),
    };
    built.map_err(|said| said.chars().take(4000).collect())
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
    unsafe { Ok(*Box::leak(Box::new(Library::new(path)?)).get::<Entry>(compiler::ENTRY)?) }
}

impl Host<'_, '_> {
    fn load(&mut self, params: &Params) -> Result<(Call<'_>, &mut Verifier<'static>), Stop> {
        let call = Call {
            entry: self.entry(params)?,
            returns_time: self.returns_time,
            operands: &mut self.operands,
        };
        Ok((call, &mut self.verifier))
    }

    fn entry(&mut self, params: &Params) -> Result<Entry, Stop> {
        if let Some(&entry) = self.loaded.get(params) {
            return Ok(entry);
        }
        let failed = |cause: &str| Stop::failed(FailureKind::DidNotCompile, cause);
        let library = self
            .compiles
            .get(params)
            .as_ref()
            .map_err(|said| failed(said))?;
        let entry = load(library).map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            failed(&format!("its library does not load: {cause}"))
        })?;
        self.loaded.insert(params.clone(), entry);
        Ok(entry)
    }
}

impl Runner for Host<'_, '_> {
    type Error = wavelaunch::Error;

    fn compile(&mut self, configs: &[Params], patience: Duration) -> Result<Vec<Readiness>, Stop> {
        Ok(self.compiles.advance(configs, patience))
    }

    fn verify(&mut self, params: &Params) -> Result<Passed, Stop> {
        self.last = Some(params.clone());
        let (mut call, verifier) = self.load(params)?;
        verifier.verify(&mut call)
    }

    fn probe(&mut self, params: &Params, output: usize) -> Result<bool, Stop> {
        let (mut call, verifier) = self.load(params)?;
        Ok(verifier.probe(&mut call, output)?)
    }

    fn blank(&mut self, params: &Params) -> Result<Option<String>, Stop> {
        let (call, verifier) = self.load(params)?;
        Ok(verifier.blank(&call)?)
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        let is_new = self.last.replace(params.clone()).as_ref() != Some(params);
        let mut call = self.load(params)?.0;
        // The first call pays for what the last configuration left, such as OpenMP's threads. It also
        // shows what this one changes, which is all that `time` restores.
        if is_new {
            call.run()?;
        }
        (0..runs).map(|_| call.time()).collect()
    }
}

impl Inspect for Host<'_, '_> {
    fn registers(&mut self, _: &Params) -> Result<Option<u32>, Stop> {
        Ok(None)
    }

    fn keep_busy(&mut self, params: &Params, _: f64) -> Result<(), Stop> {
        self.sample(params, 1).map(drop)
    }

    fn read(
        &mut self,
        params: &Params,
        argument: usize,
        bytes: Range<usize>,
    ) -> Result<Option<Data>, Stop> {
        let (call, verifier) = self.load(params)?;
        Ok(verifier.read(&call, argument, bytes)?)
    }
}
