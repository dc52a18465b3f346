//! Runs a source kernel whose arguments are known only at run time, as a job's are.

use std::thread;

use wavelaunch_launcher::source::Work;
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{Criterion, Data, ElementType, Expected, Inspect, Method, Scalar};

use super::runner::DeviceRunner;
use super::source::arguments::{Bound, Lent};
use super::source::call::Call;
use super::source::subject::SourceSubject;
use super::subject::{ArrayFacts, Subject};
use crate::host::backends::{BACKENDS, Backend};
use crate::{Array, Device, Error, Result};

pub use super::energy::{Meter, Readings};
pub use super::source::{compiler_input, spec::Spec, subject::Vary};
pub use wavelaunch_backend::Language;

/// One argument of the kernel. Constant memory is part of the [`Spec`].
pub enum Argument {
    /// A pointer to elements of a type, and the bytes that it holds before each launch.
    Array(Scalar, Box<dyn AsRef<[u8]>>, Criterion<'static>),
    /// A value's type and bytes.
    Value(Scalar, Vec<u8>),
}

/// The OpenCL device that has this number in this platform, as PyOpenCL has them.
pub fn opencl_device(place: [usize; 2]) -> Result<Device> {
    let opencl = BACKENDS.iter().filter(|backend| backend.name == "opencl");
    let name = |[platform, device]: [usize; 2]| format!("platform {platform}, device {device}");
    let mut others = String::new();
    for (index, hardware) in opencl.flat_map(Backend::devices) {
        let info = hardware.info();
        match info.platform {
            Some(own) if own == place => return Device::open(&format!("opencl:{index}")),
            Some(own) => others += &format!("\n    {}: {}", name(own), info.name),
            None => {}
        }
    }
    if others.is_empty() {
        // Its error says why there is no device, and what to install.
        Device::open("opencl")?;
    }
    let text = format!("OpenCL has no {}; it has{others}", name(place));
    Err(Error::invalid(text))
}

/// The most items that a group can have.
pub fn max_threads(device: &Device) -> u32 {
    device.hardware().info().limits.max_threads
}

/// Copies the arguments to the device. Calls `serve` with a runner, and a report that names the kernel,
/// the device and the sizes. The last axis of `range` is x.
///
/// # Safety
/// As for [`Source::bind`](super::Source::bind), unless the process is one that may crash.
pub unsafe fn with_runner<T>(
    device: &Device,
    spec: Spec,
    range: &[usize],
    arguments: Vec<Argument>,
    vary: Vary<'_>,
    serve: impl FnOnce(&mut dyn Inspect<Error = Error>, ReportRecord) -> T,
) -> Result<T> {
    let mut bound = Bound::on(device);
    let mut criteria = Vec::new();
    for (position, argument) in arguments.into_iter().enumerate() {
        match argument {
            Argument::Value(ty, bytes) => {
                bound.push_value(&Data::from_bytes(ElementType::scalar(ty), &bytes));
            }
            Argument::Array(ty, bytes, criterion) => {
                let (element, bytes) = (ElementType::scalar(ty), (*bytes).as_ref());
                if !bytes.len().is_multiple_of(element.size) {
                    return Err(Error::invalid(format!(
                        "argument {position} has {} bytes, which is no whole number of `{ty}`",
                        bytes.len()
                    )));
                }
                let uploaded = Array::from_slice(device, bytes.len(), bytes)?;
                let mut storage = Box::new(uploaded.storage().clone());
                storage.array.shape[0] /= element.size;
                bound.push_pointer(
                    Lent::Owned(storage),
                    ArrayFacts {
                        position,
                        element,
                        rank: 1,
                        // An input that is verified must be copied, even where there is little room.
                        writable: criterion.method != Method::Nothing
                            || !matches!(criterion.expected, Expected::Unchanged),
                    },
                );
                criteria.push(criterion);
            }
        }
    }
    let call = Call::new(spec.into(), range.len(), bound);
    let mut subject = SourceSubject::new(&call, Work::elements(range).map_err(Error::launcher)?)?;
    subject.vary = Some(vary);
    let report = ReportRecord {
        exceptions: criteria.iter().filter_map(Criterion::exception).collect(),
        ..subject.report()
    };
    thread::scope(|scope| {
        let mut runner = DeviceRunner::new(scope, &subject, criteria, false)?;
        Ok(serve(&mut runner, report))
    })
}
