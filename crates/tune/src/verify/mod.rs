//! Checks what a configuration writes, wherever it runs.
//!
//! The first configuration to pass gives the reference. It is then run with [`marks`] in the place of
//! what its outputs already held, and [`blank`] says whether the data can show a mistake at all.

mod blank;
mod compare;
mod criterion;
mod deviation;
mod guard;
mod marks;
mod pieces;

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use compare::Tolerance;
pub use criterion::{Criterion, Exception, Expected, Leeway, Method};
pub use deviation::Deviation;
pub use guard::Guard;

use crate::data::number;
use crate::record::{Against, Finding};
use crate::{Data, FailureKind, Stop, dissent};
use blank::Content;
use compare::{Comparison, Mismatch};

/// One compiled configuration and the arrays that it may write, numbered as their [`Criterion`]s are.
pub trait Execution {
    /// As for a [`Runner`](crate::Runner).
    type Error;

    /// Gives each array its starting contents, and runs the configuration once.
    fn run(&mut self) -> Result<(), Stop<Self::Error>>;

    /// What the last run left in an array.
    fn read(&self, output: usize) -> Result<Data, Self::Error>;

    /// Some of the bytes of that, from one element up to another.
    fn read_part(&self, output: usize, bytes: Range<usize>) -> Result<Data, Self::Error>;

    /// Whether the last run is known to have left an array as it started.
    fn is_unchanged(&self, output: usize) -> bool;

    /// Where the last run wrote outside an array, if it did: see [`Guard::breach`].
    fn breach(&self, output: usize) -> Result<Option<String>, Self::Error>;

    /// An array's starting contents.
    fn start(&self, output: usize) -> Result<Data, Self::Error>;

    /// Replaces an array's starting contents, for all configurations, by as many elements.
    fn set_start(&mut self, output: usize, start: &Data) -> Result<(), Self::Error>;

    /// What this configuration can safely be given in an array.
    fn leeway(&self, _output: usize) -> Leeway {
        Leeway::Any
    }

    /// Whether each of the inputs that have no criterion is all zeros.
    fn zero_inputs(&self) -> Result<Vec<bool>, Self::Error> {
        Ok(Vec::new())
    }

    /// Notes that what an array holds is right.
    fn accept(&mut self, _output: usize) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Whether an array and its guards are known to have the very bits that were accepted, which
    /// saves reading it.
    fn repeats_accepted(&mut self, _output: usize) -> Result<bool, Self::Error> {
        Ok(false)
    }
}

/// What came of a configuration that is right.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Passed {
    /// One for each array.
    pub findings: Vec<Finding>,
    /// The arrays that it should now [`probe`](Verifier::probe).
    pub doubts: Vec<usize>,
    /// What is suspect in an array that is only to be [alike](Expected::Alike). There is one remark at most
    /// in a search.
    pub remark: Option<String>,
}

/// What is known of one array.
struct Output<'a> {
    criterion: Criterion<'a>,
    /// As the first configuration to pass left it, for as long as that is needed.
    first: Option<Data>,
    /// Some pieces of that, if it is only to be alike. There are none if it was left as it started.
    excerpt: Option<Vec<Data>>,
    /// Known once it has been probed.
    content: Option<Content>,
    /// Whether a configuration that can be relied on has probed it.
    is_probed: bool,
    /// Whether some of it may start as its result, so that a missing write would not show.
    is_doubtful: bool,
    /// The zeros that it has as marks.
    marks: usize,
    /// That of the last contents to be accepted.
    difference: f64,
}

/// Verifies the configurations of one search.
pub struct Verifier<'a> {
    outputs: Vec<Output<'a>>,
    has_first: bool,
    has_remarked: bool,
}

impl<'a> Verifier<'a> {
    /// Takes a criterion for each array.
    pub fn new(criteria: Vec<Criterion<'a>>) -> Self {
        let output = |criterion| Output {
            criterion,
            first: None,
            excerpt: None,
            content: None,
            is_probed: false,
            is_doubtful: false,
            marks: 0,
            difference: 0.0,
        };
        Self {
            outputs: criteria.into_iter().map(output).collect(),
            has_first: false,
            has_remarked: false,
        }
    }

