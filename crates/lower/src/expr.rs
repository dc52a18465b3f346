//! Expressions and calls.

use wavelaunch_ir::{Format, Scalar, SiteKind, Stmt, UnaryOp, Value};

use crate::syntax::{Callee, Expr, HoleId, Message, Receiver, parse_number};
use crate::tree::{Place, Storage, Tree};
use crate::{Builtin, Flow, Hole, Lowering, Stop, Type};

impl<'a> Lowering<'a> {
    pub(crate) fn eval(&mut self, expr: &Expr) -> Flow<Tree> {
        self.deeper(|this| this.eval_here(expr))
    }

    fn eval_here(&mut self, expr: &Expr) -> Flow<Tree> {
        match expr {
            Expr::Number(text, hole) => {
                let ty = self.scalar_type(*hole)?;
                self.number(text, ty).map(Tree::Scalar)
            }
            Expr::Bool(value) => Ok(Value::bool(*value).into()),
            Expr::Constant(hole) => self.constant(*hole),
            Expr::Local(_)
            | Expr::Shadowed(_)
            | Expr::Field(..)
            | Expr::Index { .. }
            | Expr::Deref(_) => {
                let place = self.place(expr, false)?;
                self.load(&place)
            }

            Expr::Tuple(parts) => self.eval_all(parts).map(Tree::tuple),
            Expr::Array(elements) => self.eval_all(elements).map(Tree::List),
            Expr::Repeat(value, hole) => self.repeated(value, *hole),
            Expr::Struct { ty, fields, rest } => self.construct(*ty, fields, *rest),
            Expr::Some(payload) => Ok(Tree::option(Value::bool(true), self.eval(payload)?)),

            Expr::Borrow { place, mutable } => {
                Ok(Tree::Reference(Box::new(self.place(place, *mutable)?)))
            }
            Expr::Assign { place, value, line } => {
                let value = self.eval(value)?;
                self.frame().line = *line;
                self.assign(place, &value).map(|()| Tree::UNIT)
            }
            Expr::Update {
                callee,
                place,
                value,
            } => self.update(callee, place, value),

            Expr::Not(condition) => {
                let condition = self.eval_scalar(condition)?;
                Ok(self.code.unary(UnaryOp::Not, condition).into())
            }
            Expr::And(a, b) => self.short_circuit(a, b, true),
            Expr::Or(a, b) => self.short_circuit(a, b, false),
            Expr::Cast(value, hole) => {
                let (value, ty) = (self.eval_scalar(value)?, self.scalar_type(*hole)?);
                Ok(self.code.cast(value, ty).into())
            }
            Expr::Call(callee, arguments) => self.call_with(callee, Vec::new(), arguments),
            Expr::Method(callee, arguments) => self.method(callee, arguments),
            Expr::Shared {
                callee,
                name,
                shape,
            } => {
                let shape = self.eval(shape)?.scalars();
                self.frame().line = callee.line;
                match self.hole(callee.hole) {
                    Hole::Builtin(Builtin::Shared, element) => {
                        self.shared_array(name, element, shape)
                    }
                    _ => self.unsupported("call `shared` on anything but a `GroupItem`"),
                }
            }

            Expr::Block(statements, tail) => self.block(statements, *tail),
            Expr::Labelled(label, body) => self.breakable(*label, body),
            Expr::If { cases, otherwise } => self.if_else(cases, *otherwise),
            Expr::Matches(pattern, value) => self.matches(pattern, value).map(Tree::Scalar),
            Expr::Match(value, arms) => self.match_arms(value, arms),
            Expr::Loop {
                label,
                condition,
                body,
                line,
            } => self.repeat(*label, *condition, body, *line),
            Expr::For {
                label,
                pattern,
                range,
                body,
                line,
            } => self.for_each(*label, pattern, range, body, *line),
            Expr::Break(label, value) => self.leave(*label, *value),
            Expr::Continue(label) => self.next_round(*label),
            Expr::Return(value) => self.leave(crate::control::FUNCTION, *value),

            Expr::Assert(condition, message) => self.assert(condition, message),
            Expr::Panic(message) => {
                self.ensure(Value::bool(false), message)?;
                self.panics = true;
                Err(Stop::Diverged)
            }
            Expr::Print { message, to_error } => {
                let (format, values) = self.message(message)?;
                let site = self.site(match to_error {
                    true => SiteKind::PrintError(format),
                    false => SiteKind::Print(format),
                });
                self.effects += 1;
                self.code.push(Stmt::Print { site, values });
                Ok(Tree::UNIT)
            }
        }
    }

