//! A driver with graphs, which runs work as it reaches the stream and checks each handle.

use std::collections::{HashMap, HashSet};
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::{Mutex, MutexGuard};

use wavelaunch_backend::Result;
use wavelaunch_driver::{Address, Api, Attribute, GraphApi, Handle, KernelNode, Status};

use crate::stand_in::{answer, succeed};

/// A launch or a copy, as the device saw it. Every kernel takes a buffer and a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    pub function: usize,
    pub groups: u32,
    pub buffer: Address,
    pub number: u64,
}

#[derive(Default)]
pub struct Device {
    pub done: Vec<Work>,
    /// Modules, buffers, graphs and executables.
    pub alive: HashSet<usize>,
    pub most_graphs: usize,
    /// The launches and calls for graphs that succeed before one fails.
    pub fails_after: Option<usize>,
    pub refuses_graphs: bool,
    pub graphs_asked_for: usize,
    /// Those of each graph and executable.
    nodes: HashMap<usize, Vec<Work>>,
    handles: usize,
}

impl Device {
    fn make(&mut self) -> usize {
        self.handles += 256;
        self.alive.insert(self.handles);
        self.handles
    }

    fn destroy(&mut self, handle: usize) -> Status {
        assert!(self.alive.remove(&handle), "destroyed twice");
        self.nodes.remove(&handle);
        Status::SUCCESS
    }

    fn run(&mut self, work: Work) -> Status {
        assert!(self.alive.contains(&work.function), "code was unloaded");
        assert!(self.alive.contains(&(work.buffer as usize)), "it was freed");
        self.done.push(work);
        Status::SUCCESS
    }
}

#[derive(Default)]
pub struct Driver(Mutex<Device>);

impl Driver {
    pub fn device(&self) -> MutexGuard<'_, Device> {
        self.0.lock().unwrap()
    }

    fn unless_it_fails(&self, call: impl FnOnce(&mut Device) -> Status) -> Status {
        let mut device = self.device();
        let left = device.fails_after;
        device.fails_after = left.and_then(|left| left.checked_sub(1));
        match left {
            Some(0) => Status::OUT_OF_MEMORY,
            _ => call(&mut device),
        }
    }
}

fn handle(number: usize) -> Handle {
    Handle(std::ptr::without_provenance_mut(number))
}

/// # Safety
/// The arguments are a buffer and a number.
unsafe fn work(function: Handle, groups: u32, arguments: *mut *mut c_void) -> Work {
    // SAFETY: the caller's promise.
    let argument = |n| unsafe { arguments.add(n).read().cast::<u64>().read_unaligned() };
    Work {
        function: function.0.addr(),
        groups,
        buffer: argument(0),
        number: argument(1),
    }
}

/// # Safety
/// As for [`work`].
unsafe fn work_of(node: *const KernelNode) -> Work {
    // SAFETY: the caller's promise.
    unsafe { work((*node).function, (*node).groups[0], (*node).arguments) }
}

impl GraphApi for Driver {
    unsafe fn create(&self, graph: *mut Handle, _: c_uint) -> Status {
        self.unless_it_fails(|device| {
            device.graphs_asked_for += 1;
            if device.refuses_graphs {
                return Status::NOT_SUPPORTED;
            }
            let made = device.make();
            device.nodes.insert(made, Vec::new());
            // SAFETY: the call's contract.
            unsafe { answer(graph, handle(made)) }
        })
    }

    unsafe fn add_kernel(
        &self,
        node: *mut Handle,
        graph: Handle,
        earlier: *const Handle,
        count: usize,
        launch: *const KernelNode,
    ) -> Status {
        // SAFETY: the call's contract.
        self.unless_it_fails(|device| unsafe {
            let nodes = device.nodes.get_mut(&graph.0.addr()).unwrap();
            let after = (count == 1).then(|| earlier.read().0.addr());
            assert_eq!(after.unwrap_or(0), nodes.len(), "it is not a chain");
            nodes.push(work_of(launch));
            answer(node, handle(nodes.len()))
        })
    }

    unsafe fn instantiate(&self, executable: *mut Handle, graph: Handle, _: u64) -> Status {
        self.unless_it_fails(|device| {
            let (made, nodes) = (device.make(), device.nodes[&graph.0.addr()].clone());
            device.nodes.insert(made, nodes);
            device.most_graphs = device.most_graphs.max(device.nodes.len() / 2);
            // SAFETY: the call's contract.
            unsafe { answer(executable, handle(made)) }
        })
    }

