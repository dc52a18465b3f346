//! What the race detector remembers of one scalar: two of the accesses to it, in one word.
//!
//! Two are enough. Until there is a race, either one owner has made all the accesses, or all are reads,
//! or all are atomic, or all write one value. In the first case it keeps two of different kinds, and in
//! the others two by different owners. So whatever races with some access races with one of these.

use crate::lanes::{WIDTH, block_of};
use crate::program::{Touch, Usage};

/// How the accesses to one region are numbered. A *record* is an item's number and then a touch's, plus
/// one. The owner is the item, or with some low bits of its number left out, its group.
#[derive(Clone, Copy)]
pub(super) struct Records<'a> {
    pub touches: &'a [Touch],
    touch_bits: u32,
}

/// No accesses.
pub(super) const FRESH: u64 = 0;

impl<'a> Records<'a> {
    pub fn new(touches: &'a [Touch]) -> Self {
        let touch_bits = touches.len().next_power_of_two().ilog2();
        Self {
            touches,
            touch_bits,
        }
    }

    /// How many items it can tell apart.
    pub fn capacity(self) -> usize {
        u32::MAX as usize >> self.touch_bits
    }

    #[inline(always)]
    pub fn record(self, item: usize, touch: u32) -> u32 {
        ((item as u32) << self.touch_bits | touch) + 1
    }

    #[inline(always)]
    pub fn item(self, record: u32) -> usize {
        ((record - 1) >> self.touch_bits) as usize
    }

    #[inline(always)]
    pub fn touch(self, record: u32) -> Touch {
        self.touches[((record - 1) & ((1 << self.touch_bits) - 1)) as usize]
    }

    /// A history, and what it would be if each of its accesses were by the next item, and so on.
    #[inline(always)]
    fn shifts(self, history: u64) -> [u64; WIDTH] {
        let records = match history {
            FRESH => 0,
            _ if history >> 32 == 0 => u32::MAX.into(),
            _ => u64::MAX,
        };
        block_of(|by| {
            history.wrapping_add((by as u64 * (1 << 32 | 1)) << self.touch_bits & records)
        })
    }

    /// Adds to each history an access by the next item, of which the first's is `new`, and tells whether it
    /// did. They must differ only as their items do, so that one verdict holds for all, and that must be no
    /// race. `store` makes a lane's access, and tells whether that keeps the value.
    #[inline(always)]
    pub fn add_run(
        self,
        histories: &mut [u64; WIDTH],
        new: u32,
        mut store: impl FnMut(usize) -> bool,
    ) -> bool {
        let old = histories[0];
        let are_alike = *histories == self.shifts(old);
        let (true, Ok(changed)) = (are_alike, self.add(old, new, 0, false)) else {
            return false;
        };
        // To keep the value is never a race where to change it is none.
        let kept = self.add(old, new, 0, true).unwrap_or(changed);
        *histories = self.shifts(changed);
        if kept == changed {
            (0..WIDTH).for_each(|lane| _ = store(lane));
            return true;
        }
        for (lane, kept) in self.shifts(kept).into_iter().enumerate() {
            if store(lane) {
                histories[lane] = kept;
            }
        }
        true
    }

    /// The history after one more access, or the record with which that races. `keeps_value` is whether
    /// it stores what is there already.
    #[inline(always)]
    pub fn add(
        self,
        history: u64,
        new: u32,
        local_bits: u32,
        keeps_value: bool,
    ) -> Result<u64, u32> {
        let [first, second] = [history as u32, (history >> 32) as u32];
        if first == 0 {
            return Ok(new.into());
        }
        let owner = |record| self.item(record) >> local_bits;
        let usage = self.touch(new).usage;
        // One owner has written two values, so another's write could come between.
        let has_changed = second != 0 && owner(first) == owner(second);
        let is_harmless = usage != Usage::Write || (keeps_value && !has_changed);
        let is_alike = |record| self.touch(record).usage == usage && is_harmless;
        let races =
            |record: &u32| *record != 0 && !is_alike(*record) && owner(*record) != owner(new);
        if let Some(other) = [second, first].into_iter().find(races) {
            return Err(other);
        }
        let is_news = second == 0 && (owner(first) != owner(new) || !is_alike(first));
        Ok(if is_news {
            history | u64::from(new) << 32
        } else {
            history
        })
    }
}

#[cfg(test)]
mod tests {
    use wavelaunch_ir::Location;

    use super::*;

    /// From every history that three accesses leave, with lanes of which every third keeps its value.
    #[test]
    fn a_run_is_noted_as_its_lanes_would_be() {
        let usages = [Usage::Read, Usage::Atomic, Usage::Write];
        let location = Location::GENERATED;
        let touches = usages.map(|usage| Touch { usage, location });
        let (records, mut runs) = (Records::new(&touches), 0);
        for number in 0..6usize.pow(4) {
            let mut histories = [FRESH; WIDTH];
            for access in (0..4).map(|at| number / 6usize.pow(at) % 6) {
                let record = |lane| records.record(access / 3 * 5 + lane, access as u32 % 3);
                let keeps_value = |lane: usize| lane.is_multiple_of(3);
                let each: Result<Vec<_>, _> = (0..WIDTH)
                    .map(|lane| records.add(histories[lane], record(lane), 0, keeps_value(lane)))
                    .collect();
                let before = histories;
                let is_noted = records.add_run(&mut histories, record(0), keeps_value);
                let expected = if is_noted {
                    each.clone()
                } else {
                    Ok(before.to_vec())
                };
                assert_eq!(Ok(histories.to_vec()), expected, "{number}");
                runs += usize::from(is_noted);
                let Ok(each) = each else { break };
                histories.copy_from_slice(&each);
            }
        }
        assert!(runs > 2000, "{runs}");
    }

    /// Every sequence of five accesses by three items, of which a write stores 1 or 2.
    #[test]
    fn two_records_find_what_a_whole_log_would() {
        let usages = [Usage::Read, Usage::Atomic, Usage::Write, Usage::Write];
        let location = Location::GENERATED;
        let touches = usages.map(|usage| Touch { usage, location });
        let records = Records::new(&touches);
        for mut number in 0..12usize.pow(5) {
            let (mut history, mut value, mut log) = (FRESH, 0, Vec::<(usize, usize)>::new());
            for _ in 0..5 {
                let (item, touch) = (number % 12 / 4, number % 4);
                number /= 12;
                let races = |&(other, kind): &(usize, usize)| other != item && kind != touch;
                let new = records.record(item, touch as u32);
                match records.add(history, new, 0, value == touch) {
                    Ok(next) => history = next,
                    Err(other) => {
                        assert!(log.iter().any(|it| it.0 == records.item(other)), "{log:?}");
                        assert!(log.iter().any(races), "{log:?} then {item} {touch}");
                        break;
                    }
                }
                assert!(!log.iter().any(races), "{log:?} then {item} {touch}");
                log.push((item, touch));
                value = if touch == 0 { value } else { touch };
            }
        }
    }
}
