//! An array's elements on the host, with their type known only at run time.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;
use wavelaunch_ir::{Constant, Scalar};

/// The type of an element, as far as comparing needs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElementType {
    /// In bytes.
    pub size: usize,
    /// Each scalar's offset and type, in the order that they are declared.
    pub scalars: SmallVec<[(usize, Scalar); 1]>,
    /// The variants of its enums with fields. Those of an inner enum follow the one that holds it.
    pub variants: Vec<Variant>,
}

/// Scalars that an element has only while a discriminant says so. They read as zeros otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The number of the scalar that holds the discriminant.
    pub tag: usize,
    /// What that holds for this variant.
    pub discriminant: u64,
    /// The numbers of its own scalars.
    pub scalars: Range<usize>,
    /// The bytes of the whole enum.
    pub size: usize,
}

impl ElementType {
    /// An element that is one scalar.
    #[inline]
    pub fn scalar(ty: Scalar) -> Self {
        Self {
            size: ty.size() as usize,
            scalars: SmallVec::from_buf([(0, ty)]),
            variants: Vec::new(),
        }
    }

    /// Such as `f32`, or `(f32, u8)`.
    pub fn name(&self) -> String {
        let names: Vec<String> = self.scalars.iter().map(|(_, ty)| ty.to_string()).collect();
        match &names[..] {
            [only] => only.clone(),
            all => format!("({})", all.join(", ")),
        }
    }

    fn has_padding(&self) -> bool {
        let sizes = self.scalars.iter().map(|(_, ty)| ty.size() as usize);
        sizes.sum::<usize>() != self.size || !self.variants.is_empty()
    }

    /// The bytes of scalar number `k`, if this element has it.
    ///
    /// # Safety
    /// Only the element's padding is uninitialised.
    #[inline(always)]
    unsafe fn bytes_of<'a>(&self, element: &'a [MaybeUninit<u8>], k: usize) -> Option<&'a [u8]> {
        let bytes = |k: usize| {
            let (offset, ty) = self.scalars[k];
            // SAFETY: a scalar is not padding once the variants that hold it have been seen to be there.
            unsafe { element[offset..][..ty.size() as usize].assume_init_ref() }
        };
        let mut holders = self.variants.iter().filter(|it| it.scalars.contains(&k));
        let is_there = holders.all(|it| decode(Scalar::U64, bytes(it.tag)).bits == it.discriminant);
        is_there.then(|| bytes(k))
    }
}

/// Elements in row-major order. Only their padding may be uninitialised.
#[derive(Clone)]
pub struct Data {
    /// The type of each.
    pub element: ElementType,
    bytes: Vec<MaybeUninit<u8>>,
}

impl Data {
    /// A copy of these bytes.
    pub fn from_bytes(element: ElementType, bytes: &[u8]) -> Self {
        let bytes = bytes.iter().copied().map(MaybeUninit::new).collect();
        Self { element, bytes }
    }

    /// Takes over memory that a device has filled.
    ///
    /// # Safety
    /// The bytes of every scalar are initialised.
    pub unsafe fn from_raw(element: ElementType, bytes: Vec<MaybeUninit<u8>>) -> Self {
        Self { element, bytes }
    }

    /// Its bytes, with any padding.
    pub fn raw(&self) -> &[MaybeUninit<u8>] {
        &self.bytes
    }

