//! Real jobs in CUDA and WGSL.

use serde_json::{Value, json};

use crate::folder::Folder;

pub const ON_CUDA: &[crate::Case] = &[
    ("constant_and_shared_memory", constant_and_shared_memory),
    ("energy_is_an_objective", energy_is_an_objective),
    (
        "an_illegal_address_costs_one_trial",
        an_illegal_address_costs_one_trial,
    ),
    ("a_t1_job_runs", a_t1_job_runs),
];

pub const ON_WGPU: &[crate::Case] = &[("a_job_runs", a_wgsl_job_runs)];

fn job(file: &str, source: &str, rest: &str) -> Folder {
    let folder = Folder::new();
    folder.write(file, source);
    folder.write(
        "job.toml",
        format!("[kernel]\nfile = '{file}'\nname = 'run'\n{rest}"),
    );
    folder
}

#[track_caller]
fn assert_counts(result: &Value, trials: usize, failures: Value) {
    let found = (&result["trials"], &result["failures"]);
    assert_eq!(found, (&json!(trials), &failures), "{result}");
}

fn constant_and_shared_memory() {
    let source = "__constant__ float weights[2];
template <int SIZE> __global__ void run(float* y, const float* x, const float* copy) {
    extern __shared__ float tile[];
    int i = blockIdx.x * SIZE + threadIdx.x;
    tile[threadIdx.x * spread] = x[i];
    __syncthreads();
    y[i] = tile[(SIZE - 1 - threadIdx.x) * spread] * weights[1] + copy[0];
}";
    // With a spread of 56, a group of 256 needs more than the 48 KiB that a kernel gets unasked.
    let rest = "range = 4096
shared_bytes = '4 * block_size_x * spread'
args = [{ type = 'f32', shape = 4096, answer = 9 }, { type = 'f32', shape = 4096, fill = 2, read_only = true },
    { type = 'f32', shape = 2, fill = 3, constant = 'weights', read_only = true }]
[params]\nblock_size_x = [64, 256]\nspread = [1, 56, 4096]";
    let folder = job("k.cu", source, rest);
    folder.edit("job.toml", "'run'", "'run<block_size_x>'");
    let result = folder.json("tune job.toml --save tuned.json");
    assert_counts(&result, 6, json!({"did_not_launch": 2}));
    assert!(folder.read("tuned.json").contains("\"cuda\""));
}

fn energy_is_an_objective() {
    let source = "__global__ void run(float* y) {
    float sum = 0;
    for (int k = 0; k < rounds; k++) sum += __sinf(threadIdx.x + k);
    y[blockIdx.x * blockDim.x + threadIdx.x] = sum > 1e9f ? 0 : 1;
}";
    let rest = "range = '2**22'\ngroup_size = 256
args = [{ type = 'f32', shape = '2**22', answer = 1 }]
[params]\nrounds = [2000, 100]
[tuner]\nobserve = ['registers', 'temperature']\nminimize = 'energy'\nmetrics = { 'mJ' = '1000 * energy' }";
    let result = job("k.cu", source, rest).json("tune job.toml");
    assert_counts(&result, 2, json!({}));
    let best = &result["best"];
    let [power, seconds, energy] =
        ["power", "seconds", "energy"].map(|key| best[key].as_f64().unwrap());
    assert_eq!(best["params"]["rounds"], 100);
    assert!(
        (1.0..2000.0).contains(&power) && energy == power * seconds,
        "{best}"
    );
    assert_eq!(best["metrics"]["mJ"], 1000.0 * energy);
    for name in ["registers", "temperature"] {
        assert!(
            (4.0..128.0).contains(&best["metrics"][name].as_f64().unwrap()),
            "{best}"
        );
    }
}

/// The last is wrong, which a new context can tell only if it has the reference again.
fn an_illegal_address_costs_one_trial() {
    let source = "__global__ void run(int* y, long long far) {
    y[threadIdx.x + (way == 1 ? far : 0)] = way == 3 ? 2 : 1;
}";
    let rest = "range = 32\ngroup_size = 32
args = [{ type = 'i32', shape = 32 }, { type = 'i64', value = '2**42' }]
[params]\nway = [0, 1, 2, 3]\n[tuner]\nstrategy = 'brute_force'";
    let folder = job("k.cu", source, rest);
    let result = folder.json("tune job.toml --csv out.csv");
    assert_counts(&result, 4, json!({"crashed": 1, "wrong_result": 1}));
    let csv = folder.read("out.csv");
    assert!(csv.to_lowercase().contains("illegal"), "{csv}");
}

fn a_t1_job_runs() {
    let folder = Folder::new();
    let source = "__constant__ float gain[1];
__global__ void scale(float* y, const float* x, int n) {
    #pragma unroll loop_unroll_factor_k
    for (int k = 0; k < tile; k++) {
        int i = (blockIdx.x * tile + k) * block_size_x + threadIdx.x;
        if (i < n) y[i] = gain[0] * x[i];
    }
}";
    folder.write("scale.cu", source);
    let job = r#"{"General": {"FormatVersion": 1},
"ConfigurationSpace": {"TuningParameters": [
    {"Name": "block_size_x", "Type": "int", "Values": "[2**i for i in range(6, 9)]", "Default": 128},
    {"Name": "tile", "Type": "int", "Values": "[1, 3]", "Default": 1},
    {"Name": "loop_unroll_factor_k", "Type": "int", "Values": "[0, 3]", "Default": 0}],
  "Conditions": [{"Expression": "loop_unroll_factor_k <= tile", "Parameters": []}]},
"KernelSpecification": {"Language": "CUDA", "KernelName": "scale", "KernelFile": "scale.cu",
  "CompilerOptions": ["-std=c++11"], "LocalSize": {"X": "block_size_x"},
  "ProblemSize": [100000], "GridDivX": ["block_size_x", "tile"],
  "Arguments": [{"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0]", "Output": 1},
    {"Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0]", "FillType": "Constant", "FillValue": 2},
    {"Name": "gain", "Type": "float", "MemoryType": "Symbol", "Size": 1, "FillType": "Constant", "FillValue": 4},
    {"Type": "int32", "MemoryType": "Scalar", "FillValue": 100000}],
  "ReferenceArguments": [{"TargetName": "y", "FillType": "Constant", "FillValue": 8}]}}"#;
    folder.write("job.json", job);
    assert_counts(&folder.json("tune job.json"), 9, json!({}));
}

fn a_wgsl_job_runs() {
    let source = "struct Values { gain: f32, n: u32 }
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<uniform> values: Values;
const_assert tile != 5;
@compute @workgroup_size(block_size_x)
fn run(@builtin(global_invocation_id) id: vec3u) {
    for (var k = 0u; k < min(tile, 2u); k++) {
        let i = id.x * tile + k;
        if i < values.n { y[i] += values.gain * x[i]; }
    }
}";
    let rest = "range = 1001\nper_item = 'tile'
args = [{ type = 'f32', shape = 1001, fill = 1, answer = 7 }, { type = 'f32', shape = 1001, fill = 2, read_only = true },
    { type = 'f32', value = 3 }, { type = 'u32', value = 1001 }]
[params]\nblock_size_x = [32, 64]\ntile = [1, 2, 3, 5]";
    let result = job("k.wgsl", source, rest).json("tune job.toml");
    assert_counts(&result, 8, json!({"did_not_compile": 2, "wrong_result": 2}));
    assert!(result["best"]["seconds"].as_f64().unwrap() > 0.0);
}
