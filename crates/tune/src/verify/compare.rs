//! Compares an output with what is expected, within a tolerance.

use serde::{Deserialize, Serialize};
use wavelaunch_ir::{Constant, Scalar};

use super::Deviation;
use crate::Data;
use crate::data::number;

/// A float is right if it is within `absolute + relative * |expected|` of what was expected. A part
/// that is not given has the usual value for the float's type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tolerance {
    /// The error that any value may have.
    pub absolute: Option<f64>,
    /// The further error, as a share of the expected value.
    pub relative: Option<f64>,
}

impl Tolerance {
    pub(super) const EXACT: Self = Self {
        absolute: Some(0.0),
        relative: Some(0.0),
    };

    /// With the parts that are not given as they would be if `expected` had the type `coarse`.
    #[must_use]
    pub fn or_usual_for(self, coarse: Scalar, expected: &Data) -> Self {
        let [absolute, relative] = usual(expected, 0, coarse);
        Self {
            absolute: self.absolute.or(Some(absolute)),
            relative: self.relative.or(Some(relative)),
        }
    }
}

/// Compares outputs with one that is expected.
pub(super) struct Comparison<'a> {
    pub expected: &'a Data,
    /// The absolute and the relative tolerance, for each scalar of an element.
    tolerances: Vec<[f64; 2]>,
}

/// What is wrong with an output.
#[derive(Debug)]
pub(super) struct Mismatch {
    /// The first wrong element.
    pub index: usize,
    /// The number of its first wrong scalar.
    pub k: usize,
    pub found: String,
    pub expected: String,
    pub deviation: Deviation,
}

impl<'a> Comparison<'a> {
    pub fn new(expected: &'a Data, given: Tolerance) -> Self {
        let tolerance = |k| {
            let [absolute, relative] = usual(expected, k, expected.element.scalars[k].1);
            [
                given.absolute.unwrap_or(absolute),
                given.relative.unwrap_or(relative),
            ]
        };
        Self {
            expected,
            tolerances: expected.columns().map(tolerance).collect(),
        }
    }

    /// Whether `found` is right, as an element's scalar number `k`.
    #[inline(always)]
    pub fn agrees(&self, found: Constant, expected: Constant, k: usize) -> bool {
        if found.bits == expected.bits || !expected.ty.is_float() {
            return found.bits == expected.bits;
        }
        let (found, expected) = (number(found), number(expected));
        let [absolute, relative] = self.tolerances[k];
        match expected.is_finite() {
            true => (found - expected).abs() <= absolute + relative * expected.abs(),
            false => found.is_nan() && expected.is_nan(),
        }
    }

    /// The largest difference of an output that is right.
    pub fn difference(&self, output: &Data) -> Result<f64, Mismatch> {
        if output.is_identical(self.expected) {
            return Ok(0.0);
        }
        let (mut largest, mut first, mut deviation) = (0.0f64, None, Deviation::default());
        for k in output.columns() {
            for (index, (found, expected)) in
                output.column(k).zip(self.expected.column(k)).enumerate()
            {
                if self.agrees(found, expected, k) {
                    // `max` passes over the NaN that two infinities give.
                    largest = largest.max((number(found) - number(expected)).abs());
                } else {
                    first = Some(first.map_or((index, k), |first| (index, k).min(first)));
                    let [absolute, relative] = self.tolerances[k];
                    let tolerance = absolute + relative * number(found).abs();
                    deviation.add(
                        index * output.columns().len() + k,
                        found,
                        expected,
                        tolerance,
                    );
                }
            }
        }
        let Some((index, k)) = first else {
            return Ok(largest.min(f64::MAX));
        };
        let [found, expected] = [output, self.expected].map(|data| show(data.value(index, k)));
        Err(Mismatch {
            index,
            k,
            found,
            expected,
            deviation,
        })
    }
}

fn show(scalar: Constant) -> String {
    match scalar.ty {
        Scalar::F64 => format!("{:?}", scalar.as_float()),
        ty if ty.is_float() => format!("{:?}", scalar.as_float() as f32),
        _ => scalar.as_int().to_string(),
    }
}

