//! The methods that run an iterator to a result.

use wavelaunch_ir::{BinaryOp, CompareOp, Label, Scalar, Stmt, UnaryOp, Value};

use crate::tree::Tree;
use crate::tree::iter::Iter;
use crate::{Adapter, Consumer, Flow, Hole, Lowering, Type};

impl<'a> Lowering<'a> {
    pub(crate) fn consume(
        &mut self,
        method: Consumer,
        given: Vec<Tree>,
        holes: &'a [Hole],
    ) -> Flow<Tree> {
        use Consumer as C;
        // A closure is always the last argument.
        let (iter, function) = (self.iter(&given[0])?, &given[given.len() - 1]);
        match method {
            C::ForEach => self.fold(&iter, Tree::UNIT, |this, _, item| {
                this.invoke(function, vec![item])
            }),
            C::Fold => self.fold(&iter, given[1].clone(), |this, so_far, item| {
                this.invoke(function, vec![so_far, item])
            }),
            C::Count => self.fold(&iter, Value::usize(0).into(), |this, so_far, _| {
                let so_far = this.scalar(&so_far)?;
                Ok(this
                    .code
                    .binary(BinaryOp::Add, so_far, Value::usize(1))
                    .into())
            }),
            C::Total => self.total(&iter, holes),

            C::Any | C::All => {
                let found = self.search(&iter, |this, item| {
                    let mut decides = this.ask(function, &[&item])?;
                    if method == C::All {
                        decides = this.code.unary(UnaryOp::Not, decides);
                    }
                    Ok((decides, Tree::UNIT))
                })?;
                let (found, _) = self.as_option(&found)?;
                Ok(match method {
                    C::All => self.code.unary(UnaryOp::Not, found).into(),
                    _ => found.into(),
                })
            }
            C::Nth => {
                let mut rest = given[0].clone();
                if given.len() > 1 {
                    rest = self.adapt(Adapter::Skip, given)?;
                }
                let rest = self.iter(&rest)?;
                self.search(&rest, |_, item| Ok((Value::bool(true), item)))
            }
            C::Find => self.search(&iter, |this, item| {
                Ok((this.ask(function, &[&item])?, item))
            }),
            C::FindMap => self.search(&iter, |this, item| {
                let maybe = this.invoke(function, vec![item])?;
                this.as_option(&maybe)
            }),
            C::Position => {
                let seen = self.tally();
                self.search(&iter, |this, item| {
                    Ok((this.ask(function, &[&item])?, this.count_one(seen).into()))
                })
            }

            C::Last => self.reduce(&iter, None, |_, _, later| Ok(later)),
            C::Reduce => self.reduce(&iter, None, |this, earlier, later| {
                this.invoke(function, vec![earlier, later])
            }),
            // Of equal items, the least is the first and the greatest is the last.
            C::MinBy | C::MaxBy => self.reduce(&iter, None, |this, earlier, later| {
                let order = this.ask(function, &[&earlier, &later])?;
                let op = if method == C::MinBy {
                    CompareOp::Le
                } else {
                    CompareOp::Gt
                };
                let keeps_earlier = this.code.compare(op, order, Value::zero(Scalar::I8));
                this.choose(keeps_earlier, earlier, later)
            }),
            C::Min | C::Max => self.reduce(&iter, None, |this, earlier, later| {
                if let (&Tree::Scalar(a), &Tree::Scalar(b)) = (&earlier, &later)
                    && a.ty().is_int()
                {
                    let op = if method == C::Min {
                        BinaryOp::Min
                    } else {
                        BinaryOp::Max
                    };
                    return Ok(this.code.binary(op, a, b).into());
                }
                let keeps_earlier = this.comes_first(&earlier, &later, method == C::Min);
                this.choose(keeps_earlier, earlier, later)
            }),
            C::MinByKey | C::MaxByKey => {
                let best = self.reduce(&iter, Some(function), |this, earlier, later| {
                    let (a, b) = (earlier.parts()[0], later.parts()[0]);
                    let keeps_earlier = this.comes_first(a, b, method == C::MinByKey);
                    this.choose(keeps_earlier, earlier, later)
                })?;
                let (is_some, keyed) = self.as_option(&best)?;
                Ok(Tree::option(is_some, keyed.parts()[1].clone()))
            }
        }
    }

