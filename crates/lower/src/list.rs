//! Fixed arrays, slices of them, and the rows and slices of an `Array`.

use std::rc::Rc;

use wavelaunch_ir::BinaryOp::{Add, Div, Max, Min, Mul, Rem, Sub};
use wavelaunch_ir::{CompareOp, Value};

use crate::syntax::Range;
use crate::tree::iter::{Counted, Iter};
use crate::tree::{Place, Span, Storage, Tree};
use crate::{Flow, Hole, ListMethod, Lowering, Stop, Type, faults};

/// A longer array is made with a loop.
const LONGEST_UNROLLED: usize = 32;

impl<'a> Lowering<'a> {
    /// All the elements of what `list` is, or refers to.
    pub(crate) fn span(&mut self, list: Place) -> Flow<Span> {
        let (Place { storage, guard }, zero) = (list.followed(), Value::usize(0));
        let (storage, start, end) = match storage {
            Storage::Slice { whole, start, end } => (*whole, start, end),
            Storage::Fixed(Tree::Array(array)) => {
                let multiply = |len, side: &Value| self.code.binary(Mul, len, *side);
                let (len, outer) = (
                    array.shape.iter().fold(Value::usize(1), multiply),
                    Vec::new(),
                );
                (Storage::Row { array, outer }, zero, len)
            }
            Storage::Fixed(Tree::List(all)) => {
                let len = Value::usize(all.len());
                (self.hold(Tree::List(all), false)?.storage, zero, len)
            }
            _ if let Some(len) = storage.len() => (storage, zero, Value::usize(len)),
            _ => return self.unsupported("use this as a list"),
        };
        let whole = Place { storage, guard };
        Ok(Span { whole, start, end })
    }

    /// `base[range]`. After a fault it is empty.
    pub(crate) fn slice(&mut self, base: Place, range: Range, line: u32) -> Flow<Place> {
        let span = self.span(base)?;
        let len = self.code.binary(Sub, span.end, span.start);
        let mut bound =
            |given, default| Option::map_or(given, Ok(default), |end| self.eval_scalar(end));
        let (from, mut to) = (bound(range.start, Value::usize(0))?, bound(range.end, len)?);
        self.frame().line = line;
        let below = if range.inclusive {
            CompareOp::Lt
        } else {
            CompareOp::Le
        };
        let ends_inside = self.code.compare(below, to, len);
        to = self
            .code
            .binary(Add, to, Value::usize(range.inclusive.into()));
        let runs_forwards = self.code.compare(CompareOp::Le, from, to);
        let is_inside = self.all([ends_inside, runs_forwards]);
        let is_inside = self.require(is_inside, faults::SLICE);
        let to = self.code.select(is_inside, to, from);
        let [start, end] = [from, to].map(|offset| self.code.binary(Add, span.start, offset));
        Ok(Span { start, end, ..span }.into_place())
    }

    /// An element of a row or a slice.
    pub(crate) fn index_slice(&mut self, list: Place, index: Value, name: &str) -> Flow<Place> {
        if let Storage::Row { array, outer } = list.storage {
            let (mut inner, mut rest) = (Vec::new(), index);
            for side in array.shape[outer.len() + 1..].iter().rev() {
                let side = self.code.binary(Max, *side, Value::usize(1));
                inner.insert(0, self.code.binary(Rem, rest, side));
                rest = self.code.binary(Div, rest, side);
            }
            let index = Tree::list([outer, vec![rest], inner].concat());
            let mut element =
                self.index(Storage::Fixed(Tree::Array(array)).into(), &index, name)?;
            element.guard = self.all([list.guard, element.guard]);
            return Ok(element);
        }
        let Span {
            mut whole,
            start,
            end,
        } = self.span(list)?;
        let len = self.code.binary(Sub, end, start);
        let is_inside = self.check_index(name, &[index], &[len]);
        whole.guard = self.all([whole.guard, is_inside]);
        let index = self.code.binary(Add, start, index);
        self.index(whole, &index.into(), name)
    }

