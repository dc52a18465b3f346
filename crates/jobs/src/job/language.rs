//! The languages that a job's kernel can be written in.

use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Cuda,
    Hip,
    Opencl,
    Wgsl,
    C,
    Cpp,
}

impl Language {
    /// The one that a file's ending stands for.
    pub(super) fn of(path: &Path) -> Option<Language> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "cu" | "cuh" => Language::Cuda,
            "hip" => Language::Hip,
            "cl" | "opencl" => Language::Opencl,
            "wgsl" => Language::Wgsl,
            "c" => Language::C,
            "cc" | "cpp" | "cxx" => Language::Cpp,
            _ => return None,
        })
    }

    /// The backend that runs it, or `None` for host code.
    pub fn backend(self) -> Option<&'static str> {
        match self {
            Language::Cuda => Some("cuda"),
            Language::Hip => Some("hip"),
            Language::Opencl => Some("opencl"),
            Language::Wgsl => Some("wgpu"),
            Language::C | Language::Cpp => None,
        }
    }
}
