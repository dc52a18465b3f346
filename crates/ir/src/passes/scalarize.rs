//! Turns private arrays that are only indexed by constants into variables, which analyses can
//! follow.

use std::collections::{HashMap, HashSet};

use crate::{Access, Block, Body, Label, Memory, Op, Scalar, Stmt, Temp, Value, Var};

/// With `clear`, the private arrays that remain start as zeros: an item that falls through a
/// `panic!` may read one that nothing wrote.
pub fn scalarize(mut body: Body, clear: bool) -> Body {
    let mut dynamic = HashSet::new();
    body.walk(|stmt| {
        if let Stmt::Let(_, Op::Load(access)) | Stmt::Store(access, _) = stmt
            && access.offset.as_int().is_none()
        {
            dynamic.insert(access.memory);
        }
    });
    let mut cells = Cells {
        dynamic,
        vars: &mut body.vars,
        named: HashMap::new(),
    };
    cells.replace(&mut body.block);
    let dynamic = cells.dynamic;

    for (id, private) in body.privates.iter().enumerate() {
        let memory = Memory::Private(id as u32);
        if clear && dynamic.contains(&memory) {
            let (label, counter) = (
                Label(body.labels),
                Temp {
                    id: body.temps,
                    ty: Scalar::Usize,
                },
            );
            (body.labels, body.temps) = (body.labels + 1, body.temps + 1);
            let (index, offset) = (Vec::new(), Value::Temp(counter));
            let access = Access {
                memory,
                index,
                offset,
                ty: private.ty,
                once: false,
            };
            let store = vec![Stmt::Store(access, Value::zero(private.ty))];
            let (start, end) = (Value::usize(0), Value::usize(private.len as usize));
            body.block.insert(
                0,
                Stmt::For {
                    label,
                    counter,
                    start,
                    end,
                    body: store,
                },
            );
        }
    }
    body
}

struct Cells<'a> {
    dynamic: HashSet<Memory>,
    vars: &'a mut Vec<Scalar>,
    named: HashMap<(Memory, Value), Var>,
}

impl Cells<'_> {
    fn var(&mut self, access: &Access) -> Option<Var> {
        if !matches!(access.memory, Memory::Private(_)) || self.dynamic.contains(&access.memory) {
            return None;
        }
        Some(
            *self
                .named
                .entry((access.memory, access.offset))
                .or_insert_with(|| {
                    self.vars.push(access.ty);
                    Var {
                        id: self.vars.len() as u32 - 1,
                        ty: access.ty,
                    }
                }),
        )
    }

    fn replace(&mut self, block: &mut Block) {
        for stmt in block {
            match stmt {
                Stmt::Let(temp, Op::Load(access)) => {
                    if let Some(var) = self.var(access) {
                        *stmt = Stmt::Let(*temp, Op::Read(var));
                    }
                }
                Stmt::Store(access, value) => {
                    if let Some(var) = self.var(access) {
                        *stmt = Stmt::Assign(var, *value);
                    }
                }
                Stmt::If {
                    then, otherwise, ..
                } => {
                    self.replace(then);
                    self.replace(otherwise);
                }
                Stmt::Loop { body, .. } | Stmt::For { body, .. } | Stmt::Block { body, .. } => {
                    self.replace(body);
                }
                _ => {}
            }
        }
    }
}
