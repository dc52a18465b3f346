//! NumPy's files. Those in `../npy` are NumPy's own, from `make.py` there.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use wavelaunch::NpyElement;

use crate::check::*;

cases!("npy":
    every_type,
    every_layout,
    no_elements_or_no_axes,
    views,
    older_headers,
    wrong_type_or_rank,
    other_files,
    cut_short,
    broken_headers,
    failed_saves,
);

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("npy").join(name)
}

fn bytes(path: &Path) -> Vec<u8> {
    fs::read(path).expect("the file is there")
}

/// A folder, and the path of a file in it.
fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().expect("there is a folder for temporary files");
    let path = folder.path().join("x.npy");
    (folder, path)
}

/// Loads a file with these bytes.
fn load<const N: usize>(device: &Device, bytes: &[u8]) -> Result<Array<i32, N>> {
    let (_folder, path) = scratch();
    fs::write(&path, bytes).expect("the file can be written");
    Array::load_npy(device, path)
}

/// A file with this header, and then the numbers from 0 to 5.
fn with_header(text: &str) -> Vec<u8> {
    let length = (text.len() as u16).to_le_bytes();
    let data = [0, 1, 2, 3, 4, 5].map(i32::to_le_bytes);
    [
        b"\x93NUMPY\x01\x00",
        &length[..],
        text.as_bytes(),
        data.as_flattened(),
    ]
    .concat()
}

/// The sample holds these elements, and saving them gives the very bytes that NumPy wrote.
fn both_ways<T: NpyElement + PartialEq + Debug, const N: usize>(
    device: &Device,
    name: &str,
    shape: [usize; N],
    elements: &[T],
) -> Result<()> {
    let (theirs, (_folder, ours)) = (sample(&format!("{name}.npy")), scratch());
    let array = Array::<T, N>::load_npy(device, &theirs)?;
    assert_eq!((array.shape(), &*array.to_vec()?), (shape, elements));
    array.save_npy(&ours)?;
    assert_eq!(bytes(&ours), bytes(&theirs), "{name}");
    Ok(())
}

fn every_type(device: &Device) -> Result<()> {
    macro_rules! integers {
        ($($int:ident $name:literal)*) => {
            $(both_ways(device, $name, [3], &[$int::MIN, 1, $int::MAX])?;)*
        };
    }
    integers!(u8 "u1" u16 "u2" u32 "u4" u64 "u8" usize "u8");
    integers!(i8 "i1" i16 "i2" i32 "i4" i64 "i8" isize "i8");
    let floats = [-1.5, 0.25, f32::INFINITY];
    both_ways(device, "f2", [3], &floats.map(f16::from_f32))?;
    both_ways(device, "f4", [3], &floats)?;
    both_ways(device, "f8", [3], &floats.map(f64::from))?;
    both_ways(device, "b1", [3], &[true, false, true])?;

    let (_folder, path) = scratch();
    Array::<bool>::load_npy(device, sample("bytes_as_bool.npy"))?.save_npy(&path)?;
    assert_eq!(bytes(&path), bytes(&sample("b1.npy")));
    Ok(())
}

fn every_layout(device: &Device) -> Result<()> {
    let numbers = Vec::from_iter(0..24);
    both_ways(device, "cube", [2, 3, 4], &numbers)?;
    for layout in ["fortran", "big", "big_fortran", "v2", "v3", "then_more"] {
        let cube = Array::<i32, 3>::load_npy(device, sample(&format!("cube_{layout}.npy")))?;
        assert_eq!(
            (cube.shape(), &cube.to_vec()?),
            ([2, 3, 4], &numbers),
            "{layout}"
        );
    }
    Ok(())
}

fn no_elements_or_no_axes(device: &Device) -> Result<()> {
    both_ways::<f32, 2>(device, "empty", [3, 0], &[])?;
    assert_eq!(
        Array::<f64>::load_npy(device, sample("scalar.npy"))?.to_vec()?,
        [2.5]
    );
    let matrix = Array::<f64, 2>::load_npy(device, sample("scalar.npy"));
    assert_error(matrix, ErrorKind::Invalid, &["rank 0", "rank 2"]);
    Ok(())
}

fn views(device: &Device) -> Result<()> {
    let (_folder, path) = scratch();
    let padded = Array::from_fn(device, [2, 4, 6], |[i, j, k]| {
        (12 * i + 4 * j + k) as i32 - 5
    })?;
    padded.save_npy(&path)?;
    padded.slice((.., 1.., 1..5)).save_npy(&path)?;
    assert_eq!(bytes(&path), bytes(&sample("cube.npy")));
    Ok(())
}

/// As Python 2 and other programs write them.
fn older_headers(device: &Device) -> Result<()> {
    for text in [
        "{'descr': '<i4', 'fortran_order': False, 'shape': (2L, 3L), }\n",
        r#"{"shape":(2,3,),"descr":"=i4","fortran_order":False}"#,
    ] {
        let grid = load(device, &with_header(text))?;
        assert_eq!(
            (grid.shape(), grid.to_vec()?),
            ([2, 3], Vec::from_iter(0..6))
        );
    }
    Ok(())
}

