//! A program: what one hardware thread does.

use crate::{Body, Input, Scalar};

/// One variant of a kernel, ready for a writer. It holds nothing that is marked "kernels only".
///
/// A writer must not fuse multiplies with adds, nor let its compiler do so where that can be
/// helped: those that may fuse already are [`Op::Fma`](crate::Op::Fma).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    /// The kernel's name in Rust, for profilers. Not always ASCII, and may be a keyword elsewhere.
    pub name: String,
    /// Whether the user forbade fusing, so that a device that cannot promise that must refuse.
    pub exact: bool,
    /// The group's size, if the code relies on it. Those threads all lie along dimension 0.
    /// Otherwise each dispatch gives a size along three dimensions.
    pub threads: Option<u32>,
    /// How many registers a thread may take, if that is not left to the device's compiler. It never
    /// changes the meaning, and a writer whose language cannot say it leaves it out. With `threads`,
    /// a thread gets fewer if one group would not fit otherwise, and may get those that no further
    /// group could use.
    pub max_registers: Option<u32>,
    /// What [`Memory::Global`](crate::Memory::Global) names.
    pub buffers: Vec<BufferParam>,
    /// What [`Op::Param`](crate::Op::Param) names, in rising order of offset.
    pub params: Vec<Param>,
    /// The bytes that hold `params`: a multiple of 8, and not 0.
    pub params_size: u32,
    /// What [`Memory::Shared`](crate::Memory::Shared) names.
    pub shared: Vec<SharedBlock>,
    /// Its code.
    pub body: Body,
}

impl Program {
    /// The shared memory that a group needs, with each block aligned to 16 bytes.
    pub fn shared_bytes(&self) -> u64 {
        self.shared
            .iter()
            .map(|block| u64::from(block.bytes).next_multiple_of(16))
            .sum()
    }

    /// The memory that each thread needs for its private arrays.
    pub fn private_bytes(&self) -> u64 {
        (self.body.privates.iter())
            .map(|private| u64::from(private.len) * u64::from(private.ty.size()))
            .sum()
    }
}

/// A whole buffer that a dispatch binds. A view's offset is part of the code.
///
/// Two of them can be the same buffer, but no scalar that one writes is accessed through another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BufferParam {
    /// The user's name for it, for errors.
    pub name: String,
    /// What the launcher binds.
    pub source: BufferSource,
    /// Whether the code may write it.
    pub writable: bool,
}

/// What the launcher binds as a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BufferSource {
    /// The buffer of one of the kernel's arrays.
    Array(u32),
    /// The queue's record of faults and prints, accessed as `U32`.
    Records,
}

/// A scalar that is the same for a whole dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// What the launcher puts there.
    pub source: ParamSource,
    /// A type of 4 or 8 bytes. Smaller ones are passed as `U32`.
    pub ty: Scalar,
    /// Where it starts in the dispatch's bytes, a multiple of its size.
    pub offset: u32,
}

/// What the launcher passes as a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ParamSource {
    /// An input that is the same for all items.
    Input(Input),
    /// Elements from the start of an array's buffer to its first element.
    Offset { array: u32 },
    /// Elements from one index to the next along an axis.
    Stride { array: u32, axis: u8 },
    /// Groups that earlier dispatches of this launch covered, along a hardware dimension.
    FirstGroup(u8),
    /// Where the launch's slot starts among those of the [records](crate::records), in words.
    Slot,
}

/// Memory that a group shares, aligned to 16 bytes. The code writes it before reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SharedBlock {
    /// A multiple of 8, and not 0.
    pub bytes: u32,
}
