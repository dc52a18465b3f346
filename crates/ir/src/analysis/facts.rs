//! What the launcher's model needs to know of a kernel.

use super::SiteSet;
use super::slope::{Slope, Slopes};
use super::waiting::may_wait;
use crate::passes::forward::forward;
use crate::passes::operands::{Definitions, breaks_out, contains, is_atomic, trips};
use crate::passes::structure::structure;
use crate::passes::{Given, access_of, simplify_given};
use crate::{
    Access, BinaryOp, Body, Input, Kernel, MAX_RANK, Memory, Op, Private, Stmt, UnaryOp, Value,
};

/// The most elements by which an adjacent access moves.
const ADJACENT: u64 = 4;
/// A nest of loops is long if it runs more often than this.
pub(super) const SHORT_LOOP: u64 = 32;
/// How often a loop is taken to run if that is not a constant.
const ASSUMED_TRIPS: u64 = 64;

/// How an access moves from one item to the next along an axis of the range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    /// Not at all.
    Same,
    /// By a few elements along the array's last axis.
    Adjacent,
    /// Regularly, but further.
    Strided,
    /// In a way that depends on data, or is too involved to tell: a gather or a scatter.
    Unknown,
}

impl Step {
    pub(super) fn of(access: &Access, slopes: &Slopes) -> Self {
        let axes = access.index.iter().rev().enumerate();
        let steps = axes.map(|(from_last, value)| match slopes.of(*value) {
            Slope::Flat => Self::Same,
            Slope::Slow => Self::Adjacent,
            Slope::By(..=ADJACENT) if from_last == 0 => Self::Adjacent,
            Slope::By(_) | Slope::Far => Self::Strided,
            Slope::Unknown => Self::Unknown,
        });
        steps.max().unwrap_or(Self::Same)
    }
}

/// One place where a kernel reads or writes one of its arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessPattern {
    /// Its place in [`Kernel::arrays`].
    pub array: u32,
    /// The bytes of the scalar.
    pub size: u32,
    /// Whether it is a store or an atomic update.
    pub is_store: bool,
    /// How many loops are around it.
    pub loop_depth: u32,
    /// For each axis of the range. Those past its rank have [`Step::Same`].
    pub steps: [Step; MAX_RANK],
}

/// What holds for a kernel at every launch. The first three are certain, and the rest estimates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    /// Whether every writable array is accessed only at the item's own index, and never atomically.
    pub own_index: bool,
    /// For each array, whether it is updated atomically.
    pub atomic: Vec<bool>,
    /// Whether a thread may run several items.
    pub mergeable: bool,
    /// The accesses to its arrays, in order.
    pub accesses: Vec<AccessPattern>,
    /// Roughly, the operations of one item. A loop of unknown length counts 64 times.
    pub work: u64,
    /// Whether a nest of loops may run more than 32 times.
    pub has_long_loop: bool,
    /// Whether a loop may run longer for some items than for their neighbours.
    pub has_divergent_loop: bool,
    /// For each axis, whether items that are merged along it share loads inside a loop.
    pub shares_loads: [bool; MAX_RANK],
}

impl Facts {
    /// Studies a kernel as it was lowered.
    pub fn of(kernel: &Kernel) -> Self {
        let mut atomic = vec![false; kernel.arrays.len()];
        kernel.body.walk(|stmt| {
            if let Some(Access {
                memory: Memory::Global(id),
                ..
            }) = access_of(stmt)
            {
                atomic[*id as usize] |= is_atomic(stmt);
            }
        });
        // Unused loads stay in here, since native code still does them.
        let mut body = kernel.body.clone();
        structure(&mut body.block, &[]);
        let body = forward(&body, Given::default());
        let own = own_arrays(kernel, &body);

        let body = without_checks(body);
        let mut survey = Survey {
            kernel,
            slopes: (0..kernel.rank as u8)
                .map(|axis| Slopes::along(&body, axis))
                .collect(),
            facts: Self {
                own_index: kernel
                    .arrays
                    .iter()
                    .zip(own)
                    .all(|(array, own)| own || !array.writable),
                atomic,
                mergeable: is_mergeable(kernel),
                accesses: Vec::new(),
                work: 0,
                has_long_loop: false,
                has_divergent_loop: false,
                shares_loads: [false; MAX_RANK],
            },
        };
        survey.block(
            &body.block,
            Place {
                depth: 0,
                runs: 1,
                jammed: [true; MAX_RANK],
            },
        );
        survey.facts
    }
}

/// `body` simplified, as if no check could fail.
pub(super) fn without_checks(body: Body) -> Body {
    let checks = SiteSet::checks_of(&body);
    let given = Given {
        proved: Some(&checks),
        ..Given::default()
    };
    simplify_given(body, given)
}

