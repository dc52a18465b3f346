//! The twins of the standard operator and conversion traits.
//!
//! Numbers get them from one blanket `impl` each, so that rustc infers an operand's type from the
//! other's as it does for the real operators. `#[device]` on a user's `impl` adds the rest.

use std::marker::PhantomData;

use wavelaunch_lower::Hole;

use super::builtin::{Named, Twin, builtin, is};
use super::describe::{Describe, Slot, describer_of, never};
use super::int::Int;
use super::number::{Bits, Number, Primitive, Signed};
use super::value::{Equal, Value};

/// An operator on these operands. The twin's describer is an `impl Describe`, which rustc would
/// report as a second error when an `impl` is missing, so this gives it the name [`Applied`].
pub trait Operator<L, R> {
    type Output;
    type Described: Describe;

    fn apply(left: L, right: R) -> Self::Output;
}

/// An operator that assigns.
pub trait Update<L, R> {
    type Described: Describe;

    fn apply(left: &mut L, right: R);
}

pub type Applied<Op, L, R> = PhantomData<fn(Op, L, R)>;

#[inline(always)]
#[track_caller]
pub fn binary<Op: Operator<L, R, Output: Value>, L, R>(
    _: Slot<Op::Described>,
    _: Op,
    left: L,
    right: R,
) -> Op::Output {
    Op::apply(left, right)
}

#[inline(always)]
pub fn unary<Op: Operator<L, (), Output: Value>, L>(
    _: Slot<Op::Described>,
    _: Op,
    operand: L,
) -> Op::Output {
    Op::apply(operand, ())
}

#[inline(always)]
#[track_caller]
pub fn update<Op: Update<L, R>, L, R>(_: Slot<Op::Described>, _: Op, left: &mut L, right: R) {
    Op::apply(left, right);
}

/// One marker for each operator.
pub mod op {
    macro_rules! markers {
        ($($name:ident)*) => { $(pub struct $name;)* };
    }

    markers!(Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not Eq Lt Le Gt Ge);
    markers!(AddAssign SubAssign MulAssign DivAssign RemAssign);
    markers!(BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign);
}

macro_rules! arithmetic {
    ($(
        $name:ident $twin:ident $message:literal, $assign:ident $assign_twin:ident $assign_message:literal,
        $op:ident [$($generics:tt)*] $right:ident, |$a:ident, $b:ident| $value:expr;
    )*) => {$(
        #[diagnostic::on_unimplemented(
            message = $message,
            note = "both numbers must have one type; for your own types, put `#[device]` on the operator's `impl`"
        )]
        pub trait $name<R = Self>: Sized {
            type Output;

            fn $twin(self, right: R) -> (Self::Output, impl Describe + use<Self, R>);
        }

        #[diagnostic::on_unimplemented(
            message = $assign_message,
            note = "both numbers must have one type; for your own types, put `#[device]` on the operator's `impl`"
        )]
        pub trait $assign<R = Self> {
            fn $assign_twin(&mut self, right: R) -> ((), impl Describe + use<Self, R>);
        }

        #[diagnostic::do_not_recommend]
        #[allow(refining_impl_trait)]
        impl<$($generics)*> $name<$right> for T {
            type Output = T;

            #[inline(always)]
            #[track_caller]
            fn $twin(self, $b: $right) -> Twin<T, is::binary::$op> {
                let $a = self;
                builtin($value)
            }
        }

        #[diagnostic::do_not_recommend]
        #[allow(refining_impl_trait)]
        impl<$($generics)*> $assign<$right> for T {
            #[inline(always)]
            #[track_caller]
            fn $assign_twin(&mut self, right: $right) -> Twin<(), is::assign::$op> {
                *self = $name::$twin(*self, right).0;
                builtin(())
            }
        }

        impl<L: $name<R>, R> Operator<L, R> for op::$name {
            type Output = L::Output;
            type Described = Applied<Self, L, R>;

            #[inline(always)]
            #[track_caller]
            fn apply(left: L, right: R) -> L::Output {
                left.$twin(right).0
            }
        }

        impl<L: $assign<R>, R> Update<L, R> for op::$assign {
            type Described = Applied<Self, L, R>;

            #[inline(always)]
            #[track_caller]
            fn apply(left: &mut L, right: R) {
                left.$assign_twin(right);
            }
        }

        #[diagnostic::do_not_recommend]
        impl<L: $name<R>, R> Describe for Applied<op::$name, L, R> {
            fn describe() -> Hole {
                describer_of(|| L::$twin(never(), never()))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<L: $assign<R>, R> Describe for Applied<op::$assign, L, R> {
            fn describe() -> Hole {
                describer_of(|| L::$assign_twin(&mut never(), never()))
            }
        }
    )*};
}

