//! Devices, arrays and launches, and what the macros' output calls. Use it through `wavelaunch`.
//!
//! Calling a kernel collects its arguments into a [`Launch`]. That finds the kernel's `Instance`
//! for the device, which holds its IR and its planner. A GPU's launch then goes to the launcher, and
//! the CPU's to the module `cpu`.

// The macros name the facade, which this crate is below.
extern crate self as wavelaunch;

// What only generated code uses is documented as private code is: where it is not obvious.
#[allow(missing_docs)]
mod cpu;
mod host;
#[allow(missing_docs)]
mod lang;
mod launch;
pub mod math;
pub mod random;
pub mod testing;
#[cfg(feature = "tune")]
pub mod tuner;
mod values;

pub use half::{bf16, f16};
pub use host::array::{Array, ArrayRef, Pending, View, ViewMut};
pub use host::device::Device;
pub use host::error::{Error, ErrorKind, Result};
pub use host::info::{DeviceInfo, DeviceKind};
pub use host::interop;
#[cfg(feature = "npy")]
pub use host::npy::NpyElement;
pub use host::profile::{KernelProfile, Profile};
pub use host::range::{IntoIndex, IntoRange, IntoShape, IntoSlice};
pub use lang::float::Float;
pub use lang::group::GroupItem;
pub use lang::int::Int;
pub use lang::item::Item;
pub use lang::number::Number;
pub use lang::value::Element;
pub use launch::Launch;
pub use launch::plan::Plan;
pub use values::Values;
pub use values::operators::{Combine, Max, Min, Sum};

/// One value for each axis; those past the rank mean nothing.
type Axes = [usize; wavelaunch_ir::MAX_RANK];

/// What generated code calls. None of it is stable, and only the macros use it soundly.
#[doc(hidden)]
pub mod __private {
    pub use wavelaunch_cpu::share;
    pub use wavelaunch_launcher::profile::Call as ProfiledCall;
    pub use wavelaunch_lower::{Hole, Param, Source, Type};
    pub use wavelaunch_macros::device;

    pub use crate::cpu::chunk::{Chunk, Context, Reader};
    pub use crate::cpu::fault::{fail, faulted, print};
    pub use crate::cpu::groups::run_groups;
    pub use crate::cpu::items::{hide_index, run_items};
    pub use crate::host::array::raw;
    pub use crate::host::array::{wait_for, with_type};
    #[cfg(feature = "npy")]
    pub use crate::host::npy::header::Header as NpyHeader;
    pub use crate::host::profile::observe_on_host;
    pub use crate::host::range::unflatten;
    pub use crate::lang::borrow::{Loan, Referent, operand};
    pub use crate::lang::builtin::derived;
    pub use crate::lang::describe::{
        Describe, Holes, Slot, Stub, Which, after_a_closure, borrowed_constant, call,
        call_borrowing, call_waiting, constant, describer, describer_of, holes, instance, message,
        never, typed, value,
    };
    pub use crate::lang::free::{Method, NoTwin, Plain, named, tie_result, twin_slot, unmarked};
    pub use crate::lang::group::shared;
    pub use crate::lang::index::{At, Scratch};
    pub use crate::lang::iter::{IntoSequence, Sequence, open_range, sequence};
    pub use crate::lang::list::Bounds;
    pub use crate::lang::ops::{binary, op, unary, update};
    pub use crate::lang::value::{
        AnArgCannotImplementDrop, Enums, Equal, KernelsCannotFollowDerefSoRemoveItFromThisType,
        Owned, Value, Words, field, struct_type, zero,
    };
    pub use crate::lang::{enums, hidden, lacking, ops, standard, variants};
    pub use crate::launch::arguments::{
        Arg, Arguments, ByValue, Collect, Fitted, Pointee, Writable, mutable_param,
        rename_your_own_array_type, rename_your_own_number_type, shared_param,
    };
    pub use crate::launch::capture::{Bundle, Reborrow, capture, capture_mut};
    pub use crate::launch::closure::{Body, Callee, DeviceFn, device_fn, each};
    pub use crate::launch::instance::{
        Definition, Options, Tunable, Tune, option_shape, tuned_param,
    };
    pub use crate::launch::{arguments, launch};
    pub use crate::values::{Valued, narrow, values, values_of};
    pub use crate::{if_narrow_sum, leave_after_fault, leave_if_faulted, refuse_hidden_methods};

    /// Whether `WAVELAUNCH_TUNING=search` applies to a kernel. Users' kernels get the facade's `true`,
    /// and the library's own get this.
    pub const IS_SEARCHED: bool = false;

    /// An error for the crates above this one to report bad input with.
    pub fn invalid(message: String) -> crate::Error {
        crate::Error::invalid(message)
    }

    /// The traits whose twin methods are in scope in every body.
    pub mod methods {
        pub use crate::lang::clone::CloneTwin as _;
        pub use crate::lang::foreign::methods::*;
        pub use crate::lang::iter::{
            IntoSequence as _, RangeLenTwins as _, RangeTwins as _, Sequence as _,
        };
        pub use crate::lang::list::derived::{
            DerivedContains as _, DerivedSlice as _, DerivedSort as _, PartitionTwin as _,
            SortTwins as _,
        };
        pub use crate::lang::list::{ArrayTwins as _, SliceTwins as _, Slicing as _};
        pub use crate::lang::numbers::*;
        pub use crate::lang::ops::{From as _, Into as _};
        pub use crate::lang::option::{
            BoolTwins as _, DerivedOption as _, InsertTwins as _, OptionTwins as _,
            ThenWithTwin as _,
        };
        pub use crate::lang::ranked::DerivedOrd as _;
        pub use crate::lang::result::DerivedResult as _;
        pub use crate::lang::row::RowTwins as _;
    }

    /// The names that a static syntax tree uses.
    pub mod syntax {
        pub use std::option::Option::{None, Some};

        pub use wavelaunch_lower::syntax::*;
    }
}
