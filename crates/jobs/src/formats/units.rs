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

/// A unit or a prefix: its symbol, its name, and how many of it make the base unit.
type Unit = (&'static str, &'static str, f64);

const PREFIXES: [Unit; 8] = [
    ("", "", 1.0),
    ("M", "mega", 1e-6),
    ("k", "kilo", 1e-3),
    ("m", "milli", 1e3),
    ("u", "micro", 1e6),
    ("\u{b5}", "micro", 1e6),
    ("\u{3bc}", "micro", 1e6),
    ("n", "nano", 1e9),
];

/// How many of a unit make a joule. An empty one is a joule.
pub fn per_joule(unit: &str) -> Result<f64, String> {
    let known = [
        ("J", "joule", 1.0),
        ("Ws", "wattsecond", 1.0),
        ("Wh", "watthour", 1.0 / 3600.0),
    ];
    with_prefix(unit, &known)
        .ok_or_else(|| format!("{unit:?} is not a unit of energy; use J, mJ, uJ or Wh"))
}

/// The same for a watt.
pub fn per_watt(unit: &str) -> Result<f64, String> {
    with_prefix(unit, &[("W", "watt", 1.0)])
        .ok_or_else(|| format!("{unit:?} is not a unit of power; use W, mW or kW"))
}

/// A symbol's case counts, since `MJ` is not `mJ`. A name's does not.
fn with_prefix(unit: &str, known: &[Unit]) -> Option<f64> {
    let symbol = unit.replace([' ', '-'], "");
    let name = symbol.to_lowercase();
    let name = name.strip_suffix('s').unwrap_or(&name);
    let mut all = (known.iter()).flat_map(|base| PREFIXES.map(|prefix| (prefix, base)));
    let found = all.find(|(prefix, base)| {
        symbol.strip_prefix(prefix.0) == Some(base.0) || name.strip_prefix(prefix.1) == Some(base.1)
    });
    (found.map(|(prefix, base)| prefix.2 * base.2)).or(symbol.is_empty().then_some(1.0))
}
