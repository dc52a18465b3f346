//! Follows neutrons through a shield of several layers by Monte Carlo, and checks two exact results.

use std::f32::consts::TAU;

use wavelaunch::interop::glam::Vec3;
use wavelaunch::prelude::*;
use wavelaunch::random::Philox;

const NEUTRONS: usize = 1 << 18;

/// What fills a layer, which is 1 cm thick. `sigma` is the chance of a collision in each cm.
#[derive(Clone, Copy, Element)]
#[repr(u8)]
enum Material {
    Vacuum,
    Absorber { sigma: f32 },
    Scatterer { sigma: f32 },
}

#[device]
impl Material {
    fn sigma(self) -> f32 {
        match self {
            Self::Vacuum => 0.0,
            Self::Absorber { sigma } | Self::Scatterer { sigma } => sigma,
        }
    }
}

/// What became of a neutron.
#[derive(Clone, Copy, Default, Element)]
struct History {
    path: f32,
    collisions: u32,
}

/// A direction at that cosine to the z axis, which crosses the layers.
#[device]
fn heading(cosine: f32, random: &mut Philox) -> Vec3 {
    let (sin, cos) = (TAU * random.uniform::<f32>()).sin_cos();
    (Vec3::new(cos, sin, 0.0) * (1.0 - cosine * cosine).sqrt()).with_z(cosine)
}

/// `entry` turns a random number in (0, 1] into the cosine at which a neutron comes in. Half of them
/// come from each side.
#[kernel]
fn follow(
    item: Item<1>,
    layers: &Array<Material>,
    entry: impl Fn(f32) -> f32,
    histories: &mut Array<History>,
) {
    let [i] = item.index();
    let (mut random, mut history) = (Philox::new(2024, i as u64), History::default());
    let (side, mut layer, mut z) = if i % 2 == 0 {
        (1.0, 0, 0.0)
    } else {
        (-1.0, layers.len() - 1, 1.0)
    };
    let mut direction = heading(side * entry(1.0 - random.uniform::<f32>()), &mut random);
    // Past the first layer the index wraps, and so is out of range too.
    while let Some(material) = layers.get(layer) {
        let to_edge = if direction.z > 0.0 { 1.0 - z } else { z } / direction.z.abs();
        let flight = -(1.0 - random.uniform::<f32>()).ln() / material.sigma().max(1e-30);
        history.path += flight.min(to_edge);
        if flight >= to_edge {
            (layer, z) = if direction.z > 0.0 {
                (layer + 1, 0.0)
            } else {
                (layer.wrapping_sub(1), 1.0)
            };
            continue;
        }
        history.collisions += 1;
        if matches!(material, Material::Absorber { .. }) {
            break;
        }
        z += flight * direction.z;
        direction = heading(2.0 * random.uniform::<f32>() - 1.0, &mut random);
    }
    histories[i] = history;
}

/// Prints a mean beside what theory gives, and checks that they are within four standard errors.
fn check(what: &str, samples: impl Iterator<Item = f32>, theory: f32) {
    let samples: Vec<f64> = samples.map(f64::from).collect();
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count;
    let error = samples
        .iter()
        .map(|sample| (sample - mean).powi(2))
        .sum::<f64>()
        .sqrt()
        / count;
    println!("{what}: {mean:.4} ± {error:.4}; theory gives {theory:.4}");
    assert!((mean - f64::from(theory)).abs() < 4.0 * error);
}

pub(crate) fn main() -> wavelaunch::Result<()> {
    use Material::{Absorber, Scatterer, Vacuum};

    let device = Device::best()?;
    println!("{}: {NEUTRONS} neutrons", device.info().name);
    let mut histories = Array::zeros(&device, NEUTRONS)?;

    // Beer and Lambert: the share of a straight beam that meets nothing falls exponentially.
    let shield = [Scatterer { sigma: 0.6 }, Vacuum, Absorber { sigma: 0.9 }];
    let layers = Array::from_slice(&device, shield.len(), &shield)?;
    follow(&layers, device_fn!(|_| 1.0), &mut histories).launch(..)?;
    let unhindered = histories
        .to_vec()?
        .into_iter()
        .map(|history| f32::from(history.collisions == 0));
    let depth: f32 = shield.iter().map(|material| material.sigma()).sum();
    check(
        "share of a beam that passes unhindered",
        unhindered,
        (-depth).exp(),
    );

    // Cauchy's formula: where nothing absorbs, and neutrons come from all around, their mean path is
    // twice the thickness, however they scatter.
    let shield = [Scatterer { sigma: 2.0 }, Vacuum, Scatterer { sigma: 0.5 }];
    let layers = Array::from_slice(&device, shield.len(), &shield)?;
    follow(&layers, device_fn!(|u: f32| u.sqrt()), &mut histories).launch(..)?;
    let paths = histories.to_vec()?.into_iter().map(|history| history.path);
    check("mean path in cm", paths, 2.0 * shield.len() as f32);
    Ok(())
}
