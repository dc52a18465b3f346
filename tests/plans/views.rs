//! A kernel that is given a transposed view is scheduled as one that swaps its indices.

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_core::testing::schedule_of;

#[kernel]
fn product<const SWAP: bool>(
    item: Item<2>,
    a: &Array<f32, 2>,
    b: &Array<f32, 2>,
    c: &mut Array<f32, 2>,
) {
    let [i, j] = item.index();
    let mut sum = 0.0;
    for k in 0..a.shape()[1] {
        sum += a[[i, k]] * if SWAP { b[[j, k]] } else { b[[k, j]] };
    }
    c[[i, j]] = sum;
}

#[kernel]
fn copy<const SWAP: bool>(item: Item<2>, from: &Array<f32, 2>, to: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    to[[i, j]] = if SWAP { from[[j, i]] } else { from[[i, j]] };
}

pub fn are_scheduled_as_swapped_indices() -> Result<()> {
    let device = Device::open("cuda")?;
    let square = || Array::zeros(&device, [4096, 4096]);
    let (a, b, mut c) = (square()?, square()?, square()?);
    for (view, swapped) in [
        (
            product::<false>(&a, &b.t(), &mut c).plan(..)?,
            product::<true>(&a, &b, &mut c).plan(..)?,
        ),
        (
            copy::<false>(&a.t(), &mut c).plan(..)?,
            copy::<true>(&a, &mut c).plan(..)?,
        ),
    ] {
        assert_eq!(
            schedule_of(&view),
            schedule_of(&swapped),
            "{view}\n{swapped}"
        );
        assert!(schedule_of(&view).stage > 0, "{view}");
    }

    // Where all are transposed, only the order of the axes changes.
    let dense = schedule_of(&copy::<false>(&a, &mut c).plan(..)?);
    let turned = schedule_of(&copy::<false>(&a.t(), &mut c.t_mut()).plan(..)?);
    assert_eq!(
        (turned.order[0], turned.stage, turned.widen),
        (0, 0, dense.widen)
    );
    assert_eq!(
        (turned.group[0], turned.items[0]),
        (dense.group[1], dense.items[1])
    );
    Ok(())
}
