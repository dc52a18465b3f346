//! Refinement: trying the model's runners-up on the user's own launches.
//!
//! Every launch runs once, with one schedule or another; some are timed by events in the queue, which
//! later launches read if they are ready. Nothing here waits for the device.
//!
//! The search climbs: all the rivals of the best schedule meet it, the fastest winner takes its
//! place, and that one's own runners-up are the next rivals. It has settled when none wins.

mod contest;
mod round;
mod stopwatch;

use std::collections::VecDeque;
use std::sync::Arc;

use contest::{Contest, Noise, Verdict};
use round::{Reading, Round};
pub(crate) use stopwatch::Stopwatch;
use wavelaunch_ir::Schedule;

use crate::builds::Readiness;
use crate::stream::TimedSpan;

/// Launches before the first is timed.
const WARM_UP: u64 = 8;
/// Events cannot time a launch of fewer seconds than this, and the host limits its speed anyway.
const TOO_BRIEF: f64 = 20e-6;
/// Seconds of device time after which a size class is worth more compiles.
const HOT: f64 = 0.025;
/// Time lost to slower rivals stays within this share of all launches, and two launches more.
const LOSS_SHARE: f64 = 0.02;
/// The launches that a round is taken to lose until its times are known.
const PRESUMED_LOSS: f64 = 0.5;
/// The most times slower that a rival counts as, lest one wild time hold up all further rounds.
const GREATEST_LOSS: f64 = 50.0;
/// Rounds that a rival can have in the queue, once it has survived its first.
const ROUNDS_IN_FLIGHT: usize = 2;
/// Rivals that one launch looks at, which bounds its cost.
const OFFERS: usize = 4;
/// Schedules that are ever tried for a size class.
const MOST_TRIED: usize = 40;
/// Rounds that may come to nothing before refinement gives up.
const MOST_LOST: u32 = 64;
/// Launches after which unread rounds count as lost: their queue is not being run.
const PATIENCE: u64 = 20_000;

/// What refinement needs to know of the launch at hand.
pub(crate) trait Candidates {
    /// The schedules that are near this one, the most promising first.
    fn neighbours(&self, schedule: &Schedule) -> Vec<Schedule>;
    /// What a schedule comes to for its range.
    fn fit(&self, schedule: &Schedule) -> Schedule;
    /// Whether it can run now. If it needs a compile, this starts one in the background.
    fn readiness(&self, schedule: &Schedule) -> Readiness;
}

/// What a launch should do.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    Plain(Schedule),
    /// Launch under a [`Stopwatch`]. Until that is dropped, other launches are plain.
    Timed(Schedule),
    /// Launch with this from now on.
    Settled(Schedule, Outcome),
}

/// How refinement ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outcome {
    /// How many schedules were compared; 0 if none were.
    pub tried: usize,
    /// The schedule's time over that of the model's schedule.
    pub ratio: f64,
    /// Whether every rival had its chance. If not, a later process should search again.
    pub is_complete: bool,
}

struct Rival {
    schedule: Schedule,
    contest: Contest,
    in_flight: usize,
}

/// The search for one size class.
pub(crate) struct Refiner {
    best: Schedule,
    ratio: f64,
    rivals: Vec<Rival>,
    /// The rival that was last offered a round.
    cursor: usize,
    tried: Vec<Schedule>,
    noise: Noise,
    /// The round that launches are being added to.
    open: Option<Round>,
    /// Full rounds whose times are not known yet.
    unread: VecDeque<Round>,
    /// How long a launch takes, once that is known.
    seconds: Option<f64>,
    launches: u64,
    /// The launch at which a round was last filled or read.
    progress: u64,
    /// Time lost to slower rivals, in launches.
    loss: f64,
    lost_rounds: u32,
    /// Whether a rival was left out for a reason that may pass.
    missed_rival: bool,
    /// Whether a [`Stopwatch`] is out.
    is_timing: bool,
}

impl Refiner {
    pub fn new(schedule: Schedule) -> Self {
        Self {
            best: schedule,
            ratio: 1.0,
            rivals: Vec::new(),
            cursor: 0,
            tried: Vec::new(),
            noise: Noise::default(),
            open: None,
            unread: VecDeque::new(),
            seconds: None,
            launches: 0,
            progress: 0,
            loss: 0.0,
            lost_rounds: 0,
            missed_rival: false,
            is_timing: false,
        }
    }

    /// The best schedule so far.
    pub fn best(&self) -> Schedule {
        self.best
    }

    /// Decides what the next launch does.
    pub fn turn(&mut self, candidates: &impl Candidates) -> Turn {
        if self.is_timing {
            return Turn::Plain(self.best);
        }
        let turn = self.next_turn(candidates);
        self.is_timing = matches!(turn, Turn::Timed(_));
        turn
    }

    fn next_turn(&mut self, candidates: &impl Candidates) -> Turn {
        self.launches += 1;
        if self.open.is_none() {
            self.read_rounds();
            let gives_up = self.lost_rounds >= MOST_LOST;
            if gives_up || !self.advance(candidates) {
                self.unread.clear();
                return Turn::Settled(
                    self.best,
                    Outcome {
                        tried: self.tried.len(),
                        ratio: self.ratio,
                        is_complete: !(gives_up || self.missed_rival),
                    },
                );
            }
        }
        let Some(round) = &self.open else {
            return Turn::Plain(self.best);
        };
        let Some(rival) = round.next_rival() else {
            return Turn::Timed(self.best);
        };
        // This launch may need other checks than the one that opened the round.
        let schedule = self.rivals[rival].schedule;
        match candidates.readiness(&schedule) {
            Readiness::Ready => return Turn::Timed(schedule),
            // Many rounds can go by in one compile, and that is no reason to give up.
            Readiness::Compiling => self.postpone(),
            Readiness::Unusable | Readiness::Failed => self.abandon(),
        }
        Turn::Plain(self.best)
    }

