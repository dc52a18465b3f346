//! Declares memory, and names places in it.

use wavelaunch_ir::{Access, AtomicOp, BufferSource, Constant, Memory, Scalar, Table, Value};

use super::literal::decimal;
use super::names::{memory_name, stored_name};
use super::writer::Writer;

impl Writer<'_> {
    /// The type that `memory` is declared with: that of its accesses, or bytes if they differ.
    fn element(&self, memory: Memory) -> Scalar {
        match memory {
            Memory::Table(id) => table_element(&self.program.body.tables[id as usize]),
            _ => (self.survey.memories.get(&memory).copied().flatten()).unwrap_or(Scalar::U8),
        }
    }

    pub fn buffer_arguments(&self) -> Vec<String> {
        let restrict = self.dialect.either("__restrict__ ", "restrict ");
        let buffers = (0..).map(Memory::Global).zip(&self.program.buffers);
        buffers
            .map(|(memory, buffer)| {
                // `restrict` would let a compiler keep a value across a barrier, though another
                // thread has written it since.
                let handed_over = buffer.writable && self.survey.needs.barriers;
                format!(
                    "{}{}{}* {}{}",
                    self.dialect.space(memory),
                    if buffer.writable { "" } else { "const " },
                    stored_name(self.element(memory)),
                    if handed_over { "" } else { restrict },
                    memory_name(self.program, memory),
                )
            })
            .collect()
    }

    pub fn tables(&self) -> Vec<String> {
        let head = (self.dialect).either("static __device__ const", "__constant");
        let tables = (0..).map(Memory::Table).zip(&self.program.body.tables);
        tables
            .filter(|(memory, _)| self.survey.memories.contains_key(memory))
            .map(|(memory, table)| {
                let ty = table_element(table);
                let entry = |value: &Constant| {
                    self.value(Value::Constant(Constant::from_bits(ty, value.bits)))
                };
                let rows: Vec<String> = (table.values.chunks(8))
                    .map(|row| row.iter().map(entry).collect::<Vec<_>>().join(", "))
                    .collect();
                format!(
                    "{head} {} {}[{}] = {{\n    {}\n}};\n",
                    stored_name(ty),
                    memory_name(self.program, memory),
                    table.values.len(),
                    rows.join(",\n    "),
                )
            })
            .collect()
    }

    /// Declares the shared and private arrays.
    pub fn declare_arrays(&mut self) {
        const ALIGNED: &str = "__attribute__((aligned(16)))";
        let program = self.program;
        let dynamic = self.dialect.dynamic_shared_bytes(program) > 0;
        if dynamic {
            self.line(&format!("extern __shared__ {ALIGNED} u8 all_shared[];"));
        }
        let mut offset = 0;
        for (memory, block) in (0..).map(Memory::Shared).zip(&program.shared) {
            let element = self.element(memory);
            let (ty, name) = (stored_name(element), memory_name(program, memory));
            let space = self.dialect.either("__shared__", "__local");
            let len = block.bytes / element.size();
            self.line(&if dynamic {
                format!("{ty}* const {name} = ({ty}*)(all_shared + {offset});")
            } else {
                format!("{space} {ty} {name}[{len}] {ALIGNED};")
            });
            offset += block.bytes.next_multiple_of(16);
        }
        for (memory, private) in (0..).map(Memory::Private).zip(&program.body.privates) {
            if self.survey.memories.contains_key(&memory) {
                let (ty, name) = (stored_name(private.ty), memory_name(program, memory));
                self.line(&format!("{ty} {name}[{}];", private.len));
            }
        }
    }

    /// The scalar that `access` names, as something to read, assign or take the address of.
    pub fn place(&self, access: &Access, qualifier: &str) -> String {
        let name = memory_name(self.program, access.memory);
        let offset = self.value(access.offset);
        let ty = stored_name(access.ty);
        let fits = matches!(access.memory, Memory::Table(_))
            || ty == stored_name(self.element(access.memory));
        if fits && qualifier.is_empty() {
            return format!("{name}[{offset}]");
        }
        let space = self.dialect.space(access.memory);
        let constant = match access.memory {
            Memory::Global(id) if !self.program.buffers[id as usize].writable => "const ",
            _ => "",
        };
        format!("(({space}{constant}{qualifier}{ty}*){name})[{offset}]")
    }

    /// Whether our own code updates that word atomically in other threads. To OpenCL, any plain
    /// access then races: even a volatile one, or one to other bytes of the word.
    fn must_be_atomic(&self, access: &Access) -> bool {
        let is_records = matches!(access.memory, Memory::Global(id)
            if self.program.buffers[id as usize].source == BufferSource::Records);
        let shares_word =
            access.ty.size() < 4 && self.survey.narrow_atomics.contains(&access.memory);
        self.dialect.is_opencl() && (shares_word || (is_records && access.once))
    }

    /// A statement, less its semicolon.
    pub fn store(&mut self, access: &Access, value: Value) -> String {
        if self.must_be_atomic(access) {
            return self.atomic(AtomicOp::Swap, access, value);
        }
        format!("{} = {}", self.place(access, ""), self.value(value))
    }

    pub fn load(&mut self, access: &Access) -> String {
        if self.must_be_atomic(access) {
            let zero = Value::zero(access.ty);
            return self.compare_exchange(access, zero, zero);
        }
        let racy = matches!(access.memory, Memory::Global(_) | Memory::Shared(_));
        let qualifier = if access.once && racy { "volatile " } else { "" };
        let place = self.place(access, qualifier);
        match access.memory {
            _ if access.ty == Scalar::Bool => format!("{place} != 0"),
            Memory::Table(_) => {
                (self.dialect).bitcast(&place, self.element(access.memory), access.ty)
            }
            _ => place,
        }
    }
}

/// A table holds bits if one of its floats has no literal.
fn table_element(table: &Table) -> Scalar {
    match table.ty {
        Scalar::F32 | Scalar::F64 if table.values.iter().any(|&x| decimal(x).is_none()) => {
            table.ty.unsigned()
        }
        ty => ty,
    }
}
