//! Functions written in WGSL, of which a program gets only those that it uses.
//!
//! In the files, a blank line ends each function or constant, and none holds one. A function with
//! `FLOAT` in its name exists for both `f32` and `f64`.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

const FILES: &[&str] = &[
    include_str!("library/exponentials_f64.wgsl"),
    include_str!("library/floats.wgsl"),
    include_str!("library/halves.wgsl"),
    include_str!("library/integers.wgsl"),
    include_str!("library/logarithms_f64.wgsl"),
    include_str!("library/longs_f64.wgsl"),
    include_str!("library/pairs.wgsl"),
    include_str!("library/powers.wgsl"),
    include_str!("library/trigonometry.wgsl"),
    include_str!("library/trigonometry_f64.wgsl"),
];

/// The text of each item by its name, without comments.
static ITEMS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let mut items = HashMap::new();
    for file in FILES {
        let lines: Vec<_> = file.lines().collect();
        for item in lines.split(|line| line.is_empty()) {
            let code = item.iter().filter(|line| !line.trim().starts_with("//"));
            let code: String = code.flat_map(|line| [line, "\n"]).collect();
            for float in ["f32", "f64"] {
                let code = code.replace("FLOAT", float);
                let name = words(&code).nth(1).map(str::to_owned);
                items.extend(name.map(|name| (name, code)));
            }
        }
    }
    items
});

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

/// The items that `source` names, and those that they name in turn.
pub(super) fn used_by(source: &str) -> String {
    let (mut text, mut seen, mut unread) = (String::new(), HashSet::new(), vec![source]);
    while let Some(next) = unread.pop() {
        for word in words(next) {
            if let Some(item) = ITEMS.get(word)
                && seen.insert(word)
            {
                text.extend(["\n", item]);
                unread.push(item);
            }
        }
    }
    text
}
