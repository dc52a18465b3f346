//! Ways to compute a case, which are compared and then timed in turns.

use std::time::Instant;

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::{compare, digest};
use wavelaunch_benches::timing::race;

/// One way to compute a case.
pub trait Side {
    fn run(&mut self, times: usize) -> Result<()>;
    fn digest(&self) -> Result<Vec<f64>>;
}

impl<T: Number, const N: usize, F> Side for (Array<T, N>, F)
where
    F: FnMut(&mut Array<T, N>) -> wavelaunch::Result<()>,
{
    fn run(&mut self, times: usize) -> Result<()> {
        (0..times).try_for_each(|_| self.1(&mut self.0))?;
        Ok(self.0.device().sync()?)
    }

    fn digest(&self) -> Result<Vec<f64>> {
        digest(&self.0)
    }
}

impl<T: Number, F: FnMut(&mut [T])> Side for (Vec<T>, F) {
    fn run(&mut self, times: usize) -> Result<()> {
        (0..times).for_each(|_| self.1(&mut self.0));
        Ok(())
    }

    fn digest(&self) -> Result<Vec<f64>> {
        digest(&Array::from_slice(&Device::cpu(), self.0.len(), &self.0)?)
    }
}

pub fn ours<T: Number, const N: usize>(
    device: &Device,
    shape: [usize; N],
    launch: impl FnMut(&mut Array<T, N>) -> wavelaunch::Result<()> + 'static,
) -> Result<Box<dyn Side>> {
    Ok(Box::new((Array::zeros(device, shape)?, launch)))
}

pub fn by_hand<T: Number>(length: usize, run: impl FnMut(&mut [T]) + 'static) -> Box<dyn Side> {
    Box::new((vec![T::ZERO; length], run))
}

/// Checks that all sides agree with the first, and gives their seconds by the wall clock.
pub fn time_all(name: &str, sides: &mut [Box<dyn Side>]) -> Result<Vec<f64>> {
    sides.iter_mut().try_for_each(|side| side.run(1))?;
    let expected = sides[0].digest()?;
    for side in &sides[1..] {
        // Only generated code fuses multiplies and adds, which moves Mandelbrot's edge.
        let tolerance = if name.starts_with("mandelbrot") {
            0.05
        } else {
            1e-6
        };
        compare(name, &side.digest()?, &expected, tolerance)?;
    }
    // This also gives refinement time to settle.
    for side in sides.iter_mut() {
        let began = Instant::now();
        while began.elapsed().as_secs_f64() < 0.2 {
            side.run(4)?;
        }
    }
    race(sides.len(), |side, launches| {
        let (began, launches) = (Instant::now(), 4 * launches);
        sides[side].run(launches)?;
        Ok(began.elapsed().as_secs_f64() / launches as f64)
    })
}
