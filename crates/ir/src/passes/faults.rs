//! Spells out checks and prints, and keeps a faulted thread from spinning.
//!
//! Nothing traps or branches at a check: a thread keeps its first fault in variables, by selects,
//! and reports it at its end. In outline, for the second check:
//!
//! ```text
//! t1: bool = check(site4, t0; t8, t9)  =>  v0: u32 = select(!t0 & v0 == 0, 2, v0)
//! if t1 { .. }                             if t0 { .. }
//!                                          if v0 != 0 { report site4, t8 and t9 }
//! ```
//!
//! A faulted thread computes with wrong values, so a long loop might never end for it. Such loops get
//! a way out. Where the group runs a loop together, it votes and leaves together.

use std::collections::HashMap;

use super::params::ParamTable;
use super::report::Report;
use crate::analysis::uniformity::Uniformity;
use crate::builder::intern;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::{Definitions, contains, each_operand, is_barrier, is_check, map_operands};
use crate::{
    BinaryOp, Body, Builder, Collective, CompareOp, Counter, Kernel, Label, Location, Loop, Memory,
    Op, ParamSource, Scalar, SiteId, Stmt, Unroll, Value, Var,
};

/// A loop that runs at most this often needs no way out.
const SHORT_LOOP: u64 = 256;
/// A group votes on leaving once in this many rounds. A power of two.
const VOTE_EVERY: u32 = 1024;
/// The most operations that are done again to report a detail, instead of keeping it.
const MAX_RECOMPUTED: u32 = 64;

pub(super) fn faults(
    kernel: &Kernel,
    cooperates: bool,
    body: Body,
    params: &mut ParamTable,
) -> Body {
    if !contains(&body.block, &|stmt| {
        is_check(stmt) || matches!(stmt, Stmt::Print { .. })
    }) {
        return body;
    }
    let mut r = Rewriter::new(&body);
    let mut pass = Faults {
        report: Report {
            memory: Memory::Global(kernel.arrays.len() as u32),
            slot: params.get(&mut r.out, ParamSource::Slot, Scalar::U32),
        },
        uniformity: cooperates.then(|| Uniformity::of(kernel, &body)),
        costs: recompute_costs(&body),
        // Cutting short a loop that fills a private array would leave some of it unwritten.
        short_loop: body
            .privates
            .iter()
            .map(|private| private.len.into())
            .fold(SHORT_LOOP, u64::max),
        fault: r.out.var(Scalar::U32),
        rounds: r.out.var(Scalar::U32),
        words: Vec::new(),
        end: r.out.label(),
        checks: Vec::new(),
        checked: Vec::new(),
        may_have_faulted: false,
    };
    let block = r.block(|r| r.inline(&mut pass, &body.block));
    r.out.push(Stmt::Block {
        label: pass.end,
        body: block,
    });
    if !pass.checks.is_empty() {
        pass.report_fault(&mut r.out, kernel.rank, &Definitions::of(&body));
    }
    r.out.finish()
}

/// What is known of a fault from its number alone.
#[derive(PartialEq)]
struct Check {
    site: SiteId,
    /// For each detail, its old value if that can be worked out again at the end.
    details: Vec<Option<Value>>,
}

struct Faults {
    report: Report,
    /// For a kernel whose threads cooperate.
    uniformity: Option<Uniformity>,
    costs: Vec<u32>,
    short_loop: u64,
    /// 0, or one more than the first fault's index in `checks`.
    fault: Var,
    /// Counts the rounds of loops that the whole group runs.
    rounds: Var,
    /// The first fault's details, in two words each.
    words: Vec<Var>,
    end: Label,
    checks: Vec<Check>,
    /// Conditions that have been checked on every way here, so cannot be the first to fail.
    checked: Vec<Value>,
    may_have_faulted: bool,
}

impl Pass for Faults {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        match stmt {
            Stmt::Let(
                temp,
                Op::Check {
                    site,
                    holds,
                    details,
                },
            ) => {
                r.bind(*temp, r.value(*holds));
                if !self.checked.contains(holds) {
                    self.checked.push(*holds);
                    self.check(r, *site, *holds, details);
                }
            }
            Stmt::Print { site, values } => {
                let (is_sound, values) = (self.is_sound(&mut r.out), r.values(values));
                r.out
                    .when(is_sound, |out| self.report.print(out, *site, &values));
            }
            Stmt::Loop(looped) => self.repeat(r, stmt, looped),
            _ => r.copy_with(stmt, |r, block| self.scope(r, block)),
        }
    }
}

impl Faults {
    fn scope(&mut self, r: &mut Rewriter<'_>, block: &[Stmt]) {
        let outer = self.checked.len();
        r.inline(self, block);
        self.checked.truncate(outer);
    }

    fn is_sound(&self, out: &mut Builder) -> Value {
        if !self.may_have_faulted {
            return Value::bool(true);
        }
        let fault = out.read(self.fault);
        out.equal(fault, Value::u32(0))
    }