    /// Runs a configuration once, and fails it if an array is wrong.
    pub fn verify<X: Execution>(&mut self, execution: &mut X) -> Result<Passed, Stop<X::Error>> {
        execution.run()?;
        // A disagreement with the default is a vote against it, so it comes after the sure faults.
        let mut order: Vec<usize> = (0..self.outputs.len()).collect();
        let remark = self.remark(execution)?;
        let is_off = |number: usize| self.outputs[number].criterion.method == Method::Nothing;
        order.retain(|&number| {
            !matches!(self.outputs[number].criterion.expected, Expected::Alike(_))
        });
        // An array whose contents do not matter must still not be overrun.
        if order.iter().all(|&number| is_off(number)) {
            order.clear();
        }
        order.sort_by_key(|&number| self.outputs[number].criterion.needs_reference());
        let mut unknown = Vec::new();
        for number in order {
            if execution.repeats_accepted(number)? {
                continue;
            }
            if let Some(message) = self.outputs[number].breach(execution, number)? {
                return Err(Stop::failed(FailureKind::WrongResult, message));
            }
            unknown.extend((!is_off(number)).then_some(number));
        }
        let mut results = Vec::new();
        for number in unknown {
            let output = &self.outputs[number];
            if let Expected::Bytes(answer) = &output.criterion.expected {
                let answer = (**answer).as_ref();
                results.push((
                    number,
                    pieces::difference(execution, number, output, answer)?,
                    None,
                ));
                continue;
            }
            let found = execution.read(number)?;
            let difference = match self.outputs[number].judge(&found, || execution.start(number)) {
                // Configurations that do nothing all agree, which says nothing against the default.
                Err(Stop::Failed(failure))
                    if failure.dissent.is_some() && !self.has_result(execution)? =>
                {
                    return Err(Stop::failed(failure.kind, failure.message));
                }
                judged => judged?,
            };
            results.push((number, difference, (!self.has_first).then_some(found)));
        }
        // Nothing is accepted until all arrays have passed. A repeat of what was accepted is not
        // read, so one from a run that went on to fail could never become the reference.
        for (number, difference, first) in results {
            let output = &mut self.outputs[number];
            if !matches!(output.criterion.expected, Expected::Unchanged) {
                execution.accept(number)?;
                output.difference = difference;
                output.is_doubtful |= first.is_some();
                output.first = output.first.take().or(first);
            }
        }
        self.has_first = true;
        let doubts = (0..self.outputs.len()).filter(|&number| self.outputs[number].is_doubtful);
        Ok(Passed {
            findings: self.outputs.iter().map(Output::finding).collect(),
            doubts: doubts.collect(),
            remark,
        })
    }

    /// Some bytes of what the last run left in an argument, unless it is known to be as it started.
    pub fn read<X: Execution>(
        &self,
        execution: &X,
        argument: usize,
        bytes: Range<usize>,
    ) -> Result<Option<Data>, X::Error> {
        let number = (self.outputs.iter()).position(|it| it.criterion.position == argument);
        let changed = number.filter(|&number| !execution.is_unchanged(number));
        changed
            .map(|number| execution.read_part(number, bytes))
            .transpose()
    }

    /// Looks at the arrays that are only to be alike, until one is not.
    fn remark<X: Execution>(&mut self, execution: &mut X) -> Result<Option<String>, X::Error> {
        for (number, output) in self.outputs.iter_mut().enumerate() {
            let Expected::Alike(bytes) = output.criterion.expected else {
                continue;
            };
            if self.has_remarked || bytes == 0 || execution.repeats_accepted(number)? {
                continue;
            }
            let remark = match output.breach(execution, number)? {
                None => pieces::unlikeness(execution, number, output, bytes)?,
                breach => breach,
            };
            if remark.is_some() {
                self.has_remarked = true;
                return Ok(remark);
            }
            if !execution.is_unchanged(number) {
                execution.accept(number)?;
            }
        }
        Ok(None)
    }

