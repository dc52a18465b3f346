//! No files of a crate import each other in a circle, beyond a module and its own children.
//!
//! A file imports another if it names something that the other defines, by a `use` or an inline path,
//! and through any re-exports. What a file takes from its ancestors does not count. To end a circle,
//! move what its files share to a file of its own.

mod modules;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use modules::Crate;

/// For each file, the files that it imports, and one path that leads to each.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

fn imports(src: &Path) -> Graph {
    let (modules, mut graph) = (Crate::read(src), Graph::new());
    for (name, module) in &modules.0 {
        for path in &module.paths {
            let Some(target) = modules.resolve(name, path) else {
                continue;
            };
            let (from, to) = (&module.file, &modules.0[&target].file);
            if !from.starts_with(to) {
                let edges = graph.entry(from.join("::")).or_default();
                edges.entry(to.join("::")).or_insert(path.join("::"));
            }
        }
    }
    graph
}

fn reaches(graph: &Graph, from: &String, to: &String) -> bool {
    let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
    while let Some(file) = next.pop() {
        if seen.insert(file) {
            next.extend(graph.get(file).into_iter().flat_map(BTreeMap::keys));
        }
    }
    seen.contains(to)
}

/// Each import that is part of a circle.
fn circles(src: &Path) -> Vec<String> {
    let (graph, mut found) = (imports(src), Vec::new());
    for (from, edges) in &graph {
        for (to, path) in edges.iter().filter(|(to, _)| reaches(&graph, to, from)) {
            found.push(format!("{from} -> {to}, for {path}"));
        }
    }
    found
}

#[test]
fn no_crate_has_a_circle() {
    let crates = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crates")).unwrap();
    let mut report = String::new();
    for folder in crates.map(Result::unwrap) {
        for import in circles(&folder.path().join("src")) {
            report += &format!("\n{}: {import}", folder.file_name().display());
        }
    }
    assert!(report.is_empty(), "these imports make circles:{report}");
}

/// The circles in a crate where `a` imports `b`, and `b` has this text.
fn circles_with(b: &str) -> Vec<String> {
    let src = tempfile::tempdir().unwrap();
    fs::create_dir(src.path().join("a")).unwrap();
    for (name, text) in [
        ("lib.rs", "mod a; mod b; pub use a::{A as Renamed, *};"),
        (
            "a/mod.rs",
            "mod child; pub struct A(crate::b::B, child::Child);",
        ),
        ("a/child.rs", "pub struct Child(Box<super::A>);"),
        ("b.rs", &format!("pub struct B; {b}")),
    ] {
        fs::write(src.path().join(name), text).unwrap();
    }
    circles(src.path())
}

#[test]
fn a_planted_circle_is_found() {
    for (b, path) in [
        ("use crate::a::A;", "A"),
        ("use crate::{Renamed as _};", "crate::Renamed"),
        ("use super::a;", "super::a"),
        ("fn f(_: crate::A) {}", "crate::A"),
        ("fn f(_: Vec<super::Renamed>) {}", "super::Renamed"),
        ("use super::*; fn f(_: Renamed) {}", "Renamed"),
        (
            "fn f() { println!(\"{}\", size_of::<crate::A>()) }",
            "crate::A",
        ),
        (
            "mod inner { fn f(_: super::super::A) {} }",
            "super::super::A",
        ),
    ] {
        let found = circles_with(b);
        assert_eq!(found.len(), 2, "{b}: {found:?}");
        assert_eq!(found[0], "a -> b, for crate::b::B");
        assert!(
            found[1].starts_with("b -> a") && found[1].ends_with(path),
            "{found:?}"
        );
    }
}

#[test]
fn children_tests_and_like_names_make_no_circle() {
    for b in [
        "",
        "#[cfg(test)] mod tests { use crate::A; }",
        "use super::*; fn f(a: u32) -> u32 { a }",
        "use super::*; use other::A; fn f(_: A) {}",
    ] {
        assert_eq!(circles_with(b), [""; 0], "{b}");
    }
}
