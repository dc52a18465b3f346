//! Runs kernels and the programs made of them on an interpreter, and compares the two.

mod allocation;
mod barriers;
mod cooperation;
mod facts;
mod folding;
mod groups;
mod launch;
mod lockstep;
mod machine;
mod programs;
mod proofs;
mod properties;
mod races;
mod random;
mod transforms;
mod validate;

use wavelaunch_tests_sketch::sketch;
