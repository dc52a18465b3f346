//! Branches, loops and jumps.

use super::Generator;
use super::signature::Role;
use super::types::{Type, USIZE};

/// A loop or a labelled block.
#[derive(Clone)]
pub struct Target {
    label: String,
    is_loop: bool,
    /// What a `break` must give it.
    value: Option<Type>,
}

/// How often loops may run the code inside them, all told.
const MOST_ROUNDS: usize = 700;
const MOST_INDENT: usize = 4;

impl Generator {
    /// A few statements, in a scope that also holds what `enter` declares. It writes the first line.
    pub fn block(&mut self, enter: impl FnOnce(&mut Self)) {
        self.scoped(|this| {
            let first = this.function.variables.len();
            enter(this);
            for _ in 0..this.rng.between(1, 3).min(this.function.budget.max(1)) {
                this.statement();
            }
            this.absorb(first);
        });
    }

    /// A statement that holds others, which not all of a group need reach.
    pub fn control(&mut self) -> Option<()> {
        if self.function.budget == 0 || self.indent >= MOST_INDENT {
            return None;
        }
        let uniform = std::mem::take(&mut self.function.uniform);
        match self.rng.below(18) {
            _ if self.function.rounds * 8 > MOST_ROUNDS => self.branch(),
            0..=2 | 7 | 13 if self.implies_checks => self.implying_loop(),
            0..=4 => self.branch(),
            5 | 6 => self.match_statement(),
            7..=9 => self.index_loop(),
            10..=12 => self.range_loop(),
            13 | 14 => self.while_loop(),
            15 => self.array_loop(),
            _ => self.breakable_value(),
        }
        self.function.uniform = uniform;
        Some(())
    }

    fn branch(&mut self) {
        let mut start = "if";
        loop {
            self.block(|this| {
                let test = match this.rng.chance(25) {
                    true => {
                        let (value, ty) = this.scrutinee(1);
                        format!("let {} = {value}", this.pattern(&ty))
                    }
                    false => this.condition(1),
                };
                this.line(format!("{start} {test} {{"));
            });
            start = "} else if";
            if !self.rng.chance(15) {
                break;
            }
        }
        if self.rng.chance(45) {
            self.block(|this| this.line("} else {"));
        }
        self.line("}");
    }

    fn match_statement(&mut self) {
        let (value, ty) = self.scrutinee(1);
        self.line(format!("match {value} {{"));
        for _ in 0..self.rng.between(1, 3) {
            self.block(|this| {
                let arm = this.arm(&ty);
                this.line(format!("{arm} => {{"));
            });
            self.line("}");
        }
        let last = self.assignment(0).unwrap_or_default();
        self.line(format!("_ => {{ {last} }}"));
        self.line("}");
    }

    /// Writes a loop's first line and its body, but not its end. With no `head` it is a block.
    fn repeat(
        &mut self,
        head: String,
        rounds: usize,
        result: Option<(&str, &Type)>,
        enter: impl FnOnce(&mut Self, &str),
    ) {
        let (label, value) = (self.name("'l"), result.map(|(_, ty)| ty.clone()));
        let before = result.map_or(String::new(), |(name, _)| format!("let mut {name} = "));
        self.line(format!("{before}{label}: {head} {{"));
        let outer = self.function.rounds;
        self.function.rounds *= rounds.max(1);
        self.function.targets.push(Target {
            label: label.clone(),
            is_loop: !head.is_empty(),
            value,
        });
        self.block(|this| enter(this, &label));
        self.function.targets.pop();
        self.function.rounds = outer;
    }

    /// Now and then reverses a range, or steps through it, in either order.
    fn adapt(&mut self, range: String, reversible: bool) -> String {
        let step = match self.rng.below(4) {
            _ if self.dares() => self.index_below(4, 1).0,
            0 => format!("{} + 1", self.index_below(3, 1).0),
            1 => self
                .rng
                .pick(&["1", "200", "70000", "usize::MAX", "2", "2"])
                .into(),
            _ => self.rng.between(2, 3).to_string(),
        };
        match self.rng.below(8) {
            0 | 1 => format!("({range}).rev()"),
            2 => format!("({range}).step_by({step})"),
            3 => format!("({range}).rev().step_by({step})"),
            4 if reversible => format!("({range}).step_by({step}).rev()"),
            _ => range,
        }
    }

