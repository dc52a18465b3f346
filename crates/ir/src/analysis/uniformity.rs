//! Uniformity (or divergence) analysis: finds the values that are the same for all the items of a
//! group, and so the code that they all reach together.
//!
//! ```text
//! t0: usize = group(0)    // uniform
//! t1: usize = local(0)    // varies
//! t2: bool = t1 < t0      // varies, since an operand does
//! if t2 {
//!     v0: u32 = 1         // varies from here on, since only some items set it
//!     barrier             // an error
//! }
//! ```

use super::shared::check_places;
use crate::simplify::simplify;
use crate::visit::each_use;
use crate::{
    Body, Collective, Error, Input, Kernel, Label, Location, Memory, Op, Scope, Stmt, ThreadInput,
    Value,
};

/// Checks that the whole group reaches each barrier and collective, whatever its size, and that
/// shared arrays are made outside loops and branches.
pub fn check_barriers(kernel: &Kernel) -> Result<(), Error> {
    if !kernel.cooperates {
        return Ok(());
    }
    check_places(kernel, &kernel.body.block, false)?;
    let Some(error) = Uniformity::of(kernel, &simplify(kernel.body.clone())).error else {
        return Ok(());
    };
    // Simplifying turns early exits into branches, so the code as written gives better advice.
    let as_written = Uniformity::of(kernel, &kernel.body).error;
    Err(as_written
        .filter(|other| other.location == error.location)
        .unwrap_or(error))
}

/// Why only some of a group's items may be at a place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Split {
    Branch,
    Loop,
    Exit,
}

impl Split {
    fn error(self, location: Location, what: &str) -> Error {
        let (why, mend) = match self {
            Self::Branch => (
                "it is under a condition that can differ from item to item",
                "move it out of the branch, or decide for the whole group with `item.group_any(..)`",
            ),
            Self::Loop => (
                "it is in a loop that some items can leave before others",
                "give the loop the same bounds for all items and guard the work inside it with an `if`, or loop \
                 while `item.group_any(..)` holds",
            ),
            Self::Exit => (
                "some items can skip it by an earlier `return`, `break` or `continue`",
                "guard the work instead of leaving early, as in `if item.in_range() { .. }`",
            ),
        };
        Error::at(
            location,
            format!("the whole group must reach this {what}, but {why}; {mend}"),
        )
    }
}

/// For each variable and then each private array, whether it can differ from item to item.
type Varying = Vec<bool>;

/// The result of the analysis.
pub(crate) struct Uniformity {
    /// For each loop, whether only some items may start a round.
    split: Vec<bool>,
    /// The first barrier that only some items may reach.
    pub error: Option<Error>,
}

impl Uniformity {
    /// `body` is some form of the kernel's.
    pub fn of(kernel: &Kernel, body: &Body) -> Self {
        let state = vec![false; body.vars.len() + body.privates.len()];
        let labels = body.labels as usize;
        let mut walk = Walk {
            kernel,
            first_private: body.vars.len(),
            temps: vec![false; body.temps as usize],
            heads: vec![Vec::new(); labels],
            exits: vec![Vec::new(); labels],
            ragged: vec![false; labels],
            state,
            escaped: Vec::new(),
            changed: true,
            result: Self {
                split: vec![false; labels],
                error: None,
            },
        };
        while std::mem::take(&mut walk.changed) {
            walk.state.fill(false);
            walk.result.error = None;
            walk.block(&body.block, None);
        }
        walk.result
    }

    /// Whether the whole group starts each round of that loop.
    pub fn is_uniform(&self, label: Label) -> bool {
        !self.split[label.0 as usize]
    }
}

struct Walk<'a> {
    kernel: &'a Kernel,
    first_private: usize,
    temps: Vec<bool>,
    /// By label: the state at the end of a loop's body, and at the breaks.
    heads: Vec<Varying>,
    exits: Vec<Varying>,
    /// By label: whether some items can leave the loop while others stay.
    ragged: Vec<bool>,
    state: Varying,
    /// The labels at whose ends some items are already waiting.
    escaped: Vec<Label>,
    changed: bool,
    result: Uniformity,
}

