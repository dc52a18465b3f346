//! The fake H100. Its script is that of the thread that calls it, so each test has its own.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::env;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use wavelaunch::{Device, Result};
use wavelaunch_backend as backend;
use wavelaunch_tests_fake::{Call, Fake, Script, Tally, Work};

thread_local! {
    /// The microseconds of each kernel, by name, and of each other call.
    static KERNELS: RefCell<HashMap<&'static str, u64>> = RefCell::default();
    static CALLS: RefCell<Vec<(Call, u64)>> = RefCell::default();
    /// The calls that fail.
    pub static BROKEN: Cell<Option<Call>> = const { Cell::new(None) };
    /// Whether the device passes no event until the next sync.
    pub static IS_BEHIND: Cell<bool> = const { Cell::new(false) };
    /// How many events this thread has recorded.
    pub static EVENTS: Cell<usize> = const { Cell::new(0) };
}

/// Stands for each kernel that a script does not name.
pub const OTHERS: &str = "*";

/// That of `cuda:1`, which only one test uses.
pub static TALLY: LazyLock<Arc<Tally>> = LazyLock::new(Arc::default);

struct Scripted;

impl Script for Scripted {
    fn begin(&self, call: Call, _: usize) -> backend::Result<()> {
        match call {
            _ if BROKEN.get() == Some(call) => return Err(backend::Error::Driver("broken".into())),
            Call::Event => EVENTS.set(EVENTS.get() + 1),
            Call::Sync => IS_BEHIND.set(false),
            _ => {}
        }
        Ok(())
    }

    fn dispatch(&self, work: &Work<'_>) -> Duration {
        let name = &*work.program.unwrap().name;
        Duration::from_micros(
            KERNELS.with_borrow(|all| all.get(name).or(all.get(OTHERS)).copied().unwrap_or(0)),
        )
    }

    fn delay(&self, call: Call) -> Duration {
        let given = CALLS.with_borrow(|all| all.iter().find(|it| it.0 == call).map(|it| it.1));
        // The copy speed is measured with 128 MiB, so this makes it 2.68 TB/s.
        Duration::from_micros(given.unwrap_or(if call == Call::Copy { 100 } else { 0 }))
    }

    fn has_reached(&self, _: Duration) -> bool {
        !IS_BEHIND.get()
    }

    fn elapsed(&self, time: Duration, _: usize) -> backend::Result<Option<Duration>> {
        self.begin(Call::Elapsed, 0).map(|()| Some(time))
    }
}

/// Makes `cuda:0` to `cuda:2` such devices, and has the model alone choose.
///
/// # Safety
/// No other thread has started.
pub unsafe fn install() {
    // SAFETY: the caller's promise.
    unsafe {
        env::set_var("WAVELAUNCH_CACHE", "off");
        env::set_var("WAVELAUNCH_TUNING", "model");
        env::remove_var("WAVELAUNCH_ITEMS");
        env::remove_var("WAVELAUNCH_PROFILE");
    }
    wavelaunch_core::testing::replace_backend("cuda", || {
        let mut fakes = [(); 3].map(|()| Fake::h100());
        fakes[1].tally = TALLY.clone();
        Ok(fakes.map(|fake| fake.following(Scripted)).into())
    });
    // The first profile measures the copy speed for all, so it must not follow one test's script.
    let device = open("cuda:0", &[], &[]).unwrap();
    device.profile(|| Ok(())).unwrap();
}

/// Opens a device on which those kernels and calls take that many microseconds.
pub fn open(name: &str, kernels: &[(&'static str, u64)], calls: &[(Call, u64)]) -> Result<Device> {
    KERNELS.set(kernels.iter().copied().collect());
    CALLS.set(calls.into());
    BROKEN.set(None);
    Device::open(name)
}
