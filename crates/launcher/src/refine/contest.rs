//! Tells from noisy times whether a rival is faster than the best schedule so far.
//!
//! A *duel* is a round of four launches in a row: best, rival, rival, best, or the other way about. So both
//! sides see a drifting clock, and work that alternates from launch to launch, alike. Each side
//! counts with the lesser of its two times, since interference only ever adds.

/// The least gain, as a logarithm, that is worth a change.
const WORTHWHILE: f64 = 0.01;
/// A rival whose first two times both pass both of the best's by this factor is dropped at once.
const CLEAR_LOSS: f64 = 1.12;
/// How many standard errors make a verdict.
const CONFIDENCE: f64 = 2.5;
/// A rival that is still undecided after this many rounds is judged by its median.
const MOST_ROUNDS: usize = 40;
/// Fewer pairs than this say too little about the noise.
const FEWEST_PAIRS: usize = 6;

/// The latest gaps, by which the noise counts as calm or not: the fewest and the most.
const CALM_GAPS: [usize; 2] = [8, 12];
/// The greatest root mean square of those that is calm. Noise of 1% gives 0.014, and of 5% 0.07.
const CALM: f64 = 0.025;
/// A first look this many times slower than the best is no mere spike.
const HOPELESS: f64 = 16.0;
/// Where times are calm, a first look must be below this to earn a duel.
const PROMISING: f64 = 0.985;

/// How much evidence a verdict takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    /// Rounds go on until the noise leaves no doubt.
    Careful,
    /// For heavy launches with calm times, where rounds are dear and one says enough.
    Brisk,
}

impl Manner {
    /// The first look that rules a rival out, once the winner so far has this ratio.
    pub fn bar(self, ratio: f64) -> f64 {
        match self {
            Self::Careful => HOPELESS,
            Self::Brisk => PROMISING * ratio,
        }
    }

    /// The factor within which two ratios may be in the wrong order.
    pub fn nearness(self) -> f64 {
        match self {
            Self::Careful => 1.15,
            Self::Brisk => 1.02,
        }
    }
}

/// How much two times of one schedule differ.
#[derive(Default)]
pub(super) struct Noise {
    gaps: Vec<f64>,
}

impl Noise {
    /// Takes in one schedule's times in one round.
    pub fn add(&mut self, times: &[f64]) {
        let gaps = times.windows(2).map(|pair| (pair[0] / pair[1]).ln().abs());
        self.gaps.extend(gaps);
    }

    /// Whether single times can be believed, lately.
    pub fn is_calm(&self) -> bool {
        let latest = &self.gaps[self.gaps.len().saturating_sub(CALM_GAPS[1])..];
        let squares: f64 = latest.iter().map(|gap| gap * gap).sum();
        latest.len() >= CALM_GAPS[0] && squares <= CALM * CALM * latest.len() as f64
    }

    /// The standard error of the median of that many rounds, were the noise normal.
    fn error(&self, rounds: usize) -> f64 {
        if self.gaps.len() < FEWEST_PAIRS {
            return f64::INFINITY;
        }
        1.55 * median(&self.gaps) / (rounds as f64).sqrt()
    }
}

/// How a rival compares with the best.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    /// It takes this fraction of the time.
    Faster(f64),
    NoFaster,
}

/// One rival's rounds.
#[derive(Default)]
pub(super) struct Contest {
    /// The logarithm of the rival's time over the best's, for each round.
    ratios: Vec<f64>,
    pub verdict: Option<Verdict>,
}

impl Contest {
    pub fn rounds(&self) -> usize {
        self.ratios.len()
    }

    /// Takes in a round's times, and gives the verdict as soon as there is one.
    pub fn add(&mut self, best: &[f64], rival: &[f64], noise: &Noise, manner: Manner) {
        if self.verdict.is_some() {
            return;
        }
        self.ratios.push((least(rival) / least(best)).ln());
        let rounds = self.rounds();
        let middle = median(&self.ratios);
        if manner == Manner::Brisk {
            if middle >= -WORTHWHILE {
                self.verdict = Some(Verdict::NoFaster);
            } else if rounds > 1 || (greatest(rival) / least(best)).ln() < -WORTHWHILE {
                self.verdict = Some(Verdict::Faster(middle.exp()));
            }
            return;
        }
        let doubt = match rounds {
            MOST_ROUNDS.. => 0.0,
            _ => CONFIDENCE * noise.error(rounds),
        };
        let lost = match rounds {
            1 => {
                let least_ratio = least(rival) / greatest(best);
                least_ratio > CLEAR_LOSS || least_ratio.ln() - doubt >= -WORTHWHILE
            }
            // One of two rounds may be spoilt, and their median with it.
            2 => self.ratios[0].min(self.ratios[1]) - doubt >= -WORTHWHILE,
            _ => middle - doubt >= -WORTHWHILE,
        };
        if lost {
            self.verdict = Some(Verdict::NoFaster);
        } else if rounds >= 3 && middle < -WORTHWHILE && middle + doubt < -WORTHWHILE / 2.0 {
            self.verdict = Some(Verdict::Faster(middle.exp()));
        }
    }
}

pub(super) fn least(times: &[f64]) -> f64 {
    times.iter().copied().fold(f64::INFINITY, f64::min)
}

fn greatest(times: &[f64]) -> f64 {
    times.iter().copied().fold(0.0, f64::max)
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}
