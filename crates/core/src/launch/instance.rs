//! A kernel made ready for one piece of hardware: its tuned values, its IR and its planner.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

use once_cell::sync::OnceCell;
use smallvec::SmallVec;
use wavelaunch_backend::{Engine, Hardware};
use wavelaunch_ir::Kernel;
use wavelaunch_ir::analysis::{self, Follower};
use wavelaunch_launcher::{Fixed, Map, Planner};
use wavelaunch_lower::{Fold, Operator, Overflow, Param, Source, Type, lower, lower_values};

use crate::cpu::chunk::Chunk;
use crate::host::range::padded;
use crate::lang::number::Primitive;
use crate::lang::value::Words;
use crate::{Axes, Error, IntoShape, Result};

/// What `#[kernel]` makes of a function, for one choice of its generic parameters.
pub struct Definition {
    pub source: Source,
    pub tunes: Vec<Tune>,
    /// The options for some tuned values, or `None` if those fail `require`.
    pub options: fn(&[i64]) -> Option<Options>,
    /// The text of `require`.
    pub requirement: &'static str,
    /// Runs some of a launch on the CPU. The chunk must hold this kernel's arguments.
    pub run: unsafe fn(&Chunk<'_>),
    /// Whether `WAVELAUNCH_TUNING=search` applies to it.
    pub is_searched: bool,
}

/// Makes a definition. Its address stands for the kernel: if two such functions are merged by the
/// linker they define the same thing, and if one is duplicated it is only compiled twice.
pub(crate) type Define = fn() -> Definition;

/// A `#[tune]` parameter.
pub struct Tune {
    pub name: &'static str,
    pub values: Vec<i64>,
}

impl Tune {
    pub fn new<T: Tunable>(name: &'static str, values: &[T]) -> Self {
        Self {
            name,
            values: values.iter().map(|value| value.to_tuned()).collect(),
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "a `#[tune]` parameter is an integer or a `bool`, not a `{Self}`"
)]
pub trait Tunable: Primitive {
    fn to_tuned(self) -> i64;

    #[inline(always)]
    fn from_tuned(value: i64) -> Self {
        Self::read(&mut Words::new(&[value as u64]))
    }
}

macro_rules! tunable {
    ($($ty:ty)*) => {$(
        impl Tunable for $ty {
            fn to_tuned(self) -> i64 {
                self as i64
            }
        }
    )*};
}

tunable!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

pub fn tuned_param<T: Tunable>(index: usize) -> Param {
    Param::Tuned(index, T::SCALAR)
}

/// A kernel's options, evaluated.
#[derive(Clone, Copy)]
pub struct Options {
    pub group_size: Option<Axes>,
    pub per_item: Option<Axes>,
}

pub fn option_shape<const N: usize>(shape: impl IntoShape<N>) -> Option<Axes> {
    Some(padded(shape.extents()))
}

/// The tuned parameters that the caller has set: their indices, in order, and values.
pub(crate) type Pins = SmallVec<[(usize, i64); 8]>;

pub struct Instance {
    source: &'static Source,
    pub kernel: Arc<Kernel>,
    pub planner: Planner,
    pub tuned: Vec<i64>,
    pub options: Options,
    /// The group size in its options, as a request has it.
    declared: Fixed,
    pub run: unsafe fn(&Chunk<'_>),
    /// Whether it is tuned at its first launch of each size.
    #[cfg(feature = "tune")]
    pub(crate) is_searched: bool,
    followers: OnceCell<Vec<Vec<Follower>>>,
    /// For a kernel that returns a value, by the address of what describes the totals.
    lanes: Map<(usize, Fold), Arc<OnceCell<Arc<Lanes>>>>,
}

/// The type of a kernel's totals, and what combines them if anything does.
pub(crate) type Totals = fn() -> (Type, Option<Operator>);

/// What a GPU, or lockstep on the CPU, runs for a kernel that returns a value. See [`lower_values`].
pub(crate) struct Lanes {
    pub kernel: Arc<Kernel>,
    pub planner: Planner,
}

/// Entries are as few as a program's kernels and devices, so they are never freed.
type Registry<K, V> = LazyLock<Map<K, &'static OnceCell<V>>>;

static DEFINITIONS: Registry<usize, Definition> = LazyLock::new(Map::default);
static INSTANCES: Registry<(usize, usize, Pins), Instance> = LazyLock::new(Map::default);

fn cell<K: Eq + std::hash::Hash, V>(registry: &Registry<K, V>, key: K) -> &'static OnceCell<V> {
    registry.get_or_make(key, usize::MAX, || Box::leak(Box::default()))
}

fn overflow_on(hardware: &dyn Hardware) -> Overflow {
    match hardware.engine() {
        Engine::Native(runner) if runner.checks() => Overflow::Faults,
        _ => Overflow::Wraps,
    }
}

impl Definition {
    pub(crate) fn of(define: Define) -> &'static Self {
        cell(&DEFINITIONS, define as usize).get_or_init(define)
    }

