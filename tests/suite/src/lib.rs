//! Wavelaunch's cases, written once against the public API and run on every device.
//!
//! ```text
//! cargo test -p wavelaunch-tests --test suite -- groups::
//! ```
//!
//! Four prefixes mark cases that a run may want to `--skip`:
//!
//! | Prefix | Cases |
//! | --- | --- |
//! | `large::` | have millions of items, which is too slow for an interpreter |
//! | `huge::` | have billions, and run only on real GPUs |
//! | `racy::` | race on purpose |
//! | `child::` | start the test binary again, and work only under the harness's `main` |

#![forbid(unsafe_code)]

mod algorithms;
mod arrays;
mod as_rust;
mod atomics;
mod barriers;
mod bfloat;
mod bundles;
mod check;
mod checking;
mod child;
mod closures;
mod collectives;
#[cfg(feature = "num-complex")]
mod complex;
mod control;
mod copies;
mod crates;
mod devices;
#[cfg(feature = "ndarray")]
mod display;
mod edges;
mod elements;
mod engines;
mod enums;
mod faults;
mod finds;
mod floats;
mod generics;
#[cfg(feature = "glam")]
mod glam;
mod groups;
mod host_closures;
mod huge;
mod idioms;
mod integers;
mod iterators;
mod language;
mod large;
mod later;
mod limits;
mod lists;
mod long;
mod loops;
mod names;
#[cfg(feature = "ndarray")]
mod ndarray;
mod no_array;
#[cfg(feature = "npy")]
mod npy;
mod optional;
mod options;
mod ordering;
mod placed;
mod plans;
mod program;
mod racy;
mod random;
mod ranges;
mod references;
mod selection;
mod sorting;
mod special;
mod standard;
mod strided;
mod structs;
mod subgroups;
mod table;
mod threads;
mod transforms;
#[cfg(any(feature = "glam", feature = "num-complex"))]
mod twins;
mod updates;
mod values;
mod variants;
mod views;
mod workloads;

pub use wavelaunch_tests_harness::{Case, Need};

/// Every case.
pub fn cases() -> Vec<Case> {
    [
        program::CASES,
        devices::CASES,
        arrays::CASES,
        copies::CASES,
        later::CASES,
        views::CASES,
        strided::CASES,
        #[cfg(feature = "ndarray")]
        ndarray::CASES,
        elements::CASES,
        #[cfg(feature = "ndarray")]
        display::CASES,
        #[cfg(feature = "npy")]
        npy::CASES,
        #[cfg(all(feature = "npy", feature = "num-complex"))]
        npy::complex::CASES,
        ranges::CASES,
        plans::CASES,
        variants::CASES,
        transforms::loops::CASES,
        transforms::tiles::CASES,
        transforms::neighbours::CASES,
        transforms::atomics::CASES,
        transforms::faults::CASES,
        transforms::views::CASES,
        integers::CASES,
        floats::CASES,
        control::CASES,
        language::CASES,
        names::CASES,
        idioms::CASES,
        #[cfg(all(feature = "glam", feature = "num-complex"))]
        idioms::foreign::CASES,
        lists::CASES,
        bfloat::CASES,
        closures::CASES,
        #[cfg(feature = "num-complex")]
        complex::CASES,
        edges::CASES,
        enums::CASES,
        #[cfg(feature = "glam")]
        glam::CASES,
        host_closures::CASES,
        iterators::CASES,
        finds::CASES,
        references::CASES,
        optional::CASES,
        ordering::CASES,
        random::CASES,
        special::CASES,
        standard::CASES,
        subgroups::CASES,
        structs::CASES,
        bundles::CASES,
        generics::CASES,
        crates::CASES,
        atomics::CASES,
        groups::CASES,
        barriers::CASES,
        collectives::CASES,
        options::CASES,
        limits::CASES,
        long::CASES,
        faults::CASES,
        updates::CASES,
        threads::CASES,
        workloads::CASES,
        algorithms::CASES,
        values::CASES,
        sorting::CASES,
        selection::CASES,
        no_array::CASES,
        child::CASES,
        no_array::child::CASES,
        racy::CASES,
        checking::CASES,
        engines::CASES,
        large::CASES,
        loops::CASES,
        #[cfg(feature = "cuda")]
        loops::cuda::CASES,
        copies::large::CASES,
        later::large::CASES,
        algorithms::large::CASES,
        values::large::CASES,
        sorting::large::CASES,
        selection::large::CASES,
        huge::CASES,
        sorting::huge::CASES,
        selection::huge::CASES,
    ]
    .concat()
}
