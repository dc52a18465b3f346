//! Array linearisation: turns indices into offsets and inputs into parameters. It also zeroes shared
//! arrays. In outline, for the second of three `f32` fields, with `offset` and `stride` as parameters:
//!
//! ```text
//! t2: f32 = g0[t0, t1][1]  =>  t3: usize = (offset + t0 * stride + t1) * 3 + 1
//!                              t2: f32 = g0[t3]
//! ```

use super::params::{ParamTable, widen};
use crate::analysis::shared::Shape;
use crate::builder::flat;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::{Definitions, access_of};
use crate::{
    Access, Body, Builder, Input, Kernel, Known, Location, Memory, Op, ParamSource, Scalar, Stmt,
    ThreadInput, Value,
};

pub(super) fn layout(
    kernel: &Kernel,
    known: &Known,
    body: &Body,
    shapes: &[Shape],
    threads: u32,
    params: &mut ParamTable,
) -> Body {
    let mut r = Rewriter::new(body);
    zero_shared(&mut r.out, body, shapes, threads);
    r.inline(
        &mut Flatten {
            kernel,
            known,
            definitions: Definitions::of(body),
            shapes,
            params,
        },
        &body.block,
    );
    r.out.finish()
}

struct Flatten<'a> {
    kernel: &'a Kernel,
    known: &'a Known,
    definitions: Definitions<'a>,
    shapes: &'a [Shape],
    params: &'a mut ParamTable,
}

impl Pass for Flatten<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        // An offset in 64 bits lets a compiler step a pointer and fold constants into addresses. A
        // last index that was widened is most likely gathered, and then 32 bits are cheaper.
        let last = access_of(stmt).and_then(|access| self.definitions.get(*access.index.last()?));
        let ty = match last {
            Some(Op::Cast(_)) => self.params.size_type,
            _ => Scalar::Usize,
        };
        match stmt {
            Stmt::Shared { .. } => {}
            Stmt::Store(access, value) => {
                let mut access = r.access(access);
                self.flatten(&mut r.out, &mut access, ty);
                r.out.store(access, r.value(*value));
            }
            Stmt::Let(temp, Op::Input(input)) => {
                let value = self.input(&mut r.out, *input, temp.ty);
                r.bind(*temp, value);
            }
            Stmt::Let(temp, op) => {
                let mut op = r.op(op);
                if let Some(access) = op.access_mut() {
                    self.flatten(&mut r.out, access, ty);
                }
                let value = r.out.op(temp.ty, op);
                r.bind(*temp, value);
            }
            _ => r.copy(self, stmt),
        }
    }
}

impl Flatten<'_> {
    fn input(&mut self, out: &mut Builder, input: Input, ty: Scalar) -> Value {
        let source = ParamSource::Input(input);
        match input {
            Input::Argument(_) if ty.size() >= 4 => self.params.get(out, source, ty),
            Input::Argument(_) => {
                let word = self.params.get(out, source, Scalar::U32);
                out.unsplit([word, Value::u32(0)], ty)
            }
            _ => self.size(out, source),
        }
    }

    fn size(&mut self, out: &mut Builder, source: ParamSource) -> Value {
        let size = self.params.size(out, source);
        widen(out, size)
    }

    /// Global elements are counted in `ty`.
    fn flatten(&mut self, out: &mut Builder, access: &mut Access, ty: Scalar) {
        let index = std::mem::take(&mut access.index);
        let (element, size) = match (access.memory, index.split_last()) {
            (Memory::Global(array), Some((last, others))) => {
                let offset = self.size(out, ParamSource::Offset { array });
                let mut element = out.cast(offset, ty);
                for (axis, index) in (0..).zip(others) {
                    let source = ParamSource::Stride { array, axis };
                    let stride = match self.known.constant(source) {
                        Some(stride) => Value::usize(stride as usize),
                        None => self.size(out, source),
                    };
                    let (index, stride) = (out.cast(*index, ty), out.cast(stride, ty));
                    let distance = out.mul(index, stride);
                    element = out.add(element, distance);
                }
                let last = out.cast(*last, ty);
                let element = out.add(element, last);
                (
                    out.cast(element, Scalar::Usize),
                    self.kernel.arrays[array as usize].element.size,
                )
            }
            (Memory::Shared(id), Some(_)) => {
                // Shared memory is small, and each index is in range.
                let extents = &self.shapes[id as usize].extents;
                let mut element = Value::u32(0);
                for (index, extent) in index.iter().zip(extents) {
                    let outer = out.mul(element, Value::u32(*extent as u32));
                    let index = out.cast(*index, Scalar::U32);
                    element = out.add(outer, index);
                }
                (element, self.kernel.shared[id as usize].element.size)
            }
            _ => return,
        };
        let first = out.mul(
            element,
            Value::int(element.ty(), (size / access.ty.size()).into()),
        );
        let field = out.cast(access.offset, element.ty());
        access.offset = out.add(first, field);
    }
}

/// An array of structs is zeroed once with each type in it, since a device may keep those apart.
fn zero_shared(out: &mut Builder, body: &Body, shapes: &[Shape], threads: u32) {
    let mut types = vec![Vec::new(); shapes.len()];
    body.walk(|stmt| {
        if let Some(access) = access_of(stmt)
            && let Memory::Shared(id) = access.memory
            && let Some(types) = types.get_mut(id as usize)
            && !types.contains(&access.ty)
        {
            types.push(access.ty);
        }
    });
    for round in 0..types.iter().map(Vec::len).max().unwrap_or(0) {
        let thread = out.thread(ThreadInput::Local(0));
        for ((id, shape), types) in (0..).zip(shapes).zip(&types) {
            let Some(&ty) = types.get(round) else {
                continue;
            };
            let len = shape.bytes as u32 / ty.size();
            let zero = |out: &mut Builder, turn| {
                let first = out.mul(turn, Value::u32(threads));
                let index = out.add(first, thread);
                out.store(flat(Memory::Shared(id), ty, index), Value::zero(ty));
            };
            match len / threads {
                1 => zero(out, Value::u32(0)),
                turns => out.for_each(Value::u32(0), Value::u32(turns), zero),
            }
            if !len.is_multiple_of(threads) {
                let has_spare = out.less(thread, Value::u32(len % threads));
                out.when(has_spare, |out| zero(out, Value::u32(len / threads)));
            }
        }
        out.barrier(Location::GENERATED);
    }
}
