//! What the user said of a source kernel.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wavelaunch_backend::Language;
use wavelaunch_launcher::cache::fingerprint;
use wavelaunch_search::{MakeParameter, MakeSpace, Names, Parameter, Space, SpaceBuilder, Value};
use wavelaunch_tune::includes::Compilation;
use wavelaunch_tune::{Params, text};

use crate::Result;
use crate::tuner::search_error;

/// All that a `Source`'s methods or a job set. Sizes are expressions, one for each axis.
#[derive(Clone, Debug)]
#[expect(missing_docs)]
pub struct Spec {
    pub language: Language,
    pub text: Arc<str>,
    pub entry: String,
    /// What compile errors call the text.
    pub file: Option<String>,
    pub params: Vec<(String, Vec<Value>)>,
    pub require: Vec<String>,
    pub group_size: Option<Vec<String>>,
    pub per_item: Option<Vec<String>>,
    pub per_group: Option<Vec<String>>,
    /// The number of groups, whatever the range, as a T1 job can give it.
    pub group_count: Option<Vec<String>>,
    pub shared: Option<String>,
    pub options: Vec<String>,
    pub constants: Vec<(String, Vec<u8>)>,
    /// A job's [samples](wavelaunch_tune::signature::samples), since its space is not here.
    pub samples: Vec<Params>,
    /// Whether nothing but the parameters is defined in the text: no `block_size_x`, say.
    pub defines_only_params: bool,
}

impl Spec {
    /// The kernel `name` in a text, with nothing else set.
    pub fn new(language: Language, text: &str, name: &str) -> Self {
        Self {
            language,
            text: text::decode(text.as_bytes()).0.into(),
            entry: name.trim().to_owned(),
            file: None,
            params: Vec::new(),
            require: Vec::new(),
            group_size: None,
            per_item: None,
            per_group: None,
            group_count: None,
            shared: None,
            options: Vec::new(),
            constants: Vec::new(),
            samples: Vec::new(),
            defines_only_params: false,
        }
    }

    /// Sets the start of a `__constant__` variable.
    pub fn set_constant(&mut self, name: &str, bytes: Vec<u8>) {
        self.constants.retain(|(own, _)| own != name);
        self.constants.push((name.to_owned(), bytes));
    }

    /// What ties a winner to this kernel. Saved winners hold it, so it must never change.
    pub fn fingerprint(&self) -> String {
        let sizes = (
            &self.group_size,
            &self.per_item,
            &self.per_group,
            &self.shared,
        );
        let rest = format!("{:?}", (self.language, &self.entry, &self.options, sizes));
        // By line, since a checkout may change how lines end.
        fingerprint(self.text.lines().chain([rest.as_str()]))
    }

    /// A digest of the files that it includes, unless none is found. It reads them at each call.
    ///
    /// Their names and contents count, but not their folders, so that it is the same in another folder or checkout. The vendors'
    /// headers are left out, since a job and a program may each be given them in its own way.
    pub fn headers_digest(&self) -> Option<String> {
        if !self.reads_files() || self.language == Language::Wgsl {
            return None;
        }
        let values = self.params.iter().flat_map(|(_, values)| values);
        let compilation = Compilation {
            folder: Path::new("."),
            file: Path::new("source"),
            text: &self.text,
            options: &self.options,
            values: values.filter_map(Value::as_str).collect(),
        };
        let files = match compilation.files(is_a_toolkits) {
            Ok(files) => files,
            Err(unreadable) => return Some(fingerprint([unreadable.as_str()])),
        };
        let read = |path: PathBuf| std::fs::read(&path).map(|bytes| (path, bytes));
        let named = files.named.into_iter().flat_map(read);
        let digest = |(path, bytes): (PathBuf, Vec<u8>)| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            // Each byte is a character, so that no change is lost to decoding.
            let text: String = bytes.into_iter().map(char::from).collect();
            fingerprint(text.lines().chain([&*name]))
        };
        let digests: BTreeSet<_> = (files.headers.into_iter().chain(named))
            .map(digest)
            .collect();
        (!digests.is_empty()).then(|| fingerprint(digests.iter().map(String::as_str)))
    }

    /// What expressions can use besides the parameters.
    pub fn names(&self, range: &[usize]) -> Result<Names> {
        let mut names = Names::new();
        names
            .set_list("ProblemSize", range.iter().rev().copied())
            .map_err(search_error)?;
        Ok(names)
    }

    /// The space, with only the pinned value for each parameter that has one.
    pub fn builder<'a>(
        &self,
        range: &[usize],
        pins: &[(String, Value)],
    ) -> Result<SpaceBuilder<'a>> {
        let parameters = self.params.iter().map(|(name, values)| {
            match pins.iter().find(|(own, _)| own == name) {
                Some((_, value)) => Parameter::new(name, [value.clone()]),
                None => Parameter::new(name, values.iter().cloned()),
            }
        });
        let parameters = Parameter::collect(parameters).map_err(search_error)?;
        let builder = Space::builder(parameters).constants(self.names(range)?);
        Ok(self
            .require
            .iter()
            .fold(builder, |builder, text| builder.require(text)))
    }
}

/// Whether a folder has the headers of CUDA or ROCm.
fn is_a_toolkits(folder: &Path) -> bool {
    let signs = [
        "cuda_runtime.h",
        "crt/host_defines.h",
        "cuda/std/version",
        "hip/hip_runtime.h",
    ];
    signs.iter().any(|sign| folder.join(sign).is_file())
}
