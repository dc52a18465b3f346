//! Small kernels that are easy to translate wrongly.

use crate::check::*;

cases!("language": standard_library,
    order_of_updates,
    short_circuit_skips_the_load,
    maximum_from_negative_infinity,
    return_ends_one_item,
    usize_is_64_bits[Unchecked],
    awkward_names,
    names_from_macros,
    neighbouring_narrow_elements,
    references_as_arguments,
    loads_see_stores,
    long_loop[Unchecked],
    unused_parameters,
    empty_fixed_arrays,
    unclear_patterns_are_refused,
    references_to_references,
);

fn short_circuit_skips_the_load(device: &Device) -> Result<()> {
    #[kernel]
    fn edges(item: Item<1>, x: &Array<u32>, out: &mut Array<u32>) {
        let [i] = item.index();
        let v = x[i];
        let starts = i == 0 || x[i - 1] != v;
        let goes_on = i + 1 < x.len() && x[i + 1] == v;
        let before = if i > 0 { x[i - 1] } else { 9 };
        out[i] = 100 * starts as u32 + 10 * goes_on as u32 + before;
    }

    let mut out = Array::zeros(device, 5)?;
    edges(&upload(device, &[4, 4, 5, 6, 6])?, &mut out).launch(..)?;
    assert_eq!(out.to_vec()?, [119, 4, 104, 115, 6]);
    Ok(())
}

fn maximum_from_negative_infinity(device: &Device) -> Result<()> {
    #[kernel]
    fn extremes(_item: Item<1>, x: &Array<f32>, out: &mut Array<f32>) {
        let (mut most, mut least) = (f32::NEG_INFINITY, f32::INFINITY);
        for k in 0..x.len() {
            most = most.max(x[k]);
            if -x[k] < least {
                least = -x[k];
            }
        }
        out[0] = most;
        out[1] = least;
    }

    let x = upload(device, &[-3e38, -2.5, -7.0])?;
    let mut out = Array::zeros(device, 2)?;
    extremes(&x, &mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [-2.5, 2.5]);
    extremes(&x.slice(0..0), &mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [f32::NEG_INFINITY, f32::INFINITY]);
    Ok(())
}

fn return_ends_one_item(device: &Device) -> Result<()> {
    #[kernel]
    fn fill_but_one(item: Item<2>, out: &mut Array<u32, 2>) {
        if item.index() == [3, 4] {
            return;
        }
        out[item.index()] = 1;
    }

    // At the larger size a thread has several items.
    for side in [10, 300] {
        let mut out = Array::zeros(device, [side, side])?;
        fill_but_one(&mut out).launch(..)?;
        let want = (0..side * side).map(|k| u32::from(k != 3 * side + 4));
        assert_same(&out.to_vec()?, want);
    }
    Ok(())
}

fn usize_is_64_bits(device: &Device) -> Result<()> {
    #[kernel]
    fn products(item: Item<2>, out: &mut Array<usize>) {
        let [i, j] = item.index();
        out[0] = (i * j) % 1000003;
        out[1] = (i - j - 1) / 2;
        out[2] = i << 20;
        out[3] = (out.len() - 5 > u32::MAX as usize) as usize;
    }

    let mut out = Array::zeros(device, 4)?;
    products(&mut out).launch([100_000..100_001, 100_000..100_001])?;
    assert_eq!(out.to_vec()?, [970_003, usize::MAX / 2, 100_000 << 20, 1]);
    Ok(())
}

