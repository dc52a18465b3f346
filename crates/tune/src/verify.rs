//! Checks what a configuration writes, wherever it runs.

use std::borrow::Cow;

use crate::compare::Comparison;
use crate::{Data, FailureKind, Stop, Tolerance};

/// What one output must be.
#[derive(Clone)]
pub enum Expected<'a> {
    /// That of the first configuration to pass, which is the default.
    Reference,
    /// These elements.
    Answer(Cow<'a, Data>),
    /// Whatever the user's function accepts.
    Check(&'a dyn Fn(&Data) -> bool),
    /// It is not verified.
    Anything,
}

/// How one output is verified.
pub struct Criterion<'a> {
    /// The argument that it is, or is part of.
    pub position: usize,
    /// What it must be.
    pub expected: Expected<'a>,
    /// With none, each type of float gets its usual one.
    pub tolerance: Option<Tolerance>,
}

/// One compiled configuration and the outputs that it writes, numbered as their [`Criterion`]s are.
pub trait Execution {
    /// As for a [`Runner`](crate::Runner).
    type Error;

    /// Gives each output its starting contents, and runs the configuration once.
    fn run(&mut self) -> Result<(), Stop<Self::Error>>;

    /// What the last run left in an output.
    fn read(&self, output: usize) -> Result<Data, Self::Error>;

    /// An output's starting contents, unless zeros in their place are known to be a danger.
    fn start(&self, output: usize) -> Result<Option<Data>, Self::Error>;

    /// Replaces an output's starting contents, for all configurations, by as many elements.
    fn set_start(&mut self, output: usize, start: &Data) -> Result<(), Self::Error>;

    /// Notes that what an output holds is right.
    fn accept(&mut self, _output: usize) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Whether an output is known to have the very bits that were accepted, which saves reading it.
    fn repeats_accepted(&mut self, _output: usize) -> Result<bool, Self::Error> {
        Ok(false)
    }
}

/// Verifies the configurations of one search.
pub struct Verifier<'a> {
    criteria: Vec<Criterion<'a>>,
    /// The outputs of the first configuration to pass, until they have been used for clearing.
    first_results: Option<Vec<Option<Data>>>,
}

impl<'a> Verifier<'a> {
    /// Takes a criterion for each output.
    pub fn new(criteria: Vec<Criterion<'a>>) -> Self {
        Self {
            criteria,
            first_results: None,
        }
    }

    /// Runs a configuration once, and fails it if an output is wrong.
    pub fn verify<X: Execution>(&mut self, execution: &mut X) -> Result<(), Stop<X::Error>> {
        let results = self.check(execution)?;
        if self.first_results.is_none() {
            for (criterion, result) in self.criteria.iter_mut().zip(&results) {
                if let (Expected::Reference, Some(result)) = (&criterion.expected, result) {
                    criterion.expected = Expected::Answer(Cow::Owned(result.clone()));
                }
            }
            self.first_results = Some(results);
        }
        Ok(())
    }

    /// As [`verify`](Self::verify), and gives the outputs that had to be read.
    fn check<X: Execution>(&self, execution: &mut X) -> Result<Vec<Option<Data>>, Stop<X::Error>> {
        execution.run()?;
        let mut results = Vec::new();
        for (output, criterion) in self.criteria.iter().enumerate() {
            if matches!(criterion.expected, Expected::Anything)
                || execution.repeats_accepted(output)?
            {
                results.push(None);
                continue;
            }
            let found = execution.read(output)?;
            let objection = match &criterion.expected {
                Expected::Answer(answer) => {
                    Comparison::new(answer, criterion.tolerance).objection(&found)
                }
                Expected::Check(check) => (!check(&found)).then(|| "fails the check".to_owned()),
                Expected::Reference | Expected::Anything => None,
            };
            if let Some(objection) = objection {
                let message = format!("argument {} {objection}", criterion.position);
                return Err(Stop::failed(FailureKind::WrongResult, message));
            }
            results.push(Some(found));
        }
        // Nothing is accepted until all outputs have passed. A repeat of an accepted output is not
        // read, so one from a run that went on to fail could never become the reference.
        for output in (0..results.len()).filter(|&output| results[output].is_some()) {
            execution.accept(output)?;
        }
        Ok(results)
    }

    /// Follows the first [`verify`](Self::verify) that passes, and does nothing after later ones.
    ///
    /// An output may hold its result from the start, as `y` does when `y[i] = 2 * x[i]` is tuned after
    /// a launch. A configuration that skipped some of `y` would then pass. So the scalars that start
    /// as their result, and that a right configuration overwrites, are made to start as zeros.
    pub fn clear_results<X: Execution>(&mut self, right: &mut X) -> Result<(), X::Error> {
        let results = self.first_results.as_mut().map(std::mem::take);
        for (output, result) in results.iter().flatten().enumerate() {
            let Some(result) = result.as_ref().filter(|result| result.len() > 0) else {
                continue;
            };
            let Some(start) = right.start(output)?.filter(|start| !start.is_zero()) else {
                continue;
            };
            let comparison = Comparison::new(result, self.criteria[output].tolerance);
            let is_stale = |index, k| comparison.agrees_at(&start, index, k);
            let Some(cleared) = start.cleared(is_stale) else {
                continue;
            };
            right.set_start(output, &cleared)?;
            drop(cleared);
            let mut attempt = || {
                right.run()?;
                let found = right.read(output)?;
                // One that is still zero may be a small input, which the tolerance takes for its result.
                let is_written = |index, k| found.value(index, k).bits != 0;
                let overwritten = start.cleared(|index, k| {
                    is_written(index, k)
                        && is_stale(index, k)
                        && comparison.agrees_at(&found, index, k)
                });
                right.set_start(output, overwritten.as_ref().unwrap_or(&start))?;
                self.check(right)
            };
            match attempt() {
                Ok(_) => {}
                // Its contents matter after all.
                Err(Stop::Failed(_)) => right.set_start(output, &start)?,
                Err(Stop::Fatal(error)) => return Err(error),
            }
        }
        Ok(())
    }
}
