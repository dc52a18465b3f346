//! A spread loop whose rounds are pooled. If three items have the rounds `0..5`, `5..6` and `6..900`,
//! the whole group prepares `0..900`, a tile at a time, and each owner runs those of its own that are
//! in the tile. So no thread idles while a long row is fetched.

use super::helper::Helpers;
use super::owner::Owner;
use super::{SpreadLoop, in_tile};
use crate::rewrite::Rewriter;
use crate::transform::team::{Team, any, repeat};
use crate::{BinaryOp, Builder, Collective, Location, Scalar, Stmt, Unroll, Value};

/// Counters from here on are not pooled, so that 32 bits do.
const LIMIT: usize = 1 << 31;

pub(super) fn write(spread: &SpreadLoop, team: &Team<'_>, r: &mut Rewriter<'_>, owner: &Owner<'_>) {
    owner.brief_helpers(r);
    let (least, span) = pool(&mut r.out, owner, spread.rounds);
    let counter = owner.counter.temp;
    let bounds = [
        r.out.cast(least, counter.ty),
        r.out.cast(span, Scalar::Usize),
    ];
    let helpers = Helpers::of_pool(spread, team, r, counter, bounds);
    let tiles = [Value::u32(0), r.out.div_ceil(span, spread.rounds)];
    repeat(r, tiles, Unroll::By(1), |r, label, tile| {
        let done = r.out.with(BinaryOp::Mul, tile, spread.rounds);
        let wide = r.out.cast(done, Scalar::Usize);
        helpers.prepare(r, wide);
        r.out.barrier(Location::GENERATED);
        if let Some(flags) = spread.flags {
            let flag = flags.get(&mut r.out, Value::u32(0));
            let is_raised = r.out.less(Value::u32(0), flag);
            r.out.when(is_raised, |out| out.push(Stmt::Break(label)));
        }
        // An owner has run all that it had in earlier tiles, so its next round is here or later.
        let next = owner.next(&mut r.out);
        let (next, base) = (r.out.cast(next, Scalar::U32), r.out.add(least, done));
        let first = r.out.sub(next, base);
        let first = r.out.with(BinaryOp::Min, first, spread.rounds);
        let room = r.out.sub(Value::u32(spread.rounds), first);
        let remaining = owner.remaining(&mut r.out);
        let remaining = in_tile(&mut r.out, remaining, spread.rounds);
        let count = r.out.binary(BinaryOp::Min, room, remaining);
        owner.fold_from(r, first, count);
        if !spread.split.exits {
            return r.out.barrier(Location::GENERATED);
        }
        // The bounds may reach far past where items leave. So the first tile that is of use to none
        // is the last, and those that have rounds left run them alone.
        let has_run = r.out.less(Value::u32(0), count);
        let was_of_use = any(&mut r.out, has_run);
        r.out
            .either(was_of_use, |_| {}, |out| out.push(Stmt::Break(label)));
    });
    // All must have seen the flag before another loop lowers it.
    if spread.flags.is_some() {
        r.out.barrier(Location::GENERATED);
    }
}

/// The group's least counter, and how many values there are from it to the greatest. That is 0 if
/// most of them are no item's, so that each had better run alone.
fn pool(out: &mut Builder, owner: &Owner<'_>, rounds: u32) -> (Value, Value) {
    let (next, trips) = (owner.next(out), owner.remaining(out));
    let start = out.cast(next, Scalar::Usize);
    let [start, trips] =
        [start, trips].map(|it| out.binary(BinaryOp::Min, it, Value::usize(LIMIT)));
    let end = out.add(start, trips);
    let end = out.binary(BinaryOp::Min, end, Value::usize(LIMIT));
    let [start, end, trips] = [start, end, trips].map(|it| out.cast(it, Scalar::U32));
    let has_any = out.less(Value::u32(0), trips);
    let each = [
        (
            BinaryOp::Min,
            out.select(has_any, start, Value::u32(LIMIT as u32)),
        ),
        (BinaryOp::Max, out.select(has_any, end, Value::u32(0))),
        (BinaryOp::Add, out.cast(trips, Scalar::F32)),
    ];
    let [least, greatest, total] =
        each.map(|(op, value)| out.collective(Collective::Reduce(op), value, Location::GENERATED));
    let span = out.trips(least, greatest);
    let span = out.cast(span, Scalar::U32);
    let gaps = out.with(BinaryOp::Max, span, rounds);
    let gaps = out.with(BinaryOp::Sub, gaps, rounds);
    let half = out.with(BinaryOp::Div, gaps, 2);
    let half = out.cast(half, Scalar::F32);
    let is_dense = out.less(half, total);
    let fits = out.less(greatest, Value::u32(LIMIT as u32));
    let is_worthwhile = out.and(is_dense, fits);
    (least, out.select(is_worthwhile, span, Value::u32(0)))
}
