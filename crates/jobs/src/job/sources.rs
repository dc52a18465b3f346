//! The files that a kernel's measurements depend on.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use wavelaunch::Value;
use wavelaunch_search::{Parameter, Space};
use wavelaunch_tune::text::{self, directives};
use xxhash_rust::xxh64::Xxh64;

use super::Kernel;
use super::data::Fill;
use crate::Result;
use crate::files::{self, Limit, Text, about, folder_of};

/// The name in `"a.h"` or `<a.h>`.
fn quoted(text: &str) -> Option<&str> {
    Some(text.strip_prefix(['"', '<'])?.split_once(['"', '>'])?.0)
}

/// What may be a path in a compiler's option: `-Iinclude`, `--pre-include=a.h`, or just `helper.c`.
fn path_in(option: &str) -> &str {
    let mut prefixes = ["-I", "-L", "-isystem", "-iquote", "-idirafter", "-include"].into_iter();
    let long = || Some(option.strip_prefix("--")?.split_once('=')?.1);
    let path = prefixes.find_map(|prefix| option.strip_prefix(prefix));
    path.or_else(long).unwrap_or(option).trim()
}

/// The file names that an option such as `-lm` may stand for.
fn libraries_in(option: &str) -> Vec<String> {
    match (option.strip_prefix("-l:"), option.strip_prefix("-l")) {
        (Some(file), _) => vec![file.to_owned()],
        (None, Some(name)) => ["a", "so", "dylib"]
            .map(|ending| format!("lib{name}.{ending}"))
            .into(),
        (None, None) => Vec::new(),
    }
}

/// Finds every header that a compiler might read. It ignores `#if`, so it can find too many, but at
/// worst a search then starts afresh after an edit that did not matter.
struct Headers<'a> {
    searched: &'a [PathBuf],
    found: BTreeMap<PathBuf, Vec<u8>>,
    /// Names to look for, each with the folder of the file that has it.
    included: Vec<(PathBuf, String)>,
    /// The same for the values of macros, which count once some file includes a macro.
    defined: Vec<(PathBuf, String)>,
    includes_a_macro: bool,
}

impl Headers<'_> {
    fn define(&mut self, folder: &Path, value: &str) {
        let name = quoted(value).unwrap_or(value);
        self.defined.push((folder.to_owned(), name.to_owned()));
    }

    fn scan(&mut self, path: &Path, text: &str) {
        let folder = folder_of(path);
        for target in directives(text, "include") {
            match quoted(target) {
                Some(name) => self.included.push((folder.to_owned(), name.to_owned())),
                None => self.includes_a_macro = true,
            }
        }
        let definitions = directives(text, "define");
        for (_, value) in definitions.filter_map(|text| text.split_once(char::is_whitespace)) {
            self.define(folder, value.trim());
        }
    }

    fn next_name(&mut self) -> Option<(PathBuf, String)> {
        if self.includes_a_macro {
            self.included.append(&mut self.defined);
        }
        self.included.pop()
    }

    fn follow(&mut self) -> Result<()> {
        while let Some((own, name)) = self.next_name() {
            for folder in self.searched.iter().chain([&own]) {
                if let Ok(path) = folder.join(&name).canonicalize()
                    && path.is_file()
                    && !self.found.contains_key(&path)
                {
                    let bytes = files::read(&path, Limit::Source)?;
                    self.scan(&path, &text::decode(&bytes).0);
                    self.found.insert(path, bytes);
                }
            }
        }
        Ok(())
    }
}

impl Kernel {
    /// A hash of the kernel, the headers and libraries that it takes from its own folder or the
    /// options' folders, the files that the options name, its data, and `more`. `folder` is the job's.
    pub fn hash(&self, folder: &Path, space: &Space, more: &str) -> Result<String> {
        let mut hash = Xxh64::new(0);
        hash.update(serde_json::to_string(&(self, more))?.as_bytes());
        let named = self.options.iter().map(|text| folder.join(path_in(text)));
        let (mut searched, mut others): (Vec<_>, Vec<_>) = named.partition(|path| path.is_dir());
        let file = folder.join(&self.file);
        searched.extend([folder, folder_of(&file)].map(Path::to_owned));
        for library in self.options.iter().flat_map(|option| libraries_in(option)) {
            others.extend(searched.iter().map(|folder| folder.join(&library)));
        }
        others.retain(|path| path.is_file());

        let mut headers = Headers {
            searched: &searched,
            found: BTreeMap::new(),
            included: Vec::new(),
            defined: Vec::new(),
            includes_a_macro: false,
        };
        headers.scan(&file, &self.text);
        // One that is not text is a library, and includes nothing.
        for source in others.iter().flat_map(|p| Text::read(p, Limit::Source)) {
            headers.scan(&source.path, &source.text);
        }
        let in_options = self.options.iter().filter_map(|text| text.split_once('='));
        let in_space = space.parameters().iter().flat_map(Parameter::values);
        for value in (in_options.map(|pair| pair.1)).chain(in_space.filter_map(Value::as_str)) {
            headers.define(folder, value);
        }
        headers.follow()?;
        headers.found.values().for_each(|bytes| hash.update(bytes));

        others.extend(self.data_files().map(|path| folder.join(path)));
        for path in others {
            let mut file = BufReader::with_capacity(1 << 20, files::open(&path)?);
            while let bytes @ [_, ..] = file.fill_buf().map_err(about(&path))? {
                hash.update(bytes);
                let count = bytes.len();
                file.consume(count);
            }
        }
        Ok(format!("{:016x}", hash.digest()))
    }

    pub fn data_files(&self) -> impl Iterator<Item = &PathBuf> {
        let args = self.args.iter();
        let fills = args.flat_map(|arg| arg.answer.iter().chain([&arg.fill]));
        fills.filter_map(|fill| match fill {
            Fill::Npy(path) | Fill::Raw(path) => Some(path),
            _ => None,
        })
    }

    /// Whether it may include a file that lies beside it, so that the compiler must look there.
    pub fn includes_a_neighbour(&self) -> bool {
        let is_neighbour = |name| folder_of(&self.file).join(name).is_file();
        directives(&self.text, "include").any(|target| quoted(target).is_none_or(is_neighbour))
    }
}
