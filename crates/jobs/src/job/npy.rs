//! NumPy's `.npy` files, versions 1 to 3, in either byte order and either order of axes.
//!
//! The `npyz` crate refuses headers that NumPy reads, such as the shape `(2L, 3L)` and the type `=f4`,
//! and has no limit on a header's length or a shape's size.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use super::element::Type;
use crate::Result;

const HEADER_BYTES: usize = 1 << 20;

pub struct Header {
    pub element: Type,
    /// A complex array has a last axis of 2.
    pub shape: Vec<usize>,
    is_complex: bool,
    is_swapped: bool,
    pub is_column_major: bool,
}

impl Header {
    /// The array's own axes, without that of a complex number's parts.
    pub fn axes(&self) -> &[usize] {
        &self.shape[..self.shape.len() - usize::from(self.is_complex)]
    }

    /// Whether row-major and column-major order are two different ones for this shape.
    pub fn order_matters(&self) -> bool {
        self.axes().iter().filter(|&&side| side > 1).count() > 1
    }
}

/// Reads the header, checks that all the data follow, and leaves the file at their start.
pub fn open(path: &Path) -> Result<(Header, File)> {
    let mut file = File::open(path)?;
    let mut start = [0; 8];
    let is_npy = file.read_exact(&mut start).is_ok() && start.starts_with(b"\x93NUMPY");
    if !is_npy || !(1..=3).contains(&start[6]) {
        return Err("this is not a .npy file; write one array with `numpy.save`".into());
    }
    let mut length = [0; 4];
    let cut = |_| "its header is cut short";
    (file.read_exact(&mut length[..if start[6] == 1 { 2 } else { 4 }])).map_err(cut)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > HEADER_BYTES {
        return Err(
            format!("its header has {length} bytes, and the limit is {HEADER_BYTES}").into(),
        );
    }
    let mut text = vec![0; length];
    file.read_exact(&mut text).map_err(cut)?;
    let header = parse(&String::from_utf8_lossy(&text))?;
    let start = file.stream_position()?;
    let found = file.metadata()?.len().saturating_sub(start);
    let wanted = header.element.bytes(&header.shape);
    if found < wanted {
        let shape = &header.shape;
        return Err(format!("its shape {shape:?} needs {wanted} bytes, and it has {found}").into());
    }
    Ok((header, file))
}

fn parse(text: &str) -> Result<Header> {
    let text = text.replace('"', "'").replace(char::is_whitespace, "");
    let field = |start: &str, end: char| Some(text.split_once(start)?.1.split_once(end)?.0);
    let descr = field("'descr':'", '\'').unwrap_or("a record");
    let (code, is_complex) = match descr.trim_start_matches(['<', '>', '|', '=']) {
        "b1" => ("u1", false),
        "c8" => ("f4", true),
        "c16" => ("f8", true),
        code => (code, false),
    };
    let element = Type::from_numpy(code).ok_or_else(|| {
        format!("its elements are {descr:?}; save bools, integers, floats or complex numbers")
    })?;
    let sides = field("'shape':(", ')').ok_or("its header has no shape")?;
    let side = |side: &str| side.trim_end_matches('L').parse();
    let shape: Result<Vec<usize>, _> = sides.split_terminator(',').take(65).map(side).collect();
    let shape = shape.ok().filter(|shape| shape.len() <= 64);
    let mut shape = shape.ok_or("its header's shape is not up to 64 whole numbers")?;
    shape.extend(is_complex.then_some(2));
    let is_big = cfg!(target_endian = "big");
    let other_order = if is_big { '<' } else { '>' };
    Ok(Header {
        element,
        shape,
        is_complex,
        is_swapped: descr.starts_with(other_order),
        is_column_major: text.contains("'fortran_order':True"),
    })
}

/// Reads `size` bytes of elements, in the order that is asked for and in the host's byte order.
pub fn read(path: &Path, size: usize, column_major: bool, bytes: &mut Vec<u8>) -> Result<()> {
    let (header, file) = open(path)?;
    file.take(size as u64).read_to_end(bytes)?;
    let width = header.element.size();
    if header.is_swapped {
        bytes.chunks_mut(width).for_each(<[u8]>::reverse);
    }
    let is_whole = bytes.len() as u64 == header.element.bytes(&header.shape);
    if header.is_column_major != column_major && header.order_matters() && is_whole {
        // The axes, from the one that is to vary fastest.
        let mut axes = header.axes().to_vec();
        if !column_major {
            axes.reverse();
        }
        let width = width << u8::from(header.is_complex);
        let stored = bytes.clone();
        for (mut index, element) in bytes.chunks_mut(width).enumerate() {
            let mut from = 0;
            for side in &axes {
                from = from * side + index % side;
                index /= side;
            }
            element.copy_from_slice(&stored[from * width..][..width]);
        }
    }
    Ok(())
}