    /// A loop whose counter can be an index.
    fn index_loop(&mut self) {
        let (start, (least, _)) = self.index_below(3, 0);
        let (start, least) = if self.rng.chance(60) {
            ("0usize".into(), 0)
        } else {
            (start, least)
        };
        // Long loops are written in another way, so that a fault can end them.
        let (end, (_, most)) = match self.rng.below(10) {
            0 if self.function.rounds == 1 => ("300".into(), (0, 300)),
            1 if self.function.rounds == 1 => self.index_below(300, 1),
            2..=5 => self.index_below(7, 1),
            _ => {
                let end = self.rng.between(2, 5);
                (end.to_string(), (end, end))
            }
        };
        let (dots, last) = if self.rng.chance(25) {
            ("..=", most)
        } else {
            ("..", most.saturating_sub(1))
        };
        let (range, counter) = (
            self.adapt(format!("{start}{dots}{end}"), dots == ".."),
            self.name("k"),
        );
        self.repeat(
            format!("for {counter} in {range}"),
            most + 1,
            None,
            |this, _| {
                this.declare_bounded(&counter, (least.min(last), last));
            },
        );
        self.line("}");
    }

    /// A loop over the end of an input, whose indices only the array's own shape keeps in range.
    fn array_loop(&mut self) {
        let Some(&array) = self.arrays(|role| *role == Role::Input).first() else {
            return self.index_loop();
        };
        let axis = self.rng.below(self.params[array].shape.len());
        let (extent, ahead) = (self.extent(array, axis), self.rng.below(3));
        let end = format!("{extent} - {}", ahead.saturating_sub(self.dares().into()));
        let (range, counter) = (
            self.adapt(format!("{extent}.saturating_sub(6)..{end}"), true),
            self.name("k"),
        );
        self.repeat(format!("for {counter} in {range}"), 6, None, |this, _| {
            let element = this.element_at(array, axis, &format!("{counter} + {ahead}"));
            this.bind(this.params[array].ty.clone(), element);
        });
        self.line("}");
    }

    /// A loop with no effect, whose end implies the check of an index after it. A compiler that takes
    /// it to end may drop both. It always does end, but only because of the data.
    fn implying_loop(&mut self) {
        let Some(&array) = self.arrays(|role| *role == Role::Input).first() else {
            return self.while_loop();
        };
        let axis = self.rng.below(self.params[array].shape.len());
        let (extent, value) = (self.extent(array, axis), self.any_int(1));
        let (index, spin) = (self.name("k"), self.name("n"));
        // Now and then it is one too far, which the loop lets through and the check must not.
        let slack = usize::from(self.dares());
        let end = format!("({extent} + {slack})");
        // It is below `end`, in a way that no compiler sees.
        self.line(format!("let {index} = {value} as usize % ({end} + 1);"));
        self.line(format!("let {index} = {index} - {index} / {end};"));
        self.line(format!("let mut {spin} = {index};"));
        let line = match self.rng.below(3) {
            0 => format!("while {index} >= {end} {{}}"),
            1 => format!("while {index} >= {end} || {spin} > 2 {{ {spin} /= 3; }}"),
            _ => format!(
                "loop {{ if {index} < {end} && {spin} & 1 == 0 {{ break; }} {spin} >>= 1; }}"
            ),
        };
        self.line(line);
        let element = self.element_at(array, axis, &index);
        self.bind(self.params[array].ty.clone(), element);
    }

