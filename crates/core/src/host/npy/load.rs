//! Reading an array from a `.npy` file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::element::NpyElement;
use super::header::{Dtype, Header};
use crate::host::range::{flatten, indices};
use crate::{Array, Device, Error, Result};

impl<T: NpyElement, const N: usize> Array<T, N> {
    /// The array in a file that `numpy.save` wrote. It needs the feature `npy`.
    ///
    /// The file may be in C or Fortran order, and in either byte order: each index gives the element
    /// that it gives in NumPy. Nothing is converted, so it is an error if the file's type is not `T` or
    /// it does not have `N` axes. A scalar, which has no axes, loads with the shape `[1]`.
    ///
    /// It reads versions 1 to 3 of the format, and an axis may be empty. It refuses `.npz` archives,
    /// pickles, records, strings, dates, and files that are cut short. The host holds one copy of the
    /// elements meanwhile, or two for a file in Fortran order.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// # let path = std::env::temp_dir().join(format!("wavelaunch-{}.npy", std::process::id()));
    /// let device = Device::best()?;
    /// Array::full(&device, [2, 3], 0.5f32)?.save_npy(&path)?;
    ///
    /// let image = Array::<f32, 2>::load_npy(&device, &path)?;
    /// assert_eq!((image.shape(), image.read([1, 2])?), ([2, 3], 0.5));
    /// assert!(Array::<f64, 2>::load_npy(&device, &path).is_err());
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    #[track_caller]
    pub fn load_npy(device: &Device, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let about = |error: Error| error.about(format_args!("cannot load {}", path.display()));
        load(device, path).map_err(about)
    }
}

#[track_caller]
fn load<T: NpyElement, const N: usize>(device: &Device, path: &Path) -> Result<Array<T, N>> {
    let (header, file) = Header::open(path).map_err(Error::file)?;
    check_type::<T>(header.dtype)?;
    let shape = shape_of::<N>(&header)?;
    let mut array = Array::zeros(device, shape)?;
    let mut data = array.room_on_host()?;
    read_elements(&header, file, array.len(), &mut data)?;
    if header.is_column_major && header.order_matters() {
        // Column-major order is the row-major order of the reversed axes.
        let reversed = |mut axes: [usize; N]| {
            axes.reverse();
            axes
        };
        let stored = std::mem::replace(&mut data, array.room_on_host()?);
        data.extend(indices(shape).map(|index| stored[flatten(reversed(index), reversed(shape))]));
    }
    array.copy_from_slice(&data)?;
    Ok(array)
}

fn check_type<T: NpyElement>(found: Dtype) -> Result<()> {
    if found.code == T::CODE {
        return Ok(());
    }
    let wanted = Dtype::of(T::CODE).map_or(T::CODE, |wanted| wanted.name);
    Err(Error::invalid(format!(
        "it holds {}, but the array holds `{}`; load it as `{}`, or convert it in NumPy with \
         `astype('{wanted}')`",
        found.name,
        std::any::type_name::<T>(),
        found.rust,
    )))
}

fn shape_of<const N: usize>(header: &Header) -> Result<[usize; N]> {
    let found = &header.shape[..];
    let shape = if found.is_empty() { &[1] } else { found };
    shape.try_into().map_err(|_| {
        Error::invalid(format!(
            "it has rank {}, with the shape {found:?}, but the array has rank {N}; change the \
             array's rank, or `reshape` it in NumPy",
            found.len()
        ))
    })
}

/// Fills `data` with the file's next `len` elements.
fn read_elements<T: NpyElement>(
    header: &Header,
    mut file: File,
    len: usize,
    data: &mut Vec<T>,
) -> Result<()> {
    data.clear();
    let room = &mut data.spare_capacity_mut()[..len];
    // SAFETY: the bytes are those of `room`, and are initialised before the slice is made.
    let bytes = unsafe {
        room.as_mut_ptr().write_bytes(0, len);
        std::slice::from_raw_parts_mut(room.as_mut_ptr().cast::<u8>(), size_of_val(room))
    };
    file.read_exact(bytes).map_err(Error::file)?;
    header.to_native(bytes);
    if T::CODE == "b1" {
        // To NumPy any byte but 0 is true, and a `view(bool)` of other data has such bytes.
        bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
    }
    // SAFETY: each `bool` is now 0 or 1, and any bytes are valid for the other types.
    unsafe { data.set_len(len) };
    Ok(())
}
