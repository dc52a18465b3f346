//! Blocks, branches, loops and inlined calls.

use wavelaunch_ir::{Block, Label, Location, Loop, Site, SiteKind, Stmt, UnaryOp, Value};

use crate::join::Join;
use crate::syntax::{Expr, Pattern, Statement};
use crate::tree::Tree;
use crate::{Flow, Frame, Instance, Lowering, Stop};

/// The label that `return` breaks to.
pub(crate) const FUNCTION: u32 = u32::MAX;

/// A loop, labelled block or function body that is being written.
pub(crate) struct Exit {
    source: u32,
    label: Label,
    /// Ends this round of a loop, if a `continue` has asked for that.
    round: Option<Label>,
    join: Join,
}

impl<'a> Lowering<'a> {
    pub(crate) fn inline(
        &mut self,
        instance: &'a Instance,
        arguments: Vec<Tree>,
        is_builtin: bool,
    ) -> Flow<Tree> {
        let function = instance.function;
        let frame = Frame::of(instance, is_builtin);
        let params = function.params.iter().zip(arguments);
        self.run_body(frame, params, function.returns, &function.body)
    }

    /// Evaluates the body of a function or closure, which may hold a `return`, in a new frame.
    pub(crate) fn run_body<'p>(
        &mut self,
        frame: Frame<'a>,
        mut params: impl Iterator<Item = (&'p Pattern, Tree)>,
        returns: bool,
        body: &Expr,
    ) -> Flow<Tree> {
        self.frames.push(frame);
        let result = params
            .try_for_each(|(pattern, value)| self.bind(pattern, value))
            .and_then(|()| match returns {
                true => self.breakable(FUNCTION, body),
                false => self.eval(body),
            });
        self.frames.pop();
        result
    }

    /// An element that a variable borrows is lent until the end of the block.
    pub(crate) fn block(&mut self, statements: &[Statement], tail: Option<&Expr>) -> Flow<Tree> {
        self.lending(|this| this.statements(statements, tail))
    }

    fn statements(&mut self, statements: &[Statement], tail: Option<&Expr>) -> Flow<Tree> {
        for statement in statements {
            match statement {
                Statement::Expr(expr) => drop(self.eval(expr)?),
                Statement::Let { value: None, .. } => {}
                Statement::Let {
                    pattern,
                    value: Some(value),
                    otherwise,
                } => {
                    let value = self.eval(value)?;
                    self.lend_argument(&value);
                    let matched = self.test(pattern, value, false)?;
                    if let Some(otherwise) = otherwise {
                        self.branch(matched, |_| Ok(Tree::UNIT), |this| this.eval(otherwise))?;
                    }
                }
            }
        }
        tail.map_or(Ok(Tree::UNIT), |tail| self.eval(tail))
    }

    /// A nested block that may not run, or may run many times.
    pub(crate) fn path(
        &mut self,
        join: &mut Join,
        write: impl FnOnce(&mut Self) -> Flow<Tree>,
    ) -> Flow<Block> {
        self.open()?;
        self.branches += 1;
        let outcome = write(self);
        self.arrive(join, outcome)?;
        self.branches -= 1;
        Ok(self.code.close())
    }

