//! Lines as people write them in scientific kernels, each beside plain Rust.

use std::cmp::Ordering;

use crate::check::*;

cases!("idioms":
    a_sparse_product,
    a_lattice_step,
    cells_and_clusters,
    options_and_enums,
);

fn a_sparse_product(device: &Device) -> Result<()> {
    #[derive(Arg)]
    struct Csr {
        starts: Array<u32>,
        cols: Array<u32>,
        vals: Array<f32>,
    }

    #[kernel]
    fn product(item: Item<1>, a: &Csr, x: &Array<f32>, y: &mut Array<f32>) {
        let [i] = item.index();
        y[i] = (a.starts[i]..a.starts[i + 1])
            .map(|k| a.vals[k as usize] * x[a.cols[k as usize] as usize])
            .sum();
        for (dx, w) in [(0usize, 0.5f32), (1, 0.5)] {
            y[i] += w * x[i + dx];
        }
        let r = 0..i;
        for j in r {
            y[i] += x[j];
        }
    }

    let (starts, cols) = (upload(device, &[0, 2, 2, 3])?, upload(device, &[0, 3, 1])?);
    let a = Csr {
        starts,
        cols,
        vals: upload(device, &[2.0, 3.0, 4.0])?,
    };
    let mut y = Array::zeros(device, 3)?;
    product(&a, &upload(device, &[2.0, 4.0, 8.0, 16.0])?, &mut y).launch(..)?;
    assert_eq!(y.to_vec()?, [52.0 + 3.0, 6.0 + 2.0, 16.0 + 12.0 + 6.0]);
    Ok(())
}

fn a_lattice_step(device: &Device) -> Result<()> {
    const STEPS: [[isize; 2]; 3] = [[0, 0], [1, 1], [0, -1]];
    const W: [f32; 3] = [0.5, 0.25, 0.125];

    #[kernel]
    fn stream(item: Item<2>, src: &Array<f32, 3>, dst: &mut Array<f32, 3>) {
        let ([y, x], [h, _], rho) = (item.index(), item.range(), 8.0);
        let poly = |q: usize| (q * q) as f32;
        let rest: [f32; 3] = std::array::from_fn(|q| W[q] * rho * poly(q));
        for (q, [cx, cy]) in STEPS.into_iter().enumerate() {
            dst[[q, y, x]] = src[[q, (y + h).wrapping_add_signed(-cy) % h, x]];
            dst[[q, y, x]] += rest[q] + cx as f32;
        }
    }

    let src = Array::from_slice(device, [3, 3, 1], &[1.0, 2.0, 3.0].repeat(3))?;
    let mut dst = Array::zeros(device, [3, 3, 1])?;
    stream(&src, &mut dst).launch([3, 1])?;
    assert_eq!(dst.to_vec()?, [1.0, 2.0, 3.0, 6.0, 4.0, 5.0, 6.0, 7.0, 5.0]);
    Ok(())
}

fn cells_and_clusters(device: &Device) -> Result<()> {
    #[device]
    fn norm(a: &[f32]) -> f32 {
        a.iter().map(|v| v * v).sum()
    }

    #[kernel]
    fn subject(
        item: Item<1>,
        position: &Array<[f32; 3]>,
        x: &Array<f32, 2>,
        centres: &Array<f32, 2>,
        out: &mut Array<(u32, u32, f32)>,
    ) {
        fn square(v: f32) -> f32 {
            v * v
        }

        let ([i], [count, d], side, m) = (item.index(), centres.shape(), 2.0, 3);
        let [cx, cy, cz] = position[i].map(|p| ((p / side) as u32).min(m - 1));
        let distance = |c: usize| {
            (0..d)
                .map(|k| (x[[i, k]] - centres[[c, k]]).powi(2))
                .sum::<f32>()
        };
        let label = (0..count)
            .min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
            .unwrap() as u32;
        let top = x.row(i).iter().fold(f32::NEG_INFINITY, f32::max);
        out[i] = (
            100 * cx + 10 * cy + cz,
            label,
            square(top) + norm(&position[i]),
        );
    }

    let position = upload(device, &[[1.0, 3.0, 9.0], [5.0, 0.0, 2.0]])?;
    let x = Array::from_slice(device, [2, 2], &[4.0, 5.0, 1.0, -2.0])?;
    let centres = Array::from_slice(device, [3, 2], &[0.0, 0.0, 4.0, 4.0, 4.0, 6.0])?;
    let mut out = Array::zeros(device, 2)?;
    subject(&position, &x, &centres, &mut out).launch(..)?;
    // The first point is as near to the last centre, and the earlier one is kept.
    assert_eq!(out.to_vec()?, [(12, 1, 25.0 + 91.0), (201, 0, 1.0 + 29.0)]);
    Ok(())
}

