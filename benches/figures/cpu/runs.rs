//! Every case that suits the CPU, behind one interface.

use std::time::{Duration, Instant};

use wavelaunch::prelude::*;
use wavelaunch_benches::study::{CASES, Sizes};
use wavelaunch_benches::timing::median;
use wavelaunch_benches::workload::How;
use wavelaunch_benches::{Result, cases, held_out};
use wavelaunch_core::testing::{Pin, pin_engine};

/// Runs a case's launches once, and gives the first plan's text if it is asked for that instead.
pub type Run = Box<dyn FnMut(Task) -> Result<String>>;

pub enum Task {
    Launch,
    Plan,
}

/// The median seconds of some runs, for which it allows half a second.
pub fn seconds(run: &mut Run, pin: Option<Pin>) -> Result<f64> {
    pin_engine(pin);
    let (mut times, began) = (Vec::new(), Instant::now());
    while times.len() < 3 || began.elapsed() < Duration::from_millis(500) {
        let began = Instant::now();
        run(Task::Launch)?;
        times.push(began.elapsed().as_secs_f64());
    }
    pin_engine(None);
    Ok(median(times))
}

/// Likewise, once the launcher has had time to choose an engine.
pub fn settled_seconds(run: &mut Run) -> Result<f64> {
    (0..6).try_for_each(|_| run(Task::Launch).map(drop))?;
    seconds(run, None)
}

/// Gives `visit` the name of each case that a filter keeps, and the way to open it.
pub fn each(
    filters: &[String],
    mut visit: impl FnMut(&str, &dyn Fn(&Device) -> Result<Run>) -> Result<()>,
) -> Result<()> {
    let mut row = |name: &str, open: &dyn Fn(&Device) -> Result<Run>| match filters.is_empty()
        || filters.iter().any(|it| name.contains(it))
    {
        true => visit(name, open),
        false => Ok(()),
    };
    for case in &CASES {
        row(case.name, &|device| {
            let (mut workload, device) = (case.open(device, Sizes::Small)?, device.clone());
            Ok(Box::new(move |task| match task {
                Task::Launch => {
                    workload.launch(How::Automatic)?;
                    Ok(device.sync().map(|()| String::new())?)
                }
                Task::Plan => Ok(workload.plan(How::Automatic)?.remove(0).text),
            }))
        })?;
    }
    for case in held_out::all().into_iter().chain(cases::for_the_cpu()) {
        row(&case.name(), &|device| {
            let mut subject = case.open(device)?;
            Ok(Box::new(move |task| match task {
                Task::Launch => {
                    subject.launch(None, 1)?;
                    Ok(subject.device().sync().map(|()| String::new())?)
                }
                Task::Plan => subject.reasons(),
            }))
        })?;
    }
    Ok(())
}