    fn word(&mut self, out: &mut Builder, index: usize) -> Var {
        while self.words.len() <= index {
            self.words.push(out.var(Scalar::U32));
        }
        self.words[index]
    }

    fn check(&mut self, r: &mut Rewriter<'_>, site: SiteId, holds: Value, details: &[Value]) {
        let (fails, is_sound) = (r.out.not(r.value(holds)), self.is_sound(&mut r.out));
        let is_first = r.out.and(fails, is_sound);
        let keep = |out: &mut Builder, var: Var, value: Value| {
            let old = out.read(var);
            let new = out.select(is_first, value, old);
            out.assign(var, new);
        };
        let mut check = Check {
            site,
            details: Vec::new(),
        };
        for (index, &detail) in details.iter().enumerate() {
            let is_cheap = cost(&self.costs, detail) <= MAX_RECOMPUTED;
            check.details.push(is_cheap.then_some(detail));
            if is_cheap {
                continue;
            }
            for (half, word) in r.out.split(r.value(detail)).into_iter().enumerate() {
                if word != Value::u32(0) {
                    let var = self.word(&mut r.out, 2 * index + half);
                    keep(&mut r.out, var, word);
                }
            }
        }
        let number = intern(&mut self.checks, check) + 1;
        keep(&mut r.out, self.fault, Value::u32(number));
        self.may_have_faulted = true;
    }

    /// Gives a faulted thread a way out of `looped`, which is `stmt`, if it could run for long.
    fn repeat(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt, looped: &Loop) {
        let Loop { label, body, .. } = looped;
        let has_check = contains(body, &is_check);
        self.may_have_faulted |= has_check;
        if !self.may_have_faulted || looped.trips().is_some_and(|trips| trips <= self.short_loop) {
            return r.copy_with(stmt, |r, body| self.scope(r, body));
        }
        let is_uniform = self
            .uniformity
            .as_ref()
            .is_some_and(|it| it.is_uniform(*label) || contains(body, &is_barrier));
        match (is_uniform, has_check, looped.counter) {
            // No thread can fault inside, so one vote before the loop is enough.
            (true, false, Some(counter)) => {
                let (start, end) = (r.value(counter.start), r.value(counter.end));
                let trips = r.out.binary(BinaryOp::Sub, end, start);
                let mut trips = r.out.cast(trips, start.ty().unsigned());
                if start.ty().size() < 4 {
                    trips = r.out.cast(trips, Scalar::U32);
                }
                let is_long = r.out.less(Value::int(trips.ty(), VOTE_EVERY.into()), trips);
                r.out.when(is_long, |out| self.vote(out));
                r.copy_with(stmt, |r, body| self.scope(r, body));
            }
            (true, ..) => r.copy_with(stmt, |r, body| {
                let count = r.out.read(self.rounds);
                let count = r.out.add(count, Value::u32(1));
                r.out.assign(self.rounds, count);
                let phase = r.out.and(count, Value::u32(VOTE_EVERY - 1));
                let is_due = r.out.equal(phase, Value::u32(0));
                r.out.when(is_due, |out| self.vote(out));
                self.scope(r, body);
            }),
            (false, ..) if fills_a_tile(looped) => {
                r.copy_with(stmt, |r, body| self.scope(r, body));
            }
            (false, true, Some(counter)) if counter.temp.ty.size() > 1 => {
                self.in_runs(r, looped, counter);
            }
            (false, true, _) => r.copy_with(stmt, |r, body| {
                let is_sound = self.is_sound(&mut r.out);
                let (has_faulted, label) = (r.out.not(is_sound), r.label(*label));
                r.out.when(has_faulted, |out| out.push(Stmt::Break(label)));
                self.scope(r, body);
            }),
            (false, false, _) => {
                let condition = self.is_sound(&mut r.out);
                let then = r.block(|r| r.copy_with(stmt, |r, body| self.scope(r, body)));
                r.out.branch(condition, then, Vec::new());
            }
        }
    }

    /// Looks for a fault only between runs of rounds, since compilers do not unroll a loop that
    /// has a second way out.
    fn in_runs(&mut self, r: &mut Rewriter<'_>, looped: &Loop, counter: Counter) {
        let (ty, least, greatest) = (
            counter.temp.ty,
            r.value(counter.start),
            r.value(counter.end),
        );
        let (label, next) = (r.define(looped.label), r.out.var(ty));
        r.out.assign(next, least);
        r.out.open();
        let (from, is_sound) = (r.out.read(next), self.is_sound(&mut r.out));
        let has_more = r.out.less(from, greatest);
        let goes_on = r.out.and(has_more, is_sound);
        r.out
            .either(goes_on, |_| {}, |out| out.push(Stmt::Break(label)));

        let left = r.out.binary(BinaryOp::Sub, greatest, from);
        let left = r.out.cast(left, ty.unsigned());
        let run = r.out.binary(
            BinaryOp::Min,
            left,
            Value::int(left.ty(), SHORT_LOOP.into()),
        );
        let run = r.out.cast(run, ty);
        let to = r.out.add(from, run);
        r.out.assign(next, to);
        let [start, end] = [from, to].map(|value| r.out.within(value, least, greatest));
        let (inner, new) = (r.out.label(), r.out.temp(ty));
        r.bind(counter.temp, Value::Temp(new));
        let body = r.block(|r| self.scope(r, &looped.body));
        let mut run = Loop::counted(inner, new, start..end, body);
        if let Unroll::By(_) = looped.unroll {
            run.unroll = looped.unroll;
        }
        r.out.push(Stmt::Loop(run));
        let runs = Loop::open(label, r.out.close());
        r.out.push(Stmt::Loop(runs));
    }

