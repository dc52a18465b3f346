//! Atomics on every number type: the vendor's own where it has one, or a compare-and-swap loop.
//!
//! An 8- or 16-bit number is updated through the 32-bit word around it. That word is inside the
//! memory, whose start and size are multiples of 8, and every device here is little-endian.

use wavelaunch_ir::{Access, AtomicOp, Memory, Scalar, Value};

use super::Dialect;
use super::names::type_name;
use super::writer::Writer;

impl Writer<'_> {
    pub fn atomic(&mut self, op: AtomicOp, access: &Access, value: Value) -> String {
        let (ty, value) = (access.ty, self.value(value));
        let global = matches!(access.memory, Memory::Global(_));
        let flushes = op == AtomicOp::Add && ty == Scalar::F32 && global && self.dialect.has_ptx();
        if let Some((function, operand)) = self.built_in(op, ty).filter(|_| !flushes) {
            return self.call_built_in(&function, access, operand, &[value]);
        }
        let new = self.combined(op, ty);
        let mut body = self.swap_loop(access, &new);
        if flushes {
            // NVIDIA's instruction takes subnormal numbers as zero. With an operand of 2^-100 or more,
            // that changes nothing: one is lost in the rounding, and no sum comes out as one.
            let add = self.dialect.either(
                "return atomicAdd(place, x);",
                "f32 old; asm volatile(\"atom.global.add.f32 %0, [%1], %2;\" \
                 : \"=f\"(old) : \"l\"(place), \"f\"(x) : \"memory\"); return old;",
            );
            let size = self.dialect.maths("fabs", ty, "x");
            body = format!("if (!({size} < 0x1p-100f)) {{ {add} }}\n{body}");
        }
        let name = format!("atomic_{op:?}").to_lowercase();
        self.call_helper(&name, access, &body, &[("x", value)])
    }

    pub fn compare_exchange(&mut self, access: &Access, expected: Value, new: Value) -> String {
        let (ty, expected, new) = (access.ty, self.value(expected), self.value(new));
        if ty.size() >= 4 {
            let function = self.swap_function(ty);
            return self.call_built_in(function, access, ty.unsigned(), &[expected, new]);
        }
        let body = self.swap_loop(access, "old == expected ? x : old");
        let operands = [("expected", expected), ("x", new)];
        self.call_helper("compare_exchange", access, &body, &operands)
    }

    /// The vendor's function for an update, and the type that it takes.
    fn built_in(&self, op: AtomicOp, ty: Scalar) -> Option<(String, Scalar)> {
        let (opencl, long) = (self.dialect.is_opencl(), ty.size() == 8);
        let operand = match op {
            _ if ty.size() < 4 => return None,
            AtomicOp::Swap => ty.unsigned(),
            AtomicOp::Add if ty.is_int() => ty.unsigned(),
            AtomicOp::Add if !opencl => ty,
            // OpenCL has the other 64-bit updates in a further extension.
            _ if ty.is_float() || (opencl && long) => return None,
            AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => ty.unsigned(),
            // Older releases of HIP lack these.
            _ if long && ty.is_signed() && self.dialect == Dialect::Hip => return None,
            _ => ty,
        };
        let word = match op {
            AtomicOp::Swap => self.dialect.either("Exch", "xchg").into(),
            _ => format!("{op:?}"),
        };
        let function = match (opencl, long) {
            (false, _) => format!("atomic{word}"),
            (true, false) => format!("atomic_{}", word.to_lowercase()),
            (true, true) => format!("atom_{}", word.to_lowercase()),
        };
        Some((function, operand))
    }

    fn swap_function(&self, ty: Scalar) -> &'static str {
        let opencl = if ty.size() == 8 {
            "atom_cmpxchg"
        } else {
            "atomic_cmpxchg"
        };
        self.dialect.either("atomicCAS", opencl)
    }

    /// Calls a function of the vendor's, which sees the place and the values as `operand`.
    fn call_built_in(
        &self,
        function: &str,
        access: &Access,
        operand: Scalar,
        values: &[String],
    ) -> String {
        let mut arguments = format!("&{}", self.place(access, ""));
        if type_name(operand) != type_name(access.ty) {
            arguments = format!("({}){arguments}", self.pointer(access, operand));
        }
        for value in values {
            arguments += &format!(", {}", self.dialect.bitcast(value, access.ty, operand));
        }
        (self.dialect).bitcast(&format!("{function}({arguments})"), operand, access.ty)
    }

    /// Calls a function of `place` and the named operands.
    fn call_helper(
        &mut self,
        name: &str,
        access: &Access,
        body: &str,
        operands: &[(&str, String)],
    ) -> String {
        let ty = type_name(access.ty);
        let mut parameters = format!("{} place", self.pointer(access, access.ty));
        let mut arguments = format!("&{}", self.place(access, ""));
        for (name, value) in operands {
            parameters += &format!(", {ty} {name}");
            arguments += &format!(", {value}");
        }
        let space = match access.memory {
            Memory::Global(_) => "global",
            _ => "shared",
        };
        let name = format!("{name}_{space}_{}", access.ty);
        let function = self.helper(ty, &name, &parameters, body);
        format!("{function}({arguments})")
    }

    fn pointer(&self, access: &Access, ty: Scalar) -> String {
        format!("{}{}*", self.dialect.space(access.memory), type_name(ty))
    }

    /// The new value, given `old` and `x`.
    fn combined(&mut self, op: AtomicOp, ty: Scalar) -> String {
        let Some(op) = op.combines_by() else {
            return "x".into();
        };
        if !ty.is_half() {
            return self.binary(op, ty, "old", "x");
        }
        let [old, x] = ["old", "x"].map(|half| self.cast(half, ty, Scalar::F32));
        let wide = self.binary(op, Scalar::F32, &old, &x);
        self.cast(&wide, Scalar::F32, ty)
    }

    /// The body of a function that replaces `old` with the expression `new`.
    fn swap_loop(&self, access: &Access, new: &str) -> String {
        let (dialect, ty) = (self.dialect, access.ty);
        let word = if ty.size() == 8 {
            Scalar::U64
        } else {
            Scalar::U32
        };
        let (name, word_name) = (type_name(ty), type_name(word));
        let (pointer, swap) = (self.pointer(access, word), self.swap_function(ty));
        let (find, old, next);
        if ty.size() >= 4 {
            find = format!("{pointer} word = ({pointer})place;");
            old = dialect.bitcast("seen", word, ty);
            next = dialect.bitcast("result", ty, word);
        } else {
            let (bytes, mask) = (self.pointer(access, Scalar::U8), (1 << ty.bits()) - 1);
            find = format!(
                "u32 skip = (u32)(size_t)place & 3u, shift = 8u * skip;\n\
                 {pointer} word = ({pointer})(({bytes})place - skip);"
            );
            old = format!("({name})(seen >> shift)");
            next =
                format!("(seen & ~({mask:#x}u << shift)) | (((u32)result & {mask:#x}u) << shift)");
        }
        // A load is cheaper than an atomic, but must not be of another type than the thread's own
        // stores, and is a race by the rules of OpenCL and of CUDA's checker for shared memory.
        let may_load = !dialect.is_opencl() && matches!(access.memory, Memory::Global(_));
        let first = if may_load && ty.size() >= 4 {
            dialect.bitcast(&format!("*(volatile {name}*)place"), ty, word)
        } else {
            format!("{swap}(word, ({word_name})0, ({word_name})0)")
        };
        format!(
            "{find}\n\
             {word_name} seen = {first};\n\
             for (;;) {{\n    \
                 {name} old = {old};\n    \
                 {name} result = {new};\n    \
                 {word_name} next = {next};\n    \
                 if (next == seen) return old;\n    \
                 {word_name} found = {swap}(word, seen, next);\n    \
                 if (found == seen) return old;\n    \
                 seen = found;\n\
             }}"
        )
    }
}
