//! Checks a job's arguments, against each other and against their files.

use std::fs;
use std::path::Path;

use toml::Spanned;
use wavelaunch::Value;
use wavelaunch_search::{Expression, Names};
use wavelaunch_tune::Method;
use wavelaunch_tune::json::Plain;

use super::data::{Arg, Fill};
use super::element::Type;
use super::spec::{ArgSpec, List, Order};
use super::{Job, at, count, npy, precision};
use crate::Result;
use crate::files::{about, portable};

/// The most bytes in one array.
const ARRAY_BYTES: u64 = 64 << 30;

impl Job {
    fn tolerance(&self) -> Result<Option<(Option<f64>, Option<f64>)>> {
        let (file, tuner) = (&self.file, &self.spec.tuner);
        let tolerance = |given: &Option<Spanned<f64>>| match given {
            Some(x) if !(0.0..f64::INFINITY).contains(x.get_ref()) => {
                Err(at(file, x)("a tolerance is 0 or more"))
            }
            _ => Ok(given.as_ref().map(|x| *x.get_ref())),
        };
        Ok(match (tolerance(&tuner.atol)?, tolerance(&tuner.rtol)?) {
            (None, None) => None,
            (atol, rtol) if self.spec.is_version_1() => {
                Some((atol.or(Some(0.0)), rtol.or(Some(0.0))))
            }
            given => Some(given),
        })
    }

    pub(super) fn args(&self) -> Result<Vec<Arg>> {
        if let Some(refusal) = &self.spec.kernel.get_ref().refusal {
            return Err(refusal.as_str().into());
        }
        // One array serves every configuration, so here a parameter stands for all its values.
        let mut names = self.constants.clone();
        for parameter in self.space.parameters() {
            names.set_list(parameter.name(), parameter.values().iter().cloned())?;
        }
        let tolerance = self.tolerance()?;
        let specs = &self.spec.kernel.get_ref().args;
        // Each precision has a worker of its own, so no default can say what is right for all.
        let needs_answers = specs.iter().any(|spec| spec.get_ref().precision.is_some());
        let arg = |(index, spanned): (usize, &Spanned<ArgSpec>)| {
            let spec = spanned.get_ref();
            let wrong = |cause| at(&self.file, spanned)(format!("argument {index}: {cause}"));
            let mut arg = self.arg(spec, index, &names).map_err(wrong)?;
            arg.tolerance = arg.tolerance.or(tolerance);
            if needs_answers && arg.answer.is_none() && arg.method != Method::Nothing {
                if spec.output == Some(true) || arg.method == Method::Sum {
                    return Err(wrong(
                        "where a precision is a parameter, an output needs an `answer`".into(),
                    ));
                }
                arg.read_only |= arg.len.is_some() && spec.output.is_none();
            }
            let is_written = arg.len.is_some() && !arg.read_only;
            let is_marked =
                spec.output == Some(true) || spec.answer.is_some() || arg.method == Method::Sum;
            if is_marked && arg.method == Method::Nothing {
                return Err(wrong(
                    "`verify = false` contradicts its `answer` or `output`; leave one out".into(),
                ));
            }
            arg.output =
                is_marked || (is_written && spec.output.is_none() && arg.method != Method::Nothing);
            if arg.output && !is_written {
                return Err(wrong(
                    "only an array that is not `read_only` can be an output".into(),
                ));
            }
            Ok(arg)
        };
        specs.iter().enumerate().map(arg).collect()
    }

