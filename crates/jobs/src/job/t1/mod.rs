//! The T1 format for tuning jobs, version 1.0.0, with the keys that Kernel Tuner adds.

mod schema;

use toml::Spanned;
use wavelaunch::Value;
use wavelaunch_tune::json::{Ordered, Plain};

use super::Language;
use super::element::Type;
use super::spec::{ArgSpec, KernelSpec, List, Spec, TunerSpec};
use crate::files::{Text, about, folder_of};
use crate::formats::check_version;
use crate::{Error, Result};
use schema::{
    Access, Argument, At, Attribute, Budget, BudgetType, Document, FillType, Head, Kernel,
    MemoryType, Method, Reference, Search, SizeType,
};

/// Turns addresses into offsets in the file.
struct Reader<'a>(&'a Text);

pub fn parse(file: &Text) -> Result<Spec> {
    if let Ok(Head { general }) = file.json() {
        check_version(general.format_version.as_ref()).map_err(about(&file.path))?;
    }
    let (document, reader): (Document, _) = (file.json()?, Reader(file));
    let mut tuner = reader.tuner(document.search, document.budget.unwrap_or_default())?;
    let mut params = Ordered::default();
    let space = document.configuration_space;
    for parameter in space.tuning_parameters {
        if let Some(At(list, address)) = parameter.default
            && let Some(first) = list.as_slice().first()
        {
            let value = reader.spanned(At(first.clone(), address));
            tuner.default.0.push((parameter.name.clone(), value));
        }
        let values = reader.spanned(parameter.values);
        params.0.push((parameter.name, values));
    }
    let mut kernel = reader.kernel(document.kernel_specification, &params, &mut tuner)?;
    let conditions = space.conditions.into_iter().flatten();
    kernel.require = conditions.map(|c| reader.spanned(c.expression)).collect();
    let kernel = Spanned::new(kernel.name.span(), kernel);
    Ok(Spec {
        _version: None,
        kernel,
        params,
        tuner,
    })
}

