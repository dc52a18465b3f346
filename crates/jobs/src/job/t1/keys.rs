//! Keys that we do not know. T1 allows any, but a misspelt `Conditions` must not pass unseen.

use serde_json::value::RawValue;
use wavelaunch_tune::json::Ordered;

use super::schema::{self, Keys};
use crate::Result;
use crate::files::Text;

/// The keys of the object, or of each in the list, that a key has as its value.
fn keys_under(key: &str) -> Option<Keys> {
    Some(match key {
        "ConfigurationSpace" => schema::ConfigurationSpace::KEYS,
        "TuningParameters" => schema::Parameter::KEYS,
        "Conditions" => schema::Condition::KEYS,
        "Search" => schema::Search::KEYS,
        "Attributes" => schema::Attribute::KEYS,
        "Budget" => schema::Budget::KEYS,
        "KernelSpecification" => schema::Kernel::KEYS,
        "Device" => schema::Device::KEYS,
        "GlobalSize" | "LocalSize" => schema::Sides::KEYS,
        "Arguments" => schema::Argument::KEYS,
        "ReferenceArguments" => schema::Reference::KEYS,
        _ => return None,
    })
}

/// Refuses a key that is nearly one that its object lacks, and warns once of each other unknown key.
pub fn check(file: &Text) -> Result<()> {
    check_object(file, &file.text, &schema::Document::KEYS, &mut Vec::new())
}

fn check_object(file: &Text, text: &str, keys: &Keys, warned: &mut Vec<String>) -> Result<()> {
    const MOST_WARNINGS: usize = 20;

    // What is not an object gets its error when the values are read.
    let Ok(Ordered(entries)) = serde_json::from_str::<Ordered<&RawValue>>(text) else {
        return Ok(());
    };
    let used: Vec<String> = keys.fields.iter().map(|name| key_of(name)).collect();
    let mut lacking = used.clone();
    lacking.retain(|known| entries.iter().all(|(key, _)| key != known));
    for (key, value) in &entries {
        let offset = file.offset_of(value.get());
        if used.contains(key) {
            if let Some(keys) = keys_under(key) {
                for object in serde_json::from_str(value.get()).unwrap_or(vec![*value]) {
                    check_object(file, object.get(), &keys, warned)?;
                }
            }
        } else if keys.ignored.contains(&key.as_str()) {
            continue;
        } else if let Some(meant) = lacking.iter().find(|known| is_near(key, known)) {
            let cause = format!(
                "unknown key `{key}`; write `{meant}`, or give it another name if that is not meant"
            );
            return Err(file.error_at(offset, cause));
        } else if !warned.contains(key) && warned.len() < MOST_WARNINGS {
            let cause = format!("the key {key:?} has no effect here");
            log::warn!("{}", file.error_at(offset, cause));
            warned.push(key.clone());
        }
    }
    Ok(())
}

/// `FillValue` for `fill_value`.
fn key_of(field: &str) -> String {
    let words = field.trim_start_matches("r#").split('_');
    (words.map(|word| word[..1].to_uppercase() + &word[1..])).collect()
}

/// Case does not count. A short key is one slip away from too many other words to allow two.
fn is_near(key: &str, known: &str) -> bool {
    let slips = match known.len() {
        ..4 => 0,
        4..9 => 1,
        _ => 2,
    };
    key.len() <= 2 * known.len()
        && strsim::osa_distance(&key.to_lowercase(), &known.to_lowercase()) <= slips
}
