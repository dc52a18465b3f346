//! `WAVELAUNCH_TUNING=search`: a short search at the first launch of each size class.

use std::hash::Hash;

use wavelaunch_launcher::Settings;
use wavelaunch_launcher::cache::{Key, Kind};
use wavelaunch_tune::winner::{self, Winner, size_class};

use super::kernel::KernelSubject;
use super::search::Options;
use super::subject::{Pins, Subject};
use crate::launch::bound::BoundLaunch;

/// Fewer than when a search is asked for, since a launch waits for it.
const TRIALS: usize = 40;

/// What a `#[kernel]`'s first launch calls.
pub(super) fn search_kernel(launch: &BoundLaunch<'_>) -> Option<Winner> {
    // Each trial would print again.
    if launch.prints() {
        return None;
    }
    let tunes = launch.definition().tunes.iter();
    let tunes: Vec<_> = tunes.map(|tune| (tune.name, &tune.values)).collect();
    let class = size_class(&launch.extents()[..launch.rank()]);
    let identity = (
        launch.definition().name(),
        format!("{}{}", launch.default.fingerprint(), launch.arrangement()),
        tunes,
        launch.pins,
        launch.group,
        class,
    );
    at_first_launch(&KernelSubject::new(*launch, true).ok()?, &identity)
}

/// The winner that an earlier process left under `identity`, or else that of a search now. If there is
/// none the launch goes ahead untuned, and reports whatever is wrong with it by itself.
pub(crate) fn at_first_launch(subject: &dyn Subject, identity: &impl Hash) -> Option<Winner> {
    let settings = Settings::from_env().ok()?;
    let info = subject.arrays().device.hardware().info();
    let key = Key::new(Kind::Choice, info, &("search", identity));
    let saved = settings.cache.as_ref().and_then(|cache| cache.load(&key));
    if let Some(winner) =
        saved.and_then(|bytes| winner::read(str::from_utf8(&bytes).ok()?).ok()?.pop())
    {
        return Some(winner);
    }
    if subject.space(Pins::Kept).ok()?.build().ok()?.size() == 1 {
        return None;
    }
    // The reference is what the launch would run untuned, so a search changes no result and hides no fault.
    let options = Options {
        max_trials: Some(TRIALS),
        ..Options::default()
    };
    let report = options.tune(subject, Pins::Kept);
    let name = subject.report().kernel;
    settings.log(&name, || match &report {
        Ok(report) => match report.best() {
            Some(best) => {
                let (trials, verified) = (report.trials.len(), best.verification());
                format!("searched `{name}` in {trials} trials, and found {best}. {verified}")
            }
            None => format!("left `{name}` untuned, since every trial failed"),
        },
        Err(error) => format!("left `{name}` untuned: {error}"),
    });
    let winner = report.ok()?.winner()?;
    if let Some(cache) = &settings.cache {
        let text = winner::write(vec![winner.clone()]);
        cache.store(&key, &name, info, text.as_bytes());
    }
    Some(winner)
}