impl Walk<'_> {
    fn varies(&self, value: Value) -> bool {
        matches!(value, Value::Temp(temp) if self.temps[temp.id as usize])
    }

    fn block(&mut self, block: &[Stmt], outer: Option<Split>) {
        for stmt in block {
            let split = outer.or((!self.escaped.is_empty()).then_some(Split::Exit));
            self.stmt(stmt, split);
        }
    }

    fn stmt(&mut self, stmt: &Stmt, split: Option<Split>) {
        let mut varies = false;
        each_use(stmt, |value| varies |= self.varies(value));
        match stmt {
            Stmt::Let(temp, op) => {
                self.temps[temp.id as usize] = self.op_varies(op, varies);
                if let Op::Collective {
                    kind,
                    scope,
                    location,
                    ..
                } = op
                {
                    self.collective(*kind, *scope, *location, split);
                }
            }
            Stmt::Assign(var, _) => self.state[var.id as usize] = varies || split.is_some(),
            Stmt::Store(access, _) => {
                if let Memory::Private(id) = access.memory {
                    self.state[self.first_private + id as usize] |= varies || split.is_some();
                }
            }
            Stmt::If {
                then, otherwise, ..
            } => {
                let split = split.or(varies.then_some(Split::Branch));
                let (state, escaped) = (self.state.clone(), self.escaped.clone());
                self.block(then, split);
                let state = std::mem::replace(&mut self.state, state);
                let escaped = std::mem::replace(&mut self.escaped, escaped);
                self.block(otherwise, split);
                join(&mut self.state, &state);
                escaped.into_iter().for_each(|label| self.escape(label));
            }
            Stmt::Loop(looped) => {
                if let Some(counter) = looped.counter {
                    self.temps[counter.temp.id as usize] = varies;
                    self.ragged[looped.label.0 as usize] |= varies;
                }
                self.repeat(looped.label, &looped.body, split);
            }
            Stmt::Block { label, body } => {
                self.block(body, split);
                self.end(*label);
            }
            Stmt::Break(label) => {
                join(&mut self.exits[label.0 as usize], &self.state);
                self.state.fill(false);
                if split.is_some() {
                    self.escape(*label);
                }
            }
            Stmt::Barrier(location) => {
                self.report(split.map(|split| split.error(*location, "barrier")))
            }
            Stmt::WideLoad(..) | Stmt::WideStore(..) => unreachable!("not in a kernel"),
            Stmt::Print { .. } | Stmt::Shared { .. } => {}
        }
    }

    fn repeat(&mut self, label: Label, body: &[Stmt], split: Option<Split>) {
        let id = label.0 as usize;
        let split = split.or(self.ragged[id].then_some(Split::Loop));
        self.result.split[id] = split.is_some();
        join(&mut self.state, &self.heads[id]);
        join(&mut self.exits[id], &self.state);
        self.block(body, split);
        self.changed |= join(&mut self.heads[id], &self.state);
        if split.is_none() && !self.escaped.is_empty() {
            self.ragged[id] = true;
            self.changed = true;
        }
        self.end(label);
    }

    fn escape(&mut self, label: Label) {
        if !self.escaped.contains(&label) {
            self.escaped.push(label);
        }
    }

    fn end(&mut self, label: Label) {
        join(&mut self.state, &self.exits[label.0 as usize]);
        self.escaped.retain(|other| *other != label);
    }

    /// `operands` is whether any of them varies.
    fn op_varies(&self, op: &Op, operands: bool) -> bool {
        match op {
            Op::Read(var) => self.state[var.id as usize],
            Op::Load(access) => {
                operands
                    || match access.memory {
                        Memory::Global(id) => self.kernel.arrays[id as usize].writable,
                        Memory::Shared(_) => true,
                        Memory::Private(id) => self.state[self.first_private + id as usize],
                        Memory::Table(_) => false,
                    }
            }
            Op::Check { holds, .. } => self.varies(*holds),
            Op::Collective { kind, scope, .. } => {
                *kind == Collective::PrefixSum || *scope != Scope::Group
            }
            Op::Atomic { .. }
            | Op::CompareExchange { .. }
            | Op::Shuffle { .. }
            | Op::Input(Input::Index(_) | Input::Local(_))
            | Op::Thread(ThreadInput::Local(_)) => true,
            _ => operands,
        }
    }

    fn collective(
        &mut self,
        kind: Collective,
        scope: Scope,
        location: Location,
        split: Option<Split>,
    ) {
        if scope != Scope::Group {
            let what = "collective, even though it combines only a subgroup";
            return self.report(split.map(|split| split.error(location, what)));
        }
        self.report(
            split.map(|split| split.error(location, "collective, which is also a barrier")),
        );
        if matches!(kind, Collective::Broadcast(from) if self.varies(from)) {
            self.report(Some(Error::at(
                location,
                "the whole group must name the same item in `group_broadcast`, but this index can differ from item \
                 to item; to read from different items, use a shared array and a barrier",
            )));
        }
    }

    fn report(&mut self, error: Option<Error>) {
        self.result.error = self.result.error.take().or(error);
    }
}

/// Adds `from` to `to`, which may still be empty, and tells whether that changed it.
fn join(to: &mut Varying, from: &[bool]) -> bool {
    to.resize(to.len().max(from.len()), false);
    let mut changed = false;
    for (to, from) in to.iter_mut().zip(from) {
        changed |= *from && !*to;
        *to |= *from;
    }
    changed
}
