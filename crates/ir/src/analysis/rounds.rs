//! Loop distribution: splits a round into what any thread can do, in any order, and what the item's
//! own thread must do in order.
//!
//! ```text
//! '0: for t1: usize in 0..t0 {
//!     t2: f32 = g0[t9, t1]    // a helper's
//!     t3: f32 = exp(t2)       // a helper's, and a *term*: it is handed to the owner
//!     t4: f32 = v0            // the owner's, since `v0` comes from the round before
//!     t5: f32 = t4 + t3
//!     v0: f32 = t5
//! }
//! ```
//!
//! Were that a `max`, or a sum of integers, its grouping would not matter. Each helper would then keep
//! a *partial* result, and the owner would have nothing to do.

use std::collections::{HashMap, HashSet};
use std::ptr::from_ref;

use super::carried::{Carried, exact_fold};
use super::combinable::combines_by;
use super::formulas::{Formulas, is_total};
use super::loops::{InnerLoop, Obstacle};
use super::polynomial::Polynomials;
use super::reads::Reads;
use crate::visit::{array_access, breaks_out, contains, count, each_use, is_atomic, is_check};
use crate::{
    Access, BinaryOp, Block, Body, Counter, Kernel, Memory, Op, Scalar, Stmt, Temp, Value, Var,
};

/// The owner works out again what takes at most this many operations on the counter.
const CHEAP: u32 = 4;

/// A loop's round, in its parts. Their statements keep their names.
pub(crate) struct Split {
    pub helper: Block,
    /// In here, each term's `Let` stands for reading it.
    pub owner: Block,
    /// Stores of the owner's values that helpers carry out afterwards, with their indices.
    pub deferred: Block,
    pub terms: Vec<Temp>,
    pub partials: Vec<(Var, BinaryOp)>,
    /// The variables that helpers read, and that the loop leaves alone.
    pub constants: Vec<Var>,
    /// Whether helpers may be given rounds that no item runs.
    pub speculates: bool,
    /// Whether the loop can be left early.
    pub exits: bool,
    /// Whether helpers meet a check.
    pub checks: bool,
    pub reads: Reads,
}

impl Split {
    /// Whether helpers have nothing to do but load the terms.
    pub fn only_loads(&self) -> bool {
        let does_more = |stmt: &Stmt| match stmt {
            Stmt::Let(temp, op) => {
                op.has_effect() || (self.terms.contains(temp) && !matches!(op, Op::Load(_)))
            }
            _ => matches!(stmt, Stmt::Store(..)),
        };
        self.partials.is_empty() && self.deferred.is_empty() && !contains(&self.helper, &does_more)
    }

    /// The type of each deferred store.
    pub fn deferred_types(&self) -> impl Iterator<Item = Scalar> {
        (self.deferred.iter()).filter_map(|stmt| Some(array_access(stmt)?.1.ty))
    }
}

/// What the split reads.
pub(crate) struct Splitter<'a> {
    pub kernel: &'a Kernel,
    pub body: &'a Body,
    pub formulas: &'a Formulas<'a>,
    pub polynomials: &'a Polynomials,
}

