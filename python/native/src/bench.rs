//! A [`session::Bench`] whose script is a Python object.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use wavelaunch_jobs::session::{self, Event, Positions};
use wavelaunch_jobs::worker::Variant;
use wavelaunch_jobs::{Kernel, Result};

use crate::errors::{attached, detached, value_error};
use crate::space::parameters;

/// How long [`Bench::prepare`] compiles for at most.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Script(pub Py<PyAny>);

impl Script {
    pub fn call<T>(&self, method: &str, arguments: impl for<'py> PyCallArgs<'py>) -> Result<T>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        attached(|py| {
            (self.0.bind(py).call_method1(method, arguments)?.extract()).map_err(Into::into)
        })
    }
}

impl session::Script for Script {
    fn variant(&self, config: &Positions) -> Result<(String, Option<Variant>)> {
        let (set, json): (String, Option<String>) = self.call("variant", (config,))?;
        Ok((set, json.as_deref().map(serde_json::from_str).transpose()?))
    }

    fn kernel(&self, config: &Positions) -> Result<Kernel> {
        Ok(serde_json::from_str(
            &self.call::<String>("kernel", (config,))?,
        )?)
    }

    fn outputs(&self, config: &Positions) -> Result<Option<Vec<(usize, PathBuf)>>> {
        self.call("outputs", (config,))
    }

    fn check(&self, config: &Positions, written: &[bool]) -> Result<bool> {
        self.call("check", (config, written))
    }

    fn notice(&self, event: Event<'_>) -> Result<()> {
        let tell = |hook: &str| self.call::<Py<PyAny>>("tell_observers", (hook,));
        match event {
            Event::Pulse => return attached(|py| py.check_signals()),
            Event::Configuration(config) => self.call("begin_observing", (config,)),
            Event::BeforeStart => tell("before_start"),
            Event::AfterStart => tell("after_start"),
            Event::During => tell("during"),
            Event::AfterFinish => tell("after_finish"),
            Event::Observed(config, measured) => self.call("end_observing", (config, measured)),
        }
        .map(drop)
    }
}

/// What a class holds until it is closed. Python lets only one call at a time borrow it.
pub struct Closable<T>(Mutex<Option<T>>);

impl<T: Send> Closable<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(Some(value)))
    }

    pub fn get(&mut self) -> PyResult<&mut T> {
        let value = self.0.get_mut().ok().and_then(Option::as_mut);
        value.ok_or_else(|| value_error("it is closed"))
    }

    pub fn close(&mut self, py: Python<'_>) {
        let value = std::mem::take(&mut self.0);
        py.detach(|| drop(value));
    }
}

#[pyclass]
pub struct Bench(pub Closable<session::Bench>);

#[pymethods]
impl Bench {
    #[new]
    fn new(py: Python<'_>, script: Py<PyAny>, lists: &str, options: &str) -> PyResult<Bench> {
        let (parameters, options) = (
            parameters(lists)?,
            serde_json::from_str(options).map_err(value_error)?,
        );
        let bench = detached(py, || {
            session::Bench::open(Arc::new(Script(script)), parameters, options)
        })?;
        Ok(Bench(Closable::new(bench)))
    }

    fn device(&mut self) -> PyResult<String> {
        Ok(self.0.get()?.device().to_string())
    }

    fn run(&mut self, py: Python<'_>, config: Positions) -> PyResult<()> {
        let bench = self.0.get()?;
        detached(py, || bench.run(&config))
    }

    fn prepare(&mut self, py: Python<'_>, configs: Vec<Positions>) -> PyResult<()> {
        let bench = self.0.get()?;
        detached(py, || bench.prepare(&configs, PATIENCE))
    }

    fn close(&mut self, py: Python<'_>) {
        self.0.close(py);
    }
}
