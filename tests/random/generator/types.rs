//! The types of generated code, and their constants.

use std::fmt;
use std::rc::Rc;

use super::{Generator, list};

#[derive(Clone, Copy, PartialEq)]
pub struct Int {
    pub name: &'static str,
    pub bits: u32,
    pub signed: bool,
}

const fn int(name: &'static str, bits: u32) -> Int {
    let signed = name.as_bytes()[0] == b'i';
    Int { name, bits, signed }
}

pub const U8: Int = int("u8", 8);
pub const I8: Int = int("i8", 8);
pub const U16: Int = int("u16", 16);
pub const I16: Int = int("i16", 16);
pub const U32: Int = int("u32", 32);
pub const I32: Int = int("i32", 32);
pub const U64: Int = int("u64", 64);
pub const I64: Int = int("i64", 64);
pub const USIZE: Int = int("usize", 64);
pub const ISIZE: Int = int("isize", 64);
pub const INTS: [Int; 10] = [U8, I8, U16, I16, U32, I32, U64, I64, USIZE, ISIZE];

#[derive(PartialEq)]
pub struct Struct {
    pub name: &'static str,
    /// They are named `f0`, `f1` and so on.
    pub fields: Vec<Type>,
}

#[derive(PartialEq)]
pub struct Enum {
    name: &'static str,
    repr: &'static str,
    /// The variants are named `V0`, `V1` and so on.
    discriminants: &'static [i32],
}

const ENUMS: &[Enum] = &[
    Enum {
        name: "Phase",
        repr: "u8",
        discriminants: &[0, 5, 200],
    },
    Enum {
        name: "Turn",
        repr: "i32",
        discriminants: &[-70_000, -1, 0, 3],
    },
];

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    Int(Int),
    /// Of this many bits.
    Float(u32),
    /// The `T: Int` of a generic helper.
    Generic,
    Enum(&'static Enum),
    Struct(Rc<Struct>),
    Tuple(Vec<Type>),
    Array(Box<Type>, usize),
    Option(Box<Type>),
    /// An enum with fields, which only the third family has.
    Named(&'static str),
}

/// One step from a value to a part of it.
#[derive(Clone)]
pub enum Step {
    Field(String),
    /// Into an array of this length.
    Index(usize),
}

impl Type {
    /// Whether Rust's operators on it are built in, and so do not borrow their operands.
    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Int(_) | Self::Float(32 | 64))
    }

    /// Whether it names `T`.
    pub fn is_generic(&self) -> bool {
        match self {
            Self::Array(inner, _) | Self::Option(inner) => inner.is_generic(),
            Self::Tuple(types) => types.iter().any(Self::is_generic),
            _ => *self == Self::Generic,
        }
    }

    /// The value itself and all its parts, each with the way to it.
    pub fn parts(&self) -> Vec<(Vec<Step>, Type)> {
        let fields = |prefix: &str, types: &[Type]| -> Vec<_> {
            let step = |place| Step::Field(format!("{prefix}{place}"));
            (0..).map(step).zip(types.iter().cloned()).collect()
        };
        let children = match self {
            Self::Struct(it) => fields("f", &it.fields),
            Self::Tuple(types) => fields("", types),
            Self::Array(element, len) => vec![(Step::Index(*len), (**element).clone())],
            _ => Vec::new(),
        };
        let mut parts = vec![(Vec::new(), self.clone())];
        for (step, child) in children {
            for (mut path, ty) in child.parts() {
                path.insert(0, step.clone());
                parts.push((path, ty));
            }
        }
        parts
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int(int) => f.write_str(int.name),
            Self::Float(bits) => write!(f, "f{bits}"),
            Self::Generic => f.write_str("T"),
            Self::Enum(it) => f.write_str(it.name),
            Self::Struct(it) => f.write_str(it.name),
            Self::Tuple(types) => write!(f, "({})", list(types)),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::Named(name) => f.write_str(name),
        }
    }
}

impl Struct {
    /// `f0: a, f1: b` and so on.
    pub fn named(values: impl IntoIterator<Item = impl fmt::Display>) -> String {
        let fields = values.into_iter().enumerate();
        list(fields.map(|(place, value)| format!("f{place}: {value}")))
    }
}

/// The compound types that arrays and arguments can have. They are the same for all kernels, since
/// each costs a copy of the host's code for arrays.
pub fn compound_elements() -> Vec<Type> {
    use Type::{Bool, Float, Int};
    let record = |name, fields: &[Type]| {
        let fields = fields.to_vec();
        Type::Struct(Rc::new(Struct { name, fields }))
    };
    let array = |ty, len| Type::Array(Box::new(ty), len);
    let [phase, turn] = [&ENUMS[0], &ENUMS[1]].map(Type::Enum);
    let bytes = record("Bytes", &[Int(U8), Int(I8), Bool]);
    vec![
        record("Point", &[Float(32), Int(I32)]),
        record("Halves", &[array(Int(I16), 3), Float(16), phase.clone()]),
        record("Padded", &[Int(U16), Int(I64), bytes.clone()]),
        record("Wide", &[Float(64), Int(U32), Int(USIZE)]),
        array(Int(U8), 3),
        array(Int(U32), 2),
        bytes,
        phase,
        turn,
    ]
}

