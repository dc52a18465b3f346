//! The handler of each step.
//!
//! A handler is a closure that captures nothing with a size. [`Unit::enter`] makes a function of it
//! that is compiled for one set of instructions. The closures rely on what [`Handler`] requires.

mod arithmetic;
mod atomics;
mod casts;
mod collectives;
mod control;
mod elementwise;
mod inputs;
mod intervals;
mod memory;

use crate::Isa;
use crate::compile::Form;
use crate::lanes::{with_size, with_type};
use crate::run::{Handler, Instruction, Machine};
use crate::step::Kind;
use crate::units::{Portable, Unit, Work};
pub(crate) use atomics::{identity, merge_bins};

/// The forms of a step's registers.
#[derive(Clone, Copy)]
pub(crate) struct Forms {
    pub result: Option<Form>,
    pub first: Option<Form>,
    /// How many operands there are.
    pub operands: usize,
}

impl Forms {
    fn is_vector(self) -> bool {
        self.result != Some(Form::Scalar)
    }
}

/// The bytes of a lane. A scalar is moved as a whole word.
fn size(form: Option<Form>) -> u8 {
    match form {
        Some(Form::Splat(size) | Form::Vector(size)) => size,
        _ => 8,
    }
}

/// The processor must have `isa` for the handler to be called.
pub(crate) fn handler(isa: Isa, kind: Kind, forms: Forms) -> Handler {
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => on::<crate::units::Avx512>(kind, forms),
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => on::<crate::units::Avx2>(kind, forms),
        _ => on::<Portable>(kind, forms),
    }
}

fn on<U: Unit>(kind: Kind, forms: Forms) -> Handler {
    let (is_vector, result) = (forms.is_vector(), size(forms.result));
    match kind {
        Kind::Unary(op, ty) => arithmetic::unary::<U>(op, ty, is_vector),
        Kind::Binary(op, ty) => arithmetic::binary::<U>(op, ty, is_vector),
        Kind::Compare(op, ty) => arithmetic::compare::<U>(op, ty, is_vector),
        Kind::Fma(ty) => arithmetic::fma::<U>(ty, is_vector),
        Kind::MultiplyAdd(signs, ty) => arithmetic::multiply_add::<U>(signs, ty, forms),
        Kind::Cast(from, to) => casts::cast::<U>(from, to, is_vector),
        Kind::Select => with_size!(result, T => elementwise::select::<U, T>(is_vector)),
        Kind::Copy => with_size!(result, T => elementwise::map::<U, T, T, 1>(is_vector, |[a]| a)),
        Kind::Blend => with_size!(result, T => elementwise::assign_active::<U, T>()),
        Kind::Splat => with_size!(result, T => elementwise::splat::<U, T>()),
        Kind::Constant(_) => inputs::constant(),
        Kind::Input(source) => inputs::input::<U>(source),

        Kind::Least(ty) => intervals::extreme::<U>(ty, false),
        Kind::Greatest(ty) => intervals::extreme::<U>(ty, true),
        Kind::Test(test) => intervals::test::<U>(test, forms.operands > 3),
        Kind::Survey => memory::survey::<U>(),

        Kind::Load { size, .. } => with_size!(size, T => memory::load::<U, T>(is_vector)),
        Kind::Store { .. } => {
            with_size!(size(forms.first), T => memory::store::<U, T>(forms.operands > 2))
        }
        Kind::Update { op, ty, .. } => {
            atomics::with_combine!(op, ty, [F32 F64], T, combine => memory::update::<U, T>(combine))
        }
        Kind::Atomic { op, ty, .. } => atomics::update(op, ty, forms),
        Kind::CompareExchange { .. } => with_size!(result, T => atomics::compare_exchange::<T>()),
        Kind::Total(op, ty) => atomics::total::<U>(op, ty),
        Kind::Collective { kind, ty, subgroup } => collectives::handler::<U>(kind, ty, subgroup),

        _ => control::handler::<U>(kind, forms),
    }
}

fn handler_of<U: Unit, W: Work>(_: W) -> Handler {
    U::enter::<W>
}

/// The handler of a step that jumps if `work` gives `true`.
fn jump<U: Unit>(work: impl Fn(&mut Machine<'_>, &Instruction) -> bool + Copy) -> Handler {
    handler_of::<U, _>(
        #[inline(always)]
        move |machine: &mut Machine<'_>, at: *const Instruction| {
            // SAFETY: it points into the program, as do its target and, since it is no `End`, the next.
            unsafe {
                match work(machine, &*at) {
                    // A branch, unlike a selection, lets the processor run ahead.
                    true => std::hint::black_box(at.offset((*at).jump)),
                    false => at.add(1),
                }
            }
        },
    )
}

/// The handler of a step that goes on to the next.
fn step<U: Unit>(work: impl Fn(&mut Machine<'_>, &Instruction) + Copy) -> Handler {
    jump::<U>(
        #[inline(always)]
        move |machine, it| {
            work(machine, it);
            false
        },
    )
}
