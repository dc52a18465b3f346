//! Shapes and fills the arrays, once the code is written.

use wavelaunch_ir::{AtomicOp, Constant, Scalar};

use super::Writer;
use super::arrays::Role;
use crate::{Array, Placement};

impl Writer {
    pub(super) fn data(&mut self) -> Vec<Array> {
        // Mostly none is too short, and each has its own placement.
        let short = self.rng.usize(..self.arrays.len() * 7);
        let placements = [Placement::Dense, Placement::Aligned, Placement::Ragged];
        let common = self.chance(50).then(|| self.pick(&placements[..2]));
        let has_specials = self.chance(20);
        let mut arrays = Vec::new();
        for (id, declared) in self.arrays.clone().into_iter().enumerate() {
            let mut shape: Vec<_> = declared.axes.iter().map(|it| self.extent(*it)).collect();
            if id == short && declared.role != Role::Tickets {
                let extent = &mut shape[self.rng.usize(..declared.axes.len())];
                *extent = extent.saturating_sub(self.pick(&[1, 1, 1, 1, 5, usize::MAX]));
            }
            let placement = common.unwrap_or_else(|| self.pick(&placements));
            let count = shape.iter().product::<usize>().max(1);
            let strays = self.chance(12);
            let fill = |place: usize, ty: Scalar| match &declared.role {
                Role::Indices(len) if strays && self.rng.usize(..count) < 2 => {
                    Constant::int(ty, self.pick(&[*len as i128, *len as i128 + 40, -1]))
                }
                Role::Indices(len) => Constant::int(ty, self.rng.usize(..*len) as i128),
                Role::Bounds(numbers) => {
                    Constant::int(ty, numbers[place.min(numbers.len() - 1)] as i128)
                }
                Role::Tickets => Constant::int(ty, 0),
                // An element that no item updates must keep even these bits.
                Role::Tally(ops) if ty.is_float() => {
                    let adds = ops.iter().all(|op| *op == AtomicOp::Add);
                    let special = if adds { -0.0 } else { f64::NAN };
                    Constant::float(ty, self.pick(&[special, 0.0, 3.0, -20.0]))
                }
                _ => self.scalar(ty, has_specials),
            };
            arrays.push(Array::placed(
                declared.element.clone(),
                &shape,
                placement,
                fill,
            ));
        }
        arrays
    }

    /// Floats use all their digits, so that the order of a sum shows in its bits.
    fn scalar(&mut self, ty: Scalar, has_specials: bool) -> Constant {
        let is_special = has_specials && self.chance(8);
        match ty.is_float() {
            true if is_special => {
                let specials = [0.0, -0.0, 0.0, -0.0, 0.0, -0.0, f64::NAN, f64::INFINITY];
                Constant::float(ty, self.pick(&specials))
            }
            true => Constant::float(ty, self.rng.f64() * 4.0 - 2.0),
            false if is_special => Constant::from_bits(ty, self.rng.u64(..)),
            false => Constant::int(ty, self.rng.i128(if ty.is_signed() { -50 } else { 0 }..100)),
        }
    }
}
