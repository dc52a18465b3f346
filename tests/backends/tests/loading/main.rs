//! Machines on which a backend is missing or broken. On each, the next backend serves with no panic,
//! and opening the broken one says why.
//!
//! A process looks for each library once, so each machine is a child with its own environment.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Arguments;
use wavelaunch::ErrorKind;
use wavelaunch::prelude::*;
use wavelaunch_backend_tests::{needing, trial};

/// In a child, names the backend that must be unavailable.
const BROKEN: &str = "WAVELAUNCH_TEST_BROKEN";

/// In a child, asks for the first CUDA device's driver.
const SOUND: &str = "WAVELAUNCH_TEST_SOUND";

#[kernel]
fn count(item: Item<1>, x: &mut Array<u32>) {
    x[item.index()] = item.linear() as u32;
}

fn child(backend: &str) {
    let device = Device::best().unwrap();
    assert_ne!(device.info().backend, backend);
    let mut x = Array::zeros(&device, 3).unwrap();
    count(&mut x).launch(3).unwrap();
    assert_eq!(x.to_vec().unwrap(), [0, 1, 2]);

    let error = Device::open(backend).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
    print!("{error}");
}

/// In that environment, `backend` is unavailable for a reason that has all of `words`.
fn assert_unavailable(backend: &str, variables: &[(&str, &OsStr)], words: &[&str]) {
    let output = Command::new(env::current_exe().unwrap())
        .env(BROKEN, backend)
        .env("WAVELAUNCH_CACHE", "off")
        .env_remove("WAVELAUNCH_DEVICE")
        .env_remove("OCL_ICD_FILENAMES")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [reason, err] = [&output.stdout, &output.stderr].map(|x| String::from_utf8_lossy(x));
    assert!(output.status.success(), "{}\n{err}", output.status);
    for word in words {
        assert!(reason.contains(word), "`{word}` is not in: {reason}");
    }
}

fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("loading")
        .join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// A stand-in for libcuda, and what must be said of it.
#[derive(Clone, Copy)]
struct FakeDriver {
    name: &'static str,
    /// What `cuInit` gives.
    init: i32,
    version: i32,
    architecture: i32,
    /// A function that it does not have.
    lacks: &'static str,
    /// What `WAVELAUNCH_NVRTC` names in its folder.
    nvrtc: Option<&'static str>,
    words: &'static [&'static str],
}

const WORKING: FakeDriver = FakeDriver {
    name: "",
    init: 0,
    version: 13_000,
    architecture: 90,
    lacks: "",
    nvrtc: None,
    words: &[],
};

const V100: FakeDriver = FakeDriver {
    name: "a_v100_with_nvrtc_12_and_13",
    architecture: 70,
    ..WORKING
};

const H100: FakeDriver = FakeDriver {
    name: "an_h100_with_nvrtc_12_and_13",
    ..WORKING
};

const FAKE_DRIVERS: [FakeDriver; 8] = [
    FakeDriver {
        name: "a_stub_libcuda",
        init: 34,
        words: &["stub", "install"],
        ..WORKING
    },
    FakeDriver {
        name: "a_driver_with_no_gpu",
        init: 100,
        words: &["no GPU", "CUDA_ERROR_NO_DEVICE"],
        ..WORKING
    },
    FakeDriver {
        name: "a_driver_with_a_new_error",
        init: 12_345,
        words: &["error 12345"],
        ..WORKING
    },
    FakeDriver {
        name: "a_driver_with_a_missing_call",
        lacks: "cuMemFreeAsync",
        words: &["`cuMemFreeAsync`", "install"],
        ..WORKING
    },
    FakeDriver {
        name: "a_driver_with_no_nvrtc",
        nvrtc: Some("absent.so"),
        words: &["NVRTC", "absent.so"],
        ..WORKING
    },
    FakeDriver {
        name: "another_library_as_nvrtc",
        nvrtc: Some("libcuda.so.1"),
        words: &["has no `nvrtcVersion`"],
        ..WORKING
    },
    FakeDriver {
        name: "a_driver_for_cuda_12_with_nvrtc_13",
        version: 12_040,
        nvrtc: Some("libnvrtc.so.13"),
        words: &["for CUDA 13", "`pip install nvidia-cuda-nvrtc-cu12`"],
        ..WORKING
    },
    FakeDriver {
        name: "a_v100_with_nvrtc_13",
        nvrtc: Some("libnvrtc.so.13"),
        words: &["too new for sm_70", "`pip install nvidia-cuda-nvrtc-cu12`"],
        ..V100
    },
];

/// No NVRTC is that old, so the search finds none that will do.
const ANCIENT: FakeDriver = FakeDriver {
    name: "a_driver_that_no_nvrtc_suits",
    version: 1_000,
    words: &["install", "WAVELAUNCH_NVRTC"],
    ..WORKING
};

