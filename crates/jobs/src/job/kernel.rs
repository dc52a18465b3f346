//! The part of a job that a worker needs: the source, the launch and the arguments.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use toml::Spanned;
use wavelaunch_search::Expression;
use wavelaunch_tune::json::Plain;

use super::data::{Arg, Fill};
use super::spec::List;
use super::{Job, Language, at};
use crate::Result;
use crate::c_syntax::is_identifier;
use crate::files::{Limit, Text, portable};

/// Paths within it are relative to the job's folder, which is where a worker runs.
///
/// Its JSON is part of the hash in every journal, so a change to its fields, or to those of [`Arg`],
/// makes users' searches start afresh.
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
    /// Reads the source, and checks the arguments against their files.
    pub fn kernel(&self) -> Result<Kernel> {
        let (file, spec) = (&self.file, self.spec.kernel.get_ref());
        let path = portable(spec.file.get_ref());
        let language = spec.language.or_else(|| Language::of(&path)).ok_or_else(|| {
            at(file, &spec.file)("the file's ending gives no language; set `language` to cuda, hip, opencl, wgsl, c or cpp")
        })?;
        self.check_keys(language)?;
        let source =
            Text::read(&self.folder().join(&path), Limit::Source).map_err(at(file, &spec.file))?;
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
        let size = sizes.into_iter().find_map(start);
        let constant = spec.args.iter().find(|a| a.get_ref().constant.is_some());
        let constant = constant.map(|arg| arg.span().start);
        let for_device = size.or(start(&spec.shared_bytes)).or(constant);
        let wrong = |offset, cause: &str| Err(self.file.error_at(offset, cause));
        match (is_host, for_host, for_device) {
            (false, Some(offset), _) => return wrong(offset, "this key is only for C and C++"),
            (true, _, Some(offset)) => return wrong(offset, "this key is not for C or C++"),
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

    fn axes(&self, list: &Option<Spanned<List<Plain>>>) -> Result<Vec<String>> {
        let Some(list) = list else {
            return Ok(Vec::new());
        };
        let terms = list.get_ref().as_slice();
        let (wrong, rank) = (at(&self.file, list), self.range.len());
        if rank > 0 && terms.len() != rank {
            let cause = format!("this has {} axes, and the range has {rank}", terms.len());
            return Err(wrong(cause.into()));
        }
        let axis = |term| self.expression(term).map_err(&wrong);
        terms.iter().map(axis).collect()
    }
}
