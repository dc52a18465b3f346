//! Finds the procedures in preprocessed Fortran. It reads only the statements that start and end them.

use std::ops::Range;

use wavelaunch_tune::comments::{Form, Syntax, statement_field};
use wavelaunch_tune::text::words;

/// A subroutine or function that can be called from outside. Names are in lower case.
pub struct Procedure {
    pub name: String,
    pub module: Option<String>,
    pub is_function: bool,
    /// Whether it has `bind(c)`.
    pub is_bound: bool,
    /// Whether a statement outside it has its name, and so may call it.
    pub is_named_elsewhere: bool,
    pub dummies: Vec<String>,
    /// Its lines, from 0.
    pub lines: Range<usize>,
}

/// A statement in lower case, with no comments and nothing inside its strings.
struct Statement {
    text: String,
    lines: Range<usize>,
}

/// A line's code, and whether it continues the one before. A directive has none.
fn code_of(line: &str, form: Form) -> Option<(&str, bool)> {
    let start = line.trim_start();
    let Form::Fixed(width) = form else {
        let code = start.strip_prefix('&').unwrap_or(line);
        return (!start.is_empty() && !start.starts_with(['!', '#'])).then_some((code, false));
    };
    let (field, continues) = statement_field(line, width);
    let is_code = !start.is_empty() && !line.starts_with(['c', 'C', 'd', 'D', '*', '!', '#']);
    is_code.then(|| (&line[field], continues))
}

fn statements(text: &str, form: Form) -> Vec<Statement> {
    let (mut all, mut is_open) = (Vec::<Statement>::new(), false);
    let text = Syntax::Fortran(form).without_comments_or_strings(text);
    for (number, line) in text.to_ascii_lowercase().lines().enumerate() {
        let Some((code, continues)) = code_of(line, form) else {
            continue;
        };
        let unfinished = code.trim_end().strip_suffix('&');
        for (index, part) in unfinished.unwrap_or(code).split(';').enumerate() {
            match all
                .last_mut()
                .filter(|_| index == 0 && (is_open || continues))
            {
                Some(last) => {
                    last.text += part;
                    last.lines.end = number + 1;
                }
                None => all.push(Statement {
                    text: part.to_owned(),
                    lines: number..number + 1,
                }),
            }
        }
        is_open = form == Form::Free && unfinished.is_some();
    }
    all
}

/// The names outside brackets, each with what is in the brackets that follow it. An assignment or a
/// declaration with `::` gives `None`.
fn names(statement: &str) -> Option<Vec<(String, String)>> {
    let (mut names, mut depth, mut is_in_name) = (Vec::<(String, String)>::new(), 0, false);
    for c in statement.chars() {
        let is_letter = c.is_ascii_alphabetic() || (is_in_name && (c.is_ascii_digit() || c == '_'));
        match (c, depth) {
            ('(', _) => depth += 1,
            (')', _) => depth -= 1,
            ('=' | ':', 0) => return None,
            (_, 0) if is_letter && is_in_name => names.last_mut()?.0.push(c),
            (_, 0) if is_letter => names.push((c.into(), String::new())),
            (_, 0) => {}
            _ => names.last_mut()?.1.push(c),
        }
        is_in_name = is_letter && depth == 0;
    }
    Some(names)
}

/// What a statement is inside.
enum Scope {
    Module(String),
    Procedure(Procedure),
    /// An interface, a program or the like, whose procedures are not for others to call.
    Other,
}

const UNITS: [&str; 8] = [
    "subroutine",
    "function",
    "module",
    "submodule",
    "program",
    "procedure",
    "interface",
    "blockdata",
];

/// The words that may come before `subroutine` or `function`.
const PREFIXES: [&str; 17] = [
    "pure",
    "impure",
    "elemental",
    "recursive",
    "non_recursive",
    "module",
    "attributes",
    "integer",
    "real",
    "double",
    "precision",
    "doubleprecision",
    "complex",
    "logical",
    "character",
    "type",
    "class",
];

pub fn procedures(text: &str, form: Form) -> Vec<Procedure> {
    let (mut found, mut scopes) = (Vec::new(), Vec::new());
    let statements = statements(text, form);
    for Statement { text, lines } in &statements {
        let names = names(text).unwrap_or_default();
        let words: Vec<&str> = names.iter().map(|(name, _)| name.as_str()).collect();
        let joined = words.concat();
        let is_unit =
            |rest: &str| rest.is_empty() || UNITS.iter().any(|unit| rest.starts_with(unit));
        if joined.strip_prefix("end").is_some_and(is_unit) {
            if let (Some(Scope::Procedure(mut procedure)), [] | [Scope::Module(_)]) =
                (scopes.pop(), &scopes[..])
            {
                procedure.lines.end = lines.end;
                found.push(procedure);
            }
            continue;
        }
        let prefixes = words
            .iter()
            .take_while(|word| PREFIXES.contains(word))
            .count();
        scopes.push(match (&words[prefixes..], &words[..]) {
            (_, ["module", name]) => Scope::Module((*name).to_owned()),
            ([kind @ ("subroutine" | "function"), name, ..], _) => {
                let dummies = names[prefixes + 1].1.split(',').map(str::trim);
                Scope::Procedure(Procedure {
                    name: (*name).to_owned(),
                    module: match scopes.first() {
                        Some(Scope::Module(name)) => Some(name.clone()),
                        _ => None,
                    },
                    is_function: *kind == "function",
                    is_bound: words[prefixes + 2..].contains(&"bind"),
                    is_named_elsewhere: false,
                    dummies: dummies
                        .filter(|d| !d.is_empty())
                        .map(str::to_owned)
                        .collect(),
                    lines: lines.clone(),
                })
            }
            (
                _,
                ["program" | "submodule" | "interface" | "blockdata", ..]
                | ["abstract", "interface"]
                | ["block", "data", ..],
            ) => Scope::Other,
            // In an interface this only names a procedure, and in a submodule it starts one.
            (_, ["module", "procedure", _]) if scopes.len() == 1 => Scope::Other,
            _ => continue,
        });
    }
    for procedure in &mut found {
        let outside = statements
            .iter()
            .filter(|s| !procedure.lines.contains(&s.lines.start));
        let mut named = outside.flat_map(|s| words(&s.text));
        procedure.is_named_elsewhere = named.any(|(_, word)| word == procedure.name);
    }
    found
}
