//! A configuration that stands apart from its space.

use wavelaunch_search::{Config, Space, Value};

/// A configuration: each parameter's name and value.
pub type Params = Vec<(String, Value)>;

/// A configuration of a space, as [`Params`].
pub fn params_of(config: Config<'_>) -> Params {
    let owned = |(name, value): (&str, &Value)| (name.to_owned(), value.clone());
    config.iter().map(owned).collect()
}

/// The index of the configuration with these values. A parameter with one value may be left out.
pub fn index_of(space: &Space, params: &Params) -> Option<usize> {
    let values = space.parameters().iter().map(|parameter| {
        let given = params.iter().find(|(name, _)| name == parameter.name());
        match (given, parameter.values()) {
            (Some((_, value)), _) | (None, [value]) => Some(value.clone()),
            (None, _) => None,
        }
    });
    space.find(&values.collect::<Option<Vec<_>>>()?)
}

/// Such as `block_size_x=128, tile=4`.
pub fn listed(params: &Params) -> String {
    let params = params.iter().map(|(name, value)| format!("{name}={value}"));
    params.collect::<Vec<_>>().join(", ")
}
