//! The methods that run an iterator to a result.

use super::iterators::Chain;
use super::{Item, WORD, Writer, mixed};

impl Item {
    /// Whether a kernel can take the `min` of these.
    fn is_ordered(&self) -> bool {
        match self {
            Self::Int(_) => true,
            Self::Reference(to) => matches!(**to, Self::Int(_)),
            Self::Pair(both) => both.iter().all(Self::is_ordered),
            Self::Enum => false,
        }
    }
}

impl Writer<'_> {
    /// A word that comes of a new iterator.
    pub(super) fn consumed(&mut self, depth: usize) -> String {
        let chain = self.chain(2 + 2 * depth, depth);
        self.consume(chain, depth)
    }

    /// An `Option<u32>` that comes of a new iterator.
    pub(super) fn searched(&mut self, depth: usize) -> String {
        let chain = self.chain(2, depth);
        self.search(chain, depth)
    }

    pub(super) fn consume(&mut self, mut chain: Chain, depth: usize) -> String {
        let item = [chain.item.clone()];
        match self.rng.below(16) {
            0 | 1 => {
                if chain.item != WORD.borrowed() {
                    self.make_words(&mut chain);
                }
                format!(
                    "{}.{}::<u32>()",
                    chain.text,
                    self.rng.pick(&["sum", "sum", "product"])
                )
            }
            2 => format!("({}.count() as u32)", chain.text),
            3 => {
                let test = self.closure(&item, |this| this.test(depth));
                format!(
                    "u32::from({}.{}({}))",
                    chain.text,
                    self.rng.pick(&["any", "all"]),
                    test.text
                )
            }
            4 => {
                let (all, known) = (self.name("r"), self.scope.words.len());
                let step = self.scoped(|this| {
                    let pattern = this.pattern(&chain.item);
                    format!(
                        "|{pattern}| {all} = mix({all}, {})",
                        mixed(&this.scope.words[known..])
                    )
                });
                format!(
                    "({{ let mut {all} = 0u32; {}.for_each({step}); {all} }})",
                    chain.text
                )
            }
            5..=7 => {
                let (start, known) = (self.simple(), self.scope.words.len());
                let step = self.closure(&[WORD, chain.item], |this| {
                    mixed(&this.scope.words[known..])
                });
                format!("{}.fold({start}, {})", chain.text, step.text)
            }
            _ => format!("{}.unwrap_or(77)", self.search(chain, depth)),
        }
    }

    fn search(&mut self, Chain { text, item, .. }: Chain, depth: usize) -> String {
        let (by_value, by_reference) = ([item.clone()], [item.borrowed()]);
        let extreme = self.rng.pick(&["min", "max"]);
        let call = match self.rng.below(9) {
            0 => {
                let test = self.closure(&by_value, |this| this.test(depth));
                return format!("{text}.position({}).map(|k| k as u32)", test.text);
            }
            1 => {
                let test = self.closure(&by_value, |this| this.own_option(0));
                return format!("{text}.find_map({})", test.text);
            }
            2 => format!(
                "find({})",
                self.closure(&by_reference, |this| this.test(depth)).text
            ),
            3 | 4 if item.is_ordered() => format!("{extreme}()"),
            // Keys tie often, so that it shows which item is kept.
            5 => format!(
                "{extreme}_by_key({})",
                self.closure(&by_reference, |this| format!("{} % 3", this.word(depth)))
                    .text
            ),
            6 => {
                let order = |this: &mut Self| {
                    format!("({} % 3).cmp(&({} % 3))", this.simple(), this.simple())
                };
                format!(
                    "{extreme}_by({})",
                    self.closure(&[item.borrowed(), item.borrowed()], order)
                        .text
                )
            }
            7 => self.scoped(|this| {
                let (earlier, later) = (this.named(&item), this.named(&item));
                format!(
                    "reduce(|{earlier}, {later}| if {} {{ {earlier} }} else {{ {later} }})",
                    this.test(0)
                )
            }),
            _ => "last()".into(),
        };
        format!("{text}.{call}.map({})", self.digesting(&item))
    }
}
