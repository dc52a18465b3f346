//! Verifies a winner for a launch that its search did not see.

use wavelaunch_tune::{Exception, Stop, Verdict};

use super::subject::{Arrays, Candidate};
use super::workspace::Workspace;

/// Whether a winner gives what the default does, on scratch copies of a launch's arrays. An error here is
/// not passed on: the launch runs untuned, and reports its own.
pub(super) fn verdict(
    arrays: &Arrays<'_>,
    default: &dyn Candidate,
    winner: &dyn Candidate,
    exceptions: &[Exception],
) -> Verdict {
    let mut criteria = arrays.criteria();
    for criterion in &mut criteria {
        if let Some(own) = exceptions
            .iter()
            .find(|it| it.argument == criterion.position)
        {
            (criterion.method, criterion.tolerance) = (own.method, own.tolerance);
        }
    }
    let attempt = || {
        let (mut workspace, mut verifier) = Workspace::new(arrays, criteria).ok()?;
        let mut default = workspace.load(default);
        for output in verifier.verify(&mut default).ok()?.doubts {
            verifier.probe(&mut default, output).ok()?;
        }
        let is_blank = verifier.blank(&default).ok()?.is_some();
        let mut winner = workspace.load(winner);
        // One that keeps a state may be right only at first.
        match (0..2).try_for_each(|_| verifier.verify(&mut winner).map(drop)) {
            Ok(()) => (!is_blank).then_some(Verdict::Right),
            Err(Stop::Failed(_)) => Some(Verdict::Wrong),
            Err(_) => None,
        }
    };
    attempt().unwrap_or(Verdict::Unknown)
}
