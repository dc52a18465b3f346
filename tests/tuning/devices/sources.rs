//! Kernels in each device's own language.

// Each kernel here takes what it is bound to, and checks its indices.
#![allow(clippy::undocumented_unsafe_blocks)]

use wavelaunch::prelude::*;
use wavelaunch::{ErrorKind, FailureKind, Result};
use wavelaunch_tests_harness::cases;

use crate::kernels::{failures, greatest, is_tuned};

cases!("sources": by_occupancy[Source], grids[Source], refusals[Source], compile_error[Source],
    tuned[Source], wrong_language, cuda_features[Optional],
    opencl_features[Optional], wgsl_features[Optional]);

/// The one of a kernel's texts that a device takes: C++, OpenCL C or WGSL.
pub fn source(device: &Device, [cpp, opencl, wgsl]: [&str; 3]) -> Option<Source> {
    Some(match device.info().backend {
        "cuda" => Source::cuda(cpp, "run"),
        "hip" => Source::hip(cpp, "run"),
        "opencl" => Source::opencl(opencl, "run"),
        "wgpu" => Source::wgsl(wgsl, "run"),
        _ => return None,
    })
}

/// Multiplies the first `n` elements.
pub fn scale(device: &Device) -> Option<Source> {
    let cpp = "__global__ void run(float* x, float a, unsigned n) {
        unsigned i = blockIdx.x * block_size_x + threadIdx.x;
        if (i < n) x[i] *= a;
    }";
    let opencl = "__kernel void run(__global float* x, float a, uint n) {
        uint i = get_group_id(0) * block_size_x + get_local_id(0);
        if (i < n) x[i] *= a;
    }";
    let wgsl = "struct Values { a: f32, n: u32 }
    @group(0) @binding(0) var<storage, read_write> x: array<f32>;
    @group(0) @binding(1) var<uniform> values: Values;
    @compute @workgroup_size(block_size_x)
    fn run(@builtin(global_invocation_id) id: vec3u) {
        if id.x < values.n { x[id.x] *= values.a; }
    }";
    source(device, [cpp, opencl, wgsl])
}

/// Numbers a grid of 5 rows, `tile` columns a thread. A tile of 3 is wrong, and 5 does not compile.
fn grid(device: &Device) -> Source {
    let body = "for (int k = x * tile; k < (x + 1) * tile && k < w && y < 5; k++)
            out[y * w + k] = y * w + k + (tile == 3);
        #if tile == 5
        #error five
        #endif
    }";
    let cpp = "__global__ void run(int* out, int w) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;";
    let opencl = "__kernel void run(__global int* out, int w) { int x = get_global_id(0), y = get_global_id(1);";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> out: array<i32>;
    @group(0) @binding(3) var<uniform> w: i32;
    const_assert tile != 5;
    @compute @workgroup_size(block_size_x, block_size_y)
    fn run(@builtin(global_invocation_id) id: vec3u) {
        let x = i32(id.x);
        let y = i32(id.y);
        for (var k = x * tile; k < (x + 1) * tile && k < w && y < 5; k++) {
            out[y * w + k] = y * w + k + i32(tile == 3);
        }
    }";
    let source = source(
        device,
        [&(cpp.to_owned() + body), &(opencl.to_owned() + body), wgsl],
    );
    source.unwrap().param("tile", 1..=5).per_item(["1", "tile"])
}

fn by_occupancy(device: &Device) -> Result<()> {
    let (scale, mut x) = (scale(device).unwrap(), Array::full(device, 1000, 1.0f32)?);
    let mut kernel = unsafe { scale.bind((&mut x, 3.0f32, 999u32)) };
    let plan = kernel.plan(999)?;
    assert!(
        plan.group_size()[0] >= 32 && plan.occupancy() > 0.0,
        "{plan}"
    );
    assert_eq!(
        plan.group_count(),
        [999usize.div_ceil(plan.group_size()[0])]
    );
    assert!(plan.to_string().contains("occupancy") && kernel.source(999)?.contains("block_size_x"));
    kernel.launch(..)?;
    kernel.launch(0)?;
    kernel.group_size(7).launch_groups(1)?;
    assert_eq!(x.to_vec()?, [&[9.0; 7][..], &[3.0; 992], &[1.0]].concat());
    Ok(())
}

