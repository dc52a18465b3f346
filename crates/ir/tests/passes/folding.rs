//! Specialising must not let a device's compiler work out a function that the device would have,
//! since the two may round it differently.

use wavelaunch_ir::passes::compile;
use wavelaunch_ir::{Scalar::*, *};

use crate::launch::{Array, Launch};
use crate::sketch::{Sketch, item_kernel};

/// What a test's kernel works with. `n` is 3, and bounds a loop.
struct Parts {
    i: Value,
    n: Value,
    x: Memory,
    y: Memory,
}

/// Specialises a kernel that stores what `write` gives. For each `exp` in the program, this has the
/// operation behind its operand, or `None` for a constant.
fn exponents(write: impl FnOnce(&mut Sketch, &Parts) -> Value) -> Vec<Option<Op>> {
    let kernel = item_kernel(1, |s| {
        let [x, y, z] = [false, true, true].map(|writable| s.array(F32, 1, writable));
        let (i, n) = (s.input(Input::Index(0)), s.argument(Usize));
        s.for_range(0, n, |s, k, _| {
            let value = s.load(x, &[k]);
            s.atomic_add(z, &[i], value);
        });
        let value = write(s, &Parts { i, n, x, y });
        s.store(y, &[i], value);
    });
    let mut launch = Launch::over(&[4], [(); 3].map(|()| Array::new(F32, &[4], |_| 1)));
    launch.arguments = vec![3];
    let mut variant = launch.plain();
    variant.schedule.specialise = true;
    variant.proved = launch.prove(&kernel);
    variant.known = launch.known(&kernel, &variant.schedule, || true);
    assert!(!variant.known.constants.is_empty());

    let program = compile(&kernel, &variant).unwrap();
    let (mut ops, mut found) = (std::collections::HashMap::new(), Vec::new());
    program.body.walk(|stmt| {
        if let Stmt::Let(temp, op) = stmt {
            ops.insert(Value::Temp(*temp), op);
            if let Op::Unary(UnaryOp::Exp, operand) = op {
                found.push(ops.get(operand).map(|op| (*op).clone()));
            }
        }
    });
    assert!(!found.is_empty());
    found
}

fn assert_hidden(write: impl FnOnce(&mut Sketch, &Parts) -> Value) {
    let found = exponents(write);
    let is_hidden = |op: &Option<Op>| matches!(op, Some(Op::Bitcast(_)));
    assert!(found.iter().all(is_hidden), "{found:?}");
}

fn float(number: f64) -> Value {
    Value::float(F32, number)
}

#[test]
fn a_known_number_is_hidden() {
    assert_hidden(|s, it| {
        let n = s.cast(it.n, F32);
        s.unary(UnaryOp::Exp, n)
    });
}

#[test]
fn what_it_selects_is_hidden() {
    assert_hidden(|s, it| {
        let (is_many, value) = (s.gt(it.n, 2), s.load(it.x, &[it.i]));
        let chosen = s.select(is_many, float(1.5), value);
        s.unary(UnaryOp::Exp, chosen)
    });
}

#[test]
fn what_an_open_loop_makes_of_it_is_hidden() {
    assert_hidden(|s, it| {
        let (k, t) = (s.local(Value::usize(0)), s.local(float(1.5)));
        let round = |s: &mut Sketch, k| {
            s.update(t, |s, t| s.mul(t, float(0.3)));
            s.add(k, 1)
        };
        s.while_var(k, |s, k| s.lt(k, it.n), round);
        let t = s.read(t);
        s.unary(UnaryOp::Exp, t)
    });
}

#[test]
fn what_passes_through_an_array_is_hidden() {
    assert_hidden(|s, it| {
        s.store(it.y, &[it.i], float(0.3));
        s.for_range(0, it.n, |s, _, _| {
            let old = s.load(it.y, &[it.i]);
            let new = s.unary(UnaryOp::Exp, old);
            s.store(it.y, &[it.i], new);
        });
        s.load(it.y, &[it.i])
    });
}

#[test]
fn a_loop_stays_if_its_first_round_has_a_constant() {
    let found = exponents(|s, it| {
        let (guess, value) = (s.local(float(0.3)), s.load(it.x, &[it.i]));
        s.for_range(0, Value::usize(40), |s, _, _| {
            s.update(guess, |s, guess| {
                let power = s.unary(UnaryOp::Exp, guess);
                s.sub(value, power)
            });
        });
        s.read(guess)
    });
    assert!(!found.contains(&None), "{found:?}");
}

#[test]
fn a_loop_stays_if_its_result_is_a_constant() {
    let found = exponents(|s, _| {
        let t = s.local(float(1.5));
        s.for_range(0, Value::usize(40), |s, _, _| {
            s.update(t, |s, t| s.mul(t, float(0.9)));
        });
        let t = s.read(t);
        s.unary(UnaryOp::Exp, t)
    });
    assert!(!found.contains(&None), "{found:?}");
}

#[test]
fn a_sum_that_starts_from_a_constant_is_written_out() {
    let found = exponents(|s, it| {
        let sum = s.local(float(0.0));
        s.for_range(0, Value::usize(4), |s, k, _| {
            let value = s.load(it.x, &[k]);
            s.update(sum, |s, sum| s.add(sum, value));
        });
        let sum = s.read(sum);
        s.unary(UnaryOp::Exp, sum)
    });
    assert!(matches!(found[..], [Some(Op::Binary(BinaryOp::Add, ..))]));
}
