//! A kernel: what one item does.

use crate::{Body, Location, Scalar, Site};

/// What one item does, for one choice of generic types and tuned values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// Its name in Rust. Not always ASCII.
    pub name: String,
    /// How many axes its range has.
    pub rank: usize,
    /// Whether it takes a `GroupItem`. Its results can then depend on the group's size and on the
    /// order of the group's items, so a schedule may not choose those freely, nor give a thread
    /// several items.
    pub sees_group: bool,
    /// Whether it may have barriers, collectives and shared arrays. Groups then run whole, items
    /// past the range included, and their size is a constant. It follows from `sees_group`, but a
    /// transform can also set it alone.
    pub cooperates: bool,
    /// Whether its items stand in for those of the user's range. The details of each check then
    /// start with the index of the user's item.
    pub names_items: bool,
    /// Whether multiplies and adds must stay apart.
    pub exact: bool,
    /// The scalars that are passed by value, with structs flattened.
    pub arguments: Vec<Scalar>,
    /// The arrays that are passed, with bundles flattened.
    pub arrays: Vec<ArrayParam>,
    /// Its shared arrays. Each starts zeroed.
    pub shared: Vec<SharedArray>,
    /// The places where it can fault or print.
    pub sites: Vec<Site>,
    /// Its code.
    pub body: Body,
}

/// How an array's element lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Bytes from one element to the next: a multiple of the size of each scalar in it.
    pub size: u32,
    /// The element's type, if it is a single scalar.
    pub scalar: Option<Scalar>,
}

/// An array parameter. Its last axis is contiguous, and the others may have any strides, in any order.
/// For any other array, the kernel is first [arranged](crate::arrange).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayParam {
    /// As the user would write it: `x`, or `matrix.values`.
    pub name: String,
    /// How many axes it has. In an arranged kernel, that can be one more than `MAX_RANK`.
    pub rank: usize,
    /// Its elements.
    pub element: Layout,
    /// Whether it is borrowed mutably. If so, no other parameter has any of its elements, though
    /// one may lie in the same buffer.
    pub writable: bool,
}

/// A dense row-major array that a group shares. A [`Stmt::Shared`](crate::Stmt::Shared) shapes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SharedArray {
    /// The variable that holds it.
    pub name: String,
    /// Its elements.
    pub element: Layout,
    /// Where it is made.
    pub location: Location,
}
