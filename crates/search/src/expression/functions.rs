//! The functions that an expression can call.

use std::cmp::Ordering;

use super::object::{OVERFLOW, Object, Outcome, SequenceKind, Steps};
use super::operators::{self, Operator, binary};
use crate::Value;

macro_rules! functions {
    ($($name:literal $function:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Function { $($function),* }

        const FUNCTIONS: &[(&str, Function)] = &[
            $(($name, Function::$function),)*
            ("np.arange", Function::Range),
            ("np.prod", Function::Prod),
        ];
    };
}

functions! {
    "abs" Abs,
    "all" All,
    "any" Any,
    "bool" Bool,
    "divmod" DivMod,
    "float" Float,
    "int" Int,
    "len" Len,
    "list" List,
    "max" Max,
    "min" Min,
    "pow" Pow,
    "range" Range,
    "reversed" Reversed,
    "round" Round,
    "sorted" Sorted,
    "str" Str,
    "sum" Sum,
    "tuple" Tuple,
    "math.ceil" Ceil,
    "math.exp" Exp,
    "math.floor" Floor,
    "math.gcd" Gcd,
    "math.lcm" Lcm,
    "math.log" Log,
    "math.log2" Log2,
    "math.log10" Log10,
    "math.pow" FloatPow,
    "math.prod" Prod,
    "math.sqrt" Sqrt,
}

impl Function {
    pub(super) fn named(name: &str) -> Outcome<Function> {
        let wanted = name.replace("numpy.", "np.");
        let is_wanted =
            |known: &str| known == wanted || known.strip_prefix("math.") == Some(&wanted);
        let found = FUNCTIONS.iter().find(|(known, _)| is_wanted(known));
        found.map(|entry| entry.1).ok_or_else(|| {
            let known: Vec<&str> = FUNCTIONS.iter().map(|entry| entry.0).collect();
            let known = known.join(", ");
            format!("unknown function `{name}`; the functions are {known}")
        })
    }

    pub(super) fn check_arity(self, name: &str, given: usize) -> Outcome<()> {
        let (allowed, words) = match self {
            Function::Max | Function::Min | Function::Gcd | Function::Lcm => {
                (1..=usize::MAX, "at least 1 argument")
            }
            Function::Range => (1..=3, "1 to 3 arguments"),
            Function::Log | Function::Round | Function::Sum => (1..=2, "1 or 2 arguments"),
            Function::DivMod | Function::Pow | Function::FloatPow => (2..=2, "2 arguments"),
            _ => (1..=1, "1 argument"),
        };
        if allowed.contains(&given) {
            Ok(())
        } else {
            Err(format!("`{name}` takes {words}, not {given}"))
        }
    }

    /// Calls it with a number of arguments that `check_arity` accepted.
    pub(super) fn call(self, arguments: &[Object], steps: &mut Steps) -> Outcome {
        let (first, second) = (&arguments[0], arguments.get(1));
        let sizes = arguments.iter().map(Object::size);
        steps.take(sizes.fold(4, usize::saturating_add))?;
        match self {
            Function::Abs => match first.as_int() {
                Some(n) => Ok(n.checked_abs().ok_or(OVERFLOW)?.into()),
                None => Ok(first.float()?.abs().into()),
            },
            Function::Bool => Ok(first.is_true().into()),
            Function::Int => match first.as_str() {
                Some(text) => parse::<i64>(text, "a 64-bit integer"),
                None => to_int(first, f64::trunc),
            },
            Function::Float => match first.as_str() {
                Some(text) => parse::<f64>(text, "a number"),
                None => Ok(first.float()?.into()),
            },
            Function::Str => {
                steps.take(16)?;
                let value = first.as_value().map(|value| value.to_string().into());
                value.ok_or_else(|| first.expected("a single value"))
            }
            Function::Ceil => to_int(first, f64::ceil),
            Function::Floor => to_int(first, f64::floor),
            Function::Round => match second {
                Some(digits) => round(first, digits.int()?, steps),
                None => to_int(first, f64::round_ties_even),
            },
            Function::Exp => real(first, f64::exp).map(Object::from),
            Function::Sqrt => real(first, f64::sqrt).map(Object::from),
            Function::Log2 => real(first, f64::log2).map(Object::from),
            Function::Log10 => real(first, f64::log10).map(Object::from),
            Function::Log => {
                let base = second.map_or(Ok(1.0), |base| real(base, f64::ln))?;
                let natural = real(first, f64::ln)?.into();
                binary(Operator::Divide, &natural, &base.into(), steps)
            }
            Function::Pow => binary(Operator::Power, first, &arguments[1], steps),
            Function::FloatPow => {
                let base = first.float()?.into();
                binary(Operator::Power, &base, &arguments[1], steps)
            }
            Function::DivMod => {
                let quotient = binary(Operator::FloorDivide, first, &arguments[1], steps)?;
                let remainder = binary(Operator::Modulo, first, &arguments[1], steps)?;
                Object::sequence(SequenceKind::Tuple, [quotient, remainder], steps)
            }
            Function::Gcd | Function::Lcm => {
                steps.take(32 * arguments.len())?;
                let mut result = u128::from(self == Function::Lcm);
                for argument in arguments {
                    let next = u128::from(argument.int()?.unsigned_abs());
                    result = match self {
                        Function::Gcd => gcd(result, next),
                        _ => (result / gcd(result, next).max(1))
                            .checked_mul(next)
                            .ok_or(OVERFLOW)?,
                    };
                }
                Ok(i64::try_from(result).map_err(|_| OVERFLOW)?.into())
            }
            Function::Range => {
                let (start, stop) = match second {
                    Some(stop) => (first.int()?, stop.int()?),
                    None => (0, first.int()?),
                };
                let step = arguments.get(2).map_or(Ok(1), Object::int)?;
                let numbers = operators::range(start, stop, step)?.map(Object::from);
                Object::sequence(SequenceKind::Range, numbers, steps)
            }
            Function::Max | Function::Min if second.is_some() => self.extreme(arguments),
            _ => self.on_elements(&first.iterate(steps)?.elements, second, steps),
        }
    }

    fn on_elements(
        self,
        elements: &[Object],
        start: Option<&Object>,
        steps: &mut Steps,
    ) -> Outcome {
        let mut each = elements.iter();
        match self {
            Function::All => Ok(each.all(Object::is_true).into()),
            Function::Any => Ok(each.any(Object::is_true).into()),
            Function::Len => Ok((elements.len() as i64).into()),
            Function::Max | Function::Min => self.extreme(elements),
            Function::Sum => each.try_fold(start.cloned().unwrap_or(0.into()), |sum, element| {
                binary(Operator::Add, &sum, element, steps)
            }),
            Function::Prod => each.try_fold(1.into(), |product, element| {
                binary(Operator::Multiply, &product, element, steps)
            }),
            Function::Sorted => {
                Object::sequence(SequenceKind::List, sorted(elements, steps)?, steps)
            }
            Function::Reversed => Object::sequence(SequenceKind::List, each.rev().cloned(), steps),
            Function::Tuple => Object::sequence(SequenceKind::Tuple, each.cloned(), steps),
            _ => Object::sequence(SequenceKind::List, each.cloned(), steps),
        }
    }

    fn extreme(self, elements: &[Object]) -> Outcome {
        let wanted = match self {
            Function::Max => Ordering::Greater,
            _ => Ordering::Less,
        };
        let (mut best, rest) = elements.split_first().ok_or("this list is empty")?;
        for element in rest {
            if element.order(best)? == Some(wanted) {
                best = element;
            }
        }
        Ok(best.clone())
    }
}

fn parse<T: std::str::FromStr + Into<Value>>(text: &str, wanted: &str) -> Outcome {
    let value = text.trim().parse::<T>().map(Object::from);
    value.map_err(|_| format!("this string is not {wanted}"))
}

fn to_int(number: &Object, round: fn(f64) -> f64) -> Outcome {
    if let Some(n) = number.as_int() {
        return Ok(n.into());
    }
    let x = round(number.float()?);
    match i64::try_from(x as i128) {
        Ok(n) if !x.is_nan() => Ok(n.into()),
        _ => Err(format!("{x:?} is not a 64-bit integer")),
    }
}

fn real(number: &Object, function: fn(f64) -> f64) -> Outcome<f64> {
    let x = number.float()?;
    match function(x) {
        y if y.is_finite() || x.is_nan() || x == f64::INFINITY => Ok(y),
        _ => Err(format!("this function has no finite value at {x:?}")),
    }
}

fn round(number: &Object, digits: i64, steps: &mut Steps) -> Outcome {
    steps.take(256)?;
    if let Some(n) = number.as_int() {
        let unit = 10_i128.pow(digits.clamp(-20, 0).unsigned_abs() as u32);
        let n = i128::from(n);
        let (units, rest) = (n.div_euclid(unit), n.rem_euclid(unit));
        let up = 2 * rest > unit || (2 * rest == unit && units % 2 != 0);
        let rounded = i64::try_from((units + i128::from(up)) * unit);
        return Ok(rounded.map_err(|_| OVERFLOW)?.into());
    }
    let x = number.float()?;
    if !x.is_finite() {
        return Ok(x.into());
    }
    // Going through text rounds the exact value, as Python does; scaling would round twice.
    let whole_digits = format!("{:.0}", x.abs().trunc()).len() as i64;
    let text = match digits.saturating_add(whole_digits) {
        _ if digits >= 0 => format!("{x:.*}", digits.min(330) as usize),
        kept @ 1.. => format!("{x:.*e}", kept as usize - 1),
        // No digit is kept, but more than half a unit becomes one.
        0 if x.abs() > 0.5 * 10_f64.powi(whole_digits as i32) => {
            format!("{}e{whole_digits}", x.signum())
        }
        _ => (0.0 * x).to_string(),
    };
    parse::<f64>(&text, "a number")
}

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn sorted(elements: &[Object], steps: &mut Steps) -> Outcome<Vec<Object>> {
    // Sorting needs a total order, which only numbers, or only strings, are sure to have.
    for element in elements {
        steps.take((1 + element.size()).saturating_mul(elements.len().ilog2() as usize))?;
        if element.as_value().is_none() || element.order(&elements[0])?.is_none() {
            return Err("only numbers other than NaN, or strings, can be sorted".into());
        }
    }
    let mut elements = elements.to_vec();
    elements.sort_by(|a, b| a.order(b).ok().flatten().unwrap_or(Ordering::Equal));
    Ok(elements)
}
