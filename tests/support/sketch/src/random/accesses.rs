//! Loads and stores of whole elements, of some fields, and of short rows.

use wavelaunch_ir::Scalar::{self, Bool, U8, Usize};
use wavelaunch_ir::{BinaryOp, Value};

use super::Writer;
use super::axes::Axis;
use crate::sketch::Sketch;

/// Some fields of one element.
#[derive(Clone)]
pub(super) struct Place {
    array: usize,
    pub index: Vec<Value>,
    fields: Vec<(Scalar, usize)>,
}

impl Writer {
    pub(super) fn place(&mut self, s: &mut Sketch, array: usize, writes: bool) -> Place {
        let declared = self.arrays[array].clone();
        let mut index = Vec::new();
        for (axis, extent) in declared.axes.into_iter().zip(s.shape(declared.memory)) {
            index.push(match axis {
                Axis::Gathered { from, .. } => {
                    let place = self.place(s, from, false);
                    let gathered = self.fields(s, &place)[0];
                    s.cast(gathered, Usize)
                }
                _ => self.subscript(s, axis, extent, writes),
            });
        }
        let mut fields = declared.element.fields;
        if self.chance(45) {
            let kept = self.pick(&fields);
            fields.retain(|field| *field == kept || self.chance(40));
        }
        Place {
            array,
            index,
            fields,
        }
    }

    /// One place, or all along a last axis that is short, as for the colours of a pixel.
    pub(super) fn places(&mut self, s: &mut Sketch, array: usize, writes: bool) -> Vec<Place> {
        let place = self.place(s, array, writes);
        let last = place.index.len() - 1;
        let axis = self.arrays[array].axes[last];
        match axis {
            Axis::Fixed { len } if self.chance(70) => Vec::from_iter((0..len).map(|at| {
                let mut place = place.clone();
                place.index[last] = Value::usize(at);
                place
            })),
            _ => vec![place],
        }
    }

    fn fields(&mut self, s: &mut Sketch, place: &Place) -> Vec<Value> {
        s.line += 1;
        s.load_fields(self.arrays[place.array].memory, &place.index, &place.fields)
    }

    /// A value that depends on all that is loaded from an array.
    pub(super) fn load(&mut self, s: &mut Sketch, array: usize) -> Value {
        let places = self.places(s, array, false);
        let declared = self.arrays[array].clone();
        let mut inside = Value::bool(true);
        for (axis, extent) in s.shape(declared.memory).into_iter().enumerate() {
            if matches!(declared.axes[axis], Axis::Padded(..)) {
                let holds = s.lt(places[0].index[axis], extent);
                inside = s.binary(BinaryOp::And, inside, holds);
            }
        }
        if inside.as_int().is_some() {
            return self.load_places(s, &places);
        }
        let var = s.local(Value::zero(self.ty));
        s.when(inside, |s| {
            s.update(var, |s, _| self.load_places(s, &places))
        });
        s.read(var)
    }

    pub(super) fn load_places(&mut self, s: &mut Sketch, places: &[Place]) -> Value {
        let fields: Vec<_> = places.iter().flat_map(|it| self.fields(s, it)).collect();
        let first = convert(s, fields[0], self.ty);
        fields[1..].iter().fold(first, |rest, field| {
            let field = convert(s, *field, self.ty);
            s.sub(field, rest)
        })
    }

    /// Stores something different in each field. With `update`, that is combined with the old value.
    pub(super) fn store(
        &mut self,
        s: &mut Sketch,
        place: &Place,
        value: Value,
        update: Option<BinaryOp>,
    ) {
        let old = update.map(|op| (op, self.fields(s, place)));
        let mut values = Vec::new();
        for (number, &(ty, start)) in place.fields.iter().enumerate() {
            let mut value = if number == 0 {
                value
            } else {
                s.add(value, number as i32)
            };
            if let Some((op, old)) = &old {
                let old = convert(s, old[number], self.ty);
                value = s.binary(*op, old, value);
            }
            values.push((convert(s, value, ty), start));
        }
        s.line += 1;
        s.store_fields(self.arrays[place.array].memory, &place.index, &values);
    }
}

/// As a cast, but also to and from `Bool`.
pub(super) fn convert(s: &mut Sketch, value: Value, to: Scalar) -> Value {
    match (value.ty(), to) {
        (_, Bool) => s.gt(value, 0),
        (Bool, _) => {
            let byte = s.cast(value, U8);
            s.cast(byte, to)
        }
        _ => s.cast(value, to),
    }
}
