//! The part of a job that a worker needs: the source, the launch and the arguments.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::Spanned;
use wavelaunch::Value;
use wavelaunch_search::{Expression, Names};
use wavelaunch_tune::json::Plain;

use super::data::{ARRAY_BYTES, Arg, Fill, Type};
use super::spec::{ArgSpec, List};
use super::{Job, at, count, npy};
use crate::Result;
use crate::c_syntax::is_identifier;
use crate::files::{Limit, Text, about, folder_of};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Cuda,
    Hip,
    Opencl,
    Wgsl,
    C,
    Cpp,
}

impl Language {
    fn of(path: &Path) -> Option<Language> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "cu" | "cuh" => Language::Cuda,
            "hip" => Language::Hip,
            "cl" | "opencl" => Language::Opencl,
            "wgsl" => Language::Wgsl,
            "c" => Language::C,
            "cc" | "cpp" | "cxx" => Language::Cpp,
            _ => return None,
        })
    }

    /// The backend that runs it, or `None` for host code.
    pub fn backend(self) -> Option<&'static str> {
        match self {
            Language::Cuda => Some("cuda"),
            Language::Hip => Some("hip"),
            Language::Opencl => Some("opencl"),
            Language::Wgsl => Some("wgpu"),
            Language::C | Language::Cpp => None,
        }
    }
}

/// Paths within it are relative to the job's folder, which is where a worker runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Kernel {
    pub language: Language,
    pub name: String,
    pub file: PathBuf,
    pub text: String,
    pub options: Vec<String>,
    pub compiler: Option<String>,
    pub returns_time: bool,
    pub range: Vec<usize>,
    /// This and the next three have an expression for each axis, or none.
    pub group_size: Vec<String>,
    pub per_item: Vec<String>,
    pub per_group: Vec<String>,
    pub group_count: Vec<String>,
    pub shared_bytes: Option<String>,
    pub args: Vec<Arg>,
}

impl Kernel {
    /// Whether some output has no answer, and so must agree with the default configuration's.
    pub fn needs_reference(&self) -> bool {
        (self.args.iter()).any(|arg| arg.output && arg.answer.is_none())
    }

    /// Whether every array starts as zeros.
    pub fn has_only_zeros(&self) -> bool {
        let mut arrays = self.args.iter().filter(|arg| arg.len.is_some());
        arrays.all(|arg| matches!(&arg.fill, Fill::Repeat(bytes) if bytes.iter().all(|&b| b == 0)))
    }
}

impl Job {
    pub(crate) fn path(&self) -> &Path {
        &self.file.path
    }

    pub(crate) fn folder(&self) -> &Path {
        folder_of(&self.file.path)
    }

    /// Reads the source, and checks the arguments against their files.
    pub fn kernel(&self) -> Result<Kernel> {
        let (file, spec) = (&self.file, self.spec.kernel.get_ref());
        let path = portable(spec.file.get_ref());
        let language = spec.language.or_else(|| Language::of(&path)).ok_or_else(|| {
            at(file, &spec.file)("the file's ending gives no language; set `language` to cuda, hip, opencl, wgsl, c or cpp")
        })?;
        self.check_keys(language)?;
        let source =
            Text::read(&self.folder().join(&path), Limit::SOURCE).map_err(at(file, &spec.file))?;
        let shared = spec.shared_bytes.as_ref();
        let shared = shared.map(|term| self.expression(term.get_ref()).map_err(at(file, term)));
        let kernel = Kernel {
            language,
            name: spec.name.get_ref().clone(),
            file: path,
            text: source.text,
            options: spec.options.clone(),
            compiler: spec.compiler.as_ref().map(|name| name.get_ref().clone()),
            returns_time: spec.returns_time.as_ref().is_some_and(|yes| *yes.get_ref()),
            range: self.range.clone(),
            group_size: self.axes(&spec.group_size)?,
            per_item: self.axes(&spec.per_item)?,
            per_group: self.axes(&spec.per_group)?,
            group_count: self.axes(&spec.group_count)?,
            shared_bytes: shared.transpose()?,
            args: self.args()?,
        };
        if language.backend().is_some() && kernel.range.is_empty() && kernel.group_count.is_empty()
        {
            return Err(at(file, &self.spec.kernel)(
                "the kernel needs a `range`, such as `range = [1024]`",
            ));
        }
        Ok(kernel)
    }

