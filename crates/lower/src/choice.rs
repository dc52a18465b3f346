//! `if` and `match`.
//!
//! Each case is nested in the `else` of the one before, which is what the passes see through best.
//! But compilers limit nesting, so a long chain is cut into parts that stand side by side, and a
//! flag says whether the next is to run. Jumps would not do, as drivers turn them back into nesting.

use std::cell::Cell;

use wavelaunch_ir::{Scalar, Value, Var};

use crate::join::Join;
use crate::pattern::may_match_twice;
use crate::syntax::{Arm, Expr};
use crate::tree::Tree;
use crate::{Flow, Lowering, Stop};

/// A chain whose last case would be nested deeper than this is cut into parts.
const DEEPEST_CASE: usize = 16;

/// What a `match` takes apart.
struct Matched<'e> {
    expr: &'e Expr,
    value: Tree,
    /// Whether a guard may have changed it. Rust allows that for the parts that no pattern tests.
    is_stale: Cell<bool>,
}

/// Whether it names a variable or a field of one, and so can be read again with no effects.
fn is_variable(expr: &Expr) -> bool {
    match expr {
        Expr::Local(_) | Expr::Shadowed(_) => true,
        Expr::Field(base, _) | Expr::Deref(base) => is_variable(base),
        _ => false,
    }
}

/// One case of a chain.
#[derive(Clone, Copy)]
enum Case<'e> {
    If(&'e Expr, &'e Expr),
    Arm(&'e Arm, &'e Matched<'e>),
}

impl<'e> Case<'e> {
    fn body(self) -> &'e Expr {
        match self {
            Self::If(_, then) => then,
            Self::Arm(arm, _) => &arm.body,
        }
    }
}

impl Lowering<'_> {
    pub(crate) fn if_else(&mut self, cases: &[(Expr, Expr)], rest: Option<&Expr>) -> Flow<Tree> {
        let cases: Vec<_> = cases
            .iter()
            .map(|(condition, then)| Case::If(condition, then))
            .collect();
        let otherwise = |this: &mut Self| rest.map_or(Ok(Tree::UNIT), |rest| this.eval(rest));
        self.lending(|this| this.chain(&cases, &otherwise))
    }

    pub(crate) fn match_arms(&mut self, value: &Expr, arms: &[Arm]) -> Flow<Tree> {
        self.lending(|this| this.arms(value, arms))
    }

    fn arms(&mut self, expr: &Expr, arms: &[Arm]) -> Flow<Tree> {
        let subject = Matched {
            expr,
            value: self.scrutinee(expr)?,
            is_stale: Cell::new(false),
        };
        // rustc has checked that the arms cover every value.
        let last = arms.last().filter(|arm| arm.guard.is_none());
        let tested = &arms[..arms.len() - usize::from(last.is_some())];
        let cases: Vec<_> = tested.iter().map(|arm| Case::Arm(arm, &subject)).collect();
        self.chain(&cases, &|this| {
            let arm = last.ok_or(Stop::Diverged)?;
            this.test_arm(arm, &subject)?;
            this.eval(&arm.body)
        })
    }

    /// Binds the arm's variables, and gives whether its pattern matched.
    fn test_arm(&mut self, arm: &Arm, subject: &Matched) -> Flow<Value> {
        let value = match subject.is_stale.get() {
            true => self.scrutinee(subject.expr)?,
            false => subject.value.clone(),
        };
        self.test(&arm.pattern, value, false)
    }

    /// The body of the first case that holds, or else `otherwise`.
    fn chain(&mut self, cases: &[Case], otherwise: &dyn Fn(&mut Self) -> Flow<Tree>) -> Flow<Tree> {
        if cases.len() > 2 && self.code.depth() + cases.len() > DEEPEST_CASE {
            return self.long_chain(cases, otherwise);
        }
        let Some((case, rest)) = cases.split_first() else {
            return otherwise(self);
        };
        let holds = self.holds(*case)?;
        self.branch(
            holds,
            |this| this.eval(case.body()),
            |this| this.chain(rest, otherwise),
        )
    }

    fn long_chain(
        &mut self,
        cases: &[Case],
        otherwise: &dyn Fn(&mut Self) -> Flow<Tree>,
    ) -> Flow<Tree> {
        let (undecided, mut join) = (self.code.var(Scalar::Bool), Join::default());
        self.code.assign(undecided, Value::bool(true));
        let longest = DEEPEST_CASE.saturating_sub(self.code.depth() + 1).max(1);
        for part in cases.chunks(longest) {
            let condition = self.code.read(undecided);
            let then = self.path(&mut Join::default(), |this| {
                this.code.assign(undecided, Value::bool(false));
                this.part(part, undecided, &mut join)
            })?;
            self.code.branch(condition, then, Vec::new());
        }
        let condition = self.code.read(undecided);
        let then = self.path(&mut join, otherwise)?;
        self.code.branch(condition, then, Vec::new());
        self.joined(join)
    }

    /// Leaves the value of the first case that holds in `join`, or else sets `undecided`.
    fn part(&mut self, cases: &[Case], undecided: Var, join: &mut Join) -> Flow<Tree> {
        let Some((case, rest)) = cases.split_first() else {
            self.code.assign(undecided, Value::bool(true));
            return Ok(Tree::UNIT);
        };
        let condition = self.holds(*case)?;
        let then = self.path(join, |this| this.eval(case.body()))?;
        let otherwise = self.path(&mut Join::default(), |this| {
            this.part(rest, undecided, join)
        })?;
        self.code.branch(condition, then, otherwise);
        Ok(Tree::UNIT)
    }

    fn holds(&mut self, case: Case) -> Flow<Value> {
        let (arm, subject) = match case {
            Case::If(condition, _) => return self.condition(condition),
            Case::Arm(arm, subject) => (arm, subject),
        };
        let matched = self.test_arm(arm, subject)?;
        let Some(guard) = &arm.guard else {
            return Ok(matched);
        };
        let failed = |_: &mut Self| Ok(Value::bool(false).into());
        let effects = self.effects;
        let passed = self.branch(matched, |this| this.eval(guard), failed)?;
        if self.effects != effects && may_match_twice(&arm.pattern) {
            return self.refuse(
                "this guard assigns or prints, and Rust may try it once for each alternative; give \
                 each alternative its own arm",
            );
        }
        if self.effects != effects && is_variable(subject.expr) {
            subject.is_stale.set(true);
        }
        self.scalar(&passed)
    }
}
