//! A source kernel as a `Launch` holds it.

use std::sync::Arc;

use smallvec::SmallVec;
use wavelaunch_launcher::Plan;
use wavelaunch_tune::listed;

use super::call::Call;
use super::choice::{Chosen, Memo};
use crate::launch::span::Extent;
use crate::{Error, Result};

pub(crate) struct SourceLaunch {
    pub call: Call,
    pub(super) memo: Arc<Memo>,
}

impl SourceLaunch {
    fn explain(&self, extent: Extent<'_>) -> Result<Plan> {
        let Chosen { ready, tuned_at } = &*self.call.choose(&self.memo, extent, false)?;
        let maker = self
            .call
            .maker(self.call.work(extent)?, &self.memo.modules)?;
        let params = (!ready.params.is_empty()).then(|| listed(&ready.params));
        let plan = (maker.planner()?).plan(&ready.text.entry, &ready.command, ready.reason, params);
        let mut plan = plan.map_err(Error::launcher)?;
        tuned_at.as_ref().inspect(|range| plan.note_tuned(range));
        Ok(plan)
    }

    pub fn launch(&self, extent: Extent<'_>) -> Result<()> {
        let launch = || {
            let (chosen, arrays) = (
                self.call.choose(&self.memo, extent, true)?,
                self.call.bound.arrays.iter().collect::<SmallVec<[_; 8]>>(),
            );
            // SAFETY: the promise made to `bind`; and the launch still borrows the arrays.
            unsafe {
                chosen
                    .ready
                    .launch(self.call.bound.device()?, &self.call.bound, &arrays)
            }
        };
        launch().map_err(|error| self.call.about(error))
    }

    pub fn plan(&self, extent: Extent<'_>) -> Result<Plan> {
        self.explain(extent).map_err(|error| self.call.about(error))
    }

    pub fn source(&self, extent: Extent<'_>) -> Result<String> {
        let chosen = self
            .call
            .choose(&self.memo, extent, false)
            .map_err(|error| self.call.about(error))?;
        Ok(chosen.ready.text.source.clone())
    }
}
