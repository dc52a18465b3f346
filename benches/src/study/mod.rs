//! Twenty cases that are written the obvious way, to be set beside an expert's.

mod cases;
pub mod fluent;
mod inputs;
// They are kept just as a scientist would write them.
#[allow(clippy::needless_range_loop)]
mod kernels;

use wavelaunch::prelude::*;

use crate::Result;
use crate::workload::Workload;

pub use cases::CASES;

/// Which sizes a case has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sizes {
    /// Those that the hand-written kernels fit.
    Round,
    /// Every large extent is one more, and so odd.
    Odd,
    /// The largest extent is halved until the work suits a CPU.
    Small,
}

/// About how long the expert would take at [`Sizes::Small`].
const SMALL_SECONDS: f64 = 8e-6;

/// Makes a case's arrays, given its large extents.
type Open = fn(&Device, &[usize]) -> Result<Box<dyn Workload>>;

/// One kernel with its sizes.
pub struct Case {
    /// What it is called in tables and filters.
    pub name: &'static str,
    /// The expert's seconds on an H100 at round sizes, for runs that do not time the expert.
    pub recorded: f64,
    /// The large extents. The work grows as their product.
    extents: &'static [usize],
    open: Open,
}

impl Case {
    /// The case with that name. After `fluent-`, its kernel is written with iterators.
    pub fn named(name: &str) -> Result<&'static Self> {
        let (all, name) = name
            .strip_prefix("fluent-")
            .map_or((&CASES, name), |name| (&fluent::CASES, name));
        all.iter().find(|case| case.name == name).ok_or_else(|| {
            let names: Vec<_> = CASES.iter().map(|case| case.name).collect();
            format!("there is no case `{name}`; there are {}", names.join(", ")).into()
        })
    }

    /// Reads `gemv` or `gemv:odd`.
    pub fn with_sizes(word: &str) -> Result<(&'static Self, Sizes)> {
        Ok(match word.strip_suffix(":odd") {
            Some(name) => (Self::named(name)?, Sizes::Odd),
            None => (Self::named(word)?, Sizes::Round),
        })
    }

    fn extents(&self, sizes: Sizes) -> Vec<usize> {
        let more = usize::from(sizes == Sizes::Odd);
        let mut extents: Vec<_> = self.extents.iter().map(|extent| extent + more).collect();
        let halvings = (self.recorded / SMALL_SECONDS).log2() as u32;
        for _ in (0..halvings).filter(|_| sizes == Sizes::Small) {
            extents
                .iter_mut()
                .max()
                .into_iter()
                .for_each(|extent| *extent /= 2);
        }
        extents
    }

    /// Makes its arrays on a device.
    pub fn open(&self, device: &Device, sizes: Sizes) -> Result<Box<dyn Workload>> {
        (self.open)(device, &self.extents(sizes))
    }

    /// Its work at these sizes over that at the round ones.
    pub fn growth(&self, sizes: Sizes) -> f64 {
        let work = |sizes| self.extents(sizes).into_iter().product::<usize>() as f64;
        work(sizes) / work(Sizes::Round)
    }

    /// How far one schedule's output may be from another's: only `dot` adds floats with atomics.
    pub fn reordering(&self) -> Option<f64> {
        (self.name == "dot").then_some(self.tolerance())
    }

    /// How far its output may be from the expert's, who may add in another order.
    pub fn tolerance(&self) -> f64 {
        match self.name {
            // These add a million terms or more in one chain.
            "dot" | "gemv_wide" => 2e-3,
            // A last bit can make another centre the nearest.
            "nearest" => 1e-3,
            "histogram" | "grey" | "add_halves" | "permute" => 0.0,
            _ => 1e-4,
        }
    }

    /// Whether it counts towards the means. The order of `gemv_wide`'s additions alone takes six
    /// times as long as the expert, who does not keep it.
    pub fn is_in_mean(&self) -> bool {
        self.name != "gemv_wide"
    }
}
