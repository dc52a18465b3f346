//! The traits that a backend implements.
//!
//! A backend lists its [`Hardware`]. Hardware compiles a [`Program`] to a [`Module`], which answers
//! the launcher's occupancy question, and opens [`Queue`]s, which own memory and run work in order.
//!
//! Input is validated once, above the backends, which then trust it. They know nothing of ranges,
//! views, faults or printing: a program spells all of that out. No method panics on what a driver
//! does.
//!
//! The layers above trust a backend in turn, for memory safety too. That is why these traits are no
//! part of the public API.
//!
//! The CPU compiles nothing. It runs a kernel's own Rust, which it sees as a [`NativeJob`].

mod error;
mod info;
mod native;
mod pages;
mod process;
mod source;

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use wavelaunch_ir::Program;

pub use error::{Error, Result};
pub use info::{DeviceKind, Info, Limits};
pub use native::{NativeJob, NativeRunner};
pub use pages::prefer_huge_pages;
pub use process::Process;
pub use source::{Language, Operand, SourceCompiler, SourceDispatch, Unit};

/// Finds one backend's devices, or says why there are none and what to install. A list is never
/// empty. It is called at most once in a process, and only when that backend is needed.
pub type Probe = fn() -> Result<Vec<Arc<dyn Hardware>>>;

/// One backend's view of one device. It makes no context until it is used.
pub trait Hardware: Any + Send + Sync {
    /// What the device is, and what it can do.
    fn info(&self) -> &Info;

    /// Opens a queue that is independent of all others.
    fn open(&self) -> Result<Box<dyn Queue>>;

    /// How the device runs kernels.
    fn engine(&self) -> Engine<'_>;

    /// What compiles users' own source for it, if anything does.
    fn source_compiler(&self) -> Option<&dyn SourceCompiler> {
        None
    }
}

/// How a device runs kernels.
#[derive(Clone, Copy)]
pub enum Engine<'a> {
    /// From generated source.
    Compiled(&'a dyn Compiler),
    /// As native Rust.
    Native(&'a dyn NativeRunner),
}

/// Turns programs into modules, from several threads at once.
pub trait Compiler: Send + Sync {
    /// Writes the source text. A type, option or size that the device lacks is an
    /// [`Error::Unsupported`] that names it.
    fn write(&self, program: &Program) -> Result<String>;

    /// Compiles what [`write`](Self::write) gave, to bytes that a later process can load as long
    /// as [`Info::driver`] is the same.
    fn compile(&self, program: &Program, source: &str) -> Result<Vec<u8>>;

    /// Makes compiled code ready to run on any queue of this hardware.
    ///
    /// # Safety
    /// `binary` is what [`compile`](Self::compile) gave for `program`.
    unsafe fn load(&self, program: &Program, binary: &[u8]) -> Result<Box<dyn Module>>;

    /// Whether the driver compiles a module again for each group size that it runs with.
    fn compiles_each_group_size(&self) -> bool {
        false
    }
}

/// A compiled program. Work that uses it may still be queued when it is dropped.
pub trait Module: Any + Send + Sync {
    /// What the compiler made of it.
    fn usage(&self) -> Usage;

    /// The occupancy query: how many groups of `threads` threads one multiprocessor holds at once,
    /// given the program's registers and shared memory. It is 0 if such a group cannot run.
    fn resident_groups(&self, threads: u32) -> Result<u32>;

    /// Whether groups of `threads` can run with no further compile.
    fn is_prepared(&self, _threads: [u32; 3]) -> bool {
        true
    }

    /// Compiles now what the first dispatch with groups of `threads` otherwise would.
    fn prepare(&self, _threads: [u32; 3]) -> Result<()> {
        Ok(())
    }

    /// The one group size that a user's own source can run with, if it declares one.
    fn declared_threads(&self) -> Option<[u32; 3]> {
        None
    }

    /// The types of the parameters of a user's own source, such as `float*`, if the driver tells.
    fn parameter_types(&self) -> &[String] {
        &[]
    }
}

/// What a compiled program takes of the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// The largest group that can run it.
    pub max_threads: u32,
    /// The size that the vendor's API suggests, where it has such a call.
    pub suggested_threads: Option<u32>,
    /// Registers a thread, where the driver tells.
    pub registers: Option<u32>,
    /// Bytes a thread that did not fit in registers, where the driver tells.
    pub spilled_bytes: Option<u32>,
}

/// Memory of one queue. Work that uses it may still be queued when it is dropped.
pub trait Buffer: Any + Send + Sync {
    /// Where the host can address it, aligned to 256 bytes. Only for [`Engine::Native`].
    fn host_pointer(&self) -> Option<*mut u8> {
        None
    }

    /// Whether a program finds its start at a multiple of
    /// [`WIDEST_ACCESS`](wavelaunch_ir::WIDEST_ACCESS) bytes. Memory that other code lent may not be.
    fn is_aligned(&self) -> bool {
        false
    }
}

