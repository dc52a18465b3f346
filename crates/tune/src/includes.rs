//! A compiler's options as separate words, and the files that they and a source make it read.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::files::folder_of;
use crate::text::{self, directives};

/// The most bytes in a header.
const HEADER_BYTES: u64 = 16 << 20;

/// The variables that add to a preprocessor's folders.
const VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// The flags that take a path, each with what joins the two, or `None` if they are two words.
const PATH_FLAGS: [(&str, Option<&str>); 12] = [
    ("-I", Some("")),
    ("-L", Some("")),
    ("-J", Some("")),
    ("--include-path", Some("=")),
    ("--include-directory", Some("=")),
    ("--pre-include", Some("=")),
    ("-isystem", None),
    ("-iquote", None),
    ("-idirafter", None),
    ("-imacros", None),
    ("-include-pch", None),
    ("-include", None),
];

/// The words that a compiler should get for a user's options. Paths are relative to `folder`.
///
/// One string may hold several options, as in `-Iinc -O3`, and a path or a macro's value may hold
/// spaces, as in `-Imy inc` or `-DN=1 + 2`. So a new option starts only at a space before `-x` or
/// `--x`. A path loses its quotes, and is joined to `-I` even if the two came apart.
pub fn words(options: &[String], folder: &Path) -> Vec<String> {
    let exists = |path: &str| folder.join(unquoted(path)).exists();
    let mut pieces = Vec::new();
    for option in options.iter().map(|option| option.trim()) {
        let path = path_flag(option).map_or(option, |(_, path)| path);
        match !path.is_empty() && exists(path) {
            true => pieces.push(option),
            false => pieces.extend(split_before_flags(option)),
        }
    }
    let mut pieces = pieces.into_iter().filter(|piece| !piece.is_empty());
    let mut words = Vec::new();
    // One path with spaces, or else several words.
    let parts = |text: &str| -> Vec<String> {
        let first = text.split_whitespace().next().unwrap_or_default();
        match exists(text) || !exists(first) {
            true => vec![unquoted(text).to_owned()],
            false => text.split_whitespace().map(str::to_owned).collect(),
        }
    };
    while let Some(piece) = pieces.next() {
        if let Some(((flag, joint), path)) = path_flag(piece) {
            let path = Some(path).filter(|path| !path.is_empty());
            let mut paths = parts(path.or_else(|| pieces.next()).unwrap_or_default());
            match joint {
                Some(joint) => paths[0] = format!("{flag}{joint}{}", paths[0]),
                None => words.push(flag.to_owned()),
            }
            words.extend(paths);
            continue;
        }
        match piece.split_once(char::is_whitespace) {
            Some((flag @ ("-D" | "-U"), name)) => words.push(format!("{flag}{}", name.trim())),
            Some((flag, rest)) if flag.starts_with('-') && !flag.contains('=') => {
                words.push(flag.to_owned());
                words.extend(parts(rest.trim()));
            }
            Some(_) if !piece.starts_with('-') => words.extend(parts(piece)),
            _ => words.push(piece.to_owned()),
        }
    }
    words
}

/// The flag that an option starts with, if that takes a path, and the rest of the option.
fn path_flag(option: &str) -> Option<((&'static str, Option<&'static str>), &str)> {
    PATH_FLAGS.into_iter().find_map(|flag| {
        let rest = option.strip_prefix(flag.0)?;
        let rest = rest.strip_prefix('=').unwrap_or(rest);
        (!rest.starts_with('-')).then(|| (flag, rest.trim()))
    })
}

fn split_before_flags(option: &str) -> Vec<&str> {
    let is_flag = |rest: &str| {
        let name = rest.strip_prefix("--").or(rest.strip_prefix('-'));
        name.is_some_and(|name| name.starts_with(char::is_alphabetic))
    };
    let (mut pieces, mut start, mut is_quoted, mut depth) = (Vec::new(), 0, false, 0);
    for (at, c) in option.char_indices() {
        match c {
            '"' => is_quoted = !is_quoted,
            '(' => depth += 1,
            ')' => depth -= 1,
            ' ' | '\t' | '\n' if !is_quoted && depth <= 0 && is_flag(&option[at + 1..]) => {
                pieces.push(option[start..at].trim());
                start = at;
            }
            _ => {}
        }
    }
    pieces.push(option[start..].trim());
    pieces
}

fn unquoted(path: &str) -> &str {
    let inside = |mark| path.strip_prefix(mark)?.strip_suffix(mark);
    inside('"').or(inside('\'')).unwrap_or(path)
}

/// What may be a path in one of the [`words`]: `-Iinclude`, `--pre-include=a.h`, or just `helper.c`.
pub fn path_in(word: &str) -> &str {
    let long = || Some(word.strip_prefix("--")?.split_once('=')?.1);
    let flagged = path_flag(word).map(|(_, path)| path);
    (flagged.or_else(long).or(word.strip_prefix('@'))).unwrap_or(word)
}

