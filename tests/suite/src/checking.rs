//! What the `check` device finds, and what it leaves alone. That it finds nothing in the rest of the
//! suite is shown by running the suite on it.

use wavelaunch::algorithms;
use wavelaunch_tests_harness::in_child;

use crate::check::*;

cases!("checking":
    is_opened_only_by_name[Backend("check")],
    a_missing_barrier[Backend("check")],
    a_barrier_that_is_missing_between_rounds[Backend("check")],
    a_scatter_with_no_atomic[Backend("check")],
    an_in_place_stencil[Backend("check")],
    indices_that_nearly_keep_items_apart[Backend("check")],
    a_barrier_orders_only_its_own_group[Backend("check")],
    a_read_beside_an_atomic[Backend("check")],
    a_race_between_whole_blocks[Backend("check")],
    races_between_whole_blocks_of_a_group[Backend("check")],
    a_race_between_threads[Backend("check")],
    a_race_in_a_kernel_that_returns_a_value[Backend("check")],
    one_same_value_is_no_race[Backend("check")],
    fields_of_one_element_do_not_race[Backend("check")],
    an_index_that_wraps[Backend("check")],
    operators_overflow_as_in_rust[Backend("check")],
    a_race_in_a_group_with_no_barrier[Backend("check")],
    the_library_still_wraps[Backend("check")],
    a_lock_in_a_group_is_no_deadlock[Backend("check")],
    prints_come_in_order[Backend("check")],
    too_many_items_are_refused[Backend("check")],
);

/// Asserts that the next sync reports a fault with these parts, and gives its text.
#[track_caller]
fn assert_found(device: &Device, marks: &[&str], parts: &[&str]) -> String {
    let lines = Vec::from_iter(marks.iter().map(|mark| marked!("checking.rs", mark)));
    let parts = Vec::from_iter(
        lines
            .iter()
            .map(String::as_str)
            .chain(parts.iter().copied()),
    );
    assert_error(device.sync(), ErrorKind::Fault, &parts)
}

fn is_opened_only_by_name(device: &Device) -> Result<()> {
    assert_eq!(device.info().id, "check");
    let listed = Device::all().into_iter().chain(Device::gpus());
    assert!(listed.into_iter().all(|other| other.info().id != "check"));
    Ok(())
}

fn a_missing_barrier(device: &Device) -> Result<()> {
    #[kernel(group_size = [64])]
    fn reverse(item: GroupItem<1>, waits: bool, x: &mut Array<u32>) {
        let ([i], [me]) = (item.index(), item.local());
        let mut tile = item.shared::<u32, 1>([64]);
        tile[me] = x[i]; // fills the tile
        if waits {
            item.barrier();
        }
        x[i] = tile[63 - me]; // reads the tile
    }

    let mut x = upload(device, &counting(128))?;
    reverse(true, &mut x).launch(..)?;
    assert_eq!(x.to_vec()?[..2], [63, 62]);
    reverse(false, &mut x).launch(64)?;
    let parts = [
        "item [0]:",
        "item [63] writes",
        "element [63] of `tile`",
        "item.barrier()",
    ];
    assert_found(device, &["fills the tile", "reads the tile"], &parts);
    Ok(())
}

fn a_barrier_that_is_missing_between_rounds(device: &Device) -> Result<()> {
    #[kernel(group_size = [4, 8])]
    fn rounds(item: GroupItem<2>, count: usize, out: &mut Array<usize, 2>) {
        let [y, x] = item.local();
        let mut tile = item.shared::<usize, 2>([4, 8]);
        for round in 0..count {
            tile[[y, x]] = round + x; // overwrites too soon
            item.barrier();
            out[item.index()] += tile[[3 - y, x]]; // is still reading
        }
    }

    let mut out = Array::zeros(device, [4, 8])?;
    rounds(1, &mut out).launch(..)?;
    device.sync()?;
    rounds(2, &mut out).launch(..)?;
    let parts = ["item [0, 0]:", "item [3, 0] reads"];
    assert_found(device, &["overwrites too soon", "is still reading"], &parts);
    Ok(())
}

fn a_scatter_with_no_atomic(device: &Device) -> Result<()> {
    #[kernel]
    fn count(item: Item<1>, keys: &Array<u8>, bins: &mut Array<u32>) {
        bins[keys[item.index()] as usize] += 1; // scatters
    }

    let mut bins = Array::zeros(device, 256)?;
    let mut keys = Vec::from_iter(0..=255);
    count(&upload(device, &keys)?, &mut bins).launch(256)?;
    assert_eq!(bins.to_vec()?, [1; 256]);
    keys[200] = 17;
    count(&upload(device, &keys)?, &mut bins).launch(256)?;
    let parts = [
        "item [17]",
        "item [200]",
        "element [17] of `bins`",
        "atomic_add",
    ];
    assert_found(device, &["scatters"], &parts);
    Ok(())
}

