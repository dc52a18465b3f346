//! An array's elements on the host, with their type known only at run time.

use std::mem::MaybeUninit;

use wavelaunch_core::Element;
use wavelaunch_ir::{Constant, Scalar};
use wavelaunch_lower::Type;

/// How an element lies in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub size: usize,
    /// Each scalar's offset and type, in the order that they are declared.
    pub scalars: Vec<(usize, Scalar)>,
}

impl Layout {
    pub fn of<T: Element>() -> Self {
        Self::new(&T::describe())
    }

    pub fn new(ty: &Type) -> Self {
        fn flatten(ty: &Type, offset: usize, scalars: &mut Vec<(usize, Scalar)>) {
            match ty {
                Type::Scalar(scalar) => scalars.push((offset, *scalar)),
                Type::Struct { fields, .. } => fields
                    .iter()
                    .for_each(|field| flatten(&field.ty, offset + field.offset as usize, scalars)),
                Type::Array { element, len } => (0..*len)
                    .for_each(|k| flatten(element, offset + k * element.size() as usize, scalars)),
                Type::Option(_) => {}
            }
        }
        let mut scalars = Vec::new();
        flatten(ty, 0, &mut scalars);
        Self {
            size: ty.size() as usize,
            scalars,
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
        self.scalars
            .iter()
            .map(|(_, ty)| ty.size() as usize)
            .sum::<usize>()
            != self.size
    }
}

/// Elements in row-major order. Only their padding may be uninitialised.
#[derive(Clone)]
pub(crate) struct Data {
    pub layout: Layout,
    bytes: Vec<MaybeUninit<u8>>,
}

impl Data {
    pub fn of<T: Element>(values: &[T]) -> Self {
        // SAFETY: any memory can be seen as bytes that may be uninitialised.
        let bytes =
            unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        Self {
            layout: Layout::of::<T>(),
            bytes: bytes.to_vec(),
        }
    }

    pub fn from_bytes(layout: Layout, bytes: &[u8]) -> Self {
        Self {
            layout,
            ..Self::of(bytes)
        }
    }

    /// # Safety
    /// The bytes of every scalar are initialised.
    pub unsafe fn from_raw(layout: Layout, bytes: Vec<MaybeUninit<u8>>) -> Self {
        Self { layout, bytes }
    }

    pub fn raw(&self) -> &[MaybeUninit<u8>] {
        &self.bytes
    }

    pub fn len(&self) -> usize {
        self.bytes.len().checked_div(self.layout.size).unwrap_or(0)
    }

    /// The scalars of one element.
    pub fn scalars(&self, index: usize) -> impl Iterator<Item = Constant> {
        (0..self.layout.scalars.len()).map(move |k| self.value(index, k))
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
        Constant::from_bits(self.layout.scalars[k].1, bits)
    }

    /// The place and the bytes of an element's scalar number `k`.
    fn scalar(&self, index: usize, k: usize) -> (usize, &[u8]) {
        let (offset, ty) = self.layout.scalars[k];
        let start = index * self.layout.size + offset;
        // SAFETY: a scalar is not padding.
        (start, unsafe {
            self.bytes[start..][..ty.size() as usize].assume_init_ref()
        })
    }

    /// Its bytes, if none is padding.
    fn plain(&self) -> Option<&[u8]> {
        // SAFETY: with no padding, every byte is initialised.
        (!self.layout.has_padding()).then(|| unsafe { self.bytes.assume_init_ref() })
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
        for index in 0..self.len() {
            for k in 0..self.layout.scalars.len() {
                let (start, bytes) = self.scalar(index, k);
                if bytes.iter().any(|&byte| byte != 0) && picks(index, k) {
                    let copy = cleared.get_or_insert_with(|| self.clone());
                    copy.bytes[start..][..bytes.len()].fill(MaybeUninit::new(0));
                }
            }
        }
        cleared
    }

    /// With zeros for the padding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut all = vec![0; self.bytes.len()];
        for index in 0..self.len() {
            for k in 0..self.layout.scalars.len() {
                let (start, bytes) = self.scalar(index, k);
                all[start..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        all
    }

    /// As values of a type with this layout.
    pub fn to_vec<T: Element>(&self) -> Vec<T> {
        let mut words = Vec::new();
        let element = |index| {
            words.clear();
            words.extend(self.scalars(index).map(|scalar| scalar.bits));
            wavelaunch_core::tuner::element(&words)
        };
        (0..self.len()).map(element).collect()
    }
}
