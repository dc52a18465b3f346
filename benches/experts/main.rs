//! Kernels that are written the obvious way, beside cuBLAS, cuSPARSE and hand-tuned CUDA.

mod expert;
mod fluent;
mod history;
mod options;
mod sweep;
mod table;

use std::env;
use std::process::ExitCode;

use options::{Options, USAGE};
use wavelaunch_benches::{Result, start_cold};

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { start_cold() };
    match Options::read(env::args().skip(1)).and_then(|options| run(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let words: Vec<&str> = options.words.iter().map(String::as_str).collect();
    match &words[..] {
        ["after-spmv"] => history::print(options),
        ["fluent"] => fluent::print(options),
        [history::ALONE] => history::print_alone(options),
        ["sweep", file] => sweep::print(file, options),
        ["once", case, words @ ..] => sweep::launch_once(case, words, options),
        ["after-spmv" | "fluent" | "sweep" | "once", ..] => Err(USAGE.into()),
        ["table", names @ ..] | names => table::print(names, options),
    }
}