/// It is found even though every value is 0, and so no result could show it.
fn an_in_place_stencil(device: &Device) -> Result<()> {
    #[kernel]
    fn smooth(item: Item<2>, u: &mut Array<f32, 2>) {
        let [i, j] = item.index();
        let around = u[[i - 1, j]] + u[[i + 1, j]]; // reads its neighbours
        u[[i, j]] = 0.5 * around; // writes its own
    }

    let mut u = Array::zeros(device, [4, 100])?;
    smooth(&mut u).launch([1..2, 0..100])?;
    device.sync()?;
    smooth(&mut u).launch([1..3, 7..8])?;
    let parts = ["item [1, 7]", "item [2, 7]", "of `u`", "a second array"];
    assert_found(device, &["reads its neighbours", "writes its own"], &parts);
    Ok(())
}

/// Arrays whose indices follow the item's are not watched, and none of these may pass for one.
fn indices_that_nearly_keep_items_apart(device: &Device) -> Result<()> {
    #[kernel]
    fn write<const WAY: u8>(item: Item<2>, zero: usize, x: &mut Array<usize, 2>) {
        let ([i, j], own) = (item.index(), item.linear());
        match WAY {
            0 => x[[i, 2 * j + zero]] = own,
            1 => x[[i + j, zero]] = own,
            2 => x[[i, j * zero]] = own,
            3 => x[[i, j / 2]] = own,
            4 => x[[i, j.wrapping_mul(1 << 63).wrapping_mul(2)]] = own,
            5 => {
                for k in 0..2 + zero {
                    x[[i, j + k]] = own;
                }
            }
            _ => (x[[i, j]], x[[j, i]]) = (own, own),
        }
    }

    let mut x = Array::zeros(device, [8, 8])?;
    write::<0>(0, &mut x).launch([4, 4])?;
    device.sync()?;
    macro_rules! each_races {
        ($($way:literal)*) => {$(
            write::<$way>(0, &mut x).launch([4, 4])?;
            assert_found(device, &[], &["data race"]);
        )*};
    }
    each_races!(1 2 3 4 5 6);
    Ok(())
}

fn a_barrier_orders_only_its_own_group(device: &Device) -> Result<()> {
    #[kernel(group_size = [6])]
    fn pass_on(item: GroupItem<1>, waits: bool, x: &mut Array<usize>, out: &mut Array<usize>) {
        let [i] = item.index();
        x[i] = i; // hands over
        if waits {
            item.barrier();
        }
        out[i] = x[(i + 1) % item.range()[0]]; // takes over
    }

    let (mut x, mut out) = (Array::zeros(device, 12)?, Array::zeros(device, 12)?);
    let marks = ["hands over", "takes over"];
    pass_on(true, &mut x, &mut out).launch(6)?;
    assert_eq!(out.to_vec()?[..6], [1, 2, 3, 4, 5, 0]);
    pass_on(false, &mut x, &mut out).launch(6)?;
    assert_found(
        device,
        &marks,
        &["item [0]:", "item [1] writes", "item.barrier()"],
    );
    pass_on(true, &mut x, &mut out).launch(12)?;
    let text = assert_found(device, &marks, &["of `x`", "separate launches"]);
    let names = |one, other| text.contains(one) && text.contains(other);
    assert!(
        names("item [5]", "item [6]") || names("item [11]", "item [0]"),
        "{text}"
    );
    Ok(())
}

fn a_read_beside_an_atomic(device: &Device) -> Result<()> {
    #[kernel]
    fn peek(item: Item<1>, total: &mut Array<u32>, seen: &mut Array<u32>) {
        total.atomic_add(0, 1); // counts
        seen[item.index()] = total[0]; // looks
    }

    peek(&mut Array::zeros(device, 1)?, &mut Array::zeros(device, 2)?).launch(2)?;
    assert_found(
        device,
        &["counts", "looks"],
        &["item [0]", "item [1]", "atomically"],
    );
    Ok(())
}

/// Rows of neighbours overlap, so each block's histories are alike.
fn a_race_between_whole_blocks(device: &Device) -> Result<()> {
    #[kernel]
    fn rows(item: Item<2>, pitch: &Array<usize>, x: &mut Array<u8>) {
        let [i, j] = item.index();
        x[i * pitch[0] + j] += 1; // overlaps
    }

    let mut x = Array::zeros(device, 256)?;
    rows(&upload(device, &[128])?, &mut x).launch([2, 128])?;
    assert_eq!(x.to_vec()?, [1; 256]);
    rows(&upload(device, &[96])?, &mut x).launch([2, 128])?;
    let text = assert_found(device, &["overlaps"], &["item [0, ", "item [1, "]);
    assert!(
        text.contains("[0, 96]") == text.contains("[1, 0]"),
        "{text}"
    );
    Ok(())
}

