//! The timed launches of one round.

use std::sync::Arc;

use crate::stream::TimedSpan;

/// One timed launch, and its number of items.
struct Sample {
    span: Arc<TimedSpan>,
    items: f64,
}

/// What the device has to say of a round.
pub(super) enum Reading {
    NotYet,
    /// Its queue is gone, or cannot tell the time.
    Lost,
    /// Seconds a launch, scaled to the first launch's number of items.
    Times {
        best: [f64; 2],
        rival: [f64; 2],
    },
}

/// Four launches in a row, of which the middle two, or the outer two, use the rival.
pub(super) struct Round {
    /// `None` for a round that only learns how long a launch takes.
    pub rival: Option<usize>,
    rival_first: bool,
    samples: Vec<Sample>,
}

impl Round {
    pub fn new(rival: Option<usize>, rival_first: bool) -> Self {
        Self {
            rival,
            rival_first,
            samples: Vec::with_capacity(4),
        }
    }

    /// The rival, if the next launch is one of its two.
    pub fn next_rival(&self) -> Option<usize> {
        let outer = matches!(self.samples.len(), 0 | 3);
        self.rival.filter(|_| outer == self.rival_first)
    }

    pub fn push(&mut self, span: Arc<TimedSpan>, items: usize) {
        let items = items as f64;
        self.samples.push(Sample { span, items });
    }

    pub fn is_full(&self) -> bool {
        self.samples.len() == 4
    }

    /// Asks the device about a full round, without waiting.
    pub fn read(&self) -> Reading {
        let mut times = [0.0; 4];
        // The last launch is the likeliest to be unfinished.
        for (time, sample) in times.iter_mut().zip(&self.samples).rev() {
            let seconds = match sample.span.time() {
                Ok(Some(elapsed)) if !elapsed.is_zero() => elapsed.as_secs_f64(),
                Ok(None) => return Reading::NotYet,
                _ => return Reading::Lost,
            };
            *time = seconds * self.samples[0].items / sample.items;
        }
        let (mut best, mut rival) = ([times[0], times[3]], [times[1], times[2]]);
        if self.rival_first {
            std::mem::swap(&mut best, &mut rival);
        }
        Reading::Times { best, rival }
    }
}
