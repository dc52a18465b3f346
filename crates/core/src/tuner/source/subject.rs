//! What a search varies in a source kernel.

use std::borrow::Borrow;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;
use wavelaunch_launcher::ArrayArg;
use wavelaunch_launcher::source::Work;
use wavelaunch_search::{Config, SpaceBuilder};
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{Leeway, Occasion, Params, params_of};

use super::arguments::Bound;
use super::call::Call;
use super::ready::{Maker, Modules, Ready};
use super::spec::Spec;
use crate::tuner::subject::{Arrays, Candidate, Pins, Refusal, Subject};
use crate::{Device, Result};

/// A source kernel over one range, as a search sees it.
pub(crate) struct SourceSubject<'a> {
    call: &'a Call,
    work: Work,
    device: &'a Device,
    /// Whether one of its configurations has compiled.
    types_fit: AtomicBool,
    pub vary: Option<Vary<'a>>,
}

/// Gives a configuration a kernel of its own, if it has one, and the names that are defined in it.
pub type Vary<'a> = &'a (dyn Fn(&Params) -> Option<(Spec, Params)> + Sync);

impl<'a> SourceSubject<'a> {
    pub fn new(call: &'a Call, work: Work) -> Result<Self> {
        call.maker(work, &Modules::default())?;
        let device = call.bound.device()?;
        Ok(Self {
            call,
            work,
            device,
            types_fit: AtomicBool::new(false),
            vary: None,
        })
    }

    fn declared(&self, config: Config<'_>) -> Option<[usize; 3]> {
        let modules = Modules::default();
        let maker = self.call.maker(self.work, &modules).ok()?;
        maker.declared(&params_of(config)).ok()?
    }
}

impl Subject for SourceSubject<'_> {
    fn arrays(&self) -> Arrays<'_> {
        // A search is asked for, and may take a risk that a launch may not.
        let leeway = self.call.leeway().max(Leeway::Zeros);
        self.call.bound.arrays_on(self.device, leeway)
    }

    fn report(&self) -> ReportRecord {
        let (call, device) = (self.call, &self.device.info().name);
        let mut sizes = SmallVec::new();
        call.write_sizes(self.work, &mut sizes);
        ReportRecord {
            arrays: call.bound.shapes().map(Vec::from).collect(),
            integers: call.bound.integers().collect(),
            verified_on: Some(Occasion {
                sizes: sizes.into_vec(),
                scalars: call.bound.scalars.to_vec(),
            }),
            headers: call.spec.headers_digest(),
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
        let sides = self.declared(config)?.into_iter();
        Some(sides.fold(1, usize::saturating_mul) as u64)
    }

    fn build(&self, params: &Params) -> Result<Box<dyn Candidate + '_>, Refusal> {
        // What a search compiles goes when the search does.
        let modules = Modules::default();
        let varied = self.vary.and_then(|vary| vary(params));
        let (spec, params) = match &varied {
            Some((spec, defines)) => (spec, defines),
            None => (&*self.call.spec, params),
        };
        let maker = Maker {
            spec,
            types_fit: self.types_fit.load(Ordering::Relaxed),
            ..self.call.maker(self.work, &modules)?
        };
        let ready = maker.ready(params)?;
        self.types_fit.store(true, Ordering::Relaxed);
        Ok(Box::new(SourceCandidate(ready, &self.call.bound)))
    }

    fn fingerprint(&self, _: &Params) -> String {
        self.call.spec.fingerprint()
    }
}

/// A configuration that is [`Ready`], with its arguments.
pub(super) struct SourceCandidate<'a, R>(pub R, pub &'a Bound);

impl<R: Borrow<Ready> + Send + Sync> Candidate for SourceCandidate<'_, R> {
    unsafe fn launch(&self, device: &Device, arrays: &[&ArrayArg]) -> Result<()> {
        // SAFETY: the promise made to `bind` holds for copies of its arrays too.
        unsafe {
            self.0
                .borrow()
                .launch(device, self.1, arrays.iter().copied())
        }
    }

    fn reads(&self, _: usize) -> bool {
        true
    }

    fn registers(&self) -> Option<u32> {
        self.0.borrow().command.module.usage().registers
    }
}
