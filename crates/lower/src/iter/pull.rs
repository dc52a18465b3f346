//! Computes the items of a [`Counted`] iterator.
//!
//! Items are *pulled* in turn from one end. As in Rust, one that is passed over is still computed if a
//! closure makes it: `(0..4).map(f).skip(1)` calls `f(0)`.

use wavelaunch_ir::BinaryOp::{Add, Max, Min, Mul, Rem, Sub};
use wavelaunch_ir::{CompareOp, Value};

use super::counted::{ONE, ZERO};
use crate::tree::iter::{Counted, Item, Part};
use crate::tree::{Place, Span, Storage, Tree};
use crate::{Flow, Lowering};

/// Which item is pulled.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    /// How many came before it, as a `usize`.
    pub nth: Value,
    /// The loop's start, end and counter, if that counts these turns.
    pub counter: Option<[Value; 3]>,
}

impl Turn {
    fn at(nth: Value) -> Self {
        Self { nth, counter: None }
    }
}

impl Counted {
    fn inner(&self) -> &[Self] {
        match self {
            Self::Range { .. } | Self::Sequence(_) | Self::Elements { .. } => &[],
            Self::Zip(both) | Self::Chain(both) => &both[..],
            Self::Map(inner, _)
            | Self::Enumerate(inner)
            | Self::Rev(inner)
            | Self::Cycle(inner)
            | Self::Part(inner, _) => std::slice::from_ref(inner),
        }
    }

    pub(super) fn closures(&self) -> Vec<&Tree> {
        let own = match self {
            Self::Map(_, function) => Some(function),
            _ => None,
        };
        own.into_iter()
            .chain(self.inner().iter().flat_map(Self::closures))
            .collect()
    }

    fn has_closure(&self) -> bool {
        !self.closures().is_empty()
    }

    /// Whether its items may be references.
    pub(super) fn may_lend(&self) -> bool {
        match self {
            Self::Map(..) => true,
            Self::Elements { list, item, .. } => {
                !matches!(item, Item::Value)
                    || matches!(&list.storage, Storage::Fixed(all) if !all.is_data())
            }
            _ => self.inner().iter().any(Self::may_lend),
        }
    }

    /// The lists that it goes through.
    pub(super) fn lists(&self) -> Vec<&Place> {
        match self {
            Self::Elements { list, .. } => vec![list],
            _ => self.inner().iter().flat_map(Self::lists).collect(),
        }
    }

    /// Whether closures may be called after its last item, on the way to finding that there is no more.
    pub(super) fn has_leftovers(&self, from_back: bool) -> bool {
        match self {
            Self::Part(inner, _) if !from_back => inner.has_closure(),
            Self::Rev(inner) => inner.has_leftovers(!from_back),
            // It asks neither of its two for more than it needs.
            Self::Zip(_) => false,
            // It has no end.
            Self::Cycle(_) => false,
            _ => self.inner().iter().any(|one| one.has_leftovers(from_back)),
        }
    }
}

