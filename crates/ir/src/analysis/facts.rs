//! What the launcher's model needs to know of a kernel, above all which accesses coalesce. In a loop
//! of a matrix product, where `t0` and `t1` are the item's index and `t2` is the counter:
//!
//! ```text
//! t3: f32 = g0[t0, t2]    // steps: [Strided, Same], so items along axis 1 share it
//! t4: f32 = g1[t2, t1]    // steps: [Same, Adjacent], so items along axis 0 share it
//! ```

use super::independence::{can_coarsen, may_wait, own_arrays};
use super::stride::{Step, Stride, Strides};
use crate::simplify::{Given, simplify_keeping_dead_code, without_checks};
use crate::visit::{array_access, breaks_out, contains, is_atomic};
use crate::{BinaryOp, Counter, Kernel, Loop, MAX_RANK, Op, Stmt, UnaryOp};

/// A nest of loops is long if it runs more often than this.
pub(super) const SHORT_LOOP: u64 = 32;
/// How often a loop is taken to run if that is not a constant.
const ASSUMED_TRIPS: u64 = 64;

/// One place where a kernel reads or writes one of its arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessPattern {
    /// Its index in [`Kernel::arrays`].
    pub array: u32,
    /// The bytes of the scalar.
    pub size: u32,
    /// Whether it is a store or an atomic update.
    pub is_store: bool,
    /// How many loops are around it.
    pub loop_depth: u32,
    /// How often an item makes it, counted as for [`Facts::work`].
    pub runs: u64,
    /// For each axis of the range. Those past its rank have [`Step::Same`].
    pub steps: [Step; MAX_RANK],
}

/// What holds for a kernel at every launch. The first four are certain, and the rest estimates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// Whether every writable array is accessed only at the item's own index, and never atomically.
    pub own_index: bool,
    /// For each array, whether it is updated atomically.
    pub atomic: Vec<bool>,
    /// Whether a thread may run several items.
    pub can_coarsen: bool,
    /// Whether an item may wait for another, as for a lock or a flag.
    pub may_wait: bool,
    /// The accesses to its arrays, in order.
    pub accesses: Vec<AccessPattern>,
    /// Roughly, the operations of one item. A loop of unknown length counts 64 times.
    pub work: u64,
    /// Whether a nest of loops may run more than 32 times.
    pub has_long_loop: bool,
    /// Whether a loop may run longer for some items than for their neighbours.
    pub has_divergent_loop: bool,
    /// For each axis, whether a thread's items along it share loads inside a loop.
    pub shares_loads: [bool; MAX_RANK],
}

impl Facts {
    /// Studies a kernel as it was lowered.
    pub fn of(kernel: &Kernel) -> Self {
        let mut atomic = vec![false; kernel.arrays.len()];
        kernel.body.walk(|stmt| {
            if let Some((array, _)) = array_access(stmt) {
                atomic[array as usize] |= is_atomic(stmt);
            }
        });
        // Unused loads stay in here, since native code still does them.
        let body = simplify_keeping_dead_code(kernel.body.clone(), Given::default());
        let own = own_arrays(kernel, &body);

        let (body, can_coarsen) = (without_checks(body), can_coarsen(kernel));
        let mut survey = Survey {
            kernel,
            strides: (0..kernel.rank as u8)
                .map(|axis| Strides::along(&body, axis))
                .collect(),
            facts: Self {
                own_index: kernel
                    .arrays
                    .iter()
                    .zip(own)
                    .all(|(array, own)| own || !array.writable),
                atomic,
                can_coarsen,
                may_wait: !can_coarsen && may_wait(kernel),
                ..Self::default()
            },
        };
        survey.block(
            &body.block,
            Nest {
                depth: 0,
                runs: 1,
                jammed: [true; MAX_RANK],
            },
        );
        survey.facts
    }
}

/// The loops around a statement.
#[derive(Clone, Copy)]
struct Nest {
    depth: u32,
    runs: u64,
    /// For each axis, whether a thread's items along it go through them together.
    jammed: [bool; MAX_RANK],
}