#[allow(non_snake_case)]
fn awkward_names(device: &Device) -> Result<()> {
    #[device]
    fn sqrt(int: u32) -> u32 {
        int + 1
    }
    #[kernel]
    fn größe(this: Item<1>, __global: &Array<u32>, var: u32, main: &mut Array<u32>) {
        let [item] = this.index();
        let float = __global[item];
        let kernel = float + var;
        let half = kernel * 2;
        let threadIdx = half + 1;
        let größe = sqrt(threadIdx);
        let (r#loop, 数, device) = (größe, 1, 2);
        main[item] = r#loop + 数 + device;
    }
    #[kernel]
    fn float(item: GroupItem<1>, out: &mut Array<u32>) {
        let mut workgroup = item.shared::<u32, 1>([2]);
        workgroup[item.local()] = out[item.index()];
        item.barrier();
        out[item.index()] = workgroup[1 - item.local()[0]];
    }

    let mut out = Array::zeros(device, 2)?;
    größe(&upload(device, &[1, 2])?, 10, &mut out).launch(2)?;
    float(&mut out).group_size(2).launch(2)?;
    assert_eq!(out.to_vec()?, [29, 27]);
    Ok(())
}

/// A macro can write a kernel. What it is handed keeps its grouping, and its own variables.
fn names_from_macros(device: &Device) -> Result<()> {
    macro_rules! tripling {
        ($name:ident, $t:ty, |$x:ident| $value:expr) => {
            #[kernel]
            fn $name(item: Item<1>, out: &mut Array<$t>) {
                let $x = out[item.index()];
                let n = 100;
                out[item.index()] = $value * 3 + n;
            }
        };
    }
    tripling!(triple_next, i32, |n| n + 1);

    let mut out = upload(device, &[1, 2])?;
    triple_next(&mut out).launch(2)?;
    assert_eq!(out.to_vec()?, [106, 109]);
    Ok(())
}

fn neighbouring_narrow_elements(device: &Device) -> Result<()> {
    #[kernel]
    fn write(
        item: Item<1>,
        bytes: &mut Array<u8>,
        shorts: &mut Array<i16>,
        halves: &mut Array<f16>,
        flags: &mut Array<bool>,
    ) {
        let [i] = item.index();
        bytes[i] = i as u8;
        shorts[i] -= i as i16;
        halves[i] = f16::from_f32((i % 2000) as f32);
        flags[i] = !flags[i] || i % 3 == 1;
    }

    // The first and last elements share a word with one that is written, and must stay.
    let len = 5003;
    let mut bytes = Array::full(device, len, 7)?;
    let mut shorts = Array::full(device, len, 7)?;
    let mut halves = Array::full(device, len, f16::ONE)?;
    let mut flags = Array::full(device, len, true)?;
    write(&mut bytes, &mut shorts, &mut halves, &mut flags).launch(1..len - 1)?;
    let items = || (0..len).map(|i| (1..len - 1).contains(&i).then_some(i));
    let half = |i: usize| f16::from_f32((i % 2000) as f32);
    assert_same(&bytes.to_vec()?, items().map(|i| i.map_or(7, |i| i as u8)));
    assert_same(
        &shorts.to_vec()?,
        items().map(|i| 7 - i.unwrap_or(0) as i16),
    );
    assert_same(&halves.to_vec()?, items().map(|i| i.map_or(f16::ONE, half)));
    assert_same(
        &flags.to_vec()?,
        items().map(|i| i.is_none_or(|i| i % 3 == 1)),
    );
    Ok(())
}

fn references_as_arguments(device: &Device) -> Result<()> {
    #[device]
    fn bump(value: &mut i32) -> i32 {
        *value += 1;
        *value * 100
    }
    #[device]
    fn bump_twice(value: &mut i32) {
        bump(value);
        bump(&mut *value);
    }
    #[device]
    fn turn(values: &mut [i32; 3], by: &i32) {
        *values = [values[1], values[2], values[0] + *by];
    }
    #[device]
    fn put(out: &mut Array<i32, 2>, at: [usize; 2], value: i32) {
        out[at] = value;
    }
    #[kernel]
    fn call(item: Item<1>, out: &mut Array<i32, 2>) {
        let [i] = item.index();
        let sum = bump(&mut out[[i, 0]]) + out[[i, 0]];
        put(out, [i, 1], sum);
        let mut values = [10, 20, 30];
        bump_twice(&mut values[i]);
        turn(&mut values, &sum);
        out[[i, 2]] = values[0];
        out[[i, 3]] = values[2];
    }

    let mut out = Array::full(device, [2, 4], 4)?;
    call(&mut out).launch(2)?;
    assert_eq!(out.to_vec()?, [5, 505, 20, 517, 5, 505, 22, 515]);
    Ok(())
}

/// Two indices that turn out to be the same.
fn loads_see_stores(device: &Device) -> Result<()> {
    #[kernel]
    fn alias(item: Item<1>, other: &Array<u32>, x: &mut Array<u32, 2>) {
        let [i] = item.index();
        let j = other[i] as usize;
        let before = x[[i, 0]];
        x[[i, j]] = before + 5;
        let after = x[[i, 0]];
        for _ in 0..3 {
            x[[i, j]] += x[[i, 0]];
        }
        x[[i, 2]] = 10 * before + after;
    }

    let mut x = Array::full(device, [2, 3], 1)?;
    alias(&upload(device, &[0, 1])?, &mut x).launch(2)?;
    assert_eq!(x.to_vec()?, [48, 1, 16, 1, 9, 11]);
    Ok(())
}

/// Some drivers end every loop after 65,535 turns.
fn long_loop(device: &Device) -> Result<()> {
    #[kernel]
    fn spin(_item: Item<1>, turns: u32, out: &mut Array<u32>) {
        let mut state = 1;
        for turn in 0..turns {
            state = state * 31 + turn;
        }
        out[0] = state;
    }

    let mut out = Array::zeros(device, 1)?;
    spin(70_000, &mut out).launch(1)?;
    let want = (0..70_000).fold(1u32, |state, turn| {
        state.wrapping_mul(31).wrapping_add(turn)
    });
    assert_eq!(out.to_vec()?, [want]);
    Ok(())
}

fn unused_parameters(device: &Device) -> Result<()> {
    #[kernel]
    fn shapes(_: Item<1>, _a: &Array<u8>, b: &Array<f32, 3>, _c: f32, out: &mut Array<u32>) {
        let [x, y, z] = b.shape();
        out[0] = (1000 * b.len() + 100 * x + 10 * y + z) as u32;
    }
    #[kernel]
    fn nothing(_item: Item<1>, _out: &mut Array<u32>) {}

    let (a, b) = (Array::zeros(device, 1)?, Array::zeros(device, [2, 3, 4])?);
    let mut out = Array::zeros(device, 1)?;
    shapes(&a, &b, 0.0, &mut out).launch(1)?;
    nothing(&mut out).launch(100)?;
    assert_eq!(out.to_vec()?, [24_234]);
    Ok(())
}

#[kernel]
fn order_and_test(item: Item<1>, x: &mut Array<[i32; 3]>) {
    let [mut a, mut b, _] = x[item.index()];
    std::mem::swap(&mut a, &mut b);
    let inside = i32::from((0..5).contains(&a)) + 2 * i32::from((0..=5).contains(&a));
    x[item.index()] = [std::cmp::min(a, b), std::cmp::max(a, 2), inside];
}

fn standard_library(device: &Device) -> Result<()> {
    let mut x = upload(device, &[[9, -1, 0], [-9, 0, 0], [1, 5, 0]])?;
    order_and_test(&mut x).launch(..)?;
    assert_eq!(x.to_vec()?, [[-1, 2, 0], [-9, 2, 3], [1, 5, 2]]);
    Ok(())
}

fn references_to_references(device: &Device) -> Result<()> {
    #[device]
    fn get(from: &u32) -> u32 {
        *from
    }
    #[device]
    fn get_twice_removed(from: &&u32) -> u32 {
        **from + get(*from)
    }
    #[device]
    fn replace(to: &mut u32, value: u32) -> u32 {
        let old = *to;
        *to = value;
        old
    }
    #[device]
    fn pass_on(from: &u32, mut to: &mut u32, out: &mut Array<u32>) {
        out[0] = get(&from);
        out[1] = get_twice_removed(&from);
        out[2] = replace(&mut to, 5);
    }
    #[kernel]
    fn coerce(_item: Item<1>, out: &mut Array<u32>) {
        let mut kept = 3;
        pass_on(&7, &mut kept, out);
        out[3] = kept;
    }

    let mut out = Array::zeros(device, 4)?;
    coerce(&mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [7, 14, 3, 5]);
    Ok(())
}

fn unclear_patterns_are_refused(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    enum Side {
        Left,
        Right,
    }
    #[kernel]
    fn in_braces(_item: Item<1>, side: Side, out: &mut Array<bool>) {
        out[0] = matches!(side, Side::Left { .. });
    }
    #[kernel]
    fn renamed(_item: Item<1>, maybe: Option<bool>, out: &mut Array<bool>) {
        use Option::Some as Just;
        out[0] = matches!(maybe, Just(true));
    }
    #[kernel]
    fn counting_guard(_item: Item<1>, pair: (u32, u32), out: &mut Array<bool>) {
        out[0] = matches!(pair, (0, _) | (_, 0) if { out[1] = !out[1]; false });
    }

    let mut out = Array::zeros(device, 2)?;
    for (result, advice) in [
        (in_braces(Side::Right, &mut out).launch(1), "no braces"),
        (renamed(Some(false), &mut out).launch(1), "its own name"),
        (counting_guard((0, 0), &mut out).launch(1), "its own arm"),
    ] {
        assert_error(result, ErrorKind::Invalid, &["language.rs", advice]);
    }
    Ok(())
}

fn empty_fixed_arrays(device: &Device) -> Result<()> {
    #[kernel]
    fn sum<const N: usize>(_item: Item<1>, terms: [u32; N], count: usize, out: &mut Array<u32>) {
        let mut total = 1;
        for k in 0..count {
            total += terms[k];
        }
        out[0] = total;
    }

    let mut out = Array::zeros(device, 1)?;
    sum([], 0, &mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [1]);
    sum([], 2, &mut out).launch(1)?;
    assert_error(device.sync(), ErrorKind::Fault, &["`terms`, of shape [0]"]);
    Ok(())
}

/// Rust evaluates the right side of `+=` first for its own numbers, and the left for other types.
fn order_of_updates(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Sum(usize);

    #[device]
    impl std::ops::AddAssign<usize> for Sum {
        fn add_assign(&mut self, more: usize) {
            self.0 += more;
        }
    }
    #[device]
    fn next(count: &mut usize) -> usize {
        *count += 1;
        *count
    }
    #[kernel]
    fn independent(_: Item<1>, numbers: &mut Array<usize>, sums: &mut Array<Sum>) {
        let (mut a, mut b) = (0, 10);
        sums[next(&mut a)] += next(&mut b);
        numbers[next(&mut a)] += next(&mut a);
    }
    #[kernel]
    fn entangled(_: Item<1>, sums: &mut Array<Sum>) {
        let mut a = 0;
        sums[a] += next(&mut a); // entangled
    }
    #[kernel]
    fn generic<T: Number>(_: Item<1>, numbers: &mut Array<T>) {
        let mut a = 0;
        numbers[next(&mut a)] += a.cast::<T>();
    }

    let (mut numbers, mut sums) = (Array::zeros(device, 4)?, Array::zeros(device, 2)?);
    independent(&mut numbers, &mut sums).launch(1)?;
    assert_eq!(numbers.to_vec()?, [0, 0, 0, 2]);
    assert_eq!(sums.to_vec()?, [Sum(0), Sum(11)]);
    let line = marked!("language.rs", "entangled");
    assert_refused(entangled(&mut sums).launch(1), &[&line, "a `let`"]);
    assert_refused(generic(&mut numbers).launch(1), &["a `let`"]);
    Ok(())
}
