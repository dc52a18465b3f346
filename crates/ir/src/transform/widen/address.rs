//! Where in its memory an access lies, as a linear form in bytes.
//!
//! A form is right only modulo some `2^bits`. That is enough if the memory has at most that many
//! bytes, since every access is in bounds: two addresses that are congruent are then equal. So
//! where a memory is known to be small, it does not matter which steps of an offset were taken in 32
//! bits and which in 64.

use std::collections::{BTreeMap, HashMap};

use super::linear::{Form, Forms, Given};
use crate::visit::{access_of, is_atomic};
use crate::{Access, Body, Kernel, Known, Memory, ParamSource, Scalar, WIDEST_ACCESS};

/// The low bits of an address that its alignment is about.
pub(super) const ALIGNMENT_BITS: u32 = WIDEST_ACCESS.ilog2();

/// How one memory's addresses are found.
#[derive(Clone, Copy)]
struct Modulus {
    /// That of its offsets' forms.
    precision: u32,
    /// It has at most `2^bits` bytes.
    bits: u32,
}

/// The addresses in the memories that can take wide accesses.
pub(super) struct Addresses {
    memories: BTreeMap<Memory, Modulus>,
    /// By their precision.
    forms: HashMap<u32, Forms>,
}

impl Addresses {
    /// `is_narrow` promises that each element's index in its buffer is below 2^31.
    pub fn of(
        kernel: &Kernel,
        known: &Known,
        is_narrow: bool,
        params: &[(ParamSource, Scalar)],
        body: &Body,
    ) -> Self {
        let modulus = |access: &Access| {
            let (precision, bits) = match access.memory {
                Memory::Shared(_) => (32, 32),
                Memory::Global(id) if known.aligned.contains(&id) => {
                    let size = kernel.arrays.get(id as usize)?.element.size;
                    match is_narrow && size == access.ty.size() {
                        true => (32, 32 + size.ilog2()),
                        false => (64, 64),
                    }
                }
                _ => return None,
            };
            Some(Modulus { precision, bits })
        };
        let mut found = BTreeMap::<_, Option<Modulus>>::new();
        body.walk(|stmt| {
            if let Some(access) = access_of(stmt) {
                let own = modulus(access).filter(|_| !is_atomic(stmt));
                let all = found.entry(access.memory).or_insert(own);
                *all = (all.zip(own)).map(|(a, b)| if a.bits < b.bits { b } else { a });
            }
        });
        let memories: BTreeMap<_, _> = (found.into_iter())
            .filter_map(|(memory, modulus)| Some((memory, modulus?)))
            .collect();

        let params: Vec<_> = (params.iter())
            .map(|(source, _)| given(kernel, known, *source))
            .collect();
        let mut forms = HashMap::new();
        for &Modulus { precision, .. } in memories.values() {
            (forms.entry(precision)).or_insert_with(|| Forms::of(body, precision, &params));
        }
        Self { memories, forms }
    }

    /// The bytes from the start of its memory, if that can take wide accesses.
    pub fn get(&mut self, access: &Access) -> Option<Form> {
        let Modulus { precision, bits } = *self.memories.get(&access.memory)?;
        let forms = self.forms.get_mut(&precision)?;
        Some(forms.bytes(access.offset, access.ty.size(), bits))
    }
}

/// Offsets and strides count elements. So if those have 12 bytes, aligned ones are multiples of 4.
fn given(kernel: &Kernel, known: &Known, source: ParamSource) -> Given {
    let array = match source {
        ParamSource::Offset { .. } | ParamSource::Stride { .. }
            if let Some(value) = known.constant(source) =>
        {
            return Given::Exactly(value);
        }
        ParamSource::Offset { array } | ParamSource::Stride { array, .. }
            if known.aligned.contains(&array) =>
        {
            &kernel.arrays[array as usize]
        }
        _ => return Given::Zeros(0),
    };
    Given::Zeros(ALIGNMENT_BITS.saturating_sub(array.element.size.trailing_zeros()))
}
