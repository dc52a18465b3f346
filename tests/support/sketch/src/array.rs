//! An array's bytes, and where its view lies in them.

use wavelaunch_ir::{Constant, Layout, Scalar, WIDEST_ACCESS};

/// A scalar, or a struct of them that is laid out as in C.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    /// Each scalar's type, and the byte at which it starts.
    pub fields: Vec<(Scalar, usize)>,
    /// Its bytes, with padding.
    pub size: usize,
}

impl Element {
    /// One with these fields, in order.
    pub fn of(types: &[Scalar]) -> Self {
        let (mut fields, mut end, mut alignment) = (Vec::new(), 0usize, 1);
        for &ty in types {
            let size = ty.size() as usize;
            let start = end.next_multiple_of(size);
            fields.push((ty, start));
            (end, alignment) = (start + size, alignment.max(size));
        }
        let size = end.next_multiple_of(alignment);
        Self { fields, size }
    }

    /// As a kernel declares it.
    pub fn layout(&self) -> Layout {
        Layout {
            size: self.size as u32,
            scalar: (self.fields.len() == 1).then_some(self.fields[0].0),
        }
    }
}

/// How a view lies in its buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    /// It is the whole buffer.
    Dense,
    /// It has gaps, and each row starts on a multiple of the widest access.
    Aligned,
    /// It has a gap of three elements before it, and of one after each row.
    Ragged,
}

/// A view, with the buffer that it lies in. Sizes are in elements.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Array {
    pub element: Element,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    pub offset: usize,
    pub bytes: Vec<u8>,
}

impl Array {
    /// A ragged view of numbers.
    pub fn new(ty: Scalar, shape: &[usize], mut fill: impl FnMut(usize) -> i128) -> Self {
        let number = |place, ty: Scalar| match ty.is_float() {
            true => Constant::float(ty, fill(place) as f64),
            false => Constant::int(ty, fill(place)),
        };
        Self::placed(Element::of(&[ty]), shape, Placement::Ragged, number)
    }

    /// `fill` gives each field of each element, gaps included, from its distance past the first.
    pub fn placed(
        element: Element,
        shape: &[usize],
        placement: Placement,
        mut fill: impl FnMut(usize, Scalar) -> Constant,
    ) -> Self {
        let unit = WIDEST_ACCESS >> element.size.trailing_zeros().min(WIDEST_ACCESS.ilog2());
        let mut strides = vec![1usize; shape.len()];
        for axis in (1..shape.len()).rev() {
            let row = strides[axis] * shape[axis];
            strides[axis - 1] = match placement {
                Placement::Dense => row.max(1),
                Placement::Aligned => row.max(1).next_multiple_of(unit),
                Placement::Ragged => row + 1,
            };
        }
        let offset = match placement {
            Placement::Dense => 0,
            Placement::Aligned => unit,
            Placement::Ragged => 3,
        };
        let mut bytes = vec![0xa5; (offset + strides[0] * shape[0]) * element.size];
        for (place, bytes) in bytes.chunks_mut(element.size).enumerate() {
            for &(ty, start) in &element.fields {
                let bits = fill(place.saturating_sub(offset), ty).bits.to_le_bytes();
                bytes[start..][..ty.size() as usize].copy_from_slice(&bits[..ty.size() as usize]);
            }
        }
        Self {
            element,
            shape: shape.to_vec(),
            strides,
            offset,
            bytes,
        }
    }

    /// The bits of each element of a vector.
    pub fn bits(&self) -> Vec<u64> {
        let elements = self.bytes.chunks(self.element.size).skip(self.offset);
        elements.map(bits_of).collect()
    }

    /// The index of the element that holds this byte of the buffer, if the view has it.
    pub fn index_of(&self, byte: usize) -> Option<Vec<usize>> {
        let mut rest = (byte / self.element.size).checked_sub(self.offset)?;
        let along = |(stride, extent): (&usize, &usize)| {
            let index = rest / stride;
            rest %= stride;
            (index < *extent).then_some(index)
        };
        self.strides.iter().zip(&self.shape).map(along).collect()
    }

    /// Describes the first scalar of the buffer that is not as `expected` has it. All NaNs are
    /// alike, and so are both zeros unless `signed_zeros` is set.
    pub fn difference(&self, expected: &Self, signed_zeros: bool) -> Option<String> {
        let size = self.element.size;
        let mut differing =
            (0..self.bytes.len()).filter(|&at| self.bytes[at] != expected.bytes[at]);
        differing.find_map(|byte| {
            let within = byte % size;
            let field = (self.element.fields.iter().copied())
                .find(|&(ty, start)| (start..start + ty.size() as usize).contains(&within));
            let (ty, start) = field.unwrap_or((Scalar::U8, within));
            let [got, wanted] = [self, expected].map(|array| Constant {
                ty,
                bits: bits_of(&array.bytes[byte - within + start..][..ty.size() as usize]),
            });
            let both = |test: fn(f64) -> bool| {
                ty.is_float() && test(got.as_float()) && test(wanted.as_float())
            };
            if both(f64::is_nan) || (!signed_zeros && both(|number| number == 0.0)) {
                return None;
            }
            let place = match self.index_of(byte) {
                Some(index) => format!("byte {start} of element {index:?}"),
                None => format!("byte {byte}, outside the view,"),
            };
            Some(format!("the {ty} at {place} is {got}, not {wanted}"))
        })
    }
}

fn bits_of(bytes: &[u8]) -> u64 {
    (bytes.iter()).rfold(0, |bits, byte| bits << 8 | u64::from(*byte))
}
