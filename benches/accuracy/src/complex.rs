//! The functions of complex numbers. An error is the norm of the difference from the true value, in
//! units in the last place of that value's norm.

use num_complex::Complex;
use rayon::prelude::*;
use wavelaunch::prelude::*;
use wavelaunch::{ErrorKind, Result};

use crate::exact::{Big, Exact, big, last_place, rounded};
use crate::{Table, WELL_CONDITIONED, inputs};

macro_rules! functions {
    (|$a:ident, $b:ident| $($name:ident $value:expr, $exact:expr;)*) => {
        #[derive(Clone, Copy, Debug, Element)]
        #[allow(non_camel_case_types)]
        enum Function { $($name),* }

        const ALL: &[Function] = &[$(Function::$name),*];

        #[kernel]
        fn evaluate<T: Float>(
            item: Item<1>,
            function: Function,
            x: &Array<[Complex<T>; 2]>,
            y: &mut Array<Complex<T>>,
        ) {
            let [$a, $b] = x[item.index()];
            y[item.index()] = match function { $(Function::$name => $value),* };
        }

        impl Function {
            /// num-complex's own result.
            fn on_host(self, [$a, $b]: [Complex<f64>; 2]) -> Complex<f64> {
                type T = f64;
                match self { $(Self::$name => $value),* }
            }

            fn precisely(self, [$a, $b]: &[Long; 2]) -> Long {
                match self { $(Self::$name => $exact),* }
            }
        }
    };
}

functions! {
    |a, b|
    mul a * b, a.times(b);
    div a / b, a.over(b);
    inv a.inv(), Long::real(1.0).over(a);
    norm Complex::new(a.norm(), T::ZERO), Long(a.0.hypot(&a.1), big(0.0));
    arg Complex::new(a.arg(), T::ZERO), Long(a.ln().1, big(0.0));
    sqrt a.sqrt(), a.root(2.0);
    cbrt a.cbrt(), a.root(3.0);
    exp a.exp(), a.exp();
    ln a.ln(), a.ln();
    powf a.powf(b.re), a.ln().times(&Long(b.0.clone(), big(0.0))).exp();
    powc a.powc(b), a.ln().times(b).exp();
    sin a.sin(), a.turned(1.0).sinh().turned(-1.0);
    cos a.cos(), a.turned(1.0).cosh();
    tan a.tan(), a.turned(1.0).tanh().turned(-1.0);
    sinh a.sinh(), a.sinh();
    cosh a.cosh(), a.cosh();
    tanh a.tanh(), a.tanh();
    asin a.asin(), a.turned(1.0).asinh().turned(-1.0);
    acos a.acos(), a.acosh().turned(if a.1 < Big::ZERO { 1.0 } else { -1.0 });
    atan a.atan(), a.turned(1.0).atanh().turned(-1.0);
    asinh a.asinh(), a.asinh();
    acosh a.acosh(), a.acosh();
    atanh a.atanh(), a.atanh();
}

/// A complex number with so many digits that the textbook formulas serve.
struct Long(Big, Big);

impl Long {
    fn real(x: f64) -> Self {
        Self(big(x), big(0.0))
    }

    fn plus(&self, other: &Self) -> Self {
        Self(&self.0 + &other.0, &self.1 + &other.1)
    }

