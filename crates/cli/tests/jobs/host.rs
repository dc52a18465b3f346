//! Jobs on C functions. Most give their own time, so that the winner is certain.

use serde_json::json;

use crate::folder::Folder;

crate::cases!(
    a_finalist_in_a_new_worker_gets_fresh_data,
    each_failure_costs_one_trial,
    a_stopped_worker_blames_no_configuration,
    an_edit_starts_afresh,
    shards_merge,
    an_array_task_is_run_again,
    openmp_and_openacc_are_switched_on,
    npy_files_have_any_order,
    windows_files_work,
    files_may_be_utf16,
    a_faulting_default_is_an_error,
    a_default_that_does_not_compile_has_a_stand_in,
    another_default_starts_afresh,
    a_file_in_the_options_is_part_of_the_kernel,
    a_header_is_followed_however_it_is_named,
    a_library_is_part_of_the_kernel,
    the_options_folders_come_before_the_kernels,
    shards_of_other_metrics_do_not_merge,
    the_winners_header_defines_what_was_tuned,
    a_longer_timeout_retries_hangs,
    a_function_may_have_a_name_from_libc,
    each_t1_reference_has_its_own_threshold,
);

const DOUBLE: &str = "float twice(float *y, int n) {
    for (int i = 0; i < n; i++) y[i] *= 2;
    BODY
    return (a - 3) * (a - 3) + b;
}";

pub fn job(body: &str, params: &str) -> Folder {
    let folder = Folder::new();
    folder.write(
        "k.c",
        format!(
            "#include <stdio.h>\n#include <stdlib.h>\n{}",
            DOUBLE.replace("BODY", body)
        ),
    );
    let job = r#"[kernel]
file = "k.c"
name = "twice"
returns_time = true
args = [{ type = "f32", shape = [8], fill = "random" }, { type = "i32", value = 8 }]
[params]
"#;
    folder.write("job.toml", format!("{job}{params}\n"));
    folder
}

fn each_failure_costs_one_trial() {
    // The last is wrong too, which only a new worker that has the reference again can tell.
    let body = r#"printf("no newline"); fflush(stdout);
    if (a == 2) { fputs("last words", stderr); abort(); }
    if (a == 4) for (;;) *(volatile float *)y = 0;
#if a == 5
#error no five
#endif
    if (a == 6) y[7] += 1;"#;
    let folder = job(
        body,
        "a = [1, 2, 6, 3, 4, 5, 7]\nb = 1\n[tuner]\ntimeout = 4",
    );
    let result = folder.json("tune job.toml --strategy brute_force --csv out.csv");
    assert_eq!(result["trials"], 7);
    assert_eq!(result["best"]["params"], json!({"a": 3, "b": 1}));
    assert_eq!(result["best"]["seconds"], 0.001);
    assert_eq!(
        result["failures"],
        json!({"crashed": 1, "hung": 1, "did_not_compile": 1, "wrong_result": 1})
    );
    let csv = folder.read("out.csv");
    for message in ["last words", "k.c:9", "at element 7"] {
        assert!(csv.contains(message), "{csv}");
    }
}

fn a_stopped_worker_blames_no_configuration() {
    let folder = job(
        "int raise(int); if (a == 2) raise(15);",
        "a = [1, 2]\nb = 1",
    );
    folder.refuses("tune job.toml", &["told to stop"]);
    assert_eq!(folder.read("job.trials.jsonl").lines().count(), 1 + 1);
}

