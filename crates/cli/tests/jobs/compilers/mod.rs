//! Small jobs for the tests of what compilers are given.

pub mod calls;
pub mod fortran;
pub mod options;

use std::process::Command;

use serde_json::json;

use crate::folder::Folder;

/// An output that is right only if it becomes 1.
const ONE: &str = "{ type = 'f32', shape = [4], answer = 1 }";

/// A job on the function `f`, with the parameter `v`, which is 1 or 2.
fn job(file: &str, source: &str, args: &str, more: &str) -> Folder {
    let folder = Folder::new();
    folder.write(file, source);
    let range = if file.ends_with(".cl") {
        "range = [4]\ngroup_size = [4]"
    } else {
        ""
    };
    let kernel = format!("file = '{file}'\nname = 'f'\nargs = [{args}]\n{range}\n{more}");
    folder.write(
        "job.toml",
        format!("[kernel]\n{kernel}\n[params]\nv = [1, 2]\n"),
    );
    folder
}

#[track_caller]
fn passes(folder: &Folder) {
    let result = folder.json("tune job.toml");
    assert_eq!(
        result["failures"],
        json!({}),
        "{}",
        folder.read("job.trials.jsonl")
    );
}

/// Checks that it is refused before it has any trial.
#[track_caller]
fn refuses_at_once(folder: &Folder, words: &[&str]) {
    folder.refuses("tune job.toml", words);
    assert!(!folder.path("job.trials.jsonl").exists());
}

const FILL: &str = "void f(float *y) { for (int i = 0; i < 4; i++) y[i] = VALUE; }";

/// Runs one of the user's own build tools in a folder.
#[track_caller]
fn make(folder: &Folder, line: &str) {
    let mut words = line.split(' ');
    let mut tool = Command::new(words.next().unwrap());
    let status = tool.args(words).current_dir(folder.path("")).status();
    assert!(status.unwrap().success());
}
