//! Spells a kernel as text that depends only on what it computes. A winner's fingerprint is a
//! digest of this text, so **changing it retires every winner that users have saved**.
//!
//! `let y = twice(x) + 1.0`, with a helper `fn twice(a: f32) -> f32 { a + a }`, is spelled
//!
//! ```text
//! let v1@_=add->f32((fn(v0@_){add->f32(v0,v0)})(v0),f32=[3f800000])else();
//! ```
//!
//! Helpers and constants are written out where they are used, and variables are numbered. Files,
//! lines and the wording of messages are left out. A built-in is its name in Rust, however it is
//! implemented. Nothing comes from `Debug`, so the types here and in the IR can be renamed freely.

use wavelaunch_ir::Scalar;

use crate::syntax::{
    Arm, Bound, Callee, Expr, HoleId, Message, Pattern, Range, Receiver, Statement, parse_number,
};
use crate::{Builtin, Field, Hole, Instance, Param, Source, Type};

impl Source {
    /// Its canonical text, for one choice of its tuned values.
    pub fn canonical_text(&self, tuned: &[i64]) -> String {
        let item = if self.grouped { "GroupItem" } else { "Item" };
        let params = list(&self.params, |(_, given)| param(given, tuned));
        let (rank, exact, body) = (self.rank, self.exact, self.instance.text());
        format!("{item}<{rank}> exact={exact} ({params}) {body}")
    }
}

fn list<T>(items: &[T], spell: impl Fn(&T) -> String) -> String {
    items.iter().map(spell).collect::<Vec<_>>().join(",")
}

fn param(given: &Param, tuned: &[i64]) -> String {
    match given {
        Param::Value(value) => ty(value, false),
        Param::Tuned(index, of) => format!("tune {}={}", scalar(*of), tuned[*index]),
        Param::Array {
            element,
            rank,
            writable,
        } => format!("Array<{},{rank},{writable}>", ty(element, true)),
        Param::Bundle(fields) => {
            let field = |(name, part): &(_, _)| format!("{name}:{}", param(part, tuned));
            format!("{{{}}}", list(fields, field))
        }
        Param::Reference(target) => format!("&{}", param(target, tuned)),
        Param::Optional(target) => format!("Option<{}>", param(target, tuned)),
        Param::Closure(captures, body) => {
            let captures = list(captures, |(_, part)| param(part, tuned));
            format!("closure({captures}){}", body.text())
        }
    }
}

fn scalar(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "bool".to_owned(),
        Scalar::Usize => "usize".to_owned(),
        Scalar::Isize => "isize".to_owned(),
        _ if scalar.is_float() => format!("f{}", scalar.bits()),
        _ if scalar.is_signed() => format!("i{}", scalar.bits()),
        _ => format!("u{}", scalar.bits()),
    }
}

/// A struct's layout is rustc's choice, and matters only for an array's element.
fn ty(of: &Type, with_layout: bool) -> String {
    let at = |bytes: u32| match with_layout {
        true => format!("@{bytes}"),
        false => String::new(),
    };
    let field = |f: &Field| format!("{}:{}{}", f.name, ty(&f.ty, with_layout), at(f.offset));
    match of {
        Type::Scalar(of) => scalar(*of),
        Type::Struct { size, fields } => format!("{{{}}}{}", list(fields, field), at(*size)),
        Type::Array { element, len } => format!("[{};{len}]", ty(element, with_layout)),
        Type::Enum { size, variants, .. } => {
            let variants = list(variants, |one| {
                let fields = list(&one.fields, field);
                format!("{}={}{{{fields}}}", one.name, one.discriminant)
            });
            format!("enum({variants}){}", at(*size))
        }
    }
}

fn hole(given: &Hole) -> String {
    match given {
        Hole::Type(of) | Hole::Builtin(_, of) | Hole::Derived(_, of) => ty(of, false),
        Hole::Constant(of, bits) => constant(of, bits),
        Hole::Local(id) => format!("v{id}"),
        Hole::Function(helper) => helper.text(),
        Hole::Method(_, holes) => list(holes, hole),
        Hole::Format(_) | Hole::Refused(_) => String::new(),
    }
}

fn constant(of: &Type, bits: &[u64]) -> String {
    format!("{}=[{}]", ty(of, false), list(bits, |b| format!("{b:x}")))
}

