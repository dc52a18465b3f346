//! How this program starts itself again, as a worker or to guard a GPU's clocks.

use std::ffi::OsString;
use std::io;
use std::process::Command;
use std::sync::OnceLock;

static PROGRAM: OnceLock<(OsString, Vec<OsString>)> = OnceLock::new();

/// Names a program, with its first arguments, that does what the `wavelaunch` command does. A front
/// end needs this unless it is that command. Only the first call counts.
pub fn set_program(program: OsString, arguments: Vec<OsString>) {
    PROGRAM.get_or_init(|| (program, arguments));
}

pub(crate) fn command(subcommand: &str) -> io::Result<Command> {
    let (program, arguments) = match PROGRAM.get() {
        Some(named) => named.clone(),
        None => (std::env::current_exe()?.into(), Vec::new()),
    };
    let mut command = Command::new(program);
    command.args(arguments).arg(subcommand);
    Ok(command)
}