    /// Refuses the keys that mean nothing in a language, or beside each other.
    fn check_keys(&self, language: Language) -> Result<()> {
        fn start<T>(key: &Option<Spanned<T>>) -> Option<usize> {
            key.as_ref().map(|key| key.span().start)
        }
        let spec = self.spec.kernel.get_ref();
        let is_host = language.backend().is_none();
        let for_host = start(&spec.compiler).or(start(&spec.returns_time));
        let sizes = [&spec.group_size, &spec.per_item, &spec.per_group];
        let for_device = sizes
            .into_iter()
            .find_map(start)
            .or(start(&spec.shared_bytes));
        let constant = spec
            .args
            .iter()
            .find(|arg| arg.get_ref().constant.is_some());
        let for_device = for_device.or(constant.map(|arg| arg.span().start));
        let name = spec.name.get_ref();
        let mistakes = [
            (
                for_host.filter(|_| !is_host),
                "this key is only for C and C++",
            ),
            (
                for_device.filter(|_| is_host),
                "this key is not for C or C++",
            ),
            (
                start(&spec.per_item).and(start(&spec.per_group)),
                "give `per_item` or `per_group`, but not both",
            ),
            (
                Some(spec.name.span().start)
                    .filter(|_| is_host && !name.split("::").all(is_identifier)),
                "this is not the name of a function",
            ),
        ];
        match mistakes
            .into_iter()
            .find_map(|(offset, cause)| Some((offset?, cause)))
        {
            Some((offset, cause)) => Err(self.file.error_at(offset, cause)),
            None => Ok(()),
        }
    }

    fn expression(&self, term: &Plain) -> Result<String> {
        let text = term.0.to_string();
        Expression::parse(&text)?.check(&self.names())?;
        Ok(text)
    }

    fn axes(&self, list: &Option<Spanned<List<Plain>>>) -> Result<Vec<String>> {
        let Some(list) = list else {
            return Ok(Vec::new());
        };
        let terms = list.get_ref().as_slice();
        let rank = if self.range.is_empty() {
            terms.len()
        } else {
            self.range.len()
        };
        if terms.len() != rank {
            let cause = format!("this has {} axes, and the range has {rank}", terms.len());
            return Err(at(&self.file, list)(cause));
        }
        terms
            .iter()
            .map(|term| self.expression(term).map_err(at(&self.file, list)))
            .collect()
    }

    fn tolerance(&self) -> Result<Option<(f64, f64)>> {
        let (file, tuner) = (&self.file, &self.spec.tuner);
        let tolerance = |given: &Option<Spanned<f64>>| match given {
            Some(x) if !(0.0..f64::INFINITY).contains(x.get_ref()) => {
                Err(at(file, x)("a tolerance is 0 or more"))
            }
            _ => Ok(given.as_ref().map(|x| *x.get_ref())),
        };
        Ok(match (tolerance(&tuner.atol)?, tolerance(&tuner.rtol)?) {
            (None, None) => None,
            (atol, rtol) => Some((atol.unwrap_or(0.0), rtol.unwrap_or(0.0))),
        })
    }

