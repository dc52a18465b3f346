//! The command searches as the library does.

use serde_json::json;
use wavelaunch::{Array, Device, Source, Trial, Tuner};

use crate::folder::Folder;

crate::cases!(
    a_missing_write_shows,
    a_missing_write_shows_after_a_crash,
    a_missing_write_shows_after_resuming,
    a_flaky_first_trial_does_not_end_the_search,
    a_small_input_is_not_cleared,
    a_replay_gives_the_measured_sequence,
    a_kernel_need_not_bear_zeros,
    a_slow_start_is_corrected
);

pub const ON_OPENCL: &[crate::Case] = &[("a_seed_gives_one_sequence", a_seed_gives_one_sequence)];

/// The objective is worked out from the parameters, so that noise cannot steer the strategy.
fn a_seed_gives_one_sequence() {
    const TEXT: &str = "__kernel void k(__global int *y) { y[get_global_id(0)] = 1; }";
    let folder = Folder::new();
    folder.write("k.cl", TEXT);
    let job = "[kernel]\nfile = 'k.cl'\nname = 'k'\nrange = 128\ngroup_size = 'side'
args = [{ type = 'i32', shape = 128 }]
[params]\nside = [16, 32, 64]\nx = 'range(20)'
[tuner]\nmetrics = { cost = '1 + (x - 13) ** 2 + side' }\nminimize = 'cost'\nmax_trials = 24";
    folder.write("job.toml", job);
    let command = |seed: u64, cores: Option<&str>| {
        let arguments = format!("tune job.toml --fresh --seed {seed} --csv out.csv");
        let mut command = match cores {
            Some(cores) => folder.on_cores(cores, &arguments),
            None => folder.command(&arguments),
        };
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let table = folder.read("out.csv");
        let rows = table.lines().skip(1).map(|row| {
            let mut cells = row.split(',').map(|cell| cell.parse::<i64>().unwrap());
            [cells.next().unwrap(), cells.next().unwrap()]
        });
        rows.collect::<Vec<_>>()
    };

    let values = |trial: &Trial| ["side", "x"].map(|p| trial.param(p).unwrap().as_int().unwrap());
    let cost = move |trial: &Trial| {
        let [side, x] = values(trial);
        (1 + (x - 13).pow(2) + side) as f64
    };
    let library = |seed: u64| {
        let source = Source::opencl(TEXT, "k").group_size(["side"]);
        let source = source.param("side", [16, 32, 64]).param("x", 0..20);
        let mut y = Array::<i32>::zeros(&Device::open("opencl").unwrap(), 128).unwrap();
        let tuner = Tuner::new().metric("cost", cost).minimize("cost");
        // SAFETY: the kernel takes this array, and stays inside it.
        let launch = unsafe { source.bind(&mut y) };
        let report = tuner.max_trials(24).seed(seed).run(launch, 128).unwrap();
        report.trials().iter().map(values).collect::<Vec<_>>()
    };

    let sequence = library(7);
    assert_eq!(sequence.len(), 24);
    assert_ne!(library(8), sequence);
    assert_eq!(command(7, None), sequence);
    if cfg!(target_os = "linux") {
        assert_eq!(command(7, Some(&first_core())), sequence);
    }
}

/// One that this process may run on.
fn first_core() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let list = status.split_once("Cpus_allowed_list:").unwrap().1.trim();
    list.chars().take_while(char::is_ascii_digit).collect()
}

fn host_job(function: &str, args: &str, values: &str) -> Folder {
    let folder = Folder::new();
    folder.write("k.c", function);
    let kernel = "[kernel]\nfile = 'k.c'\nname = 'k'\nreturns_time = true";
    let job = format!("{kernel}\nargs = [{args}]\n[params]\na = {values}");
    folder.write("job.toml", job);
    folder
}

/// The output starts as its own answer.
fn a_missing_write_shows() {
    let result = host_job(FILL, FILLED, "[4, 3]").json("tune job.toml");
    assert_eq!(result["failures"], json!({"wrong_result": 1}));
    assert_eq!(result["best"]["params"]["a"], 4);
}

