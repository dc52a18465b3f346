//! Closures in a kernel, and functions as values.

use crate::as_rust::{as_rust, note};
use crate::check::*;

cases!("closures":
    captures,
    parameters_of_functions,
    functions_as_values,
    closures_use_arrays,
    a_helper_that_waits_takes_a_closure[Group(4)],
    a_fault_names_the_line_in_the_closure,
    what_cannot_be_chosen_at_run_time,
);

fn captures(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| {
            let at = |k| a[k % 8];
            at(n) + at(at(m) as usize)
        },
        {
            let mut count = 0;
            let mut next = || {
                count += 2;
                count
            };
            next();
            next() + count
        },
        {
            let mut base = a[0];
            let get = move || base;
            base += 1;
            get() * 10 + base
        },
        // A copy of a `move` closure has its own state.
        {
            let mut count = a[1];
            let mut first = move || {
                count += 1;
                count
            };
            first();
            let mut second = first;
            first() * 1000 + first() * 100 + second() * 10 + count
        },
        {
            let first = |v: u32| -> u32 {
                if v > 3 {
                    return 0;
                }
                note(&mut log, v)
            };
            {
                first
            };
            1
        },
        {
            let mut find = |v| {
                for k in 0..n {
                    if a[k] == v {
                        return k as u32;
                    }
                    note(&mut log, v);
                }
                9
            };
            find(2) + find(3)
        },
        {
            let (v, k) = (a[0], 2);
            let inner = |v: u32| {
                let twice = |k: u32| k * v;
                twice(k + 1)
            };
            inner(v + 1)
        },
        {
            let adder = |k: u32| move |v: u32| v + k;
            let add = adder(a[2]);
            add(1) + add(2)
        },
        {
            let half = |k: usize| Some(a[k.checked_sub(1)?] / 2);
            half(n).unwrap_or(7)
        },
        {
            let mut b = a;
            let mut bump = |k: usize, by: u32| b[k % 8] += by;
            bump(n, 1);
            bump(m, 2);
            b[n % 8]
        },
        {
            let bump = |v: &mut u32| *v += 3;
            let mut b = a;
            bump(&mut b[n % 8]);
            b.iter().sum()
        },
    )
}

#[device]
fn twice(f: impl Fn(u32) -> u32, v: u32) -> u32 {
    f(f(v))
}

#[device]
fn repeat<const N: usize>(mut body: impl FnMut(usize)) {
    for k in 0..N {
        body(k);
    }
}

#[device]
fn best<T: Number, F>(all: &[T], score: &F) -> T
where
    F: Fn(&T) -> T,
{
    all.iter().map(score).fold(T::MIN, T::max)
}

#[device]
fn passed_on(f: &mut impl FnMut(usize), g: &dyn Fn(u32) -> u32) -> u32 {
    repeat::<2>(&mut *f);
    repeat::<1>(f);
    twice(g, 1)
}

#[derive(Clone, Copy, Element)]
struct Pair<T>(T, T);

#[device]
impl<T: Number> Pair<T> {
    /// It has a built-in's name.
    fn map<U: Number>(self, mut change: impl FnMut(T) -> U) -> Pair<U> {
        Pair(change(self.0), change(self.1))
    }

    fn total(self) -> T {
        self.0 + self.1
    }
}

#[device]
trait Visit {
    fn visit(&self, each: impl FnMut(u32));

    fn count_if(&self, test: impl Fn(u32) -> bool) -> u32 {
        let mut count = 0;
        self.visit(|v| count += u32::from(test(v)));
        count
    }
}

#[device]
impl Visit for Pair<u32> {
    fn visit(&self, mut each: impl FnMut(u32)) {
        each(self.0);
        each(self.1);
    }
}

fn parameters_of_functions(device: &Device) -> Result<()> {
    #[device]
    fn large<V: Visit>(all: &V, least: u32) -> u32 {
        all.count_if(|v| v >= least)
    }

    as_rust!(
        device,
        |n, m, a, log| twice(|v| v * 2 + a[0], n as u32),
        {
            let add = |v| v + m as u32;
            twice(add, 1) + twice(&add, 2)
        },
        {
            repeat::<3>(|k| {
                note(&mut log, a[k]);
            });
            note(&mut log, 1)
        },
        best(&a[..n], &|v: &u32| v % 4 + 1),
        passed_on(
            &mut |k| {
                note(&mut log, a[k]);
            },
            &|v| v + a[3]
        ),
        Pair(a[0], a[1])
            .map(|v| note(&mut log, v) as f32 * 0.5)
            .total() as u32,
        large(&Pair(a[0], a[1]), m as u32),
    )
}

