//! What a search varies in a source kernel.

use std::any::Any;

use wavelaunch_launcher::ArrayArg;
use wavelaunch_launcher::source::Work;
use wavelaunch_search::{Config, SpaceBuilder};
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{Params, params_of};

use super::call::Call;
use super::ready::{Modules, Ready};
use crate::tuner::subject::{ArrayFacts, Candidate, Pins, Refusal, Subject};
use crate::{Device, Result};

/// A source kernel over one range, as a search sees it.
pub(crate) struct SourceSubject<C> {
    call: C,
    work: Work,
    device: Device,
}

impl<C: std::ops::Deref<Target = Call>> SourceSubject<C> {
    pub fn new(call: C, work: Work) -> Result<Self> {
        call.maker(work, &Modules::default())?;
        Ok(Self {
            device: call.bound.device()?.clone(),
            call,
            work,
        })
    }

    fn declared(&self, config: Config<'_>) -> Option<[usize; 3]> {
        let modules = Modules::default();
        let maker = self.call.maker(self.work, &modules).ok()?;
        maker.declared(&params_of(config)).ok()?
    }
}

impl<C: std::ops::Deref<Target = Call> + Sync> Subject for SourceSubject<C> {
    fn device(&self) -> &Device {
        &self.device
    }

    fn arrays(&self) -> Vec<(ArrayArg, ArrayFacts)> {
        let bound = &self.call.bound;
        bound
            .arrays
            .iter()
            .cloned()
            .zip(bound.facts.clone())
            .collect()
    }

    fn report(&self) -> ReportRecord {
        let (call, device) = (&self.call, &self.device.info().name);
        ReportRecord {
            arrays: call.bound.shapes().map(Vec::from).collect(),
            integers: call.bound.integers.clone(),
            ..ReportRecord::new(&call.spec.entry, device, &self.work.range())
        }
    }

    fn space(&self, pins: Pins) -> Result<SpaceBuilder<'_>> {
        let pins = match pins {
            Pins::Kept => &self.call.pins[..],
            Pins::Ignored => &[],
        };
        let builder = self.call.spec.builder(&self.work.range(), pins)?;
        Ok(match self.work.threads {
            Some(given) => builder.require_with(move |config| {
                self.declared(config).is_none_or(|sides| sides == given)
            }),
            None => builder,
        })
    }

    fn group_items(&self, config: Config<'_>) -> Option<u64> {
        Some(
            self.declared(config)?
                .into_iter()
                .fold(1, usize::saturating_mul) as u64,
        )
    }

    fn build(&self, params: &Params) -> Result<Box<dyn Candidate>, Refusal> {
        // What a search compiles goes when the search does.
        let ready = self
            .call
            .maker(self.work, &Modules::default())?
            .ready(params)?;
        Ok(Box::new(ready))
    }

    fn fingerprint(&self, _: &Params) -> String {
        self.call.spec.fingerprint()
    }

    unsafe fn launch(
        &self,
        candidate: &dyn Candidate,
        device: &Device,
        arrays: &[&ArrayArg],
    ) -> Result<()> {
        let ready: &Ready = (candidate as &dyn Any)
            .downcast_ref()
            .expect("`build` made it");
        // SAFETY: the promise made to `bind` holds for copies of its arrays too.
        unsafe { ready.launch(device, &self.call.bound, arrays) }
    }
}

impl Candidate for Ready {
    fn reads(&self, _: usize) -> bool {
        true
    }
}
