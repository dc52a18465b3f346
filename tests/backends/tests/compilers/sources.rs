//! Users' own CUDA and HIP: the toolkit's headers, options with spaces, and the arguments' types.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use wavelaunch_backend::Result;
use wavelaunch_backend_tests::compilers::TARGETS;
use wavelaunch_backend_tests::needing;
use wavelaunch_core::tuner::untyped::{Language, Spec};
use wavelaunch_driver::Toolchain;
use wavelaunch_ir::Scalar;
use wavelaunch_tune::options::words;
use wavelaunch_tune::signature::{Passing, Type, asserted, assertions};

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        needing(
            "cuda-headers",
            with_headers(),
            "nvrtc::finds_the_toolkits_headers",
            |own| {
                finds_the_toolkits_headers(&*own);
            },
        ),
        wavelaunch_backend_tests::trial("a_digest_goes_by_the_headers_contents", digest),
    ];
    for target in [TARGETS[0], TARGETS[1]] {
        let name = format!("{}::takes_options_and_checks_types", target.tool);
        trials.push(needing(
            target.tool,
            target.toolchain(),
            &name,
            |toolchain| {
                takes_options(&*toolchain);
                checks_types(&*toolchain);
            },
        ));
    }
    trials
}

fn compile(toolchain: &dyn Toolchain, source: &str, options: &[String]) -> Result<()> {
    let words = words(options, Path::new("."));
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    toolchain.compile_entry(source, "f", &words).map(drop)
}

fn with_headers() -> Result<Box<dyn Toolchain>> {
    let toolchain = TARGETS[0].toolchain()?;
    compile(
        &*toolchain,
        "#include <cuda_fp16.h>\n__global__ void f() {}",
        &[],
    )?;
    Ok(toolchain)
}

fn finds_the_toolkits_headers(toolchain: &dyn Toolchain) {
    let source = "#include <cooperative_groups.h>
#include <cub/cub.cuh>
#include <cuda/std/cstdint>
#include <cuda_fp16.h>
__global__ void f(float *y, const __half *x) {
    typedef cub::BlockReduce<float, 128> Reduce;
    __shared__ Reduce::TempStorage room;
    cuda::std::uint32_t i = cooperative_groups::this_thread_block().thread_rank();
    cub::ArgIndexInputIterator<float *> numbered(y);
    float own[2] = {__half2float(x[i]), numbered[i].value};
    float sum = Reduce(room).Sum(cub::ThreadReduce(own, cuda::std::plus<>()));
    if (i == 0) *y = sum;
}";
    compile(toolchain, source, &[]).unwrap();
    let halves = "#include <cuda_fp16.h>\n__global__ void f(__half *x, __half *y) {}";
    assert_eq!(
        misfits(toolchain, halves, &[array(Scalar::U16), array(Scalar::F32)]),
        [1]
    );

    let own = tempfile::tempdir().unwrap();
    fs::write(own.path().join("cuda_fp16.h"), "#error the user's own").unwrap();
    let error = compile(toolchain, halves, &[format!("-I{}", own.path().display())]);
    assert!(error.unwrap_err().to_string().contains("the user's own"));
}