/// A point in a queue's work, at which the device notes the time.
pub trait Event: Any + Send + Sync {}

/// A span of a buffer, as it was at one point in a queue's work. It may outlive the buffer and the
/// queue, and may be dropped at any time.
pub trait Snapshot: Send {
    /// Whether the device has passed that point. It never waits.
    fn is_taken(&self) -> Result<bool>;

    /// Waits for that point but not for later work, and copies the bytes to the host.
    ///
    /// # Safety
    /// `data` is as long as the span.
    unsafe fn read(self: Box<Self>, data: &mut [MaybeUninit<u8>]) -> Result<()>;
}

/// One grid of groups. Every count is at least 1, and within the device's and module's limits.
pub struct Dispatch<'a> {
    /// What runs.
    pub module: &'a dyn Module,
    /// One for each of [`Program::buffers`].
    pub buffers: &'a [&'a dyn Buffer],
    /// [`Program::params_size`] bytes.
    pub params: &'a [u8],
    /// Groups along each hardware dimension, the fastest first.
    pub groups: [u32; 3],
    /// Threads in a group along each hardware dimension.
    pub threads: [u32; 3],
}

/// Runs work in the order of the calls, from any thread. Offsets and sizes are in bytes, and need
/// no alignment.
///
/// # Safety of the `unsafe` methods
/// Each buffer came from this queue, and each span is inside its buffer and not empty. No other
/// thread is using a span that the call writes, or writing one that it reads.
#[allow(clippy::missing_safety_doc)]
pub trait Queue: Any + Send + Sync {
    /// Allocates `size` bytes, all zero. `size` is a multiple of 8, and not 0.
    fn allocate(&self, size: u64) -> Result<Box<dyn Buffer>>;

    /// Copies from the host. `data` is free again on return. Only its padding is uninitialised.
    unsafe fn write(&self, to: &dyn Buffer, offset: u64, data: &[MaybeUninit<u8>]) -> Result<()>;

    /// Waits for earlier work, and copies to the host.
    unsafe fn read(
        &self,
        from: &dyn Buffer,
        offset: u64,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()>;

    /// Copies between spans that do not overlap, though they may be in one buffer.
    unsafe fn copy(
        &self,
        from: &dyn Buffer,
        from_offset: u64,
        to: &dyn Buffer,
        to_offset: u64,
        size: u64,
    ) -> Result<()>;

    /// Queues a snapshot of a span, without waiting. A queue that gives `None` is read at once instead.
    unsafe fn snapshot(
        &self,
        _from: &dyn Buffer,
        _offset: u64,
        _size: u64,
    ) -> Result<Option<Box<dyn Snapshot>>> {
        Ok(None)
    }

    /// Whether it can copy from the buffers of another queue, without going through the host.
    fn reaches(&self, _source: &dyn Queue) -> bool {
        false
    }

    /// As [`copy`](Self::copy), from a buffer of a queue that it [`reaches`](Self::reaches). The copy
    /// comes after the earlier work of both queues, and before their later work.
    unsafe fn copy_across(
        &self,
        _source: &dyn Queue,
        _from: &dyn Buffer,
        _from_offset: u64,
        _to: &dyn Buffer,
        _to_offset: u64,
        _size: u64,
    ) -> Result<()> {
        Err(Error::Unsupported("this device reaches no other".into()))
    }

    /// Queues a dispatch. This is the hot path: it should not allocate.
    ///
    /// # Safety
    /// Also, the module is this hardware's, and the parameters describe the buffers truly.
    unsafe fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<()>;

    /// Queues a dispatch of a user's own source.
    ///
    /// # Safety
    /// Also, the module is this hardware's, takes those arguments, and is sound to run with them.
    unsafe fn dispatch_source(&self, _: &SourceDispatch<'_>) -> Result<()> {
        Err(Error::Unsupported("this device runs no source".into()))
    }

    /// Hands all queued work to the device, without waiting.
    fn flush(&self) -> Result<()>;

    /// Sends now what a thread of the queue's own would send soon, which it must not do while the
    /// process ends. If there is nothing, the driver is not called.
    fn send_held(&self) {}

    /// Waits for all queued work.
    fn sync(&self) -> Result<()>;

    /// Puts an event at the present end of the queue, without waiting.
    fn record_event(&self) -> Result<Box<dyn Event>>;

    /// The device's time between two events of this queue. It never waits: the answer is `None`
    /// until the device has passed `end`, and it is there after a [`sync`](Self::sync).
    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>>;

    /// Whether its events' times can be used without first comparing them with the host's clock.
    fn is_timer_trusted(&self) -> bool {
        false
    }
}

/// A backend's own type behind one of the traits.
#[inline]
pub fn downcast<T: Any>(object: &dyn Any) -> Result<&T> {
    (object.downcast_ref()).ok_or_else(|| Error::Driver("that belongs to another backend".into()))
}

/// Locks a mutex whose contents stay usable if another thread panics while holding it.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
