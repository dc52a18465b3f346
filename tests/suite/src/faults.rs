//! Faults: what each says, and what holds afterwards.

use crate::check::*;

cases!("faults":
    indices,
    indices_past_32_bits,
    negative_indices,
    arithmetic,
    in_derived_built_ins,
    assertions,
    in_groups,
    edges_of_a_proof,
    nothing_outside_is_touched,
    reported_once_and_first,
    by_every_read,
    stay_with_their_opening,
    endless_search,
    loops_that_imply_a_check,
    loop_with_a_barrier,
    every_item_at_once,
);

/// Asserts that the next sync reports a fault of `kernel` at the marked line, and the next none.
#[track_caller]
fn assert_fault(device: &Device, kernel: &str, mark: &str, parts: &[&str]) -> Result<()> {
    let (kernel, line) = (format!("`{kernel}`"), marked!("faults.rs", mark));
    let parts = [&[&*kernel, &*line], parts].concat();
    assert_error(device.sync(), ErrorKind::Fault, &parts);
    device.sync()
}

const PRIMES: [u32; 4] = [2, 3, 5, 7];

#[device]
fn fetch(x: &Array<u32>, k: usize) -> u32 {
    x[k] // in a helper
}

/// Item `[2, 1]` indexes with `k`, in the way that `way` picks.
#[kernel]
fn stray(item: Item<2>, way: u32, k: usize, x: &Array<u32>, grid: &mut Array<u32, 2>) {
    if item.index() != [2, 1] {
        return;
    }
    let mut private = [1, 2, 3];
    match way {
        0 => grid[[0, 0]] = x[k],                       // load
        1 => grid[[0, k]] = 1,                          // column
        2 => grid[[k, 0]] += 1,                         // row
        3 => grid[[0, 0]] = grid.atomic_add([1, k], 1), // atomic
        4 => private[k] = 5,                            // private
        5 => grid[[0, 0]] = PRIMES[k],                  // table
        6 => grid[[0, 0]] = fetch(x, k),
        _ => {
            let _unused = x[k]; // unused
        }
    }
    grid[[2, 0]] = private[1];
}

fn indices(device: &Device) -> Result<()> {
    let x = Array::zeros(device, 5)?;
    let mut grid = Array::zeros(device, [3, 4])?;
    let ways = [
        ("load", 5, "[5]", "`x`", "[5]"),
        ("column", 4, "[0, 4]", "`grid`", "[3, 4]"),
        ("row", 3, "[3, 0]", "`grid`", "[3, 4]"),
        ("atomic", 4, "[1, 4]", "`grid`", "[3, 4]"),
        ("private", 3, "[3]", "`private`", "[3]"),
        ("table", 4, "[4]", "`PRIMES`", "[4]"),
        ("in a helper", 5, "[5]", "`x`", "[5]"),
        ("unused", 5, "[5]", "`x`", "[5]"),
    ];
    for (way, (mark, k, index, array, shape)) in (0..).zip(ways) {
        stray(way, k, &x, &mut grid).launch([1..4, 0..3])?;
        let (index, shape) = (format!("index {index}"), format!("shape {shape}"));
        assert_fault(
            device,
            "stray",
            mark,
            &["item [2, 1]", &index, array, &shape],
        )?;
        stray(way, k - 1, &x, &mut grid).launch([1..4, 0..3])?;
        device.sync()?;
    }
    Ok(())
}

/// Cut to 32 bits, the first two would be in range.
fn indices_past_32_bits(device: &Device) -> Result<()> {
    let x = Array::zeros(device, 5)?;
    let mut grid = Array::zeros(device, [3, 4])?;
    for k in [1 << 32, (1 << 62) + 1, usize::MAX] {
        for (way, mark) in [(0, "load"), (2, "row"), (4, "private")] {
            stray(way, k, &x, &mut grid).launch([3, 3])?;
            assert_fault(device, "stray", mark, &[&format!("index [{k}")])?;
        }
    }
    Ok(())
}

fn negative_indices(device: &Device) -> Result<()> {
    let (x, mut grid) = (Array::zeros(device, 5)?, Array::zeros(device, [3, 4])?);
    stray(0, usize::MAX, &x, &mut grid).launch([3, 3])?;
    assert_fault(
        device,
        "stray",
        "load",
        &["[18446744073709551615]", "it is [-1]"],
    )?;
    stray(1, usize::MAX - 1, &x, &mut grid).launch([3, 3])?;
    assert_fault(device, "stray", "column", &["it is [0, -2]"])
}

