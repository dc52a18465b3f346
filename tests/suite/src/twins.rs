//! Expressions on other crates' types in one kernel, each compared with that crate on the host.

use std::fmt::Debug;

use wavelaunch::__private::{Type, Value};

use crate::check::*;

/// Evaluates expressions of `a` and `b` for every pair of `values`, in an `exact` kernel and on the
/// host. Each has its own type. Where a debug build would panic, `=>` gives the host's spelling.
macro_rules! twins {
    ($device:expr, $values:expr, $slack:expr, |$a:ident, $b:ident: $in:ty| {
        $($out:ty: [$($expr:expr $(=> $plain:expr)?),* $(,)?]),* $(,)?
    }) => {{
        type Row = ($([$out; [$(stringify!($expr)),*].len()],)*);

        #[kernel(exact)]
        fn evaluate(item: Item<2>, values: &Array<$in>, out: &mut Array<Row, 2>) {
            let [i, j] = item.index();
            let ($a, $b) = (values[i], values[j]);
            let _ = $b;
            out[[i, j]] = ($([$($expr),*],)*);
        }

        let values: &[$in] = $values;
        let mut out = Array::zeros($device, [values.len(); 2])?;
        evaluate(&upload($device, values)?, &mut out).launch(..)?;
        let plain = |$a: $in, $b: $in| -> Row {
            let _ = $b;
            ($([$($crate::table::first!($($plain,)? $expr)),*],)*)
        };
        let names = [$($(stringify!($expr)),*),*];
        $crate::twins::compare($device, &names, values, &out.to_vec()?, &plain, $slack);
    }};
}
pub(crate) use twins;

/// How far a device may be from the crate. The CPU may never be: it has the same functions.
#[derive(Clone, Copy)]
pub(crate) enum Slack {
    Exact,
    /// For a division or a root, which only wgpu and OpenCL may round otherwise, on real GPUs.
    Rounded,
    /// This many units in the last place of the greatest part of the result, or of 1.
    Units(f64),
    /// The same, on the CPU too.
    #[cfg(feature = "num-complex")]
    OwnFormula(f64),
}

/// A scalar of a result, and for a float the gap between 1 and the next one.
type Scalar = (f64, f64);

fn scalars(ty: &Type, words: &mut dyn Iterator<Item = u64>, out: &mut Vec<Scalar>) {
    match ty {
        Type::Scalar(_) => {
            let word = words.next().expect("each scalar has a word");
            out.push(match ty {
                _ if *ty == f32::describe() => {
                    (f32::from_bits(word as u32).into(), f32::EPSILON.into())
                }
                _ if *ty == f64::describe() => (f64::from_bits(word), f64::EPSILON),
                _ => (word as f64, 0.0),
            });
        }
        Type::Struct { fields, .. } => (fields.iter()).for_each(|it| scalars(&it.ty, words, out)),
        Type::Array { element, len } => (0..*len).for_each(|_| scalars(element, words, out)),
        _ => panic!("it is not an element"),
    }
}

/// The scalars of each expression in a row, which is a tuple of arrays of results.
fn results<Row: Element>(row: Row) -> Vec<Vec<Scalar>> {
    let (mut words, mut results) = (Vec::new(), Vec::new());
    row.write(&mut |word| words.push(word));
    let (Type::Struct { fields, .. }, mut words) = (Row::describe(), words.into_iter()) else {
        panic!("a row is a tuple");
    };
    for field in fields {
        let Type::Array { element, len } = field.ty else {
            panic!("a row holds arrays");
        };
        for _ in 0..len {
            let mut result = Vec::new();
            scalars(&element, &mut words, &mut result);
            results.push(result);
        }
    }
    results
}

/// Fails with the first disagreement of each expression.
pub(crate) fn compare<T: Copy + Debug, Row: Element>(
    device: &Device,
    names: &[&str],
    values: &[T],
    rows: &[Row],
    plain: &dyn Fn(T, T) -> Row,
    slack: Slack,
) {
    let backend = device.info().backend;
    let is_rough = matches!(backend, "wgpu" | "opencl") && crate::Need::Gpu.unmet(device).is_none();
    let units = match slack {
        Slack::Rounded if is_rough => 16.0,
        Slack::Units(units) if backend != "cpu" => units,
        #[cfg(feature = "num-complex")]
        Slack::OwnFormula(units) => units,
        _ => 0.0,
    };
    // On wgpu, the sign of a computed zero is unspecified.
    let has_signed_zeros = units == 0.0 && backend != "wgpu";
    let mut wrong = vec![None; names.len()];
    for (pair, row) in rows.iter().enumerate() {
        let (a, b) = (values[pair / values.len()], values[pair % values.len()]);
        for (k, (got, want)) in results(*row).iter().zip(results(plain(a, b))).enumerate() {
            let finite = want.iter().map(|it| it.0.abs()).filter(|it| it.is_finite());
            let size = finite.fold(1.0, f64::max);
            let agree = |(&(got, _), &(want, gap)): (&Scalar, &Scalar)| match has_signed_zeros {
                _ if want.is_nan() => got.is_nan(),
                true => got.to_bits() == want.to_bits(),
                false => got == want || (got - want).abs() <= units * gap * size,
            };
            if !got.iter().zip(&want).all(agree) && wrong[k].is_none() {
                let [got, want] = [got, &want].map(|it| Vec::from_iter(it.iter().map(|it| it.0)));
                wrong[k] = Some(format!(
                    "`{}` is {got:?}, not {want:?}, for a = {a:?} and b = {b:?}\n",
                    names[k]
                ));
            }
        }
    }
    let wrong: String = wrong.into_iter().flatten().collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

/// Numbers from -4 to 4 whose sums and products all round, so that their order shows.
pub(crate) fn reals(len: usize) -> Vec<f64> {
    let scaled = |bits| f64::from(bits as i32) / 536_870_909.0;
    noise(len).into_iter().map(scaled).collect()
}
