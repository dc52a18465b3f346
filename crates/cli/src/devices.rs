//! `wavelaunch devices`.

use std::io::{self, Write};

use serde_json::{Value, json};
use wavelaunch::{Device, DeviceInfo, DeviceKind};
use wavelaunch_jobs::Result;

const BACKENDS: [&str; 4] = ["cuda", "hip", "opencl", "wgpu"];

#[derive(clap::Args)]
pub struct Options {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// What this machine has.
struct Survey {
    devices: Vec<Device>,
    /// The id of the device that `Device::best` gives, or why it gives none.
    best: Result<String, String>,
    /// Each backend that cannot be used, and why.
    unavailable: Vec<(&'static str, String)>,
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    let why_not = |backend| Some((backend, Device::open(backend).err()?.to_string()));
    let best = Device::best().map(|device| device.info().id.to_string());
    let survey = Survey {
        devices: Device::all(),
        best: best.map_err(|error| error.to_string()),
        unavailable: BACKENDS.into_iter().filter_map(why_not).collect(),
    };
    if options.json {
        writeln!(out, "{:#}", survey.to_json())?;
    } else {
        survey.print(out)?;
    }
    Ok(())
}

impl Survey {
    fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        for device in &self.devices {
            let info = device.info();
            let is_best = self.best.as_deref() == Ok(&info.id);
            let note = if is_best { " (the default)" } else { "" };
            writeln!(out, "{}  {}{note}", info.id, info.name)?;
            for (name, value) in rows(info) {
                writeln!(out, "  {name:<17}{value}")?;
            }
            writeln!(out)?;
        }
        for (backend, reason) in &self.unavailable {
            writeln!(out, "{backend}  unavailable\n  {reason}\n")?;
        }
        if let Err(reason) = &self.best {
            writeln!(out, "There is no default device: {reason}")?;
        }
        Ok(())
    }

    fn to_json(&self) -> Value {
        let devices = self.devices.iter().map(|device| to_json(device.info()));
        let unavailable = (self.unavailable.iter())
            .map(|(backend, reason)| json!({ "backend": backend, "reason": reason }));
        json!({
            "default": self.best.as_ref().ok(),
            "devices": devices.collect::<Vec<_>>(),
            "unavailable": unavailable.collect::<Vec<_>>(),
        })
    }
}

fn rows(info: &DeviceInfo) -> [(&'static str, String); 9] {
    let yes_or_no = |has| if has { "yes" } else { "no" }.to_owned();
    let memory = info.memory.map_or_else(|| "not reported".to_owned(), bytes);
    [
        ("kind", kind(info.kind).1.to_owned()),
        ("driver", info.driver.clone()),
        ("memory", memory),
        ("multiprocessors", info.multiprocessors.to_string()),
        ("subgroup size", info.subgroup_size.to_string()),
        ("largest group", info.max_group_size.to_string()),
        ("shared memory", bytes(info.max_shared_bytes as u64)),
        ("f64", yes_or_no(info.f64)),
        ("64-bit atomics", yes_or_no(info.atomics64)),
    ]
}

fn to_json(info: &DeviceInfo) -> Value {
    json!({
        "id": info.id,
        "backend": info.backend,
        "name": info.name,
        "driver": info.driver,
        "kind": kind(info.kind).0,
        "memory": info.memory,
        "multiprocessors": info.multiprocessors,
        "subgroup_size": info.subgroup_size,
        "max_group_size": info.max_group_size,
        "max_shared_bytes": info.max_shared_bytes,
        "f64": info.f64,
        "atomics64": info.atomics64,
    })
}

/// Its name for programs, and for people.
fn kind(kind: DeviceKind) -> (&'static str, &'static str) {
    match kind {
        DeviceKind::DiscreteGpu => ("discrete_gpu", "discrete GPU"),
        DeviceKind::IntegratedGpu => ("integrated_gpu", "integrated GPU"),
        DeviceKind::Cpu => ("cpu", "CPU"),
        DeviceKind::Emulated => ("emulated", "GPU emulated on the CPU"),
        _ => ("other", "other"),
    }
}

/// A size in the largest unit that it fills, with a decimal only if it needs one.
fn bytes(count: u64) -> String {
    let power = (count.max(1).ilog2() / 10).min(4);
    let unit = ["bytes", "KiB", "MiB", "GiB", "TiB"][power as usize];
    let scale = 1u64 << (10 * power);
    let decimals = usize::from(!count.is_multiple_of(scale));
    format!("{:.decimals$} {unit}", count as f64 / scale as f64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_read_well() {
        let sizes = [0, 1023, 227 << 10, 85_029_158_912].map(super::bytes);
        assert_eq!(sizes, ["0 bytes", "1023 bytes", "227 KiB", "79.2 GiB"]);
    }
}
