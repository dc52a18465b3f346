//! Spells out the collectives of subgroups, as butterflies: each thread combines its value with its
//! neighbour's, then that with the neighbouring pair's, and so on.
//!
//! ```text
//! t1: f32 = subgroup4_add(t0)  =>  t2: f32 = t0 + shuffle_xor(t0, 1)
//!                                  t1: f32 = t2 + shuffle_xor(t2, 2)
//! ```
//!
//! Where shuffles do not reach, threads post their values in shared memory, and take up to three
//! steps from one posting. The order of a sum is the same either way:
//!
//! ```text
//! t1: f32 = subgroup4_add(t0)  =>  s0[thread]: f32 = t0
//!                                  barrier
//!                                  t1: f32 = (t0 + s0[thread ^ 1]) + (s0[thread ^ 2] + s0[thread ^ 3])
//!                                  barrier
//! ```

use super::words::{shuffle, working_type};
use crate::builder::{flat, intern};
use crate::rewrite::{Pass, Rewriter};
use crate::{
    BinaryOp, Body, Builder, Collective, CompareOp, Location, Memory, Op, Scalar, Scope, Shuffle,
    Stmt, ThreadInput, Value,
};

/// The steps of a butterfly that share one pair of barriers. Each doubles the loads.
const STEPS_AT_ONCE: u32 = 3;

/// `lanes` is how far shuffles reach. `shared` has the bytes of each shared array, and gains those of
/// the scratch arrays.
pub(super) fn subgroups(
    body: &Body,
    threads: u32,
    lanes: Option<u32>,
    shared: &mut Vec<u64>,
) -> Body {
    let mut pass = Subgroups {
        first: shared.len() as u32,
        lanes: lanes.unwrap_or(1),
        types: Vec::new(),
    };
    let body = Rewriter::run(body, &mut pass);
    shared.extend((pass.types.iter()).map(|ty| u64::from(threads) * u64::from(ty.size())));
    body
}

struct Subgroups {
    first: u32,
    lanes: u32,
    /// The type of each scratch array.
    types: Vec<Scalar>,
}

impl Pass for Subgroups {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let &Stmt::Let(
            temp,
            Op::Collective {
                kind,
                scope: Scope::Subgroup(size),
                value,
                location,
            },
        ) = stmt
        else {
            return r.copy(self, stmt);
        };
        let value = r.out.cast(r.value(value), working_type(value.ty()));
        let mut subgroup = Subgroup {
            pass: self,
            size,
            thread: r.out.thread(ThreadInput::Local(0)),
            location,
        };
        let result = match kind {
            Collective::Reduce(op) => subgroup.reduce(&mut r.out, op, value),
            Collective::PrefixSum => subgroup.prefix_sum(&mut r.out, value),
            Collective::Ballot => subgroup.ballot(&mut r.out, value),
            Collective::Broadcast(from) => {
                let from = r.out.cast(r.value(from), Scalar::U32);
                subgroup.read(&mut r.out, value, from)
            }
        };
        let result = match temp.ty {
            Scalar::Bool => r.out.compare(CompareOp::Ne, result, Value::u32(0)),
            ty => r.out.cast(result, ty),
        };
        r.bind(temp, result);
    }
}

/// What one collective works with.
struct Subgroup<'a> {
    pass: &'a mut Subgroups,
    size: u32,
    thread: Value,
    location: Location,
}

