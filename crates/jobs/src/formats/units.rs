//! Units of measurement, as other tools spell them.

/// How many of a unit make a second, unless it is not one of time.
pub fn of_time(unit: &str) -> Option<f64> {
    match unit.trim().to_lowercase().as_str() {
        "s" | "sec" | "second" | "seconds" => Some(1.0),
        // The last is how Kernel Tuner has spelt it.
        "ms" | "millisecond" | "milliseconds" | "miliseconds" => Some(1e3),
        // The micro sign, and the Greek letter.
        "us" | "\u{b5}s" | "\u{3bc}s" | "microsecond" | "microseconds" => Some(1e6),
        "ns" | "nanosecond" | "nanoseconds" => Some(1e9),
        _ => None,
    }
}

/// The same for what must be a unit of time, or else empty.
pub fn per_second(unit: &str, default: f64) -> Result<f64, String> {
    let found = of_time(unit).or(unit.is_empty().then_some(default));
    found.ok_or_else(|| format!("{unit:?} is not a unit of time; use s, ms, us or ns"))
}

/// How many of a unit of energy or power make a joule or a watt.
pub fn per_joule_or_watt(unit: &str) -> f64 {
    match unit.trim_end_matches(['J', 'W']) {
        "k" => 1e-3,
        "m" => 1e3,
        "u" | "\u{b5}" | "\u{3bc}" => 1e6,
        _ => 1.0,
    }
}
