//! What a search varies in a `#[kernel]`: its tuned values, its group's shape, and its items a thread.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use once_cell::sync::OnceCell;
use wavelaunch_backend::Engine;
use wavelaunch_ir::MAX_RANK;
use wavelaunch_launcher::{ArrayArg, Plan};
use wavelaunch_lower::Param;
use wavelaunch_search::{Config, MakeParameter, MakeSpace, Parameter, Space, SpaceBuilder, Value};
use wavelaunch_tune::record::Report;
use wavelaunch_tune::{ElementType, FailureKind, Params};

use super::bound::{BoundLaunch, Shape};
use super::elements::flattened;
use super::subject::{ArrayFacts, Candidate, Pins, Refusal, Subject};
use super::{lock, search_error};
use crate::launch::instance::Instance;
use crate::{Device, Error, ErrorKind, Result};

/// The most items a thread that a search tries.
const MOST_ITEMS: usize = 16;

type InstanceCell = Arc<OnceCell<Result<Arc<Instance>>>>;

pub(super) struct KernelSubject<'a> {
    launch: BoundLaunch<'a>,
    /// What an untuned launch would use.
    plan: Plan,
    /// Whether nothing can tell how items are grouped, so that the search may vary that.
    is_free: bool,
    /// Whether only configurations with the default's group size may run.
    keeps_group: bool,
    instances: Mutex<HashMap<Vec<i64>, InstanceCell>>,
}

struct Variant {
    instance: Arc<Instance>,
    shape: Option<Shape>,
}

impl<'a> KernelSubject<'a> {
    /// An `automatic` search must not change a group size that the kernel can see.
    pub fn new(launch: BoundLaunch<'a>, automatic: bool) -> Result<Self> {
        let default = launch.default;
        let is_compiled = matches!(launch.device.hardware().engine(), Engine::Compiled(_));
        let is_sized = default.kernel.sees_group
            || default.options.group_size.is_some()
            || launch.group.is_some();
        Ok(Self {
            launch,
            plan: launch.plan(default, None)?,
            is_free: is_compiled && !is_sized,
            keeps_group: automatic && default.kernel.sees_group,
            instances: Mutex::default(),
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
        let tuned = self.tuned(params.iter().map(|(_, value)| value));
        let cell = lock(&self.instances)
            .entry(tuned.clone())
            .or_default()
            .clone();
        cell.get_or_init(|| self.launch.instantiate(&tuned).map(Arc::new))
            .clone()
    }

    fn shape(&self, config: Config<'_>) -> Option<Shape> {
        let value = |name: &str| config.get(name)?.as_int();
        self.is_free.then(|| Shape::of(self.launch.rank(), value))?
    }

    fn default_shape(&self) -> Shape {
        Shape {
            group: self.plan.group_size,
            items: self.plan.items_per_thread.map(|count| count as u32),
        }
    }

    /// The sides and the items a thread to try along each axis.
    fn shape_parameters(&self) -> Vec<(String, Vec<usize>)> {
        let (extents, info) = (self.launch.extents(), self.launch.device.info());
        let merges = self.launch.default.planner.facts().mergeable;
        let mut parameters = Vec::new();
        for (axis, &extent) in extents[..self.launch.rank()].iter().enumerate() {
            let up_to = |most: usize, usual: usize| {
                let powers = (0..)
                    .map(|power| 1 << power)
                    .take_while(|&n: &usize| n <= most && n / 2 < extent);
                let mut values: Vec<usize> = powers.chain([usual]).collect();
                values.sort_unstable();
                values
            };
            let [side, items] = Shape::names(axis);
            parameters.push((
                side,
                up_to(info.max_group_size.min(1024), self.plan.group_size[axis]),
            ));
            parameters.push((
                items,
                up_to(
                    if merges { MOST_ITEMS } else { 1 },
                    self.plan.items_per_thread[axis],
                ),
            ));
        }
        parameters
    }

    /// Restrictions that leave the default, and groups that fill a subgroup without much padding.
    fn shape_rules(&self) -> Vec<String> {
        let (rank, extents, info) = (
            self.launch.rank(),
            self.launch.extents(),
            self.launch.device.info(),
        );
        let names: Vec<[String; 2]> = (0..rank).map(Shape::names).collect();
        let product = |which: usize| {
            names
                .iter()
                .map(|pair| pair[which].as_str())
                .collect::<Vec<_>>()
                .join(" * ")
        };
        let usual = |sizes: &[usize; MAX_RANK]| sizes[..rank].iter().product::<usize>();
        let (threads, items) = (
            usual(&self.plan.group_size),
            usual(&self.plan.items_per_thread),
        );
        let least = info.subgroup_size.max(32).min(threads);
        let most = info.max_group_size.min(1024).max(threads);
        let mut rules = vec![
            format!("{least} <= {} <= {most}", product(0)),
            format!("{} <= {}", product(1), MOST_ITEMS.max(items)),
        ];
        for (axis, [side, items]) in names.iter().enumerate() {
            let covered = self.plan.group_size[axis] * self.plan.items_per_thread[axis];
            let room = extents[axis].min(1 << 30).next_power_of_two().max(covered);
            rules.push(format!("{side} * {items} <= {room}"));
        }
        rules
    }
}

impl Subject for KernelSubject<'_> {
    fn device(&self) -> &Device {
        self.launch.device
    }

    fn arrays(&self) -> Vec<(ArrayArg, ArrayFacts)> {
        fn walk(param: &Param, position: usize, found: &mut Vec<(usize, ElementType)>) {
            match param {
                Param::Array { element, .. } => found.push((position, flattened(element))),
                Param::Bundle(fields) => fields
                    .iter()
                    .for_each(|(_, field)| walk(field, position, found)),
                Param::Reference(target) => walk(target, position, found),
                Param::Value(_) | Param::Tuned(..) => {}
            }
        }
        let mut found = Vec::new();
        let params = self.launch.definition().source.params.iter();
        for (position, (_, param)) in params
            .filter(|(_, param)| !matches!(param, Param::Tuned(..)))
            .enumerate()
        {
            walk(param, position, &mut found);
        }
        let facts = found
            .into_iter()
            .zip(&self.launch.default.kernel.arrays)
            .map(|((position, element), array)| ArrayFacts {
                position,
                element,
                rank: array.rank,
                writable: array.writable,
            });
        self.launch
            .arrays
            .iter()
            .map(|&array| array.clone())
            .zip(facts)
            .collect()
    }

    fn report(&self) -> Report {
        let launch = &self.launch;
        let range = &launch.extents()[..launch.rank()];
        Report {
            arrays: launch.shapes().map(Vec::from).collect(),
            integers: launch.integers().collect(),
            ..Report::new(
                launch.definition().name(),
                &launch.device.info().name,
                range,
            )
        }
    }

    fn space(&self, pins: Pins) -> Result<SpaceBuilder<'_>> {
        let (launch, definition) = (&self.launch, self.launch.definition());
        let tuned = definition.tunes.iter().enumerate().map(|(index, tune)| {
            match launch
                .pins
                .iter()
                .find(|pin| pin.0 == index && pins == Pins::Kept)
            {
                Some(&(_, value)) => Parameter::new(tune.name, [value]),
                None => Parameter::new(tune.name, tune.values.iter().copied()),
            }
        });
        let (shapes, rules) = match self.is_free {
            true => (self.shape_parameters(), self.shape_rules()),
            false => Default::default(),
        };
        let shapes = shapes
            .into_iter()
            .map(|(name, values)| Parameter::new(&name, values));
        let builder =
            Space::builder(Parameter::collect(tuned.chain(shapes)).map_err(search_error)?);
        let builder = rules
            .iter()
            .fold(builder, |builder, rule| builder.require(rule));
        let fixed = launch.group.or(launch
            .default
            .options
            .group_size
            .filter(|_| self.keeps_group));
        Ok(builder.require_with(move |config| {
            let options = (definition.options)(&self.tuned(config.iter().map(|(_, value)| value)));
            options.is_some_and(|options| {
                options
                    .group_size
                    .zip(fixed)
                    .is_none_or(|(own, fixed)| own == fixed)
            })
        }))
    }

