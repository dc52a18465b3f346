//! Where the paths of a branch, a block or a loop meet again with their value.
//!
//! Data goes through variables. A `&mut` to a variable goes through as the number of its path, which
//! then chooses among the variables, so `*(if c { &mut a } else { &mut b }) = 1` is a select on each.

use std::rc::Rc;

use wavelaunch_ir::Value;

use crate::tree::{CHOICE, Storage, Tree};
use crate::{Flow, Lowering, Stop};

#[derive(Default)]
pub(crate) struct Join {
    /// It is reserved by the first path that has a value.
    room: Option<Storage>,
    paths: usize,
    /// For each `&mut` in the value: the way to it, and what it points to on each path so far.
    lent: Vec<(Vec<usize>, Vec<Storage>)>,
}

impl Join {
    pub fn is_reached(&self) -> bool {
        self.room.is_some()
    }

    /// Puts a number in place of each `&mut` to a variable in `value`, which is at `way` in the whole.
    fn number_loans(&mut self, value: &mut Tree, way: &[usize]) {
        match value {
            Tree::Reference { place, .. }
                if let target = place.clone().followed()
                    && target.storage.is_variable() =>
            {
                let known = self.lent.iter().position(|(other, _)| other == way);
                let index = known.unwrap_or(self.lent.len());
                self.lent
                    .extend(known.is_none().then(|| (way.to_vec(), Vec::new())));
                self.lent[index].1.push(target.storage);
                *value = Value::usize(self.lent[index].1.len() - 1).into();
            }
            // An enum's unused variants would have no number.
            Tree::Record(_) if value.is_enum() => {}
            Tree::Record(fields) => {
                for (index, (_, part)) in fields.iter_mut().enumerate() {
                    self.number_loans(part, &[way, &[index]].concat());
                }
            }
            _ => {}
        }
    }
}

impl Storage {
    /// Whether it is made of variables, whose names mean the same on every path.
    fn is_variable(&self) -> bool {
        match self {
            Self::Var(_) => true,
            Self::Record(fields) => fields.iter().all(|(_, field)| field.is_variable()),
            _ => false,
        }
    }

    /// The fields of a [`Storage::Chosen`], each of which is chosen too.
    pub fn chosen_fields(index: Value, all: &[Self]) -> Vec<(&'static str, Self)> {
        let all: Vec<_> = all.iter().map(Self::fields).collect();
        let field = |(position, (name, _)): (usize, &(&'static str, Self))| {
            let lanes = all
                .iter()
                .map(|fields| fields[position].1.clone())
                .collect();
            (*name, Self::Chosen { index, lanes })
        };
        all[0].iter().enumerate().map(field).collect()
    }
}

impl Lowering<'_> {
    /// Leaves the value of one path in `join`, unless that path diverged.
    pub(crate) fn arrive(&mut self, join: &mut Join, outcome: Flow<Tree>) -> Flow<()> {
        let mut value = match outcome {
            Err(Stop::Diverged) => return Ok(()),
            outcome => self.settled(outcome?)?,
        };
        join.number_loans(&mut value, &[]);
        join.paths += 1;
        // Rust may have made a shared reference of a `&mut` on just some of the paths.
        if join
            .lent
            .iter()
            .any(|(_, targets)| targets.len() != join.paths)
        {
            return self.refuse(CHOICE);
        }
        let value = match (value, &join.room) {
            // An array is the same wherever it is named, so it can come out of one path.
            (Tree::Array(array), None) => {
                join.room = Some(Storage::Fixed(Tree::Array(array)));
                return Ok(());
            }
            (Tree::Array(array), Some(Storage::Fixed(Tree::Array(earlier))))
                if Rc::ptr_eq(&array, earlier) =>
            {
                return Ok(());
            }
            (value, _) => self.data(value)?,
        };
        let storage = join.room.get_or_insert_with(|| self.reserve(&value));
        self.write(storage, &value, false)
    }

    pub(crate) fn joined(&mut self, join: Join) -> Flow<Tree> {
        let mut value = self.read(&join.room.ok_or(Stop::Diverged)?)?;
        for (way, lanes) in join.lent {
            let part = value.part_mut(&way);
            let index = self.scalar(part)?;
            *part = Tree::reference(Storage::Chosen { index, lanes }.into(), true);
        }
        Ok(value)
    }
}
