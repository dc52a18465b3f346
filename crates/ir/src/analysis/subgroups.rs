//! What a kernel's subgroups ask of its group size. With a `subgroup8_add` and a `subgroup32_max`,
//! for example, a group must be a multiple of 32.

use crate::{Error, Kernel, Location, Op, Scope, Stmt};

/// The widest subgroup that a kernel uses. Sizes are powers of two, so the others divide it.
#[derive(Clone, Copy, Debug)]
pub struct WidestSubgroup {
    /// Its items.
    pub size: usize,
    location: Location,
}

impl WidestSubgroup {
    /// `None` if the kernel uses none.
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let mut widest: Option<Self> = None;
        kernel.body.walk(|stmt| {
            if let &Stmt::Let(
                _,
                Op::Collective {
                    scope: Scope::Subgroup(size),
                    location,
                    ..
                },
            ) = stmt
                && widest.is_none_or(|widest| widest.size < size as usize)
            {
                let size = size as usize;
                widest = Some(Self { size, location });
            }
        });
        widest
    }

    /// An error unless a group of this many items is made of whole subgroups.
    pub fn check(self, items: usize) -> Result<(), Error> {
        let size = self.size;
        if items.is_multiple_of(size) {
            return Ok(());
        }
        let message = format!(
            "this works on subgroups of {size} items, so a group cannot have {items}; give a \
             multiple of {size} as the group size, or give none to have one chosen"
        );
        Err(Error::at(self.location, message))
    }
}
