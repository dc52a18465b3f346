//! Billions of items, which pass what 32 bits can count.

use crate::check::*;

cases!("huge":
    items_past_32_bits[Gpu],
    linear_past_32_bits[Gpu],
    array_past_32_bits[Gpu, Memory(12 << 30), Optional],
);

#[kernel]
fn count_from<const N: usize>(item: Item<N>, first: usize, count: &mut Array<u32>) {
    if item.linear() >= first {
        count.atomic_add(0, 1);
    }
}

fn items_past_32_bits(device: &Device) -> Result<()> {
    for first in [1 << 31, 1 << 32] {
        let mut count = Array::zeros(device, 1)?;
        count_from::<1>(first, &mut count).launch(first + 5)?;
        assert_eq!(count.to_vec()?, [5]);
        count_from::<1>(first, &mut count)
            .group_size(256)
            .launch(first + 5)?;
        assert_eq!(count.to_vec()?, [10]);
    }
    Ok(())
}

/// Each axis is small, and only their product is not.
fn linear_past_32_bits(device: &Device) -> Result<()> {
    let mut count = Array::zeros(device, 1)?;
    count_from::<2>(1 << 32, &mut count).launch([65_537, 65_536])?;
    assert_eq!(count.to_vec()?, [65_536]);
    Ok(())
}

fn array_past_32_bits(device: &Device) -> Result<()> {
    #[kernel]
    fn mark_rows(item: Item<2>, out: &mut Array<u8, 2>) {
        let [i, j] = item.index();
        out[[i, j]] += (i % 251 + j % 2) as u8;
    }

    let mut out = Array::zeros(device, [65_540, 65_536])?;
    mark_rows(&mut out).launch(..)?;
    // A small view whose offset needs more than 32 bits.
    mark_rows(&mut out.slice_mut([65_539..65_540, 0..2])).launch(..)?;
    for i in [0, 32_767, 32_768, 65_536, 65_539] {
        let base = (i % 251) as u8;
        let again = u8::from(i == 65_539);
        assert_eq!(
            out.slice([i..i + 1, 0..2]).to_vec()?,
            [base, base + 1 + again]
        );
    }
    Ok(())
}
