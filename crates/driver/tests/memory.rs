//! Allocation when memory runs short or there is no pool, and failures, against a driver that only
//! keeps accounts.

mod stand_in;

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, MutexGuard};

use wavelaunch_backend::{Error, Module, Queue, Result};
use wavelaunch_driver::{Address, Api, Attribute, Gpu, GpuQueue, Handle, PoolProperties, Status};

use stand_in::{NoCompiler, answer, succeed};

const MEMORY: u64 = 1000;

#[derive(Default)]
struct Books {
    /// Bytes that are not free, whoever holds them.
    used: u64,
    /// Of those, bytes whose freeing is still queued.
    freeing: u64,
    /// And bytes that the pool keeps.
    kept: u64,
    /// Each call that waits, makes something or frees memory.
    calls: Vec<&'static str>,
}

/// An allocation's address is its size.
struct Accountant {
    /// The one attribute that is 0. The rest are 1.
    lacks: Option<Attribute>,
    books: Mutex<Books>,
}

impl Accountant {
    fn note(&self, call: &'static str) -> MutexGuard<'_, Books> {
        let mut books = self.books.lock().unwrap();
        books.calls.push(call);
        books
    }

    /// The calls since the last time of asking.
    fn calls(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.books.lock().unwrap().calls)
    }

    /// # Safety
    /// `address` can be written.
    unsafe fn take(&self, call: &'static str, address: *mut Address, size: usize) -> Status {
        let mut books = self.note(call);
        if books.used + size as u64 > MEMORY {
            return Status::OUT_OF_MEMORY;
        }
        books.used += size as u64;
        // SAFETY: the caller's promise.
        unsafe { answer(address, size as u64) }
    }
}

impl Api for Accountant {
    stand_in::one_device!();

    fn attribute(&self, value: &mut c_int, attribute: Attribute, _: c_int) -> Status {
        *value = (self.lacks != Some(attribute)).into();
        Status::SUCCESS
    }

    fn retain(&self, _: &mut Handle, _: c_int) -> Status {
        drop(self.note("retain"));
        Status::SUCCESS
    }

    unsafe fn device_memory(&self, bytes: *mut usize, _: c_int) -> Status {
        // SAFETY: the call's contract.
        unsafe { answer(bytes, MEMORY as usize) }
    }

    unsafe fn allocate(&self, address: *mut Address, size: usize) -> Status {
        // SAFETY: the call's contract.
        unsafe { self.take("allocate", address, size) }
    }

    unsafe fn pool_allocate(
        &self,
        address: *mut Address,
        size: usize,
        _: Handle,
        _: Handle,
    ) -> Status {
        // SAFETY: the call's contract.
        unsafe { self.take("pool_allocate", address, size) }
    }

    unsafe fn free(&self, address: Address) -> Status {
        self.note("free").used -= address;
        Status::SUCCESS
    }

    unsafe fn pool_free(&self, address: Address, _: Handle) -> Status {
        self.note("pool_free").freeing += address;
        Status::SUCCESS
    }

    unsafe fn device_sync(&self) -> Status {
        let mut books = self.note("device_sync");
        books.kept += std::mem::take(&mut books.freeing);
        Status::SUCCESS
    }

    unsafe fn pool_trim(&self, _: Handle, _: usize) -> Status {
        let mut books = self.note("pool_trim");
        books.used -= std::mem::take(&mut books.kept);
        Status::SUCCESS
    }

    unsafe fn function_attribute(&self, value: *mut c_int, _: c_int, _: Handle) -> Status {
        // SAFETY: the call's contract.
        unsafe { answer(value, 256) }
    }

    unsafe fn upload(&self, _: Address, _: *const c_void, _: usize, _: Handle) -> Status {
        Status::OUT_OF_MEMORY
    }

    unsafe fn download(&self, _: *mut c_void, _: Address, _: usize, _: Handle) -> Status {
        Status::OUT_OF_MEMORY
    }

    succeed! {
        bind(Handle, c_int);
        allow_shared(Handle, c_int);
        pool_set_attribute(Handle, c_int, *mut c_void);
        suggested_threads(*mut c_int, *mut c_int, Handle, usize, c_int);
        device_get(*mut c_int, c_int);
        device_name(*mut c_char, c_int, c_int);
        stream_create(*mut Handle, c_uint);
        stream_destroy(Handle) "stream_destroy";
        stream_query(Handle);
        stream_sync(Handle) "stream_sync";
        event_create(*mut Handle, c_uint) "event_create";
        event_destroy(Handle) "event_destroy";
        event_record(Handle, Handle);
        event_query(Handle);
        event_sync(Handle);
        stream_wait(Handle, Handle, c_uint);
        can_reach(*mut c_int, c_int, c_int);
        allocate_pinned(*mut *mut c_void, usize, c_uint);
        event_elapsed(*mut f32, Handle, Handle);
        pool_create(*mut Handle, *const PoolProperties);
        fill(Address, u8, usize, Handle) "fill";
        copy(Address, Address, usize, Handle);
        module_load(*mut Handle, *const c_void);
        module_unload(Handle);
        module_global(*mut Address, *mut usize, Handle, *const c_char);
        module_function(*mut Handle, Handle, *const c_char);
        resident_groups(*mut c_int, Handle, c_int, usize);
        launch(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
               *mut *mut c_void, *mut *mut c_void);
    }
}