fn takes_options(toolchain: &dyn Toolchain) {
    let folder = tempfile::TempDir::with_prefix("my inc").unwrap();
    fs::write(folder.path().join("h.h"), "#define ONE 1\n").unwrap();
    let (path, kernel) = (
        folder.path().display(),
        "__global__ void f(int *y) { *y = ONE + TWO; }",
    );
    for options in [
        format!("-I{path} -DTWO=2"),
        format!("-I \"{path}\" -D TWO=3 - 1"),
    ] {
        compile(
            toolchain,
            &format!("#include \"h.h\"\n{kernel}"),
            &[options],
        )
        .unwrap();
    }
    compile(toolchain, kernel, &[format!("-include {path}/h.h -DTWO=2")]).unwrap();
    let source = "constexpr int n = 3, w = 1;
static_assert(ADD(LEN, 1) == 3, \"\");
__global__ void f() {}";
    let whole = ["-DLEN=n -w", "-DADD(a, b)=((a)+(b))"].map(String::from);
    compile(toolchain, source, &whole).unwrap();
}

fn array(scalar: Scalar) -> Type {
    Type {
        is_pointer: true,
        scalar: Some(scalar),
    }
}

fn value(scalar: Scalar) -> Type {
    Type {
        is_pointer: false,
        scalar: Some(scalar),
    }
}

/// The arguments that the compiler refuses.
fn misfits(toolchain: &dyn Toolchain, source: &str, given: &[Type]) -> Vec<usize> {
    let source = format!("{source}{}", assertions("f", given, Passing::Copied));
    let Err(log) = compile(toolchain, &source, &[]) else {
        return Vec::new();
    };
    let misfits = asserted(&log.to_string(), given, Passing::Copied);
    assert!(!misfits.is_empty(), "{log}");
    misfits.iter().map(|misfit| misfit.position).collect()
}

fn checks_types(toolchain: &dyn Toolchain) {
    use Scalar::{F16, F32, F64, I32, I64, U8};

    let source = "typedef float real; struct pair { int a; float b; };
__global__ void f(const int *__restrict__ a, real *b, float4 *c, unsigned n, float x,
                  void *d, pair *e, char *g, unsigned short *h) {}";
    let any = [array(F64), array(U8), array(F32), array(F16)];
    let right = [array(I32), array(F32), array(F32), value(I32), value(F32)];
    assert_eq!(
        misfits(toolchain, source, &[&right[..], &any].concat()),
        [0; 0]
    );
    let wrong = [array(I64), array(F64), array(I32), value(F32), value(I32)];
    assert_eq!(
        misfits(toolchain, source, &[&wrong[..], &any].concat()),
        [0, 1, 2, 3, 4]
    );
    let source = "__global__ void f(const float (*a)[2][4], const int &b) {}";
    assert_eq!(
        misfits(toolchain, source, &[array(F32), array(I32)]),
        [0; 0]
    );
    assert_eq!(
        misfits(toolchain, source, &[array(F64), array(I64)]),
        [0, 1]
    );
}

fn digest() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    let digest = |text: &str, options: &[(&str, &str)]| {
        let option =
            |(flag, name): &(&str, &str)| format!("{flag}{}", folder.path().join(name).display());
        let options = options.iter().map(option).collect();
        Spec {
            options,
            ..Spec::new(Language::Cuda, text, "f")
        }
        .headers_digest()
    };
    write("a/h.h", "#include \"inner.h\"\nint a;\n");
    write("a/inner.h", "int b;\n");
    write("b/h.h", "#include \"inner.h\"\r\nint a;\r\n");
    write("b/inner.h", "int b;\r\n");
    write("cuda/cuda_runtime.h", "");
    write("cuda/cuda_fp16.h", "struct __half;");
    let text = "#include <cuda_fp16.h>\n#include \"h.h\"";
    let first = digest(text, &[("-I", "a")]);
    assert!(first.is_some());
    assert_eq!(digest(text, &[("-I", "b"), ("-I", "cuda")]), first);
    assert_eq!(digest("", &[("--pre-include=", "a/h.h")]), first);
    assert_eq!(digest(text, &[("-I", "cuda")]), None);
    assert_eq!(digest("", &[("-I", "a")]), None);
    write("a/inner.h", "int c;\n");
    assert_ne!(digest(text, &[("-I", "a")]), first);
    let swapped = |[one, two]: [&str; 2]| {
        write("a/one.h", one);
        write("a/two.h", two);
        digest("#include <one.h>\n#include <two.h>", &[("-I", "a")])
    };
    assert_ne!(swapped(["1", "2"]), swapped(["2", "1"]));
}
