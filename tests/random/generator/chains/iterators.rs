//! Sources and adapters.
//!
//! The standard adapters have shortcuts, so whether a closure is called for an item that is never
//! given may depend on the consumer. Effects are kept out of those corners, each marked "Corner".

use super::super::types::{I8, I32, I64, Int, U8, U16, U32, U64, USIZE};
use super::{Item, LEN, WORD, Writer, list};

/// An iterator, with what decides which adapters it can take.
pub struct Chain {
    pub text: String,
    pub item: Item,
    /// `DoubleEndedIterator`.
    is_reversible: bool,
    /// `ExactSizeIterator`.
    is_exact: bool,
    /// Whether lowering knows its length before it runs.
    is_counted: bool,
    has_flat_map: bool,
    has_effects: bool,
    /// Whether a `skip` or a `step_by` passes over effects.
    drops_effects: bool,
    /// Whether that is a `skip`, with nothing after it that rules out random access.
    may_jump: bool,
}

impl Chain {
    fn source(text: String, item: Item) -> Self {
        Self {
            text,
            item,
            is_reversible: true,
            is_exact: true,
            is_counted: true,
            has_flat_map: false,
            has_effects: false,
            drops_effects: false,
            may_jump: false,
        }
    }

    fn lose_count(&mut self) {
        (self.is_exact, self.is_counted, self.may_jump) = (false, false, false);
    }

    fn take_on_effects(&mut self, other: &Self) {
        self.has_effects |= other.has_effects;
        self.drops_effects |= other.drops_effects;
    }
}

