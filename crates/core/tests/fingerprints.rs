//! What retires a `#[kernel]`'s saved winners, and what does not.

use wavelaunch::prelude::*;
use wavelaunch_core::testing::fingerprint;

/// The fingerprint of a kernel over one array of `$element`, after the items that it uses.
macro_rules! of {
    ($element:ty, [$($options:tt)*], |$item:ident, $x:ident| $body:block $($used:item)*) => {{
        $($used)*
        #[kernel($($options)*)]
        fn subject($item: Item<1>, $x: &mut Array<$element>) $body
        let mut x = Array::<$element>::zeros(&Device::cpu(), 1).unwrap();
        fingerprint(subject(&mut x)).unwrap()
    }};
    (|$item:ident, $x:ident| $($rest:tt)*) => { of!(u32, [], |$item, $x| $($rest)*) };
}

#[track_caller]
fn assert_all_differ(fingerprints: &[String]) {
    for (index, fingerprint) in fingerprints.iter().enumerate() {
        let first = fingerprints.iter().position(|other| other == fingerprint);
        assert_eq!(first, Some(index), "two kernels have one fingerprint");
    }
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Particle {
    mass: f32,
    cell: u32,
}

const DECAY: f32 = 0.5;

#[device]
fn decayed(particle: Particle, steps: u32) -> Particle {
    let mut mass = particle.mass;
    for _ in (0..steps).step_by(2) {
        mass *= DECAY;
    }
    Particle { mass, ..particle }
}

#[kernel(group_size = [side])]
fn decay(item: GroupItem<1>, steps: u32, all: &mut Array<Particle>, #[tune(8, 16)] side: usize) {
    let mut cells = item.shared::<u32, 1>([side]);
    let ([i], [me]) = (item.index(), item.local());
    if i < all.len() && steps != 0 {
        cells[me] = all[i].cell.rem_euclid(7).checked_sub(1).unwrap_or(0);
        all[i] = decayed(all[i], steps.clamp(1, 9));
    }
    item.barrier();
    match cells[0] {
        0 | 2..=4 => {}
        other => assert!(other < 7, "{other} is no cell"),
    }
}

fn of_decay(side: usize) -> String {
    let mut all = Array::zeros(&Device::cpu(), 1).unwrap();
    fingerprint(decay(3, &mut all).set("side", side)).unwrap()
}

/// If this fails, every winner that users have saved is retired. Change the library, not the test.
#[test]
fn a_fixed_kernel_has_a_fixed_fingerprint() {
    assert_eq!(of_decay(8), "11bd8c5e48f526d5b66d76a6a954ab5e");
}

#[test]
fn a_tuned_value_counts() {
    assert_ne!(of_decay(8), of_decay(16));
}

#[test]
fn the_code_counts() {
    assert_all_differ(&[
        of!(|item, x| { x[item.index()] = x[0] + 1 }),
        of!(|item, x| { x[item.index()] = x[0] + 2 }),
        of!(|item, x| { x[item.index()] = x[0] - 1 }),
        of!(|item, x| { x[item.index()] += x[0] + 1 }),
        of!(|item, x| { x[item.index()] = x[0].saturating_add(1) }),
        of!(|item, x| { x[item.index()] = x[0].saturating_sub(1) }),
        of!(|item, x| { x[item.index()] = x[0] as u8 as u32 }),
        of!(|item, x| { x[item.index()] = x[0] as u16 as u32 }),
        of!(|item, x| { x[item.index()] = (x[0] + x[1]) * 3 }),
        of!(|item, x| { x[item.index()] = x[0] + x[1] * 3 }),
        of!(|item, x| {
            for k in 0..4 {
                x[item.index()] += k;
            }
        }),
        of!(|item, x| {
            for k in 0..=4 {
                x[item.index()] += k;
            }
        }),
        of!(|item, x| {
            for k in (0..4).rev() {
                x[item.index()] += k;
            }
        }),
    ]);
}

#[test]
fn braces_that_make_a_copy_count() {
    macro_rules! with {
        (|$a:ident| $place:expr) => {
            of!(|item, x| { let mut $a = x[0]; bump(&mut $place); bump(&mut $a); x[item.index()] = $a }
                #[device] fn bump(a: &mut u32) { *a += 1 })
        };
    }
    assert_ne!(with!(|a| a), with!(|a| { a }));
}

#[test]
fn enums_tables_and_impls_count() {
    macro_rules! with {
        ($discriminant:literal, $entry:literal, $factor:literal, $count:literal) => {
            of!(|item, x| { x[item.index()] = scaled::<_, $count>(Side::Right) + TABLE[x[0] as usize] }
                const TABLE: [u32; 2] = [7, $entry];
                #[derive(Clone, Copy, Element)] enum Side { _Left, Right = $discriminant }
                #[device] trait Weigh: Element { fn weight(self) -> u32; }
                #[device] impl Weigh for Side { fn weight(self) -> u32 { self as u32 * $factor } }
                #[device] fn scaled<W: Weigh, const N: usize>(w: W) -> u32 { w.weight() * N as u32 })
        };
    }
    assert_all_differ(&[
        with!(2, 2, 2, 2),
        with!(3, 2, 2, 2),
        with!(2, 3, 2, 2),
        with!(2, 2, 3, 2),
        with!(2, 2, 2, 3),
    ]);
}

/// The two bodies have the same tokens, and only hygiene tells their variables apart.
#[test]
fn the_variable_that_a_name_means_counts() {
    macro_rules! with {
        ($outer:ident, $used:ident) => {
            of!(|item, x| {
                let $outer = x[0];
                let a = x[1];
                x[item.index()] = $outer + a + $used
            })
        };
        ($outer:ident) => {
            of!(|item, x| {
                let $outer = x[0];
                let a = x[1];
                x[item.index()] = $outer + a + a
            })
        };
    }
    assert_ne!(with!(a, a), with!(a));
    assert_eq!(with!(a, a), with!(b, b));
}

#[test]
fn helpers_and_their_constants_count() {
    macro_rules! with {
        ($step:literal, $op:tt) => {
            of!(|item, x| { x[item.index()] = outer(x[0]) }
                const STEP: u32 = $step;
                #[device] fn outer(a: u32) -> u32 { inner(a) }
                #[device] fn inner(a: u32) -> u32 { a $op STEP })
        };
    }
    assert_all_differ(&[with!(1, +), with!(2, +), with!(1, *)]);
    assert_eq!(with!(1, +), with!(1, +));
}

#[test]
fn types_and_layouts_count() {
    macro_rules! with {
        ($($repr:meta),*; $($fields:tt)*) => {
            of!(Pair, [], |item, x| { x[item.index()].a = x[0].a }
                #[derive(Clone, Copy, Element)] #[repr($($repr),*)] struct Pair { $($fields)* })
        };
    }
    assert_all_differ(&[
        with!(C; a: u32, b: u32),
        with!(C; a: i32, b: u32),
        with!(C; b: u32, a: u32),
        with!(C, align(16); a: u32, b: u32),
    ]);

    // Only the result of this built-in says which type it is.
    #[kernel]
    fn through<T: Int>(item: Item<1>, x: &mut Array<u32>) {
        x[item.index()] = x[0].cast::<T>().cast();
    }
    let mut x = Array::zeros(&Device::cpu(), 1).unwrap();
    let narrow = fingerprint(through::<u8>(&mut x)).unwrap();
    assert_ne!(narrow, fingerprint(through::<u16>(&mut x)).unwrap());
}

#[test]
fn options_count() {
    macro_rules! with {
        ($($options:tt)*) => { of!(u32, [$($options)*], |item, x| { x[item.index()] = 1 }) };
    }
    assert_all_differ(&[
        with!(),
        with!(exact),
        with!(group_size = [4]),
        with!(group_size = [8]),
        with!(per_item = [4]),
    ]);
}

#[test]
#[rustfmt::skip]
#[allow(unused_parens, unused_braces, clippy::blocks_in_conditions)]
fn lines_comments_formatting_and_names_do_not_count() {
    let plain = of!(|item, x| {
        let [i] = item.index();
        if i > 9 { return }
        x[i] = match x[i] { 0 => twice(16), n => n / 3 }
    } #[device] fn twice(a: u32) -> u32 { a + a });

    let reworked = of!(|it, values| {
        // The same, at more length.
        let [index,] = it.index();
        if (index > 9) {
            return;
        }
        values[index] = match values[index] {
            0x0 => {
                doubled(
                    SIXTEEN,
                )
            }
            old => old / 3_u32,
        }
    }
    const SIXTEEN: u32 = 0x10;
    /// Doubles a number.
    #[device]
    fn doubled(number: u32) -> u32 {
        number + number
    });
    assert_eq!(plain, reworked);
}
