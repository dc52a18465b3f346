//! The ways to launch one kernel.

use std::env;
use std::ops::Range;

use wavelaunch::{Array, ArrayRef, Device, ErrorKind, Launch, Result};
use wavelaunch_core::testing::{Schedule, with_schedule};
use wavelaunch_tests_harness::Need;

use crate::{Kernel, Rng};

/// How many variants each kernel takes.
const COUNT: &str = "WAVELAUNCH_RANDOM_VARIANTS";
/// If it is set, a failure also shows what the backend compiled.
const SHOW: &str = "WAVELAUNCH_RANDOM_SOURCE";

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
}

impl Variant {
    pub const ALL: [Self; 5] = [
        Self::Automatic,
        Self::OddGroup,
        Self::Merged,
        Self::Wide,
        Self::Tight,
    ];

    /// Those that a kernel takes on a device. PoCL and lavapipe compile slowly, so take only two.
    pub fn chosen(seed: u64, device: &Device) -> Vec<Self> {
        let is_slow = Need::Source.unmet(device).is_none() && Need::Gpu.unmet(device).is_some();
        let count = match env::var(COUNT) {
            Ok(text) => (text
                .parse()
                .ok()
                .filter(|count| (1..=Self::ALL.len()).contains(count)))
            .unwrap_or_else(|| panic!("{COUNT} is {text:?}; set it to a number from 1 to 5")),
            Err(_) if is_slow => 2,
            Err(_) => Self::ALL.len(),
        };
        // If there is room, the first is always taken. The rest take turns.
        let (always, others) = Self::ALL.split_at(usize::from(count > 1));
        let turns = others.iter().cycle().skip(seed as usize % others.len());
        always.iter().chain(turns).take(count).copied().collect()
    }
}

/// Launches a kernel as a variant says.
pub struct Launcher {
    range: &'static [Range<usize>],
    pub(crate) group_size: Option<Vec<usize>>,
    pub(crate) items: Option<Vec<usize>>,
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
        // An empty array takes no memory, but one side of 2^31 is enough for 64-bit sizes.
        let side = if variant == Variant::Wide { 1 << 31 } else { 1 };
        Ok(Self {
            range: kernel.range,
            group_size,
            items,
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
        if let (Some(sides), Some(items)) = (&self.group_size, &self.items) {
            let mut plain = Schedule::plain(sides);
            // Any order gives the same results, and this varies it from kernel to kernel.
            plain.order[..N].rotate_left(sides.iter().sum::<usize>() % N);
            let mut merged = plain;
            merged.items[..N].copy_from_slice(items);
            launch = with_schedule(launch, merged);
            // A kernel with an atomic in an open-ended loop cannot be merged.
            if launch
                .plan(&range)
                .is_err_and(|error| error.kind() == ErrorKind::Invalid)
            {
                launch = with_schedule(launch, plain);
            }
        }
        let plan = launch.plan(&range)?;
        launch.launch(&range)?;
        Ok(Launched {
            group_size: plan.group_size().to_vec(),
            items_per_thread: plan.items_per_thread().to_vec(),
            source: env::var_os(SHOW).and_then(|_| launch.source(&range).ok()),
        })
    }
}

/// What a launch used.
pub struct Launched {
    pub(crate) group_size: Vec<usize>,
    pub(crate) items_per_thread: Vec<usize>,
    pub(crate) source: Option<String>,
}
