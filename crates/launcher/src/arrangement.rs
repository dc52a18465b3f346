//! Which axis of each of a launch's arrays is contiguous.

use std::fmt;

use smallvec::SmallVec;
use wavelaunch_ir::{ArrayParam, Contiguous, Kernel, MAX_RANK};

use crate::{ArrayArg, Axes};

/// Which axis of each of a launch's arrays is contiguous. Each arrangement has code and schedules of
/// its own. The default is the *usual* one, in which that is the last axis of every array.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Arrangement(SmallVec<[Contiguous; 8]>);

impl Arrangement {
    /// That of a kernel's arrays. Any that are left out at the end count as usual.
    #[inline]
    pub fn of(kernel: &Kernel, arrays: &[&ArrayArg]) -> Self {
        match Self::is_usual_in(kernel, arrays) {
            true => Self::default(),
            false => Self::unusual(kernel, arrays),
        }
    }

    #[cold]
    fn unusual(kernel: &Kernel, arrays: &[&ArrayArg]) -> Self {
        let of = |(index, param): (usize, &ArrayParam)| {
            (arrays.get(index)).map_or(Contiguous::Last, |array| array.contiguous(param.rank))
        };
        Self(kernel.arrays.iter().enumerate().map(of).collect())
    }

    /// Whether the last axis of each of a kernel's arrays is contiguous.
    #[inline]
    pub fn is_usual_in(kernel: &Kernel, arrays: &[&ArrayArg]) -> bool {
        (arrays.iter().zip(&kernel.arrays)).all(|(array, param)| array.has_rows(param.rank))
    }

    /// Whether it is the usual one.
    #[inline]
    pub fn is_usual(&self) -> bool {
        self.0.is_empty()
    }

    /// The contiguous axis of each array. The usual arrangement lists none.
    pub(crate) fn axes(&self) -> &[Contiguous] {
        &self.0
    }

    pub(crate) fn get(&self, array: usize) -> Contiguous {
        self.0.get(array).copied().unwrap_or(Contiguous::Last)
    }

    /// One of the kernel's arrays, of that rank, as the [arranged](wavelaunch_ir::arrange) kernel takes it.
    pub(crate) fn apply(&self, index: usize, rank: usize, array: &ArrayArg) -> ArrayArg {
        let mut array = array.clone();
        match self.get(index) {
            Contiguous::Axis(axis) => {
                array.shape.swap(axis.into(), rank - 1);
                array.strides.swap(axis.into(), rank - 1);
            }
            Contiguous::None if rank < MAX_RANK => {
                (array.shape[rank], array.strides[rank]) = (1, 1)
            }
            Contiguous::None | Contiguous::Last => {}
        }
        array
    }

    /// The first `rank` extents as they were before [`apply`](Self::apply).
    pub(crate) fn undo(&self, index: usize, rank: usize, mut shape: Axes) -> Axes {
        if let Contiguous::Axis(axis) = self.get(index) {
            shape.swap(axis.into(), rank - 1);
        }
        shape
    }
}

/// Such as `+l0n`, for the last axis, axis 0 and none. The usual one has no text. The fingerprints of
/// saved winners hold it, so it must stay the same from release to release.
impl fmt::Display for Arrangement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_usual() {
            f.write_str("+")?;
        }
        self.0.iter().try_for_each(|contiguous| match contiguous {
            Contiguous::Last => f.write_str("l"),
            Contiguous::Axis(axis) => write!(f, "{axis}"),
            Contiguous::None => f.write_str("n"),
        })
    }
}