    fn arg(&self, spec: &ArgSpec, index: usize, names: &Names) -> Result<Arg> {
        let sides = spec.shape.as_ref().map(List::as_slice);
        let shape = sides.map(|sides| sides.iter().map(|side| count(&side.0, names)).collect());
        let mut known = Known {
            element: spec.element,
            shape: shape.transpose()?,
            order: spec.order,
        };
        let mut file = |name: &str| {
            let (path, full) = (portable(name), self.folder().join(portable(name)));
            match spec.raw {
                true => known.match_raw(&full).map(|()| Fill::Raw(path)),
                false => known.match_npy(&full).map(|()| Fill::Npy(path)),
            }
            .map_err(about(&full))
        };
        let from_file = spec.file.as_deref().map(&mut file).transpose()?;
        let answer = spec.answer.as_ref().map(|answer| &answer.0);
        let answer_file = match answer.and_then(Value::as_str) {
            Some(text) if spec.answer_is_formula => Some(formula(text)?),
            name => name.map(&mut file).transpose()?,
        };
        known.element = known.element.or(spec.precision.as_ref().map(|_| Type::F64));
        let element = known.element.ok_or("it needs a `type` or a `file`")?;
        if let Some(name) = &spec.precision {
            self.check_precision(name, element)?;
        }
        let repeat = |value: &Value| {
            let bytes = element.encode(value).map(Fill::Repeat);
            bytes.ok_or_else(|| format!("{value} is not a value of type {element}"))
        };
        let scalar = self.scalar_in_file(spec)?;
        let is_array = known.shape.is_some() && scalar.is_none();
        let from_formula = spec.formula.as_deref().map(formula).transpose()?;
        let fill = match (
            scalar.or(from_file).or(from_formula),
            &spec.value,
            &spec.fill,
        ) {
            (Some(file), None, None) => file,
            (None, Some(Plain(Value::Str(text))), None) if !is_array => {
                repeat(&Expression::parse(text)?.value(names)?)?
            }
            (None, Some(value), None) if !is_array => repeat(&value.0)?,
            (None, Some(_), None) => {
                return Err("`value` is for a scalar; give an array a `fill`".into());
            }
            (None, None, _) if !is_array => {
                return Err("it needs a `shape`, or a `value` if it is a scalar".into());
            }
            (None, None, None) => repeat(&Value::Int(0))?,
            (None, None, Some(Plain(Value::Str(word)))) => {
                random(word, spec.seed.unwrap_or(index as u64), spec.bound, element)?
            }
            (None, None, Some(value)) => repeat(&value.0)?,
            _ => return Err("give just one of `file`, `value` and `fill`".into()),
        };
        let bytes = known.bytes().unwrap_or(1);
        if bytes == 0 || bytes > ARRAY_BYTES {
            let limit = ARRAY_BYTES >> 30;
            return Err(format!(
                "it has {bytes} bytes; an array has from 1 element to {limit} GiB"
            )
            .into());
        }
        Ok(Arg {
            element,
            len: is_array.then_some(bytes as usize / element.size()),
            fill,
            answer: match answer_file {
                None => answer.map(repeat).transpose()?,
                file => file,
            },
            output: false,
            tolerance: (spec.tolerance).map(|(atol, rtol)| (Some(atol), Some(rtol))),
            read_only: spec.read_only || spec.symbol_only,
            constant: spec.constant.clone(),
            symbol_only: spec.symbol_only,
            column_major: spec.order == Some(Order::F),
            precision: spec.precision.clone(),
            stored: None,
            watched: false,
            pinned: false,
            method: match spec.verify.as_ref().map(|it| &it.0) {
                None | Some(Value::Bool(true)) => Method::Elements,
                Some(Value::Bool(false)) => Method::Nothing,
                Some(word) if word.as_str() == Some("sum") => Method::Sum,
                Some(_) => return Err("`verify` is true, false or \"sum\"".into()),
            },
        })
    }

    fn check_precision(&self, name: &str, stored: Type) -> Result<()> {
        if !stored.scalar().is_float() {
            return Err(
                format!("only floats can have a `precision`, and it holds {stored}").into(),
            );
        }
        let parameter = self.space.parameters().iter().find(|it| it.name() == name);
        let parameter =
            parameter.ok_or_else(|| format!("its `precision`, `{name}`, is not a parameter"))?;
        (parameter.values().iter()).try_for_each(|value| precision::named(value).map(drop))
    }

