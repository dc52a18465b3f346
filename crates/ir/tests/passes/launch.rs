//! Runs a whole launch: of a kernel item by item, or of a program on a grid.

use std::collections::BTreeMap;

use wavelaunch_ir::Schedule;
use wavelaunch_ir::analysis::{Bounds, Prover, worth_knowing};
use wavelaunch_ir::passes::{Variant, compile};
use wavelaunch_ir::records::{self, Head, Record};
use wavelaunch_ir::*;
pub use wavelaunch_tests_sketch::Array;
use wavelaunch_tests_sketch::Case;

use crate::machine::{Code, Group, Spins, World};
use crate::races::Races;

const SLOT: u32 = 77;

/// What a launch reported.
pub struct Records {
    pub fault: Option<Record>,
    pub prints: Vec<Record>,
    pub lost: u32,
    /// Its atomic updates of global memory.
    pub atomics: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub start: Vec<usize>,
    pub end: Vec<usize>,
    /// For a group kernel.
    pub group: Option<Vec<usize>>,
    pub arrays: Vec<Array>,
    pub arguments: Vec<u64>,
}

pub fn padded<T: Copy>(values: &[T], fill: T) -> [T; MAX_RANK] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(fill))
}

/// The row-major index of `number`.
fn unravel(mut number: usize, counts: &[usize]) -> Vec<usize> {
    let mut index = vec![0; counts.len()];
    for (place, count) in index.iter_mut().zip(counts).rev() {
        (*place, number) = (number % count, number / count);
    }
    index
}

/// What a kernel did.
#[derive(Default)]
pub struct Expected {
    pub arrays: Vec<Array>,
    /// The first fault of each item.
    pub faults: BTreeMap<Vec<usize>, (SiteId, Vec<u64>)>,
    pub failed: SiteSet,
    pub prints: Vec<(SiteId, Vec<u64>)>,
}

impl Launch {
    pub fn over(end: &[usize], arrays: impl Into<Vec<Array>>) -> Self {
        Self {
            start: vec![0; end.len()],
            end: end.to_vec(),
            arrays: arrays.into(),
            ..Self::default()
        }
    }

    pub fn of(case: &Case) -> Self {
        Self {
            start: case.start.clone(),
            arguments: case.arguments.clone(),
            ..Self::over(&case.end, case.arrays.clone())
        }
    }

    pub fn in_groups(self, group: &[usize]) -> Self {
        Self {
            group: Some(group.to_vec()),
            ..self
        }
    }

    pub fn prove(&self, kernel: &Kernel) -> SiteSet {
        let shapes: Vec<_> = self
            .arrays
            .iter()
            .map(|array| padded(&array.shape, 0))
            .collect();
        let bounds = Bounds {
            start: padded(&self.start, 0),
            end: padded(&self.end, 0),
            group: self.group.as_ref().map(|group| padded(group, 1)),
            shapes: &shapes,
            arguments: &self.arguments,
        };
        let mut proved = SiteSet::default();
        Prover::new(kernel, self.group.as_deref())
            .unwrap()
            .prove(&bounds, &mut proved);
        proved
    }

    /// One item a thread, with every check.
    pub fn plain(&self) -> Variant {
        let mut sides = vec![1; self.end.len()];
        sides[0] = 2;
        Variant {
            schedule: Schedule::plain(self.group.as_deref().unwrap_or(&sides)),
            constant_group: true,
            proved: SiteSet::default(),
            wide: false,
            subgroup: None,
            known: Known::default(),
            shared_bytes: 48 << 10,
        }
    }

