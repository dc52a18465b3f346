//! Iterators, which become the same counted loops as `for`.
//!
//! An iterator is a *source* that has a count (`counted.rs`) and an n-th item (`pull.rs`), and then
//! *stages* that each item is pushed through (`stages.rs`). Adapters join the source for as long as the
//! count stays known, so stages begin at the first `filter`.
//!
//! ```text
//! x.iter().zip(y.iter()).filter(p).map(f).sum()
//!
//! for k in 0..min(x.len(), y.len()) {    // the source
//!     if p((x[k], y[k])) {               // the stages
//!         sum += f((x[k], y[k]))         // the consumer
//!     }
//! }
//! ```

mod consume;
mod counted;
mod pull;
mod range;
mod stages;

use std::rc::Rc;

use wavelaunch_ir::BinaryOp::Max;
use wavelaunch_ir::{CompareOp, Label, Loop, Stmt, Value};

use crate::closure::Callable;
use crate::join::Join;
use crate::syntax::{Expr, Pattern};
use crate::tree::iter::{Counted, Iter, Stage};
use crate::tree::{Place, Span, Storage, Tree};
use crate::{Adapter, Flow, Lowering, faults};

impl Lowering<'_> {
    pub(crate) fn for_loop(
        &mut self,
        source: u32,
        pattern: &Pattern,
        iterator: &Expr,
        body: &Expr,
        line: u32,
    ) -> Flow<Tree> {
        let iterator = self.eval(iterator)?;
        let (iter, stop) = (self.iter(&iterator)?, self.code.label());
        self.frame().line = line;
        self.drive(&iter, stop, &mut |this, item| {
            let round = |this: &mut Self| {
                this.lend_items(&iter);
                this.lend_argument(&item);
                this.bind(pattern, item)?;
                this.eval(body)
            };
            this.round(source, stop, round).map(drop)
        })?;
        Ok(Tree::UNIT)
    }

    /// Notes that what an iterator lends is borrowed.
    pub(crate) fn lend_items(&mut self, iter: &Iter) {
        for list in iter.source.lists() {
            self.lend(list);
        }
    }

    /// `value.into_iter()`.
    fn iter(&mut self, value: &Tree) -> Flow<Iter> {
        let mutable = matches!(value, Tree::Reference { mutable: true, .. });
        let place = Place::from(Storage::Fixed(value.clone())).followed();
        let source = match &place.storage {
            Storage::Fixed(Tree::Iter(iter)) => return Ok((**iter).clone()),
            Storage::Fixed(option) if option.is_enum() => {
                let (is_some, payload) = self.as_option(option)?;
                let (whole, start) = (
                    Storage::Fixed(Tree::List(vec![payload])).into(),
                    Value::usize(0),
                );
                let end = self.code.select(is_some, Value::usize(1), start);
                Counted::elements(Span { whole, start, end }, false)
            }
            Storage::Fixed(range @ Tree::Record(_)) => self.count_through(range)?,
            // The items of an `Array` are values, however it is borrowed.
            Storage::Fixed(Tree::Array(_)) => Counted::elements(self.span(place)?, false),
            _ => Counted::elements(self.span(place)?, mutable),
        };
        Ok(source.into())
    }

    pub(crate) fn adapt(&mut self, adapter: Adapter, given: Vec<Tree>) -> Flow<Tree> {
        // A range or a row stays one.
        if matches!(adapter, Adapter::Clone)
            && matches!(given[0], Tree::Record(_) | Tree::Reference { .. })
        {
            return Ok(given[0].clone());
        }
        let (mut iter, last) = (self.iter(&given[0])?, given[given.len() - 1].clone());
        let stage = match adapter {
            Adapter::Same => return Ok(Tree::Iter(Rc::new(iter))),
            Adapter::Map => Stage::Map(last),
            Adapter::Filter => Stage::Filter(last),
            Adapter::FilterMap => Stage::FilterMap(last),
            Adapter::FlatMap => {
                iter.stages.push(Stage::Map(last));
                Stage::Flatten(false)
            }
            Adapter::Flatten => Stage::Flatten(false),
            Adapter::Scan => Stage::Scan(Some(self.data(given[1].clone())?), last),
            Adapter::MapWhile => Stage::Scan(None, last),
            Adapter::TakeWhile => Stage::TakeWhile(last),
            Adapter::SkipWhile => Stage::SkipWhile(last),
            Adapter::Enumerate => Stage::Enumerate,
            Adapter::Zip => Stage::Zip(self.iter(&last)?),
            Adapter::Skip => Stage::Skip(self.scalar(&last)?),
            Adapter::Take => Stage::Take(self.scalar(&last)?),
            Adapter::StepBy => {
                let step = self.scalar(&last)?;
                Stage::StepBy(self.nonzero(step, faults::STEP_ZERO))
            }
            Adapter::Rev => return Ok(Tree::Iter(Rc::new(self.reversed(iter)))),
            Adapter::Clone | Adapter::Cycle => {
                if !iter.stages.is_empty()
                    || iter
                        .source
                        .closures()
                        .into_iter()
                        .any(|one| self.has_state(one))
                {
                    return self.refuse(
                        "a kernel can `clone` or `cycle` only an iterator whose length is known, and \
                         whose closures keep no state; make it anew",
                    );
                }
                if adapter == Adapter::Cycle {
                    iter.source = Counted::Cycle(Box::new(iter.source));
                }
                return Ok(Tree::Iter(Rc::new(iter)));
            }
            Adapter::Chain => {
                let other = self.iter(&last)?;
                if !(iter.stages.is_empty() && other.stages.is_empty()) {
                    return self.refuse(
                        "a kernel can `chain` only iterators whose length is known; `filter` and its \
                         kin must come after it",
                    );
                }
                let both = Box::new([iter.source, other.source]);
                return Ok(Tree::Iter(Rc::new(Counted::Chain(both).into())));
            }
        };
        let (is_counted, source) = (iter.stages.is_empty(), iter.source);
        iter.source = match stage {
            Stage::Map(function) if is_counted => Counted::Map(Box::new(source), function),
            Stage::Enumerate if is_counted => Counted::Enumerate(Box::new(source)),
            Stage::Zip(other) if is_counted && other.stages.is_empty() => {
                Counted::Zip(Box::new([source, other.source]))
            }
            Stage::Skip(count) if is_counted => self.skip(source, count),
            Stage::Take(count) if is_counted => self.take(source, count),
            Stage::StepBy(step) if is_counted => self.step_by(source, step),
            stage => {
                iter.stages.push(stage);
                source
            }
        };
        Ok(Tree::Iter(Rc::new(iter)))
    }

    /// Finishes `copied`. Most shared items are values already, but a closure can give a reference,
    /// and a `&[T]` that Rust coerced from a `&mut [T]` still lends its elements here.
    pub(crate) fn copy_items(&mut self, iterator: Tree) -> Flow<Tree> {
        let iter = self.iter(&iterator)?;
        if iter.stages.is_empty() && !iter.source.may_lend() {
            return Ok(iterator);
        }
        let deref = self.callable(Callable::Deref);
        self.adapt(Adapter::Map, vec![iterator, deref])
    }

    /// Rust can reverse only those stages that treat each item by itself.
    fn reversed(&mut self, mut iter: Iter) -> Iter {
        iter.source = self.rev(iter.source);
        for stage in &mut iter.stages {
            if let Stage::Flatten(backwards) = stage {
                *backwards = !*backwards;
            }
        }
        iter
    }

    /// Faults if `size` is 0. Gives it, or after a fault 1.
    pub(crate) fn nonzero(&mut self, size: Value, fault: &'static str) -> Value {
        let is_nonzero = self.code.compare(CompareOp::Ne, size, Value::usize(0));
        self.require(is_nonzero, fault);
        self.code.binary(Max, size, Value::usize(1))
    }

    /// A loop over `start..end`, at the current line.
    pub(crate) fn counted_loop(
        &mut self,
        label: Label,
        start: Value,
        end: Value,
        round: impl FnOnce(&mut Self, Value) -> Flow<()>,
    ) -> Flow<()> {
        let (location, counter) = (self.location(), self.code.temp(start.ty()));
        let body = self.path(&mut Join::default(), |this| {
            round(this, Value::Temp(counter)).map(|()| Tree::UNIT)
        })?;
        self.code.push(Stmt::Loop(Loop {
            location,
            ..Loop::counted(label, counter, start..end, body)
        }));
        Ok(())
    }
}
