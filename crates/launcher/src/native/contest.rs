//! Times the two engines against each other, on the program's own launches.
//!
//! The *leader* runs them. Now and then the other has a *trial*, which is cut short once it has lost.
//! Each trial that it loses puts the next one several times further off, so trials take an ever smaller
//! share of the time, and yet a wrong choice never stays for good.

use std::time::Duration;

use super::Kind;

/// A kernel that has run for less than this is not worth a trial.
const HOT: Duration = Duration::from_millis(2);
/// The launches that a leader has before a trial. The first may be slow for cold memory.
const RUNS_BEFORE_TRIAL: u32 = 3;
/// After a lost trial, the leader runs for this many times all the time so far.
const BACK_OFF: u32 = 8;
/// A trial that takes less than this share of the leader's time wins; it takes two wins to lead.
const WIN: f64 = 0.95;
/// One that takes less than this needs no second.
const ROUT: f64 = 0.6;
/// A trial goes on until it has taken this share.
const PATIENCE: f64 = 1.1;

#[derive(Debug)]
pub(super) struct Contest {
    pub leader: Kind,
    /// The leader's seconds an item in its latest launches.
    recent: [f64; RUNS_BEFORE_TRIAL as usize],
    /// The launches that it must still have before a trial.
    waits: u32,
    spent: Duration,
    due: Duration,
    has_won_once: bool,
    /// What the last trial showed.
    pub verdict: Option<Verdict>,
}

/// How the other engine did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    /// It took this many times as long as the leader.
    Took(f64),
    CutShort,
}

impl Contest {
    pub fn new(leader: Kind) -> Self {
        Self {
            leader,
            recent: [f64::INFINITY; _],
            waits: RUNS_BEFORE_TRIAL,
            spent: Duration::ZERO,
            due: HOT,
            has_won_once: false,
            verdict: None,
        }
    }

    fn best(&self) -> f64 {
        self.recent.into_iter().fold(f64::INFINITY, f64::min)
    }

    /// If the next launch of so many items is to be a trial, the time after which it has lost.
    pub fn trial(&mut self, items: usize) -> Option<Duration> {
        if self.waits > 0 || self.spent < self.due {
            return None;
        }
        // Other threads' launches are no trials meanwhile.
        self.waits = 1;
        Duration::try_from_secs_f64(PATIENCE * self.best() * items as f64).ok()
    }

    /// Takes the time of a launch on `engine`.
    pub fn record(&mut self, engine: Kind, items: usize, took: Duration, was_cut_short: bool) {
        let each = took.as_secs_f64() / items as f64;
        self.spent += took;
        if engine == self.leader {
            self.recent.rotate_right(1);
            (self.recent[0], self.waits) = (each, self.waits.saturating_sub(1));
            return;
        }
        let ratio = each / self.best();
        let wins = ratio < WIN && !was_cut_short;
        if wins && ratio >= ROUT && !std::mem::replace(&mut self.has_won_once, true) {
            return;
        }
        let verdict = match (wins, was_cut_short) {
            (true, _) => {
                *self = Self {
                    spent: self.spent,
                    ..Self::new(engine)
                };
                Verdict::Took(ratio.recip())
            }
            (_, true) => Verdict::CutShort,
            _ => Verdict::Took(ratio),
        };
        (self.verdict, self.has_won_once) = (Some(verdict), false);
        self.due = self.spent.saturating_mul(BACK_OFF);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs launches that take these milliseconds natively and in lockstep, and gives their total.
    fn run(contest: &mut Contest, launches: usize, [native, lockstep]: [f64; 2]) -> f64 {
        let mut launch = || {
            let limit = contest.trial(1);
            let engine = match limit {
                Some(_) => contest.leader.other(),
                None => contest.leader,
            };
            let whole = Duration::from_secs_f64([native, lockstep][engine as usize] / 1e3);
            // What is left after the limit goes to the leader, which is at least as quick.
            let took = limit.map_or(whole, |limit| whole.min(2 * limit));
            contest.record(engine, 1, took, limit.is_some_and(|limit| whole > limit));
            took.as_secs_f64() * 1e3
        };
        (0..launches).map(|_| launch()).sum()
    }

    #[test]
    fn a_much_quicker_engine_leads_after_one_trial() {
        let mut contest = Contest::new(Kind::Native);
        run(&mut contest, 4, [10.0, 2.0]);
        assert_eq!(contest.leader, Kind::Lockstep);
        assert!(
            matches!(contest.verdict, Some(Verdict::Took(ratio)) if (ratio - 5.0).abs() < 1e-6)
        );
    }

    #[test]
    fn a_narrow_win_must_be_repeated() {
        let mut contest = Contest::new(Kind::Lockstep);
        run(&mut contest, 5, [9.0, 10.0]);
        assert_eq!(contest.leader, Kind::Lockstep);
        run(&mut contest, 1, [9.0, 10.0]);
        assert_eq!(contest.leader, Kind::Native);
    }

    #[test]
    fn lost_trials_cost_little() {
        let mut contest = Contest::new(Kind::Lockstep);
        assert!(run(&mut contest, 1000, [100.0, 1.0]) < 1005.0);
        assert_eq!(contest.verdict, Some(Verdict::CutShort));
    }

    #[test]
    fn a_choice_that_has_become_wrong_is_taken_back() {
        let mut contest = Contest::new(Kind::Native);
        run(&mut contest, 10, [1.0, 3.0]);
        run(&mut contest, 50, [3.0, 1.0]);
        assert_eq!(contest.leader, Kind::Lockstep);
    }

    #[test]
    fn a_kernel_that_is_not_hot_has_no_trial() {
        let mut contest = Contest::new(Kind::Native);
        run(&mut contest, 50, [0.03, 0.001]);
        assert_eq!((contest.leader, contest.verdict), (Kind::Native, None));
    }
}
