//! Molecular dynamics of a Lennard-Jones fluid in a periodic box, with sorted cell lists.
//!
//! Particles feel each other only up to a cutoff. So the box is cut into cells at least that wide,
//! and each step sorts the particles by cell. A cell's particles then lie side by side, a search finds
//! where they start, and a particle looks at 27 cells instead of the whole box.

use std::array::from_fn;

use wavelaunch::algorithms::{search_sorted, sort_by_key};
use wavelaunch::prelude::*;

/// The particles start on a cubic lattice with this many along each side.
const ROW: usize = 10;
const SPACING: f32 = 1.15;
const SIDE: f32 = ROW as f32 * SPACING;
const CUTOFF: f32 = 2.5;
/// Along each side. With fewer than 3, a cell would be another's neighbour twice.
const CELLS: usize = (SIDE / CUTOFF) as usize;
const DT: f32 = 0.004;

#[derive(Clone, Copy, Element)]
struct Particle {
    position: [f32; 3],
    velocity: [f32; 3],
    /// Which one it is, since sorting moves it.
    id: u32,
}

#[device]
fn cell_of(position: [f32; 3]) -> [usize; 3] {
    position.map(|x| ((x / SIDE * CELLS as f32) as usize).min(CELLS - 1))
}

/// Counts the cells in row-major order, around the edges.
#[device]
fn number(cell: [usize; 3]) -> usize {
    (cell[0] % CELLS * CELLS + cell[1] % CELLS) * CELLS + cell[2] % CELLS
}

/// The force on a particle `here` from the nearest image of one `there`.
#[device]
fn force(here: [f32; 3], there: [f32; 3]) -> [f32; 3] {
    let apart: [f32; 3] = from_fn(|axis| {
        let direct = here[axis] - there[axis];
        direct - SIDE * (direct / SIDE).round()
    });
    let squared = apart.iter().map(|&x| x * x).sum::<f32>();
    if squared == 0.0 || squared >= CUTOFF * CUTOFF {
        return [0.0; 3];
    }
    let sixth = 1.0 / (squared * squared * squared);
    apart.map(|x| x * 24.0 * sixth * (2.0 * sixth - 1.0) / squared)
}

/// One step of the leapfrog method, for a mass of 1.
#[device]
fn advanced(mut particle: Particle, force: [f32; 3]) -> Particle {
    for axis in 0..3 {
        particle.velocity[axis] += DT * force[axis];
        let moved = particle.position[axis] + DT * particle.velocity[axis];
        particle.position[axis] = moved - SIDE * (moved / SIDE).floor();
    }
    particle
}

/// The particles of cell `c` are those from `starts[c]` up to `starts[c + 1]`.
#[kernel]
fn step(item: Item<1>, starts: &Array<usize>, now: &Array<Particle>, next: &mut Array<Particle>) {
    let me = now[item.index()];
    let ([x, y, z], mut total) = (cell_of(me.position), [0.0f32; 3]);
    for k in 0..27 {
        let back = CELLS - 1;
        let cell = number([x + back + k / 9, y + back + k / 3 % 3, z + back + k % 3]);
        for other in starts[cell]..starts[cell + 1] {
            let push = force(me.position, now[other].position);
            total = from_fn(|axis| total[axis] + push[axis]);
        }
    }
    next[item.index()] = advanced(me, total);
}

/// The same step on the host, over all pairs.
fn plain_step(now: &[Particle]) -> Vec<Particle> {
    let next = |me: &Particle| {
        let pushes = now.iter().map(|other| force(me.position, other.position));
        let total = pushes.fold([0.0; 3], |a, b| from_fn(|axis| a[axis] + b[axis]));
        advanced(*me, total)
    };
    now.iter().map(next).collect()
}

pub(crate) fn main() -> wavelaunch::Result<()> {
    let device = Device::best()?;
    let (n, steps) = (ROW.pow(3), 40);
    let particle = |k: usize| Particle {
        position: [k / ROW / ROW, k / ROW % ROW, k % ROW].map(|i| (i as f32 + 0.5) * SPACING),
        velocity: [1.0, 2.0, 3.0].map(|axis| 1.5 * (axis * (k * k % 1009) as f32).sin()),
        id: k as u32,
    };
    let first: Vec<_> = (0..n).map(particle).collect();

    let mut now = Array::from_slice(&device, n, &first)?;
    let mut next = Array::zeros(&device, n)?;
    // A sort takes a pass for each byte of its keys, so they are no wider than they need be.
    let mut cells = Array::<u16>::zeros(&device, n)?;
    let bounds = Array::from_fn(&device, CELLS.pow(3) + 1, |[cell]| cell as u16)?;
    for _ in 0..steps {
        each!(|[i]| cells[i] = number(cell_of(now[i].position)) as u16).launch(n)?;
        sort_by_key(&mut cells, &mut now)?;
        let starts = search_sorted(&cells, &bounds)?;
        step(&starts, &now, &mut next).launch(n)?;
        std::mem::swap(&mut now, &mut next);
    }
    let mut ours = now.to_vec()?;
    ours.sort_by_key(|particle| particle.id);

    let plain = (0..steps).fold(first.clone(), |now, _| plain_step(&now));
    let (mut worst, mut movers) = (0.0f32, 0);
    for ((ours, plain), first) in ours.iter().zip(&plain).zip(&first) {
        assert_eq!(ours.id, plain.id, "each particle is there once");
        for (a, b) in ours.velocity.iter().zip(plain.velocity) {
            // Rounding can put a pair on the other side of the cutoff, which is worth 2e-4 a step.
            assert!((a - b).abs() < 2e-3, "the velocities are plain Rust's");
            worst = worst.max((a - b).abs());
        }
        movers += usize::from(cell_of(ours.position) != cell_of(first.position));
    }
    assert!(movers > 0, "the lists had to change");
    println!("{}: {n} particles, {steps} steps", device.info().name);
    println!("{movers} changed cells; velocities are within {worst:.1e} of those from all pairs");
    Ok(())
}
