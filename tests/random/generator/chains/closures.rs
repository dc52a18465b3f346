//! Closures: those that methods take, and those that are kept in variables.

use super::{Item, Writer, list, mixed};

pub struct Closure {
    pub text: String,
    /// Whether it can be told how often it was called.
    pub has_effects: bool,
}

impl Writer<'_> {
    /// Brings into scope the words that `value` holds.
    pub(super) fn open(&mut self, value: &str, item: &Item) {
        match item {
            Item::Int(_) => self.scope.words.push(format!("({value} as u32)")),
            // An operator takes a reference as it is.
            Item::Reference(to) if **to == super::WORD && self.rng.chance(30) => {
                self.scope.words.push(format!("({value} + 1u32)"));
            }
            Item::Reference(to) => self.open(&format!("(*{value})"), to),
            Item::Pair(both) => {
                self.open(&format!("{value}.0"), &both[0]);
                self.open(&format!("{value}.1"), &both[1]);
            }
            Item::Enum => self.scope.words.push(format!("read_outer(&{value})")),
        }
    }

    /// A pattern for an item, whose words it brings into scope.
    pub(super) fn pattern(&mut self, item: &Item) -> String {
        match item {
            Item::Reference(to) if self.rng.chance(40) => format!("&{}", self.pattern(to)),
            Item::Reference(to)
                if let Item::Pair(both) = &**to
                    && self.rng.chance(50) =>
            {
                let names = both.each_ref().map(|part| self.named(&part.borrowed()));
                format!("({})", list(names))
            }
            Item::Pair(both) if self.rng.chance(70) => {
                format!("({}, {})", self.pattern(&both[0]), self.pattern(&both[1]))
            }
            _ => self.named(item),
        }
    }

    pub(super) fn named(&mut self, item: &Item) -> String {
        let name = self.name("p");
        self.open(&name, item);
        name
    }

    /// A closure whose result depends on all of an item.
    pub(super) fn digesting(&mut self, item: &Item) -> String {
        self.scoped(|this| {
            let known = this.scope.words.len();
            let pattern = this.pattern(item);
            format!("|{pattern}| {}", mixed(&this.scope.words[known..]))
        })
    }

    /// A closure for a method that knows its parameters' types.
    pub(super) fn closure(
        &mut self,
        params: &[Item],
        body: impl FnOnce(&mut Self) -> String,
    ) -> Closure {
        let moves = self.scope.escapes || self.rng.chance(15);
        self.closure_that(moves, params, body)
    }

    pub(super) fn closure_that(
        &mut self,
        moves: bool,
        params: &[Item],
        body: impl FnOnce(&mut Self) -> String,
    ) -> Closure {
        self.scoped(|this| {
            let known = this.scope.words.len();
            let patterns = list(Vec::from_iter(params.iter().map(|item| this.pattern(item))));
            let head = format!("{}|{patterns}|", if moves { "move " } else { "" });
            let has_effects = !this.scope.quiet && this.rng.chance(65);
            this.scope.quiet = !has_effects;
            if !has_effects {
                return Closure {
                    text: format!("{head} {}", body(this)),
                    has_effects,
                };
            }
            let (log, seen) = (this.name("l"), mixed(&this.scope.words[known..]));
            this.logs.push(log.clone());
            // A `move` closure has a log of its own, which shows only in what it gives.
            if moves || this.rng.chance(20) {
                this.scope.words.push(log.clone());
            }
            Closure {
                text: format!("{head} {{ {log} = mix({log}, {seen}); {} }}", body(this)),
                has_effects,
            }
        })
    }

    /// An `Fn(u32) -> u32`. It cannot fault, since it may be called from where nothing may.
    pub(super) fn function(&mut self, moves: bool, depth: usize) -> String {
        self.scoped(|this| {
            let (p, k) = (this.name("p"), this.name("k"));
            this.scope.quiet = true;
            this.scope.words.push(p.clone());
            let head = format!("{}|{p}: u32|", if moves { "move " } else { "" });
            let last = this.word(depth);
            match this.rng.below(4) {
                0 => format!(
                    "{head} {{ if {} {{ return {}; }} {last} }}",
                    this.test(0),
                    this.word(depth)
                ),
                1 => {
                    let count = this.count();
                    this.scope.words.push(format!("({k} as u32)"));
                    let exit = format!("if {} {{ return {}; }}", this.test(0), this.simple());
                    format!("{head} -> u32 {{ for {k} in 0..{count} {{ {exit} }} {last} }}")
                }
                _ => format!("{head} {last}"),
            }
        })
    }

    /// A call of a closure that is in scope.
    pub(super) fn call(&mut self, depth: usize) -> String {
        let (f, argument) = (self.rng.pick(&self.scope.functions), self.word(depth));
        match self.rng.below(8) {
            0 => format!("twice({f}, {argument})"),
            1 => format!("twice(&{f}, {argument})"),
            2 => format!("through(&{f}, {argument})"),
            3 => format!("Some({argument}).map_or(0, {f})"),
            _ => format!("{f}({argument})"),
        }
    }

    /// A word that a block makes with a closure of its own.
    pub(super) fn local_closure(&mut self, depth: usize) -> String {
        let f = self.name("f");
        let definition = match self.rng.below(6) {
            0..=2 => return self.changing_closure(depth),
            3 => {
                let (make, k, argument) = (self.name("make"), self.name("k"), self.simple());
                let made = self.scoped(|this| {
                    this.scope.words.push(k.clone());
                    this.function(true, depth)
                });
                // A kernel can lend to a function only what it sees to be a closure.
                format!(
                    "let {make} = |{k}: u32| {made}; let made = {make}({argument}); let {f} = move |v: u32| made(v);"
                )
            }
            _ => format!("let {f} = {};", self.function(self.rng.chance(30), depth)),
        };
        self.scoped(|this| {
            this.scope.functions.push(f.clone());
            format!(
                "({{ {definition} mix({f}({}), {}) }})",
                this.simple(),
                this.call(depth)
            )
        })
    }

    /// Uses a closure that changes what it captures, and if that is moved, copies of it.
    fn changing_closure(&mut self, depth: usize) -> String {
        let [f, state, all, p] = ["f", "s", "r", "p"].map(|prefix| self.name(prefix));
        let (moves, start) = (self.rng.chance(60), self.simple());
        let (declared, place) = self.rng.pick(&[
            (start.clone(), state.clone()),
            (start.clone(), state.clone()),
            (format!("(1u8, {start})"), format!("{state}.1")),
            (format!("[{start}; 3]"), format!("{state}[n % 3]")),
        ]);
        let body = self.scoped(|this| {
            this.scope.words.extend([place.clone(), p.clone()]);
            let exit = match this.rng.chance(30) {
                true => format!("if {} {{ return {place}; }} ", this.test(0)),
                false => String::new(),
            };
            format!(
                "{exit}{place} = mix({place}, {p}); {place} + {}",
                this.word(depth)
            )
        });
        let keyword = if moves { "move " } else { "" };
        let mut text = format!(
            "let mut {state} = {declared}; let mut {all} = 0u32; let mut {f} = {keyword}|{p}: u32| {{ {body} }};"
        );
        for _ in 0..self.rng.between(2, 4) {
            let (argument, count) = (self.simple(), self.count());
            let word = match self.rng.below(if moves { 12 } else { 5 }) {
                0 => format!("repeat({count}, &mut {f})"),
                1 => format!("(0..{count} as u32).map(&mut {f}).fold(0, mix)"),
                2 => format!("(if {} {{ {f}({argument}) }} else {{ 1 }})", self.test(0)),
                3 => format!("{{ let mut outer = |v: u32| {f}(v) + {f}(1); outer({argument}) }}"),
                5 => format!("repeat({count}, {f})"),
                6 => format!("(0..{count} as u32).map({f}).fold(0, mix)"),
                7 => format!("{{ let mut copy = {f}; copy(1) + {f}(2) * copy({argument}) }}"),
                8 => format!(
                    "(0..{count}).fold(0, |all, _| {{ let mut copy = {f}; mix(all, copy(all)) }})"
                ),
                9 => format!("{{ {place} += 5; {f}({place}) }}"),
                10 => format!(
                    "{{ let mut outer = move |v: u32| {f}(v); outer(1) + outer({argument}) }}"
                ),
                11 => format!("Some({argument}).map_or(0, {f})"),
                _ => format!("{f}({argument})"),
            };
            text += &format!(" {all} = mix({all}, {word});");
        }
        format!("({{ {text} {all} = mix({all}, {f}(0)); mix({all}, {place}) }})")
    }
}
