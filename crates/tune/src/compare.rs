//! Compares an output with what is expected, within a tolerance.

use wavelaunch_ir::{Constant, Scalar};

use crate::Data;

/// A float is right if it is within `absolute + relative * |expected|` of what was expected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The error that any value may have.
    pub absolute: f64,
    /// The further error, as a share of the expected value.
    pub relative: f64,
}

impl From<(f64, f64)> for Tolerance {
    fn from((absolute, relative): (f64, f64)) -> Self {
        Self { absolute, relative }
    }
}

/// Compares outputs with one that is expected.
pub(crate) struct Comparison<'a> {
    expected: &'a Data,
    /// For each scalar of an element.
    tolerances: Vec<Tolerance>,
}

impl<'a> Comparison<'a> {
    /// With no tolerance, each type of float gets its usual one.
    pub fn new(expected: &'a Data, tolerance: Option<Tolerance>) -> Self {
        let scalars = 0..expected.element.scalars.len();
        let tolerances = scalars
            .map(|k| tolerance.unwrap_or_else(|| usual(expected, k)))
            .collect();
        Self {
            expected,
            tolerances,
        }
    }

    /// Whether an element's scalar number `k` is right.
    pub fn agrees_at(&self, found: &Data, index: usize, k: usize) -> bool {
        let expected = self.expected.value(index, k);
        is_close(found.value(index, k), expected, &self.tolerances[k])
    }

    /// What is wrong with an output, if anything.
    pub fn objection(&self, found: &Data) -> Option<String> {
        if found.is_identical(self.expected) {
            return None;
        }
        let is_wrong = |&(index, k): &_| !self.agrees_at(found, index, k);
        let (index, k) = found.positions().find(is_wrong)?;
        let show = |scalar: Constant| match scalar.ty {
            Scalar::F64 => format!("{:?}", scalar.as_float()),
            ty if ty.is_float() => format!("{:?}", scalar.as_float() as f32),
            _ => scalar.as_int().to_string(),
        };
        let [found, expected] = [found, self.expected].map(|data| show(data.value(index, k)));
        Some(format!(
            "has {found} at element {index}, where {expected} is expected"
        ))
    }
}

fn is_close(found: Constant, expected: Constant, tolerance: &Tolerance) -> bool {
    if found.bits == expected.bits || !expected.ty.is_float() {
        return found.bits == expected.bits;
    }
    let (found, expected) = (found.as_float(), expected.as_float());
    match expected.is_finite() {
        true => {
            (found - expected).abs() <= tolerance.absolute + tolerance.relative * expected.abs()
        }
        false => found.is_nan() && expected.is_nan(),
    }
}

/// Allows for sums in another order. Where terms cancel, the error is relative to the size of a usual
/// value rather than to the result.
fn usual(expected: &Data, k: usize) -> Tolerance {
    const SAMPLE: usize = 1021;
    let relative = match expected.element.scalars[k].1 {
        Scalar::F16 => 1e-2,
        Scalar::F32 => 1e-4,
        Scalar::F64 => 1e-9,
        _ => return (0.0, 0.0).into(),
    };
    let indices = (0..expected.len()).step_by((expected.len() / SAMPLE) | 1);
    let sizes = indices.map(|index| expected.value(index, k).as_float().abs());
    let mut sizes: Vec<f64> = sizes.filter(|size| size.is_normal()).collect();
    sizes.sort_by(f64::total_cmp);
    // Any share of the elements may hold one huge value that means "none", so the largest is left out.
    let largest = sizes.last().copied();
    sizes.retain(|size| Some(*size) != largest);
    let size = sizes.get(sizes.len() / 4).copied().unwrap_or(0.0);
    Tolerance {
        absolute: relative * size,
        relative,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ElementType;

    fn objection(found: &[f32], expected: &[f32], tolerance: Option<Tolerance>) -> Option<String> {
        let [found, expected] = [found, expected].map(|values| {
            let bytes: Vec<u8> = values.iter().flat_map(|x| x.to_ne_bytes()).collect();
            Data::from_bytes(ElementType::scalar(Scalar::F32), &bytes)
        });
        Comparison::new(&expected, tolerance).objection(&found)
    }

    #[test]
    fn floats_may_be_rounded_otherwise_but_not_be_wrong() {
        let expected = [100.0f32, 0.0, 1e30, f32::NAN, f32::INFINITY];
        assert_eq!(
            objection(
                &[100.001, 1e-5, 1e30, -f32::NAN, f32::INFINITY],
                &expected,
                None
            ),
            None
        );
        for (index, wrong) in [(0, 101.0), (0, f32::NAN), (1, 0.1), (3, 0.0), (4, f32::MAX)] {
            let mut found = expected;
            found[index] = wrong;
            let objection = objection(&found, &expected, None).unwrap();
            assert!(
                objection.contains(&format!("element {index}")),
                "{objection}"
            );
        }
        assert!(objection(&[2e-20f32], &[1e-20], None).is_some());
    }

    #[test]
    fn a_value_that_means_none_does_not_widen_the_tolerance() {
        let mut expected = [f32::MAX; 20];
        expected[0] = 1.0;
        let mut found = expected;
        found[0] = -777.0;
        assert!(objection(&found, &expected, None).is_some());
    }

    #[test]
    fn a_tolerance_applies_to_the_floats_of_a_struct_only() {
        let loose = Some(Tolerance {
            absolute: 2.0,
            relative: 0.0,
        });
        let pair = |a: u8, b: f64| {
            let scalars = vec![(8, Scalar::U8), (0, Scalar::F64)];
            let bytes = [b.to_ne_bytes(), [a; 8]].concat();
            Data::from_bytes(ElementType { size: 16, scalars }, &bytes)
        };
        let expected = pair(1, 3.0);
        let comparison = Comparison::new(&expected, loose);
        assert_eq!(comparison.objection(&pair(1, 2.0)), None);
        assert!(comparison.objection(&pair(2, 3.0)).is_some());
    }
}
