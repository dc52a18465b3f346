//! Chooses the type of word for each buffer and shared block, and finds which barriers must order
//! buffers.

use std::collections::BTreeMap;
use std::ops::Range;

use wavelaunch_ir::visit::{access_of, is_atomic};
use wavelaunch_ir::{Access, AtomicOp, BufferSource, Memory, Op, Program, Scalar, Stmt};

use super::Target;
use crate::survey::accessed_types;

/// How a buffer or shared block is declared.
#[derive(Clone, Copy)]
pub(super) struct WordLayout {
    /// `U16`, or a number of 4 or 8 bytes.
    pub word: Scalar,
    /// The words in each element of the array: 1, or else those of a vector.
    pub lanes: u32,
    /// Whether the words are atomic, and so every access is.
    pub atomic: bool,
    /// Whether items of a group pass values through it, across a barrier.
    pub coherent: bool,
    /// Whether its scalars are all of one size, so that neighbours are likely to fill a word.
    pub uniform: bool,
}

impl WordLayout {
    /// The bytes of each element of the array.
    pub(super) fn element_size(self) -> u32 {
        self.word.size() * self.lanes
    }
}

/// The layouts of one program.
pub(super) struct WordLayouts {
    /// For each buffer and shared block that is accessed.
    pub memories: BTreeMap<Memory, WordLayout>,
    /// For each barrier in the order of the text, whether it must order accesses to buffers, which
    /// costs much more than ordering shared memory.
    pub orders_buffers: Vec<bool>,
}

/// One access in the text.
struct Use<'a> {
    access: &'a Access,
    stmt: &'a Stmt,
    /// The least and greatest number of barriers, in the order of the text, that it can follow.
    /// They differ inside a loop that holds barriers.
    after: Range<usize>,
}

impl WordLayouts {
    pub(super) fn of(program: &Program, target: &Target) -> Self {
        let (mut uses, mut barriers) = (Vec::new(), 0);
        collect(&program.body.block, &mut uses, &mut barriers);
        let mut by_memory = BTreeMap::<_, Vec<_>>::new();
        for one in uses {
            by_memory.entry(one.access.memory).or_default().push(one);
        }

        let mut orders_buffers = vec![false; barriers];
        let mut memories = BTreeMap::new();
        for (memory, uses) in by_memory {
            let layout = match memory {
                Memory::Global(id) => {
                    let buffer = &program.buffers[id as usize];
                    let mut layout = choose(&uses, true, buffer.writable, target);
                    let is_written = !uses.iter().all(|one| {
                        matches!(one.stmt, Stmt::Let(_, Op::Load(_)) | Stmt::WideLoad(..))
                    });
                    if is_written && buffer.source != BufferSource::Records {
                        let first = uses.iter().map(|one| one.after.start).min().unwrap_or(0);
                        let last = uses.iter().map(|one| one.after.end).max().unwrap_or(0);
                        orders_buffers[first..last].fill(true);
                        layout.coherent = first < last && target.coherent;
                    }
                    layout
                }
                Memory::Shared(_) => choose(&uses, false, true, target),
                Memory::Private(_) | Memory::Table(_) => continue,
            };
            memories.insert(memory, layout);
        }
        Self {
            memories,
            orders_buffers,
        }
    }

    pub(super) fn has_u16(&self) -> bool {
        self.memories.values().any(|one| one.word == Scalar::U16)
    }
}

fn collect<'a>(block: &'a [Stmt], uses: &mut Vec<Use<'a>>, barriers: &mut usize) {
    for stmt in block {
        let (first_use, first_barrier) = (uses.len(), *barriers);
        uses.extend(access_of(stmt).map(|access| Use {
            access,
            stmt,
            after: first_barrier..first_barrier,
        }));
        *barriers += usize::from(matches!(stmt, Stmt::Barrier(_)));
        for inner in stmt.blocks() {
            collect(inner, uses, barriers);
        }
        if matches!(stmt, Stmt::Loop(_)) {
            for one in &mut uses[first_use..] {
                one.after = first_barrier..*barriers;
            }
        }
    }
}

fn choose(uses: &[Use<'_>], is_buffer: bool, writable: bool, target: &Target) -> WordLayout {
    let all_of_size = |size| {
        let mut types = uses.iter().flat_map(|one| accessed_types(one.stmt));
        types.all(|ty| ty.size() == size)
    };
    let widest = uses.iter().map(|one| one.stmt.wide_bytes()).max();
    let widest = widest.unwrap_or(0);
    let stores_less_than = |bytes| {
        uses.iter().any(|one| match one.stmt {
            Stmt::Store(..) => one.access.ty.size() < bytes,
            Stmt::WideStore(..) => one.stmt.wide_bytes() < bytes,
            _ => false,
        })
    };
    let mut updates = uses.iter().filter(|one| is_atomic(one.stmt));
    let adds = |one: &Use<'_>| match one.stmt {
        Stmt::Let(_, Op::Atomic { op, .. }) => *op == AtomicOp::Add,
        _ => false,
    };
    let updated = updates.clone().map(|one| one.access.ty);
    let updated = updated.max_by_key(|ty| ty.size());
    let loads_once = writable && uses.iter().any(|one| one.access.once);
    let mut atomic = updated.is_some() || loads_once;

    let word = match updated {
        Some(ty) if ty.size() >= 4 && ty.is_int() && all_of_size(ty.size()) => ty,
        Some(ty) if ty.size() == 8 => Scalar::U64,
        Some(Scalar::F32)
            if is_buffer
                && target.float_atomics
                && uses.iter().all(|one| one.access.ty == Scalar::F32)
                && updates.all(adds) =>
        {
            Scalar::F32
        }
        Some(_) => Scalar::U32,
        None if atomic && target.atomics64 && all_of_size(8) => Scalar::U64,
        None if atomic => Scalar::U32,
        None if all_of_size(8) || all_of_size(4) => uses[0].access.ty,
        None if widest > 0 && !stores_less_than(4) => Scalar::U32,
        None if is_buffer && target.int16 && all_of_size(2) => Scalar::U16,
        None => Scalar::U32,
    };
    // Part of a word can be written only atomically, as another item may be writing the rest.
    atomic |= stores_less_than(word.size());

    let lanes = (widest / word.size()).clamp(1, 4);
    let is_pair = word.is_int() && word.size() == 8 && !target.int64;
    // In shared memory, a store to a component that is not a constant is slow on NVIDIA's driver.
    let takes_vectors = !(atomic || is_pair)
        && (target.whole_vectors || !is_buffer)
        && ((target.component_stores && is_buffer) || !stores_less_than(lanes * word.size()));
    WordLayout {
        word,
        lanes: if takes_vectors { lanes } else { 1 },
        atomic,
        coherent: false,
        uniform: all_of_size(uses[0].access.ty.size()),
    }
}
