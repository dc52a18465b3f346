//! One configuration of a source kernel, compiled and with its grid worked out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use once_cell::sync::OnceCell;
use wavelaunch_backend::{
    self as backend, Hardware, Language, Module, SourceCompiler, SourceDispatch, Unit,
};
use wavelaunch_launcher::cache::{Key, Kind};
use wavelaunch_launcher::{ArrayArg, Settings};
use wavelaunch_search::{Expression, Names};
use wavelaunch_tune::{FailureKind, Params, Stride};

use super::text::{BLOCK_SIZE, Text};
use super::{Bound, Operand, Spec};
use crate::tuner::subject::Refusal;
use crate::tuner::{lock, log, search_error};
use crate::{Device, Error, ErrorKind, Result};

/// The group sizes that occupancy chooses among, the most wanted first.
const THREADS: [u32; 6] = [256, 128, 512, 64, 1024, 32];
/// A size gives way to a less wanted one that keeps this many times as many threads resident.
const OCCUPANCY_GAIN: f64 = 1.3;
/// Past this many, compiled code that nothing else holds is let go.
const MOST_KEPT: usize = 256;

/// What is to run, with x first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Work {
    pub rank: usize,
    /// Elements, or else groups.
    pub counts: [usize; 3],
    pub counts_groups: bool,
    /// The group size that the launch was given.
    pub threads: Option<[usize; 3]>,
}

impl Work {
    pub fn elements(range: &[usize]) -> Result<Self> {
        if !(1..=3).contains(&range.len()) {
            return Err(Error::invalid(format!(
                "its range has {} axes, and a source kernel's has from 1 to 3",
                range.len()
            )));
        }
        Ok(Self {
            rank: range.len(),
            counts: x_first(range),
            counts_groups: false,
            threads: None,
        })
    }

    /// In the user's order.
    pub fn range(&self) -> Vec<usize> {
        self.counts[..self.rank].iter().rev().copied().collect()
    }
}

pub(super) fn x_first(sizes: &[usize]) -> [usize; 3] {
    std::array::from_fn(|dimension| sizes.iter().rev().nth(dimension).copied().unwrap_or(1))
}

/// A configuration that can run.
pub(super) struct Ready {
    pub params: Params,
    pub text: Text,
    pub module: Arc<dyn Module>,
    pub threads: [u32; 3],
    pub groups: [u32; 3],
    pub strides: [Stride; 3],
    /// Where the group size came from.
    pub reason: &'static str,
}

impl Ready {
    /// # Safety
    /// The kernel is sound to run with `bound`, for which `arrays` stand, on the queue of `device`.
    pub unsafe fn launch(
        &self,
        device: &Device,
        bound: &Bound,
        arrays: &[&ArrayArg],
    ) -> Result<()> {
        if self.groups.contains(&0) {
            return Ok(());
        }
        let mut arrays = arrays.iter().zip(&bound.facts);
        let uses = (arrays.clone()).map(|(array, facts)| (*array, facts.writable));
        device.stream().note(uses).map_err(Error::launcher)?;
        let operands = bound.operands.iter().filter_map(|operand| match operand {
            Operand::Value(bytes) => Some(backend::Operand::Value(bytes)),
            Operand::Array => arrays.next().map(|(array, facts)| backend::Operand::Array {
                buffer: &*array.buffer,
                offset: (array.offset * facts.element.size) as u64,
                size: facts.bytes(array) as u64,
            }),
        });
        let dispatch = SourceDispatch {
            module: &*self.module,
            operands: &operands.collect::<Vec<_>>(),
            groups: self.groups,
            threads: self.threads,
        };
        // SAFETY: the caller's promise; and the grid was checked against the device's limits.
        unsafe { device.queue().dispatch_source(&dispatch) }.map_err(Error::backend)
    }
}

/// Compiled code, by hardware, text and dynamic shared memory.
#[derive(Default)]
pub(super) struct Modules(Mutex<HashMap<(usize, Text, u32), ModuleCell>>);

type ModuleCell = Arc<OnceCell<Arc<dyn Module>>>;

/// Makes configurations ready for one launch.
pub(super) struct Maker<'a> {
    pub spec: &'a Spec,
    pub hardware: &'a Arc<dyn Hardware>,
    pub bound: &'a Bound,
    pub work: Work,
    pub modules: &'a Modules,
}

