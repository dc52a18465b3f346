//! Search spaces: the valid configurations of some parameters.

mod batch;
mod builder;
mod enumerate;
mod parameter;

use std::fmt;

pub use builder::SpaceBuilder;
use parameter::Key;
pub use parameter::{MakeParameter, Parameter};

use crate::{Error, Result, Value, limits};

/// The valid configurations of some parameters, at 16 bytes each. There is at least one.
///
/// A configuration is known by its index. They are in the order of nested loops over the parameters'
/// values, with the first parameter outermost. Methods panic on an index that is out of range.
#[derive(Clone, Debug)]
pub struct Space {
    parameters: Vec<Parameter>,
    keys: Vec<Key>,
}

/// The ways to make a [`Space`]. They are in a trait because users' strategies see only the type.
#[doc(hidden)]
pub trait MakeSpace {
    /// Starts on the space of all combinations of values that pass some restrictions.
    fn builder<'a>(parameters: impl IntoIterator<Item = Parameter>) -> SpaceBuilder<'a>;

    /// The space of exactly these configurations, each a value for every parameter in order.
    /// They are sorted and a repeat counts once, so use [`Space::find`] for their indices.
    fn from_configs(
        parameters: Vec<Parameter>,
        configs: impl IntoIterator<Item = impl AsRef<[Value]>>,
    ) -> Result<Space>;

    /// The part of this space that `keep` accepts, given each index: a shard, say. Indices change.
    fn subset(&self, keep: impl FnMut(usize) -> bool) -> Result<Space>;
}

impl MakeSpace for Space {
    fn builder<'a>(parameters: impl IntoIterator<Item = Parameter>) -> SpaceBuilder<'a> {
        let parameters = parameters.into_iter().take(limits::PARAMETERS + 1);
        SpaceBuilder::new(parameters.collect())
    }

    fn from_configs(
        mut parameters: Vec<Parameter>,
        configs: impl IntoIterator<Item = impl AsRef<[Value]>>,
    ) -> Result<Space> {
        parameter::lay_out(&mut parameters)?;
        let mut keys = Vec::new();
        for values in configs {
            check_size(keys.len() as u128 + 1)?;
            keys.push(pack(&parameters, values.as_ref()).map_err(|cause| {
                Error::Invalid(format!("configuration {}: {cause}", keys.len() + 1))
            })?);
        }
        Space::new(parameters, keys)
    }

    fn subset(&self, mut keep: impl FnMut(usize) -> bool) -> Result<Space> {
        let keys = (0..self.size())
            .filter(|&index| keep(index))
            .map(|index| self.keys[index]);
        Space::new(self.parameters.clone(), keys.collect())
    }
}

impl Space {
    fn new(parameters: Vec<Parameter>, mut keys: Vec<Key>) -> Result<Space> {
        if keys.is_empty() {
            return Err(Error::Invalid(
                "the space has no configurations; it needs at least one".into(),
            ));
        }
        keys.sort_unstable();
        keys.dedup();
        keys.shrink_to_fit();
        Ok(Space { parameters, keys })
    }

    /// The parameters, in the order given.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The number of valid configurations.
    pub fn size(&self) -> usize {
        self.keys.len()
    }

    /// The number of combinations of values, valid or not.
    pub fn cartesian_size(&self) -> u128 {
        let counts = self.parameters.iter().map(|p| p.values().len() as u128);
        counts.product()
    }

