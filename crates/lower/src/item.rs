//! The methods of `Item` and `GroupItem`.

use std::rc::Rc;

use wavelaunch_ir::BinaryOp::{Add, And, Max, Min, Mul, Or, Sub};
use wavelaunch_ir::{Collective, CompareOp, Input, Location, Memory, Op, SharedArray, Stmt, Value};

use crate::tree::{ArrayHandle, Tree};
use crate::{Flow, Lowering, Type, faults};

impl Lowering<'_> {
    pub(crate) fn item_method(&mut self, name: &str, arguments: &[Tree]) -> Flow<Option<Tree>> {
        Ok(Some(match (name, arguments) {
            ("index", []) => Tree::list(self.axes(Input::Index)),
            ("local", []) => Tree::list(self.axes(Input::Local)),
            ("group", []) => Tree::list(self.axes(Input::Group)),
            ("group_size", []) => Tree::list(self.axes(Input::GroupSize)),
            ("group_count", []) => Tree::list(self.axes(Input::GroupCount)),
            ("range", []) => Tree::list(self.past_start(Input::End)),
            ("linear", []) => {
                let (index, extents) = (self.past_start(Input::Index), self.past_start(Input::End));
                self.row_major(&index, &extents).into()
            }
            ("in_range", []) => {
                let axes = self
                    .axes(Input::Index)
                    .into_iter()
                    .zip(self.axes(Input::End));
                let inside: Vec<_> = axes
                    .map(|(i, n)| self.compare(CompareOp::Lt, i, n))
                    .collect();
                self.all(inside).into()
            }
            ("barrier", []) => {
                let location = self.wait()?;
                self.code.push(Stmt::Barrier(location));
                Tree::UNIT
            }
            ("group_sum", [value]) => self.collective(Collective::Reduce(Add), value)?,
            ("group_min", [value]) => self.collective(Collective::Reduce(Min), value)?,
            ("group_max", [value]) => self.collective(Collective::Reduce(Max), value)?,
            ("group_any", [value]) => self.collective(Collective::Reduce(Or), value)?,
            ("group_all", [value]) => self.collective(Collective::Reduce(And), value)?,
            ("group_prefix_sum", [value]) => self.collective(Collective::PrefixSum, value)?,
            ("group_broadcast", [value, from]) => {
                let (from, size) = (from.scalars(), self.axes(Input::GroupSize));
                let inside = self.check_index(faults::GROUP, &from, &size);
                let from = self.row_major(&from, &size);
                let from = self.code.select(inside, from, Value::usize(0));
                self.collective(Collective::Broadcast(from), value)?
            }
            _ => return Ok(None),
        }))
    }

    pub(crate) fn shared_array(
        &mut self,
        name: &str,
        element: &Type,
        shape: Vec<Value>,
    ) -> Flow<Tree> {
        if self.may_be_skipped() {
            return self.refuse(format!(
                "the shared array `{name}` is made inside a loop or branch, or after an early \
                 exit; make it at the top of the kernel and pass it down"
            ));
        }
        let (id, location) = (self.shared.len() as u32, self.location());
        self.shared.push(SharedArray {
            name: name.to_owned(),
            element: element.layout(),
            location,
        });
        self.code.push(Stmt::Shared {
            id,
            shape: shape.clone(),
        });
        let (name, element) = (name.to_owned(), element.clone());
        Ok(Tree::Array(Rc::new(ArrayHandle {
            memory: Memory::Shared(id),
            name,
            shape,
            element,
        })))
    }

    fn axes(&mut self, input: fn(u8) -> Input) -> Vec<Value> {
        (0..self.rank as u8)
            .map(|axis| self.input(input(axis)))
            .collect()
    }

    fn past_start(&mut self, input: fn(u8) -> Input) -> Vec<Value> {
        let axes = self.axes(input).into_iter().zip(self.axes(Input::Start));
        axes.map(|(value, start)| self.code.binary(Sub, value, start))
            .collect()
    }

    fn row_major(&mut self, index: &[Value], shape: &[Value]) -> Value {
        index
            .iter()
            .zip(shape)
            .fold(Value::usize(0), |outer, (index, side)| {
                let scaled = self.code.binary(Mul, outer, *side);
                self.code.binary(Add, scaled, *index)
            })
    }

    /// Where the group waits. The CPU lends a copy of an element, which would miss what other
    /// items wrote before this point, and hide from them what this one did.
    fn wait(&mut self) -> Flow<Location> {
        if self.lent > 0 {
            return self.refuse(
                "the group cannot wait here while an element of a writable array is borrowed; \
                 pass the array and the index instead, or wait in a statement of its own",
            );
        }
        Ok(self.location())
    }

    /// One collective for each scalar of `value`.
    fn collective(&mut self, kind: Collective, value: &Tree) -> Flow<Tree> {
        let location = self.wait()?;
        Ok(value.map(&mut |scalar| {
            let value = self.widen(scalar);
            let result = self.code.op(
                value.ty(),
                Op::Collective {
                    kind,
                    value,
                    location,
                },
            );
            self.code.cast(result, scalar.ty())
        }))
    }
}
