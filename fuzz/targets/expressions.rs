//! Each line is an expression. One that starts with `x:`, `y:` or `z:` gives that parameter's values,
//! and the others are restrictions. The space that is built must be the one that plain filtering gives.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use wavelaunch_fuzz::keep_if_quick;
use wavelaunch_search::{
    Error, Expression, MakeParameter, MakeSpace, Names, Parameter, Result, Space, Value,
};

const PARAMETERS: [&str; 3] = ["x", "y", "z"];
const MOST_VALUES: usize = 5;

fuzz_target!(|text: &str| -> Corpus {
    keep_if_quick(|| {
        if let Err(error) = run(text) {
            assert!(!error.to_string().is_empty());
        }
    })
});

fn run(text: &str) -> Result<()> {
    let mut names = Names::new();
    names.set("n", 12).set_list("ProblemSize", [4096, 3])?;
    let mut values = [
        [-3, 0, 4].map(Value::from).to_vec(),
        vec![Value::from(2), Value::from(-0.5)],
        vec![Value::from(true)],
    ];
    let mut restrictions = Vec::new();
    for line in text.lines() {
        let (name, list) = line.split_once(':').unwrap_or_default();
        match PARAMETERS.iter().position(|&known| known == name) {
            Some(at) => values[at] = Expression::parse(list)?.values(&names)?,
            None => restrictions.push(line),
        }
    }
    let parameters = Parameter::collect(
        (PARAMETERS.iter().zip(values))
            .map(|(name, values)| Parameter::new(name, values.into_iter().take(MOST_VALUES))),
    )?;

    let whole = Space::builder(parameters.clone()).build()?;
    let mut builder = Space::builder(parameters).constants(names.clone());
    for restriction in &restrictions {
        builder = builder.require(restriction);
    }
    let built = builder.build();
    // The builder may give up where a single evaluation does not.
    if built.as_ref().is_err_and(is_over_a_limit) {
        return Ok(());
    }

    let (expected, any_failed) = filter(&whole, &restrictions, names)?;
    match built {
        Ok(space) => {
            let found: Vec<_> = (0..space.size())
                .map(|index| space.config(index).values())
                .collect();
            assert_eq!(found, expected);
            Ok(())
        }
        Err(error) => {
            assert!(expected.is_empty() || any_failed, "{error}");
            Err(error)
        }
    }
}

fn is_over_a_limit(error: &Error) -> bool {
    let message = error.to_string();
    message.contains("takes more than") || message.contains("restrictions; use fewer")
}

/// The configurations that pass, and whether one that nothing rejects could not be evaluated.
fn filter(whole: &Space, texts: &[&str], mut names: Names) -> Result<(Vec<Vec<Value>>, bool)> {
    let restrictions = texts.iter().map(|text| Expression::parse(text));
    let restrictions = restrictions.collect::<Result<Vec<_>>>()?;
    let (mut passed, mut any_failed) = (Vec::new(), false);
    for config in (0..whole.size()).map(|index| whole.config(index)) {
        names.set_all(config.iter());
        restrictions.iter().try_for_each(|r| r.check(&names))?;
        let results: Vec<_> = restrictions.iter().map(|r| r.holds(&names)).collect();
        // The builder evaluates a constant part once, so it may finish where this gives up.
        let mut errors = results.iter().filter_map(|result| result.as_ref().err());
        if let Some(error) = errors.find(|error| is_over_a_limit(error)) {
            return Err(error.clone());
        }
        if results.iter().all(|result| *result == Ok(true)) {
            passed.push(config.values());
        } else {
            any_failed |= !results.contains(&Ok(false));
        }
    }
    Ok((passed, any_failed))
}
