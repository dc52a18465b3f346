//! Devices, arrays and launches, and what the macros' output calls. Use it through `wavelaunch`.
//!
//! Calling a kernel collects its arguments into a [`Launch`]. That finds the kernel's `instance`
//! for the device, which holds its IR and its planner, and either hands the launch to the launcher
//! or, on the CPU, runs the kernel's `native` code.

// The macros name the facade, which this crate is below.
extern crate self as wavelaunch;

// What only generated code uses is documented as private code is: where it is not obvious.
#[allow(missing_docs)]
mod arguments;
mod array;
mod backends;
mod device;
mod error;
mod info;
#[allow(missing_docs)]
mod instance;
pub mod interop;
mod launch;
#[allow(missing_docs)]
mod native;
mod plan;
mod range;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod tuning;

pub use array::{Array, ArrayRef, View, ViewMut};
pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use half::f16;
pub use info::{DeviceInfo, DeviceKind};
pub use launch::Launch;
pub use native::float::Float;
pub use native::group::GroupItem;
pub use native::int::Int;
pub use native::item::Item;
pub use native::number::Number;
pub use native::value::Element;
pub use plan::Plan;
pub use range::{IntoRange, IntoShape, IntoSlice};

/// One value for each axis; those past the rank mean nothing.
type Axes = [usize; wavelaunch_ir::MAX_RANK];

/// For this project's own tests and benchmarks. The facade does not pass it on.
pub mod testing {
    pub use crate::backends::replace_backend;
    pub use crate::launch::force_items;
    pub use crate::plan::is_settled;
}

/// What generated code calls. None of it is stable, and only the macros use it soundly.
#[doc(hidden)]
pub mod __private {
    pub use wavelaunch_cpu::share;
    pub use wavelaunch_ir::lower::{Param, Source, Type};

    pub use crate::arguments::{
        Arg, Arguments, ByValue, Collect, Context, Pointee, Reader, Writable, mutable_param,
        rename_your_own_array_type, rename_your_own_number_type, shared_param,
    };
    pub use crate::array::{host_elements, wait_for, with_type};
    pub use crate::instance::{Definition, Options, Tunable, Tune, option_shape, tuned_param};
    pub use crate::launch::{arguments, launch};
    pub use crate::native::describe::{
        Builtin, Describe, Holes, Slot, Which, call, call_waiting, constant, describer, holes,
        instance, message, never, typed, unmarked, value,
    };
    pub use crate::native::fault::{fail, faulted, print, step};
    pub use crate::native::group::shared;
    pub use crate::native::index::{At, Scratch};
    pub use crate::native::ops::{Equal, binary, op, unary, update};
    pub use crate::native::run::{Chunk, hide_index, run_groups, run_items};
    pub use crate::native::value::{
        AnArgCannotImplementDrop, KernelsCannotFollowDerefSoRemoveItFromThisType, Value, Words,
        field, struct_type, zero,
    };
    pub use crate::native::{enums, hidden, lacking, max, min, ops, swap};
    pub use crate::{
        kernels_cannot_read_a_static_so_make_it_a_const, leave_after_fault, leave_if_faulted,
        refuse_hidden_methods,
    };

    /// The facade has its own, if it has the tuner. So the library's own kernels are never searched.
    pub const SEARCH: Option<crate::tuning::Search> = None;

    /// An error for the crates above this one to report bad input with.
    pub fn invalid(message: String) -> crate::Error {
        crate::Error::invalid(message)
    }

    /// The traits whose twin methods are in scope in every body.
    pub mod methods {
        pub use crate::native::float::FloatTwins as _;
        pub use crate::native::int::IntTwins as _;
        pub use crate::native::number::NumberTwins as _;
        pub use crate::native::ops::{Default as _, From as _, Into as _};
        pub use crate::native::value::{ListTwins as _, OptionTwins as _, ValueTwins as _};
    }

    /// The names that a static syntax tree uses.
    pub mod syntax {
        pub use std::option::Option::{None, Some};

        pub use wavelaunch_ir::syntax::*;
    }
}
