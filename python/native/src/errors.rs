//! Carries exceptions and warnings through the tuner, which knows nothing of Python.

use std::cell::RefCell;
use std::fmt::Display;

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use wavelaunch_jobs::Result;

// A search calls back only on the thread that it was called on.
thread_local! {
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn runtime_error(error: impl Display) -> PyErr {
    PyRuntimeError::new_err(error.to_string())
}

/// Calls Python from within [`detached`], which raises its exception again.
pub fn attached<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    // The tuner may try again after an error, but an exception is to end the search.
    let outcome = RAISED.take().map_or_else(|| Python::attach(call), Err);
    outcome.map_err(|exception| {
        RAISED.set(Some(exception));
        "the script raised an exception".into()
    })
}

/// Does the tuner's work, while other threads may run Python.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    catch_warnings();
    let outcome = py.detach(|| work().map_err(runtime_error));
    if let Some(exception) = RAISED.take() {
        return Err(exception);
    }
    // Ctrl-C also ends the worker, and the error that comes of that is not the cause.
    outcome.or_else(|error| py.check_signals().and(Err(error)))
}

/// From here on, keeps what the tuner warns of.
pub fn catch_warnings() {
    if log::set_logger(&Catcher).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

#[pyfunction]
pub fn take_warnings() -> Vec<String> {
    WARNINGS.take()
}

struct Catcher;

impl Log for Catcher {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn && metadata.target().starts_with("wavelaunch_jobs")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            WARNINGS.with_borrow_mut(|all| all.push(record.args().to_string()));
        }
    }

    fn flush(&self) {}
}
