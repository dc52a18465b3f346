//! Race detection: finds two items of a launch that certainly update one element without an atomic.
//!
//! In `y[i] += a[[i, j]]` over `[h, w]`, items `[0, 0]` and `[0, 1]` both read `y[0]` and write it
//! back, so on a parallel device one of them is lost. A store whose value comes from a load of the
//! same element is an *update*. Where an update's index is not plainly the item's own, a few items
//! are traced with the launch's own sizes. Only two that really meet are reported, so a kernel that
//! is right is never refused. Races that depend on data go unseen.

mod trace;

use std::collections::{HashMap, HashSet};

use super::Bounds;
use super::independence::waits_on_an_atomic;
use crate::simplify::{Given, simplify_given};
use crate::visit::{Definitions, each_operand};
use crate::{
    Access, BinaryOp, Body, Error, Input, Kernel, MAX_RANK, Memory, Op, SiteId, SiteKind, SiteSet,
    Stmt, Temp, Value, Var,
};
use trace::{Touch, trace};

type Index = [usize; MAX_RANK];

/// The updates of a kernel that two items might share.
#[derive(Debug)]
pub struct Updates {
    /// Simplified, with only the checks that tell an update's line.
    body: Body,
    /// The place and the value of each one's store.
    stores: HashSet<(Access, Value)>,
}

impl Updates {
    /// `None` if no launch can have two items that share one.
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let is_written = |name: &String| {
            (kernel.arrays.iter()).any(|array| array.writable && array.name == *name)
                || kernel.shared.iter().any(|array| array.name == *name)
        };
        let tells_line = |site: &SiteId| match &kernel.sites[site.0 as usize].kind {
            SiteKind::Index { array } => is_written(array),
            _ => false,
        };
        let checks = SiteSet::checks_of(&kernel.body);
        let proved = checks.iter().filter(|site| !tells_line(site)).collect();
        let body = simplify_given(kernel.body.clone(), Given::new(None, Some(&proved)));
        let (flow, mut stores) = (Dataflow::of(&body), HashSet::new());
        body.walk(|stmt| {
            if let Stmt::Store(access, value) = stmt
                && matches!(access.memory, Memory::Global(_) | Memory::Shared(_))
                && !flow.is_own(access, kernel.rank)
                && flow.updates(access, *value)
            {
                stores.insert((access.clone(), *value));
            }
        });
        // Items that take a lock may update what they like.
        (!stores.is_empty() && !waits_on_an_atomic(&body)).then_some(Self { body, stores })
    }

    /// An error if two items of this launch update one element. It has at least one item.
    pub fn check(&self, kernel: &Kernel, bounds: &Bounds<'_>) -> Result<(), Error> {
        let mut seen: Vec<(Index, Touch)> = Vec::new();
        for item in self.samples(kernel, bounds) {
            let touches = trace(self, kernel, bounds, item);
            for touch in &touches {
                if let Some((other, _)) = seen.iter().find(|(_, other)| touch.races_with(other)) {
                    return Err(refusal(kernel, touch, [other, &item]));
                }
            }
            seen.extend(touches.into_iter().map(|touch| (item, touch)));
        }
        Ok(())
    }

    /// The first item, a middle one and the last, each with those that are likeliest to share its
    /// elements: its neighbours, its like in the next group, and one that an array's extent brings round.
    fn samples(&self, kernel: &Kernel, bounds: &Bounds<'_>) -> Vec<Index> {
        let sides = bounds.group.unwrap_or([1; MAX_RANK]);
        let groups = |axis: usize| (bounds.end[axis] - bounds.start[axis]).div_ceil(sides[axis]);
        let mut distances = vec![1, 2];
        distances.extend(&sides[..kernel.rank]);
        for (access, _) in &self.stores {
            if let Memory::Global(id) = access.memory {
                distances.extend(&bounds.shapes[id as usize][..access.index.len()]);
            }
        }
        let on_axes = |index: &dyn Fn(usize) -> usize| -> Index {
            std::array::from_fn(|axis| if axis < kernel.rank { index(axis) } else { 0 })
        };
        let middle = on_axes(&|axis| groups(axis) / 2 * sides[axis]);
        let last = on_axes(&|axis| bounds.end[axis] - bounds.start[axis] - 1);
        let mut samples = Vec::new();
        for base in [[0; MAX_RANK], middle, last] {
            samples.push(base);
            for axis in 0..kernel.rank {
                let indices = distances.iter().flat_map(|&distance| {
                    [usize::checked_add, usize::checked_sub].map(|step| step(base[axis], distance))
                });
                for index in indices.flatten() {
                    let mut item: Index = base;
                    item[axis] = index;
                    if index / sides[axis] < groups(axis) {
                        samples.push(item);
                    }
                }
            }
        }
        samples.sort_unstable();
        samples.dedup();
        let from_start =
            |item: Index| std::array::from_fn(|axis| bounds.start[axis].wrapping_add(item[axis]));
        samples.into_iter().map(from_start).collect()
    }
}

