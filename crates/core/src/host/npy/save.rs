//! Writing an array to a `.npy` file.

use std::path::Path;

use wavelaunch_tune::files::replace_file_with;

use super::element::NpyElement;
use super::header::encode;
use crate::{ArrayRef, Error, Result};

impl<T: NpyElement, const N: usize> ArrayRef<T, N> {
    /// Writes a file that `numpy.load` and [`load_npy`](crate::Array::load_npy) read. It waits and
    /// reports faults as [`to_vec`](Self::to_vec) does. It needs the feature `npy`.
    ///
    /// The file is written beside `path` and then renamed, so after any error a file that was there is
    /// as it was. Unlike `numpy.save`, this adds no `.npy` to the name.
    ///
    /// It writes version 1 of the format, in C order. The host holds one copy of the elements meanwhile.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// # let path = std::env::temp_dir().join(format!("wavelaunch-{}.npy", std::process::id()));
    /// let device = Device::best()?;
    /// let padded = Array::from_fn(&device, [4, 4], |[i, j]| (4 * i + j) as u8)?;
    /// padded.slice((1..3, 1..3)).save_npy(&path)?;
    /// assert_eq!(Array::<u8, 2>::load_npy(&device, &path)?.to_vec()?, [5, 6, 9, 10]);
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    #[track_caller]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let about = |error: Error| error.about(format_args!("cannot save {}", path.display()));
        let header = encode(T::CODE, size_of::<T>(), &self.shape());
        let data = self.to_vec().map_err(about)?;
        // SAFETY: these types have no padding, so every byte is initialised.
        let bytes =
            unsafe { std::slice::from_raw_parts(data.as_ptr().cast(), size_of_val(&*data)) };
        replace_file_with(path, &[&header, bytes]).map_err(|error| about(Error::file(error)))
    }
}
