//! Builds a Fortran procedure, with a caller that is in Fortran too.
//!
//! Whether a scalar goes by value, or an array with its shape, is the procedure's own choice, and a
//! caller in C would have to guess. This one sees the procedure's interface, so the compiler passes
//! each argument rightly or refuses. Only a module gives an interface, so a procedure that is in
//! none is put into one.

mod outline;
mod preprocess;

use std::ffi::OsString;
use std::path::{self, Path};
use std::process::Command;

use wavelaunch_tune::comments::{Form, Syntax};
use wavelaunch_tune::signature::{Misfit, Passing, Type};
use wavelaunch_tune::{Params, Scalar, options};

use super::compiler::{
    CALL, Compiler, ENTRY, command, configured, run, strict_link, type_of, write,
};
use crate::job::{Kernel, Language};
use outline::Procedure;
use preprocess::marker_after;

const MODULE: &str = "wavelaunch_module";

pub struct Outcome {
    pub built: Result<(), String>,
    /// The arguments that were passed as another type. That is right only if a parameter picks it.
    pub misfits: Vec<Misfit>,
}

/// Refuses a source in which a parameter would silently not get its value.
pub fn check(compiler: &Compiler, kernel: &Kernel, params: &Params) -> Result<(), String> {
    let names: Vec<&str> = params.iter().map(|(name, _)| name.as_str()).collect();
    match preprocess::mistake(&kernel.text, form(kernel, compiler), &names) {
        Some((line, cause)) => Err(format!("{}:{line}: {cause}", kernel.file.display())),
        None => Ok(()),
    }
}

pub fn build(compiler: &Compiler, kernel: &Kernel, params: &Params, library: &Path) -> Outcome {
    let mut misfits = Vec::new();
    let built = build_noting(compiler, kernel, params, library, &mut misfits);
    Outcome { built, misfits }
}

fn build_noting(
    compiler: &Compiler,
    kernel: &Kernel,
    params: &Params,
    library: &Path,
    misfits: &mut Vec<Misfit>,
) -> Result<(), String> {
    // A compiler writes `.mod` files where it runs, and reads them from there first. In the job's
    // folder it would find those of another configuration, or of the user's own build.
    let folder = tempfile::tempdir_in(library.parent().unwrap_or(library));
    let folder = folder.map_err(|error| error.to_string())?;
    let start = || -> Command {
        let is_path = compiler.program.contains(path::is_separator);
        let mut command = command(match is_path {
            true => anchored(&compiler.program),
            false => compiler.program.clone().into(),
        });
        let flags = options::words(&compiler.flags, Path::new("."));
        command
            .current_dir(&folder)
            .args(flags.iter().map(|flag| anchored(flag)));
        command
    };
    // Other sources come first, since this one may use their modules.
    let options = compiler.options.iter().filter(|option| *option != "-cpp");
    let (sources, options): (Vec<_>, Vec<_>) = options.partition(|option| {
        !option.starts_with('-') && Language::of(Path::new(option)) == Some(Language::Fortran)
    });
    let form = form(kernel, compiler);
    let (written, expanded) = match form {
        Form::Free => ("wavelaunch.F90", "wavelaunch_expanded.f90"),
        Form::Fixed(_) => ("wavelaunch.F", "wavelaunch_expanded.f"),
    };
    // The preprocessor would take a `/*` or a last `\` in a comment as its own, and delete code.
    let code = Syntax::Fortran(form).without_comments(&kernel.text);
    write(
        &folder.path().join(written),
        &configured(kernel, &code, params),
    )?;
    let is_input = |option: &&&String| !option.starts_with('-') && Path::new(option).is_file();
    let flags = options.iter().filter(|option| !is_input(option));
    let text = run(start()
        .args(["-E", written])
        .args(flags.map(|flag| anchored(flag))))?;
    let text = preprocess::wrapped(&String::from_utf8_lossy(&text), form);

    let procedure = find(kernel, &text, form)?;
    let text = match procedure.module {
        Some(_) => text,
        None => in_a_module(&text, &procedure),
    };
    let mut passed: Vec<Declared> = kernel
        .args
        .iter()
        .map(|arg| Declared::of(arg.element.scalar()))
        .collect();
    let mut is_whole = vec![false; passed.len()];
    loop {
        let caller = caller(kernel, &procedure, &passed, &is_whole, form);
        write(
            &folder.path().join(expanded),
            &format!("{text}\n# 1 \"{CALL}\"\n{caller}"),
        )?;
        let mut command = start();
        command.args(sources.iter().map(|source| anchored(source)));
        command.arg(expanded).args(strict_link());
        command.args(options.iter().map(|option| anchored(option)));
        command.arg(anchored("-I.")).arg("-o").arg(library);
        let Err(log) = run(&mut command) else {
            return Ok(());
        };
        // Each argument's type and rank change at most once, so this ends.
        let mut has_changed = false;
        for (dummy, is_whole) in procedure.dummies.iter().zip(&mut is_whole) {
            if !*is_whole && log.contains(&format!("Rank mismatch in argument '{dummy}'")) {
                (*is_whole, has_changed) = (true, true);
            }
        }
        for (position, taken) in log.lines().filter_map(|line| complaint(line, &procedure)) {
            let Some(arg) = kernel.args.get(position) else {
                continue;
            };
            let own = Declared::of(arg.element.scalar());
            if passed[position] == own && taken != own {
                misfits.extend(taken.misfit(position, type_of(arg)));
                (passed[position], has_changed) = (taken, true);
            }
        }
        if !has_changed {
            return Err(log);
        }
    }
}

