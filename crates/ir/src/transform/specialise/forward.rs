//! Predictive commoning: a round that loads what an earlier round stored takes it from a variable.
//! The rounds then no longer meet in memory, and the loop can be spread.
//!
//! ```text
//! for k in 1..n {             =>  if 1 < n { before = y[0] }
//!     y[k] = y[k - 1] + x[k]      for k in 1..n {
//! }                                   y[k] = before + x[k]
//!                                     before = what was stored
//!                                 }
//! ```

use std::collections::HashSet;

use crate::analysis::formulas::is_total;
use crate::analysis::polynomial::Polynomials;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::{array_access, breaks_out, count, each_use};
use crate::{Access, Body, Loop, Op, Stmt, Temp, Value, Var};

/// How many rounds back a load may reach.
const FURTHEST: i64 = 4;

/// `None` if there is no such load.
pub(super) fn forward(body: &Body) -> Option<Body> {
    let mut pass = Forward {
        polynomials: Polynomials::of(body),
        changed: false,
    };
    let body = Rewriter::run(body, &mut pass);
    pass.changed.then_some(body)
}

/// An array's one store in a round, and the loads of what it stored 1, 2 and more rounds before.
struct Chain<'a> {
    stored: Value,
    loads: Vec<Vec<(Temp, &'a Access)>>,
}

struct Forward {
    polynomials: Polynomials,
    changed: bool,
}

impl Pass for Forward {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let Stmt::Loop(Loop {
            counter: Some(counter),
            body: round,
            ..
        }) = stmt
        else {
            return r.copy(self, stmt);
        };
        let (indices, unknown) = index_code(round);
        let stores = round.iter().filter(|_| !breaks_out(round));
        let chains = stores.filter_map(|store| self.chain(round, counter.temp, &unknown, store));
        let chains: Vec<_> = chains.collect();
        if chains.is_empty() {
            return r.copy(self, stmt);
        }
        self.changed = true;
        let var = |loads: &Vec<(Temp, _)>| r.out.var(loads[0].0.ty);
        let vars: Vec<Var> = chains.iter().flat_map(|it| &it.loads).map(var).collect();
        let held = || chains.iter().flat_map(|it| &it.loads).zip(&vars);

        // These are the first round's own loads.
        let (start, end) = (r.value(counter.start), r.value(counter.end));
        let runs = r.out.less(start, end);
        let first_loads = r.block(|r| {
            r.bind(counter.temp, start);
            indices.iter().for_each(|stmt| r.copy(self, stmt));
            for (loads, var) in held() {
                let access = r.access(loads[0].1);
                let value = r.out.load(access);
                r.out.assign(*var, value);
            }
        });
        r.out.branch(runs, first_loads, Vec::new());

        r.copy_with(stmt, |r, round| {
            let mut earlier = Vec::new();
            for (loads, var) in held() {
                let value = r.out.read(*var);
                loads.iter().for_each(|load| r.bind(load.0, value));
                earlier.push(value);
            }
            let is_held = |temp| held().flat_map(|it| it.0).any(|load| load.0 == temp);
            for stmt in round.iter().filter(|it| !it.result().is_some_and(is_held)) {
                self.stmt(r, stmt);
            }
            let mut shifts = vars.iter().zip(earlier);
            for chain in &chains {
                let mut newer = r.value(chain.stored);
                for (var, value) in shifts.by_ref().take(chain.loads.len()) {
                    r.out.assign(*var, std::mem::replace(&mut newer, value));
                }
            }
        });
    }
}

impl Forward {
    /// `unknown` has the values of the round that [`index_code`] cannot work out.
    fn chain<'a>(
        &self,
        round: &'a [Stmt],
        counter: Temp,
        unknown: &HashSet<Value>,
        stmt: &'a Stmt,
    ) -> Option<Chain<'a>> {
        let (Stmt::Store(store, stored), Some((array, _))) = (stmt, array_access(stmt)) else {
            return None;
        };
        let writes = |stmt: &Stmt| {
            array_access(stmt).is_some_and(|it| it.0 == array)
                && !matches!(stmt, Stmt::Let(_, Op::Load(_)))
        };
        (count(round, writes) == 1 && store.offset.as_int().is_some()).then_some(())?;
        let mut loads = vec![Vec::new(); FURTHEST as usize];
        for stmt in round {
            if let Stmt::Let(temp, Op::Load(load)) = stmt
                && (load.memory, load.offset, load.ty) == (store.memory, store.offset, store.ty)
                && !(load.index.iter().chain(&store.index)).any(|it| unknown.contains(it))
                && let Some(back) =
                    (1..=FURTHEST).find(|it| self.is_back(load, store, counter, *it, round))
            {
                loads[back as usize - 1].push((*temp, load));
            }
        }
        // Each variable needs a load that the first round makes.
        loads.truncate(loads.iter().take_while(|it| !it.is_empty()).count());
        let stored = *stored;
        (!loads.is_empty()).then_some(Chain { stored, loads })
    }

    /// Whether `load` names what `store` did that many rounds before, and no later round's store does.
    fn is_back(
        &self,
        load: &Access,
        store: &Access,
        counter: Temp,
        back: i64,
        round: &[Stmt],
    ) -> bool {
        let is_inside = |temp: &Temp| {
            *temp == counter
                || round.iter().any(|it| matches!(it, Stmt::Let(own, op) if own == temp && !matches!(op, Op::Input(_))))
        };
        let mut moves = false;
        let each = load.index.iter().zip(&store.index).all(|(load, store)| {
            let (load, mut then) = (self.polynomials.get(*load), self.polynomials.get(*store));
            let step = then.terms.get(&vec![counter]).copied().unwrap_or(0);
            moves |= step != 0;
            let mut others = then.terms.keys().filter(|it| **it != [counter]).flatten();
            let is_regular = step.unsigned_abs() < 1 << 16 && !others.any(is_inside);
            then.add_term(Vec::new(), step.wrapping_mul(-back));
            is_regular && load == then && !load.is_narrow
        });
        each && moves
    }
}

/// The round's statements that need nothing but its counter, and the values of all the others.
fn index_code(round: &[Stmt]) -> (Vec<&Stmt>, HashSet<Value>) {
    let (mut code, mut unknown) = (Vec::new(), HashSet::new());
    for stmt in round {
        if let Stmt::Let(temp, op) = stmt {
            let mut is_known = is_total(op);
            each_use(stmt, |value| is_known &= !unknown.contains(&value));
            match is_known {
                true => code.push(stmt),
                false => _ = unknown.insert(Value::Temp(*temp)),
            }
        }
    }
    (code, unknown)
}
