//! A [`session::Search`] whose scorer is a Python object.

use pyo3::prelude::*;
use wavelaunch_jobs::Result;
use wavelaunch_jobs::session::{self, Origin, Positions, Scorer};

use crate::bench::{Bench, Closable, Script};
use crate::errors::{detached, value_error};
use crate::space::Space;

impl Scorer for Script {
    fn score(&self, config: &Positions, entry: &str, origin: Origin) -> Result<String> {
        let origin = match origin {
            Origin::Bench => "bench",
            Origin::Elsewhere => "elsewhere",
            Origin::Cache => "cache",
        };
        self.call("score", (config, entry, origin))
    }
}

#[pyclass]
pub struct Search(Closable<session::Search>);

#[pymethods]
impl Search {
    #[new]
    fn new(scorer: Py<PyAny>, space: &Space, options: &str) -> PyResult<Search> {
        let options = serde_json::from_str(options).map_err(value_error)?;
        let search = session::Search::new(Box::new(Script(scorer)), space.0.clone(), options);
        Ok(Search(Closable::new(search.map_err(value_error)?)))
    }

    fn try_each(
        &mut self,
        py: Python<'_>,
        configs: Vec<Positions>,
        bench: Option<&mut Bench>,
    ) -> PyResult<()> {
        let (search, bench) = (self.0.get()?, bench.map(|it| it.0.get()).transpose()?);
        detached(py, || search.try_each(&configs, bench))
    }

    fn explore(&mut self, py: Python<'_>, bench: Option<&mut Bench>) -> PyResult<()> {
        let (search, bench) = (self.0.get()?, bench.map(|it| it.0.get()).transpose()?);
        detached(py, || search.explore(bench))
    }

    fn conclude(&mut self, py: Python<'_>, bench: &mut Bench) -> PyResult<()> {
        let (search, bench) = (self.0.get()?, bench.0.get()?);
        detached(py, || search.conclude(bench))
    }

    fn trials_left(&mut self) -> PyResult<usize> {
        Ok(self.0.get()?.trials_left())
    }

    fn is_cached(&mut self, config: Positions) -> PyResult<bool> {
        self.0.get()?.is_cached(&config).map_err(value_error)
    }

    fn ask(&mut self, few: usize) -> PyResult<Vec<Positions>> {
        Ok(self.0.get()?.ask(few))
    }

    fn tell(&mut self, py: Python<'_>, config: Positions, entry: String) -> PyResult<()> {
        let search = self.0.get()?;
        detached(py, || search.tell(&config, entry))
    }

    fn close(&mut self, py: Python<'_>) {
        self.0.close(py);
    }
}
