//! A search space, whose configurations are [`Positions`].

use std::cell::RefCell;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use wavelaunch_jobs::session::{Positions, positions_at};
use wavelaunch_search::{
    self as search, Config, Expression, MakeParameter, MakeSpace, Names, Parameter,
};
use wavelaunch_tune::json::{Ordered, Plain};
use wavelaunch_tune::{index_of, signature};

use crate::errors::value_error;

#[pyclass(frozen)]
pub struct Space(pub search::Space);

/// Takes a JSON object with a list for each.
pub fn parameters(json: &str) -> PyResult<Vec<Parameter>> {
    let Ordered::<Vec<Plain>>(lists) = serde_json::from_str(json).map_err(value_error)?;
    let parameter = |(name, values): (String, Vec<Plain>)| {
        Parameter::new(&name, values.into_iter().map(|it| it.0))
    };
    Parameter::collect(lists.into_iter().map(parameter)).map_err(value_error)
}

/// Whether a restriction is within the part of Python that the tuner evaluates itself.
#[pyfunction]
pub fn can_evaluate(restriction: &str, parameters: Vec<String>) -> bool {
    let mut names = Names::new();
    for name in &parameters {
        names.set(name, 1);
    }
    Expression::parse(restriction).is_ok_and(|expression| expression.check(&names).is_ok())
}

#[pymethods]
impl Space {
    #[new]
    fn new(
        json: &str,
        restrictions: Vec<String>,
        accepts: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Space> {
        let (parameters, raised) = (parameters(json)?, RefCell::new(None));
        let count = parameters.len();
        let builder = search::Space::builder(parameters);
        let mut builder =
            (restrictions.iter()).fold(builder, |builder, text| builder.require(text));
        if let Some(accepts) = &accepts {
            builder = builder.require_with(|config| {
                let ask = || {
                    let positions: Positions = (0..count).map(|at| config.position(at)).collect();
                    let answer = accepts.call1((positions,)).and_then(|it| it.is_truthy());
                    answer
                        .map_err(|exception| raised.replace(Some(exception)))
                        .unwrap_or(false)
                };
                let has_failed = raised.borrow().is_some();
                !has_failed && ask()
            });
        }
        let built = builder.build().map(Space).map_err(value_error);
        raised.take().map_or(built, Err)
    }

    /// The space that has just one configuration.
    #[staticmethod]
    fn only(json: &str, config: Positions) -> PyResult<Space> {
        let parameters = parameters(json)?;
        let value = |(parameter, at): (&Parameter, usize)| parameter.values().get(at).cloned();
        let values: Vec<_> = parameters.iter().zip(config).filter_map(value).collect();
        search::Space::from_configs(parameters, [values])
            .map(Space)
            .map_err(value_error)
    }

    /// The part in which the product of these parameters is at most `most`.
    fn with_product_at_most(&self, names: Vec<String>, most: f64) -> PyResult<Space> {
        let product = |config: Config<'_>| -> f64 {
            names
                .iter()
                .filter_map(|name| config.get(name)?.as_float())
                .product()
        };
        let part = self.0.subset(|index| product(self.0.config(index)) <= most);
        part.map(Space).map_err(|_| {
            value_error(format!("every configuration has a group of more than the {most} items that the device allows"))
        })
    }

    fn parameters(&self) -> PyResult<String> {
        let list = |it: &Parameter| {
            (
                it.name().to_owned(),
                Vec::from_iter(it.values().iter().cloned().map(Plain)),
            )
        };
        serde_json::to_string(&Ordered(self.0.parameters().iter().map(list).collect()))
            .map_err(value_error)
    }

    fn __len__(&self) -> usize {
        self.0.size()
    }

    fn __getitem__(&self, index: usize) -> PyResult<Positions> {
        match index < self.0.size() {
            true => Ok(positions_at(&self.0, index)),
            false => Err(PyIndexError::new_err(format!(
                "the space has no configuration {index}"
            ))),
        }
    }

    fn find(&self, config: Positions) -> Option<usize> {
        self.0.find_positions(&config)
    }

    /// A few configurations that between them have many of the values.
    fn samples(&self) -> Vec<Positions> {
        let samples = signature::samples(&self.0);
        let indices = samples
            .iter()
            .filter_map(|params| index_of(&self.0, params));
        indices.map(|index| positions_at(&self.0, index)).collect()
    }
}
