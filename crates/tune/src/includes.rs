//! The files that a source and its options make a compiler read.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::comments::Syntax;
use crate::files::folder_of;
use crate::options::{path_in, split};
use crate::text::{self, directives};

/// The most bytes in a header.
const HEADER_BYTES: u64 = 16 << 20;

/// The variables that add to the folders of a preprocessor or a linker.
const VARIABLES: [&str; 4] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
];

/// The file names that the `m` of `-lm` may stand for.
fn library_files(name: &str) -> Vec<String> {
    match name.strip_prefix(':') {
        Some(file) => vec![file.to_owned()],
        None => ["a", "so", "dylib"]
            .map(|ending| format!("lib{name}.{ending}"))
            .into(),
    }
}

/// The name in `"a.h"` or `<a.h>`.
fn quoted(text: &str) -> Option<&str> {
    Some(text.strip_prefix(['"', '<'])?.split_once(['"', '>'])?.0)
}

/// The lines of a text as C's preprocessor reads them, and then as Fortran does. A header does not
/// say which it is in, and what starts a comment in one may be in a comment of the other.
fn logical_lines(text: &str) -> String {
    let joined = |mark| {
        let parts = text
            .lines()
            .flat_map(|line| match line.trim_end().strip_suffix(mark) {
                Some(start) => [start, ""],
                None => [line, "\n"],
            });
        parts.collect::<String>()
    };
    Syntax::C.with_comments_closed_up(&joined('\\')) + "\n" + &joined('&')
}

/// The files that a text names, with `None` for one that a macro names. One may come twice.
///
/// Besides the preprocessor's, these are Fortran's `include 'a.inc'`, and `a.mod` for its `use a`.
pub fn included(text: &str) -> impl Iterator<Item = Option<String>> {
    named_in(&logical_lines(text)).into_iter()
}

fn named_in(lines: &str) -> Vec<Option<String>> {
    let mut names = Vec::new();
    for line in lines.lines().map(str::trim_start) {
        let Some(directive) = line.strip_prefix('#') else {
            let statements = line.split(';').map(str::trim_start);
            names.extend(statements.filter_map(included_by_fortran).map(Some));
            continue;
        };
        let mut kinds = ["include_next", "include", "import", "embed"].into_iter();
        let target = kinds.find_map(|kind| directive.trim_start().strip_prefix(kind));
        names.extend(target.map(|target| quoted(target.trim_start()).map(str::to_owned)));
    }
    names
}

fn included_by_fortran(line: &str) -> Option<String> {
    let after = |word: &str| {
        let (start, rest) = line.split_at_checked(word.len())?;
        start.eq_ignore_ascii_case(word).then_some(rest)
    };
    if let Some(rest) = after("include") {
        let name = rest.trim_start().strip_prefix(['"', '\''])?;
        return Some(name.split_once(['"', '\''])?.0.to_owned());
    }
    let rest = after("use").filter(|rest| rest.starts_with([' ', '\t', ',', ':']))?;
    let rest = rest.split_once("::").map_or(rest, |(_, name)| name);
    let name = rest
        .split([' ', '\t', ',', '&', '!'])
        .find(|word| !word.is_empty())?;
    Some(format!("{}.mod", name.to_lowercase()))
}

/// What a compiler is given.
pub struct Compilation<'a> {
    /// Where it runs.
    pub folder: &'a Path,
    /// The source's path from there, which need not exist.
    pub file: &'a Path,
    /// The source.
    pub text: &'a str,
    /// The options, as the user gave them.
    pub options: &'a [String],
    /// The values of parameters that are text, any of which may name a header.
    pub values: Vec<&'a str>,
}

/// The files that a compiler may read, besides the source and its own.
pub struct Files {
    /// Each header's contents.
    pub headers: BTreeMap<PathBuf, Vec<u8>>,
    /// Those that the options name: more sources, objects and libraries.
    pub named: Vec<PathBuf>,
}