/// The file names that an option such as `-lm` may stand for.
fn libraries_in(word: &str) -> Vec<String> {
    match (word.strip_prefix("-l:"), word.strip_prefix("-l")) {
        (Some(file), _) => vec![file.to_owned()],
        (None, Some(name)) => ["a", "so", "dylib"]
            .map(|ending| format!("lib{name}.{ending}"))
            .into(),
        (None, None) => Vec::new(),
    }
}

/// The name in `"a.h"` or `<a.h>`.
fn quoted(text: &str) -> Option<&str> {
    Some(text.strip_prefix(['"', '<'])?.split_once(['"', '>'])?.0)
}

/// The files that a text names, with `None` for one that a macro names.
///
/// Besides the preprocessor's, these are Fortran's `include 'a.inc'`, and `a.mod` for its `use a`.
pub fn included(text: &str) -> impl Iterator<Item = Option<String>> {
    text.lines().filter_map(|line| {
        let line = line.trim_start();
        // A directive may follow a comment.
        let after_comment = || line.split_once("*/")?.1.trim_start().strip_prefix('#');
        let Some(directive) = line.strip_prefix('#').or_else(after_comment) else {
            return included_by_fortran(line).map(Some);
        };
        let mut kinds = ["include_next", "include", "import", "embed"].into_iter();
        let target = kinds.find_map(|kind| directive.trim_start().strip_prefix(kind))?;
        Some(quoted(target.trim_start()).map(str::to_owned))
    })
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
    let rest = rest.split_once("::").map_or(rest, |(_, name)| name).trim();
    let name = rest.split([' ', '\t', ',', ';', '!']).next()?;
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
        for library in words.iter().flat_map(|word| libraries_in(word)) {
            named.extend(searched.iter().map(|folder| folder.join(&library)));
        }
        named.retain(|path| path.is_file());
        for list in VARIABLES.into_iter().filter_map(env::var_os) {
            searched.extend(env::split_paths(&list).map(|path| folder.join(path)));
        }
        searched.retain(|folder| !is_left_out(folder));

        let mut walk = Walk::default();
        walk.scan(&file, self.text);
        for path in &named {
            // One that is not text is a library, and includes nothing.
            if let Some(bytes) = read(path)
                .ok()
                .filter(|bytes| !bytes.starts_with(b"\x7fELF"))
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

    /// The options' words, and then those that they pass on: in `-Wp,-Iinc`, or in an `@file`.
    fn all_words(&self) -> Vec<String> {
        let mut all = words(self.options, self.folder);
        let mut inner = Vec::new();
        for word in &all {
            if let Some(list) = word.strip_prefix("-Wp,") {
                inner.extend(list.split(',').map(str::to_owned));
            } else if let Some(Ok(bytes)) =
                word.strip_prefix('@').map(|f| read(&self.folder.join(f)))
            {
                inner.extend(text::decode(&bytes).0.lines().map(str::to_owned));
            }
        }
        all.extend(words(&inner, self.folder));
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
        let folder = folder_of(path);
        for name in included(text) {
            match name {
                Some(name) => self.included.push((folder.to_owned(), name)),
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

    fn follow(mut self, searched: &[PathBuf]) -> Result<BTreeMap<PathBuf, Vec<u8>>, String> {
        let mut found = BTreeMap::new();
        while let Some((own, name)) = self.next_name() {
            for folder in searched.iter().chain([&own]) {
                if let Ok(path) = folder.join(&name).canonicalize()
                    && path.is_file()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_split_only_between_options() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["inc", "my inc", "a -b"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }
        let cases: &[(&[&str], &[&str])] = &[
            (&["-Iinc -cl-mad-enable"], &["-Iinc", "-cl-mad-enable"]),
            (&["-I my inc -O3", ""], &["-Imy inc", "-O3"]),
            (&["-I", "my inc"], &["-Imy inc"]),
            (&["-I\"a -b\" -g", "-Ia -b"], &["-Ia -b", "-g", "-Ia -b"]),
            (&["-Iinc more.c"], &["-Iinc", "more.c"]),
            (&["-DN=1 - 2 -D M=(a -b)"], &["-DN=1 - 2", "-DM=(a -b)"]),
            (&["-DS=\"a -b\""], &["-DS=\"a -b\""]),
            (&["-include a.h -x c"], &["-include", "a.h", "-x", "c"]),
            (&["--pre-include", "a.h"], &["--pre-include=a.h"]),
        ];
        for (options, expected) in cases {
            let options: Vec<String> = options.iter().map(|&text| text.into()).collect();
            assert_eq!(words(&options, folder.path()), *expected);
        }
    }
}
