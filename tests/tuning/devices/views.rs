//! Searches on views whose last axis is not contiguous.

use wavelaunch::prelude::*;
use wavelaunch::{FailureKind, Result};
use wavelaunch_tests_harness::cases;

use crate::kernels::{failures, greatest, is_tuned};
use crate::serving::reloaded;

cases!("views": answers_are_in_the_views_order, a_winner_keeps_to_its_arrangement,
    a_schedule_keeps_its_fastest_axis[Source]);

/// With `slip`, it is wrong at one element.
#[kernel(group_size = [2, 2])]
fn add(item: Item<2>, x: &Array<u16, 2>, y: &mut Array<u16, 2>, #[tune(0, 1)] slip: u16) {
    let [i, j] = item.index();
    y[[i, j]] += x[[i, j]] + if i == 0 && j == 1 { slip } else { 0 };
}

fn answers_are_in_the_views_order(device: &Device) -> Result<()> {
    let all = Vec::from_iter(0..12);
    let x = Array::from_slice(device, [2, 3], &[100, 200, 300, 400, 500, 600])?;
    let mut y = Array::from_slice(device, [3, 4], &all)?;
    let wanted = [None, Some(FailureKind::WrongResult)];

    let tuner = Tuner::new().answer(1, &[101u16, 205, 309, 402, 506, 610]);
    let report = tuner.run(add(&x, &mut y.t_mut().slice_mut((1..3, ..))), ..)?;
    assert_eq!(failures(&report), wanted);

    let tuner = Tuner::new().answer(1, &[100u16, 402, 204, 506, 308, 610]);
    let report = tuner.run(add(&x.t(), &mut y.step_by_mut(1, 2)), ..)?;
    assert_eq!(failures(&report), wanted);
    assert_eq!(y.to_vec()?, all);
    Ok(())
}

#[kernel(group_size = [side, 2])]
fn number(item: Item<2>, y: &mut Array<u32, 2>, #[tune(1, 2, 4)] side: usize) {
    y[item.index()] = item.linear() as u32;
}

fn a_winner_keeps_to_its_arrangement(device: &Device) -> Result<()> {
    let mut y = Array::zeros(device, [4, 4])?;
    let report = greatest("side").run(number(&mut y.t_mut()), ..)?;
    assert!(!is_tuned(number(&mut y).plan(..)?));
    (greatest("side").require("side < 4")).run(number(&mut y), ..)?;
    assert_eq!(number(&mut y).plan(..)?.group_size(), [2, 2]);
    assert_eq!(number(&mut y.t_mut()).plan(..)?.group_size(), [4, 2]);
    assert!(!is_tuned(number(&mut y.step_by_mut(1, 2)).plan(..)?));

    let mut y = Array::zeros(&reloaded(device, &report)?, [4, 4])?;
    assert!(!is_tuned(number(&mut y).plan(..)?));
    assert!(is_tuned(number(&mut y.t_mut()).plan(..)?));
    number(&mut y.t_mut()).launch(..)?;
    assert_eq!(y.index_axis(0, 1).to_vec()?, [1, 5, 9, 13]);
    Ok(())
}

/// The search names no axis here, since every schedule that it tries has the same.
fn a_schedule_keeps_its_fastest_axis(device: &Device) -> Result<()> {
    #[kernel]
    fn ones(item: Item<2>, y: &mut Array<u32, 2>) {
        y[item.index()] = 1;
    }

    let mut y = Array::zeros(device, [40, 64])?;
    let report = Tuner::new().max_trials(2).run(ones(&mut y.t_mut()), ..)?;
    assert!(report.best().is_some(), "{:?}", report.trials());
    let plan = ones(&mut y.t_mut()).plan(..)?;
    assert_eq!(wavelaunch_core::testing::schedule_of(&plan).order[0], 0);
    assert!(is_tuned(&plan), "{plan}\n{:?}", report.trials());
    ones(&mut y.t_mut()).launch(..)?;
    assert_eq!(y.to_vec()?, [1; 2560]);
    Ok(())
}
