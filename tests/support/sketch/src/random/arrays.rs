//! Declares arrays as the code comes to need them.

use wavelaunch_ir::Scalar::{self, *};
use wavelaunch_ir::{AtomicOp, Memory};

use super::axes::Axis;
use super::{Theme, Writer};
use crate::Element;
use crate::sketch::Sketch;

pub(super) const NUMBERS: [Scalar; 14] = [
    U8, U16, U32, U64, Usize, I8, I16, I32, I64, Isize, F16, BF16, F32, F64,
];

const STRUCTS: [&[Scalar]; 9] = [
    &[F32; 2],
    &[F32; 3],
    &[F32; 4],
    &[F32; 7],
    &[U8; 3],
    &[F16; 2],
    &[F32, U32, U8],
    &[F64, F32, U16, Bool],
    &[I16, I64, F32],
];

/// Past this many arrays, those that there are serve again if they can.
const MANY: usize = 5;

/// What an array is for, and so what it holds at first.
#[derive(Clone, PartialEq)]
pub(super) enum Role {
    Input,
    Output,
    /// Indices below a length.
    Indices(usize),
    /// These very numbers, which bound loops.
    Bounds(Vec<usize>),
    /// Many items update it, with the operator for each index along the last axis or with one for all.
    Tally(Vec<AtomicOp>),
    /// Zeros, whose shape must not change.
    Tickets,
}

#[derive(Clone)]
pub(super) struct Declared {
    pub memory: Memory,
    pub role: Role,
    pub element: Element,
    pub axes: Vec<Axis>,
}

impl Writer {
    pub(super) fn declare(
        &mut self,
        s: &mut Sketch,
        role: Role,
        types: &[Scalar],
        axes: Vec<Axis>,
    ) -> usize {
        let element = Element::of(types);
        let writable = matches!(role, Role::Output | Role::Tally(_) | Role::Tickets);
        self.arrays.push(Declared {
            memory: s.array_of(element.layout(), axes.len(), writable),
            role,
            element,
            axes,
        });
        self.arrays.len() - 1
    }

    /// Every dimension that an access to it needs a counter for.
    fn needs(&self, array: usize) -> Vec<usize> {
        let of_axis = |axis: &Axis| match *axis {
            Axis::Gathered { from, .. } => self.needs(from),
            _ => axis.dimensions(),
        };
        self.arrays[array].axes.iter().flat_map(of_axis).collect()
    }

    /// An array of this role that can be indexed here. In a loop it mostly moves with the counter.
    pub(super) fn existing(&mut self, role: &Role) -> Option<usize> {
        let moving = self.loops().last().map(|counter| counter.dimension);
        let moving = moving.filter(|_| self.arrays.len() <= MANY + 2 && self.chance(85));
        let fits = |array: &usize| {
            let needs = self.needs(*array);
            let has = |need: &usize| self.counters.iter().any(|it| it.dimension == *need);
            self.arrays[*array].role == *role
                && needs.iter().all(has)
                && moving.is_none_or(|dimension| needs.contains(&dimension))
        };
        let arrays: Vec<_> = (0..self.arrays.len()).filter(fits).collect();
        (!arrays.is_empty()).then(|| self.pick(&arrays))
    }

    pub(super) fn input(&mut self, s: &mut Sketch) -> usize {
        let again = if self.theme == Theme::Stencil { 85 } else { 45 };
        let existing = self.existing(&Role::Input);
        match existing.filter(|_| self.arrays.len() >= MANY || self.chance(again)) {
            Some(array) => array,
            None => self.new_input(s),
        }
    }

