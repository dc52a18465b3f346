//! What a job can `observe`.

use serde::{Deserialize, Serialize};

/// A quantity that is measured only if it is asked for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    Registers,
    Temperature,
    CoreFreq,
    MemFreq,
    Rmse,
    MaxError,
    RelativeError,
}

impl Quantity {
    pub fn name(self) -> &'static str {
        match self {
            Quantity::Registers => "registers",
            Quantity::Temperature => "temperature",
            Quantity::CoreFreq => "core_freq",
            Quantity::MemFreq => "mem_freq",
            Quantity::Rmse => "rmse",
            Quantity::MaxError => "max_error",
            Quantity::RelativeError => "relative_error",
        }
    }

    pub fn is_an_error(self) -> bool {
        matches!(self, Self::Rmse | Self::MaxError | Self::RelativeError)
    }

    pub fn is_nvmls(self) -> bool {
        matches!(self, Self::Temperature | Self::CoreFreq | Self::MemFreq)
    }
}
