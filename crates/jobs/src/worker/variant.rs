//! A configuration whose source and sizes a script has worked out, where a job has expressions.

use serde::{Deserialize, Serialize};
use wavelaunch_tune::{Params, json};

/// No parameter can have this name.
const NAME: &str = "@variant";

/// What takes the place of a [`Kernel`](crate::Kernel)'s own settings for one configuration.
#[derive(Serialize, Deserialize)]
pub struct Variant {
    /// The source, if it is not the kernel's.
    pub(super) text: Option<String>,
    pub(super) name: String,
    /// The macros, in place of the parameters.
    #[serde(with = "json::AsParams")]
    pub(crate) defines: Params,
    /// Whether the sizes, and `kernel_tuner`, are not to be defined too.
    pub(super) defines_are_all: bool,
    /// These have x first.
    pub(super) group_size: [u64; 3],
    pub(super) group_count: [u64; 3],
    pub(super) shared_bytes: Option<u64>,
}

impl Variant {
    /// It travels as one more parameter, so that whatever keeps a configuration, or sends it to a
    /// new worker, does the same with its variant.
    pub(crate) fn attach(&self, params: &Params) -> serde_json::Result<Params> {
        let own = (NAME.to_owned(), serde_json::to_string(self)?.into());
        Ok(params.iter().cloned().chain([own]).collect())
    }

    /// The one that is attached to a configuration, if any is.
    pub(crate) fn of(params: &Params) -> Option<Variant> {
        let (_, json) = params.last().filter(|(name, _)| name == NAME)?;
        serde_json::from_str(json.as_str()?).ok()
    }
}
