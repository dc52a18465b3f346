//! The loop over a chunk's items, into which an `Item` kernel is inlined.

use super::chunk::{Chunk, Context, FaultGuard};
use super::header::Mode;
use crate::host::range::{advance, leading, padded, unflatten};
use crate::lang::item::Item;

/// AVX-512 pays from this many operations an item. Lighter loops wait on memory.
#[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
const HEAVY: u64 = 32;

/// Runs a chunk of an `Item` kernel, in a loop that is compiled for this processor.
///
/// # Safety
/// `body` builds its arrays with the context that it is given. If it returns a value, the chunk has
/// room for them.
#[inline(always)]
pub unsafe fn run_items<R: Copy, V, const N: usize>(
    chunk: &Chunk<'_>,
    raw: R,
    body: impl Fn(Item<N>, R, Context) -> V,
) {
    let facts = chunk.grid.facts;
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! try_with {
            ($mode:ident, $wanted:expr, $($feature:tt),*) => {
                if chunk.grid.contiguous && $wanted $(&& is_x86_feature_detected!($feature))* {
                    $(#[target_feature(enable = $feature)])*
                    fn specialised<R: Copy, V, const N: usize>(chunk: &Chunk<'_>, raw: R, body: &impl Fn(Item<N>, R, Context) -> V) {
                        rows(chunk, raw, Mode::$mode, true, body);
                    }
                    // SAFETY: the processor has these features.
                    return unsafe { specialised(chunk, raw, &body) };
                }
            };
        }
        // Each copy of the loop adds to the user's build time, so debug builds have fewer.
        #[cfg(not(debug_assertions))]
        try_with!(
            Own,
            facts.own_index && facts.work >= HEAVY,
            "avx512f",
            "avx512bw",
            "avx512dq",
            "avx512vl"
        );
        try_with!(Own, facts.own_index, "avx2", "fma", "f16c");
        #[cfg(not(debug_assertions))]
        try_with!(Racy, true, "avx2", "fma", "f16c");
    }
    #[cfg(not(target_arch = "x86_64"))]
    if chunk.grid.contiguous && facts.own_index {
        return rows(chunk, raw, Mode::Own, true, &body);
    }
    // The one loop that takes any kernel and any strides.
    rows(chunk, raw, Mode::Racy, false, &body);
}

#[inline(always)]
fn rows<R: Copy, V, const N: usize>(
    chunk: &Chunk<'_>,
    raw: R,
    mode: Mode,
    contiguous: bool,
    body: &impl Fn(Item<N>, R, Context) -> V,
) {
    let start = leading::<N>(&chunk.grid.units.start);
    let extents = leading::<N>(&chunk.grid.units.extents);
    let (mut at, mut left) = (unflatten(chunk.units.start, extents), chunk.units.len());
    let mut values = chunk.values.cast::<V>();
    while left > 0 {
        let count = left.min(extents[N - 1] - at[N - 1]);
        let first: [usize; N] = std::array::from_fn(|axis| start[axis] + at[axis]);
        for column in first[N - 1]..first[N - 1] + count {
            let mut index = first;
            index[N - 1] = column;
            let item = Item {
                index,
                start,
                extents,
            };
            let (own, guard) = (padded(index), FaultGuard(&chunk.faulted, index));
            let context = Context {
                mode,
                own,
                rank: N,
                contiguous,
            };
            let value = body(item, raw, context);
            if !guard.disarm() {
                return;
            }
            if const { size_of::<V>() > 0 } {
                // SAFETY: the caller of `run_items` has promised room for each item's value.
                unsafe {
                    values.write(value);
                    values = values.add(1);
                }
            }
        }
        left -= count;
        at[N - 1] = extents[N - 1] - 1;
        advance(&mut at, extents);
    }
}

/// Keeps the optimiser from seeing that the index counts up. Otherwise it works out at which item
/// each bounds check would first fail, in a time that grows as the cube of their number.
#[inline(always)]
pub fn hide_index<const N: usize>(mut item: Item<N>, mut context: Context) -> (Item<N>, Context) {
    item.index = std::hint::black_box(item.index);
    context.own = padded(item.index);
    (item, context)
}
