//! The launcher against a fake device, which runs nothing and notes what it is asked to do.

mod allocations;
mod cache;
#[cfg(unix)]
mod disk;
mod faults;
mod kernels;
mod plans;
mod processes;
mod refinement;
mod rig;
mod schedules;
mod setbacks;
