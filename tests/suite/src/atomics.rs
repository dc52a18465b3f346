//! Atomics, on arrays and on shared memory.

use std::fmt::Debug;

use crate::check::*;

cases!("atomics":
    of_u8, of_i8, of_u16, of_i16, of_u32, of_i32,
    of_u64[Atomics64], of_i64[Atomics64], of_usize[Atomics64],
    of_f16, of_f32, of_f64[F64, Atomics64],
    bitwise_narrow, bitwise_wide[Atomics64],
    ten_thousand_ones,
    subnormal_sums[Subnormals],
    tickets,
    on_a_strided_view,
);

const GROUP: usize = 30;
const GROUPS: usize = 3;

/// Updates that the whole launch makes to the same five cells.
#[device]
fn contend<T: Number>(cells: &mut Array<T>, value: T) {
    cells.atomic_add(0, value);
    cells.atomic_sub(1, value);
    cells.atomic_min(2, value);
    cells.atomic_max(3, value);
    let mut seen = T::ZERO;
    loop {
        let old = cells.atomic_compare_exchange(4, seen, seen + T::ONE);
        if old == seen {
            break;
        }
        seen = old;
    }
}

/// Updates to a cell that only this item uses, and the old value that each gave.
#[device]
fn alone<T: Number>(cells: &mut Array<T>, at: usize) -> [T; 8] {
    [
        cells.atomic_swap(at, T::of(20.0)),
        cells.atomic_add(at, T::of(5.0)),
        cells.atomic_sub(at, T::of(3.0)),
        cells.atomic_min(at, T::of(9.0)),
        cells.atomic_max(at, T::of(11.0)),
        cells.atomic_compare_exchange(at, T::of(10.0), T::of(1.0)),
        cells.atomic_compare_exchange(at, T::of(11.0), T::of(2.0)),
        cells[at],
    ]
}

#[kernel]
fn update<T: Number>(
    item: GroupItem<1>,
    x: &Array<T>,
    global: &mut Array<T>,
    from_shared: &mut Array<T, 2>,
    olds: &mut Array<T, 3>,
) {
    let ([i], [me], [group]) = (item.index(), item.local(), item.group());
    let mut shared = item.shared::<T, 1>([5 + GROUP]);
    contend(global, x[i]);
    contend(&mut shared, x[i]);
    let both = [alone(global, 5 + i), alone(&mut shared, 5 + me)];
    for k in 0..16 {
        olds[[i, k / 8, k % 8]] = both[k / 8][k % 8];
    }
    item.barrier();
    if me < 5 {
        from_shared[[group, me]] = shared[me];
    }
}

/// `values` are such that their sum does not depend on the order.
fn assert_updates<T: Number + Debug>(
    device: &Device,
    value: fn(u32) -> T,
    add: fn(T, T) -> T,
    sub: fn(T, T) -> T,
) -> Result<()> {
    let items = GROUP * GROUPS;
    let x: Vec<T> = noise(items).into_iter().map(value).collect();
    let mut global = Array::zeros(device, 5 + items)?;
    let mut shared = Array::zeros(device, [GROUPS, 5])?;
    let mut olds = Array::zeros(device, [items, 2, 8])?;
    update(&upload(device, &x)?, &mut global, &mut shared, &mut olds)
        .group_size(GROUP)
        .launch(items)?;

    let cells = |x: &[T]| {
        let fold = |op: fn(T, T) -> T| x.iter().copied().fold(T::ZERO, op);
        let least = fold(|a, b| if b < a { b } else { a });
        let most = fold(|a, b| if b > a { b } else { a });
        [fold(add), fold(sub), least, most, T::of(x.len() as f64)]
    };
    assert_same(&global.slice(0..5).to_vec()?, cells(&x));
    assert_same(&shared.to_vec()?, x.chunks(GROUP).flat_map(cells));
    let steps = [0.0, 20.0, 25.0, 22.0, 9.0, 11.0, 11.0, 2.0].map(|n| T::of(n));
    assert_same(&olds.to_vec()?, steps.repeat(2 * items));
    Ok(())
}

macro_rules! integers {
    ($($name:ident: $t:ident),*) => {$(
        fn $name(device: &Device) -> Result<()> {
            let value = |n| u64::from(n).wrapping_mul(0x9e37_79b9_7f4a_7c15) as $t;
            assert_updates(device, value, $t::wrapping_add, $t::wrapping_sub)
        }
    )*};
}
integers!(of_u8: u8, of_i8: i8, of_u16: u16, of_i16: i16, of_u32: u32, of_i32: i32);
integers!(of_u64: u64, of_i64: i64, of_usize: usize);

fn assert_float_updates<T: Float + Debug>(device: &Device) -> Result<()> {
    let value = |n| T::of(f64::from(n % 17) / 2.0 - 4.0);
    assert_updates(device, value, |a, b| a + b, |a, b| a - b)
}

