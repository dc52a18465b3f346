//! An `Option<&Array>` parameter: a flag, and an array that is empty where there is none.

use wavelaunch_lower::Param;

use super::arguments::{Arg, Arguments, ByValue, Collect, Pointee, shared_param};
use crate::cpu::chunk::{Context, Reader};
use crate::cpu::header::Header;
use crate::{Array, ArrayRef, Element};

// SAFETY: it adds a flag and one array, as `param` describes.
unsafe impl<T, const N: usize> Collect for Option<&ArrayRef<T, N>> {
    #[inline]
    unsafe fn collect(&self, arguments: &mut Arguments) {
        // SAFETY: the caller's promise.
        unsafe {
            self.is_some().collect(arguments);
            match self {
                Some(array) => array.collect(arguments),
                None => arguments.push_absent(),
            }
        }
    }
}

// SAFETY: as for an `ArrayRef`.
unsafe impl<T, const N: usize> Collect for Option<&Array<T, N>> {
    #[inline]
    unsafe fn collect(&self, arguments: &mut Arguments) {
        // SAFETY: the caller's promise.
        unsafe { self.map(|array| &**array).collect(arguments) }
    }
}

// SAFETY: it is a flag and one read-only array throughout.
unsafe impl<T: Element, const N: usize> Arg for Option<&Array<T, N>> {
    type Host = Self;
    type Raw = (bool, Header<N>);
    type Held = Pointee<Array<T, N>>;

    fn param(_: bool) -> Param {
        Param::Optional(Box::new(shared_param::<Array<T, N>>()))
    }

    #[inline(always)]
    fn raw(reader: &mut Reader<'_>) -> Self::Raw {
        (bool::raw(reader), Array::<T, N>::raw(reader))
    }

    #[inline(always)]
    unsafe fn build((is_some, header): Self::Raw, held: *mut Self::Held, context: Context) -> Self {
        // SAFETY: the caller's promise.
        is_some.then_some(&*unsafe { Pointee::build(header, held, context.read_only()) })
    }
}

// SAFETY: `Lent` is what the host passes for it, borrowed for as long as the launch lives.
unsafe impl<T: Element, const N: usize> ByValue for Option<&Array<T, N>> {
    type Lent<'lent> = Option<&'lent ArrayRef<T, N>>;
}
