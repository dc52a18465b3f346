//! What the transforms could do to a kernel, for the launcher's model and for plans.

use crate::analysis::carried::Carried;
use crate::analysis::combinable::updated_arrays;
use crate::analysis::facts::cost;
use crate::analysis::footprint::{Footprint, Footprints};
use crate::analysis::formulas::Formulas;
use crate::analysis::loops::{InnerLoop, Obstacle, inner_loops};
use crate::analysis::polynomial::Polynomials;
use crate::analysis::rounds::{Split, Splitter};
use crate::passes::contract::contract;
use crate::simplify::without_checks;
use crate::transform::scratch::Shelf;
pub use crate::transform::specialise::Specialised;
use crate::transform::specialise::specialise;
use crate::transform::stage::Geometry;
use crate::visit::{array_access, contains, is_atomic};
use crate::{Kernel, Known, Location, MAX_RANK, Op, ParamSource, Scalar, Schedule, Stmt};

/// A kernel once it is specialised, as if no check could fail.
#[derive(Debug)]
pub struct Outline {
    /// What specialising did.
    pub specialised: Specialised,
    /// Its long loops that have no long loop in them.
    pub loops: Vec<LoopOutline>,
    /// The boxes that its items touch apart from those loops.
    pub boxes: Boxes,
    /// The arrays that it updates atomically.
    pub updates: Vec<UpdateOutline>,
    /// Roughly, an item's operations outside long loops.
    pub work: u64,
    /// The most accesses to one array that an item makes outside them.
    pub most_accesses: u64,
}

/// One long loop.
#[derive(Debug)]
pub struct LoopOutline {
    /// Where the user wrote it.
    pub location: Location,
    /// Whether all items give it the same bounds.
    pub is_even: bool,
    /// Whether it touches an array at all.
    pub has_access: bool,
    /// Whether all that it touches is in `boxes`.
    pub is_boxed: bool,
    /// The bytes that an item carries through it.
    pub state: u32,
    /// Roughly, the operations of a round.
    pub work: u64,
    /// The boxes that it could be staged with.
    pub boxes: Boxes,
    /// How it would be spread over each item's own helpers.
    pub spread: Result<Sharing, Obstacle>,
    /// The same if the rounds of a group's items were pooled.
    pub pooled: Result<Sharing, Obstacle>,
}

/// How helpers would share a loop's rounds with the item's owner.
#[derive(Clone, Copy, Debug)]
pub struct Sharing {
    /// The shared memory that one round takes. With 0, the owner has no part.
    pub bytes: u32,
    /// For each axis, whether the items along it mostly walk along rows of their own.
    pub is_strided: [bool; MAX_RANK],
    /// The bytes of the largest element that the rounds run along.
    pub element: u32,
}

/// Boxes of arrays that could go through shared memory.
#[derive(Debug)]
pub struct Boxes(Vec<Footprint>);

/// One box that a schedule stages, if there is room.
#[derive(Clone, Copy, Debug)]
pub struct StagedBox {
    /// Its index in [`Kernel::arrays`].
    pub array: u32,
    /// The shared memory that it takes.
    pub bytes: u64,
    /// How often items touch each of its words, on average.
    pub reuse: f64,
    /// The words that one item touches in a round.
    pub touches: u64,
    /// The bytes of a word.
    pub word: u32,
    /// For each axis, whether all the items along it touch the same words.
    pub is_shared: [bool; MAX_RANK],
    /// Whether neighbouring threads would otherwise touch memory with gaps between them.
    pub is_strided: bool,
    /// Whether it is copied back.
    pub is_written: bool,
}

/// One array that is updated atomically.
#[derive(Clone, Copy, Debug)]
pub struct UpdateOutline {
    /// Its index in [`Kernel::arrays`].
    pub array: u32,
    /// Why the updates cannot be combined, if they cannot.
    pub obstacle: Option<Obstacle>,
    /// Where its first update is.
    pub location: Location,
    /// For each axis, whether all the items along it name the same elements, so that they can keep
    /// totals.
    pub is_fixed: [bool; MAX_RANK],
    /// The shared memory that one bin takes.
    pub bin_bytes: u32,
}

