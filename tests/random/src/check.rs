//! Compares one kernel on one device with plain Rust.

use std::ops::Range;

use wavelaunch::{Device, ErrorKind, Result};
use wavelaunch_tests_sketch::Transform;

use crate::faults::Fault;
use crate::oracle::{self, Position, Rest};
use crate::variants::{Launched, Variant};
use crate::{Argument, Launcher, Param, Rng, Role, tally};

/// A generated kernel, in both its forms.
pub struct Kernel {
    /// What it was made from.
    pub seed: u64,
    /// Its text.
    pub source: &'static str,
    /// Whether it takes a `GroupItem`.
    pub grouped: bool,
    /// The transforms that it was shaped for, if any.
    pub transforms: &'static [Transform],
    /// The range that its indices were made for.
    pub range: &'static [Range<usize>],
    /// Its parameters.
    pub params: &'static [Param],
    /// Launches it.
    pub on_device: fn(&mut [Argument], &Launcher) -> Result<Launched>,
    /// Starts one item of it as plain Rust.
    pub in_plain: fn(&[Argument], Position) -> Rest<'_>,
}

impl Kernel {
    /// Panics if any variant disagrees with plain Rust.
    pub fn check(&self, device: &Device) -> Result<()> {
        for variant in Variant::chosen(self, device) {
            let problem = self
                .compare(device, variant)
                .unwrap_or_else(|error| Some(error.to_string()));
            if let Some(problem) = problem {
                let lines = (1..).zip(self.source.lines());
                let source: String = lines
                    .map(|(number, line)| format!("{number:3} {line}\n"))
                    .collect();
                let (seed, id, range) = (self.seed, &device.info().id, self.range);
                panic!("seed {seed} on {id}, {variant:?}, over {range:?}: {problem}\n{source}");
            }
        }
        tally::count(device, "kernels agree");
        Ok(())
    }

    /// The arguments of a variant, and the stream that they came from.
    pub(crate) fn arguments(&self, variant: Variant) -> (Vec<Argument>, Rng) {
        let rng = Rng::new(!(self.seed << 8 | variant.number()));
        let is_array =
            |param: &&Param| !matches!(param.role, Role::Value | Role::Rough | Role::Digest);
        let arrays = Vec::from_iter(self.params.iter().filter(is_array).map(|param| param.name));
        let short = rng.pick(&arrays);
        let arguments = self.params.iter().map(|param| {
            let mut shape = param.shape.to_vec();
            if variant.is_tight() && param.name == short {
                shape[rng.below(param.shape.len())] -= 1;
            }
            param.argument(&shape, &rng)
        });
        (arguments.collect(), rng)
    }

    /// Gives the disagreement, if there is one.
    fn compare(&self, device: &Device, variant: Variant) -> Result<Option<String>> {
        let (mut arguments, rng) = self.arguments(variant);
        for (param, argument) in self.params.iter().zip(&mut arguments) {
            if param.role != Role::Value {
                argument.0.upload(device)?;
            }
        }
        let launched =
            (self.on_device)(&mut arguments, &Launcher::new(self, variant, device, &rng)?)?;
        let Launched { schedule, source } = launched;
        let group_size = &schedule.group[..self.range.len()];
        let alone = vec![1; self.range.len()];
        let faults = oracle::run(
            self,
            &arguments,
            if self.grouped { group_size } else { &alone },
        );
        let problem = match device.sync() {
            // These kernels wrap on purpose, which only that device objects to.
            Err(error)
                if device.info().id == "check" && error.to_string().contains("does not fit") =>
            {
                tally::count(device, "launches overflow");
                None
            }
            Err(error) if error.kind() == ErrorKind::Fault => {
                tally::count(device, "launches fault");
                unexplained(&error.to_string(), &faults)
            }
            Err(error) => return Err(error),
            Ok(()) => match faults.first() {
                Some(fault) => Some(format!("it has no fault, but plain Rust has {fault:?}")),
                None => self.difference(device, &arguments)?,
            },
        };
        tally::count(device, "launches");
        if schedule.items_per_thread() > 1 {
            tally::count(device, "launches merge items");
        }
        if schedule.cooperates() {
            tally::count(device, "launches stage or combine");
        }
        Ok(problem.map(|problem| {
            let source = source.unwrap_or_default();
            format!("with {schedule:?}, {problem}\n{source}")
        }))
    }

    fn difference(&self, device: &Device, arguments: &[Argument]) -> Result<Option<String>> {
        for (param, Argument(data)) in self.params.iter().zip(arguments) {
            // The manual's bounds, and one more for the host's own error.
            let ulps = match param.role {
                Role::Value => continue,
                Role::Rough if device.info().backend == "wgpu" => 5.0,
                Role::Rough => 17.0,
                _ => 0.0,
            };
            let (got, wanted) = (data.got()?, data.wanted());
            if let Some(place) =
                (0..got.len()).find(|&place| !got[place].is_near(wanted[place], ulps))
            {
                return Ok(Some(format!(
                    "in `{}`, {}",
                    param.name,
                    data.describe(place, got.len())?
                )));
            }
        }
        Ok(None)
    }
}

/// What is wrong with a fault's error, if it is not one of plain Rust's.
fn unexplained(error: &str, faults: &[Fault]) -> Option<String> {
    match faults.iter().find(|fault| fault.is_of_the_item_in(error)) {
        Some(fault) if fault.is_reported_by(error) => None,
        Some(fault) => Some(format!(
            "it has the fault \"{error}\", but plain Rust has {fault:?}"
        )),
        None => Some(format!(
            "it has the fault \"{error}\", but in plain Rust that item has none"
        )),
    }
}
