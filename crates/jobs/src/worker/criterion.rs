//! What a worker holds each array to.

use std::borrow::Cow;
use std::sync::Arc;

use wavelaunch_tune::{Criterion, Expected, Leeway, Method, Tolerance};

use super::Setup;
use crate::Result;
use crate::job::{Arg, Fill, Type};

impl Setup {
    /// How the array at `position` is verified.
    pub(super) fn criterion(&self, position: usize, arg: &Arg) -> Result<Criterion<'static>> {
        let (absolute, relative) = arg.tolerance.filter(|_| arg.output).unwrap_or_default();
        let mut tolerance = Tolerance { absolute, relative };
        let expected = match &arg.answer {
            Some(fill @ Fill::Mapped(_)) => Expected::Bytes(Arc::new(arg.bytes(fill)?)),
            Some(fill) => {
                // One number is the answer for each element, or else for their sum.
                let is_total = arg.method == Method::Sum && matches!(fill, Fill::Repeat(_));
                let len = if is_total { None } else { arg.len };
                let answer = Arg { len, ..arg.clone() }.data(fill)?;
                // An output is no more exact than the inputs that it comes from.
                let is_coarser = |ty: &Type| *ty != arg.element && ty.size() <= arg.element.size();
                if let Some(coarsest) = self.kernel.coarsest().filter(is_coarser) {
                    tolerance = tolerance.or_usual_for(coarsest.scalar(), &answer);
                }
                Expected::Answer(Cow::Owned(answer))
            }
            None if arg.read_only => Expected::Unchanged,
            None if arg.watched => Expected::Alike(arg.size()),
            None => Expected::Reference,
        };
        let is_verified = arg.output || arg.read_only || arg.watched;
        let is_fragile = self.fragile.contains(&position);
        Ok(Criterion {
            position,
            expected,
            method: if is_verified {
                arg.method
            } else {
                Method::Nothing
            },
            tolerance,
            leeway: if is_fragile {
                Leeway::None
            } else {
                Leeway::Any
            },
        })
    }
}