arithmetic! {
    Add device_add "a kernel cannot compute `{Self} + {R}`",
    AddAssign device_add_assign "a kernel cannot compute `{Self} += {R}`", Add [T: Number] T, |a, b| a.plus(b);
    Sub device_sub "a kernel cannot compute `{Self} - {R}`",
    SubAssign device_sub_assign "a kernel cannot compute `{Self} -= {R}`", Sub [T: Number] T, |a, b| a.minus(b);
    Mul device_mul "a kernel cannot compute `{Self} * {R}`",
    MulAssign device_mul_assign "a kernel cannot compute `{Self} *= {R}`", Mul [T: Number] T, |a, b| a.times(b);
    Div device_div "a kernel cannot compute `{Self} / {R}`",
    DivAssign device_div_assign "a kernel cannot compute `{Self} /= {R}`", Div [T: Number] T, |a, b| a.over(b);
    Rem device_rem "a kernel cannot compute `{Self} % {R}`",
    RemAssign device_rem_assign "a kernel cannot compute `{Self} %= {R}`", Rem [T: Number] T, |a, b| a.modulo(b);
    BitAnd device_bitand "a kernel cannot compute `{Self} & {R}`",
    BitAndAssign device_bitand_assign "a kernel cannot compute `{Self} &= {R}`", And [T: Bits] T, |a, b| a & b;
    BitOr device_bitor "a kernel cannot compute `{Self} | {R}`",
    BitOrAssign device_bitor_assign "a kernel cannot compute `{Self} |= {R}`", Or [T: Bits] T, |a, b| a | b;
    BitXor device_bitxor "a kernel cannot compute `{Self} ^ {R}`",
    BitXorAssign device_bitxor_assign "a kernel cannot compute `{Self} ^= {R}`", Xor [T: Bits] T, |a, b| a ^ b;
    Shl device_shl "a kernel cannot compute `{Self} << {R}`",
    ShlAssign device_shl_assign "a kernel cannot compute `{Self} <<= {R}`",
        Shl [T: Int, U: Int] U, |a, b| a.device_wrapping_shl(b.cast()).0;
    Shr device_shr "a kernel cannot compute `{Self} >> {R}`",
    ShrAssign device_shr_assign "a kernel cannot compute `{Self} >>= {R}`",
        Shr [T: Int, U: Int] U, |a, b| a.device_wrapping_shr(b.cast()).0;
}

macro_rules! prefix {
    ($($name:ident $twin:ident $message:literal, $bound:ident, |$a:ident| $value:expr;)*) => {$(
        #[diagnostic::on_unimplemented(
            message = $message,
            note = "for your own types, put `#[device]` on the operator's `impl`"
        )]
        pub trait $name: Sized {
            type Output;

            fn $twin(self) -> (Self::Output, impl Describe + use<Self>);
        }

        #[diagnostic::do_not_recommend]
        #[allow(refining_impl_trait)]
        impl<T: $bound> $name for T {
            type Output = T;

            #[inline(always)]
            fn $twin(self) -> Twin<T, is::unary::$name> {
                let $a = self;
                builtin($value)
            }
        }

        impl<L: $name> Operator<L, ()> for op::$name {
            type Output = L::Output;
            type Described = Applied<Self, L, ()>;

            #[inline(always)]
            fn apply(operand: L, (): ()) -> L::Output {
                operand.$twin().0
            }
        }

        #[diagnostic::do_not_recommend]
        impl<L: $name> Describe for Applied<op::$name, L, ()> {
            fn describe() -> Hole {
                describer_of(|| L::$twin(never()))
            }
        }
    )*};
}