    pub fn name(&self) -> &'static str {
        self.source.instance.function.name
    }

    /// The index of a tuned parameter, and its value, which must be one of those listed.
    pub(crate) fn pin(&self, name: &str, value: Option<i64>) -> Result<(usize, i64)> {
        let Some(index) = self.tunes.iter().position(|tune| tune.name == name) else {
            let names: Vec<_> = self.tunes.iter().map(|tune| tune.name).collect();
            return Err(Error::invalid(format!(
                "it has no `#[tune]` parameter {name:?}; it has {names:?}"
            )));
        };
        let values = &self.tunes[index].values;
        match value {
            Some(value) if values.contains(&value) => Ok((index, value)),
            _ => {
                let value = value.map_or("that".to_owned(), |value| value.to_string());
                Err(Error::invalid(format!(
                    "`{name}` can be one of {values:?}, not {value}"
                )))
            }
        }
    }

    /// Every combination of tuned values that agrees with `pins`, the last parameter fastest.
    fn combinations<'a>(&'a self, pins: &'a Pins) -> impl Iterator<Item = Vec<i64>> + 'a {
        let choices = move |index: usize| match pins.iter().find(|pin| pin.0 == index) {
            Some((_, value)) => std::slice::from_ref(value),
            None => &self.tunes[index].values[..],
        };
        let count = (0..self.tunes.len()).fold(1usize, |all, index| {
            all.saturating_mul(choices(index).len())
        });
        (0..count).map(move |mut number| {
            let mut values = vec![0; self.tunes.len()];
            for index in (0..values.len()).rev() {
                let choices = choices(index);
                (values[index], number) = (choices[number % choices.len()], number / choices.len());
            }
            values
        })
    }

    /// The first combination that the hardware can run, or why the first of all cannot.
    pub(crate) fn instantiate(
        &'static self,
        hardware: &Arc<dyn Hardware>,
        pins: &Pins,
    ) -> Result<Instance> {
        let mut refusal = None;
        for tuned in self.combinations(pins) {
            let Some(options) = (self.options)(&tuned) else {
                continue;
            };
            let kernel = lower(&self.source, &tuned, overflow_on(&**hardware))
                .map_err(|error| Error::launcher(error.into()))?;
            let kernel = Arc::new(kernel);
            let planner =
                Planner::new(kernel.clone(), hardware.clone()).map_err(Error::launcher)?;
            // With nothing to choose, the launch itself says what does not fit.
            let fits = if self.tunes.is_empty() {
                Ok(())
            } else {
                planner.fits(options.group_size)
            };
            match fits {
                Ok(()) => {
                    return Ok(Instance {
                        source: &self.source,
                        kernel,
                        planner,
                        tuned,
                        options,
                        declared: options.group_size.map_or(Fixed::Nothing, Fixed::Group),
                        run: self.run,
                        #[cfg(feature = "tune")]
                        is_searched: self.is_searched && wavelaunch_launcher::Tuning::searches(),
                        followers: OnceCell::new(),
                        lanes: Map::default(),
                    });
                }
                // Passing trouble must not change the default for good.
                Err(error) if error.may_pass() => return Err(Error::launcher(error)),
                Err(error) => drop(refusal.get_or_insert(Error::launcher(error))),
            }
        }
        Err(refusal.unwrap_or_else(|| {
            let set = pins
                .iter()
                .map(|(index, value)| format!(" with {} = {value}", self.tunes[*index].name));
            let set: String = set.collect();
            Error::invalid(format!(
                "no combination of its tuned values{set} meets `require = {}`",
                self.requirement
            ))
        }))
    }
}

