//! Index analysis: writes each integer as a polynomial in the values that it cannot look into.
//!
//! ```text
//! t0: usize = index(0)
//! t1: usize = shape(g0, 1)
//! t2: usize = t0 - 1
//! t3: usize = t2 * t1    // t0 t1 - t1
//! t4: usize = t3 / 3     // t4: a quotient is not looked into
//! ```
//!
//! Unlike a [stride](super::stride), it is exact, so safety may rest on it. Integers wrap, and so it
//! holds modulo 2^64, or modulo 2^32 if the value passed through 32 bits.

use std::collections::{BTreeMap, HashMap};

use crate::{BinaryOp, Body, Op, Stmt, Temp, UnaryOp, Value};

/// Larger polynomials are no index that a transform could use.
const MOST_TERMS: usize = 24;
const MOST_FACTORS: usize = 3;

/// A product of temporaries, in rising order. The empty one is 1.
pub(crate) type Monomial = Vec<Temp>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Polynomial {
    /// No coefficient is 0.
    pub terms: BTreeMap<Monomial, i64>,
    /// Whether only its low 32 bits are sure to be those of the value.
    pub is_narrow: bool,
}

impl Polynomial {
    fn term(monomial: Monomial, coefficient: i64) -> Self {
        let mut term = Self::default();
        term.add_term(monomial, coefficient);
        term
    }

    pub fn add_term(&mut self, monomial: Monomial, coefficient: i64) {
        match coefficient.wrapping_add(self.terms.remove(&monomial).unwrap_or(0)) {
            0 => None,
            sum => self.terms.insert(monomial, sum),
        };
    }

    /// `self + factor * other`
    fn plus(mut self, factor: i64, other: &Self) -> Self {
        for (monomial, coefficient) in &other.terms {
            self.add_term(monomial.clone(), coefficient.wrapping_mul(factor));
        }
        self.is_narrow |= other.is_narrow;
        self
    }

    fn times(&self, other: &Self) -> Self {
        let mut product = Self {
            terms: BTreeMap::new(),
            is_narrow: self.is_narrow || other.is_narrow,
        };
        for (left, a) in &self.terms {
            for (right, b) in &other.terms {
                let mut monomial = [&left[..], right].concat();
                monomial.sort_unstable();
                product.add_term(monomial, a.wrapping_mul(*b));
            }
        }
        product
    }

    /// Its term with no temporary.
    pub fn constant(&self) -> i64 {
        self.terms.get(&Vec::new()).copied().unwrap_or(0)
    }
}

/// The polynomials of one body's integers.
pub(crate) struct Polynomials(Vec<Option<Polynomial>>);

impl Polynomials {
    pub fn of(body: &Body) -> Self {
        let mut all = Self(vec![None; body.temps as usize]);
        // Two branches may each ask for one input. The first asking stands for both.
        let mut inputs = HashMap::new();
        body.walk(|stmt| match stmt {
            Stmt::Let(temp, Op::Input(input)) => {
                let first = *inputs.entry(*input).or_insert(*temp);
                all.0[temp.id as usize] = Some(all.get(Value::Temp(first)));
            }
            Stmt::Let(temp, op) if temp.ty.is_int() && temp.ty.size() >= 4 => {
                all.0[temp.id as usize] = all.evaluate(*temp, op);
            }
            _ => {}
        });
        all
    }

    pub fn get(&self, value: Value) -> Polynomial {
        let mut polynomial = match value {
            Value::Constant(it) if it.ty.size() == 4 => {
                Polynomial::term(Vec::new(), (it.bits as i32).into())
            }
            Value::Constant(it) => Polynomial::term(Vec::new(), it.as_int() as i64),
            Value::Temp(temp) => (self.0[temp.id as usize].clone())
                .unwrap_or_else(|| Polynomial::term(vec![temp], 1)),
        };
        polynomial.is_narrow |= value.ty().size() == 4;
        polynomial
    }

    /// `a - b`, if that is a constant.
    pub fn distance(&self, a: Value, b: Value) -> Option<i32> {
        let difference = self.get(a).plus(-1, &self.get(b));
        let is_constant = difference.terms.keys().all(Vec::is_empty);
        is_constant.then(|| difference.constant().try_into().ok())?
    }

    /// Whether two values are sure to be equal.
    pub fn are_equal(&self, a: Value, b: Value) -> bool {
        a == b || (self.get(a) == self.get(b) && !self.get(a).is_narrow)
    }

    fn evaluate(&self, temp: Temp, op: &Op) -> Option<Polynomial> {
        let mut result = match *op {
            Op::Within { value, .. } => self.get(value),
            Op::Cast(a) | Op::Bitcast(a) if a.ty().is_int() && a.ty().size() >= 4 => self.get(a),
            Op::Unary(UnaryOp::Neg, a) => Polynomial::default().plus(-1, &self.get(a)),
            Op::Binary(BinaryOp::Add, a, b) => self.get(a).plus(1, &self.get(b)),
            Op::Binary(BinaryOp::Sub, a, b) => self.get(a).plus(-1, &self.get(b)),
            Op::Binary(BinaryOp::Mul, a, b) => self.get(a).times(&self.get(b)),
            Op::Binary(BinaryOp::Shl, a, b) => {
                let by = b.as_int().filter(|by| (0..31).contains(by))?;
                Polynomial::default().plus(1 << by, &self.get(a))
            }
            _ => return None,
        };
        result.is_narrow |= temp.ty.size() == 4;
        let is_small = result.terms.len() <= MOST_TERMS
            && (result.terms.keys()).all(|monomial| monomial.len() <= MOST_FACTORS);
        is_small.then_some(result)
    }
}