fn driver(lacks: Option<Attribute>) -> Arc<Accountant> {
    let books = Mutex::default();
    Arc::new(Accountant { lacks, books })
}

fn open(has_pools: bool) -> (Arc<Accountant>, GpuQueue) {
    let api = driver((!has_pools).then_some(Attribute::MemoryPools));
    let gpus = Gpu::all(api.clone(), |_| Ok(Box::new(NoCompiler))).unwrap();
    assert!(api.calls().is_empty(), "finding a device made a context");
    let queue = gpus[0].queue().unwrap();
    assert_eq!(api.calls(), ["retain"]);
    (api, queue)
}

#[test]
fn with_a_pool_nothing_waits() {
    let (api, queue) = open(true);
    drop(queue.allocate(600).unwrap());
    assert_eq!(api.calls(), ["pool_allocate", "fill", "pool_free"]);
}

#[test]
fn with_no_pool_memory_is_freed_after_queued_work() {
    let (api, queue) = open(false);
    drop(queue.allocate(600).unwrap());
    assert_eq!(api.calls(), ["allocate", "fill", "stream_sync", "free"]);
}

#[test]
fn memory_to_share_comes_from_outside_the_pool() {
    let (api, queue) = open(true);
    drop(queue.allocate_unpooled(600).unwrap());
    assert_eq!(api.calls(), ["allocate", "fill", "stream_sync", "free"]);
}

#[test]
fn dropped_memory_comes_back_before_an_allocation_fails() {
    let (_, queue) = open(true);
    drop(queue.allocate(600).unwrap());
    let held = queue.allocate(800).unwrap();
    match queue.allocate(400) {
        Err(Error::OutOfMemory(text)) => assert!(text.starts_with("400 bytes"), "{text}"),
        _ => panic!("1200 bytes fitted in 1000"),
    }
    drop(held);
    assert!(queue.allocate(MEMORY).is_ok());
}

#[test]
fn events_are_reused_and_the_stream_outlives_its_events() {
    let (api, queue) = open(true);
    drop(queue.record_event().unwrap());
    let event = queue.record_event().unwrap();
    drop(queue);
    assert_eq!(api.calls(), ["event_create"]);
    drop(event);
    assert_eq!(
        api.calls(),
        ["stream_sync", "event_destroy", "stream_destroy"]
    );
}

#[test]
fn a_failed_copy_is_over_before_its_memory_is_free_again() {
    let (api, queue) = open(true);
    let (buffer, mut data) = (queue.allocate(8).unwrap(), [MaybeUninit::new(0); 8]);
    api.calls();
    // SAFETY: the span is the whole buffer.
    unsafe {
        assert!(queue.write(&*buffer, 0, &data).is_err());
        assert!(queue.read(&*buffer, 0, &mut data).is_err());
    }
    assert_eq!(api.calls(), ["stream_sync"; 2]);
}

#[test]
fn a_device_with_a_limit_of_zero_is_unavailable() {
    use Attribute::{MaxGridY, MaxGroupZ, MaxThreads, Multiprocessors, ResidentThreads, Subgroup};
    for limit in [
        MaxGridY,
        MaxGroupZ,
        MaxThreads,
        Multiprocessors,
        ResidentThreads,
        Subgroup,
    ] {
        let found = Gpu::all(driver(Some(limit)), |_| Ok(Box::new(NoCompiler)));
        assert!(matches!(found, Err(Error::Unavailable(_))), "{limit:?}");
    }
}

#[test]
fn a_group_that_the_compiler_allows_can_run_though_occupancy_says_none() {
    let gpus = Gpu::all(driver(None), |_| Ok(Box::new(NoCompiler))).unwrap();
    // SAFETY: this driver never reads the code.
    let load = |shared| unsafe { gpus[0].function(&[], "kernel", shared) }.unwrap();
    assert_eq!(load(0).resident_groups(256), Ok(1));
    assert_eq!(load(0).resident_groups(257), Ok(0));
    assert_eq!(load(1 << 20).resident_groups(256), Ok(0));
}