fn arithmetic(device: &Device) -> Result<()> {
    #[kernel]
    fn divide(item: Item<1>, way: u32, a: i32, by: &Array<i32>, out: &mut Array<i32>) {
        let b = by[item.index()];
        out[item.index()] = match way {
            0 => a / b,                              // quotient
            1 => a % b,                              // remainder
            2 => ((a >> 24) as i8 / b as i8) as i32, // of bytes
            3 => a.rem_euclid(b),                    // euclid
            _ => (a as u32 / b as u32) as i32,       // unsigned
        };
    }

    let mut out = Array::zeros(device, 3)?;
    let (zero, minus_one) = (upload(device, &[1, 0, 1])?, upload(device, &[1, 1, -1])?);
    for (way, mark) in (0..).zip(["quotient", "remainder", "of bytes", "euclid", "unsigned"]) {
        divide(way, 7, &zero, &mut out).launch(3)?;
        assert_fault(device, "divide", mark, &["item [1]", "zero"])?;
        divide(way, i32::MIN, &minus_one, &mut out).launch(3)?;
        if mark != "unsigned" {
            assert_fault(device, "divide", mark, &["item [2]", "overflow"])?;
        }
    }
    assert_eq!(out.to_vec()?, [i32::MIN, i32::MIN, 0]);
    Ok(())
}

/// These are written as library code, but a fault in one names the line that called it.
fn in_derived_built_ins(device: &Device) -> Result<()> {
    #[kernel]
    fn misuse(item: Item<1>, way: u32, zero: u32, out: &mut Array<u32>) {
        out[item.index()] = match way {
            0 => 7u32.clamp(1, zero),                    // integer bounds
            1 => 7f32.clamp(1.0, zero as f32) as u32,    // float bounds
            2 => zero.ilog2(),                           // logarithm
            3 => (-7i32).div_euclid(zero as i32) as u32, // rounded down
            _ => 7u32.next_multiple_of(zero),            // two calls deep
        };
    }

    let bounds = "`clamp` was given a lower bound that is not at most its upper bound";
    let faults = [
        ("integer bounds", bounds),
        ("float bounds", bounds),
        (
            "logarithm",
            "`ilog2` was given a number that is not positive",
        ),
        ("rounded down", "attempt to divide by zero"),
        ("two calls deep", "attempt to divide by zero"),
    ];
    let mut out = Array::zeros(device, 1)?;
    for (way, (mark, text)) in (0..).zip(faults) {
        misuse(way, 0, &mut out).launch(1)?;
        assert_fault(device, "misuse", mark, &[text])?;
    }
    Ok(())
}

