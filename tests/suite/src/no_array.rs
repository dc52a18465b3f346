//! Kernels that are told their device with `on`.

use wavelaunch_tests_harness::in_child;

use crate::check::*;

cases!("no_array": faults, needs_a_device, must_agree_with_arrays);

pub(crate) mod child {
    use super::*;

    cases!("child": printing_with_no_array);

    fn printing_with_no_array(device: &Device) -> Result<()> {
        #[kernel]
        fn hello(item: Item<1>) {
            println!("hello {}", item.linear());
        }

        let body = || hello().on(device).launch(4).and_then(|()| device.sync());
        in_child(device, "child::printing_with_no_array", body, |printed| {
            let mut lines = Vec::from_iter(printed.out.lines());
            lines.sort_unstable();
            assert_eq!(lines, ["hello 0", "hello 1", "hello 2", "hello 3"]);
        })
    }
}

#[kernel]
fn insist(item: GroupItem<1>, items: u32) {
    let count = item.group_sum(1u32);
    assert!(count == items, "there are {count}"); // insist
}

fn faults(device: &Device) -> Result<()> {
    insist(8).on(device).group_size(8).launch(16)?;
    device.sync()?;
    insist(9).on(device).group_size(8).launch_groups(1)?;
    let line = marked!("no_array.rs", "insist");
    assert_error(device.sync(), ErrorKind::Fault, &[&line, "there are 8"]);
    device.sync()
}

fn needs_a_device(device: &Device) -> Result<()> {
    assert_error(insist(1).launch(1), ErrorKind::Invalid, &["`.on(&device)`"]);
    assert_error(
        insist(1).on(device).launch(..),
        ErrorKind::Invalid,
        &["there is none"],
    );
    Ok(())
}

fn must_agree_with_arrays(device: &Device) -> Result<()> {
    #[kernel]
    fn count(item: Item<1>, x: &mut Array<u32>) {
        x[item.index()] += 1;
    }

    let (mut x, other) = (Array::zeros(device, 2)?, Device::open("cpu")?);
    count(&mut x).on(&device.clone()).launch(..)?;
    let own = match other.info().id == device.info().id {
        true => "separate opening".to_owned(),
        false => device.to_string(),
    };
    let elsewhere = count(&mut x).on(&other).launch(..);
    assert_error(elsewhere, ErrorKind::Invalid, &[&other.to_string(), &own]);
    assert_eq!(x.to_vec()?, [1, 1]);
    Ok(())
}