/// Allows for sums in another order. Where terms cancel, the error is relative to the size of a usual
/// value rather than to the result.
fn usual(expected: &Data, k: usize, ty: Scalar) -> [f64; 2] {
    const SAMPLE: usize = 1021;
    let relative = match ty {
        Scalar::BF16 => 8e-2,
        Scalar::F16 => 1e-2,
        Scalar::F32 => 1e-4,
        Scalar::F64 => 1e-9,
        _ => return [0.0; 2],
    };
    let indices = (0..expected.len()).step_by((expected.len() / SAMPLE) | 1);
    let sizes = indices.map(|index| expected.value(index, k).as_float().abs());
    let mut sizes: Vec<f64> = sizes.filter(|size| size.is_normal()).collect();
    sizes.sort_by(f64::total_cmp);
    // Any share of the elements may hold one huge value that means "none", so the largest is left out.
    let largest = sizes.last().copied();
    sizes.retain(|size| Some(*size) != largest);
    let size = sizes.get(sizes.len() / 4).copied().unwrap_or(0.0);
    [relative * size, relative]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ElementType;

    fn compare(found: &[f32], expected: &[f32], tolerance: Tolerance) -> Result<f64, Mismatch> {
        let [found, expected] = [found, expected].map(|values| {
            let bytes: Vec<u8> = values.iter().flat_map(|x| x.to_ne_bytes()).collect();
            Data::from_bytes(ElementType::scalar(Scalar::F32), &bytes)
        });
        Comparison::new(&expected, tolerance).difference(&found)
    }

    fn usually(found: &[f32], expected: &[f32]) -> Result<f64, Mismatch> {
        compare(found, expected, Tolerance::default())
    }

    #[test]
    fn floats_may_be_rounded_otherwise_but_not_be_wrong() {
        let expected = [100.0f32, 0.0, 1e30, f32::NAN, f32::INFINITY];
        let near = [100.0 + 1.0 / 128.0, 1e-5, 1e30, -f32::NAN, f32::INFINITY];
        assert_eq!(usually(&near, &expected).unwrap(), 1.0 / 128.0);
        for (index, wrong) in [(0, 101.0), (0, f32::NAN), (1, 0.1), (3, 0.0), (4, f32::MAX)] {
            let mut found = expected;
            found[index] = wrong;
            assert_eq!(usually(&found, &expected).unwrap_err().index, index);
        }
        assert!(usually(&[2e-20f32], &[1e-20]).is_err());
    }

    #[test]
    fn a_value_that_means_none_does_not_widen_the_tolerance() {
        let mut expected = [f32::MAX; 20];
        expected[0] = 1.0;
        let mut found = expected;
        found[0] = -777.0;
        assert!(usually(&found, &expected).is_err());
    }

    #[test]
    fn a_tolerance_applies_to_the_floats_of_a_struct_only() {
        let loose = Tolerance {
            absolute: Some(2.0),
            relative: None,
        };
        let pair = |a: u8, b: f64| {
            let scalars = vec![(8, Scalar::U8), (0, Scalar::F64)].into();
            let bytes = [b.to_ne_bytes(), [a; 8]].concat();
            Data::from_bytes(
                ElementType {
                    size: 16,
                    scalars,
                    variants: Vec::new(),
                },
                &bytes,
            )
        };
        let expected = pair(1, 3.0);
        let comparison = Comparison::new(&expected, loose);
        assert_eq!(comparison.difference(&pair(1, 2.0)).unwrap(), 1.0);
        assert!(comparison.difference(&pair(2, 3.0)).is_err());
    }

    #[test]
    fn outputs_that_agree_but_for_rounding_are_one_camp() {
        let deviation = |found: [f32; 4]| {
            usually(&found, &[1.0, 2.0, 0.0, 0.0])
                .unwrap_err()
                .deviation
        };
        let outputs = [
            [1.0, 2.0, 3.0, 4.0],
            [1.0, 2.0, 4.0, 3.0],
            [1.000_01, 2.0, 3.000_1, 3.999_9],
            [1.0, 2.0, 3.0, 0.0],
            [1.0, 2.0, 3.0, f32::NAN],
        ];
        let mut camps = Deviation::camps(outputs.map(deviation).into_iter().zip(0..).collect());
        camps.iter_mut().for_each(|camp| camp.sort());
        camps.sort();
        assert_eq!(camps, [vec![0, 2], vec![1], vec![3], vec![4]]);
    }
}