/// Writes `a` of its 4 elements, and crashes if that is none.
const FILL: &str = "void abort(void);
float k(int *y) { if (!a) abort(); for (int i = 0; i < a; i++) y[i] = 5; return a; }";
const FILLED: &str = "{ type = 'i32', shape = 4, fill = 5, answer = 5 }";

fn a_missing_write_shows_after_a_crash() {
    let result = host_job(FILL, FILLED, "[4, 0, 3]").json("tune job.toml");
    assert_eq!(result["failures"], json!({"crashed": 1, "wrong_result": 1}));
    assert_eq!(result["best"]["params"]["a"], 4);
}

fn a_missing_write_shows_after_resuming() {
    let folder = host_job(FILL, FILLED, "[4]");
    folder.run("tune job.toml");
    folder.edit("job.toml", "a = [4]", "a = [4, 3]");
    let result = folder.json("tune job.toml");
    assert_eq!(result["failures"], json!({"wrong_result": 1}));
    assert_eq!(result["best"]["params"]["a"], 4);
}

/// The first configuration passes once, and crashes ever after, in each new worker too.
fn a_flaky_first_trial_does_not_end_the_search() {
    let function = r#"#include <stdio.h>
#include <stdlib.h>
float k(int *y) {
    if (a == 1 && !fopen("ran", "wx")) abort();
    *y = 5;
    return a;
}"#;
    let args = "{ type = 'i32', shape = 1, answer = 5 }";
    let result = host_job(function, args, "[1, 2]").json("tune job.toml");
    assert_eq!(result["failures"], json!({"crashed": 1}));
    assert_eq!(result["best"]["params"]["a"], 2);
}

/// `x` is within the tolerance of zero, on which every configuration would be right.
fn a_small_input_is_not_cleared() {
    let function = "float k(float *y, float *x) { *y = *x * a; return 1.0 / a; }";
    let args = "{ type = 'f32', shape = 1 }, { type = 'f32', shape = 1, fill = 0.001 }";
    let folder = host_job(function, args, "[2, 1000]\n[tuner]\natol = 0.01");
    let result = folder.json("tune job.toml");
    assert_eq!(result["failures"], json!({"wrong_result": 1}));
    assert_eq!(result["best"]["params"]["a"], 2);
}

/// `x` is not marked as an input, so it looks like an output that starts as its result.
fn a_kernel_need_not_bear_zeros() {
    let function = "void abort(void);
float k(int *y, int *x) { if (!*x) abort(); *y = a < 3 ? 12 / *x : 0; return a; }";
    let args = "{ type = 'i32', shape = 1 }, { type = 'i32', shape = 1, fill = 4 }";
    let folder = host_job(function, args, "[2, 1, 3]");
    let result = folder.json("tune job.toml");
    assert_eq!(result["failures"], json!({"wrong_result": 1}));
    assert_eq!(result["best"]["params"]["a"], 1);
}

/// The first trial's 10 calls seem too slow for it to be a finalist.
fn a_slow_start_is_corrected() {
    let function = "float k(int *y) {
    static int calls;
    *y = 1;
    return a == 1 ? (++calls <= 10 ? 1.8 : 0.9) : 1;
}";
    let folder = host_job(function, "{ type = 'i32', shape = 1 }", "[1, 2]");
    assert_eq!(folder.json("tune job.toml")["best"]["params"]["a"], 1);
}

fn a_replay_gives_the_measured_sequence() {
    let function = "float k(int *y) { *y = 5; return 1 + (a - 21) * (a - 21); }";
    let args = "{ type = 'i32', shape = 1, answer = 5 }";
    let folder = host_job(function, args, "'range(30)'");
    folder.run("tune job.toml --trials all.jsonl");
    let sequence = |arguments: &str| {
        folder.run(&format!("tune {arguments} --max-trials 24 --csv out.csv"));
        let table = folder.read("out.csv");
        let rows = table.lines().skip(1);
        Vec::from_iter(rows.map(|row| row.split(',').next().unwrap().to_owned()))
    };
    let measured = sequence("job.toml --seed 3");
    assert_eq!(measured.len(), 24);
    assert_eq!(sequence("--replay all.jsonl --seed 3"), measured);
    assert_ne!(sequence("--replay all.jsonl --seed 4"), measured);
}
