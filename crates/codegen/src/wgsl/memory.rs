//! Declares memory, and loads, stores and updates scalars in its words.

use wavelaunch_ir::{Access, AtomicOp, Constant, Memory, Scalar, Temp, Value};

use super::layout::WordLayout;
use super::{READ_ONLY, READ_WRITE, Writer};

/// WGSL can list only this many values at once, so a longer table is cut into rows.
const LONGEST_LIST: usize = 2047;
const TABLE_ROW: usize = 1024;

/// The word that holds a scalar, or half of one.
pub(super) struct Place {
    pub layout: WordLayout,
    /// The word, as something that can be assigned.
    pub word: String,
    /// The scalar's type.
    pub ty: Scalar,
    /// How many bits of the word lie below the scalar, if it is only a part.
    pub shift: Option<String>,
}

impl Place {
    fn read(&self) -> String {
        if self.layout.atomic {
            format!("atomicLoad(&{})", self.word)
        } else {
            self.word.clone()
        }
    }
}

pub(super) fn name(memory: Memory) -> String {
    match memory {
        Memory::Global(id) => format!("buffer{id}"),
        Memory::Shared(id) => format!("shared{id}"),
        Memory::Private(id) => format!("private{id}"),
        Memory::Table(id) => format!("table{id}"),
    }
}

/// The word with this index in a buffer or shared block.
pub(super) fn word_at(memory: Memory, layout: WordLayout, index: &str) -> String {
    let name = name(memory);
    match layout.lanes {
        1 => format!("{name}[{index}]"),
        lanes => format!("{name}[({index}) / {lanes}u][({index}) % {lanes}u]"),
    }
}

