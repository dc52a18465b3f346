//! Turns recorded [`syntax`], with its holes filled, into a [`Kernel`].
//!
//! Lowering evaluates the tree symbolically. Calls are inlined, compound values are trees of
//! scalars, and a reference is the place that it points to. rustc has already checked the code, so
//! the errors here are the few that its types cannot express.

#![forbid(unsafe_code)]

mod builtin;
mod call;
mod canonical;
mod choice;
mod closure;
mod control;
mod edges;
mod enums;
mod expr;
mod holes;
mod int;
mod item;
mod iter;
mod join;
mod limits;
mod list;
mod message;
mod method;
mod number;
mod option;
mod overflow;
mod packed;
mod parts;
mod pattern;
mod place;
mod primitive;
mod storage;
pub mod syntax;
mod tree;
mod update;
mod values;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use wavelaunch_ir::simplify::{scalarize, zero_privates};
use wavelaunch_ir::{
    ArrayParam, Builder, Constant, Error, Input, Kernel, Location, Memory, Op, Scalar, SharedArray,
    Site, SiteId, SiteKind, Value,
};

pub use builtin::{Builtin, SUBGROUP, SubgroupOp};
pub use holes::{Field, Hole, Instance, Param, Repr, Type, Variant};
pub use limits::MAX_CONSTANT_BYTES;
pub use method::{Adapter, Consumer, ListMethod, Method, OptionMethod};
pub use overflow::Overflow;
pub use values::{Fold, Operator, Walk, lower_values};

use crate::syntax::HoleId;
use closure::Callable;
use control::Exit;
use tree::{ArrayHandle, Place, Storage, Tree};

/// What `#[kernel]` knows of a kernel.
pub struct Source {
    /// Its body.
    pub instance: Instance,
    /// Its parameters after the item.
    pub params: Vec<(&'static str, Param)>,
    /// See [`Kernel::rank`].
    pub rank: usize,
    /// See [`Kernel::sees_group`].
    pub grouped: bool,
    /// See [`Kernel::exact`].
    pub exact: bool,
}

/// Lowers a kernel for one choice of its tuned values. What it returns is dropped.
pub fn lower(source: &Source, tuned: &[i64], overflow: Overflow) -> Result<Kernel, Error> {
    lower_with(source, tuned, overflow, |lowering, arguments| {
        lowering
            .inline(&source.instance, arguments, false)
            .map(drop)
    })
}

/// A kernel with the source's parameters, whose code `write` makes from them.
fn lower_with<'a>(
    source: &'a Source,
    tuned: &[i64],
    overflow: Overflow,
    write: impl FnOnce(&mut Lowering<'a>, Vec<Tree>) -> Flow<()>,
) -> Result<Kernel, Error> {
    let mut lowering = Lowering {
        rank: source.rank,
        grouped: source.grouped,
        overflow,
        ..Lowering::default()
    };
    let mut arguments = vec![Tree::Item];
    for (name, param) in &source.params {
        limits::check_param(name, param)?;
        arguments.push(lowering.param(name, param, tuned));
    }
    if let Err(Stop::Error(error)) = write(&mut lowering, arguments) {
        return Err(error);
    }
    let mut body = lowering.code.finish();
    scalarize(&mut body);
    if lowering.panics {
        zero_privates(&mut body);
    }
    limits::check_memory(&body)?;
    Ok(Kernel {
        name: source.instance.function.name.to_owned(),
        rank: source.rank,
        sees_group: source.grouped,
        cooperates: source.grouped,
        names_items: lowering.item.is_some(),
        exact: source.exact,
        arguments: lowering.arguments,
        arrays: lowering.arrays,
        shared: lowering.shared,
        sites: [lowering.sites, lowering.loops].concat(),
        body,
    })
}

/// An item of the user's range, by axis.
#[derive(Clone)]
struct UserItem {
    index: Vec<Value>,
    start: Vec<Value>,
    end: Vec<Value>,
}

/// Why an expression has no value.
enum Stop {
    /// Control does not reach its end.
    Diverged,
    Error(Error),
}

type Flow<T> = Result<T, Stop>;

/// One inlined call.
struct Frame<'a> {
    instance: &'a Instance,
    /// A variable that is declared but not yet assigned is absent.
    locals: HashMap<u32, Place>,
    /// The enclosing loops and labelled blocks, after the function's own body.
    exits: Vec<Exit>,
    /// The line of the latest construct that has one, for errors.
    line: u32,
    /// Whether it is a derived built-in, whose faults belong to the line that called it.
    is_builtin: bool,
}

impl<'a> Frame<'a> {
    fn of(instance: &'a Instance, is_builtin: bool) -> Self {
        Self {
            instance,
            locals: HashMap::new(),
            exits: Vec::new(),
            line: instance.function.line,
            is_builtin,
        }
    }
}

