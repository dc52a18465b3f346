//! A T1 file, as the command reads it.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::json;

use crate::errors::{catch_warnings, value_error};
use crate::space::Space;

#[pyclass(frozen)]
pub struct Job(wavelaunch_jobs::Job);

#[pymethods]
impl Job {
    #[new]
    fn new(path: PathBuf) -> PyResult<Job> {
        catch_warnings();
        wavelaunch_jobs::Job::read(&path)
            .map(Job)
            .map_err(value_error)
    }

    fn space(&self) -> Space {
        Space(self.0.space.clone())
    }

    fn kernel(&self) -> PyResult<String> {
        let mut kernel = self.0.kernel().map_err(value_error)?;
        kernel.verify_only_answers();
        serde_json::to_string(&kernel).map_err(value_error)
    }

    fn settings(&self) -> String {
        let settings = &self.0.settings;
        let settings = json!({
            "device": settings.device,
            "strategy": settings.strategy,
            "max_fevals": settings.max_trials,
            "time_limit": settings.max_time.map(|time| time.as_secs_f64()),
        });
        settings.to_string()
    }
}
