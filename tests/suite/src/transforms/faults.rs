//! A transformed launch faults if and only if the plain one does, and names an item with that fault.

use super::*;

cases!("transforms::faults":
    a_row_too_few[Source],
    a_column_too_few[Source],
    the_end_of_a_halo[Source],
    a_bad_column_in_a_sparse_row[Source],
    a_sparse_row_past_the_end[Source],
    a_bad_element_that_no_item_reads[Source],
    a_bin_past_the_end[Source],
);

fn schedules() -> [Forced; 3] {
    [
        PLAIN,
        groups([16]).staged(8).specialised(),
        groups([3]).staged(8).spread(4),
    ]
}

#[track_caller]
fn assert_fault(device: &Device, parts: &[&str]) {
    assert_error(device.sync(), ErrorKind::Fault, parts);
}

#[kernel]
fn row_sums(item: Item<1>, width: usize, a: &Array<f32, 2>, y: &mut Array<f32>) {
    let [i] = item.index();
    for j in 0..width {
        y[i] += a[[i, j]];
    }
}

fn a_row_too_few(device: &Device) -> Result<()> {
    let (a, mut y) = (reals(device, [36, 29])?, reals(device, [37])?);
    for schedule in schedules() {
        schedule.on(row_sums(29, &a, &mut y)).launch(37)?;
        assert_fault(device, &["item [36]", "index [36, 0]", "`a`", "[36, 29]"]);
    }
    Ok(())
}

/// The view's buffer has that column, so a fetch that ignored the view would not notice.
fn a_column_too_few(device: &Device) -> Result<()> {
    let (a, mut y) = (reals(device, [37, 30])?, reals(device, [37])?);
    for schedule in schedules() {
        schedule
            .on(row_sums(30, &a.slice([0..37, 0..29]), &mut y))
            .launch(35..36)?;
        assert_fault(device, &["item [35]", "index [35, 29]", "`a`", "[37, 29]"]);
    }
    Ok(())
}

fn the_end_of_a_halo(device: &Device) -> Result<()> {
    #[kernel]
    fn window_sums(item: Item<1>, x: &Array<f32>, y: &mut Array<f32>) {
        let [i] = item.index();
        y[i] = x[i] + x[i + 1] + x[i + 2];
    }

    let (x, mut y) = (reals(device, [65])?, reals(device, [64])?);
    for schedule in [PLAIN, groups([16]).staged(4), groups([4]).widened(4)] {
        schedule.on(window_sums(&x, &mut y)).launch(64)?;
        assert_fault(device, &["item [63]", "index [65]", "`x`"]);
    }
    Ok(())
}

/// Multiplies by a vector of 59 elements under each schedule, and then calls `check`.
fn multiply(
    device: &Device,
    starts: &[u32],
    cols: &[u32],
    check: impl Fn() -> Result<()>,
) -> Result<()> {
    let (vals, x, mut y) = (
        reals(device, [cols.len()])?,
        reals(device, [59])?,
        reals(device, [83])?,
    );
    let (starts, cols) = (upload(device, starts)?, upload(device, cols)?);
    schedules().into_iter().try_for_each(|schedule| {
        schedule
            .on(spmv(&starts, &cols, &vals, &x, &mut y))
            .launch(..)?;
        check()
    })
}

/// Other threads than the row's own load it, and the row has a second one later.
fn a_bad_column_in_a_sparse_row(device: &Device) -> Result<()> {
    let starts = row_starts();
    let mut cols = below(starts[83] as usize, 59);
    cols[starts[7] as usize + 205] = 59;
    cols[starts[7] as usize + 206] = 4_000_000_000;
    multiply(device, &starts, &cols, || {
        assert_fault(device, &["item [7]", "index [59]", "`x`"]);
        Ok(())
    })
}

fn a_sparse_row_past_the_end(device: &Device) -> Result<()> {
    let mut starts = row_starts();
    let cols = below(starts[83] as usize, 59);
    starts[83] += 5;
    multiply(device, &starts, &cols, || {
        assert_fault(
            device,
            &["item [82]", &format!("index [{}]", cols.len()), "`vals`"],
        );
        Ok(())
    })
}

fn a_bad_element_that_no_item_reads(device: &Device) -> Result<()> {
    let starts = Vec::from_iter(row_starts().into_iter().map(|start| start + 3));
    let mut cols = vec![u32::MAX; starts[83] as usize + 9];
    cols[3..starts[83] as usize].fill(58);
    multiply(device, &starts, &cols, || device.sync())
}

/// The group has more bins than the array has elements.
fn a_bin_past_the_end(device: &Device) -> Result<()> {
    #[kernel]
    fn histogram(item: Item<1>, x: &Array<u32>, bins: &mut Array<u32>) {
        bins.atomic_add(x[item.index()] as usize, 1);
    }

    let mut values = below(500, 10);
    values[333] = 10;
    let (x, mut bins) = (upload(device, &values)?, Array::zeros(device, 10)?);
    for schedule in [
        PLAIN,
        groups([16]).widened(4).combined(3, 64),
        groups([7]).combined(2, 5),
    ] {
        schedule.on(histogram(&x, &mut bins)).launch(500)?;
        assert_fault(device, &["item [333]", "index [10]", "`bins`"]);
    }
    Ok(())
}