fn grids(device: &Device) -> Result<()> {
    let sized = grid(device)
        .param("block_size_x", [8])
        .param("block_size_y", [2]);
    let chosen = grid(device);
    for (source, counts) in [
        (sized.clone(), Some([3, 3])),
        (sized.per_group(["1", "8"]), Some([5, 5])),
        (chosen, None),
    ] {
        let mut out = Array::<i32, 2>::zeros(device, [5, 37])?;
        let mut kernel = unsafe { source.bind((&mut out, 37)) }.set("tile", 2);
        let plan = kernel.plan([5, 37])?;
        assert!(
            counts.is_none_or(|counts| (plan.group_size(), plan.group_count()) == ([2, 8], counts)),
            "{plan}"
        );
        kernel.launch([5, 37])?;
        assert!(out.to_vec()?.into_iter().eq(0..5 * 37));
    }
    Ok(())
}

fn refusals(device: &Device) -> Result<()> {
    let (scale, mut x) = (
        scale(device).unwrap(),
        Array::<f32, 2>::zeros(device, [4, 4])?,
    );
    let refused = |result: Result<()>, words: &str| {
        let error = result.unwrap_err().to_string();
        assert!(
            error.starts_with("kernel `run`: ") && error.contains(words),
            "{error}"
        );
    };
    let mut on = |device| {
        unsafe { scale.bind((&mut x, 1.0f32, 16u32)) }
            .on(device)
            .launch(16)
    };
    let cpu = Device::open("cpu")?;
    on(device)?;
    refused(on(&cpu), "its arrays are on");
    let mut launch = |source: Source| unsafe { source.bind((&mut x, 1.0f32, 16u32)) }.launch(16);
    refused(
        launch(scale.clone().group_size([1 << 20])),
        "outside the 1 to",
    );
    refused(launch(scale.clone().group_size(["32 / 5"])), "whole number");
    refused(launch(scale.clone().per_item(["tile"])), "unknown name");
    refused(launch(scale.clone().param("a b", [1])), "cannot be defined");
    refused(launch(scale.clone().shared_bytes("2**40")), "shared memory");
    refused(
        unsafe { scale.bind((&mut x, 1.0f32, 16u32)) }.launch(1..16),
        "start at 0",
    );
    refused(
        unsafe { scale.bind((&mut x, 1.0f32, 16u32)) }.launch([1; 4]),
        "from 1 to 3",
    );
    refused(
        unsafe { scale.bind((&mut x, 1.0f32, 16u32)) }
            .set("tile", 1)
            .launch(16),
        "no parameter",
    );
    refused(
        unsafe { scale.bind((x.slice_mut((.., 1..3)), 1.0f32, 8u32)) }.launch(8),
        "gaps",
    );
    refused(
        unsafe { scale.bind((x.t_mut(), 1.0f32, 16u32)) }.launch(16),
        "another order",
    );
    // Every backend can tell these before it runs anything.
    refused(unsafe { scale.bind(&mut x) }.launch(16), "argument");
    refused(
        unsafe { scale.bind((&mut x, 1.0f32, 16u64)) }.launch(16),
        if device.info().backend == "wgpu" {
            "bytes"
        } else {
            "argument"
        },
    );
    Ok(())
}

fn compile_error(device: &Device) -> Result<()> {
    let texts = [
        "\n__global__ void run(float* x) {\n x[0] = missing;\n}",
        "\n__kernel void run(__global float* x) {\n x[0] = missing;\n}",
        "@group(0) @binding(0) var<storage, read_write> x: array<f32>;\n@compute @workgroup_size(1) fn run() {\n x[0] = missing;\n}",
    ];
    let source = source(device, texts)
        .unwrap()
        .param("a", [1])
        .param("b", [2]);
    let mut x = Array::<f32>::zeros(device, 1)?;
    let error = unsafe { source.bind(&mut x) }.launch(1).unwrap_err();
    let text = error.to_string();
    assert!(
        error.kind() == ErrorKind::Invalid && text.contains("missing"),
        "{text}"
    );
    assert!(
        ["run.cu(3)", "run.hip:3:", "run.cl:3:", "wgsl:3:"]
            .iter()
            .any(|line| text.contains(line)),
        "{text}"
    );
    Ok(())
}

fn tuned(device: &Device) -> Result<()> {
    let source = grid(device)
        .group_size([1, 1])
        .require("tile < 4 or ProblemSize[0] > 20");
    let mut out = Array::<i32, 2>::zeros(device, [5, 40])?;
    let report = greatest("tile").run(unsafe { source.bind((&mut out, 40)) }, [5, 40])?;
    let (wrong, refused) = (
        Some(FailureKind::WrongResult),
        Some(FailureKind::DidNotCompile),
    );
    assert_eq!(failures(&report), [None, None, wrong, None, refused]);
    assert_eq!(out.to_vec()?, [0; 200]);

    let folder = tempfile::tempdir().unwrap();
    report.save(folder.path().join("tuned.json"))?;
    let fresh = Device::open(&device.info().id)?;
    fresh.load_tuning(&std::fs::read_to_string(folder.path().join("tuned.json")).unwrap())?;
    let mut out = Array::<i32, 2>::zeros(&fresh, [5, 48])?;
    let mut kernel = unsafe { source.bind((&mut out, 48)) };
    // The winner's tile of 4 writes more than the default does at 46, and is not allowed at 16.
    let counts =
        [48, 46, 16].map(|width| kernel.plan([5, width]).map(|plan| plan.group_count()[1]));
    assert_eq!(counts, [12, 46, 16].map(Ok));
    kernel.launch([5, 48])?;
    assert!(out.to_vec()?.into_iter().eq(0..240));
    let edited = source.group_size([1, 2]);
    assert!(!is_tuned(
        unsafe { edited.bind((&mut out, 48)) }.plan([5, 48])?
    ));
    Ok(())
}

