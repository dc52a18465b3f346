//! Small forms of the faults that random kernels found.

use crate::as_rust::{as_rust, note};
use crate::check::*;

cases!("finds": a_chain_runs_each_part_to_its_end, so_does_one_that_is_reversed, so_does_a_cycle);

/// `skip` and `step_by` compute the items that they pass over, even after their last.
fn a_chain_runs_each_part_to_its_end(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| (0..n)
            .map(|k| note(&mut log, a[k]))
            .step_by(3)
            .chain(0..m as u32)
            .sum(),
        (0..n)
            .map(|k| note(&mut log, a[k]))
            .skip(m)
            .chain([1])
            .sum(),
        (0..m as u32)
            .chain((0..n).map(|k| note(&mut log, a[k])).step_by(3))
            .sum(),
        // NVRTC hung on its count.
        (a[m.min(n)..n].iter().copied())
            .chain(
                a[1..=m % 7]
                    .iter()
                    .zip(&a[1..=n % 7])
                    .map(|(v, w)| note(&mut log, v + w))
            )
            .step_by(3)
            .sum(),
        // Here it may never be asked for more.
        (0..n)
            .map(|k| note(&mut log, a[k]))
            .step_by(3)
            .chain([1])
            .take(m)
            .sum(),
    )
}

fn so_does_one_that_is_reversed(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| (0..n)
            .map(|k| note(&mut log, a[k]))
            .step_by(3)
            .rev()
            .chain([1])
            .rev()
            .sum(),
        [1].into_iter()
            .chain((0..n).map(|k| note(&mut log, a[k])).skip(m).rev())
            .rev()
            .sum(),
        (0..n)
            .map(|k| note(&mut log, a[k]))
            .step_by(3)
            .rev()
            .enumerate()
            .rev()
            .count() as u32,
    )
}

fn so_does_a_cycle(device: &Device) -> Result<()> {
    let (x, mut out) = (upload(device, &[1u32, 2, 3])?, upload(device, &[0u32])?);
    let mut sum_of = |count: usize| {
        each!(|[i]| out[i] = (0..4).map(|k| x[k]).step_by(2).cycle().take(count).sum())
            .launch(1)?;
        out.to_vec()
    };
    assert_eq!(sum_of(2)?, [4]);
    // On the way to its second round, it passes over `x[3]`.
    assert_error(sum_of(3), ErrorKind::Fault, &["[3]"]);
    Ok(())
}