impl Splitter<'_> {
    /// If the rounds are `pooled`, a helper knows a round's counter but not whose round it is.
    pub fn split(&self, inner: &InnerLoop<'_>, pooled: bool) -> Result<Split, Obstacle> {
        inner.obstacle.map_or(Ok(()), Err)?;
        let (round, counter) = (&inner.looped.body, inner.looped.counter);
        let counter = counter.ok_or(Obstacle::NoCounter)?;
        let exits = breaks_out(round);
        let speculates = exits || pooled;
        let carried = Carried::of(self.body, round);
        let mut partials: Vec<_> = (carried.carried.iter().filter(|_| !speculates))
            .filter_map(|var| Some((*var, exact_fold(round, *var)?)))
            .collect();
        let is_partial = |var: &&Var| partials.iter().any(|it| it.0 == **var);
        let mut inside = HashSet::from([counter.temp]);
        walk(round, |stmt| inside.extend(stmt.result()));
        let mut marks = Marks {
            splitter: self,
            dependent: self.dependent_arrays(inner, counter, &inside),
            costs: costs(round, counter, &inside),
            inside,
            pooled: pooled.then_some(inner.depth + 1),
            counter: counter.temp,
            speculates,
            vars: (carried
                .carried
                .iter()
                .filter(|var| !is_partial(var))
                .copied())
            .collect(),
            assigned: &carried.assigned,
            temps: HashSet::new(),
            stmts: HashSet::new(),
            touched: HashSet::new(),
        };
        loop {
            let before = marks.stmts.len();
            marks.touched.clear();
            marks.mark(round, false);
            if marks.stmts.len() == before {
                break;
            }
        }
        partials.retain(|(var, _)| !marks.vars.contains(var));

        let (helper, deferred) = (marks.helper(round), marks.deferred(round));
        if marks.has_ordered_access(round, &deferred) {
            return Err(Obstacle::DependentRounds);
        }
        let mut terms = Vec::new();
        let owner = marks.owner(round, &mut HashSet::new(), &mut terms);
        let has_effects = contains(&helper, &|stmt| {
            is_atomic(stmt) || matches!(stmt, Stmt::Store(..))
        });
        if terms.is_empty() && partials.is_empty() && deferred.is_empty() && !has_effects {
            return Err(Obstacle::NothingToShare);
        }
        let mut constants = Vec::new();
        walk(&helper, |stmt| match stmt {
            Stmt::Let(_, Op::Read(var)) if !carried.assigned.contains(var) => constants.push(*var),
            _ => {}
        });
        constants.sort_unstable();
        constants.dedup();
        Ok(Split {
            checks: contains(&helper, &is_check),
            reads: Reads::of(self.kernel, self.body, counter.temp, round),
            helper,
            owner,
            deferred,
            terms,
            partials,
            constants,
            speculates,
            exits,
        })
    }

    /// The arrays in which two rounds may touch one element, which one of them writes.
    fn dependent_arrays(
        &self,
        inner: &InnerLoop<'_>,
        counter: Counter,
        inside: &HashSet<Temp>,
    ) -> HashSet<u32> {
        let round = &inner.looped.body;
        let mut by_array = HashMap::<u32, Vec<(&Stmt, &Access)>>::new();
        walk(round, |stmt| {
            if let Some((array, access)) = array_access(stmt) {
                by_array.entry(array).or_default().push((stmt, access));
            }
        });
        let is_fixed = |temp: &Temp| {
            let formula = self.formulas.get(Value::Temp(*temp));
            !inside.contains(temp) || formula.is_some_and(|it| it.depth <= inner.depth)
        };
        // With such steps, an index comes round again only after more rounds than a loop can have.
        let differs_each_round = |index: Value| {
            let mut polynomial = self.polynomials.get(index);
            let step = polynomial.terms.remove(&vec![counter.temp]).unwrap_or(0);
            let most = match polynomial.is_narrow {
                true => u64::from(counter.temp.ty.size() <= 4),
                false => 1 << 16,
            };
            (1..=most).contains(&step.unsigned_abs())
                && polynomial.terms.keys().flatten().all(is_fixed)
        };
        let is_dependent = |uses: &[(&Stmt, &Access)]| {
            let loads = uses
                .iter()
                .filter(|it| matches!(it.0, Stmt::Let(_, Op::Load(_))));
            let (loads, first) = (loads.count(), uses[0].1);
            let has_own_element = first.index.iter().enumerate().any(|(axis, index)| {
                let is_same =
                    |it: &(_, &Access)| self.polynomials.are_equal(it.1.index[axis], *index);
                differs_each_round(*index) && uses.iter().all(is_same)
            });
            // After a failed check the owner runs some rounds again, and must load what they did.
            let can_repeat = loads == 0 || !contains(round, &is_check);
            loads < uses.len()
                && !(has_own_element && can_repeat && !uses.iter().any(|it| is_atomic(it.0)))
                && combines_by(self.body, uses.iter().map(|it| it.0)).is_err()
        };
        let dependent = by_array.iter().filter(|(_, uses)| is_dependent(uses));
        dependent.map(|(array, _)| *array).collect()
    }
}

fn walk<'a>(block: &'a [Stmt], mut visit: impl FnMut(&'a Stmt)) {
    block.iter().for_each(|stmt| stmt.walk(&mut visit));
}

