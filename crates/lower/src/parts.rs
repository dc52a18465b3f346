//! Complex numbers and vectors: structs of like numbers, which are indexed or updated part by part.

use wavelaunch_ir::{Access, CompareOp, Op, Value};

use crate::tree::{Element, Place, Storage, Tree};
use crate::{Flow, Lowering, Type};

/// The fields of a vector, of which it has the first two, three or four.
const LANES: [&str; 4] = ["x", "y", "z", "w"];

impl Storage {
    /// Its lanes, if it is a vector.
    pub fn lanes(&self) -> Option<Vec<Self>> {
        let (names, lanes): (Vec<_>, Vec<_>) = self.fields().into_iter().unzip();
        (names.len() >= 2 && LANES.starts_with(&names)).then_some(lanes)
    }
}

impl Lowering<'_> {
    /// One ordinary atomic update of each part of `element`, which gives their old values.
    pub(crate) fn atomic_parts(
        &mut self,
        element: Element,
        guard: Value,
        operand: &Tree,
        update: impl Fn(&mut Self, Access, &[Value]) -> Op,
    ) -> Flow<Tree> {
        let mut updates = Vec::new();
        let parts = Storage::Element(element).fields().into_iter();
        for ((name, part), value) in parts.zip(operand.scalars()) {
            let access = match &part {
                Storage::Element(part) => self.access(part),
                _ => None,
            };
            let Some(access) = access else {
                return self.unsupported("update anything but numbers atomically");
            };
            updates.push((name, access.ty, update(self, access, &[value])));
        }
        self.effects += 1;
        self.guarded(guard, |this| {
            let old = |(name, ty, op)| (name, this.code.op(ty, op).into());
            Ok(Tree::Record(updates.into_iter().map(old).collect()))
        })
    }

    /// `vector[index]`, where `guard` is the vector's and the user spells it as `name`.
    pub(crate) fn lane(
        &mut self,
        (mut lanes, guard): (Vec<Storage>, Value),
        index: &Tree,
        name: &str,
    ) -> Flow<Place> {
        let (index, len) = (self.scalar(index)?, lanes.len());
        let inside = self.check_index(name, &[index], &[Value::usize(len)]);
        let storage = match (index.as_int(), &lanes[0]) {
            // Behind a failed constant check the access is dead code.
            (Some(known), _) => lanes.swap_remove((known as usize).min(len - 1)),
            (None, Storage::Element(first)) => {
                let element = Box::new(first.ty.clone());
                let ty = Type::Array { element, len };
                Storage::Element(
                    Element {
                        ty,
                        ..first.clone()
                    }
                    .nth(index),
                )
            }
            (None, _) => Storage::Chosen { index, lanes },
        };
        let guard = self.all([guard, inside]);
        Ok(Place { storage, guard })
    }

    /// Reads a [`Storage::Chosen`] with selects, so that the vector can stay in registers.
    pub(crate) fn read_lane(&mut self, index: Value, lanes: &[Storage]) -> Flow<Tree> {
        let mut chosen = self.read(&lanes[0])?;
        for (k, lane) in lanes.iter().enumerate().skip(1) {
            let (here, value) = (self.is_lane(index, k), self.read(lane)?);
            chosen = self.select(here, &value, &chosen);
        }
        Ok(chosen)
    }

    /// Writes every lane: the chosen one with `value`, and the others with what they hold.
    pub(crate) fn write_lane(&mut self, index: Value, lanes: &[Storage], value: &Tree) -> Flow<()> {
        for (k, lane) in lanes.iter().enumerate() {
            let (here, old) = (self.is_lane(index, k), self.read(lane)?);
            let new = self.select(here, value, &old);
            self.write(lane, &new, false)?;
        }
        Ok(())
    }

    fn is_lane(&mut self, index: Value, lane: usize) -> Value {
        self.code.compare(CompareOp::Eq, index, Value::usize(lane))
    }
}
