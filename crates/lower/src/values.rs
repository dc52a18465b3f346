//! Kernels that return a value. Each becomes an ordinary kernel, whose items are *lanes*: a lane runs
//! some of the user's items, combines their values, and stores the total at its own index.
//!
//! ```text
//! let mut total = op.identity();
//! for round in 0..rounds {
//!     total = op.combine(total, kernel(lane + round * lanes));
//! }
//! totals[lane] = total;
//! ```
//!
//! Every schedule keeps the order of a lane's loop, so the launcher is free to choose among them. All
//! lanes have the same rounds, without which a group could not work on them together.

use wavelaunch_ir::BinaryOp::{Add, Div, Mul, Sub};
use wavelaunch_ir::{Collective, CompareOp, Error, Input, Kernel, MAX_RANK, Scalar, Value};

use crate::tree::{Storage, Tree};
use crate::{Flow, Frame, Instance, Lowering, Overflow, Param, Source, Type, UserItem, lower_with};

/// Which items a lane runs along one axis of the range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Walk {
    /// The one at its own index.
    #[default]
    One,
    /// All of them. The axis has one lane.
    All,
    /// A run of `rounds` neighbours. The first run begins `skip` items into the range.
    Run,
    /// Those that lie as far apart as there are lanes: `rounds` of them, and one more if there is one.
    Interleaved,
}

/// How the items are dealt to the lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fold {
    /// By axis. At most one is a run or interleaved.
    pub walks: [Walk; MAX_RANK],
    /// Whether the range's start, or `skip`, may be other than 0.
    pub is_offset: bool,
    /// Whether an index along a walked axis, or one a round past its end, may need more than 32 bits.
    pub is_wide: bool,
    /// Whether items have long loops of their own. A test at each round of an interleaved axis then
    /// costs nothing, and saves writing their code twice.
    pub is_heavy: bool,
    /// Whether the kernel has a `loop` or a `while`.
    pub has_open_loops: bool,
    /// Whether each group adds up its lanes' totals, and stores that at its own index. The operator
    /// must then be addition, and the launch must fix the group's size.
    pub adds_in_groups: bool,
}

/// What combines two totals.
pub struct Operator {
    /// The type of its own fields.
    pub fields: Type,
    /// Takes a reference to those.
    pub identity: Instance,
    /// Takes that, and then the earlier total and the later.
    pub combine: Instance,
}

/// Lowers a kernel that returns a value, which is cast if it and `total` are different numbers. With
/// no operator, each lane must run one item.
///
/// After the source's own parameters come the array of totals, and with an operator, its fields,
/// `rounds`, `skip`, and the start and end of each axis on which a lane has more than [`Walk::One`].
/// The range of lanes starts at 0 along those axes, and is the user's along the others.
pub fn lower_values(
    source: &Source,
    tuned: &[i64],
    (total, operator): (&Type, Option<&Operator>),
    fold: &Fold,
    overflow: Overflow,
) -> Result<Kernel, Error> {
    let totals = Param::Array {
        element: total.clone(),
        rank: source.rank,
        writable: true,
    };
    let kernel = lower_with(source, tuned, overflow, |lowering, arguments| {
        // What goes wrong outside the user's code is put down to the kernel's first line.
        lowering.frames.push(Frame::of(&source.instance, false));
        let totals = lowering.param("its values", &totals, tuned);
        let totals = lowering.array(&totals)?;
        let lanes = Lanes {
            source,
            arguments,
            total,
            fold,
        };
        if let Some(operator) = operator.filter(|_| fold.adds_in_groups) {
            let (group, local) = (lowering.axes(Input::Group), lowering.axes(Input::Local));
            let sum = lanes.group_total(lowering, operator)?;
            let ones = vec![Value::usize(1); local.len()];
            let is_first = lowering.is_inside(&local, &ones);
            let element = Storage::Element(totals.at(group));
            return lowering.when(is_first, |lowering| lowering.write(&element, &sum, false));
        }
        let index = match fold.is_offset {
            true => lowering.past_start(Input::Index),
            false => lowering.axes(Input::Index),
        };
        let value = match operator {
            Some(operator) => lanes.total(lowering, operator)?,
            None => lanes.value(lowering)?,
        };
        // The host gives the array the shape of the range, so this needs no check.
        lowering.write(&Storage::Element(totals.at(index)), &value, false)
    })?;
    Ok(Kernel {
        sees_group: fold.adds_in_groups,
        cooperates: fold.adds_in_groups,
        ..kernel
    })
}

