//! Reassociates the offsets into arrays outside loops, so that a thread works out its own part once.
//! In a stencil, whose rows are `t1` apart:
//!
//! ```text
//! g0[(t0 - 1) * t1 + t2]      =>  g0[(t0 * t1 + t2) - t1]
//! g0[(t0 + 1) * t1 + t2 + 1]      g0[(t0 * t1 + t2) + t1 + 1]
//! ```
//!
//! All but the constant is summed in 32 bits, so this is only for a variant that is not wide. In a loop,
//! a device's compiler does better by stepping a pointer.

use crate::analysis::formulas::Formulas;
use crate::analysis::polynomial::{Monomial, Polynomials};
use crate::rewrite::{Pass, Rewriter};
use crate::visit::{array_access, count};
use crate::{Access, BinaryOp, Body, Kernel, Memory, Op, Scalar, Stmt, Value};

/// An offset is below 2^31. So with a constant of less than this taken out, and this put in, it neither
/// goes below 0 nor wraps in 32 bits.
const BIAS: i64 = 1 << 12;
/// With fewer accesses to an array there is little to share.
const FEWEST: usize = 4;

/// The `widened` arrays are left alone, since their accesses become a few wide ones.
pub(crate) fn rebase(kernel: &Kernel, widened: &[u32], body: &Body) -> Body {
    let is_busy = |array: u32| {
        let accesses = count(&body.block, |stmt| {
            array_access(stmt).is_some_and(|it| it.0 == array)
        });
        kernel.arrays[array as usize].element.scalar.is_some()
            && !widened.contains(&array)
            && accesses >= FEWEST
    };
    let mut pass = Rebase {
        arrays: (0..kernel.arrays.len() as u32)
            .filter(|it| is_busy(*it))
            .map(Memory::Global)
            .collect(),
        formulas: Formulas::of(body),
        polynomials: Polynomials::of(body),
        is_in_loop: false,
    };
    Rewriter::run(body, &mut pass)
}

struct Rebase<'a> {
    arrays: Vec<Memory>,
    formulas: Formulas<'a>,
    polynomials: Polynomials,
    is_in_loop: bool,
}

impl Rebase<'_> {
    fn access(&self, r: &mut Rewriter<'_>, access: &Access) -> Access {
        let mut polynomial = self.polynomials.get(access.offset);
        let constant = polynomial.terms.remove(&Vec::new()).unwrap_or(0);
        if self.is_in_loop
            || !self.arrays.contains(&access.memory)
            || !(1 - BIAS..BIAS).contains(&constant)
        {
            return r.access(access);
        }
        let is_uniform = |factors: &Monomial| {
            factors
                .iter()
                .all(|it| self.formulas.is_uniform(Value::Temp(*it), 0))
        };
        let [own, uniform] = [(false, 0), (true, BIAS)].map(|(wanted, first)| {
            let terms = polynomial
                .terms
                .iter()
                .filter(|it| is_uniform(it.0) == wanted);
            terms.fold(Value::u32(first as u32), |sum, (factors, coefficient)| {
                let product = super::offsets::product(r, factors);
                r.out.add_scaled(sum, *coefficient, product)
            })
        });
        let sum = r.out.add(own, uniform);
        let sum = r.out.cast(sum, Scalar::Usize);
        Access {
            offset: r.out.with(BinaryOp::Add, sum, constant - BIAS),
            ..access.clone()
        }
    }
}

impl Pass for Rebase<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        match stmt {
            Stmt::Let(temp, Op::Load(access)) => {
                let access = self.access(r, access);
                let value = r.out.load(access);
                r.bind(*temp, value);
            }
            Stmt::Store(access, value) => {
                let access = self.access(r, access);
                r.out.store(access, r.value(*value));
            }
            _ => {
                let outer = self.is_in_loop;
                self.is_in_loop |= matches!(stmt, Stmt::Loop(_));
                r.copy(self, stmt);
                self.is_in_loop = outer;
            }
        }
    }
}
