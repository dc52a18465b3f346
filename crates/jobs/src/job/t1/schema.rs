//! What a T1 file holds.
//!
//! Keys that real files have, and that change nothing here, are listed so that they get no warning.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use serde_json::value::RawValue;
use wavelaunch_tune::json::Plain;

use crate::job::spec::List;

/// A value, and the address of its text. Only for values that fit on a line, since an error within
/// one is reported on its last line.
#[derive(Clone)]
pub struct At<T>(pub T, pub usize);

impl<'de, T: DeserializeOwned> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        let value = serde_json::from_str(text).and_then(serde_json::from_value);
        Ok(At(value.map_err(D::Error::custom)?, text.as_ptr().addr()))
    }
}

/// What tells the version of any T1 file.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Head {
    pub general: General,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct General {
    pub format_version: Option<Json>,
}

/// The keys that an object may have.
pub struct Keys {
    /// Those that are read, as their fields are named.
    pub fields: &'static [&'static str],
    pub ignored: &'static [&'static str],
}

macro_rules! objects {
    ($(struct $name:ident { $($field:ident: $type:ty,)* } $(ignoring $($ignored:literal),*;)?)*) => {$(
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase", expecting = "an object")]
        pub struct $name {
            $(pub $field: $type,)*
        }

        impl $name {
            pub const KEYS: Keys = Keys {
                fields: &[$(stringify!($field)),*],
                ignored: &[$($($ignored),*)?],
            };
        }
    )*};
}

objects! {
    struct Document {
        configuration_space: ConfigurationSpace,
        kernel_specification: Kernel,
        search: Option<Search>,
        budget: Option<Vec<Budget>>,
    } ignoring "General", "BenchmarkConfig", "$schema";

    struct ConfigurationSpace {
        tuning_parameters: Vec<Parameter>,
        conditions: Option<Vec<Condition>>,
    }

    struct Parameter {
        name: String,
        values: At<List<Plain>>,
        default: Option<At<List<Plain>>>,
    } ignoring "Type";

    struct Condition {
        expression: At<String>,
    } ignoring "Parameters";

    struct Search {
        name: At<String>,
        attributes: Option<Vec<Attribute>>,
    }

    struct Attribute {
        name: String,
        value: At<Json>,
    }

    struct Budget {
        r#type: BudgetType,
        budget_value: At<f64>,
    }

    struct Kernel {
        language: At<String>,
        kernel_name: At<String>,
        kernel_type_names: Option<Vec<String>>,
        kernel_file: At<String>,
        compiler_options: Option<Vec<String>>,
        device: Option<Device>,
        global_size_type: Option<SizeType>,
        global_size: Option<Sides>,
        local_size: Option<Sides>,
        problem_size: Option<At<List<Plain>>>,
        grid_div_x: Option<List<Plain>>,
        grid_div_y: Option<List<Plain>>,
        grid_div_z: Option<List<Plain>>,
        shared_memory: Option<At<Plain>>,
        arguments: Option<Vec<Argument>>,
        reference_arguments: Option<Vec<Reference>>,
    } ignoring "BenchmarkName", "Profiling", "SimulationInput",
        "Stream", "Misc";

    struct Device {
        device_id: Option<usize>,
    } ignoring "PlatformId", "Name";

    struct Sides {
        x: At<Plain>,
        y: Option<Plain>,
        z: Option<Plain>,
    }

    struct Argument {
        name: Option<String>,
        r#type: At<String>,
        memory_type: MemoryType,
        mem_type: Option<String>,
        size: Option<Plain>,
        access_type: Option<Access>,
        fill_type: Option<FillType>,
        fill_value: Option<Plain>,
        data_source: Option<String>,
        random_seed: Option<i128>,
        output: Option<Plain>,
    } ignoring "TypeSize";

    struct Reference {
        target_name: At<String>,
        fill_type: FillType,
        fill_value: Option<Plain>,
        data_source: Option<String>,
        validation_method: Option<Method>,
        validation_threshold: Option<At<f64>>,
    } ignoring "Name", "RandomSeed";
}

#[derive(Deserialize)]
pub enum BudgetType {
    TuningDuration,
    ConfigurationCount,
    ConfigurationFraction,
}

#[derive(Deserialize)]
pub enum SizeType {
    #[serde(rename = "OpenCL")]
    Items,
    #[serde(rename = "CUDA", alias = "Vulkan")]
    Groups,
}

#[derive(PartialEq, Deserialize)]
pub enum MemoryType {
    Scalar,
    Vector,
    Local,
    Symbol,
}

#[derive(PartialEq, Deserialize)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

#[derive(Debug, Deserialize)]
pub enum FillType {
    Constant,
    Random,
    Generator,
    Script,
    BinaryRaw,
    #[serde(rename = "BinaryHDF")]
    BinaryHdf,
}

#[derive(Deserialize)]
pub enum Method {
    AbsoluteDifference,
    SideBySideComparison,
    SideBySideRelativeComparison,
}

impl Sides {
    pub fn texts(&self) -> [String; 3] {
        let sides = [Some(&self.x.0), self.y.as_ref(), self.z.as_ref()];
        sides.map(|side| side.map_or("1".to_owned(), |side| side.0.to_string()))
    }
}
