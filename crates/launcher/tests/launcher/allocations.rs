//! What a cached launch does not do.

use wavelaunch_launcher::Fixed;
use wavelaunch_tests_allocator::allocations;
use wavelaunch_tests_fake::Call;

use crate::kernels::{scale, sharing};
use crate::rig::{Launch, Rig, over};

#[test]
fn a_cached_launch_neither_allocates_nor_asks_the_driver() {
    for (kernel, fixed) in [
        (scale(1), Fixed::Nothing),
        (scale(1), Fixed::Group([64; 6])),
        (sharing(1, 4), Fixed::Nothing),
    ] {
        let rig = Rig::refining(kernel);
        rig.script(|_| 2e-6);
        let launch = |size: usize, argument| Launch {
            fixed,
            argument,
            ..over(&[size]).shape(&[1 << 16])
        };
        rig.settle(|_| launch(40_000, 0));
        rig.launch(launch(40_000, 0)).unwrap();
        rig.state.seen.lock().unwrap().reserve(1000);
        let counts = || {
            (
                allocations(),
                rig.calls(Call::Occupancy),
                rig.calls(Call::Event),
            )
        };
        let before = counts();
        for step in 0..1000 {
            rig.launch(launch(40_000 + step / 2, step as u64)).unwrap();
        }
        assert_eq!(counts(), before);
    }
}
