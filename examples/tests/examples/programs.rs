//! The small examples, each of which checks its own results.

use clap::Parser;
use wavelaunch::{Device, Result};
use wavelaunch_tests_harness::{cases, in_child};

cases!("programs": vector_add, cg, smooth, matmul, histogram, nbody, particles, shield);

macro_rules! program {
    ($name:ident, $path:literal) => {
        #[path = $path]
        mod $name;

        fn $name(device: &Device) -> Result<()> {
            let case = concat!("programs::", stringify!($name));
            in_child(device, case, $name::main, |printed| {
                assert!(printed.out.contains(&device.info().name), "{}", printed.out);
            })
        }
    };
}

program!(vector_add, "../../vector_add.rs");
program!(cg, "../../cg.rs");
program!(smooth, "../../smooth.rs");
program!(histogram, "../../histogram.rs");
program!(nbody, "../../nbody.rs");
program!(particles, "../../particles.rs");
program!(shield, "../../shield.rs");

#[path = "../../matmul.rs"]
#[expect(dead_code, reason = "its `main` reads the real command line")]
mod matmul;

/// Each run opens the device afresh, so the last can only have its winner from the file.
fn matmul(device: &Device) -> Result<()> {
    let runs = || {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("tuned.json");
        let file = file.to_str().unwrap();
        for arguments in [
            &[][..],
            // A winner from an odd size also serves others.
            &["--size=43", "--tune=time", "--save", file],
            &["--size=41", "--load", file],
        ] {
            matmul::run(&Parser::parse_from([&["matmul"], arguments].concat())).unwrap();
        }
        Ok(())
    };
    in_child(device, "programs::matmul", runs, |printed| {
        assert_eq!(
            printed.out.matches("This is tuned").count(),
            2,
            "{}",
            printed.out
        );
    })
}
