//! The T1 format for tuning jobs, version 1.0.0, with the keys that Kernel Tuner adds.

mod arguments;
mod keys;
mod schema;

use toml::Spanned;
use wavelaunch::Value;
use wavelaunch_tune::json::{Ordered, Plain};

use super::Language;
use super::spec::{KernelSpec, List, Spec, TunerSpec};
use crate::files::{Text, about, folder_of, portable};
use crate::formats::check_version;
use crate::{Error, Result};
use schema::{At, Attribute, Budget, BudgetType, Document, Head, Kernel, Search, SizeType};

/// Turns addresses into offsets in the file.
struct Reader<'a>(&'a Text);

pub fn parse(file: &Text) -> Result<Spec> {
    if let Ok(Head { general }) = file.json() {
        check_version(general.format_version.as_ref()).map_err(about(&file.path))?;
    }
    keys::check(file)?;
    let (document, reader): (Document, _) = (file.json()?, Reader(file));
    let mut tuner = reader.tuner(document.search, document.budget.unwrap_or_default())?;
    let mut params = Ordered::default();
    let space = document.configuration_space;
    for parameter in space.tuning_parameters {
        // Kernel Tuner keeps the last of two with one name, and real files have such pairs.
        if params.0.iter().any(|(name, _)| *name == parameter.name) {
            let cause = format!("{:?} is listed twice, and the last counts", parameter.name);
            log::warn!("{}", reader.error(&parameter.values, cause));
            params.0.retain(|(name, _)| *name != parameter.name);
            tuner.default.0.retain(|(name, _)| *name != parameter.name);
        }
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
        version: None,
        kernel,
        params,
        tuner,
    })
}

/// Our name for one of KTT's searchers, or for the nearest that we have. `strategies::by_name` knows
/// Kernel Tuner's names.
fn strategy(name: &str) -> &str {
    match name.to_lowercase().as_str() {
        "deterministic" => "brute_force",
        "mcmc" => "simulated_annealing",
        "profilebased" => "gaussian_process",
        _ => name,
    }
}

fn is_host(language: Option<Language>) -> bool {
    language.is_some_and(|language| language.backend().is_none())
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
            tuner.strategy = Some(self.spanned(At(strategy(&name.0).to_owned(), name.1)));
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
        let is_fortran = Language::of(kernel.kernel_file.0.as_ref()) == Some(Language::Fortran);
        let language = match kernel.language.0.to_lowercase().as_str() {
            "cuda" => Some(Language::Cuda),
            "hip" => Some(Language::Hip),
            "opencl" => Some(Language::Opencl),
            // Kernel Tuner says "C" for all host code, and tells Fortran by its compiler.
            "c" if is_fortran => Some(Language::Fortran),
            "c" => Some(Language::C),
            _ => None,
        };
        let id = kernel.device.take().and_then(|device| device.device_id);
        tuner.device = id.and_then(|id| Some(format!("{}:{id}", language?.backend()?)));
        let mut name = kernel.kernel_name.clone();
        if let Some(types @ [_, ..]) = kernel.kernel_type_names.as_deref() {
            name.0 += &format!("<{}>", types.join(", "));
        }
        let shared_bytes = kernel
            .shared_memory
            .take()
            .filter(|n| n.0.0 != Value::Int(0));
        // Kernel Tuner's C functions give their own time.
        let returns_time = is_host(language).then_some(At(true, kernel.language.1));
        let mut spec = KernelSpec {
            file: self.spanned(At(self.find(&kernel.kernel_file.0), kernel.kernel_file.1)),
            name: self.spanned(name),
            language,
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
            args: Vec::new(),
            refusal: None,
        };
        self.set_sizes(&mut spec, &kernel, params)?;
        let args = match language {
            Some(_) => self.arguments(&kernel),
            None => Err(self.error(
                &kernel.language,
                "`Language` must be CUDA, HIP, OpenCL or C",
            )),
        };
        match args {
            Ok(args) => spec.args = args,
            Err(error) => {
                // A mistake in the sizes must not hide the cause.
                (spec.group_size, spec.per_group, spec.group_count) = (None, None, None);
                spec.refusal = Some(error.to_string());
            }
        }
        Ok(spec)
    }

    /// Kernel Tuner looks for the source beside the job, one folder up, and where it is run.
    fn find(&self, source: &str) -> String {
        let here = std::path::absolute(portable(source)).ok();
        let here = here.and_then(|path| path.into_os_string().into_string().ok());
        let mut places = [source.to_owned(), format!("../{source}")]
            .into_iter()
            .chain(here);
        let found = places.find(|place| folder_of(&self.0.path).join(portable(place)).exists());
        found.unwrap_or_else(|| source.to_owned())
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
                let steps =
                    [0, 1, 2].map(|axis| match divisors[axis].as_ref().map(List::as_slice) {
                        None | Some([]) => local[axis].clone(),
                        Some([term]) => term.0.to_string(),
                        Some(terms) => {
                            let terms = terms.iter().map(|term| format!("({})", term.0));
                            Vec::from_iter(terms).join(" * ")
                        }
                    });
                spec.range = list(&range, *address);
                if !is_host(spec.language) {
                    let rank = range.len().min(3);
                    spec.group_size = list(&local[..rank], local_address);
                    spec.per_group = list(&steps[..rank], *address);
                }
            }
            _ if is_host(spec.language) => {}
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
}
