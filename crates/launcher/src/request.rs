//! What a launch asks for.

use std::ops::Range;
use std::sync::Arc;

use wavelaunch_backend::Buffer;
use wavelaunch_ir::{Contiguous, Input, MAX_RANK, ParamSource, Schedule};

use crate::{Axes, Error, Result, sides_text};

/// The base-2 logarithms of the most items, and of the most whole groups, in a launch. Even empty
/// items would keep the largest GPU for minutes, so more are a mistake, such as a wrapped `n - 1`.
const MOST_ITEMS_LOG: u32 = 48;
const MOST_GROUPS_LOG: u32 = 40;

/// An array, or a view of one. Sizes are in elements, and unused axes are 0.
#[derive(Clone)]
pub struct ArrayArg {
    /// The memory that it lies in.
    pub buffer: Arc<dyn Buffer>,
    /// Where its first element is in the buffer.
    pub offset: usize,
    /// Its extents.
    pub shape: [usize; MAX_RANK],
    /// The distance from one index to the next along each axis. They come in any order.
    pub strides: [usize; MAX_RANK],
    /// How many of its elements make one of the buffer's own: 1, unless it sees those as words.
    pub parts: usize,
}

impl ArrayArg {
    /// One that starts where its buffer does.
    pub fn dense(buffer: Arc<dyn Buffer>, shape: Axes, strides: Axes) -> Self {
        Self {
            buffer,
            offset: 0,
            shape,
            strides,
            parts: 1,
        }
    }

    /// Its extent along an axis, which may be the one that [`Contiguous::None`] adds to the most.
    #[inline]
    pub(crate) fn extent(&self, axis: usize) -> usize {
        self.shape.get(axis).copied().unwrap_or(1)
    }

    /// Whether the last of its `rank` axes is contiguous. One of a single element is, at any stride.
    #[inline]
    pub(crate) fn has_rows(&self, rank: usize) -> bool {
        let last = rank.wrapping_sub(1);
        last >= MAX_RANK || self.strides[last] <= 1 || self.shape[last] <= 1
    }

    /// Which of its `rank` axes is contiguous.
    pub fn contiguous(&self, rank: usize) -> Contiguous {
        if self.has_rows(rank) {
            return Contiguous::Last;
        }
        let axis = (0..rank).find(|&axis| self.strides[axis] == 1 && self.shape[axis] > 1);
        axis.map_or(Contiguous::None, |axis| Contiguous::Axis(axis as u8))
    }

    /// The buffer's own elements, from its first to past its last. It is empty if the array is.
    pub(crate) fn elements(&self) -> Range<usize> {
        let axes = (self.shape.iter().zip(&self.strides)).filter(|(_, stride)| **stride > 0);
        let mut last = Some(self.offset);
        for (extent, &stride) in axes {
            let step = extent.checked_sub(1).map(|at| at.saturating_mul(stride));
            last = last.zip(step).map(|(last, step)| last.saturating_add(step));
        }
        last.map_or(0..0, |last| {
            self.offset / self.parts..(last / self.parts).saturating_add(1)
        })
    }
}

/// Which items run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// Those in a range.
    Items {
        /// The first index.
        start: [usize; MAX_RANK],
        /// Past the last index; at least `start`.
        end: [usize; MAX_RANK],
    },
    /// That many whole groups, from index 0.
    Groups([usize; MAX_RANK]),
}

impl Span {
    /// Refuses a launch of `rank` axes that is too large ever to end.
    #[inline]
    pub fn check(&self, rank: usize) -> Result<()> {
        let (unit, most) = match self {
            Self::Items { .. } => ("items", MOST_ITEMS_LOG),
            Self::Groups(_) => ("groups", MOST_GROUPS_LOG),
        };
        let extents = self.extents(rank);
        let count = (extents.iter()).fold(1u64, |all, &n| all.saturating_mul(n as u64));
        if count <= 1 << most {
            return Ok(());
        }
        Err(Error::Launch(format!(
            "{} {unit} are more than the 2^{most} that one launch can have; launch a smaller range",
            sides_text(&extents[..rank])
        )))
    }

    /// The items, or the groups, along each of `rank` axes; 1 along the rest.
    pub(crate) fn extents(&self, rank: usize) -> Axes {
        std::array::from_fn(|axis| match self {
            _ if axis >= rank => 1,
            Self::Items { start, end } => end[axis].saturating_sub(start[axis]),
            Self::Groups(count) => count[axis],
        })
    }
}

/// How much of a launch's schedule is decided before the planner sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixed {
    /// The planner chooses.
    Nothing,
    /// The group size that the user or the kernel gave, with one item a thread.
    Group([usize; MAX_RANK]),
    /// All of it, by a search or a test. Native code reads only the group.
    Schedule(Schedule),
}

impl Fixed {
    /// The group size, if that is decided.
    #[inline]
    pub fn group(&self) -> Option<[usize; MAX_RANK]> {
        match self {
            Self::Nothing => None,
            Self::Group(group) | Self::Schedule(Schedule { group, .. }) => Some(*group),
        }
    }
}

/// One launch. Axes past the kernel's rank are ignored.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Which items run.
    pub span: Span,
    /// What the planner must keep to. It is borrowed, to spare each launch a copy.
    pub fixed: &'a Fixed,
    /// One for each of the kernel's arrays.
    pub arrays: &'a [&'a ArrayArg],
    /// The bits of each of the kernel's arguments, extended with zeros.
    pub arguments: &'a [u64],
}

impl Request<'_> {
    /// What a program would be passed for `source`, unless that depends on the schedule.
    #[inline]
    pub(crate) fn number(&self, source: ParamSource) -> Option<u64> {
        let arg = |array: u32| self.arrays[array as usize];
        let size = match (source, &self.span) {
            (ParamSource::Input(Input::Argument(n)), _) => return Some(self.arguments[n as usize]),
            (ParamSource::Input(Input::Shape { array, axis }), _) => arg(array).extent(axis.into()),
            (ParamSource::Stride { array, axis }, _) => arg(array).strides[axis as usize],
            (ParamSource::Offset { array }, _) => arg(array).offset,
            (ParamSource::Input(Input::Start(axis)), Span::Items { start, .. }) => {
                start[axis as usize]
            }
            (ParamSource::Input(Input::End(axis)), Span::Items { end, .. }) => end[axis as usize],
            _ => return None,
        };
        Some(size as u64)
    }
}
