//! For this project's own tests and benchmarks. The facade does not pass it on.

use wavelaunch_ir::Kernel;
use wavelaunch_ir::passes::Variant;
use wavelaunch_launcher::{Fixed, Stream};

use crate::launch::call::Call;
use crate::launch::instance::Instance;
use crate::launch::{Body, Extent};
use crate::{Device, Error, IntoRange, Launch, Plan, Result};

pub use crate::host::backends::replace_backend;
pub use wavelaunch_ir::Schedule;
pub use wavelaunch_launcher::native::{Isa, Pin, pin_engine};
pub use wavelaunch_launcher::{Resources, wait_for_background};

fn call<'l, const N: usize>(launch: &'l mut Launch<'_, N>) -> &'l mut Call {
    match &mut launch.body {
        Body::Kernel(call) => call,
        #[cfg(feature = "tune")]
        Body::Source(_) => panic!("it is not a `#[kernel]`"),
    }
}

/// Pins the whole schedule, so that a small test can reach what only a large range would.
pub fn with_schedule<const N: usize>(mut launch: Launch<N>, schedule: Schedule) -> Launch<N> {
    call(&mut launch).fixed = Fixed::Schedule(schedule);
    launch
}

/// What a device gives the launcher, for a test that goes beneath the API.
pub fn stream_of(device: &Device) -> &Stream {
    device.stream()
}

/// What a CUDA device holds, and has sent in graphs.
#[cfg(feature = "cuda")]
pub fn replay_counts(device: &Device) -> Result<wavelaunch_cuda::ReplayCounts> {
    Ok(crate::host::interop::cuda::queue(device)?.replay_counts())
}

/// The schedule that a plan tells of.
pub fn schedule_of<const N: usize>(plan: &Plan<N>) -> Schedule {
    plan.0.schedule
}

/// What the code of a plan takes of a multiprocessor.
pub fn resources_of<const N: usize>(plan: &Plan<N>) -> Resources {
    plan.0.resources
}

/// Whether refinement is done with the launch.
pub fn is_settled<const N: usize>(plan: &Plan<N>) -> bool {
    plan.0.settled
}

/// What a GPU's launch over this range would give to `ir::passes::compile`.
pub fn compiler_input<const N: usize>(
    mut launch: Launch<'_, N>,
    range: impl IntoRange<N>,
) -> Result<(Kernel, Variant)> {
    let (instance, plan) = call(&mut launch).plan(Extent::Items(&range.axes()))?;
    let kernel = instance.planner.kernel_of(&plan).map_err(Error::launcher)?;
    let variant = plan.variant.expect("the device compiles its kernels");
    Ok((Kernel::clone(&kernel), variant))
}

/// The fingerprint of a kernel with the tuned values that are set.
pub fn fingerprint<const N: usize>(mut launch: Launch<'_, N>) -> Result<String> {
    let call = call(&mut launch);
    let hardware = call.arguments.device()?.hardware();
    Ok(Instance::of(call.define, hardware, &call.pins)?.fingerprint())
}
