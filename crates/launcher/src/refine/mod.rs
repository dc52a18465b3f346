//! Refinement: trying the model's runners-up on the user's own launches.
//!
//! Every launch runs once, with one choice or another; some are timed by marks in the queue, which
//! later launches read if they are ready. Nothing here waits.
//!
//! The search climbs: all the rivals of the best choice meet it, the fastest winner takes its
//! place, and that one's own runners-up are the next rivals. It has settled when none wins.

mod contest;
mod round;

use std::collections::VecDeque;
use std::sync::Arc;

use contest::{Contest, Noise, Verdict};
use round::{Reading, Round};

use crate::model::{Choice, Tiling};
use crate::timed_span::TimedSpan;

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
/// Choices that are ever tried for a size class.
const MOST_TRIED: usize = 40;
/// Rounds that may come to nothing before refinement gives up.
const MOST_LOST: u32 = 64;
/// Launches after which unread rounds count as lost: their queue is not being run.
const PATIENCE: u64 = 20_000;

/// Whether a choice can serve the launch at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readiness {
    Ready,
    Compiling,
    /// The device can never run it.
    Unusable,
    /// It did not compile, for a reason that may pass.
    Failed,
}

/// What refinement needs to know of the launch at hand.
pub(crate) trait Candidates {
    /// The choices that are near this one, the most promising first.
    fn runners_up(&self, choice: &Choice) -> Vec<Choice>;
    /// What a choice comes to.
    fn tiling(&self, choice: &Choice) -> Tiling;
    /// Whether it can run now. If it needs a compile, this starts one in the background.
    fn readiness(&self, choice: &Choice) -> Readiness;
}

/// What a launch should do.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    Plain(Choice),
    /// Launch between two marks, and hand them to [`Refiner::record`].
    Timed(Choice),
    /// Launch with this from now on.
    Settled(Outcome),
}

/// How refinement ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outcome {
    pub choice: Choice,
    /// How many choices were compared; 0 if none were.
    pub tried: usize,
    /// The choice's time over that of the model's choice.
    pub ratio: f64,
    /// Whether every rival had its chance. If not, a later process should search again.
    pub is_complete: bool,
}

struct Rival {
    choice: Choice,
    contest: Contest,
    in_flight: usize,
}

/// The search for one size class.
pub(crate) struct Refiner {
    best: Choice,
    ratio: f64,
    rivals: Vec<Rival>,
    /// The rival that was last offered a round.
    cursor: usize,
    tried: Vec<Tiling>,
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
}

impl Refiner {
    pub fn new(choice: Choice) -> Self {
        Self {
            best: choice,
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
        }
    }

    /// The best choice so far.
    pub fn best(&self) -> Choice {
        self.best
    }

    /// Decides what the next launch does.
    pub fn turn(&mut self, candidates: &impl Candidates) -> Turn {
        self.launches += 1;
        if self.open.is_none() {
            self.read_rounds();
            let gives_up = self.lost_rounds >= MOST_LOST;
            if gives_up || !self.advance(candidates) {
                self.unread.clear();
                return Turn::Settled(Outcome {
                    choice: self.best,
                    tried: self.tried.len(),
                    ratio: self.ratio,
                    is_complete: !(gives_up || self.missed_rival),
                });
            }
        }
        let Some(round) = &self.open else {
            return Turn::Plain(self.best);
        };
        let Some(rival) = round.next_rival() else {
            return Turn::Timed(self.best);
        };
        // This launch may need other checks than the one that opened the round.
        let choice = self.rivals[rival].choice;
        match candidates.readiness(&choice) {
            Readiness::Ready => return Turn::Timed(choice),
            // Many rounds can go by in one compile, and that is no reason to give up.
            Readiness::Compiling => self.postpone(),
            Readiness::Unusable | Readiness::Failed => self.abandon(),
        }
        Turn::Plain(self.best)
    }

    /// Takes the marks around a [`Turn::Timed`] launch of that many items.
    pub fn record(&mut self, lap: Arc<TimedSpan>, items: usize) {
        if let Some(round) = &mut self.open {
            round.push(lap, items);
        }
        if let Some(round) = self.open.take_if(|round| round.is_full()) {
            self.unread.push_back(round);
            self.progress = self.launches;
        }
    }

    /// Gives up the open round, as when a [`Turn::Timed`] launch could not be timed.
    pub fn abandon(&mut self) {
        if let Some(round) = self.open.take() {
            self.close(&round, Reading::Lost);
        }
    }

    /// Gives up the open round, without counting it as lost.
    pub fn postpone(&mut self) {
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
        let wants_round = |place: &usize| {
            let rival = &self.rivals[*place];
            let room = match rival.contest.rounds() {
                0 => 1,
                _ => ROUNDS_IN_FLIGHT,
            };
            rival.contest.verdict.is_none() && rival.in_flight < room
        };
        let mut places = (1..=count).map(|step| (self.cursor + step) % count);
        let Some(place) = places.find(wants_round) else {
            return;
        };
        self.cursor = place;
        let affordable = self.loss < 2.0 + LOSS_SHARE * self.launches as f64;
        let rival = &mut self.rivals[place];
        match candidates.readiness(&rival.choice) {
            Readiness::Unusable => rival.contest.verdict = Some(Verdict::NoFaster),
            Readiness::Failed => {
                rival.contest.verdict = Some(Verdict::NoFaster);
                self.missed_rival = true;
            }
            Readiness::Ready if affordable => {
                let rival_first = (rival.contest.rounds() + rival.in_flight) % 2 == 1;
                rival.in_flight += 1;
                self.loss += PRESUMED_LOSS;
                self.open = Some(Round::new(Some(place), rival_first));
            }
            _ => {}
        }
    }

    /// Crowns the fastest winner and lines up its rivals. Gives `false` if there are none.
    fn next_rivals(&mut self, candidates: &impl Candidates) -> bool {
        let mut winners: Vec<(f64, Choice)> = (self.rivals.drain(..))
            .filter_map(|rival| match rival.contest.verdict? {
                Verdict::Faster(ratio) => Some((ratio, rival.choice)),
                Verdict::NoFaster => None,
            })
            .collect();
        winners.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut choices = Vec::new();
        match winners[..] {
            [] if self.tried.is_empty() => self.tried.push(candidates.tiling(&self.best)),
            [] => return false,
            [(ratio, winner), ref others @ ..] => {
                (self.best, self.ratio) = (winner, self.ratio * ratio);
                // Their ratios are known only roughly, so those near the winner meet it directly.
                let near = others.iter().filter(|other| other.0 < ratio * 1.15);
                choices.extend(near.map(|other| other.1));
            }
        }
        for choice in candidates.runners_up(&self.best) {
            let tiling = candidates.tiling(&choice);
            if self.tried.len() < MOST_TRIED && !self.tried.contains(&tiling) {
                self.tried.push(tiling);
                choices.push(choice);
            }
        }
        self.rivals.extend(choices.into_iter().map(|choice| Rival {
            choice,
            contest: Contest::default(),
            in_flight: 0,
        }));
        self.cursor = self.rivals.len().saturating_sub(1);
        !self.rivals.is_empty()
    }
}