    /// The number of elements.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.bytes.len().checked_div(self.element.size).unwrap_or(0)
    }

    /// The numbers of an element's scalars.
    pub(crate) fn columns(&self) -> Range<usize> {
        0..self.element.scalars.len()
    }

    /// Scalar number `k` of each element.
    pub(crate) fn column(&self, k: usize) -> impl Iterator<Item = Constant> {
        let ty = self.element.scalars[k].1;
        self.bytes
            .chunks_exact(self.element.size)
            .map(move |element| {
                // SAFETY: only padding is uninitialised.
                decode(
                    ty,
                    unsafe { self.element.bytes_of(element, k) }.unwrap_or(&[0]),
                )
            })
    }

    /// Every scalar, a column at a time.
    pub(crate) fn values(&self) -> impl Iterator<Item = Constant> {
        self.columns().flat_map(|k| self.column(k))
    }

    /// Likewise, as floats.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.values().map(number)
    }

    /// The scalars of one element.
    pub fn scalars(&self, index: usize) -> impl Iterator<Item = Constant> {
        (0..self.element.scalars.len()).map(move |k| self.value(index, k))
    }

    /// An element's scalar number `k`.
    pub fn value(&self, index: usize, k: usize) -> Constant {
        decode(
            self.element.scalars[k].1,
            self.scalar(index, k).unwrap_or(&[0]),
        )
    }

    /// Replaces an element's scalar number `k`, if it has one. A new variant's fields are zeros.
    pub(crate) fn set(&mut self, index: usize, k: usize, bits: u64) {
        if self.scalar(index, k).is_none() {
            return;
        }
        let (offset, ty) = self.element.scalars[k];
        let to = &mut self.bytes[index * self.element.size + offset..];
        if let Some(variant) = self.element.variants.iter().find(|it| it.tag == k) {
            to[..variant.size].fill(MaybeUninit::new(0));
        }
        let to = &mut to[..ty.size() as usize];
        match to.len() {
            1 => to.write_copy_of_slice(&[bits as u8]),
            2 => to.write_copy_of_slice(&(bits as u16).to_ne_bytes()),
            4 => to.write_copy_of_slice(&(bits as u32).to_ne_bytes()),
            _ => to.write_copy_of_slice(&bits.to_ne_bytes()),
        };
    }

    /// One element that holds the sum of each scalar.
    pub(crate) fn total(&self) -> Self {
        let mut total = Self::from_bytes(self.element.clone(), &vec![0; self.element.size]);
        for (k, &(_, ty)) in self.element.scalars.iter().enumerate() {
            let bits = match ty.is_float() {
                true => Constant::float(ty, self.column(k).map(number).sum()).bits,
                false => (self.column(k)).fold(0, |sum: u64, term| sum.wrapping_add(term.bits)),
            };
            total.set(0, k, bits);
        }
        total
    }

    /// The bytes of an element's scalar number `k`, if it has one.
    fn scalar(&self, index: usize, k: usize) -> Option<&[u8]> {
        let element = &self.bytes[index * self.element.size..];
        // SAFETY: only padding is uninitialised.
        unsafe { self.element.bytes_of(element, k) }
    }

    /// Its bytes, if none is padding.
    fn plain(&self) -> Option<&[u8]> {
        // SAFETY: with no padding, every byte is initialised.
        (!self.element.has_padding()).then(|| unsafe { self.bytes.assume_init_ref() })
    }

    /// Whether both have the same bits in every scalar.
    pub fn is_identical(&self, other: &Self) -> bool {
        match self.plain() {
            Some(own) => other.plain() == Some(own),
            None => self.values().eq(other.values()),
        }
    }

    /// Whether every scalar is zero, of either sign.
    pub fn is_zero(&self) -> bool {
        self.values().all(|value| number(value) == 0.0)
    }

    /// With zeros for the padding.
    pub fn to_bytes(&self) -> Vec<u8> {
        if let Some(bytes) = self.plain() {
            return bytes.to_vec();
        }
        let mut all = vec![0; self.bytes.len()];
        for index in 0..self.len() {
            for (k, (offset, _)) in self.element.scalars.iter().enumerate() {
                let bytes = self.scalar(index, k).unwrap_or_default();
                all[index * self.element.size + offset..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        all
    }
}

#[inline(always)]
fn decode(ty: Scalar, bytes: &[u8]) -> Constant {
    let bits = match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_ne_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
        _ => u64::from_ne_bytes(bytes.try_into().unwrap_or_default()),
    };
    Constant { ty, bits }
}

/// A scalar of any type as a float. It is called for each element of large arrays.
#[inline(always)]
pub(crate) fn number(scalar: Constant) -> f64 {
    match scalar.ty {
        Scalar::F32 => f32::from_bits(scalar.bits as u32).into(),
        Scalar::F64 => f64::from_bits(scalar.bits),
        Scalar::F16 | Scalar::BF16 => scalar.as_float(),
        _ => scalar.as_int() as f64,
    }
}
