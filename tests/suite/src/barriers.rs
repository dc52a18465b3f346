//! Where a barrier may stand, and where it may not.

use wavelaunch::Launch;

use crate::check::*;

cases!("barriers": under_uniform_conditions, in_uniform_loops, divergence_is_refused,
    borrowed_elements);

/// Gives each item its neighbour's value.
#[device]
fn pass(item: GroupItem<1>, ring: &mut Array<u32>, value: u32) -> u32 {
    let [me] = item.local();
    ring[me] = value;
    item.barrier(); // in a helper
    let next = ring[(me + 1) % ring.len()];
    item.barrier();
    next
}

fn under_uniform_conditions(device: &Device) -> Result<()> {
    #[kernel]
    fn branch(item: GroupItem<1>, on: bool, flags: &Array<u32>, out: &mut Array<u32>) {
        let ([me], [group]) = (item.local(), item.group());
        let mut ring = item.shared::<u32, 1>(item.group_size());
        if group == 3 {
            return;
        }
        let mut value = me as u32;
        // Divergence that has ended does not count.
        if me == 2 {
            out[item.index()] = 0;
        }
        if on && out.len() > 5 {
            value = pass(item, &mut ring, value);
        }
        if flags[group] == 1 {
            value = pass(item, &mut ring, value);
        }
        if item.group_any(item.index()[0] == 13) {
            value = pass(item, &mut ring, value);
        }
        value = match group {
            0 => value + 100,
            _ => pass(item, &mut ring, value),
        };
        out[item.index()] = value;
    }

    let flags = upload(device, &[0, 1, 1, 1])?;
    let mut out = Array::full(device, 20, 77)?;
    branch(true, &flags, &mut out).group_size(5).launch(20)?;
    let want = [
        [101, 102, 103, 104, 100],
        [3, 4, 0, 1, 2],
        [4, 0, 1, 2, 3],
        [77; 5],
    ];
    assert_eq!(out.to_vec()?, want.concat());
    Ok(())
}

fn in_uniform_loops(device: &Device) -> Result<()> {
    #[kernel]
    fn repeat(item: GroupItem<1>, turns: &Array<u32>, out: &mut Array<u32>) {
        let ([me], [group]) = (item.local(), item.group());
        let mut ring = item.shared::<u32, 1>(item.group_size());
        let mut value = me as u32;
        'outer: for turn in 0..turns[group] {
            for inner in 0..3 {
                if inner == 1 {
                    continue;
                }
                if turn == 2 {
                    break 'outer;
                }
                value = pass(item, &mut ring, value);
            }
            // A loop that each item leaves in its own time, with no barrier in it.
            for _ in 0..me {
                out[item.index()] += 1000;
            }
        }
        while item.group_max(value) < 20 {
            value += 7;
        }
        out[item.index()] += value;
    }

    let mut out = Array::zeros(device, 21)?;
    let turns = upload(device, &[0, 1, 9])?;
    repeat(&turns, &mut out).group_size(7).launch(21)?;
    let want = (0..3).flat_map(|n| (0..7).map(move |me| 1000 * n * me + (me + 2 * n) % 7 + 14));
    assert_same(&out.to_vec()?, want);
    Ok(())
}

#[kernel]
fn after_return(item: GroupItem<1>, out: &mut Array<u32>) {
    if !item.in_range() {
        return;
    }
    item.barrier(); // after a return
    out[item.index()] = 1;
}

#[kernel]
fn in_branch(item: GroupItem<1>, out: &mut Array<u32>) {
    let mut late = false;
    if item.local()[0] > 1000 {
        late = true;
    }
    if !late {
        item.barrier(); // in a branch
    }
    out[0] = 1;
}

#[kernel]
fn after_break(item: GroupItem<1>, out: &mut Array<u32>) {
    for turn in 0..4 {
        item.barrier(); // before a break
        if turn == item.local()[0] {
            break;
        }
    }
    out[0] = 1;
}

