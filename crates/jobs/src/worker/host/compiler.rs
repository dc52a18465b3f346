//! The compiler of a C, C++ or Fortran function, and what building any of them shares.

use std::ffi::OsStr;
use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use wavelaunch::Value;
use wavelaunch_tune::signature::Type;
use wavelaunch_tune::text::directives;
use wavelaunch_tune::{Params, includes, options};

use crate::Result;
use crate::c_syntax::literal;
use crate::files::folder_of;
use crate::job::{Arg, Kernel, Language};

/// The function that each library gets: `double (void **arguments)`.
pub const ENTRY: &str = "wavelaunch_entry";

/// What compilers call the code that is added to the user's.
pub const CALL: &str = "the call with the job's arguments";

/// The starts of options that are left out. They make no other code, but would cut short, wrap or
/// colour the log, which is read for the arguments' types.
const LOG_FLAGS: [&str; 6] = [
    "-Wfatal-errors",
    "-fmax-errors",
    "-ferror-limit",
    "-fmessage-length",
    "-fdiagnostics-",
    "-fcolor-diagnostics",
];

const IS_ELF: bool = cfg!(all(unix, not(target_vendor = "apple")));

pub struct Compiler {
    pub(super) program: String,
    pub(super) flags: Vec<String>,
    /// The job's, as words.
    pub(super) options: Vec<String>,
    /// The line of what it says of itself that has its version.
    version: String,
    pub(super) is_nvcc: bool,
}

impl Compiler {
    pub fn find(kernel: &Kernel) -> Result<Compiler> {
        let (program, mut flags) = kernel.compiler_command();
        let output = command(&program).args(&flags).arg("--version").output();
        let output = output.map_err(|error| {
            let variable = kernel.language.compiler().0;
            format!("cannot run the compiler `{program}`: {error}; install it, or set {variable} or the job's `compiler`")
        })?;
        let said = String::from_utf8_lossy(&output.stdout);
        let is_nvcc = said.trim().starts_with("nvcc");
        let mut lines = said.trim().lines();
        let version = if is_nvcc {
            lines.next_back()
        } else {
            lines.next()
        };
        let version = version.unwrap_or(&program).to_owned();
        flags.extend(match is_nvcc {
            true => nvcc_flags(kernel),
            false => usual_flags(kernel, &version),
        });
        // The source is compiled from a copy, which must still find its neighbours.
        flags.push(folder_of(&kernel.file).display().to_string());
        let mut options = options::words(&kernel.options, Path::new("."));
        for words in [&mut flags, &mut options] {
            words.retain(|word| !LOG_FLAGS.iter().any(|start| word.starts_with(start)));
        }
        Ok(Compiler {
            program,
            flags,
            options,
            version,
            is_nvcc,
        })
    }

    /// Changes when the code that it makes, or the threads that run it, might.
    pub fn identity(&self) -> String {
        let names = ["OMP_NUM_THREADS", "ACC_DEVICE_TYPE", "ACC_NUM_CORES"];
        let settings = names.map(|name| env::var(name).unwrap_or_default());
        format!("{} {} {settings:?}", self.version, self.flags.join(" "))
    }
}

/// Whether a source has the directives of `omp` or `acc`.
fn uses(kernel: &Kernel, api: &str) -> bool {
    let is_it = |rest: &str| rest.split_whitespace().next() == Some(api);
    match kernel.language {
        Language::Fortran => fortran_uses(&kernel.text, api),
        _ => directives(&kernel.text, "pragma").any(is_it),
    }
}

