//! Collects steps. A pure one is written once, and before every loop in which its operands do not
//! change. The loop over batches counts too: what leaves that one is the *prologue*, which a thread
//! runs once for a launch.

use std::collections::HashMap;

use smallvec::SmallVec;

use crate::step::{Kind, Mark, Reg, Source, Step};

/// How a register holds its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Scalar,
    /// One block of numbers of this size, which stands for every block.
    Splat(u8),
    /// A number of this size for each lane.
    Vector(u8),
}

#[derive(Clone, Copy)]
pub(super) struct Register {
    pub form: Form,
    /// Whether several steps may set it.
    pub is_variable: bool,
    /// The scope that sets it, where 0 is the prologue.
    depth: usize,
    constant: Option<u64>,
}

type Key = (Kind, Form, SmallVec<[Reg; 4]>);

#[derive(Default)]
struct Scope {
    steps: Vec<Step>,
    known: HashMap<Key, Reg>,
    /// How many loops are around it, its own included.
    loops: usize,
}

pub(super) struct Code {
    pub registers: Vec<Register>,
    scopes: Vec<Scope>,
    marks: Mark,
}

impl Code {
    /// Starts in the scope of a batch.
    pub fn new() -> Self {
        let mut code = Self {
            registers: Vec::new(),
            scopes: vec![Scope::default()],
            marks: 0,
        };
        code.open(true);
        code
    }

    /// The prologue and the steps of a batch.
    pub fn finish(&mut self) -> [Vec<Step>; 2] {
        let batch = self.close();
        [self.close(), batch]
    }

    pub fn open(&mut self, is_loop: bool) {
        let loops = self.loops() + usize::from(is_loop);
        self.scopes.push(Scope {
            loops,
            ..Scope::default()
        });
    }

    /// The steps of the innermost scope, for the caller to [`append`](Self::append).
    pub fn close(&mut self) -> Vec<Step> {
        self.scopes.pop().expect("a scope is open").steps
    }

    pub fn append(&mut self, steps: impl IntoIterator<Item = Step>) {
        let depth = self.scopes.len() - 1;
        self.scopes[depth].steps.extend(steps);
    }

    pub fn push(&mut self, step: Step) {
        self.append([step]);
    }

    pub fn mark(&mut self) -> Mark {
        self.marks += 1;
        self.marks - 1
    }

    pub fn place(&mut self, mark: Mark) {
        self.push(Step::new(Kind::Mark(mark), None, &[]));
    }

    /// A register that is set in the innermost scope.
    pub fn register(&mut self, form: Form, is_variable: bool) -> Reg {
        self.registers.push(Register {
            form,
            is_variable,
            depth: self.scopes.len() - 1,
            constant: None,
        });
        self.registers.len() as Reg - 1
    }

    /// Writes a step that must run just here.
    pub fn here(&mut self, kind: Kind, form: Form, operands: &[Reg]) -> Reg {
        let result = self.register(form, false);
        self.push(Step::new(kind, Some(result), operands));
        result
    }

    /// Writes a step whose result depends on its operands alone.
    pub fn pure(&mut self, kind: Kind, form: Form, operands: &[Reg]) -> Reg {
        let key = (kind, form, SmallVec::from_slice(operands));
        let of_batch = matches!(kind, Kind::Input(source) if source.is_of_batch());
        let depths = operands.iter().map(|reg| self[*reg].depth);
        let earliest = depths.max().unwrap_or(of_batch.into());
        let known = (self.scopes[earliest..].iter()).find_map(|scope| scope.known.get(&key));
        if let Some(result) = known {
            return *result;
        }
        // It leaves a branch only to leave a loop.
        let loops = self.scopes[earliest].loops;
        let depth = self.scopes.partition_point(|scope| scope.loops <= loops) - 1;
        let result = self.register(form, false);
        self.registers[result as usize].depth = depth;
        let scope = &mut self.scopes[depth];
        scope.steps.push(Step::new(kind, Some(result), operands));
        scope.known.insert(key, result);
        result
    }

    pub fn constant(&mut self, bits: u64) -> Reg {
        let reg = self.pure(Kind::Constant(bits), Form::Scalar, &[]);
        self.registers[reg as usize].constant = Some(bits);
        reg
    }

    pub fn input(&mut self, source: Source) -> Reg {
        let form = match source {
            Source::Lane => Form::Vector(4),
            _ => Form::Scalar,
        };
        self.pure(Kind::Input(source), form, &[])
    }

    pub fn as_constant(&self, reg: Reg) -> Option<u64> {
        self[reg].constant
    }

    /// Whether it is set before the innermost loop.
    pub fn is_invariant(&self, reg: Reg) -> bool {
        self.scopes[self[reg].depth].loops < self.loops()
    }

    /// Whether it is the same in every batch.
    pub fn is_fixed(&self, reg: Reg) -> bool {
        self[reg].depth == 0
    }

    fn loops(&self) -> usize {
        self.scopes.last().map_or(0, |scope| scope.loops)
    }
}

impl std::ops::Index<Reg> for Code {
    type Output = Register;

    fn index(&self, reg: Reg) -> &Register {
        &self.registers[reg as usize]
    }
}
