//! Makes race-free kernels of the shapes that the transforms work on, and near misses of them.
//!
//! Each item's index and each loop's counter runs along a *dimension*, and an array's axes are
//! declared in terms of those, as in Einstein's notation. So `a[i, k]` can be read again in any loop
//! along `k`'s dimension, that loop can take its end from `a`'s shape, and `a` is just large enough.
//! Every array that is stored to has an axis for each of the item's indices, so no items race.

mod accesses;
mod arrays;
mod atomics;
mod axes;
mod data;
mod folds;
mod loops;
mod statements;
mod values;

use std::fmt;

use fastrand::Rng;
use wavelaunch_ir::Scalar::*;
use wavelaunch_ir::{Block, Input, Kernel, Loop, Memory, Op, Scalar, Stmt, Value, Var};

use crate::sketch::item_kernel;
use crate::{Array, Scale, Transform};
use arrays::Declared;

/// What a kernel is mostly made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Theme {
    /// Loops along rows and columns, one after another.
    Rows,
    /// Loops whose loads several items share, as in a matrix product.
    Product,
    /// Loops over a window, as in a convolution.
    Window,
    /// Loops whose bounds differ from item to item.
    Ragged,
    /// Loads of an item's neighbours.
    Stencil,
    /// Transposed, interleaved and struct accesses.
    Strided,
    /// Atomic updates.
    Atomics,
    /// All of those.
    Mixed,
}

impl Theme {
    /// Seeds take these in turn. There is a prime number of them, so that any shard has each.
    const TURNS: [Self; 11] = [
        Self::Rows,
        Self::Product,
        Self::Window,
        Self::Ragged,
        Self::Stencil,
        Self::Strided,
        Self::Atomics,
        Self::Mixed,
        Self::Rows,
        Self::Strided,
        Self::Atomics,
    ];

    /// A transform that is likely to change such a kernel, and others by chance.
    pub fn transforms(self, rng: &mut Rng) -> Vec<Transform> {
        use Transform::*;
        let likely: &[_] = match self {
            Self::Rows | Self::Ragged => &[Stage, Spread],
            Self::Product | Self::Window => &[Stage, Stage, Specialise, Spread],
            Self::Stencil | Self::Strided => &[Stage, Widen],
            Self::Atomics => &[Combine],
            Self::Mixed => &Transform::ALL,
        };
        likely[rng.usize(..likely.len())].with_others(rng)
    }
}

/// A kernel, with a launch for it.
#[allow(missing_docs)]
pub struct Case {
    pub theme: Theme,
    pub kernel: Kernel,
    pub start: Vec<usize>,
    pub end: Vec<usize>,
    pub arrays: Vec<Array>,
    pub arguments: Vec<u64>,
}

