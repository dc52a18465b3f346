//! `Ordering`, and the places of floats among their neighbours.

use std::cmp::Ordering;

use crate::check::*;
use crate::table::table;

cases!("ordering":
    methods,
    in_arrays_and_arguments,
    through_references,
    of_f32, of_f64[F64], of_f16,
);

fn methods(device: &Device) -> Result<()> {
    table!(device, &[-3, 0, 2, 5], |x, y| x == y, |a, b: i32| -> i8 {
        a.cmp(&b).is_eq(),
        a.cmp(&b).is_ne(),
        a.cmp(&b).is_lt(),
        a.cmp(&b).is_gt(),
        a.cmp(&b).is_le(),
        a.cmp(&b).is_ge(),
        a.cmp(&b).reverse(),
        (a % 2).cmp(&(b % 2)).then(b.cmp(&a)),
        a.cmp(&b) == Ordering::Less,
        a.partial_cmp(&2) != Some(Ordering::Greater),
        (a > 0).cmp(&(b > 0)),
        match a.cmp(&b) {
            Ordering::Less => 7,
            Ordering::Equal => 8,
            Ordering::Greater => 9,
        },
    });
    Ok(())
}

fn in_arrays_and_arguments(device: &Device) -> Result<()> {
    #[kernel]
    fn break_ties(item: Item<1>, tie: Ordering, x: &Array<u32>, orders: &mut Array<Ordering>) {
        let [i] = item.index();
        orders[i] = orders[i].then(u32::cmp(&x[i], &x[2])).then(tie);
    }

    use Ordering::{Equal, Greater, Less};
    let mut orders = upload(device, &[Greater, Equal, Equal, Equal, Less])?;
    break_ties(Less, &upload(device, &counting(5))?, &mut orders).launch(..)?;
    assert_eq!(orders.to_vec()?, [Greater, Less, Less, Greater, Less]);
    Ok(())
}

fn through_references(device: &Device) -> Result<()> {
    #[device]
    fn shared<T: Float>(a: &T, b: &T) -> Ordering {
        a.total_cmp(b)
    }
    #[device]
    fn mutable<T: Number>(a: &mut T, b: T) -> Option<Ordering> {
        *a += T::ONE;
        (*a).partial_cmp(&b)
    }
    #[kernel]
    fn compare(item: Item<1>, x: &mut Array<f32>, out: &mut Array<[Ordering; 3]>) {
        let [i] = item.index();
        out[i] = [
            shared(&x[i], &1.0),
            f32::total_cmp(&2.0, &x[i]),
            mutable(&mut x[i], 1.0).unwrap(),
        ];
    }

    let values = [0.0f32, 1.0, 2.0];
    let mut out = Array::zeros(device, 3)?;
    compare(&mut upload(device, &values)?, &mut out).launch(..)?;
    let want = values.map(|x| [(x, 1.0), (2.0, x), (x, 0.0)].map(|(a, b)| a.total_cmp(&b)));
    assert_eq!(out.to_vec()?, want);
    Ok(())
}

macro_rules! float {
    ($name:ident, $t:ident, $bits:ident) => {
        fn $name(device: &Device) -> Result<()> {
            let usual = [0.0, 1.0, 1.5, $t::MAX, $t::INFINITY, $t::NAN];
            let usual = usual.map(|x| [x, -x]).concat();
            table!(device, &usual, |x, y| x == y, |a, b: $t| -> $bits {
                a.partial_cmp(&b).is_some(),
                a.partial_cmp(&b).unwrap_or(Ordering::Less),
                a.midpoint(b).is_nan(),
                if a.midpoint(b).is_nan() { 0 } else { a.midpoint(b).abs().to_bits() },
                a.midpoint(b) < 0.0,
            });
            let tiny = [$t::from_bits(1), $t::MIN_POSITIVE.next_down(), $t::MIN_POSITIVE];
            let all = [usual, tiny.map(|x| [x, -x]).concat()].concat();
            table!(device, &all, |x, y| x == y, |a, b: $t| -> $bits {
                a.total_cmp(&b),
                a.is_normal(),
                a.is_subnormal(),
                a.next_up().to_bits(),
                a.next_down().to_bits(),
            });
            Ok(())
        }
    };
}

float!(of_f32, f32, u32);
float!(of_f64, f64, u64);

fn of_f16(device: &Device) -> Result<()> {
    let values = [0, 1, 0x3ff, 0x400, 0x3c00, 0x7bff, 0x7c00, 0x7e00].map(f16::from_bits);
    table!(device, &values.map(|x| [x, -x]).concat(), |x, y| x == y, |a, b: f16| -> i8 {
        a.total_cmp(&b),
        a.partial_cmp(&b).unwrap_or(Ordering::Less),
        a.is_normal(),
    });
    Ok(())
}
