//! Tells when the data cannot show a mistake. A product with an array of zeros is zeros, however many
//! of its terms are dropped, and anything that is computed from a NaN is NaN.

use super::{Execution, Expected, Method, Verifier};
use crate::Data;
use crate::data::number;

/// What a right configuration makes of an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    LeftAlone {
        is_zero: bool,
    },
    Zeros,
    /// NaNs or infinities.
    NotFinite,
    /// The same in every element.
    Uniform,
    Varied,
}

impl Content {
    pub fn of(start: &Data, result: &Data) -> Self {
        if result.is_identical(start) {
            let is_zero = result.is_zero();
            return Self::LeftAlone { is_zero };
        }
        if result.is_zero() {
            return Self::Zeros;
        }
        // What is finite may be only a border that is never written.
        let is_new =
            |(old, new): (_, _)| old != new && number(new).is_finite() && number(new) != 0.0;
        if !start.values().zip(result.values()).any(is_new) {
            let spoiled = result.values().filter(|&value| !number(value).is_finite());
            let has_numbers = || result.values().any(|value| number(value).is_normal());
            if 2 * spoiled.count() > result.len() * result.columns().len() || !has_numbers() {
                return Self::NotFinite;
            }
        }
        let is_uniform = |k| result.column(k).all(|value| value == result.value(0, k));
        match result.columns().all(is_uniform) {
            true => Self::Uniform,
            false => Self::Varied,
        }
    }

    /// The user may well know that a result is zeros.
    pub fn of_answer(result: &Data) -> Self {
        match result.len() > 0 && result.values().all(|value| number(value).is_nan()) {
            true => Self::NotFinite,
            false => Self::Varied,
        }
    }

    pub fn is_telling(self) -> bool {
        matches!(self, Self::Uniform | Self::Varied)
    }
}

impl Verifier<'_> {
    /// Why a wrong configuration would look right on these data, if it would. It follows the probes of
    /// the first configuration to pass.
    pub fn blank<X: Execution>(&self, execution: &X) -> Result<Option<String>, X::Error> {
        let contents = || self.outputs.iter().filter_map(|output| output.content);
        let has = |wanted| contents().any(|content| content == wanted);
        let comes_out = |content, what| {
            let output = self.outputs.iter().find(|it| it.content == Some(content))?;
            let position = output.criterion.position;
            Some(format!(
                "argument {position} comes out as nothing but {what}"
            ))
        };
        if has(Content::NotFinite) {
            return Ok(comes_out(Content::NotFinite, "NaN or infinity"));
        }
        if has(Content::Zeros) {
            // Beside a real result it may be an array that is cleared, unless an input explains it.
            let is_cleared = contents().any(Content::is_telling)
                && !self.zero_inputs(execution)?.contains(&true);
            if !is_cleared {
                return Ok(comes_out(Content::Zeros, "zeros"));
            }
        }
        if has(Content::Varied) {
            return Ok(None);
        }
        if has(Content::Uniform) {
            // One value throughout, such as the `exp` of zero, can be all that zeros give.
            let inputs = self.zero_inputs(execution)?;
            let is_blank = !inputs.is_empty() && !inputs.contains(&false);
            return Ok(is_blank.then(|| "the inputs are nothing but zeros".to_owned()));
        }
        // The real output may be one that is not verified, and the rest its inputs.
        let mut methods = self.outputs.iter().map(|output| output.criterion.method);
        let is_blank = match methods.any(|method| method == Method::Nothing) {
            true => has(Content::LeftAlone { is_zero: true }),
            false => contents().next().is_some(),
        };
        let why = "the default configuration leaves every array as it was, as it would on zeros";
        Ok(is_blank.then(|| why.to_owned()))
    }

    /// Whether each input is all zeros.
    fn zero_inputs<X: Execution>(&self, execution: &X) -> Result<Vec<bool>, X::Error> {
        let mut inputs = execution.zero_inputs()?;
        for (number, output) in self.outputs.iter().enumerate() {
            // One element that could be written, and is not, is more likely a flag for errors.
            let is_flag = output.first.as_ref().is_some_and(|first| first.len() <= 1);
            match (&output.criterion.expected, output.content) {
                (Expected::Unchanged, _) => inputs.push(execution.start(number)?.is_zero()),
                (_, Some(Content::LeftAlone { is_zero })) if !is_flag => inputs.push(is_zero),
                _ => {}
            }
        }
        Ok(inputs)
    }
}
