//! An array's elements on the host, with their type known only at run time.

use std::mem::MaybeUninit;

use wavelaunch_ir::{Constant, Scalar};

/// The type of an element, as far as comparing needs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElementType {
    /// In bytes.
    pub size: usize,
    /// Each scalar's offset and type, in the order that they are declared.
    pub scalars: Vec<(usize, Scalar)>,
}

impl ElementType {
    /// An element that is one scalar.
    pub fn scalar(ty: Scalar) -> Self {
        Self {
            size: ty.size() as usize,
            scalars: vec![(0, ty)],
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
        sizes.sum::<usize>() != self.size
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

    /// Every scalar, as its element's index and its number in the element.
    pub(crate) fn positions(&self) -> impl Iterator<Item = (usize, usize)> {
        let count = self.element.scalars.len();
        (0..self.len()).flat_map(move |index| (0..count).map(move |k| (index, k)))
    }

    /// The scalars of one element.
    pub fn scalars(&self, index: usize) -> impl Iterator<Item = Constant> {
        (0..self.element.scalars.len()).map(move |k| self.value(index, k))
    }

    /// An element's scalar number `k`.
    pub fn value(&self, index: usize, k: usize) -> Constant {
        let bytes = self.scalar(index, k).1;
        let bits = match *bytes {
            [a] => a.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            _ => u64::from_ne_bytes(bytes.try_into().unwrap_or_default()),
        };
        Constant::from_bits(self.element.scalars[k].1, bits)
    }

    /// The offset and the bytes of an element's scalar number `k`.
    fn scalar(&self, index: usize, k: usize) -> (usize, &[u8]) {
        let (offset, ty) = self.element.scalars[k];
        let start = index * self.element.size + offset;
        // SAFETY: a scalar is not padding.
        (start, unsafe {
            self.bytes[start..][..ty.size() as usize].assume_init_ref()
        })
    }

    /// Its bytes, if none is padding.
    fn plain(&self) -> Option<&[u8]> {
        // SAFETY: with no padding, every byte is initialised.
        (!self.element.has_padding()).then(|| unsafe { self.bytes.assume_init_ref() })
    }

    /// Whether both are known to have the same bits, which is quick to tell.
    pub fn is_identical(&self, other: &Self) -> bool {
        self.plain().is_some_and(|own| other.plain() == Some(own))
    }

    /// Whether it is known to be all zeros, which is as quick.
    pub fn is_zero(&self) -> bool {
        const ZEROS: [u8; 4096] = [0; 4096];
        let is_zero = |part: &[u8]| *part == ZEROS[..part.len()];
        self.plain()
            .is_some_and(|bytes| bytes.chunks(ZEROS.len()).all(is_zero))
    }

    /// A copy with zero, which is valid for every type, in the scalars that `picks` picks by element
    /// and number; unless that changes none.
    pub fn cleared(&self, picks: impl Fn(usize, usize) -> bool) -> Option<Self> {
        let mut cleared = None;
        for (index, k) in self.positions() {
            let (start, bytes) = self.scalar(index, k);
            if bytes.iter().any(|&byte| byte != 0) && picks(index, k) {
                let copy = cleared.get_or_insert_with(|| self.clone());
                copy.bytes[start..][..bytes.len()].fill(MaybeUninit::new(0));
            }
        }
        cleared
    }

    /// With zeros for the padding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut all = vec![0; self.bytes.len()];
        for (start, bytes) in self.positions().map(|(index, k)| self.scalar(index, k)) {
            all[start..][..bytes.len()].copy_from_slice(bytes);
        }
        all
    }
}
