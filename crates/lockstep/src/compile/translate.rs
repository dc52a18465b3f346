//! Turns a kernel's statements into steps.

use std::collections::{HashMap, HashSet};

use wavelaunch_ir::BinaryOp::{Add, Div, Mul, Rem};
use wavelaunch_ir::passes::lockstep::Unguarded;
use wavelaunch_ir::visit::each_use;
use wavelaunch_ir::{
    Collective, Input, Kernel, Label, Op, Scalar, Scope, SiteId, Stmt, Temp, Value, Var,
};

use super::code::{Code, Form};
use super::divergence::Divergence;
use super::liveness::Liveness;
use super::values::{Sum, vector_of};
use crate::program::{Region, Report, Subject};
use crate::step::{Kind, Mark, Reg, Source, Step};
use crate::variant::Variant;

/// An enclosing loop, block or divergent branch.
pub(super) struct Frame {
    pub label: Option<Label>,
    /// If lanes may wait for it: the slot of its saved mask, and where they next wait.
    pub waiting: Option<(u32, Mark)>,
    pub end: Mark,
    /// The slots of the labels further out to which some of its lanes may break.
    pub escapes: Vec<u32>,
    /// Whether it may end a round with fewer lanes than it began with.
    pub shrinks: bool,
}

pub(super) struct Translator<'a> {
    pub kernel: &'a Kernel,
    pub source: &'a Unguarded,
    pub variant: &'a Variant,
    pub liveness: Liveness,
    pub divergence: Divergence,
    pub code: Code,
    pub temps: Vec<Option<Sum>>,
    pub vars: Vec<Reg>,
    /// The values that some statement uses.
    pub used: HashSet<Value>,
    /// For each result of `!`, its operand.
    pub negated: HashMap<Value, Value>,
    pub frames: Vec<Frame>,
    /// The end of a batch.
    pub end: Mark,
    /// How many slots for masks there are.
    pub slots: u32,
    pub regions: Vec<Region>,
    pub reports: Vec<Report>,
}

impl<'a> Translator<'a> {
    pub fn run(kernel: &'a Kernel, source: &'a Unguarded, variant: &'a Variant) -> Self {
        let (body, mut code) = (&source.body, Code::new());
        let liveness = Liveness::of(body);
        let divergence = Divergence::of(body, &liveness, variant, kernel.sees_group);
        let forms = (body.vars.iter().zip(&divergence.vars)).map(|(ty, varies)| {
            if *varies {
                vector_of(*ty)
            } else {
                Form::Scalar
            }
        });
        let mut used = HashSet::new();
        body.walk(|stmt| each_use(stmt, |value| _ = used.insert(value)));
        let mut this = Self {
            kernel,
            source,
            variant,
            temps: vec![None; body.temps as usize],
            vars: forms.map(|form| code.register(form, true)).collect(),
            used,
            negated: HashMap::new(),
            frames: Vec::new(),
            end: code.mark(),
            slots: 0,
            regions: Vec::new(),
            reports: Vec::new(),
            liveness,
            divergence,
            code,
        };
        for id in this.liveness.at_start.clone().iter() {
            let ty = body.vars[id as usize];
            this.assign(Var { id, ty }, Value::zero(ty), Kind::Copy);
        }
        this.block(&body.block);
        this.code.place(this.end);
        this
    }

    pub fn value(&mut self, value: Value) -> Sum {
        match value {
            Value::Constant(constant) => self.code.literal(constant),
            Value::Temp(temp) => self.temps[temp.id as usize].expect("it is set before its use"),
        }
    }

