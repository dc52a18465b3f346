//! Where the paths of a branch, a block or a loop meet again with their value.
//!
//! Data goes through variables. A `&mut` to a variable goes through as the number of its path, which
//! then chooses among the variables, so `*(if c { &mut a } else { &mut b }) = 1` is a select on each.

use std::rc::Rc;

use wavelaunch_ir::{BinaryOp, Value};

use crate::tree::{CHOICE, Place, Storage, Tree};
use crate::{Flow, Lowering, Stop};

#[derive(Default)]
pub(crate) struct Join {
    /// It is reserved by the first path that has a value.
    room: Option<Storage>,
    paths: usize,
    loans: Vec<Loan>,
}

/// A `&mut` in a join's value.
#[derive(Default)]
struct Loan {
    /// The parts that lead to it.
    way: Vec<usize>,
    /// What it may point to, on the paths so far.
    targets: Vec<Storage>,
    paths: usize,
}

impl Join {
    pub fn is_reached(&self) -> bool {
        self.room.is_some()
    }

    fn loan(&mut self, way: &[usize]) -> &mut Loan {
        let known = self.loans.iter().position(|loan| loan.way == way);
        let index = known.unwrap_or_else(|| {
            let way = way.to_vec();
            self.loans.push(Loan {
                way,
                ..Loan::default()
            });
            self.loans.len() - 1
        });
        &mut self.loans[index]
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
    /// Puts a number in place of each `&mut` to a variable in `value`, which is at `way` in the whole.
    fn number_loans(&mut self, join: &mut Join, value: &mut Tree, way: &[usize]) {
        match value {
            Tree::Reference { place, .. } => {
                let Place { storage, guard } = place.clone().followed();
                let (index, targets) = match storage {
                    Storage::Chosen { index, lanes } if guard == Value::bool(true) => {
                        (index, lanes)
                    }
                    one => (Value::usize(0), vec![one]),
                };
                if targets.iter().all(Storage::is_variable) {
                    let loan = join.loan(way);
                    let first = Value::usize(loan.targets.len());
                    loan.targets.extend(targets);
                    loan.paths += 1;
                    *value = self.code.binary(BinaryOp::Add, first, index).into();
                }
            }
            // An enum's unused variants would have no number.
            Tree::Record(_) if value.is_enum() => {}
            Tree::Record(fields) => {
                for (index, (_, part)) in fields.iter_mut().enumerate() {
                    self.number_loans(join, part, &[way, &[index]].concat());
                }
            }
            _ => {}
        }
    }

    /// Leaves the value of one path in `join`, unless that path diverged.
    pub(crate) fn arrive(&mut self, join: &mut Join, outcome: Flow<Tree>) -> Flow<()> {
        let mut value = match outcome {
            Err(Stop::Diverged) => return Ok(()),
            outcome => self.settled(outcome?)?,
        };
        self.number_loans(join, &mut value, &[]);
        join.paths += 1;
        // Rust may have made a shared reference of a `&mut` on just some of the paths.
        if join.loans.iter().any(|loan| loan.paths != join.paths) {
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
        for Loan {
            way,
            targets: lanes,
            ..
        } in join.loans
        {
            let part = value.part_mut(&way);
            let index = self.scalar(part)?;
            *part = Tree::reference(Storage::Chosen { index, lanes }.into(), true);
        }
        Ok(value)
    }
}