    unsafe fn upload(&self, _: Handle, _: Handle) -> Status {
        self.unless_it_fails(|_| Status::SUCCESS)
    }

    unsafe fn set_kernel(&self, executable: Handle, node: Handle, to: *const KernelNode) -> Status {
        self.unless_it_fails(|device| {
            let nodes = device.nodes.get_mut(&executable.0.addr()).unwrap();
            // SAFETY: the call's contract.
            nodes[node.0.addr() - 1] = unsafe { work_of(to) };
            Status::SUCCESS
        })
    }

    unsafe fn launch(&self, executable: Handle, _: Handle) -> Status {
        self.unless_it_fails(|device| {
            for work in device.nodes[&executable.0.addr()].clone() {
                let _ = device.run(work);
            }
            Status::SUCCESS
        })
    }

    unsafe fn destroy_executable(&self, executable: Handle) -> Status {
        self.device().destroy(executable.0.addr())
    }

    unsafe fn destroy(&self, graph: Handle) -> Status {
        self.device().destroy(graph.0.addr())
    }
}

impl Api for Driver {
    crate::stand_in::one_device!();

    fn graphs(&self) -> Option<&dyn GraphApi> {
        Some(self)
    }

    fn attribute(&self, value: &mut c_int, attribute: Attribute, _: c_int) -> Status {
        *value = match attribute {
            Attribute::MemoryPools => 0,
            _ => 32,
        };
        Status::SUCCESS
    }

    fn retain(&self, _: &mut Handle, _: c_int) -> Status {
        Status::SUCCESS
    }

    unsafe fn device_memory(&self, bytes: *mut usize, _: c_int) -> Status {
        // SAFETY: the call's contract.
        unsafe { answer(bytes, 1 << 30) }
    }

    unsafe fn allocate(&self, address: *mut Address, _: usize) -> Status {
        // SAFETY: the call's contract.
        unsafe { answer(address, self.device().make() as Address) }
    }

    unsafe fn free(&self, address: Address) -> Status {
        self.device().destroy(address as usize)
    }

    /// It is noted as work with no function, whose number is the size.
    unsafe fn copy(&self, to: Address, _: Address, size: usize, _: Handle) -> Status {
        self.device().done.push(Work {
            function: 0,
            groups: 0,
            buffer: to,
            number: size as u64,
        });
        Status::SUCCESS
    }

    unsafe fn module_load(&self, module: *mut Handle, _: *const c_void) -> Status {
        // SAFETY: the call's contract.
        unsafe { answer(module, handle(self.device().make())) }
    }

    unsafe fn module_function(
        &self,
        function: *mut Handle,
        of: Handle,
        _: *const c_char,
    ) -> Status {
        // SAFETY: the call's contract.
        unsafe { answer(function, of) }
    }

    unsafe fn module_unload(&self, module: Handle) -> Status {
        self.device().destroy(module.0.addr())
    }

    unsafe fn launch(
        &self,
        function: Handle,
        groups: c_uint,
        _: c_uint,
        _: c_uint,
        _: c_uint,
        _: c_uint,
        _: c_uint,
        _: c_uint,
        _: Handle,
        arguments: *mut *mut c_void,
        _: *mut *mut c_void,
    ) -> Status {
        // SAFETY: the call's contract.
        self.unless_it_fails(|device| device.run(unsafe { work(function, groups, arguments) }))
    }

    succeed! {
        bind(Handle, c_int);
        allow_shared(Handle, c_int);
        suggested_threads(*mut c_int, *mut c_int, Handle, usize, c_int);
        device_get(*mut c_int, c_int);
        device_name(*mut c_char, c_int, c_int);
        device_sync();
        stream_create(*mut Handle, c_uint);
        stream_destroy(Handle);
        stream_query(Handle);
        stream_sync(Handle);
        event_create(*mut Handle, c_uint);
        event_destroy(Handle);
        event_record(Handle, Handle);
        event_query(Handle);
        event_sync(Handle);
        stream_wait(Handle, Handle, c_uint);
        can_reach(*mut c_int, c_int, c_int);
        allocate_pinned(*mut *mut c_void, usize, c_uint);
        event_elapsed(*mut f32, Handle, Handle);
        fill(Address, u8, usize, Handle);
        upload(Address, *const c_void, usize, Handle);
        download(*mut c_void, Address, usize, Handle);
        module_global(*mut Address, *mut usize, Handle, *const c_char);
        function_attribute(*mut c_int, c_int, Handle);
        resident_groups(*mut c_int, Handle, c_int, usize);
    }
}
