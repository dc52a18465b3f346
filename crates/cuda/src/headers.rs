//! The toolkit's own headers, such as `cuda_fp16.h`, which NVRTC does not look for.

use std::env::consts::ARCH;
use std::ffi::CStr;
use std::path::{Path, PathBuf};

use crate::library::toolkits;

/// CUB's main header also has the algorithms that the host calls, which NVRTC cannot compile. This
/// one has the parts that a kernel calls, from whichever CUB is found first.
const CUB: &CStr = c"#pragma once
#include <cub/config.cuh>
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/thread/thread_load.cuh>
#include <cub/thread/thread_operators.cuh>
#include <cub/thread/thread_reduce.cuh>
#include <cub/thread/thread_scan.cuh>
#include <cub/thread/thread_store.cuh>
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>
#if CUB_VERSION >= 300000
#include <cub/iterator/arg_index_input_iterator.cuh>
#include <cub/iterator/cache_modified_input_iterator.cuh>
#include <cub/iterator/cache_modified_output_iterator.cuh>
#endif
";

/// Texts that take the place of headers, by name.
pub(crate) const STAND_INS: &[(&CStr, &CStr)] = &[(c"cub/cub.cuh", CUB)];

/// A folder that has one of these is a toolkit's.
const SIGNS: [&str; 4] = ["cuda_fp16.h", "crt/host_defines.h", "cuda/std", "cccl"];

/// The folders to search: first those beside NVRTC, which are of its own version. `files` are the
/// paths that it goes by.
pub(crate) fn folders<'a>(files: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    // It is in `lib`, `lib64`, `bin` or `bin/x64`.
    let files = files.filter(|file| file.is_absolute());
    let beside = files.flat_map(|file| file.ancestors().skip(2).take(2).map(Path::to_owned));
    let mut folders = Vec::new();
    for folder in beside.chain(toolkits()).flat_map(|root| inside(&root)) {
        if SIGNS.iter().any(|sign| folder.join(sign).exists()) {
            // CUDA 13 moved CUB, Thrust and `cuda/std` down there.
            let both = [folder.clone(), folder.join("cccl")].into_iter();
            for folder in both.filter_map(|folder| real(&folder)) {
                if !folders.contains(&folder) {
                    folders.push(folder);
                }
            }
        }
    }
    folders
}

/// The path of a folder that exists. On Windows, compilers do not take a canonical one.
fn real(folder: &Path) -> Option<PathBuf> {
    let canonical = folder.canonicalize().ok()?;
    Some(if cfg!(windows) {
        folder.to_owned()
    } else {
        canonical
    })
}

/// Where headers may be: in a toolkit or pip's `nvidia/cu13`, in a conda environment, and in
/// `nvidia`, where pip has a folder for each part of CUDA 12.
fn inside(root: &Path) -> Vec<PathBuf> {
    let targets = [ARCH, "sbsa"].map(|target| root.join(format!("targets/{target}-linux")));
    let parts = ["cuda_runtime", "cuda_nvcc", "cuda_cccl"].map(|part| root.join(part));
    let all = [root.to_owned()].into_iter().chain(targets).chain(parts);
    all.map(|folder| folder.join("include")).collect()
}
