//! The launcher against a fake device, which runs nothing and notes what it is asked to do.

mod allocations;
mod cache;
mod changes;
#[cfg(unix)]
mod disk;
mod faults;
mod kernels;
mod knowledge;
mod plans;
mod processes;
mod refinement;
mod rig;
mod schedules;
mod setbacks;
mod workloads;
