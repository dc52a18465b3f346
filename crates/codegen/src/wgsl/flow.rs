//! Statements and control flow.
//!
//! WGSL can leave only the innermost loop. A break that goes further sets a flag, which is tested
//! after each loop on the way out. A block is a loop that runs once, unless leaving it is the same
//! as a `continue` or a `return`.

use std::collections::HashMap;

use wavelaunch_ir::visit::{breaks_to, count};
use wavelaunch_ir::{BinaryOp, CompareOp, Counter, Label, Stmt, Value};

use super::{Result, Writer};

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
    pub(super) fn body(&mut self, block: &[Stmt]) -> Result<()> {
        let head = std::mem::take(&mut self.text);
        self.block(block, Some(Exit::Return))?;
        let statements = std::mem::replace(&mut self.text, head);
        for flag in std::mem::take(&mut self.flow.flags) {
            self.line(format!("var {flag} = false;"));
        }
        self.text.push_str(&statements);
        Ok(())
    }

    /// `end` is the exit that amounts to reaching the end of `block`, if there is one.
    fn block(&mut self, block: &[Stmt], end: Option<Exit>) -> Result<()> {
        for (index, stmt) in block.iter().enumerate() {
            self.statement(stmt, end.filter(|_| index + 1 == block.len()))?;
            if matches!(stmt, Stmt::Break(_)) {
                // WGSL refuses statements that cannot be reached; their barriers still count.
                let is_barrier = |stmt: &Stmt| matches!(stmt, Stmt::Barrier(_));
                self.flow.barriers += count(&block[index..], is_barrier);
                break;
            }
        }
        Ok(())
    }

    fn statement(&mut self, stmt: &Stmt, end: Option<Exit>) -> Result<()> {
        match stmt {
            Stmt::Let(temp, op) => self.define(*temp, op)?,
            Stmt::Assign(var, value) => {
                self.line(format!("v{} = {};", var.id, self.unless_zero(*value)))
            }
            Stmt::Store(access, value) => self.store(access, *value),
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                self.open(format!("if {}", self.value(*condition)));
                self.block(then, end)?;
                if !otherwise.is_empty() {
                    self.depth -= 1;
                    self.open("} else");
                    self.block(otherwise, end)?;
                }
                self.close();
            }
            Stmt::Loop(looped) => {
                let head = self.loop_head(looped.counter)?;
                self.repeat(&head, looped.label, &looped.body, "continue")?;
            }
            Stmt::Block { label, body } => {
                if end.is_none() && breaks_to(body, &[*label]) {
                    return self.repeat("loop", *label, body, "break");
                }
                self.flow.exits.extend(end.map(|exit| (*label, exit)));
                self.open("");
                self.block(body, end)?;
                self.close();
            }
            Stmt::Break(label) => self.leave(self.flow.exits[label]),
            Stmt::Barrier(_) => {
                if self.layouts.orders_buffers[self.flow.barriers] {
                    self.line("storageBarrier();");
                }
                self.flow.barriers += 1;
                self.line("workgroupBarrier();");
            }
            Stmt::Print { .. } | Stmt::Shared { .. } => unreachable!("a program has no {stmt:?}"),
        }
        Ok(())
    }

    fn loop_head(&self, counter: Option<Counter>) -> Result<String> {
        let Some(Counter { temp, start, end }) = counter else {
            return Ok("loop".to_owned());
        };
        let (ty, name) = (temp.ty, self.value(Value::Temp(temp)));
        let more = self.compare_ints(CompareOp::Lt, ty, &name, &self.value(end));
        let next = self.binary(BinaryOp::Add, ty, &name, &self.value(Value::int(ty, 1)))?;
        let start = self.value(start);
        Ok(format!(
            "for (var {name} = {start}; {more}; {name} = {next})"
        ))
    }

    /// Writes a loop whose body ends as a `continue` does, or as a `break` if it stands for a block.
    fn repeat(&mut self, head: &str, label: Label, body: &[Stmt], end: &'static str) -> Result<()> {
        let depth = self.flow.passing.len();
        self.flow.exits.insert(label, Exit::Loop(("break", depth)));
        self.flow.passing.push(Vec::new());
        self.open(head);
        self.block(body, Some(Exit::Loop((end, depth))))?;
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
        Ok(())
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
