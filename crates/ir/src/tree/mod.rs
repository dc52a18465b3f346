//! The tree.

mod body;
mod kernel;
mod op;
mod program;
mod scalar;
mod site;
mod site_set;
mod value;

pub use body::{Block, Body, Counter, Loop, Private, Stmt, Table, Unroll};
pub use kernel::{ArrayParam, Kernel, Layout, SharedArray};
pub use op::{
    Access, AtomicOp, BinaryOp, Collective, CompareOp, Input, Memory, Op, Shuffle, ThreadInput,
    UnaryOp,
};
pub use program::{BufferParam, BufferSource, Param, ParamSource, Program, SharedBlock};
pub use scalar::{Constant, Scalar};
pub use site::{Format, Location, Site, SiteId, SiteKind};
pub use site_set::SiteSet;
pub use value::{Label, Temp, Value, Var};