prefix! {
    Neg device_neg "a kernel cannot negate a `{Self}`", Signed, |a| a.negated();
    Not device_not "a kernel cannot apply `!` to a `{Self}`", Bits, |a| !a;
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot compute `{Self} == {R}`",
    note = "both must have one type; your own needs `#[derive(PartialEq)]` beside its `Element`, or an `impl PartialEq` with `#[device]` on it"
)]
pub trait PartialEq<R = Self> {
    fn device_eq(&self, right: &R) -> (bool, impl Describe + use<Self, R>);
}

/// Describes `==` on a `T`.
#[derive(Clone, Copy)]
pub struct Equality<T>(PhantomData<T>);

#[diagnostic::do_not_recommend]
impl<T: Equal> Describe for Equality<T> {
    fn describe() -> Hole {
        match T::is_structural() {
            true => Named::<bool, is::Equal>::describe(),
            false => Hole::Refused(
                "a kernel cannot use an enum's hand-written `==`; derive `PartialEq`, or use `match`",
            ),
        }
    }
}

#[diagnostic::do_not_recommend]
#[allow(refining_impl_trait)]
impl<T: Equal> PartialEq for T {
    #[inline(always)]
    fn device_eq(&self, right: &T) -> (bool, Equality<T>) {
        (self == right, Equality(PhantomData))
    }
}

impl<L: PartialEq<R>, R> Operator<L, R> for op::Eq {
    type Output = bool;
    type Described = Applied<Self, L, R>;

    #[inline(always)]
    fn apply(left: L, right: R) -> bool {
        left.device_eq(&right).0
    }
}

#[diagnostic::do_not_recommend]
impl<L: PartialEq<R>, R> Describe for Applied<op::Eq, L, R> {
    fn describe() -> Hole {
        describer_of(|| L::device_eq(&never(), &never()))
    }
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot compare the order of a `{Self}` and a `{R}`",
    note = "both must be numbers, or tuples of numbers, of one type"
)]
pub trait Ordered<R>: PartialOrd<R> {
    /// False if it holds an enum with a hand-written order that is not that of its discriminants.
    fn is_structural() -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub struct Order<Compare, Operands>(PhantomData<(Compare, Operands)>);

#[diagnostic::do_not_recommend]
impl<Compare: Describe, L: Ordered<R>, R> Describe for Order<Compare, fn(L, R)> {
    fn describe() -> Hole {
        match L::is_structural() {
            true => Compare::describe(),
            false => Hole::Refused(
                "a kernel cannot use an enum's hand-written order; derive `PartialOrd`, or use `match`",
            ),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Ordered<T> for T {}

macro_rules! orders {
    ($($name:ident $op:tt)*) => {$(
        impl<L: Ordered<R>, R> Operator<L, R> for op::$name {
            type Output = bool;
            type Described = Order<Named<bool, is::compare::$name>, fn(L, R)>;

            #[inline(always)]
            fn apply(left: L, right: R) -> bool {
                left $op right
            }
        }
    )*};
}

orders!(Lt < Le <= Gt > Ge >=);

/// What a marked `impl Default` runs on the host. A kernel takes the result as a constant.
pub trait Default: Sized {
    fn device_default() -> (Self, impl Describe + use<Self>);
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot convert a `{U}` to a `{Self}` with `from` or `into`",
    note = "for numbers use `as`; for your own types, put `#[device]` on the `impl From`"
)]
pub trait From<U>: Sized {
    fn device_from(value: U) -> (Self, impl Describe + use<Self, U>);
}

#[diagnostic::do_not_recommend]
#[allow(refining_impl_trait)]
impl<T: Number + std::convert::From<U>, U: Primitive> From<U> for T {
    #[inline(always)]
    fn device_from(value: U) -> Twin<T, is::Cast> {
        builtin(std::convert::From::from(value))
    }
}

pub trait Into: Sized {
    #[inline(always)]
    fn device_into<T: From<Self>>(self) -> (T, impl Describe + use<Self, T>) {
        T::device_from(self)
    }
}

impl<U: Value> Into for U {}
