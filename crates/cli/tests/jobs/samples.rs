//! The files that earlier releases wrote, which every later one must open. They are never edited.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use wavelaunch::{Array, Device, FailureKind, Report, Source};

use crate::folder::Folder;

crate::cases!(
    results_open_whole,
    results_are_saved_again_whole,
    a_report_opens_whole,
    saved_winners_open_whole,
    a_shard_opens_whole,
    a_job_opens,
    a_job_keeps_its_hash,
    outputs_keep_what_they_had,
    newer_versions_are_refused,
);

pub const ON_OPENCL: &[crate::Case] = &[
    ("a_job_runs", a_job_runs),
    ("a_saved_winner_is_used", a_saved_winner_is_used),
];

/// A copy of those of version 0.1. All are of one search.
pub fn samples() -> Folder {
    samples_of("0.1")
}

pub fn samples_of(release: &str) -> Folder {
    let (folder, root) = (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    for entry in fs::read_dir(root.join("../../tests/formats").join(release)).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            folder.write(
                path.file_name().unwrap().to_str().unwrap(),
                fs::read(&path).unwrap(),
            );
        }
    }
    folder
}

fn rows(text: &str) -> Vec<HashMap<String, String>> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

/// Whether `now` has all that `then` had.
fn includes(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (_, Value::Object(then)) => {
            (then.iter()).all(|(key, then)| now.get(key).is_some_and(|now| includes(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(a, b)| includes(a, b))
        }
        _ => now == then,
    }
}

#[track_caller]
pub fn assert_includes(now: &str, then: &str) {
    let [parsed, earlier] = [now, then].map(|text| serde_json::from_str(text).unwrap());
    assert!(includes(&parsed, &earlier), "{now}\nlacks some of\n{then}");
}

/// Checks that the winners of `tuning.json` are still there after another device's has joined them.
pub fn assert_winners_are_kept(folder: &Folder) {
    let winners = || {
        let file: Value = serde_json::from_str(&folder.read("tuning.json")).unwrap();
        file["winners"].as_array().unwrap().clone()
    };
    let then = winners();
    let other = folder.read("trials.jsonl").replace("Sample", "Other");
    folder.write("other.jsonl", other);
    folder.run("report other.jsonl --save tuning.json");
    let now = winners();
    assert_eq!(now.len(), then.len() + 1);
    assert_eq!(now[..then.len()], then);
}

/// The keys of one list of devices that another lacks.
fn lacking(now: &str, then: &str) -> Vec<String> {
    let [now, then] = [now, then].map(|text| {
        let survey: Value = serde_json::from_str(text).unwrap();
        let objects = [&survey, &survey["devices"][0], &survey["unavailable"][0]];
        objects.map(|object| object.as_object().cloned())
    });
    let pairs = now.iter().zip(&then);
    let pairs = pairs.filter_map(|(now, then)| now.as_ref().zip(then.as_ref()));
    let keys = pairs.flat_map(|(now, then)| then.keys().filter(|key| !now.contains_key(*key)));
    keys.cloned().collect()
}

fn results_open_whole() {
    let folder = samples();
    for name in [
        "trials.jsonl",
        "report.json",
        "kernel_tuner.json",
        "t4.json",
    ] {
        let expected = json!({
            "kernel": "scale", "device": "Sample GPU", "range": [4, 64], "trials": 8,
            "failures": {"did_not_compile": 1, "hung": 1, "wrong_result": 1},
            "best": {
                "params": {"block_size_x": 8, "tile": 4}, "seconds": 0.125, "samples": [0.125, 0.25, 0.0625],
                "compile_seconds": 0.5, "energy": 25.0, "power": 200.0, "metrics": {"GB/s": 16.0},
            },
        });
        let found = folder.json(&format!("tune --replay {name}"));
        assert!(includes(&found, &expected), "{name}: {found}");
        folder.run(&format!("report {name} --csv now.csv"));
        let [now, then] = ["now.csv", "trials.csv"].map(|name| rows(&folder.read(name)));
        assert_eq!((now.len(), then.len()), (8, 8), "{name}");
        for (now, then) in now.iter().zip(&then) {
            // T4 has no place for a message, nor a word for a crash.
            let is_lost = |column: &str| {
                name == "t4.json" && (column == "message" || then[column] == "crashed")
            };
            for column in then.keys().filter(|column| !is_lost(column)) {
                assert_eq!(now[column], then[column], "{name}: {column}");
            }
        }
    }
}

fn results_are_saved_again_whole() {
    let folder = samples();
    let trials = wavelaunch_jobs::formats::read(&folder.path("trials.jsonl")).unwrap();
    assert_includes(&trials.to_json(), &folder.read("report.json"));
    folder.run("merge trials.jsonl -o merged.jsonl");
    let [now, then] = ["merged.jsonl", "trials.jsonl"].map(|name| folder.read(name));
    assert_includes(now.lines().next().unwrap(), then.lines().next().unwrap());
    for (name, option) in [("kernel_tuner.json", "cache"), ("t4.json", "t4")] {
        folder.run(&format!("report {name} --{option} {option}.again"));
        assert_includes(&folder.read(&format!("{option}.again")), &folder.read(name));
    }
}

fn a_report_opens_whole() {
    let json = samples().read("report.json");
    let report = Report::from_json(&json).unwrap();
    assert_eq!(
        (report.kernel(), report.device(), report.range()),
        ("scale", "Sample GPU", &[4, 64][..])
    );
    assert_eq!(report.objectives()[0].to_string(), "maximize GB/s");
    assert_eq!(
        report.best().unwrap().to_string(),
        "block_size_x=8, tile=4: 125.0000 ms"
    );
    let failure = report.trials()[2].failure().unwrap();
    assert_eq!(
        (failure.kind, &*failure.message),
        (
            FailureKind::DidNotCompile,
            "scale.cl:3: \"größe\",\nis unknown"
        )
    );
    assert_includes(&report.to_json(), &json);
}

/// Saving reads all of a file, and writes it back.
fn saved_winners_open_whole() {
    assert_winners_are_kept(&samples());

    let folder = samples();
    let then = folder.read("tuning.json");
    Device::cpu().load_tuning(&then).unwrap();
    folder.run("report trials.jsonl --save tuning.json");
    let then = then.replace("\"version\": 1", "\"version\": 2");
    assert_includes(&folder.read("tuning.json"), &then);
    let expected = json!({"winners": [
        {"kernel": "square", "arrays": [[4096]], "integers": [], "params": {"run": 4, "side": 256}},
        {
            "kernel": "scale", "backend": "opencl", "device": "Sample GPU", "range": [4, 64],
            "arrays": [[256], [256]], "integers": [64], "params": {"block_size_x": 8, "tile": 4},
            "require": ["tile < 4 or ProblemSize[1] <= 8"],
        },
    ]});
    assert_includes(&folder.read("tuning.json"), &expected.to_string());
}

fn a_shard_opens_whole() {
    let folder = samples();
    let (_, notes) = folder.run("merge shard.jsonl -o merged.jsonl");
    assert!(notes.contains("only 1 of 2 shards"), "{notes}");
    let [now, then] = ["merged.jsonl", "shard.jsonl"].map(|name| folder.read(name));
    assert_eq!(now.lines().count(), then.lines().count());
    let then = then.replace(r#""shard":{"index":1,"count":2},"#, "");
    for (now, then) in now.lines().zip(then.lines()) {
        assert_includes(now, then);
    }

    let (_, notes) = folder.run("report shard.jsonl");
    assert!(notes.contains("only one of 2 shards"), "{notes}");
    for output in ["header", "save"] {
        let arguments = format!("report shard.jsonl --{output} winner");
        folder.refuses(&arguments, &["shard.jsonl", "wavelaunch merge"]);
    }
}

fn a_job_opens() {
    let folder = samples();
    assert_eq!(folder.run("tune job.toml --count").0, "8\n");
    let result = folder.json("tune job.toml --replay kernel_tuner.json");
    assert_eq!(result["best"]["metrics"]["GB/s"], 16.0);

    let job = wavelaunch_jobs::Job::read(&folder.path("job.toml")).unwrap();
    let settings = job.settings;
    assert_eq!(
        [settings.device.as_deref(), settings.strategy.as_deref()],
        [Some("opencl"), Some("brute_force")]
    );
    assert_eq!((settings.seed, settings.max_trials), (Some(1), Some(8)));
    let times = [settings.max_time, settings.timeout];
    assert_eq!(times.map(|time| time.unwrap().as_secs()), [3600, 120]);
    assert_eq!(settings.objectives[0].to_string(), "maximize GB/s");
}

/// A journal holds this hash, and with another its search would start afresh.
fn a_job_keeps_its_hash() {
    let folder = samples();
    let job = wavelaunch_jobs::Job::read(&folder.path("job.toml")).unwrap();
    let hash = job.kernel().unwrap().hash(&folder.path(""), &job.space, "");
    assert_eq!(hash.unwrap(), "f3c30fcb9c4b6217");
}

fn a_job_runs() {
    let result = samples().json("tune job.toml --max-trials 2");
    assert_eq!(
        (&result["trials"], &result["failures"]),
        (&json!(2), &json!({}))
    );
}

fn a_saved_winner_is_used() {
    let (folder, device) = (samples(), Device::open("opencl").unwrap());
    let json = folder.read("tuning.json");
    device
        .load_tuning(&json.replace("Sample GPU", &device.info().name))
        .unwrap();
    let source = Source::opencl(folder.read("scale.cl"), "scale").options(["-DFACTOR=2"]);
    let source = source.param("block_size_x", [4, 8]).param("tile", 1..=4);
    let source = source
        .group_size(["1", "block_size_x"])
        .per_item(["1", "tile"]);
    let x = Array::full(&device, [4, 64], 1.0f32).unwrap();
    let mut y = Array::full(&device, [4, 64], 0.0f32).unwrap();
    // SAFETY: the kernel takes these arguments, and stays inside them.
    let plan = unsafe { source.bind((&mut y, &x, 64)) }
        .plan([4, 64])
        .unwrap();
    assert_eq!((plan.group_size(), plan.group_count()), ([1, 8], [4, 2]));
}

/// Other programs read these.
fn outputs_keep_what_they_had() {
    let folder = samples();
    let summary = folder.json("tune --replay trials.jsonl");
    assert_includes(&summary.to_string(), &folder.read("summary.json"));
    let front = folder.json("tune --replay trials.jsonl --minimize seconds --maximize energy");
    assert_includes(&front.to_string(), &folder.read("front.json"));
    let [now, then] = [
        folder.json("devices").to_string(),
        folder.read("devices.json"),
    ];
    assert_eq!(lacking(&now, &then), [""; 0]);

    let other = folder.read("report.json").replace("Sample", "Other");
    folder.write("other.json", other);
    folder.run("report report.json other.json --header both.h");
    let directives = |name| {
        let text = folder.read(name);
        Vec::from_iter(
            text.lines()
                .filter(|line| line.starts_with('#'))
                .map(str::to_owned),
        )
    };
    assert_eq!(directives("both.h"), directives("winners.h"));

    folder.run("report trials.jsonl --cache cache --t4 t4 --header header");
    assert_includes(&folder.read("cache"), &folder.read("kernel_tuner.json"));
    assert_includes(&folder.read("t4"), &folder.read("t4.json"));
    for name in ["header", "winner.h"] {
        assert!(
            folder
                .read(name)
                .contains("\n#define block_size_x 8\n#define tile 4\n")
        );
    }
}

fn newer_versions_are_refused() {
    let folder = samples();
    folder.write("t1.json", r#"{"General": {"FormatVersion": 1}, "New": 1}"#);
    for (name, from, to, arguments) in [
        (
            "tuning.json",
            "\"version\": 1",
            "\"version\": 99, \"new\": 1",
            "report trials.jsonl --save",
        ),
        (
            "trials.jsonl",
            "\"version\":1,\"job\"",
            "\"version\":99,\"new\"",
            "report",
        ),
        (
            "report.json",
            "\"version\":1,\"report\"",
            "\"version\":99,\"new\"",
            "report",
        ),
        (
            "kernel_tuner.json",
            "{",
            "{\"schema_version\": \"99.0.0\",",
            "report",
        ),
        ("t4.json", "1.0.0", "99.0.0", "report"),
        ("job.toml", "version = 1", "new = 1\nversion = 99", "tune"),
        ("t1.json", "1", "99", "tune"),
    ] {
        folder.edit(name, from, to);
        folder.refuses(&format!("{arguments} {name}"), &[name, "version 99"]);
    }
}
