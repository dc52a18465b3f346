//! The foreign calls that a vendor supplies.

use std::ffi::{c_char, c_int, c_uint, c_void};

use wavelaunch_backend::{Error, Result};

/// A context, stream, event, module, function or pool of the driver's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub *mut c_void);

// SAFETY: both drivers let any thread use any handle, and we never dereference one. A compiler's
// program is the exception, and never leaves the call that made it.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// No object.
    pub const NULL: Self = Self(std::ptr::null_mut());
}

/// An address in a device's memory.
pub type Address = u64;

/// What a call returns. The codes that we act on are the same for both vendors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[repr(transparent)]
pub struct Status(pub c_int);

#[allow(missing_docs)]
impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NO_DEVICE: Self = Self(100);
    pub const NOT_READY: Self = Self(600);
    pub const PEER_ALREADY_ENABLED: Self = Self(704);
    pub const NOT_SUPPORTED: Self = Self(801);
}

/// A fact about a device, which each vendor numbers in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Attribute {
    MaxThreads,
    MaxGroupX,
    MaxGroupY,
    MaxGroupZ,
    MaxGridX,
    MaxGridY,
    MaxGridZ,
    /// Bytes of shared memory that a group can have without asking.
    UsualShared,
    /// Bytes of shared memory that a group can ask for.
    MaxShared,
    Subgroup,
    Multiprocessors,
    ResidentThreads,
    Integrated,
    PciDomain,
    PciBus,
    PciDevice,
    MemoryPools,
}

/// `CUmemPoolProps`.
#[repr(C)]
#[allow(missing_docs)]
pub struct PoolProperties {
    pub allocation_type: c_int,
    pub handle_types: c_int,
    pub location_type: c_int,
    pub location_id: c_int,
    pub reserved: [usize; 1],
    pub more_reserved: [u8; 64],
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
#[allow(missing_docs)]
pub struct KernelNode {
    pub function: Handle,
    pub groups: [c_uint; 3],
    pub threads: [c_uint; 3],
    pub shared: c_uint,
    pub arguments: *mut *mut c_void,
    pub extra: *mut *mut c_void,
    /// These two are read only if `function` is null.
    pub kernel: Handle,
    pub context: Handle,
}

/// `CUmemAccessDesc`.
#[repr(C)]
#[allow(missing_docs)]
pub struct PoolAccess {
    pub location_type: c_int,
    pub location_id: c_int,
    pub flags: c_int,
}

/// An address with its device, which CUDA knows by its context and HIP by its number.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Place {
    pub address: Address,
    pub context: Handle,
    pub device: c_int,
}

