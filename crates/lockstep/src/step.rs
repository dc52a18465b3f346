//! The engine's instruction set.
//!
//! A *register* holds either one scalar for the whole batch, or a *vector* with a number for each lane.
//! It has a size but no type: a step says how it reads the bits. A `Bool` is a byte that is 0 or 1.
//! A step on vectors works on the blocks that have an active lane, and on all the lanes of those.

use smallvec::SmallVec;
use wavelaunch_ir::{AtomicOp, BinaryOp, Collective, CompareOp, Scalar, UnaryOp};

/// The number of a register.
pub(crate) type Reg = u32;

/// Names a place in the code.
pub(crate) type Mark = u32;

/// One instruction, before it is assembled.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub kind: Kind,
    pub result: Option<Reg>,
    pub operands: SmallVec<[Reg; 4]>,
    /// Where it may jump to.
    pub target: Option<Mark>,
}

impl Step {
    pub fn new(kind: Kind, result: Option<Reg>, operands: &[Reg]) -> Self {
        Self {
            kind,
            result,
            operands: operands.into(),
            target: None,
        }
    }

    pub fn jump(kind: Kind, operands: &[Reg], target: Mark) -> Self {
        Self {
            target: Some(target),
            ..Self::new(kind, None, operands)
        }
    }
}

/// What a step does. Up to `Copy`, each works on vectors if its result is one, and otherwise on scalars.
/// All of those are defined for any operands, since inactive lanes hold anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Unary(UnaryOp, Scalar),
    Binary(BinaryOp, Scalar),
    /// `Eq`, `Ne`, `Lt` or `Le`.
    Compare(CompareOp, Scalar),
    Fma(Scalar),
    /// A product and a sum in one step, each rounded by itself. The first factor may be a scalar.
    MultiplyAdd(Signs, Scalar),
    Select,
    /// From the first type to the second.
    Cast(Scalar, Scalar),
    Copy,
    /// Copies only the active lanes.
    Blend,
    /// Makes a scalar into an operand for steps on vectors.
    Splat,
    Constant(u64),
    Input(Source),

    /// The least number in a vector of this type, as an `I64`.
    Least(Scalar),
    /// Likewise, the greatest.
    Greatest(Scalar),
    /// Compares `base + lanes` with a scalar. The operands are `lanes`, `base`, that scalar, and
    /// perhaps the least and greatest of `lanes`, by which it can often answer for all at once.
    Test(Test),
    /// The [`Pattern`] of a vector of offsets.
    Survey,

    /// The operands are a scalar offset, and for a vector, offsets to add to it and their pattern. If
    /// it `lends`, the result may point into the memory, and not be a copy.
    Load {
        memory: u32,
        size: u32,
        lends: bool,
    },
    /// The operands are the value, and then as for a load. Its result is only its own memory.
    Store {
        memory: u32,
    },
    /// A store of what the memory holds combined with the value. It is not atomic, and has a vector of offsets.
    Update {
        memory: u32,
        op: AtomicOp,
        ty: Scalar,
    },
    /// The operands are the value, a scalar offset and perhaps a vector. With none, it updates once.
    Atomic {
        memory: u32,
        op: AtomicOp,
        ty: Scalar,
    },
    /// The operands are the new value, both offsets, and the expected value.
    CompareExchange {
        memory: u32,
    },
    /// Combines the active lanes into a scalar.
    Total(AtomicOp, Scalar),
    /// The operands are the value and, for a broadcast, the source. With no size it spans the group.
    Collective {
        kind: Together,
        ty: Scalar,
        subgroup: Option<u32>,
    },

    /// Faults in the active lanes where its first operand is false, and jumps if no lane is left. The
    /// number is that of its report, whose registers are the other operands, as for the next two.
    Check(u32),
    Print(u32),
    /// Tells the race detector of an access. The operands start with both offsets and any stored value.
    Watch(u32),
    /// Where a group would wait. One with a fault stops here, and it jumps if no lane is left. If it
    /// `orders` accesses, the race detector is told.
    Wait {
        orders: bool,
    },

    /// A place to jump to. Its operands are kept alive.
    Mark(Mark),
    Jump,
    /// Jumps if its scalar operand is this.
    JumpIf(bool),
    /// Adds one to its result, and jumps if that is then less than its second operand.
    Next(Scalar),
    /// Saves the mask in a slot.
    Save(u32),
    /// Saves the mask, and keeps the lanes where its operand is `on`. It jumps if there are none.
    Branch(Branch),
    /// Makes the other lanes of that slot's branch active, and jumps if there are none.
    Otherwise(u32),
    /// Makes the saved mask active. It jumps if a fault has emptied that.
    Restore(u32),
    /// Makes lanes inactive: those where its operand is `on`, or with no operand, all. It notes them in
    /// the slot `noted`, and jumps if no lane is left. The new mask is kept in `slot`.
    Leave {
        slot: u32,
        on: bool,
        noted: Option<u32>,
    },
    /// Makes inactive the lanes that are noted in a slot, and jumps if no lane is left.
    Without {
        slot: u32,
        noted: u32,
    },
    /// Copies the mask to a slot, so that the next round of a loop can overwrite the others.
    Keep(u32),
    End,
}