    /// Whether the last run, which has passed all that the user gave, has computed anything.
    fn has_result<X: Execution>(&self, execution: &X) -> Result<bool, X::Error> {
        for (number, output) in self.outputs.iter().enumerate() {
            let is_telling = match output.criterion.expected {
                Expected::Answer(_) | Expected::Bytes(_) | Expected::Check(_) => true,
                Expected::Reference => {
                    Content::of(&execution.start(number)?, &execution.read(number)?).is_telling()
                }
                Expected::Unchanged | Expected::Alike(_) => false,
            };
            if is_telling {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Output<'_> {
    fn is_left_alone(&self) -> bool {
        matches!(self.content, Some(Content::LeftAlone { .. }))
    }

    fn breach<X: Execution>(
        &self,
        execution: &X,
        number: usize,
    ) -> Result<Option<String>, X::Error> {
        let position = self.criterion.position;
        let describe = |place| format!("it writes outside argument {position}, {place}");
        Ok(execution.breach(number)?.map(describe))
    }

    /// Gives the largest difference of contents that are right.
    fn judge<E>(&self, found: &Data, start: impl Fn() -> Result<Data, E>) -> Result<f64, Stop<E>> {
        let (criterion, position) = (&self.criterion, self.criterion.position);
        let wrong = |why| {
            Stop::failed(
                FailureKind::WrongResult,
                format!("argument {position} {why}"),
            )
        };
        let is_input = self.is_left_alone() || matches!(criterion.expected, Expected::Unchanged);
        let expected = match (&criterion.expected, &self.first) {
            (Expected::Check(check), _) if check(found) => return Ok(0.0),
            (Expected::Check(_), _) => return Err(wrong("fails the check".to_owned())),
            (Expected::Reference, None) => return Ok(0.0),
            (Expected::Reference, Some(first)) => Cow::Borrowed(first),
            (Expected::Answer(answer), _) => Cow::Borrowed(&**answer),
            (Expected::Unchanged, _) => Cow::Owned(start()?),
            (Expected::Bytes(_) | Expected::Alike(_), _) => unreachable!("it is read in pieces"),
        };
        let by_sum = criterion.method == Method::Sum && !is_input;
        let tolerance = if is_input {
            Tolerance::EXACT
        } else {
            criterion.tolerance
        };
        let outcome = match by_sum {
            true => Comparison::new(&expected.total(), tolerance).difference(&found.total()),
            false => Comparison::new(&expected, tolerance).difference(found),
        };
        let Mismatch {
            index,
            k,
            found: has,
            expected: wanted,
            deviation,
        } = match outcome {
            Ok(difference) => return Ok(difference),
            Err(mismatch) => mismatch,
        };
        // It may rightly count on a zero there, which is no vote against a default that does not.
        if !is_input
            && !by_sum
            && number(expected.value(index, k)) == 0.0
            && found.value(index, k) == start()?.value(index, k)
        {
            return Err(wrong(format!(
                "keeps the {has} that its element {index} is given before the launch, where {wanted} is to be written"
            )));
        }
        let why = match (is_input, by_sum) {
            (true, _) => {
                format!("is an input, but its element {index} changes from {wanted} to {has}")
            }
            (_, true) => format!("sums to {has}, where {wanted} is expected"),
            _ => format!("has {has} at element {index}, where {wanted} is expected"),
        };
        match criterion.needs_reference() {
            true => Err(Stop::Failed(dissent(
                deviation,
                format!("argument {position} {why}"),
            ))),
            false => Err(wrong(why)),
        }
    }

    fn finding(&self) -> Finding {
        let against = match self.criterion.expected {
            _ if self.criterion.method == Method::Nothing => Against::Nothing,
            Expected::Reference if !self.is_left_alone() => Against::Default,
            Expected::Reference | Expected::Unchanged => Against::Unchanged,
            Expected::Answer(_) | Expected::Bytes(_) => Against::Answer,
            Expected::Alike(_) => Against::Nothing,
            Expected::Check(_) => Against::Check,
        };
        let is_compared = !matches!(against, Against::Nothing | Against::Check);
        Finding {
            argument: Some(self.criterion.position),
            against,
            by_sum: self.criterion.method == Method::Sum && against != Against::Unchanged,
            difference: is_compared.then_some(self.difference),
            marks: if self.criterion.needs_reference() {
                0
            } else {
                self.marks
            },
        }
    }
}
