//! Has a group run its loops together, for [staging](super::stage) and [spreading](super::spread).
//!
//! Every thread must reach their barriers, though its item may be past the range or in another branch.
//! So a branch around such a loop becomes a *mask*, which guards the statements on either side:
//!
//! ```text
//! if t1 {                  =>  t2: bool = in_range & t1
//!     v0: f32 = g0[t0]         if group_or(t2) {
//!     for .. { .. }                if t2 { v0: f32 = g0[t0] }
//!     g1[t0]: f32 = v0             (the loop, for the items where t2 holds)
//! }                                if t2 { g1[t0]: f32 = v0 }
//!                              }
//! ```
//!
//! Under its mask an item does just what it did before, so the proofs about it still hold. All other
//! work is either harmless, or tests its own indices against the array's shape.

use std::collections::{HashMap, HashSet};
use std::slice::from_ref;

use super::scratch::Scratch;
use super::spread::SpreadLoop;
use super::stage::{StagedLoop, Tiles};
use super::team::{Team, any};
use crate::analysis::carried::Carried;
use crate::analysis::footprint::Footprints;
use crate::analysis::formulas::Formulas;
use crate::analysis::loops::inner_loops;
use crate::analysis::polynomial::Polynomials;
use crate::analysis::rounds::Splitter;
use crate::rewrite::Rewriter;
use crate::visit::{assigned, contains, each_use, is_loop};
use crate::{Body, Input, Kernel, Known, Label, Loop, Op, Scalar, Schedule, Stmt, Value};

/// An item's code in a group whose threads all run it, in range or not.
pub(crate) struct Cooperating {
    pub body: Body,
    /// The labels of the blocks that a thread runs once, however many items it has.
    pub once: Vec<Label>,
    /// The registers to allow a thread, if that is not left to the device's compiler.
    pub registers: Option<u32>,
}

/// `None` if the schedule leaves each thread to itself.
pub(crate) fn cooperate(
    kernel: &Kernel,
    body: &Body,
    (schedule, known, wide): (&Schedule, &Known, bool),
    scratch: &mut Scratch,
) -> Option<Cooperating> {
    let (formulas, polynomials) = (&Formulas::of(body), &Polynomials::of(body));
    let footprints = Footprints {
        kernel,
        body,
        formulas,
        polynomials,
        wide,
    };
    let splitter = Splitter {
        kernel,
        body,
        formulas,
        polynomials,
    };
    let team = Team {
        schedule,
        known,
        rank: kernel.rank,
        index_type: if wide { Scalar::Usize } else { Scalar::U32 },
        formulas,
        once: Vec::new(),
    };
    let (mut loops, mut state) = (HashMap::new(), 0);
    for inner in inner_loops(body, formulas) {
        let staged = |scratch: &mut Scratch, must_be_harmless: bool| {
            StagedLoop::new(&inner, &footprints, must_be_harmless, &team, scratch).map(Way::Staged)
        };
        let spread = |scratch: &mut Scratch| {
            SpreadLoop::new(&inner, &splitter, &team, scratch).map(|it| Way::Spread(it.into()))
        };
        let is_even = inner.is_even(formulas);
        let way = match schedule.spread {
            1 => staged(scratch, false).or_else(|| (!is_even).then(|| spread(scratch))?),
            // Helpers that would only load do that better by boxes: a tile ahead, and once for all items.
            _ => match splitter.split(&inner, false) {
                Ok(split) if is_even && split.only_loads() => {
                    staged(scratch, true).or_else(|| spread(scratch))
                }
                Ok(_) => spread(scratch),
                Err(_) => staged(scratch, false),
            },
        };
        if matches!(way, Some(Way::Staged(_))) {
            state = state.max(Carried::of(body, &inner.looped.body).bytes());
        }
        loops.extend(way.map(|way| (inner.looped.label, way)));
    }
    // Beside a long loop, the other accesses are too few to be worth the room.
    let tiles = match loops.is_empty() && schedule.spread == 1 {
        true => Tiles::of_kernel(&footprints, &team, scratch)?,
        false => Tiles::default(),
    };

    let mut r = Rewriter::new(body);
    let mut lift = Lift {
        team,
        loops: &loops,
        tiles: &tiles,
    };
    tiles.fetch_all(&mut lift.team, &mut r);
    let mask = lift.live(&mut r);
    lift.block(&mut r, &body.block, mask);
    tiles.flush_all(&mut lift.team, &mut r);
    Some(Cooperating {
        body: r.out.finish(),
        once: lift.team.once,
        registers: registers(state * schedule.items_per_thread() as u32 / 4, schedule)
            .or(lone_owners_registers(schedule)),
    })
}