impl Writer<'_> {
    pub(super) fn declare_memory(&mut self) {
        for (memory, layout) in self.layouts.memories.clone() {
            let word = match layout.word {
                Scalar::U16 => "u16".to_owned(),
                word if layout.atomic => format!("atomic<{}>", self.native_ty(word)),
                word => self.ty(word).to_owned(),
            };
            let word = match layout.lanes {
                1 => word,
                lanes => format!("vec{lanes}<{word}>"),
            };
            let name = name(memory);
            self.line(match memory {
                Memory::Global(id) => {
                    let writable = self.program.buffers[id as usize].writable;
                    let var = if writable { READ_WRITE } else { READ_ONLY };
                    let coherent = if layout.coherent { "@coherent " } else { "" };
                    format!("@group(0) @binding({id}) {coherent}{var} {name}: array<{word}>;")
                }
                Memory::Shared(id) => {
                    let bytes = self.program.shared[id as usize].bytes;
                    let len = bytes.div_ceil(layout.element_size());
                    format!("var<workgroup> {name}: array<{word}, {len}>;")
                }
                Memory::Private(_) | Memory::Table(_) => continue,
            });
        }
        // Tables hold bits, as not every float has a literal.
        for (id, table) in self.program.body.tables.iter().enumerate() {
            let bits = table.ty.unsigned();
            let values = table.values.iter().map(|constant| {
                self.value(Value::Constant(Constant::from_bits(bits, constant.bits)))
            });
            let mut values: Vec<_> = values.collect();
            if values.len() > LONGEST_LIST {
                values.resize(
                    values.len().next_multiple_of(TABLE_ROW),
                    self.value(Value::zero(bits)),
                );
                let row = |row: &[String]| format!("array({})", row.join(", "));
                values = values.chunks(TABLE_ROW).map(row).collect();
            }
            let values = values.join(", ");
            self.line(format!("var<private> table{id} = array({values});"));
        }
    }

    /// The offset of an access of this many bytes to a buffer or shared block, as a `u32`.
    pub(super) fn offset(&self, access: &Access, bytes: u32) -> String {
        let offset = self.low_word(access.offset);
        // A constant offset can be out of range where it is never reached, which WGSL refuses.
        match (access.memory, access.offset.as_int()) {
            (Memory::Shared(id), Some(constant))
                if let Some(last) = self.program.shared[id as usize].bytes.checked_sub(bytes) =>
            {
                let last = (last - last % bytes) / access.ty.size();
                format!("{}u", constant.clamp(0, last.into()))
            }
            (Memory::Shared(_), Some(_)) => "params.zero".to_owned(),
            (_, Some(constant)) if constant >= 1 << 28 => format!("({offset} ^ params.zero)"),
            _ => offset,
        }
    }

    /// The word that holds the scalar, or the two words that hold its halves.
    fn places(&self, access: &Access) -> (Place, Option<Place>) {
        let layout = self.layouts.memories[&access.memory];
        let (size, word_size) = (access.ty.size(), layout.word.size());
        let offset = self.offset(access, size);
        let place = |index: String, ty, shift| Place {
            layout,
            word: word_at(access.memory, layout, &index),
            ty,
            shift,
        };
        if size > word_size {
            let half = |which| place(format!("2u * {offset} + {which}u"), Scalar::U32, None);
            (half(0), Some(half(1)))
        } else if size < word_size {
            let count = word_size / size;
            let shift = format!("({offset} % {count}u * {}u)", access.ty.bits());
            let index = format!("{offset} / {count}u");
            (place(index, access.ty, Some(shift)), None)
        } else {
            (place(offset, access.ty, None), None)
        }
    }

    /// An element of a private array or a table, which has `len` of them.
    fn element(&self, access: &Access, len: usize) -> String {
        let offset = match access.offset.as_int() {
            Some(constant) => format!("{}u", constant.clamp(0, len as i128 - 1)),
            None => self.low_word(access.offset),
        };
        match access.memory {
            Memory::Table(id) if len > LONGEST_LIST => {
                format!("table{id}[({offset}) / {TABLE_ROW}u][({offset}) % {TABLE_ROW}u]")
            }
            memory => format!("{}[{offset}]", name(memory)),
        }
    }

    /// The scalar in `word`, a value of the word at `place`.
    pub(super) fn extract(&self, place: &Place, word: &str) -> String {
        match &place.shift {
            Some(shift) => self.of_bits(place.ty, &format!("u32({word} >> {shift})")),
            None if place.layout.word == Scalar::U16 => {
                self.of_bits(place.ty, &format!("u32({word})"))
            }
            None if place.layout.atomic => {
                let word = self.of_native(place.layout.word, word);
                self.bitcast(place.layout.word, place.ty, &word)
            }
            None => self.bitcast(place.layout.word, place.ty, word),
        }
    }

    /// `value` as a word, with zeros around it if it is only a part.
    pub(super) fn spread(&self, place: &Place, value: &str) -> String {
        let word = place.layout.word;
        match &place.shift {
            Some(shift) => {
                let bits = self.bits(place.ty, value);
                format!("({}({bits}) << {shift})", self.native_ty(word))
            }
            None if word == Scalar::U16 => format!("u16({})", self.bits(place.ty, value)),
            None if place.layout.atomic => self.native(word, &self.bitcast(place.ty, word, value)),
            None => self.bitcast(place.ty, word, value),
        }
    }

    /// The bits of a word that are the scalar's.
    fn mask(&self, place: &Place) -> Option<String> {
        let shift = place.shift.as_ref()?;
        let (word, ones) = (
            self.native_ty(place.layout.word),
            (1u64 << place.ty.bits()) - 1,
        );
        Some(format!("({word}({ones}u) << {shift})"))
    }

    pub(super) fn load(&self, access: &Access) -> String {
        let body = &self.program.body;
        match access.memory {
            Memory::Private(id) => self.element(access, body.privates[id as usize].len as usize),
            Memory::Table(id) => {
                let bits = self.element(access, body.tables[id as usize].values.len());
                self.bitcast(access.ty.unsigned(), access.ty, &bits)
            }
            Memory::Global(_) | Memory::Shared(_) => match self.places(access) {
                (place, None) => self.extract(&place, &place.read()),
                (low, Some(high)) => {
                    let pair = format!("vec2({}, {})", low.read(), high.read());
                    self.of_pair(access.ty, &pair)
                }
            },
        }
    }

    pub(super) fn store(&mut self, access: &Access, value: Value) {
        let value = self.value(value);
        if let Memory::Private(id) = access.memory {
            let len = self.program.body.privates[id as usize].len as usize;
            return self.line(format!("{} = {value};", self.element(access, len)));
        }
        match self.places(access) {
            (place, None) => match self.target.subgroup {
                Some(lanes) if place.shift.is_some() && place.layout.uniform => {
                    self.store_together(&place, &self.low_word(access.offset), &value, lanes);
                }
                _ => self.store_at(&place, &value),
            },
            (low, Some(high)) => {
                let pair = self.pair(access.ty, &value);
                self.store_at(&low, &format!("{pair}.x"));
                self.store_at(&high, &format!("{pair}.y"));
            }
        }
    }

    /// Where every lane's neighbours are storing the rest of its word, they pool their parts and
    /// store whole words, which is many times quicker than each updating its own part.
    fn store_together(&mut self, place: &Place, offset: &str, value: &str, lanes: u32) {
        let count = 4 / place.ty.size();
        self.open("");
        self.line(format!("var word = {};", self.spread(place, value)));
        self.line("var fits = true;");
        for step in (0..count.ilog2()).map(|bit| 1 << bit) {
            self.line(format!("word |= subgroupShuffleXor(word, {step}u);"));
            self.line(format!(
                "fits &= subgroupShuffleXor({offset}, {step}u) == ({offset} ^ {step}u);"
            ));
        }
        let everyone = u128::MAX >> (128 - lanes);
        let everyone = [0, 32, 64, 96].map(|shift| format!("{:#x}u", (everyone >> shift) as u32));
        let everyone = everyone.join(", ");
        self.open(format!("if any(subgroupBallot(fits) != vec4({everyone}))"));
        self.store_at(place, value);
        self.depth -= 1;
        self.open(format!("}} else if {offset} % {count}u == 0u"));
        self.line(format!("atomicStore(&{}, word);", place.word));
        self.close();
        self.close();
    }

    fn store_at(&mut self, place: &Place, value: &str) {
        let (target, word) = (&place.word, self.spread(place, value));
        if place.shift.is_some() {
            // Clearing the bits and then setting them would be quicker, but two items that race
            // could leave a mix of their values, which might be no value of an enum.
            self.open("");
            self.update(place, "old", None, value);
            self.close();
        } else if place.layout.atomic {
            self.line(format!("atomicStore(&{target}, {word});"));
        } else {
            self.line(format!("{target} = {word};"));
        }
    }

    /// Writes what an atomic needs, and gives the old value.
    pub(super) fn atomic(
        &mut self,
        temp: Temp,
        op: AtomicOp,
        access: &Access,
        value: Value,
    ) -> String {
        let (place, _) = self.places(access);
        let (ty, word, value) = (access.ty, place.layout.word, self.value(value));
        let builtin = match op {
            AtomicOp::Swap => "atomicExchange".to_owned(),
            _ => format!("atomic{op:?}"),
        };
        let is_whole = place.shift.is_none();
        let is_builtin = match op {
            AtomicOp::Or | AtomicOp::Xor => true,
            AtomicOp::And | AtomicOp::Swap => is_whole,
            AtomicOp::Add => is_whole && ty.is_float() == word.is_float(),
            AtomicOp::Min | AtomicOp::Max => is_whole && self.native_ty(ty) == self.native_ty(word),
        };
        if is_builtin {
            let call = format!(
                "{builtin}(&{}, {})",
                place.word,
                self.spread(&place, &value)
            );
            return self.extract(&place, &call);
        }

        let old = format!("old{}", temp.id);
        let current = self.extract(&place, &old);
        let new = match op.combines_by() {
            None => value,
            Some(op) if ty.is_half() => {
                let [a, b] = [&current, &value].map(|half| self.cast(ty, Scalar::F32, half));
                self.cast(Scalar::F32, ty, &self.binary(op, Scalar::F32, &a, &b))
            }
            Some(op) => format!("({})", self.binary(op, ty, &current, &value)),
        };
        self.update(&place, &old, None, &new);
        current
    }

    /// Writes what a compare-and-exchange needs, and gives the old value.
    pub(super) fn compare_exchange(
        &mut self,
        temp: Temp,
        access: &Access,
        expected: Value,
        new: Value,
    ) -> String {
        let (place, _) = self.places(access);
        let old = format!("old{}", temp.id);
        self.update(&place, &old, Some(&self.value(expected)), &self.value(new));
        self.extract(&place, &old)
    }

    /// Replaces the scalar with `new` in one step, unless it is not the `expected` one. Declares
    /// `old`, which `new` may read, and leaves in it the word as it was.
    fn update(&mut self, place: &Place, old: &str, expected: Option<&str>, new: &str) {
        let (target, new) = (&place.word, self.spread(place, new));
        let (own, new) = match self.mask(place) {
            Some(mask) => (
                format!("({old} & {mask})"),
                format!("({old} & ~{mask}) | {new}"),
            ),
            None => (old.to_owned(), new),
        };
        self.line(format!("var {old} = {};", place.read()));
        self.open("loop");
        if let Some(expected) = expected {
            let expected = self.spread(place, expected);
            self.line(format!("if {own} != {expected} {{ break; }}"));
        }
        self.line(format!("let wanted = {new};"));
        self.line(format!("if wanted == {old} {{ break; }}"));
        self.line(format!(
            "let attempt = atomicCompareExchangeWeak(&{target}, {old}, wanted);"
        ));
        self.line("if attempt.exchanged { break; }");
        self.line(format!("{old} = attempt.old_value;"));
        self.close();
    }
}