impl Outline {
    /// Studies a kernel as it was lowered.
    pub fn of(kernel: &Kernel, constants: &[(ParamSource, u64)]) -> Self {
        let known = Known {
            constants: constants.to_vec(),
            aligned: Vec::new(),
        };
        let mut body = without_checks(kernel.body.clone());
        if !kernel.exact {
            body = contract(&body);
        }
        let (body, specialised) = &specialise(kernel, &body, &known);
        let (formulas, polynomials) = (&Formulas::of(body), &Polynomials::of(body));
        let footprints = Footprints {
            kernel,
            body,
            formulas,
            polynomials,
            wide: false,
        };
        let splitter = Splitter {
            kernel,
            body,
            formulas,
            polynomials,
        };
        let outline = |inner: InnerLoop<'_>| {
            let round = &inner.looped.body;
            let (is_even, carried) = (inner.is_even(formulas), Carried::of(body, round));
            let boxes = footprints.of_loop(&inner);
            let is_outside = |stmt: &Stmt| {
                array_access(stmt)
                    .is_some_and(|it| !boxes.iter().any(|each| each.accesses.contains_key(it.1)))
            };
            LoopOutline {
                location: inner.looped.location,
                is_even,
                has_access: contains(round, &|stmt| array_access(stmt).is_some()),
                state: carried.bytes(),
                work: total(round, &cost),
                is_boxed: !contains(round, &is_outside),
                boxes: Boxes(boxes),
                spread: splitter.split(&inner, false).map(Sharing::of),
                pooled: splitter.split(&inner, true).map(Sharing::of),
            }
        };
        let update = |(array, op): (u32, Result<_, Obstacle>)| {
            let mut moving = 0;
            body.walk(|stmt| {
                let access = array_access(stmt).filter(|it| it.0 == array);
                for index in access.iter().flat_map(|it| &it.1.index) {
                    let formula = formulas.get(*index).filter(|it| it.depth == 0);
                    moving |= formula.map_or(u8::MAX, |it| it.axes);
                }
            });
            UpdateOutline {
                array,
                obstacle: op.err(),
                location: first_update(kernel, array),
                is_fixed: std::array::from_fn(|axis| moving >> axis & 1 == 0),
                bin_bytes: kernel.arrays[array as usize].element.size.max(4),
            }
        };
        let accesses = |array: u32| {
            total(&body.block, &|stmt| {
                array_access(stmt).is_some_and(|it| it.0 == array).into()
            })
        };
        Self {
            specialised: *specialised,
            loops: inner_loops(body, formulas)
                .into_iter()
                .map(outline)
                .collect(),
            boxes: Boxes(footprints.of_kernel()),
            updates: updated_arrays(body).into_iter().map(update).collect(),
            work: total(&body.block, &cost),
            most_accesses: (0..kernel.arrays.len() as u32)
                .map(accesses)
                .max()
                .unwrap_or(0),
        }
    }
}

/// The line of the check that comes before it.
fn first_update(kernel: &Kernel, array: u32) -> Location {
    let (mut checked, mut found) = (Location::GENERATED, None);
    kernel.body.walk(|stmt| match stmt {
        Stmt::Let(_, Op::Check { site, .. }) => checked = kernel.sites[site.0 as usize].location,
        _ if is_atomic(stmt) && array_access(stmt).is_some_and(|it| it.0 == array) => {
            found = found.or(Some(checked));
        }
        _ => {}
    });
    found.unwrap_or(checked)
}

/// Adds up a cost over the statements that run. Loops of unknown length count for nothing.
fn total(block: &[Stmt], cost: &dyn Fn(&Stmt) -> u64) -> u64 {
    let each = block.iter().map(|stmt| {
        let times = match stmt {
            Stmt::Loop(looped) => looped.trips().unwrap_or(0),
            _ => 1,
        };
        let inner = stmt
            .blocks()
            .map(|it| total(it, cost))
            .fold(0, u64::saturating_add);
        inner.saturating_mul(times).saturating_add(cost(stmt))
    });
    each.fold(0, u64::saturating_add)
}

impl Sharing {
    fn of(split: Split) -> Self {
        let types = (split.terms.iter().map(|term| term.ty)).chain(split.deferred_types());
        Self {
            bytes: types.map(Shelf::stored).map(Scalar::size).sum(),
            is_strided: std::array::from_fn(|axis| split.reads.are_in_rows(axis)),
            element: split.reads.element,
        }
    }
}

impl Boxes {
    /// How many there are, worth staging or not.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Those that are worth staging under a schedule.
    pub fn staged(&self, schedule: &Schedule, is_aligned: impl Fn(u32) -> bool) -> Vec<StagedBox> {
        let each = self.0.iter().filter_map(|it| {
            let geometry = Geometry::if_worthwhile(it, schedule, is_aligned(it.array))?;
            let is_shared = |axis: usize| it.dimensions.iter().all(|each| each.items[axis] == 0);
            Some(StagedBox {
                array: it.array,
                bytes: geometry.len * u64::from(Shelf::stored(it.word).size()),
                reuse: geometry.reuse,
                touches: it.touches,
                word: it.word.size(),
                is_shared: std::array::from_fn(is_shared),
                is_strided: geometry.is_strided(it, schedule, is_aligned(it.array)),
                is_written: it.is_written,
            })
        });
        each.collect()
    }
}
