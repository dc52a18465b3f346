//! Every operator and method that kernels have on floats, and the special functions, as three kernels.

use wavelaunch::math;
use wavelaunch::prelude::*;

/// What the lists of functions have in common.
pub trait Function: Element + std::fmt::Debug {
    const ALL: &[Self];

    /// How many of the three operands it uses.
    fn arity(self) -> usize;

    /// Rust's own result.
    fn on_host<T: Float>(self, operands: [T; 3]) -> T;

    fn kernel<'a, T: Float>(self, x: &'a Array<[T; 3]>, y: &'a mut Array<T>) -> Launch<'a, 1>;
}

macro_rules! functions {
    (
        $(#[$doc:meta])*
        $list:ident, $apply:ident, $kernel:ident, |$a:ident, $b:ident, $c:ident|
        $($name:ident $arity:literal $value:expr;)*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Element)]
        #[allow(non_camel_case_types)]
        pub enum $list { $($name),* }

        #[device]
        fn $apply<T: Float>(function: $list, [$a, $b, $c]: [T; 3]) -> T {
            match function { $($list::$name => $value),* }
        }

        #[kernel]
        fn $kernel<T: Float>(item: Item<1>, function: $list, x: &Array<[T; 3]>, y: &mut Array<T>) {
            y[item.index()] = $apply(function, x[item.index()]);
        }

        impl Function for $list {
            const ALL: &[Self] = &[$(Self::$name),*];

            fn arity(self) -> usize {
                match self { $(Self::$name => $arity),* }
            }

            fn on_host<T: Float>(self, operands: [T; 3]) -> T {
                $apply(self, operands)
            }

            fn kernel<'a, T: Float>(self, x: &'a Array<[T; 3]>, y: &'a mut Array<T>) -> Launch<'a, 1> {
                $kernel(self, x, y)
            }
        }
    };
}

functions! {
    /// Arithmetic, rounding and tests.
    Basic, basic, basic_kernel, |a, b, c|
    add 2 a + b;
    sub 2 a - b;
    mul 2 a * b;
    div 2 a / b;
    rem 2 a % b;
    neg 1 -a;
    mul_add 3 a.mul_add(b, c);
    recip 1 a.recip();
    sqrt 1 a.sqrt();
    rsqrt 1 a.rsqrt();
    hypot 2 a.hypot(b);
    powi 2 a.powi(b.cast::<i32>() % 33);
    div_euclid 2 a.div_euclid(b);
    rem_euclid 2 a.rem_euclid(b);
    floor 1 a.floor();
    ceil 1 a.ceil();
    trunc 1 a.trunc();
    fract 1 a.fract();
    round 1 a.round();
    round_ties_even 1 a.round_ties_even();
    abs 1 a.abs();
    signum 1 a.signum();
    copysign 2 a.copysign(b);
    min 2 a.min(b);
    max 2 a.max(b);
    clamp 1 a.clamp(-T::ONE, T::of(2.5));
    to_degrees 1 a.to_degrees();
    to_radians 1 a.to_radians();
    comparisons 2 packed([a < b, a <= b, a == b, a != b, a >= b]);
    tests 1 packed([a.is_nan(), a.is_finite(), a.is_infinite(), a.is_sign_negative(), a.is_sign_positive()]);
}

functions! {
    /// What comes from each backend's maths library.
    Transcendental, transcendental, transcendental_kernel, |a, b, _c|
    cbrt 1 a.cbrt();
    exp 1 a.exp();
    exp2 1 a.exp2();
    exp_m1 1 a.exp_m1();
    powf 2 a.powf(b);
    ln 1 a.ln();
    ln_1p 1 a.ln_1p();
    log2 1 a.log2();
    log10 1 a.log10();
    log 2 a.log(b);
    sin 1 a.sin();
    cos 1 a.sin_cos().1;
    tan 1 a.tan();
    asin 1 a.asin();
    acos 1 a.acos();
    atan 1 a.atan();
    atan2 2 a.atan2(b);
    sinh 1 a.sinh();
    cosh 1 a.cosh();
    tanh 1 a.tanh();
    asinh 1 a.asinh();
    acosh 1 a.acosh();
    atanh 1 a.atanh();
}

functions! {
    /// What is written in the kernel language.
    Special, special, special_kernel, |a, _b, _c|
    erf 1 math::erf(a);
    erfc 1 math::erfc(a);
    gamma 1 math::gamma(a);
    ln_gamma 1 math::ln_gamma(a);
}

/// The number with these bits.
#[device]
fn packed<T: Float>(bits: [bool; 5]) -> T {
    let mut number = 0;
    for place in 0..bits.len() {
        number = 2 * number + u32::from(bits[place]);
    }
    number.cast()
}