#[derive(Default)]
struct Lowering<'a> {
    code: Builder,
    rank: usize,
    grouped: bool,
    overflow: Overflow,
    /// Whether this is within an operator that is checked for overflow, such as `+` on glam's vectors.
    in_operator: bool,
    /// The item whose code is being written, if the kernel's own items each run several.
    item: Option<UserItem>,
    arguments: Vec<Scalar>,
    arrays: Vec<ArrayParam>,
    shared: Vec<SharedArray>,
    /// The checks and prints, which the body refers to by index.
    sites: Vec<Site>,
    /// A site for each of the user's open-ended loops.
    loops: Vec<Site>,
    frames: Vec<Frame<'a>>,
    /// Every closure and function that has been made a value.
    callables: Vec<Callable<'a>>,
    /// How deep the block is of the innermost condition, past which a `&&` nests.
    condition_depth: usize,
    /// How many branches and loops enclose the code being written.
    branches: u32,
    /// How many expressions enclose the one being evaluated, in all the frames.
    depth: u32,
    /// Whether a `panic!` was seen. Control falls through one, past the rest of its block.
    panics: bool,
    /// How many elements of writable arrays the enclosing expressions have borrowed.
    lent: u32,
    /// The private arrays that hold a value only so that it can be indexed. A write there would be lost.
    unchanging: HashSet<Memory>,
    /// How many assignments, atomic updates and prints there have been.
    effects: usize,
}

impl<'a> Lowering<'a> {
    fn param(&mut self, name: &str, param: &'a Param, tuned: &[i64]) -> Tree {
        match param {
            Param::Value(ty) => Tree::of_type(ty, &mut |scalar| self.argument(scalar)),
            Param::Tuned(index, ty) => {
                Tree::Scalar(Value::Constant(Constant::int(*ty, tuned[*index].into())))
            }
            Param::Array {
                element,
                rank,
                writable,
            } => {
                let array = self.arrays.len() as u32;
                self.arrays.push(ArrayParam {
                    name: name.to_owned(),
                    rank: *rank,
                    element: element.layout(),
                    writable: *writable,
                });
                let shape = (0..*rank as u8).map(|axis| self.input(Input::Shape { array, axis }));
                Tree::Array(Rc::new(ArrayHandle {
                    memory: Memory::Global(array),
                    name: name.to_owned(),
                    shape: shape.collect(),
                    element: element.clone(),
                }))
            }
            Param::Bundle(fields) => Tree::Record(
                fields
                    .iter()
                    .map(|(field, param)| {
                        (*field, self.param(&format!("{name}.{field}"), param, tuned))
                    })
                    .collect(),
            ),
            Param::Reference(inner) => {
                let target = self.param(name, inner, tuned);
                Tree::reference(Storage::Fixed(target).into(), false)
            }
            Param::Optional(inner) => {
                let is_some = self.argument(Scalar::Bool);
                Tree::option(is_some, self.param(name, inner, tuned))
            }
            Param::Closure(captures, instance) => {
                let captures = captures.iter();
                let given = captures.map(|(name, capture)| self.param(name, capture, tuned));
                let given = given.collect();
                self.callable(Callable::FromHost(instance, given))
            }
        }
    }

    fn argument(&mut self, ty: Scalar) -> Value {
        self.arguments.push(ty);
        let input = Input::Argument(self.arguments.len() as u32 - 1);
        self.code.op(ty, Op::Input(input))
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames
            .last_mut()
            .expect("lowering is inside a function")
    }

    fn hole(&mut self, id: HoleId) -> &'a Hole {
        &self.frame().instance.holes[id as usize]
    }

    fn location(&self) -> Location {
        let frame = self.frames.iter().rfind(|frame| !frame.is_builtin);
        let frame = frame.expect("lowering is inside the kernel");
        Location {
            file: frame.instance.function.file,
            line: frame.line,
        }
    }

    /// A mistake of the user's, at the current line.
    fn refuse<T>(&mut self, message: impl Into<String>) -> Flow<T> {
        Err(Stop::Error(Error::at(self.location(), message)))
    }

    /// Code that rustc accepted but whose meaning is unknown here.
    fn unsupported<T>(&mut self, what: &str) -> Flow<T> {
        self.refuse(format!("kernels cannot do this: {what}"))
    }

    fn site(&mut self, kind: SiteKind) -> SiteId {
        let location = self.location();
        self.sites.push(Site { location, kind });
        SiteId(self.sites.len() as u32 - 1)
    }

    /// Faults unless `holds`, and gives the condition to guard with.
    fn check(&mut self, holds: Value, kind: SiteKind, details: Vec<Value>) -> Value {
        if holds == Value::bool(true) {
            return holds;
        }
        let site = self.site(kind);
        let named = self.item.iter().flat_map(|item| item.index.clone());
        let details = named.chain(details).collect();
        self.code.check(site, holds, details)
    }

    fn require(&mut self, holds: Value, fault: &'static str) -> Value {
        self.check(holds, SiteKind::Fixed(fault), Vec::new())
    }

    fn input(&mut self, input: Input) -> Value {
        match (input, &self.item) {
            (Input::Index(axis), Some(item)) => item.index[usize::from(axis)],
            (Input::Start(axis), Some(item)) => item.start[usize::from(axis)],
            (Input::End(axis), Some(item)) => item.end[usize::from(axis)],
            _ => self.code.op(Scalar::Usize, Op::Input(input)),
        }
    }
}

/// The texts of faults that have no values, which the CPU reports too.
pub mod faults {
    #![allow(missing_docs)]

    pub const DIVIDE_BY_ZERO: &str = "attempt to divide by zero";
    pub const DIVIDE_OVERFLOW: &str = "attempt to divide with overflow (`MIN / -1`)";
    pub const STEP_ZERO: &str = "`step_by` was given a step of 0";
    pub const SIZE_ZERO: &str = "a window or chunk must have a size other than 0";
    pub const SLICE: &str = "this range runs backwards, or past the end of what it slices";
    pub const UNWRAP: &str = "called `unwrap` on a `None`";
    /// What an index fault calls the target of `group_broadcast`.
    pub const GROUP: &str = "the group";
}
