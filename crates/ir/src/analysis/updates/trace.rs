//! Runs one item on what is known before a launch, to see which elements it is sure to update.
//!
//! Whatever is loaded is unknown. Code that the item may or may not reach is skipped, and so are all
//! rounds of a loop but the first few. The variables that such code assigns become unknown.

use super::{Index, Updates, name_of};
use crate::analysis::Bounds;
use crate::builder::fold;
use crate::visit::{is_barrier, map_operands};
use crate::{
    Access, Constant, Counter, Input, Kernel, Label, Location, Loop, MAX_RANK, Memory, Op, Scalar,
    SiteKind, Stmt, Value,
};

const ROUNDS: usize = 2;
/// The rounds of all an item's loops together, since a deep nest has exponentially many.
const ALL_ROUNDS: usize = 32;

/// One update by one item.
pub(super) struct Touch {
    pub memory: Memory,
    pub index: Vec<usize>,
    offset: usize,
    group: Index,
    /// How many barriers the item has passed. Skipped ones count once.
    phase: usize,
    pub location: Option<Location>,
}

impl Touch {
    /// Whether nothing keeps this apart from another item's update.
    pub fn races_with(&self, other: &Self) -> bool {
        let is_unordered = match self.group == other.group {
            true => self.phase == other.phase,
            false => matches!(self.memory, Memory::Global(_)),
        };
        is_unordered
            && (self.memory, &self.index, self.offset) == (other.memory, &other.index, other.offset)
    }
}

pub(super) fn trace(
    updates: &Updates,
    kernel: &Kernel,
    bounds: &Bounds<'_>,
    item: Index,
) -> Vec<Touch> {
    let body = &updates.body;
    let mut tracer = Tracer {
        updates,
        kernel,
        bounds,
        item,
        sides: bounds.group.unwrap_or([1; MAX_RANK]),
        temps: vec![None; body.temps as usize],
        vars: (body.vars.iter().map(|ty| Some(Constant::int(*ty, 0)))).collect(),
        escaped: Vec::new(),
        checked: Vec::new(),
        phase: 0,
        rounds: 0,
        touches: Vec::new(),
    };
    let _ = tracer.block(&body.block);
    tracer.touches
}

/// Why a block was certainly left early.
enum Exit {
    Break(Label),
    /// The launch will report this by itself.
    Fault,
}

struct Tracer<'a> {
    updates: &'a Updates,
    kernel: &'a Kernel,
    bounds: &'a Bounds<'a>,
    item: Index,
    sides: Index,
    temps: Vec<Option<Constant>>,
    vars: Vec<Option<Constant>>,
    /// The labels that the item may have broken to. Nothing is certain until they have all ended.
    escaped: Vec<Label>,
    /// The arrays whose indices have been checked, with the lines, the latest last.
    checked: Vec<(&'a str, Location)>,
    phase: usize,
    rounds: usize,
    touches: Vec<Touch>,
}

