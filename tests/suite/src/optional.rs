//! `Option`.

use crate::as_rust::{as_rust, note};
use crate::check::*;

cases!("optional": methods, expect_faults_with_its_text, an_array_that_may_be_absent);

#[device]
fn both(a: u32, b: u32) -> Option<u32> {
    Some(a.checked_sub(2)? * b.checked_sub(1)?)
}

fn methods(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| both(a[0], a[1]).unwrap_or_default()
            + both(a[2], 3).unwrap_or_else(|| note(&mut log, 7)),
        n.checked_sub(1)
            .map(|k| note(&mut log, a[k]))
            .map_or(9, |v| v + 1),
        n.checked_sub(1)
            .and_then(|k| a[k].checked_sub(3))
            .map_or_else(|| a[0], |v| v * 2),
        (n < 8)
            .then(|| note(&mut log, a[n]))
            .filter(|v| *v > 1)
            .or(both(a[0], 2))
            .unwrap_or(9),
        (m > 4)
            .then_some(a[0])
            .or_else(|| both(note(&mut log, a[1]), 2))
            .unwrap_or(9),
        both(a[0], 2)
            .zip(both(a[1], 3))
            .map_or(99, |(x, y)| x * 10 + y),
        u32::from(both(a[0], 2).is_some_and(|v| v > 1))
            + 2 * u32::from(both(a[1], 2).is_none_or(|v| v > 1)),
        // A `None` is one value, whatever it was made from.
        u32::from((n > 3).then_some(a[0]) == (m > 3).then_some(a[1])),
        u32::from(Some(a[0]).filter(|v| *v > 9) == None),
        a.iter().max().expect("it is not empty") + 1,
    )
}

fn expect_faults_with_its_text(device: &Device) -> Result<()> {
    #[kernel]
    fn subject(item: Item<1>, x: &mut Array<u32>) {
        x[item.index()] = x[item.index()].checked_sub(1).expect("a {count} is due"); // expects
    }

    subject(&mut upload(device, &[1, 0])?).launch(..)?;
    let parts = [
        &marked!("optional.rs", "expects"),
        "a {count} is due",
        "[1]",
    ];
    assert_error(device.sync(), ErrorKind::Fault, &parts);
    Ok(())
}

fn an_array_that_may_be_absent(device: &Device) -> Result<()> {
    #[device]
    fn weight(weights: Option<&Array<u32>>, i: usize) -> u32 {
        weights.map_or(1, |weights| weights[i])
    }

    #[derive(Arg)]
    struct Extra<'a> {
        bias: Option<&'a Array<u32, 2>>,
    }

    #[kernel]
    fn subject(item: Item<1>, weights: Option<&Array<u32>>, x: &mut Array<u32>, extra: Extra<'_>) {
        let [i] = item.index();
        x[i] *= weight(weights, i);
        if i > 0
            && let Some(bias) = extra.bias
        {
            x[i] += bias.row(0).iter().sum::<u32>();
        }
        let Some(weights) = weights else { return };
        x[i] += weights.len() as u32;
    }

    #[kernel]
    fn insists(item: Item<1>, x: &mut Array<u32>, weights: Option<&Array<u32>>) {
        x[item.index()] = weights.unwrap()[0];
    }

    let (weights, bias) = (upload(device, &[2, 3])?, Array::full(device, [1, 2], 50)?);
    let mut x = upload(device, &[1, 1])?;
    subject(None, &mut x, Extra { bias: None }).launch(..)?;
    assert_eq!(x.to_vec()?, [1, 1]);
    subject(Some(&weights), &mut x, Extra { bias: None }).launch(..)?;
    assert_eq!(x.to_vec()?, [4, 5]);
    subject(None, &mut x, Extra { bias: Some(&bias) }).launch(..)?;
    assert_eq!(x.to_vec()?, [4, 105]);
    insists(&mut x, Some(&weights.slice(1..))).launch(..)?;
    assert_eq!(x.to_vec()?, [3, 3]);
    #[kernel]
    fn has_none(_item: Item<1>, weights: Option<&Array<u32>>) {
        assert!(weights.is_none());
    }

    has_none(None).on(device).launch(1)?;
    device.sync()?;
    insists(&mut x, None).launch(..)?;
    assert_error(device.sync(), ErrorKind::Fault, &["`unwrap` on a `None`"]);
    Ok(())
}