fn an_edit_starts_afresh() {
    let folder = job("\n#include \"extra.h\"\n", "a = [3]\nb = [1]");
    let seconds = || folder.json("tune job.toml")["best"]["seconds"].clone();
    folder.write("extra.h", "return 2;");
    assert_eq!(seconds(), 0.002);
    folder.write("extra.h", "return 4;");
    assert_eq!(seconds(), 0.004);
    assert!(folder.read("job.trials.jsonl.old").contains("0.002"));
    folder.write("k.c", DOUBLE.replace("BODY", ""));
    assert_eq!(seconds(), 0.001);
    assert!(folder.read("job.trials.jsonl.old").contains("0.002"));
    assert!(folder.read("job.trials.jsonl.old2").contains("0.004"));
    folder.write(
        "job.toml",
        folder.read("job.toml").replace("a = [3]", "a = [3, 4]"),
    );
    assert!(
        folder
            .run("tune job.toml")
            .1
            .contains("resuming after 1 trials")
    );
    folder.refuses("tune job.toml --trials k.c", &["not a file of trials"]);
    assert_eq!(folder.read("k.c"), DOUBLE.replace("BODY", ""));
}

fn an_array_task_is_run_again() {
    let folder = job("", "a = [1, 2, 3]\nb = [1, 2]");
    let task = |[id, min, max, count]: [&str; 4]| {
        let names = ["ID", "MIN", "MAX", "COUNT"].map(|name| format!("SLURM_ARRAY_TASK_{name}"));
        let mut command = folder.command("tune job.toml");
        let output = command
            .envs(names.into_iter().zip([id, min, max, count]))
            .output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    task(["1", "1", "3", "3"]);
    for said in ["", "resuming after 2 trials"] {
        let again = task(["3", "3", "3", "1"]);
        assert!(
            again.contains("job.trials.2-of-3.jsonl") && again.contains(said),
            "{again}"
        );
    }
    assert!(!folder.path("job.trials.jsonl").exists());
}

fn shards_merge() {
    let folder = job("if (a == 2) y[0] = -1;", "a = [1, 2, 3, 4]\nb = [1, 2]");
    folder.run("tune job.toml --shard 0/3");
    for (rank, size, index) in [
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "1"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "2"),
    ] {
        let output = folder
            .command("tune job.toml")
            .env(rank, index)
            .env(size, "3")
            .output()
            .unwrap();
        assert!(
            folder
                .path(&format!("job.trials.{index}-of-3.jsonl"))
                .exists(),
            "{output:?}"
        );
    }
    let two = "merge job.trials.0-of-3.jsonl job.trials.1-of-3.jsonl";
    assert!(folder.run(two).1.contains("only 2 of 3 shards"));
    let result = folder.json(&format!(
        "{two} job.trials.2-of-3.jsonl -o job.trials.jsonl"
    ));
    assert_eq!(result["trials"], 8);
    assert_eq!(result["failures"], json!({"wrong_result": 2}));
    assert_eq!(result["best"]["params"], json!({"a": 3, "b": 1}));
    assert!(
        folder
            .run("tune job.toml")
            .1
            .contains("resuming after 8 trials")
    );

    folder.write("k.c", DOUBLE.replace("BODY", ""));
    folder.run("tune job.toml --shard 0/3");
    folder.refuses(two, &["cannot be merged", "another kernel"]);
    folder.refuses("tune job.toml --shard 3/3", &["count from 0"]);
}

fn openmp_and_openacc_are_switched_on() {
    // Apple's compiler has neither.
    let has = |flag: &str| {
        let mut compiler = std::process::Command::new("cc");
        let output = compiler.args([flag, "-E", "-x", "c", "/dev/null"]).output();
        output.unwrap().status.success()
    };
    let loops = [
        ("-fopenmp", "_OPENMP", "omp parallel for num_threads(a)"),
        ("-fopenacc", "_OPENACC", "acc parallel loop copy(y[0:n])"),
    ];
    for (flag, name, pragma) in loops {
        let folder = job("", "a = [1, 2]");
        let source = format!(
            "#ifndef {name}\n#error off\n#endif\nvoid twice(float *y, int n) {{\n#pragma {pragma}\nfor (int i = 0; i < n; i++) y[i] *= 2;\n}}"
        );
        folder.write("k.c", source);
        let job = folder.read("job.toml").replace("returns_time = true\n", "");
        folder.write(
            "job.toml",
            job.replace("fill = \"random\"", "fill = 1, answer = 2"),
        );
        if has(flag) {
            let result = folder.json("tune job.toml");
            assert_eq!(
                (&result["trials"], &result["failures"]),
                (&json!(2), &json!({}))
            );
        } else {
            folder.refuses("tune job.toml", &["did not compile"]);
        }
    }
}

