//! Sums and scans of 2^28 floats.

use rayon::prelude::*;
use wavelaunch::Device;
use wavelaunch::algorithms::{dot, sum};
use wavelaunch_benches::Result;
use wavelaunch_benches::data::{compare, random};

use crate::{open, race, row};

const LEN: usize = 1 << 28;

/// What one would write to have it vectorised.
fn sum_in_lanes(x: &[f32]) -> f32 {
    let (rows, rest) = x.as_chunks::<32>();
    let mut lanes = [0.0; 32];
    for row in rows {
        lanes.iter_mut().zip(row).for_each(|(lane, x)| *lane += x);
    }
    lanes.iter().chain(rest).sum()
}

fn dot_in_lanes((x, y): (&[f32], &[f32])) -> f32 {
    let [(x, x_rest), (y, y_rest)] = [x, y].map(<[f32]>::as_chunks::<32>);
    let mut lanes = [0.0; 32];
    for (x, y) in x.iter().zip(y) {
        (0..32).for_each(|k| lanes[k] += x[k] * y[k]);
    }
    let rest = x_rest.iter().zip(y_rest).map(|(x, y)| x * y);
    lanes.into_iter().chain(rest).sum()
}

fn dot_beside_rayon(device: &Device, len: usize) -> Result<()> {
    let (x, y) = (
        random::<f32, 1>(device, [len], 0)?,
        random(device, [len], 1)?,
    );
    let ([a, b], [mut got, mut want]) = ([x.to_vec()?, y.to_vec()?], [0.0f32; 2]);
    let mut ours = || Ok(dot(&x, &y).map(|total| got = total)?);
    let mut theirs = || {
        want = (a.par_chunks(1 << 14).zip(b.par_chunks(1 << 14)))
            .map(dot_in_lanes)
            .sum();
        Ok(())
    };
    let times = race(device, 41, [&mut ours, &mut theirs])?;
    compare("dot", &[got.into()], &[want.into()], 1e-4)?;
    let case = format!("`dot` of 2^{}", len.ilog2());
    row(&case, times[0], "rayon, vectorised by hand", times[1]);
    Ok(())
}

pub fn beside_rayon() -> Result<()> {
    let device = open("cpu")?;
    for len in [LEN, 1 << 20] {
        let x = random::<f32, 1>(&device, [len], 1)?;
        let (host, [mut ours, mut plain, mut in_lanes]) = (x.to_vec()?, [0.0f32; 3]);
        let times = race(
            &device,
            21,
            [
                &mut || Ok(sum(&x).map(|total| ours = total)?),
                &mut || {
                    plain = std::hint::black_box(host.par_iter().sum());
                    Ok(())
                },
                &mut || {
                    in_lanes = host.par_chunks(1 << 14).map(sum_in_lanes).sum();
                    Ok(())
                },
            ],
        )?;
        // The plain sum is too rough to check against.
        compare("sum", &[ours.into()], &[in_lanes.into()], 1e-4)?;
        let case = format!("`sum` of 2^{}", len.ilog2());
        row(&case, times[0], "rayon's `par_iter().sum()`", times[1]);
        row(&case, times[0], "rayon, vectorised by hand", times[2]);
    }
    [1 << 25, 1 << 20]
        .into_iter()
        .try_for_each(|len| dot_beside_rayon(&device, len))
}

#[cfg(feature = "cuda")]
pub fn beside_cub() -> Result<()> {
    use wavelaunch::algorithms::{Combine, Sum, reduce, scan};
    use wavelaunch::interop::cuda::{pointer, stream};
    use wavelaunch::{Array, Element, device};
    use wavelaunch_benches::data::digest;

    use crate::library::{check, peers};

    /// Addition as a user's operator, which is not known to commute.
    #[derive(Clone, Copy, Element)]
    struct InOrder;

    #[device]
    impl Combine<f32> for InOrder {
        fn identity(&self) -> f32 {
            0.0
        }

        fn combine(&self, earlier: f32, later: f32) -> f32 {
            earlier + later
        }
    }

    /// CUB refuses to run if this is too little.
    const SCRATCH: usize = 16 << 20;

    let (peers, device) = (peers()?, open("cuda")?);
    let x = random::<f32, 1>(&device, [LEN], 1)?;
    let (mut out, theirs) = (
        Array::zeros(&device, LEN)?,
        Array::<f32>::zeros(&device, LEN)?,
    );
    let scratch = Array::<u8>::zeros(&device, SCRATCH)?;
    let (room, from, to) = (pointer(&scratch)?, pointer(&x)?, pointer(&theirs)?);
    let (len, stream) = (LEN as i32, stream(&device)?);
    // SAFETY: the arrays have those sizes, and only this stream uses them.
    let cub_sum =
        |host| check(unsafe { (peers.cub_sum)(room, SCRATCH, from, to, len, host, stream) });
    // SAFETY: likewise.
    let mut cub_scan = || check(unsafe { (peers.cub_scan)(room, SCRATCH, from, to, len, stream) });

    crate::settle(&device, || {
        Ok(sum(&x).and_then(|_| reduce(&x, InOrder)).map(drop)?)
    })?;
    let [mut summed, mut reduced, mut expected] = [0.0f32; 3];
    let [ours, in_order, fetched, left, scanned, cub_scanned] = race(
        &device,
        51,
        [
            &mut || Ok(sum(&x).map(|total| summed = total)?),
            &mut || Ok(reduce(&x, InOrder).map(|total| reduced = total)?),
            &mut || cub_sum(&raw mut expected),
            &mut || cub_sum(std::ptr::null_mut()),
            &mut || Ok(scan(&x, &mut out, Sum)?),
            &mut cub_scan,
        ],
    )?;
    cub_scan()?;
    compare(
        "sum",
        &[summed.into(), reduced.into()],
        &[expected.into(); 2],
        1e-5,
    )?;
    compare("scan", &digest(&out)?, &digest(&theirs)?, 1e-4)?;
    row("`sum`", ours, "CUB's sum, fetched", fetched);
    row("`sum`", ours, "CUB's sum, left on the device", left);
    row(
        "`reduce`, in order",
        in_order,
        "CUB's sum, fetched",
        fetched,
    );
    row("`scan`", scanned, "CUB's inclusive sum", cub_scanned);
    // SAFETY: it returns a constant.
    println!("\nCUB_VERSION {}", unsafe { (peers.cub_version)() });
    Ok(())
}
