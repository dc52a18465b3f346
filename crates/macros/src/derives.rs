//! Finds out whether a type's `==` is the derived one, which a device can do field by field.
//!
//! Neither rustc's traits nor a derive's input say so: the other derives of its list are taken off.
//! So this reads that list in the source file. Where it cannot, kernels do not get the `==`.

use syn::punctuated::Punctuated;
use syn::{Attribute, Path, Token};

const OPENING: &str = "#[derive(";

/// `later` are the attributes that follow the one being expanded.
pub fn derives_partial_eq(later: &[Attribute]) -> bool {
    let later = later
        .iter()
        .filter(|attribute| attribute.path().is_ident("derive"));
    let mut lists =
        later.filter_map(|attribute| Some(attribute.meta.require_list().ok()?.tokens.to_string()));
    let here = proc_macro::Span::call_site();
    let source = here
        .local_file()
        .and_then(|file| std::fs::read_to_string(file).ok());
    lists.any(|list| has_partial_eq(&list))
        || source.is_some_and(|source| {
            lists_up_to(&source, here.line(), here.column()).any(has_partial_eq)
        })
}

fn has_partial_eq(list: &str) -> bool {
    let paths =
        syn::parse::Parser::parse_str(Punctuated::<Path, Token![,]>::parse_terminated, list);
    paths.is_ok_and(|paths| paths.iter().any(|path| path.is_ident("PartialEq")))
}

/// The list of derives around a position, which counts from 1, and those that stand just before it.
fn lists_up_to(source: &str, line: usize, column: usize) -> impl Iterator<Item = &str> {
    let start: usize = source
        .split_inclusive('\n')
        .take(line.saturating_sub(1))
        .map(str::len)
        .sum();
    let within = source[start..].char_indices().nth(column.saturating_sub(1));
    let here = within.map_or(source.len(), |(at, _)| start + at);
    let mut rest = source[here..]
        .find(")]")
        // Where a macro's argument names the derive, the next list is another type's.
        .filter(|at| !source[here..here + at].contains(OPENING))
        .map_or("", |at| &source[..here + at + 2]);
    std::iter::from_fn(move || {
        // A list that holds another attribute's brackets, or is commented out, is not this type's.
        let (before, list) = rest.trim_end().strip_suffix(")]")?.rsplit_once(OPENING)?;
        let line = before.rsplit('\n').next().unwrap_or(before);
        rest = before;
        (!list.contains(['#', ']']) && !line.contains("//")).then_some(list)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the derive at the `^` of `source` has `PartialEq` beside it.
    fn finds(source: &str) -> bool {
        let before = &source[..source.find('^').unwrap()];
        let (line, column) = (
            before.split('\n').count(),
            before.rsplit('\n').next().unwrap().chars().count() + 1,
        );
        lists_up_to(&source.replace('^', ""), line, column).any(has_partial_eq)
    }

    #[test]
    fn only_this_types_derives_count() {
        assert!(finds(
            "/// µ\r\n#[derive(Clone, ^Element, PartialEq)] struct A;"
        ));
        assert!(finds(
            "#[derive(PartialEq)]\n#[derive(\n    Clone,\n    ^Element,\n)] struct A;"
        ));
        assert!(!finds(
            "#[derive(PartialEq)] struct B;\n#[derive(^Element)] struct A;"
        ));
        assert!(!finds(
            "// #[derive(PartialEq)]\n#[derive(^Element)] struct A;"
        ));
        assert!(!finds(
            "define!(A, ^Element); #[derive(PartialEq)] struct B;"
        ));
        assert!(!finds("#[derive(/* PartialEq, */ ^Element)] struct A;"));
        assert!(!finds(
            "#[derive(PartialEq)] struct B; #[cfg_attr(x, derive(^Element))] struct A;"
        ));
    }
}
