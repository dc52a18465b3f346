//! What a kernel's instructions need around them: room, memory, and things to report.

use wavelaunch_ir::passes::lockstep::Unguarded;
use wavelaunch_ir::{AtomicOp, Location, Memory, Scalar, SiteId};

use crate::compile::Sum;
use crate::variant::Variant;

/// Where a register keeps its lanes.
#[derive(Clone, Copy)]
pub(crate) enum Room {
    /// It is a scalar, or is not used.
    None,
    Splat(u32),
    Buffer(u32),
}

pub(crate) struct Program {
    pub variant: Variant,
    /// Where the instructions of a batch start. Those of the prologue come first.
    pub batch: usize,
    /// For each register.
    pub rooms: Vec<Room>,
    /// The size of the numbers in each buffer.
    pub buffers: Vec<u8>,
    pub splats: u32,
    /// Roughly, the bytes of registers and of arrays that a batch touches for each lane.
    pub busy_bytes: usize,
    /// Whether about half of that is spared, since many lanes are idle.
    pub is_sparse: bool,
    pub has_barriers: bool,
    /// How many slots for masks it needs.
    pub slots: u32,
    pub regions: Vec<Region>,
    pub reports: Vec<Report>,
}

/// Some memory that the program accesses.
pub(crate) struct Region {
    pub memory: Memory,
    /// The type of its first access.
    pub ty: Scalar,
    /// The bytes of its narrowest access.
    pub granule: u32,
    /// The bytes that each group has of a shared array, or each lane of a private one.
    pub bytes: usize,
    /// The bytes of a table, with the alignment of any scalar.
    pub table: Vec<u64>,
    /// The operation of its atomic updates, if a thread may collect those in bins of its own.
    pub combined: Option<AtomicOp>,
    /// The accesses that the race detector tells apart.
    pub touches: Vec<Touch>,
}

impl Region {
    pub fn new(memory: Memory, ty: Scalar) -> Self {
        Self {
            memory,
            ty,
            granule: ty.size(),
            bytes: 0,
            table: Vec::new(),
            combined: None,
            touches: Vec::new(),
        }
    }

    pub fn is_global(&self) -> bool {
        matches!(self.memory, Memory::Global(_))
    }

    /// Fills in what the kernel says of it.
    pub fn describe(&mut self, source: &Unguarded) {
        let size = self.ty.size() as usize;
        match self.memory {
            Memory::Global(_) if self.ty.is_half() => {}
            Memory::Global(id) => self.combined = source.combined[id as usize],
            Memory::Shared(id) => self.bytes = source.shared[id as usize].bytes as usize,
            Memory::Private(id) => {
                self.bytes = source.body.privates[id as usize].len as usize * size
            }
            Memory::Table(id) => {
                let values = source.body.tables[id as usize].values.iter();
                let bytes = values.flat_map(|it| it.bits.to_le_bytes().into_iter().take(size));
                let word =
                    |bytes: &[u8]| (bytes.iter()).rfold(0, |word, it| word << 8 | u64::from(*it));
                self.table = Vec::from_iter(bytes).chunks(8).map(word).collect();
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Read,
    Write,
    Atomic,
}

/// A kind of access on one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Touch {
    pub usage: Usage,
    pub location: Location,
}

/// What a step may have to tell of. Its numbers are worked out only then, for one lane.
pub(crate) struct Report {
    pub subject: Subject,
    pub details: Vec<Sum>,
}

#[derive(Clone, Copy)]
pub(crate) enum Subject {
    /// A check or a print.
    Site(SiteId),
    /// An access of `size` bytes, whose index is the details.
    Access { region: u32, touch: u32, size: u32 },
}
