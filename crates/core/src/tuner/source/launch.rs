//! A source kernel as a `Launch` holds it.

use std::sync::Arc;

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
    fn explain(&self, extent: Extent<'_>, Chosen { ready, tuned_at }: &Chosen) -> Result<Plan> {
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
        let bound = &self.call.bound;
        self.with_choice(extent, true, |chosen| {
            // SAFETY: the promise made to `bind`; and the launch still borrows the arrays.
            unsafe { (chosen.ready).launch(bound.device()?, bound, bound.arrays()) }
        })
    }

    pub fn plan(&self, extent: Extent<'_>) -> Result<Plan> {
        self.with_choice(extent, false, |chosen| self.explain(extent, chosen))
    }

    pub fn source(&self, extent: Extent<'_>) -> Result<String> {
        self.with_choice(extent, false, |chosen| Ok(chosen.ready.text.source.clone()))
    }

    #[inline]
    fn with_choice<T>(
        &self,
        extent: Extent<'_>,
        may_search: bool,
        then: impl Fn(&Chosen) -> Result<T>,
    ) -> Result<T> {
        let result = self.call.choose(&self.memo, extent, may_search, then);
        result.map_err(|error| self.call.about(error))
    }
}