    pub(crate) fn eval_scalar(&mut self, expr: &Expr) -> Flow<Value> {
        let value = self.eval(expr)?;
        self.scalar(&value)
    }

    /// The value of `expr`, or of what it refers to.
    pub(crate) fn eval_target(&mut self, expr: &Expr) -> Flow<Tree> {
        let value = self.eval(expr)?;
        self.target(value)
    }

    pub(crate) fn target(&mut self, value: Tree) -> Flow<Tree> {
        self.load(&Place::from(Storage::Fixed(value)).followed())
    }

    fn eval_all(&mut self, exprs: &[Expr]) -> Flow<Vec<Tree>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    /// Where `expr` lives. Anything but a variable or a part of one gets a temporary.
    pub(crate) fn place(&mut self, expr: &Expr, mutable: bool) -> Flow<Place> {
        if let Some(id) = self.local(expr) {
            // Only a `panic!` in place of its first assignment leaves a variable unset.
            return self.frame().locals.get(&id).cloned().ok_or(Stop::Diverged);
        }
        match expr {
            Expr::Field(base, name) => {
                let base = self.place(base, mutable)?;
                self.field(base, name)
            }
            Expr::Index {
                base,
                index,
                name,
                line,
            } => {
                let base = self.place(base, mutable)?;
                let index = self.lending(|this| {
                    this.lend(&base);
                    this.eval(index)
                })?;
                self.frame().line = *line;
                self.index(base, &index, name)
            }
            // It follows every level, since Rust may have coerced a `&&T` to a `&T`.
            Expr::Deref(reference) => Ok(self.place(reference, mutable)?.followed()),
            _ => {
                let value = self.eval(expr)?;
                self.hold(value, mutable)
            }
        }
    }

    fn local(&mut self, expr: &Expr) -> Option<u32> {
        match expr {
            Expr::Local(id) => Some(*id),
            Expr::Shadowed(hole) => match self.hole(*hole) {
                Hole::Local(id) => Some(*id),
                _ => None,
            },
            _ => None,
        }
    }

    fn assign(&mut self, target: &Expr, value: &Tree) -> Flow<()> {
        if let Some(id) = self.local(target)
            && !self.frame().locals.contains_key(&id)
        {
            let place = self.hold(value.clone(), true)?;
            self.frame().locals.insert(id, place);
            return Ok(());
        }
        let place = self.place(target, true)?;
        self.store(&place, value)
    }

    fn scalar_type(&mut self, hole: HoleId) -> Flow<Scalar> {
        match self.hole(hole) {
            Hole::Type(Type::Scalar(ty)) => Ok(*ty),
            _ => self.unsupported("cast to anything but a number"),
        }
    }

    pub(crate) fn number(&mut self, text: &str, ty: Scalar) -> Flow<Value> {
        match parse_number(text, ty) {
            Some(constant) => Ok(Value::Constant(constant)),
            None => self.unsupported(&format!("read `{text}` as a `{ty}`")),
        }
    }

    pub(crate) fn constant(&mut self, hole: HoleId) -> Flow<Tree> {
        match self.hole(hole) {
            Hole::Constant(ty, bits) => Ok(Tree::constant(ty, bits)),
            Hole::Type(ty) => self.refuse_constant(ty),
            _ => self.unsupported("use this constant"),
        }
    }

