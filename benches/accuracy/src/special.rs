//! The true values of `erf`, `erfc`, `gamma` and `ln_gamma`, by series that the library does not use.

use std::f64::consts::PI;
use std::sync::LazyLock;

use crate::exact::{Big, Reference};
use crate::functions::Special;

/// Near 1 and 2, `ln_gamma` is a difference that loses 60 of them.
const BITS: usize = 160;

/// The Bernoulli numbers B2 to B20, as fractions.
#[rustfmt::skip]
const BERNOULLI: [(i32, i32); 10] = [
    (1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730), (7, 6), (-3617, 510), (43_867, 798),
    (-174_611, 330),
];

static BIG_PI: LazyLock<Big> = LazyLock::new(|| whole(1).atan() * 4);

impl Reference for Special {
    fn precisely(self) -> Option<fn(Big, Big) -> Big> {
        Some(match self {
            Self::erf => |a, _| erf_and_erfc(long(a)).0,
            Self::erfc => |a, _| erf_and_erfc(long(a)).1,
            Self::gamma => |a, _| {
                let (ln, sign) = ln_gamma(long(a));
                ln.exp() * sign
            },
            Self::ln_gamma => |a, _| ln_gamma(long(a)).0,
        })
    }

    fn needs_digits(self, [a, ..]: [f64; 3], rust: f64) -> bool {
        match self {
            Self::erf | Self::erfc if a.abs() > 30.0 => false,
            _ => rust.is_finite() && rust != 0.0,
        }
    }

    /// Below -3, `ln_gamma` has two roots between each pair of poles.
    fn is_near_root(self, [a, ..]: [f64; 3], value: f64) -> bool {
        let slope = (0.5 - a).ln() - PI / (PI * a.fract()).tan();
        self == Self::ln_gamma && a < -3.0 && (a * slope / value).abs() > crate::WELL_CONDITIONED
    }
}

fn long(x: Big) -> Big {
    x.with_precision(BITS).value()
}

fn whole(n: i32) -> Big {
    long(Big::from(n))
}

fn erf_and_erfc(x: Big) -> (Big, Big) {
    if x < Big::ZERO {
        let (erf, erfc) = erf_and_erfc(-x);
        return (-erf, 2 - erfc);
    }
    let square = &x * &x;
    let bell = (-&square).exp() / BIG_PI.sqrt();
    if x < whole(4) {
        // The sum of `(2 x^2)^n / (1 * 3 * ... * (2n + 1))`.
        let terms = (1..100i32).rev();
        let sum = terms.fold(whole(1), |sum, n| sum * &square * 2i32 / (2 * n + 1) + 1);
        let erf: Big = bell * x * sum * 2;
        (erf.clone(), 1 - erf)
    } else {
        // Laplace's continued fraction.
        let erfc: Big = bell
            / (1..60)
                .rev()
                .fold(x.clone(), |rest, n| &x + whole(n) / (rest * 2i32));
        (1 - &erfc, erfc)
    }
}

/// With the sign of `gamma`. It is Stirling's series, at 64 or more.
fn ln_gamma(mut x: Big) -> (Big, i32) {
    if x < Big::ZERO {
        let sine = (&*BIG_PI * (&x - (&x / 2i32).trunc() * 2i32)).sin();
        let sign: i32 = if sine < Big::ZERO { -1 } else { 1 };
        return ((&*BIG_PI * sign / sine).ln() - ln_gamma(1 - x).0, sign);
    }
    let mut product = whole(1);
    while x < whole(64) {
        product *= &x;
        x += 1;
    }
    let mut sum = (&x - whole(1) / 2i32) * x.ln() - &x + ((&*BIG_PI * 2i32).sqrt() / product).ln();
    let mut power = x.clone();
    for (n, (above, below)) in (2..).step_by(2).zip(BERNOULLI) {
        sum += whole(above) / (&power * (below * n * (n - 1)));
        power *= &x * &x;
    }
    (sum, 1)
}