impl Reader<'_> {
    fn spanned<T>(&self, At(value, address): At<T>) -> Spanned<T> {
        let offset = address - self.0.text.as_ptr().addr();
        Spanned::new(offset..offset, value)
    }

    fn error<T>(&self, at: &At<T>, cause: impl std::fmt::Display) -> Error {
        self.0.error_at(at.1 - self.0.text.as_ptr().addr(), cause)
    }

    fn tuner(&self, search: Option<Search>, budgets: Vec<Budget>) -> Result<TunerSpec> {
        let mut budgets: Vec<_> = budgets
            .into_iter()
            .map(|b| (b.r#type, b.budget_value))
            .collect();
        let mut tuner = TunerSpec {
            default_is_a_hint: true,
            ..TunerSpec::default()
        };
        if let Some(Search { name, attributes }) = search {
            tuner.strategy = Some(self.spanned(name));
            for Attribute { name, value } in attributes.into_iter().flatten() {
                let kind = match name.as_str() {
                    "max_fevals" => BudgetType::ConfigurationCount,
                    "time_limit" => BudgetType::TuningDuration,
                    _ => {
                        log::warn!("the search attribute {name:?} has no effect here");
                        continue;
                    }
                };
                let number = value.0.as_f64().or_else(|| value.0.as_str()?.parse().ok());
                let number = number.ok_or_else(|| self.error(&value, "expected a number"))?;
                // It goes first, so that a `Budget` of the same kind overrides it.
                budgets.insert(0, (kind, At(number, value.1)));
            }
        }
        for (kind, value) in budgets {
            match kind {
                BudgetType::TuningDuration => tuner.max_seconds = Some(self.spanned(value)),
                BudgetType::ConfigurationCount => {
                    tuner.max_trials = Some(self.spanned(At(value.0 as usize, value.1)));
                }
                BudgetType::ConfigurationFraction if value.0 > 0.0 && value.0 <= 1.0 => {
                    tuner.max_fraction = Some(value.0);
                }
                _ => return Err(self.error(&value, "a fraction is above 0 and at most 1")),
            }
        }
        Ok(tuner)
    }

    fn kernel<T>(
        &self,
        mut kernel: Kernel,
        params: &Ordered<T>,
        tuner: &mut TunerSpec,
    ) -> Result<KernelSpec> {
        let language = match kernel.language.0.to_lowercase().as_str() {
            "cuda" => Language::Cuda,
            "hip" => Language::Hip,
            "opencl" => Language::Opencl,
            "c" => Language::C,
            _ => {
                let cause = "`Language` must be CUDA, HIP, OpenCL or C";
                return Err(self.error(&kernel.language, cause));
            }
        };
        let id = kernel.device.take().and_then(|device| device.device_id);
        tuner.device = id.and_then(|id| Some(format!("{}:{id}", language.backend()?)));
        let mut args = Vec::new();
        for argument in kernel.arguments.iter().flatten() {
            args.push(self.spanned(At(self.argument(argument)?, argument.r#type.1)));
        }
        for reference in kernel.reference_arguments.take().into_iter().flatten() {
            let mut names = kernel.arguments.iter().flatten().map(|a| a.name.as_ref());
            let target = names.position(|name| name == Some(&reference.target_name.0));
            let unknown = || self.error(&reference.target_name, "no argument has this name");
            self.reference(args[target.ok_or_else(unknown)?].get_mut(), reference)?;
        }
        // Kernel Tuner looks beside the job, and then one folder up.
        let (folder, name) = (folder_of(&self.0.path), &mut kernel.kernel_file.0);
        if !folder.join(&name).exists() && folder.join("..").join(&name).exists() {
            name.insert_str(0, "../");
        }
        let shared_bytes = kernel
            .shared_memory
            .take()
            .filter(|n| n.0.0 != Value::Int(0));
        // Kernel Tuner's C functions give their own time.
        let returns_time = (language == Language::C).then_some(At(true, kernel.language.1));
        let mut spec = KernelSpec {
            file: self.spanned(kernel.kernel_file.clone()),
            name: self.spanned(kernel.kernel_name.clone()),
            language: Some(language),
            range: None,
            group_size: None,
            per_item: None,
            per_group: None,
            group_count: None,
            shared_bytes: shared_bytes.map(|bytes| self.spanned(bytes)),
            require: Vec::new(),
            options: kernel.compiler_options.take().unwrap_or_default(),
            compiler: None,
            returns_time: returns_time.map(|at| self.spanned(at)),
            args,
        };
        self.set_sizes(&mut spec, &kernel, params)?;
        Ok(spec)
    }

    /// As in Kernel Tuner, `ProblemSize` and `GridDiv` take the place of `GlobalSize`.
    fn set_sizes<T>(
        &self,
        spec: &mut KernelSpec,
        kernel: &Kernel,
        params: &Ordered<T>,
    ) -> Result<()> {
        let list = |sides: &[String], address| {
            let sides = sides.iter().rev().map(|side| Plain(side.as_str().into()));
            Some(self.spanned(At(List::Many(sides.collect()), address)))
        };
        let usual = [
            ("block_size_x", "256"),
            ("block_size_y", "1"),
            ("block_size_z", "1"),
        ];
        let is_param = |name| params.0.iter().any(|param| param.0 == name);
        let usual = usual.map(|(name, side)| if is_param(name) { name } else { side }.to_owned());
        let (local, local_address) = match &kernel.local_size {
            Some(sides) => (sides.texts(), sides.x.1),
            None => (usual, kernel.language.1),
        };
        match (&kernel.problem_size, &kernel.global_size) {
            (Some(At(size, address)), _) => {
                let mut range: Vec<String> =
                    size.as_slice().iter().map(|s| s.0.to_string()).collect();
                let used = 1 + local.iter().rposition(|side| side != "1").unwrap_or(0);
                range.resize(range.len().max(used), "1".to_owned());
                let divisors = [&kernel.grid_div_x, &kernel.grid_div_y, &kernel.grid_div_z];
                let steps = [0, 1, 2].map(|axis| match divisors[axis].as_deref() {
                    None | Some([]) => local[axis].clone(),
                    Some([name]) => name.clone(),
                    Some(names) => format!("({})", names.join(") * (")),
                });
                spec.range = list(&range, *address);
                if spec.language != Some(Language::C) {
                    let rank = range.len().min(3);
                    spec.group_size = list(&local[..rank], local_address);
                    spec.per_group = list(&steps[..rank], *address);
                }
            }
            _ if spec.language == Some(Language::C) => {}
            (None, Some(global)) => {
                let sides = global.texts();
                let counts = match (&kernel.global_size_type, spec.language) {
                    (Some(SizeType::Items), _) | (None, Some(Language::Opencl)) => {
                        [0, 1, 2].map(|axis| format!("-(-({}) // ({}))", sides[axis], local[axis]))
                    }
                    _ => sides,
                };
                spec.group_size = list(&local, local_address);
                spec.group_count = list(&counts, global.x.1);
            }
            (None, None) => {
                let cause = "the kernel needs a `ProblemSize` or a `GlobalSize`";
                return Err(self.error(&kernel.kernel_name, cause));
            }
        }
        Ok(())
    }

    fn argument(&self, argument: &Argument) -> Result<ArgSpec> {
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
        if element.is_none() || !has_valid_lanes {
            return Err(wrong(&format!(
                "the type {name:?} is not supported here; use one such as int32, float or double"
            )));
        }
        if argument.memory_type == MemoryType::Local {
            return Err(wrong(
                "a `Local` argument is not supported; declare the array in the kernel",
            ));
        }
        let mut spec = ArgSpec {
            element,
            raw: true,
            ..ArgSpec::default()
        };
        if is_scalar {
            let value = argument.fill_value.clone();
            spec.value = Some(value.ok_or_else(|| wrong("a scalar needs a `FillValue`"))?);
            return Ok(spec);
        }
        let size = argument.size.clone();
        let size = size.ok_or_else(|| wrong("a vector needs a `Size`"))?;
        let lanes = (!lanes.is_empty()).then(|| Plain(lanes.into()));
        spec.shape = Some(List::Many([size].into_iter().chain(lanes).collect()));
        match &argument.fill_type {
            None | Some(FillType::Constant) => spec.fill = argument.fill_value.clone(),
            Some(FillType::Random) => {
                (spec.fill, spec.seed) = (Some(Plain("random".into())), argument.random_seed);
            }
            Some(FillType::BinaryRaw) if argument.data_source.is_some() => {
                spec.file = argument.data_source.clone()
            }
            Some(other) => {
                return Err(wrong(&format!(
                    "cannot fill it by {other:?}; use Constant, Random, or BinaryRaw with a `DataSource`"
                )));
            }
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

    fn reference(&self, arg: &mut ArgSpec, reference: Reference) -> Result<()> {
        let answer = match reference.fill_type {
            FillType::Constant => reference.fill_value,
            FillType::BinaryRaw => reference.data_source.map(|file| Plain(file.into())),
            _ => None,
        };
        let cause =
            "a reference must be Constant with a `FillValue`, or BinaryRaw with a `DataSource`";
        arg.answer = Some(answer.ok_or_else(|| self.error(&reference.target_name, cause))?);
        if let Some(threshold) = reference.validation_threshold {
            if threshold.0 < 0.0 {
                return Err(self.error(&threshold, "a tolerance is 0 or more"));
            }
            arg.tolerance = Some(match reference.validation_method {
                Some(Method::SideBySideRelativeComparison) => (0.0, threshold.0),
                _ => (threshold.0, 0.0),
            });
        }
        Ok(())
    }
}