fn refusal(kernel: &Kernel, touch: &Touch, items: [&Index; 2]) -> Error {
    let [first, second] = items.map(|item| &item[..kernel.rank]);
    let (name, index) = (name_of(kernel, touch.memory), &touch.index);
    Error {
        location: touch.location,
        message: format!(
            "items {first:?} and {second:?} both update element {index:?} of `{name}`, so one \
             would overwrite the other's result; use `{name}.atomic_add(index, value)`, \
             `atomic_max`, `atomic_min` or another atomic; or, for a single result, return each \
             item's value and call `sum` or `reduce` in place of `launch`; or give each element one \
             item that loops over its values"
        ),
    }
}

fn name_of(kernel: &Kernel, memory: Memory) -> &str {
    match memory {
        Memory::Global(id) => &kernel.arrays[id as usize].name,
        Memory::Shared(id) => &kernel.shared[id as usize].name,
        Memory::Private(_) | Memory::Table(_) => "",
    }
}

/// What each value of a body may be computed from.
struct Dataflow<'a> {
    definitions: Definitions<'a>,
    assigned: HashMap<Var, Vec<Value>>,
    /// The places that are read at all.
    loaded: HashSet<&'a Access>,
}

impl<'a> Dataflow<'a> {
    fn of(body: &'a Body) -> Self {
        let (mut assigned, mut loaded) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        body.walk(|stmt| match stmt {
            Stmt::Assign(var, value) => assigned.entry(*var).or_default().push(*value),
            Stmt::Let(_, Op::Load(access)) => drop(loaded.insert(access)),
            _ => {}
        });
        Self {
            definitions: Definitions::of(body),
            assigned,
            loaded,
        }
    }

    /// Whether the index holds all of the item's own, so that no two items have the same.
    fn is_own(&self, access: &Access, rank: usize) -> bool {
        (0..rank as u8).all(|axis| {
            (access.index.iter()).any(|value| match self.definitions.get(*value) {
                Some(Op::Input(Input::Index(along))) => *along == axis,
                Some(Op::Input(Input::Local(along))) => {
                    *along == axis && matches!(access.memory, Memory::Shared(_))
                }
                _ => false,
            })
        })
    }

    /// Whether storing `value` at `access` is an update that matters if it is lost. It does not if it
    /// puts back what was read, or if every item leaves the same, as with `flag[0] |= 1`.
    fn updates(&self, access: &Access, value: Value) -> bool {
        use BinaryOp::{And, Max, Min, Or};
        let is_harmless = |ops: [BinaryOp; 2]| {
            let mut value = value;
            while let Some(&Op::Binary(op, a, b)) = self.definitions.get(value) {
                value = match ops.contains(&op) {
                    true if self.is_common(a) => b,
                    true if self.is_common(b) => a,
                    _ => return false,
                };
            }
            self.is_old(access, value)
        };
        self.loaded.contains(access)
            && !is_harmless([And, Or])
            && !is_harmless([Min, Max])
            && self.has_source(
                value,
                |op| matches!(op, Some(Op::Load(from)) if from == access),
            )
    }

    /// Whether `value` is the same for every item, as it comes from arguments and sizes alone.
    fn is_common(&self, value: Value) -> bool {
        !self.has_source(value, |op| match op {
            Some(Op::Input(Input::Index(_) | Input::Local(_) | Input::Group(_))) => true,
            op => !op.is_some_and(Op::is_pure),
        })
    }

    /// Whether `value` is just what `access` held. A checked load goes through a variable.
    fn is_old(&self, access: &Access, value: Value) -> bool {
        let is_load = |value: &Value| matches!(self.definitions.get(*value), Some(Op::Load(from)) if from == access);
        match self.definitions.get(value) {
            Some(Op::Read(var)) => (self.assigned.get(var).into_iter().flatten())
                .all(|value| is_load(value) || matches!(value, Value::Constant(_))),
            _ => is_load(&value),
        }
    }

    /// Whether `value` may be computed, through variables and pure operations, from a temporary
    /// whose operation passes `test`. A loop's counter has no operation.
    fn has_source(&self, value: Value, test: impl Fn(Option<&Op>) -> bool) -> bool {
        let (mut unread, mut seen) = (vec![value], HashSet::<Temp>::new());
        while let Some(value) = unread.pop() {
            if !matches!(value, Value::Temp(temp) if seen.insert(temp)) {
                continue;
            }
            match self.definitions.get(value) {
                op if test(op) => return true,
                Some(Op::Read(var)) => unread.extend(self.assigned.get(var).into_iter().flatten()),
                Some(op) if op.is_pure() => each_operand(op, |operand| unread.push(operand)),
                _ => {}
            }
        }
        false
    }
}
