//! Enums with fields. A kernel that has any has `Inner`, and `Outer`, which may hold that.

use std::rc::Rc;

use super::super::types::{I16, INTS, Type, U8};
use super::{Writer, list, mixed};

pub struct Enum {
    name: &'static str,
    variants: Vec<Variant>,
}

/// They are named `V0`, `V1` and so on.
struct Variant {
    fields: Vec<Type>,
    /// Whether the fields are `f0`, `f1` and so on.
    is_named: bool,
}

impl Enum {
    pub fn ty(&self) -> Type {
        Type::Named(self.name)
    }

    /// A variant with these between its brackets, as a definition, a value or a pattern.
    fn spelled(&self, place: usize, fields: impl IntoIterator<Item = String>) -> String {
        let (variant, fields) = (&self.variants[place], fields.into_iter());
        match variant.is_named {
            _ if variant.fields.is_empty() => format!("V{place}"),
            true => format!(
                "V{place} {{ {} }}",
                list(fields.enumerate().map(|(k, it)| format!("f{k}: {it}")))
            ),
            false => format!("V{place}({})", list(fields)),
        }
    }

    /// Its `Data`. Every value gives as many scalars, of which those of other variants are fixed.
    fn data(&self) -> String {
        let (mut values, mut scalars) = (Vec::new(), String::new());
        for (place, Variant { fields, .. }) in self.variants.iter().enumerate() {
            values.push(format!(
                "Self::{}",
                self.spelled(place, fields.iter().map(|_| "Data::random(rng)".into()))
            ));
            let pattern = self.spelled(place, (0..fields.len()).map(|k| format!("f{k}")));
            scalars += &format!("matches!(self, Self::{pattern}).scalars(out); ");
            for k in 0..fields.len() {
                scalars += &format!(
                    "(if let Self::{pattern} = self {{ f{k} }} else {{ Data::random(&Rng::new(0)) }}).scalars(out); "
                );
            }
        }
        let (name, values) = (self.name, list(values));
        format!(
            "impl Data for {name} {{ fn random(rng: &Rng) -> Self {{ rng.pick(&[{values}]) }} fn scalars(self, out: &mut Vec<Scalar>) {{ {scalars}}} }}\n"
        )
    }
}