/// The definitions of [`compound_elements`].
pub fn common_types() -> String {
    let definition = |ty: Type| match &ty {
        Type::Struct(it) => format!(
            "random_struct!({ty} {{ {} }});\n",
            Struct::named(&it.fields)
        ),
        Type::Enum(it) => {
            let variants = it.discriminants.iter().enumerate();
            let variants = list(variants.map(|(place, value)| format!("V{place} = {value}")));
            format!("random_enum!({ty}: {} {{ {variants} }});\n", it.repr)
        }
        _ => String::new(),
    };
    compound_elements().into_iter().map(definition).collect()
}

impl Generator {
    /// One of the integer types that this kernel favours, or now and then another.
    pub fn int_type(&self) -> Int {
        match self.rng.chance(85) {
            true => self.rng.pick(&self.ints),
            false => self.rng.pick(&INTS),
        }
    }

    pub fn number_type(&self) -> Type {
        match !self.floats.is_empty() && self.rng.chance(35) {
            true => Type::Float(self.rng.pick(&self.floats)),
            false => Type::Int(self.int_type()),
        }
    }

    pub fn scalar_type(&self) -> Type {
        match self.rng.below(10) {
            0 => Type::Bool,
            1..=4 if self.function.generic => Type::Generic,
            _ => self.number_type(),
        }
    }

    /// A type for an array or an argument.
    pub fn element_type(&self) -> Type {
        match self.rng.chance(25) {
            true => self.rng.pick(&self.compounds),
            false => self.scalar_type(),
        }
    }

    pub fn any_type(&self) -> Type {
        let array = |ty| Type::Array(Box::new(ty), self.rng.between(2, 4));
        match self.rng.below(24) {
            0 => Type::Tuple(vec![self.scalar_type(), self.element_type()]),
            1 => Type::Tuple(vec![self.number_type(), Type::Bool]),
            2 | 3 => array(self.scalar_type()),
            4 => array(self.element_type()),
            5 | 6 => Type::Option(Box::new(self.element_type())),
            7 | 8 => self.rng.pick(&self.compounds),
            9..=11 if let Some(own) = &self.own_struct => own.clone(),
            _ => self.scalar_type(),
        }
    }

    pub fn int_value(&self, int: Int) -> i128 {
        let (value, unused) = (self.rng.integer(int.bits), 64 - int.bits);
        match int.signed {
            true => ((value << unused) as i64 >> unused).into(),
            false => value.into(),
        }
    }

    /// A constant expression.
    pub fn literal(&self, ty: &Type) -> String {
        let each = |types: &[Type]| Vec::from_iter(types.iter().map(|ty| self.literal(ty)));
        match ty {
            Type::Bool => self.rng.chance(50).to_string(),
            Type::Int(_) if self.rng.chance(6) => {
                format!("{ty}::{}", self.rng.pick(&["MIN", "MAX"]))
            }
            Type::Int(int) => int_literal(self.int_value(*int), *int),
            Type::Float(bits) => float_literal(self.rng.quarters(), *bits),
            Type::Generic => (self
                .rng
                .pick(&["T::ZERO", "T::ONE", "T::MAX", "T::of(77.5)"]))
            .into(),
            Type::Enum(it) => format!("{ty}::V{}", self.rng.below(it.discriminants.len())),
            Type::Struct(it) => format!("({ty} {{ {} }})", Struct::named(each(&it.fields))),
            Type::Tuple(types) => format!("({})", list(each(types))),
            Type::Array(element, len) => format!("[{}; {len}]", self.literal(element)),
            Type::Option(inner) if self.rng.chance(40) => format!("None::<{inner}>"),
            Type::Option(inner) => format!("Some({})", self.literal(inner)),
            Type::Named(_) => unreachable!("the third family makes its own values"),
        }
    }
}

pub fn int_literal(value: i128, int: Int) -> String {
    match value < 0 {
        true => format!("({value}{})", int.name),
        false => format!("{value}{}", int.name),
    }
}

pub fn float_literal(value: f64, bits: u32) -> String {
    match bits {
        _ if value.is_nan() => format!("f{bits}::NAN"),
        _ if value == f64::INFINITY => format!("f{bits}::INFINITY"),
        _ if value == f64::NEG_INFINITY => format!("f{bits}::NEG_INFINITY"),
        16 => format!("f16::from_f32({value:?})"),
        _ if value < 0.0 => format!("({value:?}f{bits})"),
        _ => format!("{value:?}f{bits}"),
    }
}
