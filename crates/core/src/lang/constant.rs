//! The constants that a kernel can name.

use wavelaunch_lower::{Hole, MAX_CONSTANT_BYTES, Type};

use super::value::Value;

/// A value, or a table behind a reference, which a device sees as a fixed array.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold a `{Self}`",
    label = "not a plain value",
    note = "a constant can be a number, a `bool`, a tuple, a fixed array or slice, an `Option`, or a type with `#[derive(Clone, Copy, Element)]`"
)]
pub trait Constant: Sized {
    /// One that lowering would refuse is not evaluated, since it might overflow the stack.
    fn hole(get: impl Fn() -> Self) -> Hole;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Constant for T {
    fn hole(get: impl Fn() -> T) -> Hole {
        hole(T::describe(), size_of::<T>(), |bits| {
            get().write(&mut |word| bits.push(word))
        })
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value> Constant for &'static [T] {
    fn hole(get: impl Fn() -> Self) -> Hole {
        let (all, element) = (get(), Box::new(T::describe()));
        hole(
            Type::Array {
                element,
                len: all.len(),
            },
            size_of_val(all),
            |bits| {
                all.iter()
                    .for_each(|one| one.write(&mut |word| bits.push(word)));
            },
        )
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value, const N: usize> Constant for &'static [T; N] {
    fn hole(get: impl Fn() -> Self) -> Hole {
        Constant::hole(|| get().as_slice())
    }
}

fn hole(ty: Type, size: usize, write: impl Fn(&mut Vec<u64>)) -> Hole {
    if size as u64 > MAX_CONSTANT_BYTES {
        return Hole::Type(ty);
    }
    let mut bits = Vec::new();
    // A call that is not inlined, so that a refused constant takes no stack.
    std::hint::black_box::<&dyn Fn(&mut Vec<u64>)>(&write)(&mut bits);
    Hole::Constant(ty, bits)
}
