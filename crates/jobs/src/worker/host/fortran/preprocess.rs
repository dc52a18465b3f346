//! Keeps C's preprocessor from changing what Fortran means. It knows nothing of columns, and to it
//! `nb` is not `NB`.

use wavelaunch_tune::comments::{Form, Syntax, statement_field};
use wavelaunch_tune::text::{directives, words};

use super::outline;

/// The number of a line on which one of the parameters `names` would go wrong, and why.
pub fn mistake(text: &str, form: Form, names: &[&str]) -> Option<(usize, String)> {
    too_long(text, form, names).or_else(|| in_another_case(text, form, names))
}

/// A line is cut before it gets its values, so one that would fit only with them would lose its end.
fn too_long(text: &str, form: Form, names: &[&str]) -> Option<(usize, String)> {
    let Form::Fixed(width) = form else {
        return None;
    };
    let code = Syntax::Fortran(Form::Fixed(usize::MAX)).without_comments(text);
    let index = code.lines().position(|line| {
        let (kept, cut) = line.split_at(statement_field(line, width).0.end);
        let is_numbering = kept.ends_with(' ')
            && cut.trim_end().ends_with(|c: char| c.is_ascii_digit())
            && cut.chars().all(|c| c == ' ' || c.is_ascii_alphanumeric());
        let is_code = !line.starts_with('#') && !cut.trim().is_empty() && !is_numbering;
        is_code && words(line).any(|(_, word)| names.contains(&word))
    })?;
    let cause = format!(
        "this line has a parameter, and goes past column {width}; continue it on another, or add \
         `-ffixed-line-length-none` to `options`"
    );
    Some((index + 1, cause))
}

/// Under implicit typing, `NB` for the parameter `nb` is a variable that nothing has set. But a source
/// may mean a name of its own, as in `nb = NB`, an array, or a dummy argument.
fn in_another_case(text: &str, form: Form, names: &[&str]) -> Option<(usize, String)> {
    let code = Syntax::Fortran(form).without_comments_or_strings(text);
    let uses = (1..).zip(code.lines()).flat_map(|(number, line)| {
        // A directive's own words, as in `!GCC$ unroll UNROLL`, are outside its brackets.
        let line = match line.contains('$') {
            true => line.split_once('(').map_or("", |(_, rest)| rest),
            false => line,
        };
        let words = words(line).filter(|_| !line.starts_with('#'));
        words.filter_map(move |(span, word)| {
            let rest = line[span.end..].trim_start();
            let name = names.iter().find(|name| name.eq_ignore_ascii_case(word))?;
            (!names.contains(&word)).then_some((number, word, rest, name))
        })
    });
    let uses: Vec<_> = uses.collect();
    let procedures = outline::procedures(text, form);
    let is_own = |word: &str| {
        let is_set = |rest: &str| rest.starts_with(['=', '(']) && !rest.starts_with("==");
        let mut dummies = procedures.iter().flat_map(|procedure| &procedure.dummies);
        uses.iter()
            .any(|&(_, other, rest, _)| other == word && is_set(rest))
            || dummies.any(|dummy| dummy.eq_ignore_ascii_case(word))
            || directives(&code, "define").any(|rest| rest.split_whitespace().next() == Some(word))
    };
    let (number, word, _, name) = uses.iter().find(|(_, word, ..)| !is_own(word))?;
    let cause = format!(
        "`{word}` would not get the value of the parameter `{name}`, since a macro's case counts; \
         spell the two alike, or rename the parameter if they are not the same"
    );
    Some((*number, cause))
}

/// Preprocessed text, in which a line of fixed form that a value made too long is continued.
///
/// Lifting the limit instead would make code of the line numbers in other sources and included files.
pub fn wrapped(text: &str, form: Form) -> String {
    let Form::Fixed(width @ 7..) = form else {
        return text.to_owned();
    };
    let lines: Vec<&str> = text.lines().collect();
    let (mut wrapped, mut depth) = (String::new(), 0);
    for (index, line) in lines.iter().enumerate() {
        // A marker says whether it enters an included file, which was not cut, or leaves one.
        let is_marker = line.starts_with('#');
        match line.rsplit_once("\" ").filter(|_| is_marker) {
            Some((_, flags)) if flags.starts_with('1') => depth += 1,
            Some((_, flags)) if flags.starts_with('2') => depth -= 1,
            _ => {}
        }
        let (kept, rest) = line.split_at(statement_field(line, width).0.end);
        if is_marker || depth > 0 || rest.trim().is_empty() {
            wrapped.extend([line, "\n"]);
            continue;
        }
        let start = line.get(..5).filter(|start| start.contains('$'));
        let start = start
            .unwrap_or("     ")
            .replace(|c: char| c.is_ascii_digit(), " ");
        wrapped += kept;
        for part in Vec::from_iter(rest.trim_end().chars()).chunks(width - 6) {
            wrapped.extend(["\n", &start, "&", &String::from_iter(part)]);
        }
        wrapped.extend(["\n", &marker_after(&lines[..=index]), "\n"]);
    }
    wrapped
}

/// What marks the origin of the next line, as the preprocessor's `# 12 "k.F90" 2` does.
pub fn marker_after(lines: &[&str]) -> String {
    let marker = lines.iter().rev().enumerate().find_map(|(since, line)| {
        let (number, rest) = line.strip_prefix("# ")?.split_once(' ')?;
        let number = number.parse::<usize>().ok()?.checked_add(since)?;
        Some(format!("# {number} {}", &rest[..=rest.rfind('"')?]))
    });
    marker.unwrap_or_default()
}
