//! The header of a `.npy` file, versions 1 to 3. Tuning jobs read their files with it too.
//!
//! A file is [`MAGIC`], a version, the length of a text, that text, and then the elements. The text is
//! a Python dictionary, such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
//!
//! The `npyz` crate refuses headers that NumPy reads, such as the shape `(2L, 3L)` and the type `=f4`,
//! and has no limit on a header's length or a shape's size.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

const MAGIC: &[u8] = b"\x93NUMPY";
const MOST_BYTES: usize = 1 << 20;
/// As in NumPy.
const MOST_AXES: usize = 64;
/// NumPy pads the header, so that the elements start at a multiple of this.
const ALIGN: usize = 64;

/// The marks of the host's byte order, and of the other.
const ORDERS: [char; 2] = match cfg!(target_endian = "big") {
    true => ['>', '<'],
    false => ['<', '>'],
};

/// A type of element.
#[derive(Clone, Copy)]
pub struct Dtype {
    /// As in a header, without the byte order.
    pub code: &'static str,
    /// NumPy's name for it.
    pub name: &'static str,
    /// Rust's name for it.
    pub rust: &'static str,
    /// Its bytes.
    pub size: usize,
}

impl Dtype {
    pub(super) fn of(code: &str) -> Option<Self> {
        let all = [
            ("b1", "bool", "bool", 1),
            ("i1", "int8", "i8", 1),
            ("i2", "int16", "i16", 2),
            ("i4", "int32", "i32", 4),
            ("i8", "int64", "i64", 8),
            ("u1", "uint8", "u8", 1),
            ("u2", "uint16", "u16", 2),
            ("u4", "uint32", "u32", 4),
            ("u8", "uint64", "u64", 8),
            ("f2", "float16", "f16", 2),
            ("f4", "float32", "f32", 4),
            ("f8", "float64", "f64", 8),
            ("c8", "complex64", "Complex32", 8),
            ("c16", "complex128", "Complex64", 16),
        ];
        let (code, name, rust, size) = all.into_iter().find(|known| known.0 == code)?;
        Some(Self {
            code,
            name,
            rust,
            size,
        })
    }

    /// Whether it is two floats.
    pub fn is_complex(self) -> bool {
        self.code.starts_with('c')
    }
}

/// What a file says of its array.
pub struct Header {
    /// The type of its elements.
    pub dtype: Dtype,
    /// It is empty for a scalar.
    pub shape: Vec<usize>,
    /// Whether the first axis varies fastest.
    pub is_column_major: bool,
    is_swapped: bool,
}

impl Header {
    /// Reads a header, checks that all the elements follow, and leaves the file at their start.
    pub fn open(path: &Path) -> io::Result<(Self, File)> {
        // Before opening it, which for a pipe would wait until something writes to it.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other(
                "it is not a regular file, but a folder or a pipe",
            ));
        }
        let mut file = File::open(path)?;
        let header = Self::parse(&read_text(&mut file)?).map_err(io::Error::other)?;
        let found = (file.metadata()?.len()).saturating_sub(file.stream_position()?);
        let (shape, size) = (&header.shape, header.dtype.size as u64);
        let wanted = (shape.iter().map(|&side| side as u64)).fold(size, u64::saturating_mul);
        // More may follow, since `numpy.save` can be called on an open file again.
        if found >= wanted {
            return Ok((header, file));
        }
        Err(io::Error::other(match wanted {
            u64::MAX => {
                format!("its shape {shape:?} is too large for any file, and it has {found} bytes")
            }
            _ => format!(
                "it is cut short: its shape {shape:?} needs {wanted} bytes, and it has {found}"
            ),
        }))
    }

    /// Whether row-major and column-major order are two different ones for this shape.
    pub fn order_matters(&self) -> bool {
        self.shape.iter().filter(|&&side| side > 1).count() > 1
    }

    /// Puts elements from the file in the host's byte order.
    pub fn to_native(&self, bytes: &mut [u8]) {
        if self.is_swapped {
            let number = self.dtype.size >> u8::from(self.dtype.is_complex());
            bytes.chunks_mut(number).for_each(<[u8]>::reverse);
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let text = text.replace('"', "'").replace(char::is_whitespace, "");
        let after = |key: &str| {
            let rest = text.split_once(&format!("'{key}':")).map(|(_, rest)| rest);
            rest.ok_or_else(|| format!("its header has no '{key}'"))
        };
        let descr = between(after("descr")?, '\'', '\'')
            .ok_or("its elements are records; save each field as an array of its own")?;
        let code = descr.trim_start_matches(['<', '>', '|', '=']);
        let dtype = Dtype::of(code).ok_or_else(|| {
            let what = if code.starts_with('O') {
                ", pickled Python objects"
            } else {
                ""
            };
            format!(
                "its elements are {descr:?}{what}; save bools, integers, floats of up to 64 bits \
                 or complex numbers"
            )
        })?;
        let is_column_major = match after("fortran_order")?.split([',', '}']).next() {
            Some("True") => true,
            Some("False") => false,
            _ => return Err("its header's 'fortran_order' is neither True nor False".into()),
        };
        let shape = between(after("shape")?, '(', ')').and_then(parse_shape);
        let shape = shape.ok_or_else(|| {
            format!("its header's shape is not up to {MOST_AXES} whole numbers from 0 to 2^64 - 1")
        })?;
        Ok(Self {
            dtype,
            shape,
            is_column_major,
            is_swapped: descr.starts_with(ORDERS[1]),
        })
    }
}

