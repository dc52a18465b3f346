//! What the strategies with a population share.

use crate::{History, Space, Trial};

/// A population that leaves the budget room for several generations.
pub(super) fn size(history: &History) -> usize {
    (history.max_trials() / 8).clamp(8, 24)
}

/// The number of parameters with more than one value, or 1 if there are none.
pub(super) fn dimensions(space: &Space) -> usize {
    let parameters = space.parameters().iter();
    parameters.filter(|p| p.values().len() > 1).count().max(1)
}

/// The trial that leads the population, once the first generation has been handed out.
pub(super) fn leader(history: &History) -> Option<&Trial> {
    history.best().filter(|_| history.taken() >= size(history))
}
