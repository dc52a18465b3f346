//! The methods of `Item` and `GroupItem`.

use std::rc::Rc;

use wavelaunch_ir::BinaryOp::{Add, Max, Min, Mul, Sub};
use wavelaunch_ir::{Collective, Input, Location, Memory, Scope, SharedArray, Stmt, Value};

use crate::tree::{ArrayHandle, Tree};
use crate::{Flow, Lowering, SUBGROUP, SubgroupOp, Type, faults};

impl Lowering<'_> {
    pub(crate) fn linear(&mut self) -> Value {
        let (index, extents) = (self.past_start(Input::Index), self.past_start(Input::End));
        self.row_major(&index, &extents)
    }

    pub(crate) fn in_range(&mut self) -> Value {
        let (index, end) = (self.axes(Input::Index), self.axes(Input::End));
        self.is_inside(&index, &end)
    }

    pub(crate) fn barrier(&mut self) -> Flow<Tree> {
        let location = self.wait()?;
        self.code.push(Stmt::Barrier(location));
        Ok(Tree::UNIT)
    }

    pub(crate) fn broadcast(&mut self, value: &Tree, from: &[Value]) -> Flow<Tree> {
        let size = self.axes(Input::GroupSize);
        let inside = self.check_index(faults::GROUP, from, &size);
        let from = self.row_major(from, &size);
        let from = self.code.select(inside, from, Value::usize(0));
        self.collective(Collective::Broadcast(from), value)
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

    pub(crate) fn axes(&mut self, input: fn(u8) -> Input) -> Vec<Value> {
        (0..self.rank as u8)
            .map(|axis| self.input(input(axis)))
            .collect()
    }

    pub(crate) fn past_start(&mut self, input: fn(u8) -> Input) -> Vec<Value> {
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

    /// The location of a barrier or collective, which is refused while an element is borrowed. On
    /// the CPU, `f(item, &mut x[i])` borrows a copy of `x[i]` that is stored back after the call. If
    /// `f` waited, other items would not see its writes, and it would not see theirs.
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
    pub(crate) fn collective(&mut self, kind: Collective, value: &Tree) -> Flow<Tree> {
        self.collective_in(Scope::Group, kind, value)
    }

    fn collective_in(&mut self, scope: Scope, kind: Collective, value: &Tree) -> Flow<Tree> {
        let location = self.wait()?;
        Ok(value.map(&mut |scalar| {
            let value = self.widen(scalar);
            let result = self.code.collective_in(scope, kind, value, location);
            match scalar.ty().is_half() {
                true => self.code.cast(result, scalar.ty()),
                false => result,
            }
        }))
    }

    /// `given` is the value, and for a shuffle the item of the subgroup to read it from.
    pub(crate) fn subgroup(&mut self, op: SubgroupOp, size: usize, given: &[Tree]) -> Flow<Tree> {
        if !size.is_power_of_two() || size > Scope::WIDEST_SUBGROUP as usize {
            return self.refuse(format!(
                "a subgroup has 1, 2, 4, 8, 16, 32 or 64 items, not {size}; for any other number, \
                 make it the group's size and use `group_sum` and its kin"
            ));
        }
        let kind = match op {
            SubgroupOp::Sum => Collective::Reduce(Add),
            SubgroupOp::Min => Collective::Reduce(Min),
            SubgroupOp::Max => Collective::Reduce(Max),
            SubgroupOp::PrefixSum => Collective::PrefixSum,
            SubgroupOp::Ballot => Collective::Ballot,
            SubgroupOp::Shuffle => {
                let from = self.scalar(&given[1])?;
                let inside = self.check_index(SUBGROUP, &[from], &[Value::usize(size)]);
                Collective::Broadcast(self.code.select(inside, from, Value::usize(0)))
            }
        };
        self.collective_in(Scope::Subgroup(size as u32), kind, &given[0])
    }
}
