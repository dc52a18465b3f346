//! Kernels that users wrote in a vendor's own language.

use crate::{Buffer, Module, Result};

/// A language that a device compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Language {
    Cuda,
    Hip,
    OpenCl,
    Wgsl,
}

/// One configuration of a user's kernel.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    /// The whole text, with its parameters defined.
    pub source: &'a str,
    /// The kernel's name. In C++ it may have a namespace and template arguments.
    pub entry: &'a str,
    /// For the compiler: one word each, which may hold spaces.
    pub options: &'a [String],
    /// Bytes of dynamic shared memory that each group gets. Only loading depends on it.
    pub shared: u32,
    /// The contents of `__constant__` variables, by name. Only loading depends on them.
    pub constants: &'a [(String, Vec<u8>)],
}

/// Compiles users' own source, from several threads at once.
pub trait SourceCompiler: Send + Sync {
    /// The language that it takes.
    fn language(&self) -> Language;

    /// Compiles to bytes that a later process can load as long as the driver is the same.
    fn compile_unit(&self, unit: &Unit<'_>) -> Result<Vec<u8>>;

    /// Makes compiled code ready for [`Queue::dispatch_source`](crate::Queue::dispatch_source).
    ///
    /// # Safety
    /// `binary` is what [`compile_unit`](Self::compile_unit) gave for `unit`.
    unsafe fn load_unit(&self, unit: &Unit<'_>, binary: &[u8]) -> Result<Box<dyn Module>>;
}

/// An argument of a user's kernel.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// A span of a buffer, in bytes.
    #[allow(missing_docs)]
    Array {
        buffer: &'a dyn Buffer,
        offset: u64,
        size: u64,
    },
    /// What is passed by value.
    Value(&'a [u8]),
}

/// One grid of groups of a user's kernel. Every count is at least 1, and within the device's limits.
pub struct SourceDispatch<'a> {
    /// What [`SourceCompiler::load_unit`] gave.
    pub module: &'a dyn Module,
    /// Its arguments, in order.
    pub operands: &'a [Operand<'a>],
    /// Groups along x, y and z.
    pub groups: [u32; 3],
    /// Threads in a group along x, y and z.
    pub threads: [u32; 3],
}
