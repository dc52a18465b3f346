//! `each!` and `device_fn!`.

use std::sync::Arc;

use crate::check::*;

cases!("host_closures":
    each_captures_what_it_uses,
    each_captures_fields,
    each_in_generic_code,
    a_kernel_takes_a_closure,
    errors_name_the_captures,
);

#[device]
fn bump(x: &mut Array<u32>, i: usize) {
    x[i] += 1;
}

fn each_captures_what_it_uses(device: &Device) -> Result<()> {
    const OFFSET: u32 = 100;
    let (x, mut y) = (
        upload(device, &counting(4))?,
        Array::<u32>::zeros(device, 4)?,
    );
    for a in 1..=2 {
        each!(|[i]| y[i] += a * x[i] + OFFSET).launch(4)?;
    }
    assert_eq!(y.to_vec()?, [200, 203, 206, 209]);

    let (view, shared, mut bins) = (x.slice(2..), Arc::new(y), Array::<u32>::zeros(device, 2)?);
    each!(|[i]| {
        let x = view[i] % 2;
        bins.atomic_add(x as usize, shared[i]);
    })
    .launch(2)?;
    let lent = &mut bins;
    each!(|[i]| bump(&mut lent, i)).launch(2)?;
    assert_eq!(bins.to_vec()?, [201, 204]);

    let mut table = Array::<u32, 2>::zeros(device, [2, 2])?;
    each!(|[i, j]| table[[i, j]] = (0..=i + j).map(|k| x[k]).sum()).launch(..)?;
    each!(|index| table[index] += 1).launch([1, 2])?;
    assert_eq!(table.to_vec()?, [1, 2, 1, 3]);
    Ok(())
}

fn each_captures_fields(device: &Device) -> Result<()> {
    /// No kernel could take this whole.
    struct Solver {
        name: String,
        step: (f32, f32),
        state: State,
        rate: Array<f32>,
    }

    #[derive(Arg)]
    struct State {
        u: Array<f32>,
    }

    #[device]
    impl State {
        fn at(&self, i: usize) -> f32 {
            self.u[i]
        }
    }

    impl Solver {
        fn advance(&mut self) -> Result<()> {
            each!(|[i]| self.state.u[i] += self.step.1 * self.rate[i]).launch(..)?;
            each!(|[i]| self.rate[i] = -self.state.at(i)).launch(..)
        }
    }

    let (state, rate) = (
        State {
            u: upload(device, &[1.0, 2.0])?,
        },
        upload(device, &[2.0, 4.0])?,
    );
    let mut solver = Solver {
        name: "Euler".to_owned(),
        step: (0.0, 0.5),
        state,
        rate,
    };
    solver.advance()?;
    assert_eq!(solver.rate.to_vec()?, [-2.0, -4.0], "{}", solver.name);
    Ok(())
}

fn each_in_generic_code(device: &Device) -> Result<()> {
    fn scale<T: Number, const N: usize>(by: T, x: &mut ArrayRef<T, N>) -> Result<()> {
        let shape = x.shape();
        each!(|index| x[index] *= by + T::ONE).launch(shape)
    }

    let (mut a, mut b) = (
        upload(device, &[1.5f32])?,
        Array::full(device, [1, 2], 3u8)?,
    );
    scale(1.0, &mut a)?;
    scale(2, &mut b)?;
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![3.0], vec![9, 9]));
    Ok(())
}

fn a_kernel_takes_a_closure(device: &Device) -> Result<()> {
    #[device]
    fn twice<T: Number>(f: impl Fn(T) -> T, v: T) -> T {
        f(f(v))
    }

    #[kernel]
    fn subject<T: Number, G>(item: Item<1>, f: impl Fn(T) -> T, x: &mut Array<T>, g: G)
    where
        G: Fn(usize, T) -> T,
    {
        let [i] = item.index();
        x[i] = g(i, twice(f, x[i])) + [T::ONE].map(f)[0];
    }

    let (table, mut x) = (
        upload(device, &[10.0f32, 20.0])?,
        upload(device, &[1.0f32, 2.0])?,
    );
    let slope = 2.0;
    let line = device_fn!(|v: f32| slope * v);
    subject(line, &mut x, device_fn!(|i, v| v + table[i])).launch(..)?;
    assert_eq!(x.to_vec()?, [16.0, 30.0]);
    subject::<f32>(line, &mut x, device_fn!(|_, v| v.min(100.0))).launch(..)?;
    assert_eq!(x.to_vec()?, [66.0, 102.0]);
    Ok(())
}

fn errors_name_the_captures(device: &Device) -> Result<()> {
    #[kernel]
    fn tabulate(item: Item<1>, f: impl Fn(usize) -> u32, out: &mut Array<u32>) {
        out[item.index()] = f(item.index()[0]);
    }

    let (short, mut out) = ((upload(device, &[1u32])?,), Array::<u32>::zeros(device, 2)?);
    each!(|[i]| out[i] = short.0[i]).launch(..)?; // each
    assert_error(
        device.sync(),
        ErrorKind::Fault,
        &[&marked!("host_closures.rs", "each"), "`short.0`"],
    );
    let read = device_fn!(|i: usize| short.0[i]); // closure
    tabulate(read, &mut out).launch(..)?;
    assert_error(
        device.sync(),
        ErrorKind::Fault,
        &[&marked!("host_closures.rs", "closure"), "`short.0`"],
    );
    Ok(())
}
