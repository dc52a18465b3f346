//! Real jobs, on the first OpenCL device.

use serde_json::json;
use wavelaunch::{Array, Device, DeviceKind, Source};

use crate::folder::{Folder, fails};

crate::cases!(
    a_job_runs_and_its_winner_loads,
    t1_jobs_run,
    more_ranks_than_devices,
    a_failed_trial_does_not_cost_a_large_reference
);

/// These take down a process, but could take down a real GPU that has a display.
pub const ON_THE_CPU: &[crate::Case] = &[("a_crash_and_a_hang_cost_a_trial_each", crash_and_hang)];

pub fn is_on_the_cpu() -> bool {
    Device::open("opencl").is_ok_and(|device| device.info().kind == DeviceKind::Emulated)
}

const SCALE: &str = "__kernel void scale(__global float *y, __global const float *x, int w) {
    int row = get_global_id(1);
    for (int k = 0; k < tile; k++) {
        int column = get_global_id(0) * tile + k;
        if (column < w && (tile != 3 || k < 2)) y[row * w + column] += 2 * x[row * w + column];
    }
}";

fn more_ranks_than_devices() {
    let folder = Folder::new();
    folder.write("one.cl", "__kernel void one(__global int *y) { y[0] = 1; }");
    let job = r#"[kernel]
file = "one.cl"
name = "one"
range = [1]
args = [{ type = "i32", shape = [1] }]
[params]
a = [1]
"#;
    folder.write("job.toml", job);
    for variable in ["PMI_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"] {
        let mut command = folder.command("tune job.toml");
        fails(
            command.env(variable, "99"),
            &["rank 99", "--device opencl:0"],
        );
    }
    let mut command = folder.command("tune job.toml");
    command.envs([("SLURM_LOCALID", "99"), ("SLURM_GPUS_PER_TASK", "a100:16")]);
    assert!(command.output().unwrap().status.success());
    let mut command = folder.command("tune job.toml --device opencl:0");
    assert!(
        command
            .env("PMI_LOCAL_RANK", "99")
            .output()
            .unwrap()
            .status
            .success()
    );
}

fn a_job_runs_and_its_winner_loads() {
    let folder = Folder::new();
    let ramp = |step: f32| (0..600_u16).flat_map(move |n| (f32::from(n) * step).to_le_bytes());
    folder.npy("in.npy", ["<f4", "False", "(6, 100)"], ramp(1.0));
    folder.npy("out.npy", ["<f4", "False", "(6, 100)"], ramp(2.0));
    folder.write("scale.cl", SCALE);
    let job = r#"[kernel]
file = "scale.cl"
name = "scale"
range = [6, 100]
group_size = ["1", "block_size_x"]
per_item = ["1", "tile"]
require = ["block_size_x * tile <= 48", "tile < 4 or ProblemSize[1] < 10"]
args = [{ type = "f32", shape = [6, 100], answer = "out.npy" }, { file = "in.npy" }, { type = "i32", value = 100 }]
[params]
block_size_x = [8, 16]
tile = [1, 3, 4]
[tuner]
metrics = { tiles = "tile * 1.0" }
maximize = "tiles"
"#;
    folder.write("job.toml", job);
    let result = folder.json("tune job.toml --save tuned.json");
    assert_eq!(result["trials"], 5);
    assert_eq!(result["failures"], json!({"wrong_result": 2}));
    assert_eq!(
        result["best"]["params"],
        json!({"block_size_x": 8, "tile": 4})
    );
    assert!(result["best"]["seconds"].as_f64().unwrap() > 0.0);

    let source = Source::opencl(SCALE, "scale")
        .param("block_size_x", [8, 16])
        .param("tile", [1, 3, 4]);
    let source = source
        .group_size(["1", "block_size_x"])
        .per_item(["1", "tile"]);
    let device = Device::open("opencl").unwrap();
    let x = Array::full(&device, [10, 100], 1.0f32).unwrap();
    let mut y = Array::full(&device, [10, 100], 0.0f32).unwrap();
    // SAFETY: the kernel takes these arguments, and stays inside them.
    let mut launch = unsafe { source.bind((&mut y, &x, 100)) };
    assert_eq!(launch.plan([6, 100]).unwrap().group_count(), [6, 13]);
    device.load_tuning(&folder.read("tuned.json")).unwrap();
    assert_eq!(launch.plan([6, 100]).unwrap().group_count(), [6, 4]);
    // The job's restriction goes with its winner.
    assert_eq!(launch.plan([9, 100]).unwrap().group_count(), [9, 4]);
    assert_eq!(launch.plan([10, 100]).unwrap().group_count(), [10, 13]);
}

