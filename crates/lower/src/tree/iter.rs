//! An iterator as a value, which says how its items are made. `iter/` turns that into loops.

use wavelaunch_ir::Value;

use super::{Place, Span, Tree};

#[derive(Clone)]
pub(crate) struct Iter {
    pub source: Counted,
    pub stages: Vec<Stage>,
}

impl From<Counted> for Iter {
    fn from(source: Counted) -> Self {
        let stages = Vec::new();
        Self { source, stages }
    }
}

/// An adapter that takes items as they come. A `Tree` is its closure.
#[derive(Clone)]
pub(crate) enum Stage {
    Map(Tree),
    Filter(Tree),
    FilterMap(Tree),
    /// With whether each inner iterator runs backwards.
    Flatten(bool),
    /// With its first state, which `map_while` lacks.
    Scan(Option<Tree>, Tree),
    TakeWhile(Tree),
    SkipWhile(Tree),
    Enumerate,
    Skip(Value),
    Take(Value),
    StepBy(Value),
    Zip(Iter),
}

/// An iterator that has a count and an n-th item.
#[derive(Clone)]
pub(crate) enum Counted {
    Range {
        start: Value,
        end: Value,
    },
    Sequence(Sequence),
    /// What lies in `list` at each of `indices`.
    Elements {
        indices: Box<Counted>,
        list: Place,
        item: Item,
    },
    Map(Box<Counted>, Tree),
    Enumerate(Box<Counted>),
    Zip(Box<[Counted; 2]>),
    Chain(Box<[Counted; 2]>),
    Rev(Box<Counted>),
    Cycle(Box<Counted>),
    Part(Box<Counted>, Part),
}

impl Counted {
    pub fn elements(Span { whole, start, end }: Span, mutable: bool) -> Self {
        Self::Elements {
            indices: Box::new(Self::Range { start, end }),
            list: whole,
            item: if mutable { Item::Mutable } else { Item::Value },
        }
    }
}

/// What an iterator over a list gives.
#[derive(Clone, Copy)]
pub(crate) enum Item {
    Value,
    Mutable,
    /// The slice of this size that starts there, or less if that would pass `end`.
    Slice {
        size: Value,
        end: Option<Value>,
        mutable: bool,
    },
}

/// The items `first + n * step` of another iterator, for `n` in `0..count`.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub first: Value,
    pub step: Value,
    pub count: Value,
    /// Whether asking for one more would run the other to its end, from the front and from the back.
    pub exhausts: [Value; 2],
}

/// The values `first + n * step`, or `first - n * step` going down, for `n` in `0..=last`.
#[derive(Clone, Copy)]
pub(crate) struct Sequence {
    pub first: Value,
    pub step: Value,
    pub down: bool,
    /// Whether there is any term. If not, the rest means nothing.
    pub any: Value,
    pub last: Value,
    /// Whether there could be 2^64 terms, which cannot be counted.
    pub is_vast: bool,
    pub least: Value,
    pub greatest: Value,
}
