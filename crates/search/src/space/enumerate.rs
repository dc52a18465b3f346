//! Finds the valid configurations without visiting every combination.
//!
//! Parameters get their values one after another, in an order that lets restrictions apply early.
//! Partial configurations go through each stage in batches, depth first, so that memory stays small.

use super::batch::{Evaluator, Formula};
use super::parameter::Key;
use super::{Config, Parameter, check_size};
use crate::expression::tree::Node;
use crate::expression::{Interpreter, Mistake};
use crate::{Error, Expression, Result, limits};

const BATCH: usize = 512;
/// Marks a candidate for which a restriction could not be evaluated. Another may yet reject it.
const DOUBTFUL: Key = 1 << limits::CONFIG_BITS;
/// What other work costs, in the steps of a batch.
const INTERPRETER_STEP: u64 = 16;
const PREDICATE_CALL: u64 = 16;
const MISTAKE: u64 = 256;

pub(super) type Predicate<'a> = Box<dyn Fn(Config<'_>) -> bool + 'a>;

pub(super) struct Restriction<'a> {
    pub expression: &'a Expression,
    pub node: Node,
    pub formula: Option<Formula>,
    /// The parameters with several values that it depends on.
    pub uses: Vec<usize>,
}

/// The only combinations that the parameters from number `first` on may have.
pub(super) struct Listed {
    pub first: usize,
    pub keys: Vec<Key>,
}

/// A parameter to give values to (none at the first stage), and the restrictions that then apply.
struct Stage {
    parameter: Option<usize>,
    restrictions: Vec<usize>,
}

pub(super) fn valid_keys(
    parameters: &[Parameter],
    restrictions: &[Restriction<'_>],
    predicates: &[Predicate<'_>],
    listed: Listed,
) -> Result<Vec<Key>> {
    let mut walk = Walk {
        parameters,
        restrictions,
        predicates,
        evaluator: Evaluator::new(parameters),
        valid: Vec::new(),
        steps: 0,
        furthest: (isize::MIN, 0, 0),
    };
    let stages = stages(parameters, restrictions, listed.first);
    for batch in listed.keys.chunks(BATCH) {
        walk.visit(&stages, &mut batch.to_vec())?;
    }
    if !walk.valid.is_empty() {
        return Ok(walk.valid);
    }
    const EMPTY: &str = "no configuration passes every restriction";
    Err(match restrictions.get(walk.furthest.2) {
        Some(last) => {
            let message = format!("{EMPTY}; this one rejects all that reach it");
            last.expression.error(last.node.mistake(message))
        }
        None => Error::Invalid(format!(
            "{EMPTY}; a closure rejects all that the others leave"
        )),
    })
}

/// Completes first the restriction that needs the fewest new combinations. Free parameters come last.
/// Those from number `listed` on have their values from the start.
fn stages(parameters: &[Parameter], restrictions: &[Restriction<'_>], listed: usize) -> Vec<Stage> {
    let count = |index: usize| parameters[index].values().len() as u128;
    let mut order = Vec::new();
    let mut placed: Vec<bool> = (0..parameters.len())
        .map(|index| index >= listed || count(index) == 1)
        .collect();
    loop {
        let missing = restrictions.iter().map(|restriction| {
            let uses = restriction.uses.iter().copied();
            uses.filter(|&index| !placed[index]).collect::<Vec<_>>()
        });
        let cheapest = missing
            .filter(|missing| !missing.is_empty())
            .min_by_key(|missing| missing.iter().map(|&index| count(index)).product::<u128>());
        let Some(mut cheapest) = cheapest else { break };
        cheapest.sort_unstable();
        for index in cheapest {
            placed[index] = true;
            order.push(index);
        }
    }
    order.extend((0..parameters.len()).filter(|&index| !placed[index]));

    let stage = |parameter| Stage {
        parameter,
        restrictions: Vec::new(),
    };
    let mut stages = vec![stage(None)];
    stages.extend(order.iter().map(|&index| stage(Some(index))));
    for (index, restriction) in restrictions.iter().enumerate() {
        let last = order.iter().rposition(|p| restriction.uses.contains(p));
        let stage = &mut stages[last.map_or(0, |last| last + 1)];
        stage.restrictions.push(index);
    }
    stages
}

struct Walk<'a> {
    parameters: &'a [Parameter],
    restrictions: &'a [Restriction<'a>],
    predicates: &'a [Predicate<'a>],
    evaluator: Evaluator<'a>,
    valid: Vec<Key>,
    steps: u64,
    /// How far any candidate got, for saying why a space is empty: the stage (counting up to 0), the
    /// turn within it, and the restriction met there, which is out of range for the closures.
    furthest: (isize, usize, usize),
}

