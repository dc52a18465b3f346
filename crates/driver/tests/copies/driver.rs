//! A driver for the [`Machine`], any call of which can be made to fail.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use wavelaunch_backend::{Result, lock};
use wavelaunch_driver::{
    Address, Api, Attribute, Handle, Place, PoolAccess, PoolProperties, Status, common_calls,
};

use crate::machine::{CURRENT, Machine, current, handle};

pub const INJECTED: Status = Status(999);

/// What goes wrong, and the calls so far.
#[derive(Default)]
pub struct Script {
    /// The method that fails, and which of its calls do.
    pub failing: Option<(&'static str, std::ops::Range<usize>)>,
    pub calls: BTreeMap<&'static str, usize>,
    /// Whether waits for events last until some copy has been a plain one.
    pub stalls: bool,
}

#[derive(Default)]
pub struct Driver {
    machine: Mutex<Machine>,
    script: Mutex<Script>,
    changed: Condvar,
}

impl Driver {
    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        lock(&self.machine)
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        lock(&self.script)
    }

    fn call(&self, method: &'static str, call: impl FnOnce(&mut Machine) -> Status) -> Status {
        let mut script = self.script();
        let count = script.calls.entry(method).or_default();
        let number = std::mem::replace(count, *count + 1);
        if (script.failing.as_ref()).is_some_and(|it| it.0 == method && it.1.contains(&number)) {
            return INJECTED;
        }
        let stalls = script.stalls && method == "event_sync";
        drop(script);
        let is_stalled = |machine: &mut Machine| stalls && machine.plain_copies == 0;
        let patience = Duration::from_secs(60);
        let waited = (self.changed).wait_timeout_while(self.machine(), patience, is_stalled);
        let status = call(&mut waited.unwrap().0);
        self.changed.notify_all();
        status
    }
}

/// Implements [`Api`] by [`Calls`], whose methods do nothing unless the machine has its own.
macro_rules! calls {
    (common { $($method:ident($($name:ident: $ty:ty),*) = $cuda:ident, $hip:ident;)* } more { $($more:tt)* }
     $($item:item)*) => {
        calls!(all { $($method($($name: $ty),*);)* $($more)* } $($item)*);
    };
    (all { $($method:ident($($name:ident: $ty:ty),*);)* } $($item:item)*) => {
        #[allow(clippy::too_many_arguments)]
        trait Calls {
            $(fn $method(&mut self, $(_: $ty),*) -> Status { Status::SUCCESS })*
        }

        impl Api for Driver {
            $($item)*

            $(unsafe fn $method(&self, $($name: $ty),*) -> Status {
                self.call(stringify!($method), |machine| Calls::$method(machine, $($name),*))
            })*
        }
    };
}

common_calls!(calls {
    more {
        bind(context: Handle, device: c_int);
        allow_shared(function: Handle, bytes: c_int);
        suggested_threads(groups: *mut c_int, threads: *mut c_int, function: Handle, shared: usize,
                          limit: c_int);
        enable_peer(context: Handle, device: c_int);
        copy_between(to: Place, from: Place, size: usize, stream: Handle);
        pool_create(pool: *mut Handle, properties: *const PoolProperties);
        pool_set_access(pool: Handle, list: *const PoolAccess, count: usize);
        pool_allocate(address: *mut Address, size: usize, pool: Handle, stream: Handle);
        pool_free(address: Address, stream: Handle);
    }

    crate::facts::facts!();

    /// A machine with no pools stands for HIP.
    fn reuses_events(&self) -> bool {
        self.machine().has_pools
    }

    fn attribute(&self, value: &mut c_int, attribute: Attribute, _: c_int) -> Status {
        *value = (attribute != Attribute::MemoryPools || self.machine().has_pools).into();
        Status::SUCCESS
    }

    fn retain(&self, context: &mut Handle, device: c_int) -> Status {
        *context = handle(device as usize);
        Status::SUCCESS
    }
});

fn answer<T>(place: *mut T, value: T) -> Status {
    // SAFETY: only the calls below come here, with a place that their contract lets them write.
    unsafe { place.write(value) };
    Status::SUCCESS
}

fn readiness(is_ready: bool) -> Status {
    match is_ready {
        true => Status::SUCCESS,
        false => Status::NOT_READY,
    }
}

/// The handle of a context or a pool is its device's number.
impl Calls for Machine {
    fn device_count(&mut self, count: *mut c_int) -> Status {
        answer(count, 2)
    }

    fn device_get(&mut self, device: *mut c_int, ordinal: c_int) -> Status {
        answer(device, ordinal)
    }

    fn device_memory(&mut self, bytes: *mut usize, _: c_int) -> Status {
        answer(bytes, 1 << 30)
    }

    fn bind(&mut self, _: Handle, device: c_int) -> Status {
        CURRENT.set(Some(device));
        Status::SUCCESS
    }

    fn can_reach(&mut self, can: *mut c_int, _: c_int, _: c_int) -> Status {
        answer(can, self.has_links.into())
    }

