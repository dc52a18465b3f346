//! Gives each register its room, and each step its handler.

use std::collections::{BTreeSet, HashMap};

use super::code::{Form, Register};
use super::tidy::lifetimes;
use crate::isa::Isa;
use crate::ops;
use crate::program::Room;
use crate::run::{Instruction, OPERANDS};
use crate::step::{Kind, Step};

/// Where the registers are.
pub(super) struct Layout {
    /// For each register.
    pub rooms: Vec<Room>,
    /// The size of the numbers in each buffer.
    pub buffers: Vec<u8>,
    pub splats: u32,
    /// The bytes of buffers that a batch writes for each lane.
    pub busy_bytes: usize,
}

/// A vector takes over the buffer of one that is no longer needed, so that a batch stays in the cache.
/// The steps from `batch` on run again and again.
pub(super) fn allocate(steps: &[Step], batch: usize, registers: &[Register]) -> Layout {
    let mut layout = Layout {
        rooms: vec![Room::None; registers.len()],
        buffers: Vec::new(),
        splats: 0,
        busy_bytes: 0,
    };
    // By step: whether it is the start of a lifetime, and of which register. Ends come first.
    let mut events = Vec::new();
    for (reg, lifetime) in lifetimes(steps, registers.len()).into_iter().enumerate() {
        match (registers[reg].form, lifetime.map(|it| it.into_inner())) {
            (Form::Splat(_), Some(_)) => {
                layout.rooms[reg] = Room::Splat(layout.splats);
                layout.splats += 1;
            }
            (Form::Vector(size), Some((first, last))) => {
                events.push((first, true, reg, size));
                let is_last_read = first < last && steps[last].kind.is_elementwise();
                if batch <= first || last < batch {
                    events.push((last + usize::from(!is_last_read), false, reg, size));
                }
            }
            _ => {}
        }
    }
    events.sort_unstable();

    let (mut free, mut busy) = (HashMap::<u8, Vec<u32>>::new(), BTreeSet::new());
    for (at, starts, reg, size) in events {
        let free = free.entry(size).or_default();
        if let (false, Room::Buffer(buffer)) = (starts, layout.rooms[reg]) {
            free.push(buffer);
            continue;
        }
        let buffer = free.pop().unwrap_or_else(|| {
            layout.buffers.push(size);
            layout.buffers.len() as u32 - 1
        });
        layout.rooms[reg] = Room::Buffer(buffer);
        if batch <= at && busy.insert(buffer) {
            layout.busy_bytes += usize::from(size);
        }
    }
    layout
}

/// Gives the instructions, and the number of the one for the step `batch`.
pub(super) fn assemble(
    steps: &[Step],
    batch: usize,
    registers: &[Register],
    isa: Isa,
) -> (Vec<Instruction>, usize) {
    let is_real = |step: &&Step| !matches!(step.kind, Kind::Mark(_));
    let (mut marks, mut count) = (HashMap::new(), 0);
    for step in steps {
        match step.kind {
            Kind::Mark(mark) => drop(marks.insert(mark, count)),
            _ => count += 1,
        }
    }
    let instructions = (0..).zip(steps.iter().filter(is_real)).map(|(at, step)| {
        let form = |reg: Option<&u32>| reg.map(|reg| registers[*reg as usize].form);
        let forms = ops::Forms {
            result: form(step.result.as_ref()),
            first: form(step.operands.first()),
            operands: step.operands.len(),
        };
        let mut operands = [0; OPERANDS];
        (operands.iter_mut().zip(&step.operands)).for_each(|(to, reg)| *to = *reg);
        Instruction {
            run: ops::handler(isa, step.kind, forms),
            result: step.result.unwrap_or(0),
            operands,
            jump: step.target.map_or(1, |mark| marks[&mark] - at),
            kind: step.kind,
        }
    });
    (
        instructions.collect(),
        steps[..batch].iter().filter(is_real).count(),
    )
}
