//! Jumps, masks and checks.

use super::{Forms, handler_of, jump, step};
use crate::compile::Form;
use crate::lanes::{Block, WIDTH, with_type};
use crate::run::{Handler, Instruction, Machine, Mask};
use crate::step::{Kind, canonical};
use crate::units::{Portable, Unit};

pub(super) fn handler<U: Unit>(kind: Kind, forms: Forms) -> Handler {
    match kind {
        Kind::End => handler_of::<Portable, _>(|_: &mut Machine<'_>, _| std::ptr::null()),
        Kind::Jump => jump::<Portable>(|_, _| true),
        // SAFETY: its operand is a scalar.
        Kind::JumpIf(true) => jump::<Portable>(|m, it| unsafe { m.scalars::<u8, 1>(it) != [0] }),
        // SAFETY: likewise.
        Kind::JumpIf(false) => jump::<Portable>(|m, it| unsafe { m.scalars::<u8, 1>(it) == [0] }),
        Kind::Next(ty) => with_type!(canonical(ty, true), [U8 U16 U32 U64 I8 I16 I32 I64], T => {
            // SAFETY: its registers are scalars.
            jump::<Portable>(|m, it| unsafe {
                let [round, end] = m.scalars::<T, 2>(it);
                m.set_scalar(it.result, round.wrapping_add(1));
                round.wrapping_add(1) < end
            })
        }),
        Kind::Check(_) if forms.first == Some(Form::Scalar) => jump::<Portable>(|m, it| {
            // SAFETY: its first operand is a scalar, and some block is active.
            unsafe { m.scalars::<u8, 1>(it) == [0] && m.fail(it, m.blocks()[0]) }
        }),
        Kind::Check(_) => check::<U>(),
        // SAFETY: it is a print.
        Kind::Print(_) => step::<Portable>(|m, it| unsafe { m.print(it) }),
        Kind::Watch(_) => jump::<U>(
            #[inline(always)]
            // SAFETY: it is a watch.
            |m, it| unsafe { m.watch(it) },
        ),
        Kind::Wait { .. } => jump::<Portable>(|m, it| {
            if it.kind == Kind::BARRIER {
                m.pass_barrier();
            }
            // SAFETY: the active mask is intact.
            unsafe { m.stop_faulted_group() }
        }),
        Kind::Branch(_) => branch::<U>(),
        Kind::Leave { .. } => leave::<U>(forms.operands > 0),
        _ => masks(kind),
    }
}

fn check<U: Unit>() -> Handler {
    jump::<U>(
        #[inline(always)]
        // SAFETY: its first operand is a vector of bytes.
        |m, it| unsafe {
            let [holds] = m.vectors::<u8, 1>(it);
            if holds.constant().is_some_and(|all| all != 0) {
                return false;
            }
            for &block in m.blocks() {
                let bits = block.bits & !U::bits(holds.get(block));
                if bits != 0 {
                    return m.fail(it, Block { bits, ..block });
                }
            }
            false
        },
    )
}

/// Lists the lanes of `blocks` that `kept` picks, in `room`. It tells whether that is all of them.
///
/// # Safety
/// `room` has space for a batch's blocks, and is not where `blocks` are.
#[inline(always)]
unsafe fn filter(
    blocks: &[Block],
    room: *mut Block,
    mut kept: impl FnMut(Block) -> u16,
) -> (Mask, bool) {
    let (mut len, mut dropped) = (0, 0);
    for &block in blocks {
        let bits = block.bits & kept(block);
        // SAFETY: `len` is less than the number of blocks.
        unsafe { room.add(len).write(Block { bits, ..block }) };
        len += usize::from(bits != 0);
        dropped |= block.bits ^ bits;
    }
    (Mask::new(room, len, false), dropped == 0)
}

/// All ones unless `on`, so that it flips a test's bits to pick the lanes where that has this value.
#[inline(always)]
fn flip(on: bool) -> u16 {
    u16::from(on).wrapping_sub(1)
}

fn branch<U: Unit>() -> Handler {
    jump::<U>(
        #[inline(always)]
        // SAFETY: its operand is a vector of bytes, and no mask is still in its slot's rooms.
        |m, it| unsafe {
            let Kind::Branch(branch) = it.kind else {
                return false;
            };
            let ([holds], slot, active) = (m.vectors::<u8, 1>(it), m.slot(branch.slot), m.active);
            slot.saved = active;
            let is_fixed = branch.is_fixed && active.is_fixed;
            if let Some(all) = holds.constant() {
                slot.sides = match (all != 0) == branch.on {
                    true => [active, Mask::EMPTY],
                    false => [Mask::EMPTY, active],
                };
            } else if !(is_fixed && slot.is_cached) {
                let side = |room, on| {
                    let picked = |block| U::bits(holds.get(block)) ^ flip(on);
                    match filter(active.blocks(), room, picked) {
                        (_, true) => active,
                        (some, false) => Mask::new(room, some.blocks().len(), is_fixed),
                    }
                };
                slot.sides[0] = side(slot.rooms[0], branch.on);
                if branch.has_otherwise {
                    slot.sides[1] = side(slot.rooms[1], !branch.on);
                }
                slot.is_cached = is_fixed;
            }
            m.active = slot.sides[0];
            m.active.is_empty()
        },
    )
}

fn leave<U: Unit>(has_operand: bool) -> Handler {
    /// # Safety
    /// The instruction is a `Leave`, and no mask is still in its slot's room.
    #[inline(always)]
    unsafe fn without(
        m: &mut Machine<'_>,
        it: &Instruction,
        leaving: impl Fn(Block) -> u16,
    ) -> bool {
        let Kind::Leave { slot, noted, .. } = it.kind else {
            return false;
        };
        // SAFETY: the caller's promise; and a slot has notes for every block.
        unsafe {
            let (blocks, room) = (m.blocks(), m.slot(slot).rooms[0]);
            let (rest, is_all) = match noted.map(|slot| m.slot(slot)) {
                None => filter(blocks, room, |block| !leaving(block)),
                Some(noted) => filter(blocks, room, |block| {
                    let leaving = leaving(block) & block.bits;
                    *noted.notes.add(usize::from(block.at) / WIDTH) |= leaving;
                    noted.has_notes |= leaving != 0;
                    !leaving
                }),
            };
            if !is_all {
                m.active = rest;
            }
        }
        m.active.is_empty()
    }

    if !has_operand {
        // SAFETY: it is a `Leave`.
        return jump::<Portable>(|m, it| unsafe { without(m, it, |block| block.bits) });
    }
    jump::<U>(
        #[inline(always)]
        // SAFETY: it is a `Leave`, whose operand is a vector of bytes.
        |m, it| unsafe {
            let (Kind::Leave { on, .. }, [holds]) = (it.kind, m.vectors::<u8, 1>(it)) else {
                return false;
            };
            let all_stay = holds.constant().is_some_and(|all| (all != 0) != on);
            !all_stay && without(m, it, |block| U::bits(holds.get(block)) ^ flip(on))
        },
    )
}

/// The steps that look at no register.
fn masks(kind: Kind) -> Handler {
    match kind {
        // SAFETY: the slot is the program's, and has notes for every block.
        Kind::Save(_) => step::<Portable>(|m, it| unsafe {
            let Kind::Save(slot) = it.kind else { return };
            let slot = m.slot(slot);
            slot.saved = m.active;
            if std::mem::take(&mut slot.has_notes) {
                slot.notes.write_bytes(0, m.job.batches.lanes / WIDTH);
            }
        }),
        // SAFETY: the slot is the program's, and its branch has run.
        Kind::Otherwise(_) => jump::<Portable>(|m, it| unsafe {
            matches!(it.kind, Kind::Otherwise(slot) if m.resume(m.slot(slot).sides[1]))
        }),
        // SAFETY: the slot is the program's, and a mask has been saved in it.
        Kind::Restore(_) => jump::<Portable>(|m, it| unsafe {
            matches!(it.kind, Kind::Restore(slot) if m.resume(m.slot(slot).saved))
        }),
        // SAFETY: the slots are the program's, and no mask is still in the first one's room.
        Kind::Without { .. } => jump::<Portable>(|m, it| unsafe {
            if let Kind::Without { slot, noted } = it.kind
                && let noted = m.slot(noted)
                && noted.has_notes
            {
                let stays = |block: Block| !*noted.notes.add(usize::from(block.at) / WIDTH);
                if let (rest, false) = filter(m.blocks(), m.slot(slot).rooms[0], stays) {
                    m.active = rest;
                }
            }
            m.active.is_empty()
        }),
        // SAFETY: the slot is the program's, and at the end of a round only the active mask can be in it.
        Kind::Keep(_) => step::<Portable>(|m, it| unsafe {
            let Kind::Keep(slot) = it.kind else { return };
            let (blocks, room) = (m.blocks(), m.slot(slot).rooms[0]);
            if !m.active.is_fixed && blocks.as_ptr() != room {
                room.copy_from_nonoverlapping(blocks.as_ptr(), blocks.len());
                m.active = Mask::new(room, blocks.len(), false);
            }
        }),
        _ => unreachable!("{kind:?} is no instruction"),
    }
}
