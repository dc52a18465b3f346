//! Calls.

use crate::syntax::{Callee, Expr, Receiver};
use crate::tree::{Storage, Tree};
use crate::{Adapter, Builtin, Flow, Hole, Lowering, Method};

impl<'a> Lowering<'a> {
    pub(crate) fn method(&mut self, callee: &Callee, arguments: &[Expr]) -> Flow<Tree> {
        let passed = match self.hole(callee.hole) {
            Hole::Function(instance) | Hole::Derived(instance, _) => instance.function.receiver,
            Hole::Method(method, _) => method.receiver(),
            _ => Receiver::Value,
        };
        let mutable = passed == Receiver::Mutable;
        let named = self.place(&arguments[0], mutable)?;
        let receiver = named.clone().followed();
        let is_list =
            receiver.storage.len().is_some() || matches!(receiver.storage, Storage::Slice { .. });
        let receiver = match passed {
            // `into_iter` takes the `&mut` itself, and lends the elements.
            _ if let Hole::Method(Method::Adapter(Adapter::Same), _) = self.hole(callee.hole)
                && let Storage::Fixed(lent @ Tree::Reference { mutable: true, .. }) =
                    named.storage
                && is_list =>
            {
                lent
            }
            Receiver::Value => self.load(&receiver)?,
            _ => Tree::reference(receiver, mutable),
        };
        self.call_with(callee, vec![receiver], &arguments[1..])
    }

    pub(crate) fn call_with(
        &mut self,
        callee: &Callee,
        first: Vec<Tree>,
        rest: &[Expr],
    ) -> Flow<Tree> {
        self.with_arguments(first, rest, |this, all| this.call(callee, all))
    }

    pub(crate) fn call_variable(
        &mut self,
        function: &Expr,
        arguments: &[Expr],
        line: u32,
    ) -> Flow<Tree> {
        let function = Tree::reference(self.place(function, false)?, false);
        self.with_arguments(Vec::new(), arguments, |this, all| {
            this.frame().line = line;
            this.invoke(&function, all)
        })
    }

    pub(crate) fn shared(&mut self, callee: &Callee, name: &str, shape: &Expr) -> Flow<Tree> {
        let shape = self.eval(shape)?.scalars();
        self.frame().line = callee.line;
        match self.hole(callee.hole) {
            Hole::Builtin(Builtin::Shared, element) => self.shared_array(name, element, shape),
            _ => self.unsupported("call `shared` on anything but a `GroupItem`"),
        }
    }

    /// Evaluates the `rest` of the arguments, and calls. What they borrow is lent until it returns.
    fn with_arguments(
        &mut self,
        mut values: Vec<Tree>,
        rest: &[Expr],
        call: impl FnOnce(&mut Self, Vec<Tree>) -> Flow<Tree>,
    ) -> Flow<Tree> {
        self.lending(|this| {
            values.iter().for_each(|value| this.lend_argument(value));
            for argument in rest {
                let value = this.eval(argument)?;
                this.lend_argument(&value);
                values.push(value);
            }
            call(this, values)
        })
    }

    pub(crate) fn call(&mut self, callee: &Callee, arguments: Vec<Tree>) -> Flow<Tree> {
        self.frame().line = callee.line;
        let function = self.hole(callee.hole);
        match callee.name.trim_end_matches("_assign") {
            "add" | "sub" | "mul" | "neg" => self.apply_operator(function, arguments),
            "copied" | "cloned" if matches!(function, Hole::Method(..)) => {
                match self.apply(function, arguments)? {
                    iter @ Tree::Iter(_) => self.copy_items(iter),
                    option => self.copy_payload(&option),
                }
            }
            _ => self.apply(function, arguments),
        }
    }

    pub(crate) fn apply(&mut self, function: &'a Hole, arguments: Vec<Tree>) -> Flow<Tree> {
        match function {
            Hole::Function(instance) => self.inline(instance, arguments, false),
            Hole::Derived(instance, _) => self.inline(instance, arguments, true),
            Hole::Builtin(builtin, result) => self.builtin(*builtin, arguments, result),
            Hole::Method(Method::Adapter(adapter), _) => self.adapt(*adapter, arguments),
            Hole::Method(Method::Consumer(consumer), holes) => {
                self.consume(*consumer, arguments, holes)
            }
            Hole::Method(Method::List(method), holes) => {
                self.list_method(*method, arguments, holes)
            }
            Hole::Method(Method::Option(method), _) => self.option_method(*method, arguments),
            Hole::Refused(why) => self.refuse(*why),
            _ => self.unsupported("call this"),
        }
    }
}
