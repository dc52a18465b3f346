//! The methods of `Option`.

use wavelaunch_ir::{UnaryOp, Value};

use crate::join::Join;
use crate::tree::{Place, Storage, Tree};
use crate::{Flow, Lowering, OptionMethod, faults};

/// Room for an `Option` whose type shows only once some nested code has a value for it.
#[derive(Default)]
pub(crate) struct LateOption(Option<(Storage, Tree)>);

impl Lowering<'_> {
    pub(crate) fn option_method(&mut self, method: OptionMethod, given: Vec<Tree>) -> Flow<Tree> {
        use OptionMethod as M;
        let (is_some, payload) = match method {
            M::Then | M::ThenSome => (self.scalar(&given[0])?, Tree::UNIT),
            _ => self.as_option(&given[0])?,
        };
        // A closure is always the last argument.
        let last = &given[given.len() - 1];
        let mapped = |this: &mut Self| this.invoke(last, vec![payload.clone()]);
        let computed = |this: &mut Self| this.invoke(last, Vec::new());
        match method {
            M::IsSome => Ok(is_some.into()),
            M::IsNone => Ok(self.code.unary(UnaryOp::Not, is_some).into()),
            M::IsSomeAnd | M::IsNoneOr => {
                let otherwise = Value::bool(method == M::IsNoneOr);
                self.branch(is_some, mapped, |_| Ok(otherwise.into()))
            }
            M::Copied => self.settled(given[0].clone()),

            M::GetOrInsert | M::GetOrInsertWith => {
                let place = Place::from(Storage::Fixed(given[0].clone())).followed();
                let is_none = self.code.unary(UnaryOp::Not, is_some);
                self.when(is_none, |this| {
                    let value = if method == M::GetOrInsert {
                        last.clone()
                    } else {
                        computed(this)?
                    };
                    this.store(&place, &Tree::some(value))
                })?;
                let some = self.field(place, "Some")?;
                Ok(Tree::reference(self.field(some, "0")?, true))
            }

            M::Unwrap => {
                self.require(is_some, faults::UNWRAP);
                Ok(payload)
            }
            M::UnwrapOr => self.choose(is_some, payload, last.clone()),
            M::Or => self.choose(is_some, given[0].clone(), last.clone()),
            M::UnwrapOrElse => self.branch(is_some, |_| Ok(payload), computed),
            M::OrElse => self.branch(is_some, |_| Ok(given[0].clone()), computed),
            M::MapOr => self.branch(is_some, mapped, |_| Ok(given[1].clone())),
            M::MapOrElse => self.branch(is_some, mapped, |this| this.invoke(&given[1], Vec::new())),

            M::ThenSome => self.some_if(is_some, last.clone()),
            M::Zip => {
                let (is_other, other) = self.as_option(last)?;
                let both = self.all([is_some, is_other]);
                self.some_if(both, Tree::tuple([payload, other]))
            }
            M::Filter => {
                let passes = self.branch(is_some, mapped, |_| Ok(Value::bool(false).into()))?;
                let passes = self.scalar(&passes)?;
                self.some_if(passes, payload)
            }
            M::Then | M::Map | M::AndThen => self.late_option(|this, result| {
                this.when(is_some, |this| {
                    let value = match method {
                        M::Then => Tree::some(computed(this)?),
                        M::Map => Tree::some(mapped(this)?),
                        _ => mapped(this)?,
                    };
                    this.set_option(result, value)
                })
            }),
        }
    }

    /// Finishes `copied`, whose `&T` is still a `&mut T` here if Rust coerced it from one.
    pub(crate) fn copy_payload(&mut self, option: &Tree) -> Flow<Tree> {
        let (is_some, payload) = self.as_option(option)?;
        Ok(Tree::option(is_some, self.target(payload)?))
    }

    pub(crate) fn some_if(&mut self, is_some: Value, payload: Tree) -> Flow<Tree> {
        let payload = self.settled(payload)?;
        Ok(Tree::option(
            is_some,
            self.select(is_some, &payload, &payload.zeroed()),
        ))
    }

    /// The option that the code of `write` last sets, or `None` if it sets none.
    pub(crate) fn late_option(
        &mut self,
        write: impl FnOnce(&mut Self, &mut LateOption) -> Flow<()>,
    ) -> Flow<Tree> {
        let mut result = LateOption::default();
        let code = self.path(&mut Join::default(), |this| {
            write(this, &mut result).map(|()| Tree::UNIT)
        })?;
        let Some((storage, none)) = result.0 else {
            return self.refuse("this can never give a value, since the way to one always panics");
        };
        self.write(&storage, &none, true)?;
        code.into_iter().for_each(|stmt| self.code.push(stmt));
        self.read(&storage)
    }

    /// Where the option is kept, which is one like `model`.
    pub(crate) fn room_for(&mut self, option: &mut LateOption, model: &Tree) -> Storage {
        let room = || (self.reserve(model), model.zeroed());
        option.0.get_or_insert_with(room).0.clone()
    }

    pub(crate) fn set_option(&mut self, option: &mut LateOption, value: Tree) -> Flow<()> {
        let value = self.data(value)?;
        let storage = self.room_for(option, &value);
        self.write(&storage, &value, false)
    }
}
