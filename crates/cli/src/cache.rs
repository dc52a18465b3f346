//! `wavelaunch cache`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use wavelaunch_jobs::Result;
use wavelaunch_launcher::cache::{Cache, Entry, Kind};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the entries by device and kernel (the default)
    List,
    /// Remove every entry, and no other file
    Clear,
}

/// The entries of one kernel on one device.
#[derive(Default)]
struct Tally {
    code: usize,
    choices: usize,
    bytes: u64,
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    let Some(cache) = Cache::from_env() else {
        let advice = "set WAVELAUNCH_CACHE to a folder to turn it on";
        return Ok(writeln!(out, "The cache is off; {advice}.")?);
    };
    let folder = cache.folder().display();
    match options.action {
        None | Some(Action::List) => {
            let entries =
                (cache.list()).map_err(|error| format!("cannot read {folder}: {error}"))?;
            print(&cache, &entries, out)?;
        }
        Some(Action::Clear) => {
            let count =
                (cache.clear()).map_err(|error| format!("cannot clear {folder}: {error}"))?;
            writeln!(out, "Removed {} from {folder}", entries_text(count))?;
        }
    }
    Ok(())
}

fn print(cache: &Cache, entries: &[Entry], out: &mut dyn Write) -> io::Result<()> {
    let bytes: u64 = entries.iter().map(|entry| entry.bytes).sum();
    writeln!(
        out,
        "{}: {}, {} KiB of at most {} MiB",
        cache.folder().display(),
        entries_text(entries.len()),
        bytes.div_ceil(1024),
        cache.limit() >> 20
    )?;
    let mut devices: BTreeMap<&str, BTreeMap<&str, Tally>> = BTreeMap::new();
    let mut damaged = 0;
    for entry in entries {
        let Some((kernel, device)) = &entry.owner else {
            damaged += 1;
            continue;
        };
        let kernels = devices.entry(device).or_default();
        let tally = kernels.entry(kernel).or_default();
        tally.bytes += entry.bytes;
        match entry.kind {
            Kind::Code => tally.code += 1,
            Kind::Choice => tally.choices += 1,
        }
    }
    for (device, kernels) in devices {
        // The names come from files, and must not drive the terminal.
        writeln!(out, "\n{}", device.escape_debug())?;
        writeln!(
            out,
            "  {:<32}{:>9}{:>9}{:>9}",
            "kernel", "variants", "choices", "KiB"
        )?;
        for (kernel, tally) in kernels {
            let kernel = kernel.escape_debug().to_string();
            let (code, choices, size) = (tally.code, tally.choices, tally.bytes.div_ceil(1024));
            writeln!(out, "  {kernel:<32}{code:>9}{choices:>9}{size:>9}")?;
        }
    }
    if damaged > 0 {
        writeln!(
            out,
            "\nDamaged, or of another format, and so not used: {}",
            entries_text(damaged)
        )?;
    }
    Ok(())
}

fn entries_text(count: usize) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_tallied_by_device_and_kernel() {
        let entry = |kind, kernel: &str| Entry {
            kind,
            owner: Some((kernel.into(), "GPU (cuda)".into())),
            bytes: 1024,
        };
        let entries = [
            entry(Kind::Code, "blur"),
            entry(Kind::Code, "\x1b[2J"),
            entry(Kind::Choice, "blur"),
            entry(Kind::Code, "blur"),
        ];
        let mut out = Vec::new();
        print(&Cache::at("folder"), &entries, &mut out).unwrap();
        let text = String::from_utf8(out).unwrap();
        let words: Vec<_> = text.lines().last().unwrap().split_whitespace().collect();
        assert_eq!(words, ["blur", "2", "1", "3"]);
        assert!(
            text.contains("GPU (cuda)") && !text.contains('\x1b'),
            "{text}"
        );
    }
}