    /// The number in an `.npy` file with no axes, which is how NumPy saves a scalar, unless the job
    /// says something of it that only fits an array.
    fn scalar_in_file(&self, spec: &ArgSpec) -> Result<Option<Fill>> {
        let is_summed = (spec.verify.as_ref()).is_some_and(|how| how.0.as_str() == Some("sum"));
        let is_output = spec.answer.is_some() || spec.output == Some(true) || is_summed;
        let is_array = spec.raw || is_output || spec.shape.is_some() || spec.constant.is_some();
        let Some(name) = spec.file.as_deref().filter(|_| !is_array) else {
            return Ok(None);
        };
        let path = self.folder().join(portable(name));
        let (header, _) = npy::open(&path).map_err(about(&path))?;
        if !header.stored.shape.is_empty() {
            return Ok(None);
        }
        if !header.shape.is_empty() {
            return Err(about(&path)(
                "a scalar cannot be complex; pass its parts, or a pointer to it with `shape = [2]`",
            ));
        }
        let mut bytes = Vec::new();
        npy::read(&path, header.element.size(), false, &mut bytes).map_err(about(&path))?;
        Ok(Some(Fill::Repeat(bytes)))
    }
}

fn formula(text: &str) -> Result<Fill> {
    Expression::parse(text)?.check(Names::new().set("i", 0))?;
    Ok(Fill::Formula(text.to_owned()))
}

fn random(word: &str, seed: u64, bound: Option<f64>, element: Type) -> Result<Fill> {
    match (word, bound) {
        ("random", None) => Ok(Fill::Random(seed)),
        // The bound itself is never drawn, so 256 suits a `u8`.
        ("random", Some(bound)) => {
            match element.cast(&Value::Float(bound * (1.0 - f64::EPSILON))) {
                Some(_) => Ok(Fill::Below(seed, bound)),
                None => Err(format!("numbers from 0 to {bound} do not fit type {element}").into()),
            }
        }
        ("normal", _) if element.is_signed() => Ok(Fill::Normal(seed)),
        ("normal", _) => Err(format!(
            "\"normal\" numbers have a sign, and {element} has none; use \"random\""
        )
        .into()),
        _ => Err("`fill` is a number, \"random\" or \"normal\"".into()),
    }
}

/// An argument's type and shape. The job may leave them to its `.npy` files, which must then agree.
struct Known {
    element: Option<Type>,
    shape: Option<Vec<usize>>,
    order: Option<Order>,
}

impl Known {
    fn bytes(&self) -> Option<u64> {
        Some(self.element?.bytes(self.shape.as_ref()?))
    }

    fn match_raw(&mut self, path: &Path) -> Result<()> {
        let found = fs::metadata(path)?.len();
        // As in KTT, the file gives the size if the job does not.
        let width = self.element.map_or(1, Type::size);
        (self.shape).get_or_insert_with(|| vec![found as usize / width]);
        match (found, self.bytes().unwrap_or(0)) {
            (found, wanted) if found == wanted => Ok(()),
            (found, wanted) => {
                Err(format!("it has {found} bytes, and the argument has {wanted}").into())
            }
        }
    }

    fn match_npy(&mut self, path: &Path) -> Result<()> {
        let (header, _) = npy::open(path)?;
        // NumPy saves a transposed array in this order too, so it does not show what the kernel wants.
        if header.stored.is_column_major && header.stored.order_matters() && self.order.is_none() {
            return Err(
                "it is in Fortran order; say which order the kernel wants, with \
                        `order = \"F\"` for column-major or `order = \"C\"` for row-major"
                    .into(),
            );
        }
        let npy::Header { element, shape, .. } = header;
        let wanted = *self.element.get_or_insert(element);
        if wanted != element {
            return Err(format!(
                "it holds {element}, and the argument holds {wanted}; convert it with `astype`"
            )
            .into());
        }
        // A flat array matches any shape of its length, but a transposed one is a mistake.
        let wanted = self.shape.get_or_insert_with(|| shape.clone());
        let is_flat = wanted.len().min(shape.len()) <= 1;
        if *wanted != shape && !(is_flat && element.bytes(wanted) == element.bytes(&shape)) {
            return Err(format!("its shape is {shape:?}, and the argument's is {wanted:?}").into());
        }
        Ok(())
    }
}
