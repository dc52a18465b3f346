//! Hands out shared memory to transforms, within a budget. It starts with nothing in it.

use crate::{Builder, Memory, Scalar, Value, flat};

/// An array in shared memory. Scalars of under 4 bytes take 4 each, since on some devices two threads
/// cannot write parts of one word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shelf {
    memory: Memory,
    pub ty: Scalar,
}

impl Shelf {
    /// The type that holds a `ty`.
    pub fn stored(ty: Scalar) -> Scalar {
        if ty.size() < 4 { Scalar::U32 } else { ty }
    }

    /// The place at `index`, which is a `U32`.
    pub fn at(self, index: Value) -> crate::Access {
        flat(self.memory, Self::stored(self.ty), index)
    }

    pub fn get(self, out: &mut Builder, index: Value) -> Value {
        let word = out.load(self.at(index));
        match self.ty.size() < 4 {
            true => out.unsplit([word, Value::u32(0)], self.ty),
            false => word,
        }
    }

    pub fn set(self, out: &mut Builder, index: Value, mut value: Value) {
        if self.ty.size() < 4 {
            [value, _] = out.split(value);
        }
        out.store(self.at(index), value);
    }
}

/// What a block is for. Loops take turns with the blocks of one purpose, and their barriers keep one
/// loop's use of such a block apart from the next one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Written and read inside a loop, or just after it.
    Tile,
    /// Written before a loop's first barrier.
    Header,
    /// Kept for the whole kernel.
    Lasting,
}

#[derive(Clone)]
struct Block {
    purpose: Purpose,
    ty: Scalar,
    bytes: u64,
    is_taken: bool,
}

#[derive(Clone)]
pub(crate) struct Scratch {
    /// The number of its first block.
    first: u32,
    budget: u64,
    blocks: Vec<Block>,
}

impl Scratch {
    /// It leaves room for what collectives take in a group of `threads`.
    pub fn new(first: usize, bytes: u32, threads: usize) -> Self {
        Self {
            first: first as u32,
            budget: u64::from(bytes).saturating_sub(20 * threads as u64 + 512),
            blocks: Vec::new(),
        }
    }

    /// Room for `len` scalars, if the budget has it.
    pub fn take(&mut self, purpose: Purpose, ty: Scalar, len: u64) -> Option<Shelf> {
        let stored = Shelf::stored(ty);
        let bytes = (len.checked_mul(stored.size().into())?).checked_next_multiple_of(16)?;
        let free = (self.blocks.iter())
            .position(|it| (it.purpose, it.ty, it.is_taken) == (purpose, stored, false));
        let had = free.map_or(0, |at| self.blocks[at].bytes);
        self.budget = self.budget.checked_sub(bytes.saturating_sub(had))?;
        let block = Block {
            purpose,
            ty: stored,
            bytes: bytes.max(had),
            is_taken: true,
        };
        match free {
            Some(at) => self.blocks[at] = block,
            None => self.blocks.push(block),
        }
        let memory = Memory::Shared(self.first + free.unwrap_or(self.blocks.len() - 1) as u32);
        Some(Shelf { memory, ty })
    }

    /// What `take_all` gives, if it can have all that it asks for. The next loop may take the same.
    pub fn for_one_loop<T>(&mut self, take_all: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = self.clone();
        let taken = take_all(&mut trial)?;
        for block in &mut trial.blocks {
            block.is_taken = block.purpose == Purpose::Lasting;
        }
        *self = trial;
        Some(taken)
    }

    /// The bytes of each block.
    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        self.blocks.iter().map(|block| block.bytes)
    }
}

/// The distance between rows of `len` scalars at which threads that each read 16 bytes of their own
/// row use different banks: an odd number of times 16 bytes.
pub(crate) fn row_pitch(len: u64, ty: Scalar) -> u64 {
    let wide = u64::from(16 / Shelf::stored(ty).size());
    (len.div_ceil(wide) | 1).saturating_mul(wide)
}