impl Maker<'_> {
    /// The device's compiler, if it takes the kernel's language.
    pub fn compiler(&self) -> Result<&dyn SourceCompiler> {
        let compiler = self.hardware.source_compiler();
        compiler.filter(|compiler| compiler.language() == self.spec.language).ok_or_else(|| {
            let (language, backend) = match self.spec.language {
                Language::Cuda => ("CUDA", "cuda"),
                Language::Hip => ("HIP", "hip"),
                Language::OpenCl => ("OpenCL C", "opencl"),
                Language::Wgsl => ("WGSL", "wgpu"),
            };
            let info = self.hardware.info();
            let text = format!(
                "it is in {language}, which {} cannot run through `{}`; put its arrays on `Device::open(\"{backend}\")`",
                info.name, info.backend
            );
            Error::new(ErrorKind::Unsupported, text)
        })
    }

    /// The group size that a configuration declares, if it does.
    pub fn declared(&self, params: &Params) -> Result<Option<[usize; 3]>> {
        let is_param = |name: &str| params.iter().any(|(own, _)| own == name);
        let sides = match &self.spec.group_size {
            Some(sides) => sides,
            None if BLOCK_SIZE.into_iter().any(is_param) => {
                let side = |name| if is_param(name) { name } else { "1" }.to_owned();
                &BLOCK_SIZE.into_iter().rev().map(side).collect()
            }
            None => return Ok(None),
        };
        self.sizes("group_size", sides, &self.names(params)?)
            .map(Some)
    }

    pub fn ready(&self, params: &Params) -> Result<Ready, Refusal> {
        let sides = match (self.declared(params)?, self.work.threads) {
            (Some(declared), Some(given)) if declared != given => {
                return Err(Error::invalid(format!(
                    "it declares a group of {}, so it cannot run with {}; leave out `.group_size(..)`",
                    self.text(declared),
                    self.text(given)
                ))
                .into());
            }
            (None, None) => return self.by_occupancy(params),
            (Some(sides), _) | (_, Some(sides)) => sides,
        };
        self.runnable(self.compile(
            params,
            sides,
            "The group size was given, so it is used as it is.",
        )?)
    }

    fn by_occupancy(&self, params: &Params) -> Result<Ready, Refusal> {
        const REASON: &str = "The occupancy query chose the group size.";
        let limits = &self.hardware.info().limits;
        let mut refusal = None;
        // A kernel can size its shared memory by its group, so a smaller group may compile.
        for threads in [256, 64, 16].map(|threads| limits.max_threads.min(threads)) {
            let first = match self.compile(params, self.shape(threads), REASON) {
                Ok(first) => first,
                Err(error) => {
                    refusal.get_or_insert(error);
                    match self.spec.text.contains("block_size_") {
                        true => continue,
                        false => break,
                    }
                }
            };
            if let Some(own) = first
                .module
                .declared_threads()
                .filter(|&own| own != first.threads)
            {
                let reason = "The kernel declares its group size.";
                return self.runnable(self.compile(
                    params,
                    own.map(|side| side as usize),
                    reason,
                )?);
            }
            let best = self
                .fullest(&first)?
                .filter(|&sides| sides != self.shape(threads));
            let better = best.and_then(|sides| {
                self.runnable(self.compile(params, sides, REASON).ok()?)
                    .ok()
            });
            match better.map_or_else(|| self.runnable(first), Ok) {
                Ok(ready) => return Ok(ready),
                Err(error) => drop(refusal.get_or_insert(error)),
            }
        }
        Err(refusal.expect("some size was tried"))
    }

    /// The group that keeps the most of this launch's threads at work, going by one compile.
    fn fullest(&self, ready: &Ready) -> Result<Option<[usize; 3]>> {
        let multiprocessors = f64::from(self.hardware.info().limits.multiprocessors);
        let all: f64 = ready
            .groups
            .iter()
            .chain(&ready.threads)
            .map(|&n| f64::from(n))
            .product();
        let (mut best, mut needed) = (None, 0.0);
        for threads in THREADS {
            let groups = ready
                .module
                .resident_groups(threads)
                .map_err(Error::backend)?;
            let resident =
                (f64::from(groups) * f64::from(threads) * multiprocessors).min(all.max(1.0));
            if resident > needed {
                (best, needed) = (Some(self.shape(threads)), resident * OCCUPANCY_GAIN);
            }
        }
        Ok(best)
    }

    /// A group of up to `threads`, with a subgroup or more along x and little padding.
    fn shape(&self, threads: u32) -> [usize; 3] {
        let (limits, rank) = (&self.hardware.info().limits, self.work.rank);
        let room: [usize; 3] = std::array::from_fn(|d| match self.work.counts_groups {
            _ if d >= rank => 1,
            // Those ranges then share one compile.
            _ if rank == 1 => limits.max_group[d] as usize,
            true => limits.max_group[d] as usize,
            false => self.work.counts[d]
                .min(1 << 20)
                .next_power_of_two()
                .min(limits.max_group[d] as usize),
        });
        let row = (limits.subgroup as usize).max(32);
        let (mut sides, mut left) = ([1; 3], threads as usize);
        for (d, most) in [(0, row), (1, usize::MAX), (2, usize::MAX), (0, usize::MAX)] {
            while left > 1 && sides[d] * 2 <= room[d].min(most) {
                (sides[d], left) = (sides[d] * 2, left / 2);
            }
        }
        sides
    }

    /// Checks a compiled configuration against what its code turned out to need.
    fn runnable(&self, ready: Ready) -> Result<Ready, Refusal> {
        let wide = |sides: [u32; 3]| self.text(sides.map(|side| side as usize));
        if let Some(own) = ready
            .module
            .declared_threads()
            .filter(|&own| own != ready.threads)
        {
            let text = format!(
                "its source declares a group of {}, so it cannot run with {}",
                wide(own),
                wide(ready.threads)
            );
            return Err(Error::invalid(text).into());
        }
        let resident = ready.module.resident_groups(ready.threads.iter().product());
        if resident.map_err(Error::backend)? == 0 {
            return Err(Error::invalid(format!(
                "a group of {} needs more registers or shared memory than {} has, which allows it at most {} items; use a smaller group",
                wide(ready.threads),
                self.hardware.info().name,
                ready.module.usage().max_threads
            ))
            .into());
        }
        Ok(ready)
    }

    fn compile(
        &self,
        params: &Params,
        sides: [usize; 3],
        reason: &'static str,
    ) -> Result<Ready, Refusal> {
        let (spec, info) = (self.spec, self.hardware.info());
        let (name, limits) = (&info.name, &info.limits);
        let most = limits.max_group.map(|side| side as usize);
        let total = sides.into_iter().fold(1, usize::saturating_mul);
        if !(1..=limits.max_threads as usize).contains(&total) || (0..3).any(|d| sides[d] > most[d])
        {
            return Err(Error::invalid(format!(
                "a group of {} is outside the 1 to {} items, and at most {} along the axes, that {name} allows; leave out the group size to have one chosen",
                self.text(sides), limits.max_threads, self.text(most)
            ))
            .into());
        }
        let mut names = self.names(params)?;
        for (name, side) in BLOCK_SIZE.into_iter().zip(sides) {
            if !params.iter().any(|(own, _)| own == name) {
                names.set(name, side);
            }
        }
        let evaluate = |what, sizes: &Option<Vec<String>>| {
            sizes
                .as_ref()
                .map(|sizes| self.sizes(what, sizes, &names))
                .transpose()
        };
        let each = evaluate("per_item", &spec.per_item)?.unwrap_or([1; 3]);
        let step = evaluate("per_group", &spec.per_group)?
            .unwrap_or_else(|| std::array::from_fn(|d| sides[d].saturating_mul(each[d])));
        let counts: [usize; 3] = std::array::from_fn(|d| match self.work.counts_groups {
            true => self.work.counts[d],
            false => self.work.counts[d].div_ceil(step[d]),
        });
        let counts = evaluate("group_count", &spec.group_count)?.unwrap_or(counts);
        let most: [usize; 3] = std::array::from_fn(|d| {
            u64::from(limits.max_grid[d]).min(limits.max_grid_threads / sides[d] as u64) as usize
        });
        if (0..3).any(|d| counts[d] > most[d]) {
            return Err(Error::invalid(format!(
                "a grid of {} groups is more than the {} that {name} allows; use larger groups, or a smaller range",
                self.text(counts), self.text(most)
            ))
            .into());
        }
        let shared = spec
            .shared
            .as_ref()
            .map_or(Ok(0), |bytes| whole("shared_bytes", bytes, 0, &names))?;
        if shared > limits.max_shared as usize {
            return Err(Error::invalid(format!(
                "{shared} bytes of shared memory are more than the {} that {name} allows a group",
                limits.max_shared
            ))
            .into());
        }
        let sizes = self.bound.operands.iter().map(|operand| match operand {
            Operand::Array => size_of::<u64>(),
            Operand::Value(bytes) => bytes.len(),
        });
        let [threads, groups] = [sides, counts].map(|sizes| sizes.map(|size| size as u32));
        let text = spec.write(
            params,
            threads,
            groups.map(|count| count.max(1)),
            &sizes.collect::<Vec<_>>(),
        )?;
        let module = self.module(&text, shared as u32)?;
        let stride = |d: usize| {
            let (side, all) = (sides[d], step[d]);
            // Where the items do not share a group's elements evenly, any of them may handle all.
            let each = if all.is_multiple_of(side) {
                all / side
            } else {
                all
            };
            Stride { each, side, all }
        };
        Ok(Ready {
            params: params.clone(),
            text,
            module,
            threads,
            groups,
            strides: std::array::from_fn(stride),
            reason,
        })
    }

    /// Compiles a text, once however many threads ask.
    fn module(&self, text: &Text, shared: u32) -> Result<Arc<dyn Module>, Refusal> {
        let mut modules = lock(&self.modules.0);
        if modules.len() >= MOST_KEPT {
            modules.clear();
        }
        let key = (Arc::as_ptr(self.hardware).addr(), text.clone(), shared);
        let cell = modules.entry(key).or_default().clone();
        drop(modules);
        cell.get_or_try_init(|| self.load(text, shared)).cloned()
    }

    fn load(&self, text: &Text, shared: u32) -> Result<Arc<dyn Module>, Refusal> {
        let (spec, compiler, info, began) = (
            self.spec,
            self.compiler()?,
            self.hardware.info(),
            Instant::now(),
        );
        let unit = Unit {
            source: &text.source,
            entry: &text.entry,
            options: &spec.options,
            shared,
            constants: &spec.constants,
        };
        let settings = Settings::from_env().map_err(Error::launcher)?;
        let cache = settings
            .cache
            .filter(|_| !spec.includes_files() && spec.language != Language::Wgsl);
        let entry = cache.map(|cache| (cache, Key::new(Kind::Code, info, &(text, &spec.options))));
        let refuse = |error| match error {
            backend::Error::Compile(log) => Refusal {
                kind: FailureKind::DidNotCompile,
                error: Error::invalid(format!(
                    "it does not compile:\n{}",
                    text.locate(log.trim_end())
                )),
            },
            error => Error::backend(error).into(),
        };
        // SAFETY: the checksum ties these bytes to the key, under which only what this driver
        // compiled from this text is stored.
        let cached = (entry.as_ref())
            .and_then(|(cache, key)| unsafe { compiler.load_unit(&unit, &cache.load(key)?) }.ok());
        let verb = if cached.is_some() {
            "loaded"
        } else {
            "compiled"
        };
        let module = match cached {
            Some(module) => module,
            None => {
                let binary = compiler.compile_unit(&unit).map_err(refuse)?;
                entry.inspect(|(cache, key)| cache.store(key, &spec.entry, info, &binary));
                // SAFETY: it was just compiled from this text.
                unsafe { compiler.load_unit(&unit, &binary) }.map_err(refuse)?
            }
        };
        if settings.log {
            let (entry, time) = (&text.entry, began.elapsed());
            log(format_args!(
                "{verb} `{entry}` for {} in {time:.1?}",
                info.name
            ));
        }
        Ok(module.into())
    }

    pub fn names(&self, params: &Params) -> Result<Names> {
        let mut names = self.spec.names(&self.work.range())?;
        for (name, value) in params {
            names.set(name, value.clone());
        }
        Ok(names)
    }

    /// Evaluates one size for each axis, and gives them with x first.
    fn sizes(&self, what: &str, expressions: &[String], names: &Names) -> Result<[usize; 3]> {
        let (count, rank) = (expressions.len(), self.work.rank);
        if !(rank..=3).contains(&count) {
            return Err(Error::invalid(format!(
                "`{what}` has {count} axes and the range has {rank}; give a size for each axis"
            )));
        }
        let sizes = expressions.iter().map(|text| whole(what, text, 1, names));
        Ok(x_first(&sizes.collect::<Result<Vec<_>>>()?))
    }

    /// As in `4 x 64`, in the user's order.
    pub fn text(&self, sizes: [usize; 3]) -> String {
        let shown = sizes
            .iter()
            .rposition(|&size| size != 1)
            .map_or(0, |last| last + 1)
            .max(self.work.rank);
        let sizes: Vec<String> = sizes[..shown].iter().rev().map(usize::to_string).collect();
        sizes.join(" x ")
    }
}

/// Evaluates an expression that must give a whole number of at least `least`.
fn whole(what: &str, text: &str, least: usize, names: &Names) -> Result<usize> {
    let number = Expression::parse(text).and_then(|expression| expression.number(names));
    let number = number.map_err(|error| search_error(error).about(format_args!("`{what}`")))?;
    match number.fract() == 0.0 && number >= least as f64 {
        true => Ok(number as usize),
        false => Err(Error::invalid(format!(
            "`{what}` needs a whole number from {least} up, but {text:?} is {number}"
        ))),
    }
}
