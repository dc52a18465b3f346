//! A source kernel with its arguments, as a `Launch` holds it.

use wavelaunch_ir::MAX_RANK;
use wavelaunch_launcher::Plan;
use wavelaunch_launcher::source::{Work, x_first};
use wavelaunch_search::Value;
use wavelaunch_tune::Params;

use super::choice::Chosen;
use super::ready::{Maker, Modules};
use super::{Bound, Source, SourceSubject};
use crate::host::range::Bounds;
use crate::launch::Extent;
use crate::{Error, Result};

pub(crate) struct Call {
    pub(super) source: Source,
    pub(super) rank: usize,
    pub(super) bound: Bound,
    group: Option<[usize; MAX_RANK]>,
    pub(super) pins: Params,
    /// What a builder method could not report.
    mistake: Option<Error>,
}

impl Call {
    pub fn new(source: Source, rank: usize, bound: Bound) -> Self {
        Self {
            source,
            rank,
            bound,
            group: None,
            pins: Params::new(),
            mistake: None,
        }
    }

    pub fn about(&self, error: Error) -> Error {
        error.about(format_args!("kernel `{}`", self.name()))
    }

    /// The search over a range.
    pub fn subject(&self, extent: Extent<'_>) -> Result<SourceSubject<&Self>> {
        SourceSubject::new(self, self.work(extent)?)
    }

    pub(super) fn work(&self, extent: Extent<'_>) -> Result<Work> {
        self.mistake.clone().map_or(Ok(()), Err)?;
        let counts = match extent {
            Extent::Groups(counts) => counts[..self.rank].to_vec(),
            Extent::Items(axes) => (0..)
                .zip(axes)
                .map(|(axis, bounds)| self.extent(axis, bounds))
                .collect::<Result<_>>()?,
        };
        Ok(Work {
            counts_groups: matches!(extent, Extent::Groups(_)),
            threads: self.group.map(|sides| x_first(&sides[..self.rank])),
            ..Work::elements(&counts).map_err(Error::launcher)?
        })
    }

    fn extent(&self, axis: usize, bounds: &Bounds) -> Result<usize> {
        let mut arrays = self.bound.arrays.iter().zip(&self.bound.facts);
        let output = arrays
            .find(|(_, facts)| facts.writable)
            .filter(|(_, facts)| facts.rank == self.rank);
        match (
            bounds.start,
            bounds.end.or(output.map(|(array, _)| array.shape[axis])),
        ) {
            (0, Some(end)) => Ok(end),
            (start, Some(end)) if start >= end => Ok(0),
            (start, Some(_)) => Err(Error::invalid(format!(
                "a source kernel's range must start at 0, but axis {axis} starts at {start}; pass the start as an argument"
            ))),
            (_, None) => Err(Error::invalid(format!(
                "`..` stands for the shape of the first `&mut` array, which must have the range's rank of {}; give the range in full",
                self.rank
            ))),
        }
    }

    pub(super) fn maker<'a>(&'a self, work: Work, modules: &'a Modules) -> Result<Maker<'a>> {
        let hardware = self.bound.device()?.hardware();
        let maker = Maker {
            spec: &self.source.spec,
            hardware,
            bound: &self.bound,
            work,
            modules,
        };
        maker.planner()?;
        Ok(maker)
    }

    fn explain(&self, extent: Extent<'_>) -> Result<Plan> {
        let Chosen { ready, tuned_at } = &*self.choose(extent, false)?;
        let maker = self.maker(self.work(extent)?, &self.source.memo.modules)?;
        let params = ready
            .params
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let params = params.reduce(|all, next| format!("{all}, {next}"));
        let plan = (maker.planner()?).plan(&ready.text.entry, &ready.command, ready.reason, params);
        let mut plan = plan.map_err(Error::launcher)?;
        tuned_at.as_ref().inspect(|range| plan.note_tuned(range));
        Ok(plan)
    }

    pub fn name(&self) -> &str {
        &self.source.spec.entry
    }

    pub fn set(&mut self, name: &str, value: Option<i64>) {
        let params = &self.source.spec.params;
        let mistake = match params.iter().find(|(own, _)| own == name) {
            None => {
                let names: Vec<_> = params.iter().map(|(name, _)| name).collect();
                format!("it has no parameter {name:?}; it has {names:?}")
            }
            Some((_, values)) => match values
                .iter()
                .find(|own| value.is_some() && own.as_int() == value)
            {
                Some(value) => {
                    self.pins.retain(|(own, _)| own != name);
                    return self.pins.push((name.to_owned(), value.clone()));
                }
                None => {
                    let values: Vec<String> = values.iter().map(Value::to_string).collect();
                    let value = value.map_or("that".to_owned(), |value| value.to_string());
                    format!(
                        "`{name}` can be one of [{}], not {value}",
                        values.join(", ")
                    )
                }
            },
        };
        self.mistake.get_or_insert(Error::invalid(mistake));
    }

    pub fn group_size(&mut self, sides: [usize; MAX_RANK]) {
        self.group = Some(sides);
    }

    pub fn launch(&mut self, extent: Extent<'_>) -> Result<()> {
        let launch = || {
            let (chosen, arrays) = (
                self.choose(extent, true)?,
                self.bound.arrays.iter().collect::<Vec<_>>(),
            );
            // SAFETY: the promise made to `bind`; and the launch still borrows the arrays.
            unsafe {
                chosen
                    .ready
                    .launch(self.bound.device()?, &self.bound, &arrays)
            }
        };
        launch().map_err(|error| self.about(error))
    }

    pub fn plan(&mut self, extent: Extent<'_>) -> Result<Plan> {
        self.explain(extent).map_err(|error| self.about(error))
    }

    pub fn source(&mut self, extent: Extent<'_>) -> Result<String> {
        let chosen = self
            .choose(extent, false)
            .map_err(|error| self.about(error))?;
        Ok(chosen.ready.text.source.clone())
    }
}
