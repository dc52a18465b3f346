//! `WAVELAUNCH_TUNING=search`.

use std::env;

use wavelaunch::prelude::*;
use wavelaunch::{ErrorKind, Result};
use wavelaunch_tests_harness::cases;

use crate::kernels::{count, double, is_tuned};
use crate::verification::{overruns, row_sums};

cases!("search_mode": first_launches);

#[kernel(group_size = [side])]
fn sides(item: GroupItem<1>, out: &mut Array<u32>, #[tune(8, 16, 32)] side: usize) {
    out[0] = item.group_size()[0] as u32;
}

fn launches(device: &Device) -> Result<()> {
    let (mut x, mut total) = (Array::full(device, 20, 1)?, Array::full(device, 1, 5)?);
    double(&mut x).launch(..)?;
    count(&mut total).group_size(8).launch(120)?;
    assert_eq!((x.to_vec()?, total.to_vec()?), (vec![2; 20], vec![125]));
    assert!(is_tuned(double(&mut x).plan(17)?));
    (17..=20).try_for_each(|len| double(&mut x).launch(len))?;
    assert_eq!(x.to_vec()?[16..], [32, 16, 8, 4]);

    sides(&mut total).launch(64)?;
    assert_eq!(total.to_vec()?, [8]);

    // Another configuration does not fault, and must not be taken to hide this.
    overruns(&x, &mut Array::zeros(device, 20)?).launch(..)?;
    assert_eq!(device.sync().unwrap_err().kind(), ErrorKind::Fault);

    // Zeros cannot show that a configuration drops terms, so they give no winner.
    let mut sums = Array::zeros(device, 4)?;
    for fill in [0.0, 1.0] {
        row_sums(&Array::full(device, [4, 1007], fill)?, 0.0, &mut sums).launch(..)?;
        assert_eq!(sums.to_vec()?, [1007.0 * fill; 4]);
    }

    if let Some(scale) = crate::sources::scale(device) {
        let scale = scale.param("block_size_x", [8, 16]);
        let mut x = Array::full(device, 20, 1.0f32)?;
        for _ in 0..2 {
            // SAFETY: it takes these arguments, and checks its index.
            unsafe { scale.bind((&mut x, 2.0f32, 20u32)) }.launch(20)?;
        }
        assert_eq!(x.to_vec()?, [4.0; 20]);
    }
    Ok(())
}

/// The first process searches each kernel once, and the second finds the winners on disk.
fn first_launches(device: &Device) -> Result<()> {
    if env::var_os("WAVELAUNCH_TEST_CHILD").is_some() {
        // SAFETY: a child has one thread, and has launched nothing.
        unsafe { env::set_var("WAVELAUNCH_CACHE", env::var_os("TEST_CACHE").unwrap()) };
        return launches(device);
    }
    let cache = tempfile::tempdir().unwrap();
    let searches = || {
        let output = wavelaunch_tests_harness::child(device, "search_mode::first_launches")
            .envs([("WAVELAUNCH_TUNING", "search"), ("WAVELAUNCH_LOG", "1")])
            .env("TEST_CACHE", cache.path())
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{log}");
        log.matches("wavelaunch: searched").count()
    };
    let kernels = 2 + usize::from(crate::sources::scale(device).is_some());
    assert_eq!([searches(), searches()], [kernels, 0]);
    Ok(())
}
