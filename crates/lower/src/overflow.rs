//! Makes an overflow in `+`, `-` or `*` a fault, as it is in a debug build of plain Rust.

use wavelaunch_ir::BinaryOp::{self, Add, Mul, Or, Shr, Sub};
use wavelaunch_ir::{CompareOp, Constant, Format, Scalar, SiteKind, UnaryOp, Value};

use crate::tree::{Place, Storage, Tree};
use crate::{Builtin, Flow, Hole, Lowering};

/// What an integer operator does with a result that its type cannot hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overflow {
    /// As on every device but `check`.
    #[default]
    Wraps,
    /// The item faults. `wrapping_add` and its kin still wrap.
    Faults,
}

const OPERATORS: [(BinaryOp, &str, char); 3] = [
    (Add, "add", '+'),
    (Sub, "subtract", '-'),
    (Mul, "multiply", '*'),
];

const INTEGERS: [Scalar; 10] = {
    use Scalar::{I8, I16, I32, I64, Isize, U8, U16, U32, U64, Usize};
    [U8, U16, U32, U64, Usize, I8, I16, I32, I64, Isize]
};

/// The values are the places of the operator and of the type in those lists, and then the operands.
fn text(values: &[u64]) -> String {
    let ((op, verb, symbol), ty) = (OPERATORS[values[0] as usize], INTEGERS[values[1] as usize]);
    let [a, b] = [values[2], values[3]].map(|bits| Constant { ty, bits }.as_int());
    let method = format!("wrapping_{op:?}").to_lowercase();
    format!(
        "attempt to {verb} with overflow: {a} {symbol} {b} does not fit in `{ty}`; other devices wrap it \
         round, and if that is meant, write `{method}`"
    )
}

impl<'a> Lowering<'a> {
    /// Makes a call that was written as an operator. `wrapping_add` is the same built-in as `+`, so only
    /// the spelling tells them apart. Derived built-ins wrap, unless they are themselves such a call.
    pub(crate) fn apply_operator(
        &mut self,
        function: &'a Hole,
        arguments: Vec<Tree>,
    ) -> Flow<Tree> {
        if self.overflow == Overflow::Wraps || (self.frame().is_builtin && !self.in_operator) {
            return self.apply(function, arguments);
        }
        self.check_operator(function, &arguments)?;
        let outer = std::mem::replace(&mut self.in_operator, matches!(function, Hole::Derived(..)));
        let result = self.apply(function, arguments);
        self.in_operator = outer;
        result
    }

    fn check_operator(&mut self, function: &Hole, arguments: &[Tree]) -> Flow<()> {
        let (op, ty) = match function {
            Hole::Builtin(Builtin::Binary(op) | Builtin::Assign(op), _) => (*op, None),
            Hole::Builtin(Builtin::Unary(UnaryOp::Neg), result) => (Sub, result.layout().scalar),
            _ => return Ok(()),
        };
        let Some(operator) = OPERATORS.iter().position(|it| it.0 == op) else {
            return Ok(());
        };
        let mut operands = Vec::from_iter(ty.map(Value::zero));
        for argument in arguments {
            let place = Place::from(Storage::Fixed(argument.clone())).followed();
            operands.extend(self.load(&place)?.scalars());
        }
        if let [a, b] = operands[..]
            && let Some(ty) = INTEGERS.iter().position(|ty| *ty == a.ty())
        {
            let fits = self.fits(op, a, b);
            let details = vec![Value::usize(operator), Value::usize(ty), a, b];
            self.check(fits, SiteKind::Panic(Format(text)), details);
        }
        Ok(())
    }

    fn fits(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let wrapped = match op {
            Add => self.overflowing(op, CompareOp::Lt, a, b).scalars()[1],
            Sub => self.overflowing(op, CompareOp::Gt, a, b).scalars()[1],
            // The exact test divides, so it is left out for numbers of less than half the width.
            _ => {
                let (ty, wrapped) = (a.ty().unsigned(), self.code.var(Scalar::Bool));
                let both = self.code.binary(Or, a, b);
                let both = self.code.cast(both, ty);
                let high = self
                    .code
                    .binary(Shr, both, Value::int(ty, (ty.bits() / 2 - 1).into()));
                let is_large = self.code.compare(CompareOp::Ne, high, Value::zero(ty));
                self.code.assign(wrapped, Value::bool(false));
                self.code.open();
                let exactly = self.overflowing_mul(a, b).scalars()[1];
                self.code.assign(wrapped, exactly);
                let then = self.code.close();
                self.code.branch(is_large, then, Vec::new());
                self.code.read(wrapped)
            }
        };
        self.code.unary(UnaryOp::Not, wrapped)
    }
}
