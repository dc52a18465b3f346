//! Device memory. With a pool, allocating and freeing are steps of a stream, and never wait.

use std::ffi::c_int;
use std::sync::Arc;

use wavelaunch_backend::{Buffer, Error, Result};

use crate::context::Stream;
use crate::{Address, Api, Attribute, Handle, PoolProperties, Status};

/// `CU_MEM_ALLOCATION_TYPE_PINNED`.
const POOL_PINNED: c_int = 1;
/// `CU_MEM_LOCATION_TYPE_DEVICE`.
const POOL_ON_DEVICE: c_int = 1;
/// `CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES`, an `int`.
const POOL_MAY_MAKE_STREAMS_WAIT: c_int = 3;
/// `CU_MEMPOOL_ATTR_RELEASE_THRESHOLD`, a `cuuint64_t`.
const POOL_RELEASE_THRESHOLD: c_int = 4;

/// A pool keeps up to one part in this many of the device's memory for reuse. It gives the rest
/// back at the next sync, for other libraries and processes.
const KEPT_SHARE: u64 = 4;

/// A pool of our own, so that the settings of the device's default pool stay as they are.
pub(crate) fn create_pool(api: &dyn Api, device: c_int, memory: u64) -> Option<Handle> {
    let mut supported = 0;
    let status = api.attribute(&mut supported, Attribute::MemoryPools, device);
    if status != Status::SUCCESS || supported == 0 {
        return None;
    }
    let properties = PoolProperties {
        allocation_type: POOL_PINNED,
        handle_types: 0,
        location_type: POOL_ON_DEVICE,
        location_id: device,
        reserved: [0],
        more_reserved: [0; 64],
    };
    let mut pool = Handle::NULL;
    let (mut kept, mut may_wait): (u64, c_int) = (memory / KEPT_SHARE, 0);
    // SAFETY: each attribute gets a value of its own type.
    unsafe {
        if api.pool_create(&mut pool, &properties) != Status::SUCCESS {
            return None;
        }
        // A pool that refuses these is only slower.
        let _ = api.pool_set_attribute(pool, POOL_RELEASE_THRESHOLD, (&raw mut kept).cast());
        let _ =
            api.pool_set_attribute(pool, POOL_MAY_MAKE_STREAMS_WAIT, (&raw mut may_wait).cast());
    }
    Some(pool)
}

/// A buffer of a [`GpuQueue`](crate::GpuQueue).
pub struct Allocation {
    pub(crate) address: Address,
    stream: Arc<Stream>,
    origin: Origin,
}

enum Origin {
    Pool,
    Driver,
    /// Other code owns it.
    Borrowed,
}

impl Buffer for Allocation {}

impl Allocation {
    /// Where it starts on the device.
    pub fn address(&self) -> Address {
        self.address
    }

    pub(crate) fn borrowed(stream: &Arc<Stream>, address: Address) -> Self {
        Self {
            address,
            stream: stream.clone(),
            origin: Origin::Borrowed,
        }
    }

    /// Takes it from the pool if it `may_pool`, and there is one.
    pub(crate) fn zeroed(stream: &Arc<Stream>, bytes: u64, may_pool: bool) -> Result<Self> {
        let context = &stream.context;
        let too_large = || {
            Error::OutOfMemory(format!(
                "{bytes} bytes do not fit in what is free of the device's {}; \
                 drop arrays, or use smaller ones",
                context.memory,
            ))
        };
        let size = (usize::try_from(bytes).ok())
            .filter(|_| bytes <= context.memory)
            .ok_or_else(too_large)?;
        let api = context.bind()?;
        let mut address = 0;
        let pool = context.pool.filter(|_| may_pool);
        // SAFETY: the pool and the stream are of the current context.
        let mut status = unsafe {
            match pool {
                Some(pool) => api.pool_allocate(&mut address, size, pool, stream.handle),
                None => api.allocate(&mut address, size),
            }
        };
        let pooled = pool.is_some() && status == Status::SUCCESS;
        if let Some(pool) = context.pool.filter(|_| status != Status::SUCCESS) {
            // SAFETY: as above.
            status = unsafe {
                if status == Status::OUT_OF_MEMORY {
                    // Memory that any stream has yet to free, or that the pool keeps, may be enough.
                    api.check(api.device_sync(), "finish its work")?;
                    api.check(api.pool_trim(pool, 0), "give memory back")?;
                }
                api.allocate(&mut address, size)
            };
        }
        if status == Status::OUT_OF_MEMORY {
            return Err(too_large());
        }
        api.check(status, "allocate memory")?;
        let allocation = Self {
            address,
            stream: stream.clone(),
            origin: if pooled { Origin::Pool } else { Origin::Driver },
        };
        // SAFETY: those bytes were just allocated.
        let status = unsafe { api.fill(address, 0, size, stream.handle) };
        api.check(status, "clear memory").map(|()| allocation)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Ok(api) = self.stream.context.bind() else {
            return;
        };
        // SAFETY: only this stream uses the memory (whoever it was lent to has promised as much), and
        // it is freed after the work queued there.
        // A failure leaves nothing to be done.
        unsafe {
            match self.origin {
                Origin::Pool => {
                    let _ = api.pool_free(self.address, self.stream.handle);
                }
                Origin::Driver => {
                    let _ = api.stream_sync(self.stream.handle);
                    let _ = api.free(self.address);
                }
                Origin::Borrowed => {}
            }
        }
    }
}
