//! Where a device's time goes.

use std::fmt;
use std::time::Duration;

use wavelaunch_launcher::profile::{Activity, Observation, Report};

use crate::{Device, Error, Result};

/// Where a device's time went: what [`Device::profile`] gives. `Display` gives a table, and says what
/// limits the costliest kernels, at which line, and what to try.
///
/// The times of the kernels and the transfers, and the idle time, add up to the total.
///
/// The total is measured, but brief launches are timed together, so their shares are estimates. In a
/// loop that waits after every few of them, much of the idle time shows under the kernels and transfers.
/// The samples also lengthen a profile of only a few brief launches, above all on wgpu.
///
/// Compiles are timed on the host's clock, and include those for other openings of the same hardware.
/// A search is one row, `(the tuner)`. A profile's memory does not grow with the number of launches.
#[derive(Clone, Debug)]
pub struct Profile {
    report: Report,
    kernels: Vec<KernelProfile>,
}

/// All the launches of one kernel in a [`Profile`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelProfile {
    /// The name of the kernel, or of a function of the library's such as `sort`. An `each!` is named
    /// by the line that runs it, as in `each! at src/main.rs:12`.
    pub name: String,
    /// How often it was launched. A `sum` or a `sort` counts once, however many passes it makes.
    pub launches: u64,
    /// The device's time for them all. Brief launches are timed together, so their part is an estimate.
    pub time: Duration,
    /// An estimate of the bytes that they had to read and write, or 0 if the code does not show that.
    pub bytes: u64,
}

impl Device {
    /// Runs `work`, waits for what it launched, and tells where the device's time went. That includes
    /// what other threads give this device meanwhile. Profiles may nest and overlap.
    ///
    /// The first profile of a device begins by measuring how fast that copies, in up to 256 MiB of its
    /// memory. If there is no room for that, the table's last column is empty.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// #[kernel]
    /// fn halve(item: Item<1>, x: &mut Array<f32>) {
    ///     x[item.index()] *= 0.5;
    /// }
    ///
    /// let device = Device::best()?;
    /// let mut x = Array::full(&device, 1 << 16, 1.0)?;
    /// let profile = device.profile(|| (0..10).try_for_each(|_| halve(&mut x).launch(..)))?;
    /// println!("{profile}");
    /// assert_eq!(profile.kernels()[0].launches, 10);
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    #[track_caller]
    pub fn profile(&self, work: impl FnOnce() -> Result<()>) -> Result<Profile> {
        let session = self.stream().profile();
        let session = session.map_err(|error| Error::launcher(error).about(self))?;
        work()?;
        session.stop().map_err(|error| self.failed(error))?;
        self.sync()?;
        let report = session.report().map_err(|error| self.failed(error))?;
        let kernels = report.kernels.iter().map(|row| KernelProfile {
            name: row.name.clone(),
            launches: row.count,
            time: row.time,
            bytes: row.bytes,
        });
        let kernels = kernels.collect();
        Ok(Profile { report, kernels })
    }
}

impl Profile {
    /// The time from its start to its end, as [`Device::time`] would give it.
    pub fn total(&self) -> Duration {
        self.report.total()
    }

    /// The kernels that ran, the costliest first.
    pub fn kernels(&self) -> &[KernelProfile] {
        &self.kernels
    }

    /// The time of copies to, from and within the device, and of clearing new arrays.
    pub fn transfers(&self) -> Duration {
        self.report.transfers.iter().map(|row| row.time).sum()
    }

    /// The time for which the device had nothing to do, as while the host compiled a kernel.
    pub fn idle(&self) -> Duration {
        self.report.idle
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report.fmt(f)
    }
}

/// Has a profile count the time until the result is dropped as a launch. It is for an algorithm that
/// runs no kernel on the CPU.
pub fn observe_on_host(device: &Device) -> Option<Observation<'_>> {
    device.stream().observe(Activity::Launch, 0)
}
