//! What a search varies in a `#[kernel]`: its tuned values and its schedule.

use std::ops::Deref;
use std::sync::Arc;

use once_cell::sync::OnceCell;
use smallvec::SmallVec;
use wavelaunch_ir::Schedule;
use wavelaunch_launcher::{ArrayArg, Fixed, Map, ScheduleSpace};
use wavelaunch_lower::Param;
use wavelaunch_search::{Config, MakeParameter, MakeSpace, Parameter, Space, SpaceBuilder, Value};
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{ElementType, FailureKind, Leeway, Occasion, Params};

use super::elements::flattened;
use super::search_error;
use super::subject::{ArrayFacts, Arrays, Candidate, Pins, Refusal, Subject};
use crate::launch::bound::BoundLaunch;
use crate::launch::instance::{Definition, Instance, Options};
use crate::{Axes, Device, Error, ErrorKind, Result};

type InstanceCell = Arc<OnceCell<Result<Arc<Instance>>>>;

pub(super) struct KernelSubject<'a> {
    launch: BoundLaunch<'a>,
    /// `None` if the group is given or the kernel can see it.
    schedules: Option<ScheduleSpace>,
    /// The default's group size, if only configurations that have it may run.
    kept_group: Option<Axes>,
    instances: Map<Vec<i64>, InstanceCell>,
}

/// One instance of a launch's kernel, with what is fixed of its schedule.
pub(super) struct KernelCandidate<'a, I> {
    pub launch: BoundLaunch<'a>,
    pub instance: I,
    pub fixed: Fixed,
}

impl<'a> Arrays<'a> {
    pub(super) fn of(launch: &BoundLaunch<'a>) -> Self {
        fn walk(param: &Param, position: usize, found: &mut Vec<(usize, ElementType)>) {
            match param {
                Param::Array { element, .. } => found.push((position, flattened(element))),
                Param::Bundle(fields) | Param::Closure(fields, _) => fields
                    .iter()
                    .for_each(|(_, field)| walk(field, position, found)),
                Param::Reference(target) | Param::Optional(target) => walk(target, position, found),
                Param::Value(_) | Param::Tuned(..) => {}
            }
        }
        let mut found = Vec::new();
        let params = launch.definition().source.params.iter();
        let passed = params.filter(|(_, param)| !matches!(param, Param::Tuned(..)));
        for (position, (_, param)) in passed.enumerate() {
            walk(param, position, &mut found);
        }
        let found = found.into_iter().zip(&launch.default.kernel.arrays);
        let facts = found.map(|((position, element), array)| ArrayFacts {
            position,
            element,
            rank: array.rank,
            writable: array.writable,
        });
        let arrays = launch.arrays.iter().map(|&array| array.clone());
        Self {
            device: launch.device,
            all: arrays.zip(facts).collect(),
            is_source: false,
            leeway: Leeway::Seen,
        }
    }
}

impl<'a> KernelSubject<'a> {
    /// An `automatic` search must not change a group size that the kernel can see.
    pub fn new(launch: BoundLaunch<'a>, automatic: bool) -> Result<Self> {
        let fixed = launch.fixed(None);
        let default = launch.prepare(launch.default, &fixed)?;
        let group = default.plan()?.schedule.group;
        let schedules = launch.default.planner.schedules(&default.request);
        Ok(Self {
            launch,
            schedules: schedules.map_err(Error::launcher)?,
            kept_group: (automatic && launch.default.kernel.sees_group).then_some(group),
            instances: Map::default(),
        })
    }

    /// The tuned values of a configuration, which come first in it.
    fn tuned<'v>(&self, values: impl Iterator<Item = &'v Value>) -> Vec<i64> {
        values
            .take(self.launch.default.tuned.len())
            .filter_map(Value::as_int)
            .collect()
    }

    fn instance(&self, params: &Params) -> Result<Arc<Instance>> {
        self.instance_of(self.tuned(params.iter().map(|(_, value)| value)))
    }

    fn instance_of(&self, tuned: Vec<i64>) -> Result<Arc<Instance>> {
        let cell = (self.instances).get_or_make(tuned.clone(), usize::MAX, Arc::default);
        cell.get_or_init(|| self.launch.instantiate(&tuned).map(Arc::new))
            .clone()
    }

    /// `None` if a configuration fails the kernel's `require`.
    fn options(&self, config: Config<'_>) -> Option<Options> {
        (self.launch.definition().options)(&self.tuned(config.iter().map(|(_, value)| value)))
    }

    /// The schedule of a configuration, whose values come after the tuned ones.
    fn schedule(&self, config: Config<'_>) -> Option<Schedule> {
        let values = config.iter().skip(self.launch.default.tuned.len());
        let values = values.filter_map(|(_, value)| usize::try_from(value.as_int()?).ok());
        Some(self.schedules.as_ref()?.schedule(values))
    }
}

