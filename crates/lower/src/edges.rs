//! `get`, `wrapped` and `clamped`.
//!
//! The last two check only the index that they start from. The one that they read is then in range
//! by construction, so a stencil has one check to prove, whatever its offsets.

use wavelaunch_ir::BinaryOp::{Add, Max, Min, Rem, Sub};
use wavelaunch_ir::CompareOp::{Eq, Ge, Gt};
use wavelaunch_ir::{Scalar, UnaryOp, Value};

use crate::tree::{ArrayHandle, Element, Place, Storage, Tree};
use crate::{Flow, Lowering};

/// Beyond the extent of any array in memory, and so small that an index can be added to it.
const FAR: i128 = 1 << 62;

impl Lowering<'_> {
    pub(crate) fn get_element(&mut self, array: &ArrayHandle, index: &Tree) -> Flow<Tree> {
        let index = index.scalars();
        let inside = self.is_inside(&index, &array.shape);
        Ok(Tree::option(inside, self.load_if(inside, array, index)?))
    }

    /// The element that `step` leads to, given the index, offset and extent of each axis.
    pub(crate) fn neighbour(
        &mut self,
        array: &ArrayHandle,
        [index, offset]: [&Tree; 2],
        step: fn(&mut Self, Value, Value, Value) -> Value,
    ) -> Flow<Tree> {
        let index = index.scalars();
        let inside = self.check_index(&array.name, &index, &array.shape);
        let axes = index.into_iter().zip(offset.scalars()).zip(&array.shape);
        let moved = axes.map(|((index, offset), extent)| step(self, index, offset, *extent));
        let moved = moved.collect();
        self.load_if(inside, array, moved)
    }

    /// `(index + offset).rem_euclid(extent)`. A constant step of 1 can only go from end to end.
    pub(crate) fn wrap_index(&mut self, index: Value, offset: Value, extent: Value) -> Value {
        let (zero, one) = (Value::usize(0), Value::usize(1));
        match offset.as_int() {
            Some(0) => index,
            Some(1) => {
                let next = self.code.binary(Add, index, one);
                let is_past = self.code.compare(Eq, next, extent);
                self.code.select(is_past, zero, next)
            }
            Some(-1) => {
                let is_first = self.code.compare(Eq, index, zero);
                let after = self.code.select(is_first, extent, index);
                self.code.binary(Sub, after, one)
            }
            _ => self.wrap_sum(index, offset, extent),
        }
    }

    /// For an offset of up to 2 this depends only on its sum with the index. So once a loop over
    /// offsets is written out, neighbouring items name an element alike, and share its load.
    fn wrap_sum(&mut self, index: Value, offset: Value, extent: Value) -> Value {
        let offset = self.within_a_turn(offset, extent);
        let [index, period] = [index, extent].map(|size| self.code.cast(size, Scalar::Isize));
        let sum = self.code.binary(Add, index, offset);
        let (is_before, is_past) = (self.is_negative(sum), self.code.compare(Ge, sum, period));
        let [raised, lowered] = [Add, Sub].map(|op| self.code.binary(op, sum, period));
        let not_past = self.code.select(is_past, lowered, sum);
        let wrapped = self.code.select(is_before, raised, not_past);
        let wrapped = self.code.cast(wrapped, Scalar::Usize);
        // Only with an extent of 1 can the offset still be more than a turn.
        let has_choice = self.code.compare(Gt, extent, Value::usize(1));
        self.code.select(has_choice, wrapped, Value::usize(0))
    }

    /// `offset`, less enough whole turns to leave at most `extent` or 2. Usually there are none to
    /// take off, and then it does not divide.
    fn within_a_turn(&mut self, offset: Value, extent: Value) -> Value {
        let size = self.distance(offset, Value::zero(offset.ty()));
        let size = self.code.cast(size, Scalar::Usize);
        let is_far = [Value::usize(2), extent].map(|limit| self.code.compare(Gt, size, limit));
        let is_far = self.all(is_far);
        if is_far == Value::bool(false) {
            return offset;
        }
        let (is_back, near) = (self.is_negative(offset), self.code.var(offset.ty()));
        self.code.assign(near, offset);
        self.code.when(is_far, |code| {
            let divisor = code.binary(Max, extent, Value::usize(1));
            let rest = code.binary(Rem, size, divisor);
            let ahead = code.cast(rest, offset.ty());
            let back = code.unary(UnaryOp::Neg, ahead);
            let rest = code.select(is_back, back, ahead);
            code.assign(near, rest);
        });
        self.code.read(near)
    }

    /// `(index + offset).clamp(0, extent - 1)`. A constant offset can pass only one of the ends.
    pub(crate) fn clamp_index(&mut self, index: Value, offset: Value, extent: Value) -> Value {
        let last = self.code.binary(Sub, extent, Value::usize(1));
        let ahead = match offset.as_int() {
            Some(0) => return index,
            Some(offset @ ..0) => {
                let size = Value::int(Scalar::Usize, -offset);
                let raised = self.code.binary(Max, index, size);
                return self.code.binary(Sub, raised, size);
            }
            Some(offset) => self
                .code
                .binary(Add, index, Value::int(Scalar::Usize, offset)),
            None => {
                let offset = self
                    .code
                    .binary(Min, offset, Value::int(Scalar::Isize, FAR));
                let index = self.code.cast(index, Scalar::Isize);
                let sum = self.code.binary(Add, index, offset);
                let raised = self.code.binary(Max, sum, Value::zero(Scalar::Isize));
                self.code.cast(raised, Scalar::Usize)
            }
        };
        self.code.binary(Min, ahead, last)
    }

    /// An element that is in range if `guard` holds, and otherwise zeros.
    fn load_if(&mut self, guard: Value, array: &ArrayHandle, index: Vec<Value>) -> Flow<Tree> {
        self.check_enum_access(array, &index)?;
        let storage = Storage::Element(Element {
            memory: array.memory,
            index,
            ty: array.element.clone(),
            offset: 0,
            steps: Vec::new(),
        });
        self.load(&Place { storage, guard })
    }
}
