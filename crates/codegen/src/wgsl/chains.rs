//! Finds the chains of sums, and of products, that a driver could shorten by regrouping them.
//!
//! It turns `(v + dt) + dt` into `v + 2 * dt`, and `(v * 0.1) * 5.0` into `v * 0.5`. Whether it sees such
//! a chain depends on which loops a schedule has written out, so the bits would too. It has nothing to
//! gain where each link brings a fresh value, as in a sum of loads.
//!
//! So a chain is cut, for at most one more instruction, where it meets a constant, a repeated operand or
//! one that its loop does not change. A sum is also kept apart from a subtraction that follows, so that
//! compensated sums work.

use std::collections::{HashMap, HashSet};

use wavelaunch_ir::visit::{each_operand, map_operands};
use wavelaunch_ir::{BinaryOp, Body, Memory, Op, Stmt, Value};

/// How far back along a chain a repeated operand is looked for.
const LONGEST: usize = 64;

/// The links at which a chain must be cut, each as whether it is a product, the chain so far, and the
/// other operand.
#[derive(Default)]
pub(super) struct Chains {
    links: HashSet<(bool, Value, Value)>,
    /// The chains so far of those that are products.
    products: HashSet<Value>,
}

impl Chains {
    pub fn of(body: &Body) -> Self {
        // A round reads what the one before wrote further down, so the first walk only finds that.
        let mut first = Walk::default();
        first.block(&body.block, 0);
        let mut walk = Walk {
            holds: first.holds,
            ..Walk::default()
        };
        walk.block(&body.block, 0);
        walk.chains
    }

    /// Whether `chain` must be hidden where `op` combines it with `other`.
    pub fn is_cut(&self, op: BinaryOp, chain: Value, other: Value) -> bool {
        is_product(op).is_some_and(|kind| self.links.contains(&(kind, chain, other)))
    }

    /// Whether a chain of products is cut after this value.
    pub fn ends_a_product(&self, chain: Value) -> bool {
        self.products.contains(&chain)
    }
}

fn is_product(op: BinaryOp) -> Option<bool> {
    match op {
        BinaryOp::Add | BinaryOp::Sub => Some(false),
        BinaryOp::Mul => Some(true),
        _ => None,
    }
}

#[derive(Default)]
struct Walk {
    chains: Chains,
    /// Each sum and product, with its operands.
    links: HashMap<Value, (bool, [Value; 2])>,
    /// For the read of a variable or an element, the kinds of chain that may be written there.
    holds: HashSet<(bool, Op)>,
    /// What may be a chain of that kind from the round before.
    carried: HashSet<(bool, Value)>,
    /// For what can differ from thread to thread or round to round, the loops in which it can.
    depths: HashMap<Value, u32>,
    /// What each operation gave, and what each element was last seen to hold.
    seen: HashMap<Op, Value>,
    /// The earlier value that a driver may find a later one to be, as with two loads of one element.
    same: HashMap<Value, Value>,
    /// The fused products, which end any chain.
    fused: HashSet<Value>,
}

impl Walk {
    fn block(&mut self, block: &[Stmt], depth: u32) {
        for stmt in block {
            let inner = depth + u32::from(matches!(stmt, Stmt::Loop(_)));
            match stmt {
                Stmt::Let(temp, op) => self.op(Value::Temp(*temp), op, depth),
                Stmt::Assign(var, value) => self.write(Op::Read(*var), *value),
                Stmt::Store(access, value) if matches!(access.memory, Memory::Global(_)) => {
                    let load = self.renamed(&Op::Load(access.clone()));
                    self.seen.insert(load.clone(), self.first(*value));
                    self.write(load, *value);
                }
                Stmt::WideLoad(temps, _) => {
                    (self.depths).extend(temps.iter().map(|it| (Value::Temp(*it), depth)));
                }
                _ => (self.depths).extend(stmt.result().map(|it| (Value::Temp(it), inner))),
            }
            stmt.blocks().for_each(|block| self.block(block, inner));
        }
    }

    fn first(&self, value: Value) -> Value {
        self.same.get(&value).copied().unwrap_or(value)
    }

    fn renamed(&self, op: &Op) -> Op {
        let mut op = op.clone();
        map_operands(&mut op, |value| self.first(value));
        op
    }

    fn write(&mut self, read: Op, value: Value) {
        let value = self.first(value);
        let is_end = matches!(value, Value::Constant(_)) || self.fused.contains(&value);
        for kind in [false, true] {
            if !is_end && self.links.get(&value).is_none_or(|it| it.0 == kind) {
                self.holds.insert((kind, read.clone()));
            }
        }
    }

    fn op(&mut self, result: Value, op: &Op, depth: u32) {
        let mut operands_vary = None;
        each_operand(op, |value| {
            operands_vary = operands_vary.max(self.depths.get(&value).copied())
        });
        let varies = (!op.is_pure() || matches!(op, Op::Thread(_))).then_some(depth);
        (self.depths).extend(varies.max(operands_vary).map(|depth| (result, depth)));
        let renamed = self.renamed(op);
        let is_global = matches!(op, Op::Load(it) if matches!(it.memory, Memory::Global(_)));
        if op.is_pure() || is_global {
            let first = *self.seen.entry(renamed.clone()).or_insert(result);
            // A cast's type is no part of its operation.
            (self.same).extend((first.ty() == result.ty()).then_some((result, first)));
        }
        let (kind, a, b) = match *op {
            _ if !result.ty().is_float() => return,
            Op::Read(_) | Op::Load(_) if depth > 0 && operands_vary < Some(depth) => {
                let kinds = [false, true].into_iter();
                let held = kinds.filter(|kind| self.holds.contains(&(*kind, renamed.clone())));
                return self.carried.extend(held.map(|kind| (kind, result)));
            }
            Op::Binary(op, a, b) if let Some(kind) = is_product(op) => (kind, a, b),
            Op::Fma(a, b, _) => (true, a, b),
            _ => return,
        };
        for (chain, other) in [(a, b), (b, a)] {
            let (head, operand) = (self.first(chain), self.first(other));
            let varies = |value| self.depths.get(value).is_some_and(|it| *it >= depth);
            let is_fixed = !(varies(&other) && varies(&operand));
            let is_chain = self.links.get(&head).is_some_and(|it| it.0 == kind);
            let is_carried = depth > 0 && self.carried.contains(&(kind, chain));
            if (is_fixed && (is_chain || is_carried)) || (is_chain && self.has(kind, head, operand))
            {
                self.chains.links.insert((kind, chain, other));
                self.chains.products.extend(kind.then_some(chain));
            }
        }
        if let Op::Binary(_, a, b) = renamed {
            self.links.insert(result, (kind, [a, b]));
        } else {
            self.fused.insert(result);
        }
    }

    /// Whether `operand` is already in a chain.
    fn has(&self, kind: bool, chain: Value, operand: Value) -> bool {
        let mut open = vec![chain];
        let members = std::iter::from_fn(|| {
            let member = open.pop()?;
            let link = self.links.get(&member).filter(|it| it.0 == kind);
            open.extend(link.into_iter().flat_map(|it| it.1));
            Some(member)
        });
        members.skip(1).take(LONGEST).any(|it| it == operand)
    }
}
