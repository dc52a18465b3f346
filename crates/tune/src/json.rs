//! How things are written in files.
//!
//! The public types do not implement serde's traits, which would make serde a part of our interface.
//! A field of such a type names its form instead, as in `#[serde(with = "json::AsParams")]`.

// `serde_conv!` documents none of its functions.
#![expect(missing_docs)]

use std::convert::Infallible;
use std::fmt;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{As, Map, Same, serde_conv};
use wavelaunch_search::{Goal, Value};

use crate::{Deviation, Failure, FailureKind, Objective};

/// For `#[serde(with)]`: a configuration, as a map.
pub type AsParams = As<Map<Same, AsValue>>;
/// For `#[serde(with)]`: a list of objectives.
pub type AsObjectives = As<Vec<AsObjective>>;

serde_conv!(
    /// A [`Value`], as [`Plain`] has it.
    pub AsValue,
    Value,
    |value: &Value| Plain(value.clone()),
    |Plain(value)| Ok::<_, Infallible>(value)
);

serde_conv!(
    /// JSON writes what is not finite as `null`.
    pub(crate) AsMetric,
    f64,
    |value: &f64| *value,
    |value: Option<f64>| Ok::<_, Infallible>(value.unwrap_or(f64::NAN))
);

serde_conv!(
    /// An [`Objective`].
    pub AsObjective,
    Objective,
    |objective: &Objective| ObjectiveForm {
        name: objective.name.clone(),
        maximize: objective.is_maximized(),
    },
    |ObjectiveForm { name, maximize }| {
        let goal = if maximize { Goal::Maximize } else { Goal::Minimize };
        Ok::<_, Infallible>(Objective { name, goal })
    }
);

serde_conv!(
    /// A [`Failure`], as [`FailureJson`] has it.
    pub(crate) AsFailure,
    Failure,
    |failure: &Failure| FailureJson(failure.clone()),
    |FailureJson(failure)| Ok::<_, Infallible>(failure)
);

#[derive(Serialize, Deserialize)]
struct ObjectiveForm {
    name: String,
    maximize: bool,
}

/// A failure that can be written by itself.
#[derive(Serialize, Deserialize)]
pub struct FailureJson(#[serde(with = "FailureForm")] pub Failure);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Failure")]
struct FailureForm {
    #[serde(with = "KindForm")]
    kind: FailureKind,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dissent: Option<Deviation>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FailureKind", rename_all = "snake_case")]
enum KindForm {
    DidNotCompile,
    DidNotLaunch,
    WrongResult,
    Crashed,
    Hung,
}

/// A map, in the order of its file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    transparent,
    bound(serialize = "T: Serialize", deserialize = "T: Deserialize<'de>")
)]
pub struct Ordered<T>(#[serde(with = "As::<Map<Same, Same>>")] pub Vec<(String, T)>);

impl<T> Default for Ordered<T> {
    fn default() -> Self {
        Ordered(Vec::new())
    }
}

/// A value as the bare number, bool or string that it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Plain(pub Value);

impl Serialize for Plain {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Value::Int(n) => serializer.serialize_i64(*n),
            Value::Float(x) if x.is_finite() => serializer.serialize_f64(*x),
            Value::Bool(b) => serializer.serialize_bool(*b),
            // JSON has no infinity.
            _ => serializer.collect_str(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Plain {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Plain, D::Error> {
        deserializer.deserialize_any(PlainVisitor).map(Plain)
    }
}

/// An untagged enum would not say what it found, and would take a huge integer for a float.
struct PlainVisitor;

impl Visitor<'_> for PlainVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a bool or a string")
    }

    fn visit_bool<E>(self, b: bool) -> Result<Value, E> {
        Ok(b.into())
    }

    fn visit_i64<E>(self, n: i64) -> Result<Value, E> {
        Ok(n.into())
    }

    fn visit_u64<E: de::Error>(self, n: u64) -> Result<Value, E> {
        let too_large = |_| E::custom(format!("{n} is more than the limit of {}", i64::MAX));
        i64::try_from(n).map(Value::Int).map_err(too_large)
    }

    fn visit_f64<E>(self, x: f64) -> Result<Value, E> {
        Ok(x.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }
}

/// One of our files that starts with its `format` and `version`.
pub(crate) struct Versioned {
    pub format: &'static str,
    /// The one that is written. Earlier ones lack only keys that have a default.
    pub version: u64,
    /// Such as `report`.
    pub noun: &'static str,
    /// Where to get one.
    pub origin: &'static str,
    /// What to do about another version.
    pub remedy: &'static str,
}

impl Versioned {
    /// Reads a file, after checking that it is of this format, and of no later version.
    pub fn read<T: DeserializeOwned>(&self, json: &str) -> Result<T, String> {
        #[derive(Deserialize)]
        struct Head {
            format: String,
            version: u64,
        }

        let json = &*crate::text::decode(json.as_bytes()).0;
        let Head { format, version } =
            serde_json::from_str(json).map_err(|why| self.refuse(why))?;
        if format != self.format {
            return Err(self.refuse(format_args!("its format is {format:?}")));
        }
        if !(1..=self.version).contains(&version) {
            return Err(format!(
                "the {} has version {version}, and this release reads up to version {}; {}",
                self.noun, self.version, self.remedy
            ));
        }
        serde_json::from_str(json).map_err(|why| self.refuse(why))
    }

    pub fn refuse(&self, why: impl fmt::Display) -> String {
        format!("this is not a {} ({why}); {}", self.noun, self.origin)
    }
}