impl Writer<'_> {
    /// An iterator with up to `most` adapters, whose closures have expressions of that depth.
    pub(super) fn chain(&mut self, most: usize, depth: usize) -> Chain {
        let mut chain = self.source(depth);
        for _ in 0..self.rng.between(most / 3, most) {
            let logs = self.logs.len();
            while self.adapt(&mut chain, most / 2, depth).is_none() {
                self.logs.truncate(logs);
            }
        }
        chain
    }

    /// The item's own row of a matrix.
    pub(super) fn row(&self) -> &'static str {
        match self.scope.quiet {
            true => "rows.row(i0 % rows.shape()[0])",
            false => "rows.row(i0)",
        }
    }

    fn source(&mut self, depth: usize) -> Chain {
        let fixed = self
            .rng
            .pick(&["a", "TABLE", if self.scope.escapes { "a" } else { "b" }]);
        let (text, item) = match self.rng.below(if self.enums.is_empty() { 16 } else { 22 }) {
            0..=4 => return self.range(),
            5 => (format!("{fixed}.iter()"), WORD.borrowed()),
            6 | 7 => (format!("{fixed}{}.iter()", self.part()), WORD.borrowed()),
            8 => (format!("{}.into_iter()", self.rng.pick(&["a", "b"])), WORD),
            9 => {
                let words = list((0..self.rng.between(1, 3)).map(|_| self.simple()));
                (format!("[{words}].into_iter()"), WORD)
            }
            10 => (self.rng.pick(&["x.iter()", "grid.iter()"]).into(), WORD),
            11 => (format!("x{}.iter()", self.part()), WORD),
            12 | 13 => (
                self.row().to_owned() + self.rng.pick(&[".iter()", "[1..].iter()"]),
                WORD,
            ),
            14 | 15 => {
                let (part, method) = (self.part(), self.rng.pick(&["windows", "chunks_exact"]));
                let word = self.rng.pick(&[
                    "weighed",
                    "|w| w[0] + w[w.len() - 1]",
                    "|w| w.iter().sum::<u32>()",
                ]);
                (
                    format!("{fixed}{part}.{method}({}).map({word})", self.size()),
                    WORD,
                )
            }
            16 | 17 => ("kinds.iter()".into(), Item::Enum),
            18 if !self.scope.escapes => ("es.iter()".into(), Item::Enum.borrowed()),
            _ => {
                let function = self.closure(&[WORD], |this| this.word(depth));
                let text = format!("a.map({}).into_iter().map(make_outer)", function.text);
                (text, Item::Enum)
            }
        };
        Chain::source(text, item)
    }

    /// A short range, which may lie at its type's limit or run backwards.
    fn range(&mut self) -> Chain {
        let int = self
            .rng
            .pick(&[USIZE, USIZE, USIZE, U32, U32, I32, U8, I8, U16, U64, I64]);
        let Int { name, bits, signed } = int;
        let (first, second) = (self.count(), self.rng.pick(&["n".into(), self.count()]));
        let (start, end) = match self.rng.below(8) {
            0 => (
                format!("{name}::MAX - {first} as {name}"),
                format!("{name}::MAX"),
            ),
            1 => (
                format!("{name}::MIN"),
                format!("{name}::MIN + {second} as {name}"),
            ),
            2 | 3 if signed => (
                format!("{first} as {name} - 5"),
                format!("{second} as {name}"),
            ),
            2..=4 => (
                format!("{first} as {name} / 2"),
                format!("{second} as {name}"),
            ),
            5 => (format!("1{name}"), format!("{LEN}{name}")),
            _ => (format!("0{name}"), format!("{second} as {name}")),
        };
        let mut chain = Chain::source(format!("({start}..{end})"), Item::Int(int));
        chain.is_exact = bits < 64 || int == USIZE;
        match self.rng.below(10) {
            0..=2 => (chain.text, chain.is_exact) = (format!("({start}..={end})"), bits <= 16),
            3 if bits >= 32 => {
                chain.text = format!("({first} as {name}..).take({second})");
                (chain.is_reversible, chain.is_exact) = (false, false);
            }
            _ => {}
        }
        chain
    }

    /// Appends a random adapter, unless the chain cannot take that one.
    fn adapt(&mut self, chain: &mut Chain, most: usize, depth: usize) -> Option<()> {
        let (by_value, by_reference) = ([chain.item.clone()], [chain.item.borrowed()]);
        let (method, closure) = match self.rng.below(26) {
            0..=4 => {
                chain.item = WORD;
                ("map", self.closure(&by_value, |this| this.word(depth)))
            }
            5 => {
                chain.item = Item::pair(Item::Int(U8), WORD);
                (
                    "map",
                    self.closure(&by_value, |this| {
                        format!("({} as u8 % 3, {})", this.simple(), this.word(depth))
                    }),
                )
            }
            6 | 7 => {
                chain.lose_count();
                (
                    "filter",
                    self.closure(&by_reference, |this| this.test(depth)),
                )
            }
            8 => {
                chain.lose_count();
                chain.item = WORD;
                (
                    "filter_map",
                    self.closure(&by_value, |this| this.own_option(depth.min(1))),
                )
            }
            9 => {
                chain.lose_count();
                chain.is_reversible = false;
                (
                    self.rng.pick(&["take_while", "skip_while"]),
                    self.closure(&by_reference, |this| this.test(depth)),
                )
            }
            10 if !self.scope.escapes && !chain.has_flat_map => {
                chain.lose_count();
                chain.has_flat_map = true;
                let inner = |this: &mut Self| {
                    this.scope.escapes = true;
                    let inner = this.chain(most, 0);
                    chain.is_reversible &= inner.is_reversible;
                    chain.take_on_effects(&inner);
                    chain.item = inner.item;
                    inner.text
                };
                ("flat_map", self.closure_that(false, &by_value, inner))
            }
            11..=13 if most > 0 => return self.zip(chain, most, depth),
            14 | 15 if most > 0 && chain.is_counted => return self.join(chain, most, depth),
            16..=18 if chain.is_reversible => {
                chain.may_jump = false;
                chain.text += ".rev()";
                return Some(());
            }
            19 if let Item::Reference(to) = &by_value[0] => {
                chain.item = (**to).clone();
                chain.text += ".copied()";
                return Some(());
            }
            20.. => {
                self.by_position(chain);
                return Some(());
            }
            _ => return None,
        };
        chain.has_effects |= closure.has_effects;
        chain.text += &format!(".{method}({})", closure.text);
        Some(())
    }

    /// Appends one of the adapters that go by an item's position.
    fn by_position(&mut self, chain: &mut Chain) {
        chain.is_reversible &= chain.is_exact;
        chain.text += &match self.rng.below(7) {
            0 | 1 => {
                chain.drops_effects |= chain.has_effects;
                chain.may_jump = chain.has_effects && chain.is_counted;
                format!(".skip({})", self.count())
            }
            // Corner: if a `skip` leaves nothing, a `take` of it may not run it at all.
            2 | 3 if !chain.may_jump => {
                // Corner: from the back, a `take` may run its iterator on after its last item, or if it takes none.
                let is_never_empty = self.rng.chance(40);
                chain.is_reversible &= !chain.has_effects || is_never_empty && !chain.drops_effects;
                format!(
                    ".take({}{})",
                    self.count(),
                    if is_never_empty { " + 1" } else { "" }
                )
            }
            4 | 5 => {
                chain.drops_effects |= chain.has_effects;
                chain.may_jump = false;
                format!(".step_by({})", self.size())
            }
            _ => {
                chain.item = Item::pair(Item::Int(USIZE), chain.item.clone());
                ".enumerate()".into()
            }
        };
    }

    fn zip(&mut self, chain: &mut Chain, most: usize, depth: usize) -> Option<()> {
        let other = self.chain(most, depth);
        // Corner: if Rust knows both lengths, it may or may not ask each for one more item.
        let may_know = (chain.is_counted || chain.has_flat_map) && other.is_counted;
        if other.has_flat_map || may_know && (chain.has_effects || other.drops_effects) {
            return None;
        }
        chain.text += &format!(".zip({})", other.text);
        chain.item = Item::pair(chain.item.clone(), other.item.clone());
        chain.is_exact &= other.is_exact;
        // Corner: from the back, it may or may not cut the second down to an empty first.
        chain.is_reversible &= other.is_reversible && chain.is_exact && !other.has_effects;
        chain.is_counted &= other.is_counted;
        chain.take_on_effects(&other);
        Some(())
    }

    /// Appends `chain`, which a kernel has only for known lengths.
    fn join(&mut self, chain: &mut Chain, most: usize, depth: usize) -> Option<()> {
        let mut other = self.chain(most, depth);
        if !other.is_counted {
            return None;
        }
        if chain.item != other.item {
            self.make_words(chain);
            self.make_words(&mut other);
        }
        chain.text += &format!(".chain({})", other.text);
        (chain.is_exact, chain.may_jump) = (false, false);
        chain.is_reversible &= other.is_reversible;
        chain.take_on_effects(&other);
        Some(())
    }

    pub(super) fn make_words(&mut self, chain: &mut Chain) {
        if chain.item != WORD {
            chain.text += &format!(".map({})", self.digesting(&chain.item));
            chain.item = WORD;
        }
    }
}
