//! What holds up a program apart from its kernels: waits, transfers, compiles and the host's own work.

use wavelaunch_backend::{DeviceKind, Info};
use wavelaunch_ir::Location;

use super::operation::Activity;
use super::tally::Entry;
use super::units::{bytes, percent, time};
use crate::compile_times::Compiles;

/// What takes less than this part of the total is not worth a remark.
pub(super) const WORTH_TELLING: f64 = 0.1;
/// A line that waits this often is in a loop.
const MANY_WAITS: u64 = 8;
/// With this many small transfers for each launch, the host goes through an array piece by piece.
const PIECEMEAL: u64 = 4;
/// A transfer of fewer bytes costs what a wait does, whatever its size.
const SMALL_TRANSFER: f64 = 65536.0;

/// The operations of one line in which the host waits.
struct Waits {
    line: Location,
    count: u64,
    /// The seconds that go to the round trips, and to the idleness after them.
    lost: f64,
    /// The number and seconds of its small transfers.
    pieces: u64,
    in_pieces: f64,
    /// The seconds and bytes of its large transfers.
    moving: f64,
    moved: f64,
}

fn waits_by_line(entries: &[Entry]) -> Vec<Waits> {
    let mut lines: Vec<Waits> = Vec::new();
    for entry in entries.iter().filter(|it| it.key.activity.waits()) {
        let line = entry.key.caller.location();
        let at = lines.iter().position(|it| it.line == line);
        let waits = match at {
            Some(at) => &mut lines[at],
            None => lines.push_mut(Waits {
                line,
                count: 0,
                lost: 0.0,
                pieces: 0,
                in_pieces: 0.0,
                moving: 0.0,
                moved: 0.0,
            }),
        };
        waits.count += entry.count;
        waits.lost += entry.idle_after;
        if entry.key.activity == Activity::Wait {
            waits.lost += entry.seconds;
        } else if entry.size < SMALL_TRANSFER * entry.count as f64 {
            waits.lost += entry.seconds;
            waits.pieces += entry.count;
            waits.in_pieces += entry.seconds;
        } else {
            waits.moving += entry.seconds;
            waits.moved += entry.size;
        }
    }
    lines
}

/// Each remark, with the seconds that it is about. The device was idle for `idle` of `total` seconds.
pub(super) fn advice(
    info: &Info,
    entries: &[Entry],
    compiles: Compiles,
    [idle, total]: [f64; 2],
) -> Vec<(f64, String)> {
    let (mut found, matters) = (Vec::new(), |it: f64| it > WORTH_TELLING * total);
    let compiling = compiles.time.as_secs_f64();
    let mut unexplained = idle - compiling;
    let is_cpu = info.kind == DeviceKind::Cpu;
    let launches = entries
        .iter()
        .filter(|it| it.key.activity == Activity::Launch);
    let launches: u64 = launches.map(|it| it.count).sum();
    for waits in waits_by_line(entries) {
        let Waits { line, count, .. } = waits;
        // The CPU is done with a launch when it returns, so a wait costs it only the transfer.
        let lost = if is_cpu { waits.in_pieces } else { waits.lost };
        let is_costly = count >= MANY_WAITS && matters(lost);
        if is_costly && waits.pieces > PIECEMEAL * launches {
            unexplained -= lost - waits.in_pieces;
            let text = format!(
                "Small transfers take {}, at {line}. There are {} of them. Try moving the data all \
                 at once, as `to_vec` does, or doing that work in a kernel.",
                percent(lost / total),
                waits.pieces
            );
            found.push((lost, text));
        } else if is_costly && !is_cpu {
            unexplained -= waits.lost;
            let text = format!(
                "A loop waits for the host, at {line}. The device runs out of work there {count} \
                 times, which costs {}. Try waiting only every so many steps, and leaving totals on \
                 the device with `sum_into`, or with `reduce_into` for a maximum or the like.",
                percent(waits.lost / total)
            );
            found.push((waits.lost, text));
        }
        if matters(waits.moving) {
            let text = format!(
                "Transfers take {}, at {line}. They move {}. Try keeping the data on the device, or \
                 moving only a `slice` of it.",
                percent(waits.moving / total),
                bytes(waits.moved)
            );
            found.push((waits.moving, text));
        }
    }
    // The level of optimisation is not known here, so this comes last.
    if cfg!(debug_assertions) && is_cpu && matters(total - idle) {
        let text = "This is a debug build. With `opt-level = 3` most kernels on the CPU take little \
                    longer than with `--release`, but with no optimisation they take many times as long.";
        found.push((0.0, text.to_owned()));
    }
    if matters(compiling) {
        let text = format!(
            "Compiling takes {}. A kernel is compiled, or loaded from the disk cache, at its first \
             launch. To leave that out, run the work once before the profile.",
            time(compiling)
        );
        found.push((compiling, text));
    }
    if matters(unexplained / 2.0) {
        let text = format!(
            "The device stands idle for {} while the host does other things. Try launching work \
             before those, or making kernels of them.",
            percent(unexplained / total)
        );
        found.push((unexplained, text));
    }
    found
}
