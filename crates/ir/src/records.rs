//! The buffer through which programs report faults and prints. All zero means empty.
//!
//! It is made of little-endian `u32` words: a head, a slot for the first fault of each launch, and
//! a list of prints. A value takes two words, the low one first. The host gives each launch that can
//! report a [slot](crate::ParamSource::Slot) of [`slot_words`]. After a sync, it reads the [`Head`],
//! which tells what else is worth reading.

use crate::{Kernel, Op, SiteId, Stmt};

/// The bytes at the start that tell whether there is anything to read.
pub const HEAD_SIZE: usize = 16;
/// The words that slots can fill. They follow the head.
pub const SLOT_ROOM: u32 = 1 << 17;
/// The byte at which the prints start.
pub const PRINTS_START: usize = word::PRINTS as usize * 4;
/// The bytes that prints can fill.
pub const PRINTS_SIZE: usize = 1 << 20;
/// The buffer's size in bytes.
pub const SIZE: usize = PRINTS_START + PRINTS_SIZE;
/// The most values that a fault or a print can have.
pub(crate) const MAX_VALUES: usize = 64;

/// The indices of words.
pub(crate) mod word {
    /// Set once any slot is taken.
    pub const FAULTED: u32 = 0;
    /// How many words prints have asked for, which can be more than there are.
    pub const CURSOR: u32 = 1;
    /// How many prints did not fit.
    pub const LOST: u32 = 2;
    /// The slots. Each has a word that is set by the one item that goes on to write its fault, and
    /// then the site, the number of values, the item and the values.
    pub const SLOTS: u32 = (super::HEAD_SIZE / 4) as u32;
    /// The words of a slot before its item.
    pub const SLOT_HEAD: u32 = 3;
    /// The prints. Each has its length in words, its launch's slot, the site and the values.
    pub const PRINTS: u32 = SLOTS + super::SLOT_ROOM;
    /// The words of a print before its values.
    pub const PRINT_HEAD: u32 = 3;
    /// The words that prints can fill.
    pub const PRINT_ROOM: u32 = (super::PRINTS_SIZE / 4) as u32;
}

/// The words that any fault of `kernel` fits in.
pub fn slot_words(kernel: &Kernel) -> u32 {
    let mut most = 0;
    kernel.body.walk(|stmt| {
        if let Stmt::Let(_, Op::Check { details, .. }) = stmt {
            most = most.max(details.len());
        }
    });
    word::SLOT_HEAD + 2 * (kernel.rank + most) as u32
}

/// What the first [`HEAD_SIZE`] bytes say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// Whether any slot holds a fault.
    pub faulted: bool,
    /// How many bytes from [`PRINTS_START`] on hold prints.
    pub printed: usize,
    /// How many more prints there was no room for.
    pub lost: u32,
}

impl Head {
    /// Reads the start of a buffer.
    pub fn decode(bytes: &[u8]) -> Self {
        Self {
            faulted: read(bytes, word::FAULTED) != 0,
            printed: read(bytes, word::CURSOR).min(word::PRINT_ROOM) as usize * 4,
            lost: read(bytes, word::LOST),
        }
    }
}

/// What one site reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The slot of the launch.
    pub slot: u32,
    /// The check or print.
    pub site: SiteId,
    /// The index of the item that faulted. Empty for a print.
    pub item: Vec<usize>,
    /// For [`SiteKind::text`](crate::SiteKind::text).
    pub values: Vec<u64>,
}

/// The fault of a launch of `rank` axes, if it had one. `slots` are the bytes after the head.
pub fn fault(slots: &[u8], slot: u32, rank: usize) -> Option<Record> {
    let (item, rank) = (slot + word::SLOT_HEAD, rank as u32);
    (read(slots, slot) != 0).then(|| Record {
        slot,
        site: SiteId(read(slots, slot + 1)),
        item: (values(slots, item, rank).map(|index| index as usize)).collect(),
        values: {
            let count = read(slots, slot + 2).min(MAX_VALUES as u32);
            values(slots, item + 2 * rank, count).collect()
        },
    })
}

/// The prints in the bytes that [`Head::printed`] counts. Those of one item are in order.
pub fn prints(bytes: &[u8]) -> Vec<Record> {
    let (mut prints, mut index, end) = (Vec::new(), 0, (bytes.len() / 4) as u32);
    loop {
        let len = read(bytes, index);
        if !(word::PRINT_HEAD..=end - index).contains(&len) {
            return prints;
        }
        let count = (len - word::PRINT_HEAD) / 2;
        prints.push(Record {
            slot: read(bytes, index + 1),
            site: SiteId(read(bytes, index + 2)),
            item: Vec::new(),
            values: values(bytes, index + word::PRINT_HEAD, count).collect(),
        });
        index += len;
    }
}

fn values(bytes: &[u8], first: u32, count: u32) -> impl Iterator<Item = u64> {
    let at = move |index| u64::from(read(bytes, index));
    (0..count).map(move |k| at(first + 2 * k) | at(first + 2 * k + 1) << 32)
}

/// Bytes that are left out count as zero.
fn read(bytes: &[u8], index: u32) -> u32 {
    let word = bytes
        .get(index as usize * 4..)
        .and_then(<[u8]>::first_chunk);
    word.map_or(0, |word| u32::from_le_bytes(*word))
}
