//! The twins of the methods of fixed arrays and slices.

pub mod derived;

use std::ops::Range;
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, Windows};

use wavelaunch_lower::faults;

use super::method::{list as is, methods};
use crate::cpu::fault::require;

/// What stands between the brackets of `a[start..end]`.
pub struct Bounds {
    pub start: usize,
    pub end: Option<usize>,
    pub inclusive: bool,
}

impl Bounds {
    /// Faults unless it is within a list of that length. After a fault it is empty.
    #[inline(always)]
    #[track_caller]
    pub(super) fn within(self, len: usize) -> Range<usize> {
        let end = self
            .end
            .unwrap_or(len)
            .saturating_add(self.inclusive.into());
        match require(self.start <= end && end <= len, faults::SLICE) {
            true => self.start..end,
            false => 0..0,
        }
    }
}

#[inline(always)]
#[track_caller]
fn nonzero(size: usize) -> usize {
    require(size != 0, faults::SIZE_ZERO);
    size.max(1)
}

#[inline(always)]
#[track_caller]
fn middle(at: usize, len: usize) -> usize {
    require(at <= len, faults::SLICE);
    at.min(len)
}

/// Declares a trait of twins, and implements it for one type.
macro_rules! twins_of {
    ($trait:ident[$($params:tt)*] for [$($generics:tt)*] $ty:ty; $(
        $(#[$attribute:meta])*
        fn $name:ident[$($own:tt)*]($($inputs:tt)*) -> $result:ty as $describer:path = $body:expr;
    )*) => {
        pub trait $trait<$($generics)*> {
            $(fn $name<$($own)*>($($inputs)*) -> ($result, $describer);)*
        }

        impl<$($generics)*> $trait<$($params)*> for $ty {
            methods! { $($(#[$attribute])* fn $name[$($own)*]($($inputs)*) -> $result as $describer = $body;)* }
        }
    };
}

twins_of! {
    ArrayTwins[T, N] for [T, const N: usize] [T; N];
    fn device_map[U, F: FnMut(T) -> U](self, change: F) -> [U; N] as is::Map = self.map(change);
}

twins_of! {
    SliceTwins[T] for [T] [T];
    fn device_len[](&self) -> usize as is::Len = self.len();
    fn device_is_empty[](&self) -> bool as is::IsEmpty = self.is_empty();
    fn device_get[](&self, index: usize) -> Option<&T> as is::Get = self.get(index);
    fn device_get_mut[](&mut self, index: usize) -> Option<&mut T> as is::GetMut = self.get_mut(index);
    fn device_first[](&self) -> Option<&T> as is::First = self.first();
    fn device_last[](&self) -> Option<&T> as is::Last = self.last();
    fn device_split_first[](&self) -> Option<(&T, &[T])> as is::SplitFirst = self.split_first();
    fn device_split_last[](&self) -> Option<(&T, &[T])> as is::SplitLast = self.split_last();
    fn device_iter[](&self) -> Iter<'_, T> as is::Iter = self.iter();
    fn device_iter_mut[](&mut self) -> IterMut<'_, T> as is::IterMut = self.iter_mut();
    #[track_caller]
    fn device_windows[](&self, size: usize) -> Windows<'_, T> as is::Windows = self.windows(nonzero(size));
    #[track_caller]
    fn device_split_at[](&self, at: usize) -> (&[T], &[T]) as is::SplitAt = self.split_at(middle(at, self.len()));
    #[track_caller]
    fn device_split_at_mut[](&mut self, at: usize) -> (&mut [T], &mut [T]) as is::SplitAtMut = self.split_at_mut(middle(at, self.len()));
    #[track_caller]
    fn device_chunks[](&self, size: usize) -> Chunks<'_, T> as is::Chunks = self.chunks(nonzero(size));
    #[track_caller]
    fn device_chunks_mut[](&mut self, size: usize) -> ChunksMut<'_, T> as is::ChunksMut = self.chunks_mut(nonzero(size));
    #[track_caller]
    fn device_chunks_exact_mut[](&mut self, size: usize) -> ChunksExactMut<'_, T> as is::ChunksExactMut = self.chunks_exact_mut(nonzero(size));
    #[track_caller]
    fn device_chunks_exact[](&self, size: usize) -> ChunksExact<'_, T> as is::ChunksExact = self.chunks_exact(nonzero(size));
}

/// `a[start..end]`. The methods are named for the error that other types get.
pub trait Slicing {
    fn kernels_slice_only_lists(&self, bounds: Bounds) -> &Self;
    fn kernels_change_slices_only_of_fixed_arrays(&mut self, bounds: Bounds) -> &mut Self;
}

impl<T> Slicing for [T] {
    #[inline(always)]
    #[track_caller]
    fn kernels_slice_only_lists(&self, bounds: Bounds) -> &Self {
        &self[bounds.within(self.len())]
    }

    #[inline(always)]
    #[track_caller]
    fn kernels_change_slices_only_of_fixed_arrays(&mut self, bounds: Bounds) -> &mut Self {
        let part = bounds.within(self.len());
        &mut self[part]
    }
}