/// Items that wait for each other need their own threads, and prints should not interleave. Each of
/// a thread's items has its own private arrays, which must not add up to more than a device has.
pub(crate) fn is_mergeable(kernel: &Kernel) -> bool {
    const MOST_PRIVATE_WORDS: u32 = 128;
    let words = |private: Private| {
        private
            .len
            .saturating_mul(1 + u32::from(private.ty.size() > 4))
    };
    let privates = kernel.body.privates_in_use().map(words);
    !kernel.grouped
        && privates.fold(0, u32::saturating_add) <= MOST_PRIVATE_WORDS
        && !contains(&kernel.body.block, &|stmt| {
            matches!(stmt, Stmt::Print { .. })
        })
        && !may_wait(kernel)
}

/// For each array, whether `body` accesses it only at the item's own index, and never atomically.
pub(crate) fn own_arrays(kernel: &Kernel, body: &Body) -> Vec<bool> {
    let definitions = Definitions::of(body);
    let mut own = vec![true; kernel.arrays.len()];
    body.walk(|stmt| {
        if let Some(Access {
            memory: Memory::Global(id),
            index,
            ..
        }) = access_of(stmt)
        {
            let is_own = |(axis, value): (u8, &Value)| {
                definitions.get(*value) == Some(&Op::Input(Input::Index(axis)))
            };
            own[*id as usize] &=
                !is_atomic(stmt) && index.len() == kernel.rank && (0..).zip(index).all(is_own);
        }
    });
    own
}

/// The loops around a statement.
#[derive(Clone, Copy)]
struct Place {
    depth: u32,
    runs: u64,
    /// For each axis, whether items that are merged along it go through them together.
    jammed: [bool; MAX_RANK],
}

struct Survey<'a> {
    kernel: &'a Kernel,
    slopes: Vec<Slopes>,
    facts: Facts,
}

impl Survey<'_> {
    fn block(&mut self, block: &[Stmt], place: Place) {
        for stmt in block {
            self.facts.work = self
                .facts
                .work
                .saturating_add(cost(stmt).saturating_mul(place.runs));
            if let Some(access) = access_of(stmt) {
                self.access(access, !matches!(stmt, Stmt::Let(_, Op::Load(_))), place);
            }
            let mut inner = place;
            if let Stmt::Loop { body, .. } | Stmt::For { body, .. } = stmt {
                inner.depth += 1;
                inner.runs = place
                    .runs
                    .saturating_mul(trips(stmt).unwrap_or(ASSUMED_TRIPS));
                self.facts.has_long_loop |= inner.runs > SHORT_LOOP;
                self.facts.has_divergent_loop |= self
                    .slopes
                    .iter()
                    .any(|slopes| is_divergent(stmt, body, slopes));
            }
            for (jammed, slopes) in inner.jammed.iter_mut().zip(&self.slopes) {
                *jammed &= match stmt {
                    Stmt::For {
                        start, end, body, ..
                    } => slopes.of(*start).max(slopes.of(*end)) == Slope::Flat && !breaks_out(body),
                    _ => matches!(stmt, Stmt::If { .. }),
                };
            }
            stmt.blocks().for_each(|block| self.block(block, inner));
        }
    }

    fn access(&mut self, access: &Access, is_store: bool, place: Place) {
        let Memory::Global(array) = access.memory else {
            return;
        };
        let mut steps = [Step::Same; MAX_RANK];
        for (axis, slopes) in self.slopes.iter().enumerate() {
            steps[axis] = Step::of(access, slopes);
            let is_shared =
                !is_store && place.depth > 0 && place.jammed[axis] && steps[axis] == Step::Same;
            self.facts.shares_loads[axis] |= is_shared && !self.kernel.grouped;
        }
        self.facts.accesses.push(AccessPattern {
            array,
            size: access.ty.size(),
            is_store,
            loop_depth: place.depth,
            steps,
        });
    }
}

fn is_divergent(stmt: &Stmt, body: &[Stmt], slopes: &Slopes) -> bool {
    let has_ragged_bounds = matches!(stmt, Stmt::For { start, end, .. }
        if slopes.of(*start) != slopes.of(*end) || slopes.of(*end) == Slope::Unknown);
    has_ragged_bounds
        || (breaks_out(body)
            && contains(body, &|stmt| {
                matches!(stmt, Stmt::If { condition, .. } if slopes.of(*condition) != Slope::Flat)
                    && stmt.blocks().any(|side| breaks_out(side))
            }))
}

/// Roughly, the instructions of the statement itself.
fn cost(stmt: &Stmt) -> u64 {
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
