//! Finds, before a search, the mistakes that would fail or falsify every one of its trials.

use std::fs;
use std::path::Path;

use wavelaunch_tune::Params;
use wavelaunch_tune::signature::MISMATCH;
use xxhash_rust::xxh64::xxh64;

use super::compiler::{CALL, Compiler};
use super::{c, fortran};
use crate::Result;
use crate::job::{Kernel, Language};

/// A mistake in one configuration. That of another is the same if it is `about` the same.
struct Mistake {
    about: String,
    message: String,
}

/// Fails if each of the kernel's samples has the same mistake. Usually the first has none.
pub fn check(compiler: &Compiler, kernel: &Kernel, scratch: &Path) -> Result<()> {
    // A worker that takes over from another finds this folder, and need not check again.
    let types: String = kernel
        .args
        .iter()
        .map(|arg| arg.element.to_string())
        .collect();
    let folder = scratch.join(format!("check-{:x}", xxh64(types.as_bytes(), 0)));
    if fs::create_dir(&folder).is_err() {
        return Ok(());
    }
    let samples = kernel.hints.samples();
    if let (Language::Fortran, Some(params)) = (kernel.language, samples.first()) {
        fortran::check(compiler, kernel, params)?;
    }
    let mut each =
        (samples.iter()).filter_map(|params| mistakes(compiler, kernel, params, &folder));
    let mut common = each.next().unwrap_or_default();
    while !common.is_empty()
        && let Some(others) = each.next()
    {
        common.retain(|own| others.iter().any(|other| other.about == own.about));
    }
    match common.first() {
        Some(mistake) => Err(format!("{}: {}", kernel.file.display(), mistake.message).into()),
        None => Ok(()),
    }
}

/// Gives `None` if it does not compile for another reason, and so tells nothing.
fn mistakes(
    compiler: &Compiler,
    kernel: &Kernel,
    params: &Params,
    folder: &Path,
) -> Option<Vec<Mistake>> {
    let library = folder.join("library");
    let (built, misfits) = match kernel.language {
        Language::Fortran => {
            let outcome = fortran::build(compiler, kernel, params, &library);
            (outcome.built, outcome.misfits)
        }
        _ => (
            c::build(compiler, kernel, params, &library),
            c::misfits(compiler, kernel, params, &folder.join("probe.c")),
        ),
    };
    drop(fs::remove_file(library));
    let misfits = misfits.into_iter().map(|misfit| Mistake {
        about: misfit.position.to_string(),
        message: format!("{MISMATCH}: {}", misfit.message),
    });
    let mut mistakes: Vec<_> = misfits.collect();
    let Err(log) = built else {
        return Some(mistakes);
    };
    mistakes.extend(log.lines().filter_map(undefined).map(|name| Mistake {
        about: name.to_owned(),
        message: format!(
            "nothing defines `{name}`; check its spelling, or add its file or library to `options`"
        ),
    }));
    if is_about_the_call(&log) {
        let (name, log) = (&kernel.name, log.chars().take(4000).collect::<String>());
        mistakes.push(Mistake {
            about: CALL.to_owned(),
            message: format!("`{name}` cannot be called; check the job's `name` and `args`\n{log}"),
        });
    }
    (!mistakes.is_empty()).then_some(mistakes)
}

/// The name that a line from a linker says is missing.
fn undefined(line: &str) -> Option<&str> {
    let starts = ["undefined reference to ", "undefined symbol: "];
    let name = starts.iter().find_map(|start| line.split_once(start))?.1;
    Some(name.trim_matches(['`', '\'', ' ']))
}

/// Whether the first error is in the call, and not in the user's source.
fn is_about_the_call(log: &str) -> bool {
    // gfortran gives the place some lines before the error.
    let mut is_in_the_call = false;
    for line in log.lines() {
        if line.starts_with("Error:") {
            return is_in_the_call;
        }
        if line.contains("error:") {
            return line.starts_with(CALL);
        }
        if line.ends_with(':') && !line.starts_with(' ') {
            is_in_the_call = line.starts_with(CALL);
        }
    }
    false
}