impl Instance {
    /// What is fixed of a launch, given what the caller has fixed and the kernel's own group size.
    #[inline]
    pub(crate) fn fixed<'a>(&'a self, given: &'a Fixed) -> Result<&'a Fixed> {
        match (&self.declared, given) {
            (Fixed::Nothing, _) => Ok(given),
            (declared, Fixed::Nothing) => Ok(declared),
            (declared, _) if declared.group() == given.group() => Ok(given),
            (declared, _) => {
                let [declared, given] =
                    [declared, given].map(|one| one.group().unwrap_or_default());
                Err(Error::invalid(format!(
                    "it declares a group size of {:?}, so it cannot run with {:?}; leave out `.group_size(..)`",
                    &declared[..self.kernel.rank],
                    &given[..self.kernel.rank]
                )))
            }
        }
    }

    /// A digest of its code, tuned values and options. Saved winners hold it, so it must stay the
    /// same from release to release.
    pub fn fingerprint(&self) -> String {
        let sides = |shape: Option<Axes>| {
            let sides = shape.into_iter().flatten().take(self.source.rank);
            sides.map(|side| format!("{side},")).collect::<String>()
        };
        let (group_size, per_item) = (sides(self.options.group_size), sides(self.options.per_item));
        let code = self.source.canonical_text(&self.tuned);
        wavelaunch_launcher::cache::fingerprint([&*code, &group_size, &per_item])
    }

    /// Whether it is bound to give the results of another instance of its kernel: the tuned values in
    /// which they differ set at most a group size that the code cannot see.
    #[cfg(feature = "tune")]
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| {
            let group = it.options.group_size.filter(|_| it.kernel.sees_group);
            (
                group,
                it.options.per_item,
                &it.kernel.shared,
                &it.kernel.body,
            )
        });
        self.tuned == other.tuned || own == others
    }

    /// The kernel that stores the totals of this one's values.
    pub(crate) fn lanes(
        &self,
        hardware: &Arc<dyn Hardware>,
        totals: Totals,
        fold: Fold,
    ) -> Result<Arc<Lanes>> {
        let make = || {
            let (total, operator) = totals();
            let kernel = lower_values(
                self.source,
                &self.tuned,
                (&total, operator.as_ref()),
                &fold,
                overflow_on(&**hardware),
            )?;
            let kernel = Arc::new(kernel);
            let planner = Planner::new(kernel.clone(), hardware.clone())?;
            Ok(Arc::new(Lanes { kernel, planner }))
        };
        let cell = (self.lanes).get_or_make((totals as usize, fold), usize::MAX, Arc::default);
        cell.get_or_try_init(make).cloned().map_err(Error::launcher)
    }

    /// For each axis of the range, those of its arrays whose index follows the item's.
    #[inline]
    pub(crate) fn followers(&self) -> &[Vec<Follower>] {
        (self.followers).get_or_init(|| analysis::followers(&self.kernel))
    }

    #[inline]
    pub(crate) fn of(
        define: Define,
        hardware: &Arc<dyn Hardware>,
        pins: &Pins,
    ) -> Result<&'static Self> {
        /// A kernel's address and its hardware's, which the instance keeps alive.
        type Known = Option<((usize, usize), &'static Instance)>;
        thread_local! {
            /// Spares most launches the registry's lock.
            static KNOWN: [Cell<Known>; 31] = const { [const { Cell::new(None) }; 31] };
        }

        let key = (define as usize, Arc::as_ptr(hardware).addr());
        let look_up = || {
            cell(&INSTANCES, (key.0, key.1, pins.clone()))
                .get_or_try_init(|| Definition::of(define).instantiate(hardware, pins))
        };
        if !pins.is_empty() {
            return look_up();
        }
        KNOWN.with(|known| {
            let known = &known[(key.0 ^ key.1) % known.len()];
            match known.get() {
                Some((other, instance)) if other == key => Ok(instance),
                _ => look_up().inspect(|instance| known.set(Some((key, instance)))),
            }
        })
    }
}
