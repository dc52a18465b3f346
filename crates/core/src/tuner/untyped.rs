//! Measures a [`Source`] whose arguments are known only at run time, one step at a time, so that the
//! command can drive it from a worker process.

use std::mem::MaybeUninit;

use wavelaunch_launcher::ArrayArg;
use wavelaunch_launcher::source::Work;
use wavelaunch_tune::record::{Report, Trial};
use wavelaunch_tune::{
    Comparison, Data, ElementType, Params, Runner, Scalar, Tolerance, Verifier, timing,
};

use super::halted;
use super::runner::{Bench, Setup};
use super::source::{Bound, Call, Operand, Source, SourceSubject};
pub use super::source::{JobSource, compiler_input};
use super::subject::{ArrayFacts, Subject};
use crate::{Array, Device, Error, Result};

/// One argument of the kernel. Constant memory is part of the [`Source`].
#[derive(Clone, Debug)]
pub enum Argument {
    /// A pointer.
    Array {
        /// Its elements.
        ty: Scalar,
        /// What it holds before each launch.
        bytes: Vec<u8>,
        /// What it must hold after one.
        expected: Option<Vec<u8>>,
        /// Whether, without `expected`, it must agree with that of the first configuration that runs.
        checked: bool,
        /// Whether the kernel may write it. If so, it is restored before each launch.
        writable: bool,
        /// The absolute and the relative tolerance. Without them, each type has its own.
        tolerance: Option<(f64, f64)>,
    },
    /// A value's type and bytes.
    Value(Scalar, Vec<u8>),
}

/// A kernel and its arguments on a device. An `Err` from a method means that the device may be lost.
pub struct Workbench {
    subject: SourceSubject<Box<Call>>,
    bench: Bench,
    /// For each array, its answer and whether it is checked without one.
    answers: Vec<(Option<Data>, bool)>,
}

impl Workbench {
    /// Copies the arguments to the device. The last axis of `range` is x. With `energy`, that is measured too.
    ///
    /// # Safety
    /// As for [`Source::bind`], unless the process is one that may crash.
    pub unsafe fn new(
        device: &Device,
        source: &Source,
        range: &[usize],
        arguments: Vec<Argument>,
        energy: bool,
    ) -> Result<Self> {
        let mut bound = Bound {
            devices: vec![device.clone()],
            ..Bound::default()
        };
        let (mut answers, mut tolerances) = (Vec::new(), Vec::new());
        for (position, argument) in arguments.into_iter().enumerate() {
            match argument {
                Argument::Value(ty, bytes) => {
                    bound.push_value(&Data::from_bytes(ElementType::scalar(ty), &bytes));
                }
                Argument::Array {
                    ty,
                    bytes,
                    expected,
                    checked,
                    writable,
                    tolerance,
                } => {
                    let element = ElementType::scalar(ty);
                    if !bytes.len().is_multiple_of(element.size) {
                        return Err(Error::invalid(format!(
                            "argument {position} has {} bytes, which is no whole number of `{ty}`",
                            bytes.len()
                        )));
                    }
                    bound.operands.push(Operand::Array);
                    bound.arrays.push(upload(device, &bytes, element.size)?);
                    let writable = writable || expected.is_some();
                    let answer = expected.map(|bytes| Data::from_bytes(element.clone(), &bytes));
                    answers.push((answer, checked));
                    tolerances.push(tolerance.map(Tolerance::from));
                    bound.facts.push(ArrayFacts {
                        position,
                        element,
                        rank: 1,
                        writable,
                    });
                }
            }
        }
        let call = Box::new(Call::new(source.clone(), range.len(), bound));
        let subject = SourceSubject::new(call, Work::elements(range).map_err(Error::launcher)?)?;
        let setup = Setup {
            tolerances,
            energy,
            clears: false,
        };
        let bench = Bench::new(&subject, &verifiers(&answers), setup)?;
        Ok(Self {
            subject,
            bench,
            answers,
        })
    }

    /// A report that names the kernel, the device and the sizes, and has no trials.
    pub fn report(&self) -> Report {
        self.subject.report()
    }

    fn with<T>(&mut self, work: impl FnOnce(&mut dyn Runner<Error = Error>) -> T) -> T {
        let verifiers = verifiers(&self.answers);
        // SAFETY: the bench was made for this subject.
        work(&mut unsafe { self.bench.session(&self.subject, &verifiers) })
    }

    /// Compiles configurations on all cores, ahead of their trials.
    pub fn compile(&mut self, configs: &[Params]) {
        self.with(|runner| runner.compile(configs));
    }

    /// Verifies and times a configuration, briefly if it is clearly slower than `best` seconds.
    pub fn measure(&mut self, params: &Params, best: Option<f64>) -> Result<Trial> {
        self.with(|runner| timing::measure(runner, params, best))
            .map_err(halted)
    }

    /// Times the finalists again by turns, and marks them as retimed. Their metrics are left as they were.
    pub fn retime(&mut self, trials: &mut [Trial]) -> Result<()> {
        self.with(|runner| timing::retime(runner, trials))
            .map_err(halted)
    }
}

fn verifiers(answers: &[(Option<Data>, bool)]) -> Vec<Verifier<'_>> {
    let verifiers = answers.iter().map(|answer| match answer {
        (Some(answer), _) => Verifier::Answer(answer),
        (None, true) => Verifier::Reference,
        (None, false) => Verifier::Nobody,
    });
    verifiers.collect()
}

/// What is wrong with an output of host code, if anything. The tolerance is as in [`Argument`].
pub fn objection(
    ty: Scalar,
    found: &[u8],
    expected: &[u8],
    tolerance: Option<(f64, f64)>,
) -> Option<String> {
    let element = ElementType::scalar(ty);
    let [found, expected] = [found, expected].map(|bytes| Data::from_bytes(element.clone(), bytes));
    Comparison::new(&expected, tolerance.map(Tolerance::from)).objection(&found)
}

/// An array of elements of `size` bytes.
fn upload(device: &Device, bytes: &[u8], size: usize) -> Result<ArrayArg> {
    let mut array = Array::<u8>::zeros(device, bytes.len())?
        .storage()
        .array
        .clone();
    array.shape[0] /= size;
    if !bytes.is_empty() {
        // SAFETY: bytes are bytes that may be uninitialised, and the buffer is new and as large.
        unsafe {
            let bytes =
                std::slice::from_raw_parts(bytes.as_ptr().cast::<MaybeUninit<u8>>(), bytes.len());
            device
                .queue()
                .write(&*array.buffer, 0, bytes)
                .map_err(Error::backend)?;
        }
    }
    Ok(array)
}
