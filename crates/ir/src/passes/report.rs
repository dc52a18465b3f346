//! Writes faults and prints into the record buffer.

use crate::builder::flat;
use crate::records::word;
use crate::{Access, AtomicOp, Builder, CompareOp, Memory, Op, Scalar, SiteId, Value};

/// The record buffer, as the code sees it.
#[derive(Clone, Copy)]
pub(super) struct Report {
    pub memory: Memory,
    /// See [`ParamSource::Slot`](crate::ParamSource::Slot).
    pub slot: Value,
}

impl Report {
    /// Runs what `write` makes only in the first thread of the launch to get here.
    pub fn claim_fault(self, out: &mut Builder, write: impl FnOnce(&mut Builder)) {
        let taken = out.add(self.slot, Value::u32(word::SLOTS));
        // The buffer may be across a bus, where an atomic from every item would take minutes.
        let seen = self.peek(out, taken);
        let seems_free = out.equal(seen, Value::u32(0));
        out.when(seems_free, |out| {
            let old = self.update(out, AtomicOp::Swap, taken, 1);
            let is_first = out.equal(old, Value::u32(0));
            out.when(is_first, write);
        });
    }

    /// `words` hold the item's index and then `count` values.
    pub fn fault(self, out: &mut Builder, site: Value, count: Value, words: &[Value]) {
        self.write(out, Value::u32(word::FAULTED), [Value::u32(1)].iter());
        let first = out.add(self.slot, Value::u32(word::SLOTS + 1));
        self.write(out, first, [site, count].iter().chain(words));
    }

    pub fn print(self, out: &mut Builder, site: SiteId, values: &[Value]) {
        let len = word::PRINT_HEAD + 2 * values.len() as u32;
        let mut words = vec![Value::u32(len), self.slot, Value::u32(site.0)];
        words.extend(values.iter().flat_map(|value| out.split(*value)));
        let lose = |out: &mut Builder| {
            self.update(out, AtomicOp::Add, Value::u32(word::LOST), 1);
        };
        // A full buffer's cursor is left alone, so that it cannot wrap around.
        let seen = self.peek(out, Value::u32(word::CURSOR));
        let seems_free = out.less(seen, Value::u32(word::PRINT_ROOM));
        let append = |out: &mut Builder| {
            let index = self.update(out, AtomicOp::Add, Value::u32(word::CURSOR), len);
            let fits = out.compare(CompareOp::Le, index, Value::u32(word::PRINT_ROOM - len));
            let write = |out: &mut Builder| {
                let first = out.add(index, Value::u32(word::PRINTS));
                self.write(out, first, words.iter());
            };
            out.either(fits, write, lose);
        };
        out.either(seems_free, append, lose);
    }

    fn peek(self, out: &mut Builder, index: Value) -> Value {
        out.load(Access {
            once: true,
            ..flat(self.memory, Scalar::U32, index)
        })
    }

    fn update(self, out: &mut Builder, op: AtomicOp, index: Value, value: u32) -> Value {
        let access = flat(self.memory, Scalar::U32, index);
        let value = Value::u32(value);
        out.op(Scalar::U32, Op::Atomic { op, access, value })
    }

    /// The buffer starts zeroed, so zeros need no store.
    fn write<'a>(self, out: &mut Builder, first: Value, words: impl Iterator<Item = &'a Value>) {
        for (offset, word) in (0..).zip(words).filter(|(_, word)| **word != Value::u32(0)) {
            let index = out.add(first, Value::u32(offset));
            out.store(flat(self.memory, Scalar::U32, index), *word);
        }
    }
}
