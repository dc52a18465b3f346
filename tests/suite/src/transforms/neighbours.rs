//! Accesses outside long loops, which neighbouring items share, widen or rearrange.

use wavelaunch::f16;

use super::*;

cases!("transforms::neighbours":
    halves_at_each_alignment[Source],
    stencil_with_a_halo[Source],
    wrapped_and_interleaved[Source],
    bytes_of_pixels[Source],
    structs_in_place[Source],
    permuted_axes[Source],
    every_other_element[Source],
);

fn halves_at_each_alignment(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn add(item: Item<1>, x: &Array<f16>, y: &mut Array<f16>) {
        y[item.index()] += x[item.index()];
    }

    let x = reals(device, [540])?;
    // Where each view starts, and where the range does.
    [(0, 0, 0), (8, 16, 3), (1, 0, 0), (0, 3, 5)]
        .into_iter()
        .try_for_each(|(from, to, first)| {
            assert_writes_alike(device, [540], &[groups([16]).widened(8)], |y, schedule| {
                let (x, mut y) = (x.slice(from..from + 517), y.slice_mut(to..to + 517));
                schedule.on(add(&x, &mut y)).launch(first..517)
            })
        })
}

fn stencil_with_a_halo(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn wave(item: Item<3>, u: &Array<f32, 3>, old: &mut Array<f32, 3>) {
        const C: [f32; 3] = [-7.5, 1.33, -0.083];
        let [i, j, k] = item.index();
        let mut sum = C[0] * u[[i, j, k]];
        for r in 1..3 {
            let across = u[[i - r, j, k]] + u[[i + r, j, k]] + u[[i, j - r, k]] + u[[i, j + r, k]];
            sum += C[r] * (across + u[[i, j, k - r]] + u[[i, j, k + r]]);
        }
        old[[i, j, k]] = 2.0 * u[[i, j, k]] - old[[i, j, k]] + 0.01 * sum;
    }

    let u = reals(device, [9, 11, 28])?;
    let schedules = [
        groups([1, 4, 4]).widened(4).specialised(),
        groups([2, 3, 5]).items([2, 1, 1]).staged(4),
    ];
    assert_writes_alike(device, [9, 11, 28], &schedules, |old, schedule| {
        schedule.on(wave(&u, old)).launch([2..7, 2..9, 2..26])
    })
}

fn wrapped_and_interleaved(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn stream(item: Item<2>, f: &Array<f32, 3>, next: &mut Array<f32, 3>) {
        const E: [[isize; 2]; 5] = [[0, 0], [0, 1], [1, 0], [0, -1], [-1, 0]];
        let ([i, j], [h, w]) = (item.index(), item.range());
        let (mut here, mut density) = ([0.0; 5], 0.0);
        for q in 0..5 {
            let y = (i as isize - E[q][0]).rem_euclid(h as isize) as usize;
            let x = (j as isize - E[q][1]).rem_euclid(w as isize) as usize;
            here[q] = f[[y, x, q]];
            density += here[q];
        }
        for q in 0..5 {
            next[[i, j, q]] = here[q] + 1.2 * (0.2 * density - here[q]);
        }
    }

    let schedules = [
        groups([4, 8]).staged(8).specialised(),
        groups([3, 5]).staged(1),
    ];
    // In the second, a group is larger than the whole lattice.
    [[13, 27], [2, 3]].into_iter().try_for_each(|[h, w]| {
        let f = reals(device, [h, w, 5])?;
        assert_writes_alike(device, [h, w, 5], &schedules, |next, schedule| {
            schedule.on(stream(&f, next)).launch([h, w])
        })
    })
}

