//! What the race detector remembers of one scalar: two of the accesses to it, in one word.
//!
//! Two are enough. Until there is a race, either one owner has made all the accesses, or all are reads,
//! or all are atomic, or all write one value. In the first case it keeps two of different kinds, and in
//! the others two by different owners. So whatever races with some access races with one of these.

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

    /// What a history would be if each of its accesses were by the item that is `by` further on.
    #[inline(always)]
    pub fn shifted(self, history: u64, by: usize) -> u64 {
        let records = u64::from(history as u32 != 0) | u64::from(history >> 32 != 0) << 32;
        history.wrapping_add((records << self.touch_bits).wrapping_mul(by as u64))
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
