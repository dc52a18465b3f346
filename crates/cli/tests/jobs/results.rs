//! Replaying results, and writing them in each format.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::folder::Folder;

crate::cases!(
    a_replay_follows_its_options,
    each_format_reads_back,
    an_impossible_time_never_wins,
    a_metric_does_not_pass_for_the_time,
    text_stays_text,
    a_header_picks_its_target,
    two_outputs_need_two_names,
    a_name_does_not_decide_the_format,
    a_journals_keys_may_be_in_any_order,
    a_failure_shows_in_a_caches_objective
);

/// A cache that Kernel Tuner left open, of 200 configurations whose best is x = 7 and y = 3.
fn recorded() -> Folder {
    let mut text = r#"{"device_name": "GPU 1", "kernel_name": "k", "problem_size": [64, 32],
"tune_params_keys": ["y", "x"], "tune_params": {"y": [], "x": []}, "objective": "time", "cache": {"#
        .to_owned();
    for (y, x) in (0..10_i32).flat_map(|y| (0..20_i32).map(move |x| (y, x))) {
        let result = match (x + 2 * y) % 7 {
            0 => r#""time": "CompilationFailedConfig""#.to_owned(),
            1 => r#""__error__": "RuntimeFailedConfig""#.to_owned(),
            _ => format!(
                r#""time": {}, "area": {}"#,
                2 + (x - 7).pow(2) + (y - 3).pow(2),
                x * y
            ),
        };
        text += &format!("\n\"{y},{x}\": {{\"y\": {y}, \"x\": {x}, {result}}},");
    }
    let (folder, mut packed) = (
        Folder::new(),
        GzEncoder::new(Vec::new(), Compression::fast()),
    );
    packed.write_all(text.as_bytes()).unwrap();
    folder.write("space.json.gz", packed.finish().unwrap());
    folder
}

fn a_replay_follows_its_options() {
    let folder = recorded();
    let result = folder.json("tune --replay space.json.gz --max-trials 50 --seed 1");
    assert_eq!(result["trials"], 50);
    let [x, y] = ["x", "y"].map(|name| result["best"]["params"][name].as_f64().unwrap());
    assert_eq!(
        result["best"]["seconds"],
        (2.0 + (x - 7.0).powi(2) + (y - 3.0).powi(2)) / 1e3
    );
    let result = folder.json("tune --replay space.json.gz");
    assert_eq!(result["trials"], 200);
    assert_eq!(result["best"]["params"], json!({"x": 7, "y": 3}));
    assert_eq!(result["best"]["seconds"], 0.002);
    let order = |options: &str| {
        folder.run(&format!(
            "tune --replay space.json.gz --max-trials 20 --csv out.csv {options}"
        ));
        folder.read("out.csv")
    };
    assert_eq!(order("--seed 1"), order("--seed 1"));
    assert_ne!(order("--seed 1"), order("--seed 2"));
    assert_ne!(order("--seed 1"), order("--seed 1 --strategy genetic"));
    let largest = folder.json("tune --replay space.json.gz --maximize area");
    assert_eq!(largest["best"]["params"], json!({"x": 19, "y": 9}));
    let warm = folder.json("tune --replay space.json.gz --max-trials 1 --warm-start space.json.gz");
    assert_eq!(warm["best"]["seconds"], 0.002);
    let front = folder.json("tune --replay space.json.gz --minimize seconds --maximize area");
    assert_eq!(front["pareto_front"][0]["params"], result["best"]["params"]);
    folder.refuses(
        "tune --replay space.json.gz --strategy best",
        &["brute_force"],
    );
    folder.refuses(
        "tune --replay space.json.gz --minimize energy",
        &["seconds, area"],
    );
}

/// A report of one trial with these keys, and a file of trials with the same.
fn own_formats(keys: Value) -> [String; 2] {
    let mut trial = keys;
    trial["params"] = json!({"x": 1});
    let mut report = json!({
        "kernel": "k", "device": "d", "range": [], "arrays": [], "integers": [], "require": [],
        "params": {"x": [1]},
        "objectives": [{"name": "seconds", "maximize": false}],
    });
    let head = format!(
        r#"{{"format": "wavelaunch-trials", "version": 1, "job": "", "timeout": 1, "report": {report}}}"#
    );
    report["trials"] = json!([trial]);
    let whole = json!({"format": "wavelaunch-report", "version": 1, "report": report});
    [whole.to_string(), format!("{head}\n{trial}\n")]
}

fn an_impossible_time_never_wins() {
    let folder = Folder::new();
    for (seconds, words) in [
        (json!(null), "neither"),
        (json!(-1), "-1.0 seconds is not a possible time"),
        (json!(1e308), "not a possible time"),
    ] {
        let t4 = json!({"metadata": {"timeunit": "s"}, "results": [{
            "configuration": {"x": 1}, "times": {"runtimes": [seconds]},
            "invalidity": "correct", "correctness": 1,
        }]});
        let [report, trials] = own_formats(json!({"seconds": seconds}));
        for (text, place) in [
            (report, "trial 1"),
            (trials, "in:2"),
            (t4.to_string(), "result 1"),
        ] {
            folder.write("in", text);
            folder.refuses("report in --header out.h", &[place, words]);
        }
    }
}

fn a_metric_does_not_pass_for_the_time() {
    let folder = Folder::new();
    let [report, _] = own_formats(json!({"seconds": 0.5, "metrics": {"seconds": -1, "time": 7}}));
    folder.write("in", report);
    for format in ["t4", "cache"] {
        folder.run(&format!("report in --{format} out"));
        assert_eq!(folder.json("tune --replay out")["best"]["seconds"], 0.5);
    }
}

fn each_format_reads_back() {
    let folder = recorded();
    folder.run("report space.json.gz --cache cache.json --t4 t4.json");
    let mut whole = folder.json("tune --replay space.json.gz");
    // Once they are closed, neither format can say that its search was cut short.
    assert_eq!(
        std::mem::replace(&mut whole["finished"], json!(true)),
        false
    );
    assert_eq!(whole["range"], json!([32, 64]));
    assert_eq!(
        whole["failures"],
        json!({"did_not_compile": 29, "did_not_launch": 28})
    );
    assert_eq!(folder.json("tune --replay cache.json"), whole);
    assert_eq!(folder.json("tune --replay t4.json"), whole);
    let cache: Value = serde_json::from_str(&folder.read("cache.json")).unwrap();
    assert_eq!(cache["problem_size"], json!([64, 32]));
    assert_eq!(cache["cache"]["3,7"]["time"], 2.0);
    assert!(folder.read("cache.json").ends_with("}\n}"));
    folder.refuses("report cache.json --csv cache.json", &["this is an input"]);
}

fn text_stays_text() {
    let folder = Folder::new();
    let values = [
        "</script><script>alert(1)</script>",
        "=1+1",
        "*/\n#error \"x\" \\",
    ];
    let entry = |(n, value)| {
        (
            format!("{n}"),
            json!({"mode": value, "n": -1, "time": 3 - n, "<b>": 1}),
        )
    };
    let cache: serde_json::Map<_, _> = values.into_iter().enumerate().map(entry).collect();
    let cache = json!({"kernel_name": "<script>", "device_name": "*/ <img>", "tune_params_keys": ["mode", "n"], "tune_params": {}, "cache": cache});
    folder.write("in.json", cache.to_string());
    folder.run("report in.json");
    let page = folder.read("in.html");
    assert_eq!(
        (
            page.matches("<script").count(),
            page.matches("</script").count()
        ),
        (2, 2)
    );
    assert!(!page.contains("<img") && !page.contains("<b><") && page.contains("&lt;b&gt;"));
    folder.run("report in.json --csv out.csv --header out.h");
    assert!(folder.read("out.csv").contains("\n'=1+1,-1,0.002,"));
    let header = folder.read("out.h");
    assert!(
        header.ends_with("#define mode \"\\052/\\012#error \\\"x\\\" \\\\\"\n#define n (-1)\n"),
        "{header}"
    );
    assert_eq!(header.matches("*/").count(), header.matches("/*").count());
}

fn two_outputs_need_two_names() {
    let folder = recorded();
    folder.refuses("report space.json.gz --csv x --html ./x", &["two outputs"]);
    assert!(!folder.path("x").exists());
}

fn a_name_does_not_decide_the_format() {
    let folder = crate::samples::samples();
    folder.edit("kernel_tuner.json", "Sample GPU", "wavelaunch-trials");
    let result = folder.json("tune --replay kernel_tuner.json");
    assert_eq!(result["device"], "wavelaunch-trials");
}

fn a_journals_keys_may_be_in_any_order() {
    let [_, trials] = own_formats(json!({"seconds": 0.5}));
    let (folder, format) = (Folder::new(), r#""format": "wavelaunch-trials""#);
    let moved = trials.replace(&format!("{format}, "), "");
    folder.write("in", moved.replacen("}\n", &format!(", {format}}}\n"), 1));
    assert_eq!(folder.json("tune --replay in")["best"]["seconds"], 0.5);
}

fn a_header_picks_its_target() {
    let folder = recorded();
    folder.run("tune --replay space.json.gz --maximize area --cache other.json");
    folder.write(
        "other.json",
        folder.read("other.json").replace("GPU 1", "GPU-2"),
    );
    folder.run("report space.json.gz other.json --header out.h");
    let header = folder.read("out.h");
    let lines: Vec<&str> = header
        .lines()
        .filter(|line| line.starts_with('#'))
        .collect();
    let expected = "#pragma once|#if defined(TARGET_GPU_2_32x64)|#define y 9|#define x 19|\
                    #else /* TARGET_GPU_1_32x64 */|#define y 3|#define x 7|#endif";
    assert_eq!(lines.join("|"), expected);
}

/// That is where Kernel Tuner's older versions look for it.
fn a_failure_shows_in_a_caches_objective() {
    let folder = recorded();
    folder.run("tune --replay space.json.gz --maximize area --cache cache.json");
    let cache: Value = serde_json::from_str(&folder.read("cache.json")).unwrap();
    assert_eq!(cache["cache"]["0,0"]["area"], "CompilationFailedConfig");
}
