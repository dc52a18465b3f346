//! Printing, asserting and panicking.

use wavelaunch_ir::{Format, SiteKind, Stmt, Value};

use crate::syntax::{Expr, Message};
use crate::tree::Tree;
use crate::{Flow, Hole, Lowering, Stop};

impl Lowering<'_> {
    pub(crate) fn print(&mut self, message: &Message, to_error: bool) -> Flow<Tree> {
        let (format, values) = self.message(message)?;
        let site = self.site(match to_error {
            true => SiteKind::PrintError(format),
            false => SiteKind::Print(format),
        });
        self.effects += 1;
        self.code.push(Stmt::Print { site, values });
        Ok(Tree::UNIT)
    }

    pub(crate) fn panic(&mut self, message: &Message) -> Flow<Tree> {
        self.ensure(Value::bool(false), message)?;
        self.panics = true;
        Err(Stop::Diverged)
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

    pub(crate) fn assert(&mut self, condition: &Expr, message: &Message) -> Flow<Tree> {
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
