//! Constants, and what a launch supplies.

use super::step;
use crate::lanes::block_of;
use crate::run::Handler;
use crate::step::{Kind, Source};
use crate::units::{Portable, Unit};

pub(super) fn constant() -> Handler {
    step::<Portable>(|m, it| {
        if let Kind::Constant(bits) = it.kind {
            // SAFETY: its result is one of the program's registers.
            unsafe { m.set_scalar(it.result, bits) }
        }
    })
}

pub(super) fn input<U: Unit>(source: Source) -> Handler {
    if source == Source::Lane {
        return step::<U>(
            #[inline(always)]
            // SAFETY: its result is a vector of `u32`s.
            |m, it| unsafe {
                let result = m.result::<u32>(it);
                for &block in m.blocks() {
                    result.set(block, block_of(|lane| u32::from(block.at) + lane as u32));
                }
            },
        );
    }
    step::<Portable>(|m, it| {
        let (Kind::Input(source), launch) = (it.kind, &m.job.launch) else {
            return;
        };
        let view = |array: u32| &launch.arrays[array as usize];
        let size = match source {
            Source::Argument(index) => launch.arguments[index as usize] as usize,
            Source::Shape { array, axis } => view(array).shape[usize::from(axis)],
            Source::Stride { array, axis } => view(array).strides[usize::from(axis)],
            Source::Start(axis) => launch.start[usize::from(axis)],
            Source::End(axis) => launch.end[usize::from(axis)],
            Source::Count(axis) => launch.counts[usize::from(axis)],
            Source::Lanes | Source::Lane => m.job.batches.lanes,
            Source::Corner(axis) => m.corner[usize::from(axis)],
        };
        // SAFETY: its result is one of the program's registers.
        unsafe { m.set_scalar(it.result, size as u64) }
    })
}
