//! What a profile is told of each launch, transfer and wait, and what it keeps of that.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use wavelaunch_backend::Usage;
use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{Kernel, MAX_RANK};
use wavelaunch_lockstep::Job;

use super::caller::Caller;
use crate::{Arrangement, Axes, Request, Span};

/// What an operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// Runs a kernel, or on the CPU the library's own code in place of one.
    Launch,
    /// Copies from the host.
    Upload,
    /// Waits, and copies to the host.
    Download,
    /// Copies within the device.
    Copy,
    /// Allocates a new array, and sets it to zero.
    Clear,
    /// Only waits. The device has nothing to do from the end of its work until the host wakes.
    Wait,
    /// Runs the trials of a search.
    Search,
}

impl Activity {
    /// Whether the host waits in it until the device has run out of work.
    pub(super) fn waits(self) -> bool {
        matches!(self, Self::Upload | Self::Download | Self::Wait)
    }
}

/// The compiled code of a launch, and its grid.
#[derive(Clone)]
pub(crate) struct Code {
    pub variant: Arc<Variant>,
    pub usage: Usage,
    pub threads: [u32; 3],
    pub groups: [usize; 3],
}

/// One operation.
pub(crate) enum Operation<'a> {
    /// A launch of a `#[kernel]`. On the CPU it has no code.
    Kernel {
        kernel: &'a Arc<Kernel>,
        request: &'a Request<'a>,
        extents: Axes,
        code: Option<Code>,
        /// On the CPU, what it runs unless that is the native loop.
        lockstep: Option<&'a Job<'a>>,
    },
    /// A launch of a user's own source.
    Source {
        name: &'a str,
        threads: [u32; 3],
        groups: [u32; 3],
    },
    /// Anything else, with the bytes that it moves.
    Other(Activity, u64),
}

/// Operations with one key are alike enough to take about the same time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub activity: Activity,
    pub caller: Caller,
    /// Stands for the code of a launch.
    code: u64,
    /// Logarithms: of its size, and of the elements of its arrays.
    sizes: [u32; 2],
    is_usual: bool,
}

/// What is kept of the first operation with some key.
pub(super) enum Example {
    Kernel(Box<Launched>),
    /// Its grid is as [`Code::grid`] gives it.
    Source {
        name: String,
        grid: [u64; 2],
    },
    Other,
}

/// One launch of a `#[kernel]`. It is studied only at the end, since that takes the host a while.
pub(super) struct Launched {
    pub kernel: Arc<Kernel>,
    pub arrangement: Arrangement,
    pub start: Axes,
    pub extents: Axes,
    /// Those of its arrays, once they are arranged.
    pub shapes: Vec<Axes>,
    pub arguments: Vec<u64>,
    pub code: Option<Code>,
    pub in_lockstep: bool,
    /// The arrays whose updates a thread of the CPU collects in bins.
    pub binned: Vec<usize>,
    /// Whether its schedule was given, and not chosen.
    pub is_fixed: bool,
}

pub(super) fn product(sides: impl IntoIterator<Item = usize>) -> u64 {
    (sides.into_iter()).fold(1, |all, side| all.saturating_mul(side as u64))
}

impl Code {
    /// Its groups, and its threads in all.
    pub(super) fn grid(&self) -> [u64; 2] {
        let (groups, threads) = (product(self.groups), self.threads.map(|side| side as usize));
        [groups, groups.saturating_mul(product(threads))]
    }

    /// The items along each axis, where the launch may be of whole groups.
    pub fn extents(&self, span: &Span, rank: usize) -> Axes {
        let (mut extents, schedule) = (span.extents(rank), &self.variant.schedule);
        if let Span::Groups(_) = span {
            for (position, &axis) in schedule.order[..rank].iter().enumerate() {
                let side = match self.variant.constant_group {
                    true => schedule.group[axis],
                    false => self.threads.get(position).map_or(1, |&side| side as usize),
                };
                extents[axis] = extents[axis].saturating_mul(side);
            }
        }
        extents
    }
}

impl Operation<'_> {
    /// Its items, its threads or its bytes.
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Kernel {
                kernel, extents, ..
            } => product(extents[..kernel.rank].iter().copied()),
            Self::Source {
                threads, groups, ..
            } => product(threads.iter().chain(groups).map(|&side| side as usize)),
            Self::Other(_, bytes) => *bytes,
        }
    }

    pub(super) fn key(&self, caller: Caller) -> Key {
        let logarithm = |count: u64| count.max(1).ilog2();
        let mut key = Key {
            activity: Activity::Launch,
            caller,
            code: 0,
            sizes: [logarithm(self.size()), 0],
            is_usual: true,
        };
        match self {
            Self::Kernel {
                kernel,
                request,
                code,
                ..
            } => {
                // The example keeps both alive, so no other can come to have either address.
                let variant = code.as_ref().map(|it| Arc::as_ptr(&it.variant).addr());
                key.code = variant.unwrap_or(Arc::as_ptr(kernel).addr()) as u64;
                let arrays = request.arrays.iter().zip(&kernel.arrays);
                let lens = arrays.map(|(it, param)| product(it.shape.into_iter().take(param.rank)));
                key.sizes[1] = logarithm(lens.fold(0, u64::saturating_add));
                key.is_usual = Arrangement::is_usual_in(kernel, request.arrays);
            }
            Self::Source { name, .. } => key.code = FixedState::default().hash_one(name),
            Self::Other(activity, _) => key.activity = *activity,
        }
        key
    }

    pub(super) fn example(&self) -> Example {
        match self {
            Self::Kernel {
                kernel,
                request,
                extents,
                code,
                lockstep,
            } => {
                let arrangement = Arrangement::of(kernel, request.arrays);
                let arrays = request.arrays.iter().zip(&kernel.arrays).enumerate();
                let shapes =
                    arrays.map(|(n, (it, param))| arrangement.apply(n, param.rank, it).shape);
                Example::Kernel(Box::new(Launched {
                    kernel: Arc::clone(kernel),
                    start: match request.span {
                        Span::Items { start, .. } => start,
                        Span::Groups(_) => [0; MAX_RANK],
                    },
                    extents: *extents,
                    shapes: shapes.collect(),
                    arrangement,
                    arguments: request.arguments.to_vec(),
                    code: code.clone(),
                    in_lockstep: lockstep.is_some(),
                    binned: lockstep.iter().flat_map(|job| job.binned()).collect(),
                    is_fixed: request.fixed.group().is_some() && !kernel.sees_group,
                }))
            }
            Self::Source { name, groups, .. } => Example::Source {
                name: (*name).to_owned(),
                grid: [product(groups.map(|side| side as usize)), self.size()],
            },
            Self::Other(..) => Example::Other,
        }
    }
}
