//! Passes arguments to users' own CUDA and HIP.

use std::ffi::c_void;

use smallvec::SmallVec;
use wavelaunch_backend::{Operand, Result};

use crate::api::Address;
use crate::memory::address;

/// Gives `launch` the list that the driver takes: a pointer to each argument, which for an array is
/// its address on the device.
pub(crate) fn with_arguments(
    operands: &[Operand<'_>],
    launch: impl FnOnce(&mut [*mut c_void]) -> Result<()>,
) -> Result<()> {
    let mut addresses = SmallVec::<[Address; 16]>::new();
    for operand in operands {
        addresses.push(match *operand {
            Operand::Array { buffer, offset, .. } => address(buffer, offset)?,
            Operand::Value(_) => 0,
        });
    }
    let mut arguments = SmallVec::<[*mut c_void; 16]>::new();
    for (operand, address) in operands.iter().zip(&addresses) {
        arguments.push(match operand {
            Operand::Array { .. } => std::ptr::from_ref(address).cast_mut().cast(),
            Operand::Value(bytes) => bytes.as_ptr().cast_mut().cast(),
        });
    }
    launch(&mut arguments)
}
