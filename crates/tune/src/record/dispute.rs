//! Whether the default configuration, which the others are held to, is itself the odd one out.
//!
//! It follows from the trials alone, so it also holds for a search that is resumed, merged from shards
//! or read from a file.

use std::collections::HashSet;
use std::fmt;

use super::{ReportRecord, TrialRecord};
use crate::{Deviation, listed};

/// More configurations agree with each other than with the default.
pub struct Dispute<'a> {
    /// Those that agree with the default. Neither is empty.
    supporters: Vec<&'a TrialRecord>,
    dissenters: Vec<&'a TrialRecord>,
}

impl ReportRecord {
    pub fn dispute(&self) -> Option<Dispute<'_>> {
        let (mut supporters, mut others) = (Vec::new(), Vec::new());
        for trial in &self.trials {
            match trial.failure.as_ref().map(|failure| failure.dissent) {
                None => supporters.push(trial),
                Some(Some(deviation)) => others.push((deviation, trial)),
                Some(None) => {}
            }
        }
        let is_sample = self.configurations != Some(self.trials.len());
        let wins = |camp: &Vec<&TrialRecord>| {
            let by_values = || is_sample.then(|| has_more_values(camp, &supporters))?;
            camp.len() > 1 && by_values().unwrap_or(camp.len() > supporters.len())
        };
        let dissenters = Deviation::camps(others)
            .into_iter()
            .find(|camp| !supporters.is_empty() && wins(camp))?;
        Some(Dispute {
            supporters,
            dissenters,
        })
    }
}

/// In a sample of the space, the numbers of trials say more about the strategy than about the kernel.
/// So where a parameter tells the two sides apart, its values are counted instead: three trials with
/// `fast = 1` are one vote against one with `fast = 0`, and `unroll` 1 and 2 outvote any number with 8.
fn has_more_values(camp: &[&TrialRecord], supporters: &[&TrialRecord]) -> Option<bool> {
    let votes = (0..camp[0].params.len()).filter_map(|number| {
        let [theirs, ours] = [camp, supporters].map(|side| {
            let values = side.iter().map(|trial| trial.params.get(number));
            values.collect::<HashSet<_>>()
        });
        theirs
            .is_disjoint(&ours)
            .then_some(theirs.len() > ours.len())
    });
    votes.reduce(|a, b| a && b)
}

impl fmt::Display for Dispute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dissenter, supporter) = (self.dissenters[0], self.supporters[0]);
        write!(
            f,
            "there is no winner, since the default configuration may be the wrong one: {} configurations, \
             such as [{}], agree with each other but not with the default and its like, such as [{}]",
            self.dissenters.len(),
            listed(&dissenter.params),
            listed(&supporter.params),
        )?;
        (dissenter.failure.iter()).try_for_each(|failure| write!(f, " ({})", failure.message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dissent;

    /// Each trial is a `side` and an `unroll`, with the deviation of its result if that is another.
    fn is_disputed(configurations: usize, trials: &[(i64, i64, Option<u32>)]) -> bool {
        let mut report = ReportRecord::new("k", "d", &[8]);
        report.configurations = Some(configurations);
        for &(side, unroll, deviation) in trials {
            let params = vec![
                ("side".into(), side.into()),
                ("unroll".into(), unroll.into()),
            ];
            let mut trial = TrialRecord::measured(params, 1.0, Vec::new());
            trial.failure =
                deviation.map(|deviation| dissent(Deviation::numbered(deviation), "differs"));
            report.trials.push(trial);
        }
        assert_eq!(report.best().is_none(), report.dispute().is_some());
        report.best().is_none()
    }

    #[test]
    fn only_more_that_agree_with_each_other_unseat_the_default() {
        assert!(is_disputed(
            3,
            &[(1, 8, None), (1, 2, Some(7)), (1, 1, Some(7))]
        ));
        assert!(!is_disputed(
            3,
            &[(1, 8, None), (1, 2, Some(7)), (1, 1, Some(9))]
        ));
        assert!(!is_disputed(2, &[(1, 8, None), (1, 2, Some(7))]));
    }

    #[test]
    fn a_sample_is_counted_by_the_parameter_that_decides() {
        let lopsided = [(1, 1, None), (1, 8, Some(7)), (2, 8, Some(7))];
        assert!(!is_disputed(50, &lopsided) && is_disputed(3, &lopsided));
        let avoided = [
            (1, 8, None),
            (2, 8, None),
            (3, 8, None),
            (1, 1, Some(7)),
            (2, 2, Some(7)),
        ];
        assert!(is_disputed(50, &avoided));
    }
}
