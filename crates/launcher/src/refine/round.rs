//! The timed launches of one round.

use std::sync::Arc;

use crate::stream::TimedSpan;

/// One timed launch.
pub(super) struct Sample {
    pub span: Arc<TimedSpan>,
    /// Its operations, as estimated.
    pub work: f64,
}

/// What the device has to say of timed launches.
pub(super) enum Reading<T> {
    NotYet,
    /// Their queue is gone, or cannot tell the time.
    Lost,
    Seconds(T),
}

impl Sample {
    /// Asks the device, without waiting.
    pub fn read(&self) -> Reading<f64> {
        match self.span.time() {
            Ok(Some(elapsed)) if !elapsed.is_zero() => Reading::Seconds(elapsed.as_secs_f64()),
            Ok(None) => Reading::NotYet,
            _ => Reading::Lost,
        }
    }
}

/// What a round is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The best schedule alone, to learn its time and the noise.
    Trial,
    /// Several rivals once each, between two launches of the best.
    Heat,
    /// Four launches, of which the middle two, or the outer two, use this rival.
    Duel(usize),
}

/// Launches in a row.
pub(super) struct Round {
    pub kind: Kind,
    /// For each launch, the rival that it uses, or `None` for the best.
    pub entrants: Vec<Option<usize>>,
    pub samples: Vec<Sample>,
}

impl Round {
    fn new(kind: Kind, entrants: Vec<Option<usize>>) -> Self {
        Self {
            kind,
            samples: Vec::with_capacity(entrants.len()),
            entrants,
        }
    }

    pub fn trial(launches: usize) -> Self {
        Self::new(Kind::Trial, vec![None; launches])
    }

    pub fn heat(rivals: &[usize]) -> Self {
        let rivals = rivals.iter().copied().map(Some);
        let entrants = [None].into_iter().chain(rivals).chain([None]);
        Self::new(Kind::Heat, entrants.collect())
    }

    pub fn duel(rival: usize, rival_first: bool) -> Self {
        let uses_rival = [rival_first, !rival_first, !rival_first, rival_first];
        let entrants = uses_rival.map(|uses| uses.then_some(rival));
        Self::new(Kind::Duel(rival), entrants.into())
    }

    /// The rival, if the next launch is one's.
    pub fn next_rival(&self) -> Option<usize> {
        *self.entrants.get(self.samples.len())?
    }

    pub fn is_full(&self) -> bool {
        self.samples.len() == self.entrants.len()
    }

    /// The rivals in it, each once.
    pub fn rivals(&self) -> impl Iterator<Item = usize> {
        let most = match self.kind {
            Kind::Duel(_) => 1,
            _ => usize::MAX,
        };
        self.entrants.iter().flatten().copied().take(most)
    }

    /// The times of a full round, scaled to the first launch's work.
    pub fn read(&self) -> Reading<Vec<f64>> {
        let mut times = Vec::new();
        // The last launch is the likeliest to be unfinished.
        for sample in self.samples.iter().rev() {
            match sample.read() {
                Reading::Seconds(seconds) => {
                    times.push(seconds * self.samples[0].work / sample.work)
                }
                Reading::NotYet => return Reading::NotYet,
                Reading::Lost => return Reading::Lost,
            }
        }
        times.reverse();
        Reading::Seconds(times)
    }

    /// Those of its `times` that are one entrant's.
    pub fn times_of(&self, entrant: Option<usize>, times: &[f64]) -> Vec<f64> {
        let own = self
            .entrants
            .iter()
            .zip(times)
            .filter(|it| *it.0 == entrant);
        own.map(|(_, &time)| time).collect()
    }
}
