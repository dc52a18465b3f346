//! The search for one class's schedule, which is hill climbing.
//!
//! The rivals of the best schedule meet it, the fastest winner takes its place, and that one's own
//! neighbours are the next rivals. It has settled when none wins.

use std::collections::VecDeque;

use wavelaunch_ir::Schedule;

use super::contest::{Manner, Noise, least};
use super::rivals::Rivals;
use super::round::{Kind, Reading, Round};
use super::stopwatch::{Timekeeper, Timing};
use super::{Candidates, Outcome, TOO_BRIEF};
use crate::builds::Readiness;

/// Launches before the first is timed, unless they look heavy.
const WARM_UP: u64 = 8;
/// Seconds of device time after which a class is worth more compiles.
const HOT: f64 = 0.025;
/// A launch of this many seconds is hot at once, and its times are seldom noisy.
const HEAVY: f64 = 0.8e-3;
/// The launches of the trial that tells if a class is hot, and of the one that then learns the noise.
const TRIALS: [usize; 2] = [4, 5];
/// The seconds that a schedule's first launch may take more than its later ones: for a heavy one, and
/// for a light one, where it costs little to allow for a slow driver too.
const COLD: [f64; 2] = [10e-6, 2e-3];
/// Time lost in duels stays within this share of all launches, two launches, and [`FREE_LOSS`].
const LOSS_SHARE: f64 = 0.02;
/// In seconds. It is less than one compile takes.
const FREE_LOSS: f64 = 0.05;
/// The launches that a duel is taken to lose until its times are known.
const PRESUMED_LOSS: f64 = 0.5;
/// The most times slower that a rival counts as, lest one wild time hold up all further rounds.
const GREATEST_LOSS: f64 = 50.0;
/// Schedules that one search tries.
const MOST_TRIED: usize = 80;
/// Rounds that may come to nothing before refinement gives up.
const MOST_LOST: u32 = 64;
/// Launches after which unread rounds count as lost: their queue is not being run.
const PATIENCE: u64 = 20_000;

/// What a launch should do.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    Plain(Schedule),
    /// Launch under a stopwatch. Until that is dropped, other launches are plain.
    Timed(Schedule),
    /// Launch with this from now on.
    Settled(Schedule, Outcome),
}

/// One search.
pub(super) struct Climb {
    best: Schedule,
    /// The best's time over that of the first.
    ratio: f64,
    /// An earlier search's choice, which has its turn when the climb from the model's is over.
    incumbent: Option<Schedule>,
    rivals: Rivals,
    tried: Vec<Schedule>,
    noise: Noise,
    /// The round that launches are being added to.
    open: Option<Round>,
    /// Full rounds whose times are not known yet.
    unread: VecDeque<Round>,
    /// How long a launch of the first schedule takes, once that is known.
    seconds: Option<f64>,
    /// The same for one operation.
    pace: Option<f64>,
    launches: u64,
    /// The launch at which a round was last filled or read.
    progress: u64,
    /// Time lost in duels, in launches.
    loss: f64,
    lost_rounds: u32,
    /// Whether a stopwatch is out.
    is_timing: bool,
}

