//! The CPU's engines, each of which a case can be pinned to.

use wavelaunch_core::testing::{Isa, Pin};

/// Names one of them to a child.
pub(crate) const VARIABLE: &str = "WAVELAUNCH_TEST_ENGINE";

/// What each adds to the names of its tests.
pub(crate) const ENGINES: [(&str, Pin); 4] = [
    ("native", Pin::Native),
    ("avx512", Pin::Lockstep(Isa::Avx512)),
    ("avx2", Pin::Lockstep(Isa::Avx2)),
    ("portable", Pin::Lockstep(Isa::Portable)),
];

thread_local! {
    /// The name of the one that this thread is pinned to, or nothing.
    pub(crate) static PINNED: std::cell::Cell<&'static str> = const { std::cell::Cell::new("") };
}

/// Pins this thread's launches to the engine of that name, if there is one. It gives why it cannot.
pub(crate) fn pin(name: &str) -> Option<String> {
    let (name, pin) = ENGINES.into_iter().find(|engine| engine.0 == name)?;
    PINNED.set(name);
    wavelaunch_core::testing::pin_engine(Some(pin));
    match pin {
        Pin::Lockstep(isa) if isa > Isa::best() => Some(format!("needs {isa}")),
        _ => None,
    }
}
