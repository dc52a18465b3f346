//! Runs an iterator: one counted loop, whose round pushes an item through the stages.

use wavelaunch_ir::BinaryOp::{Add, Rem};
use wavelaunch_ir::{CompareOp, Label, Scalar, Stmt, UnaryOp, Value, Var};

use super::pull::Turn;
use crate::join::Join;
use crate::tree::iter::{Iter, Stage};
use crate::tree::{Storage, Tree};
use crate::{Flow, Lowering};

/// An iterator that has been started.
struct Running<'i> {
    iter: &'i Iter,
    states: Vec<State<'i>>,
}

enum State<'i> {
    None,
    /// How many items the stage has counted.
    Seen(Var),
    Kept(Storage),
    /// The second of a `zip`, and how many items of its source have been pulled.
    Other(Running<'i>, Var),
}

/// Writes what is done with an item. It is called once.
pub(super) type Sink<'s, 'a> = &'s mut dyn FnMut(&mut Lowering<'a>, Tree) -> Flow<()>;

impl<'a> Lowering<'a> {
    /// Gives each item to `sink`, which may break out to `stop`.
    pub(super) fn drive(&mut self, iter: &Iter, stop: Label, sink: Sink<'_, 'a>) -> Flow<()> {
        let running = self.start(iter)?;
        self.resume(&running, None, stop, sink)
    }

