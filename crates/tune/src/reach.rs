//! The launches that a winner may serve, besides the one that it was verified on.
//!
//! A configuration may rely on whatever held between its numbers and that launch's sizes: that a tile
//! divides an extent, or that a group covers a whole row. Where it differs from the default, the same
//! must hold in another launch. The sizes are the range, the arrays' shapes and the integers.

use crate::winner::Winner;

/// A number of a winner's, beside the default configuration's.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The winner's.
    pub own: u64,
    /// The default's.
    pub usual: u64,
}

impl Step {
    /// Between 0 and 1 it is a flag, which says nothing of a size.
    fn is_new(self) -> bool {
        self.own != self.usual && self.own.max(self.usual) > 1
    }

    fn times(self, other: Self) -> Self {
        Self {
            own: self.own.saturating_mul(other.own),
            usual: self.usual.saturating_mul(other.usual),
        }
    }
}

/// How one configuration advances along an axis of the range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stride {
    /// The elements of one item.
    pub each: usize,
    /// The items of one group, or 1 if the kernel cannot see its group.
    pub side: usize,
    /// The elements of one group.
    pub all: usize,
}

/// What a size must be like.
#[derive(Clone, Copy)]
struct Fit {
    tuned: u64,
    multiple: u64,
    most: u64,
}

impl Fit {
    fn any(tuned: u64) -> Self {
        Self {
            tuned,
            multiple: 1,
            most: u64::MAX,
        }
    }

    /// If a step divided the size, it still must.
    fn divided_by(mut self, step: u64) -> Self {
        if step > 1 && self.tuned.is_multiple_of(step) {
            self.multiple = (self.multiple / gcd(self.multiple, step)).saturating_mul(step);
        }
        self
    }

    /// If one step covered all of it, one still must.
    fn covered_by(mut self, step: u64) -> Self {
        if step > 0 && step >= self.tuned {
            self.most = self.most.min(step);
        }
        self
    }

    fn stepped_by(self, step: Step) -> Self {
        match step.is_new() {
            true => self.covered_by(step.own).divided_by(step.own),
            false => self,
        }
    }

    /// A loop may advance by one number times another.
    fn stepped_by_product(self, [a, b]: [Step; 2]) -> Self {
        let product = a.times(b).own;
        match a.own.min(b.own) {
            0 | 1 => self.covered_by(product),
            _ => self.covered_by(product).divided_by(product),
        }
    }

