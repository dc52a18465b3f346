//! The files whose formats changed in release 0.2. As those of 0.1, they must open in every later one.

use serde_json::{Value, json};
use wavelaunch::Report;
use wavelaunch::prelude::*;

use crate::folder::Folder;
use crate::samples::{assert_includes, assert_winners_are_kept, samples_of};

crate::cases!(
    journals_open_whole,
    a_report_opens_whole,
    saved_winners_open_whole,
    a_winner_serves_the_launch_that_it_was_verified_on,
    jobs_open_and_keep_their_hashes,
    outputs_keep_what_they_had,
);

crate::cases!(ON_OPENCL: a_job_runs_and_saves_its_winner_as_it_did);

fn samples() -> Folder {
    samples_of("0.2")
}

fn journals_open_whole() {
    let folder = samples();
    let part = r#""shard":{"index":1,"count":2},"slurm_array":{"first":1,"step":2,"count":2},"#;
    // Merging leaves out which part a shard was, and which trials were finalists.
    for (name, dropped) in [
        ("shard.jsonl", part),
        ("trials.jsonl", r#""retimed":true,"#),
    ] {
        folder.run(&format!("merge {name} -o merged.{name}"));
        let now = folder.read(&format!("merged.{name}"));
        let then = folder.read(name).replace(dropped, "");
        assert_eq!(now.lines().count(), then.lines().count());
        for (now, then) in now.lines().zip(then.lines()) {
            assert_includes(now, then);
        }
    }
    let report = wavelaunch_jobs::formats::read(&folder.path("trials.jsonl")).unwrap();
    assert_eq!(report.trials.iter().filter(|it| it.retimed).count(), 2);
    let (_, notes) = folder.run("report shard.jsonl");
    assert!(notes.contains("only one of 2 shards"), "{notes}");
}

fn a_report_opens_whole() {
    let json = samples().read("report.json");
    let report = Report::from_json(&json).unwrap();
    let best = report.best().unwrap();
    assert_eq!(best.to_string(), "way=1: 125.0000 ms");
    assert!(best.verification().contains("argument 0 by the check"));
    assert_includes(&report.to_json(), &json);
}

fn saved_winners_open_whole() {
    assert_winners_are_kept(&samples());

    let folder = samples();
    for name in ["report.json", "trials.jsonl"] {
        folder.run(&format!("report {name} --save again.json"));
    }
    let [now, then] = ["again.json", "tuning.json"].map(|name| winners(&folder, name));
    assert_includes(&now.to_string(), &then.to_string());
}

fn winners(folder: &Folder, name: &str) -> Value {
    serde_json::from_str::<Value>(&folder.read(name)).unwrap()["winners"].take()
}

/// The samples hold its fingerprint, so it must stay as it is.
#[kernel]
fn shift(item: Item<2>, y: &mut Array<i32, 2>, x: &Array<i32, 2>, by: i32, #[tune(0, 1)] way: u32) {
    let at = item.index();
    y[at] = if way == 0 { x[at] * by } else { by * x[at] };
}

/// Zeros cannot verify a winner, so only `verified_on` lets it serve.
fn a_winner_serves_the_launch_that_it_was_verified_on() {
    let (json, device) = (samples().read("tuning.json"), Device::cpu());
    device
        .load_tuning(&json.replace("Sample CPU", &device.info().name))
        .unwrap();
    let x = Array::zeros(&device, [5, 7]).unwrap();
    let mut y = Array::zeros(&device, [4, 6]).unwrap();
    for (by, rows, is_tuned) in [(-3, 1..3, true), (3, 1..3, false), (-3, 0..2, false)] {
        let plan = shift(&mut y, &x, by).plan((rows, 2..5)).unwrap();
        let says_so = plan.to_string().contains("This is tuned");
        assert_eq!(says_so, is_tuned, "{plan}");
    }
}

/// A journal holds this hash, and with another its search would start afresh.
fn jobs_open_and_keep_their_hashes() {
    let folder = samples();
    for (name, expected) in [
        ("job.toml", "d71417045c0c4b50"),
        ("clocks.toml", "c00186766e40604f"),
    ] {
        assert_eq!(folder.run(&format!("tune {name} --count")).0, "8\n");
        let job = wavelaunch_jobs::Job::read(&folder.path(name)).unwrap();
        let hash = job.kernel().unwrap().hash(&folder.path(""), &job.space, "");
        assert_eq!(hash.unwrap(), expected, "{name}");
    }
}

fn outputs_keep_what_they_had() {
    let folder = samples();
    let summary = folder.json("tune --replay trials.jsonl");
    assert_includes(&summary.to_string(), &folder.read("summary.json"));
    for name in ["trials.jsonl", "kernel_tuner.json"] {
        folder.run(&format!("report {name} --cache {name}.cache"));
        let now = folder.read(&format!("{name}.cache"));
        assert_includes(&now, &folder.read("kernel_tuner.json"));
    }
    folder.run("report trials.jsonl --header header");
    for name in ["header", "winner.h"] {
        let text = folder.read(name);
        assert!(text.contains("\n#define block_size_x 8\n#define tile 4\n"));
    }
}

/// A saved winner is of use only while a launch gives the same fingerprint, digest and `verified_on`.
fn a_job_runs_and_saves_its_winner_as_it_did() {
    let folder = samples();
    let result = folder.json("tune job.toml --max-trials 3 --save now.json");
    assert_eq!(result["failures"], json!({"wrong_result": 1}));
    let now = winners(&folder, "now.json")[0].take();
    let mut then = winners(&folder, "tuning.json")[1].take();
    for key in ["device", "params"] {
        then[key] = now[key].clone();
    }
    assert_includes(&now.to_string(), &then.to_string());
}