    /// The configuration with this index.
    pub fn config(&self, index: usize) -> Config<'_> {
        Config {
            parameters: &self.parameters,
            key: self.keys[index],
        }
    }

    /// The index of the configuration with these values, if it is valid.
    pub fn find(&self, values: &[Value]) -> Option<usize> {
        self.index_of(pack(&self.parameters, values).ok()?)
    }

    fn index_of(&self, key: Key) -> Option<usize> {
        self.keys.binary_search(&key).ok()
    }

    /// The index of the configuration that has each parameter's value at these positions, if it is valid.
    pub fn find_positions(&self, positions: &[usize]) -> Option<usize> {
        let mut pairs = self.parameters.iter().zip(positions);
        let key = pairs.try_fold(0, |key, (parameter, &position)| {
            (position < parameter.values().len()).then(|| parameter.write(key, position))
        })?;
        let is_whole = positions.len() == self.parameters.len();
        self.index_of(key).filter(|_| is_whole)
    }

    /// The valid configurations that differ in one parameter, by at most `reach` positions.
    /// A reach of 1 gives the adjacent values, and `usize::MAX` all of them.
    pub fn neighbours(&self, index: usize, reach: usize) -> Vec<usize> {
        let key = self.keys[index];
        let mut found = Vec::new();
        for parameter in &self.parameters {
            let own = parameter.read(key);
            let last = own.saturating_add(reach).min(parameter.values().len() - 1);
            let others = (own.saturating_sub(reach)..=last).filter(|&position| position != own);
            found.extend(others.filter_map(|to| self.index_of(parameter.write(key, to))));
        }
        found
    }

    /// A configuration as a point of the unit cube, in which each value has an equal share of its
    /// parameter's axis and lies in the middle of it.
    pub fn point(&self, index: usize) -> Vec<f64> {
        let key = self.keys[index];
        self.parameters.iter().map(|p| coordinate(p, key)).collect()
    }

    /// The configuration nearest to a [point](Space::point), out of those that `accept` accepts.
    pub fn nearest(&self, point: &[f64], accept: impl Fn(usize) -> bool) -> Option<usize> {
        let pairs = self.parameters.iter().zip(point);
        let axes = || pairs.clone().filter(|(p, _)| p.values().len() > 1);
        let rounded = axes().fold(0, |key, (parameter, &x)| {
            let count = parameter.values().len();
            parameter.write(key, ((x * count as f64) as usize).min(count - 1))
        });
        if let Some(index) = self.index_of(rounded).filter(|&index| accept(index)) {
            return Some(index);
        }
        let (mut best, mut least) = (None, f64::INFINITY);
        let mut index = 0;
        while let Some(&key) = self.keys.get(index) {
            let mut distance = 0.0;
            let too_far = axes().find(|&(parameter, &x)| {
                let gap = coordinate(parameter, key) - x;
                distance += gap * gap;
                best.is_some() && distance >= least
            });
            if let Some((parameter, _)) = too_far {
                // Every key with the same values up to this parameter is too far as well. They are
                // adjacent, since the keys are sorted, so an exponential search finds their end.
                let (rest, shift) = (&self.keys[index..], parameter.shift);
                let alike = |other: &Key| other >> shift == key >> shift;
                let mut reach = 1;
                while rest.get(reach).is_some_and(alike) {
                    reach *= 2;
                }
                index += rest[..reach.min(rest.len())].partition_point(alike);
                continue;
            }
            if accept(index) {
                (best, least) = (Some(index), distance);
            }
            index += 1;
        }
        best
    }
}

fn coordinate(parameter: &Parameter, key: Key) -> f64 {
    (parameter.read(key) as f64 + 0.5) / parameter.values().len() as f64
}

fn pack(parameters: &[Parameter], values: &[Value]) -> Result<Key, String> {
    let (given, wanted) = (values.len(), parameters.len());
    if given != wanted {
        return Err(format!("it has {given} values for {wanted} parameters"));
    }
    parameters
        .iter()
        .zip(values)
        .try_fold(0, |key, (p, value)| {
            let missing = || format!("{value} is not among the values of `{}`", p.name());
            Ok(p.write(key, p.position(value).ok_or_else(missing)?))
        })
}

fn check_size(size: u128) -> Result<()> {
    let limit = limits::SPACE_SIZE;
    if size > limit as u128 {
        return Err(Error::Invalid(format!(
            "the space has more than the limit of {limit} valid configurations; \
             use fewer values or add restrictions"
        )));
    }
    Ok(())
}

/// A value for each parameter. It displays as `x=32, tile=4`.
#[derive(Clone, Copy)]
pub struct Config<'a> {
    parameters: &'a [Parameter],
    key: Key,
}

impl<'a> Config<'a> {
    /// The value of the parameter with this name.
    pub fn get(self, name: &str) -> Option<&'a Value> {
        Some(self.iter().find(|&(own, _)| own == name)?.1)
    }

    /// Each parameter's name and value.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a str, &'a Value)> {
        let pair = move |p: &'a Parameter| (p.name(), p.value(self.key));
        self.parameters.iter().map(pair)
    }

    /// Each parameter's value.
    pub fn values(self) -> Vec<Value> {
        self.iter().map(|(_, value)| value.clone()).collect()
    }

    /// Where the value of parameter number `parameter` stands among its values.
    pub fn position(self, parameter: usize) -> usize {
        self.parameters[parameter].read(self.key)
    }
}

impl fmt::Display for Config<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.iter().map(|(name, value)| format!("{name}={value}"));
        f.pad(&pairs.collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Debug for Config<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
