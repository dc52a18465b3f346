//! Combines [atomic updates](crate::analysis::combinable) inside a group, which then makes one update
//! of each element that it touched. This works on a thread's code, with all its items and tiles.
//!
//! Where all items name the same element, each thread keeps a total:
//!
//! ```text
//! t1: f32 = atomic_add(g0[0], t0)  =>  v0: f32 = v0 + t0
//!                                      ..
//!                                      t2: f32 = group_add(v0)
//!                                      if thread == 0 { atomic_add(g0[0], t2) }
//! ```
//!
//! Otherwise the array's first elements get *bins* in shared memory, where atomics are quick. An update
//! past those goes to the array as before.

use std::collections::HashMap;

use super::scratch::{Purpose, Scratch, Shelf};
use super::team::repeat;
use crate::analysis::combinable::updated_arrays;
use crate::analysis::formulas::Formulas;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::array_access;
use crate::{
    Access, AtomicOp, BinaryOp, Body, Builder, Collective, CompareOp, Input, Kernel, Location,
    Memory, Op, Scalar, Schedule, Stmt, ThreadInput, Unroll, Value, Var,
};

/// The elements of one array for which a thread keeps totals.
const MOST_TOTALS: usize = 32;

pub(crate) fn combine(
    kernel: &Kernel,
    body: &Body,
    (schedule, index_type): (&Schedule, Scalar),
    scratch: &mut Scratch,
) -> Body {
    let (mut r, formulas) = (Rewriter::new(body), Formulas::of(body));
    let mut pass = Combine {
        totals: Vec::new(),
        total_of: HashMap::new(),
        bins: Vec::new(),
        count: schedule.bins,
        index_type,
    };
    for (array, op) in updated_arrays(body) {
        let param = &kernel.arrays[array as usize];
        let (Ok(op), Some(ty)) = (op, param.element.scalar) else {
            continue;
        };
        let update = Update { array, op, ty };
        if pass.keep_totals(&mut r, &formulas, update).is_none() && schedule.bins > 0 {
            let shelf = scratch.take(
                Purpose::Lasting,
                update.working_type(),
                schedule.bins.into(),
            );
            pass.bins.extend(shelf.map(|shelf| (update, shelf)));
        }
    }

    let threads = schedule.threads() as u32;
    pass.each_bin(&mut r, threads, |out, update, shelf, bin| {
        shelf.set(out, bin, update.identity());
    });
    r.inline(&mut pass, &body.block);
    for (update, access, var) in &pass.totals {
        let (own, kind) = (r.out.read(*var), Collective::Reduce(update.binary()));
        let total = r.out.collective(kind, own, Location::GENERATED);
        let thread = r.out.thread(ThreadInput::Local(0));
        let (is_first, is_inside) = (r.out.equal(thread, Value::u32(0)), r.out.is_inside(access));
        let is_due = r.out.and(is_first, is_inside);
        r.out.when(is_due, |out| {
            update.flush(out, total, |_| access.index.clone())
        });
    }
    if !pass.bins.is_empty() {
        r.out.barrier(Location::GENERATED);
    }
    pass.each_bin(&mut r, threads, |out, update, shelf, bin| {
        let (total, array) = (shelf.get(out, bin), update.array);
        // Only an element that exists was updated, so no extent is 0.
        update.flush(out, total, |out| {
            let rank = kernel.arrays[array as usize].rank;
            let extent = |axis| out.size(Input::Shape { array, axis });
            let extents: Vec<_> = (0..rank as u8).map(extent).collect();
            let bin = out.cast(bin, Scalar::Usize);
            out.unravel(bin, &Vec::from_iter((0..rank).rev()), &extents)
        });
    });
    r.out.finish()
}

/// How one array is updated.
#[derive(Clone, Copy)]
struct Update {
    array: u32,
    op: AtomicOp,
    ty: Scalar,
}

impl Update {
    fn binary(self) -> BinaryOp {
        self.op.combines_by().expect("a swap is not combined")
    }

    /// Small numbers are combined in 32 bits, which changes no low bit of an integer.
    fn working_type(self) -> Scalar {
        match self.ty {
            ty if ty.size() >= 4 => ty,
            Scalar::F16 => Scalar::F32,
            ty if ty.is_signed() => Scalar::I32,
            _ => Scalar::U32,
        }
    }

    /// What changes nothing when it is combined with any number.
    fn identity(self) -> Value {
        let ty = self.working_type();
        match self.op {
            AtomicOp::Add if ty.is_float() => Value::float(ty, -0.0),
            _ if ty.is_float() => Value::float(ty, f64::NAN),
            AtomicOp::Min => Value::int(ty, self.ty.int_range().1),
            AtomicOp::Max => Value::int(ty, self.ty.int_range().0),
            AtomicOp::And => Value::int(ty, -1),
            _ => Value::zero(ty),
        }
    }