    /// What holds of this launch and is of use to the schedule, less what `keeps` turns down.
    pub fn known(
        &self,
        kernel: &Kernel,
        schedule: &Schedule,
        mut keeps: impl FnMut() -> bool,
    ) -> Known {
        let mut known = Known::default();
        for (source, most) in worth_knowing(kernel) {
            let value = self.parameter(source, &[]);
            if schedule.specialise && value <= most && keeps() {
                known.constants.push((source, value));
            }
        }
        for (id, array) in (0..).zip(&self.arrays) {
            let is_whole =
                |count: usize| (count * array.element.size).is_multiple_of(WIDEST_ACCESS);
            let is_aligned = (0..array.shape.len() as u8 - 1).all(|axis| {
                known
                    .constant(ParamSource::Stride { array: id, axis })
                    .is_some()
                    || is_whole(array.strides[axis as usize])
            });
            if schedule.widen > 1 && is_aligned && is_whole(array.offset) && keeps() {
                known.aligned.push(id);
            }
        }
        known
    }

    /// The groups along each axis, as the launcher lays them.
    fn counts(&self, schedule: &Schedule) -> Vec<usize> {
        let rank = self.end.len();
        let count = |axis: usize| {
            let (start, end) = (self.start[axis], self.end[axis]);
            let covered = if start == end {
                0
            } else {
                end - schedule.origin(axis, start)
            };
            covered
                .div_ceil(schedule.group[axis] * schedule.items[axis] * schedule.turns(axis, rank))
        };
        (0..rank).map(count).collect()
    }

    fn parameter(&self, source: ParamSource, counts: &[usize]) -> u64 {
        match source {
            ParamSource::Input(input) => self.input(input, counts),
            ParamSource::Offset { array } => self.arrays[array as usize].offset as u64,
            ParamSource::Stride { array, axis } => {
                self.arrays[array as usize].strides[axis as usize] as u64
            }
            ParamSource::Slot => SLOT.into(),
            ParamSource::FirstGroup(_) => panic!("{source:?} depends on the dispatch"),
        }
    }

    fn input(&self, input: Input, counts: &[usize]) -> u64 {
        match input {
            Input::Argument(place) => self.arguments[place as usize],
            Input::Shape { array, axis } => self.arrays[array as usize].shape[axis as usize] as u64,
            Input::Start(axis) => self.start[axis as usize] as u64,
            Input::End(axis) => self.end[axis as usize] as u64,
            Input::GroupCount(axis) => counts[axis as usize] as u64,
            _ => panic!("{input:?} is not a parameter"),
        }
    }

    /// A faulted item of an item kernel leaves each loop with a chance of one in `patience`.
    pub fn run_kernel(&self, kernel: &Kernel, patience: u32) -> Result<Expected, Spins> {
        let sides = self.group.clone().unwrap_or(vec![1; kernel.rank]);
        let mut world = Items {
            launch: self,
            counts: self.counts(&Schedule::plain(&sides)),
            sides,
            group: Vec::new(),
            patience: (!kernel.cooperates).then_some((patience, fastrand::Rng::with_seed(1))),
            result: Expected {
                arrays: self.arrays.clone(),
                ..Expected::default()
            },
        };
        let code = Code::new(&kernel.body);
        for group in 0..world.counts.iter().product() {
            world.group = unravel(group, &world.counts);
            let threads = world.sides.iter().product();
            let element_sizes = kernel
                .shared
                .iter()
                .map(|array| array.element.size as usize)
                .collect();
            Group {
                code: &code,
                world: &mut world,
                shared: vec![Vec::new(); kernel.shared.len()],
                element_sizes,
                lanes: 1,
            }
            .run(threads)?;
        }
        Ok(world.result)
    }

