//! Measuring a kernel on a device, with the library's tuner.

use std::cell::LazyCell;

use wavelaunch::{Device, Source};
use wavelaunch_core::tuner::untyped::{self, Argument, JobSource};

use super::{LocalRunner, Setup, Target, criterion};
use crate::Result;
use crate::files::folder_of;
use crate::job::{Kernel, Language};

pub fn open(setup: Setup, backend: &str) -> Result<(Target, LocalRunner)> {
    let kernel = &setup.kernel;
    let device = choose(setup.device.as_deref(), backend)?;
    if device.info().backend != backend {
        return Err(format!(
            "{} needs the `{backend}` backend, but the device is {device}; change `--device`, \
             the job's `device` or WAVELAUNCH_DEVICE",
            kernel.file.display()
        )
        .into());
    }
    let mut source = source(kernel);
    let fingerprint = source.fingerprint();
    if kernel.includes_a_neighbour() {
        source = source.options([format!("-I{}", folder_of(&kernel.file).display())]);
    }
    let mut arguments = Vec::new();
    for arg in &kernel.args {
        let bytes = arg.bytes(&arg.fill)?;
        if let Some(name) = &arg.constant {
            source = source.constant_bytes(name, bytes.clone());
        }
        match arg.len {
            _ if arg.symbol_only => {}
            None => arguments.push(Argument::Value(arg.element.scalar(), bytes)),
            Some(_) => {
                let criterion = (!arg.read_only).then(|| criterion(arguments.len(), arg));
                let scalar = arg.element.scalar();
                arguments.push(Argument::Array(scalar, bytes, criterion.transpose()?));
            }
        }
    }
    // A T1 job may give only the number of groups.
    let ones = vec![1; kernel.group_count.len()];
    let range = if kernel.range.is_empty() {
        &ones
    } else {
        &kernel.range
    };
    // SAFETY: this process is here to be crashed by a kernel that breaks the job's promises.
    let (runner, mut report) =
        unsafe { untyped::runner(&device, &source, range, arguments, setup.energy)? };
    report.backend = device.info().backend.to_owned();
    report.range.clone_from(&kernel.range);
    // A winner is looked up by its range.
    if !kernel.range.is_empty() {
        report.fingerprint = fingerprint;
    }
    let driver = device.info().driver.clone();
    Ok((Target { report, driver }, runner))
}

/// The device that is named. If the name has no number, as `cuda` has none, each of the ranks on a
/// machine takes a device of its own, among those of the same model as the first.
fn choose(name: Option<&str>, backend: &str) -> Result<Device> {
    let variable = std::env::var("WAVELAUNCH_DEVICE").ok();
    let name = name.or(variable.as_deref().filter(|name| !name.is_empty()));
    let name = name.unwrap_or(backend);
    let first = Device::open(name)?;
    let alike = LazyCell::new(|| {
        let others = (1..).map_while(|index| Device::open(&format!("{name}:{index}")).ok());
        let mut alike = vec![first.clone()];
        alike.extend(others.filter(|other| other.info().name == first.info().name));
        alike
    });
    let rank = (!name.contains(':')).then(|| crate::cluster::local_rank(|| alike.len()));
    let Some(rank) = rank.flatten() else {
        return Ok(first);
    };
    if rank >= alike.len() {
        return Err(format!(
            "this is rank {rank} on its machine, which has only {} of {first}, and ranks that share a \
             device spoil each other's times; start one rank for each device, or if each rank is \
             shown only its own, give `--device {name}:0`",
            alike.len()
        )
        .into());
    }
    Ok(alike[rank].clone())
}

fn source(kernel: &Kernel) -> Source {
    let new = match kernel.language {
        Language::Hip => Source::hip,
        Language::Opencl => Source::opencl,
        Language::Wgsl => Source::wgsl,
        _ => Source::cuda,
    };
    let source = new(&kernel.text, &kernel.name).options(&kernel.options);
    let mut source = source.file_name(&kernel.file.to_string_lossy());
    type Setter = fn(Source, Vec<String>) -> Source;
    let sizes: [(_, Setter); 4] = [
        (&kernel.group_size, Source::group_size),
        (&kernel.per_item, Source::per_item),
        (&kernel.per_group, Source::per_group),
        (&kernel.group_count, Source::group_count),
    ];
    for (sides, set) in sizes.into_iter().filter(|(sides, _)| !sides.is_empty()) {
        source = set(source, sides.clone());
    }
    match &kernel.shared_bytes {
        Some(bytes) => source.shared_bytes(bytes),
        None => source,
    }
}