fn wrong_language(device: &Device) -> Result<()> {
    let (source, backend) = match device.info().backend {
        "cuda" => (Source::opencl("", "run"), "opencl"),
        _ => (Source::cuda("", "run"), "cuda"),
    };
    let mut x = Array::<u32>::zeros(device, 1)?;
    let error = unsafe { source.bind(&mut x) }.launch(1).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Unsupported
            && error.to_string().contains(&format!("open(\"{backend}\")"))
    );
    Ok(())
}

fn cuda_features(device: &Device) -> Result<()> {
    let text = include_str!("../reverse.cu");
    let source = match device.info().backend {
        "hip" => Source::hip(text, "demo::reverse<real, block_size_x>"),
        _ => Source::cuda(text, "demo::reverse<real, block_size_x>"),
    };
    let source = source
        .param("real", ["float"])
        .param("loop_unroll_factor_k", [0, 2])
        .group_size([4]);
    let source = source
        .options(["-DBIAS=100"])
        .shared_bytes("4 * block_size_x");
    let mut x = Array::from_slice(device, 5, &[9.0f32, 1.0, 2.0, 3.0, 4.0])?;
    let weighted = source.clone().constant("weights", &[2.0f32, 8.0]);
    let report = unsafe { weighted.bind((x.slice_mut(1..),)) }.tune(4)?;
    assert_eq!(failures(&report), [None; 2]);
    unsafe { weighted.bind((x.slice_mut(1..),)) }.launch(4)?;
    assert_eq!(x.to_vec()?, [9.0, 140.0, 130.0, 120.0, 110.0]);
    for (name, words) in [
        ("weights", "more than the 8"),
        ("absent", "no `__constant__`"),
    ] {
        let error = unsafe { source.clone().constant(name, &[0.0f32; 3]).bind(&mut x) }
            .launch(4)
            .unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    Ok(())
}

fn opencl_features(device: &Device) -> Result<()> {
    let text = "__kernel __attribute__((reqd_work_group_size(4, 1, 1)))
    void run(__global int* x, __constant int* factor, __local int* tile) {
        int me = get_local_id(0);
        tile[me] = x[me];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[me] = tile[3 - me] * factor[0] + BIAS;
    }";
    let source = Source::opencl(text, "run")
        .options(["-DBIAS=100"])
        .shared_bytes(16);
    let (mut x, factor) = (
        Array::from_slice(device, 1028, &Vec::from_iter(0..1028))?,
        Array::full(device, 1, 2)?,
    );
    unsafe { source.bind((x.slice_mut(1024..), &factor)) }.launch(4)?;
    assert_eq!(x.to_vec()?[1023..], [1023, 2154, 2152, 2150, 2148]);
    let error = unsafe { source.bind((&mut x, &factor)) }
        .group_size(2)
        .launch(4)
        .unwrap_err();
    assert!(
        error.to_string().contains("declares a group of 4"),
        "{error}"
    );
    Ok(())
}

fn wgsl_features(device: &Device) -> Result<()> {
    let text = "@group(0) @binding(0) var<storage, read_write> x: array<real>;
    override step: u32 = 1;
    @compute @workgroup_size(8)
    fn run(@builtin(global_invocation_id) id: vec3u) {
        if id.x < arrayLength(&x) { x[id.x] = real(arrayLength(&x) * step); }
    }";
    let source = Source::wgsl(text, "run")
        .param("real", ["f32"])
        .param("step", [10]);
    let mut x = Array::<f32>::zeros(device, 21)?;
    unsafe { source.bind(&mut x) }.launch(21)?;
    assert_eq!(x.to_vec()?, [210.0; 21]);
    // Neither refusal costs the device its queue.
    assert!(
        unsafe { source.bind((x.slice_mut(1..),)) }
            .launch(20)
            .is_err()
    );
    assert!(
        unsafe { source.bind(&mut x) }
            .group_size(16)
            .launch(21)
            .is_err()
    );
    Ok(())
}
