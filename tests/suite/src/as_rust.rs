//! Runs the same lines as a kernel and as plain Rust, which must agree.

use crate::check::*;

/// An item's input: a length from 0 to 8, a number from 0 to 9, and eight more with many ties.
pub(crate) type Input = (usize, usize, [u32; 8]);

pub(crate) fn inputs() -> Vec<Input> {
    let noise = noise(90 * 8);
    let lists = noise.as_chunks::<8>().0.iter().enumerate();
    lists
        .map(|(i, list)| (i % 9, i / 9, list.map(|n| n % 6)))
        .collect()
}

/// Adds `value` to a digest that depends on the order, and gives it back.
#[device]
pub(crate) fn note(digest: &mut u32, value: u32) -> u32 {
    *digest = digest.wrapping_mul(31).wrapping_add(value).wrapping_add(1);
    value
}

/// Each expression gives a `u32`. It may `note` values in `$log`, so that the order of a closure's
/// effects counts too.
macro_rules! as_rust {
    ($device:expr, |$n:ident, $m:ident, $a:ident, $log:ident| $($value:expr),* $(,)?) => {{
        use crate::as_rust::{Input, inputs};

        const TEXTS: &[&str] = &[$(stringify!($value)),*];
        type Output = [(u32, u32); TEXTS.len()];

        #[allow(unused, clippy::all)]
        fn plain(($n, $m, $a): Input) -> Output {
            [$({ let mut $log = 0u32; let value = $value; (value, $log) }),*]
        }

        #[kernel]
        #[allow(unused)]
        fn subject(item: Item<1>, given: &Array<Input>, out: &mut Array<Output>) {
            let ($n, $m, $a) = given[item.index()];
            out[item.index()] = [$({ let mut $log = 0u32; let value = $value; (value, $log) }),*];
        }

        let (given, mut out) = (inputs(), Array::zeros($device, inputs().len())?);
        subject(&upload($device, &given)?, &mut out).launch(..)?;
        for (input, got) in given.into_iter().zip(out.to_vec()?) {
            for ((text, got), want) in TEXTS.iter().zip(got).zip(plain(input)) {
                assert_eq!(got, want, "the value and the log of `{text}`, for {input:?}");
            }
        }
        Ok(())
    }};
}
pub(crate) use as_rust;
