//! Which call of a device fails and how, and a tally of the device's calls and objects.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use wavelaunch_backend::{Error, Result};

/// What every injected error says.
pub const INJECTED: &str = "an injected failure";

/// The kinds of call that can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    Open,
    Allocate,
    Write,
    Read,
    Copy,
    Compile,
    Load,
    Occupancy,
    Dispatch,
    Flush,
    Sync,
    Event,
    Elapsed,
}

/// The kinds of object that can leak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
    Queue,
    Buffer,
    Event,
    Module,
}

/// What goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    Driver,
    OutOfMemory,
    /// What callers take for a limit, and may work around.
    Unsupported,
    /// The compiler refuses the source.
    Compile,
    /// The timer gives this answer, and no error.
    Time(Option<Duration>),
}

/// Which calls it goes wrong in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Once,
    /// That call, and each later one of its kind.
    Kind,
    /// That call and all later ones: the device is lost.
    All,
}

/// One way for one call to fail.
#[derive(Clone, Copy, Debug)]
pub struct Injection {
    pub call: Call,
    /// Among the calls of its kind, from 0.
    pub number: usize,
    pub trouble: Trouble,
    pub reach: Reach,
}

#[derive(Default)]
pub struct State {
    pub injection: Option<Injection>,
    /// How many calls have gone wrong.
    pub struck: usize,
    pub calls: BTreeMap<Call, usize>,
    pub live: BTreeMap<Object, usize>,
    /// The device's time, which only dispatches advance.
    pub clock: Duration,
    /// What a dispatch takes at the best group size.
    pub pace: Duration,
}

/// What one device and all of its objects share.
#[derive(Clone, Default)]
pub struct Script(Arc<Mutex<State>>);

impl Script {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Counts a call, and gives what goes wrong in it.
    pub fn trouble(&self, call: Call) -> Option<Trouble> {
        let mut state = self.state();
        let count = state.calls.entry(call).or_default();
        let number = std::mem::replace(count, *count + 1);
        let injection = state.injection?;
        let strikes = match (state.struck, injection.reach) {
            (0, _) => (injection.call, injection.number) == (call, number),
            (_, Reach::Once) => false,
            (_, Reach::Kind) => injection.call == call,
            (_, Reach::All) => true,
        };
        state.struck += usize::from(strikes);
        strikes.then_some(injection.trouble)
    }

    /// Counts a call, and gives its error if it is to fail.
    pub fn pass(&self, call: Call) -> Result<()> {
        self.trouble(call)
            .map_or(Ok(()), |trouble| Err(trouble.error()))
    }

    /// Counts an object for as long as the result lives.
    pub fn count(&self, object: Object) -> Counted {
        *self.state().live.entry(object).or_default() += 1;
        Counted(self.clone(), object)
    }
}

impl Trouble {
    pub fn error(self) -> Error {
        let kind = match self {
            Self::Driver | Self::Time(_) => Error::Driver,
            Self::OutOfMemory => Error::OutOfMemory,
            Self::Unsupported => Error::Unsupported,
            Self::Compile => Error::Compile,
        };
        kind(INJECTED.into())
    }
}

/// A live object.
pub struct Counted(pub Script, Object);

impl Drop for Counted {
    fn drop(&mut self) {
        *self.0.state().live.entry(self.1).or_default() -= 1;
    }
}
