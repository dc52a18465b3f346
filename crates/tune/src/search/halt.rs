//! What a failure means for its trial, and what it means for the search.

use crate::record::TrialRecord;
use crate::{Error, Failure, Params, Stop};

/// Why a search ends before its last step.
pub(super) enum Halt<E> {
    /// Its time is up.
    Late,
    Error(Error<E>),
}

impl<E> From<Error<E>> for Halt<E> {
    fn from(error: Error<E>) -> Self {
        Self::Error(error)
    }
}

/// Keeps a configuration's own failure, and passes on what ends the search.
pub(super) fn caught<T, E>(
    params: &Params,
    outcome: Result<T, Stop<E>>,
) -> Result<Result<T, Failure>, Halt<E>> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Failed(failure)) => Ok(Err(failure)),
        Err(Stop::Late) => Err(Halt::Late),
        Err(Stop::Fatal(error)) => Err(Error::Stopped(params.clone(), error).into()),
    }
}

/// Records a failure in its trial, in place of the measurements.
pub(super) fn note<E>(
    trial: &mut TrialRecord,
    outcome: Result<(), Stop<E>>,
) -> Result<(), Halt<E>> {
    if let Err(failure) = caught(&trial.params, outcome)? {
        trial.fail(failure);
    }
    Ok(())
}
