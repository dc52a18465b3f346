//! Reads a crate's modules, and finds the module that a path leads to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// The segments of a path. A module is known by its path from the crate's root, which has none.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    /// The module whose file this is in, which differs from it for `mod name { .. }`.
    pub file: Segments,
    /// The paths in its code and in its private `use`s. A re-export is not one until it is used.
    pub paths: BTreeSet<Segments>,
    /// The items that it defines, other than modules.
    items: BTreeSet<String>,
    /// What each `use` names, or `*` for a glob, and its path.
    imports: Vec<(String, Segments)>,
}

/// What a path names.
enum Target {
    Module(Segments),
    /// An item of this module.
    ItemOf(Segments),
}

pub struct Crate(pub BTreeMap<Segments, Module>);

impl Crate {
    /// Reads `lib.rs` and the modules that it declares, other than those for tests.
    pub fn read(src: &Path) -> Crate {
        let mut reader = Reader {
            src: src.to_owned(),
            current: Vec::new(),
            modules: BTreeMap::new(),
        };
        reader.read_file(&src.join("lib.rs"));
        Crate(reader.modules)
    }

    /// The module that defines what `path` names within the module `from`. What is local, or comes
    /// straight from another crate, has none.
    pub fn resolve(&self, from: &[String], path: &[String]) -> Option<Segments> {
        match self.follow(from, path, &mut Vec::new())? {
            // One word is a variable that has a module's name.
            Target::Module(_) if path.len() == 1 => None,
            Target::Module(module) | Target::ItemOf(module) => Some(module),
        }
    }

    /// `open` has the names that are being looked up, so that globs of each other come to an end.
    fn follow(&self, from: &[String], path: &[String], open: &mut Vec<Segments>) -> Option<Target> {
        let mut module = from.to_vec();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                name => match self.look_up(&module, name, open) {
                    Some(Target::Module(inner)) => module = inner,
                    // A macro may define it there.
                    None if index > 0 => return Some(Target::ItemOf(module)),
                    other => return other,
                },
            }
        }
        Some(Target::Module(module))
    }

    fn look_up(&self, within: &[String], name: &str, open: &mut Vec<Segments>) -> Option<Target> {
        let (module, full) = (&self.0[within], [within, &[name.to_owned()]].concat());
        if self.0.contains_key(&full) {
            return Some(Target::Module(full));
        }
        if module.items.contains(name) {
            return Some(Target::ItemOf(within.to_vec()));
        }
        if open.contains(&full) {
            return None;
        }
        open.push(full);
        let found = match module.imports.iter().find(|import| import.0 == name) {
            Some((_, path)) => self.follow(within, path, open),
            None => {
                (module.imports.iter().filter(|import| import.0 == "*")).find_map(|(_, path)| {
                    // The other sort of glob is of an enum's variants.
                    let Target::Module(source) = self.follow(within, path, open)? else {
                        return None;
                    };
                    self.look_up(&source, name, open)
                })
            }
        };
        open.pop();
        found
    }
}

struct Reader {
    src: PathBuf,
    current: Segments,
    modules: BTreeMap<Segments, Module>,
}

impl Reader {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    fn read_file(&mut self, path: &Path) {
        let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let file = syn::parse_file(&text).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        self.module().file = self.current.clone();
        self.visit_file(&file);
    }

    fn read_use(&mut self, tree: &UseTree, mut path: Segments, is_private: bool) {
        let name = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.read_use(&step.tree, path, is_private);
            }
            UseTree::Group(group) => {
                let read = |tree| self.read_use(tree, path.clone(), is_private);
                return group.items.iter().for_each(read);
            }
            UseTree::Name(last) => {
                path.extend((last.ident != "self").then(|| last.ident.to_string()));
                path[path.len() - 1].clone()
            }
            UseTree::Rename(last) => {
                path.push(last.ident.to_string());
                last.rename.to_string()
            }
            UseTree::Glob(_) => "*".to_owned(),
        };
        self.module().paths.extend(is_private.then(|| path.clone()));
        self.module().imports.push((name, path));
    }

    /// A macro's input is not parsed, so any identifiers that `::` joins are taken for a path.
    fn read_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(word) if colons == 2 => path.push(word.to_string()),
                TokenTree::Ident(word) => path = vec![word.to_string()],
                TokenTree::Group(group) => self.read_tokens(group.stream()),
                _ => path.clear(),
            }
            colons = 0;
            self.module().paths.insert(path.clone());
        }
    }
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Macro(item) => item.ident.as_ref(),
            Item::Static(item) => Some(&item.ident),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            Item::Union(item) => Some(&item.ident),
            _ => None,
        };
        self.module().items.extend(name.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.attrs.iter().any(is_for_tests) {
            return;
        }
        let file = self.module().file.clone();
        self.current.push(item.ident.to_string());
        if let Some((_, items)) = &item.content {
            self.module().file = file;
            items.iter().for_each(|item| self.visit_item(item));
        } else {
            let folder = self.src.join(self.current.join("/"));
            let alone = Some(folder.with_extension("rs")).filter(|path| path.exists());
            self.read_file(&alone.unwrap_or(folder.join("mod.rs")));
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let is_private = matches!(item.vis, Visibility::Inherited);
        self.read_use(&item.tree, Vec::new(), is_private);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            let segments = path.segments.iter().map(|part| part.ident.to_string());
            self.module().paths.insert(segments.collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(call.tokens.clone());
    }

    /// `pub(in path)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

/// Whether it is `#[cfg(test)]` or `#[cfg(all(test, ..))]`.
fn is_for_tests(attribute: &Attribute) -> bool {
    attribute.meta.require_list().is_ok_and(|list| {
        let condition = list.tokens.to_string().replace(' ', "");
        list.path.is_ident("cfg") && (condition == "test" || condition.starts_with("all(test,"))
    })
}
