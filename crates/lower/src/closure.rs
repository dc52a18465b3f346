//! Closures, and functions as values. Each call is inlined, so neither reaches the IR.
//!
//! A closure remembers where each variable around it is kept. Its body then reads and writes those
//! same places, which is capture by reference. A `move` closure gets places of its own.

use std::collections::HashMap;

use wavelaunch_ir::Value;

use crate::syntax::Closure;
use crate::tree::{Place, Storage, Tree};
use crate::{Flow, Frame, Hole, Instance, Lowering};

#[derive(Clone)]
pub(crate) enum Callable<'a> {
    Closure {
        syntax: &'static Closure,
        instance: &'a Instance,
        locals: HashMap<u32, Place>,
        is_builtin: bool,
    },
    Function(&'a Hole),
    /// A `device_fn!`, with what it captured.
    FromHost(&'a Instance, Vec<Tree>),
    /// `|item| *item`.
    Deref,
}

impl<'a> Lowering<'a> {
    pub(crate) fn callable(&mut self, callable: Callable<'a>) -> Tree {
        self.callables.push(callable);
        Tree::Callable(self.callables.len() - 1)
    }

    pub(crate) fn closure(&mut self, syntax: &'static Closure) -> Flow<Tree> {
        let frame = self.frame();
        let closure = Callable::Closure {
            syntax,
            instance: frame.instance,
            locals: frame.locals.clone(),
            is_builtin: frame.is_builtin,
        };
        self.with_own_state(closure)
    }

    /// `value` as it is after a move or a copy, where each closure in it has its own state.
    pub(crate) fn copied(&mut self, value: Tree) -> Flow<Tree> {
        match value {
            Tree::Callable(id) => self.with_own_state(self.callables[id].clone()),
            Tree::Record(fields) => {
                let fields = fields.into_iter();
                let fields = fields.map(|(name, part)| Ok((name, self.copied(part)?)));
                fields.collect::<Flow<_>>().map(Tree::Record)
            }
            Tree::List(all) => {
                let all = all.into_iter().map(|element| self.copied(element));
                all.collect::<Flow<_>>().map(Tree::List)
            }
            other => Ok(other),
        }
    }

    fn with_own_state(&mut self, mut callable: Callable<'a>) -> Flow<Tree> {
        if let Callable::Closure { syntax, locals, .. } = &mut callable {
            for id in syntax.moved {
                let Some(place) = locals.get_mut(id) else {
                    continue;
                };
                let value = self.load(place)?;
                let value = self.copied(value)?;
                *place = self.hold(value, !matches!(place.storage, Storage::Fixed(_)))?;
            }
        }
        Ok(self.callable(callable))
    }

    /// Whether it is a `move` closure with variables of its own that can change.
    pub(crate) fn has_state(&self, value: &Tree) -> bool {
        let Tree::Callable(id) = value else {
            return value.parts().into_iter().any(|part| self.has_state(part));
        };
        let Callable::Closure { syntax, locals, .. } = &self.callables[*id] else {
            return false;
        };
        syntax
            .moved
            .iter()
            .filter_map(|id| locals.get(id))
            .any(|place| match &place.storage {
                Storage::Fixed(value) => self.has_state(value),
                _ => true,
            })
    }

    /// Calls a closure or function, or one that `function` refers to.
    pub(crate) fn invoke(&mut self, function: &Tree, arguments: Vec<Tree>) -> Flow<Tree> {
        let Tree::Callable(id) = self.target(function.clone())? else {
            return self.unsupported("call anything but a closure or a function");
        };
        match self.callables[id].clone() {
            Callable::Function(function) => self.apply(function, arguments),
            Callable::Deref => self.target(arguments[0].clone()),
            Callable::FromHost(instance, captured) => {
                self.inline(instance, [captured, arguments].concat(), false)
            }
            Callable::Closure {
                syntax,
                instance,
                locals,
                is_builtin,
            } => {
                let frame = Frame {
                    instance,
                    locals,
                    exits: Vec::new(),
                    line: syntax.line,
                    is_builtin,
                };
                let params = syntax.params.iter().zip(arguments);
                self.run_body(frame, params, syntax.returns, &syntax.body)
            }
        }
    }

    /// Calls a closure that gives a `bool` or an `Ordering`.
    pub(crate) fn ask(&mut self, function: &Tree, about: &[&Tree]) -> Flow<Value> {
        let answer = self.invoke(function, about.iter().map(|&one| one.clone()).collect())?;
        self.scalar(&answer)
    }
}