impl Walk<'_> {
    /// Takes candidates that have a value for the first stage's parameter through all of `stages`.
    fn visit(&mut self, stages: &[Stage], keys: &mut Vec<Key>) -> Result<()> {
        self.spend(keys.len() as u64)?;
        for (turn, &restriction) in stages[0].restrictions.iter().enumerate() {
            let reached = (-(stages.len() as isize), turn, restriction);
            self.furthest = self.furthest.max(reached);
            self.filter(&self.restrictions[restriction], keys)?;
            if keys.is_empty() {
                return Ok(());
            }
        }
        let rest = &stages[1..];
        let Some(parameter) = rest.first().and_then(|stage| stage.parameter) else {
            return self.accept(keys);
        };
        if self.predicates.is_empty() && rest.iter().all(|stage| stage.restrictions.is_empty()) {
            // Nothing more will be rejected, so the outcome is known before the work is done.
            keys.iter().try_for_each(|&key| self.settle(key))?;
            let free = rest.iter().filter_map(|stage| stage.parameter);
            let counts = free.map(|index| self.parameters[index].values().len() as u128);
            let more = counts.product::<u128>().saturating_mul(keys.len() as u128);
            check_size(more.saturating_add(self.valid.len() as u128))?;
        }
        let parameter = &self.parameters[parameter];
        let count = parameter.values().len();
        let mut batch = Vec::with_capacity(BATCH);
        for &key in keys.iter() {
            for first in (0..count).step_by(BATCH) {
                let positions = first..count.min(first + BATCH);
                if batch.len() + positions.len() > BATCH {
                    self.visit(rest, &mut batch)?;
                    batch.clear();
                }
                batch.extend(positions.map(|position| parameter.write(key, position)));
            }
        }
        self.visit(rest, &mut batch)
    }

    fn filter(&mut self, restriction: &Restriction<'_>, keys: &mut Vec<Key>) -> Result<()> {
        let results = match &restriction.formula {
            Some(formula) => {
                self.spend(formula.steps() * (keys.len() as u64 + 16))?;
                self.evaluator.column(formula, keys)
            }
            None => vec![f64::NAN; keys.len()],
        };
        let mut kept = 0;
        for (at, &result) in results.iter().enumerate() {
            let (mut key, mut passes) = (keys[at], result != 0.0);
            if result.is_nan() {
                match self.interpret(restriction, key)? {
                    Ok(holds) => passes = holds,
                    Err(_) => key |= DOUBTFUL,
                }
            }
            keys[kept] = key;
            kept += usize::from(passes);
        }
        keys.truncate(kept);
        if restriction.formula.is_some() {
            self.evaluator.spare.push(results);
        }
        Ok(())
    }

    /// The outer error ends the build; the inner one is about this candidate alone.
    fn interpret(
        &mut self,
        restriction: &Restriction<'_>,
        key: Key,
    ) -> Result<Result<bool, Mistake>> {
        let value = |index: usize| Some(self.parameters[index].value(key).clone());
        let mut interpreter = Interpreter::new(&value);
        let result = interpreter.evaluate(&restriction.node).map(|o| o.is_true());
        let steps = interpreter.steps.0;
        match result {
            Err(mistake) if steps > limits::EVALUATION_STEPS => {
                Err(restriction.expression.error(mistake))
            }
            _ => {
                self.spend(steps * INTERPRETER_STEP + if result.is_err() { MISTAKE } else { 0 })?;
                Ok(result)
            }
        }
    }

    fn accept(&mut self, keys: &[Key]) -> Result<()> {
        if !self.predicates.is_empty() {
            self.spend(PREDICATE_CALL * keys.len() as u64)?;
            self.furthest = (0, 0, usize::MAX);
        }
        for &key in keys {
            let config = Config {
                parameters: self.parameters,
                key,
            };
            if self.predicates.iter().all(|predicate| predicate(config)) {
                self.settle(key)?;
                self.valid.push(key);
            }
        }
        check_size(self.valid.len() as u128)
    }

    /// Reports the mistake behind a doubtful candidate that nothing rejected.
    #[inline]
    fn settle(&mut self, key: Key) -> Result<()> {
        if key & DOUBTFUL == 0 {
            return Ok(());
        }
        for restriction in self.restrictions {
            if let Err(mut mistake) = self.interpret(restriction, key)? {
                for (turn, &index) in restriction.uses.iter().enumerate() {
                    let parameter = &self.parameters[index];
                    let (name, value) = (parameter.name(), parameter.value(key));
                    let when = if turn == 0 { "when " } else { "" };
                    mistake.message += &format!(", {when}{name}={value}");
                }
                return Err(restriction.expression.error(mistake));
            }
        }
        Ok(())
    }

    fn spend(&mut self, steps: u64) -> Result<()> {
        self.steps += steps;
        if self.steps > limits::BUILD_STEPS {
            return Err(Error::Invalid(format!(
                "finding the valid configurations takes more than the limit of {} steps; \
                 use fewer values, or restrictions that each name fewer parameters",
                limits::BUILD_STEPS
            )));
        }
        Ok(())
    }
}
