//! Measuring a kernel on a device, with the library's tuner.

use std::cell::LazyCell;

use wavelaunch::Device;
use wavelaunch_core::tuner::untyped::{self, Argument, Spec};
use wavelaunch_tune::Params;
use wavelaunch_tune::record::ReportRecord;

use super::{LocalRunner, Serve, Setup, Target, Variant};
use crate::Result;
use crate::files::folder_of;
use crate::job::{Kernel, Language};

pub fn open(setup: &Setup, backend: &str, serve: Serve<'_>) -> Result<()> {
    let kernel = &setup.kernel;
    let device = match setup.platform {
        Some(place) => untyped::opencl_device(place)?,
        None => choose(setup.device.as_deref(), backend)?,
    };
    if device.info().backend != backend {
        return Err(format!(
            "{} needs the `{backend}` backend, but the device is {device}; change `--device`, \
             the job's `device` or WAVELAUNCH_DEVICE",
            kernel.file.display()
        )
        .into());
    }
    let gpu = setup.sensing.gpu(Some(&device))?;
    let mut spec = spec(kernel);
    let fingerprint = spec.fingerprint();
    if kernel.includes_a_neighbour() {
        let folder = folder_of(&kernel.file).display();
        spec.options.push(format!("-I{folder}"));
    }
    let mut arguments = Vec::new();
    for arg in &kernel.args {
        let bytes = arg.bytes(&arg.fill)?;
        if let Some(name) = &arg.constant {
            spec.set_constant(name, bytes.to_vec());
        }
        match arg.len {
            _ if arg.symbol_only => {}
            None => arguments.push(Argument::Value(arg.element.scalar(), bytes.to_vec())),
            Some(_) => {
                let criterion = setup.criterion(arguments.len(), arg)?;
                let scalar = arg.element.scalar();
                arguments.push(Argument::Array(scalar, Box::new(bytes), criterion));
            }
        }
    }
    // A job may give only the number of groups. The range then only shapes a group that is chosen.
    let mut range = kernel.range.clone();
    if range.is_empty() {
        range = vec![1024; kernel.group_count.len()];
    }
    let opened = |runner: &mut LocalRunner<'_>, mut report: ReportRecord| {
        report.backend = device.info().backend.to_owned();
        report.range.clone_from(&kernel.range);
        // A winner is looked up by its range.
        if !kernel.range.is_empty() {
            report.fingerprint = fingerprint;
        }
        let target = Target {
            report,
            driver: device.info().driver.clone(),
            max_threads: Some(untyped::max_threads(&device)),
            gpu,
        };
        serve(target, runner)
    };
    let common = spec.clone();
    let vary = |params: &Params| Some(varied(&common, Variant::of(params)?));
    // SAFETY: this process is here to be crashed by a kernel that breaks the job's promises.
    unsafe { untyped::with_runner(&device, spec, &range, arguments, &vary, opened)? }
}

/// The kernel of one configuration, and the names that are defined in it.
fn varied(common: &Spec, variant: Variant) -> (Spec, Params) {
    let x_last = |sides: [u64; 3]| Some(sides.iter().rev().map(u64::to_string).collect());
    let spec = Spec {
        text: variant.text.map_or_else(|| common.text.clone(), Into::into),
        entry: variant.name,
        group_size: x_last(variant.group_size),
        group_count: x_last(variant.group_count),
        shared: variant.shared_bytes.map(|bytes| bytes.to_string()),
        defines_only_params: variant.defines_are_all,
        ..common.clone()
    };
    (spec, variant.defines)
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

fn spec(kernel: &Kernel) -> Spec {
    let language = match kernel.language {
        Language::Hip => untyped::Language::Hip,
        Language::Opencl => untyped::Language::OpenCl,
        Language::Wgsl => untyped::Language::Wgsl,
        _ => untyped::Language::Cuda,
    };
    let given = |sides: &[String]| (!sides.is_empty()).then(|| sides.to_vec());
    Spec {
        file: Some(kernel.file.to_string_lossy().into_owned()),
        group_size: given(&kernel.group_size),
        per_item: given(&kernel.per_item),
        per_group: given(&kernel.per_group),
        group_count: given(&kernel.group_count),
        shared: kernel.shared_bytes.clone(),
        options: kernel.options.clone(),
        params: kernel.hints.texts(),
        samples: kernel.hints.samples(),
        ..Spec::new(language, &kernel.text, &kernel.name)
    }
}
