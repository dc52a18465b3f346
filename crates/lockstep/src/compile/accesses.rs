//! Loads, stores and atomics. Each finds its scalar by an offset of 32 bits, as `base + lanes`.
//!
//! The arithmetic wraps. That loses nothing, since an active lane's index is in range, and no array
//! here spans 2^31 scalars.

use wavelaunch_ir::BinaryOp::{Add, Mul};
use wavelaunch_ir::{Access, AtomicOp, Location, Memory, Scalar, Temp, Value};

use super::code::Form;
use super::translate::Translator;
use super::values::{Sum, vector_of};
use crate::program::{Region, Subject, Touch, Usage};
use crate::step::{Kind, Pattern, Reg, Source, Step};

const OFFSET: Scalar = Scalar::U32;

impl Translator<'_> {
    /// The number of the region that an access is in.
    fn region(&mut self, access: &Access) -> u32 {
        let (memory, size) = (access.memory, access.ty.size());
        let known = (self.regions.iter()).position(|region| region.memory == memory);
        let number = known.unwrap_or_else(|| {
            self.regions.push(Region::new(memory, access.ty));
            self.regions.len() - 1
        });
        let region = &mut self.regions[number];
        region.granule = region.granule.min(size);
        number as u32
    }

    fn holds_values(&self, memory: Memory) -> bool {
        let last = self.kernel.arrays.len().wrapping_sub(1);
        self.variant.stores_values && memory == Memory::Global(last as u32)
    }

    /// `outer * scale + inner`
    fn nest(&mut self, outer: Sum, scale: Sum, inner: Sum) -> Sum {
        let [outer, inner] = [outer, inner].map(|value| self.code.cast(value, OFFSET));
        let scaled = self.code.binary(Mul, outer, scale);
        self.code.binary(Add, inner, scaled)
    }

    fn offset(&mut self, access: &Access) -> Sum {
        let index: Vec<_> = access.index.iter().map(|it| self.value(*it)).collect();
        let (field, mut element) = (self.value(access.offset), self.code.int(OFFSET, 0));
        let layout = match access.memory {
            Memory::Table(_) => return self.code.cast(field, OFFSET),
            // The lanes of one element lie side by side.
            Memory::Private(_) => {
                let (lanes, lane) = (self.scalar(Source::Lanes, OFFSET), self.lane_over(1));
                return self.nest(field, lanes, lane);
            }
            Memory::Shared(id) => {
                if !self.variant.has_one_unit() {
                    element = self.lane_over(self.variant.unit_size());
                }
                for (index, side) in index.iter().zip(&self.source.shared[id as usize].extents) {
                    let side = self.code.int(OFFSET, *side as usize);
                    element = self.nest(element, side, *index);
                }
                self.kernel.shared[id as usize].element
            }
            Memory::Global(array) if self.holds_values(access.memory) => {
                if !self.variant.has_one_unit() {
                    element = self.lane_over(1);
                }
                self.kernel.arrays[array as usize].element
            }
            Memory::Global(array) => {
                for (axis, value) in (0..).zip(&index) {
                    let is_last = usize::from(axis) + 1 == index.len();
                    let stride = match is_last && self.variant.has_rows {
                        true => self.code.int(OFFSET, 1),
                        false => self.scalar(Source::Stride { array, axis }, OFFSET),
                    };
                    element = self.nest(*value, stride, element);
                }
                self.kernel.arrays[array as usize].element
            }
        };
        let scalars = layout.size / access.ty.size();
        let scalars = self.code.int(OFFSET, scalars as usize);
        self.nest(element, scalars, field)
    }

    /// The operands of a load or a store.
    fn surveyed(&mut self, offset: Sum) -> Vec<Reg> {
        let mut operands = vec![self.code.base(offset)];
        if let Some(lanes) = offset.lanes {
            let pattern = match self.code.is_invariant(lanes) {
                true => self.code.pure(Kind::Survey, Form::Scalar, &[lanes]),
                false => self.code.constant(Pattern::SCATTERED),
            };
            operands.extend([lanes, pattern]);
        }
        operands
    }

    /// Both parts of an offset, for a step that takes lanes one by one.
    fn parts(&mut self, offset: Sum) -> [Reg; 2] {
        let zero = self.code.int(OFFSET, 0);
        let lanes = offset.lanes.unwrap_or_else(|| self.code.vector(zero));
        [self.code.base(offset), lanes]
    }

    pub fn load(&mut self, access: &Access) -> Sum {
        let (memory, offset) = (self.region(access), self.offset(access));
        self.watch(access, offset, Usage::Read, None);
        let (ty, operands) = (access.ty, self.surveyed(offset));
        let kind = Kind::Load {
            memory,
            size: ty.size(),
            lends: false,
        };
        match offset.lanes {
            Some(_) => Sum::vector(ty, self.code.here(kind, vector_of(ty), &operands)),
            None => Sum::scalar(ty, self.code.here(kind, Form::Scalar, &operands)),
        }
    }

    pub fn store(&mut self, access: &Access, value: Value) {
        let (memory, offset) = (self.region(access), self.offset(access));
        let value = self.value(value);
        self.watch(access, offset, Usage::Write, Some(value));
        let mut operands = vec![self.code.vector(value)];
        operands.extend(self.surveyed(offset));
        self.code
            .here(Kind::Store { memory }, Form::Scalar, &operands);
    }

    pub fn atomic(&mut self, op: AtomicOp, at: &Access, value: Value, old: Temp) -> Option<Sum> {
        let (memory, offset, ty) = (self.region(at), self.offset(at), at.ty);
        self.watch(at, offset, Usage::Atomic, None);
        let (kind, value) = (Kind::Atomic { memory, op, ty }, self.value(value));
        let value = self.code.vector(value);
        let is_used = self.used.contains(&Value::Temp(old));
        let can_combine = !is_used && op != AtomicOp::Swap && !ty.is_half();
        let operands = match offset.uniform() {
            Some(base) if can_combine => {
                let total = self.code.here(Kind::Total(op, ty), Form::Scalar, &[value]);
                vec![total, base]
            }
            _ => [&[value], &self.parts(offset)[..]].concat(),
        };
        let result = is_used.then(|| self.code.register(vector_of(ty), false));
        self.code.push(Step::new(kind, result, &operands));
        result.map(|reg| Sum::vector(ty, reg))
    }

    pub fn compare_exchange(&mut self, access: &Access, expected: Value, new: Value) -> Sum {
        let (memory, offset, ty) = (self.region(access), self.offset(access), access.ty);
        self.watch(access, offset, Usage::Atomic, None);
        let [expected, new] = [expected, new].map(|value| {
            let value = self.value(value);
            self.code.vector(value)
        });
        let [base, lanes] = self.parts(offset);
        let kind = Kind::CompareExchange { memory };
        let operands = [new, base, lanes, expected];
        Sum::vector(ty, self.code.here(kind, vector_of(ty), &operands))
    }

    /// Tells the race detector of an access, unless that cannot race.
    fn watch(&mut self, access: &Access, offset: Sum, usage: Usage, stored: Option<Sum>) {
        let can_race = match access.memory {
            Memory::Global(array) => {
                let array = array as usize;
                let is_safe = self.source.apart[array] || self.source.combined[array].is_some();
                self.kernel.arrays[array].writable && !is_safe && !self.holds_values(access.memory)
            }
            Memory::Shared(_) => true,
            Memory::Private(_) | Memory::Table(_) => false,
        };
        if !(self.variant.finds_races && can_race) {
            return;
        }
        let region = self.region(access);
        let touch = Touch {
            usage,
            location: access.line.0.unwrap_or(Location::GENERATED),
        };
        let touches = &mut self.regions[region as usize].touches;
        let number = touches.iter().position(|other| *other == touch);
        let touch = number.unwrap_or_else(|| {
            touches.push(touch);
            touches.len() - 1
        });
        let subject = Subject::Access {
            region,
            touch: touch as u32,
            size: access.ty.size(),
        };
        let (report, index) = self.report(subject, &access.index);
        let mut operands = self.parts(offset).to_vec();
        operands.extend(stored.map(|value| self.code.vector(value)));
        operands.extend(index);
        let step = Step::jump(Kind::Watch(report), &operands, self.end);
        self.code.push(step);
    }
}
