//! Finds the chains of sums, and of products, that a driver could shorten by regrouping them.
//!
//! It turns `(v + dt) + dt` into `v + 2 * dt`, and `(v * 0.1) * 5.0` into `v * 0.5`. Whether it sees such
//! a chain depends on which loops a schedule has written out, so the bits would too. It has nothing to
//! gain where each link brings a fresh value, as in a sum of loads.

use std::collections::{HashMap, HashSet};

use wavelaunch_ir::visit::each_operand;
use wavelaunch_ir::{BinaryOp, Body, Op, Stmt, Value};

/// How far back along a chain a repeated operand is looked for.
const LONGEST: usize = 64;

/// The links at which a chain must be cut, each as whether it is a product, the chain so far, and the
/// other operand.
#[derive(Default)]
pub(super) struct Chains(HashSet<(bool, Value, Value)>);

impl Chains {
    pub fn of(body: &Body) -> Self {
        let mut walk = Walk::default();
        walk.block(&body.block, 0);
        walk.chains
    }

    /// Whether `chain` must be hidden where `op` combines it with `other`.
    pub fn is_cut(&self, op: BinaryOp, chain: Value, other: Value) -> bool {
        is_product(op).is_some_and(|kind| self.0.contains(&(kind, chain, other)))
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
    /// What is read from a variable, and so may be a chain from the round before.
    carried: HashSet<Value>,
    /// For what can differ from thread to thread or round to round, the loops in which it can.
    depths: HashMap<Value, u32>,
}

impl Walk {
    fn block(&mut self, block: &[Stmt], depth: u32) {
        for stmt in block {
            let inner = depth + u32::from(matches!(stmt, Stmt::Loop(_)));
            match stmt {
                Stmt::Let(temp, op) => self.op(Value::Temp(*temp), op, depth),
                Stmt::WideLoad(temps, _) => {
                    (self.depths).extend(temps.iter().map(|it| (Value::Temp(*it), depth)));
                }
                _ => (self.depths).extend(stmt.result().map(|it| (Value::Temp(it), inner))),
            }
            stmt.blocks().for_each(|block| self.block(block, inner));
        }
    }

    fn op(&mut self, result: Value, op: &Op, depth: u32) {
        let mut varies = (!op.is_pure() || matches!(op, Op::Thread(_))).then_some(depth);
        each_operand(op, |value| {
            varies = varies.max(self.depths.get(&value).copied())
        });
        self.depths.extend(varies.map(|depth| (result, depth)));
        let (kind, a, b) = match *op {
            _ if !result.ty().is_float() => return,
            Op::Read(_) => {
                self.carried.insert(result);
                return;
            }
            Op::Binary(op, a, b) if let Some(kind) = is_product(op) => (kind, a, b),
            Op::Fma(a, b, _) => (true, a, b),
            _ => return,
        };
        for (chain, other) in [(a, b), (b, a)] {
            let is_fixed = self.depths.get(&other).is_none_or(|it| *it < depth);
            let is_chain = self.links.get(&chain).is_some_and(|it| it.0 == kind);
            let is_carried = self.carried.contains(&chain) && depth > 0;
            if (is_fixed && (is_chain || is_carried)) || (is_chain && self.has(kind, chain, other))
            {
                self.chains.0.insert((kind, chain, other));
            }
        }
        if !matches!(op, Op::Fma(..)) {
            self.links.insert(result, (kind, [a, b]));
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
