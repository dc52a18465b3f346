//! References in a kernel.

use super::value::Value;

/// A value, or a reference to one. Rust's operators take either, as in `a.iter().map(|v| v * v)`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use a `{Self}` as a `{T}`",
    label = "not a plain value, or a reference to one"
)]
pub trait Operand<T> {
    fn value(self) -> T;
}

macro_rules! operands {
    ($($ty:ty, |$it:ident| $value:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Value> Operand<T> for $ty {
            #[inline(always)]
            fn value(self) -> T {
                let $it = self;
                $value
            }
        }
    )*};
}

operands! {
    T, |it| it;
    &T, |it| *it;
    &&T, |it| **it;
}

/// The macros put this around an operand that may be a reference. On all of them, it would keep rustc
/// from inferring one side's type from the other's.
#[inline(always)]
pub fn operand<T>(operand: impl Operand<T>) -> T {
    operand.value()
}

/// What the pattern `&v` binds. On a value, rustc takes a reference first, so that gives the value.
pub trait Referent: Copy {
    #[inline(always)]
    fn referent(&self) -> Self {
        *self
    }
}

impl<T: Copy> Referent for T {}

/// Keeps an element borrowed for as long as its scratch cell has not been stored back.
///
/// `&mut x[i]` may point into that cell. The reference that a kernel gets is borrowed from this, so it
/// cannot outlive the cell; and as this has a destructor, `x` cannot be read meanwhile.
pub struct Loan<'a, T: ?Sized>(&'a mut T);

impl<'a, T: ?Sized> Loan<'a, T> {
    #[inline(always)]
    pub fn new(element: &'a mut T) -> Self {
        Self(element)
    }

    #[inline(always)]
    pub fn get(&mut self) -> &mut T {
        self.0
    }
}

impl<T: ?Sized> Drop for Loan<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {}
}
