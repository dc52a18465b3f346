//! The CPU's lockstep engine does what the interpreter does, with each set of instructions, and finds no
//! race in kernels that have none. `WAVELAUNCH_TEST_SEEDS=7..8` picks the seeds.

use std::sync::Arc;

use fastrand::Rng;
use wavelaunch_ir::analysis::{Facts, check_barriers};
use wavelaunch_ir::{Kernel, SiteKind};
use wavelaunch_lockstep::{Fault, Isa, Lockstep, Options, View};
use wavelaunch_tests_sketch::{Case, Scale};

use crate::launch::{Array, Launch, padded};
use crate::properties::seeds;
use crate::random;

/// Runs the launch in a few chunks of random lengths.
fn run(
    kernel: &Kernel,
    launch: &Launch,
    (isa, options): (Isa, Options),
    rng: &mut Rng,
) -> Result<Vec<Array>, Fault> {
    let aligned = |array: &Array| {
        let word = |bytes: &[u8]| {
            bytes
                .iter()
                .rfold(0, |word, byte| word << 8 | u64::from(*byte))
        };
        Vec::from_iter(array.bytes.chunks(8).map(word))
    };
    let mut buffers = Vec::from_iter(launch.arrays.iter().map(aligned));
    let views = launch
        .arrays
        .iter()
        .zip(&mut buffers)
        .map(|(array, words)| View {
            first: (words.as_mut_ptr().cast::<u8>())
                .wrapping_add(array.offset * array.element.size),
            shape: padded(&array.shape, 0),
            strides: padded(&array.strides, 0),
        });
    let (start, end) = (padded(&launch.start, 0), padded(&launch.end, 1));
    let group = padded(launch.group.as_deref().unwrap_or_default(), 1);
    let counts: [usize; _] =
        std::array::from_fn(|axis| (end[axis] - start[axis]).div_ceil(group[axis]));
    let (engine, all) = (
        Lockstep::new(Arc::new(kernel.clone()), options),
        counts.iter().product(),
    );
    if all > 0 {
        let launch = wavelaunch_lockstep::Launch {
            start,
            end,
            group,
            counts,
            arrays: views.collect(),
            arguments: &launch.arguments,
            updates: [1, 1000][rng.usize(..2)],
            threads: [1, 1, 3][rng.usize(..3)],
            isa,
        };
        let job = engine.prepare(launch).unwrap();
        let mut cuts = vec![0, all];
        cuts.extend((0..rng.usize(..3)).map(|_| rng.usize(..all)));
        cuts.sort_unstable();
        for pair in cuts.windows(2) {
            // SAFETY: each view has a buffer of its own, with the bytes of the kernel's array.
            let fault = unsafe { job.run(pair[0]..pair[1], std::ptr::null_mut()) };
            fault.map_or(Ok(()), Err)?;
        }
    }
    let filled = launch
        .arrays
        .iter()
        .zip(buffers)
        .map(|(array, words)| Array {
            bytes: Vec::from_iter(
                words
                    .iter()
                    .flat_map(|it| it.to_le_bytes())
                    .take(array.bytes.len()),
            ),
            ..array.clone()
        });
    Ok(filled.collect())
}

/// Gives whether the kernel runs without a fault.
fn agrees(kernel: &Kernel, launch: &Launch, seed: u64) -> bool {
    // A print would only fill the log.
    let mut kernel = kernel.clone();
    for site in &mut kernel.sites {
        if let SiteKind::Print(format) = &mut site.kind {
            format.0 = |_| String::new();
        }
    }
    let (expected, rng) = (
        launch.run_kernel(&kernel, 1).unwrap(),
        &mut Rng::with_seed(seed),
    );
    let may_wait = Facts::of(&kernel).may_wait;
    let options = |finds_races, is_serial| Options {
        finds_races,
        is_serial,
    };
    let isas = [Isa::Portable, Isa::Avx2, Isa::Avx512];
    let checked = (
        Isa::Avx512,
        options(true, may_wait || seed.is_multiple_of(4)),
    );
    for how in (isas.map(|isa| (isa, options(false, may_wait))).into_iter()).chain([checked]) {
        let about = format!(
            "{kernel}\nover {:?}..{:?} in {:?}, with seed {seed} and {how:?}",
            launch.start, launch.end, launch.group
        );
        match run(&kernel, launch, how, rng) {
            Ok(arrays) => {
                assert_eq!(expected.faults.first_key_value(), None, "{about}");
                for (id, (array, expected)) in arrays.iter().zip(&expected.arrays).enumerate() {
                    assert_eq!(
                        array.difference(expected, true),
                        None,
                        "in g{id} of {about}"
                    );
                }
            }
            Err(fault) => {
                let first = expected.faults.keys().next().filter(|_| !kernel.sees_group);
                assert!(
                    first.is_none_or(|item| *item == fault.item),
                    "{fault:?} in {about}"
                );
                let (site, values) = (expected.faults.get(&fault.item))
                    .unwrap_or_else(|| panic!("{fault:?} in {about}"));
                let site = &kernel.sites[site.0 as usize];
                assert_eq!(
                    (fault.location, fault.message),
                    (site.location, site.kind.text(values)),
                    "{about}"
                );
            }
        }
    }
    expected.faults.is_empty()
}

fn mostly_sound(cases: u64, least: usize, agrees: impl Fn(u64) -> bool) {
    let (sound, all) = (
        seeds(cases).filter(|seed| agrees(*seed)).count(),
        seeds(cases).count(),
    );
    assert!(
        all < cases as usize || 100 * sound >= least * all,
        "{sound} of {all} ran without a fault"
    );
}

fn shaped(seed: u64, scale: Scale) -> bool {
    let case = Case::new(seed, scale);
    agrees(&case.kernel, &Launch::of(&case), seed)
}

#[test]
fn on_loops_stencils_and_atomics() {
    mostly_sound(220, 60, |seed| shaped(seed, Scale::SMALL));
}

#[test]
fn at_sizes_that_fill_many_blocks() {
    mostly_sound(11, 50, |seed| shaped(seed, Scale::LARGE));
}

/// These have all manner of control flow, and one in three is a group kernel.
#[test]
fn on_kernels_of_any_shape() {
    mostly_sound(600, 25, |seed| {
        let (kernel, launch) = random::case(&mut Rng::with_seed(seed), seed % 3 == 0);
        check_barriers(&kernel).is_ok() && agrees(&kernel, &launch, seed)
    });
}
