//! Slow compiles, compilers that crash, and `--max-seconds`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::folder::Folder;
use crate::host::job;

crate::cases!(
    a_slow_compile_holds_up_no_other,
    the_deadline_ends_a_compile_and_a_trial,
    a_compile_that_kills_the_worker_costs_one_trial,
);

/// A job whose compiler first runs a shell command, if `a` is 2.
fn job_with(command: &str, body: &str, values: &str) -> Folder {
    let folder = job(body, &format!("a = {values}\nb = 1"));
    let script = format!(
        "#!/bin/sh\nfor word; do\n[ -f \"$word\" ] && grep -qx '#define a 2' \"$word\" && {{ {command}; }}\ndone\nexec cc \"$@\"\n"
    );
    folder.write("compiler", script);
    fs::set_permissions(folder.path("compiler"), fs::Permissions::from_mode(0o755)).unwrap();
    folder.edit("job.toml", "args =", "compiler = './compiler'\nargs =");
    folder
}

/// The slow one ends only once all the others have been kept, or else after a minute.
fn a_slow_compile_holds_up_no_other() {
    let wait =
        "for _ in $(seq 600); do [ $(wc -l <job.trials.jsonl) -ge 12 ] && break; sleep 0.1; done";
    for strategy in ["brute_force", "gaussian_process"] {
        let folder = job_with(wait, "", "'range(1, 13)'");
        let result = folder.json(&format!(
            "tune job.toml --strategy {strategy} --csv out.csv"
        ));
        assert_eq!(
            (&result["trials"], &result["failures"]),
            (&json!(12), &json!({}))
        );
        let table = folder.read("out.csv");
        assert!(table.lines().last().unwrap().starts_with("2,"), "{table}");
    }
}

/// Each would outlast the search, and end in a failure of its own.
fn the_deadline_ends_a_compile_and_a_trial() {
    let until_the_end = "while kill -0 $PPID; do sleep 0.1; done; exit 1";
    let hang = "if (a == 2) for (;;) *(volatile float *)y = 0;";
    for folder in [
        job_with(until_the_end, "", "[3, 2]"),
        job_with(":", hang, "[3, 2]"),
    ] {
        let result = folder.json("tune job.toml --strategy brute_force --max-seconds 2");
        assert_eq!(
            (&result["trials"], &result["failures"]),
            (&json!(1), &json!({}))
        );
        assert_eq!(
            (&result["best"]["params"]["a"], &result["finished"]),
            (&json!(3), &json!(false))
        );
    }
}

fn a_compile_that_kills_the_worker_costs_one_trial() {
    // At once, and once it is running beside the others' trials.
    for command in ["kill -9 $PPID", "sleep 2.5; kill -9 $PPID"] {
        let result = job_with(command, "", "'range(1, 7)'").json("tune job.toml");
        assert_eq!(result["trials"], 6);
        assert_eq!(result["failures"], json!({"did_not_compile": 1}));
    }
}
