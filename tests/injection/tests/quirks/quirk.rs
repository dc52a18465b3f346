//! Ways in which other vendors' drivers are reported to misbehave.

use std::sync::Arc;
use std::time::Duration;

use wavelaunch_backend::{Hardware, Result};
use wavelaunch_ir::Program;
use wavelaunch_tests_fake::{Clock, Fake, Script};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// Apple's OpenCL, on some chips.
    TimesOfZero,
    /// Apple's OpenCL, on others.
    TimesInOtherUnits,
    /// Intel's OpenCL, and Metal: an event is stamped before the work ahead of it has ended.
    EarlyEvents,
    /// As Vulkan allows, thread `t` is not lane `t % lanes` of a subgroup.
    ThreadsOutOfLane,
}

impl Quirk {
    /// The device `real`, with this quirk.
    pub fn on(self, real: Arc<dyn Hardware>) -> Arc<dyn Hardware> {
        let mut fake = Fake::around(real);
        if self == Self::EarlyEvents {
            fake.clock = Clock::HostEarly;
        }
        fake.following(self)
    }
}

impl Script for Quirk {
    fn write(&self, _: &Program, source: String) -> String {
        let (usual, start) = ("@builtin(local_invocation_id) local", "vec3<u32>) {");
        let parts = source.split_once(usual);
        let Some((head, rest)) = parts.filter(|_| *self == Self::ThreadsOutOfLane) else {
            return source;
        };
        // The groups that it is tried with are powers of two, so this is a permutation: the same
        // threads run, under other numbers.
        let permuted = "let local = vec3((lane_order.x * 5u + 3u) % size_x, lane_order.yz);";
        let rest = rest.replacen(start, &format!("{start}\n{permuted}"), 1);
        format!("{head}@builtin(local_invocation_id) lane_order{rest}")
    }

    fn elapsed(&self, time: Duration, _: usize) -> Result<Option<Duration>> {
        Ok(Some(match self {
            Self::TimesOfZero => Duration::ZERO,
            Self::TimesInOtherUnits => time / 42,
            Self::EarlyEvents | Self::ThreadsOutOfLane => time,
        }))
    }
}
