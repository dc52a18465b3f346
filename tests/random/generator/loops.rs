//! The second family: short kernels of the shapes that the transforms work on, as users spell them.
//!
//! They are `exact` and never divide floats, so even sums that round must agree with plain Rust.

use super::signature::{ATOMICS, PLACES, Role};
use super::types::{I32, Type, U8, U32, USIZE, compound_elements};
use super::{Generator, list};

/// The seeds from here up to the next family are of this family.
pub const FIRST_SEED: u64 = 1_000_000;

/// A sparse row has this many elements on average.
pub const ROW: usize = 5;

/// Writes the body for elements of a type, and gives an expression of that type for the digest.
pub type Shape = fn(&mut Generator, &Type) -> String;

/// Each shape, with the ranks that it can have and the transforms that are likeliest to change it.
const SHAPES: [(Shape, &[usize], &str); 8] = [
    (Generator::rows, &[1], "Spread, Stage"),
    (Generator::product, &[2, 2, 3], "Stage, Specialise"),
    (Generator::window, &[1, 2], "Specialise, Stage"),
    (Generator::sparse, &[1], "Stage, Spread"),
    (Generator::stencil, &[1, 2, 3], "Widen, Stage"),
    (Generator::strided, &[1, 2], "Stage, Widen"),
    (Generator::tallies, &[1, 1, 2], "Combine"),
    (Generator::pairs, &[1], "Stage, Spread"),
];

/// A loop's counter and bounds.
struct Over<'a>(&'a str, String, String);

impl<'a> Over<'a> {
    fn up_to(counter: &'a str, end: impl ToString) -> Self {
        Self(counter, "0".into(), end.to_string())
    }
}

impl Generator {
    pub fn write_loops(&mut self, seed: u64) {
        self.write_shape(SHAPES[seed as usize % SHAPES.len()]);
    }

