//! The limits that a launch's size and time show, whatever its code. `causes` lists all the rules.

use wavelaunch_backend::{DeviceKind, Info};
use wavelaunch_ir::Location;

use super::units::{bytes, percent, time};

/// From this part of the copy speed, memory is the limit.
const NEAR_COPY_SPEED: f64 = 0.6;
/// With fewer threads than this part of what the device holds, it is nearly empty.
const NEARLY_EMPTY: f64 = 0.1;
/// A launch of no more seconds than this is mostly the cost of starting it.
const BRIEF: f64 = 8e-6;

/// Launches that are alike, and what one took.
pub(super) struct Timed<'a> {
    pub info: &'a Info,
    pub copy_speed: Option<f64>,
    pub seconds: f64,
    /// Where the program launched them.
    pub line: Location,
}

impl Timed<'_> {
    /// For a kernel whose code is not known, or is not the user's. There is always something.
    pub fn limit(&self, moved: f64, grid: Option<[u64; 2]>) -> String {
        let found = self.memory(moved, self.line);
        let found = found.or_else(|| self.small_range(grid?));
        found.or_else(|| self.brevity()).unwrap_or_else(|| {
            format!(
                "nothing that its size and time show, at {}. The profile studies only the code of \
                 your own Rust kernels.",
                self.line
            )
        })
    }

    pub fn memory(&self, moved: f64, line: Location) -> Option<String> {
        let part = moved / self.seconds / self.copy_speed?;
        (part >= NEAR_COPY_SPEED).then(|| {
            format!(
                "memory, at {line}. A launch moves {} at {} of the copy speed, so only moving less \
                 can help. Try smaller types, or one kernel in place of two that use the same arrays.",
                bytes(moved),
                percent(part)
            )
        })
    }

    /// For a grid with that many groups, and threads in all.
    pub fn small_range(&self, [groups, threads]: [u64; 2]) -> Option<String> {
        let units = u64::from(self.info.limits.multiprocessors);
        let room = match self.info.kind < DeviceKind::Cpu {
            true => units * u64::from(self.info.limits.resident_threads),
            false => 0,
        };
        let shortfall = if (threads as f64) < NEARLY_EMPTY * room as f64 {
            format!("{threads} of the {room} threads that the device can hold")
        } else if groups < units {
            format!("{groups} of the device's {units} multiprocessors")
        } else {
            return None;
        };
        Some(format!(
            "a range too small for the device, at {}. A launch uses {shortfall}. Try one launch for \
             many problems, with an axis for them, or an item for each round of a long loop.",
            self.line
        ))
    }

    pub fn brevity(&self) -> Option<String> {
        (self.seconds <= BRIEF && self.info.kind != DeviceKind::Cpu).then(|| {
            format!(
                "the cost of launching, at {}. A launch takes only {}. Try doing more in each, such \
                 as the work of two kernels that follow each other.",
                self.line,
                time(self.seconds)
            )
        })
    }
}