impl Climb {
    pub fn new(start: Schedule, incumbent: Option<Schedule>) -> Self {
        Self {
            best: start,
            ratio: 1.0,
            incumbent,
            rivals: Rivals::default(),
            tried: Vec::new(),
            noise: Noise::default(),
            open: None,
            unread: VecDeque::new(),
            seconds: None,
            pace: None,
            launches: 0,
            progress: 0,
            loss: 0.0,
            lost_rounds: 0,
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
                let outcome = Outcome {
                    tried: self.tried.len(),
                    ratio: self.ratio,
                    // If the work has changed since the first times, the watch will notice.
                    pace: self.pace.map(|pace| pace * self.ratio),
                    is_complete: !(gives_up || self.rivals.has_missed),
                };
                return Turn::Settled(self.best, outcome);
            }
        }
        let Some(round) = &self.open else {
            return Turn::Plain(self.best);
        };
        let Some(rival) = round.next_rival() else {
            return Turn::Timed(self.best);
        };
        // This launch may need other checks than the one that opened the round.
        let schedule = self.rivals.all[rival].schedule;
        match candidates.readiness(&schedule) {
            Readiness::Ready => return Turn::Timed(schedule),
            Readiness::Compiling => self.postpone(),
            Readiness::Unusable | Readiness::Failed => self.abandon(),
        }
        Turn::Plain(self.best)
    }

    /// Gives up the open round, as lost.
    fn abandon(&mut self) {
        if let Some(round) = self.open.take() {
            self.close(&round, None);
        }
    }

    /// Lets a launch go by untimed. Many can in one compile, and that is no reason to give up. A heat
    /// carries on afterwards, so that none of its rivals runs twice. Another round starts again.
    fn postpone(&mut self) {
        if let Some(round) = self.open.take_if(|round| round.kind != Kind::Heat) {
            self.release(&round);
        }
    }

    fn read_rounds(&mut self) {
        while let Some(round) = self.unread.pop_front() {
            let times = match round.read() {
                Reading::Seconds(times) => Some(times),
                Reading::NotYet if self.launches - self.progress <= PATIENCE => {
                    return self.unread.push_front(round);
                }
                Reading::NotYet | Reading::Lost => None,
            };
            self.progress = self.launches;
            self.close(&round, times);
        }
    }

    fn begin(&mut self, round: Round) {
        (round.rivals()).for_each(|rival| self.rivals.all[rival].in_flight += 1);
        self.loss += presumed_loss(&round);
        self.open = Some(round);
    }

    /// Undoes [`begin`](Self::begin).
    fn release(&mut self, round: &Round) {
        (round.rivals()).for_each(|rival| self.rivals.all[rival].in_flight -= 1);
        self.loss -= presumed_loss(round);
    }

    fn close(&mut self, round: &Round, times: Option<Vec<f64>>) {
        self.release(round);
        let Some(times) = times else {
            self.lost_rounds += 1;
            return;
        };
        let best = round.times_of(None, &times);
        self.noise.add(&best);
        match round.kind {
            Kind::Trial => {
                self.seconds = Some(least(&best));
                self.pace = Some(least(&best) / round.samples[0].work);
            }
            Kind::Heat => {
                let cold = COLD[usize::from(!self.is_heavy())];
                for rival in round.rivals() {
                    let time = least(&round.times_of(Some(rival), &times));
                    self.rivals.all[rival].look = Some((time - cold) / least(&best));
                }
            }
            Kind::Duel(rival) => {
                let own = round.times_of(Some(rival), &times);
                self.noise.add(&own);
                self.loss += 2.0 * ((least(&own) / least(&best)).min(GREATEST_LOSS) - 1.0);
                let manner = self.manner();
                (self.rivals.all[rival].contest).add(&best, &own, &self.noise, manner);
            }
        }
    }

    fn is_heavy(&self) -> bool {
        self.seconds.is_some_and(|seconds| seconds >= HEAVY)
    }

    fn manner(&self) -> Manner {
        match self.is_heavy() && self.noise.is_calm() {
            true => Manner::Brisk,
            false => Manner::Careful,
        }
    }

    /// Opens a round if one is due. Gives `false` when there is nothing more to learn.
    fn advance(&mut self, candidates: &impl Candidates) -> bool {
        let Some(seconds) = self.seconds else {
            // A program that launches a kernel once times nothing.
            let warm_up = if candidates.looks_heavy() { 1 } else { WARM_UP };
            if self.launches > warm_up && self.unread.is_empty() {
                self.begin(Round::trial(TRIALS[0]));
            }
            return true;
        };
        if self.tried.is_empty() {
            if seconds < TOO_BRIEF {
                return false;
            }
            if self.is_heavy() || self.launches as f64 * seconds >= HOT {
                self.tried.push(candidates.fit(&self.best));
                let rivals = self.untried(&self.best.clone(), candidates);
                self.line_up(rivals, candidates);
                self.begin(Round::trial(TRIALS[1]));
            }
            return true;
        }
        if self.rivals.is_decided(self.manner()) {
            return !self.unread.is_empty() || self.next_rivals(candidates);
        }
        let readiness = |schedule: &Schedule| candidates.readiness(schedule);
        let mut heat = self.rivals.unseen();
        heat.retain(|&rival| self.rivals.ask(rival, readiness));
        let allowance = 2.0 + LOSS_SHARE * self.launches as f64 + FREE_LOSS / seconds;
        if !heat.is_empty() {
            self.begin(Round::heat(&heat));
        } else if let Some(index) = self.rivals.challenger(self.manner())
            && self.rivals.ask(index, readiness)
            && self.loss < allowance
        {
            let rival = &self.rivals.all[index];
            let rival_first = (rival.contest.rounds() + rival.in_flight) % 2 == 1;
            self.begin(Round::duel(index, rival_first));
        }
        true
    }

    /// Crowns the fastest winner and lines up its rivals. Gives `false` if there are none.
    fn next_rivals(&mut self, candidates: &impl Candidates) -> bool {
        let mut rivals = Vec::new();
        if let Some((winner, ratio)) = self.rivals.winner() {
            (self.best, self.ratio) = (winner, self.ratio * ratio);
            let [near, waiting] = self.rivals.survivors(self.manner());
            rivals = [near, self.untried(&winner, candidates), waiting].concat();
        }
        if let Some(incumbent) = self.incumbent.take_if(|_| rivals.is_empty()) {
            let fitted = candidates.fit(&incumbent);
            rivals.extend((fitted != candidates.fit(&self.best)).then_some(incumbent));
            if !self.tried.contains(&fitted) {
                self.tried.push(fitted);
            }
            rivals.extend(self.untried(&incumbent, candidates));
        }
        self.line_up(rivals, candidates);
        !self.rivals.all.is_empty()
    }

    /// The neighbours of a schedule that have not been tried, which from here on count as tried.
    fn untried(&mut self, schedule: &Schedule, candidates: &impl Candidates) -> Vec<Schedule> {
        let mut near = candidates.neighbours(schedule);
        near.retain(|schedule| {
            let fitted = candidates.fit(schedule);
            let is_new = self.tried.len() < MOST_TRIED && !self.tried.contains(&fitted);
            self.tried.extend(is_new.then_some(fitted));
            is_new
        });
        near
    }

    /// All their compiles are asked for at once, since the program may not launch again for a while.
    fn line_up(&mut self, rivals: Vec<Schedule>, candidates: &impl Candidates) {
        self.rivals.line_up(rivals);
        for index in 0..self.rivals.all.len() {
            (self.rivals).ask(index, |schedule| candidates.readiness(schedule));
        }
    }
}

fn presumed_loss(round: &Round) -> f64 {
    match round.kind {
        Kind::Duel(_) => PRESUMED_LOSS,
        Kind::Trial | Kind::Heat => 0.0,
    }
}

impl Timekeeper for Climb {
    fn record(&mut self, timing: Timing) {
        self.is_timing = false;
        match (timing, &mut self.open) {
            (Timing::Taken(sample), Some(round)) => round.samples.push(sample),
            (Timing::Failed, _) => self.abandon(),
            _ => self.postpone(),
        }
        if let Some(round) = self.open.take_if(|round| round.is_full()) {
            self.unread.push_back(round);
            self.progress = self.launches;
        }
    }
}