    pub fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            match stmt {
                Stmt::Let(temp, op) => self.temps[temp.id as usize] = self.op(*temp, op),
                Stmt::Assign(var, value) if self.divergence.is_partial(stmt) => {
                    self.assign(*var, *value, Kind::Blend);
                }
                Stmt::Assign(var, value) => self.assign(*var, *value, Kind::Copy),
                Stmt::Store(access, value) => self.store(access, *value),
                Stmt::If {
                    condition,
                    then,
                    otherwise,
                } => self.branch(*condition, then, otherwise),
                Stmt::Loop(looped) => self.repeat(looped),
                Stmt::Block { label, body } => self.labelled(*label, body),
                Stmt::Break(label) => self.leave(*label, None),
                Stmt::Barrier(_) => self.wait(true),
                Stmt::Print { site, values } => {
                    let (report, operands) = self.report(Subject::Site(*site), values);
                    let step = Step::new(Kind::Print(report), None, &operands);
                    self.code.push(step);
                }
                Stmt::Shared { .. } => {}
                Stmt::WideLoad(..) | Stmt::WideStore(..) => unreachable!("not in a kernel"),
            }
        }
    }

    fn assign(&mut self, var: Var, value: Value, kind: Kind) {
        let (reg, value) = (self.vars[var.id as usize], self.value(value));
        let operand = match self.code[reg].form {
            Form::Scalar => self.code.base(value),
            _ => self.code.vector(value),
        };
        self.code.push(Step::new(kind, Some(reg), &[operand]));
    }

    /// `None` for a result that nothing uses.
    fn op(&mut self, temp: Temp, op: &Op) -> Option<Sum> {
        let ty = temp.ty;
        let mut operands = Vec::new();
        wavelaunch_ir::visit::each_operand(op, |value| operands.push(self.value(value)));
        let code = &mut self.code;
        Some(match *op {
            Op::Unary(op, a) => {
                self.negated
                    .extend((ty == Scalar::Bool).then_some((Value::Temp(temp), a)));
                code.unary(op, operands[0])
            }
            Op::Binary(op, ..) => code.binary(op, operands[0], operands[1]),
            Op::Compare(op, ..) => code.compare(op, operands[0], operands[1]),
            Op::Fma(..) => code.elementwise(Kind::Fma(ty), ty, &operands),
            Op::Select(..) => code.elementwise(Kind::Select, ty, &operands),
            Op::Cast(_) => code.cast(operands[0], ty),
            Op::Bitcast(_) => code.bitcast(operands[0], ty),
            Op::Within { .. } => operands[0],
            Op::Read(var) => {
                let reg = self.vars[var.id as usize];
                let copy = code.here(Kind::Copy, code[reg].form, &[reg]);
                match code[reg].form {
                    Form::Scalar => Sum::scalar(ty, copy),
                    _ => Sum::vector(ty, copy),
                }
            }
            Op::Input(input) => self.input(input, ty),
            Op::Load(ref access) => self.load(access),
            Op::Atomic {
                op,
                ref access,
                value,
            } => return self.atomic(op, access, value, temp),
            Op::CompareExchange {
                ref access,
                expected,
                new,
            } => self.compare_exchange(access, expected, new),
            Op::Check {
                site,
                holds,
                ref details,
            } => {
                self.check(site, holds, details);
                self.code.int(Scalar::Bool, 1)
            }
            Op::Collective {
                kind, scope, value, ..
            } => self.collective(kind, scope, value, ty),
            Op::Param(_) | Op::Thread(_) | Op::Shuffle { .. } => unreachable!("not in a kernel"),
        })
    }

    fn input(&mut self, input: Input, ty: Scalar) -> Sum {
        let source = match input {
            Input::Argument(index) => Source::Argument(index),
            Input::Shape { array, axis } => Source::Shape { array, axis },
            Input::Start(axis) => Source::Start(axis),
            Input::End(axis) => Source::End(axis),
            Input::GroupCount(axis) => Source::Count(axis),
            Input::GroupSize(axis) => return self.code.int(ty, self.variant.group[axis as usize]),
            Input::Group(axis) => return self.unit(axis),
            Input::Local(axis) => return self.local(axis),
            Input::Index(axis) => {
                let inputs = [Input::Start, Input::Group, Input::GroupSize, Input::Local];
                let [start, unit, side, local] = inputs.map(|input| self.input(input(axis), ty));
                let first = self.code.binary(Mul, unit, side);
                let first = self.code.binary(Add, start, first);
                return self.code.binary(Add, first, local);
            }
        };
        self.scalar(source, ty)
    }

    pub fn scalar(&mut self, source: Source, ty: Scalar) -> Sum {
        Sum::scalar(ty, self.code.input(source))
    }

    /// Each lane's number, divided by `lanes`.
    pub fn lane_over(&mut self, lanes: usize) -> Sum {
        let lane = Sum::vector(Scalar::U32, self.code.input(Source::Lane));
        let lanes = self.code.int(Scalar::U32, lanes);
        self.code.binary(Div, lane, lanes)
    }

    /// The index of each lane's unit along an axis.
    fn unit(&mut self, axis: u8) -> Sum {
        let corner = self.scalar(Source::Corner(axis), Scalar::Usize);
        let first_spanned = self.variant.first_spanned as u8;
        if axis < first_spanned {
            return corner;
        }
        let mut place = self.lane_over(self.variant.unit_size());
        for inner in axis + 1..self.kernel.rank as u8 {
            let count = self.scalar(Source::Count(inner), Scalar::U32);
            place = self.code.binary(Div, place, count);
        }
        if axis == first_spanned {
            let place = self.code.cast(place, Scalar::Usize);
            return self.code.binary(Add, corner, place);
        }
        let count = self.scalar(Source::Count(axis), Scalar::U32);
        let place = self.code.binary(Rem, place, count);
        self.code.cast(place, Scalar::Usize)
    }

    /// Each lane's index in its group along an axis.
    fn local(&mut self, axis: u8) -> Sum {
        let sides = &self.variant.group[usize::from(axis)..];
        if sides[0] == 1 {
            return self.code.int(Scalar::Usize, 0);
        }
        let place = self.lane_over(sides[1..].iter().product());
        let side = self.code.int(Scalar::U32, sides[0]);
        let place = self.code.binary(Rem, place, side);
        self.code.cast(place, Scalar::Usize)
    }

    /// Adds a report, and gives its number and the registers that it reads.
    pub fn report(&mut self, subject: Subject, details: &[Value]) -> (u32, Vec<Reg>) {
        let details: Vec<_> = details.iter().map(|value| self.value(*value)).collect();
        let registers = details.iter().flat_map(|sum| sum.registers()).collect();
        self.reports.push(Report { subject, details });
        (self.reports.len() as u32 - 1, registers)
    }

    fn check(&mut self, site: SiteId, holds: Value, details: &[Value]) {
        let holds = self.value(holds);
        let holds = holds.uniform().unwrap_or_else(|| self.code.vector(holds));
        let (report, details) = self.report(Subject::Site(site), details);
        let operands = [&[holds], &details[..]].concat();
        let step = Step::jump(Kind::Check(report), &operands, self.when_empty());
        self.code.push(step);
    }

    fn wait(&mut self, orders: bool) {
        let step = Step::jump(Kind::Wait { orders }, &[], self.when_empty());
        self.code.push(step);
    }

    fn collective(&mut self, kind: Collective, scope: Scope, value: Value, ty: Scalar) -> Sum {
        let mut operands = vec![self.value(value)];
        if let Collective::Broadcast(from) = kind {
            let from = self.value(from);
            operands.push(self.code.cast(from, Scalar::U32));
        }
        // It reads them as slices. So one block may not stand for all, as it can in a test's bytes.
        let operands = operands.into_iter().map(|operand| {
            let (reg, form) = (self.code.vector(operand), vector_of(operand.ty));
            match self.code[reg].form == form && operand.ty.size() > 1 {
                true => reg,
                false => self.code.here(Kind::Copy, form, &[reg]),
            }
        });
        let operands: Vec<_> = operands.collect();
        let subgroup = match scope {
            Scope::Subgroup(size) => Some(size),
            Scope::Group => None,
        };
        self.wait(subgroup.is_none());
        let kind = Kind::Collective {
            kind: kind.into(),
            ty: value.ty(),
            subgroup,
        };
        Sum::vector(ty, self.code.here(kind, vector_of(ty), &operands))
    }
}
