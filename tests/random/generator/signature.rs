//! The kernel's parameters, its first and last lines, and the module that calls it.

use super::types::{I32, Type, U8, U32, U64, USIZE};
use super::{Function, Generator, list};

/// The values in an array of [`Role::Places`] are below this.
pub const PLACES: usize = 8;

#[derive(Clone, PartialEq)]
pub enum Role {
    Value,
    Input,
    /// An input whose values are small enough to be indices.
    Places,
    /// Where the rows of a sparse matrix start, which have about this many elements.
    Starts(usize),
    /// Each item keeps to the elements whose index starts with these terms.
    Output(Vec<String>),
    /// Updated only by these atomics, whose order does not matter.
    Atomic(&'static [&'static str]),
    /// Holds each item's `sum`.
    Digest,
    /// Holds floats that need only be near plain Rust's, and is never read.
    Rough,
    /// A shared array, which is no parameter but is indexed like one.
    Shared,
}

pub struct Param {
    pub name: String,
    pub ty: Type,
    pub role: Role,
    /// It grows to just what the indices need, so that any less may fault.
    pub shape: Vec<usize>,
    pub assigned: bool,
}

pub const ATOMICS: [&[&str]; 7] = [
    &["add"],
    &["add", "sub"],
    &["min"],
    &["max"],
    &["and"],
    &["or"],
    &["xor"],
];

impl Param {
    fn is_written(&self) -> bool {
        !matches!(
            self.role,
            Role::Value | Role::Input | Role::Places | Role::Starts(_)
        )
    }

    /// `&`, `&mut ` or nothing.
    fn borrow(&self) -> &'static str {
        match self.role {
            Role::Value => "",
            _ if self.is_written() => "&mut ",
            _ => "&",
        }
    }

    pub fn declaration(&self) -> String {
        let Self {
            name, ty, shape, ..
        } = self;
        match self.role {
            Role::Value => format!("{name}: {ty}"),
            _ => format!("{name}: {}Array<{ty}, {}>", self.borrow(), shape.len()),
        }
    }
}

impl Generator {
    pub fn add_param(&mut self, prefix: &str, ty: Type, role: Role, shape: Vec<usize>) {
        let name = match role {
            Role::Digest | Role::Rough => prefix.to_owned(),
            _ => self.name(prefix),
        };
        self.params.push(Param {
            name,
            ty,
            role,
            shape,
            assigned: false,
        });
    }

    pub fn choose_params(&mut self) {
        let rank = self.range.len();
        let ends = Vec::from_iter(self.range.iter().map(|(_, last)| last + 1));
        for _ in 0..self.rng.between(1, 2) {
            self.add_param("a", self.element_type(), Role::Value, vec![1]);
        }
        for _ in 0..2 {
            let rank = if self.rng.chance(70) {
                rank
            } else {
                self.rng.between(1, 3)
            };
            self.add_param("x", self.element_type(), Role::Input, vec![3; rank]);
        }
        if self.rng.chance(40) {
            let ty = Type::Int(self.rng.pick(&[U8, U32, I32, USIZE]));
            self.add_param("places", ty, Role::Places, vec![3]);
        }
        self.add_param("digest", Type::Int(U64), Role::Digest, ends.clone());
        for _ in 0..self.rng.between(1, 2) {
            self.add_output();
        }
        if self.rng.chance(30) {
            let (ty, role) = (
                Type::Int(self.int_type()),
                Role::Atomic(self.rng.pick(&ATOMICS)),
            );
            self.add_param("bins", ty, role, vec![2; self.rng.between(1, 2)]);
        }
        if !self.floats.is_empty() && self.rng.chance(40) {
            self.add_param(
                "rough",
                Type::Float(self.rng.pick(&self.floats)),
                Role::Rough,
                ends,
            );
        }
    }

    /// An output at the item's own index, or at one that is moved, spread, reversed or transposed.
    fn add_output(&mut self) {
        let is_own = self.rng.chance(50);
        let term = |(axis, &(_, last)): (usize, &(usize, usize))| match self.rng.below(6) {
            0 if !is_own => (format!("i{axis} + 1"), last + 2),
            1 if !is_own => (format!("2 * i{axis}"), 2 * last + 1),
            2 if !is_own => (format!("{last} - i{axis}"), last + 1),
            _ => (format!("i{axis}"), last + 1),
        };
        let mut terms = Vec::from_iter(self.range.iter().enumerate().map(term));
        if !is_own {
            let by = self.rng.below(terms.len());
            terms.rotate_left(by);
        }
        let (own, mut shape): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
        if !is_own && shape.len() < 3 && self.rng.chance(60) {
            shape.push(2);
        }
        self.add_param("y", self.element_type(), Role::Output(own), shape);
    }

    /// The item's index, as `digest` and `rough` take it.
    pub fn own_index(&self) -> String {
        format!("[{}]", self.axes("i"))
    }

    /// A name for each axis of the range.
    pub fn axes(&self, prefix: &str) -> String {
        list((0..self.range.len()).map(|axis| format!("{prefix}{axis}")))
    }