impl Lowering<'_> {
    /// The position from the front of the item that is pulled in that turn.
    fn position(&mut self, of: &Counted, nth: Value, from_back: bool) -> Value {
        if !from_back {
            return nth;
        }
        let len = self.count_of(of);
        let last = self.code.binary(Sub, len, ONE);
        self.code.binary(Sub, last, nth)
    }

    /// The next item from the front or the back. There must be one.
    pub(super) fn pull(&mut self, of: &Counted, turn: Turn, from_back: bool) -> Flow<Tree> {
        Ok(match of {
            Counted::Range { start, end } => {
                let value = match turn.counter {
                    Some([first, last, counter]) if !from_back && first == *start => {
                        if last == *end {
                            return Ok(counter.into());
                        }
                        counter
                    }
                    _ => {
                        let position = self.position(of, turn.nth, from_back);
                        self.after(*start, position)
                    }
                };
                let greatest = self.last_below(*end);
                self.code.within(value, *start, greatest).into()
            }
            Counted::Sequence(sequence) => {
                let position = match turn.counter {
                    Some([first, _, counter]) if !from_back && first.as_int() == Some(0) => counter,
                    _ => self.position(of, turn.nth, from_back),
                };
                self.term(sequence, position).into()
            }
            Counted::Elements {
                indices,
                list,
                item,
            } => {
                let index = self.pull(indices, turn, from_back)?;
                if let Item::Slice {
                    mut size,
                    end,
                    mutable,
                } = *item
                {
                    let start = self.scalar(&index)?;
                    if let Some(end) = end {
                        let rest = self.code.binary(Sub, end, start);
                        size = self.code.binary(Min, size, rest);
                    }
                    let (whole, end) = (list.clone(), self.code.binary(Add, start, size));
                    return Ok(Tree::reference(
                        Span { whole, start, end }.into_place(),
                        mutable,
                    ));
                }
                let element = self.index(list.clone(), &index, "")?;
                match item {
                    Item::Mutable => Tree::reference(element, true),
                    _ => self.load(&element)?,
                }
            }
            Counted::Map(inner, function) => {
                let item = self.pull(inner, turn, from_back)?;
                self.invoke(function, vec![item])?
            }
            Counted::Enumerate(inner) => {
                let position = self.position(of, turn.nth, from_back);
                Tree::tuple([position.into(), self.pull(inner, turn, from_back)?])
            }
            Counted::Rev(inner) => self.pull(inner, turn, !from_back)?,
            Counted::Cycle(inner) => {
                let len = self.count_of(inner);
                let len = self.code.binary(Max, len, ONE);
                let nth = self.code.binary(Rem, turn.nth, len);
                if inner.has_leftovers(false) {
                    let is_later = self.code.compare(CompareOp::Ne, turn.nth, ZERO);
                    self.when(is_later, |this| this.move_on(inner, nth, false))?;
                }
                self.pull(inner, Turn::at(nth), false)?
            }
            Counted::Zip(both) if from_back => {
                let count = self.count_of(of);
                let [a, b] = both.clone().map(|one| self.take(one, count));
                // Both are cut to one length before either gives an item.
                let turns = [self.catch_up(&a, turn.nth)?, self.catch_up(&b, turn.nth)?];
                let [a, b] = turns.map(|(one, nth)| self.pull(one, Turn::at(nth), true));
                Tree::tuple([a?, b?])
            }
            Counted::Zip(both) => Tree::tuple([
                self.pull(&both[0], turn, false)?,
                self.pull(&both[1], turn, false)?,
            ]),
            Counted::Chain(both) => {
                let (first, second) = (
                    &both[usize::from(from_back)],
                    &both[usize::from(!from_back)],
                );
                let len = self.count_of(first);
                let is_first = self.code.compare(CompareOp::Lt, turn.nth, len);
                let later = Turn::at(self.code.binary(Sub, turn.nth, len));
                self.branch(
                    is_first,
                    |this| this.pull(first, Turn::at(turn.nth), from_back),
                    |this| {
                        this.move_on(first, later.nth, from_back)?;
                        this.pull(second, later, from_back)
                    },
                )?
            }
            Counted::Part(inner, part) => {
                let nth = self.pass_over(inner, *part, turn.nth, from_back)?;
                self.pull(inner, Turn::at(nth), from_back)?
            }
        })
    }

    /// Passes over what comes before the `nth` item from the back. Gives where to pull that from.
    fn catch_up<'c>(&mut self, of: &'c Counted, nth: Value) -> Flow<(&'c Counted, Value)> {
        match of {
            Counted::Part(inner, part) => Ok((inner, self.pass_over(inner, *part, nth, true)?)),
            _ => Ok((of, nth)),
        }
    }

    /// Pulls the items of `inner` that come just before the `nth` of its part. Gives that one's turn.
    fn pass_over(
        &mut self,
        inner: &Counted,
        part: Part,
        nth: Value,
        from_back: bool,
    ) -> Flow<Value> {
        let mut lead = part.first;
        if from_back {
            let last = self.code.binary(Sub, part.count, ONE);
            let last = self.code.binary(Mul, last, part.step);
            let last = self.code.binary(Add, part.first, last);
            lead = self.position(inner, last, true);
        }
        let distance = self.code.binary(Mul, nth, part.step);
        let turn = self.code.binary(Add, lead, distance);
        if inner.has_closure() && (lead, part.step) != (ZERO, ONE) {
            let (is_first, gap) = (
                self.code.compare(CompareOp::Eq, nth, ZERO),
                self.code.binary(Sub, part.step, ONE),
            );
            let from = self.code.binary(Sub, turn, gap);
            let from = self.code.select(is_first, ZERO, from);
            self.discard(inner, from, turn, from_back)?;
        }
        Ok(turn)
    }

    fn discard(&mut self, of: &Counted, from: Value, to: Value, from_back: bool) -> Flow<()> {
        let label = self.code.label();
        self.counted_loop(label, from, to, |this, nth| {
            this.pull(of, Turn::at(nth), from_back).map(drop)
        })
    }

    /// A `chain` or `cycle` exhausts one iterator just before it asks the next for anything.
    fn move_on(&mut self, first: &Counted, pulled_from_next: Value, from_back: bool) -> Flow<()> {
        if !first.has_leftovers(from_back) {
            return Ok(());
        }
        let is_due = self.code.compare(CompareOp::Eq, pulled_from_next, ZERO);
        self.when(is_due, |this| this.exhaust(first, from_back))
    }

    /// Does what asking for an item past the last does.
    pub(super) fn exhaust(&mut self, of: &Counted, from_back: bool) -> Flow<()> {
        let end = usize::from(from_back);
        match of {
            _ if !of.has_leftovers(from_back) => Ok(()),
            Counted::Part(inner, part) => self.when(part.exhausts[end], |this| {
                if !from_back {
                    this.discard_rest(inner, *part)?;
                }
                this.exhaust(inner, from_back)
            }),
            Counted::Chain(both) => {
                let pulled = self.count_of(&both[1 - end]);
                self.move_on(&both[end], pulled, from_back)?;
                self.exhaust(&both[1 - end], from_back)
            }
            Counted::Rev(inner) => self.exhaust(inner, !from_back),
            _ => self.exhaust(&of.inner()[0], from_back),
        }
    }

    /// Pulls the items of `inner` that follow the last of its part.
    fn discard_rest(&mut self, inner: &Counted, part: Part) -> Flow<()> {
        let last = self.last_below(part.count);
        let last = self.code.binary(Mul, last, part.step);
        let last = self.code.binary(Add, part.first, last);
        let any = self.code.compare(CompareOp::Ne, part.count, ZERO);
        let next = self.code.binary(Add, last, ONE);
        let (from, to) = (self.code.select(any, next, ZERO), self.count_of(inner));
        self.discard(inner, from, to, false)
    }
}
