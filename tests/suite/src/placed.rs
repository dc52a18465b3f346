//! Inputs that lie in a longer array, for the algorithms that must take any view.

use std::fmt::Debug;

use crate::check::*;

/// Where a view's elements are in its array.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Layout {
    Whole,
    /// From an odd index, which no wide access is aligned to, and short of the end.
    Offset,
    /// Every third element, as in a column.
    Stepped,
}

impl Layout {
    pub const ALL: &[Self] = &[Self::Whole, Self::Offset, Self::Stepped];

    /// The array's index for the view's `i`.
    fn index(self, i: usize) -> usize {
        match self {
            Self::Whole => i,
            Self::Offset => 3 + i,
            Self::Stepped => 3 * i,
        }
    }

    /// The array's length for a view of `len`.
    fn room(self, len: usize) -> usize {
        match self {
            Self::Whole => len,
            Self::Offset => len + 5,
            Self::Stepped => 3 * len,
        }
    }
}

/// An array, of which a view holds a case's data.
pub(crate) struct Placed<T> {
    array: Array<T>,
    layout: Layout,
    len: usize,
    /// What the elements outside the view hold.
    margin: T,
}

impl<T: Element> Placed<T> {
    pub fn new(device: &Device, layout: Layout, data: &[T], margin: T) -> Result<Self> {
        let mut all = vec![margin; layout.room(data.len())];
        for (i, element) in data.iter().enumerate() {
            all[layout.index(i)] = *element;
        }
        Ok(Self {
            array: upload(device, &all)?,
            layout,
            len: data.len(),
            margin,
        })
    }

    pub fn view(&self) -> View<'_, T> {
        match self.layout {
            Layout::Whole => self.array.slice(..),
            Layout::Offset => self.array.slice(3..3 + self.len),
            Layout::Stepped => self.array.step_by(0, 3),
        }
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        match self.layout {
            Layout::Whole => self.array.slice_mut(..),
            Layout::Offset => self.array.slice_mut(3..3 + self.len),
            Layout::Stepped => self.array.step_by_mut(0, 3),
        }
    }

    /// Asserts that the view holds `want` and that all else is as it was, by what `seen` makes of them.
    #[track_caller]
    pub fn assert_holds<S: PartialEq + Debug>(&self, want: &[T], seen: fn(T) -> S) -> Result<()> {
        let (layout, len) = (self.layout, self.len);
        assert_eq!(want.len(), len, "the lengths differ");
        let mut all = vec![self.margin; layout.room(len)];
        for (i, element) in want.iter().enumerate() {
            all[layout.index(i)] = *element;
        }
        for (i, (got, want)) in self.array.to_vec()?.into_iter().zip(all).enumerate() {
            let (got, want) = (seen(got), seen(want));
            assert!(
                got == want,
                "{layout:?}, {len}: element {i} is {got:?}, not {want:?}"
            );
        }
        Ok(())
    }
}

/// Each of the lengths in each layout.
pub(crate) fn trials(lengths: &[usize]) -> impl Iterator<Item = (usize, Layout)> {
    (lengths.iter()).flat_map(|len| Layout::ALL.iter().map(|layout| (*len, *layout)))
}

/// Words in which every bit is random, and which differ from seed to seed.
pub(crate) fn words(len: usize, seed: usize) -> impl Iterator<Item = u64> {
    let halves = noise(2 * (len + seed));
    (seed..seed + len).map(move |i| u64::from(halves[2 * i]) << 32 | u64::from(halves[2 * i + 1]))
}

/// An element with padding, and with fields that differ from variant to variant.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(u8)]
pub(crate) enum Shape {
    Point,
    Disc(u16),
    Frame { sides: [u32; 3], is_filled: bool },
}

impl Shape {
    pub fn of(word: u64) -> Self {
        match word % 3 {
            0 => Self::Point,
            1 => Self::Disc((word >> 8) as u16),
            _ => Self::Frame {
                sides: [8, 16, 32].map(|shift| (word >> shift) as u32),
                is_filled: word >> 63 == 1,
            },
        }
    }
}
