//! Runs hand-built programs on each adapter, with all its features and with only the basic ones.

mod floats;
mod flow;
mod integers;
mod memory;
mod queue;
mod rig;
mod wide;

use libtest_mimic::{Arguments, Trial};
use wavelaunch_backend::Info;
use wavelaunch_wgpu::{Features, probe_with};

use rig::Rig;

type Test = (&'static str, fn(&Rig));

const ANY: &[Test] = &[
    ("integer_operations", integers::operations),
    ("casts_without_f64", integers::casts),
    ("constants_at_the_edges", integers::constants),
    ("f32_exact_operations", floats::exact_f32),
    ("f32_functions", floats::functions_f32),
    ("f16_conversions", floats::halves),
    ("floats_are_not_regrouped", floats::not_regrouped),
    ("breaks_reach_their_labels", flow::breaks),
    ("unrolled_loops_run_each_round", flow::unrolled),
    ("barriers_in_loops_of_any_length", flow::barriers_in_loops),
    ("wide_accesses", wide::accesses),
    ("vectors_beside_scalars", wide::beside_scalars),
    ("mixed_fields", memory::mixed_fields),
    ("bytes_in_any_pattern", memory::bytes),
    ("atomics", memory::atomics),
    ("barriers_order_buffers", memory::barriers_order_buffers),
    ("unaligned_transfers", queue::unaligned_transfers),
    ("large_transfers", queue::large_transfers),
    ("one_buffer_as_two_arguments", queue::one_buffer_twice),
    ("long_runs_keep_their_order", queue::long_runs),
    ("limits_are_errors", queue::limits),
    ("events", queue::events),
    ("queues_on_several_threads", queue::several_threads),
];
const WITH_F64: &[Test] = &[
    ("casts_with_f64", integers::casts_with_f64),
    ("f64_exact_operations", floats::exact_f64),
    ("f64_functions", floats::functions_f64),
    (
        "f64_functions_at_every_exponent",
        floats::every_exponent_f64,
    ),
];
const WITHOUT_F64: &[Test] = &[("f64_is_refused", floats::f64_is_refused)];
const WITH_ATOMICS64: &[Test] = &[("atomics64", memory::atomics64)];

fn main() {
    let required = std::env::var("WAVELAUNCH_REQUIRE").unwrap_or_default();
    let is_required = required.split(',').any(|name| name.trim() == "wgpu");
    let mut trials = Vec::new();
    for (features, label) in [(Features::All, "all"), (Features::Basic, "basic")] {
        let found = probe_with(features).unwrap_or_else(|why| {
            let trial = Trial::test(format!("{label} ({why})"), move || Err(why.into()));
            trials.push(trial.with_ignored_flag(!is_required));
            Vec::new()
        });
        for (number, hardware) in found.into_iter().enumerate() {
            let &Info { f64, atomics64, .. } = hardware.info();
            for (tests, can_run, lack) in [
                (ANY, true, ""),
                (WITH_F64, f64, " (no f64)"),
                (WITHOUT_F64, !f64, " (it has f64)"),
                (WITH_ATOMICS64, atomics64, " (no 64-bit atomics)"),
            ] {
                for &(name, test) in tests {
                    let (hardware, lack) = (hardware.clone(), if can_run { "" } else { lack });
                    let trial =
                        Trial::test(format!("{number}::{label}::{name}{lack}"), move || {
                            test(&Rig::new(hardware));
                            Ok(())
                        });
                    trials.push(trial.with_ignored_flag(!can_run));
                }
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
