//! Bounds check elimination: proves that checks cannot fail in one launch, from its range, shapes
//! and arguments.
//!
//! It is an abstract interpretation, which runs the kernel on intervals and widens them at loops. For
//! a range of `1..100` and an array of 100:
//!
//! ```text
//! t0: usize = index(0)                   // 1..=99
//! t1: usize = shape(g0, 0)               // 100
//! t2: usize = t0 - 1                     // 0..=98
//! t3: bool = t2 < t1                     // true
//! t4: bool = check(site0, t3; t2, t1)    // proved; with `t0 + 1` it would stay
//! ```
//!
//! A dropped check that can fail is undefined behaviour. So every step must hold for a faulted item
//! too, which carries on past its failed check and may leave any loop at the start of a round.

mod flow;
mod values;

use std::cell::Cell;

use super::interval::Interval;
use super::shared::shapes;
use crate::simplify::dead_code::{Goal, remove_dead_code};
use crate::simplify::{Given, simplify_given};
use crate::visit::{contains, each_operand, walk_mut};
use crate::{
    Body, Constant, Counter, Error, Input, Kernel, MAX_RANK, Memory, Op, Scalar, SiteSet, Stmt,
    Temp,
};

/// What is known of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Bounds<'a> {
    /// Where the range starts.
    pub start: [usize; MAX_RANK],
    /// Where it ends, exclusive, before any padding to whole groups.
    pub end: [usize; MAX_RANK],
    /// The group's size, for a kernel that [cooperates](Kernel::cooperates).
    pub group: Option<[usize; MAX_RANK]>,
    /// The shape of each array.
    pub shapes: &'a [[usize; MAX_RANK]],
    /// The bits of each argument.
    pub arguments: &'a [u64],
}

/// The part of a kernel that decides its checks.
#[derive(Debug)]
pub struct Prover {
    /// Its variables are numbered without gaps.
    body: Body,
    definitions: Vec<Definition>,
    /// By label: whether the loop assigns a variable.
    carries: Vec<bool>,
    cooperates: bool,
    group: Option<Vec<usize>>,
    checks: SiteSet,
    relevant: Vec<u32>,
}

/// Where a temporary's interval comes from.
#[derive(Clone, Debug)]
enum Definition {
    Op(Op),
    /// Something that is not followed, such as a load.
    Any(Interval),
}

impl Prover {
    /// Prepares proofs for `kernel`. If a group kernel's size is given, they hold only for that
    /// size; if not, it is taken from each [`Bounds`].
    pub fn new(kernel: &Kernel, group: Option<&[usize]>) -> Result<Self, Error> {
        let group = group.filter(|_| kernel.cooperates);
        let mut body = simplify_given(kernel.body.clone(), Given::new(group, None));
        if group.is_some() {
            shapes(kernel, &body)?;
        }
        remove_dead_code(&mut body, Goal::Checks(is_followed));
        renumber_vars(&mut body);

        let mut definitions =
            vec![Definition::Any(Interval::of(Scalar::Usize)); body.temps as usize];
        let mut carries = vec![false; body.labels as usize];
        let mut relevant = Vec::new();
        body.walk(|stmt| match stmt {
            Stmt::Let(temp, op) => {
                definitions[temp.id as usize] = define(&body, *temp, op);
                if let Op::Input(Input::Argument(index)) = op {
                    relevant.push(*index);
                }
            }
            Stmt::Loop(looped) => {
                carries[looped.label.0 as usize] =
                    contains(&looped.body, &|stmt| matches!(stmt, Stmt::Assign(..)));
                if let Some(Counter { temp, .. }) = looped.counter {
                    definitions[temp.id as usize] = Definition::Any(Interval::of(temp.ty));
                }
            }
            _ => {}
        });
        relevant.sort_unstable();
        relevant.dedup();
        Ok(Self {
            body,
            definitions,
            carries,
            cooperates: kernel.cooperates,
            group: group.map(<[usize]>::to_vec),
            checks: SiteSet::checks_of(&kernel.body),
            relevant,
        })
    }

