//! The tree of statements.

use std::ops::Range;

use crate::{Access, Constant, Label, Location, Memory, Op, Scalar, SiteId, Temp, Value, Var};

/// Statements that run in order.
pub type Block = Vec<Stmt>;

/// One step. There is no `continue` or `return`: both break out of a [`Stmt::Block`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Stmt {
    /// Evaluates an operation, here and once.
    Let(Temp, Op),
    /// Sets a variable.
    Assign(Var, Value),
    /// Writes memory.
    Store(Access, Value),
    /// Programs only: reads several scalars that lie end to end, in one *wide access*.
    ///
    /// They fill 4, 8 or 16 bytes of global or shared memory, at an address that is a multiple of
    /// that, and each is aligned to its own size. The access names where they start. Its type is the
    /// unit of its offset, and that of any one of them. Nothing updates that memory atomically.
    WideLoad(Vec<Temp>, Access),
    /// Programs only: writes several scalars, by the rules of [`WideLoad`](Self::WideLoad).
    WideStore(Access, Vec<Value>),
    /// Runs one of two blocks.
    If {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    /// Repeats a block.
    Loop(Loop),
    /// Runs `body` once.
    Block { label: Label, body: Block },
    /// Goes on after the enclosing loop or block with that label.
    Break(Label),
    /// Waits for the whole group, and orders its shared and global memory accesses.
    Barrier(Location),
    /// Kernels only: prints the text that the site makes of these values.
    Print { site: SiteId, values: Vec<Value> },
    /// Kernels only: gives a shared array its shape, which is constant once the group size is.
    Shared { id: u32, shape: Vec<Value> },
}

impl Stmt {
    /// The blocks directly inside.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If {
                then, otherwise, ..
            } => [Some(then), Some(otherwise)],
            Self::Loop(Loop { body, .. }) | Self::Block { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// See [`blocks`](Self::blocks).
    pub(crate) fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Self::If {
                then, otherwise, ..
            } => [Some(then), Some(otherwise)],
            Self::Loop(Loop { body, .. }) | Self::Block { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The label that it defines, if it is a loop or a block.
    pub fn label(&self) -> Option<Label> {
        match self {
            Self::Loop(Loop { label, .. }) | Self::Block { label, .. } => Some(*label),
            _ => None,
        }
    }

    /// The temporary that it defines: that of a `Let`, or a loop's counter. Those of a wide load
    /// are left out.
    pub fn result(&self) -> Option<Temp> {
        match self {
            Self::Let(temp, _) => Some(*temp),
            _ => Some(self.counter()?.temp),
        }
    }

    /// The scalars of a wide access, each after the number of bytes before it. Others have none.
    pub fn wide_parts(&self) -> Vec<(u32, Value)> {
        let mut end = 0;
        let place = |value: Value| {
            end += value.ty().size();
            (end - value.ty().size(), value)
        };
        match self {
            Self::WideLoad(temps, _) => temps.iter().copied().map(Value::Temp).map(place).collect(),
            Self::WideStore(_, values) => values.iter().copied().map(place).collect(),
            _ => Vec::new(),
        }
    }

    /// The bytes of a wide access, or 0 for any other statement.
    pub fn wide_bytes(&self) -> u32 {
        (self.wide_parts().last()).map_or(0, |(at, value)| at + value.ty().size())
    }

    /// Its counter, if it is a loop that has one.
    pub fn counter(&self) -> Option<Counter> {
        match self {
            Self::Loop(looped) => looped.counter,
            _ => None,
        }
    }

    /// Calls `visit` on this statement and then on each inside it, in order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        for inner in self.blocks().flatten() {
            inner.walk(visit);
        }
    }
}

/// A block that runs again and again. One run of it is a *round*.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    /// What a break out of it names.
    pub label: Label,
    /// With none, the loop is *open*: only a break ends it.
    pub counter: Option<Counter>,
    /// What the device's compiler is asked to do. It never changes the meaning.
    pub unroll: Unroll,
    /// Where the user wrote it, for plans.
    pub location: Location,
    /// One round.
    pub body: Block,
}

/// Gives a loop one round for each value of `temp` in `start..end`. All have one integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Counter {
    pub temp: Temp,
    pub start: Value,
    pub end: Value,
}

/// How many rounds of a loop are written out in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unroll {
    /// As many as the device's compiler sees fit.
    Auto,
    /// All of them. The loop has constant bounds.
    Full,
    /// This many. The loop has a counter.
    By(u32),
}

impl Loop {
    /// `'label: loop { body }`
    pub fn open(label: Label, body: Block) -> Self {
        Self {
            label,
            counter: None,
            unroll: Unroll::Auto,
            location: Location::GENERATED,
            body,
        }
    }

    /// `'label: for temp in start..end { body }`
    pub fn counted(
        label: Label,
        temp: Temp,
        Range { start, end }: Range<Value>,
        body: Block,
    ) -> Self {
        Self {
            counter: Some(Counter { temp, start, end }),
            ..Self::open(label, body)
        }
    }

    /// How many rounds it has at most, if that is a constant.
    pub fn trips(&self) -> Option<u64> {
        let Counter { start, end, .. } = self.counter?;
        Some((end.as_int()? - start.as_int()?).max(0) as u64)
    }
}

/// An array that each item has to itself. Every element is written before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Private {
    /// The type of every access to it.
    pub ty: Scalar,
    /// Its elements; at least one.
    pub len: u32,
}

/// A constant array that is indexed at run time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    /// The type of every access to it.
    pub ty: Scalar,
    /// Its elements; at least one.
    pub values: Vec<Constant>,
}

/// Statements, with the names that they use. Some of those names may have fallen out of use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Body {
    /// What runs.
    pub block: Block,
    /// How many temporaries were handed out.
    pub temps: u32,
    /// How many labels were handed out.
    pub labels: u32,
    /// The type of each variable.
    pub vars: Vec<Scalar>,
    /// What [`Memory::Private`] names.
    pub privates: Vec<Private>,
    /// What [`Memory::Table`] names.
    pub tables: Vec<Table>,
}

impl Body {
    /// The private arrays that are read or written.
    pub fn privates_in_use(&self) -> impl Iterator<Item = Private> {
        let mut used = vec![None; self.privates.len()];
        self.walk(|stmt| {
            if let Stmt::Let(_, Op::Load(access)) | Stmt::Store(access, _) = stmt
                && let Memory::Private(id) = access.memory
            {
                used[id as usize] = Some(self.privates[id as usize]);
            }
        });
        used.into_iter().flatten()
    }

    /// Calls `visit` on every statement, in order, outer ones first.
    pub fn walk<'a>(&'a self, mut visit: impl FnMut(&'a Stmt)) {
        for stmt in &self.block {
            stmt.walk(&mut visit);
        }
    }
}
