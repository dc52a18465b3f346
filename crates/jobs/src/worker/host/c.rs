//! What a C or C++ compiler is given: the user's function, and a call of it.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use wavelaunch_tune::Params;
use wavelaunch_tune::signature::{Misfit, Passing, Type, asserted, assertions};

use super::compiler::{
    CALL, Compiler, ENTRY, command, configured, run, strict_link, type_of, write,
};
use crate::job::{Arg, Fill, Kernel, Language};

/// The start of the name of a struct that stands for an argument.
const PROBE: &str = "wavelaunch_argument_";

pub fn build(
    compiler: &Compiler,
    kernel: &Kernel,
    params: &Params,
    library: &Path,
) -> Result<(), String> {
    let text = unit(kernel, params) + &entry(kernel, compiler.is_nvcc);
    compile(compiler, library, &text, |command| {
        command.args(strict_link().filter(|_| !compiler.is_nvcc));
        command.args(&compiler.options);
        command.args(["-lm", "-o"]).arg(library);
    })
}

/// The arguments whose types the function does not take, as far as the compiler tells.
pub fn misfits(
    compiler: &Compiler,
    kernel: &Kernel,
    params: &Params,
    source: &Path,
) -> Vec<Misfit> {
    let types: Vec<_> = kernel.args.iter().map(type_of).collect();
    let is_cpp = kernel.language == Language::Cpp || compiler.is_nvcc;
    let probe = match is_cpp {
        true => assertions(&kernel.name, &types, Passing::Converted) + &converting_calls(kernel),
        false => wrong_call(kernel),
    };
    let outcome = compile(
        compiler,
        source,
        &(unit(kernel, params) + &probe),
        |command| {
            command.args(&compiler.options);
            match compiler.is_nvcc {
                true => command
                    .args(["--cuda", "-o"])
                    .arg(source.with_extension("ii")),
                false => command.arg("-fsyntax-only"),
            };
        },
    );
    let log = outcome.err().unwrap_or_default();
    match is_cpp {
        true => asserted(&log, &types, Passing::Converted),
        false => log
            .lines()
            .filter_map(|line| complaint(line, &types))
            .filter(|misfit| !may_be_null(&kernel.args[misfit.position]))
            .collect(),
    }
}

/// A job passes a null pointer to C as a 64-bit integer that is 0.
fn may_be_null(arg: &Arg) -> bool {
    let is_zero = matches!(&arg.fill, Fill::Repeat(bytes) if bytes[..] == [0; 8]);
    is_zero && arg.len.is_none() && arg.element.scalar().is_int()
}

fn compile(
    compiler: &Compiler,
    source: &Path,
    text: &str,
    finish: impl FnOnce(&mut Command),
) -> Result<(), String> {
    // `nvcc` goes by the ending, and has no `-x none`.
    let (ending, rest) = match compiler.is_nvcc {
        true => ("cu", &[][..]),
        false => ("c", &["-x", "none"][..]),
    };
    let source = &source.with_extension(ending);
    write(source, text)?;
    let mut command = command(&compiler.program);
    finish(command.args(&compiler.flags).arg(source).args(rest));
    let outcome = run(&mut command);
    drop(fs::remove_file(source));
    outcome.map(drop)
}

fn unit(kernel: &Kernel, params: &Params) -> String {
    let source = configured(kernel, &kernel.text, params);
    format!("#include <stdint.h>\n{source}#line 1 \"{CALL}\"\n")
}

/// An overloaded function or a template has no one type to check. So it is called with arguments
/// that check whichever type they are converted to: first the arrays, and then the floats too,
/// which may make the call ambiguous.
fn converting_calls(kernel: &Kernel) -> String {
    let mut text = "
template <int wl_n> struct wl_array { template <class wl_t> operator wl_t *() const { return wl_check<wl_n, wl_t *>(), nullptr; } };
template <int wl_n> struct wl_float { template <class wl_t> operator wl_t() const { for (wl_check<wl_n, wl_t>();;) {} } };
"
    .to_owned();
    for with_floats in [false, true] {
        let args = kernel
            .args
            .iter()
            .enumerate()
            .map(|(index, arg)| match arg.len {
                Some(_) => format!("wl_array<{index}>()"),
                None if with_floats && arg.element.scalar().is_float() => {
                    format!("wl_float<{index}>()")
                }
                None => format!("*({} *)wl_any", arg.element.c_name()),
            });
        let (name, args) = (&kernel.name, args.collect::<Vec<_>>().join(", "));
        let _ = writeln!(
            text,
            "void wl_call_{with_floats}(void *wl_any) {{ {name}({args}); }}"
        );
    }
    text
}

/// C cannot ask for the type of a parameter. But if each argument is a struct of its own, the
/// compiler's complaints say what each should have been.
fn wrong_call(kernel: &Kernel) -> String {
    let names: Vec<_> = (0..kernel.args.len())
        .map(|i| format!("{PROBE}{i}"))
        .collect();
    let mut text = String::new();
    for name in &names {
        let _ = writeln!(text, "struct {name} {{ int wavelaunch_x; }} {name};");
    }
    format!(
        "{text}void wavelaunch_probe(void) {{ {}({}); }}\n",
        kernel.name,
        names.join(", ")
    )
}

/// Reads one such complaint. GCC's and Clang's are:
///
/// ```text
/// note: expected 'real *' {aka 'float *'} but argument is of type 'struct wavelaunch_argument_2'
/// error: passing 'struct wavelaunch_argument_2' to parameter of incompatible type 'real *' (aka 'float *')
/// ```
fn complaint(line: &str, types: &[Type]) -> Option<Misfit> {
    let (before, after) = line.split_once(&format!("'struct {PROBE}"))?;
    let (position, after) = after.split_once('\'')?;
    let by_gcc = || Some(before.split_once("expected ")?.1);
    let by_clang = || Some(after.split_once("incompatible type ")?.1);
    let spelt = by_gcc().or_else(by_clang)?.rsplit('\'').nth(1)?;
    let position: usize = position.parse().ok()?;
    let (given, taken) = (*types.get(position)?, Type::parse(spelt)?);
    Misfit::of(position, given, taken, spelt, Passing::Converted)
}

/// The function [`ENTRY`], which calls the user's.
fn entry(kernel: &Kernel, is_nvcc: bool) -> String {
    let mut text = String::new();
    let is_cpp = kernel.language == Language::Cpp || is_nvcc;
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
    } else if kernel.args.iter().any(may_be_null) {
        // Newer compilers make this an error.
        text += "#pragma GCC diagnostic ignored \"-Wint-conversion\"\n";
    }
    let mut body = String::new();
    for (index, arg) in (kernel.args.iter().enumerate()).filter(|(_, arg)| arg.pinned && is_nvcc) {
        // For all but a worker's first configuration it is pinned already, and that error is cleared.
        let _ = write!(
            body,
            "static int wavelaunch_pinned_{index} = (cudaHostRegister(wavelaunch_args[{index}], {}, \
             cudaHostRegisterPortable | cudaHostRegisterMapped), cudaGetLastError()); ",
            arg.size()
        );
    }
    body += &match kernel.returns_time {
        true => format!("return {call};"),
        false => format!("{call}; return 0;"),
    };
    let export = if cfg!(windows) {
        "__declspec(dllexport)"
    } else {
        "__attribute__((visibility(\"default\")))"
    };
    let entry = format!("{export} double {ENTRY}(void **wavelaunch_args) {{ {body} }}\n");
    text + &entry
}