    /// A short loop anywhere in a type's range, its ends included.
    fn range_loop(&mut self) {
        let int = self.int_type();
        let (ty, len) = (Type::Int(int), self.rng.between(1, 6));
        let value = self.expression(&ty, 1);
        let from = self.bind(ty.clone(), value);
        let dots = self.rng.pick(&["..", "..="]);
        let range = match self.rng.below(4) {
            0 => format!("{from}{dots}{from} + {len}"),
            1 => format!("{from}.saturating_sub({len}){dots}{from}"),
            _ => format!("{from}{dots}{from}.saturating_add({len})"),
        };
        // Rust can reverse only the steps of a range whose length is sure to fit a `usize`.
        let reversible = int.bits <= 16 || (dots == ".." && (int.bits == 32 || int == USIZE));
        let (range, counter) = (self.adapt(range, reversible), self.name("k"));
        self.repeat(
            format!("for {counter} in {range}"),
            len + 1,
            None,
            |this, _| {
                this.declare(&counter, ty, false);
            },
        );
        self.line("}");
    }

    /// Declares a counter that nothing else assigns.
    fn counter(&mut self) -> (String, usize) {
        let name = self.name("n");
        self.line(format!("let mut {name} = 0usize;"));
        (name, self.rng.between(2, 6))
    }

    fn while_loop(&mut self) {
        let (counter, most) = self.counter();
        let goes_on = format!("{counter} < {most} && {}", self.condition(1));
        let head = match self.rng.chance(25) {
            true => format!("while let Some(_) = ({most} - {counter}).checked_sub(1)"),
            false => format!("while {goes_on}"),
        };
        self.repeat(head, most, None, |this, _| {
            this.line(format!("{counter} += 1;"));
            this.declare_bounded(&counter, (1, most));
        });
        self.line("}");
        self.declare(&counter, Type::Int(USIZE), false);
    }

    /// A `loop` or a labelled block that gives a value.
    fn breakable_value(&mut self) {
        let (ty, name) = (self.any_type(), self.name("v"));
        if self.rng.chance(60) {
            let (counter, most) = self.counter();
            self.repeat("loop".into(), most, Some((&name, &ty)), |this, label| {
                this.line(format!("{counter} += 1;"));
                let value = this.expression(&ty, 1);
                this.line(format!(
                    "if {counter} > {most} {{ break {label} {value}; }}"
                ));
                this.declare_bounded(&counter, (1, most));
            });
        } else {
            self.repeat(String::new(), 1, Some((&name, &ty)), |this, _| {
                this.conditional_jump();
            });
            let value = self.expression(&ty, 1);
            self.line(value);
        }
        self.line("};");
        self.declare(&name, ty, true);
    }

    /// Statements that leave a loop, a block or the function, if any may be left from here.
    fn jump(&mut self) -> Option<String> {
        let targets = self.function.targets.clone();
        if targets.is_empty() || self.rng.chance(12) {
            return match self.function.result.clone() {
                Some(ty) => Some(format!("return {};", self.expression(&ty, 1))),
                None if self.grouped || self.rng.chance(60) => None,
                None => Some(format!("digest[{}] = sum + 1; return;", self.own_index())),
            };
        }
        let place = self.rng.below(targets.len());
        let Target {
            label,
            is_loop,
            value,
        } = &targets[place];
        let is_implied = *is_loop && place + 1 == targets.len() && self.rng.chance(60);
        let label = if is_implied { "" } else { label };
        Some(match value {
            _ if *is_loop && self.rng.chance(45) => format!("continue {label};"),
            Some(ty) => format!("break {label} {};", self.expression(ty, 1)),
            None => format!("break {label};"),
        })
    }

    pub fn conditional_jump(&mut self) -> Option<()> {
        let jump = self.jump()?;
        let line = match self.rng.below(5) {
            0 => {
                let (value, ty) = self.scrutinee(1);
                format!("let {} = {value} else {{ {jump} }};", self.pattern(&ty))
            }
            1 => {
                // From the middle of an expression.
                let (ty, condition) = (Type::Int(self.int_type()), self.condition(0));
                let [a, b] = [(); 2].map(|()| self.expression(&ty, 1));
                self.bind(
                    ty,
                    format!("{a} ^ if {condition} {{ {jump} }} else {{ {b} }}"),
                );
                return Some(());
            }
            _ => format!("if {} {{ {jump} }}", self.condition(1)),
        };
        self.line(line);
        Some(())
    }
}
