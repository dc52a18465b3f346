//! The part of a launch that one thread runs, and the arguments that it reads.

use std::cell::Cell;
use std::ops::Range;

use wavelaunch_ir::MAX_RANK;
use wavelaunch_ir::analysis::Facts;
use wavelaunch_launcher::native::Units;
use wavelaunch_launcher::{ArrayArg, Request};

use super::fault;
use super::header::Mode;
use crate::Axes;
use crate::host::range::padded;
use crate::lang::value::Words;

/// What all the chunks of a launch share.
pub(super) struct Grid<'a> {
    pub request: &'a Request<'a>,
    pub tuned: &'a [i64],
    pub facts: &'a Facts,
    /// Whether the last axis of every array is contiguous.
    pub contiguous: bool,
    pub units: Units,
}

/// A part of a launch, for one thread.
pub struct Chunk<'a> {
    pub(super) grid: &'a Grid<'a>,
    /// Which units, in row-major order.
    pub(super) units: Range<usize>,
    /// Where the items' values go, one after another, if the kernel returns any.
    pub(super) values: *mut u8,
    /// The index of the item that faulted.
    pub(super) faulted: Cell<Axes>,
}

impl<'a> Chunk<'a> {
    #[inline(always)]
    pub fn reader(&self) -> Reader<'a> {
        Reader {
            arrays: self.grid.request.arrays.iter().enumerate(),
            words: Words::new(self.grid.request.arguments),
            tuned: self.grid.tuned.iter(),
        }
    }
}

/// Takes the arguments of a launch in order.
pub struct Reader<'a> {
    pub(crate) arrays: std::iter::Enumerate<std::slice::Iter<'a, &'a ArrayArg>>,
    pub(crate) words: Words<'a>,
    tuned: std::slice::Iter<'a, i64>,
}

impl Reader<'_> {
    #[inline(always)]
    pub fn tuned(&mut self) -> i64 {
        let next = self.tuned.next();
        *next.expect("there is a value for each tuned parameter")
    }
}

/// How one item may access the arrays that are being built for it.
#[derive(Clone, Copy)]
pub struct Context {
    pub(crate) mode: Mode,
    /// The item's index.
    pub(crate) own: Axes,
    pub(crate) rank: usize,
    /// Whether every last stride may be taken to be 1. As a constant, it lets a loop be vectorised.
    pub(crate) contiguous: bool,
}

impl Context {
    /// For the items of a group kernel.
    pub const GROUP: Self = Self {
        mode: Mode::Racy,
        own: [0; MAX_RANK],
        rank: 0,
        contiguous: false,
    };

    #[inline(always)]
    pub fn read_only(self) -> Self {
        Self {
            mode: Mode::ReadOnly,
            ..self
        }
    }
}

/// Records an item's index when it is dropped, as it is when a fault unwinds. Storing each index
/// before its item runs would keep the loop over items from being vectorised.
pub(super) struct FaultGuard<'a, const N: usize>(pub &'a Cell<Axes>, pub [usize; N]);

impl<const N: usize> FaultGuard<'_, N> {
    /// Gives whether the item ran without a fault, and if so records nothing.
    #[inline(always)]
    pub fn disarm(self) -> bool {
        let sound = !fault::faulted();
        if sound {
            std::mem::forget(self);
        }
        sound
    }
}

impl<const N: usize> Drop for FaultGuard<'_, N> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(padded(self.1));
    }
}
