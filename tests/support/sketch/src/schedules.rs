//! Random schedules, far odder than any that the model would pick.

use fastrand::Rng;
use wavelaunch_ir::Schedule;

use crate::Scale;

/// What a schedule can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Transform {
    Specialise,
    Stage,
    Spread,
    Widen,
    Combine,
}

impl Transform {
    /// Every one.
    pub const ALL: [Self; 5] = [
        Self::Specialise,
        Self::Stage,
        Self::Spread,
        Self::Widen,
        Self::Combine,
    ];

    /// `first`, and each of the others by chance.
    pub fn with_others(self, rng: &mut Rng) -> Vec<Self> {
        // Spreading needs one item a thread, and widening several.
        let rival = match self {
            Self::Spread => Self::Widen,
            Self::Widen => Self::Spread,
            _ => [Self::Spread, Self::Widen][rng.usize(..2)],
        };
        let is_taken = |other: &Self| *other == self || (*other != rival && rng.bool());
        Self::ALL.into_iter().filter(is_taken).collect()
    }
}

/// A schedule that asks for these transforms. With any, it may also give a thread several items, so
/// the kernel must be one that can be coarsened.
pub fn schedule(rng: &mut Rng, rank: usize, transforms: &[Transform], scale: Scale) -> Schedule {
    let mut schedule = Schedule::plain(&vec![1; rank]);
    if rng.u8(..3) == 0 {
        rng.shuffle(&mut schedule.order[..rank]);
    }
    let asks = |transform| transforms.contains(&transform);
    let is_round = rng.bool();
    let count = |rng: &mut Rng, least: usize, most: usize| match rng.usize(least..=most.max(least))
    {
        count if is_round => 1 << count.ilog2(),
        count => count,
    };

    schedule.specialise = asks(Transform::Specialise);
    if asks(Transform::Spread) {
        let most = [4, scale.spread as usize][rng.usize(..2)];
        schedule.spread = count(rng, 2, most) as u32;
        schedule.stage = schedule.spread * rng.u32(1..=(scale.stage / schedule.spread).clamp(2, 4));
    } else if asks(Transform::Stage) {
        let most = scale.stage as usize * [1, 1, 1, 3][rng.usize(..4)];
        schedule.stage = count(rng, 1, most) as u32;
    }
    if asks(Transform::Combine) {
        schedule.combine = rng.u32(1..=3);
        schedule.bins = rng.u32(..=scale.stage);
    }
    if schedule.spread == 1 && !transforms.is_empty() {
        if asks(Transform::Widen) {
            schedule.widen = 2 << rng.u32(..2);
            schedule.items[schedule.order[0]] = schedule.widen as usize;
        }
        for _ in 0..2 {
            if rng.u8(..3) == 0 && schedule.items_per_thread() <= 4 {
                schedule.items[rng.usize(..rank)] *= count(rng, 2, 3);
            }
        }
    }

    let mut room = scale.threads / schedule.spread as usize;
    for (place, axis) in (0..rank).zip(schedule.order) {
        let most = match place + 1 == rank {
            true => room,
            false => room.isqrt() + 1,
        };
        let is_full = place + 1 == rank && rng.u8(..4) == 0;
        schedule.group[axis] = count(rng, if is_full { room } else { 1 }, most.min(room));
        room /= schedule.group[axis];
    }
    schedule
}
