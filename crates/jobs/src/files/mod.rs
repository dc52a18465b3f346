//! Reading files within limits, saying where one is wrong, and writing files whole.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use wavelaunch_tune::comments::{Form, Syntax};
pub use wavelaunch_tune::files::folder_of;
use wavelaunch_tune::files::replace_file;
use wavelaunch_tune::text;

use crate::{Error, Result};

/// The sort of a file, which limits the bytes that it may have once unpacked.
#[derive(Clone, Copy)]
pub enum Limit {
    Job,
    Source,
    Results,
}

/// Starts an error's text with a path.
pub fn about<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| format!("{}: {error}", path.display()).into()
}

/// A file's bytes, unpacked if they are gzip.
pub fn read(path: &Path, limit: Limit) -> Result<Vec<u8>> {
    let (mebibytes, sort) = match limit {
        Limit::Job => (4, "a job"),
        Limit::Source => (16, "a source file"),
        Limit::Results => (512, "a file of results"),
    };
    let most: u64 = mebibytes << 20;
    let read = || -> io::Result<Option<Vec<u8>>> {
        let file = File::open(path)?;
        if file.metadata()?.len() > most {
            return Ok(None);
        }
        let (mut file, mut bytes) = (BufReader::new(file), Vec::new());
        if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            let unpacked = MultiGzDecoder::new(file);
            unpacked.take(most + 1).read_to_end(&mut bytes)?;
        } else {
            file.take(most + 1).read_to_end(&mut bytes)?;
        }
        Ok((bytes.len() as u64 <= most).then_some(bytes))
    };
    read().map_err(about(path))?.ok_or_else(|| {
        about(path)(format!(
            "it holds more than {mebibytes} MiB, which is the limit for {sort}; \
             check that it is the file you meant"
        ))
    })
}

/// A text file, which can say where in itself a mistake is.
pub struct Text {
    pub path: PathBuf,
    pub text: String,
}

impl Text {
    /// A source's comments may be in any encoding, since compilers do not mind.
    pub fn read(path: &Path, limit: Limit) -> Result<Text> {
        let bytes = read(path, limit)?;
        if !matches!(limit, Limit::Source) {
            return Text::decode(path, &bytes);
        }
        let (file, is_malformed) = Text::lossy(path, &bytes);
        let cause = "this line is not UTF-8, outside a comment; save the file as UTF-8, or write \
                     the byte as an escape such as \\xe9";
        // An option may make the lines of fixed form longer.
        let syntax = match Form::of(path) {
            Some(Form::Fixed(_)) => Syntax::Fortran(Form::Fixed(usize::MAX)),
            form => form.map_or(Syntax::C, Syntax::Fortran),
        };
        let first = || (syntax.without_comments(&file.text)).find(char::REPLACEMENT_CHARACTER);
        if is_malformed && let Some(offset) = first() {
            return Err(file.error_at(offset, cause));
        }
        Ok(file)
    }

    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Text> {
        let (file, is_malformed) = Text::lossy(path, bytes);
        if is_malformed {
            let offset = file.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return Err(file.error_at(offset, "this line is not UTF-8; save the file as UTF-8"));
        }
        Ok(file)
    }

    fn lossy(path: &Path, bytes: &[u8]) -> (Text, bool) {
        let (text, is_malformed) = text::decode(bytes);
        let (path, text) = (path.to_owned(), text.into_owned());
        (Text { path, text }, is_malformed)
    }

    /// Where `part`, which must be a slice of the text, starts.
    pub fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    /// An error about what starts at a byte.
    pub fn error_at(&self, offset: usize, cause: impl Display) -> Error {
        let breaks = self.text.bytes().take(offset).filter(|&b| b == b'\n');
        self.error_on(1 + breaks.count(), cause)
    }

    pub fn error_on(&self, line: usize, cause: impl Display) -> Error {
        format!("{}:{line}: {cause}", self.path.display()).into()
    }

    /// An error in JSON that starts after `skipped` lines.
    pub fn json_error(&self, skipped: usize, error: &serde_json::Error) -> Error {
        let (text, line) = (error.to_string(), error.line());
        let position = format!(" at line {line} column {}", error.column());
        let cause = text.strip_suffix(&position).unwrap_or(&text);
        let cause = cause.replacen(" field `", " key `", 1);
        self.error_on(skipped + line.max(1), cause)
    }

    pub fn json<'a, T: serde::Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(&self.text).map_err(|error| self.json_error(0, &error))
    }
}

/// Replaces a file atomically, and makes its folder if need be.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = fs::create_dir_all(folder_of(path)).and_then(|()| replace_file(path, bytes));
    written.map_err(about(path))
}

/// Copies a file to its name with the suffix `.old`, or the first of `.old2`, `.old3` and so on that
/// is free. Gives that name.
pub fn keep_old(path: &Path) -> Result<PathBuf> {
    let (mut old, mut number) = (path.with_added_extension("old"), 1);
    while old.exists() {
        number += 1;
        old = path.with_added_extension(format!("old{number}"));
    }
    write(&old, &fs::read(path).map_err(about(path))?)?;
    Ok(old)
}

/// Whether two paths name one file that exists.
pub fn are_same(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

pub fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(about(path))
}

/// A job written on Windows may have backslashes.
pub fn portable(path: &str) -> PathBuf {
    if cfg!(windows) {
        path.into()
    } else {
        path.replace('\\', "/").into()
    }
}