    /// Whether the earlier of two items is kept.
    fn comes_first(&mut self, earlier: &Tree, later: &Tree, least: bool) -> Value {
        self.compare_in_order(
            if least { CompareOp::Le } else { CompareOp::Gt },
            earlier,
            later,
        )
    }

    fn fold(
        &mut self,
        iter: &Iter,
        start: Tree,
        step: impl FnMut(&mut Self, Tree, Tree) -> Flow<Tree>,
    ) -> Flow<Tree> {
        let stop = self.code.label();
        self.fold_until(iter, start, stop, step)
    }

    /// The same, where `step` may break out to `stop`.
    fn fold_until(
        &mut self,
        iter: &Iter,
        start: Tree,
        stop: Label,
        mut step: impl FnMut(&mut Self, Tree, Tree) -> Flow<Tree>,
    ) -> Flow<Tree> {
        let start = self.data(start)?;
        let result = self.hold(start, true)?.storage;
        self.drive(iter, stop, &mut |this, item| {
            let so_far = this.read(&result)?;
            let next = step(this, so_far, item)?;
            let next = this.data(next)?;
            this.write(&result, &next, false)
        })?;
        self.read(&result)
    }

    /// A sum or product. The start's type may be wider than the items', as `f32` is for `f16`.
    fn total(&mut self, iter: &Iter, holes: &'a [Hole]) -> Flow<Tree> {
        let [Hole::Constant(wide, start), operator, Hole::Type(result)] = holes else {
            return self.unsupported("total these items");
        };
        let convert = |this: &mut Self, value: Tree, to: &Type| match (value, to) {
            (Tree::Scalar(value), Type::Scalar(to)) => this.code.cast(value, *to).into(),
            (value, _) => value,
        };
        // The total of options is `None` from the first that is.
        let (stop, is_whole) = (self.code.label(), self.code.var(Scalar::Bool));
        self.code.assign(is_whole, Value::bool(true));
        let (result, of_options) = match result {
            Type::Enum { variants, .. } => (&variants[1].fields[0].ty, true),
            _ => (result, false),
        };
        let total = self.fold_until(
            iter,
            Tree::constant(wide, start),
            stop,
            |this, so_far, item| {
                let mut item = this.target(item)?;
                if of_options {
                    let is_some;
                    (is_some, item) = this.as_option(&item)?;
                    this.code.assign(is_whole, is_some);
                    this.stop_unless(is_some, stop);
                }
                let item = convert(this, item, wide);
                this.apply_operator(operator, vec![so_far, item])
            },
        )?;
        let (total, is_whole) = (convert(self, total, result), self.code.read(is_whole));
        if of_options {
            self.some_if(is_whole, total)
        } else {
            Ok(total)
        }
    }

    /// An option of the first value that `test` accepts.
    fn search(
        &mut self,
        iter: &Iter,
        mut test: impl FnMut(&mut Self, Tree) -> Flow<(Value, Tree)>,
    ) -> Flow<Tree> {
        let stop = self.code.label();
        self.late_option(|this, found| {
            this.drive(iter, stop, &mut |this, item| {
                let (accepts, value) = test(this, item)?;
                this.when(accepts, |this| {
                    this.set_option(found, Tree::some(value))?;
                    this.code.push(Stmt::Break(stop));
                    Ok(())
                })
            })
        })
    }

    /// An option of the items, combined from the first on. With a `key`, each is paired with its own.
    fn reduce(
        &mut self,
        iter: &Iter,
        key: Option<&Tree>,
        mut combine: impl FnMut(&mut Self, Tree, Tree) -> Flow<Tree>,
    ) -> Flow<Tree> {
        let stop = self.code.label();
        self.late_option(|this, result| {
            this.drive(iter, stop, &mut |this, mut item| {
                if let Some(key) = key {
                    item = Tree::tuple([this.invoke(key, vec![item.clone()])?, item]);
                }
                let item = this.data(item)?;
                let room = this.room_for(result, &Tree::some(item.clone()));
                let so_far = this.read(&room)?;
                let (is_some, earlier) = this.as_option(&so_far)?;
                let combined = |this: &mut Self| combine(this, earlier, item.clone());
                let next = this.branch(is_some, combined, |_| Ok(item.clone()))?;
                this.set_option(result, Tree::some(next))
            })
        })
    }
}
