//! Finds the accesses of one block that can be moved to one place, and that fill a wide access there.
//!
//! A load moves up, and a store down. Both are found by one scan, which meets the statements in the
//! opposite order to the movement, and notes the last *obstacle* that it has passed for each byte.

use std::collections::{BTreeMap, HashMap};

use super::address::ALIGNMENT_BITS;
use super::linear::{Form, Terms};
use crate::{Access, Memory, Value, WIDEST_ACCESS};

/// The bytes of the narrowest access that is worth making of several.
const NARROWEST: u64 = 4;

/// Something in a block that limits how accesses move.
#[derive(Clone, Copy)]
pub(super) enum Event<'a> {
    /// Nothing passes it.
    Fence,
    /// It may touch any part of the memory.
    Anywhere {
        memory: Memory,
        writes: bool,
    },
    At(Touch<'a>),
}

/// A load or store at a known address.
#[derive(Clone, Copy)]
pub(super) struct Touch<'a> {
    /// Its statement's number in the body.
    pub number: usize,
    pub access: &'a Access,
    pub address: Form,
    /// What is loaded or stored.
    pub value: Value,
    pub writes: bool,
}

impl Touch<'_> {
    fn bytes(&self) -> impl Iterator<Item = u64> {
        (0..self.access.ty.size()).map(|byte| self.address.constant + u64::from(byte))
    }

    /// The low bits of an address that the constant alone decides.
    fn known_bits(&self) -> u32 {
        self.address.terms.zeros.min(ALIGNMENT_BITS)
    }

    /// What the addresses of its bytes may be, modulo the widest access.
    fn residues(&self) -> impl Iterator<Item = usize> {
        let period = 1 << self.known_bits();
        (self.bytes()).flat_map(move |byte| (byte as usize % period..WIDEST_ACCESS).step_by(period))
    }
}

/// Accesses that become one.
pub(super) struct Merge<'a> {
    /// The one in whose place it goes.
    pub anchor: Touch<'a>,
    /// For each scalar in the order of their addresses, the accesses to it. Only loads have several.
    pub parts: Vec<Vec<Touch<'a>>>,
}

/// The merges of stores, from events in reverse order, or else of loads, from events in order.
pub(super) fn merges<'a>(events: impl Iterator<Item = Event<'a>>, stores: bool) -> Vec<Merge<'a>> {
    let (mut fence, mut obstacles) = (0, BTreeMap::<Memory, Obstacles>::new());
    // For each aligned span, batches that can each go to the step of the scan at which it began.
    let mut spans = BTreeMap::<_, Vec<(usize, Vec<Touch<'_>>)>>::new();
    for (step, event) in (1..).zip(events) {
        match event {
            Event::Fence => fence = step,
            Event::Anywhere { memory, writes } if writes || stores => {
                obstacles.entry(memory).or_default().anywhere = step;
            }
            Event::Anywhere { .. } => {}
            Event::At(touch) => {
                let (memory, bits) = (touch.access.memory, touch.known_bits());
                let obstacles = obstacles.entry(memory).or_default();
                if touch.writes == stores && !touch.access.once {
                    let limit = obstacles.last(&touch).max(fence);
                    let Form { terms, constant } = touch.address;
                    let batches = spans.entry((memory, terms, constant >> bits)).or_default();
                    let first = batches.partition_point(|(start, _)| *start <= limit);
                    match batches.get_mut(first) {
                        Some((_, batch)) => batch.push(touch),
                        None => batches.push((step, vec![touch])),
                    }
                }
                if touch.writes || stores {
                    obstacles.note(&touch, step);
                }
            }
        }
    }
    let mut merges = Vec::new();
    for (_, batch) in spans.into_values().flatten() {
        let bytes = 1 << batch[0].known_bits();
        let start = batch[0].address.constant / bytes * bytes;
        cover(&batch, start, bytes, &mut merges);
    }
    merges
}

/// Merges those of `batch` that fill a span, or else its halves.
fn cover<'a>(batch: &[Touch<'a>], start: u64, bytes: u64, merges: &mut Vec<Merge<'a>>) {
    if bytes < NARROWEST {
        return;
    }
    if let Some(merge) = fill(batch, start, bytes) {
        merges.extend((merge.parts.len() > 1).then_some(merge));
    } else {
        cover(batch, start, bytes / 2, merges);
        cover(batch, start + bytes / 2, bytes / 2, merges);
    }
}

/// The accesses that lie end to end over just this span, if there are such.
fn fill<'a>(batch: &[Touch<'a>], start: u64, bytes: u64) -> Option<Merge<'a>> {
    let (mut parts, mut filled, mut first) = (Vec::new(), 0, batch.len());
    while filled < bytes {
        let is_here = |touch: &Touch<'_>| touch.address.constant == start + filled;
        let found = batch.iter().position(is_here)?;
        let ty = batch[found].access.ty;
        let same = batch.iter().filter(|it| is_here(it) && it.access.ty == ty);
        parts.push(same.copied().collect());
        first = first.min(found);
        filled += u64::from(ty.size());
    }
    (filled == bytes).then(|| Merge {
        anchor: batch[first],
        parts,
    })
}

/// The steps of the scan at which one memory was last touched by what an access cannot pass.
///
/// Two addresses with the same terms differ if their constants do. Others differ only if they do
/// modulo the widest access, as two fields of a struct may, whatever its index.
#[derive(Default)]
struct Obstacles {
    anywhere: usize,
    bytes: HashMap<(Terms, u64), usize>,
    residues: [Latest; WIDEST_ACCESS],
}

/// The latest obstacle, and the latest one with other terms than it.
#[derive(Clone, Copy, Default)]
struct Latest {
    terms: Option<Terms>,
    step: usize,
    other: usize,
}

impl Obstacles {
    fn note(&mut self, touch: &Touch<'_>, step: usize) {
        let terms = touch.address.terms;
        (self.bytes).extend(touch.bytes().map(|byte| ((terms, byte), step)));
        for residue in touch.residues() {
            let latest = &mut self.residues[residue];
            if latest.terms.replace(terms) != Some(terms) {
                latest.other = latest.step;
            }
            latest.step = step;
        }
    }

    /// The step of the latest one that may share a byte with `touch`, or 0.
    fn last(&self, touch: &Touch<'_>) -> usize {
        let terms = touch.address.terms;
        let alike = (touch.bytes()).filter_map(|byte| self.bytes.get(&(terms, byte)).copied());
        let others = touch.residues().map(|residue| {
            let latest = self.residues[residue];
            match latest.terms == Some(terms) {
                true => latest.other,
                false => latest.step,
            }
        });
        alike.chain(others).fold(self.anywhere, usize::max)
    }
}
