//! cuBLAS and cuSPARSE, found at run time, on the stream of one of our devices.
//!
//! Matrices are row-major here, and column-major in cuBLAS, which so sees each one transposed. Its
//! default mode does not use TF32.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use libloading::Library;
use wavelaunch::interop::cuda::{pointer, stream};
use wavelaunch::prelude::*;

use crate::Result;
use crate::workload::Raw;

type Handle = *mut c_void;

/// `CUSPARSE_INDEX_32I`.
const INDEX_32: c_int = 2;
/// The first value of an enum: no transpose, indices from 0, `CUDA_R_32F`, or the default algorithm.
const USUAL: c_int = 0;

/// Calls a function of a library that takes arguments of these types and gives a status.
macro_rules! call {
    ($library:expr, $name:expr, $($value:expr => $type:ty),*) => {
        match $library.get::<unsafe extern "C" fn($($type),*) -> c_int>($name)?($($value),*) {
            0 => {}
            status => return Err(format!("{} failed with status {status}", $name).into()),
        }
    };
}

/// Opens the first of these libraries that is there, for the rest of the process.
fn load(stem: &str, versions: &[u32]) -> Result<&'static Library> {
    let mut names = versions
        .iter()
        .map(|version| format!("{stem}.so.{version}"));
    // SAFETY: the file has the name of one of NVIDIA's libraries.
    let library = names.find_map(|name| unsafe { Library::new(name) }.ok());
    let library = library
        .ok_or_else(|| format!("{stem} was not found; put its folder on LD_LIBRARY_PATH"))?;
    Ok(Box::leak(Box::new(library)))
}

/// cuBLAS.
pub struct Blas {
    library: &'static Library,
    handle: Handle,
    _device: Device,
}

impl Blas {
    /// Loads it, for a CUDA device.
    pub fn open(device: &Device) -> Result<Self> {
        let (library, mut handle, stream) =
            (load("libcublas", &[13, 12])?, null_mut(), stream(device)?);
        // SAFETY: the types are those of `cublas_api.h`, and the device that is kept keeps the stream.
        unsafe {
            call!(library, "cublasCreate_v2", &raw mut handle => *mut Handle);
            call!(library, "cublasSetStream_v2", handle => Handle, stream => Handle);
        }
        Ok(Self {
            library,
            handle,
            _device: device.clone(),
        })
    }

    /// Queues `y = a x`, or that with `a` transposed.
    ///
    /// # Safety
    /// They are live arrays of `f32` on its device, with shapes that fit.
    pub unsafe fn gemv(&self, a: &Raw, transposed: bool, x: &Raw, y: &Raw) -> Result<()> {
        let [rows, columns] = [0, 1].map(|axis| a.shape[axis] as c_int);
        // SAFETY: the caller's promise, and the types of `cublas_api.h`.
        unsafe {
            call!(self.library, "cublasSgemv_v2", self.handle => Handle, c_int::from(!transposed) => c_int,
                columns => c_int, rows => c_int, &1.0 => *const f32, a.address => u64, columns => c_int,
                x.address => u64, 1 => c_int, &0.0 => *const f32, y.address => u64, 1 => c_int);
        }
        Ok(())
    }

    /// Queues `c = a b`, or that with `b` transposed.
    ///
    /// # Safety
    /// They are live arrays of `T` on its device, with shapes that fit.
    pub unsafe fn gemm<T: Float>(&self, a: &Raw, b: &Raw, transposed: bool, c: &Raw) -> Result<()> {
        let name = match size_of::<T>() {
            4 => "cublasSgemm_v2",
            8 => "cublasDgemm_v2",
            _ => return Err("only products of f32 and f64 are called here".into()),
        };
        let [rows, depth, columns, b_row] =
            [a.shape[0], a.shape[1], c.shape[1], b.shape[1]].map(|n| n as c_int);
        let (one, zero) = (T::ONE, T::ZERO);
        // SAFETY: the caller's promise, and the types of `cublas_api.h`.
        unsafe {
            call!(self.library, name, self.handle => Handle, c_int::from(transposed) => c_int, USUAL => c_int,
                columns => c_int, rows => c_int, depth => c_int, &one => *const T, b.address => u64, b_row => c_int,
                a.address => u64, depth => c_int, &zero => *const T, c.address => u64, columns => c_int);
        }
        Ok(())
    }

