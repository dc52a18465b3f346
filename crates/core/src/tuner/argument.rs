//! What a kernel in a vendor's language can be given. Only this crate knows that no reference to an
//! array is an element.

use crate::{Array, ArrayRef, Element, View, ViewMut};

/// One argument of a source kernel, borrowed for `'a`: an element, a view, or a reference to an array.
#[diagnostic::on_unimplemented(
    message = "a source kernel cannot take a `{Self}`",
    note = "pass `&array`, `&mut array`, a number, or a type with `#[derive(Element)]`"
)]
pub trait Argument<'a> {
    fn lend(self, to: &mut impl Borrower);
}

pub trait Borrower {
    fn value<T: Element>(&mut self, value: T);
    fn array<T: Element, const N: usize>(&mut self, array: &ArrayRef<T, N>, writable: bool);
}

#[diagnostic::do_not_recommend]
impl<T: Element> Argument<'_> for T {
    fn lend(self, to: &mut impl Borrower) {
        to.value(self);
    }
}

macro_rules! arrays {
    ($($writable:literal: $ty:ty;)*) => {$(
        impl<'a, 'b: 'a, T: Element, const N: usize> Argument<'a> for $ty {
            fn lend(self, to: &mut impl Borrower) {
                to.array::<T, N>(&self, $writable);
            }
        }
    )*};
}

arrays! {
    false: &'b ArrayRef<T, N>;
    false: &'b Array<T, N>;
    false: &'b View<'_, T, N>;
    false: &'b ViewMut<'_, T, N>;
    false: View<'b, T, N>;
    true: ViewMut<'b, T, N>;
    true: &'b mut ArrayRef<T, N>;
    true: &'b mut Array<T, N>;
    true: &'b mut ViewMut<'_, T, N>;
}