#[kernel]
fn on_written_array(item: GroupItem<1>, out: &mut Array<u32>) {
    if out[0] == 0 {
        item.barrier(); // on a written array
    }
    out[0] = 1;
}

#[kernel]
fn on_prefix_sum(item: GroupItem<1>, out: &mut Array<u32>) {
    let before = item.group_prefix_sum(1u32);
    let both = before > 0 && item.group_any(true); // behind a short circuit
    out[0] = both as u32;
}

#[kernel]
fn through_helper(item: GroupItem<1>, out: &mut Array<u32>) {
    let mut ring = item.shared::<u32, 1>(item.group_size());
    if item.in_range() {
        out[0] = pass(item, &mut ring, 1);
    }
}

/// The error is the same on every device and at every size, even where no item would diverge.
fn divergence_is_refused(device: &Device) -> Result<()> {
    type Bind = fn(&mut Array<u32>) -> Launch<'_, 1>;
    let kernels: [(Bind, &str); 6] = [
        (|out| after_return(out), "after a return"),
        (|out| in_branch(out), "in a branch"),
        (|out| after_break(out), "before a break"),
        (|out| on_written_array(out), "on a written array"),
        (|out| on_prefix_sum(out), "behind a short circuit"),
        (|out| through_helper(out), "in a helper"),
    ];
    let mut out = Array::zeros(device, 100)?;
    let mut on_cpu = Array::zeros(&Device::cpu(), 100)?;
    for (bind, mark) in kernels {
        let line = marked!("barriers.rs", mark);
        let text = assert_error(bind(&mut on_cpu).launch(64), ErrorKind::Invalid, &[&line]);
        for result in [
            bind(&mut out).launch(100),
            bind(&mut out).group_size(64).launch(64),
            bind(&mut out).group_size(1).launch(1),
            bind(&mut out).launch_groups(1),
            bind(&mut out).plan(100).map(drop),
        ] {
            assert_eq!(assert_error(result, ErrorKind::Invalid, &[]), text);
        }
    }
    assert_eq!(out.to_vec()?, [0; 100]);
    Ok(())
}

#[device]
fn publish(item: GroupItem<1>, slot: &mut u32, value: &u32) {
    *slot = *value;
    item.barrier(); // with an element lent
}

#[device]
fn add_to(total: &mut u32, part: u32) {
    *total += part;
}

fn borrowed_elements(device: &Device) -> Result<()> {
    #[kernel]
    fn to_a_helper(item: GroupItem<1>, out: &mut Array<u32>) {
        let mut ring = item.shared::<u32, 1>([4]);
        publish(item, &mut ring[item.local()], &1);
        out[item.index()] = ring[3];
    }
    #[kernel]
    fn before_a_collective(item: GroupItem<1>, out: &mut Array<u32>) {
        add_to(&mut out[item.index()], item.group_sum(1)); // after a borrow
    }
    #[kernel]
    fn allowed(item: GroupItem<1>, x: &Array<u32>, out: &mut Array<u32>) {
        let ([i], mut mine) = (item.index(), 0);
        publish(item, &mut mine, &x[i]);
        add_to(&mut out[i], mine);
        out[i] += item.group_sum(mine);
    }

    let mut out = Array::zeros(device, 4)?;
    let line = marked!("barriers.rs", "with an element lent");
    let result = to_a_helper(&mut out).group_size(4).launch(4);
    assert_error(result, ErrorKind::Invalid, &[&line, "borrowed"]);
    let line = marked!("barriers.rs", "after a borrow");
    let result = before_a_collective(&mut out).group_size(4).launch(4);
    assert_error(result, ErrorKind::Invalid, &[&line, "borrowed"]);

    let x = upload(device, &[1, 2, 3, 4])?;
    allowed(&x, &mut out).group_size(4).launch(4)?;
    assert_eq!(out.to_vec()?, [11, 12, 13, 14]);
    Ok(())
}
