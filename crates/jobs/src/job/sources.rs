//! The files that a kernel's measurements depend on.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use wavelaunch::Value;
use wavelaunch_search::{Parameter, Space};
use wavelaunch_tune::includes::{Compilation, Files, included};
use xxhash_rust::xxh64::Xxh64;

use super::Kernel;
use super::data::Fill;
use super::kernel::Hints;
use crate::Result;
use crate::files::{self, about, folder_of};

impl Kernel {
    /// A hash of the kernel, the headers and libraries that a compiler may find for it, the files that
    /// the options name, its data, and `more`. `folder` is the job's.
    pub fn hash(&self, folder: &Path, space: &Space, more: &str) -> Result<String> {
        let mut hash = Xxh64::new(0);
        let hashed = Kernel {
            hints: Hints::default(),
            ..self.clone()
        };
        hash.update(serde_json::to_string(&(hashed, more))?.as_bytes());
        let mut options = match self.language.backend() {
            Some(_) => Vec::new(),
            None => self.compiler_command().1,
        };
        // After a wrapper such as ccache comes the compiler itself, which its version stands for.
        options.drain(
            ..options
                .iter()
                .take_while(|word| !word.starts_with(['-', '@']))
                .count(),
        );
        options.extend_from_slice(&self.options);
        let values = space.parameters().iter().flat_map(Parameter::values);
        let compilation = Compilation {
            folder,
            file: &self.file,
            text: &self.text,
            options: &options,
            values: values.filter_map(Value::as_str).collect(),
        };
        let Files { headers, mut named } = compilation.files(|_| false)?;
        headers.values().for_each(|bytes| hash.update(bytes));

        named.extend(self.data_files().map(|path| folder.join(path)));
        for path in named {
            let mut file = BufReader::with_capacity(1 << 20, files::open(&path)?);
            while let bytes @ [_, ..] = file.fill_buf().map_err(about(&path))? {
                hash.update(bytes);
                let count = bytes.len();
                file.consume(count);
            }
        }
        Ok(format!("{:016x}", hash.digest()))
    }

    pub(crate) fn data_files(&self) -> impl Iterator<Item = &PathBuf> {
        let args = self.args.iter();
        let fills = args.flat_map(|arg| arg.answer.iter().chain([&arg.fill]));
        fills.filter_map(|fill| match fill {
            Fill::Npy(path) | Fill::Raw(path) => Some(path),
            _ => None,
        })
    }

    /// Whether it may include a file that lies beside it, so that the compiler must look there.
    pub fn includes_a_neighbour(&self) -> bool {
        let is_neighbour = |name: String| folder_of(&self.file).join(name).is_file();
        included(&self.text).any(|name| name.is_none_or(is_neighbour))
    }
}
