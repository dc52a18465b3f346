//! Statements.

use super::{WORD, Writer, mixed};

impl Writer<'_> {
    /// Makes the digest depend on a word.
    pub(super) fn absorb(&mut self, word: impl AsRef<str>) {
        self.line(format!("sum = mix(sum, {});", word.as_ref()));
    }

    pub(super) fn statement(&mut self, depth: usize) {
        let (free, less) = (!self.scope.frozen, depth.saturating_sub(1));
        if !self.enums.is_empty() && free && self.rng.chance(55) {
            return self.enum_statement();
        }
        let word = match self.rng.below(20) {
            0..=2 if depth > 0 => return self.for_loop(less),
            3 | 4 if free => return self.change_list(less),
            5 if free => return self.later_iterator(less),
            6 => {
                let (f, function) = (self.name("f"), self.function(true, depth));
                self.line(format!("let {f} = {function};"));
                self.scope.functions.push(f);
                self.change();
                self.call(0)
            }
            7 if depth > 0 => return self.if_let(less),
            8 => return self.write_output(less),
            9..=11 => self.local_closure(depth),
            12 | 13 => self.logged(|this| this.unwrapped(depth)),
            _ => self.logged(|this| this.consumed(depth)),
        };
        let name = self.name("v");
        self.line(format!("let {name} = {word};"));
        self.absorb(&name);
        self.scope.words.push(name);
    }

    /// Assigns to the mutable variables if it can, which what has copied them must not see.
    fn change(&mut self) {
        if !self.scope.frozen {
            self.line(format!(
                "c = {}; b[{}] += c + 1;",
                self.simple(),
                self.index()
            ));
        }
    }

    /// Declares the logs that `make` needs, lets `write` use its result, and absorbs the logs.
    fn around_logs<T>(
        &mut self,
        make: impl FnOnce(&mut Self) -> T,
        write: impl FnOnce(&mut Self, T),
    ) {
        let (made, logs) = self.with_logs(make);
        for log in &logs {
            self.line(format!("let mut {log} = 0u32;"));
        }
        self.scoped(|this| write(this, made));
        if !logs.is_empty() {
            self.absorb(mixed(&logs));
        }
    }

    fn for_loop(&mut self, depth: usize) {
        let escapes = self.rng.chance(30);
        let make = |this: &mut Self| {
            this.scope.escapes = escapes;
            this.chain(3 + 2 * depth, depth)
        };
        self.around_logs(make, |this, chain| {
            let (label, known) = (this.name("'round"), this.scope.words.len());
            let pattern = this.pattern(&chain.item);
            this.line(format!("{label}: for {pattern} in {} {{", chain.text));
            this.scope.labels.push(label);
            this.scope.frozen |= !escapes;
            this.jump();
            this.absorb(mixed(&this.scope.words[known..]));
            this.change();
            if this.rng.chance(50) {
                this.statement(depth);
                this.jump();
            }
            this.line("}");
        });
    }

    /// Perhaps leaves a round or a loop.
    fn jump(&mut self) {
        let (label, test) = (self.rng.pick(&self.scope.labels), self.test(0));
        match self.rng.below(9) {
            0 | 1 => self.line(format!("if {test} {{ continue {label}; }}")),
            2 => self.line(format!("if {test} {{ continue; }}")),
            3 => self.line(format!("if {test} {{ break {label}; }}")),
            4 => self.line(format!(
                "if {test} && m > 7 {{ digest[i0] = sum; return; }}"
            )),
            _ => {}
        }
    }

    /// An iterator that runs only after what it was made from has changed.
    fn later_iterator(&mut self, depth: usize) {
        let make = |this: &mut Self| {
            this.scope.escapes = true;
            this.chain(4, depth)
        };
        self.around_logs(make, |this, mut chain| {
            let name = this.name("later");
            this.line(format!("let mut {name} = {};", chain.text));
            chain.text = name;
            this.change();
            let word = this.logged(|this| this.consume(chain, depth));
            this.absorb(word);
        });
    }

    fn if_let(&mut self, depth: usize) {
        self.around_logs(
            |this| [this.option(1), this.option(1)],
            |this, [first, second]| {
                let (p, test, q) = (this.named(&WORD), this.test(0), this.named(&WORD));
                this.line(format!(
                    "if let Some({p}) = {first} && {test} && let Some({q}) = {second} {{"
                ));
                this.absorb(format!("mix({p}, {q})"));
                this.statement(depth);
                this.line("}");
            },
        );
    }

    /// A closure that writes to an array.
    fn write_output(&mut self, depth: usize) {
        let (count, k) = (self.count(), self.name("k"));
        let word = self.scoped(|this| {
            this.scope.words.push(k.clone());
            this.word(depth)
        });
        let element = format!("y[[i0, {k} as usize % 3]]");
        self.absorb(format!(
            "repeat({count}, |{k}: u32| {{ {element} += {word}; {element} }})"
        ));
    }

    /// Changes `b`, which the scope's simple words never name.
    fn change_list(&mut self, depth: usize) {
        let part = self.rng.pick(&[String::new(), self.part()]);
        let line = match self.rng.below(12) {
            0 => format!("b.swap({}, {});", self.index(), self.index()),
            1 => format!(
                "b{part}.{};",
                self.rng.pick(&[
                    "reverse()",
                    "sort()",
                    "fill(c)",
                    "sort_by(|p, q| (q % 3).cmp(&(p % 3)))"
                ])
            ),
            2 => format!(
                "update(&mut b{part}, |v| {{ c += v; v ^ {} }});",
                self.simple()
            ),
            3 | 4 => {
                let make = |this: &mut Self| this.closure(&[WORD], |this| this.word(depth)).text;
                return self.around_logs(make, |this, change| {
                    this.line(format!("b = b.map({change});"))
                });
            }
            _ => return self.iter_mut(&part),
        };
        self.line(line);
    }

    fn iter_mut(&mut self, part: &str) {
        let mut text = format!("b{part}.iter_mut()");
        for _ in 0..self.rng.below(3) {
            text += &self.rng.pick(&[
                ".rev()".into(),
                format!(".skip({})", self.count()),
                format!(".take({})", self.count()),
                format!(".step_by({})", self.size()),
            ]);
        }
        text += self.rng.pick(&[
            "",
            "",
            ".filter(|v| **v % 3 != 0)",
            ".take_while(|v| **v != 2)",
        ]);
        let (adapter, pattern) = self.rng.pick(&[
            (".enumerate()", "(k, v)"),
            (".zip(a)", "(v, k)"),
            (".zip(x.iter().rev())", "(v, k)"),
            (".zip(1u32..)", "(v, k)"),
            (".map(|v| (*v % 5, v))", "(k, v)"),
        ]);
        let update = format!("*v = mix(*v, k as u32) + {}", self.simple());
        self.line(match self.rng.below(3) {
            0 => format!("{text}{adapter}.for_each(|{pattern}| {update});"),
            1 => {
                format!("for {pattern} in {text}{adapter} {{ if *v == 4 {{ break; }} {update}; }}")
            }
            _ => format!("for {pattern} in {text}{adapter} {{ {update}; }}"),
        });
    }
}