/// The calls that both drivers have with the same arguments: the method of [`Api`], and then the
/// function's name in CUDA and in HIP.
///
/// `common_calls!(then { more })` expands to `then! { common { the table } more }`. So one table
/// declares the methods here, and implements them in each vendor's crate.
#[macro_export]
macro_rules! common_calls {
    ($then:ident { $($more:tt)* }) => { $then! { common {
        device_count(count: *mut c_int) = cuDeviceGetCount, hipGetDeviceCount;
        device_get(device: *mut c_int, ordinal: c_int) = cuDeviceGet, hipDeviceGet;
        device_name(name: *mut c_char, len: c_int, device: c_int) = cuDeviceGetName, hipDeviceGetName;
        device_memory(bytes: *mut usize, device: c_int) = cuDeviceTotalMem_v2, hipDeviceTotalMem;
        can_reach(answer: *mut c_int, device: c_int, peer: c_int)
            = cuDeviceCanAccessPeer, hipDeviceCanAccessPeer;
        device_sync() = cuCtxSynchronize, hipDeviceSynchronize;

        stream_create(stream: *mut Handle, flags: c_uint) = cuStreamCreate, hipStreamCreateWithFlags;
        stream_destroy(stream: Handle) = cuStreamDestroy_v2, hipStreamDestroy;
        stream_query(stream: Handle) = cuStreamQuery, hipStreamQuery;
        stream_sync(stream: Handle) = cuStreamSynchronize, hipStreamSynchronize;
        stream_wait(stream: Handle, event: Handle, flags: c_uint)
            = cuStreamWaitEvent, hipStreamWaitEvent;

        event_create(event: *mut Handle, flags: c_uint) = cuEventCreate, hipEventCreateWithFlags;
        event_destroy(event: Handle) = cuEventDestroy_v2, hipEventDestroy;
        event_record(event: Handle, stream: Handle) = cuEventRecord, hipEventRecord;
        event_query(event: Handle) = cuEventQuery, hipEventQuery;
        event_sync(event: Handle) = cuEventSynchronize, hipEventSynchronize;
        event_elapsed(milliseconds: *mut f32, start: Handle, end: Handle)
            = cuEventElapsedTime, hipEventElapsedTime;

        allocate(address: *mut Address, size: usize) = cuMemAlloc_v2, hipMalloc;
        free(address: Address) = cuMemFree_v2, hipFree;
        allocate_pinned(start: *mut *mut c_void, size: usize, flags: c_uint)
            = cuMemHostAlloc, hipHostMalloc;
        fill(to: Address, byte: u8, size: usize, stream: Handle) = cuMemsetD8Async, hipMemsetD8Async;
        upload(to: Address, from: *const c_void, size: usize, stream: Handle)
            = cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync;
        download(to: *mut c_void, from: Address, size: usize, stream: Handle)
            = cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync;
        copy(to: Address, from: Address, size: usize, stream: Handle)
            = cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync;

        module_load(module: *mut Handle, image: *const c_void) = cuModuleLoadData, hipModuleLoadData;
        module_unload(module: Handle) = cuModuleUnload, hipModuleUnload;
        module_function(function: *mut Handle, module: Handle, name: *const c_char)
            = cuModuleGetFunction, hipModuleGetFunction;
        module_global(address: *mut Address, size: *mut usize, module: Handle, name: *const c_char)
            = cuModuleGetGlobal_v2, hipModuleGetGlobal;

        function_attribute(value: *mut c_int, which: c_int, function: Handle)
            = cuFuncGetAttribute, hipFuncGetAttribute;
        resident_groups(groups: *mut c_int, function: Handle, threads: c_int, shared: usize)
            = cuOccupancyMaxActiveBlocksPerMultiprocessor,
              hipModuleOccupancyMaxActiveBlocksPerMultiprocessor;
        launch(function: Handle, groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
               threads_x: c_uint, threads_y: c_uint, threads_z: c_uint, shared: c_uint,
               stream: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void)
            = cuLaunchKernel, hipModuleLaunchKernel;
    } $($more)* } };
}

macro_rules! declare {
    (common { $($method:ident($($name:ident: $ty:ty),*) = $cuda:ident, $hip:ident;)* }) => {
        $(unsafe fn $method(&self, $($name: $ty),*) -> Status;)*
    };
}

/// A vendor's driver. Each `unsafe` method is one foreign call, with that call's arguments in that
/// call's order, and has its contract: see
/// [CUDA's](https://docs.nvidia.com/cuda/cuda-driver-api/) function of the like name.
#[allow(missing_docs, clippy::missing_safety_doc, clippy::too_many_arguments)]
pub trait Api: Send + Sync + 'static {
    /// The backend's name.
    fn backend(&self) -> &'static str;

    /// The driver's name and version.
    fn version(&self) -> String;

    /// The most threads that a dispatch can have along one dimension.
    fn max_grid_threads(&self) -> u64;

    /// The driver's word for a failure.
    fn describe(&self, status: Status) -> String;

    /// The device's architecture, as its compiler names it.
    fn architecture(&self, device: c_int) -> Result<String>;

    fn attribute(&self, value: &mut c_int, attribute: Attribute, device: c_int) -> Status;

    /// Starts using a device for the rest of the process, and gives what `bind` needs.
    fn retain(&self, context: &mut Handle, device: c_int) -> Status;

    /// Sends this thread's later calls to a device that was retained.
    unsafe fn bind(&self, context: Handle, device: c_int) -> Status;

    /// Lets a function have more dynamic shared memory than is usual.
    unsafe fn allow_shared(&self, function: Handle, bytes: c_int) -> Status;

    unsafe fn suggested_threads(
        &self,
        groups: *mut c_int,
        threads: *mut c_int,
        function: Handle,
        shared: usize,
        limit: c_int,
    ) -> Status;

    /// Whether an event may be recorded again while the device has yet to pass it, or to wait for it.
    fn reuses_events(&self) -> bool {
        true
    }

    /// Its calls for graphs, if loops are to be replayed.
    fn graphs(&self) -> Option<&dyn GraphApi> {
        None
    }

    // These are called only for devices that `can_reach` each other.
    unsafe fn enable_peer(&self, _context: Handle, _device: c_int) -> Status {
        Status::NOT_SUPPORTED
    }
    unsafe fn copy_between(&self, _to: Place, _from: Place, _size: usize, _: Handle) -> Status {
        Status::NOT_SUPPORTED
    }

    // These are called only if the device has `Attribute::MemoryPools`.
    unsafe fn pool_create(&self, _pool: *mut Handle, _: *const PoolProperties) -> Status {
        Status::NOT_SUPPORTED
    }
    unsafe fn pool_set_attribute(&self, _: Handle, _which: c_int, _value: *mut c_void) -> Status {
        Status::NOT_SUPPORTED
    }
    unsafe fn pool_set_access(&self, _: Handle, _: *const PoolAccess, _count: usize) -> Status {
        Status::NOT_SUPPORTED
    }
    unsafe fn pool_trim(&self, _: Handle, _keep: usize) -> Status {
        Status::NOT_SUPPORTED
    }
    unsafe fn pool_allocate(
        &self,
        _: *mut Address,
        _size: usize,
        _pool: Handle,
        _stream: Handle,
    ) -> Status {
        Status::NOT_SUPPORTED
    }
    unsafe fn pool_free(&self, _: Address, _stream: Handle) -> Status {
        Status::NOT_SUPPORTED
    }

    common_calls!(declare {});
}

