//! Arrays that panic at a bad index.

use std::cell::Cell;
use std::ops::{Index, IndexMut, Range};
use std::rc::Rc;

use super::row::Run;
use super::{Int, Number};

/// A view of elements that the items of a launch share.
///
/// Items take turns on one thread, and generated code holds no element across the end of a turn.
/// Within a turn, only one view of a buffer is used.
#[derive(Clone)]
pub struct Array<T, const N: usize> {
    buffer: Rc<[Cell<T>]>,
    whole: [usize; N],
    start: [usize; N],
    shape: [usize; N],
}

/// A spelling of an index.
pub trait Axes<const N: usize> {
    fn axes(self) -> [usize; N];
}

impl Axes<1> for usize {
    fn axes(self) -> [usize; 1] {
        [self]
    }
}

impl<const N: usize> Axes<N> for [usize; N] {
    fn axes(self) -> [usize; N] {
        self
    }
}

impl<T: Copy, const N: usize> Array<T, N> {
    pub(crate) fn new(shape: [usize; N], elements: &[T]) -> Self {
        Self {
            buffer: elements.iter().copied().map(Cell::new).collect(),
            whole: shape,
            start: [0; N],
            shape,
        }
    }

    pub(crate) fn view(&self, range: &[Range<usize>; N]) -> Self {
        Self {
            start: range.each_ref().map(|axis| axis.start),
            shape: range.each_ref().map(Range::len),
            ..self.clone()
        }
    }

    pub(crate) fn buffer(&self) -> Vec<T> {
        self.buffer.iter().map(Cell::get).collect()
    }

    /// Its extents.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its elements, in row-major order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator {
        (0..self.len()).map(|place| {
            let after = |axis: usize| self.shape[axis + 1..].iter().product::<usize>();
            self[std::array::from_fn(|axis| place / after(axis) % self.shape[axis])]
        })
    }

    /// The elements along the last axis, from `first` on.
    pub(super) fn run(&self, first: [usize; N]) -> &Run<T> {
        let cells = &self.buffer[self.place(first)..][..self.shape[N - 1]];
        // SAFETY: a `Cell` is transparent, and generated code takes runs only of its inputs.
        Run::new(unsafe { &*(cells as *const [Cell<T>] as *const [T]) })
    }

    fn place(&self, index: [usize; N]) -> usize {
        (0..N).fold(0, |place, axis| {
            place * self.whole[axis] + self.start[axis] + index[axis]
        })
    }

    #[track_caller]
    fn cell(&self, index: [usize; N]) -> &Cell<T> {
        let shape = self.shape;
        for axis in 0..N {
            assert!(
                index[axis] < shape[axis],
                "index {index:?} is out of range, of shape {shape:?}"
            );
        }
        &self.buffer[self.place(index)]
    }
}

impl<T: Copy> Array<T, 2> {
    /// As in a kernel.
    #[track_caller]
    pub fn row(&self, row: usize) -> &Run<T> {
        let rows = self.shape[0];
        assert!(
            row < rows,
            "index [{row}] is out of range, of shape [{rows}]"
        );
        self.run([row, 0])
    }
}

impl<T: Copy, const N: usize> Default for Array<T, N> {
    fn default() -> Self {
        Self::new([0; N], &[])
    }
}

impl<T: Copy, I: Axes<N>, const N: usize> Index<I> for Array<T, N> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: I) -> &T {
        // SAFETY: no other view is used while this one is borrowed, as the type's docs say.
        unsafe { &*self.cell(index.axes()).as_ptr() }
    }
}

impl<T: Copy, I: Axes<N>, const N: usize> IndexMut<I> for Array<T, N> {
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T {
        // SAFETY: as for `index`.
        unsafe { &mut *self.cell(index.axes()).as_ptr() }
    }
}

macro_rules! atomics {
    ($bound:ident: $($name:ident($($operand:ident),*) |$old:ident| $new:expr;)*) => {
        impl<T: $bound, const N: usize> Array<T, N> {$(
            /// Updates an element, and gives the old value.
            #[track_caller]
            pub fn $name(&mut self, index: impl Axes<N>, $($operand: T),*) -> T {
                let cell = self.cell(index.axes());
                let $old = cell.get();
                cell.replace($new)
            }
        )*}
    };
}

atomics! {
    Number:
    atomic_min(value) |old| old.lesser(value);
    atomic_max(value) |old| old.greater(value);
    atomic_swap(value) |_old| value;
}

atomics! {
    Int:
    atomic_add(value) |old| old + value;
    atomic_sub(value) |old| old - value;
    atomic_and(value) |old| old & value;
    atomic_or(value) |old| old | value;
    atomic_xor(value) |old| old ^ value;
    atomic_compare_exchange(expected, new) |old| if old == expected { new } else { old };
}
