//! `bf16`, beside the `half` crate's results.

use wavelaunch::algorithms::{Sum, max, scan, sum};

use crate::check::*;
use crate::table::table;

cases!("bfloat": arithmetic, functions, conversions, atomics, collectives, algorithms);

fn same(got: f32, want: f32) -> bool {
    got == want || (got.is_nan() && want.is_nan())
}

fn arithmetic(device: &Device) -> Result<()> {
    let finite = [0.0, 1.0, -1.0, 0.1, 3.0, 256.0, -300.7, 1e-9, 3.38e38];
    let values = [&finite[..], &[f32::INFINITY, f32::NAN]].concat();
    let values = Vec::from_iter(values.into_iter().map(bf16::from_f32));
    table!(device, &values, same, |a, b: bf16| -> f32 {
        (a + b).to_f32(),
        (a - b).to_f32(),
        (a * b).to_f32(),
        (a / bf16::from_f32(4.0)).to_f32(),
        (-a).to_f32(),
        (a + b - a).to_f32(),
        (a * b + bf16::ONE).to_f32(),
        (a + bf16::INFINITY).to_f32(),
        a.signum().to_f32(),
        a.clamp(bf16::NEG_ONE, bf16::PI).to_f32(),
        a.max(b).to_f32() => a.to_f32().max(b.to_f32()),
        a.cast::<f16>().to_f32() => f16::from_f32(a.to_f32()).to_f32(),
        a.cast::<i8>() => a.to_f32() as i8,
        257i32.cast::<bf16>().to_f32() => 256.0,
        a.total_cmp(&b) as i8,
        (a < b) as u8,
        (a == b) as u8,
        a.is_nan() as u8,
        a.is_normal() as u8,
    });
    Ok(())
}

/// An error in `f32` can tip the rounding, so these may be one place off.
fn functions(device: &Device) -> Result<()> {
    #[device]
    fn softplus<T: Float>(x: T) -> T {
        x.exp().ln_1p()
    }

    let once = |wide: f32| bf16::from_f32(wide).to_f32();
    let near = |got: f32, want: f32| (got - want).abs() <= want.abs() / 128.0;
    table!(device, &[0.3, 1.0, 2.7, 20.0].map(bf16::from_f32), near, |a, b: bf16| -> f32 {
        (a / b).to_f32(),
        (a % b).to_f32(),
        a.sqrt().to_f32() => once(a.to_f32().sqrt()),
        a.powf(b).to_f32() => once(a.to_f32().powf(b.to_f32())),
        softplus(a).to_f32() => once(once(a.to_f32().exp()).ln_1p()),
    });
    Ok(())
}

/// Every `bf16` there is, and the `f32`s on and beside each tie between two of them.
fn conversions(device: &Device) -> Result<()> {
    const BEYOND: [u32; 4] = [1, 0x7fff, 0x8000, 0x8001];

    #[kernel]
    fn convert(item: Item<1>, x: &Array<bf16>, out: &mut Array<(f32, [bf16; 4])>) {
        let [i] = item.index();
        out[i].0 = x[i].to_f32();
        for k in 0..4 {
            out[i].1[k] = bf16::from_f32(f32::from_bits((i as u32) << 16 | BEYOND[k]));
        }
    }

    let all = Vec::from_iter((0..=u16::MAX).map(bf16::from_bits));
    let mut out = Array::zeros(device, all.len())?;
    convert(&upload(device, &all)?, &mut out).launch(..)?;
    for (x, (wide, rounded)) in all.into_iter().zip(out.to_vec()?) {
        assert!(same(wide, x.to_f32()), "{x} became {wide}");
        for (got, low) in rounded.into_iter().zip(BEYOND) {
            let from = f32::from_bits(u32::from(x.to_bits()) << 16 | low);
            assert!(
                same(got.to_f32(), bf16::from_f32(from).to_f32()),
                "{from:e} became {got}"
            );
        }
    }
    Ok(())
}

/// Whole numbers are exact up to 256, so the order of the updates does not matter.
fn atomics(device: &Device) -> Result<()> {
    #[kernel]
    fn update(item: Item<1>, step: bf16, out: &mut Array<bf16>) {
        let own = item.linear().cast::<bf16>();
        out.atomic_add(0, step);
        out.atomic_sub(1, bf16::ONE);
        out.atomic_max(2, own);
        out.atomic_min(3, -own);
        out.atomic_swap(4, step);
        out.atomic_compare_exchange(5, bf16::ZERO, bf16::ONE);
        out.atomic_max(6, bf16::INFINITY);
    }

    let mut out = Array::zeros(device, 7)?;
    update(bf16::from_f32(0.5), &mut out).launch(200)?;
    let want = [100.0, -200.0, 199.0, -199.0, 0.5, 1.0, f32::INFINITY];
    assert_eq!(out.to_vec()?, want.map(bf16::from_f32));
    Ok(())
}

/// In `bf16`, 256 + 1 is 256. Sums are done in `f32`.
fn collectives(device: &Device) -> Result<()> {
    #[kernel]
    fn total(item: GroupItem<1>, x: &mut Array<[bf16; 2]>) {
        let own = x[item.index()][0];
        x[item.index()] = [item.group_sum(own), item.subgroup_sum::<4>(own)];
    }

    let mut x = upload(
        device,
        &[256.0, 1.0, 1.0, 0.0].map(|x| [bf16::from_f32(x); 2]),
    )?;
    total(&mut x).group_size(4).launch(..)?;
    assert_eq!(x.to_vec()?, [[bf16::from_f32(258.0); 2]; 4]);
    Ok(())
}

fn algorithms(device: &Device) -> Result<()> {
    let ones = Array::full(device, 4096, bf16::ONE)?;
    assert_eq!(sum(&ones)?, bf16::from_f32(4096.0));
    let steps = [1.0, -2.0, 7.0, 3.0].map(bf16::from_f32);
    let (x, mut totals) = (upload(device, &steps)?, Array::zeros(device, 4)?);
    assert_eq!(max(&x)?, Some(steps[2]));
    scan(&x, &mut totals, Sum)?;
    assert_eq!(totals.to_vec()?, [1.0, -1.0, 6.0, 9.0].map(bf16::from_f32));
    let too_large = upload(device, &[bf16::MAX, bf16::from_f32(8e35)])?;
    assert_error(sum(&too_large), ErrorKind::Invalid, &["`bf16`"]);
    Ok(())
}