    fn args(&self) -> Result<Vec<Arg>> {
        // One array serves every configuration, so here a parameter stands for all its values.
        let mut names = self.constants.clone();
        for parameter in self.space.parameters() {
            names.set_list(parameter.name(), parameter.values().iter().cloned())?;
        }
        let tolerance = self.tolerance()?;
        let specs = &self.spec.kernel.get_ref().args;
        let is_marked = |spec: &ArgSpec| spec.output == Some(true) || spec.answer.is_some();
        let check_all = !specs.iter().any(|spec| is_marked(spec.get_ref()));
        let arg = |(index, place): (usize, &Spanned<ArgSpec>)| {
            let spec = place.get_ref();
            let wrong = |cause| at(&self.file, place)(format!("argument {index}: {cause}"));
            let mut arg = self.arg(spec, index, &names).map_err(wrong)?;
            arg.tolerance = arg.tolerance.or(tolerance);
            let is_written = arg.len.is_some() && !arg.read_only;
            arg.output = is_marked(spec) || (check_all && is_written && spec.output.is_none());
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
        let mut layout = Layout {
            element: spec.element,
            shape: shape.transpose()?,
        };
        let mut file = |name: &str| {
            let (path, full) = (portable(name), self.folder().join(portable(name)));
            match spec.raw {
                true => layout.match_raw(&full).map(|()| Fill::Raw(path)),
                false => layout.match_npy(&full).map(|()| Fill::Npy(path)),
            }
            .map_err(about(&full))
        };
        let from_file = spec.file.as_deref().map(&mut file).transpose()?;
        let answer = spec.answer.as_ref().map(|answer| &answer.0);
        let answer_file = answer.and_then(Value::as_str).map(&mut file).transpose()?;
        let element = layout.element.ok_or("it needs a `type` or a `file`")?;
        let repeat = |value: &Value| {
            let bytes = element.encode(value).map(Fill::Repeat);
            bytes.ok_or_else(|| format!("{value} is not a value of type {element}"))
        };
        let is_array = layout.shape.is_some();
        let fill = match (from_file, &spec.value, &spec.fill) {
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
            (None, None, Some(Plain(Value::Str(word)))) if &**word == "random" => {
                Fill::Random(spec.seed.unwrap_or(index as u64))
            }
            (None, None, Some(Plain(Value::Str(_)))) => {
                return Err("`fill` is a number or \"random\"".into());
            }
            (None, None, Some(value)) => repeat(&value.0)?,
            _ => return Err("give just one of `file`, `value` and `fill`".into()),
        };
        let bytes = layout.bytes().unwrap_or(1);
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
            tolerance: spec.tolerance,
            read_only: spec.read_only || spec.symbol_only,
            constant: spec.constant.clone(),
            symbol_only: spec.symbol_only,
        })
    }
}

/// A job written on Windows may have backslashes.
fn portable(path: &str) -> PathBuf {
    if cfg!(windows) {
        path.into()
    } else {
        path.replace('\\', "/").into()
    }
}

/// What is known so far of an argument's type and shape.
struct Layout {
    element: Option<Type>,
    shape: Option<Vec<usize>>,
}

impl Layout {
    fn bytes(&self) -> Option<u64> {
        let sides = self.shape.as_ref()?.iter();
        Some(sides.fold(self.element?.size() as u64, |size, &side| {
            size.saturating_mul(side as u64)
        }))
    }

    fn match_raw(&self, path: &Path) -> Result<()> {
        match (fs::metadata(path)?.len(), self.bytes().unwrap_or(0)) {
            (found, wanted) if found == wanted => Ok(()),
            (found, wanted) => {
                Err(format!("it has {found} bytes, and the argument has {wanted}").into())
            }
        }
    }

    fn match_npy(&mut self, path: &Path) -> Result<()> {
        let (npy::Header { element, shape, .. }, _) = npy::open(path)?;
        let wanted = *self.element.get_or_insert(element);
        if wanted != element {
            return Err(format!(
                "it holds {element}, and the argument holds {wanted}; convert it with `astype`"
            )
            .into());
        }
        // A flat array matches any shape of its length, but a transposed one is a mistake.
        let wanted = self.shape.get_or_insert_with(|| shape.clone());
        let len = |shape: &[usize]| {
            shape
                .iter()
                .fold(1, |len: usize, &side| len.saturating_mul(side))
        };
        if *wanted != shape && (len(wanted) != len(&shape) || wanted.len().min(shape.len()) > 1) {
            return Err(format!("its shape is {shape:?}, and the argument's is {wanted:?}").into());
        }
        Ok(())
    }
}