fn functions_as_values(device: &Device) -> Result<()> {
    #[device]
    fn triple(v: u32) -> u32 {
        3 * v
    }

    #[device]
    fn read(v: &u32) -> u32 {
        *v + 1
    }

    #[device]
    fn combine(op: impl Fn(u32, u32) -> u32, all: [u32; 8]) -> u32 {
        all.into_iter().fold(3, op)
    }

    #[allow(non_upper_case_globals)]
    const seven: u32 = 7;

    as_rust!(
        device,
        |n, m, a, log| a.into_iter().map(triple).fold(0, u32::max),
        twice(triple, seven) + twice(u32::count_ones, a[0]),
        combine(u32::min, a) + combine(std::cmp::max, a),
        best(&a, &read),
        {
            let f = triple;
            let g = u32::abs_diff;
            g(f(a[1]), 4)
        },
        [Pair(a[0], 1), Pair(2, 3)].map(Pair::total)[1],
        a.map(Some)[2].unwrap_or(0),
        {
            fn square(v: u32) -> u32 {
                v * v
            }
            square(a[0]) + twice(square, 2)
        },
    )
}

fn closures_use_arrays(device: &Device) -> Result<()> {
    #[kernel]
    fn subject(item: Item<1>, x: &Array<u32>, y: &mut Array<u32, 2>, count: &mut Array<u32>) {
        let [i] = item.index();
        let near = |k: usize| x[(i + k) % x.len()];
        let mut put = |k: usize| {
            y[[i, k]] += near(k);
            count.atomic_add(0, 1);
        };
        put(0);
        repeat::<2>(put);
        y[[i, 2]] = y[[i, 0]] + y[[i, 1]];
    }

    let (mut y, mut count) = (Array::zeros(device, [3, 3])?, Array::zeros(device, 1)?);
    subject(&upload(device, &[1, 10, 100])?, &mut y, &mut count).launch(3)?;
    assert_eq!(y.to_vec()?, [2, 10, 12, 20, 100, 120, 200, 1, 201]);
    assert_eq!(count.to_vec()?, [9]);
    Ok(())
}

fn a_helper_that_waits_takes_a_closure(device: &Device) -> Result<()> {
    #[device]
    fn total(item: GroupItem<1>, part: impl Fn(usize) -> u32) -> u32 {
        item.group_sum(part(item.index()[0]))
    }

    #[kernel(group_size = [4])]
    fn subject(item: GroupItem<1>, x: &Array<u32>, out: &mut Array<u32>) {
        out[item.index()] = total(item, |k| 2 * x[k]);
    }

    let mut out = Array::zeros(device, 8)?;
    subject(&upload(device, &counting(8))?, &mut out).launch(..)?;
    assert_eq!(out.to_vec()?, [12, 12, 12, 12, 44, 44, 44, 44]);
    Ok(())
}

fn a_fault_names_the_line_in_the_closure(device: &Device) -> Result<()> {
    #[kernel]
    fn subject(item: Item<1>, x: &mut Array<u32>) {
        let [i] = item.index();
        let share = |v| 12 / v; // divides
        x[i] = twice(share, x[i]);
    }

    subject(&mut upload(device, &[3, 13])?).launch(..)?;
    let parts = [&marked!("closures.rs", "divides"), "divide by zero", "[1]"];
    assert_error(device.sync(), ErrorKind::Fault, &parts);
    Ok(())
}

fn what_cannot_be_chosen_at_run_time(device: &Device) -> Result<()> {
    #[kernel]
    fn subject(item: Item<1>, x: &Array<u32>, y: &Array<u32>, out: &mut Array<u32>) {
        let chosen = if out[item.index()] > 0 { x } else { y };
        out[item.index()] = chosen[0];
    }

    let x = Array::zeros(device, 1)?;
    let launched = subject(&x, &x, &mut Array::zeros(device, 1)?).launch(..);
    assert_refused(launched, &["cannot choose at run time"]);
    Ok(())
}
