//! Expressions.

use wavelaunch_ir::{Scalar, UnaryOp, Value};

use crate::closure::Callable;
use crate::enums::UNIT_VARIANT;
use crate::syntax::{Expr, HoleId, parse_number};
use crate::tree::{Place, Storage, Tree};
use crate::{Flow, Hole, Lowering, Stop, Type};

impl<'a> Lowering<'a> {
    pub(crate) fn eval(&mut self, expr: &Expr) -> Flow<Tree> {
        self.deeper(|this| this.eval_here(expr))
    }

    /// Each arm is one call. An unoptimised build gives every temporary here its own room on the
    /// stack, at each level of an expression.
    fn eval_here(&mut self, expr: &Expr) -> Flow<Tree> {
        match *expr {
            Expr::Number(text, hole) => self.literal(text, hole),
            Expr::Bool(value) => Ok(Value::bool(value).into()),
            Expr::Constant(hole) => self.constant(hole),
            Expr::Named(hole) => self.named(hole),
            Expr::Local(_)
            | Expr::Shadowed(_)
            | Expr::Field(..)
            | Expr::Index { .. }
            | Expr::Slice { .. }
            | Expr::Deref(_) => self.read_place(expr),

            Expr::Tuple(parts) => self.eval_all(parts).map(Tree::tuple),
            Expr::Array(elements) => self.eval_all(elements).map(Tree::List),
            Expr::Repeat(value, hole) => self.repeated(value, hole),
            Expr::Struct {
                ty,
                name,
                fields,
                rest,
            } => self.construct(ty, name, fields, rest),
            Expr::Some(payload) => self.eval(payload).map(Tree::some),
            Expr::Range(range) => self.range(range),
            Expr::Closure(closure) => self.closure(closure),

            Expr::Borrow { place, mutable } => self.borrow(place, mutable),
            Expr::Assign { place, value, line } => self.assign(place, value, line),
            Expr::Update {
                ref callee,
                place,
                value,
            } => self.update(callee, place, value),

            Expr::Not(condition) => self.not(condition),
            Expr::And(a, b) => self.short_circuit(a, b, true),
            Expr::Or(a, b) => self.short_circuit(a, b, false),
            Expr::Cast(value, hole) => self.cast(value, hole),
            Expr::Call(ref callee, arguments) => self.call_with(callee, Vec::new(), arguments),
            Expr::Method(ref callee, arguments) => self.method(callee, arguments),
            Expr::Invoke {
                function,
                arguments,
                line,
            } => self.call_variable(function, arguments, line),
            Expr::Shared {
                ref callee,
                name,
                shape,
            } => self.shared(callee, name, shape),

            Expr::Block(statements, tail) => self.block(statements, tail),
            Expr::Labelled(label, body) => self.breakable(label, body),
            Expr::If { cases, otherwise } => self.if_else(cases, otherwise),
            Expr::Matches(pattern, value) => self.matches(pattern, value).map(Tree::Scalar),
            Expr::Match(value, arms) => self.match_arms(value, arms),
            Expr::Loop {
                label,
                condition,
                body,
                line,
            } => self.repeat(label, condition, body, line),
            Expr::For {
                label,
                pattern,
                iterator,
                body,
                line,
            } => self.for_loop(label, pattern, iterator, body, line),
            Expr::Break(label, value) => self.leave(label, value),
            Expr::Continue(label) => self.next_round(label),
            Expr::Return(value) => self.leave(crate::control::FUNCTION, value),

            Expr::Assert(condition, ref message) => self.assert(condition, message),
            Expr::Panic(ref message) => self.panic(message),
            Expr::Print {
                ref message,
                to_error,
            } => self.print(message, to_error),
        }
    }

    fn literal(&mut self, text: &str, hole: HoleId) -> Flow<Tree> {
        let ty = self.scalar_type(hole)?;
        self.number(text, ty).map(Tree::Scalar)
    }

    fn named(&mut self, hole: HoleId) -> Flow<Tree> {
        match self.hole(hole) {
            Hole::Constant(..) | Hole::Type(_) => self.constant(hole),
            function => Ok(self.callable(Callable::Function(function))),
        }
    }

    fn read_place(&mut self, expr: &Expr) -> Flow<Tree> {
        let place = self.place(expr, false)?;
        let value = self.load(&place)?;
        self.copied(value)
    }

    fn borrow(&mut self, place: &Expr, mutable: bool) -> Flow<Tree> {
        Ok(Tree::reference(self.place(place, mutable)?, mutable))
    }

    fn not(&mut self, condition: &Expr) -> Flow<Tree> {
        let condition = self.eval_scalar(condition)?;
        Ok(self.code.unary(UnaryOp::Not, condition).into())
    }

    fn cast(&mut self, value: &Expr, hole: HoleId) -> Flow<Tree> {
        let (value, ty) = (self.eval_scalar(value)?, self.scalar_type(hole)?);
        Ok(self.code.cast(value, ty).into())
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
            Expr::Slice { base, range, line } => {
                let base = self.place(base, mutable)?;
                self.slice(base, *range, *line)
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

    fn assign(&mut self, target: &Expr, value: &Expr, line: u32) -> Flow<Tree> {
        let value = self.eval(value)?;
        self.frame().line = line;
        if let Some(id) = self.local(target)
            && !self.frame().locals.contains_key(&id)
        {
            let place = self.hold(value, true)?;
            self.frame().locals.insert(id, place);
            return Ok(Tree::UNIT);
        }
        let place = self.place(target, true)?;
        self.store(&place, &value).map(|()| Tree::UNIT)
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
            Hole::Refused(why) => self.refuse(*why),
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
        name: &str,
        given: &[(&'static str, Expr)],
        rest: Option<&Expr>,
    ) -> Flow<Tree> {
        let (fields, variant) = match self.hole(ty) {
            Hole::Type(Type::Struct { fields, .. }) => (fields, None),
            Hole::Type(Type::Enum { variants, .. }) => {
                let position = self.position_of(name, variants.iter().map(|one| one.name))?;
                (&variants[position].fields, Some((variants, position)))
            }
            _ => return self.refuse(UNIT_VARIANT),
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
        let Some(fields) = declared.collect::<Option<_>>().map(Tree::Record) else {
            return self.unsupported("leave out a field");
        };
        Ok(match variant {
            Some((variants, position)) => Tree::variant(variants, position, fields),
            None => fields,
        })
    }
}