    /// If any item has faulted, the whole group stops. One alone would strand the rest at a barrier.
    fn vote(&self, out: &mut Builder) {
        let fault = out.read(self.fault);
        let value = out.compare(CompareOp::Ne, fault, Value::u32(0));
        let any = out.collective(Collective::Reduce(BinaryOp::Or), value, Location::GENERATED);
        out.when(any, |out| out.push(Stmt::Break(self.end)));
    }

    fn report_fault(&mut self, out: &mut Builder, rank: usize, definitions: &Definitions<'_>) {
        let most = self
            .checks
            .iter()
            .map(|check| check.details.len())
            .max()
            .unwrap_or(rank);
        self.word(out, 2 * most - 1);
        let (site, count) = (out.var(Scalar::U32), out.var(Scalar::U32));
        let fault = out.read(self.fault);
        let write = |out: &mut Builder| {
            let mut known = HashMap::new();
            for (number, check) in (1..).zip(&self.checks) {
                let mut words = Vec::new();
                for (vars, detail) in self.words.chunks(2).zip(&check.details) {
                    if let Some(detail) = *detail {
                        let value = recompute(out, definitions, &mut known, detail);
                        words.extend(vars.iter().copied().zip(out.split(value)));
                    }
                }
                words.retain(|(_, word)| *word != Value::u32(0));
                words.extend([
                    (site, Value::u32(check.site.0)),
                    (count, Value::u32((check.details.len() - rank) as u32)),
                ]);
                let is_it = out.equal(fault, Value::u32(number));
                out.when(is_it, |out| {
                    words
                        .into_iter()
                        .for_each(|(var, word)| out.assign(var, word))
                });
            }
            let words: Vec<_> = self.words.iter().map(|var| out.read(*var)).collect();
            let (site, count) = (out.read(site), out.read(count));
            self.report.fault(out, site, count, &words);
        };
        let has_faulted = out.compare(CompareOp::Ne, fault, Value::u32(0));
        out.when(has_faulted, |out| self.report.claim_fault(out, write));
    }
}

/// Whether it is a transform's loop over one tile, whose results other threads will read. So far only
/// transforms have asked for a number of rounds in a row.
fn fills_a_tile(looped: &Loop) -> bool {
    let fills = |stmt: &Stmt| match stmt {
        Stmt::Store(access, _) => matches!(access.memory, Memory::Shared(_)),
        _ => false,
    };
    matches!(looped.unroll, Unroll::By(_)) && contains(&looped.body, &fills)
}

/// For each temporary, the operations that make it from the thread's inputs, if it can be made
/// safely at any place.
fn recompute_costs(body: &Body) -> Vec<u32> {
    use BinaryOp::{Div, Rem, Shl, Shr};
    let mut costs = vec![u32::MAX; body.temps as usize];
    body.walk(|stmt| match stmt {
        Stmt::Let(_, Op::Binary(Div | Rem | Shl | Shr, _, by))
            if by.as_int().is_none_or(|by| by <= 0) => {}
        Stmt::Let(temp, op) if op.is_pure() => {
            let mut sum: u32 = 1;
            each_operand(op, |value| sum = sum.saturating_add(cost(&costs, value)));
            costs[temp.id as usize] = sum;
        }
        _ => {}
    });
    costs
}

fn cost(costs: &[u32], value: Value) -> u32 {
    match value {
        Value::Constant(_) => 0,
        Value::Temp(temp) => costs[temp.id as usize],
    }
}

fn recompute(
    out: &mut Builder,
    definitions: &Definitions<'_>,
    known: &mut HashMap<Value, Value>,
    value: Value,
) -> Value {
    let mut op = match (known.get(&value), definitions.get(value)) {
        (Some(new), _) => return *new,
        (_, None) => return value,
        // Its promise may hold only where it stood.
        (_, Some(Op::Within { value, .. })) => return recompute(out, definitions, known, *value),
        (_, Some(op)) => op.clone(),
    };
    map_operands(&mut op, |operand| {
        recompute(out, definitions, known, operand)
    });
    let new = out.op(value.ty(), op);
    known.insert(value, new);
    new
}
