//! Makes a missing write show.
//!
//! An element may hold its result from the start: all of `y` does when `y[i] = 2 * x[i]` is tuned after
//! a launch, and a new array does wherever the result is zero. A configuration that skipped such an
//! element would pass. So each is given a *mark*, which is any value but its result, and a right
//! configuration is run. The marks that it overwrites with the result stay for the rest of the search.
//! The others were inputs, or are not written at all, and get their own values back.
//!
//! ```text
//! start   5 5 0 9     marked  0 0 9 0     start from now on  0 0 9 9
//! result  5 5 0 9     found   5 5 0 0
//! ```

use wavelaunch_ir::Constant;

use super::blank::Content;
use super::compare::Comparison;
use super::{Execution, Expected, Leeway, Method, Verifier};
use crate::data::number;
use crate::{Data, Stop};

/// What a run with marks has shown.
struct Probed {
    /// The start with the marks that were overwritten, if any were.
    stricter: Option<Data>,
    /// How many of those are zeros.
    zeros: usize,
    /// Whether it may have left some of the zeros that were marks.
    left_zeros: bool,
}

impl Verifier<'_> {
    /// Marks one of the [`doubts`](super::Passed::doubts) of a configuration that has just passed.
    ///
    /// The first to pass may itself skip some elements. Where the user has said what is right, each
    /// later one is therefore probed too. This gives true if one overwrites more than those before
    /// it, which must then be verified again.
    pub fn probe<X: Execution>(&mut self, right: &mut X, number: usize) -> Result<bool, X::Error> {
        let output = &self.outputs[number];
        let (criterion, is_first) = (&output.criterion, output.content.is_none());
        let Some(result) = &output.first else {
            return Ok(false);
        };
        // A border of zeros may be written or not. And what is not overwritten counts towards a sum.
        let most = match output.is_probed || criterion.method == Method::Sum {
            true => criterion.leeway.min(Leeway::Zeros),
            false => criterion.leeway,
        };
        let comparison = Comparison::new(result, criterion.tolerance);
        let (mut start, leeway) = (right.start(number)?, most.min(right.leeway(number)));
        let probed = run_marked(right, number, &start, &comparison, leeway)?;
        let (mut is_stricter, mut is_open, mut is_steady) = (false, false, true);
        if let Some(Probed {
            stricter,
            zeros,
            left_zeros,
        }) = probed
        {
            is_open = left_zeros;
            if let Some(stricter) = stricter {
                right.set_start(number, &stricter)?;
                is_stricter = self.passes(right)?;
                match is_stricter {
                    true => {
                        start = stricter;
                        self.outputs[number].marks += zeros;
                    }
                    // Its contents matter after all, at least to this configuration.
                    false => right.set_start(number, &start)?,
                }
                is_open |= !is_stricter;
            }
            // One that keeps a state may have stopped writing, and then shows nothing.
            is_steady = is_stricter || self.passes(right)?;
        }
        let output = &mut self.outputs[number];
        let is_reference = matches!(output.criterion.expected, Expected::Reference);
        if let Some(result) = output.first.as_ref().filter(|_| !output.is_probed) {
            output.content = Some(match is_reference {
                true => Content::of(&start, result),
                false => Content::of_answer(result),
            });
        }
        output.is_probed |= is_steady;
        output.is_doubtful = !output.is_probed
            || (is_open && !is_reference && output.criterion.method == Method::Elements);
        if !is_reference && !output.is_doubtful {
            output.first = None;
        }
        Ok(is_stricter && !is_first)
    }

    fn passes<X: Execution>(&mut self, execution: &mut X) -> Result<bool, X::Error> {
        match self.verify(execution) {
            Err(Stop::Fatal(error)) => Err(error),
            outcome => Ok(outcome.is_ok()),
        }
    }
}

/// Runs a configuration with marks, if there can be any, and gives the array its `start` back.
fn run_marked<X: Execution>(
    right: &mut X,
    number: usize,
    start: &Data,
    comparison: &Comparison<'_>,
    leeway: Leeway,
) -> Result<Option<Probed>, X::Error> {
    let Some(marked) = marked(start, comparison, leeway) else {
        return Ok(None);
    };
    right.set_start(number, &marked)?;
    let found = match right.run() {
        Ok(()) => Some(right.read(number)?),
        Err(Stop::Fatal(error)) => return Err(error),
        Err(_) => None,
    };
    right.set_start(number, start)?;
    let mut probed = Probed {
        stricter: None,
        zeros: 0,
        left_zeros: found.is_none(),
    };
    let Some(found) = found else {
        return Ok(Some(probed));
    };
    for k in start.columns() {
        let pairs = start.column(k).zip(marked.column(k)).enumerate();
        for (index, (_, mark)) in pairs.filter(|(_, (own, mark))| own.bits != mark.bits) {
            let [found, result] = [&found, comparison.expected].map(|data| data.value(index, k));
            if comparison.agrees(found, result, k) {
                let stricter = probed.stricter.get_or_insert_with(|| start.clone());
                stricter.set(index, k, mark.bits);
                probed.zeros += usize::from(mark.bits == 0);
            }
            probed.left_zeros |= found.bits == 0 && mark.bits == 0;
        }
    }
    Ok(Some(probed))
}

/// A copy with a mark in each scalar that starts as its result, unless none can have one.
fn marked(start: &Data, comparison: &Comparison<'_>, leeway: Leeway) -> Option<Data> {
    let mut marked = None;
    for k in start.columns().filter(|_| leeway > Leeway::None) {
        let ty = start.element.scalars[k].1;
        let least = if ty.is_float() {
            Leeway::Floats
        } else {
            Leeway::Seen
        };
        let other = std::cell::LazyCell::new(|| {
            let one = match ty.is_float() {
                true => Some(Constant::float(ty, 1.0)),
                false => (leeway == Leeway::Any).then(|| Constant::int(ty, 1)),
            };
            let is_far = |value: &Constant| {
                number(*value).is_finite()
                    && !comparison.agrees(*value, Constant { ty, bits: 0 }, k)
            };
            let values = comparison.expected.column(k).chain(one);
            values.take_while(|_| leeway >= least).find(is_far)
        });
        let zero = Constant { ty, bits: 0 };
        for (index, (own, result)) in start
            .column(k)
            .zip(comparison.expected.column(k))
            .enumerate()
        {
            if !comparison.agrees(own, result, k) {
                continue;
            }
            let shows = |mark: &Constant| !comparison.agrees(*mark, result, k);
            if let Some(mark) = Some(zero).filter(shows).or_else(|| other.filter(shows)) {
                (marked.get_or_insert_with(|| start.clone())).set(index, k, mark.bits);
            }
        }
    }
    marked
}