/// rustfmt adds a `;` after a jump that ends a block. This takes it off.
fn jump_as_tail<'a>(
    all: &'a [Statement],
    tail: Option<&'a Expr>,
) -> (&'a [Statement], Option<&'a Expr>) {
    match (all, tail) {
        ([before @ .., Statement::Expr(last)], None)
            if matches!(last, Expr::Break(..) | Expr::Continue(_) | Expr::Return(_)) =>
        {
            (before, Some(last))
        }
        other => other,
    }
}

impl Instance {
    fn text(&self) -> String {
        let receiver = match self.function.receiver {
            Receiver::Value => "",
            Receiver::Shared => "&",
            Receiver::Mutable => "&mut ",
        };
        let params = list(self.function.params, |param| self.pattern(param));
        format!("(fn({receiver}{params}){})", self.expr(&self.function.body))
    }

    fn hole(&self, id: HoleId) -> String {
        hole(&self.holes[id as usize])
    }

    fn callee(&self, callee: &Callee) -> String {
        match &self.holes[callee.hole as usize] {
            Hole::Function(helper) => helper.text(),
            // Its type is the element of a shared array.
            Hole::Builtin(Builtin::Shared, of) => format!("shared<{}>", ty(of, true)),
            Hole::Builtin(Builtin::Subgroup(_, size), of) => {
                format!("{}<{size}>->{}", callee.name, ty(of, false))
            }
            _ => format!("{}->{}", callee.name, self.hole(callee.hole)),
        }
    }

    /// rustfmt adds braces around a long arm or closure, so they are not spelled. Elsewhere they can matter:
    /// `f(&mut { x })` lends a copy.
    fn arm_body(&self, body: &Expr) -> String {
        match *body {
            Expr::Block(all, tail) if let ([], Some(only)) = jump_as_tail(all, tail) => {
                self.arm_body(only)
            }
            _ => self.expr(body),
        }
    }

    fn block(&self, statements: &[Statement], tail: Option<&Expr>) -> String {
        let (statements, tail) = jump_as_tail(statements, tail);
        let statements = list(statements, |statement| match statement {
            Statement::Expr(expr) => format!("{};", self.expr(expr)),
            Statement::Let {
                pattern,
                value,
                otherwise,
            } => {
                let [value, otherwise] = [value, otherwise].map(|e| self.optional(e.as_ref()));
                format!("let {}={value}else({otherwise});", self.pattern(pattern))
            }
        });
        format!("{{{statements}{}}}", self.optional(tail))
    }

    fn optional(&self, expr: Option<&Expr>) -> String {
        expr.map_or(String::new(), |expr| self.expr(expr))
    }

