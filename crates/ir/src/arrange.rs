//! Rewrites a kernel for arrays whose last axis is not contiguous, such as transposed views.
//!
//! Every analysis and pass takes an array's last axis to be contiguous. So that they stay right, the
//! kernel is made one of other arrays, with the same elements, of which that is true:
//!
//! ```text
//! t2: f32 = g0[t0, t1]        =>  t2: f32 = g0[t1, t0]        // axis 0 of g0 is contiguous
//! t3: usize = shape(g0, 0)    =>  t3: usize = shape(g0, 1)
//! t4: f32 = g1[t0]            =>  t4: f32 = g1[t0, 0]         // no axis of g1 is
//! ```
//!
//! A check keeps its own operands, so a fault still shows the index and shape that the user knows.

use crate::visit::{access_of_mut, walk_mut};
use crate::{Input, Kernel, Memory, Op, Stmt, Value};

/// The axis of an array along which its elements lie side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contiguous {
    /// The last, so the array stays as it is.
    Last,
    /// An earlier one, which changes places with the last.
    Axis(u8),
    /// None. The array gains a last axis of extent 1, even if it has [`MAX_RANK`](crate::MAX_RANK).
    None,
}

/// The kernel that does the same to its arrays once each is arranged as `contiguous` says.
pub fn arrange(kernel: &Kernel, contiguous: &[Contiguous]) -> Kernel {
    let mut arranged = kernel.clone();
    for (array, contiguous) in arranged.arrays.iter_mut().zip(contiguous) {
        array.rank += usize::from(*contiguous == Contiguous::None);
    }
    walk_mut(&mut arranged.body.block, &mut |stmt| {
        if let Stmt::Let(_, Op::Input(Input::Shape { array, axis })) = stmt
            && let Contiguous::Axis(swapped) = contiguous[*array as usize]
        {
            let last = kernel.arrays[*array as usize].rank as u8 - 1;
            if *axis == swapped {
                *axis = last;
            } else if *axis == last {
                *axis = swapped;
            }
        } else if let Some(access) = access_of_mut(stmt)
            && let Memory::Global(array) = access.memory
        {
            let last = access.index.len() - 1;
            match contiguous[array as usize] {
                Contiguous::Last => {}
                Contiguous::Axis(swapped) => access.index.swap(swapped.into(), last),
                Contiguous::None => access.index.push(Value::usize(0)),
            }
        }
    });
    arranged
}
