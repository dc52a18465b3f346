//! Builds programs from source, and from the driver's binaries.

use std::ffi::CString;
use std::ptr;

use cl3::info_type::InfoType;
use cl3::program::{
    CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG, build_program, create_program_with_binary,
    create_program_with_source, get_program_build_info, get_program_info, release_program,
};
use opencl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use opencl3::types::cl_program;
use wavelaunch_backend::{Compiler, Error, Language, Module, Result, SourceCompiler, Unit};
use wavelaunch_codegen::Needs;
use wavelaunch_codegen::c::{self, Dialect};
use wavelaunch_ir::Program;

use crate::device::ClDevice;
use crate::figures::Figures;
use crate::module::{ClModule, parameter_types};
use crate::object::{Object, failed};
use crate::options::Options;

impl Compiler for ClDevice {
    fn write(&self, program: &Program) -> Result<String> {
        let (info, needs) = (&self.facts.info, Needs::of(program));
        let name = &info.name;
        let refusal = if needs.f64 && !info.f64 {
            format!("{name} has no `f64` on OpenCL; use `f32`, or another device")
        } else if needs.atomics64 && !info.atomics64 {
            format!("{name} has no 64-bit atomics on OpenCL; use a 32-bit type, or another device")
        } else {
            info.check_shared(program.shared_bytes(), "; use smaller shared arrays")?;
            return Ok(c::write(program, self.dialect()));
        };
        Err(Error::Unsupported(refusal))
    }

    fn compile(&self, program: &Program, source: &str) -> Result<Vec<u8>> {
        Ok(self.binary(source, &self.own_options(program), "")?.1)
    }

    unsafe fn load(&self, program: &Program, binary: &[u8]) -> Result<Box<dyn Module>> {
        // SAFETY: the caller got `binary` from `compile`.
        let (built, figures) = unsafe { self.rebuild(binary, &self.own_options(program))? };
        Ok(Box::new(ClModule::new(
            &self.facts,
            program,
            built,
            figures,
        )?))
    }

    /// Only PoCL does.
    fn compiles_each_group_size(&self) -> bool {
        self.facts.is_pocl
    }
}

impl SourceCompiler for ClDevice {
    fn language(&self) -> Language {
        Language::OpenCl
    }

    /// The types of the kernel's parameters come first, a line each, up to a NUL.
    fn compile_unit(&self, unit: &Unit<'_>) -> Result<Vec<u8>> {
        let options = Options::new(unit.options);
        let text = format!("{} -cl-kernel-arg-info", options.text);
        let (program, binary) =
            (self.binary(unit.source, &text, unit.entry)).map_err(|error| match error {
                Error::Compile(log) => Error::Compile(options.with_real_paths(log)),
                other => other,
            })?;
        let types = parameter_types(&program, unit.entry).unwrap_or_default();
        Ok([types.join("\n").as_bytes(), &[0], &binary].concat())
    }

    unsafe fn load_unit(&self, unit: &Unit<'_>, binary: &[u8]) -> Result<Box<dyn Module>> {
        if let Some((name, _)) = unit.constants.first() {
            return Err(Error::Unsupported(format!(
                "OpenCL cannot set the constant `{name}` by name; pass an array as a `__constant` \
                 argument"
            )));
        }
        let end = binary
            .iter()
            .position(|&byte| byte == 0)
            .ok_or_else(short)?;
        let (types, options) = (
            String::from_utf8_lossy(&binary[..end]),
            Options::new(unit.options),
        );
        // SAFETY: the caller got `binary` from `compile_unit`.
        let (built, figures) = unsafe { self.rebuild(&binary[end + 1..], &options.text)? };
        Ok(Box::new(ClModule::of_source(
            &self.facts,
            unit,
            built,
            figures,
            types.lines().map(str::to_owned).collect(),
        )?))
    }
}

fn short() -> Error {
    Error::Driver("the compiled code is cut short".into())
}

impl ClDevice {
    fn dialect(&self) -> Dialect {
        let ptx = self.facts.nvidia_registers.is_some();
        Dialect::OpenCl { ptx }
    }

    /// What generated source is compiled with.
    fn own_options(&self, program: &Program) -> String {
        let mut options = String::from("-cl-std=CL1.2");
        if self.facts.rounds_correctly {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        if let Some(most) = self.dialect().register_option(program) {
            options += &format!(" -cl-nv-maxrregcount={most}");
        }
        // PoCL cuts a kernel at its barriers into loops over items, and gets that wrong for the
        // branches that optimising leaves around them: it skips items, or overruns its own memory.
        // With PoCL 3.1, about one random kernel with a barrier in thirty is wrong, hangs or crashes.
        if self.facts.is_pocl && Needs::of(program).barriers {
            options += " -cl-opt-disable";
        }
        options
    }

    /// Compiles source, and adds the figures of the kernel `entry`, or else of the first.
    fn binary(&self, source: &str, options: &str, entry: &str) -> Result<(Object, Vec<u8>)> {
        let raw = create_program_with_source(self.context()?.raw, &[source]);
        // SAFETY: it is a new program.
        let (program, log) = unsafe { self.build(raw.map_err(failed("take source"))?, options)? };
        let binaries = get_program_info(program.raw, CL_PROGRAM_BINARIES);
        let binary = match binaries.map_err(failed("give a binary"))? {
            InfoType::VecVecUchar(mut all) => all.pop().filter(|bytes| !bytes.is_empty()),
            _ => None,
        };
        let none = || Error::Driver("OpenCL compiled a program, but gave no binary".into());
        let mut binary = binary.ok_or_else(none)?;
        // Building from the binary logs nothing, so the figures travel behind it.
        let start = log.find(&format!("function '{entry}'")).unwrap_or(0);
        binary.extend(Figures::in_log(&log[start..]).to_bytes());
        Ok((program, binary))
    }

    /// # Safety
    /// `binary` is what [`binary`](Self::binary) gave.
    unsafe fn rebuild(&self, binary: &[u8], options: &str) -> Result<(Object, Figures)> {
        let (binary, figures) = binary.split_last_chunk().ok_or_else(short)?;
        // SAFETY: the caller got `binary` from this driver, and the program is new.
        let (built, _) = unsafe {
            let raw = create_program_with_binary(self.context()?.raw, &[self.id()], &[binary]);
            self.build(raw.map_err(failed("load compiled code"))?, options)?
        };
        Ok((built, Figures::from_bytes(*figures)))
    }

    /// Builds a program, and gives it with the compiler's log.
    ///
    /// # Safety
    /// The caller hands over its reference to `raw`.
    unsafe fn build(&self, raw: cl_program, options: &str) -> Result<(Object, String)> {
        // SAFETY: the caller's promise.
        let program = unsafe { Object::new(raw, release_program) };
        let mut options = options.to_owned();
        options += match self.facts.nvidia_registers {
            Some(_) => " -cl-nv-verbose",
            None => " -w",
        };
        let options = CString::new(options)
            .map_err(|_| Error::Compile("an option has a NUL character".into()))?;
        let built = build_program(raw, &[self.id()], &options, None, ptr::null_mut());
        let log = get_program_build_info(raw, self.id(), CL_PROGRAM_BUILD_LOG);
        let log = log.map(String::from).unwrap_or_default();
        match built {
            Ok(()) => Ok((program, log)),
            Err(CL_BUILD_PROGRAM_FAILURE) if !log.trim().is_empty() => Err(Error::Compile(log)),
            Err(code) => Err(failed("build a program")(code)),
        }
    }
}
