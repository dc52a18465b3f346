//! A T1 job's arguments, and the answers that they must match.

use wavelaunch::Value;
use wavelaunch_tune::json::Plain;

use super::Reader;
use super::schema::{Access, Argument, At, FillType, Kernel, MemoryType, Method, Reference};
use crate::Result;
use crate::job::element::Type;
use crate::job::spec::{ArgSpec, List};

/// The difference that KTT's relative comparison lets pass, however small the answer is.
const KTT_FLOOR: f64 = 1e-4;

impl Reader<'_> {
    pub(super) fn arguments(&self, kernel: &Kernel) -> Result<Vec<toml::Spanned<ArgSpec>>> {
        let mut args = Vec::new();
        for argument in kernel.arguments.iter().flatten() {
            args.push(self.spanned(At(self.argument(argument, kernel)?, argument.r#type.1)));
        }
        for reference in kernel.reference_arguments.iter().flatten() {
            let mut names = kernel.arguments.iter().flatten().map(|a| a.name.as_ref());
            let target = names.position(|name| name == Some(&reference.target_name.0));
            let unknown = || self.error(&reference.target_name, "no argument has this name");
            self.reference(args[target.ok_or_else(unknown)?].get_mut(), reference)?;
        }
        Ok(args)
    }

    fn argument(&self, argument: &Argument, kernel: &Kernel) -> Result<ArgSpec> {
        let wrong = |cause: &str| self.error(&argument.r#type, cause);
        let name = argument.r#type.0.as_str();
        let base = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let (element, lanes) = match base {
            "bool" => (Some(Type::U8), ""),
            "half" => (Some(Type::F16), &name[base.len()..]),
            "float" => (Some(Type::F32), &name[base.len()..]),
            "double" => (Some(Type::F64), &name[base.len()..]),
            _ => (serde_json::from_value(name.into()).ok(), ""),
        };
        let is_scalar = argument.memory_type == MemoryType::Scalar;
        let has_valid_lanes =
            lanes.is_empty() || (!is_scalar && ["2", "4", "8", "16"].contains(&lanes));
        let Some(element) = element.filter(|_| has_valid_lanes) else {
            return Err(wrong(&format!(
                "the type {name:?} is not supported here; use one such as int32, float or double"
            )));
        };
        if argument.memory_type == MemoryType::Local {
            return Err(wrong(
                "a `Local` argument is not supported; declare the array in the kernel",
            ));
        }
        let mut spec = ArgSpec {
            element: Some(element),
            raw: true,
            ..ArgSpec::default()
        };
        if is_scalar {
            let value = argument.fill_value.clone();
            spec.value = Some(value.ok_or_else(|| wrong("a scalar needs a `FillValue`"))?);
            return Ok(spec);
        }
        let number = |value: &Plain| value.0.as_float();
        let given = argument.fill_value.as_ref().map(number);
        let given = given.map(|x| x.ok_or_else(|| wrong("a vector's `FillValue` is a number")));
        let given = given.transpose()?;
        match (&argument.fill_type, argument.data_source.clone()) {
            (None | Some(FillType::Constant), _) => spec.fill = argument.fill_value.clone(),
            (Some(FillType::Random), _) => {
                spec.bound = Self::random_bound(given, element, argument, kernel);
                let is_signed = spec.bound.is_none() && element.is_signed();
                spec.fill = Some(Plain(if is_signed { "normal" } else { "random" }.into()));
                spec.seed = argument.random_seed.map(|seed| seed as u64);
            }
            (Some(FillType::BinaryRaw), file @ Some(_)) => spec.file = file,
            (Some(FillType::Generator), formula @ Some(_)) => spec.formula = formula,
            (Some(other), _) => {
                return Err(wrong(&format!(
                    "cannot fill it by {other:?}; use Constant or Random, or else BinaryRaw or Generator with a `DataSource`"
                )));
            }
        }
        if let Some(size) = &argument.size {
            let lanes = (!lanes.is_empty()).then(|| Plain(lanes.into()));
            let sides = [indexed(size, kernel)].into_iter().chain(lanes);
            spec.shape = Some(List::Many(sides.collect()));
        } else if spec.file.is_none() {
            return Err(wrong("a vector needs a `Size`"));
        }
        let is_output = matches!(&argument.output, Some(flag) if flag.0.as_int() != Some(0));
        spec.output = is_output.then_some(true);
        spec.read_only = argument.access_type == Some(Access::ReadOnly) && !is_output;
        spec.symbol_only = argument.memory_type == MemoryType::Symbol;
        if spec.symbol_only || argument.mem_type.as_deref() == Some("Constant") {
            let name = argument.name.clone();
            spec.constant = Some(name.ok_or_else(|| wrong("a constant needs a `Name`"))?);
        }
        Ok(spec)
    }

    /// What `Random` numbers stay below, given their `FillValue`, or `None` for signed ones.
    ///
    /// The two tools that read T1 disagree. KTT draws floats evenly from 0 to `FillValue`. Kernel Tuner
    /// draws them from the standard normal distribution, and its users put a 0 or a 1 there for want
    /// of a meaning. Only Kernel Tuner has `ProblemSize`, and it cannot do without it.
    fn random_bound(
        given: Option<f64>,
        element: Type,
        argument: &Argument,
        kernel: &Kernel,
    ) -> Option<f64> {
        match (kernel.problem_size.is_some(), element.scalar().is_float()) {
            _ if argument.r#type.0 == "bool" => Some(2.0),
            (false, true) => given,
            // Integers below 1 would all be 0.
            (false, false) if given == Some(1.0) => Some(2.0),
            _ => given.filter(|&bound| bound != 0.0 && bound != 1.0),
        }
    }

    fn reference(&self, arg: &mut ArgSpec, reference: &Reference) -> Result<()> {
        let source = reference.data_source.as_deref().map(|s| Plain(s.into()));
        let answer = match reference.fill_type {
            FillType::Constant => reference.fill_value.clone(),
            FillType::BinaryRaw | FillType::Generator => source,
            _ => None,
        };
        let cause = "a reference must be Constant with a `FillValue`, or else BinaryRaw or Generator with a `DataSource`";
        arg.answer = Some(answer.ok_or_else(|| self.error(&reference.target_name, cause))?);
        arg.answer_is_formula = matches!(reference.fill_type, FillType::Generator);
        if let Some(threshold) = &reference.validation_threshold {
            if threshold.0 < 0.0 {
                return Err(self.error(threshold, "a tolerance is 0 or more"));
            }
            arg.tolerance = Some(match reference.validation_method {
                Some(Method::SideBySideRelativeComparison) => (KTT_FLOOR, threshold.0),
                _ => (threshold.0, 0.0),
            });
        }
        Ok(())
    }
}

/// Here `ProblemSize` is always a list. In Kernel Tuner it is a number if the job gives one.
fn indexed(size: &Plain, kernel: &Kernel) -> Plain {
    match (&size.0, &kernel.problem_size) {
        (Value::Str(text), Some(At(List::One(_), _))) if !text.contains("ProblemSize[") => {
            Plain(text.replace("ProblemSize", "ProblemSize[0]").into())
        }
        _ => size.clone(),
    }
}
