//! `sum` and `product`.

use std::marker::PhantomData;

use wavelaunch_lower::{Consumer, Hole, Method};

use crate::lang::constant::Constant;
use crate::lang::describe::Describe;
use crate::lang::number::Number;
use crate::lang::ops::{Add, Applied, Mul, op};
use crate::lang::value::Value;

/// What kernels can total, as its own `Sum` and `Product` do.
pub trait Total: Value + Add<Output = Self> + Mul<Output = Self> {
    /// The totals of no items.
    fn starts() -> [Self; 2];

    #[inline(always)]
    fn total<const PRODUCT: bool>(items: impl Iterator<Item = Self>) -> Self {
        fold::<Self, PRODUCT>(items)
    }

    /// The start and the operator.
    fn holes(is_product: bool) -> [Hole; 2] {
        holes::<Self>(is_product)
    }
}

#[inline(always)]
fn fold<T: Total, const PRODUCT: bool>(items: impl Iterator<Item = T>) -> T {
    items.fold(
        T::starts()[usize::from(PRODUCT)],
        |total, item| match PRODUCT {
            true => total.device_mul(item).0,
            false => total.device_add(item).0,
        },
    )
}

fn holes<T: Total>(is_product: bool) -> [Hole; 2] {
    let operator = match is_product {
        true => Applied::<op::Mul, T, T>::describe(),
        false => Applied::<op::Add, T, T>::describe(),
    };
    [
        Constant::hole(|| T::starts()[usize::from(is_product)]),
        operator,
    ]
}

/// The `half` crate totals its floats in `f32` and rounds once, and so does this.
#[diagnostic::do_not_recommend]
impl<T: Number> Total for T {
    /// A sum of floats starts from `-0.0`, which changes nothing that is added to it.
    #[inline(always)]
    fn starts() -> [T; 2] {
        [T::ZERO.negated(), T::ONE]
    }

    #[inline(always)]
    fn total<const PRODUCT: bool>(items: impl Iterator<Item = T>) -> T {
        match const { T::SCALAR.is_half() } {
            true => fold::<f32, PRODUCT>(items.map(T::cast)).cast(),
            false => fold::<T, PRODUCT>(items),
        }
    }

    fn holes(is_product: bool) -> [Hole; 2] {
        match T::SCALAR.is_half() {
            true => holes::<f32>(is_product),
            false => holes::<T>(is_product),
        }
    }
}

/// A [`Total`], or an option of one.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot total `{Self}`s with `sum` or `product`",
    note = "for your own types, use `fold` with a zero and a `#[device]` operator"
)]
pub trait Totals: Value {
    type Term: Total;

    fn of<const PRODUCT: bool>(items: impl Iterator<Item = Self>) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Total> Totals for T {
    type Term = T;

    #[inline(always)]
    fn of<const PRODUCT: bool>(items: impl Iterator<Item = T>) -> T {
        T::total::<PRODUCT>(items)
    }
}

impl<T: Total> Totals for Option<T> {
    type Term = T;

    #[inline(always)]
    fn of<const PRODUCT: bool>(items: impl Iterator<Item = Self>) -> Self {
        let mut is_whole = true;
        let total = T::total::<PRODUCT>(
            items
                .inspect(|item| is_whole = item.is_some())
                .map_while(|item| item),
        );
        is_whole.then_some(total)
    }
}

/// Describes a sum or a product of `T`s.
#[derive(Clone, Copy)]
pub struct Totalled<T, const PRODUCT: bool>(PhantomData<T>);

impl<T, const PRODUCT: bool> Totalled<T, PRODUCT> {
    pub const NEW: Self = Self(PhantomData);
}

#[diagnostic::do_not_recommend]
impl<T: Totals, const PRODUCT: bool> Describe for Totalled<T, PRODUCT> {
    fn describe() -> Hole {
        let [start, operator] = T::Term::holes(PRODUCT);
        let holes = vec![start, operator, Hole::Type(T::describe())];
        Hole::Method(Method::Consumer(Consumer::Total), holes)
    }
}
