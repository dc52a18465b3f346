//! Many expressions in one kernel, each compared with plain Rust on the host.

use std::fmt::Debug;

use crate::check::*;

/// Evaluates expressions of `a` and `b` for every pair of `values`, in a kernel and on the host,
/// each cast to the output type. Where a debug build would panic, `=>` gives the host's spelling.
macro_rules! table {
    ($device:expr, $values:expr, $agree:expr, |$a:ident, $b:ident: $in:ty| -> $out:ty {
        $($expr:expr $(=> $plain:expr)?,)*
    }) => {{
        const COLUMNS: usize = [$(stringify!($expr)),*].len();

        #[kernel]
        fn evaluate(item: Item<2>, values: &Array<$in>, out: &mut Array<$out, 3>) {
            let [i, j] = item.index();
            let ($a, $b) = (values[i], values[j]);
            let _ = $b;
            let row = [$(($expr) as $out),*];
            for k in 0..COLUMNS {
                out[[i, j, k]] = row[k];
            }
        }

        let values: &[$in] = $values;
        let (input, n) = (upload($device, values)?, values.len());
        let mut out = Array::zeros($device, [n, n, COLUMNS])?;
        evaluate(&input, &mut out).launch([n, n])?;
        let plain = |$a: $in, $b: $in| {
            let _ = $b;
            vec![$($crate::table::first!($($plain,)? $expr) as $out),*]
        };
        $crate::table::compare(&[$(stringify!($expr)),*], values, &out, &plain, &$agree)?
    }};
}
pub(crate) use table;

macro_rules! first {
    ($first:expr $(, $second:expr)?) => {
        $first
    };
}
pub(crate) use first;

/// Fails with the first disagreement of each expression.
pub(crate) fn compare<T: Copy + Debug, U: Element + Debug>(
    names: &[&str],
    values: &[T],
    out: &Array<U, 3>,
    plain: &dyn Fn(T, T) -> Vec<U>,
    agree: &dyn Fn(U, U) -> bool,
) -> Result<()> {
    let mut wrong = vec![None; names.len()];
    for (pair, row) in out.to_vec()?.chunks(names.len()).enumerate() {
        let (a, b) = (values[pair / values.len()], values[pair % values.len()]);
        for (k, want) in plain(a, b).into_iter().enumerate() {
            let (name, got) = (names[k], row[k]);
            if !agree(got, want) && wrong[k].is_none() {
                wrong[k] = Some(format!(
                    "`{name}` is {got:?}, not {want:?}, for a = {a:?} and b = {b:?}\n"
                ));
            }
        }
    }
    let wrong: String = wrong.into_iter().flatten().collect();
    assert!(wrong.is_empty(), "\n{wrong}");
    Ok(())
}