fn options_and_enums(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(u8)]
    enum Material {
        Vacuum,
        Absorber { sigma: f32 },
        Scatterer { albedo: f32, sigma: f32 },
    }

    #[derive(Clone, Copy, Default, PartialEq, Element)]
    struct Point(f32, f32);

    #[device]
    fn root(b: f32, c: f32) -> Option<f32> {
        let d = b * b - c;
        (d >= 0.0).then(|| -b - d.sqrt())
    }

    #[device]
    fn twice_the_root(b: f32, c: f32) -> Option<f32> {
        let t = root(b, c)?;
        Some(2.0 * t)
    }

    #[kernel]
    fn subject(
        item: Item<1>,
        m: &Array<Material>,
        v: &Array<Point>,
        mu: Option<&Array<f32, 2>>,
        out: &mut Array<f32>,
    ) {
        let [i] = item.index();
        if v[i] == Point::default() {
            return;
        }
        out[i] = match m[i] {
            Material::Vacuum => 0.0,
            Material::Absorber { sigma } | Material::Scatterer { sigma, .. } => sigma,
        };
        match i.cmp(&3) {
            Ordering::Less => {}
            _ => return,
        }
        let mut weight = twice_the_root(v[i].0, v[i].1).unwrap_or(100.0);
        if let Some(mu) = mu {
            weight *= (-mu[[i, 0]]).exp();
        }
        out[i] += weight + i.checked_sub(1).map_or(0.5, |j| v[j].0);
    }

    let (absorber, scatterer) = (
        Material::Absorber { sigma: 2.0 },
        Material::Scatterer {
            albedo: 9.0,
            sigma: 3.0,
        },
    );
    let m = upload(device, &[Material::Vacuum, absorber, absorber, scatterer])?;
    let v = upload(
        device,
        &[
            Point(-3.0, 5.0),
            Point(0.0, 0.0),
            Point(1.0, 2.0),
            Point(1.0, 1.0),
        ],
    )?;
    let mut out = Array::zeros(device, 4)?;
    subject(&m, &v, None, &mut out).launch(..)?;
    assert_eq!(out.to_vec()?, [2.5, 0.0, 102.0, 3.0]);
    subject(&m, &v, Some(&Array::full(device, [3, 1], 200.0)?), &mut out).launch(..)?;
    assert_eq!(out.to_vec()?, [0.5, 0.0, 2.0, 3.0]);
    Ok(())
}

#[cfg(all(feature = "glam", feature = "num-complex"))]
pub(crate) mod foreign {
    use crate::check::*;

    cases!("idioms": vectors_and_complex_numbers);

    fn vectors_and_complex_numbers(device: &Device) -> Result<()> {
        use std::f32::consts::TAU;

        use wavelaunch::interop::glam::{Vec3, vec3};
        use wavelaunch::interop::num_complex::Complex32;

        #[kernel]
        fn subject(
            item: Item<1>,
            position: &Array<Vec3>,
            x: &Array<Complex32>,
            out: &mut Array<(Vec3, Complex32)>,
        ) {
            let ([k], n) = (item.index(), x.len());
            let (mut pull, mut total) = (vec3(0.0, 0.0, 1.0), Complex32::ZERO);
            for j in (0..n).filter(|&j| j != k) {
                let d: Vec3 = position[k] - position[j];
                pull += d * d.length_squared().powi(-4);
                total += x[j] * Complex32::cis(-TAU * ((j * k) % n) as f32 / n as f32);
            }
            let corners = [Vec3::X, Vec3::Y].iter().map(|c| c * 2.0).sum::<Vec3>();
            out[k] = (
                pull + position.iter().sum::<Vec3>() + corners,
                total + x.iter().product::<Complex32>(),
            );
        }

        let position = upload(device, &[Vec3::X, Vec3::Y])?;
        let (x, mut out) = (
            upload(device, &[Complex32::ONE, Complex32::I])?,
            Array::zeros(device, 2)?,
        );
        subject(&position, &x, &mut out).launch(..)?;
        let want = [
            (vec3(3.0625, 2.9375, 1.0), Complex32::new(0.0, 2.0)),
            (vec3(2.9375, 3.0625, 1.0), Complex32::new(1.0, 1.0)),
        ];
        for (got, want) in out.to_vec()?.into_iter().zip(want) {
            assert!(
                got.0.distance(want.0) < 1e-5 && (got.1 - want.1).norm() < 1e-5,
                "{got:?} is not {want:?}"
            );
        }
        Ok(())
    }
}
