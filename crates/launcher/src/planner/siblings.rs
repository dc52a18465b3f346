//! Launches with an array whose last axis is not contiguous, such as a transposed view.
//!
//! The planner hands each to a *sibling*: the planner of the kernel as it is [`arrange`]d for such
//! arrays. So a kernel that is given `a.t()` is scheduled just as one that indexes `a[[j, i]]`. Only
//! the sibling keeps the launch among its recent ones, so a repeat with usual arrays tests nothing more.

use std::sync::Arc;

use smallvec::SmallVec;
use wavelaunch_ir::analysis::Facts;
use wavelaunch_ir::arrange;

use super::Planner;
use super::updates::UpdateCheck;
use crate::{Arrangement, ArrayArg, Request, Result, Stream};

impl Planner {
    /// The planner of an arrangement, unless that is the usual one.
    pub(super) fn sibling(&self, arrangement: &Arrangement) -> Result<Option<Arc<Self>>> {
        if arrangement.is_usual() {
            return Ok(None);
        }
        if let Some(known) = self.siblings.read().get(arrangement) {
            return Ok(Some(known.clone()));
        }
        let target = &self.target;
        let kernel = Arc::new(arrange(&target.kernel, arrangement.axes()));
        let sibling = Self {
            // Its error names an element, by the index that the user wrote.
            updates: UpdateCheck::new(&target.kernel)?,
            arrangement: arrangement.clone(),
            ..Self::with_settings(kernel, target.hardware.clone(), target.settings.clone())?
        };
        let sibling = Arc::new(sibling);
        let kept = (self.siblings).get_or_make(arrangement.clone(), usize::MAX, || sibling);
        Ok(Some(kept))
    }

    /// What `look` makes of the kernel's facts, as they are when its first arrays are these.
    pub fn with_facts<T>(&self, arrays: &[&ArrayArg], look: impl FnOnce(&Facts) -> T) -> Result<T> {
        let sibling = self.sibling(&Arrangement::of(&self.target.kernel, arrays))?;
        Ok(look(sibling.as_deref().unwrap_or(self).facts()))
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    #[inline(never)]
    pub(super) unsafe fn launch_in_sibling(
        &self,
        stream: &Stream,
        request: &Request<'_>,
    ) -> Result<()> {
        // SAFETY: the arranged arrays have the same elements, and are what the sibling's kernel takes.
        self.arranged(request, |sibling, request| unsafe {
            sibling.launch(stream, request)
        })
    }

    /// Calls `then` with the planner that serves a request, and the request as that one takes it.
    pub(super) fn arranged<T>(
        &self,
        request: &Request<'_>,
        then: impl FnOnce(&Self, &Request<'_>) -> Result<T>,
    ) -> Result<T> {
        let kernel = &self.target.kernel;
        let arrangement = Arrangement::of(kernel, request.arrays);
        let Some(sibling) = self.sibling(&arrangement)? else {
            return then(self, request);
        };
        let each = request.arrays.iter().zip(&kernel.arrays).enumerate();
        let owned: SmallVec<[ArrayArg; 12]> = each
            .map(|(index, (array, param))| arrangement.apply(index, param.rank, array))
            .collect();
        let arrays: SmallVec<[&ArrayArg; 12]> = owned.iter().collect();
        let arrays = &arrays[..];
        then(&sibling, &Request { arrays, ..*request })
    }
}
