//! Device memory. With a pool, allocating and freeing are steps of a stream, and never wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use wavelaunch_backend::{Buffer, Error, Result, downcast};
use wavelaunch_ir::WIDEST_ACCESS;

use crate::api::{Address, Status};
use crate::stream::Stream;

/// A buffer of a [`GpuQueue`](crate::GpuQueue).
pub struct Allocation {
    pub(crate) address: Address,
    stream: Arc<Stream>,
    origin: Origin,
    /// Whether other code has its address, and so may rely on a launch having reached the driver.
    is_shared: AtomicBool,
}

enum Origin {
    Pool,
    Driver,
    /// Other code owns it.
    Borrowed,
}

impl Buffer for Allocation {
    fn is_aligned(&self) -> bool {
        self.address.is_multiple_of(WIDEST_ACCESS as Address)
    }
}

pub(crate) fn address(buffer: &dyn Buffer, offset: u64) -> Result<Address> {
    Ok(downcast::<Allocation>(buffer)?.address + offset)
}

impl Allocation {
    /// Where it starts on the device, for other code. No launch that uses it is held from now on.
    pub fn lend(&self) -> Result<Address> {
        self.is_shared.store(true, Relaxed);
        self.stream.ordered().map(|_| self.address)
    }

    /// Whether dropping it waits for all the work on its stream.
    pub(crate) fn waits_to_be_freed(&self) -> bool {
        matches!(self.origin, Origin::Driver)
    }

    #[inline]
    pub(crate) fn is_shared(&self) -> bool {
        self.is_shared.load(Relaxed)
    }

    pub(crate) fn borrowed(stream: &Arc<Stream>, address: Address) -> Self {
        Self {
            address,
            stream: stream.clone(),
            origin: Origin::Borrowed,
            is_shared: AtomicBool::new(true),
        }
    }

    /// The memory comes from the pool if `may_pool` is set and the device has one.
    pub(crate) fn zeroed(stream: &Arc<Stream>, bytes: u64, may_pool: bool) -> Result<Self> {
        let allocation = Self::uncleared(stream, bytes, may_pool)?;
        let (api, handle) = stream.enter()?;
        // SAFETY: those bytes were just allocated.
        let status = unsafe { api.fill(allocation.address, 0, bytes as usize, handle) };
        api.check(status, "clear memory").map(|()| allocation)
    }

    /// As [`zeroed`](Self::zeroed), but it holds whatever was there before.
    pub(crate) fn uncleared(stream: &Arc<Stream>, bytes: u64, may_pool: bool) -> Result<Self> {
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
        let (api, handle) = stream.enter()?;
        let mut address = 0;
        let pool = context.pool.filter(|_| may_pool);
        // SAFETY: the pool and the stream are of the current context.
        let mut status = unsafe {
            match pool {
                Some(pool) => api.pool_allocate(&mut address, size, pool, handle),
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
        Ok(Self {
            address,
            stream: stream.clone(),
            origin: if pooled { Origin::Pool } else { Origin::Driver },
            is_shared: AtomicBool::new(false),
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let handle = self.stream.ordered_anyway();
        let Ok(api) = self.stream.context.bind() else {
            return;
        };
        // SAFETY: only this stream uses the memory (whoever it was lent to has promised as much), and
        // it is freed after the work queued there.
        // A failure leaves nothing to be done.
        unsafe {
            match self.origin {
                Origin::Pool => {
                    let _ = api.pool_free(self.address, handle);
                }
                Origin::Driver => {
                    let _ = api.stream_sync(handle);
                    let _ = api.free(self.address);
                }
                Origin::Borrowed => {}
            }
        }
    }
}