    fn expr(&self, expr: &Expr) -> String {
        let (one, maybe) = (|expr: &Expr| self.expr(expr), |expr| self.optional(expr));
        let all = |exprs| list(exprs, one);
        let range =
            |Range {
                 start,
                 end,
                 inclusive,
             }| format!("range({},{},{inclusive})", maybe(start), maybe(end));
        let values = |message: &Message| all(message.values);
        match *expr {
            // As a constant of that value, so that `1e3` is `1000.0`.
            Expr::Number(text, hole) => match &self.holes[hole as usize] {
                Hole::Type(of @ Type::Scalar(to)) if let Some(value) = parse_number(text, *to) => {
                    constant(of, &[value.bits])
                }
                _ => text.to_owned(),
            },
            Expr::Bool(value) => constant(&Type::Scalar(Scalar::Bool), &[value.into()]),
            Expr::Constant(hole) | Expr::Shadowed(hole) | Expr::Named(hole) => self.hole(hole),
            Expr::Local(id) => format!("v{id}"),

            Expr::Tuple(parts) => format!("tuple({})", all(parts)),
            Expr::Array(elements) => format!("array({})", all(elements)),
            Expr::Repeat(value, of) => format!("repeat({},{})", one(value), self.hole(of)),
            Expr::Struct {
                ty,
                name,
                fields,
                rest,
            } => {
                let is_variant = matches!(self.holes[ty as usize], Hole::Type(Type::Enum { .. }));
                let variant = if is_variant { name } else { "" };
                let fields = list(fields, |(name, value)| format!("{name}:{}", one(value)));
                format!("new({}{variant},{fields},..{})", self.hole(ty), maybe(rest))
            }
            Expr::Some(payload) => format!("Some({})", one(payload)),
            Expr::Range(ends) => range(ends),
            Expr::Closure(closure) => {
                let params = list(closure.params, |param| self.pattern(param));
                let moved = list(closure.moved, |id| format!("v{id}"));
                format!("|{params}|[{moved}]({})", self.arm_body(&closure.body))
            }

            Expr::Field(base, name) => format!("field({},{name})", one(base)),
            Expr::Index { base, index, .. } => format!("index({},{})", one(base), one(index)),
            Expr::Slice {
                base, range: ends, ..
            } => format!("slice({},{})", one(base), range(ends)),
            Expr::Deref(reference) => format!("*({})", one(reference)),
            Expr::Borrow { place, mutable } => format!("&({},{mutable})", one(place)),
            Expr::Assign { place, value, .. } => format!("=({},{})", one(place), one(value)),
            Expr::Update {
                ref callee,
                place,
                value,
            } => format!("={}({},{})", self.callee(callee), one(place), one(value)),

            Expr::Not(condition) => format!("!({})", one(condition)),
            Expr::And(a, b) => format!("&&({},{})", one(a), one(b)),
            Expr::Or(a, b) => format!("||({},{})", one(a), one(b)),
            Expr::Cast(value, to) => format!("as({},{})", one(value), self.hole(to)),
            Expr::Call(ref callee, given) => format!("{}({})", self.callee(callee), all(given)),
            Expr::Method(ref callee, given) => format!(".{}({})", self.callee(callee), all(given)),
            Expr::Invoke {
                function,
                arguments,
                ..
            } => format!("call({},{})", one(function), all(arguments)),
            Expr::Shared {
                ref callee, shape, ..
            } => format!("{}({})", self.callee(callee), one(shape)),

            Expr::Block(statements, tail) => self.block(statements, tail),
            Expr::Labelled(label, body) => format!("'{label}({})", one(body)),
            Expr::If { cases, otherwise } => {
                let cases = list(cases, |(when, then)| {
                    format!("{}=>{}", one(when), one(then))
                });
                format!("if({cases})else({})", maybe(otherwise))
            }
            Expr::Matches(shape, value) => format!("let({},{})", self.pattern(shape), one(value)),
            Expr::Match(value, arms) => {
                let arm = |arm: &Arm| {
                    let guard = self.optional(arm.guard.as_ref());
                    let (pattern, body) = (self.pattern(&arm.pattern), self.arm_body(&arm.body));
                    format!("{pattern} if({guard})=>{body}")
                };
                format!("match({},{})", one(value), list(arms, arm))
            }
            Expr::Loop {
                label,
                condition,
                body,
                ..
            } => format!("'{label}while({},{})", maybe(condition), one(body)),
            Expr::For {
                label,
                pattern,
                iterator,
                body,
                ..
            } => {
                let (pattern, iterator) = (self.pattern(pattern), one(iterator));
                format!("'{label}for({pattern},{iterator},{})", one(body))
            }
            Expr::Break(label, value) => format!("break'{label}({})", maybe(value)),
            Expr::Continue(label) => format!("continue'{label}"),
            Expr::Return(value) => format!("return({})", maybe(value)),

            Expr::Assert(holds, ref text) => format!("assert({},{})", one(holds), values(text)),
            Expr::Panic(ref text) => format!("panic({})", values(text)),
            Expr::Print {
                ref message,
                to_error,
            } => format!("print({to_error},{})", values(message)),
        }
    }

    fn pattern(&self, pattern: &Pattern) -> String {
        let one = |pattern: &Pattern| self.pattern(pattern);
        let bound = |bound: &Bound| match *bound {
            Bound::Number(text) => text.to_owned(),
            Bound::Constant(hole) => self.hole(hole),
        };
        match pattern {
            Pattern::Any => "_".to_owned(),
            Pattern::Rest => "..".to_owned(),
            Pattern::Bind { id, inner, .. } => format!("v{id}@{}", one(inner)),
            Pattern::Sequence(parts) => format!("({})", list(parts, one)),
            Pattern::Fields(fields) => {
                let fields = list(fields, |(name, field)| format!("{name}:{}", one(field)));
                format!("{{{fields}}}")
            }
            Pattern::Named(name, fields) => format!("{name}{}", one(fields)),
            Pattern::Deref(inner) => format!("&{}", one(inner)),
            Pattern::NamedNone(hole) => format!("None({})", self.hole(*hole)),
            Pattern::Or(choices) => format!("|({})", list(choices, one)),
            Pattern::Equal(value) => bound(value),
            Pattern::Range {
                start,
                end,
                inclusive,
            } => {
                let [start, end] = [start, end].map(|end| list(end.as_slice(), bound));
                format!("range({start},{end},{inclusive})")
            }
        }
    }
}