impl Writer<'_> {
    pub(super) fn define_enums(&mut self) {
        for (name, most) in [("Inner", 3), ("Outer", 4)] {
            let mut variants = Vec::new();
            for place in 0..self.rng.between(most - 2, most) {
                let count = self.rng.between(usize::from(place == 0), most - 1);
                let fields = (0..count).map(|_| self.field_type()).collect();
                variants.push(Variant {
                    fields,
                    is_named: self.rng.chance(40),
                });
            }
            let it = Rc::new(Enum { name, variants });
            self.out.definitions += &(self.definition(&it) + &it.data());
            self.enum_helpers(&it);
            self.enums.push(it);
        }
    }

    fn field_type(&mut self) -> Type {
        match self.rng.below(12) {
            0 => Type::Bool,
            1 | 2 => {
                let bits = self.rng.pick(&[16, 32, 32, 64]);
                self.out.floats.push(bits);
                Type::Float(bits)
            }
            3 | 4 => Type::Array(
                Box::new(Type::Int(self.rng.pick(&[U8, I16]))),
                self.rng.between(2, 3),
            ),
            5..=7 if let Some(inner) = self.enums.first() => inner.ty(),
            _ => Type::Int(
                self.rng
                    .pick(&[U8, I16, self.rng.pick(&INTS), self.rng.pick(&INTS)]),
            ),
        }
    }

    /// One discriminant is 0, as an `Element` needs.
    fn definition(&self, it: &Enum) -> String {
        let tag = self.rng.pick(&[U8, self.rng.pick(&INTS)]);
        let (count, step) = (it.variants.len(), self.rng.pick(&[1, 1, 37]));
        let zero = self.rng.below(count);
        let variants = list(it.variants.iter().enumerate().map(|(place, variant)| {
            let rank = match tag.signed {
                true => place as i32 - zero as i32,
                false => ((place + zero) % count) as i32,
            };
            format!(
                "{} = {}",
                it.spelled(place, variant.fields.iter().map(Type::to_string)),
                rank * step
            )
        }));
        let (name, repr) = (
            it.name,
            self.rng.pick(&["", "", "C, "]).to_owned() + tag.name,
        );
        format!(
            "#[derive(Clone, Copy, Debug, PartialEq, wavelaunch::Element)] #[repr({repr})] pub enum {name} {{ {variants} }}\n"
        )
    }

    /// Writes `make_outer`, `read_outer` and `change_outer`, or the same for `Inner`.
    fn enum_helpers(&mut self, it: &Enum) {
        let (name, suffix, count) = (it.name, it.name.to_lowercase(), it.variants.len());
        self.scoped(|this| {
            (this.scope.words, this.scope.quiet) = (vec!["w".into()], true);
            let value = |place| {
                format!(
                    "{} => {}",
                    if place + 1 == count {
                        "_".into()
                    } else {
                        format!("{place}")
                    },
                    this.variant(it, place)
                )
            };
            let arms = list((0..count).map(value));
            this.line("#[device]");
            this.line(format!(
                "fn make_{suffix}(w: u32) -> {name} {{ match w % {count} {{ {arms} }} }}"
            ));

            let arms = this.changing_arms(it);
            this.line("#[device]");
            this.line(format!(
                "fn change_{suffix}(it: &mut {name}, w: u32) {{ match it {{ {arms} }} }}"
            ));

            let arms = list(Vec::from_iter((0..count).map(|place| {
                this.scope.words = vec![format!("{place}u32")];
                let pattern = this.variant_pattern(it, place, "*", false);
                format!("{pattern} => {}", mixed(&this.scope.words))
            })));
            this.line("#[device]");
            this.line(format!(
                "fn read_{suffix}(it: &{name}) -> u32 {{ match it {{ {arms} }} }}"
            ));
        });
    }

    fn variant(&self, it: &Enum, place: usize) -> String {
        let fields = it.variants[place]
            .fields
            .iter()
            .map(|ty| self.field_value(ty));
        format!("{}::{}", it.name, it.spelled(place, fields))
    }

    fn field_value(&self, ty: &Type) -> String {
        let word = self.simple();
        match ty {
            Type::Bool => format!("{word} % 2 == 0"),
            Type::Float(16) => format!("f16::from_f32(({word} % 64) as f32 - 9.25)"),
            Type::Float(_) => format!("({word} % 64) as {ty} - 9.25"),
            Type::Array(element, len) => {
                format!("[{}]", list((0..*len).map(|_| self.field_value(element))))
            }
            Type::Named(_) => format!("make_inner({word})"),
            _ => format!("({word} as {ty}).wrapping_sub(2)"),
        }
    }

    fn field_word(value: &str, ty: &Type) -> String {
        match ty {
            Type::Float(16) => format!("({value}.to_f32() as i32 as u32)"),
            Type::Float(_) => format!("({value} as i32 as u32)"),
            Type::Int(int) if int.bits == 64 => format!("(({value} ^ {value} >> 32) as u32)"),
            Type::Array(element, len) => mixed(&Vec::from_iter(
                (0..*len).map(|k| Self::field_word(&format!("{value}[{k}]"), element)),
            )),
            Type::Named(_) => format!("read_inner(&{value})"),
            _ => format!("({value} as u32)"),
        }
    }

    /// Brings the fields' words into scope. `deref` is `*` if they are bound by reference.
    fn variant_pattern(&mut self, it: &Enum, place: usize, deref: &str, is_picky: bool) -> String {
        let fields = Vec::from_iter(it.variants[place].fields.iter().map(|ty| match ty {
            Type::Int(_) if is_picky && self.rng.chance(30) => {
                self.rng.pick(&["0..=4", "1 | 2 | 3", "3..", "_"]).into()
            }
            Type::Bool if is_picky && self.rng.chance(50) => "true".into(),
            Type::Named(_) if is_picky && self.rng.chance(50) => {
                let inner = self.enums[0].clone();
                self.variant_pattern(&inner, self.rng.below(inner.variants.len()), deref, true)
            }
            _ => {
                let name = self.name("p");
                self.scope
                    .words
                    .push(Self::field_word(&format!("({deref}{name})"), ty));
                name
            }
        }));
        format!("{}::{}", it.name, it.spelled(place, fields))
    }

    /// The arms of a `match` on a `&mut`, which assign to the fields.
    fn changing_arms(&mut self, it: &Enum) -> String {
        let arms = it.variants.iter().enumerate().map(|(place, variant)| {
            self.scoped(|this| {
                let names = Vec::from_iter(variant.fields.iter().map(|_| this.name("p")));
                let mut body = String::new();
                for (name, ty) in names.iter().zip(&variant.fields) {
                    this.scope
                        .words
                        .push(Self::field_word(&format!("(*{name})"), ty));
                    body += &match ty {
                        _ if this.rng.chance(25) => continue,
                        Type::Named(_) if this.rng.chance(70) => {
                            format!("change_inner({name}, {}); ", this.scope.words[0])
                        }
                        // In an array, an enum's field can be indexed in place only by a constant.
                        Type::Array(_, len) if this.rng.chance(70) => {
                            format!("{name}[{}] ^= 5; ", this.rng.below(*len))
                        }
                        Type::Int(_) if this.rng.chance(50) => format!("*{name} += 3; "),
                        _ => format!("*{name} = {}; ", this.field_value(ty)),
                    };
                }
                format!("{}::{} => {{ {body}}}", it.name, it.spelled(place, names))
            })
        });
        list(Vec::from_iter(arms))
    }

    fn enum_value(&self) -> String {
        let outer = &self.enums[1];
        match self.rng.below(8) {
            0 => "given".into(),
            1 => "e".into(),
            2 => format!("es[{} % 3]", self.count()),
            3 | 4 => format!("kinds[{} as usize % kinds.len()]", self.simple()),
            5 => format!("make_outer({})", self.simple()),
            _ => format!(
                "({})",
                self.variant(outer, self.rng.below(outer.variants.len()))
            ),
        }
    }

    pub(super) fn enum_word(&mut self) -> String {
        let value = self.enum_value();
        match self.rng.below(6) {
            0 => format!("read_outer(&{value})"),
            1 => format!("u32::from({value} == {})", self.enum_value()),
            _ => self.matched(&value),
        }
    }

    /// A word that comes of matching `value`, or a reference to it.
    fn matched(&mut self, value: &str) -> String {
        let (outer, (borrow, deref)) = (
            self.enums[1].clone(),
            self.rng.pick(&[("", ""), ("&", "*")]),
        );
        let mut arms = String::new();
        for _ in 0..self.rng.between(1, 3) {
            arms += &self.scoped(|this| {
                let pattern =
                    this.variant_pattern(&outer, this.rng.below(outer.variants.len()), deref, true);
                let guard = if this.rng.chance(30) {
                    format!(" if {}", this.test(0))
                } else {
                    String::new()
                };
                format!("{pattern}{guard} => {}, ", this.simple())
            });
        }
        format!("(match {borrow}{value} {{ {arms}_ => {} }})", self.simple())
    }

    pub(super) fn enum_statement(&mut self) {
        let (outer, element) = (self.enums[1].clone(), format!("es[{} % 3]", self.count()));
        let place = self.rng.pick(&["e", &element, "own[i0]", "own[i0]"]);
        let line = match self.rng.below(9) {
            0 | 1 => format!("{place} = {};", self.enum_value()),
            2 => format!(
                "{place} = if {} {{ {} }} else {{ {} }};",
                self.test(0),
                self.enum_value(),
                self.enum_value()
            ),
            3 => format!("change_outer(&mut {place}, {});", self.simple()),
            4 | 5 => format!("match &mut {place} {{ {} }}", self.changing_arms(&outer)),
            6 => format!(
                "for it in es.iter_mut().skip({}) {{ change_outer(it, c); }}",
                self.count()
            ),
            _ => format!("sum = mix(sum, {});", self.matched(place)),
        };
        self.line(line);
    }
}