    pub fn write_shape(&mut self, (shape, ranks, transforms): (Shape, &[usize], &'static str)) {
        let rank = self.rng.pick(ranks);
        let most = [260, 24, 9][rank - 1];
        self.range = Vec::from_iter((0..rank).map(|_| {
            let first = self.rng.pick(&[0, 0, 1, 3]);
            (first, first + self.rng.between(most / 2, most))
        }));
        let (single, double) = (Type::Float(32), Type::Float(64));
        let ty = self.rng.pick(&[
            single.clone(),
            single.clone(),
            single,
            double,
            Type::Int(I32),
        ]);
        (self.floats, self.far, self.grouped) = (Vec::new(), 0, false);
        self.transforms = Some(transforms);

        self.indent = 1;
        self.line(format!("let {} = item.index();", self.own_index()));
        if self.rng.chance(15) {
            self.line("if i0 % 7 == 3 { return; }");
        }
        self.add_param("digest", ty.clone(), Role::Digest, self.ends());
        let result = shape(self, &ty);
        self.line(format!("digest[{}] = {result};", self.own_index()));
        self.line("}");

        let parts = Vec::from_iter(self.params.iter().flat_map(|param| param.ty.parts()));
        if parts.iter().any(|(_, part)| *part == Type::Float(64)) {
            self.floats.push(64);
        }
        let params = list(self.params.iter().map(|param| param.declaration()));
        let head = format!(
            "#[kernel(exact)]\npub fn random(item: Item<{rank}>, {params}, _wide: &Array<u8, 2>) {{\n"
        );
        self.text.insert_str(0, &head);
    }

    pub fn ends(&self) -> Vec<usize> {
        self.range.iter().map(|(_, last)| last + 1).collect()
    }

    /// Adds an array, and gives its name.
    pub fn array(&mut self, ty: &Type, role: Role, shape: &[usize]) -> String {
        let prefix = if matches!(role, Role::Output(_) | Role::Atomic(_)) {
            "y"
        } else {
            "x"
        };
        self.add_param(prefix, ty.clone(), role, shape.to_vec());
        self.params[self.params.len() - 1].name.clone()
    }

    /// Adds an array with these indices and extents, perhaps transposed. Gives an element of it,
    /// and its extent along the index that was given last.
    fn matrix(&mut self, ty: &Type, role: Role, axes: &[(&str, usize)]) -> (String, String) {
        let (mut axes, mut last) = (axes.to_vec(), axes.len() - 1);
        if self.rng.chance(30) {
            axes.reverse();
            last = 0;
        }
        let (index, shape): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let name = self.array(ty, role, &shape);
        (
            format!("{name}[[{}]]", list(index)),
            format!("{name}.shape()[{last}]"),
        )
    }

    /// Opens a loop, in one of its spellings.
    fn open(&mut self, Over(k, start, end): &Over) {
        let form = self.rng.below(14);
        self.line(match form {
            0 => format!("for {k} in ({start}..{end}).rev() {{"),
            1 => format!("for {k} in ({start}..{end}).step_by(2) {{"),
            2 => format!("for {k} in ({start}) as u32..({end}) as u32 {{"),
            3 => format!("for {k} in ({start}) as i32..=({end}) as i32 - 1 {{"),
            _ => format!("for {k} in {start}..{end} {{"),
        });
        if matches!(form, 2 | 3) {
            self.line(format!("let {k} = {k} as usize;"));
        }
    }

    fn close_all(&mut self) {
        while self.indent > 1 {
            self.line("}");
        }
    }

    /// Folds `term` over a nest of loops into one or two accumulators, and names the result.
    fn fold(&mut self, ty: &Type, loops: &[Over], term: &str) -> String {
        let (k, digest) = (loops[0].0, format!("digest[{}]", self.own_index()));
        let (mut updates, mut results) = (Vec::new(), Vec::new());
        for place in 0..self.rng.pick(&[1, 1, 2]) {
            let (a, at) = (self.name("a"), self.name("at"));
            let zero = format!("let mut {a} = 0 as {ty};");
            let (start, update, result) = match self.rng.below(10) {
                0 => (zero, format!("{a} = {a}.max(t);"), a),
                1 => (zero, format!("{a} = t - {a};"), a),
                2 => (
                    format!("let (mut {a}, mut {at}) = ({ty}::MAX, 0);"),
                    format!("if t < {a} {{ {a} = t; {at} = {k}; }}"),
                    format!("({at} as {ty})"),
                ),
                3 => (
                    format!("let mut {a} = false;"),
                    format!("{a} ^= t > 0 as {ty};"),
                    format!("({a} as u8 as {ty})"),
                ),
                4 | 5 if place == 0 => (
                    format!("{digest} = 0 as {ty};"),
                    format!("{digest} += t;"),
                    digest.clone(),
                ),
                _ => (zero, format!("{a} += t;"), a),
            };
            self.line(start);
            updates.push(update);
            results.push(result);
        }
        loops.iter().for_each(|over| self.open(over));
        self.line(format!("let t = {term};"));
        match self.rng.below(12) {
            0 => self.line(format!("if t > 1.9 as {ty} {{ break; }}")),
            1 => self.line(format!("if t < -1 as {ty} {{ continue; }}")),
            _ => {}
        }
        updates.into_iter().for_each(|update| self.line(update));
        self.close_all();
        let result = self.name("r");
        self.line(format!("let {result} = {};", results.join(" + ")));
        result
    }

    /// Passes along a row or a column, of which each uses the one before.
    fn rows(&mut self, ty: &Type) -> String {
        let axes = [("i0", self.ends()[0]), ("k", self.rng.between(20, 70))];
        let role = self
            .rng
            .pick(&[Role::Input, Role::Input, Role::Output(Vec::new())]);
        let (x, len) = self.matrix(ty, role.clone(), &axes);
        let (weight, _) = self.matrix(ty, Role::Input, &axes[1..]);
        let over = [Over::up_to("k", len)];
        let mut result = self.fold(ty, &over, &format!("{x} * {weight}"));
        if self.rng.chance(50) {
            result = self.fold(ty, &over, &format!("({x} - {result}) * {x}"));
        }
        if role != Role::Input || self.rng.chance(50) {
            let y = match role {
                Role::Input => self.matrix(ty, Role::Output(Vec::new()), &axes).0,
                _ => x.clone(),
            };
            let before = y.replace('k', "k - 1");
            self.line(format!("let mut sum = {result};"));
            self.open(&over[0]);
            self.line(match self.rng.below(4) {
                0 => format!("sum += {x}; {y} = sum;"),
                1 => format!("if k > 0 {{ {y} = {before} + {x}; }}"),
                _ => format!("{y} = {x} * sum;"),
            });
            self.close_all();
        }
        result
    }

    fn product(&mut self, ty: &Type) -> String {
        let (ends, depth) = (self.ends(), ("k", self.rng.between(5, 50)));
        let axes = Vec::from_iter(["i0", "i1", "i2"].into_iter().zip(ends));
        let (batch, [row, column]) = axes.split_last_chunk().expect("it has two axes");
        let (a, len) = self.matrix(ty, Role::Input, &[batch, &[*row, depth]].concat());
        let (b, _) = self.matrix(ty, Role::Input, &[batch, &[depth, *column]].concat());
        let term = self.rng.pick(&[
            format!("{a} * {b}"),
            format!("{a} * {b}"),
            format!("{a}.min({b})"),
        ]);
        self.fold(ty, &[Over::up_to("k", len)], &term)
    }

    fn window(&mut self, ty: &Type) -> String {
        let (ends, step) = (self.ends(), self.rng.pick(&[1, 1, 2]));
        let sides = Vec::from_iter(
            ends.iter()
                .map(|_| self.rng.between(2, [30, 5][ends.len() - 1])),
        );
        let shape = Vec::from_iter(
            ends.iter()
                .zip(&sides)
                .map(|(end, side)| (end - 1) * step + side),
        );
        let (x, filter) = (
            self.array(ty, Role::Input, &shape),
            self.array(ty, Role::Input, &sides),
        );
        let counters = &["k0", "k1"][..ends.len()];
        let over =
            |(axis, k): (usize, &&'static str)| Over::up_to(k, format!("{filter}.shape()[{axis}]"));
        let loops = Vec::from_iter(counters.iter().enumerate().map(over));
        let index = list((0..ends.len()).map(|axis| format!("{step} * i{axis} + k{axis}")));
        self.fold(
            ty,
            &loops,
            &format!("{x}[[{index}]] * {filter}[[{}]]", list(counters)),
        )
    }

    fn sparse(&mut self, ty: &Type) -> String {
        // A view may start two rows on, and a row's start may be two rows late.
        let (rows, index) = (self.ends()[0], Type::Int(self.rng.pick(&[U32, I32, USIZE])));
        let len = (rows + self.rng.pick(&[4, 4, 4, 0])) * ROW;
        let starts = self.array(&index, Role::Starts(ROW), &[rows + 1]);
        let columns = self.array(&index, Role::Places, &[len]);
        let (values, x) = (
            self.array(ty, Role::Input, &[len]),
            self.array(ty, Role::Input, &[PLACES]),
        );
        let [start, end] = ["i0", "i0 + 1"].map(|row| format!("{starts}[{row}] as usize"));
        self.fold(
            ty,
            &[Over("k", start, end)],
            &format!("{values}[k] * {x}[{columns}[k] as usize]"),
        )
    }

    /// Each item meets all others, or those before or after it, and sums over a few coordinates.
    fn pairs(&mut self, ty: &Type) -> String {
        let x = self.array(ty, Role::Input, &[self.ends()[0], self.rng.between(2, 5)]);
        let all = format!("{x}.shape()[0]");
        let (start, end) =
            self.rng
                .pick(&[("0", &*all), ("0", &all), ("0", "i0"), ("i0 + 1", &all)]);
        let gap = format!("({x}[[k, d]] - {x}[[i0, d]])");
        let term = format!(
            "{{ let mut s = 0 as {ty}; for d in 0..{x}.shape()[1] {{ s += {gap} * {x}[[k, d]]; }} s }}"
        );
        self.fold(ty, &[Over("k", start.into(), end.into())], &term)
    }

    fn stencil(&mut self, ty: &Type) -> String {
        let (wraps, ends) = (self.rng.chance(40), self.ends());
        let shape = Vec::from_iter(ends.iter().map(|end| end + if wraps { 0 } else { 2 }));
        let x = self.array(ty, Role::Input, &shape);
        let subscript = |axis: usize| {
            let (i, n, by) = (
                format!("i{axis}"),
                format!("{x}.shape()[{axis}]"),
                self.rng.below(3),
            );
            match (wraps, self.rng.chance(50)) {
                (true, true) => format!("({i} + {by}) % {n}"),
                (true, false) => format!("({i} as isize - {by}).rem_euclid({n} as isize) as usize"),
                (false, true) if by <= self.range[axis].0 => format!("{i} - {by}"),
                (false, _) => format!("{i} + {by}"),
            }
        };
        let point = |_| format!("{x}[[{}]]", list((0..ends.len()).map(subscript)));
        Vec::from_iter((0..self.rng.between(3, 6)).map(point)).join(" + ")
    }

    /// Interleaved numbers, and structs that are changed in place.
    fn strided(&mut self, ty: &Type) -> String {
        let (ends, own, len) = (self.ends(), self.axes("i"), self.rng.between(2, 5));
        let x = self.array(
            &self.rng.pick(&[ty.clone(), Type::Int(U8)]),
            Role::Input,
            &[&ends[..], &[len]].concat(),
        );
        let result = self.fold(
            ty,
            &[Over::up_to("k", len)],
            &format!("{x}[[{own}, k]] as {ty}"),
        );
        // `Point` and `Wide`, which both start with a float and an integer.
        let record = compound_elements().swap_remove(self.rng.pick(&[0, 3]));
        let y = format!(
            "{}[[{own}]]",
            self.array(&record, Role::Output(Vec::new()), &ends)
        );
        self.line(match self.rng.below(3) {
            0 => format!("let mut p = {y}; p.f0 += p.f0; p.f1 ^= 5; {y} = p;"),
            1 => format!("if {result} > 0 as {ty} {{ {y}.f1 += 1; }}"),
            _ => format!("{y}.f0 = {result} as _;"),
        });
        result
    }

    fn tallies(&mut self, ty: &Type) -> String {
        let (ends, own) = (self.ends(), self.own_index());
        let x = self.array(ty, Role::Input, &ends);
        let places = self.array(&Type::Int(U8), Role::Places, &ends);
        for _ in 0..self.rng.between(1, 2) {
            let (int, methods) = (Type::Int(self.int_type()), self.rng.pick(&ATOMICS));
            let (index, len) = self.rng.pick(&[
                ("0".into(), 1),
                (format!("{places}[{own}] as usize"), PLACES),
                (format!("({places}[{own}] as usize * 7 + i0) % 41"), 41),
            ]);
            let y = self.array(&int, Role::Atomic(methods), &[len]);
            let update = format!(
                "{y}.atomic_{}({index}, ({x}[{own}] * 50 as {ty}) as i32 as {int});",
                self.rng.pick(methods)
            );
            self.line(match self.rng.below(4) {
                0 => format!("if {x}[{own}] > 0 as {ty} {{ {update} }}"),
                1 => format!("for _ in 0..i0 % 4 {{ {update} }}"),
                _ => update,
            });
        }
        format!("{x}[{own}]")
    }
}
