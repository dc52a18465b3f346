//! The part of a job that a worker needs: the source, the launch and the arguments.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use toml::Spanned;
use wavelaunch::Value;
use wavelaunch_search::{Expression, Space};
use wavelaunch_tune::json::Plain;
use wavelaunch_tune::{Method, Params, signature};

use super::data::Arg;
use super::spec::List;
use super::{Job, Language, at};
use crate::Result;
use crate::c_syntax::is_identifier;
use crate::files::{Limit, Text, portable};

/// Paths within it are relative to the job's folder, which is where a worker runs.
///
/// Its JSON is part of the hash in every journal, so a change to its fields, or to those of `Arg`,
/// makes users' searches start afresh.
#[derive(Clone, Serialize, Deserialize)]
#[expect(missing_docs)]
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
    /// No part of the hash, since a search goes on when its space changes.
    #[serde(default, skip_serializing_if = "Hints::is_empty")]
    pub hints: Hints,
    /// Whether host code is to go without the macro `kernel_tuner`, as a script's `defines` ask.
    #[serde(skip)]
    pub(crate) defines_only_params: bool,
}

/// What a worker knows of the space.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Hints {
    samples: Vec<Vec<(String, Plain)>>,
    /// The parameters' values that are text, any of which may name a header.
    texts: Vec<(String, Vec<String>)>,
}

impl Hints {
    fn of(space: &Space) -> Hints {
        let texts = space.parameters().iter().filter_map(|parameter| {
            let texts = parameter.values().iter().filter_map(Value::as_str);
            let texts: Vec<_> = texts.map(str::to_owned).collect();
            (!texts.is_empty()).then(|| (parameter.name().to_owned(), texts))
        });
        let mut hints = Hints {
            samples: Vec::new(),
            texts: texts.collect(),
        };
        hints.set_samples(signature::samples(space));
        hints
    }

    pub fn set_samples(&mut self, samples: Vec<Params>) {
        let plain = |params: Params| {
            params
                .into_iter()
                .map(|(name, v)| (name, Plain(v)))
                .collect()
        };
        self.samples = samples.into_iter().map(plain).collect();
    }

    fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    /// The space's [samples](signature::samples).
    pub fn samples(&self) -> Vec<Params> {
        let pair = |(name, value): &(String, Plain)| (name.clone(), value.0.clone());
        self.samples
            .iter()
            .map(|params| params.iter().map(pair).collect())
            .collect()
    }

    /// The parameters that have text among their values, with only those values.
    pub fn texts(&self) -> Vec<(String, Vec<Value>)> {
        let values = |texts: &[String]| texts.iter().map(|text| text.as_str().into()).collect();
        self.texts
            .iter()
            .map(|(name, texts)| (name.clone(), values(texts)))
            .collect()
    }
}

impl Kernel {
    /// The compiler of host code, and its own flags. As with make, a variable such as `CC` may hold
    /// a wrapper or flags. The job's key is one path.
    pub(crate) fn compiler_command(&self) -> (String, Vec<String>) {
        let (variable, usual) = self.language.compiler();
        let from_variable = std::env::var(variable).unwrap_or_default();
        let mut words = from_variable.split_whitespace().map(str::to_owned);
        match &self.compiler {
            Some(program) => (program.clone(), Vec::new()),
            None => (words.next().unwrap_or(usual.to_owned()), words.collect()),
        }
    }

    /// The number of groups along each axis of a range that depends on the parameters.
    fn groups_over(&self, range: &[String]) -> Vec<String> {
        // These are defined as the group's sides, if it has no `group_size`.
        let usual = ["block_size_x", "block_size_y", "block_size_z"];
        let count = |(axis, extent): (usize, &String)| {
            let side =
                (self.group_size.get(axis)).map_or(usual[range.len() - 1 - axis], String::as_str);
            let each = self.per_item.get(axis).map_or("1", String::as_str);
            let step = (self.per_group.get(axis).cloned())
                .unwrap_or_else(|| format!("({side}) * ({each})"));
            format!("-(-({extent}) // ({step}))")
        };
        range.iter().enumerate().map(count).collect()
    }

