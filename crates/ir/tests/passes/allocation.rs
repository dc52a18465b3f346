//! Proofs run as launches are made, so they must not allocate.

use wavelaunch_ir::analysis::{Bounds, Prover};
use wavelaunch_ir::{MAX_RANK, SiteSet};
use wavelaunch_tests_allocator::allocations;

use crate::facts::matmul;

#[test]
fn a_warm_prover_allocates_nothing() {
    let prover = Prover::new(&matmul(), None).unwrap();
    let mut proved = SiteSet::default();
    let mut prove = |side| {
        let shapes = &[[side; MAX_RANK]; 3];
        prover.prove(
            &Bounds {
                start: [0; MAX_RANK],
                end: [8; MAX_RANK],
                group: None,
                shapes,
                arguments: &[],
            },
            &mut proved,
        );
        proved.len()
    };
    prove(8);
    let before = allocations();
    assert_eq!([prove(7), prove(9)], [0, 3]);
    assert_eq!(allocations(), before);
}
