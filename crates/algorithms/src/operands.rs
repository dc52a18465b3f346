//! Checks of the arrays that the algorithms are given.

use wavelaunch_core::__private::invalid;
use wavelaunch_core::{Device, Result};

/// The largest element that a kernel can hold.
const MOST_BYTES: usize = 32 << 10;

/// Each side is what the caller calls an array, and its device.
pub(crate) fn check_devices(verb: &str, sides: [(&str, &Device); 2]) -> Result<()> {
    let [(first, here), (second, there)] = sides;
    if here == there {
        return Ok(());
    }
    Err(invalid(format!(
        "cannot {verb} with `{first}` on {here} and `{second}` on another device, {there}; make \
         both on one `Device`"
    )))
}

pub(crate) fn check_element<T>(verb: &str) -> Result<()> {
    match size_of::<T>() {
        ..=MOST_BYTES => Ok(()),
        bytes => Err(invalid(format!(
            "cannot {verb} elements of {bytes} bytes, as the limit is {MOST_BYTES}; {verb} their \
             indices instead"
        ))),
    }
}
