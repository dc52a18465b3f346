//! NumPy's `.npy` files, as the bytes of a job's arguments.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use wavelaunch_core::__private::NpyHeader;

use super::element::Type;
use crate::Result;

pub struct Header {
    pub element: Type,
    /// A complex array has a last axis of 2.
    pub shape: Vec<usize>,
    /// The array as NumPy sees it, without that axis.
    pub stored: NpyHeader,
}

/// Reads the header, checks that all the data follow, and leaves the file at their start.
pub fn open(path: &Path) -> Result<(Header, File)> {
    let (stored, file) = NpyHeader::open(path)?;
    let code = match stored.dtype.code {
        "b1" => "u1",
        "c8" => "f4",
        "c16" => "f8",
        code => code,
    };
    let element = Type::from_numpy(code).ok_or_else(|| format!("a job cannot take {code:?}"))?;
    let mut shape = stored.shape.clone();
    shape.extend(stored.dtype.is_complex().then_some(2));
    Ok((
        Header {
            element,
            shape,
            stored,
        },
        file,
    ))
}

/// Reads `size` bytes of elements, in the order that is asked for and in the host's byte order.
pub fn read(path: &Path, size: usize, column_major: bool, bytes: &mut Vec<u8>) -> Result<()> {
    let (
        Header {
            element,
            shape,
            stored,
        },
        file,
    ) = open(path)?;
    file.take(size as u64).read_to_end(bytes)?;
    stored.to_native(bytes);
    let is_whole = bytes.len() as u64 == element.bytes(&shape);
    if stored.is_column_major != column_major && stored.order_matters() && is_whole {
        // The axes, from the one that is to vary fastest.
        let (mut axes, width) = (stored.shape, stored.dtype.size);
        if !column_major {
            axes.reverse();
        }
        let before = bytes.clone();
        for (mut index, element) in bytes.chunks_mut(width).enumerate() {
            let mut from = 0;
            for side in &axes {
                from = from * side + index % side;
                index /= side;
            }
            element.copy_from_slice(&before[from * width..][..width]);
        }
    }
    Ok(())
}
