//! The limits of FXC, the older of DX12's two compilers, in our own words.

use wavelaunch_backend::{Error, Result};
use wavelaunch_ir::Program;

/// FXC has 4,096 registers, and gives one to each number of a fixed or constant array. This leaves
/// some for the rest of the kernel.
const MOST_NUMBERS: u64 = 3584;

const REMEDY: &str = "put `dxcompiler.dll` on the path, so that DX12 compiles with DXC";

/// Refuses arrays that FXC has no room for.
pub(crate) fn check(program: &Program) -> Result<()> {
    let privates = (program.body.privates.iter()).map(|private| u64::from(private.len));
    let tables = (program.body.tables.iter()).map(|table| table.values.len() as u64);
    match privates.chain(tables).sum() {
        ..=MOST_NUMBERS => Ok(()),
        numbers => Err(Error::Unsupported(format!(
            "its fixed and constant arrays hold {numbers} numbers together, more than the \
             {MOST_NUMBERS} that FXC has room for; keep them in an `Array`, or {REMEDY}"
        ))),
    }
}

/// The limit that a failed compile ran into, if its log names one of FXC's.
pub(crate) fn limit_in(log: &str) -> Option<Error> {
    let limit = if log.contains("error X4505") {
        "its variables and fixed arrays need more than the 4096 registers that FXC has; split the \
         kernel"
    } else if log.contains("error X3663") || log.contains("error X4026") {
        // FXC takes whatever is read from a writable buffer to differ between threads.
        "FXC cannot see that the whole group reaches one of its barriers, as when that depends on \
         a view of an array that the launch also writes; copy that view to an array of its own"
    } else {
        return None;
    };
    Some(Error::Unsupported(format!("{limit}, or {REMEDY}")))
}

#[cfg(test)]
mod tests {
    use wavelaunch_ir::{Builder, Constant, Private, Scalar, Table};
    use wgpu::{AdapterInfo, Backend, DeviceType};

    use super::*;
    use crate::info::{Facts, Features};

    /// A program with a fixed array and a constant one, each of that length.
    fn holding(len: u32) -> Program {
        let (mut code, ty) = (Builder::new(), Scalar::U32);
        code.private(Private { ty, len });
        let values = vec![Constant::int(ty, 0); len as usize];
        code.table(Table { ty, values });
        Program {
            name: "hold".into(),
            exact: false,
            threads: None,
            max_registers: None,
            buffers: Vec::new(),
            params: Vec::new(),
            params_size: 8,
            shared: Vec::new(),
            body: code.finish(),
        }
    }

    #[test]
    fn arrays_that_would_take_every_register_are_refused_for_fxc_alone() {
        let check = |len, backend, offered| {
            let about = AdapterInfo::new(DeviceType::DiscreteGpu, backend);
            let (limits, reported) = Default::default();
            let facts = Facts::new(&about, offered, limits, reported, Features::All);
            crate::sizes::check(&holding(len), &facts)
        };
        let (none, with_dxc) = (wgpu::Features::empty(), wgpu::Features::SUBGROUP);
        let Err(Error::Unsupported(text)) = check(2048, Backend::Dx12, none) else {
            panic!("4096 numbers were let through");
        };
        assert!(text.contains("4096 numbers") && text.contains("dxcompiler.dll"));
        assert_eq!(check(1024, Backend::Dx12, none), Ok(()));
        assert_eq!(check(2048, Backend::Dx12, with_dxc), Ok(()));
        assert_eq!(check(2048, Backend::Vulkan, none), Ok(()));
    }

    #[test]
    fn its_refusals_become_limits_with_a_remedy() {
        let log = |error| format!("FXC D3DCompile error (0x80004005): main(16,5-25): {error}: ..");
        for (error, word) in [("error X4505", "registers"), ("error X3663", "barriers")] {
            let Some(Error::Unsupported(text)) = limit_in(&log(error)) else {
                panic!("{error} is not known");
            };
            assert!(text.contains(word) && text.contains("DXC"), "{text}");
        }
        assert_eq!(limit_in(&log("error X3004")), None);
    }
}