    fn enable_peer(&mut self, _: Handle, owner: c_int) -> Status {
        match self.peers.insert((current(), owner)) {
            true => Status::SUCCESS,
            false => Status::PEER_ALREADY_ENABLED,
        }
    }

    fn pool_create(&mut self, pool: *mut Handle, _: *const PoolProperties) -> Status {
        self.pools.insert(current());
        answer(pool, handle(current() as usize))
    }

    fn pool_set_access(&mut self, pool: Handle, list: *const PoolAccess, _: usize) -> Status {
        // SAFETY: the list has an entry.
        let visitor = unsafe { (*list).location_id };
        self.pool_peers.insert((visitor, pool.0.addr() as c_int));
        Status::SUCCESS
    }

    fn stream_create(&mut self, stream: *mut Handle, _: c_uint) -> Status {
        answer(stream, self.new_stream())
    }

    fn stream_destroy(&mut self, stream: Handle) -> Status {
        let finished = self.stream_sync(stream);
        self.streams.remove(&stream.0.addr());
        finished
    }

    fn stream_query(&mut self, stream: Handle) -> Status {
        readiness(self.backlog(stream) == 0)
    }

    fn stream_sync(&mut self, stream: Handle) -> Status {
        self.run_to(self.end_of(stream))
    }

    fn stream_wait(&mut self, stream: Handle, event: Handle, _: c_uint) -> Status {
        let point = self.events[&event.0.addr()].unwrap();
        self.queue(stream, move |machine| _ = machine.run_to(point))
    }

    fn event_create(&mut self, event: *mut Handle, _: c_uint) -> Status {
        let id = self.new_id();
        self.events.insert(id, None);
        answer(event, handle(id))
    }

    fn event_destroy(&mut self, event: Handle) -> Status {
        self.events.remove(&event.0.addr()).unwrap();
        Status::SUCCESS
    }

    fn event_record(&mut self, event: Handle, stream: Handle) -> Status {
        let is_new = self.events[&event.0.addr()].is_none();
        assert!(is_new || self.has_pools, "HIP's event was recorded again");
        *self.events.get_mut(&event.0.addr()).unwrap() = Some(self.end_of(stream));
        Status::SUCCESS
    }

    fn event_query(&mut self, event: Handle) -> Status {
        readiness(self.has_passed(self.events[&event.0.addr()].unwrap()))
    }

    fn event_sync(&mut self, event: Handle) -> Status {
        self.run_to(self.events[&event.0.addr()].unwrap())
    }

    fn allocate(&mut self, address: *mut Address, size: usize) -> Status {
        answer(address, self.new_block(size))
    }

    /// As in HIP, it waits for the whole device.
    fn free(&mut self, address: Address) -> Status {
        let finished = self.run_all();
        self.free_block(address);
        finished
    }

    fn pool_allocate(&mut self, at: *mut Address, size: usize, _: Handle, _: Handle) -> Status {
        self.allocate(at, size)
    }

    fn pool_free(&mut self, address: Address, stream: Handle) -> Status {
        self.queue(stream, move |machine| machine.free_block(address))
    }

    fn allocate_pinned(&mut self, start: *mut *mut c_void, size: usize, flags: c_uint) -> Status {
        assert_eq!(flags, 1, "both GPUs use it, so it must be portable");
        answer(
            start,
            self.pinned.push_mut(vec![0; size]).as_mut_ptr().cast(),
        )
    }

    fn fill(&mut self, to: Address, byte: u8, size: usize, stream: Handle) -> Status {
        self.queue(stream, move |machine| machine.span(to, size).fill(byte))
    }

    fn upload(&mut self, to: Address, from: *const c_void, size: usize, stream: Handle) -> Status {
        // SAFETY: the call's contract.
        self.queue_with_host(stream, from.cast_mut(), move |machine, from| unsafe {
            from.copy_to(machine.span(to, size).as_mut_ptr(), size);
        })
    }

    fn download(&mut self, to: *mut c_void, from: Address, size: usize, stream: Handle) -> Status {
        // SAFETY: the call's contract.
        self.queue_with_host(stream, to, move |machine, to| unsafe {
            to.copy_from(machine.span(from, size).as_ptr(), size);
        })
    }

    fn copy(&mut self, to: Address, from: Address, size: usize, stream: Handle) -> Status {
        self.queue(stream, move |machine| {
            let bytes = machine.span(from, size).to_vec();
            machine.span(to, size).copy_from_slice(&bytes);
        })
    }

    fn copy_between(&mut self, to: Place, from: Place, size: usize, stream: Handle) -> Status {
        for place in [to, from] {
            assert_eq!(place.context, handle(place.device as usize));
        }
        for pair in [(to.device, from.device), (from.device, to.device)] {
            assert!(self.peers.contains(&pair));
            assert_eq!(
                self.pool_peers.contains(&pair),
                self.pools.contains(&pair.1)
            );
        }
        self.copy(to.address, from.address, size, stream)
    }
}
