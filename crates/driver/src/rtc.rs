//! The vendors' run-time compilers, NVRTC and hiprtc, whose calls differ only in their names.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;

use libloading::Library;
use wavelaunch_backend::{Error, Result};
use wavelaunch_codegen::c::Dialect;

use crate::api::Handle;
use crate::library::{error_name, symbol};

/// A compiler that is set up for one architecture.
pub trait Toolchain: Send + Sync {
    /// The language that it takes.
    fn dialect(&self) -> Dialect;

    /// Its name and version.
    fn version(&self) -> String;

    /// Compiles generated source, keeping multiplies and adds apart.
    fn compile(&self, source: &str) -> Result<Vec<u8>>;

    /// Compiles a user's own source, and also gives the mangled name of the kernel `entry`.
    fn compile_entry(
        &self,
        source: &str,
        entry: &str,
        options: &[&str],
    ) -> Result<(Compiled, String)>;
}

type Texts = *const *const c_char;

/// The pair of calls that gives one of a program's outputs.
#[derive(Clone, Copy)]
struct Output {
    size: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
    bytes: unsafe extern "C" fn(Handle, *mut c_char) -> c_int,
}

/// A vendor's run-time compiler, and the kind of code that is taken from it.
pub struct Rtc {
    version: (c_int, c_int),
    create: unsafe extern "C" fn(
        *mut Handle,
        *const c_char,
        *const c_char,
        c_int,
        Texts,
        Texts,
    ) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Texts) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    describe: unsafe extern "C" fn(c_int) -> *const c_char,
    add_name: unsafe extern "C" fn(Handle, *const c_char) -> c_int,
    mangled_name: unsafe extern "C" fn(Handle, *const c_char, *mut *const c_char) -> c_int,
    log: Output,
    code: Output,
}

/// What a compiler gave.
pub struct Compiled {
    /// Code for the driver to load.
    pub binary: Vec<u8>,
    /// Its warnings and reports.
    pub log: String,
}

impl Rtc {
    /// Finds the calls that start with `prefix`, and takes code with `{prefix}Get{code}`. An error
    /// says what the library lacks.
    ///
    /// # Safety
    /// `library` is NVRTC or hiprtc.
    pub unsafe fn new(
        library: &'static Library,
        prefix: &str,
        code: &str,
    ) -> std::result::Result<Self, String> {
        type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        // SAFETY: the types are those in `nvrtc.h` and `hiprtc.h`.
        unsafe {
            let output = |name: &str| -> std::result::Result<Output, String> {
                Ok(Output {
                    size: symbol(library, &format!("{prefix}Get{name}Size"))?,
                    bytes: symbol(library, &format!("{prefix}Get{name}"))?,
                })
            };
            let mut version = (0, 0);
            symbol::<Version>(library, &format!("{prefix}Version"))?(
                &mut version.0,
                &mut version.1,
            );
            Ok(Self {
                version,
                create: symbol(library, &format!("{prefix}CreateProgram"))?,
                compile: symbol(library, &format!("{prefix}CompileProgram"))?,
                destroy: symbol(library, &format!("{prefix}DestroyProgram"))?,
                describe: symbol(library, &format!("{prefix}GetErrorString"))?,
                add_name: symbol(library, &format!("{prefix}AddNameExpression"))?,
                mangled_name: symbol(library, &format!("{prefix}GetLoweredName"))?,
                log: output("ProgramLog")?,
                code: output(code)?,
            })
        }
    }

    /// The major and minor version.
    pub fn version(&self) -> (c_int, c_int) {
        self.version
    }

    /// An address in the library's code.
    pub fn address(&self) -> usize {
        self.compile as usize
    }

    /// Compiles `source`. Several threads may do so at once.
    pub fn compile(&self, source: &str, options: &[&str]) -> Result<Compiled> {
        Ok(self.compile_entry(source, None, options, &[])?.0)
    }

    /// Likewise, and instantiates the kernel that `entry` names in C++ and gives its mangled name.
    /// Each of `headers` is a name and a text, which takes the place of any file of that name.
    pub fn compile_entry(
        &self,
        source: &str,
        entry: Option<&str>,
        options: &[&str],
        headers: &[(&CStr, &CStr)],
    ) -> Result<(Compiled, String)> {
        let text = |text: &str| {
            CString::new(text).map_err(|_| Error::Compile("the text has a NUL character".into()))
        };
        let (source, entry) = (text(source)?, entry.map(text).transpose()?);
        let options = options
            .iter()
            .map(|option| text(option))
            .collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (names, texts): (Vec<_>, Vec<_>) = (headers.iter())
            .map(|(name, text)| (name.as_ptr(), text.as_ptr()))
            .unzip();
        let list = |all: &[*const c_char]| {
            if all.is_empty() {
                ptr::null()
            } else {
                all.as_ptr()
            }
        };
        let (mut program, name) = (Handle::NULL, c"kernel.cu".as_ptr());
        // SAFETY: the strings outlive the calls, and the program is used only until it is destroyed.
        unsafe {
            self.check((self.create)(
                &mut program,
                source.as_ptr(),
                name,
                headers.len() as c_int,
                list(&texts),
                list(&names),
            ))?;
            let mut status =
                (entry.as_ref()).map_or(0, |entry| (self.add_name)(program, entry.as_ptr()));
            if status == 0 {
                status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            }
            let mut mangled = ptr::null();
            if let (0, Some(entry)) = (status, &entry) {
                status = (self.mangled_name)(program, entry.as_ptr(), &mut mangled);
            }
            let mangled = match mangled.is_null() {
                true => String::new(),
                false => CStr::from_ptr(mangled).to_string_lossy().into_owned(),
            };
            let log = self.take(program, self.log).unwrap_or_default();
            let binary = self
                .check(status)
                .and_then(|()| self.take(program, self.code));
            (self.destroy)(&mut program);
            let log = String::from_utf8_lossy(&log);
            let log = log.trim_end_matches(['\0', '\n']).to_owned();
            match binary {
                Ok(binary) => Ok((Compiled { binary, log }, mangled)),
                Err(error) if log.is_empty() => Err(error),
                Err(_) => Err(Error::Compile(log)),
            }
        }
    }

    /// # Safety
    /// `program` is alive.
    unsafe fn take(&self, program: Handle, output: Output) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the caller's promise.
        self.check(unsafe { (output.size)(program, &mut size) })?;
        // One more, in case the size leaves out a final NUL.
        let mut bytes = vec![0u8; size + 1];
        if size > 0 {
            // SAFETY: there is room for all that the compiler said it has.
            self.check(unsafe { (output.bytes)(program, bytes.as_mut_ptr().cast()) })?;
        }
        bytes.truncate(size);
        Ok(bytes)
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the call takes any code, and gives a static string or null.
        let name = unsafe { error_name((self.describe)(status), status) };
        Err(Error::Compile(name))
    }
}