fn npy_files_have_any_order() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "void add(short *y, const short *x) { for (int i = 0; i < 6; i++) y[i] = x[i] + a; }",
    );
    let big = [1_i16, 4, 2, 5, 3, 6]
        .into_iter()
        .flat_map(i16::to_be_bytes);
    folder.npy("x.npy", [">i2", "True", "(2, 3)"], big);
    folder.npy(
        "y.npy",
        ["<i2", "False", "(2, 3)"],
        (2..8).flat_map(i16::to_le_bytes),
    );
    let args = "args = [{ answer = 'y.npy' }, { file = 'x.npy', order = 'C' }]";
    folder.write(
        "job.toml",
        format!("[kernel]\nfile = 'k.c'\nname = 'add'\n{args}\n[params]\na = [0, 1]"),
    );
    let result = folder.json("tune job.toml");
    assert_eq!(result["best"]["params"]["a"], 1);
    assert_eq!(result["failures"], json!({"wrong_result": 1}));

    // NumPy reads these too: the host's byte order, and the long integers of Python 2.
    let native = (1..7).flat_map(i16::to_ne_bytes);
    folder.npy("x.npy", ["=i2", "False", "(2L, 3L)"], native);
    assert_eq!(folder.json("tune job.toml")["best"]["params"]["a"], 1);
}

fn windows_files_work() {
    let folder = job(
        "",
        "a = [2, 3]\nb = [1]\n[tuner]\nmetrics = { 'größe/s' = 'a / seconds' }\nminimize = 'größe/s'",
    );
    let windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    folder.write("задачи/核/ядро.c", windows(folder.read("k.c")));
    folder.write(
        "задачи/é.toml",
        windows(folder.read("job.toml").replace("\"k.c\"", "'核\\ядро.c'")),
    );
    assert_eq!(
        folder.json("tune задачи/é.toml")["best"]["metrics"],
        json!({"größe/s": 1000.0})
    );
}

fn files_may_be_utf16() {
    let folder = job("", "a = [2, 3]\nb = [1]");
    let marked = |name| format!("\u{feff}{}", folder.read(name));
    let (job, source) = (marked("job.toml"), marked("k.c"));
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let encode = |text: &str| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
        folder.write("job.toml", encode(&job));
        folder.write("k.c", encode(&source));
        assert_eq!(folder.json("tune job.toml")["failures"], json!({}));
    }
    folder.write("job.toml", b"[kernel]\n# caf\xe9\n");
    folder.refuses("tune job.toml", &["job.toml:2: this line is not UTF-8"]);
}

fn a_faulting_default_is_an_error() {
    let folder = job(
        "if (a == 3) abort();",
        "a = [1, 2, 3]\nb = 1\n[tuner]\ndefault = { a = 3 }",
    );
    // The second run finds the fault among its earlier trials.
    for _ in 0..2 {
        folder.refuses(
            "tune job.toml",
            &["the default configuration fails", "a=3, b=1: crashed"],
        );
    }
    folder.edit("job.toml", "fill = \"random\"", "fill = 1, answer = 2");
    assert_eq!(
        folder.json("tune job.toml")["failures"],
        json!({"crashed": 1})
    );
}