    /// Updates the element at `index` with `total`, unless that would change nothing.
    fn flush(
        self,
        out: &mut Builder,
        total: Value,
        index: impl FnOnce(&mut Builder) -> Vec<Value>,
    ) {
        let bits = [total, self.identity()].map(|it| out.bitcast(it, total.ty().unsigned()));
        let differs = out.compare(CompareOp::Ne, bits[0], bits[1]);
        out.when(differs, |out| {
            let access = Access {
                memory: Memory::Global(self.array),
                index: index(out),
                offset: Value::usize(0),
                ty: self.ty,
                once: false,
            };
            let (op, value) = (self.op, out.cast(total, self.ty));
            out.op(self.ty, Op::Atomic { op, access, value });
        });
    }
}

struct Combine {
    /// Each element that has a total, as the new body names it.
    totals: Vec<(Update, Access, Var)>,
    /// The total for each access of the old body.
    total_of: HashMap<Access, usize>,
    bins: Vec<(Update, Shelf)>,
    /// The bins of each array.
    count: u32,
    index_type: Scalar,
}

impl Combine {
    /// Gives each of the array's elements that is updated a total, if all items agree on them.
    fn keep_totals(
        &mut self,
        r: &mut Rewriter<'_>,
        formulas: &Formulas<'_>,
        update: Update,
    ) -> Option<()> {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        r.source
            .walk(|stmt| old.extend(array_access(stmt).filter(|it| it.0 == update.array)));
        let mut indices = old.iter().flat_map(|it| &it.1.index);
        let is_reduced = matches!(update.op, AtomicOp::Add | AtomicOp::Min | AtomicOp::Max);
        (is_reduced && indices.all(|it| formulas.is_uniform(*it, 0))).then_some(())?;
        let mut places = Vec::new();
        for (_, access) in &old {
            let index = access
                .index
                .iter()
                .map(|it| formulas.write(r, *it))
                .collect();
            let access = Access { index, ..**access };
            places.push(crate::builder::intern(&mut new, access) as usize + self.totals.len());
        }
        (new.len() <= MOST_TOTALS).then_some(())?;
        self.total_of
            .extend(old.into_iter().map(|it| it.1.clone()).zip(places));
        for access in new {
            let var = r.out.var(update.working_type());
            r.out.assign(var, update.identity());
            self.totals.push((update, access, var));
        }
        Some(())
    }

    /// Has the group's threads share out all the bins, and then wait for each other.
    fn each_bin(
        &self,
        r: &mut Rewriter<'_>,
        threads: u32,
        write: impl Fn(&mut Builder, Update, Shelf, Value),
    ) {
        for &(update, shelf) in &self.bins {
            let turns = [0, self.count.div_ceil(threads)].map(Value::u32);
            repeat(r, turns, Unroll::Auto, |r, _, turn| {
                let thread = r.out.thread(ThreadInput::Local(0));
                let bin = r.out.add_scaled(thread, threads, turn);
                let exists = r.out.less(bin, Value::u32(self.count));
                r.out.when(exists, |out| write(out, update, shelf, bin));
            });
        }
        if !self.bins.is_empty() {
            r.out.barrier(Location::GENERATED);
        }
    }

    fn update_bin(
        &self,
        out: &mut Builder,
        (update, shelf): (Update, Shelf),
        access: Access,
        value: Value,
    ) {
        let (op, array) = (update.op, update.array);
        let mut bin = Value::zero(self.index_type);
        for (axis, index) in (0..).zip(&access.index) {
            let extent = out.size(Input::Shape { array, axis });
            let extent = out.cast(extent, self.index_type);
            bin = out.mul(bin, extent);
            bin = out.add_scaled(bin, 1, *index);
        }
        let has_bin = out.less(bin, Value::int(bin.ty(), self.count.into()));
        let to_bin = |out: &mut Builder| {
            let access = shelf.at(out.cast(bin, Scalar::U32));
            let value = out.cast(value, shelf.ty);
            out.op(shelf.ty, Op::Atomic { op, access, value });
        };
        let to_array = |out: &mut Builder| _ = out.op(update.ty, Op::Atomic { op, access, value });
        out.either(has_bin, to_bin, to_array);
    }
}

impl Pass for Combine {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let Stmt::Let(_, Op::Atomic { access, value, .. }) = stmt else {
            return r.copy(self, stmt);
        };
        let is_of = |it: &&(Update, Shelf)| access.memory == Memory::Global(it.0.array);
        if let Some(&total) = self.total_of.get(access) {
            let (update, _, var) = self.totals[total];
            let (old, value) = (r.out.read(var), r.out.cast(r.value(*value), var.ty));
            let new = r.out.binary(update.binary(), old, value);
            r.out.assign(var, new);
        } else if let Some(&bins) = self.bins.iter().find(is_of) {
            let (access, value) = (r.access(access), r.value(*value));
            self.update_bin(&mut r.out, bins, access, value);
        } else {
            r.copy(self, stmt);
        }
    }
}