    /// Where the variant leaves its group's size open, it gets 3 x 2 x 2 threads.
    pub fn run_variant(
        &self,
        kernel: &Kernel,
        variant: &Variant,
    ) -> Result<(Vec<Array>, Records), Spins> {
        let program = compile(kernel, variant).unwrap();
        validate::program(&program).unwrap();
        let order = &variant.schedule.order[..kernel.rank];
        let (mut sides, mut threads) = (
            variant.schedule.group,
            [program.threads.unwrap_or(1) as usize, 1, 1],
        );
        if !variant.constant_group {
            sides.fill(1);
            for ((&axis, threads), side) in order.iter().zip(&mut threads).zip([3, 2, 2]) {
                (sides[axis], *threads) = (side, side);
            }
        }
        let counts = self.counts(&Schedule {
            group: sides,
            ..variant.schedule
        });
        let mut grid = [1; 3];
        order
            .iter()
            .enumerate()
            .for_each(|(place, axis)| grid[place.min(2)] *= counts[*axis]);

        let records = vec![0; records::SIZE];
        let mut world = Threads {
            launch: self,
            program: &program,
            counts,
            threads,
            group: Vec::new(),
            arrays: self.arrays.clone(),
            records,
            races: Races::default(),
        };
        let code = Code::new(&program.body);
        for group in 0..grid.iter().product() {
            world.group = unravel(group, &grid);
            world.races.start_group(group, threads.iter().product());
            let shared = program
                .shared
                .iter()
                .map(|block| vec![None; block.bytes as usize])
                .collect();
            let lanes = variant.subgroup.unwrap_or(1) as usize;
            Group {
                code: &code,
                world: &mut world,
                shared,
                element_sizes: Vec::new(),
                lanes,
            }
            .run(threads.iter().product())?;
        }
        let head = Head::decode(&world.records);
        let slots = &world.records[records::HEAD_SIZE..];
        let end = (SLOT + records::slot_words(kernel)) as usize * 4;
        let mut neighbours = slots[..SLOT as usize * 4].iter().chain(&slots[end..][..64]);
        assert!(neighbours.all(|byte| *byte == 0));
        let records = Records {
            fault: records::fault(slots, SLOT, kernel.rank),
            prints: records::prints(&world.records[records::PRINTS_START..][..head.printed]),
            lost: head.lost,
            atomics: world.races.atomics,
        };
        assert_eq!(head.faulted, records.fault.is_some());
        Ok((world.arrays, records))
    }

    /// Asserts that the variant does what the kernel did, and gives its arrays.
    pub fn compare(&self, kernel: &Kernel, variant: &Variant, expected: &Expected) -> Vec<Array> {
        let (arrays, records) = self.run_variant(kernel, variant).expect("the program ends");
        match records.fault {
            Some(fault) => {
                assert_eq!(
                    Some(&(fault.site, fault.values)),
                    expected.faults.get(&fault.item),
                    "{variant:?}"
                );
            }
            None => {
                assert_eq!(expected.faults.first_key_value(), None, "{variant:?}");
                for (id, (array, expected)) in arrays.iter().zip(&expected.arrays).enumerate() {
                    if let Some(difference) = array.difference(expected, true) {
                        panic!("in array {id}, {difference}, with {variant:?}");
                    }
                }
            }
        }
        let mut prints: Vec<_> = records
            .prints
            .into_iter()
            .map(|print| (print.site, print.values))
            .collect();
        let mut expected_prints = expected.prints.clone();
        prints.sort();
        expected_prints.sort();
        if expected.faults.is_empty() || !kernel.cooperates {
            assert_eq!(prints, expected_prints, "{variant:?}");
        }
        arrays
    }
}

struct Items<'a> {
    launch: &'a Launch,
    sides: Vec<usize>,
    counts: Vec<usize>,
    group: Vec<usize>,
    patience: Option<(u32, fastrand::Rng)>,
    result: Expected,
}

impl Items<'_> {
    fn index(&self, thread: usize) -> Vec<usize> {
        let local = unravel(thread, &self.sides);
        (0..local.len())
            .map(|axis| self.launch.start[axis] + self.group[axis] * self.sides[axis] + local[axis])
            .collect()
    }

    fn has_faulted(&self, thread: usize) -> bool {
        !self.result.faults.is_empty() && self.result.faults.contains_key(&self.index(thread))
    }
}

