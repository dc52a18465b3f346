//! Turns a call of a `#[kernel]` into a launch: a tuned one if a winner suits it, or else the default.

use wavelaunch_backend::Process;
use wavelaunch_launcher::{Fixed, Plan, Request};

use super::arguments::Arguments;
use super::instance::{Define, Definition, Instance, Pins};
use super::prepared::Prepared;
use super::span::{Extent, span};
use crate::{Axes, Error, ErrorKind, Result};
#[cfg(feature = "tune")]
use crate::{host::range::Bounds, launch::bound::BoundLaunch, tuner};

/// All of a launch that does not depend on its rank.
pub(crate) struct Call {
    pub define: Define,
    pub arguments: Arguments,
    pub fixed: Fixed,
    pub pins: Pins,
    /// What a builder method could not report.
    mistake: Option<Error>,
    instance: Option<&'static Instance>,
}

/// Whether the device turned a launch down before anything ran, so that it can be made another way.
fn is_refusal<T>(result: &Result<T>) -> bool {
    (result.as_ref())
        .is_err_and(|error| matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Unsupported))
}

/// Puts the kernel's name before an error.
pub(super) fn about(define: Define) -> impl Fn(Error) -> Error {
    move |error| error.about(format_args!("kernel `{}`", Definition::of(define).name()))
}

impl Call {
    #[inline]
    pub fn new(define: Define) -> Self {
        Self {
            define,
            arguments: Arguments::default(),
            fixed: Fixed::Nothing,
            pins: Pins::new(),
            mistake: None,
            instance: None,
        }
    }

    pub fn set(&mut self, name: &str, value: Option<i64>) {
        self.instance = None;
        match Definition::of(self.define).pin(name, value) {
            Ok(pin) => match self.pins.binary_search_by_key(&pin.0, |pin| pin.0) {
                Ok(index) => self.pins[index] = pin,
                Err(index) => self.pins.insert(index, pin),
            },
            Err(error) => drop(self.mistake.get_or_insert(error)),
        }
    }

    #[inline]
    pub fn launch(&mut self, extent: Extent<'_>) -> Result<()> {
        let about = about(self.define);
        let mut attempt = || {
            let default = self.default()?;
            // SAFETY: the arguments are this kernel's, on this device, and still borrowed.
            unsafe {
                if let Some((tuned, _)) = self.tuned(default, extent, true) {
                    let result = tuned.run();
                    if !is_refusal(&result) {
                        return result;
                    }
                }
                self.untuned(default, extent)?.run()
            }
        };
        attempt().map_err(about)
    }

    /// The launch that [`launch`](Self::launch) would make, and its plan. It starts no search.
    pub fn plan(&mut self, extent: Extent<'_>) -> Result<(Prepared<'_>, Plan)> {
        let about = about(self.define);
        let default = self.default().map_err(&about)?;
        if let Some((tuned, range)) = self.tuned(default, extent, false) {
            let plan = tuned.plan();
            if !is_refusal(&plan) {
                let mut plan = plan.map_err(about)?;
                plan.note_tuned(&range[..default.kernel.rank]);
                return Ok((tuned, plan));
            }
        }
        let untuned = self.untuned(default, extent).map_err(&about)?;
        untuned.plan().map(|plan| (untuned, plan)).map_err(about)
    }

    /// The instance that runs if nothing is tuned.
    #[inline]
    fn default(&mut self) -> Result<&'static Instance> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        let device = self.arguments.device()?;
        if device.stream().is_inherited() {
            return Err(device.failed(Process::inherited_driver()));
        }
        Ok(match self.instance {
            Some(instance) => instance,
            None => {
                (self.instance).insert(Instance::of(self.define, device.hardware(), &self.pins)?)
            }
        })
    }

    #[inline]
    fn untuned(&self, instance: &'static Instance, extent: Extent<'_>) -> Result<Prepared<'_>> {
        Ok(Prepared {
            instance,
            device: self.arguments.device()?,
            request: Request {
                span: span(instance, &self.arguments, extent)?,
                fixed: instance.fixed(&self.fixed)?,
                arrays: self.arguments.arrays(),
                arguments: self.arguments.words(),
            },
        })
    }

    #[cfg(not(feature = "tune"))]
    fn tuned(&self, _: &Instance, _: Extent<'_>, _: bool) -> Option<(Prepared<'_>, Axes)> {
        None
    }
}

#[cfg(feature = "tune")]
impl Call {
    /// The launch over a range as it stands before any tuning.
    pub fn bind(&self, axes: &[Bounds]) -> Result<BoundLaunch<'_>> {
        let bound = || {
            self.mistake.clone().map_or(Ok(()), Err)?;
            let hardware = self.arguments.device()?.hardware();
            self.bind_to(Instance::of(self.define, hardware, &self.pins)?, axes)
        };
        bound().map_err(about(self.define))
    }

    /// The launch with a winner of the tuner's, and the extents at which that won.
    #[inline]
    fn tuned(
        &self,
        default: &'static Instance,
        extent: Extent<'_>,
        may_search: bool,
    ) -> Option<(Prepared<'_>, Axes)> {
        let may_have_one = self.arguments.device().ok()?.winners().any() || default.is_searched;
        match extent {
            Extent::Items(axes) if may_have_one => self.find_tuned(default, axes, may_search),
            _ => None,
        }
    }

    #[inline(never)]
    fn find_tuned(
        &self,
        default: &'static Instance,
        axes: &[Bounds],
        may_search: bool,
    ) -> Option<(Prepared<'_>, Axes)> {
        if let Fixed::Schedule(_) = self.fixed {
            return None;
        }
        let bound = self.bind_to(default, axes).ok()?;
        let tuned = tuner::winners::tuned(&bound, may_search)?;
        Some((
            bound.prepare(tuned.instance, tuned.schedule).ok()?,
            tuned.range,
        ))
    }

    fn bind_to(&self, default: &'static Instance, axes: &[Bounds]) -> Result<BoundLaunch<'_>> {
        let (start, end) = super::span::corners(default, &self.arguments, axes)?;
        Ok(BoundLaunch {
            define: self.define,
            default,
            pins: &self.pins,
            group: self.fixed.group(),
            device: self.arguments.device()?,
            arrays: self.arguments.arrays(),
            words: self.arguments.words(),
            start,
            end,
        })
    }
}
