//! Statements and control flow.
//!
//! WGSL can leave only the innermost loop. A break that goes further sets a flag, which is tested
//! after each loop on the way out. A block is a loop that runs once, unless leaving it is the same
//! as a `continue` or a `return`.

use std::collections::{HashMap, HashSet};

use wavelaunch_ir::{BinaryOp, Body, CompareOp, Counter, Label, Stmt, Value};

use super::{Result, Writer};

/// What a break to some label comes to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Return,
    /// Leaves the loop that is this deep, counting the outermost as 0.
    Break(usize),
    /// Starts the next round of the loop that is this deep.
    Continue(usize),
}

/// Where each break goes.
#[derive(Default)]
pub(super) struct Flow {
    /// The labels that some statement breaks to.
    targets: HashSet<Label>,
    exits: HashMap<Label, Exit>,
    /// For each open loop, the exits beyond it that its body has flagged.
    passing: Vec<Vec<Exit>>,
    /// The flags that have been used, each of which is false but during an exit.
    flags: Vec<String>,
    /// How many barriers have been written.
    barriers: usize,
}

impl Flow {
    pub(super) fn of(body: &Body) -> Self {
        let mut flow = Self::default();
        body.walk(|stmt| {
            if let Stmt::Break(label) = stmt {
                flow.targets.insert(*label);
            }
        });
        flow
    }
}

impl Exit {
    /// Its depth and its keyword, if it concerns a loop.
    fn parts(self) -> Option<(usize, &'static str)> {
        match self {
            Self::Return => None,
            Self::Break(depth) => Some((depth, "break")),
            Self::Continue(depth) => Some((depth, "continue")),
        }
    }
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
                for skipped in &block[index + 1..] {
                    skipped.walk(&mut |stmt| {
                        self.flow.barriers += usize::from(matches!(stmt, Stmt::Barrier(_)));
                    });
                }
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
                let head = looped
                    .counter
                    .map(|counter| self.for_head(counter))
                    .transpose()?;
                self.repeat(
                    head.as_deref().unwrap_or("loop"),
                    looped.label,
                    &looped.body,
                    true,
                )?;
            }
            Stmt::Block { label, body } => {
                if end.is_none() && self.flow.targets.contains(label) {
                    return self.repeat("loop", *label, body, false);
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

    fn for_head(&mut self, Counter { temp, start, end }: Counter) -> Result<String> {
        let (ty, name) = (temp.ty, self.value(Value::Temp(temp)));
        let more = self.compare_ints(CompareOp::Lt, ty, &name, &self.value(end));
        let next = self.binary(BinaryOp::Add, ty, &name, &self.value(Value::int(ty, 1)))?;
        let start = self.value(start);
        Ok(format!(
            "for (var {name} = {start}; {more}; {name} = {next})"
        ))
    }

    /// Writes a loop, which stands for a block unless it `repeats`.
    fn repeat(&mut self, head: &str, label: Label, body: &[Stmt], repeats: bool) -> Result<()> {
        let depth = self.flow.passing.len();
        self.flow.exits.insert(label, Exit::Break(depth));
        self.flow.passing.push(Vec::new());
        self.open(head);
        if repeats {
            self.block(body, Some(Exit::Continue(depth)))?;
        } else {
            self.block(body, Some(Exit::Break(depth)))?;
            if !matches!(body.last(), Some(Stmt::Break(_))) {
                self.line("break;");
            }
        }
        self.close();
        for exit in self.flow.passing.pop().unwrap_or_default() {
            let Some((target, keyword)) = exit.parts() else {
                continue;
            };
            let flag = format!("{keyword}{target}");
            if target + 1 == depth {
                self.line(format!("if {flag} {{ {flag} = false; {keyword}; }}"));
            } else {
                self.line(format!("if {flag} {{ break; }}"));
                self.note_passing(exit);
            }
        }
        Ok(())
    }

    fn leave(&mut self, exit: Exit) {
        match exit.parts() {
            None => self.line("return;"),
            Some((target, keyword)) if target + 1 == self.flow.passing.len() => {
                self.line(format!("{keyword};"));
            }
            Some((target, keyword)) => {
                let flag = format!("{keyword}{target}");
                self.line(format!("{flag} = true;"));
                self.line("break;");
                self.note_passing(exit);
                if !self.flow.flags.contains(&flag) {
                    self.flow.flags.push(flag);
                }
            }
        }
    }

    fn note_passing(&mut self, exit: Exit) {
        if let Some(passing) = self.flow.passing.last_mut()
            && !passing.contains(&exit)
        {
            passing.push(exit);
        }
    }
}