fn wrong_type_or_rank(device: &Device) -> Result<()> {
    let floats = Array::<f32, 3>::load_npy(device, sample("cube.npy"));
    assert_error(
        floats,
        ErrorKind::Invalid,
        &["cube.npy", "holds int32", "`f32`", "'float32'"],
    );
    let flags = Array::<bool>::load_npy(device, sample("u1.npy"));
    assert_error(flags, ErrorKind::Invalid, &["holds uint8", "`bool`"]);
    let flat = Array::<i32>::load_npy(device, sample("cube.npy"));
    assert_error(flat, ErrorKind::Invalid, &["rank 3", "[2, 3, 4]", "rank 1"]);
    Ok(())
}

fn other_files(device: &Device) -> Result<()> {
    for (name, cause) in [
        ("archive.npz", ".npz archive"),
        ("pickle.pkl", "it is a pickle"),
        ("objects.npy", "pickled Python objects"),
        ("records.npy", "are records"),
        ("strings.npy", "<U2"),
        ("dates.npy", "<M8[D]"),
        ("make.py", "not a .npy file"),
        ("missing.npy", "os error 2"),
    ] {
        let array = Array::<i32>::load_npy(device, sample(name));
        assert_error(array, ErrorKind::Invalid, &[name, cause]);
    }
    if cfg!(unix) {
        // Nothing writes to it, so opening it would wait for ever.
        let (_folder, pipe) = scratch();
        let made = std::process::Command::new("mkfifo").arg(&pipe).status();
        assert!(made.is_ok_and(|status| status.success()));
        let array = Array::<i32>::load_npy(device, pipe);
        assert_error(array, ErrorKind::Invalid, &["not a regular file"]);
    }
    Ok(())
}

fn cut_short(device: &Device) -> Result<()> {
    let whole = bytes(&sample("cube_v2.npy"));
    for len in 0..whole.len() {
        let cause = match len {
            0 => "it is empty".to_owned(),
            1..128 => "its header is cut short".to_owned(),
            _ => format!("needs 96 bytes, and it has {}", len - 128),
        };
        assert_error(
            load::<3>(device, &whole[..len]),
            ErrorKind::Invalid,
            &[&cause],
        );
    }
    Ok(())
}

fn broken_headers(device: &Device) -> Result<()> {
    for (order, shape, cause) in [
        ("False", "(1000000, 1000000)", "needs 4000000000000 bytes"),
        ("False", "(4294967296, 4294967296)", "too large"),
        ("False", "(0, 18446744073709551615, 2)", "rank 3"),
        ("False", "(2, 99999999999999999999)", "whole numbers"),
        ("False", "(-2, -3)", "whole numbers"),
        ("False", "6", "whole numbers"),
        ("1", "(2, 3)", "neither True nor False"),
    ] {
        let text = format!("{{'descr': '<i4', 'fortran_order': {order}, 'shape': {shape}}}");
        assert_error(
            load::<2>(device, &with_header(&text)),
            ErrorKind::Invalid,
            &[cause],
        );
    }
    let endless = "{'descr': '<i4', 'fortran_order': True, 'shape': (0, 18446744073709551615, 2)}";
    assert_refused(load::<3>(device, &with_header(endless)), &["too large"]);
    for (bytes, cause) in [
        (
            &with_header("{'descr': '<i4', 'shape': (2, 3)}")[..],
            "no 'fortran_order'",
        ),
        (b"\x93NUMPY\x04\x00\0\0\0\0", "version 4.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "4294967295 bytes"),
    ] {
        assert_error(load::<2>(device, bytes), ErrorKind::Invalid, &[cause]);
    }
    Ok(())
}

fn failed_saves(device: &Device) -> Result<()> {
    let ((folder, path), mut x) = (scratch(), upload(device, &[1u32, 2])?);
    x.save_npy(&path)?;
    let before = bytes(&path);
    each!(|[i]| x[i] += 1).launch(3)?;
    assert_error(x.save_npy(&path), ErrorKind::Fault, &[]);
    for bad in [
        folder.path().join("missing/x.npy"),
        folder.path().to_owned(),
    ] {
        let parts = ["cannot save", &bad.to_string_lossy()];
        assert_error(x.save_npy(&bad), ErrorKind::Invalid, &parts);
    }
    assert_eq!(bytes(&path), before);
    assert_eq!(fs::read_dir(&folder).expect("it is a folder").count(), 1);
    Ok(())
}

#[cfg(feature = "num-complex")]
pub(crate) mod complex {
    use num_complex::{Complex32, Complex64, c32};

    use super::*;

    cases!("npy": complex_numbers);

    fn complex_numbers(device: &Device) -> Result<()> {
        both_ways(device, "c8", [2], &[c32(1.0, 2.0), c32(0.0, -3.5)])?;
        both_ways(
            device,
            "c16",
            [2],
            &[Complex64::new(1.0, 2.0), Complex64::new(0.0, -3.5)],
        )?;
        let grid = Array::<Complex32, 2>::load_npy(device, sample("complex_big_fortran.npy"))?;
        assert_same(
            &grid.to_vec()?,
            [1.0f32, 3.0, 5.0, 7.0].map(|re| c32(re, re + 1.0)),
        );
        Ok(())
    }
}
