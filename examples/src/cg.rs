//! Conjugate gradients, for a sparse matrix that is symmetric and positive definite.
//!
//! A step is three kernels. Its two sums stay on the device, where the next kernels read them.

use wavelaunch::Result;
use wavelaunch::prelude::*;

/// A matrix in compressed rows: those of row `i` are the entries from `starts[i]` to `starts[i + 1]`.
#[derive(Arg)]
pub struct Csr<T: Float> {
    /// Where each row starts, and then where the last ends.
    pub starts: Array<u32>,
    /// Each entry's column.
    pub columns: Array<u32>,
    /// Each entry's value.
    pub values: Array<T>,
}

impl<T: Float> Csr<T> {
    /// Minus the five-point Laplacian on a square of `side` by `side` points, with zeros around it.
    pub fn laplacian(device: &Device, side: usize) -> Result<Self> {
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in 0..side * side {
            let (i, j) = (row / side, row % side);
            let entries = [
                (i > 0).then(|| (row - side, -1.0)),
                (j > 0).then(|| (row - 1, -1.0)),
                Some((row, 4.0)),
                (j + 1 < side).then_some((row + 1, -1.0)),
                (i + 1 < side).then_some((row + side, -1.0)),
            ];
            for (column, value) in entries.into_iter().flatten() {
                columns.push(column as u32);
                values.push(T::of(value));
            }
            starts.push(columns.len() as u32);
        }
        Ok(Self {
            starts: Array::from_slice(device, starts.len(), &starts)?,
            columns: Array::from_slice(device, columns.len(), &columns)?,
            values: Array::from_slice(device, values.len(), &values)?,
        })
    }
}

/// Sets `ap` to `a p`, and gives the terms of `p . ap`.
#[kernel]
fn multiply<T: Float>(item: Item<1>, a: &Csr<T>, p: &Array<T>, ap: &mut Array<T>) -> T {
    let [i] = item.index();
    let mut sum = T::ZERO;
    for k in a.starts[i] as usize..a.starts[i + 1] as usize {
        sum += a.values[k] * p[a.columns[k] as usize];
    }
    ap[i] = sum;
    p[i] * sum
}

/// Once the residual is exactly zero, so is each divisor, and further steps must change nothing.
#[device]
fn ratio<T: Float>(above: T, below: T) -> T {
    if below == T::ZERO {
        T::ZERO
    } else {
        above / below
    }
}

/// Solves `a x = b`, starting from zero.
pub struct Solver<T: Float> {
    /// The solution so far.
    pub x: Array<T>,
    /// The residual, the direction, and `a` times that.
    r: Array<T>,
    p: Array<T>,
    ap: Array<T>,
    /// One element each: `r . r`, that of the step before, and `p . ap`.
    rr: Array<T>,
    last_rr: Array<T>,
    pap: Array<T>,
}

impl<T: Float> Solver<T> {
    /// Before the first step.
    pub fn new(b: &ArrayRef<T>) -> Result<Self> {
        let number = || Array::zeros(b.device(), 1);
        let mut rr = number()?;
        each!(|[i]| b[i] * b[i]).sum_into(b.len(), &mut rr)?;
        Ok(Self {
            x: Array::zeros_like(b)?,
            r: b.try_clone()?,
            p: b.try_clone()?,
            ap: Array::zeros_like(b)?,
            rr,
            last_rr: number()?,
            pap: number()?,
        })
    }

    /// Queues one step.
    pub fn step(&mut self, a: &Csr<T>) -> Result<()> {
        std::mem::swap(&mut self.rr, &mut self.last_rr);
        let Self {
            x,
            r,
            p,
            ap,
            rr,
            last_rr,
            pap,
        } = self;
        let n = x.len();
        multiply(a, p, ap).sum_into(n, pap)?;
        each!(|[i]| {
            let alpha = ratio(last_rr[0], pap[0]);
            x[i] += alpha * p[i];
            r[i] -= alpha * ap[i];
            r[i] * r[i]
        })
        .sum_into(n, rr)?;
        each!(|[i]| p[i] = r[i] + ratio(rr[0], last_rr[0]) * p[i]).launch(n)
    }

    /// The length of `b - a x`. This is the one call that waits for the device.
    pub fn residual(&self) -> Result<T> {
        Ok(self.rr.read(0)?.sqrt())
    }
}