impl Tracer<'_> {
    fn block(&mut self, block: &[Stmt]) -> Result<(), Exit> {
        for stmt in block {
            match self.escaped.is_empty() {
                true => self.stmt(stmt)?,
                false => self.skip(stmt),
            }
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), Exit> {
        self.phase += usize::from(is_barrier(stmt));
        match stmt {
            Stmt::Let(temp, op) => self.temps[temp.id as usize] = self.op(temp.ty, op)?,
            Stmt::Assign(var, value) => self.vars[var.id as usize] = self.value(*value),
            Stmt::Store(access, value) => {
                if self.updates.stores.contains(&(access.clone(), *value)) {
                    self.touches.extend(self.touch(access));
                }
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => match self.value(*condition) {
                Some(holds) => self.block(if holds.bits != 0 { then } else { otherwise })?,
                None => self.skip(stmt),
            },
            Stmt::Block { label, body } => {
                let outcome = self.block(body);
                self.end(*label, outcome)?;
            }
            Stmt::Loop(looped) => {
                let outcome = self.repeat(stmt, looped);
                self.end(looped.label, outcome)?;
            }
            Stmt::Break(label) => return Err(Exit::Break(*label)),
            Stmt::WideLoad(..) | Stmt::WideStore(..) => unreachable!("not in a kernel"),
            Stmt::Barrier(_) | Stmt::Print { .. } | Stmt::Shared { .. } => {}
        }
        Ok(())
    }

    /// Runs the first rounds of `looped`, which is `stmt`.
    fn repeat(&mut self, stmt: &Stmt, looped: &Loop) -> Result<(), Exit> {
        let mut range = None;
        if let Some(Counter { temp, start, end }) = looped.counter {
            let Some((start, end)) = self.value(start).zip(self.value(end)) else {
                self.skip(stmt);
                return Ok(());
            };
            range = Some((temp, start.as_int()..end.as_int()));
        }
        for round in 0.. {
            if let Some((counter, values)) = &mut range {
                let Some(value) = values.next() else { break };
                self.temps[counter.id as usize] = Some(Constant::int(counter.ty, value));
            }
            if round == ROUNDS || self.rounds == ALL_ROUNDS || !self.escaped.is_empty() {
                self.skip(stmt);
                break;
            }
            self.rounds += 1;
            self.block(&looped.body)?;
        }
        Ok(())
    }

    /// Comes to the end of the loop or block with that label.
    fn end(&mut self, label: Label, outcome: Result<(), Exit>) -> Result<(), Exit> {
        self.escaped.retain(|other| *other != label);
        match outcome {
            Err(Exit::Break(target)) if target == label => Ok(()),
            outcome => outcome,
        }
    }

    fn skip(&mut self, stmt: &Stmt) {
        let mut inside = Vec::new();
        stmt.walk(&mut |stmt| match stmt {
            Stmt::Assign(var, _) => self.vars[var.id as usize] = None,
            _ if let Some(label) = stmt.label() => inside.push(label),
            Stmt::Break(label) if !inside.contains(label) => self.escaped.push(*label),
            _ => self.phase += usize::from(is_barrier(stmt)),
        });
    }

    fn value(&self, value: Value) -> Option<Constant> {
        match value {
            Value::Constant(constant) => Some(constant),
            Value::Temp(temp) => self.temps[temp.id as usize],
        }
    }

    fn op(&mut self, ty: Scalar, op: &Op) -> Result<Option<Constant>, Exit> {
        Ok(match *op {
            // A device may round otherwise.
            _ if ty.is_float() => None,
            Op::Read(var) => self.vars[var.id as usize],
            Op::Input(input) => Some(Constant::from_bits(ty, self.input(input))),
            // One that depends on data either holds, or is an error too.
            Op::Check { site, holds, .. } => {
                if self.value(holds).is_some_and(|holds| holds.bits == 0) {
                    return Err(Exit::Fault);
                }
                let site = &self.kernel.sites[site.0 as usize];
                if let SiteKind::Index { array } = &site.kind {
                    self.checked.push((array, site.location));
                }
                Some(Constant::int(Scalar::Bool, 1))
            }
            _ if op.is_pure() => {
                let mut op = op.clone();
                map_operands(&mut op, |a| self.value(a).map_or(a, Value::Constant));
                fold(ty, &op).and_then(|result| self.value(result))
            }
            _ => None,
        })
    }

    fn input(&self, input: Input) -> u64 {
        let Bounds { start, end, .. } = self.bounds;
        let number = match input {
            Input::Argument(index) => return self.bounds.arguments[index as usize],
            Input::Shape { array, axis } => self.bounds.shapes[array as usize][axis as usize],
            Input::Start(axis) => start[axis as usize],
            Input::End(axis) => end[axis as usize],
            Input::Index(axis) => self.item[axis as usize],
            Input::Local(axis) => self.offset(axis.into()) % self.sides[axis as usize],
            Input::Group(axis) => self.group()[axis as usize],
            Input::GroupSize(axis) => self.sides[axis as usize],
            Input::GroupCount(axis) => {
                (end[axis as usize] - start[axis as usize]).div_ceil(self.sides[axis as usize])
            }
        };
        number as u64
    }

    /// How far the item is from the start of the range.
    fn offset(&self, axis: usize) -> usize {
        self.item[axis].wrapping_sub(self.bounds.start[axis])
    }

    /// An independent item is a group by itself.
    fn group(&self) -> Index {
        std::array::from_fn(|axis| self.offset(axis) / self.sides[axis].max(1))
    }

    fn touch(&self, access: &Access) -> Option<Touch> {
        let known = |value: &Value| Some(self.value(*value)?.bits as usize);
        let name = name_of(self.kernel, access.memory);
        let check = self.checked.iter().rfind(|(array, _)| *array == name);
        Some(Touch {
            memory: access.memory,
            index: access.index.iter().map(known).collect::<Option<_>>()?,
            offset: known(&access.offset)?,
            group: self.group(),
            phase: self.phase,
            location: match (check, access.memory) {
                (Some((_, location)), _) => Some(*location),
                (None, Memory::Shared(id)) => Some(self.kernel.shared[id as usize].location),
                (None, _) => None,
            },
        })
    }
}
