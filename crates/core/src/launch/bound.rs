//! One launch of a `#[kernel]`, as the tuner sees it.

use smallvec::SmallVec;
use wavelaunch_ir::{Constant, Schedule, SiteKind};
use wavelaunch_launcher::{Arrangement, ArrayArg, Fixed, Request};
use wavelaunch_tune::winner::{kernel_fingerprint, magnitudes};

use super::instance::{Define, Definition, Instance, Pins};
use super::prepared::Prepared;
use super::span::items_span;
use crate::{Axes, Device, Result};

/// A kernel with its arguments, which are borrowed as it needs them, and a range.
#[derive(Clone, Copy)]
pub(crate) struct BoundLaunch<'a> {
    pub define: Define,
    /// What runs if nothing is tuned.
    pub default: &'static Instance,
    /// The indices and values of the tuned parameters that the caller set.
    pub pins: &'a [(usize, i64)],
    /// The group size that the caller gave.
    pub group: Option<Axes>,
    pub device: &'a Device,
    pub arrays: &'a [&'a ArrayArg],
    pub words: &'a [u64],
    /// The range, before `per_item`.
    pub start: Axes,
    pub end: Axes,
}

impl<'a> BoundLaunch<'a> {
    pub fn definition(&self) -> &'static Definition {
        Definition::of(self.define)
    }

    pub fn rank(&self) -> usize {
        self.default.kernel.rank
    }

    #[inline]
    pub fn extents(&self) -> Axes {
        std::array::from_fn(|axis| self.end[axis] - self.start[axis])
    }

    #[inline]
    pub fn arrangement(&self) -> Arrangement {
        Arrangement::of(&self.default.kernel, self.arrays)
    }

    pub fn shapes(&self) -> impl Iterator<Item = &'a [usize]> {
        let arrays = self.arrays.iter().zip(&self.default.kernel.arrays);
        arrays.map(|(array, param)| &array.shape[..param.rank])
    }

    /// The [`magnitudes`] of the integer arguments, the starts of the range, and the
    /// [`seen_group`](Self::seen_group) if there is one.
    pub fn integers(&self) -> impl Iterator<Item = u64> {
        let scalars = self.default.kernel.arguments.iter().zip(self.words);
        let rank = self.rank();
        let axes = [Some(self.start), self.seen_group()].into_iter().flatten();
        let axes = axes.flat_map(move |sizes| sizes.into_iter().take(rank));
        magnitudes(scalars.map(|(&ty, &bits)| Constant::from_bits(ty, bits)))
            .chain(axes.map(|size| size as u64))
    }

    /// Its [`Occasion::sizes`](wavelaunch_tune::Occasion::sizes). Saved winners hold them, so their
    /// order must stay. It is on the path of each tuned launch, and fills the caller's list in place.
    #[inline]
    pub fn write_sizes(&self, sizes: &mut SmallVec<[u64; 64]>) {
        let group = self.seen_group();
        for axis in 0..self.rank() {
            sizes.push(self.end[axis] as u64);
            sizes.push(self.start[axis] as u64);
            if let Some(sides) = &group {
                sizes.push(sides[axis] as u64);
            }
        }
        for shape in self.shapes() {
            shape.iter().for_each(|&side| sizes.push(side as u64));
        }
    }

    /// The group size that the caller gave, if the kernel can see it and declares none.
    #[inline]
    pub fn seen_group(&self) -> Option<Axes> {
        let default = self.default;
        (self.group).filter(|_| default.kernel.sees_group && default.options.group_size.is_none())
    }

    pub fn prints(&self) -> bool {
        let mut sites = self.default.kernel.sites.iter();
        sites.any(|at| matches!(at.kind, SiteKind::Print(_) | SiteKind::PrintError(_)))
    }

    /// What would run if nothing were tuned or pinned.
    pub fn unpinned(&self) -> Result<&'static Instance> {
        Instance::of(self.define, self.device.hardware(), &Pins::new())
    }

    /// The same launch with other arrays.
    pub fn on(self, device: &'a Device, arrays: &'a [&'a ArrayArg]) -> Self {
        Self {
            device,
            arrays,
            ..self
        }
    }

    /// The kernel with a value for each tuned parameter. It is not kept for later launches.
    pub fn instantiate(&self, tuned: &[i64]) -> Result<Instance> {
        let pins = tuned.iter().copied().enumerate().collect();
        self.definition().instantiate(self.device.hardware(), &pins)
    }

    /// What ties a winner to this kernel, and to the arrangement of its arrays, on which the best
    /// schedule depends as much.
    pub fn fingerprint(&self, winner: &Instance) -> Result<String> {
        let default = format!("{}{}", self.unpinned()?.fingerprint(), self.arrangement());
        Ok(kernel_fingerprint(&default, &winner.fingerprint()))
    }

    /// What is fixed of it, with or without a schedule of the tuner's.
    pub fn fixed(&self, schedule: Option<Schedule>) -> Fixed {
        schedule.map_or(
            self.group.map_or(Fixed::Nothing, Fixed::Group),
            Fixed::Schedule,
        )
    }

    /// The launch with an instance of its kernel.
    #[inline]
    pub fn prepare(&self, instance: &'a Instance, fixed: &'a Fixed) -> Result<Prepared<'a>> {
        let request = Request {
            span: items_span(instance, self.start, self.end)?,
            fixed: instance.fixed(fixed)?,
            arrays: self.arrays,
            arguments: self.words,
        };
        Ok(Prepared {
            instance,
            device: self.device,
            request,
        })
    }
}
