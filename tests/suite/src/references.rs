//! References and slices, which a device does not have, mean what they do in Rust or are refused.

use crate::as_rust::as_rust;
use crate::check::*;

cases!("references":
    writes_through_an_iterator_arrive,
    patterns_and_places,
    slices_of_two_lengths_are_not_chosen,
    a_write_to_a_copy_is_refused,
    no_wait_while_an_element_is_lent,
    a_hidden_function_is_not_passed,
    methods_may_have_the_names_of_built_ins,
);

const TWO: &[u32] = &[1, 2];
const THREE: &[u32] = &[10, 20, 30];

fn writes_through_an_iterator_arrive(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| {
            let mut b = a;
            for (v, k) in std::iter::zip(&mut b, 0..n as u32) {
                *v += k;
            }
            b.iter().sum()
        },
        {
            let mut rows = [[a[0]; 9]; 2];
            let lent = &mut rows;
            lent.into_iter().for_each(|row| row[n] = 7);
            rows[1][m % 9]
        },
    )
}

fn patterns_and_places(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| {
            let ((None, v) | (Some(v), _)) = ((n > 3).then_some(a[1]), 77);
            v
        },
        {
            let three: &[u32] = &[1, a[0], 7];
            matches!(three, TWO) as u32
        },
        {
            let (mut b, mut count) = (a, 0);
            let mut next = || {
                count += 1;
                count
            };
            b[2 * next()..][next()] = 9;
            b[4]
        },
    )
}

/// Launches each of the blocks, which gives a `u32` from `k`, and expects that refusal.
macro_rules! refused {
    ($device:expr, $why:expr, |$k:ident| $($value:block),* $(,)?) => {{
        $({
            let mut out = Array::<u32>::zeros($device, 4)?;
            let launched = each!(|[i]| { let $k = i as u32; out[i] = $value; }).launch(4);
            assert_refused(launched, &[$why]);
        })*
    }};
}

fn slices_of_two_lengths_are_not_chosen(device: &Device) -> Result<()> {
    refused!(
        device,
        "cannot choose at run time",
        |k| { (if k == 0 { TWO } else { THREE })[1] },
        { (k == 0).then_some(THREE).unwrap_or(TWO)[1] },
        { [TWO, THREE].into_iter().map(|all| all[1] + k).sum() },
        {
            let (short, long) = ([k; 2], [k; 100]);
            let chosen: &[u32] = if k == 0 { &short } else { &long };
            chosen[1]
        },
    );
    refused!(device, "match a slice with a constant", |k| {
        matches!(&[1, k, 7][..2], TWO) as u32
    });
    refused!(device, "an array that has none", |k| {
        [k; 0].split_first().is_some() as u32
    });
    Ok(())
}

fn a_write_to_a_copy_is_refused(device: &Device) -> Result<()> {
    #[device]
    #[allow(unused_mut)]
    fn bump(mut all: &mut [u32; 9]) {
        all[0] += 1;
    }

    refused!(device, "each item has its own copy", |k| {
        let mut all = [k; 9];
        let mut once = &mut all;
        let twice = &mut once;
        bump(*twice);
        all[0]
    });
    Ok(())
}

fn no_wait_while_an_element_is_lent(device: &Device) -> Result<()> {
    #[kernel]
    fn matched(item: GroupItem<1>, pairs: &mut Array<(u32, u32)>) {
        match &mut pairs[item.index()] {
            (0, _) => {}
            (first, _) => *first = 1,
        }
        item.barrier();
    }

    #[kernel]
    #[allow(clippy::match_single_binding)]
    fn in_an_arm(item: GroupItem<1>, pairs: &mut Array<(u32, u32)>) {
        match &mut pairs[item.index()] {
            (first, _) => {
                *first = 1;
                item.barrier();
            }
        }
    }

    #[device]
    fn put(item: &GroupItem<1>, to: Option<&mut (u32, u32)>) {
        item.barrier();
        let _ = to.is_some();
    }

    #[kernel]
    fn in_an_option(item: GroupItem<1>, pairs: &mut Array<(u32, u32)>) {
        put(&item, Some(&mut pairs[item.index()]));
    }

    let mut pairs = upload(device, &[(0, 5), (2, 5)])?;
    matched(&mut pairs).group_size(2).launch(2)?;
    assert_eq!(pairs.to_vec()?, [(0, 5), (1, 5)]);
    assert_refused(in_an_arm(&mut pairs).launch(2), &["cannot wait here"]);
    assert_refused(in_an_option(&mut pairs).launch(2), &["cannot wait here"]);
    Ok(())
}

/// No number is a `Model`, so rustc cannot be asked whether `Wrapped` has a `step` of its own.
fn a_hidden_function_is_not_passed(device: &Device) -> Result<()> {
    trait Model: Element {}
    impl Model for (u8, u8) {}

    #[derive(Clone, Copy, Element)]
    struct Wrapped<T>(T);

    #[device]
    trait Step {
        fn step(k: u32) -> u32;
        fn leap(k: u32) -> u32;
    }

    #[device]
    impl<T: Model> Step for Wrapped<T> {
        fn step(k: u32) -> u32 {
            k + 1
        }
        fn leap(k: u32) -> u32 {
            k + 2
        }
    }

    impl<T: Model> Wrapped<T> {
        fn step(k: u32) -> u32 {
            k + 500
        }
    }

    #[device]
    fn apply(f: impl Fn(u32) -> u32, k: u32) -> u32 {
        f(k)
    }

    type Pair = Wrapped<(u8, u8)>;
    refused!(device, "hides a marked", |k| { apply(Pair::step, k) });
    let mut out = upload(device, &[1u32])?;
    each!(|[i]| out[i] = apply(Pair::leap, out[i])).launch(1)?;
    assert_eq!(out.to_vec()?, [3]);
    Ok(())
}

fn methods_may_have_the_names_of_built_ins(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Wave(u32);

    #[device]
    impl Wave {
        fn rev(self) -> Self {
            Self(10 - self.0)
        }
        fn unwrap(&self) -> u32 {
            self.0
        }
        fn normal(&self) -> u32 {
            self.unwrap() + 1
        }
        fn position(&self, time: u32) -> u32 {
            self.0 * time
        }
    }

    #[device]
    fn height(wave: Wave) -> u32 {
        wave.0
    }

    let (wave, time, mut out) = (Wave(3), 2u32, upload(device, &[[0u32; 3]])?);
    each!(|[i]| out[i] = [height(wave.rev()), wave.normal(), wave.position(time)]).launch(1)?;
    assert_eq!(out.to_vec()?, [[7, 4, 6]]);
    Ok(())
}