struct Lanes<'a> {
    source: &'a Source,
    arguments: Vec<Tree>,
    total: &'a Type,
    fold: &'a Fold,
}

/// Writes code for the current item.
type Visit<'v, 'a> = &'v dyn Fn(&mut Lowering<'a>) -> Flow<()>;

impl<'a> Lanes<'a> {
    /// Runs the current item.
    fn value(&self, lowering: &mut Lowering<'a>) -> Flow<Tree> {
        let value = lowering.inline(&self.source.instance, self.arguments.clone(), false)?;
        Ok(match (value, self.total) {
            (Tree::Scalar(value), Type::Scalar(ty)) => lowering.code.cast(value, *ty).into(),
            (value, _) => value,
        })
    }

    fn total(&self, lowering: &mut Lowering<'a>, operator: &'a Operator) -> Flow<Tree> {
        let fields = Tree::of_type(&operator.fields, &mut |scalar| lowering.argument(scalar));
        let fields = Tree::reference(Storage::Fixed(fields).into(), false);
        let (rounds, skip) = (self.size(lowering), self.offset(lowering));
        let (lane, lanes) = (lowering.axes(Input::Index), lowering.axes(Input::End));
        let mut item = UserItem {
            index: lane.clone(),
            start: lowering.axes(Input::Start),
            end: lanes.clone(),
        };
        let mut loops = Vec::new();
        for (axis, &walk) in self.fold.walks.iter().enumerate() {
            if walk == Walk::One {
                continue;
            }
            let (start, end) = (self.offset(lowering), self.size(lowering));
            (item.start[axis], item.end[axis]) = (start, end);
            loops.push(Axis {
                axis,
                walk,
                bounds: [start, end],
                lane: lane[axis],
                lanes: lanes[axis],
                rounds,
                skip,
            });
        }
        // An interleaved axis takes what is left of a lane's share, so it may have few rounds.
        loops.sort_by_key(|it| it.walk != Walk::Interleaved);
        lowering.item = Some(item);

        let identity = lowering.inline(&operator.identity, vec![fields.clone()], false)?;
        let total = lowering.hold(identity, true)?.storage;
        let add = |lowering: &mut Lowering<'a>| {
            if self.fold.has_open_loops {
                lowering.name_item();
            }
            let value = self.value(lowering)?;
            let value = value.map(&mut |scalar| lowering.rounded(scalar));
            let given = vec![fields.clone(), lowering.read(&total)?, value];
            let sum = lowering.inline(&operator.combine, given, false)?;
            lowering.write(&total, &sum, false)
        };
        self.nest(lowering, &loops, &add)?;
        lowering.read(&total)
    }

    /// The sum of the totals of a group's lanes. Those past the range give zero.
    fn group_total(&self, lowering: &mut Lowering<'a>, operator: &'a Operator) -> Flow<Tree> {
        let zero = Tree::of_type(self.total, &mut Value::zero);
        let own = lowering.hold(zero, true)?.storage;
        let is_lane = lowering.in_range();
        lowering.when(is_lane, |lowering| {
            let total = self.total(lowering, operator)?;
            lowering.write(&own, &total, false)
        })?;
        let own = lowering.read(&own)?;
        lowering.collective(Collective::Reduce(Add), &own)
    }

    /// Adds an argument that is an index or a count.
    fn size(&self, lowering: &mut Lowering<'a>) -> Value {
        let size = lowering.argument(Scalar::Usize);
        self.sized(lowering, size)
    }

    /// Likewise, for one that is 0 unless the fold is offset.
    fn offset(&self, lowering: &mut Lowering<'a>) -> Value {
        let offset = self.size(lowering);
        if self.fold.is_offset {
            offset
        } else {
            Value::usize(0)
        }
    }

    /// The same index or count, in a form that shows if it fits in 32 bits, as that saves registers.
    fn sized(&self, lowering: &mut Lowering<'a>, value: Value) -> Value {
        if self.fold.is_wide {
            return value;
        }
        let small = lowering.code.cast(value, Scalar::U32);
        lowering.code.cast(small, Scalar::Usize)
    }

    /// Writes the loops, the first outermost, around `visit`.
    fn nest(&self, lowering: &mut Lowering<'a>, loops: &[Axis], visit: Visit<'_, 'a>) -> Flow<()> {
        let Some((it, inner)) = loops.split_first() else {
            return visit(lowering);
        };
        let ([start, end], zero) = (it.bounds, Value::usize(0));
        let at = |lowering: &mut Lowering<'a>, index: Value| {
            if let Some(item) = &mut lowering.item {
                item.index[it.axis] = index;
            }
            self.nest(lowering, inner, visit)
        };
        let extent = lowering.code.binary(Sub, end, start);
        let extent = self.sized(lowering, extent);
        let (pitch, step) = match it.walk {
            Walk::One | Walk::All => return lowering.for_range(start, end, at),
            Walk::Run => (it.rounds, Value::usize(1)),
            Walk::Interleaved => (Value::usize(1), it.lanes),
        };
        let first = lowering.plus_product(it.skip, it.lane, pitch);
        let round = |lowering: &mut Lowering<'a>, round: Value, may_be_past: bool| {
            // Counted from the start, it cannot wrap.
            let distance = lowering.plus_product(first, round, step);
            let distance = self.sized(lowering, distance);
            let visit = |lowering: &mut Lowering<'a>| {
                let index = lowering.code.binary(Add, start, distance);
                let index = self.sized(lowering, index);
                at(lowering, index)
            };
            if !may_be_past {
                return visit(lowering);
            }
            let is_inside = lowering.code.compare(CompareOp::Lt, distance, extent);
            lowering.when(is_inside, visit)
        };
        match it.walk {
            Walk::Interleaved if self.fold.is_heavy => {
                let rounds = lowering.code.binary(Add, it.rounds, Value::usize(1));
                lowering.for_range(zero, rounds, |lowering, k| round(lowering, k, true))
            }
            Walk::Interleaved => {
                // The argument could become a constant. Each round would then be written out, which
                // takes long to compile and many registers, and gains nothing.
                let rounds = lowering.code.binary(Div, extent, it.lanes);
                lowering.for_range(zero, rounds, |lowering, k| round(lowering, k, false))?;
                round(lowering, rounds, true)
            }
            _ => lowering.for_range(zero, it.rounds, |lowering, k| round(lowering, k, false)),
        }
    }
}

