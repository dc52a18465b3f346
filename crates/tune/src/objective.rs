//! What a search seeks.

use std::fmt;

use wavelaunch_search::Goal;

/// A quantity that a search makes as small or as large as it can.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objective {
    pub(crate) name: String,
    pub(crate) goal: Goal,
}

impl Objective {
    /// What `Trial::metric` calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether more is better.
    pub fn is_maximized(&self) -> bool {
        self.goal == Goal::Maximize
    }
}

/// Such as `minimize seconds`.
impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_maximized() { "max" } else { "min" };
        write!(f, "{verb}imize {}", self.name)
    }
}

/// An objective, from a quantity's name. It is no method, since users only read these.
pub fn objective(name: &str, goal: Goal) -> Objective {
    Objective {
        name: name.to_owned(),
        goal,
    }
}
