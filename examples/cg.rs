//! Solves Poisson's equation on a square by conjugate gradients. The solver is in `src/cg.rs`.

use wavelaunch::prelude::*;
use wavelaunch_examples::cg::{Csr, Solver};

const SIDE: usize = 96;
/// Steps between looks at the residual, each of which waits for the device.
const BETWEEN_LOOKS: usize = 20;

pub(crate) fn main() -> wavelaunch::Result<()> {
    let device = Device::best()?;
    match device.info().f64 {
        true => solve::<f64>(&device, 1e-10),
        false => solve::<f32>(&device, 1e-3),
    }
}

fn solve<T: Float>(device: &Device, tolerance: f64) -> wavelaunch::Result<()> {
    // Two charges of opposite signs, in an earthed box.
    let mut charges = vec![T::ZERO; SIDE * SIDE];
    charges[SIDE / 3 * (SIDE + 1)] = T::ONE;
    charges[SIDE / 2 * (SIDE + 1) + 9] = -T::ONE;
    let a = Csr::laplacian(device, SIDE)?;
    let mut solver = Solver::new(&Array::from_slice(device, charges.len(), &charges)?)?;

    let mut steps = 0;
    while solver.residual()? > T::of(tolerance) && steps < charges.len() {
        for _ in 0..BETWEEN_LOOKS {
            solver.step(&a)?;
        }
        steps += BETWEEN_LOOKS;
    }

    // The same stencil in plain Rust must give the charges back.
    let potential = solver.x.to_vec()?;
    let at = |i: usize, j: usize| match i < SIDE && j < SIDE {
        true => potential[i * SIDE + j].cast::<f64>(),
        false => 0.0,
    };
    let errors = charges.iter().enumerate().map(|(k, charge)| {
        let (i, j) = (k / SIDE, k % SIDE);
        let around =
            at(i.wrapping_sub(1), j) + at(i + 1, j) + at(i, j.wrapping_sub(1)) + at(i, j + 1);
        4.0 * at(i, j) - around - charge.cast::<f64>()
    });
    let error = errors.map(|error| error * error).sum::<f64>().sqrt();
    assert!(error < 2.0 * tolerance, "the residual is {error:e}");
    println!(
        "{}: {SIDE} x {SIDE} points, {steps} steps, residual {error:.1e}",
        device.info().name
    );
    Ok(())
}
