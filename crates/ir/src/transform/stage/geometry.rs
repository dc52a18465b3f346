//! The size of a box under one schedule, and how it lies in shared memory.

use crate::analysis::footprint::{Dimension, Footprint};
use crate::transform::scratch::{Shelf, row_pitch};
use crate::{Schedule, WIDEST_ACCESS};

/// A row of at most this many words is left dense, as a struct is.
const SHORT_ROW: u64 = 16;
/// Far beyond any device's shared memory.
const MOST_WORDS: u64 = 1 << 24;

/// Each list has an entry for each of the box's dimensions.
pub(crate) struct Geometry {
    /// The first coordinate, counted from that of the tile's first item and round.
    pub lows: Vec<i64>,
    pub extents: Vec<u64>,
    /// The distance in shared memory from one coordinate to the next.
    pub pitches: Vec<u64>,
    /// The words in the box, and those that it takes with its padding.
    pub volume: u64,
    pub len: u64,
    /// How many rounds' words one wide load can bring.
    pub rounds_in_a_load: u32,
    /// How often items touch each word, on average.
    pub reuse: f64,
}

impl Geometry {
    /// `None` if the box would save nothing. With helpers, it always puts more loads in flight.
    pub fn if_worthwhile(
        footprint: &Footprint,
        schedule: &Schedule,
        aligned: bool,
    ) -> Option<Self> {
        let geometry = Self::of(footprint, schedule)?;
        let is_worth =
            match schedule.spread > 1 || geometry.is_strided(footprint, schedule, aligned) {
                true => geometry.reuse >= 0.5,
                false => geometry.reuse >= 2.0 && !footprint.is_written,
            };
        is_worth.then_some(geometry)
    }

    fn of(footprint: &Footprint, schedule: &Schedule) -> Option<Self> {
        let dimensions = &footprint.dimensions;
        let has_rounds = dimensions.iter().any(|it| it.round != 0);
        let sides = (schedule.group.iter().zip(schedule.items)).map(|(a, b)| (a * b) as i64);
        let rounds = if has_rounds { schedule.stage.into() } else { 1 };
        let (mut lows, mut extents) = (Vec::new(), Vec::new());
        for (dimension, &(mut low, mut high)) in dimensions.iter().zip(&footprint.reach) {
            let moves = dimension.items.into_iter().zip(sides.clone());
            for (steps, count) in moves.chain([(dimension.round, rounds)]) {
                low += (steps * (count - 1)).min(0);
                high += (steps * (count - 1)).max(0);
            }
            lows.push(low);
            extents.push((high - low + 1) as u64);
        }
        let volume = extents.iter().copied().fold(1, u64::saturating_mul);
        (volume <= MOST_WORDS).then_some(())?;

        // A thread's items want the same round side by side, so that one wide load serves them all.
        let has_several =
            |it: &Dimension| (it.items.iter().zip(schedule.items)).any(|it| *it.0 != 0 && it.1 > 1);
        let mut order: Vec<usize> = (0..extents.len()).filter(|&at| extents[at] > 1).collect();
        if has_rounds && let Some(at) = order.iter().rposition(|&at| has_several(&dimensions[at])) {
            order[at..].rotate_left(1);
        }
        let wide = (WIDEST_ACCESS as u32 / Shelf::stored(footprint.word).size()).into();
        let (mut pitches, mut len, mut is_wide) = (vec![0; extents.len()], 1u64, true);
        for &at in order.iter().rev() {
            let dimension = &dimensions[at];
            let parts_threads = dimension.items[schedule.order[0]] != 0;
            pitches[at] = match len {
                1 => 1,
                _ if parts_threads && !is_wide => len | 1,
                3 if !parts_threads => 4,
                _ if len > SHORT_ROW || (parts_threads && len.is_multiple_of(wide)) => {
                    row_pitch(len, footprint.word)
                }
                _ => len,
            };
            if len == 1 {
                is_wide = has_several(dimension) || dimension.items.iter().all(|it| *it == 0);
            }
            len = pitches[at] * extents[at];
        }
        let moves = (dimensions.iter().zip(&pitches)).map(|(it, pitch)| it.round * *pitch as i64);
        let items = sides.product::<i64>() as f64;
        Some(Self {
            rounds_in_a_load: match moves.sum::<i64>().unsigned_abs() {
                step @ 1..=2 if step < wide => (wide / step) as u32,
                _ => 1,
            },
            reuse: items * rounds as f64 * footprint.touches as f64 / volume as f64,
            lows,
            extents,
            pitches,
            volume,
            len,
        })
    }

    /// The distance in shared memory from one word of an element to the next. It is more than 1 where
    /// a thread's items lie side by side.
    pub fn word_pitch(&self) -> u64 {
        self.pitches.last().map_or(1, |pitch| (*pitch).max(1))
    }

    /// Whether neighbouring threads would touch the array itself with gaps between them.
    pub fn is_strided(&self, footprint: &Footprint, schedule: &Schedule, aligned: bool) -> bool {
        let mut long = (footprint.dimensions.iter().zip(&self.extents)).filter(|it| *it.1 > 1);
        let steps = |it: (&Dimension, _)| it.0.items[schedule.order[0]].unsigned_abs();
        let bytes = (schedule.widen * footprint.word.size()) as usize;
        let is_one_access = schedule.widen == 1 || (aligned && bytes <= 2 * WIDEST_ACCESS);
        let last = long.next_back().map_or(0, steps);
        long.any(|it| steps(it) != 0) || last > 1 || (last == 1 && !is_one_access)
    }
}
