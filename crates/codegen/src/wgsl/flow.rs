//! Statements and control flow.
//!
//! WGSL can leave only the innermost loop. A break that goes further sets a flag, which is tested
//! after each loop on the way out. A block is a loop that runs once, unless leaving it is the same
//! as a `continue` or a `return`.
//!
//! WGSL cannot ask for a loop to be unrolled, so its rounds are written out here.

use std::collections::HashMap;

use wavelaunch_ir::visit::{breaks_out, breaks_to, count};
use wavelaunch_ir::{BinaryOp, CompareOp, Counter, Label, Loop, Stmt, Unroll, Value};

use super::Writer;

/// A `break` or `continue` of the loop that is this deep, counting the outermost as 0.
type Jump = (&'static str, usize);

/// What a break to some label comes to.
#[derive(Clone, Copy)]
enum Exit {
    Return,
    Loop(Jump),
}

/// Where each break goes.
#[derive(Default)]
pub(super) struct Flow {
    exits: HashMap<Label, Exit>,
    /// For each open loop, the exits beyond it that its body has flagged.
    passing: Vec<Vec<Jump>>,
    /// The flags that have been used, each of which is false but during an exit.
    flags: Vec<String>,
    /// How many barriers have been written.
    barriers: usize,
}

impl Writer<'_> {
    /// Writes the whole of `main`'s statements, after the flags that they turn out to need.
    pub(super) fn body(&mut self, block: &[Stmt]) {
        let head = std::mem::take(&mut self.text);
        self.block(block, Some(Exit::Return));
        let statements = std::mem::replace(&mut self.text, head);
        for flag in std::mem::take(&mut self.flow.flags) {
            self.line(format!("var {flag} = false;"));
        }
        self.text.push_str(&statements);
    }

    /// `end` is the exit that amounts to reaching the end of `block`, if there is one.
    fn block(&mut self, block: &[Stmt], end: Option<Exit>) {
        for (index, stmt) in block.iter().enumerate() {
            self.statement(stmt, end.filter(|_| index + 1 == block.len()));
            if matches!(stmt, Stmt::Break(_)) {
                // WGSL refuses statements that cannot be reached; their barriers still count.
                self.flow.barriers += count(&block[index..], is_barrier);
                break;
            }
        }
    }

    fn statement(&mut self, stmt: &Stmt, end: Option<Exit>) {
        match stmt {
            Stmt::Let(temp, op) => self.define(*temp, op),
            Stmt::Assign(var, value) => {
                self.line(format!("v{} = {};", var.id, self.unless_zero(*value)))
            }
            Stmt::Store(access, value) => self.store(access, *value),
            Stmt::WideLoad(temps, access) => self.wide_load(stmt, temps, access),
            Stmt::WideStore(access, _) => self.wide_store(stmt, access),
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                self.open(format!("if {}", self.value(*condition)));
                self.block(then, end);
                if !otherwise.is_empty() {
                    self.depth -= 1;
                    self.open("} else");
                    self.block(otherwise, end);
                }
                self.close();
            }
            Stmt::Loop(looped) => self.looped(looped),
            Stmt::Block { label, body } => {
                if end.is_none() && breaks_to(body, &[*label]) {
                    return self.repeat("loop", *label, body, "break");
                }
                self.flow.exits.extend(end.map(|exit| (*label, exit)));
                self.open("");
                self.block(body, end);
                self.close();
            }
            Stmt::Break(label) => self.leave(self.flow.exits[label]),
            Stmt::Barrier(_) => self.barrier(),
            Stmt::Print { .. } | Stmt::Shared { .. } => unreachable!("a program has no {stmt:?}"),
        }
    }

    fn barrier(&mut self) {
        // Every thread takes this branch. But the driver cannot know that, so it gathers them first.
        if self.target.splits_at_barriers {
            self.open("if (local.x & params.zero) == 0u");
        }
        if self.layouts.orders_buffers[self.flow.barriers] {
            self.line("storageBarrier();");
        }
        self.flow.barriers += 1;
        self.line("workgroupBarrier();");
        if self.target.splits_at_barriers {
            self.close();
        }
    }

    fn looped(&mut self, looped: &Loop) {
        let (label, body) = (looped.label, &looped.body);
        let Some(counter @ Counter { temp, start, end }) = looped.counter else {
            return self.repeat("loop", label, body, "continue");
        };
        let (ty, name) = (temp.ty, self.value(Value::Temp(temp)));
        let more = self.compare_ints(CompareOp::Lt, ty, &name, &self.value(end));
        let next = self.binary(BinaryOp::Add, ty, &name, &self.value(Value::int(ty, 1)));
        let step = format!("{name} = {next}");
        let head = format!("for (var {name} = {}; {more}; {step})", self.value(start));
        match (looped.unroll, looped.trips()) {
            (Unroll::Full, Some(trips @ 1..)) if is_worth_copying(body) => {
                self.open("");
                self.line(format!("var {name} = {};", self.value(start)));
                self.rounds(body, trips, &step);
            }
            // Each run of the WGSL loop is that many rounds, or else one of the last few.
            (Unroll::By(rounds @ 2..), _)
                if is_worth_copying(body) && i128::from(rounds) <= ty.int_range().1 =>
            {
                self.open(head);
                self.open(format!("if {}", self.has_rounds(counter, rounds)));
                self.rounds(body, rounds.into(), &step);
                self.depth -= 1;
                self.open("} else");
                self.block(body, None);
                self.close();
            }
            _ => return self.repeat(&head, label, body, "continue"),
        }
        self.close();
    }

    /// Whether a loop that has not ended has this many rounds left. A difference that wraps in a
    /// signed type gives `false`, which is only slower.
    fn has_rounds(&self, Counter { temp, end, .. }: Counter, rounds: u32) -> String {
        let values = [Value::Temp(temp), end, Value::int(temp.ty, rounds.into())];
        let [counter, end, rounds] = values.map(|value| self.value(value));
        let left = self.binary(BinaryOp::Sub, temp.ty, &end, &counter);
        self.compare_ints(CompareOp::Ge, temp.ty, &format!("({left})"), &rounds)
    }

    /// Writes `body` this many times, with `step` between.
    fn rounds(&mut self, body: &[Stmt], rounds: u64, step: &str) {
        for round in 0..rounds {
            if round > 0 {
                self.line(format!("{step};"));
            }
            self.open("");
            self.block(body, None);
            self.close();
        }
    }

    /// Writes a loop whose body ends as a `continue` does, or as a `break` if it stands for a block.
    fn repeat(&mut self, head: &str, label: Label, body: &[Stmt], end: &'static str) {
        let depth = self.flow.passing.len();
        self.flow.exits.insert(label, Exit::Loop(("break", depth)));
        self.flow.passing.push(Vec::new());
        self.open(head);
        self.block(body, Some(Exit::Loop((end, depth))));
        if end == "break" && !matches!(body.last(), Some(Stmt::Break(_))) {
            self.line("break;");
        }
        self.close();
        for (keyword, target) in self.flow.passing.pop().unwrap_or_default() {
            let flag = format!("{keyword}{target}");
            if target + 1 == depth {
                self.line(format!("if {flag} {{ {flag} = false; {keyword}; }}"));
            } else {
                self.line(format!("if {flag} {{ break; }}"));
                self.note_passing((keyword, target));
            }
        }
    }

    fn leave(&mut self, exit: Exit) {
        match exit {
            Exit::Return => self.line("return;"),
            Exit::Loop((keyword, target)) if target + 1 == self.flow.passing.len() => {
                self.line(format!("{keyword};"));
            }
            Exit::Loop((keyword, target)) => {
                let flag = format!("{keyword}{target}");
                self.line(format!("{flag} = true;"));
                self.line("break;");
                self.note_passing((keyword, target));
                if !self.flow.flags.contains(&flag) {
                    self.flow.flags.push(flag);
                }
            }
        }
    }

    fn note_passing(&mut self, jump: Jump) {
        if let Some(passing) = self.flow.passing.last_mut()
            && !passing.contains(&jump)
        {
            passing.push(jump);
        }
    }
}

fn is_barrier(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Barrier(_))
}

/// Whether a loop's rounds are written out. Those with a barrier could not overlap. A driver may nest
/// all that follows an early exit, and can follow only so many levels.
fn is_worth_copying(body: &[Stmt]) -> bool {
    !breaks_out(body) && count(body, is_barrier) == 0
}
