//! What the environment asks of a run.

use std::env;
use std::ops::Range;

const SHARD: &str = "WAVELAUNCH_RANDOM_SHARD";
const VARIANTS: &str = "WAVELAUNCH_RANDOM_VARIANTS";
const SOURCE: &str = "WAVELAUNCH_RANDOM_SOURCE";

fn read<T>(name: &str, example: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let text = env::var(name).ok()?;
    Some(parse(&text).unwrap_or_else(|| panic!("{name} is {text:?}; set it to {example}")))
}

/// The seeds that this variable names.
pub fn seeds(name: &str) -> Option<Range<u64>> {
    read(name, "a range such as `100..200`", |text| {
        let (first, end) = text.split_once("..")?;
        Some(first.parse().ok()?..end.parse().ok()?).filter(|seeds| !seeds.is_empty())
    })
}

/// Which part of the batch to run, from 0, and of how many.
pub fn shard() -> (usize, usize) {
    let shard = read(SHARD, "one of `0/4` to `3/4`, or the like", |text| {
        let (shard, shards) = text.split_once('/')?;
        Some((shard.parse().ok()?, shards.parse().ok()?)).filter(|(shard, shards)| shard < shards)
    });
    shard.unwrap_or((0, 1))
}

/// How many ways to launch each kernel.
pub fn variants() -> Option<usize> {
    read(VARIANTS, "a number from 1", |text| {
        text.parse().ok().filter(|count| *count > 0)
    })
}

/// Whether a failure also shows what the backend compiled.
pub fn shows_source() -> bool {
    env::var_os(SOURCE).is_some()
}
