//! The languages that a job's kernel can be written in.

use std::path::Path;

use serde::{Deserialize, Serialize};
use wavelaunch_tune::comments::Form;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Cuda,
    Hip,
    Opencl,
    Wgsl,
    C,
    Cpp,
    Fortran,
}

impl Language {
    /// The one that a file's ending stands for.
    pub(crate) fn of(path: &Path) -> Option<Language> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "cu" | "cuh" => Language::Cuda,
            "hip" => Language::Hip,
            "cl" | "opencl" => Language::Opencl,
            "wgsl" => Language::Wgsl,
            "c" => Language::C,
            "cc" | "cpp" | "cxx" => Language::Cpp,
            _ => return Form::of(path).map(|_| Language::Fortran),
        })
    }

    /// The backend that runs it, or `None` for host code.
    pub fn backend(self) -> Option<&'static str> {
        match self {
            Language::Cuda => Some("cuda"),
            Language::Hip => Some("hip"),
            Language::Opencl => Some("opencl"),
            Language::Wgsl => Some("wgpu"),
            Language::C | Language::Cpp | Language::Fortran => None,
        }
    }

    /// For host code, the variable that names its compiler, and the usual one.
    pub(crate) fn compiler(self) -> (&'static str, &'static str) {
        match self {
            Language::Cpp => ("CXX", "c++"),
            Language::Fortran => ("FC", "gfortran"),
            _ => ("CC", "cc"),
        }
    }
}