    pub(crate) fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Flow<Tree>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Tree>,
    ) -> Flow<Tree> {
        let mut join = Join::default();
        let then = self.path(&mut join, then)?;
        let otherwise = self.path(&mut join, otherwise)?;
        self.code.branch(condition, then, otherwise);
        self.joined(join)
    }

    /// Runs what `write` makes only if `condition` holds.
    pub(crate) fn when(
        &mut self,
        condition: Value,
        write: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let then = self.path(&mut Join::default(), |this| {
            write(this).map(|()| Tree::UNIT)
        })?;
        self.code.branch(condition, then, Vec::new());
        Ok(())
    }

    /// `a && b`, or with `and` false, `a || b`.
    pub(crate) fn short_circuit(&mut self, a: &Expr, b: &Expr, and: bool) -> Flow<Tree> {
        let a = self.eval_scalar(a)?;
        let rest = |this: &mut Self| this.eval(b);
        let decided = |_: &mut Self| Ok(Value::bool(!and).into());
        if and {
            self.branch(a, rest, decided)
        } else {
            self.branch(a, decided, rest)
        }
    }

    fn enter(&mut self, source: u32, label: Label) {
        self.frame().exits.push(Exit {
            source,
            label,
            round: None,
            join: Join::default(),
        });
    }

    fn exit(&mut self) -> Exit {
        self.frame().exits.pop().expect("an exit was entered")
    }

    pub(crate) fn breakable(&mut self, source: u32, body: &Expr) -> Flow<Tree> {
        let label = self.code.label();
        self.enter(source, label);
        self.open()?;
        let outcome = self.eval(body);
        let mut join = self.exit().join;
        self.arrive(&mut join, outcome)?;
        let body = self.code.close();
        self.code.push(Stmt::Block { label, body });
        self.joined(join)
    }

    /// Writes one round of the loop that a `break` leaves by `label`. Gives where those leave their
    /// value.
    pub(crate) fn round(
        &mut self,
        source: u32,
        label: Label,
        write: impl FnOnce(&mut Self) -> Flow<Tree>,
    ) -> Flow<Join> {
        self.enter(source, label);
        self.code.open();
        let outcome = self.lending(write);
        self.arrive(&mut Join::default(), outcome)?;
        let (body, exit) = (self.code.close(), self.exit());
        match exit.round {
            Some(label) => self.code.push(Stmt::Block { label, body }),
            None => body.into_iter().for_each(|stmt| self.code.push(stmt)),
        }
        Ok(exit.join)
    }

    /// `while`, or with no condition, `loop`.
    pub(crate) fn repeat(
        &mut self,
        source: u32,
        condition: Option<&Expr>,
        body: &Expr,
        line: u32,
    ) -> Flow<Tree> {
        let file = self.location().file;
        let (label, mut join) = (self.code.label(), Join::default());
        let body = self.path(&mut Join::default(), |this| {
            join = this.round(source, label, |this| {
                if let Some(condition) = condition {
                    let go_on = this.condition(condition)?;
                    let stop = this.code.unary(UnaryOp::Not, go_on);
                    this.code.when(stop, |code| code.push(Stmt::Break(label)));
                }
                this.eval(body)
            })?;
            Ok(Tree::UNIT)
        })?;
        let location = Location { file, line };
        self.code.push(Stmt::Loop(Loop {
            location,
            ..Loop::open(label, body)
        }));
        self.loops.push(Site {
            location,
            kind: SiteKind::Endless(label),
        });
        if condition.is_some() {
            Ok(Tree::UNIT)
        } else {
            self.joined(join)
        }
    }

    fn find_exit(&mut self, source: u32) -> Flow<usize> {
        let exits = &self.frame().exits;
        let index = exits.iter().rposition(|exit| exit.source == source);
        index.map_or_else(|| self.unsupported("break to this label"), Ok)
    }

    /// `break` and `return`.
    pub(crate) fn leave(&mut self, source: u32, value: Option<&Expr>) -> Flow<Tree> {
        let value = value.map_or(Ok(Tree::UNIT), |value| self.eval(value))?;
        let index = self.find_exit(source)?;
        let mut join = std::mem::take(&mut self.frame().exits[index].join);
        self.arrive(&mut join, Ok(value))?;
        let exit = &mut self.frame().exits[index];
        exit.join = join;
        let label = exit.label;
        self.code.push(Stmt::Break(label));
        Err(Stop::Diverged)
    }

    /// `continue`.
    pub(crate) fn next_round(&mut self, source: u32) -> Flow<Tree> {
        let (index, fresh) = (self.find_exit(source)?, self.code.label());
        let round = *self.frame().exits[index].round.get_or_insert(fresh);
        self.code.push(Stmt::Break(round));
        Err(Stop::Diverged)
    }

    /// Whether some item could go on with the kernel without having passed here.
    pub(crate) fn may_be_skipped(&self) -> bool {
        let skips = |(depth, frame): (usize, &Frame<'_>)| {
            let mut taken = frame.exits.iter().filter(|exit| exit.join.is_reached());
            taken.any(|exit| depth > 0 || exit.source != FUNCTION)
        };
        self.branches > 0 || self.frames.iter().enumerate().any(skips)
    }
}