    pub(super) fn new_input(&mut self, s: &mut Sketch) -> usize {
        let mood = self.mood();
        let dimensions: Vec<_> = self.counters.iter().map(|it| it.dimension).collect();
        let (items, loops) = dimensions.split_at(self.rank);
        let is_first = !self.arrays.iter().any(|array| array.role == Role::Input);
        let mut axes: Vec<_> = match (mood, loops) {
            (_, [.., last]) if self.dimensions[*last].is_sparse && self.chance(90) => {
                vec![Axis::Along(*last)]
            }
            (Theme::Window | Theme::Stencil, [_, ..]) if is_first || self.chance(40) => {
                self.windows(mood, items, loops)
            }
            (Theme::Window | Theme::Stencil, [_, ..]) => {
                loops.iter().map(|it| Axis::Along(*it)).collect()
            }
            (Theme::Stencil, []) => {
                let kind = self.pick(&[
                    Axis::Shifted,
                    Axis::Shifted,
                    Axis::Shifted,
                    Axis::Wrapped,
                    Axis::Clamped,
                ]);
                items.iter().map(|it| kind(*it)).collect()
            }
            (_, []) => items.iter().map(|it| self.plain_axis(*it)).collect(),
            (_, [outer @ .., last]) => {
                let mut kept = items.to_vec();
                if mood == Theme::Product || (!is_first && self.chance(35)) {
                    kept.remove(self.arrays.len() % self.rank);
                }
                kept.extend(outer.iter().filter(|_| self.chance(60)));
                kept.push(*last);
                kept.into_iter().map(|it| self.plain_axis(it)).collect()
            }
        };
        if let [.., Axis::Along(outer), Axis::Along(inner)] = axes[..]
            && self.chance(10)
        {
            axes.splice(axes.len() - 2.., [Axis::Flat(outer, inner)]);
        }
        let gathers = if mood == Theme::Ragged && !is_first {
            40
        } else {
            0
        };
        if self.chance(gathers + self.noise / 2) {
            let len = self.length(1, self.scale.items);
            axes = vec![self.gathered(s, axes, len)];
        }
        let types = self.arrange(mood, &mut axes);
        self.declare(s, Role::Input, &types, axes)
    }

    /// An axis that is indexed by the elements of an array with these axes.
    pub(super) fn gathered(&mut self, s: &mut Sketch, axes: Vec<Axis>, len: usize) -> Axis {
        let ty = self.pick(&[U32, U32, U8, I32, Usize]);
        let from = self.declare(s, Role::Indices(len), &[ty], axes);
        Axis::Gathered { from, len }
    }

    fn plain_axis(&mut self, dimension: usize) -> Axis {
        use Axis::*;
        match self.is_odd() {
            true => self.pick(&[Reversed, Halved, Shifted, Shifted, Wrapped, Clamped])(dimension),
            false => Along(dimension),
        }
    }

    /// Slides the innermost loops along the last of the item's axes.
    fn windows(&mut self, mood: Theme, items: &[usize], loops: &[usize]) -> Vec<Axis> {
        let (step, is_padded) = (self.pick(&[1, 1, 1, 2, 3]), self.chance(20));
        let window = |(back, &item): (usize, &usize)| match loops.iter().rev().nth(back) {
            _ if mood == Theme::Stencil => Axis::Star(item, loops[loops.len() - 1]),
            Some(&inner) if is_padded => Axis::Padded(item, inner),
            Some(&inner) => Axis::Window(item, inner, step),
            None => Axis::Along(item),
        };
        let mut axes: Vec<_> = items.iter().rev().enumerate().map(window).collect();
        axes.reverse();
        axes
    }

    pub(super) fn output(&mut self, s: &mut Sketch) -> usize {
        let existing = self.existing(&Role::Output);
        if let Some(array) = existing.filter(|_| self.arrays.len() >= MANY || self.chance(50)) {
            return array;
        }
        let step = if self.is_odd() {
            self.rng.usize(2..=3)
        } else {
            1
        };
        let last = self.rank - 1;
        let mut axes: Vec<_> = (0..last).map(|axis| Axis::Own { axis, step: 1 }).collect();
        axes.push(Axis::Own { axis: last, step });
        if let Some(&counter) = self.loops().last() {
            let inner = counter.dimension;
            match self.rng.u8(..10) {
                0 if !self.dimensions[inner].is_sparse => {
                    axes[last] = Axis::OwnFlat { axis: last, inner }
                }
                1 | 2 => axes.push(Axis::Shifted(inner)),
                _ => axes.push(self.plain_axis(inner)),
            }
        }
        let mood = self.mood();
        let types = self.arrange(mood, &mut axes);
        self.declare(s, Role::Output, &types, axes)
    }

    /// May transpose the axes or add a short one, and gives the element's fields.
    fn arrange(&mut self, mood: Theme, axes: &mut Vec<Axis>) -> Vec<Scalar> {
        let (transposed, interleaved) = match mood {
            Theme::Strided => (35, 25),
            Theme::Rows | Theme::Product if !self.loops().is_empty() => (30, 5),
            _ => (4, 5),
        };
        if self.chance(transposed) {
            self.rng.shuffle(axes);
        }
        if axes.len() < 5 && self.chance(interleaved) {
            let len = self.rng.usize(2..=5);
            axes.push(Axis::Fixed { len });
        } else if self.chance(interleaved) {
            return self.pick(&STRUCTS).to_vec();
        }
        vec![if self.chance(20) {
            self.pick(&NUMBERS)
        } else {
            self.ty
        }]
    }
}
