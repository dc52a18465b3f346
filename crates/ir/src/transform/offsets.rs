//! Writes each offset into a transform's shared memory as a sum of terms and then a constant, and loads
//! each place once between two branches or stores.
//!
//! ```text
//! t2: u32 = (t0 + 1) * 8    =>  t2: u32 = t0 * 8
//! t3: f32 = s0[t2]              t3: f32 = s0[t2 + 8]
//! t4: f32 = s0[t0 * 8 + 8]
//! ```
//!
//! A thread's items thus share the loads in which they overlap, as the taps of a filter do.

use std::collections::HashMap;

use crate::analysis::polynomial::Polynomials;
use crate::rewrite::{Pass, Rewriter};
use crate::{Access, BinaryOp, Body, Memory, Op, Scalar, Stmt, Temp, Value};

pub(crate) fn share_offsets(body: &Body) -> Body {
    let mut pass = Offsets {
        polynomials: Polynomials::of(body),
        loaded: HashMap::new(),
    };
    Rewriter::run(body, &mut pass)
}

/// The product of temporaries that are in scope, as a `U32`.
pub(super) fn product(r: &mut Rewriter<'_>, factors: &[Temp]) -> Value {
    factors.iter().fold(Value::u32(1), |product, temp| {
        let factor = r.out.cast(r.value(Value::Temp(*temp)), Scalar::U32);
        r.out.mul(product, factor)
    })
}

struct Offsets {
    polynomials: Polynomials,
    loaded: HashMap<Access, Value>,
}

impl Offsets {
    fn plain(&self, r: &mut Rewriter<'_>, access: &Access) -> Access {
        let (polynomial, mut sum) = (self.polynomials.get(access.offset), Value::u32(0));
        for (factors, coefficient) in polynomial.terms.iter().filter(|it| !it.0.is_empty()) {
            let product = product(r, factors);
            sum = r.out.add_scaled(sum, *coefficient, product);
        }
        // No block is this large, so a greater constant is there to cancel the sum.
        let apart = Some(polynomial.constant() as i32).filter(|it| it.unsigned_abs() < 1 << 24);
        let apart = apart.unwrap_or(0);
        let sum = r
            .out
            .with(BinaryOp::Add, sum, (polynomial.constant() as i32) - apart);
        // A compiler folds the constant into the instruction only if adding it cannot wrap in 32 bits.
        // The sum alone may be negative.
        let sum = r.out.cast(sum, Scalar::I32);
        let sum = r.out.cast(sum, Scalar::Usize);
        Access {
            offset: r.out.with(BinaryOp::Add, sum, apart),
            ..access.clone()
        }
    }
}

impl Pass for Offsets {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let is_shared = |access: &Access| matches!(access.memory, Memory::Shared(_));
        match stmt {
            Stmt::Let(temp, Op::Load(access)) if is_shared(access) => {
                let access = self.plain(r, access);
                let known = self.loaded.entry(access);
                let value = *known.or_insert_with_key(|access| r.out.load(access.clone()));
                r.bind(*temp, value);
            }
            Stmt::Store(access, value) if is_shared(access) => {
                let access = self.plain(r, access);
                self.loaded.retain(|it, _| it.memory != access.memory);
                r.out.store(access, r.value(*value));
            }
            Stmt::Assign(..) => r.copy(self, stmt),
            Stmt::Let(_, op) if !op.has_effect() => r.copy(self, stmt),
            _ => {
                r.copy_with(stmt, |r, block| {
                    self.loaded.clear();
                    r.inline(self, block);
                });
                self.loaded.clear();
            }
        }
    }
}