fn a_default_that_does_not_compile_has_a_stand_in() {
    let body = "if (a == 2) y[0] = -1;\n#if a == 3\n#error three\n#endif\n";
    let folder = job(body, "a = [3, 1, 2]\nb = 1");
    let (table, notes) = folder.run("tune job.toml");
    assert!(notes.contains("a=1, b=1 is the reference"), "{notes}");
    assert!(table.contains("1 wrong result, such as\n  a=2"), "{table}");
    folder.edit("job.toml", "[3, 1, 2]", "[3, 2, 1, 4]");
    folder.refuses("tune job.toml", &["no longer passes", "--fresh"]);
    folder.edit("job.toml", "b = 1", "b = 1\n[tuner]\ndefault = { a = 3 }");
    folder.refuses("tune job.toml", &["no default configuration runs", "three"]);
}

fn another_default_starts_afresh() {
    let folder = job(
        "if (a == 2) y[0] = -1;",
        "a = [1, 2]\nb = 1\n[tuner]\ndefault = { a = 2 }",
    );
    assert_eq!(folder.json("tune job.toml")["best"]["params"]["a"], 2);
    folder.edit("job.toml", "a = 2", "a = 1");
    assert_eq!(folder.json("tune job.toml")["best"]["params"]["a"], 1);
}

fn a_file_in_the_options_is_part_of_the_kernel() {
    let folder = job("return TIME;", "a = 1\nb = 1");
    folder.edit(
        "job.toml",
        "args =",
        "options = ['-include', 'time.h']\nargs =",
    );
    for time in [2, 4] {
        folder.write("time.h", format!("#define TIME {time}\n"));
        assert_eq!(
            folder.json("tune job.toml")["best"]["seconds"],
            f64::from(time) / 1e3
        );
    }
}

/// A job whose function returns `TIME`, after these lines.
fn timed_by(top: &str, options: &str, params: &str) -> Folder {
    let folder = job("return TIME;", &format!("a = 1\nb = 1\n{params}"));
    folder.edit("k.c", "float twice", &format!("{top}\nfloat twice"));
    folder.edit(
        "job.toml",
        "args =",
        &format!("options = {options}\nargs ="),
    );
    folder
}

fn milliseconds(folder: &Folder) -> f64 {
    let seconds = folder.json("tune job.toml")["best"]["seconds"].as_f64();
    (seconds.unwrap() * 1e3).round()
}

fn a_header_is_followed_however_it_is_named() {
    for (top, options, params) in [
        ("#include \"marked.h\"", "[]", ""),
        ("#define NAME \"t.h\"\n#include NAME", "[]", ""),
        ("#include NAME", "['-I.', '-DNAME=<t.h>']", ""),
        ("#include NAME", "[]", "NAME = ['\"t.h\"']"),
    ] {
        let folder = timed_by(top, options, params);
        folder.write("marked.h", "\u{feff}#include \"t.h\"\n");
        for time in [2.0, 4.0] {
            folder.write("t.h", format!("#define TIME {time}\n"));
            assert_eq!(milliseconds(&folder), time, "{top}");
        }
    }
}

fn a_library_is_part_of_the_kernel() {
    let folder = timed_by("extern int TIME;", "['-Llib', '-lt']", "");
    for time in [2.0, 4.0] {
        folder.write("lib/t.c", format!("int TIME = {time};"));
        let mut build = std::process::Command::new("sh");
        build.args(["-c", "cc -fPIC -c t.c && ar rcs libt.a t.o"]);
        let built = build.current_dir(folder.path("lib")).status().unwrap();
        assert!(built.success());
        assert_eq!(milliseconds(&folder), time);
    }
}

fn the_options_folders_come_before_the_kernels() {
    let folder = timed_by("#include <t.h>", "['-Iinclude']", "");
    folder.write("t.h", "#define TIME 9");
    for time in [2.0, 4.0] {
        folder.write("include/t.h", format!("#define TIME {time}\n"));
        assert_eq!(milliseconds(&folder), time);
    }
}