/// Left alone, a compiler gives a thread that carries many words all the registers that it can use, and
/// then a multiprocessor has no second group to run while the first waits at a barrier.
fn registers(carried: u32, schedule: &Schedule) -> Option<u32> {
    const MANY: u32 = 32;
    /// For one round's operands, the next tile, and addresses.
    const BESIDES: u32 = 64;
    /// Those of a thread and of a multiprocessor, on NVIDIA's GPUs.
    const MOST: (u32, usize) = (255, 1 << 16);
    let each = carried + BESIDES;
    (carried >= MANY && each <= MOST.0 && each as usize * schedule.threads() <= MOST.1)
        .then_some(each)
}

/// Nothing hides the wait for shared memory of a group's only owner, so its loads must run far ahead.
/// Left alone, NVIDIA's assembler may save registers instead, which doubles the time.
fn lone_owners_registers(schedule: &Schedule) -> Option<u32> {
    const AMPLE: u32 = 128;
    let threads = schedule.threads();
    (threads > 1 && schedule.spread as usize == threads && threads <= 512).then_some(AMPLE)
}

/// Sets the variables that `stmts` start with a constant, such as a sum's `-0.0`, in every thread. Set
/// only under a guard, one would hold a register from there on. They are all zero to begin with.
fn start_variables(r: &mut Rewriter<'_>, stmts: &[Stmt]) {
    for (at, stmt) in stmts.iter().enumerate() {
        if let Stmt::Assign(var, Value::Constant(start)) = stmt
            && start.bits != 0
            && !contains(
                &stmts[..at],
                &|it| matches!(it, Stmt::Let(_, Op::Read(read)) if read == var),
            )
        {
            let var = r.var(*var);
            r.out.assign(var, Value::Constant(*start));
        }
    }
}

enum Way {
    Staged(StagedLoop),
    Spread(Box<SpreadLoop>),
}

/// Which items are at a place.
#[derive(Clone, Copy)]
struct Mask<'a> {
    is_active: Value,
    /// The innermost branch around it that only some items take.
    branch: Option<&'a [Stmt]>,
}

struct Lift<'a> {
    team: Team<'a>,
    loops: &'a HashMap<Label, Way>,
    tiles: &'a Tiles,
}