    fn minus(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0, &self.1 - &other.1)
    }

    fn times(&self, Self(re, im): &Self) -> Self {
        Self(&self.0 * re - &self.1 * im, &self.0 * im + &self.1 * re)
    }

    fn over(&self, Self(re, im): &Self) -> Self {
        let square = re * re + im * im;
        self.times(&Self(re / &square, -im / &square))
    }

    /// Times `sign * i`.
    fn turned(&self, sign: f64) -> Self {
        self.times(&Self(big(0.0), big(sign)))
    }

    fn exp(&self) -> Self {
        let size = self.0.exp();
        Self(&size * self.1.cos(), &size * self.1.sin())
    }

    fn ln(&self) -> Self {
        Self(self.0.hypot(&self.1).ln(), self.1.atan2(&self.0))
    }

    fn root(&self, degree: f64) -> Self {
        self.ln().over(&Self::real(degree)).exp()
    }

    /// `(e^self + sign * e^-self) / 2`.
    fn hyperbolic(&self, sign: f64) -> Self {
        let rising = self.exp();
        (rising.plus(&Self::real(sign).over(&rising))).times(&Self::real(0.5))
    }

    fn sinh(&self) -> Self {
        self.hyperbolic(-1.0)
    }

    fn cosh(&self) -> Self {
        self.hyperbolic(1.0)
    }

    fn tanh(&self) -> Self {
        self.sinh().over(&self.cosh())
    }

    fn asinh(&self) -> Self {
        let root = self.times(self).plus(&Self::real(1.0)).root(2.0);
        self.plus(&root).ln()
    }

    fn acosh(&self) -> Self {
        let [above, below] = [1.0, -1.0].map(|one| self.plus(&Self::real(one)).root(2.0));
        self.plus(&above.times(&below)).ln()
    }

    fn atanh(&self) -> Self {
        let one = Self::real(1.0);
        (one.plus(self).over(&one.minus(self)).ln()).times(&Self::real(0.5))
    }
}

impl Function {
    /// How many times a small relative change of the operands is magnified, at most.
    fn condition(self, x: [Complex<f64>; 2]) -> f64 {
        const STEP: f64 = 1e-6;
        let value = self.on_host(x);
        let change = |operand: usize, direction: Complex<f64>| {
            let mut moved = x;
            moved[operand] *= 1.0 + direction * STEP;
            (self.on_host(moved) - value).norm() / (value.norm() * STEP)
        };
        let most = |operand| change(operand, Complex::ONE).max(change(operand, Complex::I));
        most(0) + most(1)
    }

    fn exact<T: Float>(self, x: [Complex<f64>; 2]) -> [Exact; 2] {
        if size_of::<T>() < 8 {
            let value = self.on_host(x);
            return [[value.re, 0.0], [value.im, 0.0]];
        }
        let Long(re, im) = self.precisely(&x.map(|z| Long(big(z.re), big(z.im))));
        [re, im].map(rounded)
    }
}

fn error<T: Float>(got: Complex<T>, [re, im]: [Exact; 2]) -> f64 {
    let off = |got: T, [nearest, rest]: Exact| got.cast::<f64>() - nearest - rest;
    let error = off(got.re, re).hypot(off(got.im, im)) / last_place::<T>(re[0].hypot(im[0]));
    if error.is_nan() { f64::INFINITY } else { error }
}

/// Prints a row for each function, from those of `count` samples where it is well conditioned.
pub fn measure<T: Float>(ty: &str, table: &Table, count: usize) -> Result<()> {
    let samples = inputs::complex_samples::<T>(count);
    let wide = |x: &[Complex<T>; 2]| x.map(|z| Complex::new(z.re.cast(), z.im.cast()));
    for &function in ALL.iter().filter(|function| table.has_row(ty, function)) {
        let mut inputs = samples.clone();
        inputs.retain(|x| function.condition(wide(x)) <= WELL_CONDITIONED);
        let references: Vec<_> =
            (inputs.par_iter().map(|x| function.exact::<T>(wide(x)))).collect();
        print!("| {ty} | {function:?} |");
        for device in &table.devices {
            let x = Array::from_slice(device, inputs.len(), &inputs)?;
            let mut y = Array::zeros(device, inputs.len())?;
            match evaluate(function, &x, &mut y).group_size(64).launch(..) {
                Err(error) if error.kind() == ErrorKind::Unsupported => print!(" - |"),
                launched => {
                    let results = launched.and_then(|()| y.to_vec())?.into_iter();
                    let errors = results
                        .zip(&references)
                        .map(|(got, exact)| error(got, *exact));
                    crate::print_cell(errors.fold(0.0, f64::max));
                }
            }
        }
        println!();
    }
    Ok(())
}