fn compile_library(folder: &Path, name: &str, source: &str, defines: &[(&str, i32)]) {
    fs::write(folder.join("source.c"), source).unwrap();
    let compiled = Command::new("cc")
        .current_dir(folder)
        .args(["-shared", "-fPIC", "source.c", "-o", name])
        .args(
            defines
                .iter()
                .map(|(name, value)| format!("-D{name}={value}")),
        )
        .status();
    assert!(compiled.unwrap().success());
}

impl FakeDriver {
    /// Gives a folder with the driver, and with NVRTC 12 and 13.
    fn install(self) -> PathBuf {
        let mut source = String::from(include_str!("driver.c"));
        for function in wavelaunch_cuda::Cuda::functions() {
            if function != self.lacks && !source.contains(&format!(" {function}(")) {
                source += &format!("int {function}() {{ return 0; }}\n");
            }
        }
        let folder = folder(self.name);
        let defines = [
            ("INIT", self.init),
            ("VERSION", self.version),
            ("ARCHITECTURE", self.architecture),
        ];
        compile_library(&folder, "libcuda.so.1", &source, &defines);
        for (major, oldest) in [(12, 70), (13, 75)] {
            let (name, defines) = (
                format!("libnvrtc.so.{major}"),
                [("MAJOR", major), ("OLDEST", oldest)],
            );
            compile_library(&folder, &name, include_str!("nvrtc.c"), &defines);
        }
        folder
    }

    /// The GPU is served by the NVRTC of that version.
    fn assert_takes(self, version: &str) {
        let output = Command::new(env::current_exe().unwrap())
            .env(SOUND, "")
            .env("LD_LIBRARY_PATH", self.install())
            .envs(["WAVELAUNCH_NVRTC", "CUDA_PATH", "CUDA_HOME"].map(|name| (name, "")))
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains(version),
            "{output:?}"
        );
    }

    fn check(self) {
        let folder = self.install();
        let nvrtc = self.nvrtc.map(|file| folder.join(file)).unwrap_or_default();
        let variables = [
            ("LD_LIBRARY_PATH", folder.as_os_str()),
            ("WAVELAUNCH_NVRTC", nvrtc.as_os_str()),
        ];
        assert_unavailable("cuda", &variables, self.words);
    }
}

fn main() {
    if let Ok(backend) = env::var(BROKEN) {
        return child(&backend);
    }
    if env::var_os(SOUND).is_some() {
        return print!("{}", wavelaunch_cuda::probe().unwrap()[0].info().driver);
    }
    let only_if = |holds: bool, otherwise: &'static str| holds.then_some(()).ok_or(otherwise);
    let mut trials = Vec::new();

    let has_cc = cfg!(target_os = "linux") && Command::new("cc").arg("--version").output().is_ok();
    for fake in FAKE_DRIVERS.into_iter().chain([ANCIENT]) {
        let cc = only_if(has_cc, "needs Linux and a C compiler");
        trials.push(needing("cc", cc, fake.name, move |()| fake.check()));
    }

    for (fake, version) in [(V100, "NVRTC 12"), (H100, "NVRTC 13")] {
        let cc = only_if(has_cc, "needs Linux and a C compiler");
        trials.push(needing("cc", cc, fake.name, move |()| {
            fake.assert_takes(version)
        }));
    }

    let bare = wavelaunch_cuda::Cuda::load().is_err() && !Path::new("/dev/nvidiactl").exists();
    let bare = only_if(bare, "needs a machine with no NVIDIA driver");
    trials.push(needing("no driver", bare, "no_cuda_driver", |()| {
        assert_unavailable("cuda", &[], &["libcuda", "install"]);
    }));

    trials.push(trial("no_hip", || {
        let empty = folder("no_hip");
        assert_unavailable(
            "hip",
            &[("WAVELAUNCH_HIP_DIR", empty.as_ref())],
            &["not found", "ROCm"],
        );
    }));

    // It gets as far as asking for a GPU only if the real runtime has every function.
    let hiprtc = wavelaunch_hip::Hiprtc::load();
    trials.push(needing(
        "hiprtc",
        hiprtc,
        "hip_with_no_gpu",
        |_| match wavelaunch_hip::probe_runtime() {
            Ok(gpus) => assert!(!gpus.is_empty()),
            Err(reason) => assert!(reason.to_string().contains("finds no GPU"), "{reason}"),
        },
    ));

    let opencl = only_if(
        cfg!(target_os = "linux") && wavelaunch_opencl::probe().is_ok(),
        "needs OpenCL on Linux",
    );
    trials.push(needing(
        "opencl",
        opencl,
        "an_opencl_loader_with_no_platform",
        |()| {
            let empty = folder("no_platform");
            assert_unavailable(
                "opencl",
                &[("OCL_ICD_VENDORS", empty.as_ref())],
                &["no platform", "install"],
            );
        },
    ));

    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