impl World for Items<'_> {
    fn input(&self, thread: usize, ty: Scalar, op: &Op) -> Constant {
        let Op::Input(input) = *op else {
            panic!("{op:?} is in a kernel")
        };
        let bits = match input {
            Input::Index(axis) => self.index(thread)[axis as usize] as u64,
            Input::Local(axis) => unravel(thread, &self.sides)[axis as usize] as u64,
            Input::Group(axis) => self.group[axis as usize] as u64,
            Input::GroupSize(axis) => self.sides[axis as usize] as u64,
            _ => self.launch.input(input, &self.counts),
        };
        Constant::from_bits(ty, bits)
    }

    fn global(
        &mut self,
        id: u32,
        index: &[usize],
        offset: usize,
        size: usize,
        _: bool,
    ) -> &mut [u8] {
        let array = &mut self.result.arrays[id as usize];
        assert!(
            index
                .iter()
                .zip(&array.shape)
                .all(|(index, extent)| index < extent)
        );
        let element: usize = index
            .iter()
            .zip(&array.strides)
            .map(|(index, stride)| index * stride)
            .sum();
        &mut array.bytes[(array.offset + element) * array.element.size + offset * size..][..size]
    }

    fn fault(&mut self, thread: usize, site: SiteId, details: Vec<u64>) {
        self.result.failed.insert(site);
        self.result
            .faults
            .entry(self.index(thread))
            .or_insert((site, details));
    }

    fn print(&mut self, thread: usize, site: SiteId, values: Vec<u64>) {
        if !self.has_faulted(thread) {
            self.result.prints.push((site, values));
        }
    }

    fn gives_up(&mut self, thread: usize) -> bool {
        self.has_faulted(thread)
            && self
                .patience
                .as_mut()
                .is_some_and(|(patience, rng)| rng.u32(..*patience) == 0)
    }
}

struct Threads<'a> {
    launch: &'a Launch,
    program: &'a Program,
    counts: Vec<usize>,
    threads: [usize; 3],
    group: Vec<usize>,
    arrays: Vec<Array>,
    records: Vec<u8>,
    races: Races,
}

impl World for Threads<'_> {
    fn step(&mut self, thread: usize, stmt: &Stmt) {
        self.races.step(thread, stmt);
    }

    fn input(&self, thread: usize, ty: Scalar, op: &Op) -> Constant {
        let [x, y, _] = self.threads;
        // The grid is taken as dispatches of two groups along each dimension.
        let number = match *op {
            Op::Thread(ThreadInput::Local(dimension)) => {
                [thread % x, thread / x % y, thread / x / y][dimension as usize]
            }
            Op::Thread(ThreadInput::GroupSize(dimension)) => self.threads[dimension as usize],
            Op::Thread(ThreadInput::Group(dimension)) => self.group[dimension as usize] % 2,
            Op::Param(id) => match self.program.params[id as usize].source {
                ParamSource::FirstGroup(dimension) => self.group[dimension as usize] / 2 * 2,
                source => self.launch.parameter(source, &self.counts) as usize,
            },
            _ => panic!("{op:?} is in a program"),
        };
        Constant::from_bits(ty, number as u64)
    }

    fn global(
        &mut self,
        id: u32,
        _: &[usize],
        offset: usize,
        size: usize,
        writes: bool,
    ) -> &mut [u8] {
        let buffer = &self.program.buffers[id as usize];
        assert!(buffer.writable || !writes);
        let BufferSource::Array(id) = buffer.source else {
            return &mut self.records[offset * size..][..size];
        };
        let array = &mut self.arrays[id as usize];
        for byte in [offset * size, (offset + 1) * size - 1] {
            assert!(
                array.index_of(byte).is_some(),
                "an access outside the view of array {id}"
            );
        }
        if buffer.writable {
            let least = array.element.fields.iter().map(|(ty, _)| ty.size()).min();
            for byte in (offset * size..)
                .take(size)
                .step_by(least.unwrap() as usize)
            {
                self.races.touch(id, byte, writes);
            }
        }
        &mut array.bytes[offset * size..][..size]
    }

    fn fault(&mut self, _: usize, _: SiteId, _: Vec<u64>) {
        unreachable!()
    }

    fn print(&mut self, _: usize, _: SiteId, _: Vec<u64>) {
        unreachable!()
    }

    fn gives_up(&mut self, _: usize) -> bool {
        false
    }
}
