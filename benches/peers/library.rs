//! Builds and loads `peers.cu`, which works on our own arrays and stream through `interop::cuda`.

use std::env;
use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use libloading::Library;
use wavelaunch_benches::Result;

type Stream = *mut c_void;

/// The functions of `peers.cu`.
pub struct Peers {
    pub cub_version: unsafe extern "C" fn() -> c_int,
    pub cub_sum: unsafe extern "C" fn(u64, usize, u64, u64, c_int, *mut f32, Stream) -> c_int,
    pub cub_scan: unsafe extern "C" fn(u64, usize, u64, u64, c_int, Stream) -> c_int,
    pub cub_sort: unsafe extern "C" fn(u64, usize, u64, u64, u64, u64, c_int, Stream) -> c_int,
    pub cub_select: unsafe extern "C" fn(u64, usize, u64, u64, u64, u64, c_int, Stream) -> c_int,
    pub lorenz: unsafe extern "C" fn(u64, u64, c_int, c_int, c_int, Stream) -> c_int,
    _library: Library,
}

fn build() -> Result<PathBuf> {
    let library = env::current_exe()?.with_file_name("libpeers.so");
    let status = Command::new("nvcc")
        .args(["-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-o"])
        .arg(&library)
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/peers.cu"))
        .status()
        .map_err(|error| format!("cannot run nvcc: {error}; install the CUDA toolkit"))?;
    match status.success() {
        true => Ok(library),
        false => Err(format!("nvcc failed: {status}").into()),
    }
}

pub fn peers() -> Result<&'static Peers> {
    static LOADED: OnceLock<Peers> = OnceLock::new();
    if let Some(peers) = LOADED.get() {
        return Ok(peers);
    }
    let path = env::var_os("PEERS_LIBRARY").map_or_else(build, |path| Ok(path.into()))?;
    // SAFETY: it is `peers.cu`, whose functions have these types, and it stays loaded.
    let peers = unsafe {
        let library = Library::new(path)?;
        Peers {
            cub_version: *library.get("cub_version")?,
            cub_sum: *library.get("cub_sum")?,
            cub_scan: *library.get("cub_scan")?,
            cub_sort: *library.get("cub_sort")?,
            cub_select: *library.get("cub_select")?,
            lorenz: *library.get("lorenz")?,
            _library: library,
        }
    };
    Ok(LOADED.get_or_init(|| peers))
}

/// Makes a result of a `cudaError_t`.
pub fn check(status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(format!("peers.cu failed with CUDA's error {status}").into()),
    }
}
