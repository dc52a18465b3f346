//! Where NVIDIA's driver, NVRTC and the toolkit are looked for.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libloading::Library;
use wavelaunch_driver::{Rtc, load_library};

/// The driver's file. The name with no version comes last, since the toolkit's stub has it too.
const DRIVER_FILES: &[&str] = match cfg!(windows) {
    true => &["nvcuda.dll"],
    false => &["libcuda.so.1", "libcuda.so"],
};

/// NVRTC's names, the newest first.
const NVRTC_FILES: &[&str] = if cfg!(windows) {
    &[
        "nvrtc64_130_0.dll",
        "nvrtc64_120_0.dll",
        "nvrtc64_112_0.dll",
    ]
} else {
    &[
        "libnvrtc.so.13",
        "libnvrtc.so.12",
        "libnvrtc.so.11.2",
        "libnvrtc.so",
    ]
};

/// Where a toolkit or a conda environment keeps it.
const FOLDERS: &[&str] = if cfg!(windows) {
    &["bin/x64", "bin", "Library/bin"]
} else {
    &["lib64", "lib"]
};

pub(crate) static DRIVER: LazyLock<Option<&Library>> = LazyLock::new(|| {
    // SAFETY: the file has the name of NVIDIA's driver.
    let open = |file| unsafe { load_library(Path::new(file)) }.ok();
    DRIVER_FILES.iter().find_map(open)
});

/// The variables with which a user chooses a toolkit.
const CHOSEN: &[&str] = &["CUDA_PATH", "CUDA_HOME"];
const USUAL_TOOLKIT: &str = "/usr/local/cuda";

/// The folders that those variables name, and then `last`. Relative ones are left out, since they
/// would let the working directory supply a library.
fn roots(variables: &[&str], last: Option<&str>) -> Vec<PathBuf> {
    let named = variables.iter().filter_map(env::var_os);
    let all = named.map(PathBuf::from).chain(last.map(PathBuf::from));
    all.filter(|root| root.is_absolute()).collect()
}

/// The files that may be NVRTC, the most wanted first. The empty folder is the system's search path.
pub(crate) fn nvrtc_candidates() -> Vec<PathBuf> {
    let inside = |root: PathBuf| FOLDERS.iter().map(move |folder| root.join(folder));
    let usual = roots(&["CONDA_PREFIX"], Some(USUAL_TOOLKIT));
    (roots(CHOSEN, None).into_iter().flat_map(inside))
        .chain([PathBuf::new()])
        .chain(usual.into_iter().flat_map(inside))
        .flat_map(|folder| NVRTC_FILES.iter().map(move |name| folder.join(name)))
        .collect()
}

/// The toolkits that the user chose, and then the usual one.
pub(crate) fn toolkits() -> Vec<PathBuf> {
    roots(CHOSEN, Some(USUAL_TOOLKIT))
}

/// The file that a compiler was loaded from, where the system tells.
pub(crate) fn file_of(rtc: &Rtc) -> Option<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let path = maps.lines().find_map(|line| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] =
            [start, end].map(|digits| usize::from_str_radix(digits, 16).unwrap_or(0));
        line.get(line.find('/')?..)
            .filter(|_| (start..end).contains(&rtc.address()))
    });
    path.map(PathBuf::from)
}
