//! The schedules that challenge the best one, and which of them should run next.
//!
//! Each first runs once, in a heat, which gives a *first look* at its time. Those that it does not
//! rule out go on to duels. How much it rules out depends on the [`Manner`].

use wavelaunch_ir::Schedule;

use super::contest::{Contest, Manner, Verdict};
use crate::builds::Readiness;

/// Rivals in one heat, and those that one launch asks after, which bounds its cost.
const HEAT: usize = 8;
/// Duels that a rival can have in the queue, once it has survived its first.
const DUELS_IN_FLIGHT: usize = 3;
/// A winner that takes no more than this share of the time does not wait for others' compiles.
const CLEAR_WIN: f64 = 0.85;

pub(super) struct Rival {
    pub schedule: Schedule,
    /// Its time in its heat over the best's.
    pub look: Option<f64>,
    pub contest: Contest,
    /// Its rounds that have not been read.
    pub in_flight: usize,
    /// Whether it was still compiling when it was last asked after.
    is_compiling: bool,
}

impl Rival {
    fn ratio(&self) -> Option<f64> {
        match self.contest.verdict? {
            Verdict::Faster(ratio) => Some(ratio),
            Verdict::NoFaster => None,
        }
    }
}

/// One generation of rivals.
#[derive(Default)]
pub(super) struct Rivals {
    pub all: Vec<Rival>,
    /// Where the next turn begins, for heats and for duels.
    cursors: [usize; 2],
    /// Whether any was ever left out for a reason that may pass.
    pub has_missed: bool,
}

impl Rivals {
    pub fn line_up(&mut self, schedules: Vec<Schedule>) {
        let rivals = schedules.into_iter().map(|schedule| Rival {
            schedule,
            look: None,
            contest: Contest::default(),
            in_flight: 0,
            is_compiling: false,
        });
        (self.all, self.cursors) = (rivals.collect(), [0; 2]);
    }

    /// The fastest winner, and its time over the best's.
    pub fn winner(&self) -> Option<(Schedule, f64)> {
        let winners = (self.all.iter()).filter_map(|it| Some((it.schedule, it.ratio()?)));
        winners.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Those that may yet win. A first look rules one out only while the manner stays what it is.
    fn contenders(&self, manner: Manner) -> impl Iterator<Item = (usize, &Rival)> {
        let bar = manner.bar(self.winner().map_or(1.0, |winner| winner.1));
        let all = self.all.iter().enumerate();
        all.filter(move |(_, it)| it.contest.verdict.is_none() && it.look.is_none_or(|it| it < bar))
    }

    /// Whether it is time to crown the winner, if there is one.
    pub fn is_decided(&self, manner: Manner) -> bool {
        let is_clear = self.winner().is_some_and(|winner| winner.1 <= CLEAR_WIN);
        (self.contenders(manner)).all(|(_, rival)| is_clear && rival.is_compiling)
    }

    /// Asks after a rival, which has it compiled. Gives whether it can run now.
    pub fn ask(&mut self, index: usize, readiness: impl Fn(&Schedule) -> Readiness) -> bool {
        let rival = &mut self.all[index];
        let readiness = readiness(&rival.schedule);
        rival.is_compiling = readiness == Readiness::Compiling;
        self.has_missed |= readiness == Readiness::Failed;
        if let Readiness::Unusable | Readiness::Failed = readiness {
            rival.contest.verdict = Some(Verdict::NoFaster);
        }
        readiness == Readiness::Ready
    }

    /// The next few that have yet to run, whether or not they are compiled.
    pub fn unseen(&mut self) -> Vec<usize> {
        let (count, first) = (self.all.len(), self.cursors[0]);
        let indices = (0..count).map(|step| (first + step) % count);
        let unseen = indices.filter(|&index| {
            let rival = &self.all[index];
            rival.look.is_none() && rival.in_flight == 0 && rival.contest.verdict.is_none()
        });
        let unseen: Vec<usize> = unseen.take(HEAT).collect();
        self.cursors[0] = unseen.last().map_or(first, |last| last + 1);
        unseen
    }

    /// The one whose turn it is for a duel.
    pub fn challenger(&mut self, manner: Manner) -> Option<usize> {
        let (count, first) = (self.all.len(), self.cursors[1]);
        let waiting = self.contenders(manner).filter_map(|(index, rival)| {
            let room = match rival.contest.rounds() {
                0 => 1,
                _ => DUELS_IN_FLIGHT,
            };
            Some((index, rival.look.filter(|_| rival.in_flight < room)?))
        });
        let (index, _) = match manner {
            Manner::Careful => waiting.min_by_key(|(index, _)| (index + count - first) % count)?,
            // If the one that looks fastest wins, the others need no duel. So a small gain waits until
            // all have been seen.
            Manner::Brisk => {
                let all_seen = self.contenders(manner).all(|(_, it)| it.look.is_some());
                let leader = waiting.min_by(|a, b| a.1.total_cmp(&b.1));
                leader.filter(|&(_, look)| all_seen || look <= CLEAR_WIN)?
            }
        };
        self.cursors[1] = index + 1;
        Some(index)
    }

    /// Those that should meet the winner in turn: first the ones that came near it, whose ratios are
    /// known only roughly, and second the ones that have not had their chance.
    pub fn survivors(&self, manner: Manner) -> [Vec<Schedule>; 2] {
        let Some((winner, least)) = self.winner() else {
            return Default::default();
        };
        let near = self.all.iter().filter(|rival| {
            let ratio = match (rival.contest.verdict, manner) {
                (None, Manner::Brisk) => rival.look,
                _ => rival.ratio(),
            };
            rival.schedule != winner && ratio.is_some_and(|it| it < least * manner.nearness())
        });
        let near: Vec<Schedule> = near.map(|rival| rival.schedule).collect();
        let waiting = self.contenders(manner).map(|(_, rival)| rival.schedule);
        let waiting = waiting.filter(|it| !near.contains(it)).collect();
        [near, waiting]
    }
}
