//! Random jobs with a fault of each kind planted in them. The objective favours the faults.

use serde_json::json;
use wavelaunch_search::Rng;

use crate::folder::Folder;

crate::cases!(no_fault_wins_in_c);

crate::cases!(ON_OPENCL: no_fault_wins_in_opencl);

fn no_fault_wins_in_c() {
    (0..40).for_each(|seed| no_fault_wins(seed, false));
}

/// OpenCL C 1.2 has no variable that outlives a launch, so there a state cannot go stale.
fn no_fault_wins_in_opencl() {
    (40..44).for_each(|seed| no_fault_wins(seed, true));
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.below(choices.len())]
}

fn no_fault_wins(seed: u64, is_opencl: bool) {
    let rng = &mut Rng::new(seed);
    let (ty, c_type) = pick(
        rng,
        &[
            ("f32", "float"),
            ("f64", "double"),
            ("i32", "int"),
            ("i16", "short"),
        ],
    );
    // The largest are compared on the device.
    let n = 2 + pick(rng, &[0, 100, 5000, 300_000]) + rng.below(60);
    let [missed, spoiled] = [(); 2].map(|()| rng.below(n));
    let (stray, calls) = (
        pick(rng, &[-1, -9, n as i64, n as i64 + 200]),
        1 + rng.below(4),
    );
    let stray = format!(
        "{}[{stray}] {}",
        pick(rng, &["x", "y"]),
        pick(rng, &["= 0", "+= 1", "*= 2"])
    );
    // The result, and what the job says of `y`. The last two start as all or half of their results.
    let (value, output) = pick(
        rng,
        &[
            ("x[i] + 1", ""),
            ("x[i] + 1", ", fill = 'random', output = true"),
            ("y[i] + x[i] + 1", ", fill = 'random'"),
            ("5", ", answer = 5"),
            ("5", ", fill = 5, answer = 5"),
            ("i % 2 * 3.0f", ", fill = 3"),
        ],
    );
    let input = pick(rng, &["", ", read_only = true"]);
    let work = format!("if (fault != 1 || i != {missed}) y[i] = {value};");
    let after = format!("if (fault == 2) {stray};\nif (fault == 3) x[{spoiled}] += 1;");
    let (file, source, range, faults) = match is_opencl {
        true => (
            "k.cl",
            format!(
                "__kernel void k(__global {c_type} *y, __global {c_type} *x) {{
                for (int i = 0; i < {n}; i++) {work}\n{after}\n}}"
            ),
            "range = 1\ngroup_size = 1",
            3,
        ),
        false => (
            "k.c",
            format!(
                "void k({c_type} *y, {c_type} *x) {{\nstatic int calls;
                if (fault == 4 && ++calls > {calls}) return;
                for (int i = 0; i < {n}; i++) {work}\n{after}\n}}"
            ),
            "",
            4,
        ),
    };
    // With an answer, the default need not be right.
    let mut values: Vec<usize> = (0..=faults).collect();
    let first = usize::from(!output.contains("answer"));
    for index in first..values.len() {
        values.swap(index, first + rng.below(index + 1 - first));
    }
    // Nothing but `read_only` tells a default that spoils its input from one that is meant to.
    let input = if values[0] == 0 {
        input
    } else {
        ", read_only = true"
    };
    let job = format!(
        "[kernel]\nfile = '{file}'\nname = 'k'\n{range}
args = [{{ type = '{ty}', shape = {n}{output} }}, {{ type = '{ty}', shape = {n}, fill = 'random'{input} }}]
[params]\nfault = {values:?}\n[tuner]\nmetrics = {{ score = 'fault' }}\nmaximize = 'score'"
    );
    let folder = Folder::new();
    folder.write(file, &source);
    folder.write("job.toml", &job);
    let strategy = pick(rng, &["brute_force", "random", "gaussian_process"]);
    let result = folder.json(&format!(
        "tune job.toml --strategy {strategy} --seed {seed}"
    ));
    assert_eq!(
        (&result["best"]["params"], &result["failures"]),
        (&json!({"fault": 0}), &json!({"wrong_result": faults})),
        "seed {seed}, by {strategy}:\n{source}\n{job}"
    );
}
