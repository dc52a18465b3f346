//! Faults on the CPU.
//!
//! A fault is noted for the thread, and then unwinds to the loop over items, skipping the panic
//! hook. Where panics abort, it returns instead: the operation gives zero, and the item leaves at
//! its next loop. Outside a kernel, a fault is a panic.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, Location};

use wavelaunch_lower::faults;

/// Repeats a block for each axis. A real loop would be unswitched before it was unrolled, which
/// leaves conditions that keep the loop over items from being vectorised.
macro_rules! each_axis {
    ($axis:ident < $rank:ident, $body:block) => {
        each_axis!($axis < $rank, $body, 0 1 2 3 4 5)
    };
    ($axis:ident < $rank:ident, $body:block, $($number:literal)*) => {{$(
        if const { $number < $rank } {
            let $axis = const { if $number < $rank { $number } else { 0 } };
            $body
        }
    )*}};
}

pub(crate) use each_axis;

/// What a fault calls an array.
#[derive(Clone, Copy)]
pub(crate) enum Name {
    /// The kernel's array with this index.
    Param(usize),
    Local(&'static str),
}

/// A fault, before the kernel and the item are known.
pub(crate) struct Raised {
    pub location: &'static Location<'static>,
    pub cause: Cause,
}

pub(crate) enum Cause {
    Text(String),
    /// The values are the index and then the shape.
    Index(Name, Vec<u64>),
}

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    static FAULTED: Cell<bool> = const { Cell::new(false) };
    static FIRST: Cell<Option<Raised>> = const { Cell::new(None) };
}

/// The payload of a fault's unwinding.
struct Unwinding;

/// Runs items, and gives the fault that stopped them.
pub(crate) fn catch(items: impl FnOnce()) -> Option<Raised> {
    let outer = IN_KERNEL.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(items));
    IN_KERNEL.set(outer);
    match outcome {
        // A user's `Display` can panic.
        Err(payload) if !payload.is::<Unwinding>() => panic::resume_unwind(payload),
        _ if FAULTED.replace(false) => FIRST.take(),
        _ => None,
    }
}

/// Whether the item has faulted and is still running, which it can be only where panics abort.
#[inline(always)]
pub fn faulted() -> bool {
    cfg!(panic = "abort") && FAULTED.get()
}

#[cold]
#[inline(never)]
#[track_caller]
fn note(cause: Cause) {
    if !IN_KERNEL.get() {
        panic!("{}", cause.text(|_| ""));
    }
    if !FAULTED.replace(true) {
        FIRST.set(Some(Raised {
            location: Location::caller(),
            cause,
        }));
    }
}

/// Inlined, so that the optimiser sees that it does not return.
#[inline(always)]
fn stop() {
    #[cold]
    #[inline(never)]
    fn unwind() -> ! {
        panic::resume_unwind(Box::new(Unwinding))
    }
    if !cfg!(panic = "abort") {
        unwind()
    }
}

impl Cause {
    /// `param` names the kernel's arrays.
    pub fn text<'a>(self, param: impl FnOnce(usize) -> &'a str) -> String {
        match self {
            Self::Text(text) => text,
            Self::Index(name, values) => {
                let array = match name {
                    Name::Param(index) => param(index),
                    Name::Local(name) => name,
                };
                let array = array.to_owned();
                wavelaunch_ir::SiteKind::Index { array }.text(&values)
            }
        }
    }
}

#[inline(always)]
#[track_caller]
pub fn fail(message: String) {
    note(Cause::Text(message));
    stop();
}

/// Faults unless `holds`, and gives that.
#[inline(always)]
#[track_caller]
pub(crate) fn require(holds: bool, fault: &'static str) -> bool {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn failed(fault: &'static str) {
        note(Cause::Text(fault.to_owned()));
    }
    if !holds {
        failed(fault);
        stop();
    }
    holds
}

/// Faults unless `index` is inside `shape`, and gives whether it is.
#[inline(always)]
#[track_caller]
pub(crate) fn check_index<const N: usize>(
    name: Name,
    index: [usize; N],
    shape: [usize; N],
) -> bool {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn failed(name: Name, values: &[usize]) {
        note(Cause::Index(
            name,
            values.iter().map(|value| *value as u64).collect(),
        ));
    }
    // With a separate exit for each axis, LLVM can work out at which item each would be taken,
    // which it must to vectorise the loop over items.
    each_axis!(axis < N, {
        if index[axis] >= shape[axis] {
            failed(name, [index, shape].as_flattened());
            stop();
            return false;
        }
    });
    true
}

/// The argument of `step_by`.
#[inline(always)]
#[track_caller]
pub fn step(step: usize) -> usize {
    if require(step != 0, faults::STEP_ZERO) {
        step
    } else {
        1
    }
}

pub fn print(text: String, to_error: bool) {
    match to_error {
        _ if faulted() => {}
        true => eprint!("{text}"),
        false => print!("{text}"),
    }
}

/// Starts each round of a loop, so that an item that carries on after a fault cannot spin.
#[doc(hidden)]
#[macro_export]
#[cfg(panic = "abort")]
macro_rules! leave_if_faulted {
    ($body:lifetime) => {
        if $crate::__private::faulted() {
            break $body $crate::__private::Owned::blank();
        }
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(panic = "abort"))]
macro_rules! leave_if_faulted {
    ($body:lifetime) => {};
}

/// Follows the fault of a `panic!`, which must not fall through.
#[doc(hidden)]
#[macro_export]
#[cfg(panic = "abort")]
macro_rules! leave_after_fault {
    ($body:lifetime) => {
        break $body $crate::__private::Owned::blank()
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(panic = "abort"))]
macro_rules! leave_after_fault {
    ($body:lifetime) => {
        ::core::unreachable!("a fault unwinds")
    };
}
