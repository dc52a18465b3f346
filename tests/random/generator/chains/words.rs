//! Words, the small counts and tests that are made of them, and `Option`s of them.

use super::{LEN, WORD, Writer};

impl Writer<'_> {
    /// Mostly one of the newest words, such as a closure's parameter.
    fn leaf(&self) -> String {
        let words = &self.scope.words;
        match self.rng.below(10) {
            0 => format!("{}u32", self.rng.below(8)),
            1..=3 => self.rng.pick(words),
            _ => self.rng.pick(&words[words.len().saturating_sub(2)..]),
        }
    }

    /// A word that needs nothing but the scope's words.
    pub(super) fn simple(&self) -> String {
        match self.rng.chance(40) {
            true => self.leaf(),
            false => self.combined(self.leaf(), self.leaf()),
        }
    }

    fn combined(&self, left: String, right: String) -> String {
        match self.rng.below(8) {
            0 => format!("{left}.max({right})"),
            1 if self.dares() => format!("({left} / {right})"),
            1 => format!("({left} % ({right} % 5 + 2))"),
            2 => format!("({left} * 3 + {right})"),
            _ => format!("({left} {} {right})", self.rng.pick(&["+", "+", "-", "^"])),
        }
    }

    /// Loops start at a depth of 2.
    pub(super) fn word(&mut self, depth: usize) -> String {
        let Some(less) = depth.checked_sub(1) else {
            return self.simple();
        };
        match self.rng.below(16) {
            0 | 1 => {
                let (left, right) = (self.word(less), self.word(less));
                self.combined(left, right)
            }
            2 | 3 => format!(
                "{}[{}]",
                self.rng.pick(&["a", "a", "b", "TABLE", "x"]),
                self.index()
            ),
            4 => format!(
                "(if {} {{ {} }} else {{ {} }})",
                self.test(0),
                self.word(less),
                self.simple()
            ),
            5 | 6 if !self.scope.functions.is_empty() => self.call(less),
            7 if depth > 1 => self.logged(|this| this.consumed(less)),
            8 if depth > 1 => self.local_closure(less),
            9 => self.logged(|this| this.unwrapped(less)),
            10 => format!(
                "weighed(&{}{})",
                self.rng.pick(&["a", "b", "TABLE"]),
                self.part()
            ),
            11..=13 if !self.enums.is_empty() => self.enum_word(),
            _ => self.simple(),
        }
    }

    /// A `usize` below 10, which is often 0.
    pub(super) fn count(&self) -> String {
        match self.rng.below(8) {
            0 | 1 => "n".into(),
            2 | 3 => "m".into(),
            4 => "(m / 3)".into(),
            5 => format!("({} as usize % 4)", self.leaf()),
            _ => format!("{}usize", self.rng.below(5)),
        }
    }

    /// A size or a step, which must not be 0.
    pub(super) fn size(&self) -> String {
        match self.rng.below(3) {
            _ if self.dares() => self.count(),
            0 => format!("{} % 4 + 1", self.count()),
            _ => self.rng.between(1, 3).to_string(),
        }
    }

    /// An index into a fixed array.
    pub(super) fn index(&self) -> String {
        format!(
            "{} as usize % {}",
            self.leaf(),
            if self.dares() { LEN + 2 } else { LEN }
        )
    }

    /// The brackets that slice a fixed array.
    pub(super) fn part(&self) -> String {
        match self.rng.below(7) {
            _ if self.dares() => format!("[{}..{}]", self.count(), self.count()),
            0 | 1 => "[..n]".into(),
            2 => "[n..]".into(),
            3 => "[m.min(n)..n]".into(),
            4 => format!("[m % 2..={}]", self.index()),
            5 => "[1..][..m % 8]".into(),
            _ => format!("[{}..{}]", self.rng.below(3), self.rng.between(2, LEN)),
        }
    }

    pub(super) fn test(&mut self, depth: usize) -> String {
        let word = self.word(depth);
        match self.rng.below(5) {
            0 => format!("{word} > {}", self.leaf()),
            1 => format!("{word} % 2 == 0"),
            2 => format!("{word} % 5 == 1"),
            3 => format!("(1..6).contains(&({word} % 7))"),
            _ => format!("{word} % 4 != 3"),
        }
    }

    /// An `Option<u32>`.
    pub(super) fn option(&mut self, depth: usize) -> String {
        let mut text = match self.rng.below(8) {
            0 => format!("({}).then_some({})", self.test(0), self.word(depth)),
            1 => format!(
                "({}).then({})",
                self.test(0),
                self.closure(&[], |this| this.word(depth)).text
            ),
            2 => format!("a{}.get({}).copied()", self.part(), self.count()),
            3 => format!("{}.get({})", self.row(), self.count()),
            4 if depth > 0 => self.searched(depth - 1),
            5 if depth > 0 => self.questions(depth - 1),
            _ => format!(
                "({} % 8).checked_sub({})",
                self.simple(),
                self.rng.between(1, 3)
            ),
        };
        for _ in 0..self.rng.below(2 * depth + 1) {
            let less = depth - 1;
            text += &match self.rng.below(6) {
                0 => format!(
                    ".and_then({})",
                    self.closure(&[WORD], |this| this.own_option(less)).text
                ),
                1 => format!(
                    ".filter({})",
                    self.closure(&[WORD.borrowed()], |this| this.test(less))
                        .text
                ),
                2 => format!(".or({})", self.option(less)),
                3 => format!(
                    ".or_else({})",
                    self.closure(&[], |this| this.own_option(less)).text
                ),
                4 => format!(".zip({}).map(|(p, q)| mix(p, q))", self.option(less)),
                _ => format!(
                    ".map({})",
                    self.closure(&[WORD], |this| this.word(less)).text
                ),
            };
        }
        text
    }

    /// An option that declares its own logs.
    pub(super) fn own_option(&mut self, depth: usize) -> String {
        let (option, logs) = self.with_logs(|this| {
            this.scope.escapes = false;
            this.option(depth)
        });
        if logs.is_empty() {
            return option;
        }
        let declarations =
            String::from_iter(logs.iter().map(|log| format!("let mut {log} = 0u32; ")));
        let (result, all) = (self.name("r"), super::mixed(&logs));
        format!("({{ {declarations}let {result} = {option}; {result}.map(|v| v + {all}) }})")
    }

    /// The option that a closure with `?` in it gives.
    fn questions(&mut self, depth: usize) -> String {
        let (f, p, q) = (self.name("f"), self.name("p"), self.name("q"));
        let body = self.scoped(|this| {
            this.scope.words.push(p.clone());
            let first = this.option(depth);
            this.scope.words.push(q.clone());
            format!(
                "let {q} = {first}?; Some({}? + {})",
                this.option(depth),
                this.simple()
            )
        });
        let argument = self.simple();
        format!("({{ let mut {f} = |{p}: u32| -> Option<u32> {{ {body} }}; {f}({argument}) }})")
    }

    /// A word that comes of an option.
    pub(super) fn unwrapped(&mut self, depth: usize) -> String {
        let option = self.option(depth);
        let word = |this: &mut Self, params: &[_]| this.closure(params, |this| this.word(0)).text;
        match self.rng.below(9) {
            _ if self.dares() => format!(
                "{option}.{}",
                self.rng.pick(&["unwrap()", "expect(\"it is due\")"])
            ),
            0 => format!("{option}.unwrap_or_default()"),
            1 => format!("{option}.unwrap_or_else({})", word(self, &[])),
            2 => format!(
                "{option}.map_or({}, {})",
                self.simple(),
                word(self, &[WORD])
            ),
            3 => format!(
                "{option}.map_or_else({}, {})",
                word(self, &[]),
                word(self, &[WORD])
            ),
            4 => {
                let method = self.rng.pick(&["is_some_and", "is_none_or"]);
                format!(
                    "u32::from({option}.{method}({}))",
                    self.closure(&[WORD], |this| this.test(0)).text
                )
            }
            5 => format!("u32::from({option} == {})", self.option(0)),
            6 => format!(
                "(match {option} {{ Some(0) => 9, Some(v) if v > 2 => v, None => 8, _ => 7u32 }})"
            ),
            _ => format!("{option}.unwrap_or({})", self.simple()),
        }
    }
}