/// An axis along which a lane loops.
struct Axis {
    axis: usize,
    walk: Walk,
    /// The user's range.
    bounds: [Value; 2],
    lane: Value,
    lanes: Value,
    rounds: Value,
    skip: Value,
}

impl Lowering<'_> {
    /// Makes a check that cannot fail. The checks that the passes add to loops take their item from it.
    fn name_item(&mut self) {
        let is_inside = self.in_range();
        self.require(
            is_inside,
            "a bug in Wavelaunch: it ran an item outside the range",
        );
    }

    /// `from + count * step`.
    fn plus_product(&mut self, from: Value, count: Value, step: Value) -> Value {
        let distance = self.code.binary(Mul, count, step);
        self.code.binary(Add, from, distance)
    }

    /// Writes a loop over `start..end`.
    fn for_range(
        &mut self,
        start: Value,
        end: Value,
        round: impl FnOnce(&mut Self, Value) -> Flow<()>,
    ) -> Flow<()> {
        let label = self.code.label();
        self.counted_loop(label, start, end, round)
    }

    /// The same number, which no later addition can fuse with the product that it came from. A sum
    /// then has the same bits as that of an array of the values.
    fn rounded(&mut self, value: Value) -> Value {
        if !value.ty().is_float() {
            return value;
        }
        let bits = self.code.bitcast(value, value.ty().unsigned());
        self.code.bitcast(bits, value.ty())
    }
}
