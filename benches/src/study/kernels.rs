//! Kernels as a scientist first writes them. They are the benchmark, so they are never tuned.

use wavelaunch::{f16, prelude::*};

#[kernel]
pub fn gemv(item: Item<1>, a: &Array<f32, 2>, x: &Array<f32>, y: &mut Array<f32>) {
    let [i] = item.index();
    let mut sum = 0.0;
    for j in 0..x.len() {
        sum += a[[i, j]] * x[j];
    }
    y[i] = sum;
}

#[kernel]
pub fn gemv_t(item: Item<1>, a: &Array<f32, 2>, x: &Array<f32>, y: &mut Array<f32>) {
    let [j] = item.index();
    let mut sum = 0.0;
    for i in 0..x.len() {
        sum += a[[i, j]] * x[i];
    }
    y[j] = sum;
}

#[kernel]
pub fn matmul(item: Item<2>, a: &Array<f32, 2>, b: &Array<f32, 2>, c: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    let mut sum = 0.0;
    for k in 0..a.shape()[1] {
        sum += a[[i, k]] * b[[k, j]];
    }
    c[[i, j]] = sum;
}

#[kernel]
pub fn gram(item: Item<2>, a: &Array<f32, 2>, c: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    c[[i, j]] = 0.0;
    for k in 0..a.shape()[1] {
        c[[i, j]] += a[[i, k]] * a[[j, k]];
    }
}

#[kernel]
pub fn nearest(
    item: Item<1>,
    points: &Array<f32, 2>,
    centres: &Array<f32, 2>,
    label: &mut Array<u32>,
) {
    let [i] = item.index();
    let (mut best, mut at) = (f32::INFINITY, 0);
    for c in 0..centres.shape()[0] {
        let mut distance = 0.0;
        for d in 0..centres.shape()[1] {
            let gap = points[[i, d]] - centres[[c, d]];
            distance += gap * gap;
        }
        if distance < best {
            best = distance;
            at = c as u32;
        }
    }
    label[i] = at;
}

#[kernel]
pub fn softmax(item: Item<1>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let ([i], [_, w]) = (item.index(), x.shape());
    let mut top = f32::NEG_INFINITY;
    for j in 0..w {
        top = top.max(x[[i, j]]);
    }
    let mut sum = 0.0;
    for j in 0..w {
        sum += (x[[i, j]] - top).exp();
    }
    for j in 0..w {
        y[[i, j]] = (x[[i, j]] - top).exp() / sum;
    }
}

#[kernel]
pub fn standardise(item: Item<1>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let ([i], [_, w]) = (item.index(), x.shape());
    let mut mean = 0.0;
    for j in 0..w {
        mean += x[[i, j]];
    }
    mean /= w as f32;
    let mut spread = 0.0;
    for j in 0..w {
        spread += (x[[i, j]] - mean) * (x[[i, j]] - mean);
    }
    let scale = (spread / w as f32 + 1e-5).rsqrt();
    for j in 0..w {
        y[[i, j]] = (x[[i, j]] - mean) * scale;
    }
}

#[kernel]
pub fn histogram(item: Item<1>, x: &Array<u8>, bins: &mut Array<u32>) {
    bins.atomic_add(x[item.index()] as usize, 1);
}

#[kernel]
pub fn dot(item: Item<1>, x: &Array<f32>, y: &Array<f32>, total: &mut Array<f32>) {
    total.atomic_add(0, x[item.index()] * y[item.index()]);
}

#[kernel]
pub fn spmv(
    item: Item<1>,
    starts: &Array<u32>,
    cols: &Array<u32>,
    vals: &Array<f32>,
    x: &Array<f32>,
    y: &mut Array<f32>,
) {
    let [i] = item.index();
    let mut sum = 0.0;
    for k in starts[i] as usize..starts[i + 1] as usize {
        sum += vals[k] * x[cols[k] as usize];
    }
    y[i] = sum;
}

#[kernel]
pub fn nbody(item: Item<1>, bodies: &Array<f32, 2>, force: &mut Array<f32, 2>) {
    let [i] = item.index();
    let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
    for j in 0..bodies.shape()[0] {
        let dx = bodies[[j, 0]] - bodies[[i, 0]];
        let dy = bodies[[j, 1]] - bodies[[i, 1]];
        let dz = bodies[[j, 2]] - bodies[[i, 2]];
        let r = (dx * dx + dy * dy + dz * dz + 0.01).rsqrt();
        let pull = bodies[[j, 3]] * r * r * r;
        fx += dx * pull;
        fy += dy * pull;
        fz += dz * pull;
    }
    force[[i, 0]] = fx;
    force[[i, 1]] = fy;
    force[[i, 2]] = fz;
}

