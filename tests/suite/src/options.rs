//! A kernel's options and tuned parameters.

use crate::check::*;

cases!("options":
    fixed_group_size,
    per_item,
    tuned_defaults_and_set,
    bad_settings,
    default_is_the_first_that_fits,
    exact[Optional],
);

fn fixed_group_size(device: &Device) -> Result<()> {
    const WIDTH: usize = 6;
    #[kernel(group_size = [2, WIDTH])]
    fn sizes(item: GroupItem<2>, out: &mut Array<u32, 2>) {
        let [h, w] = item.group_size();
        if item.in_range() {
            out[item.index()] = (10 * h + w) as u32;
        }
    }

    let mut out = Array::zeros(device, [3, 7])?;
    assert_eq!(sizes(&mut out).plan(..)?.group_size(), [2, 6]);
    sizes(&mut out).launch(..)?;
    sizes(&mut out).group_size([2, 6]).launch(..)?;
    // The kernel may rely on the size that it declares.
    assert_refused(sizes(&mut out).group_size([4, 4]).launch(..), &["`sizes`"]);
    assert_eq!(out.to_vec()?, [26; 21]);
    Ok(())
}

fn per_item(device: &Device) -> Result<()> {
    #[kernel(per_item = [2, width])]
    fn blocks(item: Item<2>, out: &mut Array<u32, 2>, #[tune(4, 3)] width: usize) {
        let ([i, j], [h, w]) = (item.index(), out.shape());
        assert!(item.range() == [h.div_ceil(2), w.div_ceil(width)]);
        for y in 2 * i..h.min(2 * i + 2) {
            for x in width * j..w.min(width * (j + 1)) {
                out[[y, x]] += 1 + item.linear() as u32;
            }
        }
    }

    let mut out = Array::zeros(device, [5, 9])?;
    blocks(&mut out).launch([5, 9])?;
    assert_same(&out.to_vec()?, (0..45).map(|k| 1 + k / 18 * 3 + k % 9 / 4));
    out.fill(0)?;
    blocks(&mut out).set("width", 3).launch(..)?;
    assert_same(&out.to_vec()?, (0..45).map(|k| 1 + k / 18 * 3 + k % 9 / 3));
    Ok(())
}

#[kernel(group_size = [by, bx], require = by * bx >= 16)]
fn settings(
    item: GroupItem<2>,
    #[tune(1, 2, 4)] by: usize,
    out: &mut Array<u32>,
    #[tune(4, 8)] bx: usize,
    #[tune(3, 8)] unroll: usize,
) {
    let mut tile = item.shared::<u32, 2>([by, bx]);
    let mut private = [0; 8];
    for k in 0..unroll {
        private[k] = 1;
    }
    tile[item.local()] = private[2] + private[7];
    item.barrier();
    if item.local() == [0, 0] {
        out[0] = item.group_size()[0] as u32;
        out[1] = item.group_size()[1] as u32;
        out[2] = tile[[by - 1, bx - 1]];
    }
}

fn tuned_defaults_and_set(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 3)?;
    settings(&mut out).launch([1, 1])?;
    assert_eq!(out.to_vec()?, [2, 8, 1]);
    // What is not pinned moves to the first values that meet the requirement.
    settings(&mut out).set("bx", 4).launch([1, 1])?;
    assert_eq!(out.to_vec()?, [4, 4, 1]);
    let mut pinned = settings(&mut out)
        .set("by", 4)
        .set("bx", 8)
        .set("unroll", 8);
    assert_eq!(pinned.plan([1, 1])?.group_size(), [4, 8]);
    pinned.launch([1, 1])?;
    assert_eq!(out.to_vec()?, [4, 8, 2]);
    settings(&mut out).launch([1, 1])?;
    assert_eq!(out.to_vec()?, [2, 8, 1]);
    Ok(())
}

fn bad_settings(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 3)?;
    let unknown = settings(&mut out).set("bz", 4).launch([1, 1]);
    assert_error(unknown, ErrorKind::Invalid, &["`settings`", "bz", "unroll"]);
    let unlisted = settings(&mut out).set("unroll", 99).launch([1, 1]);
    assert_error(unlisted, ErrorKind::Invalid, &["unroll", "99"]);
    let unmet = settings(&mut out).set("by", 1).launch([1, 1]);
    assert_refused(unmet, &["`settings`", "by * bx >= 16"]);
    assert_eq!(out.to_vec()?, [0; 3]);
    Ok(())
}

fn default_is_the_first_that_fits(device: &Device) -> Result<()> {
    #[kernel(group_size = [size])]
    fn greedy(
        item: GroupItem<1>,
        out: &mut Array<u32>,
        #[tune(1_000_000, 8, 4)] size: usize,
        #[tune(1_000_000_000, 64, 32)] words: usize,
    ) {
        let tile = item.shared::<u32, 1>([words]);
        if item.in_range() {
            out[0] = (1000 * size + tile.len()) as u32 + tile[words - 1];
        }
    }

    let mut out = Array::zeros(device, 1)?;
    greedy(&mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [8064]);
    assert_refused(
        greedy(&mut out).set("size", 1_000_000).launch(1),
        &["`greedy`"],
    );
    Ok(())
}

fn exact(device: &Device) -> Result<()> {
    #[device]
    fn residue(a: f32, b: f32, c: f32) -> f32 {
        a * b - c
    }
    #[kernel(exact)]
    fn unfused(item: Item<1>, x: &Array<f32, 2>, out: &mut Array<f32>) {
        let [i] = item.index();
        out[i] = residue(x[[i, 0]], x[[i, 1]], x[[i, 2]]);
    }

    // Fused, each would give the product's rounding error.
    let rows = noise(200).into_iter().flat_map(|n| {
        let (a, b) = (n as f32 / 7e8, (n % 1000) as f32 / 3.0);
        [a, b, a * b]
    });
    let x = Array::from_slice(device, [200, 3], &Vec::from_iter(rows))?;
    let mut out = Array::full(device, 200, 1.0)?;
    unfused(&x, &mut out).launch(..)?;
    assert_same(&out.to_vec()?, [0.0; 200]);
    Ok(())
}