    pub fn write_kernel(&mut self) {
        self.function = Function {
            arrays: (0..self.params.len()).collect(),
            budget: self.rng.between(9, 15),
            rounds: 1,
            uniform: self.grouped,
            ..Function::default()
        };
        let item = if self.grouped { "GroupItem" } else { "Item" };
        let (rank, params) = (
            self.range.len(),
            list(self.params.iter().map(Param::declaration)),
        );
        self.line(if self.exact {
            "#[kernel(exact)]"
        } else {
            "#[kernel]"
        });
        self.line(format!(
            "pub fn random(item: {item}<{rank}>, {params}, _wide: &Array<u8, 2>) {{"
        ));
        self.line(format!("let {} = item.index();", self.own_index()));
        if self.far > 0 {
            self.line("let far = i0;");
            self.declare("far", Type::Int(USIZE), false);
            self.line(format!("let i0 = far - {};", self.far));
        }
        self.line("let mut sum = 0u64;");
        for place in 0..self.params.len() {
            if let Param {
                name,
                ty,
                role: Role::Value,
                ..
            } = &self.params[place]
            {
                self.declare(&name.clone(), ty.clone(), false);
            }
        }
        match self.grouped {
            true => self.start_group(),
            false => self.enter_range(),
        }
        self.load_inputs();
        self.call_each();
        while self.function.budget > 0 {
            self.statement();
        }
        if self.grouped {
            self.group_statement();
            self.line("if item.in_range() {");
            self.enter_range();
        }
        self.store_outputs();
        self.absorb(0);
        self.line(format!("digest[{}] = sum;", self.own_index()));
        while self.indent > 0 {
            self.line("}");
        }
    }

    /// From here on the item's index has known bounds, and its outputs can be used.
    pub fn enter_range(&mut self) {
        self.function.in_range = true;
        for (axis, bounds) in self.range.clone().into_iter().enumerate() {
            self.declare_bounded(&format!("i{axis}"), bounds);
        }
    }

    /// Starts with variables that differ from item to item.
    fn load_inputs(&mut self) {
        for array in self.arrays(|role| *role == Role::Input) {
            let value = self.element(array, 0);
            self.bind(self.params[array].ty.clone(), value);
        }
    }

    /// Makes sure that each output is written somewhere.
    fn store_outputs(&mut self) {
        for array in self.arrays(|role| matches!(role, Role::Output(_))) {
            if self.params[array].assigned {
                continue;
            }
            let value = self.expression(&self.params[array].ty.clone(), 1);
            let element = self.element(array, 0);
            self.line(format!("{element} = {value};"));
        }
        self.update_atomically();
        self.store_rough();
    }

    pub fn module(&self, seed: u64) -> String {
        let params = Vec::from_iter(
            self.params
                .iter()
                .filter(|param| param.role != Role::Shared),
        );
        let (mut described, mut on_device, mut in_plain) = (Vec::new(), Vec::new(), Vec::new());
        for param in &params {
            let (
                Param {
                    name, ty, shape, ..
                },
                borrow,
            ) = (param, param.borrow());
            let generics = format!("{ty}, {}", shape.len());
            let role = match param.role {
                Role::Value => "Value".into(),
                Role::Places => format!("Places({PLACES})"),
                Role::Digest => "Digest".into(),
                Role::Rough => "Rough".into(),
                Role::Starts(len) => format!("Starts({len})"),
                _ if self.transforms.is_some() => "Real".into(),
                _ => "Exact".into(),
            };
            described.push(format!(
                "Param::new::<{generics}>({name:?}, Role::{role}, &{shape:?})"
            ));
            for (calls, view) in [(&mut on_device, "view"), (&mut in_plain, "plain")] {
                calls.push(match param.role {
                    Role::Value => format!("{name}.value()"),
                    _ => format!("{borrow}{name}.{view}::<{generics}>()"),
                });
            }
        }
        let names = list(params.iter().map(|param| &param.name));
        let [described, on_device, in_plain] = [described, on_device, in_plain].map(list);
        let call = format!("plain::random(item.into(), {in_plain}, &Default::default())");
        let in_plain = match self.grouped {
            true => format!("Some(Box::pin(async move {{ {call}.await }}))"),
            false => format!("{call}; None"),
        };
        let range = list(self.range.iter().enumerate().map(|(axis, (first, last))| {
            let far = if axis == 0 { self.far } else { 0 };
            format!("{}..{}", far + first, far + last + 1)
        }));
        let is_wide_atomic = |param: &&Param| matches!((&param.role, &param.ty), (Role::Atomic(_), Type::Int(int)) if int.bits == 64);
        let needs = [
            self.floats.contains(&64).then_some("Need::F64"),
            params
                .iter()
                .any(is_wide_atomic)
                .then_some("Need::Atomics64"),
        ];
        let (needs, grouped) = (list(needs.into_iter().flatten()), self.grouped);
        let (transforms, definitions) = (self.transforms.unwrap_or_default(), &self.definitions);
        format!(
            r#"mod seed_{seed} {{
    use super::*;
    {definitions}
    mod device {{ use super::*; use wavelaunch::prelude::*; include!("device_{seed}.rs"); }}
    mod plain {{ use super::*; use wavelaunch_random_tests::plain::*; include!("plain_{seed}.rs"); }}
    const KERNEL: Kernel = Kernel {{
        seed: {seed},
        source: include_str!("device_{seed}.rs"),
        grouped: {grouped},
        transforms: &[{transforms}],
        range: &[{range}],
        params: &[{described}],
        on_device: |arguments, launcher| {{
            let [{names}] = arguments else {{ unreachable!() }};
            launcher.launch(device::random({on_device}, launcher.wide()))
        }},
        in_plain: |arguments, item| {{
            let [{names}] = arguments else {{ unreachable!() }};
            {in_plain}
        }},
    }};
    pub const ENTRY: (&Kernel, Case) =
        (&KERNEL, Case {{ name: "seed_{seed}", needs: &[{needs}], run: |device| KERNEL.check(device) }});
}}
"#
        )
    }
}