    #[inline]
    fn admits(&self, size: u64) -> bool {
        size == self.tuned || (size <= self.most && size.is_multiple_of(self.multiple))
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// What one extent of the range must be like.
struct Axis {
    fit: Fit,
    /// What it takes for the groups to be whole.
    whole: Fit,
    /// The default's group, where both have one element an item. If that is not whole either, the
    /// kernel must already leave its spare items idle.
    usual_group: Option<u64>,
}

/// The sizes at which a winner is valid.
pub struct Reach(Option<Sizes>);

struct Sizes {
    range: Vec<Axis>,
    arrays: Vec<Vec<Fit>>,
    integers: Vec<Fit>,
}

impl Reach {
    /// `strides` are the winner's and the default's along each axis, and `others` are the parameters
    /// that have no part in those.
    pub fn new(winner: &Winner, strides: &[[Stride; 2]], others: &[Step]) -> Self {
        let steps = |[own, usual]: &[Stride; 2]| {
            let pairs = [
                (own.each, usual.each),
                (own.side, usual.side),
                (own.all, usual.all),
            ];
            pairs.map(|(own, usual)| Step {
                own: own as u64,
                usual: usual as u64,
            })
        };
        let axes: Vec<[Step; 3]> = strides.iter().map(steps).collect();
        let every = || axes.iter().flatten().chain(others).copied();
        if !every().any(Step::is_new) {
            return Self(None);
        }
        let sides = axes.iter().map(|&[_, side, _]| side);
        let group = sides.fold(Step { own: 1, usual: 1 }, Step::times);
        let mut products = Vec::new();
        for (index, &step) in others.iter().enumerate() {
            let factors = (others[..index].iter().chain(axes.iter().flatten())).chain([&group]);
            let new = factors.filter(|factor| factor.is_new() || step.is_new());
            products.extend(new.map(|&factor| [factor, step]));
        }
        let by_others = |tuned: u64| {
            let fit = others
                .iter()
                .copied()
                .fold(Fit::any(tuned), Fit::stepped_by);
            products.iter().copied().fold(fit, Fit::stepped_by_product)
        };
        let by_all = |tuned: u64| {
            every()
                .chain([group])
                .fold(by_others(tuned), Fit::stepped_by)
        };
        let axis = |(&extent, &[each, side, all]): (&usize, &[Step; 3])| {
            let tuned = extent as u64;
            let (mut fit, mut whole) = (by_others(tuned), Fit::any(tuned));
            if each.is_new() {
                // It may be a product, of which only one factor must divide the extent.
                fit = fit.divided_by(gcd(tuned, each.own));
            }
            for step in [side, all].into_iter().filter(|step| step.is_new()) {
                (fit, whole) = (fit.covered_by(step.own), whole.divided_by(step.own));
            }
            Axis {
                fit,
                whole,
                usual_group: (each.own == 1 && each.usual == 1).then_some(all.usual),
            }
        };
        let shape = |shape: &Vec<usize>| shape.iter().map(|&n| by_all(n as u64)).collect();
        Self(Some(Sizes {
            range: winner.range.iter().zip(&axes).map(axis).collect(),
            arrays: winner.arrays.iter().map(shape).collect(),
            integers: winner.integers.iter().copied().map(by_all).collect(),
        }))
    }

    /// Whether it sets no condition, since none of its numbers differs from the default's.
    pub fn is_everything(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the winner is valid for a launch, whose sizes are as in [`Winner`].
    #[inline]
    pub fn admits<S: AsRef<[usize]>>(
        &self,
        range: &[usize],
        mut arrays: impl Iterator<Item = S>,
        mut integers: impl Iterator<Item = u64>,
    ) -> bool {
        let Some(sizes) = &self.0 else {
            return true;
        };
        let extents = || sizes.range.iter().zip(range.iter().map(|&n| n as u64));
        let pairs = || extents().map(|(axis, now)| (axis.fit.tuned, now));
        // An argument that only repeats the range, then as now, is judged with it.
        let is_count = |pair: (u64, u64)| {
            let times =
                |a: (u64, u64), b: (u64, u64)| (a.0.saturating_mul(b.0), a.1.saturating_mul(b.1));
            pairs().reduce(times) == Some(pair)
        };
        let extent_fits = |(axis, now): (&Axis, u64)| {
            let has_spare = |group| !now.is_multiple_of(group);
            axis.fit.admits(now)
                && (axis.whole.admits(now) || axis.usual_group.is_some_and(has_spare))
        };
        let array_fits = |fits: &[Fit], shape: &[usize]| {
            let sides = || fits.iter().zip(shape.iter().map(|&n| n as u64));
            let own = || sides().map(|(fit, now)| (fit.tuned, now));
            fits.len() == shape.len()
                && (sides().all(|(fit, now)| fit.admits(now))
                    || own().eq(pairs())
                    || (fits.len() == 1 && own().all(is_count)))
        };
        let integer_fits = |fit: &Fit, now: u64| {
            let own = (fit.tuned, now);
            fit.admits(now) || pairs().any(|pair| pair == own) || is_count(own)
        };
        extents().all(extent_fits)
            && (sizes.arrays.iter()).all(|fits| {
                arrays
                    .next()
                    .is_some_and(|now| array_fits(fits, now.as_ref()))
            })
            && (sizes.integers.iter())
                .all(|fit| integers.next().is_some_and(|now| integer_fits(fit, now)))
            && arrays.next().is_none()
            && integers.next().is_none()
    }
}
