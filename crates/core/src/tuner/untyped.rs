//! Runs a source kernel whose arguments are known only at run time, as a job's are.

use std::thread;

use wavelaunch_launcher::source::Work;
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{Criterion, Data, ElementType, Expected, Method, Runner, Scalar};

use super::runner::DeviceRunner;
use super::source::arguments::{Bound, Lent};
use super::source::call::Call;
use super::source::subject::SourceSubject;
use super::subject::{ArrayFacts, Subject};
use crate::{Array, Device, Error, Result};

pub use super::source::{compiler_input, spec::Spec};
pub use wavelaunch_backend::Language;

/// One argument of the kernel. Constant memory is part of the [`Spec`].
pub enum Argument {
    /// A pointer to elements of a type, and the bytes that it holds before each launch.
    Array(Scalar, Vec<u8>, Criterion<'static>),
    /// A value's type and bytes.
    Value(Scalar, Vec<u8>),
}

/// Copies the arguments to the device. Calls `serve` with a runner, and a report that names the kernel,
/// the device and the sizes. The last axis of `range` is x. With `energy`, that is measured too.
///
/// # Safety
/// As for [`Source::bind`](super::Source::bind), unless the process is one that may crash.
pub unsafe fn with_runner<T>(
    device: &Device,
    spec: Spec,
    range: &[usize],
    arguments: Vec<Argument>,
    energy: bool,
    serve: impl FnOnce(&mut dyn Runner<Error = Error>, ReportRecord) -> T,
) -> Result<T> {
    let mut bound = Bound::on(device);
    let mut criteria = Vec::new();
    for (position, argument) in arguments.into_iter().enumerate() {
        match argument {
            Argument::Value(ty, bytes) => {
                bound.push_value(&Data::from_bytes(ElementType::scalar(ty), &bytes));
            }
            Argument::Array(ty, bytes, criterion) => {
                let element = ElementType::scalar(ty);
                if !bytes.len().is_multiple_of(element.size) {
                    return Err(Error::invalid(format!(
                        "argument {position} has {} bytes, which is no whole number of `{ty}`",
                        bytes.len()
                    )));
                }
                let uploaded = Array::from_slice(device, bytes.len(), &bytes)?;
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
    let subject = SourceSubject::new(&call, Work::elements(range).map_err(Error::launcher)?)?;
    let report = ReportRecord {
        exceptions: criteria.iter().filter_map(Criterion::exception).collect(),
        ..subject.report()
    };
    thread::scope(|scope| {
        let mut runner = DeviceRunner::new(scope, &subject, criteria, energy)?;
        Ok(serve(&mut runner, report))
    })
}