fn assertions(device: &Device) -> Result<()> {
    #[kernel]
    fn insist(item: Item<1>, way: u32, x: &Array<i32>) {
        let n = x[item.index()];
        let half = n as f32 / 2.0;
        let positive = if n > 0 { Some(n) } else { None };
        match way {
            0 => assert!(n > 0),                                          // bare
            1 => assert!(n > 0, "{n} is {:.2} \"%s\\\" {{twice}}", half), // formatted
            2 => assert_eq!(n, 4),                                        // equal
            3 => assert!(positive.unwrap() == 4),                         // unwrap
            _ => {
                for _ in 0..n.unsigned_abs() - 4 {
                    panic!("gave up at {}", n); // panic
                }
            }
        }
    }

    let x = upload(device, &[4, 4, 4, -7])?;
    let ways = [
        ("bare", "n > 0"),
        ("formatted", r#"-7 is -3.50 "%s\" {twice}"#),
        ("equal", "-7"),
        ("unwrap", "None"),
        ("panic", "gave up at -7"),
    ];
    for (way, (mark, text)) in (0..).zip(ways) {
        insist(way, &x).launch(3)?;
        device.sync()?;
        insist(way, &x).launch(4)?;
        assert_fault(device, "insist", mark, &["item [3]", text])?;
    }
    Ok(())
}

fn in_groups(device: &Device) -> Result<()> {
    #[kernel]
    fn overreach(item: GroupItem<1>, shift: usize, from: usize, out: &mut Array<u32>) {
        let ([i], [me]) = (item.index(), item.local());
        let mut tile = item.shared::<u32, 1>([8]);
        tile[me + shift] = 1; // shared
        let first = item.group_broadcast(me as u32, from); // broadcast
        out[i] = first + tile[me]; // past the range
    }

    let mut out = Array::zeros(device, 15)?;
    overreach(1, 0, &mut out).group_size(8).launch(8)?;
    let parts = ["item [7]", "index [8]", "`tile`", "shape [8]"];
    assert_fault(device, "overreach", "shared", &parts)?;
    overreach(0, 8, &mut out).group_size(8).launch(8)?;
    assert_fault(device, "overreach", "broadcast", &[])?;
    overreach(0, 0, &mut out).group_size(8).launch(15)?;
    assert_fault(device, "overreach", "past the range", &["item [15]"])
}

/// A check that one launch could do without must be back for the next.
fn edges_of_a_proof(device: &Device) -> Result<()> {
    #[kernel]
    fn shifted(item: Item<1>, shift: usize, x: &Array<u32>, out: &mut Array<u32>) {
        let [i] = item.index();
        let value = x[i + shift - 1]; // shifted load
        out[i] = value; // shifted store
    }

    let x = upload(device, &counting(1000))?;
    let mut out = Array::zeros(device, 1000)?;
    shifted(1, &x, &mut out).launch(1000)?;
    shifted(0, &x, &mut out).launch(1..1000)?;
    device.sync()?;

    shifted(2, &x, &mut out).launch(1000)?;
    assert_fault(device, "shifted", "shifted load", &["item [999]"])?;
    shifted(0, &x, &mut out).launch(1000)?;
    assert_fault(device, "shifted", "shifted load", &["item [0]"])?;
    shifted(1, &x.slice(0..999), &mut out).launch(1000)?;
    assert_fault(device, "shifted", "shifted load", &["shape [999]"])?;
    shifted(0, &x, &mut out).launch(1..1001)?;
    assert_fault(device, "shifted", "shifted store", &["item [1000]"])?;

    shifted(1, &x, &mut out).launch(1000)?;
    assert_same(&out.to_vec()?, 0..1000);
    Ok(())
}

fn nothing_outside_is_touched(device: &Device) -> Result<()> {
    #[kernel]
    fn scribble(item: Item<2>, window: &mut Array<u8, 2>) {
        let [i, j] = item.index();
        window[[i.wrapping_sub(2), j.wrapping_sub(2)]] = 1; // scribble
    }

    for (rows, columns) in [(2..5, 3..6), (2..2, 3..6)] {
        let mut canvas = Array::full(device, [8, 9], 7)?;
        for range in [[0..9, 0..9], [2..9, 2..5], [2..5, 2..9]] {
            scribble(&mut canvas.slice_mut((rows.clone(), columns.clone()))).launch(range)?;
            assert_fault(device, "scribble", "scribble", &["`window`"])?;
        }
        for (k, value) in canvas.to_vec()?.into_iter().enumerate() {
            let inside = rows.contains(&(k / 9)) && columns.contains(&(k % 9));
            assert!(inside || value == 7, "element {k} was written");
        }
    }
    Ok(())
}

#[kernel]
fn poke(_item: Item<1>, k: usize, x: &mut Array<u32>) {
    x[k] += 1; // poke
}

fn reported_once_and_first(device: &Device) -> Result<()> {
    let (mut bad, mut good) = (Array::zeros(device, 2)?, Array::zeros(device, 2)?);
    for k in [11, 22, 33] {
        poke(0, &mut good).launch(1)?;
        poke(k, &mut bad).launch(1)?;
        poke(1, &mut good).launch(1)?;
    }
    assert_fault(device, "poke", "poke", &["index [11]"])?;
    assert_eq!(good.to_vec()?, [3, 3]);
    poke(44, &mut bad).launch(1)?;
    assert_fault(device, "poke", "poke", &["index [44]"])
}

fn by_every_read(device: &Device) -> Result<()> {
    let (mut x, other) = (Array::zeros(device, 2)?, Array::full(device, 2, 5u32)?);
    poke(2, &mut x).launch(1)?;
    assert_error(x.to_vec(), ErrorKind::Fault, &["`poke`"]);
    poke(2, &mut x).launch(1)?;
    assert_error(
        other.copy_to_slice(&mut [0; 2]),
        ErrorKind::Fault,
        &["`poke`"],
    );
    poke(2, &mut x).launch(1)?;
    let copied = Array::zeros(&Device::cpu(), 2)?.copy_from(&x);
    assert_error(copied, ErrorKind::Fault, &["`poke`"]);
    assert_eq!(other.to_vec()?, [5, 5]);
    Ok(())
}

fn stay_with_their_opening(device: &Device) -> Result<()> {
    let second = Device::open(&device.info().id)?;
    let (mut here, mut there) = (Array::zeros(device, 1)?, Array::zeros(&second, 1)?);
    poke(1, &mut here).launch(1)?;
    poke(0, &mut there).launch(1)?;
    assert_eq!(there.to_vec()?, [1]);
    assert_fault(&device.clone(), "poke", "poke", &[])?;
    device.sync()
}

/// Whatever a bad load gives, one of these searches would never find what it looks for.
fn endless_search(device: &Device) -> Result<()> {
    #[kernel]
    fn find(item: Item<1>, wanted: u32, x: &Array<u32>, out: &mut Array<u32>) {
        let mut i = item.linear();
        loop {
            let value = x[i]; // search
            if value == wanted {
                break;
            }
            i += 1;
        }
        out[item.index()] = i as u32;
    }
    #[kernel]
    fn find_zero(item: Item<1>, x: &Array<u32>, out: &mut Array<u32>) {
        let mut i = item.linear();
        while x[i] != 0 {
            i += 1;
        }
        out[item.index()] = i as u32;
    }
    #[kernel]
    fn count_up(item: Item<1>, x: &Array<u32>, out: &mut Array<u32>) {
        // The fault comes before the loop, which then has no step to take.
        let step = x[item.linear() + 8]; // step
        let mut n = 0;
        while n < 100 {
            n += step;
            out[item.index()] ^= n;
        }
    }

    let x = upload(device, &[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
    let mut out = Array::zeros(device, 4)?;
    for wanted in [0, 77] {
        find(wanted, &x, &mut out).launch(4)?;
        assert_fault(device, "find", "search", &["index [9]"])?;
    }
    find_zero(&x, &mut out).launch(4)?;
    assert_error(
        device.sync(),
        ErrorKind::Fault,
        &["`find_zero`", "index [9]"],
    );
    count_up(&x, &mut out).launch(2)?;
    assert_fault(device, "count_up", "step", &["item [1]"])?;
    find(6, &x, &mut out).launch(4)?;
    assert_eq!(out.to_vec()?, [5; 4]);
    Ok(())
}

/// These loops end, but only for such data, so their rounds are counted.
fn loops_that_imply_a_check(device: &Device) -> Result<()> {
    #[kernel]
    fn settle(item: Item<1>, at: &Array<u32>, out: &mut Array<u32>) {
        let k = at[item.index()] as usize;
        let mut j = k;
        while k > out.len() || j > 2 {
            j /= 3;
        }
        out[k] = 7 + j as u32; // settled
    }

    let mut all = Array::zeros(device, 12)?;
    settle(&upload(device, &[9, 2, 5])?, &mut all.slice_mut(0..10)).launch(3)?;
    assert_eq!(all.to_vec()?, [0, 0, 9, 0, 0, 8, 0, 0, 0, 8, 0, 0]);
    settle(&upload(device, &[10])?, &mut all.slice_mut(0..10)).launch(1)?;
    assert_fault(device, "settle", "settled", &["index [10]"])?;
    assert_eq!(all.slice(10..12).to_vec()?, [0, 0]);
    Ok(())
}

fn loop_with_a_barrier(device: &Device) -> Result<()> {
    #[kernel]
    fn relay(item: GroupItem<1>, culprit: usize, x: &Array<u32>, out: &mut Array<u32>) {
        let [i] = item.index();
        let mut total = 0;
        // Without the culprit's share, the sum would never be enough.
        while item.group_min(total) < 5 {
            let k = if i == culprit && total == 2 { 99 } else { 0 };
            total += x[k]; // relay
            item.barrier();
        }
        out[i] = total;
    }

    let x = upload(device, &[1])?;
    let mut out = Array::zeros(device, 128)?;
    for culprit in [0, 37, 127] {
        relay(culprit, &x, &mut out).group_size(64).launch(128)?;
        assert_fault(device, "relay", "relay", &[&format!("item [{culprit}]")])?;
    }
    relay(1000, &x, &mut out).group_size(64).launch(128)?;
    assert_eq!(out.to_vec()?, [5; 128]);
    Ok(())
}

/// The report is of one item, not a blend of several.
fn every_item_at_once(device: &Device) -> Result<()> {
    #[kernel]
    fn all_wrong(item: Item<1>, x: &mut Array<u32>) {
        x[item.index()] = 1;
    }

    all_wrong(&mut Array::zeros(device, 1)?).launch(1..20_000)?;
    let text = assert_error(device.sync(), ErrorKind::Fault, &["item [", "index ["]);
    let after = |word| text.split(word).nth(1).and_then(|x| x.split(']').next());
    assert_eq!(after("item ["), after("index ["), "{text}");
    Ok(())
}
