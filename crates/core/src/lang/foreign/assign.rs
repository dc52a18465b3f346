//! `a += b` and its kin, for types on which that means `a = a + b`.
//!
//! These cannot be `#[derived]`: its describer would capture the lifetime of `&mut self`.

use std::marker::PhantomData;

use wavelaunch_lower::Hole;
use wavelaunch_macros::device;

use crate::lang::builtin::derived;
use crate::lang::describe::{Describe, describer_of, never};
use crate::lang::ops::{self, op};
use crate::lang::value::Value;

/// Describes the assigning form of the operator `Op`.
pub struct Assigned<Op, L, R>(pub PhantomData<fn(Op, L, R)>);

impl<Op, L, R> Clone for Assigned<Op, L, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Op, L, R> Copy for Assigned<Op, L, R> {}

macro_rules! describers {
    ($($op:ident $function:ident $sign:tt)*) => {$(
        #[device]
        fn $function<L: Value + ops::$op<R, Output = L>, R: Value>(left: &mut L, right: R) {
            *left = *left $sign right;
        }

        #[diagnostic::do_not_recommend]
        impl<L: Value + ops::$op<R, Output = L>, R: Value> Describe for Assigned<op::$op, L, R> {
            fn describe() -> Hole {
                describer_of(|| derived($function::device::<L, R>(&mut never(), never())))
            }
        }
    )*};
}

describers! {
    Add add + Sub sub - Mul mul * Div div / Rem rem %
    BitAnd and & BitOr or | BitXor xor ^ Shl shl << Shr shr >>
}

/// Gives a type the assigning forms of operators that it has: `assigning!([] Vec3, f32: Mul Div)`.
/// The brackets hold the generic parameters.
macro_rules! assigning {
    (Add $($rest:tt)*) => { assigning!(@ Add device_add AddAssign device_add_assign $($rest)*); };
    (Sub $($rest:tt)*) => { assigning!(@ Sub device_sub SubAssign device_sub_assign $($rest)*); };
    (Mul $($rest:tt)*) => { assigning!(@ Mul device_mul MulAssign device_mul_assign $($rest)*); };
    (Div $($rest:tt)*) => { assigning!(@ Div device_div DivAssign device_div_assign $($rest)*); };
    (Rem $($rest:tt)*) => { assigning!(@ Rem device_rem RemAssign device_rem_assign $($rest)*); };
    (BitAnd $($rest:tt)*) => { assigning!(@ BitAnd device_bitand BitAndAssign device_bitand_assign $($rest)*); };
    (BitOr $($rest:tt)*) => { assigning!(@ BitOr device_bitor BitOrAssign device_bitor_assign $($rest)*); };
    (BitXor $($rest:tt)*) => { assigning!(@ BitXor device_bitxor BitXorAssign device_bitxor_assign $($rest)*); };
    (Shl $($rest:tt)*) => { assigning!(@ Shl device_shl ShlAssign device_shl_assign $($rest)*); };
    (Shr $($rest:tt)*) => { assigning!(@ Shr device_shr ShrAssign device_shr_assign $($rest)*); };
    (@ $op:ident $twin:ident $assign:ident $assign_twin:ident [$($generics:tt)*] $left:ty, $right:ty) => {
        #[diagnostic::do_not_recommend]
        #[allow(refining_impl_trait)]
        impl<$($generics)*> crate::lang::ops::$assign<$right> for $left {
            #[inline(always)]
            #[track_caller]
            fn $assign_twin(
                &mut self,
                right: $right,
            ) -> ((), crate::lang::foreign::assign::Assigned<crate::lang::ops::op::$op, Self, $right>) {
                *self = crate::lang::ops::$op::$twin(*self, right).0;
                ((), crate::lang::foreign::assign::Assigned(std::marker::PhantomData))
            }
        }
    };
    ($generics:tt $left:ty, $right:ty: $($op:ident)*) => { $(assigning!($op $generics $left, $right);)* };
}

pub(super) use assigning;
