//! One writer for the C family: CUDA, HIP and OpenCL C.
//!
//! The source needs no header, and holds only the helper functions that it calls. Its entry point
//! takes a pointer for each buffer, and then the parameters as one struct.
//!
//! It has the IR's meaning only if the compiler does not fuse multiplies with adds. OpenCL source
//! says so itself; CUDA needs `--fmad=false`, and HIP `-ffp-contract=off`.

mod atomic;
mod cast;
mod dialect;
mod expr;
mod literal;
mod memory;
mod names;
mod stmt;
mod wide;
mod writer;

use wavelaunch_ir::Program;

pub use dialect::Dialect;
pub use names::entry_point;

/// The source text of `program`.
pub fn write(program: &Program, dialect: Dialect) -> String {
    writer::Writer::new(program, dialect).finish()
}
