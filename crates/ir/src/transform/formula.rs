//! Writes a [formula](crate::analysis::formulas) again, in another place or for another item.

use std::collections::HashMap;

use crate::analysis::formulas::Formulas;
use crate::analysis::polynomial::Polynomial;
use crate::rewrite::Rewriter;
use crate::visit::map_operands;
use crate::{Input, Op, Scalar, Temp, Value};

impl Formulas<'_> {
    /// The value of a formula whose counters are in scope.
    pub fn write(&self, r: &mut Rewriter<'_>, value: Value) -> Value {
        self.write_for(r, value, &[])
    }

    /// The same for the item at `index`, unless that is empty.
    pub fn write_for(&self, r: &mut Rewriter<'_>, value: Value, index: &[Value]) -> Value {
        self.write_once(r, value, index, &mut HashMap::new())
    }

    /// A product of formulas, in `ty`.
    pub fn product(&self, r: &mut Rewriter<'_>, factors: &[Temp], ty: Scalar) -> Value {
        factors.iter().fold(Value::int(ty, 1), |product, temp| {
            let factor = self.write(r, Value::Temp(*temp));
            let factor = r.out.cast(factor, ty);
            r.out.mul(product, factor)
        })
    }

    /// A polynomial in formulas, in `ty`.
    pub fn sum(&self, r: &mut Rewriter<'_>, polynomial: &Polynomial, ty: Scalar) -> Value {
        (polynomial.terms.iter()).fold(Value::zero(ty), |sum, (factors, coefficient)| {
            let product = self.product(r, factors, ty);
            r.out.add_scaled(sum, *coefficient, product)
        })
    }

    fn write_once(
        &self,
        r: &mut Rewriter<'_>,
        value: Value,
        index: &[Value],
        written: &mut HashMap<Value, Value>,
    ) -> Value {
        let mut op = match self.definitions.get(value) {
            _ if let Some(new) = written.get(&value) => return *new,
            None => return r.value(value),
            Some(Op::Input(Input::Index(axis))) if !index.is_empty() => {
                return index[*axis as usize];
            }
            // Its promise may hold only where it stood.
            Some(Op::Within { value, .. }) => return self.write_once(r, *value, index, written),
            Some(op) => op.clone(),
        };
        map_operands(&mut op, |it| self.write_once(r, it, index, written));
        let new = r.out.op(value.ty(), op);
        written.insert(value, new);
        new
    }
}
