//! Runs a source kernel whose arguments are known only at run time, as a job's are.

use wavelaunch_launcher::source::Work;
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{Criterion, Data, ElementType, Runner, Scalar};

use super::runner::DeviceRunner;
use super::source::arguments::{Bound, Operand};
use super::source::call::Call;
use super::source::subject::SourceSubject;
use super::subject::{ArrayFacts, Subject};
use crate::{Array, Device, Error, Result};

pub use super::source::{compiler_input, spec::Spec};
pub use wavelaunch_backend::Language;

/// One argument of the kernel. Constant memory is part of the [`Spec`].
pub enum Argument {
    /// A pointer to elements of a type, and the bytes that it holds before each launch. It has a
    /// criterion if the kernel may write it.
    Array(Scalar, Vec<u8>, Option<Criterion<'static>>),
    /// A value's type and bytes.
    Value(Scalar, Vec<u8>),
}

/// Copies the arguments to the device. Gives a runner, and a report that names the kernel, the
/// device and the sizes. The last axis of `range` is x. With `energy`, that is measured too.
///
/// The arguments are never freed, since a worker process runs one kernel all its life.
///
/// # Safety
/// As for [`Source::bind`](super::Source::bind), unless the process is one that may crash.
pub unsafe fn runner(
    device: &Device,
    spec: Spec,
    range: &[usize],
    arguments: Vec<Argument>,
    energy: bool,
) -> Result<(Box<dyn Runner<Error = Error>>, ReportRecord)> {
    let mut bound = Bound {
        devices: vec![device.clone()],
        ..Bound::default()
    };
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
                let mut array = uploaded.storage().array.clone();
                array.shape[0] /= element.size;
                bound.operands.push(Operand::Array);
                bound.arrays.push(array);
                bound.facts.push(ArrayFacts {
                    position,
                    element,
                    rank: 1,
                    writable: criterion.is_some(),
                });
                criteria.extend(criterion);
            }
        }
    }
    let call = Box::leak(Box::new(Call::new(spec.into(), range.len(), bound)));
    let work = Work::elements(range).map_err(Error::launcher)?;
    let subject = Box::leak(Box::new(SourceSubject::new(call, work)?));
    let runner = DeviceRunner::new(subject, criteria, energy)?;
    Ok((Box::new(runner), subject.report()))
}