/// The flags of GCC and its like. The last one takes a folder of headers.
fn usual_flags(kernel: &Kernel, version: &str) -> Vec<String> {
    let is_nvidia = version.starts_with("nvc") || version.starts_with("nvfortran");
    let mut flags = Vec::new();
    for (api, usual, nvidia) in [("omp", "-fopenmp", "-mp"), ("acc", "-fopenacc", "-acc")] {
        if uses(kernel, api) {
            flags.push(if is_nvidia { nvidia } else { usual });
        }
    }
    flags.extend(["-O2", "-shared", "-fPIC"]);
    flags.extend(match kernel.language {
        // A macro's value makes a line longer than it was written.
        Language::Fortran if version.starts_with("GNU") => &["-ffree-line-length-none"][..],
        Language::Fortran => &[],
        Language::Cpp => &["-x", "c++"],
        _ => &["-x", "c"],
    });
    // Or else a function named like one of the C library's, such as `step`, would call that one.
    flags.extend(IS_ELF.then_some("-Wl,-Bsymbolic"));
    let has_only_i = is_nvidia || kernel.language == Language::Fortran;
    flags.push(if has_only_i { "-I" } else { "-iquote" });
    flags.into_iter().map(str::to_owned).collect()
}

/// Likewise for `nvcc`, which has to pass such flags on, and complains of a second `-O`.
fn nvcc_flags(kernel: &Kernel) -> Vec<String> {
    let has_level = kernel.options.iter().any(|option| option.starts_with("-O"));
    let mut flags = vec!["-shared", "-Xcompiler=-fPIC"];
    flags.extend((!has_level).then_some("-O2"));
    flags.extend(uses(kernel, "omp").then_some("-Xcompiler=-fopenmp"));
    flags.extend(IS_ELF.then_some("-Xlinker=-Bsymbolic,-z,defs"));
    flags.push("-I");
    flags.into_iter().map(str::to_owned).collect()
}

/// Whether a Fortran source has the directives or the module of `omp` or `acc`.
fn fortran_uses(text: &str, api: &str) -> bool {
    let (text, module) = (
        text.to_lowercase(),
        if api == "omp" { "omp_lib" } else { "openacc" },
    );
    text.lines().any(|line| {
        let comment = (line.trim_start().strip_prefix('!')).or(line.strip_prefix(['c', '*']));
        let directive = comment.and_then(|rest| rest.strip_prefix('$'));
        directive.is_some_and(|rest| rest.starts_with(api))
            || includes::included(line)
                .flatten()
                .any(|name| name.starts_with(module))
    })
}

pub(super) fn type_of(arg: &Arg) -> Type {
    Type {
        is_pointer: arg.len.is_some(),
        scalar: Some(arg.element.scalar()),
    }
}

pub(super) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    // Some messages, such as that of a full disk, are recognised, and must be in English.
    command.env("LC_ALL", "C").stdin(Stdio::null());
    command
}

/// Makes a missing function an error of the link. It would otherwise end the process at its call.
pub(super) fn strict_link() -> Option<&'static str> {
    IS_ELF.then_some("-Wl,-z,defs")
}

/// Runs a compiler, and gives what it printed. The error is what it said.
pub(super) fn run(command: &mut Command) -> Result<Vec<u8>, String> {
    let output = command.output();
    let program = command.get_program().display();
    let output = output.map_err(|error| format!("cannot run `{program}`: {error}"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(match String::from_utf8_lossy(&output.stderr).trim() {
        "" => format!("the compiler ended with {}", output.status),
        said => said.to_owned(),
    })
}

pub(super) fn write(path: &Path, text: &str) -> Result<(), String> {
    fs::write(path, text).map_err(|error| format!("{}: {error}", path.display()))
}

/// The parameters, and the user's `source` at its own line numbers.
pub(super) fn configured(kernel: &Kernel, source: &str, params: &Params) -> String {
    let mut text = String::new();
    if !kernel.defines_only_params {
        text += "#define kernel_tuner 1\n";
    }
    for (name, value) in params {
        let _ = match value {
            Value::Bool(b) => writeln!(text, "#define {name} {}", u8::from(*b)),
            _ => writeln!(text, "#define {name} {value}"),
        };
    }
    let file = literal(&kernel.file.to_string_lossy());
    format!("{text}#line 1 {file}\n{source}\n\n")
}