/// Only the second group makes the mistake, so an item's index is not its place in the group.
fn races_between_whole_blocks_of_a_group(device: &Device) -> Result<()> {
    #[kernel(group_size = [64])]
    fn mistake(item: GroupItem<1>, which: usize, by: usize, x: &mut Array<usize, 2>) {
        let ([i], [me], [group]) = (item.index(), item.local(), item.group());
        let which = which * group;
        let mut tile = item.shared::<usize, 1>([128]);
        tile[me] = i; // stages
        if which != 1 {
            item.barrier();
        }
        let next = tile[me + by]; // looks ahead
        item.barrier();
        let common = tile[by]; // all look
        if which == 2 && me == 0 {
            tile[by] = common + 1; // one changes
        }
        item.barrier();
        x[[group, me]] = next; // appends
        if which == 3 {
            tile[me] = x[[group, me + by]]; // rereads
        }
    }

    for by in [16, 21] {
        let mut x = Array::zeros(device, [2, 128])?;
        mistake(0, by, &mut x).launch(128)?;
        assert_eq!(x.read([1, 0])?, 64 + by);
        let ahead = format!("item [{}] writes", 64 + by);
        let races = [
            (["stages", "looks ahead"], ahead.as_str()),
            (["all look", "one changes"], "item [65] reads"),
            (["appends", "rereads"], &ahead),
        ];
        for (which, (marks, part)) in (1..).zip(races) {
            mistake(which, by, &mut x).launch(128)?;
            assert_found(device, &marks, &["item [64]:", part]);
        }
    }
    Ok(())
}

/// Only the first and the last item race, so they are in different chunks.
fn a_race_between_threads(device: &Device) -> Result<()> {
    #[kernel]
    fn place(item: Item<1>, places: &Array<u32>, out: &mut Array<u8>) {
        let [i] = item.index();
        out[places[i] as usize] = i as u8; // places
    }

    let mut places = counting(1 << 21);
    places[(1 << 21) - 1] = 0;
    let (places, mut out) = (upload(device, &places)?, Array::zeros(device, 1 << 21)?);
    place(&places, &mut out).launch(..)?;
    assert_found(device, &["places"], &["item [0]", "item [2097151]"]);
    Ok(())
}

fn a_race_in_a_kernel_that_returns_a_value(device: &Device) -> Result<()> {
    let mut x = upload(device, &counting(100_000))?;
    let mut shift = each!(|[i]| {
        x[i] = x[i + 1]; // shifts
        1u32
    });
    let line = marked!("checking.rs", "shifts");
    assert_error(shift.sum(99_999), ErrorKind::Fault, &["data race", &line]);
    Ok(())
}

fn one_same_value_is_no_race(device: &Device) -> Result<()> {
    #[kernel]
    fn mark(item: Item<1>, odd_one: usize, found: &mut Array<u64>) {
        let [i] = item.index();
        found[i % 1024] = if i == odd_one { 2 } else { 1 }; // marks
    }

    for _ in 0..4 {
        let mut found = Array::zeros(device, 1024)?;
        mark(usize::MAX, &mut found).launch(1 << 20)?;
        assert_eq!(found.to_vec()?, [1; 1024]);
    }
    mark(5000, &mut Array::zeros(device, 1024)?).launch(1 << 20)?;
    assert_found(device, &["marks"], &["element [904] of `found`"]);
    Ok(())
}

fn fields_of_one_element_do_not_race(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Mixed {
        flag: u8,
        weight: f64,
    }

    #[kernel]
    fn halves(item: Item<1>, all: &mut Array<Mixed>) {
        let [i] = item.index();
        if i % 2 == 0 {
            all[i / 2].flag += 1;
        } else {
            all[i / 2].weight += 0.5;
        }
    }

    let mut all = Array::zeros(device, 50)?;
    halves(&mut all).launch(100)?;
    assert_eq!(
        all.to_vec()?,
        [Mixed {
            flag: 1,
            weight: 0.5
        }; 50]
    );
    Ok(())
}

/// Wrapped, this reads an element that is in range, but is the last only if `n` is a power of two.
fn an_index_that_wraps(device: &Device) -> Result<()> {
    #[kernel]
    fn roll(item: Item<1>, x: &Array<u32>, out: &mut Array<u32>) {
        let ([i], n) = (item.index(), x.len());
        out[i] = x[(i - 1) % n]; // rolls
    }

    let (x, mut out) = (upload(device, &counting(100))?, Array::zeros(device, 100)?);
    roll(&x, &mut out).launch(1..100)?;
    device.sync()?;
    roll(&x, &mut out).launch(..)?;
    assert_found(
        device,
        &["rolls"],
        &[
            "item [0]:",
            "subtract with overflow: 0 - 1",
            "`usize`",
            "wrapping_sub",
        ],
    );
    Ok(())
}

