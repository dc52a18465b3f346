//! NVIDIA's compiler may take it that a loop ends, and so drop a check that its end implies. These
//! kernels can be endless, so they are never run: their machine code is read. So is that of a
//! minimum of constants.

use std::ffi::OsString;
use std::io::Write;
use std::process::Command;

use wavelaunch::Result;
use wavelaunch::prelude::*;
use wavelaunch_cuda::Nvrtc;

pub const ARCHITECTURES: [&str; 3] = ["sm_75", "sm_90", "sm_120"];

/// The length of each array that is checked, which appears nowhere else.
const LEN: usize = 0x4d5;

#[kernel]
fn dividing(item: Item<1>, at: &Array<u32>, out: &mut Array<u32>) {
    let k = at[item.index()] as usize;
    let mut j = k;
    while k >= out.len() || j > 2 {
        j /= 3;
    }
    out[k] = 7;
}

#[kernel]
fn empty(item: Item<1>, at: &Array<u32>, out: &mut Array<u32>) {
    let k = at[item.index()] as usize;
    while k >= out.len() {}
    out[k] = 7;
}

/// The counter steps over its bound if that is odd.
#[kernel]
fn stepping(item: Item<1>, at: &Array<u32>, out: &mut Array<u32>) {
    let (k, mut n) = (at[item.index()] as usize, 0u32);
    while n != u32::from(k >= out.len()) {
        n += 2;
    }
    out.atomic_add(k, 7);
}

#[kernel]
fn shared(item: GroupItem<1>, at: &Array<u32>, out: &mut Array<u32>) {
    let mut tile = item.shared::<u32, 1>([LEN]);
    let k = at[item.index()] as usize;
    loop {
        if k < LEN {
            break;
        }
    }
    tile[k] = 7;
    item.barrier();
    out[item.index()] = tile[item.local()];
}

fn sources() -> Result<[String; 4]> {
    let device = Device::open("cuda:0")?;
    let (at, mut out) = (Array::zeros(&device, 64)?, Array::zeros(&device, LEN)?);
    Ok([
        dividing(&at, &mut out).source(64)?,
        empty(&at, &mut out).source(64)?,
        stepping(&at, &mut out).source(64)?,
        shared(&at, &mut out).group_size(64).source(64)?,
    ])
}

/// NVIDIA's disassembler.
pub fn nvdisasm() -> std::result::Result<OsString, String> {
    let path = std::env::var_os("WAVELAUNCH_NVDISASM").unwrap_or("nvdisasm".into());
    match Command::new(&path).arg("--version").output() {
        Ok(_) => Ok(path),
        Err(error) => Err(format!("{}: {error}", path.display())),
    }
}

/// The machine code of `source`, as text.
pub fn disassemble(nvrtc: &Nvrtc, nvdisasm: &OsString, source: &str, architecture: &str) -> String {
    let compiled = nvrtc.compile(source, architecture, Nvrtc::OPTIONS).unwrap();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&compiled.binary).unwrap();
    let output = Command::new(nvdisasm).arg("-c").arg(file.path()).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

pub fn keeps_its_checks(nvrtc: &Nvrtc, nvdisasm: &OsString, architecture: &str) {
    for source in sources().unwrap() {
        // A parameter has no name in machine code, but a constant can be found.
        let source = source.replace("params.shape1_0", &LEN.to_string());
        let code = disassemble(nvrtc, nvdisasm, &source, architecture);
        let bounds = [LEN, LEN - 1].map(|bound| format!(" {bound:#x},"));
        let compares =
            |line: &str| line.contains("ISETP") && bounds.iter().any(|bound| line.contains(bound));
        assert!(
            code.lines().any(compares),
            "nothing is compared with the length:\n{source}\n{code}"
        );
    }
}

#[kernel]
fn least_zero(_item: Item<1>, out: &mut Array<f32>) {
    out[0] = 0.0f32.min(-0.0);
}

/// The compiler works out a minimum of constants itself, and must get what the hardware would.
pub fn orders_constant_zeros(nvrtc: &Nvrtc, nvdisasm: &OsString) {
    let mut out = Array::zeros(&Device::open("cuda:0").unwrap(), 1).unwrap();
    let source = least_zero(&mut out).group_size(64).source(1).unwrap();
    let code = disassemble(nvrtc, nvdisasm, &source, "sm_90");
    let has_sign = ["-0.0", "0x80000000"].iter().any(|it| code.contains(it));
    assert!(has_sign, "{source}\n{code}");
}