/// For each value that follows from the counter and from what comes before the loop, the operations
/// that this takes in each round.
fn costs(round: &[Stmt], counter: Counter, inside: &HashSet<Temp>) -> HashMap<Temp, u32> {
    let mut costs = HashMap::from([(counter.temp, 1)]);
    walk(round, |stmt| {
        if let Stmt::Let(temp, op) = stmt
            && is_total(op)
        {
            let mut sum = Some(0u32);
            each_use(stmt, |value| match value {
                Value::Temp(it) if inside.contains(&it) => {
                    sum = sum.zip(costs.get(&it)).map(|(a, b)| a.saturating_add(*b));
                }
                _ => {}
            });
            let own = match op {
                Op::Unary(..) | Op::Binary(..) if temp.ty.is_float() => CHEAP,
                _ => 1,
            };
            costs.extend(sum.map(|sum| (*temp, sum.saturating_add(own * sum.min(1)))));
        }
    });
    costs
}

/// What is *ordered*: what the owner must do itself.
struct Marks<'a> {
    splitter: &'a Splitter<'a>,
    dependent: HashSet<u32>,
    costs: HashMap<Temp, u32>,
    /// The temporaries that the loop defines.
    inside: HashSet<Temp>,
    /// The loop's depth, if its rounds are pooled.
    pooled: Option<u32>,
    counter: Temp,
    speculates: bool,
    assigned: &'a HashSet<Var>,
    vars: HashSet<Var>,
    temps: HashSet<Temp>,
    stmts: HashSet<*const Stmt>,
    /// The writable arrays that the owner has touched so far in this round.
    touched: HashSet<u32>,
}

