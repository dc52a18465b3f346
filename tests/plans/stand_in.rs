//! The fake H100 that plans are made for.

use std::env;
use std::sync::Arc;

use wavelaunch_tests_fake::Fake;

/// Makes it the device `cuda`, and has the model alone choose.
///
/// # Safety
/// No other thread has started.
pub unsafe fn install() {
    // SAFETY: the caller's promise.
    unsafe {
        env::set_var("WAVELAUNCH_CACHE", "off");
        env::set_var("WAVELAUNCH_TUNING", "model");
        env::remove_var("WAVELAUNCH_ITEMS");
    }
    wavelaunch_core::testing::replace_backend("cuda", || {
        let mut fake = Fake::h100();
        fake.info.backend = "cuda";
        fake.info.name = "a stand-in for sm_90".into();
        Ok(vec![Arc::new(fake)])
    });
}
