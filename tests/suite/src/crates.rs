//! Another crate's helpers, traits and kernels, with this crate's types.

use wavelaunch_tests_helper::{self as helper, Ensemble, Model, Schedule, blend};

use crate::check::*;

cases!("crates": own_model, own_element, fault_names_the_other_crate);

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Cooling {
    ambient: f32,
    rate: f32,
}

#[device]
impl Model for Cooling {
    fn slope(&self, y: f32) -> f32 {
        blend(0.0, self.ambient - y, self.rate)
    }
}

fn own_model(device: &Device) -> Result<()> {
    let model = Cooling {
        ambient: 20.0,
        rate: 2.0,
    };
    let mut y = upload(device, &[100.0, 20.0, 4.0])?;
    let schedule = Schedule { dt: 0.25, steps: 3 };
    helper::integrate(
        model,
        Ensemble {
            schedule,
            y: &mut y,
        },
    )
    .launch(3)?;
    assert_eq!(y.to_vec()?, [30.0, 20.0, 18.0]);
    assert_eq!(model.step(100.0, 0.25), 60.0);
    Ok(())
}

fn own_element(device: &Device) -> Result<()> {
    let cooling = |k: u8| Cooling {
        ambient: k.into(),
        rate: 1.0,
    };
    let mut x = upload(device, &[0, 1, 2, 3, 4, 5, 6, 7].map(cooling))?;
    helper::rotate(&mut x).launch(8)?;
    assert_eq!(x.to_vec()?, [1, 2, 3, 0, 5, 6, 7, 4].map(cooling));
    Ok(())
}

fn fault_names_the_other_crate(device: &Device) -> Result<()> {
    #[kernel]
    fn halves(item: Item<1>, x: &mut Array<u32>) {
        x[item.index()] = helper::halve(x[item.index()]);
    }

    let mut x = upload(device, &[4, 6])?;
    halves(&mut x).launch(2)?;
    assert_eq!(x.to_vec()?, [2, 3]);
    halves(&mut x).launch(2)?;
    let parts = ["`halves`", "helper", "lib.rs:", "3 is odd"];
    assert_error(device.sync(), ErrorKind::Fault, &parts);
    Ok(())
}