impl Compilation<'_> {
    /// Finds them beside the source, in the working folder, and in the folders of the options and the
    /// environment, but for those that `is_left_out`. An error names a header that cannot be read.
    ///
    /// It ignores `#if` and the order of the folders, so it can find too many. At worst, a search
    /// then starts afresh after an edit that did not matter.
    pub fn files(&self, is_left_out: impl Fn(&Path) -> bool) -> Result<Files, String> {
        let (folder, words) = (self.folder, self.all_words());
        let paths = words.iter().map(|word| folder.join(path_in(word)));
        let (mut searched, mut named): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_dir());
        let file = folder.join(self.file);
        searched.extend([folder, folder_of(&file)].map(Path::to_owned));
        for list in VARIABLES.into_iter().filter_map(env::var_os) {
            searched.extend(env::split_paths(&list).map(|path| folder.join(path)));
        }
        let libraries = words
            .iter()
            .enumerate()
            .filter_map(|(index, word)| match word.as_str() {
                "-l" => words.get(index + 1).map(String::as_str),
                word => word.strip_prefix("-l"),
            });
        for library in libraries.flat_map(library_files) {
            named.extend(searched.iter().map(|folder| folder.join(&library)));
        }
        named.retain(|path| path.is_file());
        searched.retain(|folder| !is_left_out(folder));

        let mut walk = Walk::default();
        walk.scan(&file, self.text);
        for path in &named {
            // One that is not text is a library, and includes nothing.
            if let Some(bytes) = read(path)
                .ok()
                .filter(|bytes| !bytes.starts_with(b"\x7fELF") && !bytes.starts_with(b"!<arch>"))
            {
                walk.scan(path, &text::decode(&bytes).0);
            }
        }
        // What is included by an option is looked for as any header is.
        let forced = words.iter().zip(words.iter().skip(1));
        let forced = forced.filter(|(flag, _)| matches!(flag.as_str(), "-include" | "-imacros"));
        let pre_included = words
            .iter()
            .filter_map(|w| w.strip_prefix("--pre-include="));
        for name in forced.map(|(_, name)| name.as_str()).chain(pre_included) {
            if !folder.join(name).is_file() {
                walk.included.push((folder.to_owned(), name.to_owned()));
            }
        }
        let defined = words.iter().filter_map(|word| word.split_once('='));
        for value in (defined.map(|(_, value)| value)).chain(self.values.iter().copied()) {
            walk.define(folder, value);
        }
        let headers = walk.follow(&searched)?;
        Ok(Files { headers, named })
    }

    /// The options' words, and then those that they pass on: in `-Wp,-Iinc` or `-Wl,a.o`, or in an `@file`.
    fn all_words(&self) -> Vec<String> {
        let mut all = split(self.options, self.folder);
        let mut inner = Vec::new();
        for word in &all {
            if let Some(list) = word.strip_prefix("-Wp,").or(word.strip_prefix("-Wl,")) {
                inner.extend(list.split(',').map(str::to_owned));
            } else if let Some(Ok(bytes)) =
                word.strip_prefix('@').map(|f| read(&self.folder.join(f)))
            {
                inner.extend(text::decode(&bytes).0.lines().map(str::to_owned));
            }
        }
        all.extend(split(&inner, self.folder));
        all
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|f| f.take(HEADER_BYTES + 1).read_to_end(&mut bytes));
    match read.map_err(|error| format!("{}: {error}", path.display()))? as u64 {
        ..=HEADER_BYTES => Ok(bytes),
        _ => Err(format!(
            "{}: it holds more than {} MiB, which is the limit for a source file",
            path.display(),
            HEADER_BYTES >> 20
        )),
    }
}

/// Follows a source's includes, and theirs.
#[derive(Default)]
struct Walk {
    /// Names to look for, each with the folder of the file that has it.
    included: Vec<(PathBuf, String)>,
    /// The same for the values of macros, which count once some file includes a macro.
    defined: Vec<(PathBuf, String)>,
    includes_a_macro: bool,
}

impl Walk {
    fn define(&mut self, folder: &Path, value: &str) {
        let name = quoted(value).unwrap_or(value);
        self.defined.push((folder.to_owned(), name.to_owned()));
    }

    fn scan(&mut self, path: &Path, text: &str) {
        let (folder, lines) = (folder_of(path), logical_lines(text));
        for name in named_in(&lines) {
            match name {
                Some(name) => self.included.push((folder.to_owned(), name)),
                None => self.includes_a_macro = true,
            }
        }
        let definitions = directives(&lines, "define");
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

    fn follow(mut self, searched: &[PathBuf]) -> Result<BTreeMap<PathBuf, Vec<u8>>, String> {
        let mut found = BTreeMap::new();
        while let Some((own, name)) = self.next_name() {
            for folder in searched.iter().chain([&own]) {
                // A link is not followed, since a compiler looks for its neighbours beside the link.
                let written = folder.join(&name);
                if written.is_file()
                    && let Ok(parent) = folder_of(&written).canonicalize()
                    && let Some(path) = written.file_name().map(|name| parent.join(name))
                    && !found.contains_key(&path)
                {
                    let bytes = read(&path)?;
                    self.scan(&path, &text::decode(&bytes).0);
                    found.insert(path, bytes);
                }
            }
        }
        Ok(found)
    }
}
