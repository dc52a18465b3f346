//! A source kernel with its arguments, and the work that a range stands for.

use std::sync::Arc;

use smallvec::SmallVec;
use wavelaunch_ir::MAX_RANK;
use wavelaunch_launcher::source::{Work, x_first};
use wavelaunch_search::Value;
use wavelaunch_tune::text::words;
use wavelaunch_tune::{Leeway, Params};

use super::arguments::Bound;
use super::ready::{Maker, Modules};
use super::spec::Spec;
use crate::host::range::Bounds;
use crate::launch::span::Extent;
use crate::{Error, Result};

pub(crate) struct Call {
    pub(super) spec: Arc<Spec>,
    pub(super) rank: usize,
    pub(super) bound: Bound,
    group: Option<[usize; MAX_RANK]>,
    pub(super) pins: Params,
    /// What a builder method could not report.
    mistake: Option<Error>,
}

impl Call {
    #[inline]
    pub fn new(spec: Arc<Spec>, rank: usize, bound: Bound) -> Self {
        Self {
            spec,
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

    #[inline]
    pub fn work(&self, extent: Extent<'_>) -> Result<Work> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        let mut counts = [0; MAX_RANK];
        match extent {
            Extent::Groups(groups) => counts = groups,
            Extent::Items(axes) => {
                for (axis, bounds) in axes.iter().enumerate() {
                    counts[axis] = match (bounds.start, bounds.end) {
                        (0, Some(end)) => end,
                        _ => self.extent(axis, bounds)?,
                    };
                }
            }
        }
        Ok(Work {
            counts_groups: matches!(extent, Extent::Groups(_)),
            threads: self.group.map(|sides| x_first(&sides[..self.rank])),
            ..Work::elements(&counts[..self.rank]).map_err(Error::launcher)?
        })
    }

    fn extent(&self, axis: usize, bounds: &Bounds) -> Result<usize> {
        let mut arrays = self.bound.arrays().zip(&self.bound.facts);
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

    /// Its [`Occasion::sizes`](wavelaunch_tune::Occasion::sizes). Saved winners hold them, so their
    /// order must stay. It is on the path of each tuned launch, and fills the caller's list in place.
    #[inline]
    pub(super) fn write_sizes(&self, work: Work, sizes: &mut SmallVec<[u64; 32]>) {
        for sides in [work.counts, work.threads.unwrap_or_default()] {
            sides.iter().for_each(|&side| sizes.push(side as u64));
        }
        (self.bound.shapes()).for_each(|[length]| sizes.push(length as u64));
    }

    /// The marks that cannot keep it from ending, as far as its text shows.
    pub(super) fn leeway(&self) -> Leeway {
        let text = &self.spec.text;
        let has_open_loop = words(text).any(|(_, word)| matches!(word, "while" | "goto" | "loop"))
            || text.replace(char::is_whitespace, "").contains("for(;");
        match has_open_loop {
            true => Leeway::None,
            false => Leeway::Seen,
        }
    }

    pub(super) fn maker<'a>(&'a self, work: Work, modules: &'a Modules) -> Result<Maker<'a>> {
        let hardware = self.bound.device()?.hardware();
        let maker = Maker {
            spec: &self.spec,
            hardware,
            bound: &self.bound,
            work,
            modules,
            types_fit: false,
        };
        maker.planner()?;
        Ok(maker)
    }

    pub fn name(&self) -> &str {
        &self.spec.entry
    }

    pub fn on(&mut self, device: &crate::Device) {
        let mistake = self.bound.name_device(device).err();
        self.mistake = self.mistake.take().or(mistake);
    }

    pub fn set(&mut self, name: &str, value: Option<i64>) {
        let params = &self.spec.params;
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
}