impl Subgroup<'_> {
    fn reduce(&mut self, out: &mut Builder, op: BinaryOp, value: Value) -> Value {
        self.butterfly(out, op, value, |_, _, _| {})
    }

    /// A thread in the second half of a block has the whole first half before it.
    fn prefix_sum(&mut self, out: &mut Builder, value: Value) -> Value {
        let (thread, mut before) = (self.thread, Value::zero(value.ty()));
        self.butterfly(out, BinaryOp::Add, value, |out, width, other| {
            let half = out.and(thread, Value::u32(width));
            let (is_first, more) = (out.equal(half, Value::u32(0)), out.add(before, other));
            before = out.select(is_first, before, more);
        });
        before
    }

    /// Gives the subgroup's total. `meet` is shown each block width, with the total of the block of
    /// that width which is beside the thread's own.
    fn butterfly(
        &mut self,
        out: &mut Builder,
        op: BinaryOp,
        mut total: Value,
        mut meet: impl FnMut(&mut Builder, u32, Value),
    ) -> Value {
        let mut width = 1;
        while width < self.size {
            let others = match width < self.pass.lanes {
                true => vec![shuffle(out, Shuffle::Xor, total, Value::u32(width))],
                false => self.posted_blocks(out, op, total, width),
            };
            for other in others {
                meet(out, width, other);
                (total, width) = (out.binary(op, total, other), 2 * width);
            }
        }
        total
    }

    /// The totals beside the thread's own for the next few steps, from a block of `width` on.
    fn posted_blocks(
        &mut self,
        out: &mut Builder,
        op: BinaryOp,
        total: Value,
        width: u32,
    ) -> Vec<Value> {
        let blocks = (self.size / width).min(1 << STEPS_AT_ONCE);
        let others = (1..blocks).map(|block| out.with(BinaryOp::Xor, self.thread, block * width));
        let others: Vec<_> = others.collect();
        let totals = self.post(out, total, &others);
        (0..blocks.ilog2())
            .map(|step| in_pairs(out, op, &totals[(1 << step) - 1..][..1 << step]))
            .collect()
    }

    /// The value of the subgroup's thread number `from`.
    fn read(&mut self, out: &mut Builder, value: Value, from: Value) -> Value {
        let first = out.and(self.thread, Value::u32(!(self.size - 1)));
        let source = out.add(first, from);
        match self.size {
            1 => value,
            size if size <= self.pass.lanes => {
                let lane = out.and(source, Value::u32(self.pass.lanes - 1));
                shuffle(out, Shuffle::Index, value, lane)
            }
            _ => self.post(out, value, &[source])[0],
        }
    }

    /// `vote` is a `U32` of 0 or 1.
    fn ballot(&mut self, out: &mut Builder, vote: Value) -> Value {
        let (size, lanes) = (self.size, self.pass.lanes);
        if size == 1 || size > lanes {
            let vote = out.cast(vote, if size > 32 { Scalar::U64 } else { Scalar::U32 });
            let place = out.and(self.thread, Value::u32(size - 1));
            let place = out.cast(place, vote.ty());
            let bit = out.binary(BinaryOp::Shl, vote, place);
            return self.reduce(out, BinaryOp::Or, bit);
        }
        let first = out.and(self.thread, Value::u32((lanes - 1) & !(size - 1)));
        let word = out.with(BinaryOp::Shr, first, 5);
        let low = shuffle(out, Shuffle::Ballot, vote, word);
        if size > 32 {
            let next = out.with(BinaryOp::Add, word, 1);
            let high = shuffle(out, Shuffle::Ballot, vote, next);
            return out.unsplit([low, high], Scalar::U64);
        }
        let skipped = out.and(first, Value::u32(31));
        let own = out.binary(BinaryOp::Shr, low, skipped);
        out.and(own, Value::u32(u32::MAX >> (32 - size)))
    }

    /// Every thread posts its `value` in shared memory, and reads those of the threads `sources`.
    fn post(&mut self, out: &mut Builder, value: Value, sources: &[Value]) -> Vec<Value> {
        let ty = value.ty();
        let scratch = Memory::Shared(self.pass.first + intern(&mut self.pass.types, ty));
        out.store(flat(scratch, ty, self.thread), value);
        out.barrier(self.location);
        let values = sources
            .iter()
            .map(|source| out.load(flat(scratch, ty, *source)));
        let values = values.collect();
        out.barrier(self.location);
        values
    }
}

/// Combines neighbours, then neighbouring pairs, and so on.
fn in_pairs(out: &mut Builder, op: BinaryOp, values: &[Value]) -> Value {
    if let [only] = values {
        return *only;
    }
    let (left, right) = values.split_at(values.len() / 2);
    let (left, right) = (in_pairs(out, op, left), in_pairs(out, op, right));
    out.binary(op, left, right)
}