fn of_f16(device: &Device) -> Result<()> {
    assert_float_updates::<f16>(device)
}

fn of_f32(device: &Device) -> Result<()> {
    assert_float_updates::<f32>(device)
}

fn of_f64(device: &Device) -> Result<()> {
    assert_float_updates::<f64>(device)
}

#[device]
fn flip<T: Int>(cells: &mut Array<T>, bit: T) -> bool {
    let was_clear = cells.atomic_or(0, bit) & bit == T::ZERO;
    cells.atomic_xor(1, !bit);
    cells.atomic_or(2, bit);
    let was_set = cells.atomic_and(2, !bit) & bit == bit;
    was_clear && was_set
}

/// Each item has a bit of its own.
#[kernel]
fn flip_bits<T: Int>(item: GroupItem<1>, bits: &Array<T>, cells: &mut Array<T>) {
    let [i] = item.index();
    let mut shared = item.shared::<T, 1>([3]);
    assert!(flip(cells, bits[i]));
    assert!(flip(&mut shared, bits[i]));
    item.barrier();
    if i < 3 {
        cells[3 + i] = shared[i];
    }
}

/// There is an odd number of `bits`, which add up to `all`.
fn assert_flips<T: Int + Debug>(device: &Device, bits: &[T], all: T) -> Result<()> {
    let mut cells = Array::zeros(device, 6)?;
    flip_bits(&upload(device, bits)?, &mut cells)
        .group_size(bits.len())
        .launch(bits.len())?;
    assert_eq!(cells.to_vec()?, [all, !all, T::ZERO].repeat(2));
    Ok(())
}

fn bitwise_narrow(device: &Device) -> Result<()> {
    assert_flips(device, &[1u8, 4, 128], 133)?;
    assert_flips(device, &[2i16, 256, i16::MIN], i16::MIN + 258)?;
    assert_flips(device, &Vec::from_iter((1..32).map(|k| 1u32 << k)), !1)
}

fn bitwise_wide(device: &Device) -> Result<()> {
    assert_flips(device, &Vec::from_iter((1..64).map(|k| 1u64 << k)), !1)
}

fn subnormal_sums(device: &Device) -> Result<()> {
    #[kernel]
    fn add(_item: Item<1>, term: f32, total: &mut Array<f32>) {
        total.atomic_add(0, term);
    }

    let mut total = Array::zeros(device, 1)?;
    add(f32::from_bits(3), &mut total).launch(100)?;
    add(0.0, &mut total).launch(100)?;
    assert_eq!(total.to_vec()?[0].to_bits(), 300);
    Ok(())
}

fn ten_thousand_ones(device: &Device) -> Result<()> {
    #[kernel]
    fn directly(_item: Item<1>, total: &mut Array<f32>) {
        total.atomic_add(0, 1.0);
    }
    #[kernel]
    fn by_groups(item: GroupItem<1>, total: &mut Array<f32>) {
        let mut partial = item.shared::<f32, 1>([1]);
        if item.in_range() {
            partial.atomic_add(0, 1.0);
        }
        item.barrier();
        if item.local()[0] == 0 {
            total.atomic_add(1, partial[0]);
        }
    }

    let mut total = upload(device, &[5.0, 0.0])?;
    directly(&mut total).launch(10_000)?;
    by_groups(&mut total).launch(10_000)?;
    assert_eq!(total.to_vec()?, [10_005.0, 10_000.0]);
    Ok(())
}

/// No two items get the same old value, and none is lost.
fn tickets(device: &Device) -> Result<()> {
    #[kernel]
    fn draw(item: Item<1>, cells: &mut Array<u32>, drawn: &mut Array<u32, 2>) {
        let [i] = item.index();
        drawn[[0, i]] = cells.atomic_add(0, 1);
        drawn[[1, i]] = cells.atomic_swap(1, i as u32 + 1);
    }

    let mut cells = Array::zeros(device, 2)?;
    let mut drawn = Array::zeros(device, [2, 5000])?;
    draw(&mut cells, &mut drawn).launch(5000)?;
    for (drawn, last) in drawn.to_vec()?.chunks(5000).zip(cells.to_vec()?) {
        let mut all = [drawn, &[last]].concat();
        all.sort_unstable();
        assert_same(&all, 0..=5000);
    }
    Ok(())
}

fn on_a_strided_view(device: &Device) -> Result<()> {
    #[kernel]
    fn tally(item: Item<1>, bins: &mut Array<u16, 2>) {
        let [i] = item.index();
        bins.atomic_add([i % 2, i % 3], 1);
    }

    let mut bins = Array::zeros(device, [3, 5])?;
    tally(&mut bins.slice_mut([1..3, 1..4])).launch(600)?;
    let row = [0, 100, 100, 100, 0];
    assert_eq!(bins.to_vec()?, [[0; 5], row, row].concat());
    Ok(())
}
