//! Passes arguments to users' own OpenCL C.

use std::ptr::{null, null_mut};

use cl3::command_queue::enqueue_nd_range_kernel;
use cl3::kernel::{CL_KERNEL_NUM_ARGS, get_kernel_info, set_kernel_arg};
use cl3::memory::{CL_BUFFER_CREATE_TYPE_REGION, create_sub_buffer, release_mem_object};
use opencl3::error_codes::{CL_INVALID_ARG_SIZE, CL_MISALIGNED_SUB_BUFFER_OFFSET};
use opencl3::types::{cl_command_queue, cl_kernel, cl_mem};
use wavelaunch_backend::{Error, Operand, Result, SourceDispatch, downcast, lock};

use crate::event::queued;
use crate::memory::memory;
use crate::module::{ClModule, work_sizes};
use crate::object::{Object, failed};

/// # Safety
/// As for [`Queue::dispatch_source`](wavelaunch_backend::Queue::dispatch_source).
pub(crate) unsafe fn launch(queue: cl_command_queue, dispatch: &SourceDispatch<'_>) -> Result<()> {
    let module = downcast::<ClModule>(dispatch.module)?;
    let kernel = lock(&module.kernel);
    let wanted = get_kernel_info(kernel.raw, CL_KERNEL_NUM_ARGS);
    let wanted = u32::from(wanted.map_err(failed("describe a kernel"))?) as usize;
    let (given, local) = (dispatch.operands.len(), module.dynamic_shared);
    if wanted != given + usize::from(local > 0) {
        let and = match local {
            0 => "",
            _ => ", and its dynamic shared memory is one more",
        };
        return Err(Error::Unsupported(format!(
            "it takes {wanted} arguments, but {given} were bound{and}"
        )));
    }
    let [global, threads] = work_sizes(dispatch.groups, dispatch.threads);
    // SAFETY: the caller vouches for the kernel and its arguments. The lock keeps them as they are,
    // and `parts` keeps them alive, until the kernel is queued.
    unsafe {
        let mut parts = Vec::new();
        for (index, operand) in (0..).zip(dispatch.operands) {
            let sharers = (dispatch.operands.iter()).filter(|other| share_buffer(operand, other));
            parts.extend(pass(kernel.raw, index, operand, sharers.count() > 1)?);
        }
        if local > 0 {
            set_kernel_arg(kernel.raw, given as u32, local as usize, null())
                .map_err(failed("reserve shared memory as the last argument"))?;
        }
        let (global, threads) = (global.as_ptr(), threads.as_ptr());
        let event =
            enqueue_nd_range_kernel(queue, kernel.raw, 3, null(), global, threads, 0, null());
        queued(event).map_err(failed("launch a kernel"))
    }
}

fn share_buffer(one: &Operand<'_>, other: &Operand<'_>) -> bool {
    matches!((one, other), (Operand::Array { buffer: one, .. }, Operand::Array { buffer: other, .. })
        if std::ptr::addr_eq(*one, *other))
}

/// Sets one argument, and gives the sub-buffer that had to be made for it, if any. Using a sub-buffer
/// and its whole buffer at once is undefined, so if another argument `shares` it, each gets one.
///
/// # Safety
/// No other thread is using the kernel.
unsafe fn pass(
    kernel: cl_kernel,
    index: u32,
    operand: &Operand<'_>,
    shares: bool,
) -> Result<Option<Object>> {
    let set = |size: usize, value: *const u8| {
        // SAFETY: each caller below passes `size` readable bytes.
        unsafe { set_kernel_arg(kernel, index, size, value.cast()) }.map_err(|code| match code {
            CL_INVALID_ARG_SIZE => Error::Unsupported(format!(
                "argument {index} has {size} bytes, which is not the size that it declares; \
                 cast the value to the kernel's type"
            )),
            code => failed("pass an argument")(code),
        })
    };
    let (mut raw, offset, size): (cl_mem, _, _) = match *operand {
        Operand::Value(bytes) => return set(bytes.len(), bytes.as_ptr()).map(|()| None),
        Operand::Array { size: 0, .. } => (null_mut(), 0, 0),
        Operand::Array {
            buffer,
            offset,
            size,
        } => (memory(buffer)?, offset as usize, size as usize),
    };
    let mut part = None;
    if offset > 0 || shares && size > 0 {
        // This is a `cl_buffer_region`.
        let region = [offset, size];
        // SAFETY: the span is inside the buffer, and the part is new.
        unsafe {
            raw = create_sub_buffer(raw, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast())
                .map_err(|code| match code {
                CL_MISALIGNED_SUB_BUFFER_OFFSET => Error::Unsupported(format!(
                    "argument {index} is a view that starts {offset} bytes into its array, which \
                     OpenCL cannot pass; copy it to a new array, or pass the offset as a number"
                )),
                code => failed("pass a view")(code),
            })?;
            part = Some(Object::new(raw, release_mem_object));
        }
    }
    set(size_of::<cl_mem>(), (&raw const raw).cast()).map(|()| part)
}
