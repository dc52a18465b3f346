//! The third family: closures, iterator chains, `Option`s and enums with fields.
//!
//! Most values are *words*, of type `u32`, since the first family covers arithmetic. An expression
//! changes only the variables that it declares itself, so that any two can be combined without
//! upsetting the borrow checker. A closure's effect is thus to update a *log* of its own:
//!
//! ```text
//! { let mut l1 = 0u32; let r2 = (0..n).map(|p| { l1 = mix(l1, p); .. }).skip(m).sum(); mix(r2, l1) }
//! ```

mod closures;
mod consumers;
mod enums;
mod iterators;
mod shaped;
mod statements;
mod words;

use std::rc::Rc;

use super::signature::Role;
use super::types::{Int, Type, U32};
use super::{Generator, list};
use crate::rng::Rng;
use enums::Enum;

/// The seeds from here on are of this family.
pub const FIRST_SEED: u64 = 2_000_000;

/// The length of the kernel's fixed arrays `a` and `b`, and the most that `n` can be.
const LEN: usize = 8;

/// A kernel gets those that it names.
const HELPERS: [(&str, &str); 6] = [
    ("mix", "(all: u32, one: u32) -> u32 { all * 31 + one + 1 }"),
    (
        "twice",
        "(f: impl Fn(u32) -> u32, v: u32) -> u32 { f(f(v)) }",
    ),
    (
        "through",
        "(f: &dyn Fn(u32) -> u32, v: u32) -> u32 { f(v) + 1 }",
    ),
    (
        "repeat",
        "(count: usize, mut f: impl FnMut(u32) -> u32) -> u32 { let mut all = 0; for k in 0..count { all = all * 3 + f(k as u32); } all }",
    ),
    (
        "weighed",
        "(all: &[u32]) -> u32 { all.iter().fold(1, |all, v| all * 5 + v) }",
    ),
    (
        "update",
        "(all: &mut [u32], mut f: impl FnMut(u32) -> u32) { for v in all { *v = f(*v); } }",
    ),
];

/// What an iterator gives, or a closure takes.
#[derive(Clone, PartialEq)]
enum Item {
    Int(Int),
    Reference(Box<Item>),
    Pair(Box<[Item; 2]>),
    /// The kernel's outer enum.
    Enum,
}

const WORD: Item = Item::Int(U32);

impl Item {
    fn borrowed(&self) -> Self {
        Self::Reference(Box::new(self.clone()))
    }

    fn pair(first: Self, second: Self) -> Self {
        Self::Pair(Box::new([first, second]))
    }
}

/// What holds at the current place in the kernel.
#[derive(Clone, Default)]
struct Scope {
    /// Expressions that are words, with the newest last.
    words: Vec<String>,
    /// Variables that are `Fn(u32) -> u32` and `Copy`.
    functions: Vec<String>,
    /// The loops that can be left.
    labels: Vec<String>,
    /// Whether nothing may fault.
    quiet: bool,
    /// Whether an iterator must borrow no variable that can change or end.
    escapes: bool,
    /// Whether the mutable variables may be borrowed, and so cannot be assigned.
    frozen: bool,
}

struct Writer<'g> {
    out: &'g mut Generator,
    rng: Rng,
    scope: Scope,
    /// The logs that are yet to be declared.
    logs: Vec<String>,
    /// None, or an inner one and then an outer one that may hold it.
    enums: Vec<Rc<Enum>>,
}

impl Generator {
    pub fn write_chains(&mut self, seed: u64) {
        if seed % 4 == 3 {
            return self.write_shape(shaped::SHAPES[seed as usize / 4 % shaped::SHAPES.len()]);
        }
        let first = self.rng.pick(&[0, 0, 1, 3]);
        self.range = vec![(first, first + self.rng.between(90, 130))];
        (self.floats, self.far, self.grouped) = (Vec::new(), 0, false);
        let mut writer = Writer {
            rng: Rng::new(self.rng.word()),
            out: self,
            scope: Scope::default(),
            logs: Vec::new(),
            enums: Vec::new(),
        };
        if seed % 4 == 2 {
            writer.define_enums();
        }
        writer.kernel();
        for (name, rest) in HELPERS {
            if self.text.contains(name) {
                self.text += &format!("#[device]\nfn {name}{rest}\n");
            }
        }
    }
}

