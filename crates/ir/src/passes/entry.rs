//! Index mapping: turns what an item does into what a thread does. It finds the thread's items from
//! the hardware's ids, and tests them against the range. In outline, for one item a thread:
//!
//! ```text
//! t0: usize = index(0)  =>  t1: u32 = start + group * side + local
//! g0[t0]: f32 = 1.0         if t1 < end {
//!                               t0: usize = cast(t1)
//!                               g0[t0]: f32 = 1.0
//!                           }
//! ```
//!
//! Several items are coarsened if the last is in range. Otherwise a loop runs those that are, one by
//! one. From here on, the details of each check start with the index of the item that makes it.

use super::locate::{Axis, locate};
use super::params::{ParamTable, widen};
use super::variant::Variant;
use crate::rewrite::{Pass, Rewriter};
use crate::transform::coarsen::coarsen;
use crate::transform::team::repeat;
use crate::visit::Definitions;
use crate::{BinaryOp, Body, Builder, Input, Kernel, Label, Location, Op, Stmt, Unroll, Value};

/// Copies a kernel's statements for one item.
struct Item<'a> {
    axes: &'a [Axis],
    definitions: &'a Definitions<'a>,
    /// See [`Kernel::names_items`].
    is_named: bool,
    /// Which of the thread's items it is along each axis, and its index.
    numbers: Vec<Value>,
    index: Vec<Value>,
}

impl Item<'_> {
    /// Whether `a - b` is a distance from the range's start, which cannot wrap.
    fn is_past_start(&self, a: Value, b: Value) -> bool {
        matches!(
            (self.definitions.get(a), self.definitions.get(b)),
            (Some(Op::Input(Input::End(axis) | Input::Index(axis))), Some(Op::Input(Input::Start(other)))) if axis == other
        )
    }
}

impl Pass for Item<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let Stmt::Let(temp, op) = stmt else {
            return r.copy(self, stmt);
        };
        let value = match op {
            Op::Input(Input::Index(axis)) => self.index[*axis as usize],
            Op::Input(Input::Local(axis)) => {
                self.axes[*axis as usize].local(&mut r.out, self.numbers[*axis as usize])
            }
            Op::Input(Input::Group(axis)) => widen(&mut r.out, self.axes[*axis as usize].group),
            // That of an operator's loop may have no details, and so name no item yet.
            Op::Check { details, .. } if self.is_named && !details.is_empty() => {
                return r.copy(self, stmt);
            }
            Op::Check {
                site,
                holds,
                details,
            } => {
                let details = [self.index.clone(), r.values(details)].concat();
                r.out.check(*site, r.value(*holds), details)
            }
            Op::Binary(BinaryOp::Sub, a, b) if self.is_past_start(*a, *b) => {
                let (least, greatest) = (Value::usize(0), r.value(*a));
                let value = r.out.binary(BinaryOp::Sub, greatest, r.value(*b));
                r.out.within(value, least, greatest)
            }
            _ => return r.copy(self, stmt),
        };
        r.bind(*temp, value);
    }
}

/// If `body` has a group's threads [cooperate](crate::transform::cooperate), `once` has its labels.
pub(super) fn entry(
    kernel: &Kernel,
    variant: &Variant,
    (body, once): (&Body, Option<&[Label]>),
    params: &mut ParamTable,
) -> Body {
    let (mut r, definitions) = (Rewriter::new(body), Definitions::of(body));
    let mut tile = |r: &mut Rewriter<'_>, turn: Value| {
        let axes = locate(&mut r.out, kernel.rank, variant, turn, params);
        let tile = Tile {
            variant,
            axes: &axes,
            definitions: &definitions,
            names_items: kernel.names_items,
        };
        match once {
            Some(once) => tile.run_whole(r, once),
            None if kernel.cooperates => tile.run_together(r, None),
            None => tile.run_in_range(r),
        }
    };
    match variant.schedule.combine {
        0 | 1 => tile(&mut r, Value::u32(0)),
        turns => {
            let turns = [0, turns].map(Value::u32);
            repeat(&mut r, turns, Unroll::By(1), |r, _, turn| tile(r, turn));
        }
    }
    r.out.finish()
}

