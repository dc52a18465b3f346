//! Ends the process in good order, even if no `Device` is ever dropped.
//!
//! A vendor's compiler can crash if the process tears its libraries down while it runs, on one of our
//! threads or on the driver's. So an exit first waits for compiles and for queued work. It then prints
//! what kernels have printed, and any fault that nobody collected.
//!
//! Exit handlers run last first, so ours can come after one that a running compiler has registered. The
//! exiting thread's destructors run before all handlers, but cannot tell an exit from the end of their
//! thread. So the main thread's does everything, another's waits for what that thread started, and the
//! handler does what is left.
//!
//! A forked child must not run the handlers of a GPU's Vulkan driver. NVIDIA's crash there, and leave
//! the parent's device hung. So with glibc, which tells a handler the status, ours ends such a child.
//!
//! Windows ends the other threads before it unloads libraries, which leaves nothing to wait for.

pub(crate) mod jobs;

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock, Weak, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use wavelaunch_backend::{DeviceKind, Info, Process, lock};

use crate::stream::Reports;

/// A compiler or a kernel that hangs must not hang the exit.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
struct Watched {
    reports: Weak<Reports>,
    /// Whether its queue is waited for even if it has nothing to report.
    is_awaited: bool,
    process: Process,
}

/// Whether the exit has done its waiting, or has given up.
static IS_FINISHED: AtomicBool = AtomicBool::new(false);

static STREAMS: Mutex<Vec<Watched>> = Mutex::new(Vec::new());

/// The process that first opened a GPU through wgpu.
static HAS_VULKAN: OnceLock<Process> = OnceLock::new();

/// Has the exit finish a stream, if that is still open then.
pub(crate) fn watch(reports: &Arc<Reports>, info: &Info) {
    static FIRST: Once = Once::new();
    FIRST.call_once(add_handler);
    if info.backend == "wgpu"
        && info.kind != DeviceKind::Emulated
        && HAS_VULKAN.set(Process::current()).is_ok()
    {
        add_handler();
    }
    // The other drivers have threads that can crash if the process ends while they work.
    let is_awaited = !matches!(info.backend, "cuda" | "hip");
    enlist();
    let mut streams = lock(&STREAMS);
    streams.retain(|stream| stream.reports.strong_count() > 0);
    streams.push(Watched {
        reports: Arc::downgrade(reports),
        is_awaited,
        process: Process::current(),
    });
}

/// Notes that this thread uses a device, so that if it ends the process, it waits in good time.
pub(crate) fn enlist() {
    // It fails only in a thread that is already ending.
    let _ = THREAD.try_with(|_| ());
}

/// Has the end of this thread wait for a stream whose driver compiles as it runs.
#[inline(never)]
pub(crate) fn wait_at_thread_end(reports: &Arc<Reports>) {
    let _ = THREAD.try_with(|thread| {
        let mut streams = thread.streams.borrow_mut();
        if !(streams.iter()).any(|known| known.reports.as_ptr() == Arc::as_ptr(reports)) {
            streams.retain(|stream| stream.reports.strong_count() > 0);
            streams.push(Watched {
                reports: Arc::downgrade(reports),
                is_awaited: true,
                process: Process::current(),
            });
        }
    });
}

/// Puts our handler ahead of all that earlier compiles have registered.
pub(crate) fn add_handler() {
    // This one is to run second.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if HAS_VULKAN.get().is_some() {
        use std::ffi::{c_int, c_void};

        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
        }
        extern "C" fn end_a_child(status: c_int, _: *mut c_void) {
            if HAS_VULKAN.get().is_some_and(|parent| parent.has_forked()) {
                // SAFETY: a null stream stands for all of C's, which `exit` would have flushed.
                unsafe {
                    libc::fflush(std::ptr::null_mut());
                    libc::_exit(status);
                }
            }
        }
        // SAFETY: the handler does not unwind, and ignores its data.
        unsafe { on_exit(end_a_child, std::ptr::null_mut()) };
    }
    #[cfg(unix)]
    {
        extern "C" fn at_exit() {
            // The handler is registered many times, and only the first to run has work to do.
            if !IS_FINISHED.swap(true, Relaxed) {
                let deadline = Instant::now() + PATIENCE;
                jobs::stop(deadline);
                finish_all(deadline);
            }
        }
        // SAFETY: the handler does not unwind, exit, or need the state of any thread.
        unsafe { libc::atexit(at_exit) };
    }
}

/// What `work` gives for each of the streams that is still open, as far as it gets by the deadline.
/// It runs on a new thread, since drivers use thread-local state that the caller has already lost.
fn for_each<T: Send + 'static>(
    mut streams: Vec<Watched>,
    deadline: Instant,
    work: fn(&Reports, bool) -> T,
) -> Vec<T> {
    streams.retain(|stream| stream.reports.strong_count() > 0 && !stream.process.has_forked());
    if streams.is_empty() {
        return Vec::new();
    }
    let (sender, receiver) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        for stream in streams {
            if let Some(reports) = stream.reports.upgrade() {
                let _ = sender.send(work(&reports, stream.is_awaited));
            }
        }
    });
    let next = || receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    std::iter::from_fn(|| next().ok()).collect()
}

fn finish_all(deadline: Instant) {
    let streams = lock(&STREAMS).clone();
    let all = for_each(streams, deadline, |reports, is_awaited| {
        match is_awaited {
            true => reports.wait(),
            false => reports.send_held(),
        }
        reports.last_words()
    });
    // Printing panics if the output is closed, which here would abort.
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        all.into_iter().for_each(|words| words.show());
    }));
}

/// Its destructor does the waiting.
struct Thread {
    /// `None` for the main thread.
    id: Option<ThreadId>,
    streams: RefCell<Vec<Watched>>,
}

thread_local! {
    static THREAD: Thread = Thread {
        id: Some(thread::current()).filter(|thread| thread.name() != Some("main")).map(|thread| thread.id()),
        streams: RefCell::default(),
    };
}

impl Drop for Thread {
    fn drop(&mut self) {
        if cfg!(not(unix)) {
            return;
        }
        let deadline = Instant::now() + PATIENCE;
        let Some(id) = self.id else {
            jobs::stop(deadline);
            finish_all(deadline);
            IS_FINISHED.fetch_or(Instant::now() >= deadline, Relaxed);
            // Any thread can be named `main`, so the process may go on.
            return jobs::resume();
        };
        jobs::stop_own(deadline, id);
        if !for_each(self.streams.take(), deadline, |reports, _| reports.wait()).is_empty() {
            add_handler();
        }
    }
}
