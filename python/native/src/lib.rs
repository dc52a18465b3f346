//! `wavelaunch._native`, which gives Python the [sessions](wavelaunch_jobs::session) and the command.
//!
//! Whatever has many fields crosses as JSON, and `_native.pyi` has the types of the rest.

mod bench;
mod errors;
mod job;
mod search;
mod space;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use wavelaunch_jobs::clocks::Supported;
use wavelaunch_jobs::{session, worker};
use wavelaunch_search::strategies;

use errors::{runtime_error, value_error};

#[pyfunction]
fn run_command(py: Python<'_>, words: Vec<OsString>) -> bool {
    py.detach(|| wavelaunch_cli::run(words))
}

#[pyfunction]
fn set_program(program: OsString, arguments: Vec<OsString>) {
    worker::set_program(program, arguments);
}

#[pyfunction]
fn check_strategy(name: &str) -> PyResult<()> {
    strategies::by_name(name).map(drop).map_err(value_error)
}

#[pyfunction]
fn read_source(path: PathBuf) -> PyResult<String> {
    session::read_source(&path).map_err(value_error)
}

#[pyfunction]
fn cache_outline(path: PathBuf) -> PyResult<Option<(String, Vec<String>)>> {
    session::cache_outline(&path).map_err(value_error)
}

#[pyfunction]
fn t4(cache: &str) -> PyResult<String> {
    errors::catch_warnings();
    let text = session::t4(cache).map_err(value_error);
    // They are about how to rank the results, which this does not do.
    errors::take_warnings();
    text
}

#[pyfunction]
fn supported_settings(gpu: u32) -> PyResult<String> {
    serde_json::to_string(&Supported::read(gpu).map_err(runtime_error)?).map_err(runtime_error)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        bench::Bench, cache_outline, check_strategy, errors::take_warnings, job::Job, read_source,
        run_command, search::Search, set_program, space::Space, space::can_evaluate,
        supported_settings, t4,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