/// One thread's items in one tile of its group.
struct Tile<'a> {
    variant: &'a Variant,
    axes: &'a [Axis],
    definitions: &'a Definitions<'a>,
    names_items: bool,
}

impl<'a> Tile<'a> {
    fn count(&self) -> u32 {
        self.axes.iter().map(|axis| axis.items).product()
    }

    /// Which of the thread's items along each axis the one with this number is.
    fn numbers(&self, out: &mut Builder, number: Value) -> Vec<Value> {
        let counts: Vec<_> = self
            .axes
            .iter()
            .map(|axis| Value::u32(axis.items))
            .collect();
        out.unravel(
            number,
            &self.variant.schedule.order[..self.axes.len()],
            &counts,
        )
    }

    fn item(&self, out: &mut Builder, number: Value) -> Item<'a> {
        let numbers = self.numbers(out, number);
        let index = self
            .axes
            .iter()
            .zip(&numbers)
            .map(|(axis, item)| axis.index(out, *item));
        Item {
            axes: self.axes,
            definitions: self.definitions,
            is_named: self.names_items,
            index: index.collect(),
            numbers,
        }
    }

    fn is_in_range(&self, out: &mut Builder, number: Value) -> Value {
        let numbers = self.numbers(out, number);
        (self.axes.iter().zip(numbers)).fold(Value::bool(true), |all, (axis, item)| {
            let inside = axis.is_in_range(out, item);
            out.and(all, inside)
        })
    }

    /// Runs all the items, statement by statement.
    fn run_together(&self, r: &mut Rewriter<'_>, once: Option<&[Label]>) {
        let items = (0..self.count()).map(|number| self.item(&mut r.out, Value::u32(number)));
        let items = items.collect();
        coarsen(r, items, once, self.variant.schedule.combine > 1);
    }

    /// Runs code that guards its own items, if the tile has any.
    fn run_whole(&self, r: &mut Rewriter<'_>, once: &[Label]) {
        if self.variant.schedule.combine <= 1 {
            return self.run_together(r, Some(once));
        }
        let slowest = self.variant.schedule.order[self.axes.len() - 1];
        let has_tile = self.axes[slowest].has_tile(&mut r.out);
        let then = r.block(|r| {
            self.run_together(r, Some(once));
            // The next tile uses the same shared memory.
            r.out.barrier(Location::GENERATED);
        });
        r.out.branch(has_tile, then, Vec::new());
    }

    /// If the last item is in range, and the first, all are. Otherwise a loop runs those that are.
    fn run_in_range(&self, r: &mut Rewriter<'_>) {
        let (count, begins_early) = (self.count(), self.variant.schedule.widen > 1);
        let mut is_full = self.is_in_range(&mut r.out, Value::u32(count - 1));
        if begins_early {
            let first = self.is_in_range(&mut r.out, Value::u32(0));
            is_full = r.out.and(is_full, first);
        }
        let then = r.block(|r| self.run_together(r, None));
        let otherwise = r.block(|r| {
            if count == 1 {
                return;
            }
            let has_any = self.axes.iter().fold(Value::bool(true), |all, axis| {
                let has_any = axis.has_any(&mut r.out);
                r.out.and(all, has_any)
            });
            let most = Value::u32(count - u32::from(!begins_early));
            let bounds = [Value::u32(0), r.out.select(has_any, most, Value::u32(0))];
            // Few threads get here, so a transform's many items are not worth writing out.
            let is_plain = !begins_early && self.variant.schedule.combine == 0;
            let unroll = if is_plain {
                Unroll::Auto
            } else {
                Unroll::By(1)
            };
            repeat(r, bounds, unroll, |r, _, number| {
                let condition = self.is_in_range(&mut r.out, number);
                let then = r.block(|r| {
                    r.clear_vars();
                    let (mut item, source) = (self.item(&mut r.out, number), r.source);
                    r.inline(&mut item, &source.block);
                });
                r.out.branch(condition, then, Vec::new());
            });
        });
        r.out.branch(is_full, then, otherwise);
    }
}