fn bytes_of_pixels(device: &Device) -> Result<()> {
    #[kernel]
    fn grey(item: Item<2>, rgb: &Array<u8, 3>, out: &mut Array<u8, 2>) {
        let [i, j] = item.index();
        let sum =
            77 * rgb[[i, j, 0]] as u32 + 150 * rgb[[i, j, 1]] as u32 + 29 * rgb[[i, j, 2]] as u32;
        out[[i, j]] = (sum >> 8) as u8;
    }

    let schedules = [
        groups([2, 4]).widened(8).specialised(),
        groups([2, 16]).staged(4).specialised(),
    ];
    for w in [80, 77] {
        let bytes = Vec::from_iter(noise(5 * w * 3).into_iter().map(|bits| bits as u8));
        let rgb = Array::from_slice(device, [5, w, 3], &bytes)?;
        let greys = assert_alike(&schedules, |schedule| {
            let mut out = Array::zeros(device, [5, w])?;
            schedule.on(grey(&rgb, &mut out)).launch(..)?;
            out.to_vec()
        })?;
        let weigh =
            |pixel: &[u8]| 77 * pixel[0] as u32 + 150 * pixel[1] as u32 + 29 * pixel[2] as u32;
        assert_same(
            &greys,
            bytes.chunks(3).map(|pixel| (weigh(pixel) >> 8) as u8),
        );
    }
    Ok(())
}

fn structs_in_place(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, Element)]
    struct Particle {
        position: [f32; 3],
        speed: [f32; 3],
        bounces: u8,
    }

    #[kernel(exact)]
    fn drift(item: Item<1>, dt: f32, particles: &mut Array<Particle>) {
        let mut p = particles[item.index()];
        for d in 0..3 {
            p.speed[d] -= dt * p.position[d];
            p.position[d] += dt * p.speed[d];
        }
        particles[item.index()] = p;
    }

    #[kernel(exact)]
    fn bounce(item: Item<1>, particles: &mut Array<Particle>) {
        let [i] = item.index();
        if particles[i].position[2] < 0.0 {
            particles[i].speed[2] *= -0.9;
            particles[i].bounces += 1;
        }
    }

    let numbers = reals::<f32, 1>(device, [6 * 103])?.to_vec()?;
    let particle = |six: &[f32]| Particle {
        position: [six[0], six[1], six[2]],
        speed: [six[3], six[4], six[5]],
        bounces: 0,
    };
    let initial = Vec::from_iter(numbers.chunks(6).map(particle));
    let plain = assert_alike(
        &[groups([24]).staged(4), groups([8]).widened(4)],
        |schedule| {
            let mut particles = upload(device, &initial)?;
            schedule.on(drift(0.1, &mut particles)).launch(1..102)?;
            schedule.on(bounce(&mut particles)).launch(..)?;
            particles.to_vec()
        },
    )?;
    assert!(
        plain
            .iter()
            .all(|p| (p.bounces == 1) == (p.position[2] < 0.0))
    );
    Ok(())
}

fn permuted_axes(device: &Device) -> Result<()> {
    #[kernel]
    fn permute(item: Item<3>, x: &Array<f32, 3>, y: &mut Array<f32, 3>) {
        let [i, j, k] = item.index();
        y[[i, j, k]] = x[[k, j, i]];
    }

    let x = reals(device, [35, 3, 21])?;
    let schedules = [
        groups([4, 1, 16]).items([4, 1, 1]).staged(8),
        groups([3, 2, 5]).staged(1).widened(2),
    ];
    assert_writes_alike(device, [21, 3, 35], &schedules, |y, schedule| {
        schedule.on(permute(&x, y)).launch(..)
    })
}

/// The elements between those that are written are read by two groups, so none may be written back.
fn every_other_element(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn relax_odd(item: Item<1>, u: &mut Array<f32>) {
        let [i] = item.index();
        u[2 * i + 1] = 0.5 * (u[2 * i] + u[2 * i + 2]);
    }

    let schedules = [groups([16]).staged(4), groups([8]).widened(4)];
    assert_writes_alike(device, [203], &schedules, |u, schedule| {
        schedule.on(relax_odd(u)).launch(101)
    })
}
