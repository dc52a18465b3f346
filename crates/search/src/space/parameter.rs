//! A tunable parameter, and its bits in a packed configuration.

use std::collections::HashMap;

use crate::{Error, Result, Value, limits};

/// A configuration: the position of each parameter's value, packed with the first parameter highest,
/// so that keys sort as Python's `itertools.product` would list them.
pub(super) type Key = u128;

/// Floats hold every integer below this.
pub(super) const EXACT: f64 = (1_u64 << 53) as f64;

/// A name and the values that it can take.
#[derive(Clone, Debug)]
pub struct Parameter {
    name: String,
    values: Vec<Value>,
    positions: HashMap<Value, usize>,
    /// The bits of a key that lie below this parameter's.
    pub(super) shift: u32,
    mask: usize,
}

/// The ways to make a [`Parameter`]. They are in a trait because users' strategies see only the type.
#[doc(hidden)]
pub trait MakeParameter: Sized {
    /// A parameter with these values, in this order. A repeated value counts once.
    fn new(name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Result<Self>;

    /// Gathers parameters as they are made, and stops with an error once they could not share a space.
    /// A few bytes of text can make a million values, so use this on parameters from a file.
    fn collect<E: From<Error>>(
        source: impl IntoIterator<Item = Result<Parameter, E>>,
    ) -> Result<Vec<Parameter>, E>;
}

impl MakeParameter for Parameter {
    fn new(name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Result<Parameter> {
        let limit = limits::LIST_SIZE;
        let mut values: Vec<Value> = values.into_iter().take(limit + 1).map(Into::into).collect();
        if values.is_empty() || values.len() > limit {
            let count = if values.is_empty() { "no" } else { "too many" };
            let message =
                format!("parameter `{name}` has {count} values; give it from 1 to {limit}");
            return Err(Error::Invalid(message));
        }
        let mut positions = HashMap::with_capacity(values.len());
        values.retain(|value| {
            let next = positions.len();
            *positions.entry(value.clone()).or_insert(next) == next
        });
        let mask = values.len().next_power_of_two() - 1;
        Ok(Parameter {
            name: name.to_owned(),
            values,
            positions,
            shift: 0,
            mask,
        })
    }

    fn collect<E: From<Error>>(
        source: impl IntoIterator<Item = Result<Parameter, E>>,
    ) -> Result<Vec<Parameter>, E> {
        let (mut parameters, mut bits) = (Vec::new(), 0);
        for parameter in source {
            let parameter = parameter?;
            bits += parameter.mask.count_ones();
            parameters.push(parameter);
            if bits > limits::CONFIG_BITS || parameters.len() > limits::PARAMETERS {
                break;
            }
        }
        lay_out(&mut parameters)?;
        Ok(parameters)
    }
}

impl Parameter {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its values, of which there is at least one.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Where a value stands among its values. Failing an exact match, an equal number of another type
    /// will do, since files do not always keep `1`, `1.0` and `True` apart.
    pub fn position(&self, value: &Value) -> Option<usize> {
        self.positions.get(value).copied().or_else(|| {
            let x = value.as_float().filter(|x| x.abs() < EXACT)?;
            let forms = [Value::Int(x as i64), Value::Float(x), Value::Bool(x != 0.0)];
            let mut equal = forms.iter().filter(|form| form.as_float() == Some(x));
            equal.find_map(|form| self.positions.get(form).copied())
        })
    }

    pub(super) fn read(&self, key: Key) -> usize {
        (key >> self.shift) as usize & self.mask
    }

    pub(super) fn value(&self, key: Key) -> &Value {
        &self.values[self.read(key)]
    }

    pub(super) fn write(&self, key: Key, position: usize) -> Key {
        key & !((self.mask as Key) << self.shift) | (position as Key) << self.shift
    }
}

/// Checks that parameters can share a space, and gives each its bits of a key.
pub(super) fn lay_out(parameters: &mut [Parameter]) -> Result<()> {
    let invalid = |message| Err(Error::Invalid(message));
    let (count, limit) = (parameters.len(), limits::PARAMETERS);
    if count > limit {
        return invalid(format!(
            "there are more than the limit of {limit} parameters; use fewer"
        ));
    }
    let mut bits = 0;
    for index in (0..count).rev() {
        let name = &parameters[index].name;
        if parameters[..index].iter().any(|other| other.name == *name) {
            return invalid(format!(
                "there are two parameters named `{name}`; remove one"
            ));
        }
        parameters[index].shift = bits;
        bits += parameters[index].mask.count_ones();
    }
    let limit = limits::CONFIG_BITS;
    if bits > limit {
        return invalid(format!(
            "a configuration of these parameters takes at least {bits} bits, and the limit is {limit}; \
             use fewer parameters or fewer values"
        ));
    }
    Ok(())
}