impl Kind {
    pub const BARRIER: Self = Self::Wait { orders: true };

    /// Whether it can be dropped if nothing uses its result.
    pub fn is_removable(self) -> bool {
        self.is_elementwise()
            || matches!(
                self,
                Self::Splat
                    | Self::Constant(_)
                    | Self::Input(_)
                    | Self::Least(_)
                    | Self::Greatest(_)
                    | Self::Test(_)
                    | Self::Survey
            )
    }

    /// Whether each block of its result comes from the same block of its operands, which it reads first.
    pub fn is_elementwise(self) -> bool {
        matches!(
            self,
            Self::Unary(..)
                | Self::Binary(..)
                | Self::Compare(..)
                | Self::Fma(_)
                | Self::MultiplyAdd(..)
                | Self::Select
                | Self::Cast(..)
                | Self::Copy
                | Self::Load { .. }
        )
    }

    /// Whether its result may turn out as one block that stands for all, which a variable cannot hold.
    pub fn may_be_constant(self) -> bool {
        matches!(self, Self::Test(_) | Self::Binary(_, Scalar::Bool))
    }

    /// The memory that it changes.
    pub fn writes(self) -> Option<u32> {
        match self {
            Self::Store { memory }
            | Self::Update { memory, .. }
            | Self::Atomic { memory, .. }
            | Self::CompareExchange { memory } => Some(memory),
            _ => None,
        }
    }
}

/// How a product `a * b` meets `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Signs {
    /// `a * b + c`
    Plus,
    /// `a * b - c`
    Minus,
    /// `c - a * b`
    From,
}

/// See [`Kind::Test`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Test {
    pub op: CompareOp,
    /// The type of the sum, which has 32 or 64 bits.
    pub ty: Scalar,
    /// The type of its lanes.
    pub lanes: Scalar,
}

/// See [`Kind::Branch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Branch {
    pub slot: u32,
    pub on: bool,
    pub has_otherwise: bool,
    /// Whether its operand is the same in every batch.
    pub is_fixed: bool,
}

/// A [`Collective`], without its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Together {
    Reduce(BinaryOp),
    PrefixSum,
    Broadcast,
    Ballot,
}

impl From<Collective> for Together {
    fn from(collective: Collective) -> Self {
        match collective {
            Collective::Reduce(op) => Self::Reduce(op),
            Collective::PrefixSum => Self::PrefixSum,
            Collective::Broadcast(_) => Self::Broadcast,
            Collective::Ballot => Self::Ballot,
        }
    }
}

/// What a launch or a batch supplies. A *unit* is an item, or in a group kernel, a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Argument(u32),
    Shape {
        array: u32,
        axis: u8,
    },
    Stride {
        array: u32,
        axis: u8,
    },
    Start(u8),
    End(u8),
    /// The units along an axis.
    Count(u8),
    /// The lanes of a batch.
    Lanes,
    /// The one vector: each lane's number, as a `U32`.
    Lane,
    /// The index of the batch's first unit.
    Corner(u8),
}

impl Source {
    pub fn is_of_batch(self) -> bool {
        matches!(self, Self::Corner(_))
    }
}

/// How offsets go from lane to lane.
pub(crate) struct Pattern;

impl Pattern {
    /// In any way.
    pub const SCATTERED: u64 = 0;
    /// Not at all within a block.
    pub const SAME: u64 = 1;
    /// By one within a block.
    pub const RUNS: u64 = 2;
    /// By one through the whole batch.
    pub const LINEAR: u64 = 3;
}

/// The one type that stands for all in which an operation gives the same bits.
pub(crate) fn canonical(ty: Scalar, heeds_sign: bool) -> Scalar {
    match if ty.is_int() && !heeds_sign {
        ty.unsigned()
    } else {
        ty
    } {
        Scalar::Usize => Scalar::U64,
        Scalar::Isize => Scalar::I64,
        other => other,
    }
}