fn shards_of_other_metrics_do_not_merge() {
    let tuner = "[tuner]\nmetrics = { rate = '1 / time' }\nmaximize = 'rate'";
    let folder = job("", &format!("a = 'range(1, 7)'\nb = 1\n{tuner}"));
    folder.run("tune job.toml --shard 0/2");
    folder.edit("job.toml", "1 / time", "1000 / time");
    folder.run("tune job.toml --shard 1/2");
    let merge = "merge job.trials.0-of-2.jsonl job.trials.1-of-2.jsonl";
    folder.refuses(merge, &["other metrics"]);
    folder.run("tune job.toml --shard 0/2");
    assert_eq!(folder.json(merge)["best"]["metrics"]["rate"], 1000.0);
}

fn the_winners_header_defines_what_was_tuned() {
    let folder = timed_by("", "[]", "TIME = ['-1.5f + (1 << 2)', '1e+1f']");
    folder.run("tune job.toml --header winner.h");
    folder.edit("job.toml", "TIME = ", "unused = ");
    folder.edit("job.toml", "[]", "['-include', 'winner.h']");
    assert_eq!(folder.json("tune job.toml")["best"]["seconds"], 0.0025);
}

fn a_longer_timeout_retries_hangs() {
    let folder = job(
        "if (getenv(\"STALL\")) for (;;) *(volatile float *)y = 0;",
        "a = 1\nb = 1",
    );
    folder.edit("job.toml", "fill = \"random\"", "fill = 1, answer = 2");
    let mut stalled = folder.command("tune job.toml --timeout 0.1");
    assert_eq!(
        stalled.env("STALL", "1").output().unwrap().status.code(),
        Some(1)
    );
    folder.refuses("tune job.toml --timeout 0.1", &["resuming after 1", "hung"]);
    assert_eq!(folder.json("tune job.toml")["failures"], json!({}));
}

fn a_function_may_have_a_name_from_libc() {
    let folder = job("", "a = 3\nb = 1");
    folder.edit("k.c", "float twice", "__attribute__((noinline)) float step");
    folder.edit("job.toml", "twice", "step");
    assert_eq!(folder.json("tune job.toml")["best"]["seconds"], 0.001);
}

fn each_t1_reference_has_its_own_threshold() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "float k(float *x, float *y) { *x = 1 + a; *y = 5; return 2 - a; }",
    );
    let job = r#"{"ConfigurationSpace": {"TuningParameters": [{"Name": "a", "Values": "[0, 1]"}]},
"KernelSpecification": {"Language": "C", "KernelName": "k", "KernelFile": "k.c",
"Arguments": [{"Name": "x", "Type": "float", "MemoryType": "Vector", "Size": 1},
    {"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 1}],
"ReferenceArguments": [{"TargetName": "x", "FillType": "Constant", "FillValue": 1, "ValidationThreshold": 0.01},
    {"TargetName": "y", "FillType": "Constant", "FillValue": 1, "ValidationThreshold": 10}]}}"#;
    folder.write("job.json", job);
    let result = folder.json("tune job.json");
    assert_eq!(result["best"]["params"]["a"], 0);
    assert_eq!(result["failures"], json!({"wrong_result": 1}));
}

/// The default leaves `left` alone, and is all that the worker after the crash has verified.
fn a_finalist_in_a_new_worker_gets_fresh_data() {
    let folder = Folder::new();
    let source = "float run(int *y, int *left) {
    if (mode == 2) __builtin_trap();
    *y = 7;
    return mode == 0 ? 10 : (*left)-- > 0 ? 10.5 : 0.01;
}";
    folder.write("k.c", source);
    let job = "[kernel]\nfile = 'k.c'\nname = 'run'\nreturns_time = true
args = [{ type = 'i32', shape = 1 }, { type = 'i32', shape = 1, fill = 1, verify = false }]
[params]\nmode = [0, 1, 2]";
    folder.write("job.toml", job);
    assert_eq!(folder.json("tune job.toml")["best"]["params"]["mode"], 0);
}
