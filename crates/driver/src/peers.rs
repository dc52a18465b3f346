//! Copies between two streams, on one GPU or on GPUs that can reach each other's memory.

use std::ffi::c_int;
use std::sync::Arc;

use wavelaunch_backend::{Result, lock};

use crate::api::{Address, Place, PoolAccess, Status};
use crate::context::{Context, POOL_ON_DEVICE};
use crate::event::GpuEvent;
use crate::stream::Stream;

/// `CU_MEM_ACCESS_FLAGS_PROT_READWRITE`.
const READ_AND_WRITE: c_int = 3;

/// Whether copies between the two can skip the host. The first call for two GPUs connects them.
pub(crate) fn are_peers(one: &Arc<Context>, other: &Arc<Context>) -> bool {
    Arc::ptr_eq(one, other)
        // The driver may have either GPU do the copying, so each must reach the other.
        || Arc::ptr_eq(&one.api, &other.api) && reaches(one, other) && reaches(other, one)
}

fn reaches(visitor: &Context, owner: &Context) -> bool {
    let mut known = lock(&visitor.peers);
    *(known.entry(owner.device)).or_insert_with(|| connect(visitor, owner))
}

/// Lets `visitor` use the memory of `owner` for the rest of the process, if it can.
fn connect(visitor: &Context, owner: &Context) -> bool {
    let Ok(api) = visitor.bind() else {
        return false;
    };
    let mut is_possible = 0;
    let access = PoolAccess {
        location_type: POOL_ON_DEVICE,
        location_id: visitor.device,
        flags: READ_AND_WRITE,
    };
    // SAFETY: the visitor's context is current, and the owner's context and pool stay alive.
    unsafe {
        api.can_reach(&mut is_possible, visitor.device, owner.device) == Status::SUCCESS
            && is_possible != 0
            && matches!(
                api.enable_peer(owner.handle, owner.device),
                Status::SUCCESS | Status::PEER_ALREADY_ENABLED
            )
            // Peer access covers only memory from outside pools. A pool has its own list of GPUs.
            && (owner.pool).is_none_or(|pool| api.pool_set_access(pool, &access, 1) == Status::SUCCESS)
    }
}

/// Queues a copy that comes after the earlier work of both streams, and before their later work.
/// Freeing memory is such work, so either end can be dropped at once.
///
/// # Safety
/// The streams' contexts [`are_peers`], and each span is in memory that its stream may use.
pub(crate) unsafe fn copy(
    (source, from): (&Arc<Stream>, Address),
    (target, to): (&Arc<Stream>, Address),
    size: usize,
) -> Result<()> {
    GpuEvent::record(source)?.hold_back(target)?;
    let (api, stream) = target.enter()?;
    let place = |context: &Context, address| Place {
        address,
        context: context.handle,
        device: context.device,
    };
    // SAFETY: the caller's promise. What follows keeps the source as it is until the copy is over.
    let status = unsafe {
        match Arc::ptr_eq(&source.context, &target.context) {
            true => api.copy(to, from, size, stream),
            false => {
                let (to, from) = (place(&target.context, to), place(&source.context, from));
                api.copy_between(to, from, size, stream)
            }
        }
    };
    let held_back = GpuEvent::record(target).and_then(|end| end.hold_back(source));
    // If the source's stream cannot be made to wait, the host waits instead.
    let ordered = held_back.or_else(|_| target.sync());
    api.check(status, "copy between devices").and(ordered)
}