    /// Queues `total[0] = x . y`.
    ///
    /// # Safety
    /// They are live arrays of `f32` on its device, with shapes that fit.
    pub unsafe fn dot(&self, x: &Raw, y: &Raw, total: &Raw) -> Result<()> {
        let [on_host, on_device] = [0, 1];
        // SAFETY: the caller's promise, and the types of `cublas_api.h`.
        unsafe {
            call!(self.library, "cublasSetPointerMode_v2", self.handle => Handle, on_device => c_int);
            call!(self.library, "cublasSdot_v2", self.handle => Handle, x.shape[0] as c_int => c_int,
                x.address => u64, 1 => c_int, y.address => u64, 1 => c_int, total.address => u64);
            call!(self.library, "cublasSetPointerMode_v2", self.handle => Handle, on_host => c_int);
        }
        Ok(())
    }
}

/// cuSPARSE, set up for one product `y = a x`. Its few handles are left for the end of the process.
pub struct SparseProduct {
    library: &'static Library,
    /// The library's own, and those of `a`, `x` and `y`.
    handles: [Handle; 4],
    scratch: Array<u8>,
}

impl SparseProduct {
    /// Takes the matrix's row starts, columns and values, and then `x` and `y`.
    ///
    /// # Safety
    /// They are arrays of `u32` and `f32` on this CUDA device, make a valid product, and outlive it.
    pub unsafe fn new(device: &Device, [starts, columns, values, x, y]: &[Raw; 5]) -> Result<Self> {
        let (library, stream) = (load("libcusparse", &[12])?, stream(device)?);
        let [rows, width, count] = [y, x, values].map(|array| array.shape[0] as i64);
        let ([mut own, mut matrix, mut from, mut to], mut bytes) = ([null_mut(); 4], 0);
        // SAFETY: the caller's promise, and the types of `cusparse.h`.
        unsafe {
            call!(library, "cusparseCreate", &raw mut own => *mut Handle);
            call!(library, "cusparseSetStream", own => Handle, stream => Handle);
            call!(library, "cusparseCreateCsr", &raw mut matrix => *mut Handle, rows => i64, width => i64,
                count => i64, starts.address => u64, columns.address => u64, values.address => u64,
                INDEX_32 => c_int, INDEX_32 => c_int, USUAL => c_int, USUAL => c_int);
            for (vector, length, array) in [(&raw mut from, width, x), (&raw mut to, rows, y)] {
                call!(library, "cusparseCreateDnVec", vector => *mut Handle, length => i64,
                    array.address => u64, USUAL => c_int);
            }
            call!(library, "cusparseSpMV_bufferSize", own => Handle, USUAL => c_int, &1.0 => *const f32,
                matrix => Handle, from => Handle, &0.0 => *const f32, to => Handle, USUAL => c_int,
                USUAL => c_int, &raw mut bytes => *mut usize);
        }
        Ok(Self {
            library,
            handles: [own, matrix, from, to],
            scratch: Array::zeros(device, bytes.max(1))?,
        })
    }

    /// Queues the product.
    pub fn launch(&self) -> Result<()> {
        let ([own, matrix, from, to], scratch) = (self.handles, pointer(&self.scratch)?);
        // SAFETY: the promise of `new`, and the types of `cusparse.h`.
        unsafe {
            call!(self.library, "cusparseSpMV", own => Handle, USUAL => c_int, &1.0 => *const f32,
                matrix => Handle, from => Handle, &0.0 => *const f32, to => Handle, USUAL => c_int,
                USUAL => c_int, scratch => u64);
        }
        Ok(())
    }
}
