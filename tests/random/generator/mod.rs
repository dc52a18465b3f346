//! Makes a well-typed kernel, as Rust source, from a seed.
//!
//! Each method gives the text of an expression, or appends lines. An expression stays on one line,
//! so that a fault's line is beyond doubt, and is parenthesised so that it can stand anywhere.
//! Every kernel ends, and is free of races.

mod chains;
mod control;
mod expressions;
mod floats;
mod groups;
mod helpers;
mod indices;
mod integers;
mod loops;
mod patterns;
mod places;
mod signature;
mod statements;
mod types;

use std::fmt::Display;

use crate::rng::Rng;
pub use chains::FIRST_SEED as FIRST_OF_CHAINS;
use control::Target;
use helpers::Helper;
pub use loops::FIRST_SEED as FIRST_OF_LOOPS;
use places::Variable;
use signature::Param;
pub use types::common_types;
use types::{INTS, Int, Type};

/// Follows a barrier or a collective. In plain Rust the item yields there.
const WAIT: &str = "/* wait */";

/// The files of one kernel.
pub struct Source {
    /// The kernel and its helpers.
    pub device: String,
    /// The same lines with no macro.
    pub plain: String,
    /// A module that includes both, and says how to call them.
    pub module: String,
}

/// What holds at the current place in the function being written.
#[derive(Default)]
struct Function {
    variables: Vec<Variable>,
    /// The loops and blocks that can be left, from the outermost.
    targets: Vec<Target>,
    /// What a helper returns. The kernel has `None`.
    result: Option<Type>,
    /// Whether there is a type `T`.
    generic: bool,
    /// The parameters of the kernel that can be named here.
    arrays: Vec<usize>,
    /// Whether the item is known to be in range, and so may touch its outputs.
    in_range: bool,
    /// Whether the whole group gets here.
    uniform: bool,
    /// Whether an expression must assign nothing, because something is borrowed.
    pure: bool,
    /// How often the loops around this place may run it.
    rounds: usize,
    /// How many more statements to write.
    budget: usize,
}

struct Generator {
    rng: Rng,
    /// A kernel keeps mostly to a few types, so that its values meet.
    ints: Vec<Int>,
    floats: Vec<u32>,
    compounds: Vec<Type>,
    own_struct: Option<Type>,
    /// Whether it is `#[kernel(exact)]`.
    exact: bool,
    /// Whether it may leave out what keeps an operation from faulting.
    risky: bool,
    /// Whether it has loops whose end implies a later check.
    implies_checks: bool,
    grouped: bool,
    /// For a kernel that is shaped for transforms, those that suit it.
    transforms: Option<&'static str>,
    /// For each axis of the range, its first and last index, less `far`.
    range: Vec<(usize, usize)>,
    /// Where the first axis is counted from.
    far: usize,
    params: Vec<Param>,
    helpers: Vec<Helper>,
    function: Function,
    /// The variable that was named last.
    latest: String,
    names: usize,
    /// Types that both forms of the kernel share.
    definitions: String,
    text: String,
    indent: usize,
}

pub fn kernel(seed: u64) -> Source {
    let mut generator = Generator::new(seed);
    if seed >= FIRST_OF_CHAINS {
        generator.write_chains(seed);
    } else if seed >= FIRST_OF_LOOPS {
        generator.write_loops(seed);
    } else {
        generator.choose_params();
        generator.write_helpers();
        generator.write_kernel();
    }
    let plain = generator.text.lines().map(|line| match line {
        _ if line.starts_with("#[derive") => line.replace(", Element", "") + "\n",
        _ if line.starts_with("#[") => "\n".into(),
        _ if generator.grouped => {
            line.replace("pub fn", "pub async fn")
                .replace(WAIT, ".await")
                + "\n"
        }
        _ => format!("{line}\n"),
    });
    Source {
        plain: plain.collect(),
        device: generator.text.replace(WAIT, ""),
        module: generator.module(seed),
    }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

impl Generator {
    fn new(seed: u64) -> Self {
        let rng = Rng::new(seed);
        let floats = [(16, 25), (32, 50), (64, 20)].into_iter();
        let floats = floats.filter(|&(_, percent)| rng.chance(percent));
        let floats = Vec::from_iter(floats.map(|(bits, _)| bits));
        let mut compounds = types::compound_elements();
        compounds.retain(|ty| {
            let is_absent =
                |part: &Type| matches!(part, Type::Float(bits) if !floats.contains(bits));
            !ty.parts().iter().any(|(_, part)| is_absent(part))
        });
        let extents: &[usize] = rng.pick(&[&[150][..], &[150], &[11, 19], &[19, 11], &[5, 6, 9]]);
        let axis = |&most: &usize| {
            let first = rng.pick(&[0, 0, 1, 2, 3]);
            let extent = if extents.len() > 1 && rng.chance(5) {
                1
            } else {
                rng.between(most / 2, most)
            };
            (first, first + extent - 1)
        };
        Self {
            ints: (0..3).map(|_| rng.pick(&INTS)).collect(),
            compounds: (0..2).map(|_| rng.pick(&compounds)).collect(),
            floats,
            own_struct: None,
            transforms: None,
            exact: rng.chance(50),
            risky: rng.chance(20),
            implies_checks: seed % 5 == 4,
            grouped: rng.chance(15),
            range: extents.iter().map(axis).collect(),
            far: match rng.chance(10) {
                true => rng.pick(&[(1 << 31) - 200, (1 << 31) - 4, (1 << 32) - 4, 1 << 40]),
                false => 0,
            },
            params: Vec::new(),
            helpers: Vec::new(),
            function: Function::default(),
            latest: String::new(),
            names: 0,
            definitions: String::new(),
            text: String::new(),
            indent: 0,
            rng,
        }
    }

    /// Appends a line, indented by its braces.
    fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.indent -= usize::from(line.starts_with('}'));
        self.text += &format!("{}{line}\n", "    ".repeat(self.indent));
        self.indent += usize::from(line.ends_with('{'));
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Whether to leave out a safeguard here.
    fn dares(&self) -> bool {
        self.risky && self.rng.chance(15)
    }
}