impl Marks<'_> {
    fn is_ordered(&self, stmt: &Stmt) -> bool {
        self.stmts.contains(&from_ref(stmt))
    }

    fn is_owners(&self, value: Value) -> bool {
        let Value::Temp(temp) = value else {
            return false;
        };
        let formulas = self.splitter.formulas;
        let comes_from_item = match self.inside.contains(&temp) {
            true => temp != self.counter && formulas.index_axis(value).is_some(),
            false => !formulas.is_uniform(value, self.pooled.unwrap_or(0)),
        };
        self.temps.contains(&temp) || (self.pooled.is_some() && comes_from_item)
    }

    fn mark(&mut self, block: &[Stmt], is_inside_ordered: bool) {
        for stmt in block {
            let mut ordered = is_inside_ordered || self.is_ordered(stmt) || self.must_wait(stmt);
            each_use(stmt, |value| ordered |= self.is_owners(value));
            ordered |= (stmt.result()).is_some_and(|temp| self.is_owners(Value::Temp(temp)));
            if ordered {
                self.stmts.insert(from_ref(stmt));
                self.temps.extend(stmt.result());
                self.touched.extend(array_access(stmt).map(|it| it.0));
                if let Stmt::Assign(var, _) | Stmt::Let(_, Op::Read(var)) = stmt
                    && self.assigned.contains(var)
                {
                    self.vars.insert(*var);
                }
            }
            stmt.blocks().for_each(|inner| self.mark(inner, ordered));
        }
    }

    /// Whether `stmt` is ordered whatever its operands are.
    fn must_wait(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Assign(var, _) => self.vars.contains(var),
            Stmt::Let(_, Op::Read(var)) => {
                self.vars.contains(var) || (self.pooled.is_some() && !self.assigned.contains(var))
            }
            Stmt::Let(_, Op::Load(access) | Op::Atomic { access, .. }) | Stmt::Store(access, _) => {
                // Only an index is tested before a speculative load.
                let is_risky = self.speculates && access.offset.as_int().is_none();
                match access.memory {
                    Memory::Global(array)
                        if self.splitter.kernel.arrays[array as usize].writable =>
                    {
                        self.speculates
                            || self.dependent.contains(&array)
                            || self.touched.contains(&array)
                    }
                    Memory::Global(_) | Memory::Table(_) => is_risky,
                    Memory::Private(_) | Memory::Shared(_) => true,
                }
            }
            Stmt::Let(_, Op::Check { .. }) | Stmt::If { .. } => false,
            Stmt::Let(_, op) => !is_total(op) && (self.speculates || !op.is_pure()),
            // A term has one place for each round, so none can come out of an inner loop.
            Stmt::Loop(_) | Stmt::Block { .. } => {
                let is_ordered =
                    |inner: &Stmt| self.is_ordered(inner) && !matches!(inner, Stmt::Break(_));
                breaks_out(std::slice::from_ref(stmt))
                    || stmt.blocks().any(|inner| contains(inner, &is_ordered))
            }
            Stmt::Break(_) => false,
            _ => true,
        }
    }

    /// Whether it leaves the loop itself.
    fn is_exit(stmt: &Stmt) -> bool {
        matches!(stmt, Stmt::Break(_))
    }

    fn helper(&self, block: &[Stmt]) -> Block {
        let kept = block
            .iter()
            .filter(|stmt| !self.is_ordered(stmt) && !Self::is_exit(stmt));
        let slice = |stmt: &Stmt| match stmt {
            Stmt::If {
                condition,
                then,
                otherwise,
            } => Stmt::If {
                condition: *condition,
                then: self.helper(then),
                otherwise: self.helper(otherwise),
            },
            _ => stmt.clone(),
        };
        kept.map(slice).collect()
    }

    /// Goes backwards, so that `needed` has what later statements use.
    fn owner(&self, block: &[Stmt], needed: &mut HashSet<Value>, terms: &mut Vec<Temp>) -> Block {
        let mut kept = Vec::new();
        for stmt in block.iter().rev() {
            let stmt = match stmt {
                _ if self.is_ordered(stmt) || Self::is_exit(stmt) => {
                    stmt.walk(&mut |inner| each_use(inner, |value| _ = needed.insert(value)));
                    stmt.clone()
                }
                Stmt::Let(temp, _) if needed.contains(&Value::Temp(*temp)) => {
                    match self.costs.get(temp) {
                        Some(..=CHEAP) => each_use(stmt, |value| _ = needed.insert(value)),
                        _ => terms.push(*temp),
                    }
                    stmt.clone()
                }
                Stmt::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    let [then, otherwise] =
                        [then, otherwise].map(|side| self.owner(side, needed, terms));
                    if then.is_empty() && otherwise.is_empty() {
                        continue;
                    }
                    needed.insert(*condition);
                    Stmt::If {
                        condition: *condition,
                        then,
                        otherwise,
                    }
                }
                _ => continue,
            };
            kept.push(stmt);
        }
        kept.reverse();
        kept
    }

    /// A store can be put off if each round makes it, at an index that needs no load, and it is the
    /// round's last access to an array in which rounds keep apart.
    fn deferred(&self, round: &[Stmt]) -> Block {
        let is_known = |value: &Value| match value {
            Value::Temp(temp) => !self.inside.contains(temp) || self.costs.contains_key(temp),
            Value::Constant(_) => true,
        };
        let can_defer = |at: usize| match (&round[at], array_access(&round[at])) {
            (Stmt::Store(..), Some((array, access))) => {
                let touches = |stmt: &Stmt| array_access(stmt).is_some_and(|it| it.0 == array);
                self.is_ordered(&round[at])
                    && !(self.speculates || self.dependent.contains(&array))
                    && access.index.iter().chain([&access.offset]).all(is_known)
                    && !contains(&round[at + 1..], &touches)
                    && count(round, |stmt| *stmt == round[at]) == 1
            }
            _ => false,
        };
        if !(0..round.len()).any(can_defer) {
            return Vec::new();
        }
        let is_index =
            |at: usize| matches!(&round[at], Stmt::Let(it, _) if self.costs.contains_key(it));
        let kept = (0..round.len()).filter(|&at| can_defer(at) || is_index(at));
        kept.map(|at| round[at].clone()).collect()
    }

    /// Whether the owner would wait for memory in most rounds. Under a condition of its own, as when
    /// it has found a better candidate, it seldom does.
    fn has_ordered_access(&self, block: &[Stmt], deferred: &[Stmt]) -> bool {
        block.iter().any(|stmt| match stmt {
            Stmt::If { .. } if self.is_ordered(stmt) => false,
            _ if array_access(stmt).is_some() => {
                self.is_ordered(stmt)
                    && !deferred.contains(stmt)
                    && !block.iter().any(Self::is_exit)
            }
            _ => (stmt.blocks()).any(|inner| self.has_ordered_access(inner, deferred)),
        })
    }
}
