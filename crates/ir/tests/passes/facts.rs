//! What the launcher's model is told of common kernels.

use wavelaunch_ir::analysis::{Facts, Step};
use wavelaunch_ir::{Scalar::*, *};

use crate::sketch::item_kernel;

pub fn matmul() -> Kernel {
    item_kernel(2, |s| {
        let [a, b, c] = [false, false, true].map(|writable| s.array(F32, 2, writable));
        let ([i, j], n, sum) = (
            s.inputs(Input::Index),
            s.shape(a)[1],
            s.local(Value::zero(F32)),
        );
        s.for_range(0, n, |s, k, _| {
            let (x, y) = (s.load(a, &[i, k]), s.load(b, &[k, j]));
            let product = s.mul(x, y);
            s.update(sum, |s, sum| s.add(sum, product));
        });
        let sum = s.read(sum);
        s.store(c, &[i, j], sum);
    })
}

fn steps(facts: &Facts) -> Vec<[Step; 2]> {
    facts
        .accesses
        .iter()
        .map(|access| [access.steps[0], access.steps[1]])
        .collect()
}

#[test]
fn of_matmul() {
    use Step::*;
    let facts = Facts::of(&matmul());
    assert_eq!(
        steps(&facts),
        [[Strided, Same], [Same, Adjacent], [Strided, Adjacent]]
    );
    assert!(
        facts.own_index && facts.can_coarsen && facts.has_long_loop && !facts.has_divergent_loop
    );
    assert_eq!(facts.shares_loads[..3], [true, true, false]);
}

#[test]
fn of_a_transposed_scatter() {
    use Step::*;
    let facts = Facts::of(&item_kernel(2, |s| {
        let (places, out, [i, j]) = (
            s.array(Usize, 2, false),
            s.array(Usize, 1, true),
            s.inputs(Input::Index),
        );
        let place = s.load(places, &[j, i]);
        s.for_range(0, place, |s, _, _| s.store(out, &[place], i));
    }));
    assert_eq!(steps(&facts), [[Adjacent, Strided], [Unknown, Unknown]]);
    assert!(!facts.own_index && facts.has_divergent_loop);
}

#[test]
fn an_atomic_in_a_loop_is_merged_unless_its_result_is_used() {
    for is_used in [false, true] {
        let facts = Facts::of(&item_kernel(1, |s| {
            let (counts, [i]) = (s.array(U32, 1, true), s.inputs(Input::Index));
            s.for_range(0, i, |s, _, label| {
                s.fetch_add(counts, &[i], Value::u32(1), |s, old| {
                    if is_used {
                        let is_first = s.eq(old, Value::u32(0));
                        s.break_if(is_first, label);
                    }
                });
            });
        }));
        assert_eq!(facts.can_coarsen, !is_used);
        assert!(!facts.own_index && facts.atomic == [true]);
    }
}