fn t1_jobs_run() {
    let folder = Folder::new();
    let source = "#include \"seven.h\"
__kernel void fill(__global int *y, int n) {
    for (int k = 0; k < TILE; k++) if (get_global_id(0) * TILE + k < n) y[get_global_id(0) * TILE + k] = SEVEN;
    if (get_num_groups(0) != 64 / (8 * TILE)) y[0] = 0;
}";
    folder.write("src/fill.cl", source);
    folder.write("src/seven.h", "#define SEVEN 7\n");
    let sizes = [
        r#""ProblemSize": 64, "GridDivX": ["8", "TILE"], "GlobalSize": {"X": "1"}"#,
        r#""GlobalSizeType": "OpenCL", "GlobalSize": {"X": "64 // TILE"}"#,
    ];
    for size in sizes {
        let job = r#"{"ConfigurationSpace": {"TuningParameters": [{"Name": "TILE", "Type": "int", "Values": "[1, 2, 4]"}]},
"Budget": [{"Type": "ConfigurationCount", "BudgetValue": 2}],
"KernelSpecification": {"Language": "OpenCL", "KernelName": "fill", "KernelFile": "src/fill.cl", "LocalSize": {"X": "8"}, SIZE,
"Arguments": [{"Name": "y", "Type": "int32", "MemoryType": "Vector", "Size": 64, "FillType": "Constant", "FillValue": 0},
    {"Type": "int32", "MemoryType": "Scalar", "FillValue": 64}],
"ReferenceArguments": [{"Name": "sevens", "TargetName": "y", "FillType": "Constant", "FillValue": 7}]}}"#;
        folder.write("job.json", job.replace("SIZE", size));
        let result = folder.json("tune job.json");
        assert_eq!(
            (&result["trials"], &result["failures"]),
            (&json!(2), &json!({}))
        );
    }
}

/// The first trial's large output passes, and then its small one fails. The second repeats the large
/// one, which must still become the reference that the third is held to.
fn a_failed_trial_does_not_cost_a_large_reference() {
    let folder = Folder::new();
    let source = "__kernel void k(__global int *large, __global int *small) {
    large[get_global_id(0)] = way == 2 ? 8 : 7;
    small[0] = way != 0;
}";
    folder.write("k.cl", source);
    let job = "[kernel]\nfile = 'k.cl'\nname = 'k'\nrange = 8\ngroup_size = 8
args = [{ type = 'i32', shape = '2**18', output = true }, { type = 'i32', shape = 1, answer = 1 }]
[params]\nway = [0, 1, 2]";
    folder.write("job.toml", job);
    let result = folder.json("tune job.toml");
    assert_eq!(result["failures"], json!({"wrong_result": 2}));
    assert_eq!(result["best"]["params"]["way"], 1);
}

fn crash_and_hang() {
    let folder = Folder::new();
    let source = "__kernel void k(volatile __global int *y, long far) {
    y[get_global_id(0)] = mode == 4 ? 2 : 1;
    if (mode == 1) y[far] = 1;
    if (mode == 2) while (y[0] >= 0) y[1] = 1;
#if mode == 3
    not a statement
#endif
}";
    folder.write("k.cl", source);
    let job = "[kernel]\nfile = 'k.cl'\nname = 'k'\nrange = 8\ngroup_size = 8
args = [{ type = 'i32', shape = 8 }, { type = 'i64', value = '2**55' }]
[params]\nmode = 'range(6)'\n[tuner]\ntimeout = 10\nstrategy = 'brute_force'";
    folder.write("job.toml", job);
    let result = folder.json("tune job.toml --csv out.csv");
    assert_eq!(result["trials"], 6);
    assert_eq!(
        result["failures"],
        json!({"crashed": 1, "hung": 1, "did_not_compile": 1, "wrong_result": 1})
    );
    assert!(
        folder.read("out.csv").contains("k.cl:6"),
        "{}",
        folder.read("out.csv")
    );
}
