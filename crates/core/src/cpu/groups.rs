//! The loop over a chunk's groups, which polls the items of each in turn.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{self, Waker};

use super::chunk::{Chunk, FaultGuard};
use super::sweep::Group;
use crate::host::range::{advance, leading, padded, unflatten};
use crate::lang::group::GroupItem;
use crate::lang::item::Item;

/// A thread's room for running groups, which it keeps from launch to launch.
#[derive(Default)]
struct Workspace {
    group: Group,
    /// Holds the items' futures.
    bytes: Vec<MaybeUninit<u8>>,
}

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

/// An item that has not finished.
struct Running<F, const N: usize> {
    future: Option<F>,
    index: [usize; N],
}

/// Runs a chunk of a `GroupItem` kernel. Each item's future is written anew for each group, so
/// `raw` is lent to keep that small.
///
/// # Safety
/// `body` builds its arrays with `Context::GROUP`.
pub unsafe fn run_groups<'r, R, F: Future<Output = ()>, const N: usize>(
    chunk: &Chunk<'_>,
    raw: &'r R,
    body: impl Fn(GroupItem<N>, &'r R) -> F,
) {
    let grid = &chunk.grid.units;
    let [start, extents, size] = [&grid.start, &grid.extents, &grid.group].map(leading::<N>);
    let items: usize = size.iter().product();
    let mut waker = task::Context::from_waker(Waker::noop());

    // After a fault it is dropped, with futures in it that own nothing and are never polled again.
    let mut workspace = WORKSPACE
        .try_with(Cell::take)
        .ok()
        .flatten()
        .unwrap_or_default();
    let Workspace { group, bytes } = &mut *workspace;
    (group.size, group.count) = (grid.group, grid.counts);
    let align = align_of::<Running<F, N>>();
    bytes.reserve(items * size_of::<Running<F, N>>() + align);
    let running = bytes
        .as_mut_ptr()
        .map_addr(|address| address.next_multiple_of(align))
        .cast::<Running<F, N>>();

    for unit in chunk.units.clone() {
        let id = unflatten(unit, leading::<N>(&grid.counts));
        group.begin(padded(id), items);
        let (group, mut local) = (&*group, [0; N]);
        for flat in 0..items {
            let index = std::array::from_fn(|axis| {
                start[axis].wrapping_add(id[axis] * size[axis] + local[axis])
            });
            let item = GroupItem {
                item: Item {
                    index,
                    start,
                    extents,
                },
                local,
                flat,
                group,
            };
            // SAFETY: there is aligned room for `items` of them, and the last group's are finished.
            unsafe {
                running.add(flat).write(Running {
                    future: Some(body(item, raw)),
                    index,
                })
            };
            advance(&mut local, size);
        }
        let mut unfinished = items;
        while unfinished > 0 {
            for flat in 0..items {
                // SAFETY: it was written above. Nothing else refers to it, but its own future.
                let state = unsafe { &raw mut (*running.add(flat)).future };
                // SAFETY: likewise.
                let index = unsafe { (*running.add(flat)).index };
                // SAFETY: likewise; and a future is never moved, only dropped in place.
                let mut state = unsafe { Pin::new_unchecked(&mut *state) };
                let Some(future) = state.as_mut().as_pin_mut() else {
                    continue;
                };
                let guard = FaultGuard(&chunk.faulted, index);
                let finished = future.poll(&mut waker).is_ready();
                if !guard.disarm() {
                    return;
                }
                if finished {
                    state.set(None);
                    unfinished -= 1;
                }
            }
            group.end_sweep();
        }
    }
    let _ = WORKSPACE.try_with(|kept| kept.set(Some(workspace)));
}
