//! Arguments whose type of float is the value of a parameter.

use wavelaunch::Value;
use wavelaunch_tune::Params;

use super::element::Type;
use super::{Arg, Kernel};
use crate::Result;

/// The type that a parameter's value stands for.
pub(super) fn named(value: &Value) -> Result<Type> {
    Ok(match value.to_string().to_lowercase().as_str() {
        "bf16" | "bfloat16" | "__bf16" | "__nv_bfloat16" | "nv_bfloat16" | "__hip_bfloat16" => {
            Type::BF16
        }
        "16" | "f16" | "float16" | "half" | "__half" | "_float16" => Type::F16,
        "32" | "f32" | "float32" | "float" => Type::F32,
        "64" | "f64" | "float64" | "double" => Type::F64,
        _ => {
            let cause = format!(
                "{value} is not a precision; use double, float, half or bfloat16, or 64, 32 or 16"
            );
            return Err(cause.into());
        }
    })
}

impl Arg {
    /// With the type that its files and its fill have.
    pub(crate) fn as_stored(&self) -> Arg {
        Arg {
            element: self.stored.unwrap_or(self.element),
            stored: None,
            ..self.clone()
        }
    }
}

impl Kernel {
    /// The type that a configuration gives each argument that has a `precision`.
    pub(crate) fn precisions(&self, params: &Params) -> Result<Vec<Type>> {
        let precision = |name: &String| {
            let param = params.iter().find(|(own, _)| own == name);
            named(
                &param
                    .ok_or_else(|| format!("`{name}` is not a parameter"))?
                    .1,
            )
        };
        (self.args.iter().flat_map(|arg| &arg.precision))
            .map(precision)
            .collect()
    }

    /// The kernel of all the configurations that have this one's precisions.
    pub(crate) fn with_precisions(&self, params: &Params) -> Result<Kernel> {
        let (mut kernel, precisions) = (self.clone(), self.precisions(params)?);
        if precisions.is_empty() {
            return Ok(kernel);
        }
        let varied = kernel.args.iter_mut().filter(|arg| arg.precision.is_some());
        for (arg, &precision) in varied.zip(&precisions) {
            arg.stored = Some(std::mem::replace(&mut arg.element, precision));
        }
        // The others would not take these arguments, and need not.
        let mut samples = self.hints.samples();
        samples.retain(|other| {
            self.precisions(other)
                .is_ok_and(|other| other == precisions)
        });
        if samples.is_empty() {
            samples.push(params.clone());
        }
        kernel.hints.set_samples(samples);
        Ok(kernel)
    }

    /// Why no output can be right in its precisions, if none can. An answer that is too large would be
    /// rounded to infinity, and so agree with an output that has overflowed.
    pub(crate) fn overflow(&self) -> Result<Option<String>> {
        for (position, arg) in self.args.iter().enumerate() {
            let Some(answer) = arg
                .answer
                .as_ref()
                .filter(|_| arg.output && arg.stored.is_some())
            else {
                continue;
            };
            let (exact, rounded) = (arg.as_stored().data(answer)?, arg.data(answer)?);
            let is_lost = |(exact, rounded): &(f64, f64)| exact.is_finite() && !rounded.is_finite();
            if let Some((value, _)) = exact.numbers().zip(rounded.numbers()).find(is_lost) {
                let ty = arg.element;
                return Ok(Some(format!(
                    "the answer of argument {position} has {value}, which {ty} cannot hold"
                )));
            }
        }
        Ok(None)
    }

    /// The least precise of the types that its parameters have picked.
    pub(crate) fn coarsest(&self) -> Option<Type> {
        let is_picked =
            |ty: &Type| (self.args.iter()).any(|arg| arg.stored.is_some() && arg.element == *ty);
        [Type::BF16, Type::F16, Type::F32, Type::F64]
            .into_iter()
            .find(is_picked)
    }
}