    pub(crate) fn list_method(
        &mut self,
        method: ListMethod,
        given: Vec<Tree>,
        holes: &'a [Hole],
    ) -> Flow<Tree> {
        use ListMethod as M;
        let receiver = Place::from(Storage::Fixed(given[0].clone()));
        match (method, holes) {
            (M::FromFn, [Hole::Type(ty @ Type::Array { len, .. })]) => {
                self.check_size(
                    "a fixed array",
                    ty,
                    "give each item a row of an `Array` instead",
                )?;
                return self.make_list(*len, |this, index| {
                    this.invoke(&given[0], vec![index.into()])
                });
            }
            (M::Reading | M::Changing, [Hole::Function(body)]) => {
                return self.inline(body, given, true);
            }
            (M::Len | M::IsEmpty, _) if let Some(len) = self.len_of_range(&given[0])? => {
                return Ok(self.len_or_is_empty(method, len));
            }
            (M::Map, _) => {
                let len = given[0].parts().len();
                let list = self.hold(given[0].clone(), false)?.storage;
                return self.make_list(len, |this, index| {
                    let element = this.nth(&list, index)?;
                    let element = this.read(&element)?;
                    this.invoke(&given[1], vec![element])
                });
            }
            (M::Row, _) if let Tree::Array(array) = self.target(given[0].clone())? => {
                let (outer, end) = (given[1].scalars(), array.shape[array.shape.len() - 1]);
                self.check_index(&array.name, &outer, &array.shape[..outer.len()]);
                let (whole, start) = (Storage::Row { array, outer }.into(), Value::usize(0));
                return Ok(Tree::reference(
                    Span { whole, start, end }.into_place(),
                    false,
                ));
            }
            (M::RangeContains, _) => return self.range_contains(&given[0], &given[1]),
            _ => {}
        }

        let span = self.span(receiver)?;
        let len = self.code.binary(Sub, span.end, span.start);
        let source = match method {
            M::Len | M::IsEmpty => return Ok(self.len_or_is_empty(method, len)),
            M::GetMut => {
                let index = self.scalar(&given[1])?;
                let is_inside = self.code.compare(CompareOp::Lt, index, len);
                let index = self.code.binary(Add, span.start, index);
                let element = self.element_if(is_inside, &span, index)?;
                return Ok(Tree::option(is_inside, Tree::reference(element, true)));
            }
            M::SplitFirst | M::SplitLast => {
                let is_first = usize::from(method == M::SplitFirst);
                let (has_one, ends) =
                    self.outer_elements(span.clone().into_place(), is_first, Some(1 - is_first))?;
                let taken = self.code.binary(Min, len, Value::usize(1));
                let rest = match method {
                    M::SplitFirst => Span {
                        start: self.code.binary(Add, span.start, taken),
                        ..span
                    },
                    _ => Span {
                        end: self.code.binary(Sub, span.end, taken),
                        ..span
                    },
                };
                let both = [
                    self.load(&ends[0])?,
                    Tree::reference(rest.into_place(), false),
                ];
                return Ok(Tree::option(has_one, Tree::tuple(both)));
            }
            M::SplitAt | M::SplitAtMut => {
                let middle = self.scalar(&given[1])?;
                let is_inside = self.code.compare(CompareOp::Le, middle, len);
                self.require(is_inside, faults::SLICE);
                let middle = self.code.binary(Min, middle, len);
                let middle = self.code.binary(Add, span.start, middle);
                let halves = [
                    Span {
                        end: middle,
                        ..span.clone()
                    },
                    Span {
                        start: middle,
                        ..span
                    },
                ];
                return Ok(Tree::tuple(halves.map(|half| {
                    Tree::reference(half.into_place(), method == M::SplitAtMut)
                })));
            }
            M::Get | M::First | M::Last => {
                let index = match method {
                    M::Get => self.scalar(&given[1])?,
                    M::First => Value::usize(0),
                    _ => self.code.binary(Sub, len, Value::usize(1)),
                };
                let is_inside = self.code.compare(CompareOp::Lt, index, len);
                return self.late_option(|this, result| {
                    this.when(is_inside, |this| {
                        let element = this.index(span.into_place(), &index.into(), "")?;
                        let element = this.load(&element)?;
                        this.set_option(result, Tree::some(element))
                    })
                });
            }
            M::Windows | M::Chunks | M::ChunksMut | M::ChunksExact | M::ChunksExactMut => {
                let size = self.scalar(&given[1])?;
                let size = self.nonzero(size, faults::SIZE_ZERO);
                self.slices(span, size, method)
            }
            M::IterMut => Counted::elements(span, true),
            // A slice is iterated over as it is.
            _ => return Ok(Tree::reference(span.into_place(), false)),
        };
        Ok(Tree::Iter(Rc::new(Iter::from(source))))
    }

    /// Whether a list has just `front` elements, or with a `back` at least both together; and if so, those.
    pub(crate) fn outer_elements(
        &mut self,
        list: Place,
        front: usize,
        back: Option<usize>,
    ) -> Flow<(Value, Vec<Place>)> {
        let span = self.span(list)?;
        let (len, count) = (
            self.code.binary(Sub, span.end, span.start),
            front + back.unwrap_or(0),
        );
        let test = back.map_or(CompareOp::Eq, |_| CompareOp::Ge);
        let fits = self.code.compare(test, len, Value::usize(count));
        let ends = (0..count).map(|k| {
            let index = match k < front {
                true => self.code.binary(Add, span.start, Value::usize(k)),
                false => self.code.binary(Sub, span.end, Value::usize(count - k)),
            };
            self.element_if(fits, &span, index)
        });
        Ok((fits, ends.collect::<Flow<_>>()?))
    }

    /// The element at that index of a span's whole, which is touched only if it `exists`.
    fn element_if(&mut self, exists: Value, span: &Span, index: Value) -> Flow<Place> {
        let index = self.code.select(exists, index, Value::usize(0));
        let storage = self.nth(&span.whole.storage, index)?;
        let guard = self.all([span.whole.guard, exists]);
        Ok(Place { storage, guard })
    }

    fn len_or_is_empty(&mut self, method: ListMethod, len: Value) -> Tree {
        match method {
            ListMethod::Len => len.into(),
            _ => self.compare(CompareOp::Eq, len, Value::usize(0)).into(),
        }
    }

    /// The fixed array of what `element` gives for each index, in order.
    fn make_list(
        &mut self,
        len: usize,
        mut element: impl FnMut(&mut Self, Value) -> Flow<Tree>,
    ) -> Flow<Tree> {
        if len <= LONGEST_UNROLLED {
            let all = (0..len).map(|index| element(self, Value::usize(index)));
            return all.collect::<Flow<_>>().map(Tree::List);
        }
        let (mut room, label) = (None, self.code.label());
        self.counted_loop(label, Value::usize(0), Value::usize(len), |this, index| {
            let value = element(this, index)?;
            let value = this.data(value)?;
            let list = room.insert(this.reserve(&Tree::List(vec![value.clone(); len])));
            let place = this.nth(list, index)?;
            this.write(&place, &value, true)
        })?;
        self.read(&room.ok_or(Stop::Diverged)?)
    }
}
