//! Building one configuration of a C or C++ function into a library.

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use wavelaunch::Value;
use wavelaunch_tune::Params;
use wavelaunch_tune::text::directives;

use crate::Result;
use crate::c_syntax::literal;
use crate::files::folder_of;
use crate::job::{Kernel, Language};

/// The function that each library gets: `double (void **arguments)`.
pub const ENTRY: &str = "wavelaunch_entry";

pub struct Compiler {
    program: String,
    flags: Vec<String>,
    /// The first line of what it says of itself.
    version: String,
}

impl Compiler {
    pub fn find(kernel: &Kernel) -> Result<Compiler> {
        let (variable, default, language) = match kernel.language {
            Language::Cpp => ("CXX", "c++", "c++"),
            _ => ("CC", "cc", "c"),
        };
        // As with make, the variable may hold a wrapper or flags. The job's key is one path.
        let from_variable = env::var(variable).unwrap_or_default();
        let mut words = from_variable.split_whitespace().map(str::to_owned);
        let (program, mut flags) = match &kernel.compiler {
            Some(program) => (program.clone(), Vec::new()),
            None => (words.next().unwrap_or(default.to_owned()), words.collect()),
        };
        let mut command = Command::new(&program);
        let output = command
            .args(&flags)
            .arg("--version")
            .stdin(Stdio::null())
            .output();
        let output = output.map_err(|error| {
            format!("cannot run the compiler `{program}`: {error}; install it, or set {variable} or the job's `compiler`")
        })?;
        let version = String::from_utf8_lossy(&output.stdout);
        let version = version.trim().lines().next().unwrap_or(&program).to_owned();
        let is_nvidia = version.starts_with("nvc");
        for (pragma, usual, nvidia) in [("omp", "-fopenmp", "-mp"), ("acc", "-fopenacc", "-acc")] {
            let is_it = |rest: &str| rest.split_whitespace().next() == Some(pragma);
            if directives(&kernel.text, "pragma").any(is_it) {
                flags.push(if is_nvidia { nvidia } else { usual }.to_owned());
            }
        }
        flags.extend(["-O2", "-shared", "-fPIC", "-x", language].map(str::to_owned));
        // Or else a function named like one of the C library's, such as `step`, would call that one.
        if cfg!(all(unix, not(target_vendor = "apple"))) {
            flags.push("-Wl,-Bsymbolic".to_owned());
        }
        // The source is compiled from a copy, which must still find its neighbours.
        flags.push(if is_nvidia { "-I" } else { "-iquote" }.to_owned());
        flags.push(folder_of(&kernel.file).display().to_string());
        Ok(Compiler {
            program,
            flags,
            version,
        })
    }

    /// Changes when the code that it makes, or the threads that run it, might.
    pub fn identity(&self) -> String {
        let names = ["OMP_NUM_THREADS", "ACC_DEVICE_TYPE", "ACC_NUM_CORES"];
        let settings = names.map(|name| env::var(name).unwrap_or_default());
        format!("{} {} {settings:?}", self.version, self.flags.join(" "))
    }

    /// The error is what the compiler said.
    pub fn build(&self, kernel: &Kernel, params: &Params, library: &Path) -> Result<(), String> {
        let source = library.with_extension("c");
        let text = unit(kernel, params).map_err(|error| error.to_string())?;
        fs::write(&source, text).map_err(|error| format!("{}: {error}", source.display()))?;
        let mut command = Command::new(&self.program);
        command
            .args(&self.flags)
            .arg(&source)
            .args(["-x", "none"])
            .args(&kernel.options);
        let output = command
            .args(["-lm", "-o"])
            .arg(library)
            // A full disk is recognised by its message, which must be in English.
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .output();
        drop(fs::remove_file(&source));
        let output = output.map_err(|error| format!("cannot run `{}`: {error}", self.program))?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        match said.trim() {
            "" => Err(format!("the compiler ended with {}", output.status)),
            said => Err(said.chars().take(4000).collect()),
        }
    }
}

/// The parameters, the user's source at its own line numbers, and a call of its function.
fn unit(kernel: &Kernel, params: &Params) -> Result<String, std::fmt::Error> {
    let mut text = "#include <stdint.h>\n#define kernel_tuner 1\n".to_owned();
    for (name, value) in params {
        match value {
            Value::Bool(b) => writeln!(text, "#define {name} {}", u8::from(*b)),
            _ => writeln!(text, "#define {name} {value}"),
        }?;
    }
    writeln!(text, "#line 1 {}", literal(&kernel.file.to_string_lossy()))?;
    writeln!(text, "{}\n", kernel.text)?;
    writeln!(text, "#line 1 \"the call with the job's arguments\"")?;
    let is_cpp = kernel.language == Language::Cpp;
    let args = kernel.args.iter().enumerate();
    let args = args.map(|(index, arg)| match arg.len {
        None => format!("*({} *)wavelaunch_args[{index}]", arg.element.c_name()),
        Some(_) if is_cpp => format!("wavelaunch_pointer{{wavelaunch_args[{index}]}}"),
        Some(_) => format!("wavelaunch_args[{index}]"),
    });
    let call = format!("{}({})", kernel.name, args.collect::<Vec<_>>().join(", "));
    if is_cpp {
        text += "struct wavelaunch_pointer {\n    void *wavelaunch_to;\n    \
                 template <class wavelaunch_t> operator wavelaunch_t *() const { \
                 return static_cast<wavelaunch_t *>(wavelaunch_to); }\n};\nextern \"C\" ";
    }
    let body = match kernel.returns_time {
        true => format!("return {call};"),
        false => format!("{call}; return 0;"),
    };
    let export = if cfg!(windows) {
        "__declspec(dllexport)"
    } else {
        "__attribute__((visibility(\"default\")))"
    };
    let entry = format!("{export} double {ENTRY}(void **wavelaunch_args) {{ {body} }}\n");
    Ok(text + &entry)
}
