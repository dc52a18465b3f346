//! Wide accesses, which move whole words: a vector of them at a time, if the memory has vectors.
//!
//! ```text
//! let w5_0 = buffer0[t4 / 4u];
//! let t5 = ((u32(w5_0.x >> 0u)) & 0xffffu);
//! let t6 = ((u32(w5_0.x >> 16u)) & 0xffffu);
//! ```
//!
//! So a store of narrow scalars needs no compare-and-exchange, as it would for each one alone.

use wavelaunch_ir::{Access, Scalar, Stmt, Temp};

use super::Writer;
use super::layout::WordLayout;
use super::memory::{Place, name, word_at};

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

/// The vectors or words that a wide access is made of.
struct Pieces {
    layout: WordLayout,
    /// The words in each.
    lanes: usize,
    /// Each as something that can be assigned.
    places: Vec<String>,
}

impl Pieces {
    /// The index of the word that holds the byte `at`, and how a `ty` there lies in it.
    fn locate(&self, at: u32, ty: Scalar) -> (usize, Place) {
        let size = self.layout.word.size();
        let place = Place {
            layout: self.layout,
            word: String::new(),
            ty,
            shift: (ty.size() < size).then(|| format!("{}u", at % size * 8)),
        };
        ((at / size) as usize, place)
    }
}

impl Writer<'_> {
    pub(super) fn wide_load(&mut self, stmt: &Stmt, temps: &[Temp], access: &Access) {
        let (pieces, mut words) = (self.pieces(stmt, access), Vec::new());
        for (index, place) in pieces.places.iter().enumerate() {
            let name = format!("w{}_{index}", temps[0].id);
            self.line(match pieces.layout.atomic {
                true => format!("let {name} = atomicLoad(&{place});"),
                false => format!("let {name} = {place};"),
            });
            match pieces.lanes {
                1 => words.push(name),
                lanes => words.extend(COMPONENTS[..lanes].iter().map(|it| format!("{name}.{it}"))),
            }
        }
        for (at, value) in stmt.wide_parts() {
            let ty = value.ty();
            let (index, place) = pieces.locate(at, ty);
            let scalar = match ty.size() > pieces.layout.word.size() {
                true => self.of_pair(ty, &format!("vec2({}, {})", words[index], words[index + 1])),
                false => self.extract(&place, &words[index]),
            };
            self.line(format!("let {} = {scalar};", self.value(value)));
        }
    }

    pub(super) fn wide_store(&mut self, stmt: &Stmt, access: &Access) {
        let pieces = self.pieces(stmt, access);
        let mut words = vec![Vec::new(); pieces.places.len() * pieces.lanes];
        for (at, value) in stmt.wide_parts() {
            let (ty, text) = (value.ty(), self.value(value));
            let (index, place) = pieces.locate(at, ty);
            if ty.size() > pieces.layout.word.size() {
                let pair = self.pair(ty, &text);
                words[index].push(format!("{pair}.x"));
                words[index + 1].push(format!("{pair}.y"));
            } else {
                words[index].push(self.spread(&place, &text));
            }
        }
        let words: Vec<_> = words.iter().map(|parts| parts.join(" | ")).collect();
        for (place, words) in pieces.places.iter().zip(words.chunks(pieces.lanes)) {
            let words = words.join(", ");
            self.line(match pieces.lanes {
                1 if pieces.layout.atomic => format!("atomicStore(&{place}, {words});"),
                1 => format!("{place} = {words};"),
                lanes => format!("{place} = vec{lanes}({words});"),
            });
        }
    }

    fn pieces(&self, stmt: &Stmt, access: &Access) -> Pieces {
        let (layout, bytes) = (self.layouts.memories[&access.memory], stmt.wide_bytes());
        let lanes = match bytes >= layout.element_size() {
            true => layout.lanes,
            false => 1,
        };
        let (offset, unit) = (self.offset(access, bytes), access.ty.size());
        let size = lanes * layout.word.size();
        let first = match (size / unit, unit / size) {
            (1, _) => offset,
            (0, times) => format!("{offset} * {times}u"),
            (times, _) => format!("{offset} / {times}u"),
        };
        let place = |piece| {
            let index = match piece {
                0 => first.clone(),
                _ => format!("{first} + {piece}u"),
            };
            match lanes {
                1 => word_at(access.memory, layout, &index),
                _ => format!("{}[{index}]", name(access.memory)),
            }
        };
        Pieces {
            layout,
            lanes: lanes as usize,
            places: (0..bytes / size).map(place).collect(),
        }
    }
}
