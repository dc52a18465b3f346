//! The `wavelaunch` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    match wavelaunch_cli::run(std::env::args_os()) {
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    }
}