impl<'a> Lift<'a> {
    /// The threads that own an item in the range.
    fn live(&self, r: &mut Rewriter<'_>) -> Mask<'a> {
        let (team, mut is_active) = (&self.team, Value::bool(true));
        if team.schedule.spread > 1 {
            let owners = Value::u32(team.threads() / team.schedule.spread);
            let thread = team.thread(&mut r.out);
            is_active = r.out.less(thread, owners);
        }
        for axis in 0..team.rank {
            let index = r.out.size(Input::Index(axis as u8));
            let inside = team.is_in_range(&mut r.out, axis, index);
            is_active = r.out.and(is_active, inside);
        }
        Mask {
            is_active,
            branch: None,
        }
    }

    fn needs_group(&self, block: &[Stmt]) -> bool {
        contains(block, &|stmt| {
            (stmt.label()).is_some_and(|label| self.loops.contains_key(&label))
        })
    }

    fn block(&mut self, r: &mut Rewriter<'_>, mut block: &'a [Stmt], mask: Mask<'a>) {
        // An item past the range may run what is harmless, as nothing sees its variables. That spares
        // a thread with several items the guard around each.
        let may_run = mask.branch.is_none() && self.team.schedule.spread == 1;
        let tiles = self.tiles;
        let is_free = |stmt: &Stmt| may_run && tiles.is_harmless(from_ref(stmt));
        while let Some(stmt) = block.first() {
            let mut len = 1;
            if self.needs_group(from_ref(stmt)) {
                self.together(r, stmt, mask);
            } else if is_free(stmt) {
                r.inline(&mut tiles.pass(None), from_ref(stmt));
            } else {
                let ends = |stmt: &Stmt| {
                    let stmts = from_ref(stmt);
                    self.needs_group(stmts) || (contains(stmts, &is_loop) && is_free(stmt))
                };
                len = block.iter().position(ends).unwrap_or(block.len());
                if may_run {
                    start_variables(r, &block[..len]);
                }
                self.guarded(r, block.split_at(len), mask.is_active);
            }
            block = &block[len..];
        }
    }

    /// Writes `stmts` under a guard, and brings out what `later` statements use.
    fn guarded(&self, r: &mut Rewriter<'_>, (stmts, later): (&[Stmt], &[Stmt]), guard: Value) {
        let mut used = HashSet::new();
        for stmt in later {
            stmt.walk(&mut |stmt| each_use(stmt, |value| _ = used.insert(value)));
        }
        let formulas = self.team.formulas;
        let results = stmts.iter().filter_map(Stmt::result);
        let (known, others): (Vec<_>, Vec<_>) = results
            .filter(|temp| used.contains(&Value::Temp(*temp)))
            .partition(|temp| formulas.get(Value::Temp(*temp)).is_some());
        let vars: Vec<_> = others.iter().map(|temp| r.out.var(temp.ty)).collect();
        let then = r.block(|r| {
            r.inline(&mut self.tiles.pass(None), stmts);
            for (temp, var) in others.iter().zip(&vars) {
                r.out.assign(*var, r.value(Value::Temp(*temp)));
            }
        });
        r.out.branch(guard, then, Vec::new());
        for (temp, var) in others.into_iter().zip(vars) {
            let value = r.out.read(var);
            r.bind(temp, value);
        }
        for temp in known {
            let value = formulas.write(r, Value::Temp(temp));
            r.bind(temp, value);
        }
    }

    fn together(&mut self, r: &mut Rewriter<'_>, stmt: &'a Stmt, mask: Mask<'a>) {
        let formulas = self.team.formulas;
        match stmt {
            Stmt::Loop(looped) => match self.loops.get(&looped.label) {
                Some(Way::Staged(staged)) => self.staged(r, stmt, looped, staged, mask),
                Some(Way::Spread(spread)) => spread.write(&self.team, r, looped, mask.is_active),
                None => {
                    let counter = looped.counter.expect("a loop around one is even");
                    let [start, end] = [counter.start, counter.end].map(|it| formulas.write(r, it));
                    let (label, temp) = (r.out.label(), r.out.temp(counter.temp.ty));
                    r.bind(counter.temp, Value::Temp(temp));
                    let body = r.block(|r| self.block(r, &looped.body, mask));
                    r.out
                        .push(Stmt::Loop(Loop::counted(label, temp, start..end, body)));
                }
            },
            Stmt::If {
                condition,
                then,
                otherwise,
            } if formulas.is_uniform(*condition, u32::MAX) => {
                let condition = formulas.write(r, *condition);
                let [then, otherwise] =
                    [then, otherwise].map(|side| r.block(|r| self.block(r, side, mask)));
                r.out.branch(condition, then, otherwise);
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                let holds = r.value(*condition);
                for (side, takes) in [(then, holds), (otherwise, r.out.not(holds))] {
                    let mask = Mask {
                        is_active: r.out.and(mask.is_active, takes),
                        branch: Some(side),
                    };
                    if !self.needs_group(side) {
                        self.guarded(r, (side, &[]), mask.is_active);
                        continue;
                    }
                    let is_taken = any(&mut r.out, mask.is_active);
                    let side = r.block(|r| self.block(r, side, mask));
                    r.out.branch(is_taken, side, Vec::new());
                }
            }
            _ => unreachable!("only loops and branches are around a group's loop"),
        }
    }

    /// Inactive items run a harmless loop too, and then take back what it did to their variables.
    fn staged(
        &mut self,
        r: &mut Rewriter<'_>,
        stmt: &Stmt,
        looped: &Loop,
        staged: &StagedLoop,
        mask: Mask<'_>,
    ) {
        if !staged.is_harmless || self.team.schedule.spread > 1 {
            return staged.write(&mut self.team, r, looped, [mask.is_active; 2]);
        }
        let seen_later = (mask.branch).map(|branch| Carried::of(r.source, branch).carried);
        let mut saved = Vec::new();
        for var in assigned(stmt) {
            if seen_later.as_ref().is_some_and(|vars| vars.contains(&var)) {
                let var = r.var(var);
                saved.push((var, r.out.read(var)));
            }
        }
        staged.write(
            &mut self.team,
            r,
            looped,
            [mask.is_active, Value::bool(true)],
        );
        for (var, before) in saved {
            let after = r.out.read(var);
            let kept = r.out.select(mask.is_active, after, before);
            r.out.assign(var, kept);
        }
    }
}
