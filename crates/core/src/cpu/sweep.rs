//! Barriers, collectives and shared memory in native code.
//!
//! A function that takes a `GroupItem` is a future, which yields at each barrier. One thread polls
//! a group's items in turn, in *sweeps*. A collective takes one sweep: each item adds its part as
//! it arrives, and reads the result when it is next polled.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};

use wavelaunch_lockstep::numbers::{TOTALS, group_total};

use crate::Axes;
use crate::lang::number::{Number, Primitive};
use crate::lang::value::{Value, Words};

/// More shared memory than any device has. The launcher has checked the real limit already.
const MOST_SHARED_BYTES: usize = 1 << 24;

/// What the items of one group have in common.
#[derive(Default)]
pub(crate) struct Group {
    pub id: Axes,
    pub size: Axes,
    pub count: Axes,
    sweep: Cell<usize>,
    /// The results of this sweep's collective and the last one's, by the sweep's parity.
    gathered: [RefCell<Vec<u64>>; 2],
    /// Kept from group to group, so that a launch allocates nothing once warm.
    blocks: RefCell<Vec<SharedBlock>>,
    /// How many of the blocks this group has made.
    made: Cell<usize>,
    /// How many of them each item has asked for.
    asked: Vec<Cell<usize>>,
}

struct SharedBlock {
    /// The element type and count, which every item must agree on.
    holds: (TypeId, usize),
    words: Vec<u64>,
}

impl Group {
    pub fn begin(&mut self, id: Axes, items: usize) {
        (self.id, self.made) = (id, Cell::new(0));
        self.asked.clear();
        self.asked.resize(items, Cell::new(0));
    }

    pub fn end_sweep(&self) {
        self.sweep.set(self.sweep.get().wrapping_add(1));
    }

    /// The memory of the next shared array of an item. Items are numbered in row-major order.
    pub fn block<T: 'static>(&self, item: usize, len: usize) -> Option<*mut u8> {
        let (holds, number) = ((TypeId::of::<T>(), len), self.asked[item].get());
        self.asked[item].set(number + 1);
        let mut blocks = self.blocks.borrow_mut();
        if number == self.made.get() {
            let bytes = len
                .checked_mul(size_of::<T>())
                .filter(|bytes| *bytes <= MOST_SHARED_BYTES)?;
            if number == blocks.len() {
                blocks.push(SharedBlock {
                    holds,
                    words: Vec::new(),
                });
            }
            blocks[number].holds = holds;
            blocks[number].words.clear();
            blocks[number]
                .words
                .resize((bytes + align_of::<T>()).div_ceil(8), 0);
            self.made.set(number + 1);
        }
        let block = blocks
            .get_mut(number)
            .filter(|block| block.holds == holds)?;
        let start = block.words.as_mut_ptr().cast::<u8>();
        Some(start.map_addr(|address| address.next_multiple_of(align_of::<T>())))
    }

    #[inline(always)]
    fn wait<T>(&self, own: Option<T>) -> Wait<T> {
        Wait {
            group: self,
            parity: (self.sweep.get() % 2) as u8,
            skip: 0,
            own,
            waited: false,
        }
    }

    #[inline(always)]
    pub fn barrier(&self) -> Wait<()> {
        self.wait(Some(()))
    }

    /// Joins this sweep's collective. `add` is given the words so far, which are none for the first
    /// item, and may give this item's own result.
    #[inline(always)]
    pub fn gather<T>(&self, item: usize, add: impl FnOnce(&mut Vec<u64>) -> Option<T>) -> Wait<T> {
        let mut words = self.gathered[self.sweep.get() % 2].borrow_mut();
        if item == 0 {
            words.clear();
        }
        self.wait(add(&mut words))
    }

    /// Joins a collective to which each item adds as many words, and gets back those of `source`.
    #[inline(always)]
    pub fn post<T>(&self, item: usize, source: usize, add: impl FnOnce(&mut Vec<u64>)) -> Wait<T> {
        let mut each = 0;
        let wait = self.gather(item, |words| {
            let before = words.len();
            add(words);
            each = words.len() - before;
            None
        });
        let skip = (source * each) as u32;
        Wait { skip, ..wait }
    }

    /// Folds a value over the group, by an operation whose order does not matter.
    #[inline(always)]
    pub fn fold<T: Primitive>(
        &self,
        item: usize,
        value: T,
        combine: impl Fn(T, T) -> T,
    ) -> Wait<T> {
        self.gather(item, |words| {
            let before = words.pop().map(T::from_word);
            let after = before.map_or(value, |before| combine(before, value));
            words.push(after.to_word());
            None
        })
    }

    /// Sums a value over the group, or over the items before this one. A 16-bit float is summed in `f32`.
    #[inline(always)]
    pub fn sum<T: Number>(&self, item: usize, value: T, prefix: bool) -> Wait<T> {
        match T::SCALAR.is_half() {
            true => self.sum_in::<T, f32>(item, value, prefix),
            false => self.sum_in::<T, T>(item, value, prefix),
        }
    }

    /// The words are running totals of `Wide`s, until the last item of a whole sum leaves its result.
    #[inline(always)]
    fn sum_in<T: Number, Wide: Number>(&self, item: usize, value: T, prefix: bool) -> Wait<T> {
        let add = |a: u64, b: u64| Wide::from_word(a).plus(Wide::from_word(b)).to_word();
        let narrow = |word: u64| Wide::from_word(word).cast::<T>();
        let (own, place) = (
            value.cast::<Wide>().to_word(),
            if prefix { 0 } else { item % TOTALS },
        );
        self.gather(item, |words| {
            let before = words.get(place).copied();
            match before {
                Some(before) => words[place] = add(before, own),
                None => words.push(own),
            }
            if !prefix && item + 1 == self.asked.len() {
                words[0] = narrow(group_total(words, add)).to_word();
            }
            prefix.then(|| before.map_or(T::ZERO, narrow))
        })
    }
}

/// Yields once, and then gives a collective's result.
pub struct Wait<T> {
    group: *const Group,
    parity: u8,
    /// How many of the gathered words come before the result.
    skip: u32,
    /// The result, if it was known on arrival.
    own: Option<T>,
    waited: bool,
}

impl<T> Unpin for Wait<T> {}

impl<T: Value> Future for Wait<T> {
    type Output = T;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<T> {
        if !std::mem::replace(&mut self.waited, true) {
            return Poll::Pending;
        }
        Poll::Ready(self.own.unwrap_or_else(|| {
            // SAFETY: the group outlives its items, and only its cells change while they run.
            let group = unsafe { &*self.group };
            let words = group.gathered[usize::from(self.parity)].borrow();
            T::read(&mut Words::new(
                words.get(self.skip as usize..).unwrap_or_default(),
            ))
        }))
    }
}
