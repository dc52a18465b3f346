//! hiprtc, set up for a device.

use std::sync::Arc;

use wavelaunch_backend::Result;
use wavelaunch_codegen::c::Dialect;
use wavelaunch_driver::{Compiled, Rtc, Toolchain};

use crate::library::{self, unavailable};

/// AMD's run-time compiler. It needs neither a driver nor a GPU.
pub struct Hiprtc(Rtc);

impl Hiprtc {
    /// What generated source is compiled with. Memory of structs is accessed with several types,
    /// and in Rust a loop need not end.
    const OPTIONS: &[&str] = &[
        "-O3",
        "-ffp-contract=off",
        "-fno-strict-aliasing",
        "-fno-finite-loops",
        "-w",
    ];

    /// Opens hiprtc, or says what to install.
    pub fn load() -> Result<Self> {
        let library = library::open("libhiprtc")?;
        // SAFETY: that is hiprtc.
        let rtc = unsafe { Rtc::new(library, "hiprtc", "Code") };
        rtc.map(Self)
            .map_err(|reason| unavailable(&format!("hiprtc is too old: {reason}")))
    }

    /// Sets it up for an architecture such as `gfx1100`. That must be one that this release knows:
    /// hiprtc ends the process on any other.
    pub fn toolchain(self: &Arc<Self>, architecture: &str) -> Box<dyn Toolchain> {
        Box::new(Target {
            hiprtc: self.clone(),
            option: format!("--offload-arch={architecture}"),
        })
    }
}

struct Target {
    hiprtc: Arc<Hiprtc>,
    /// The option that names the architecture.
    option: String,
}

impl Toolchain for Target {
    fn dialect(&self) -> Dialect {
        Dialect::Hip
    }

    fn version(&self) -> String {
        let (major, minor) = self.hiprtc.0.version();
        format!("hiprtc {major}.{minor}")
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let options = [&[self.option.as_str()], Hiprtc::OPTIONS].concat();
        Ok(self.hiprtc.0.compile(source, &options)?.binary)
    }

    fn compile_entry(
        &self,
        source: &str,
        entry: &str,
        options: &[&str],
    ) -> Result<(Compiled, String)> {
        let options = [&[self.option.as_str(), "-O3"], options].concat();
        self.hiprtc
            .0
            .compile_entry(source, Some(entry), &options, &[])
    }
}