    fn start<'i>(&mut self, iter: &'i Iter) -> Flow<Running<'i>> {
        let states = iter.stages.iter().map(|stage| {
            Ok(match stage {
                Stage::Zip(other) => State::Other(self.start(other)?, self.tally()),
                Stage::Scan(Some(first), _) => State::Kept(self.hold(first.clone(), true)?.storage),
                Stage::SkipWhile(_)
                | Stage::Enumerate
                | Stage::Skip(_)
                | Stage::Take(_)
                | Stage::StepBy(_) => State::Seen(self.tally()),
                _ => State::None,
            })
        });
        let states = states.collect::<Flow<_>>()?;
        Ok(Running { iter, states })
    }

    /// A new count, of 0.
    pub(super) fn tally(&mut self) -> Var {
        let count = self.code.var(Scalar::Usize);
        self.code.assign(count, Value::usize(0));
        count
    }

    /// Adds 1 to a count, and gives what it was.
    pub(super) fn count_one(&mut self, count: Var) -> Value {
        let before = self.code.read(count);
        let after = self.code.binary(Add, before, Value::usize(1));
        self.code.assign(count, after);
        before
    }

    /// Runs the loop from its start, or from where `pulled` says that it was left.
    fn resume(
        &mut self,
        running: &Running<'_>,
        pulled: Option<Var>,
        stop: Label,
        sink: Sink<'_, 'a>,
    ) -> Flow<()> {
        let (source, mut wanted) = (&running.iter.source, Vec::new());
        for (stage, state) in running.iter.stages.iter().zip(&running.states) {
            if let (Stage::Take(most), State::Seen(seen)) = (stage, state) {
                let seen = self.code.read(*seen);
                wanted.push(self.code.compare(CompareOp::Lt, seen, *most));
            }
        }
        let mut rounds = |this: &mut Self, label| {
            let [start, end] = match pulled {
                Some(pulled) => [this.code.read(pulled), this.count_of(source)],
                None => this.bounds(source),
            };
            this.counted_loop(label, start, end, |this, counter| {
                let turn = match pulled {
                    Some(pulled) => Turn {
                        nth: this.count_one(pulled),
                        counter: None,
                    },
                    None => Turn {
                        nth: this.gap(start, counter),
                        counter: Some([start, end, counter]),
                    },
                };
                let item = this.pull(source, turn, false)?;
                this.push_through(running, 0, item, stop, sink)
            })
        };
        if wanted.is_empty() && !source.has_leftovers(false) {
            return rounds(self, stop);
        }
        let wanted = self.all(wanted);
        let body = self.path(&mut Join::default(), |this| {
            this.stop_unless(wanted, stop);
            let label = this.code.label();
            rounds(this, label)?;
            this.exhaust(source, false).map(|()| Tree::UNIT)
        })?;
        self.code.push(Stmt::Block { label: stop, body });
        Ok(())
    }

    pub(super) fn stop_unless(&mut self, goes_on: Value, stop: Label) {
        let stops = self.code.unary(UnaryOp::Not, goes_on);
        self.code.when(stops, |code| code.push(Stmt::Break(stop)));
    }

    /// Takes an item through the stages from the one at `index`.
    fn push_through(
        &mut self,
        running: &Running<'_>,
        index: usize,
        item: Tree,
        stop: Label,
        sink: Sink<'_, 'a>,
    ) -> Flow<()> {
        let Some(stage) = running.iter.stages.get(index) else {
            return sink(self, item);
        };
        let mut next =
            |this: &mut Self, item| this.push_through(running, index + 1, item, stop, sink);
        let (passes, item) = match (stage, &running.states[index]) {
            (Stage::Map(function), _) => {
                let item = self.invoke(function, vec![item])?;
                return next(self, item);
            }
            (Stage::Filter(test), _) => (self.ask(test, &[&item])?, item),
            (Stage::FilterMap(function), _) => {
                let maybe = self.invoke(function, vec![item])?;
                self.as_option(&maybe)?
            }
            (Stage::Scan(_, function), state) => {
                let kept = match state {
                    State::Kept(storage) => Some(Tree::reference(storage.clone().into(), true)),
                    _ => None,
                };
                let maybe = self.invoke(function, kept.into_iter().chain([item]).collect())?;
                let (goes_on, item) = self.as_option(&maybe)?;
                self.stop_unless(goes_on, stop);
                return next(self, item);
            }
            (Stage::Flatten(backwards), _) => {
                let (mut inner, label) = (self.iter(&item)?, self.code.label());
                if *backwards {
                    inner = self.reversed(inner);
                }
                return self.drive(&inner, label, &mut next);
            }
            (Stage::TakeWhile(test), _) => {
                let goes_on = self.ask(test, &[&item])?;
                self.stop_unless(goes_on, stop);
                return next(self, item);
            }
            (Stage::SkipWhile(test), &State::Seen(kept)) => {
                let before = self.code.read(kept);
                let is_skipping = self.code.compare(CompareOp::Eq, before, Value::usize(0));
                self.when(is_skipping, |this| {
                    let skips = this.ask(test, &[&item])?;
                    let count = this.code.select(skips, Value::usize(0), Value::usize(1));
                    this.code.assign(kept, count);
                    Ok(())
                })?;
                let after = self.code.read(kept);
                (
                    self.code.compare(CompareOp::Ne, after, Value::usize(0)),
                    item,
                )
            }
            (Stage::Enumerate, &State::Seen(seen)) => {
                let position = self.count_one(seen);
                return next(self, Tree::tuple([position.into(), item]));
            }
            (Stage::Skip(skipped), &State::Seen(seen)) => {
                let position = self.count_one(seen);
                (self.code.compare(CompareOp::Ge, position, *skipped), item)
            }
            (Stage::StepBy(step), &State::Seen(seen)) => {
                let position = self.count_one(seen);
                let rest = self.code.binary(Rem, position, *step);
                (
                    self.code.compare(CompareOp::Eq, rest, Value::usize(0)),
                    item,
                )
            }
            (Stage::Take(most), &State::Seen(seen)) => {
                self.count_one(seen);
                next(self, item)?;
                let taken = self.code.read(seen);
                let goes_on = self.code.compare(CompareOp::Lt, taken, *most);
                self.stop_unless(goes_on, stop);
                return Ok(());
            }
            (Stage::Zip(_), State::Other(other, pulled)) => {
                let (is_some, second) = self.next_of(other, *pulled)?;
                self.stop_unless(is_some, stop);
                return next(self, Tree::tuple([item, second]));
            }
            _ => unreachable!("`start` gives each stage its state"),
        };
        self.when(passes, |this| next(this, item))
    }

    /// Runs an iterator until it gives one more item. Gives whether it did, and the item.
    fn next_of(&mut self, running: &Running<'_>, pulled: Var) -> Flow<(Value, Tree)> {
        let is_flat = |stage: &Stage| matches!(stage, Stage::Flatten(_));
        if running.iter.stages.iter().any(is_flat) {
            return self.refuse("a `flat_map` can only be the first of a `zip`; swap the two");
        }
        let stop = self.code.label();
        let next = self.late_option(|this, next| {
            this.resume(running, Some(pulled), stop, &mut |this, item| {
                this.set_option(next, Tree::some(item))?;
                this.code.push(Stmt::Break(stop));
                Ok(())
            })
        })?;
        self.as_option(&next)
    }
}