impl Subject for KernelSubject<'_> {
    fn arrays(&self) -> Arrays<'_> {
        Arrays::of(&self.launch)
    }

    fn report(&self) -> ReportRecord {
        let launch = &self.launch;
        let range = &launch.extents()[..launch.rank()];
        let mut sizes = SmallVec::new();
        launch.write_sizes(&mut sizes);
        ReportRecord {
            verified_on: Some(Occasion {
                sizes: sizes.into_vec(),
                scalars: launch.words.to_vec(),
            }),
            arrays: launch.shapes().map(Vec::from).collect(),
            integers: launch.integers().collect(),
            ..ReportRecord::new(
                launch.definition().name(),
                &launch.device.info().name,
                range,
            )
        }
    }

    fn space(&self, pins: Pins) -> Result<SpaceBuilder<'_>> {
        let (launch, definition) = (&self.launch, self.launch.definition());
        let tuned = definition.tunes.iter().enumerate().map(|(index, tune)| {
            let mut kept = launch.pins.iter().filter(|_| pins == Pins::Kept);
            match kept.find(|pin| pin.0 == index) {
                Some(&(_, value)) => Parameter::new(tune.name, [value]),
                None => Parameter::new(tune.name, tune.values.iter().copied()),
            }
        });
        let choices = self.schedules.iter().flat_map(ScheduleSpace::parameters);
        let choices = choices.map(|(name, values)| {
            Parameter::new(&schedule_name(definition, &name), values.iter().copied())
        });
        let mut builder =
            Space::builder(Parameter::collect(tuned.chain(choices)).map_err(search_error)?);
        if let Some(schedules) = &self.schedules {
            builder = builder.among(definition.tunes.len(), schedules.rows());
        }
        let kept = self.kept_group.and(launch.default.options.group_size);
        let fixed = launch.group.or(kept);
        Ok(builder.require_with(move |config| {
            let declared = self.options(config).map(|options| options.group_size);
            declared.is_some_and(|own| own.zip(fixed).is_none_or(|(own, fixed)| own == fixed))
        }))
    }

    fn default(&self, pins: Pins) -> Option<Params> {
        let default = match pins {
            Pins::Kept => self.launch.default,
            Pins::Ignored => self.launch.unpinned().ok()?,
        };
        let tuned = self.launch.definition().tunes.iter().zip(&default.tuned);
        let tuned = tuned.map(|(tune, &value)| (tune.name.to_owned(), value.into()));
        let choices = self.schedules.iter().flat_map(ScheduleSpace::current);
        let definition = self.launch.definition();
        let choices = choices.map(|(name, value)| (schedule_name(definition, &name), value.into()));
        Some(tuned.chain(choices).collect())
    }

    fn are_alike(&self, space: &Space, default: &Params) -> bool {
        let Ok(default) = self.instance(default) else {
            return false;
        };
        let configs = (0..space.size()).map(|index| space.config(index));
        let tuned = configs.map(|config| self.tuned(config.iter().map(|(_, value)| value)));
        // One that cannot be made cannot win.
        (tuned.flat_map(|tuned| self.instance_of(tuned))).all(|other| other.is_like(&default))
    }

    fn group_items(&self, config: Config<'_>) -> Option<u64> {
        if let Some(schedule) = self.schedule(config) {
            return Some(schedule.threads() as u64);
        }
        let sides = self.options(config)?.group_size?;
        let sides = sides.into_iter().take(self.launch.rank());
        Some(sides.fold(1, usize::saturating_mul) as u64)
    }

    fn build(&self, params: &Params) -> Result<Box<dyn Candidate + '_>, Refusal> {
        let instance = self.instance(params)?;
        // As for a saved winner: a tuned value can change which axis is best.
        let value = |name: &str| {
            let name = schedule_name(self.launch.definition(), name);
            params.iter().find(|(own, _)| *own == name)?.1.as_int()
        };
        let schedule = (self.schedules.as_ref()).and_then(|_| {
            let extents = &self.launch.extents()[..self.launch.rank()];
            let value = |name: &str| value(name)?.try_into().ok();
            (instance.planner).named_schedule(&self.launch.arrangement(), extents, value)
        });
        let fixed = self.launch.fixed(schedule);
        let plan = self.launch.prepare(&instance, &fixed)?.plan();
        let plan = plan.map_err(|error| match error.kind() {
            ErrorKind::Driver => Refusal {
                kind: FailureKind::DidNotCompile,
                error,
            },
            _ => error.into(),
        })?;
        if (self.kept_group).is_some_and(|kept| kept != plan.schedule.group) {
            let why = "it would change the group size, which the kernel can see";
            return Err(Error::invalid(why).into());
        }
        Ok(Box::new(KernelCandidate {
            launch: self.launch,
            instance,
            fixed,
        }))
    }

    fn fingerprint(&self, params: &Params) -> String {
        self.instance(params)
            .and_then(|instance| self.launch.fingerprint(&instance))
            .unwrap_or_default()
    }
}

impl<I: Deref<Target = Instance> + Send + Sync> Candidate for KernelCandidate<'_, I> {
    unsafe fn launch(&self, device: &Device, arrays: &[&ArrayArg]) -> Result<()> {
        let launch = self.launch.on(device, arrays);
        // SAFETY: the instance is of this launch, and the caller vouches for the arrays.
        unsafe { launch.prepare(&self.instance, &self.fixed)?.run() }
    }

    fn reads(&self, array: usize) -> bool {
        let facts = self.instance.planner.facts();
        let mut accesses = facts.accesses.iter();
        facts.atomic[array]
            || accesses.any(|access| access.array as usize == array && !access.is_store)
    }

    fn leeway(&self, array: usize) -> Leeway {
        let mut has_open_loop = false;
        self.instance.kernel.body.walk(|stmt| {
            has_open_loop |= matches!(stmt, wavelaunch_ir::Stmt::Loop(it) if it.counter.is_none())
        });
        match (self.reads(array), has_open_loop) {
            (false, _) => Leeway::Seen,
            // An integer may be the length of a loop.
            (true, false) => Leeway::Floats,
            (true, true) => Leeway::None,
        }
    }
}

/// What searches and winners call a parameter of a kernel's schedule. The kernel's own `#[tune]`
/// parameters keep their names, so beside a `private_bins` the schedule has `schedule_private_bins`.
pub(super) fn schedule_name(definition: &Definition, name: &str) -> String {
    let mut name = name.to_owned();
    while definition.tunes.iter().any(|tune| tune.name == name) {
        name.insert_str(0, "schedule_");
    }
    name
}