/// An option for a compiler that runs in another folder.
fn anchored(word: &str) -> OsString {
    let path = options::path_in(word);
    let flag = word.strip_suffix(path).unwrap_or_default();
    match path::absolute(path).ok().filter(|path| path.exists()) {
        Some(path) => {
            // `-J` would have every configuration write its modules to one folder.
            let mut word = OsString::from(if flag == "-J" { "-I" } else { flag });
            word.push(path);
            word
        }
        None => word.into(),
    }
}

fn form(kernel: &Kernel, compiler: &Compiler) -> Form {
    let mut is_fixed = Form::of(&kernel.file) == Some(Form::FIXED);
    let mut width = 72;
    for option in compiler.flags.iter().chain(&compiler.options) {
        match (option.as_str(), option.strip_prefix("-ffixed-line-length-")) {
            ("-ffixed-form", _) => is_fixed = true,
            ("-ffree-form", _) => is_fixed = false,
            (_, Some(most)) => width = most.parse().ok().filter(|&n| n > 0).unwrap_or(usize::MAX),
            _ => {}
        }
    }
    if is_fixed {
        Form::Fixed(width)
    } else {
        Form::Free
    }
}

/// The job's procedure, which is named `name` or `module::name`.
fn find(kernel: &Kernel, text: &str, form: Form) -> Result<Procedure, String> {
    let wrong = |cause: String| format!("{CALL}: error: {cause}");
    let full_name = |procedure: &Procedure| match &procedure.module {
        Some(module) => format!("{module}::{}", procedure.name),
        None => procedure.name.clone(),
    };
    let (name, mut all) = (kernel.name.to_lowercase(), outline::procedures(text, form));
    let names = all.iter().map(full_name).collect::<Vec<_>>().join(", ");
    let is_exact = all.iter().any(|procedure| full_name(procedure) == name);
    all.retain(|own| {
        if is_exact {
            full_name(own) == name
        } else {
            own.name == name
        }
    });
    let procedure = match (all.pop(), all.is_empty()) {
        (Some(procedure), true) => procedure,
        (Some(_), false) => {
            return Err(wrong(format!(
                "several modules have `{name}`; name one of [{names}]"
            )));
        }
        (None, _) => {
            return Err(wrong(format!(
                "the file has no procedure `{name}`; it has [{names}]"
            )));
        }
    };
    if kernel.returns_time && !procedure.is_function {
        return Err(wrong(format!(
            "`returns_time` needs a function, and `{name}` is a subroutine"
        )));
    }
    Ok(procedure)
}

/// The text with a module round one procedure. Its lines keep their numbers.
fn in_a_module(text: &str, procedure: &Procedure) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let (start, end) = (procedure.lines.start, procedure.lines.end);
    let (before, mut own) = (lines[..start].join("\n"), lines[start..end].join("\n"));
    // Before Fortran 2008, `end` alone could not end a procedure in a module.
    if lines[end - 1].trim().eq_ignore_ascii_case("end") {
        let kind = if procedure.is_function {
            "function"
        } else {
            "subroutine"
        };
        own = format!("{} {kind}", own.trim_end());
    }
    // A module changes the name that it is linked by, so its other callers need it outside too.
    let rest = if procedure.is_named_elsewhere && !procedure.is_bound {
        start
    } else {
        end
    };
    format!(
        "{before}\n      module {MODULE}\n      contains\n{}\n{own}\n      end module\n{}\n{}",
        marker_after(&lines[..start]),
        marker_after(&lines[..rest]),
        lines[rest..].join("\n")
    )
}

/// An intrinsic type, with the bytes of a number of it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Declared {
    name: &'static str,
    bytes: u32,
}

impl Declared {
    fn of(scalar: Scalar) -> Self {
        let name = if scalar.is_float() && scalar.size() > 2 {
            "real"
        } else {
            "integer"
        };
        Self {
            name,
            bytes: scalar.size(),
        }
    }

    /// With the kind's name, which no option such as `-fdefault-real-8` changes.
    fn kind(self) -> String {
        match (self.name, self.bytes) {
            ("real" | "complex", 4) => "c_float".to_owned(),
            ("real" | "complex", _) => "c_double".to_owned(),
            (_, bytes) => format!("c_int{}_t", 8 * bytes),
        }
    }

    fn size(self) -> usize {
        self.bytes as usize * if self.name == "complex" { 2 } else { 1 }
    }

