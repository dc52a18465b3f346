//! A job's parameters and restrictions.

use wavelaunch::Value;
use wavelaunch_search::{Error, Expression, MakeParameter, MakeSpace, Names, Parameter, Space};
use wavelaunch_tune::json::Plain;

use super::at;
use super::spec::{List, Spec};
use crate::Result;
use crate::c_syntax::is_identifier;
use crate::files::{Text, about};

pub fn read(file: &Text, spec: &Spec, constants: &Names) -> Result<Space> {
    let parameters = spec.params.0.iter().map(|(name, values)| {
        parameter(name, values.get_ref(), constants).map_err(at(file, values))
    });
    let mut builder = Space::builder(Parameter::collect(parameters)?).constants(constants.clone());
    let require = &spec.kernel.get_ref().require;
    for restriction in require {
        builder = builder.require(restriction.get_ref());
    }
    builder.build().map_err(|error| {
        if let Error::Expression(mistake) = &error
            && let Some(restriction) = require.iter().find(|r| *r.get_ref() == mistake.text)
        {
            return at(file, restriction)(error);
        }
        about(&file.path)(error)
    })
}

/// Each value is to stand in a `#define`, so it must be a finite number or one line.
fn parameter(name: &str, values: &List<Plain>, constants: &Names) -> Result<Parameter> {
    if !is_identifier(name) {
        let cause = format!("{name:?} cannot be defined in a kernel; use letters, digits and `_`");
        return Err(cause.into());
    }
    let values: Vec<Value> = match values {
        List::One(Plain(Value::Str(text))) => Expression::parse(text)?.values(constants)?,
        _ => values.as_slice().iter().map(|v| v.0.clone()).collect(),
    };
    let is_unfit = |value: &&Value| match value {
        Value::Str(text) => text.contains(char::is_control) || text.trim_end().ends_with('\\'),
        number => !number.as_float().is_some_and(f64::is_finite),
    };
    if let Some(value) = values.iter().find(is_unfit).map(Value::to_string) {
        let cause = format!("the value {value:?} is not a finite number or one line of text");
        return Err(cause.into());
    }
    Ok(Parameter::new(name, values)?)
}
