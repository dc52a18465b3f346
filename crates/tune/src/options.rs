//! A compiler's options as separate words.

use std::path::Path;

/// The flags that take a path, each with what joins the two, or `None` if they are two words.
const PATH_FLAGS: [(&str, Option<&str>); 13] = [
    ("-I", Some("")),
    ("-L", Some("")),
    ("-J", Some("")),
    ("-B", Some("")),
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

/// The starts of options whose value may itself look like several options, as in `-DLEN=n -w`.
const OPEN_ENDED: [&str; 4] = ["-D", "--define-macro=", "-Xptxas=", "--ptxas-options="];

/// The arguments for a compiler that takes a list of them, which is any but OpenCL's.
///
/// They are as [`split`] gives them, but a string that starts by giving a macro its value is one.
pub fn words(options: &[String], folder: &Path) -> Vec<String> {
    let is_whole = |option: &String| {
        let pieces = split_before_flags(option);
        let has_value = |piece: &&str| piece.contains('=');
        // `-DA=1 -DB=2` can only be two, since `1 -DB=2` is not C.
        OPEN_ENDED.iter().any(|start| option.starts_with(start))
            && has_value(&pieces[0])
            && !pieces[1..]
                .iter()
                .any(|piece| piece.starts_with("-D") && has_value(piece))
    };
    let options = with_values(options);
    let runs = options.chunk_by(|a, b| is_whole(a) == is_whole(b));
    let each = runs.flat_map(|run| match is_whole(&run[0]) {
        true => run.iter().map(|option| without_gap(option)).collect(),
        false => split(run, folder),
    });
    each.collect()
}

/// The strings, with each of [`OPEN_ENDED`] joined to its value if the two came apart.
fn with_values(options: &[String]) -> Vec<String> {
    let (mut options, mut joined) = (options.iter(), Vec::new());
    while let Some(option) = options.next() {
        let flag = OPEN_ENDED
            .iter()
            .find(|flag| flag.trim_end_matches('=') == option);
        let whole = flag.and_then(|flag| Some(format!("{flag}{}", options.next()?)));
        joined.push(whole.unwrap_or_else(|| option.clone()));
    }
    joined
}

/// `-DN=1` for `-D N=1`.
fn without_gap(option: &str) -> String {
    match option.split_at_checked(2) {
        Some((flag @ ("-D" | "-U"), name)) => format!("{flag}{}", name.trim_start()),
        _ => option.to_owned(),
    }
}

/// Each option in a user's strings. Paths are relative to `folder`.
///
/// One string may hold several options, as in `-Iinc -O3`, and a path or a macro's value may hold
/// spaces, as in `-Imy inc` or `-DN=1 + 2`. So a new option starts only at a space before `-x` or
/// `--x`. A path loses its quotes, and is joined to `-I` even if the two came apart.
pub fn split(options: &[String], folder: &Path) -> Vec<String> {
    let exists = |path: &str| folder.join(unquoted(path)).exists();
    let (options, mut pieces) = (with_values(options), Vec::new());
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
        // Files may follow any option, as in `-march=native more.c`.
        let (mut piece, mut files) = (piece, Vec::new());
        while !exists(path_in(piece))
            && let Some((start, last)) = piece.rsplit_once(char::is_whitespace)
            && piece.starts_with('-')
            && folder.join(last).is_file()
        {
            files.insert(0, last.to_owned());
            piece = start.trim_end();
        }
        match piece.split_once(char::is_whitespace) {
            Some(_) if !piece.starts_with('-') => words.extend(parts(piece)),
            // Its value is a word of its own, as in `-x c`.
            Some((flag, rest))
                if !flag.contains(['=', ',', '(']) && !matches!(flag, "-D" | "-U") =>
            {
                words.push(flag.to_owned());
                words.extend(parts(rest.trim()));
            }
            _ => words.push(without_gap(piece)),
        }
        words.extend(files);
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn options_are_split_only_between_options() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["inc", "my inc", "a -b"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }
        fs::write(folder.path().join("t.c"), "").unwrap();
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
            (
                &["-DF(a, b)=a+b", "-g -DF(a, b)=1"],
                &["-DF(a, b)=a+b", "-g", "-DF(a, b)=1"],
            ),
            (&["-Wl,-rpath,/my inc -g"], &["-Wl,-rpath,/my inc", "-g"]),
            (&["-march=native t.c t.c"], &["-march=native", "t.c", "t.c"]),
            (&["-DLEN=n -w", "-D M=n -w"], &["-DLEN=n -w", "-DM=n -w"]),
            (&["-Xptxas=-O1 -v"], &["-Xptxas=-O1 -v"]),
            (&["-D", "LEN=n -w"], &["-DLEN=n -w"]),
            (&["-DFAST -O3"], &["-DFAST", "-O3"]),
        ];
        for (options, expected) in cases {
            let options: Vec<String> = options.iter().map(|&text| text.into()).collect();
            assert_eq!(words(&options, folder.path()), *expected);
        }
        assert_eq!(split(&["-DN=1 -w".into()], folder.path()), ["-DN=1", "-w"]);
    }
}
