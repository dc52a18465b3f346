//! Races, which may give any of several results but never break memory safety.

use crate::check::*;

cases!("racy": one_writer_wins[Unchecked], raced_index_stays_in_bounds[Unchecked], raced_enums_stay_valid[Unchecked], every_item_sets_one_bit[Unchecked]);

fn one_writer_wins(device: &Device) -> Result<()> {
    #[kernel]
    fn claim(item: Item<1>, cell: &mut Array<u32>) {
        cell[1] = 0x0101_0101 * (1 + item.linear() as u32 % 200);
    }

    let mut cell = Array::zeros(device, 3)?;
    claim(&mut cell).launch(50_000)?;
    let cells = cell.to_vec()?;
    let winner = cells[1] & 0xff;
    assert!((1..=200).contains(&winner), "{cells:x?}");
    assert_eq!(cells, [0, 0x0101_0101 * winner, 0]);
    Ok(())
}

/// If the index were loaded again after its check, the store could land outside the view.
fn raced_index_stays_in_bounds(device: &Device) -> Result<()> {
    #[kernel]
    fn chase(item: Item<1>, index: &mut Array<u32>, out: &mut Array<u32>) {
        for turn in 0..20 {
            index[0] = ((item.linear() + turn) % 2 * 40) as u32;
            let k = index[0] as usize;
            if k < out.len() {
                out[k] = 1;
            }
        }
    }

    let (mut index, mut all) = (Array::zeros(device, 1)?, Array::zeros(device, 64)?);
    chase(&mut index, &mut all.slice_mut(0..8)).launch(20_000)?;
    assert_same(&all.slice(1..64).to_vec()?, [0; 63]);
    Ok(())
}

/// No blend of two variants' bits is a variant.
fn raced_enums_stay_valid(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(u8)]
    enum Side {
        Neither,
        Left = 0x0f,
        Right = 0xf0,
    }
    #[kernel]
    fn pull(item: Item<2>, sides: &mut Array<Side>, flags: &mut Array<bool>) {
        let [who, i] = item.index();
        sides[i] = if who % 2 == 1 {
            Side::Left
        } else {
            Side::Right
        };
        flags[i] = !flags[(i + 1) % 7];
    }
    #[kernel]
    fn read(item: Item<1>, sides: &Array<Side>, flags: &Array<bool>, bytes: &mut Array<u8, 2>) {
        let [i] = item.index();
        bytes[[i, 0]] = sides[i] as u8;
        bytes[[i, 1]] = flags[i] as u8;
    }

    let mut sides = Array::full(device, 7, Side::Neither)?;
    let (mut flags, mut bytes) = (Array::zeros(device, 7)?, Array::zeros(device, [7, 2])?);
    pull(&mut sides, &mut flags).launch([5000, 7])?;
    read(&sides, &flags, &mut bytes).launch(7)?;
    for pair in bytes.to_vec()?.chunks(2) {
        assert!(matches!(pair, [0x0f | 0xf0, 0 | 1]), "{pair:x?}");
    }
    Ok(())
}

/// No update is lost, as all leave the same.
fn every_item_sets_one_bit(device: &Device) -> Result<()> {
    #[kernel]
    fn mark(_item: Item<1>, bit: u32, flags: &mut Array<u32>) {
        flags[0] |= 4;
        flags[1] = flags[1] | 1 << bit | 2;
        flags[2] = flags[2].clamp(bit + 1, 9);
    }

    let mut flags = Array::full(device, 3, 1)?;
    mark(3, &mut flags).launch(1000)?;
    assert_eq!(flags.to_vec()?, [5, 11, 4]);
    Ok(())
}
