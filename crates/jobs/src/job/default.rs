//! The configuration whose output the others must match, where there is no answer.

use wavelaunch_search::Space;

use super::at;
use super::spec::TunerSpec;
use crate::Result;
use crate::files::Text;

/// The default is sought among this many configurations.
const MOST_TRIED: usize = wavelaunch_tune::Defaults::MOST;

/// The default is the first of these that compiles and launches.
pub struct Defaults {
    /// Configurations of the job's space. There is at least one.
    pub indices: Vec<usize>,
    /// Whether the first lacks some value that a T1 file asks for.
    pub is_inexact: bool,
}

impl Defaults {
    /// The configurations that have the values asked for. If those are a hint, the rest follow.
    pub(super) fn read(file: &Text, tuner: &TunerSpec, space: &Space) -> Result<Defaults> {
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
            false => all.filter(|i| misses(i) == 0).take(MOST_TRIED).collect(),
        };
        indices.sort_by_cached_key(misses);
        indices.truncate(MOST_TRIED);
        if let ([], Some((_, value))) = (&indices[..], tuner.default.0.first()) {
            return Err(at(file, value)(
                "`require` rules out every configuration with these values; choose another default",
            ));
        }
        Ok(Defaults {
            is_inexact: indices.first().is_some_and(|first| misses(first) > 0),
            indices,
        })
    }
}