fn operators_overflow_as_in_rust(device: &Device) -> Result<()> {
    #[kernel]
    fn apply<T: Int>(_item: Item<1>, way: usize, a: T, b: T, out: &mut Array<T>) {
        let mut result = a;
        match way {
            0 => result = a + b,
            1 => result -= b,
            2 => result *= b,
            _ => {
                result = a
                    .wrapping_mul(b)
                    .wrapping_add(b)
                    .wrapping_sub(a)
                    .saturating_add(a)
            }
        }
        out[0] = result;
    }

    macro_rules! on {
        ($($ty:ty)*) => {$({
            let (root, mut out) = ((1 as $ty) << (<$ty>::BITS / 2 - 1), Array::zeros(device, 1)?);
            let edges = [0, 1, 3, root - 1, root, 2 * root - 1, 2 * root, <$ty>::MAX / 2, <$ty>::MAX];
            let edges = Vec::from_iter(edges.into_iter().flat_map(|it| [it, !it]));
            for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
                let wrapped = a.wrapping_mul(b).wrapping_add(b).wrapping_sub(a).saturating_add(a);
                let wanted = [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), Some(wrapped)];
                for (way, wanted) in wanted.into_iter().enumerate() {
                    apply(way, a, b, &mut out).launch(1)?;
                    assert_eq!(out.read(0).ok(), wanted, "way {way} with {a} and {b}");
                }
            }
        })*};
    }
    on!(u8 i8 i16 u32 i32 u64 i64);

    let (x, mut out) = (
        upload(device, &[i8::MIN, 100, 100])?,
        Array::zeros(device, 1)?,
    );
    each!(|[i]| out[i] = -x[i]).launch(1)?; // negates
    assert_found(device, &["negates"], &["overflow"]);
    each!(|[i]| out[i] = x.iter().skip(1).sum::<i8>()).launch(1)?; // totals
    assert_found(device, &["totals"], &["100 + 100"]);
    Ok(())
}

fn a_race_in_a_group_with_no_barrier(device: &Device) -> Result<()> {
    #[kernel(group_size = [32])]
    fn stride(item: GroupItem<1>, step: usize, x: &mut Array<u8>) {
        for i in (item.index()[0]..x.len()).step_by(step) {
            x[i] = item.local()[0] as u8; // strides
        }
    }

    let mut x = Array::zeros(device, 200_000)?;
    stride(32, &mut x).launch_groups(1)?;
    assert_same(&x.to_vec()?, (0..32).cycle().take(200_000));
    stride(31, &mut x).launch_groups(1)?;
    assert_found(device, &["strides"], &["item [0]", "item [31]"]);
    Ok(())
}

fn the_library_still_wraps(device: &Device) -> Result<()> {
    let x = upload(device, &[u32::MAX; 3000])?;
    assert_eq!(algorithms::sum(&x)?, 3000u32.wrapping_neg());
    assert_eq!(algorithms::dot(&x, &x)?, 3000);
    Ok(())
}

fn a_lock_in_a_group_is_no_deadlock(device: &Device) -> Result<()> {
    #[kernel(group_size = [40])]
    fn queue_up(item: GroupItem<1>, counts: &mut Array<u32>) {
        let mut lock = item.shared::<u32, 1>([2]);
        while lock.atomic_swap(0, 1) == 1 {}
        let place = lock.atomic_add(1, 1);
        lock.atomic_swap(0, 0);
        counts[item.index()] = item.group_sum(place);
    }

    let mut counts = Array::zeros(device, 120)?;
    queue_up(&mut counts).launch(..)?;
    assert_eq!(counts.to_vec()?, [780; 120]);
    Ok(())
}

fn prints_come_in_order(device: &Device) -> Result<()> {
    #[kernel]
    fn talk(item: Item<1>) {
        let [i] = item.index();
        print!("{i}a ");
        print!("{i}b ");
    }

    let body = || talk().on(device).launch(2);
    in_child(device, "checking::prints_come_in_order", body, |printed| {
        assert_eq!(printed.out, "0a 0b 1a 1b ");
    })
}

fn too_many_items_are_refused(device: &Device) -> Result<()> {
    #[kernel]
    fn mark(item: Item<1>, flags: &mut Array<u8>) {
        flags[item.index()[0] % 2] = 1;
    }

    let launched = mark(&mut Array::zeros(device, 2)?).launch(1 << 33);
    assert_refused(launched, &["`flags`", "a smaller range"]);
    Ok(())
}