    /// Whether some output has no answer, and so must agree with the default configuration's.
    pub fn needs_reference(&self) -> bool {
        (self.args.iter()).any(|arg| arg.output && arg.answer.is_none())
    }

    /// It changes the hash, so that trials that were not verified never count as if they were.
    /// With `keeps_answers`, errors can still be measured.
    pub(crate) fn turn_verification_off(&mut self, keeps_answers: bool) {
        for arg in &mut self.args {
            let is_kept = keeps_answers && arg.has_answer_for_each_element();
            arg.answer.take_if(|_| !is_kept);
            (arg.output, arg.method) = (false, Method::Nothing);
        }
    }

    /// As in Kernel Tuner, only an answer is to reject a configuration.
    pub fn verify_only_answers(&mut self) {
        let has_answers = self.args.iter().any(|arg| arg.answer.is_some());
        for arg in self.args.iter_mut().filter(|arg| arg.answer.is_none()) {
            arg.watched = !has_answers && arg.output;
            (arg.output, arg.read_only) = (false, false);
        }
    }

    /// Those that are not only constants.
    pub(crate) fn passed_args(&self) -> impl Iterator<Item = &Arg> {
        self.args.iter().filter(|arg| !arg.symbol_only)
    }
}

impl Job {
    /// Reads the source, and checks the arguments against their files.
    pub fn kernel(&self) -> Result<Kernel> {
        let (file, spec) = (&self.file, self.spec.kernel.get_ref());
        let path = portable(spec.file.get_ref());
        let language = spec.language.or_else(|| Language::of(&path)).ok_or_else(|| {
            at(file, &spec.file)("the file's ending gives no language; set `language` to cuda, hip, opencl, wgsl, c, cpp or fortran")
        })?;
        self.check_keys(language)?;
        let source =
            Text::read(&self.folder().join(&path), Limit::Source).map_err(at(file, &spec.file))?;
        let shared = spec.shared_bytes.as_ref();
        let shared = shared.map(|term| self.expression(term.get_ref()).map_err(at(file, term)));
        let mut kernel = Kernel {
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
            hints: Hints::of(&self.space),
            defines_only_params: false,
        };
        if language.backend().is_some() && self.range.is_empty() && spec.range.is_some() {
            kernel.group_count = kernel.groups_over(&self.axes(&spec.range)?);
        }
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
        let size = sizes.into_iter().find_map(start);
        let constant = spec.args.iter().find(|a| a.get_ref().constant.is_some());
        let constant = constant.map(|arg| arg.span().start);
        let for_device = size.or(start(&spec.shared_bytes)).or(constant);
        let wrong = |offset, cause: &str| Err(self.file.error_at(offset, cause));
        match (is_host, for_host, for_device) {
            (false, Some(offset), _) => {
                return wrong(offset, "this key is only for C, C++ and Fortran");
            }
            (true, _, Some(offset)) => {
                return wrong(offset, "this key is not for C, C++ or Fortran");
            }
            _ => {}
        }
        if let Some(offset) = start(&spec.per_item).and(start(&spec.per_group)) {
            return wrong(offset, "give `per_item` or `per_group`, but not both");
        }
        if is_host && !spec.name.get_ref().split("::").all(is_identifier) {
            return wrong(spec.name.span().start, "this is not the name of a function");
        }
        Ok(())
    }

    fn expression(&self, term: &Plain) -> Result<String> {
        let text = term.0.to_string();
        Expression::parse(&text)?.check(&self.names())?;
        Ok(text)
    }

    pub(super) fn axes(&self, list: &Option<Spanned<List<Plain>>>) -> Result<Vec<String>> {
        let Some(list) = list else {
            return Ok(Vec::new());
        };
        let terms = list.get_ref().as_slice();
        let range = self.spec.kernel.get_ref().range.as_ref();
        let rank = range.map_or(0, |sides| sides.get_ref().as_slice().len());
        let wrong = at(&self.file, list);
        if rank > 0 && terms.len() != rank {
            let cause = format!("this has {} axes, and the range has {rank}", terms.len());
            return Err(wrong(cause.into()));
        }
        let axis = |term| self.expression(term).map_err(&wrong);
        terms.iter().map(axis).collect()
    }
}
