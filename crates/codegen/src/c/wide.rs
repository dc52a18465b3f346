//! Wide accesses, which move a vector of words that scalars are cut from or packed into.
//!
//! ```text
//! u32x2 w5 = *(const u32x2*)&g0_x[t4];
//! u16 t5 = (u16)(w5.x);
//! u16 t6 = (u16)(w5.x >> 16);
//! f32 t7 = __uint_as_float(w5.y);
//! ```
//!
//! Compilers keep words together more surely than narrower scalars. The vectors' types are marked
//! `may_alias`, since the same memory is also accessed with the scalars' own types.

use wavelaunch_ir::{Access, Scalar, Stmt, Temp, Value};

use super::names::type_name;
use super::writer::Writer;

const FIELDS: [&str; 4] = ["x", "y", "z", "w"];

/// The type that a wide access moves.
#[derive(Clone, Copy)]
struct Vector {
    word: Scalar,
    len: u32,
}

impl Vector {
    fn of(stmt: &Stmt) -> Self {
        let is_long = |(_, value): &(u32, Value)| value.ty().size() == 8;
        let word = match stmt.wide_parts().iter().all(is_long) {
            true => Scalar::U64,
            false => Scalar::U32,
        };
        let len = stmt.wide_bytes() / word.size();
        Self { word, len }
    }
}

impl Writer<'_> {
    pub fn wide_load(&mut self, stmt: &Stmt, temps: &[Temp], access: &Access) {
        let (vector, name) = (Vector::of(stmt), format!("w{}", temps[0].id));
        let (ty, space) = (self.vector_type(vector), self.dialect.space(access.memory));
        let place = self.place(access, "");
        self.line(&format!("{ty} {name} = *({space}const {ty}*)&{place};"));
        let word = |at: u32| match vector.len {
            1 => name.clone(),
            _ => format!("{name}.{}", FIELDS[(at / vector.word.size()) as usize]),
        };
        for (at, value) in stmt.wide_parts() {
            let ty = value.ty();
            let bits = match at % 4 * 8 {
                _ if ty.size() > vector.word.size() => {
                    format!("(u64){} << 32 | {}", word(at + 4), word(at))
                }
                0 => word(at),
                shift => format!("{} >> {shift}", word(at)),
            };
            let scalar = match ty {
                Scalar::Bool => format!("(u8)({bits}) != 0"),
                _ if ty.size() < 4 => format!("({})({bits})", type_name(ty)),
                _ => self.dialect.bitcast(&bits, ty.unsigned(), ty),
            };
            let (ty, name) = (type_name(ty), self.value(value));
            self.line(&format!("{ty} {name} = {scalar};"));
        }
    }

    pub fn wide_store(&mut self, stmt: &Stmt, access: &Access) {
        let vector = Vector::of(stmt);
        let mut words = vec![Vec::new(); vector.len as usize];
        for (at, value) in stmt.wide_parts() {
            let (ty, index) = (value.ty(), (at / vector.word.size()) as usize);
            let bits = (self.dialect).bitcast(&self.value(value), ty, ty.unsigned());
            if ty.size() > vector.word.size() {
                words[index].push(format!("(u32){bits}"));
                words[index + 1].push(format!("(u32)({bits} >> 32)"));
            } else {
                words[index].push(match at % 4 * 8 {
                    _ if ty.size() >= 4 => bits,
                    0 => format!("(u32){bits}"),
                    shift => format!("(u32){bits} << {shift}"),
                });
            }
        }
        let words: Vec<_> = words.iter().map(|parts| parts.join(" | ")).collect();
        let (ty, words) = (self.vector_type(vector), words.join(", "));
        let whole = match vector.len {
            1 => words,
            _ => (self.dialect).either(format!("{ty}{{{words}}}"), format!("({ty})({words})")),
        };
        let (space, place) = (self.dialect.space(access.memory), self.place(access, ""));
        self.line(&format!("*({space}{ty}*)&{place} = {whole};"));
    }

    /// Declares the type, and gives its name.
    fn vector_type(&mut self, Vector { word, len }: Vector) -> String {
        let name = format!("{word}x{len}");
        let text = if len == 1 {
            format!("typedef {word} __attribute__((may_alias)) {name};\n")
        } else if self.dialect.is_opencl() {
            let word = if word == Scalar::U64 { "ulong" } else { "uint" };
            format!("typedef {word}{len} __attribute__((may_alias)) {name};\n")
        } else {
            let (bytes, fields) = (len * word.size(), FIELDS[..len as usize].join(", "));
            format!(
                "struct __attribute__((aligned({bytes}), may_alias)) {name} {{ {word} {fields}; }};\n"
            )
        };
        self.declare(&name, || text);
        name
    }
}