/// What is inside the marks that `text` starts with.
fn between(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.strip_prefix(open)?.split_once(close)?.0)
}

fn parse_shape(sides: &str) -> Option<Vec<usize>> {
    // Python 2 ended its long integers with an `L`.
    let side = |side: &str| side.trim_end_matches('L').parse().ok();
    let shape: Option<Vec<_>> = sides.split_terminator(',').map(side).collect();
    shape.filter(|shape| shape.len() <= MOST_AXES)
}

fn read_text(file: &mut File) -> io::Result<String> {
    let mut magic = Vec::new();
    file.take(MAGIC.len() as u64).read_to_end(&mut magic)?;
    if magic.is_empty() || !MAGIC.starts_with(&magic) {
        return Err(io::Error::other(match magic[..] {
            [] => "it is empty",
            [b'P', b'K', 3 | 5, ..] => {
                "it is a .npz archive, not a .npy file; unzip it, or write one array with `numpy.save`"
            }
            [0x80, 2..=5, ..] => {
                "it is a pickle, not a .npy file; write one array with `numpy.save`"
            }
            _ => "this is not a .npy file; write one array with `numpy.save`",
        }));
    }
    let mut read = |bytes: &mut [u8]| {
        file.read_exact(bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("its header is cut short"),
            _ => error,
        })
    };
    let (mut version, mut length) = ([0; 2], [0; 4]);
    read(&mut version)?;
    match version {
        [1, 0] => read(&mut length[..2])?,
        [2 | 3, 0] => read(&mut length)?,
        [major, minor] => {
            return Err(io::Error::other(format!(
                "it has version {major}.{minor} of the format, and only 1.0, 2.0 and 3.0 are known"
            )));
        }
    }
    let length = u32::from_le_bytes(length) as usize;
    if length > MOST_BYTES {
        let text = format!("its header has {length} bytes, and the limit is {MOST_BYTES}");
        return Err(io::Error::other(text));
    }
    let mut text = vec![0; length];
    read(&mut text)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// All that comes before the elements of a row-major array, in version 1.
pub(super) fn encode(code: &str, size: usize, shape: &[usize]) -> Vec<u8> {
    let order = if size == 1 { '|' } else { ORDERS[0] };
    let sides: Vec<_> = shape.iter().map(usize::to_string).collect();
    let sides = sides.join(", ") + if shape.len() == 1 { "," } else { "" };
    let text =
        format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({sides}), }}");
    let start = MAGIC.len() + 4;
    let width = (start + text.len() + 1).next_multiple_of(ALIGN) - start - 1;
    let text = format!("{text:width$}\n");
    // The six axes that an array may have take under 200 bytes.
    let length = (text.len() as u16).to_le_bytes();
    [MAGIC, &[1, 0], &length, text.as_bytes()].concat()
}
