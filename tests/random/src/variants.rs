//! The ways to launch one kernel.

use std::ops::Range;

use wavelaunch::{Array, ArrayRef, Device, ErrorKind, Launch, Result};
use wavelaunch_core::testing::{Schedule, schedule_of, with_schedule};
use wavelaunch_tests_harness::Need;
use wavelaunch_tests_sketch::{Scale, Transform, schedule};

use crate::{Kernel, Rng, settings};

const FIRST_FAMILY: Range<u64> = 0..1_000_000;

/// One launch of a kernel. Each has its own data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Variant {
    /// The plan that a user gets.
    Automatic,
    /// A group size that is no power of two.
    OddGroup,
    /// Several items a thread. A group kernel takes groups of 64 instead.
    Merged,
    /// Sizes are passed in 64 bits.
    Wide,
    /// Some arrays are one short, so that checks which the others drop must stay, and may fail.
    Tight,
    /// A random schedule with this transform, and others by chance.
    Transformed(Transform),
    /// Both of the last two.
    TightTransformed(Transform),
}

impl Variant {
    const UNTRANSFORMED: [Self; 5] = [
        Self::Automatic,
        Self::OddGroup,
        Self::Merged,
        Self::Wide,
        Self::Tight,
    ];

    /// Those that a kernel takes on a device. PoCL and lavapipe compile slowly, so take only two.
    pub fn chosen(kernel: &Kernel, device: &Device) -> Vec<Self> {
        let compiles = Need::Source.unmet(device).is_none();
        let is_slow = compiles && Need::Gpu.unmet(device).is_some();
        let count = settings::variants().unwrap_or(if is_slow { 2 } else { usize::MAX });
        let seed = kernel.seed as usize;
        if let [first, .., last] | [first @ last] = *kernel.transforms
            && compiles
        {
            let likely = [Self::Transformed(first), Self::TightTransformed(last)];
            let others = Transform::ALL.into_iter().filter(|other| *other != first);
            let all = likely.into_iter().chain(others.map(Self::Transformed));
            return all
                .chain([Self::OddGroup, Self::Automatic])
                .take(count)
                .collect();
        }
        // If there is room, the first is always taken. The rest take turns.
        let all = Self::UNTRANSFORMED;
        let (always, others) = all.split_at(usize::from(count > 1));
        let turns = others.iter().cycle().skip(seed % others.len());
        let mut chosen = Vec::from_iter(
            always
                .iter()
                .chain(turns)
                .take(count.min(all.len()))
                .copied(),
        );
        // With barriers among the third family's many loops, PoCL would take minutes.
        let has_turn = FIRST_FAMILY.contains(&kernel.seed) && seed.is_multiple_of(4);
        if compiles && !kernel.grouped && (count > all.len() || has_turn) {
            chosen.push(Self::Transformed(
                Transform::ALL[seed % Transform::ALL.len()],
            ));
        }
        chosen
    }

    pub fn is_tight(self) -> bool {
        matches!(self, Self::Tight | Self::TightTransformed(_))
    }

    /// It sets this variant's data apart from the others'.
    pub fn number(self) -> u64 {
        match self {
            Self::Automatic => 0,
            Self::OddGroup => 1,
            Self::Merged => 2,
            Self::Wide => 3,
            Self::Tight => 4,
            Self::Transformed(transform) => 8 + transform as u64,
            Self::TightTransformed(transform) => 16 + transform as u64,
        }
    }
}

/// Launches a kernel as a variant says.
pub struct Launcher {
    range: &'static [Range<usize>],
    group_size: Option<Vec<usize>>,
    schedule: Option<Schedule>,
    /// Whether the kernel may be one whose items each need a thread.
    may_refuse: bool,
    wide: Array<u8, 2>,
}

impl Launcher {
    pub(crate) fn new(
        kernel: &Kernel,
        variant: Variant,
        device: &Device,
        rng: &Rng,
    ) -> Result<Self> {
        let rank = kernel.range.len();
        let each = |choices: &[usize]| Vec::from_iter((0..rank).map(|_| rng.pick(choices)));
        let merges = variant == Variant::Merged || (variant == Variant::Tight && rng.chance(40));
        let (group_size, items) = match variant {
            Variant::OddGroup if rank == 1 => (Some(each(&[3, 7, 33, 45])), None),
            Variant::OddGroup => (Some(each(&[1, 3, 3, 5])), None),
            _ if merges && kernel.grouped => (
                Some([&[64][..], &[4, 16], &[2, 4, 8]][rank - 1].to_vec()),
                None,
            ),
            _ if merges => {
                let mut items = vec![1; rank];
                items[rng.below(rank)] *= 2;
                items[rng.below(rank)] *= rng.pick(&[1, 2]);
                (
                    Some(each(if rank == 1 {
                        &[4, 5, 16]
                    } else {
                        &[1, 2, 2, 3]
                    })),
                    Some(items),
                )
            }
            _ => (None, None),
        };
        let schedule = match variant {
            Variant::Transformed(transform) | Variant::TightTransformed(transform) => {
                let rng = &mut fastrand::Rng::with_seed(rng.word());
                let transforms = transform.with_others(rng);
                // Drivers take minutes over many copies of a large kernel.
                let is_large = kernel.transforms.is_empty();
                std::iter::repeat_with(|| schedule(rng, rank, &transforms, Scale::LARGE))
                    .find(|it| !is_large || it.items_per_thread() <= 4)
            }
            _ => group_size.as_ref().zip(items).map(|(sides, items)| {
                let mut merged = Schedule::plain(sides);
                // Any order gives the same results, and this varies it from kernel to kernel.
                merged.order[..rank].rotate_left(sides.iter().sum::<usize>() % rank);
                merged.items[..rank].copy_from_slice(&items);
                merged
            }),
        };
        // An empty array takes no memory, but one side of 2^31 is enough for 64-bit sizes.
        let side = if variant == Variant::Wide { 1 << 31 } else { 1 };
        Ok(Self {
            range: kernel.range,
            group_size,
            schedule,
            may_refuse: kernel.transforms.is_empty(),
            wide: Array::zeros(device, [0, side])?,
        })
    }

    /// The kernel's last argument.
    pub fn wide(&self) -> &ArrayRef<u8, 2> {
        &self.wide
    }

    /// Queues the launch.
    pub fn launch<const N: usize>(&self, mut launch: Launch<'_, N>) -> Result<Launched> {
        let range: [_; N] = std::array::from_fn(|axis| self.range[axis].clone());
        let axes = |values: &[usize]| -> [usize; N] { std::array::from_fn(|axis| values[axis]) };
        if let Some(sides) = &self.group_size {
            launch = launch.group_size(axes(sides));
        }
        if let Some(schedule) = self.schedule {
            launch = with_schedule(launch, schedule);
            // A kernel with an atomic in an open-ended loop cannot be merged.
            if self.may_refuse
                && launch
                    .plan(&range)
                    .is_err_and(|error| error.kind() == ErrorKind::Invalid)
            {
                let plain = Schedule::plain(&schedule.group[..N]);
                launch = with_schedule(
                    launch,
                    Schedule {
                        order: schedule.order,
                        ..plain
                    },
                );
            }
        }
        let plan = launch.plan(&range)?;
        launch.launch(&range)?;
        Ok(Launched {
            schedule: schedule_of(&plan),
            source: settings::shows_source()
                .then(|| launch.source(&range).ok())
                .flatten(),
        })
    }
}

/// What a launch used.
pub struct Launched {
    pub(crate) schedule: Schedule,
    pub(crate) source: Option<String>,
}
