//! Writes kernels of each shape and size. All have the signature that `subject.rs` calls.

/// One way for a kernel to grow.
pub struct Shape {
    pub name: &'static str,
    /// The usual size. The large one is ten times this.
    pub size: usize,
    /// Gives the statements, which update `sum`, and any helpers.
    write: fn(usize) -> (String, String),
}

pub const SHAPES: [Shape; 11] = [
    Shape::new("statements", 50, statements),
    Shape::new("closures", 50, closures),
    Shape::new("expression", 50, expression),
    Shape::new("else-if", 50, else_if),
    Shape::new("match", 50, arms),
    Shape::new("returns", 5, returns),
    Shape::new("nesting", 5, nesting),
    Shape::new("helpers", 4, helpers),
    Shape::new("private", 200, private),
    Shape::new("table", 200, table),
    Shape::new("shadowing", 50, shadowing),
];

impl Shape {
    const fn new(name: &'static str, size: usize, write: fn(usize) -> (String, String)) -> Self {
        Self { name, size, write }
    }

    pub fn source(&self, size: usize) -> String {
        let (body, helpers) = (self.write)(size);
        format!(
            "{helpers}
#[kernel]
fn subject(item: Item<1>, x: &Array<f32>, keys: &Array<u32>, y: &mut Array<f32>) {{
    let [i] = item.index();
    let key = keys[i];
    let mut sum = x[i];
{body}
    y[i] = sum + key as f32;
}}
"
        )
    }
}

fn lines(count: usize, line: impl FnMut(usize) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join("\n")
}

/// Ten statements at a time, with constants that differ so that none is folded into another.
fn statements(count: usize) -> (String, String) {
    let body = lines(count / 10, |n| {
        format!(
            "let j{n} = (i + {n}) % x.len();
let a{n} = x[j{n}] * {n}.5 + sum;
let k{n} = keys[j{n}].wrapping_mul({n}1) ^ (key >> 3);
let mut b{n} = blend(a{n}, x[i], 0.{n}5);
if k{n} & 1 == 0 {{ b{n} += a{n}.abs().sqrt(); }} else {{ b{n} -= 1.0; }}
for step in 0..k{n} % 4 {{ b{n} = b{n} * 0.5 + x[step as usize]; }}
let (low{n}, high{n}) = (a{n}.min(b{n}), a{n}.max(b{n}));
let c{n} = if high{n} - low{n} > {n}.25 {{ low{n} }} else {{ high{n} / 3.0 }};
y[i] += c{n} * (k{n} % 7) as f32;
sum = 0.5 * sum + c{n};"
        )
    });
    let helper = "#[device] fn blend(a: f32, b: f32, t: f32) -> f32 { a + t * (b - a) }";
    (body, helper.to_owned())
}

/// Much the same work as [`statements`], with a closure in half of the statements.
fn closures(count: usize) -> (String, String) {
    let body = lines(count / 10, |n| {
        format!(
            "let j{n} = (i + {n}).checked_rem(x.len()).map_or(0, |j| j);
let a{n} = x[j{n}] * {n}.5 + sum;
let k{n} = keys[j{n}].wrapping_mul({n}1) ^ (key >> 3);
let mut b{n} = blend(|k| [a{n}, x[i]][k], 0.{n}5);
b{n} += (k{n} & 1 == 0).then(|| a{n}.abs().sqrt()).unwrap_or(-1.0);
b{n} = (0..k{n} % 4).map(|step| x[step as usize]).fold(b{n}, |b, v| b * 0.5 + v);
let [low{n}, high{n}] = [a{n}.min(b{n}), a{n}.max(b{n})].map(|v| v.abs());
let c{n} = if high{n} - low{n} > {n}.25 {{ low{n} }} else {{ high{n} / 3.0 }};
y[i] += c{n} * (k{n} % 7) as f32;
sum = 0.5 * sum + c{n};"
        )
    });
    let helper = "#[device] fn blend(end: impl Fn(usize) -> f32, t: f32) -> f32 { end(0) + t * (end(1) - end(0)) }";
    (body, helper.to_owned())
}

fn expression(terms: usize) -> (String, String) {
    let terms = lines(terms, |n| format!("+ {n}.5 * x[i + {n}]"));
    (format!("sum = sum {terms};"), String::new())
}

fn else_if(branches: usize) -> (String, String) {
    let chain = lines(branches, |n| {
        format!("if key < {n}1 {{ sum += {n}.5 * x[i + {n}]; }} else")
    });
    (format!("{chain} {{ sum = 0.0; }}"), String::new())
}

fn arms(arms: usize) -> (String, String) {
    let arms = lines(arms, |n| format!("{n} => {n}.5 * x[i + {n}],"));
    (
        format!("sum += match key {{ {arms} _ => 0.0 }};"),
        String::new(),
    )
}

fn returns(count: usize) -> (String, String) {
    let body = lines(count, |n| {
        format!("if keys[i + {n}] == 7 {{ y[i] = {n}.5; return; }}")
    });
    (body, String::new())
}

/// Branches, and a loop at every fifth level.
fn nesting(depth: usize) -> (String, String) {
    let heads = lines(depth, |n| match n % 5 {
        4 => format!("for k in 0..keys[i + {n}] % 2 {{ sum = sum * 0.5 + k as f32;"),
        _ => format!("if x[i + {n}] < {n}9.5 {{ sum += 1.0;"),
    });
    (heads + &"}".repeat(depth), String::new())
}

/// Each helper calls the next.
fn helpers(depth: usize) -> (String, String) {
    let helpers = lines(depth, |n| {
        let inner = match n + 1 {
            next if next < depth => format!("level{next}(x, i + 1, a * 1.5)"),
            _ => "a".to_owned(),
        };
        format!(
            "#[device] fn level{n}<T: Float>(x: &Array<f32>, i: usize, a: f32) -> T {{
                if a > 1e9 {{ return T::ZERO; }}
                let inner: f32 = {inner};
                (inner + x[i]).cast()
            }}"
        )
    });
    ("sum += level0::<f32>(x, i, sum);".to_owned(), helpers)
}

fn private(len: usize) -> (String, String) {
    let body = format!(
        "let mut bins = [0.0; {len}];
for k in 0..x.len() {{ bins[keys[k] as usize % {len}] += x[k]; }}
sum += bins[i % {len}];"
    );
    (body, String::new())
}

fn table(len: usize) -> (String, String) {
    let values = lines(len, |n| format!("{}.5,", n * n % 1009));
    let body = format!("sum += TABLE[key as usize % {len}];");
    (body, format!("const TABLE: [f32; {len}] = [{values}];"))
}

/// One name, bound again and again.
fn shadowing(count: usize) -> (String, String) {
    let body = lines(count, |n| format!("let a = a * 0.5 + x[i + {n}];"));
    (format!("let a = sum;\n{body}\nsum += a;"), String::new())
}