    fn repeated(&mut self, value: &Expr, hole: HoleId) -> Flow<Tree> {
        let Hole::Type(ty @ Type::Array { len, .. }) = self.hole(hole) else {
            return self.unsupported("repeat a value into anything but an array");
        };
        let advice = "give each item a row of an `Array` instead";
        self.check_size("a fixed array", ty, advice)?;
        Ok(Tree::List(vec![self.eval(value)?; *len]))
    }

    fn construct(
        &mut self,
        ty: HoleId,
        given: &[(&'static str, Expr)],
        rest: Option<&Expr>,
    ) -> Flow<Tree> {
        let Hole::Type(Type::Struct { fields, .. }) = self.hole(ty) else {
            return self.unsupported("make an enum with fields");
        };
        let mut values = Vec::new();
        for (name, value) in given {
            values.push((*name, self.eval(value)?));
        }
        if let Some(Tree::Record(others)) = rest.map(|rest| self.eval(rest)).transpose()? {
            values.extend(others);
        }
        let declared = fields
            .iter()
            .map(|field| values.iter().find(|v| v.0 == field.name).cloned());
        match declared.collect() {
            Some(fields) => Ok(Tree::Record(fields)),
            None => self.unsupported("leave out a field"),
        }
    }

    fn method(&mut self, callee: &Callee, arguments: &[Expr]) -> Flow<Tree> {
        let passed = match self.hole(callee.hole) {
            Hole::Function(instance) => instance.function.receiver,
            Hole::Builtin(Builtin::FixedLen, _) => Receiver::Shared,
            _ => Receiver::Value,
        };
        let receiver = self
            .place(&arguments[0], passed == Receiver::Mutable)?
            .followed();
        let receiver = match passed {
            Receiver::Value => self.load(&receiver)?,
            _ => Tree::Reference(Box::new(receiver)),
        };
        self.call_with(callee, vec![receiver], &arguments[1..])
    }

    /// Evaluates the `rest` of the arguments, and calls. What they borrow is lent until it returns.
    fn call_with(&mut self, callee: &Callee, mut values: Vec<Tree>, rest: &[Expr]) -> Flow<Tree> {
        self.lending(|this| {
            values.iter().for_each(|value| this.lend_argument(value));
            for argument in rest {
                let value = this.eval(argument)?;
                this.lend_argument(&value);
                values.push(value);
            }
            this.call(callee, values)
        })
    }

    pub(crate) fn call(&mut self, callee: &Callee, arguments: Vec<Tree>) -> Flow<Tree> {
        self.frame().line = callee.line;
        match self.hole(callee.hole) {
            Hole::Function(instance) => self.inline(instance, arguments, false),
            Hole::Derived(instance, _) => self.inline(instance, arguments, true),
            Hole::Builtin(builtin, result) => self.builtin(*builtin, arguments, result),
            Hole::Refused(why) => self.refuse(*why),
            _ => self.unsupported(&format!("call `{}`", callee.name)),
        }
    }

    fn message(&mut self, message: &Message) -> Flow<(Format, Vec<Value>)> {
        let mut values = Vec::new();
        for value in message.values {
            values.extend(self.eval_target(value)?.scalars());
        }
        self.frame().line = message.line;
        match self.hole(message.format) {
            Hole::Format(format) => Ok((*format, values)),
            _ => self.unsupported("use this format string"),
        }
    }

    /// Faults with `message` unless `holds`.
    fn ensure(&mut self, holds: Value, message: &Message) -> Flow<Tree> {
        let (format, values) = self.message(message)?;
        self.check(holds, SiteKind::Panic(format), values);
        Ok(Tree::UNIT)
    }

    fn assert(&mut self, condition: &Expr, message: &Message) -> Flow<Tree> {
        let holds = self.eval_scalar(condition)?;
        // A plain check can be proved away, but it evaluates the message's arguments up front.
        let harmless = |value: &Expr| matches!(value, Expr::Local(_) | Expr::Shadowed(_));
        if message.values.iter().all(harmless) {
            return self.ensure(holds, message);
        }
        let fail = |this: &mut Self| this.ensure(Value::bool(false), message);
        self.branch(holds, |_| Ok(Tree::UNIT), fail)
    }
}