    /// Takes the events around a [`Turn::Timed`] launch of that many items.
    fn record(&mut self, span: Arc<TimedSpan>, items: usize) {
        if let Some(round) = &mut self.open {
            round.push(span, items);
        }
        if let Some(round) = self.open.take_if(|round| round.is_full()) {
            self.unread.push_back(round);
            self.progress = self.launches;
        }
    }

    /// Gives up the open round, as when a [`Turn::Timed`] launch could not be timed.
    fn abandon(&mut self) {
        if let Some(round) = self.open.take() {
            self.close(&round, Reading::Lost);
        }
    }

    /// Gives up the open round, without counting it as lost.
    fn postpone(&mut self) {
        let lost = self.lost_rounds;
        self.abandon();
        self.lost_rounds = lost;
    }

    fn read_rounds(&mut self) {
        while let Some(round) = self.unread.pop_front() {
            let reading = match round.read() {
                Reading::NotYet if self.launches - self.progress > PATIENCE => Reading::Lost,
                Reading::NotYet => return self.unread.push_front(round),
                reading => reading,
            };
            self.progress = self.launches;
            self.close(&round, reading);
        }
    }

    fn close(&mut self, round: &Round, reading: Reading) {
        let mut rival = round.rival.map(|rival| &mut self.rivals[rival]);
        if let Some(rival) = &mut rival {
            rival.in_flight -= 1;
            self.loss -= PRESUMED_LOSS;
        }
        let Reading::Times { best, rival: other } = reading else {
            self.lost_rounds += 1;
            return;
        };
        let least = |times: [f64; 2]| times[0].min(times[1]);
        self.noise.add(best);
        self.noise.add(other);
        match rival {
            Some(rival) => {
                self.loss += 2.0 * ((least(other) / least(best)).min(GREATEST_LOSS) - 1.0);
                rival.contest.add(best, other, &self.noise);
            }
            None => self.seconds = Some(least(best).min(least(other))),
        }
    }

    /// Opens a round if one is due. Gives `false` when there is nothing more to learn.
    fn advance(&mut self, candidates: &impl Candidates) -> bool {
        let Some(seconds) = self.seconds else {
            if self.launches > WARM_UP && self.unread.is_empty() {
                self.open = Some(Round::new(None, false));
            }
            return true;
        };
        if seconds < TOO_BRIEF {
            return false;
        }
        if self.launches as f64 * seconds < HOT {
            return true;
        }
        if self.rivals.iter().any(|r| r.contest.verdict.is_none()) {
            for _ in 0..OFFERS {
                if self.open.is_none() {
                    self.offer_round(candidates);
                }
            }
            return true;
        }
        !self.unread.is_empty() || self.next_rivals(candidates)
    }

    /// Opens a round for the next rival that wants one, if it is compiled; if not, has it compiled.
    fn offer_round(&mut self, candidates: &impl Candidates) {
        let count = self.rivals.len();
        let wants_round = |index: &usize| {
            let rival = &self.rivals[*index];
            let room = match rival.contest.rounds() {
                0 => 1,
                _ => ROUNDS_IN_FLIGHT,
            };
            rival.contest.verdict.is_none() && rival.in_flight < room
        };
        let mut indices = (1..=count).map(|step| (self.cursor + step) % count);
        let Some(index) = indices.find(wants_round) else {
            return;
        };
        self.cursor = index;
        let affordable = self.loss < 2.0 + LOSS_SHARE * self.launches as f64;
        let rival = &mut self.rivals[index];
        match candidates.readiness(&rival.schedule) {
            Readiness::Unusable => rival.contest.verdict = Some(Verdict::NoFaster),
            Readiness::Failed => {
                rival.contest.verdict = Some(Verdict::NoFaster);
                self.missed_rival = true;
            }
            Readiness::Ready if affordable => {
                let rival_first = (rival.contest.rounds() + rival.in_flight) % 2 == 1;
                rival.in_flight += 1;
                self.loss += PRESUMED_LOSS;
                self.open = Some(Round::new(Some(index), rival_first));
            }
            _ => {}
        }
    }

    /// Crowns the fastest winner and lines up its rivals. Gives `false` if there are none.
    fn next_rivals(&mut self, candidates: &impl Candidates) -> bool {
        let mut winners: Vec<(f64, Schedule)> = (self.rivals.drain(..))
            .filter_map(|rival| match rival.contest.verdict? {
                Verdict::Faster(ratio) => Some((ratio, rival.schedule)),
                Verdict::NoFaster => None,
            })
            .collect();
        winners.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut schedules = Vec::new();
        match winners[..] {
            [] if self.tried.is_empty() => self.tried.push(candidates.fit(&self.best)),
            [] => return false,
            [(ratio, winner), ref others @ ..] => {
                (self.best, self.ratio) = (winner, self.ratio * ratio);
                // Their ratios are known only roughly, so those near the winner meet it directly.
                let near = others.iter().filter(|other| other.0 < ratio * 1.15);
                schedules.extend(near.map(|other| other.1));
            }
        }
        for schedule in candidates.neighbours(&self.best) {
            let fitted = candidates.fit(&schedule);
            if self.tried.len() < MOST_TRIED && !self.tried.contains(&fitted) {
                self.tried.push(fitted);
                schedules.push(schedule);
            }
        }
        self.rivals
            .extend(schedules.into_iter().map(|schedule| Rival {
                schedule,
                contest: Contest::default(),
                in_flight: 0,
            }));
        self.cursor = self.rivals.len().saturating_sub(1);
        !self.rivals.is_empty()
    }
}