    fn misfit(self, position: usize, given: Type) -> Option<Misfit> {
        let scalar = match (self.name, self.bytes) {
            ("real" | "complex", 4) => Scalar::F32,
            ("real" | "complex", _) => Scalar::F64,
            (_, 1) => Scalar::I8,
            (_, 2) => Scalar::I16,
            (_, 4) => Scalar::I32,
            _ => Scalar::I64,
        };
        let taken = Type {
            scalar: Some(scalar),
            ..given
        };
        let spelt = format!("{}({})", self.name, self.bytes);
        Misfit::of(position, given, taken, &spelt, Passing::Converted)
    }
}

/// Reads gfortran's `Type mismatch in argument 'y' at (1); passed REAL(8) to REAL(4)`.
fn complaint(line: &str, procedure: &Procedure) -> Option<(usize, Declared)> {
    let (dummy, rest) = line
        .strip_prefix("Error: Type mismatch in argument '")?
        .split_once('\'')?;
    let position = procedure.dummies.iter().position(|own| own == dummy)?;
    let (name, kind) = rest
        .rsplit_once(" to ")?
        .1
        .strip_suffix(')')?
        .split_once('(')?;
    let mut names = ["integer", "real", "complex", "logical"].into_iter();
    let name = names.find(|own| own.eq_ignore_ascii_case(name))?;
    let bytes = kind
        .parse()
        .ok()
        .filter(|bytes| [1, 2, 4, 8].contains(bytes))?;
    Some((position, Declared { name, bytes }))
}

/// The function [`ENTRY`], which passes each argument as its type in `passed`.
///
/// Its pointers go through an inner subroutine, where they become plain arrays. Those suit a dummy
/// of any explicit shape, and an array of one element, passed as that element, suits a scalar too.
/// It does not suit an assumed shape, and for that it `is_whole`.
fn caller(
    kernel: &Kernel,
    procedure: &Procedure,
    passed: &[Declared],
    is_whole: &[bool],
    form: Form,
) -> String {
    let (mut pointers, mut binds, mut dummies) = (Vec::new(), Vec::new(), Vec::new());
    let (mut starts, mut names, mut actuals) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (arg, &taken)) in (1..).zip(kernel.args.iter().zip(passed)) {
        // An array is seen as the type that is taken, and a scalar is converted to it.
        let own = Declared::of(arg.element.scalar());
        let (stored, len) = match arg.len {
            Some(len) => (taken, (len * arg.element.size() / taken.size()).max(1)),
            None => (own, 1),
        };
        let (name, ty) = (
            format!("wl_{index}"),
            format!("{}({})", stored.name, stored.kind()),
        );
        pointers.push(format!("{ty}, pointer :: {name}(:)"));
        binds.push(format!(
            "call c_f_pointer(wl_all({index}), {name},\n[{len}_c_int64_t])"
        ));
        // A scalar stays one, so that the compiler refuses it for an array.
        let (shape, first) = match arg.len {
            Some(_) => (format!("({len}_c_int64_t)"), format!("{name}(1)")),
            None => (String::new(), name.clone()),
        };
        dummies.push(format!("{ty}, target :: {name}{shape}"));
        let kind = taken.kind();
        actuals.push(match (len, taken.name) {
            (2.., _) => name.clone(),
            _ if is_whole[index - 1] && arg.len.is_some() => name.clone(),
            _ if stored == taken => first,
            (_, "integer") => format!("int({first}, {kind})"),
            (_, "real") => format!("real({first}, {kind})"),
            (_, "complex") => format!("cmplx({first}, kind={kind})"),
            _ => format!("logical({first} /= 0, {kind})"),
        });
        starts.push(format!(
            "{name}{}",
            if arg.len.is_some() { "" } else { "(1)" }
        ));
        names.push(name);
    }
    let (names, actuals) = (names.join(",\n"), actuals.join(",\n"));
    let call = match (procedure.is_function, kernel.returns_time) {
        (false, _) => vec![format!("call wl_kernel(\n{actuals})")],
        (true, true) => vec![format!("wl_time = real(wl_kernel(\n{actuals}), c_double)")],
        (true, false) => vec![
            format!("associate (wl_result => wl_kernel(\n{actuals}))"),
            "end associate".into(),
        ],
    };
    let module = procedure.module.as_deref().unwrap_or(MODULE);
    let statements = [
        vec![
            format!("function {ENTRY}(wl_all) result(wl_time) bind(c)"),
            "use, intrinsic :: iso_c_binding".into(),
            format!("use\n{module},\nonly: wl_kernel =>\n{}", procedure.name),
            "type(c_ptr) :: wl_all(*)".into(),
            "real(c_double) :: wl_time".into(),
        ],
        pointers,
        binds,
        vec![
            "wl_time = 0".into(),
            format!("call wl_inner(\n{})", starts.join(",\n")),
            "contains".into(),
            format!("subroutine wl_inner(\n{names})"),
        ],
        dummies,
        call,
        vec!["end subroutine".into(), "end function".into()],
    ];
    let continuation = match form {
        Form::Free => " &\n      ",
        Form::Fixed(_) => "\n     &",
    };
    let line = |statement: &String| format!("      {}\n", statement.replace('\n', continuation));
    statements.iter().flatten().map(line).collect()
}
