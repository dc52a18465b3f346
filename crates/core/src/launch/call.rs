//! Turns a call of a `#[kernel]` into a request, and runs it.

use wavelaunch_backend::{Engine, Process};
use wavelaunch_ir::MAX_RANK;
use wavelaunch_launcher::Request;

use super::span::{Extent, span};
#[cfg(feature = "tune")]
use crate::host::range::Bounds;
use crate::launch::arguments::Arguments;
use crate::launch::instance::{Define, Definition, Instance, Pins};
#[cfg(feature = "tune")]
use crate::tuner::bound::BoundLaunch;
use crate::{Axes, Device, Error, Result, cpu};

/// All of a launch that does not depend on its rank.
pub(crate) struct Call {
    pub define: Define,
    pub arguments: Arguments,
    pub group: Option<Axes>,
    /// Items a thread, if a sweep or a test forces them.
    pub items: Option<[u32; MAX_RANK]>,
    pub pins: Pins,
    /// What a builder method could not report.
    mistake: Option<Error>,
    instance: Option<&'static Instance>,
}

/// Deals with a request, which may be tuned: if so, at the extents in the last argument.
pub(crate) trait Answer<T>:
    Fn(&Instance, &Device, &Request<'_>, Option<&Axes>) -> Result<T>
{
}

impl<T, F: Fn(&Instance, &Device, &Request<'_>, Option<&Axes>) -> Result<T>> Answer<T> for F {}

/// # Safety
/// The request holds the instance's own arguments, which are borrowed as it needs, and every array
/// is on this device, whose hardware the instance is for.
#[inline]
pub(crate) unsafe fn execute(
    instance: &Instance,
    device: &Device,
    request: &Request<'_>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match device.hardware().engine() {
            Engine::Native(runner) => cpu::launch(runner, instance, device.stream(), request),
            Engine::Compiled(_) => {
                (instance.planner.launch(device.stream(), request)).map_err(Error::launcher)
            }
        }
    }
}

fn about(error: Error, define: Define) -> Error {
    error.about(format_args!("kernel `{}`", Definition::of(define).name()))
}

impl Call {
    #[inline]
    pub fn new(define: Define) -> Self {
        Self {
            define,
            arguments: Arguments::default(),
            group: None,
            items: None,
            pins: Pins::new(),
            mistake: None,
            instance: None,
        }
    }

    pub fn set(&mut self, name: &str, value: Option<i64>) {
        self.instance = None;
        match Definition::of(self.define).pin(name, value) {
            Ok(pin) => match self.pins.binary_search_by_key(&pin.0, |pin| pin.0) {
                Ok(place) => self.pins[place] = pin,
                Err(place) => self.pins.insert(place, pin),
            },
            Err(error) => drop(self.mistake.get_or_insert(error)),
        }
    }

    /// Works out the request, and has `answer` deal with it.
    #[inline]
    pub fn ask<T>(
        &mut self,
        extent: Extent<'_>,
        #[cfg_attr(not(feature = "tune"), expect(unused_variables))] may_search: bool,
        answer: impl Answer<T>,
    ) -> Result<T> {
        let define = self.define;
        let mut attempt = || {
            if let Some(mistake) = &self.mistake {
                return Err(mistake.clone());
            }
            let device = self.arguments.device()?;
            if device.stream().is_inherited() {
                return Err(device.failed(Process::inherited_driver()));
            }
            let instance = match self.instance {
                Some(instance) => instance,
                None => *self
                    .instance
                    .insert(Instance::of(define, device.hardware(), &self.pins)?),
            };
            #[cfg(feature = "tune")]
            if (device.winners().any() || instance.searched.is_some())
                && let Some(answered) =
                    self.ask_tuned(instance, device, extent, may_search, &answer)
            {
                return answered;
            }
            let request = Request {
                span: span(instance, &self.arguments, extent)?,
                group: group(instance, self.group)?,
                items: self.items,
                arrays: self.arguments.arrays(),
                arguments: self.arguments.words(),
            };
            answer(instance, device, &request, None)
        };
        attempt().map_err(|error| about(error, define))
    }
}

#[cfg(feature = "tune")]
impl Call {
    /// The launch over a range as it stands before any tuning.
    pub fn bind(&self, axes: &[Bounds]) -> Result<BoundLaunch<'_>> {
        let bound = || {
            self.mistake.clone().map_or(Ok(()), Err)?;
            let device = self.arguments.device()?;
            self.bind_on(
                Instance::of(self.define, device.hardware(), &self.pins)?,
                device,
                axes,
            )
        };
        bound().map_err(|error| about(error, self.define))
    }

    /// The answer for a winner of the tuner's, if there is one and the device takes it at this size.
    #[inline(never)]
    fn ask_tuned<T>(
        &self,
        default: &'static Instance,
        device: &Device,
        extent: Extent<'_>,
        may_search: bool,
        answer: &impl Answer<T>,
    ) -> Option<Result<T>> {
        let (Extent::Items(axes), None) = (extent, self.items) else {
            return None;
        };
        let bound = self.bind_on(default, device, axes).ok()?;
        let choice = bound.tuned(may_search)?;
        let request = bound.request(choice.instance, choice.shape).ok()?;
        match answer(choice.instance, device, &request, Some(&choice.range)) {
            // These come before anything has run.
            Err(error)
                if matches!(
                    error.kind(),
                    crate::ErrorKind::Invalid | crate::ErrorKind::Unsupported
                ) =>
            {
                None
            }
            answered => Some(answered),
        }
    }

    fn bind_on<'a>(
        &'a self,
        default: &'static Instance,
        device: &'a Device,
        axes: &[Bounds],
    ) -> Result<BoundLaunch<'a>> {
        let (start, end) = super::span::corners(default, &self.arguments, axes)?;
        Ok(BoundLaunch {
            define: self.define,
            default,
            pins: &self.pins,
            group: self.group,
            device,
            arrays: self.arguments.arrays(),
            words: self.arguments.words(),
            start,
            end,
        })
    }
}

#[inline]
pub(crate) fn group(instance: &Instance, given: Option<Axes>) -> Result<Option<Axes>> {
    match (instance.options.group_size, given) {
        (Some(declared), Some(given)) if declared != given => {
            let rank = instance.kernel.rank;
            Err(Error::invalid(format!(
                "it declares a group size of {:?}, so it cannot run with {:?}; leave out `.group_size(..)`",
                &declared[..rank],
                &given[..rank]
            )))
        }
        (declared, given) => Ok(declared.or(given)),
    }
}