#[kernel]
pub fn convolve(item: Item<2>, x: &Array<f32, 2>, filter: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let ([i, j], [h, w]) = (item.index(), filter.shape());
    let mut sum = 0.0;
    for a in 0..h {
        for b in 0..w {
            sum += x[[i + a, j + b]] * filter[[a, b]];
        }
    }
    y[[i, j]] = sum;
}

#[kernel]
pub fn wave(item: Item<3>, u: &Array<f32, 3>, old: &mut Array<f32, 3>) {
    const C: [f32; 5] = [-8.541, 1.6, -0.2, 0.0254, -0.0018];
    let [i, j, k] = item.index();
    let mut sum = C[0] * u[[i, j, k]];
    for r in 1..5 {
        sum += C[r]
            * (u[[i - r, j, k]]
                + u[[i + r, j, k]]
                + u[[i, j - r, k]]
                + u[[i, j + r, k]]
                + u[[i, j, k - r]]
                + u[[i, j, k + r]]);
    }
    old[[i, j, k]] = 2.0 * u[[i, j, k]] - old[[i, j, k]] + 0.01 * sum;
}

#[kernel]
pub fn lattice(item: Item<2>, f: &Array<f32, 3>, next: &mut Array<f32, 3>) {
    const E: [[isize; 2]; 9] = [
        [0, 0],
        [0, 1],
        [1, 0],
        [0, -1],
        [-1, 0],
        [1, 1],
        [1, -1],
        [-1, -1],
        [-1, 1],
    ];
    const W: [f32; 9] = [
        0.4444, 0.1111, 0.1111, 0.1111, 0.1111, 0.0278, 0.0278, 0.0278, 0.0278,
    ];
    let ([i, j], [h, w]) = (item.index(), item.range());
    let mut here = [0.0; 9];
    let (mut rho, mut uy, mut ux) = (0.0, 0.0, 0.0);
    for q in 0..9 {
        let y = (i as isize - E[q][0]).rem_euclid(h as isize) as usize;
        let x = (j as isize - E[q][1]).rem_euclid(w as isize) as usize;
        here[q] = f[[y, x, q]];
        rho += here[q];
        uy += here[q] * E[q][0] as f32;
        ux += here[q] * E[q][1] as f32;
    }
    uy /= rho;
    ux /= rho;
    for q in 0..9 {
        let e = 3.0 * (E[q][0] as f32 * uy + E[q][1] as f32 * ux);
        let rest = W[q] * rho * (1.0 + e + 0.5 * e * e - 1.5 * (ux * ux + uy * uy));
        next[[i, j, q]] = here[q] + 1.2 * (rest - here[q]);
    }
}

#[kernel]
pub fn grey(item: Item<2>, rgb: &Array<u8, 3>, out: &mut Array<u8, 2>) {
    let [i, j] = item.index();
    out[[i, j]] =
        ((77 * rgb[[i, j, 0]] as u32 + 150 * rgb[[i, j, 1]] as u32 + 29 * rgb[[i, j, 2]] as u32)
            >> 8) as u8;
}

#[kernel]
pub fn add_halves(item: Item<1>, x: &Array<f16>, y: &mut Array<f16>) {
    y[item.index()] += x[item.index()];
}

#[derive(Clone, Copy, Element)]
pub struct Particle {
    pub position: [f32; 3],
    pub speed: [f32; 3],
    pub mass: f32,
}

#[kernel]
pub fn drift(item: Item<1>, dt: f32, particles: &mut Array<Particle>) {
    let mut p = particles[item.index()];
    for d in 0..3 {
        p.speed[d] -= dt * p.position[d] / p.mass;
        p.position[d] += dt * p.speed[d];
    }
    particles[item.index()] = p;
}

#[kernel]
pub fn permute(item: Item<3>, x: &Array<f32, 3>, y: &mut Array<f32, 3>) {
    let [i, j, k] = item.index();
    y[[i, j, k]] = x[[k, j, i]];
}
