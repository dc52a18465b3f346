//! Further copies of NVRTC, for a search that compiles on many cores.
//!
//! NVRTC parses under a lock, and for a small kernel that is a third of its work, so one copy keeps
//! only three or four cores busy. A copy that is loaded from another file has its own lock. Each takes
//! about 100 MB for the rest of the process, so they are made only when compiles queue up.

use std::sync::{Arc, Mutex};

use wavelaunch_backend::lock;
use wavelaunch_driver::Rtc;

/// The compiles that one copy runs at once before another is worth having.
const EACH: usize = 4;
const MOST_COPIES: usize = 3;
/// Fewer compiles than this are over before a copy would be ready.
const WORTHWHILE: usize = 12;

#[derive(Default)]
pub(crate) struct Copies(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each compile holds a reference, so the counts tell how busy these are.
    original: Arc<()>,
    copies: Vec<Arc<Rtc>>,
    /// Copies that were asked for, whether or not they could be made.
    tried: usize,
    compiles: usize,
}

impl Copies {
    /// Runs `compile` with the least busy of `original` and its copies, which give `code`.
    pub fn with<T>(&self, original: &Rtc, code: &str, compile: impl FnOnce(&Rtc) -> T) -> T {
        let mut state = lock(&self.0);
        state.compiles += 1;
        let own = Arc::strong_count(&state.original) - 1;
        let idlest = state
            .copies
            .iter()
            .map(|copy| (Arc::strong_count(copy) - 1, copy));
        let idlest = idlest
            .min_by_key(|(busy, _)| *busy)
            .filter(|(busy, _)| *busy < own);
        let (busy, mut chosen) =
            idlest.map_or((own, None), |(busy, copy)| (busy, Some(copy.clone())));
        // A copy that another thread is still loading will soon take some of the compiles.
        if busy >= EACH + 2 * (state.tried - state.copies.len())
            && state.compiles > WORTHWHILE
            && state.tried < MOST_COPIES
        {
            state.tried += 1;
            drop(state);
            let new = copy_of(original, code).map(Arc::new);
            state = lock(&self.0);
            state.copies.extend(new.clone());
            chosen = new.or(chosen);
        }
        let _ticket = chosen.is_none().then(|| state.original.clone());
        drop(state);
        compile(chosen.as_deref().unwrap_or(original))
    }
}

/// Loads the library that `original` came from again, through a file in memory.
#[cfg(target_os = "linux")]
fn copy_of(original: &Rtc, code: &str) -> Option<Rtc> {
    use std::ffi::{c_char, c_int, c_uint};
    use std::fs::File;
    use std::os::fd::FromRawFd;

    use wavelaunch_driver::{load_library, symbol};

    const CLOSE_ON_EXEC: c_uint = 1;
    type Create = unsafe extern "C" fn(*const c_char, c_uint) -> c_int;

    let path = crate::library::file_of(original)?;
    // SAFETY: `memfd_create` has that type, and gives a new descriptor or -1. The copy is of the
    // NVRTC that is loaded: a file that was replaced since is listed under another name.
    unsafe {
        // Older systems lack the call, and must still be able to link.
        let create: Create =
            symbol(load_library("libc.so.6".as_ref()).ok()?, "memfd_create").ok()?;
        let descriptor = create(c"libnvrtc".as_ptr(), CLOSE_ON_EXEC);
        let mut file = (descriptor >= 0).then(|| File::from_raw_fd(descriptor))?;
        std::io::copy(&mut File::open(path).ok()?, &mut file).ok()?;
        let library = load_library(format!("/proc/self/fd/{descriptor}").as_ref()).ok()?;
        // The loader knows libraries by name, so the next copy needs another number.
        std::mem::forget(file);
        Rtc::new(library, "nvrtc", code).ok()
    }
}

#[cfg(not(target_os = "linux"))]
fn copy_of(_: &Rtc, _: &str) -> Option<Rtc> {
    None
}