impl Case {
    /// The case of a seed.
    pub fn new(seed: u64, scale: Scale) -> Self {
        let theme = Theme::TURNS[seed as usize % Theme::TURNS.len()];
        let mut writer = Writer::new(Rng::with_seed(seed), theme, scale);
        let (start, end) = writer.range();
        let mut kernel = item_kernel(end.len(), |s| {
            for (axis, (&least, &len)) in start.iter().zip(&end).enumerate() {
                let square = writer.dimensions.iter().position(|other| other.len == len);
                let dimension = square.unwrap_or_else(|| writer.dimension(len, false));
                writer.counters.push(Counter {
                    dimension,
                    value: s.input(Input::Index(axis as u8)),
                    least,
                });
            }
            writer.body(s);
        });
        let mut inputs = Vec::new();
        take_inputs(&mut kernel.body.block, &mut inputs);
        kernel.body.block.splice(..0, inputs);
        kernel.exact = writer.chance(50);
        kernel.name = format!("seed_{seed}");
        Self {
            theme,
            kernel,
            start,
            end,
            arrays: writer.data(),
            arguments: writer.arguments,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (theme, start, end) = (self.theme, &self.start, &self.end);
        let arguments = &self.arguments;
        writeln!(f, "{theme:?} over {start:?}..{end:?}, with {arguments:?}")?;
        for (id, array) in self.arrays.iter().enumerate() {
            let (shape, strides, offset) = (&array.shape, &array.strides, array.offset);
            writeln!(
                f,
                "g{id}: shape {shape:?}, strides {strides:?}, offset {offset}"
            )?;
        }
        write!(f, "{}", self.kernel)
    }
}

/// Takes out the reads of shapes and arguments, which lowering puts first.
fn take_inputs(block: &mut Block, inputs: &mut Block) {
    inputs.extend(block.extract_if(.., |stmt| {
        matches!(
            stmt,
            Stmt::Let(_, Op::Input(Input::Shape { .. } | Input::Argument(_)))
        )
    }));
    for stmt in block {
        match stmt {
            Stmt::If {
                then, otherwise, ..
            } => {
                take_inputs(then, inputs);
                take_inputs(otherwise, inputs);
            }
            Stmt::Loop(Loop { body, .. }) | Stmt::Block { body, .. } => take_inputs(body, inputs),
            _ => {}
        }
    }
}

#[derive(Clone, Copy)]
struct Dimension {
    len: usize,
    /// Whether its one loop takes its bounds from an array, and so may pass `len`.
    is_sparse: bool,
}

/// An item's index or a loop's counter, as a `Usize`.
#[derive(Clone, Copy)]
struct Counter {
    dimension: usize,
    value: Value,
    least: usize,
}

struct Writer {
    rng: Rng,
    theme: Theme,
    scale: Scale,
    rank: usize,
    /// The chance in 100 of each oddity that may keep a transform away. It is often 0.
    noise: u32,
    /// What the kernel computes in.
    ty: Scalar,
    dimensions: Vec<Dimension>,
    arrays: Vec<Declared>,
    arguments: Vec<u64>,
    /// The item's indices, and then the counters of the loops around, the innermost last.
    counters: Vec<Counter>,
    /// The results that are in scope.
    values: Vec<Value>,
    /// Those of the innermost block that nothing has used yet.
    unused: Vec<Value>,
    /// The accumulators of the loops around.
    running: Vec<Var>,
    /// Private arrays that are in scope and filled, with their lengths.
    privates: Vec<(Memory, usize)>,
}

impl Writer {
    fn new(mut rng: Rng, theme: Theme, mut scale: Scale) -> Self {
        if rng.u8(..5) == 0 {
            (scale.items, scale.rounds) = (scale.items / 4, scale.rounds * 4);
        }
        let types = [
            F32, F32, F32, F32, F32, F32, F64, F64, U32, I32, I64, U8, I16,
        ];
        Self {
            noise: [0, 0, 6, 15][rng.usize(..4)],
            ty: types[rng.usize(..types.len())],
            rng,
            theme,
            scale,
            rank: 0,
            dimensions: Vec::new(),
            arrays: Vec::new(),
            arguments: Vec::new(),
            counters: Vec::new(),
            values: Vec::new(),
            unused: Vec::new(),
            running: Vec::new(),
            privates: Vec::new(),
        }
    }

    fn range(&mut self) -> (Vec<usize>, Vec<usize>) {
        self.rank = self.pick(match self.theme {
            Theme::Rows | Theme::Ragged => &[1, 1, 1, 1, 2],
            Theme::Atomics => &[1, 1, 1, 2, 2],
            Theme::Product => &[2, 2, 2, 3],
            _ => &[1, 1, 2, 2, 2, 3],
        });
        let most = (self.scale.items as f64).powf(1.0 / self.rank as f64) as usize + self.rank;
        let (mut start, mut end) = (Vec::new(), Vec::new());
        for axis in 0..self.rank {
            let is_inset = self.chance(if self.theme == Theme::Stencil { 70 } else { 20 });
            let mut first = if is_inset { self.rng.usize(1..=5) } else { 0 };
            let mut last = first + self.length(1, most);
            if axis > 0 && self.chance(25) {
                (first, last) = (start[0], end[0]);
            }
            start.push(first);
            end.push(last);
        }
        (start, end)
    }

    /// Mostly in the upper half, and often a multiple of four.
    fn length(&mut self, least: usize, most: usize) -> usize {
        let len = self
            .rng
            .usize(least..=most)
            .max(self.rng.usize(least..=most));
        if len > 4 && self.chance(25) {
            len & !3
        } else {
            len
        }
    }

    fn dimension(&mut self, len: usize, is_sparse: bool) -> usize {
        self.dimensions.push(Dimension { len, is_sparse });
        self.dimensions.len() - 1
    }

    fn len(&self, dimension: usize) -> usize {
        self.dimensions[dimension].len
    }

    /// The counters of the loops around.
    fn loops(&self) -> &[Counter] {
        &self.counters[self.rank..]
    }

    /// The most times that an item gets here.
    fn rounds(&self) -> usize {
        let lens = self.loops().iter().map(|it| self.len(it.dimension).max(1));
        lens.product()
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn is_odd(&mut self) -> bool {
        self.chance(self.noise)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// The theme of the next array or statement.
    fn mood(&mut self) -> Theme {
        match self.theme == Theme::Mixed || self.is_odd() {
            true => self.pick(&Theme::TURNS[..7]),
            false => self.theme,
        }
    }
}