impl Writer<'_> {
    fn kernel(&mut self) {
        let (word, items) = (Type::Int(U32), self.out.ends()[0]);
        let own = Role::Output(Vec::new());
        let fixed = Type::Array(Box::new(word.clone()), LEN);
        self.param("lists", fixed, Role::Input, &[items]);
        // Even one short, it is as long as the fixed arrays.
        self.param("x", word.clone(), Role::Input, &[LEN + 1]);
        self.param(
            "rows",
            word.clone(),
            Role::Input,
            &[items, self.rng.between(2, 7)],
        );
        self.param(
            "grid",
            word.clone(),
            Role::Input,
            &[self.rng.between(2, 3), 3],
        );
        self.param("y", word.clone(), own.clone(), &[items, 3]);
        self.param("digest", word, Role::Digest, &[items]);
        if let Some(outer) = self.enums.last().cloned() {
            self.param("given", outer.ty(), Role::Value, &[1]);
            self.param("kinds", outer.ty(), Role::Input, &[7]);
            self.param("own", outer.ty(), own, &[items]);
        }

        let params = list(self.out.params.iter().map(|param| param.declaration()));
        let table = list((0..LEN).map(|_| self.rng.below(7)));
        self.line(format!("const TABLE: [u32; {LEN}] = [{table}];"));
        self.line("#[kernel]");
        self.line(format!(
            "pub fn random(item: Item<1>, {params}, _wide: &Array<u8, 2>) {{"
        ));
        self.line("let [i0] = item.index();");
        self.line(format!("let (n, m) = (i0 % {0}, i0 / {0} % 10);", LEN + 1));
        self.line("let a = lists[i0].map(|v| v % 7);");
        self.line("let (mut b, mut c, mut sum) = (lists[i0], a[1], 0u32);");
        self.scope.words = ["(n as u32)", "(m as u32)", "a[0]", "c"]
            .map(String::from)
            .into();
        if !self.enums.is_empty() {
            self.line("let mut e = kinds[i0 % kinds.len()];");
            self.line("let mut es = [given, e, own[i0]];");
        }
        for _ in 0..self.rng.between(4, 6) {
            self.statement(2);
        }
        if !self.enums.is_empty() {
            self.absorb("es.iter().map(read_outer).fold(read_outer(&e), mix)");
        }
        self.line("digest[i0] = b.into_iter().fold(mix(sum, c), mix);");
        self.line("}");
    }

    /// Adds a parameter of just this name.
    fn param(&mut self, name: &str, ty: Type, role: Role, shape: &[usize]) {
        self.out.add_param(name, ty, role, shape.to_vec());
        self.out.params.last_mut().expect("it was just added").name = name.into();
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.out.line(line);
    }

    fn name(&mut self, prefix: &str) -> String {
        self.out.name(prefix)
    }

    /// Whether to leave out a safeguard here.
    fn dares(&self) -> bool {
        !self.scope.quiet && self.out.risky && self.rng.chance(20)
    }

    /// Forgets afterwards what `write` does to the scope.
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = write(self);
        self.scope = outer;
        result
    }

    /// What `write` gives, and the logs that its closures need.
    fn with_logs<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (T, Vec<String>) {
        let outer = std::mem::take(&mut self.logs);
        let result = self.scoped(write);
        (result, std::mem::replace(&mut self.logs, outer))
    }

    /// The word that `write` gives, mixed with the logs of its closures.
    fn logged(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let (word, logs) = self.with_logs(|this| {
            this.scope.escapes = false;
            write(this)
        });
        if logs.is_empty() {
            return word;
        }
        let result = self.name("r");
        let declarations =
            String::from_iter(logs.iter().map(|log| format!("let mut {log} = 0u32; ")));
        let all = mixed(&[vec![result.clone()], logs].concat());
        format!("({{ {declarations}let {result} = {word}; {all} }})")
    }
}

/// A word that depends on all of these, and on their order.
fn mixed(words: &[String]) -> String {
    let all = words
        .iter()
        .cloned()
        .reduce(|all, one| format!("mix({all}, {one})"));
    all.unwrap_or("0u32".into())
}