struct Survey<'a> {
    kernel: &'a Kernel,
    strides: Vec<Strides>,
    facts: Facts,
}

impl Survey<'_> {
    fn block(&mut self, block: &[Stmt], nest: Nest) {
        for stmt in block {
            self.facts.work = self
                .facts
                .work
                .saturating_add(cost(stmt).saturating_mul(nest.runs));
            self.access(stmt, nest);
            let mut inner = nest;
            if let Stmt::Loop(looped) = stmt {
                inner.depth += 1;
                inner.runs = nest
                    .runs
                    .saturating_mul(looped.trips().unwrap_or(ASSUMED_TRIPS));
                self.facts.has_long_loop |= inner.runs > SHORT_LOOP;
                self.facts.has_divergent_loop |= self
                    .strides
                    .iter()
                    .any(|strides| is_divergent(looped, strides));
            }
            for (jammed, strides) in inner.jammed.iter_mut().zip(&self.strides) {
                *jammed &= match stmt {
                    Stmt::Loop(looped) if let Some(Counter { start, end, .. }) = looped.counter => {
                        strides.of(start).max(strides.of(end)) == Stride::Flat
                            && !breaks_out(&looped.body)
                    }
                    _ => matches!(stmt, Stmt::If { .. }),
                };
            }
            stmt.blocks().for_each(|block| self.block(block, inner));
        }
    }

    fn access(&mut self, stmt: &Stmt, nest: Nest) {
        let Some((array, access)) = array_access(stmt) else {
            return;
        };
        let is_store = !matches!(stmt, Stmt::Let(_, Op::Load(_)));
        // A load at a constant index is made once, before its loop.
        let moves = access.index.iter().any(|it| it.as_int().is_none());
        let is_repeated = !is_store && nest.depth > 0 && moves;
        let mut steps = [Step::Same; MAX_RANK];
        for (axis, strides) in self.strides.iter().enumerate() {
            steps[axis] = Step::of(access, strides);
            let is_shared = is_repeated && nest.jammed[axis] && steps[axis] == Step::Same;
            self.facts.shares_loads[axis] |= is_shared && !self.kernel.sees_group;
        }
        self.facts.accesses.push(AccessPattern {
            array,
            size: access.ty.size(),
            is_store,
            loop_depth: nest.depth,
            runs: nest.runs,
            steps,
        });
    }
}

fn is_divergent(Loop { counter, body, .. }: &Loop, strides: &Strides) -> bool {
    let has_ragged_bounds = counter.is_some_and(|Counter { start, end, .. }| {
        strides.of(start) != strides.of(end) || strides.of(end) == Stride::Unknown
    });
    has_ragged_bounds
        || (breaks_out(body)
            && contains(body, &|stmt| {
                matches!(stmt, Stmt::If { condition, .. } if strides.of(*condition) != Stride::Flat)
                    && stmt.blocks().any(|side| breaks_out(side))
            }))
}

/// Roughly, the instructions of the statement itself.
pub(crate) fn cost(stmt: &Stmt) -> u64 {
    use UnaryOp::{
        Abs, Ceil, CountOnes, Floor, LeadingZeros, Neg, Not, ReverseBits, TrailingZeros, Trunc,
    };
    match stmt {
        Stmt::Assign(..) | Stmt::Let(_, Op::Read(_) | Op::Input(_) | Op::Within { .. }) => 0,
        Stmt::Let(_, Op::Unary(Neg | Not | Abs | Floor | Ceil | Trunc, _)) => 1,
        Stmt::Let(_, Op::Unary(CountOnes | LeadingZeros | TrailingZeros | ReverseBits, _)) => 1,
        Stmt::Let(_, Op::Unary(..) | Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..)) => 8,
        Stmt::Let(_, Op::Binary(BinaryOp::Pow | BinaryOp::Atan2 | BinaryOp::Hypot, ..)) => 24,
        _ => 1,
    }
}
