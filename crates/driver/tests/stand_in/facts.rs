//! What every stand-in says of itself.

/// The methods that describe a driver.
macro_rules! facts {
    () => {
        fn backend(&self) -> &'static str {
            "cuda"
        }

        fn version(&self) -> String {
            String::new()
        }

        fn max_grid_threads(&self) -> u64 {
            u64::MAX
        }

        fn describe(&self, status: Status) -> String {
            status.0.to_string()
        }

        fn architecture(&self, _: c_int) -> Result<String> {
            Ok(String::new())
        }
    };
}
pub(crate) use facts;
