//! The collectives of a subgroup, which is `SIZE` consecutive items of a group.
//!
//! They are in traits so that `subgroup_sum::<32>(x)` need not name the type of `x`. Lowering has
//! refused any size but a power of two up to 64, and the launcher any group that it does not divide.

use super::builtin::{InSubgroup, Named, builtin, is};
use super::number::{Number, Primitive};
use crate::cpu::fault::{self, Name};
use crate::cpu::sweep::Wait;
use crate::{Element, GroupItem};

/// What the twin of a subgroup's collective returns.
type Waiting<T, M, const SIZE: usize> = (Wait<T>, Named<T, InSubgroup<M, SIZE>>);

pub trait SubgroupNumbers<T> {
    fn device_subgroup_sum<const SIZE: usize>(
        self,
        value: T,
    ) -> Waiting<T, is::subgroup::Sum, SIZE>;
    fn device_subgroup_min<const SIZE: usize>(
        self,
        value: T,
    ) -> Waiting<T, is::subgroup::Min, SIZE>;
    fn device_subgroup_max<const SIZE: usize>(
        self,
        value: T,
    ) -> Waiting<T, is::subgroup::Max, SIZE>;
    fn device_subgroup_prefix_sum<const SIZE: usize>(
        self,
        value: T,
    ) -> Waiting<T, is::subgroup::PrefixSum, SIZE>;
}

impl<T: Number, const N: usize> SubgroupNumbers<T> for GroupItem<N> {
    #[inline(always)]
    fn device_subgroup_sum<const SIZE: usize>(
        self,
        value: T,
    ) -> Waiting<T, is::subgroup::Sum, SIZE> {
        builtin(self.exchange::<T, SIZE>(value.to_word(), |words| sum::<T, SIZE>(words, false)))
    }

    #[inline(always)]
    fn device_subgroup_min<const SIZE: usize>(
        self,
        value: T,
    ) -> Waiting<T, is::subgroup::Min, SIZE> {
        let least = |a: T, b| a.device_min(b).0;
        builtin(self.exchange::<T, SIZE>(value.to_word(), |words| reduce(words, least)))
    }

    #[inline(always)]
    fn device_subgroup_max<const SIZE: usize>(
        self,
        value: T,
    ) -> Waiting<T, is::subgroup::Max, SIZE> {
        let greatest = |a: T, b| a.device_max(b).0;
        builtin(self.exchange::<T, SIZE>(value.to_word(), |words| reduce(words, greatest)))
    }

    #[inline(always)]
    fn device_subgroup_prefix_sum<const SIZE: usize>(
        self,
        value: T,
    ) -> Waiting<T, is::subgroup::PrefixSum, SIZE> {
        builtin(self.exchange::<T, SIZE>(value.to_word(), |words| sum::<T, SIZE>(words, true)))
    }
}

pub trait SubgroupElements<T> {
    fn device_subgroup_shuffle<const SIZE: usize>(
        self,
        value: T,
        from: usize,
    ) -> Waiting<T, is::subgroup::Shuffle, SIZE>;
}

impl<T: Element, const N: usize> SubgroupElements<T> for GroupItem<N> {
    #[inline(always)]
    #[track_caller]
    fn device_subgroup_shuffle<const SIZE: usize>(
        self,
        value: T,
        from: usize,
    ) -> Waiting<T, is::subgroup::Shuffle, SIZE> {
        let name = Name::Local(wavelaunch_lower::SUBGROUP);
        let lane = if fault::check_index(name, [from], [SIZE]) {
            from
        } else {
            0
        };
        let source = self.flat - self.flat % SIZE + lane;
        builtin(self.state().post(self.flat, source, |words| {
            value.write(&mut |word| words.push(word));
        }))
    }
}

#[doc(hidden)]
impl<const N: usize> GroupItem<N> {
    #[inline(always)]
    pub fn device_subgroup_ballot<const SIZE: usize>(
        self,
        vote: bool,
    ) -> Waiting<u64, is::subgroup::Ballot, SIZE> {
        let bit = u64::from(vote) << (self.flat % SIZE);
        builtin(self.exchange::<u64, SIZE>(bit, |words| reduce(words, |a: u64, b| a | b)))
    }

    /// Posts a word. The last item of the subgroup has `finish` turn their words into their results.
    #[inline(always)]
    fn exchange<T, const SIZE: usize>(
        self,
        word: u64,
        finish: impl FnOnce(&mut [u64; SIZE]),
    ) -> Wait<T> {
        self.state().post(self.flat, self.flat, |words| {
            words.push(word);
            if (self.flat + 1).is_multiple_of(SIZE)
                && let Some(subgroup) = words.last_chunk_mut()
            {
                finish(subgroup);
            }
        })
    }
}

/// For an operation whose order does not matter.
fn reduce<T: Primitive>(words: &mut [u64], combine: impl Fn(T, T) -> T) {
    let values = words.iter().map(|word| T::from_word(*word));
    let result = values.reduce(combine).unwrap_or_default();
    words.fill(result.to_word());
}

/// Floats of 16 bits are summed in `f32`.
fn sum<T: Number, const SIZE: usize>(words: &mut [u64; SIZE], prefix: bool) {
    let values = words.map(T::from_word);
    *words = match T::SCALAR.is_half() {
        true => {
            sum_in_pairs(values.map(T::cast::<f32>), prefix).map(|sum| sum.cast::<T>().to_word())
        }
        false => sum_in_pairs(values, prefix).map(T::to_word),
    };
}

fn sum_in_pairs<T: Number, const SIZE: usize>(mut totals: [T; SIZE], prefix: bool) -> [T; SIZE] {
    let mut before = [T::ZERO; SIZE];
    let wanted = if prefix { &mut before[..] } else { &mut [] };
    wavelaunch_lockstep::numbers::sum_in_pairs(&mut totals, wanted, T::plus);
    if prefix { before } else { [totals[0]; SIZE] }
}
