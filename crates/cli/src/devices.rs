//! `wavelaunch devices`.

use std::io::Write;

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

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    let best = Device::best().map(|device| device.info().id.to_string());
    let devices = Device::all();
    let why_not = |backend| Some((backend, Device::open(backend).err()?.to_string()));
    let unavailable = BACKENDS.into_iter().filter_map(why_not);
    if options.json {
        let entry = |(backend, reason)| json!({ "backend": backend, "reason": reason });
        let survey = json!({
            "default": best.ok(),
            "devices": Value::from_iter(devices.iter().map(|device| to_json(device.info()))),
            "unavailable": Value::from_iter(unavailable.map(entry)),
        });
        return Ok(writeln!(out, "{survey:#}")?);
    }
    for info in devices.iter().map(Device::info) {
        let is_best = best.as_ref().is_ok_and(|id| *id == info.id);
        let note = if is_best { " (the default)" } else { "" };
        writeln!(out, "{}  {}{note}", info.id, info.name)?;
        for (name, value) in rows(info) {
            writeln!(out, "  {name:<17}{value}")?;
        }
        writeln!(out)?;
    }
    for (backend, reason) in unavailable {
        writeln!(out, "{backend}  unavailable\n  {reason}\n")?;
    }
    if let Err(reason) = best {
        writeln!(out, "There is no default device: {reason}")?;
    }
    Ok(())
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
