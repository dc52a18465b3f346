//! The input is a job, a kernel's source and a data file, with a line of `===` between them. The job
//! knows the last two as `k` and `d`. All is read, and the text for a compiler is written, but nothing is compiled.

#![no_main]

use std::fs;

use libfuzzer_sys::{Corpus, fuzz_target};
use serde_json::Value as Json;
use wavelaunch::Source;
use wavelaunch_core::tuner::untyped::compiler_input;
use wavelaunch_fuzz::{folder, keep_if_quick};
use wavelaunch_jobs::Job;
use wavelaunch_tune::params_of;
use wavelaunch_tune::record::TrialRecord;

const SEPARATOR: &[u8] = b"\n===\n";
const MOST_ELEMENTS: usize = 1024;

fuzz_target!(|bytes: &[u8]| -> Corpus { keep_if_quick(|| drop(run(bytes))) });

fn run(bytes: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
    let (text, rest) = split(bytes);
    let (source, data) = split(rest);
    // A T1 job's kernel is also sought one folder up.
    let folder = folder().join("job");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("job"), text).unwrap();
    let job = Job::read(&folder.join("job"))?;
    let params = params_of(job.space.config(job.space.size() - 1));
    job.add_metrics(&mut TrialRecord::measured(params.clone(), 0.5, Vec::new()));
    if may_leave_its_folder(text) {
        return Ok(());
    }

    fs::write(folder.join("k"), source).unwrap();
    fs::write(folder.join("d"), data).unwrap();
    let kernel = job.kernel()?;
    // As in a worker, since the paths of data are relative.
    std::env::set_current_dir(&folder).unwrap();
    for arg in kernel
        .args
        .iter()
        .filter(|arg| arg.len < Some(MOST_ELEMENTS))
    {
        for fill in arg.answer.iter().chain([&arg.fill]) {
            let bytes = arg.bytes(fill)?;
            assert_eq!(bytes.len(), arg.len.unwrap_or(1) * arg.element.size());
        }
    }
    for language in [Source::cuda, Source::opencl, Source::wgsl] {
        compiler_input(&language(&kernel.text, &kernel.name), &params)?;
    }
    Ok(())
}

fn split(bytes: &[u8]) -> (&[u8], &[u8]) {
    match bytes.windows(SEPARATOR.len()).position(|w| w == SEPARATOR) {
        Some(at) => (&bytes[..at], &bytes[at + SEPARATOR.len()..]),
        None => (bytes, &[]),
    }
}

/// Whether any of its strings could name a file elsewhere.
fn may_leave_its_folder(job: &[u8]) -> bool {
    fn leaves(json: &Json) -> bool {
        match json {
            Json::String(text) => {
                text.starts_with('/') || text.contains(['\\', ':']) || text.contains("..")
            }
            Json::Array(list) => list.iter().any(leaves),
            Json::Object(map) => map.values().any(leaves),
            _ => false,
        }
    }
    let json = serde_json::from_slice(job)
        .ok()
        .or_else(|| toml::from_slice(job).ok());
    json.as_ref().is_none_or(leaves)
}