    /// The only arguments that a proof depends on, in rising order.
    pub fn relevant_arguments(&self) -> &[u32] {
        &self.relevant
    }

    /// Sets `out` to the checks that cannot fail in such a launch. Once a thread has used this
    /// prover and `out`, it allocates nothing.
    pub fn prove(&self, bounds: &Bounds<'_>, out: &mut SiteSet) {
        thread_local! {
            static SCRATCH: Cell<Scratch> = Cell::default();
        }
        out.clone_from(&self.checks);
        // A thread that is ending may have lost its scratch already.
        let scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        let scratch = flow::run(self, bounds, scratch, out);
        let _ = SCRATCH.try_with(|cell| cell.set(scratch));
    }

    fn input(&self, bounds: &Bounds<'_>, ty: Scalar, input: Input) -> Interval {
        let axis = match input {
            Input::Argument(index) => {
                return Interval::exactly(
                    Constant::from_bits(ty, bounds.arguments[index as usize]).as_int(),
                );
            }
            Input::Shape { array, axis } => {
                return Interval::exactly(bounds.shapes[array as usize][axis as usize] as i128);
            }
            Input::Start(axis)
            | Input::End(axis)
            | Input::Index(axis)
            | Input::Local(axis)
            | Input::Group(axis)
            | Input::GroupSize(axis)
            | Input::GroupCount(axis) => axis as usize,
        };
        let (start, end) = (bounds.start[axis] as i128, bounds.end[axis] as i128);
        let side = match (&self.group, bounds.group) {
            _ if !self.cooperates => Some(1),
            (Some(group), _) => Some(group[axis]),
            (None, group) => group.map(|group| group[axis]),
        };
        // An empty range runs nothing, so any answer is right for it.
        let extent = bounds.end[axis].saturating_sub(bounds.start[axis]).max(1);
        let groups = side
            .filter(|side| *side > 0)
            .map(|side| (side as i128, extent.div_ceil(side) as i128));
        match (input, groups) {
            (Input::Start(_), _) => Interval::exactly(start),
            (Input::End(_), _) => Interval::exactly(end),
            (Input::Index(_), Some((side, count))) => {
                Interval::new(start, start + side * count - 1).wrap(ty)
            }
            (Input::Local(_), Some((side, _))) => Interval::new(0, side - 1),
            (Input::Group(_), Some((_, count))) => Interval::new(0, count - 1),
            (Input::GroupSize(_), Some((side, _))) => Interval::exactly(side),
            (Input::GroupCount(_), Some((_, count))) => Interval::exactly(count),
            _ => Interval::of(ty),
        }
    }
}

/// Whether the result's interval is worked out from those of the operands.
fn is_followed(temp: Temp, op: &Op) -> bool {
    let mut has_float = temp.ty.is_float();
    each_operand(op, |value| has_float |= value.ty().is_float());
    matches!(op, Op::Check { .. }) || (!has_float && (op.is_pure() || matches!(op, Op::Read(_))))
}

fn define(body: &Body, temp: Temp, op: &Op) -> Definition {
    if is_followed(temp, op) {
        return Definition::Op(op.clone());
    }
    if let Op::Load(access) = op
        && let Memory::Table(id) = access.memory
    {
        let values = body.tables[id as usize].values.iter();
        return Definition::Any(
            values
                .map(|value| Interval::exactly(value.as_int()))
                .fold(Interval::EMPTY, Interval::join),
        );
    }
    Definition::Any(Interval::of(temp.ty))
}

/// Leaves out the variables that are not used, since all are copied at each branch.
fn renumber_vars(body: &mut Body) {
    let mut ids = vec![None; body.vars.len()];
    body.vars.clear();
    walk_mut(&mut body.block, &mut |stmt| {
        if let Stmt::Assign(var, _) | Stmt::Let(_, Op::Read(var)) = stmt {
            var.id = *ids[var.id as usize].get_or_insert_with(|| {
                body.vars.push(var.ty);
                body.vars.len() as u32 - 1
            });
        }
    });
}

/// The memory that a proof works in.
#[derive(Default)]
struct Scratch {
    values: values::Store,
    flow: flow::Store,
}
