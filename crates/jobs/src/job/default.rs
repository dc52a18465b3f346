//! The configuration whose output the others must match, where there is no answer.

use wavelaunch_search::Space;
use wavelaunch_tune::{Defaults, params_of};

use super::at;
use super::spec::TunerSpec;
use crate::Result;
use crate::files::Text;

/// The configurations that have the values asked for, of which there is at least one. If those are a
/// hint, as a T1 file's are, the rest follow.
pub fn read(file: &Text, tuner: &TunerSpec, space: &Space) -> Result<Defaults> {
    let (parameters, mut wanted) = (space.parameters(), Vec::new());
    for (name, value) in &tuner.default.0 {
        let wrong = at(file, value);
        let index = parameters.iter().position(|p| p.name() == name);
        let index = index.ok_or_else(|| wrong(format!("`{name}` is not a parameter")))?;
        let value = &value.get_ref().0;
        let position = parameters[index].position(value);
        if position.is_none() && !tuner.default_is_a_hint {
            return Err(wrong(format!(
                "the default of `{name}` is {value}, which is not among its values; add it to them"
            )));
        }
        wanted.push((index, position));
    }
    let misses = |&index: &usize| {
        let config = space.config(index);
        let is_missed = |&&(p, position): &&(usize, _)| Some(config.position(p)) != position;
        wanted.iter().filter(is_missed).count()
    };
    let all = 0..space.size();
    let mut indices: Vec<usize> = match tuner.default_is_a_hint {
        true => all.collect(),
        false => all
            .filter(|i| misses(i) == 0)
            .take(Defaults::MOST)
            .collect(),
    };
    indices.sort_by_cached_key(misses);
    indices.truncate(Defaults::MOST);
    if let ([], Some((_, value))) = (&indices[..], tuner.default.0.first()) {
        return Err(at(file, value)(
            "`require` rules out every configuration with these values; choose another default",
        ));
    }
    let config = |&index: &usize| params_of(space.config(index));
    Ok(Defaults {
        configs: indices.iter().map(config).collect(),
        is_inexact: indices.first().is_some_and(|first| misses(first) > 0),
        are_all: indices.len() == space.size(),
        ..Defaults::default()
    })
}