/// A driver's graphs. As in [`Api`], each method is one foreign call. A *graph* lists launches, and an
/// *executable* is made from it. Neither may be used by two threads at once.
#[allow(missing_docs, clippy::missing_safety_doc)]
pub trait GraphApi: Send + Sync {
    unsafe fn create(&self, graph: *mut Handle, flags: c_uint) -> Status;

    unsafe fn add_kernel(
        &self,
        node: *mut Handle,
        graph: Handle,
        earlier: *const Handle,
        count: usize,
        launch: *const KernelNode,
    ) -> Status;

    unsafe fn instantiate(&self, executable: *mut Handle, graph: Handle, flags: u64) -> Status;

    /// Gets the device's memory for an executable, and runs nothing.
    unsafe fn upload(&self, executable: Handle, stream: Handle) -> Status;

    /// Launches that are queued already keep what they had.
    unsafe fn set_kernel(&self, executable: Handle, node: Handle, _: *const KernelNode) -> Status;

    unsafe fn launch(&self, executable: Handle, stream: Handle) -> Status;

    /// Launches that are queued still run.
    unsafe fn destroy_executable(&self, executable: Handle) -> Status;

    unsafe fn destroy(&self, graph: Handle) -> Status;
}

impl dyn Api {
    /// Makes an error of a call's failure. `task` goes after "could not".
    #[inline]
    pub fn check(&self, status: Status, task: &str) -> Result<()> {
        if status == Status::SUCCESS {
            Ok(())
        } else {
            Err(self.error(status, task))
        }
    }

    #[cold]
    fn error(&self, status: Status, task: &str) -> Error {
        let vendor = self.backend().to_uppercase();
        let text = format!("{vendor} could not {task}: {}", self.describe(status));
        match status {
            Status::OUT_OF_MEMORY => Error::OutOfMemory(text),
            _ => Error::Driver(text),
        }
    }
}

/// Defines flags and attribute numbers that are the same for both vendors, with each one's name in
/// HIP's headers.
macro_rules! constants {
    ($($name:ident: $ty:ty = $value:literal, $hip:literal;)*) => {
        $(pub(crate) const $name: $ty = $value;)*

        /// The name in HIP and the value of each constant that this crate passes to HIP, for
        /// checking against the vendor's headers.
        pub const CONSTANTS: &[(&str, i64)] = &[$(($hip, $value)),*];
    };
}

constants! {
    STREAM_NON_BLOCKING: c_uint = 1, "hipStreamNonBlocking";
    EVENT_TIMED: c_uint = 0, "hipEventDefault";
    PINNED_PORTABLE: c_uint = 1, "hipHostMallocPortable";
    FUNCTION_MAX_THREADS: c_int = 0, "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK";
    FUNCTION_LOCAL_BYTES: c_int = 3, "HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES";
    FUNCTION_REGISTERS: c_int = 4, "HIP_FUNC_ATTRIBUTE_NUM_REGS";
}
