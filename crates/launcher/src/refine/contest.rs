//! Tells from noisy times whether a rival is faster than the best schedule so far.
//!
//! A *round* is four launches in a row: best, rival, rival, best, or the other way about. So both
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

/// How much two times of one schedule differ.
#[derive(Default)]
pub(super) struct Noise {
    gaps: Vec<f64>,
}

impl Noise {
    pub fn add(&mut self, [a, b]: [f64; 2]) {
        self.gaps.push((a / b).ln().abs());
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
    pub fn add(&mut self, best: [f64; 2], rival: [f64; 2], noise: &Noise) {
        if self.verdict.is_some() {
            return;
        }
        let rival = rival[0].min(rival[1]);
        self.ratios.push((rival / best[0].min(best[1])).ln());
        let rounds = self.rounds();
        let middle = median(&self.ratios);
        let doubt = match rounds {
            MOST_ROUNDS.. => 0.0,
            _ => CONFIDENCE * noise.error(rounds),
        };
        let lost = match rounds {
            1 => {
                let least_ratio = rival / best[0].max(best[1]);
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

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}