    fn default(&self, pins: Pins) -> Option<Params> {
        let default = match pins {
            Pins::Kept => self.launch.default,
            Pins::Ignored => self.launch.unpinned().ok()?,
        };
        let names = self
            .launch
            .definition()
            .tunes
            .iter()
            .map(|tune| tune.name.to_owned());
        let mut params: Params = names
            .zip(default.tuned.iter().map(|&value| value.into()))
            .collect();
        let Shape { group, items } = self.default_shape();
        for axis in (0..self.launch.rank()).filter(|_| self.is_free) {
            params.extend(
                Shape::names(axis)
                    .into_iter()
                    .zip([group[axis].into(), items[axis].into()]),
            );
        }
        Some(params)
    }

    fn group_items(&self, config: Config<'_>) -> Option<u64> {
        let declared = || {
            (self.launch.definition().options)(&self.tuned(config.iter().map(|(_, value)| value)))?
                .group_size
        };
        let sides = self
            .shape(config)
            .map(|shape| shape.group)
            .or_else(declared)?;
        Some(
            sides[..self.launch.rank()]
                .iter()
                .copied()
                .fold(1, usize::saturating_mul) as u64,
        )
    }

    fn build(&self, params: &Params) -> Result<Box<dyn Candidate>, Refusal> {
        let value = |name: &str| params.iter().find(|(own, _)| own == name)?.1.as_int();
        let shape = Shape::of(self.launch.rank(), value).filter(|_| self.is_free);
        let instance = self.instance(params)?;
        let plan = self
            .launch
            .plan(&instance, shape)
            .map_err(|error| match error.kind() {
                ErrorKind::Driver => Refusal {
                    kind: FailureKind::DidNotCompile,
                    error,
                },
                _ => error.into(),
            })?;
        if self.keeps_group && plan.group_size != self.plan.group_size {
            return Err(
                Error::invalid("it would change the group size, which the kernel can see").into(),
            );
        }
        Ok(Box::new(Variant { instance, shape }))
    }

    fn fingerprint(&self, params: &Params) -> String {
        self.instance(params)
            .and_then(|instance| self.launch.fingerprint(&instance))
            .unwrap_or_default()
    }

    unsafe fn launch(
        &self,
        candidate: &dyn Candidate,
        device: &Device,
        arrays: &[&ArrayArg],
    ) -> Result<()> {
        let variant: &Variant = (candidate as &dyn Any)
            .downcast_ref()
            .expect("`build` made it");
        // SAFETY: the instance is of this launch, and the caller vouches for the arrays.
        unsafe {
            self.launch
                .on(device, arrays)
                .launch(&variant.instance, variant.shape)
        }
    }
}

impl Candidate for Variant {
    fn reads(&self, array: usize) -> bool {
        let facts = self.instance.planner.facts();
        let mut accesses = facts.accesses.iter();
        facts.atomic[array]
            || accesses.any(|access| access.array as usize == array && !access.is_store)
    }

    fn has_open_loop(&self) -> bool {
        let mut found = false;
        let body = &self.instance.kernel.body;
        body.walk(|stmt| {
            found |= matches!(stmt, wavelaunch_ir::Stmt::Loop(it) if it.counter.is_none())
        });
        found
    }
}
