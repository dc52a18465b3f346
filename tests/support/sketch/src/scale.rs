//! How large random launches and their schedules are.

/// Upper bounds, which leave a launch several groups and a loop several tiles.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// Items in a range, roughly.
    pub items: usize,
    /// Rounds of a nest of loops, roughly.
    pub rounds: usize,
    /// Threads in a group.
    pub threads: usize,
    /// Staged rounds, and bins.
    pub stage: u32,
    /// Threads for each item.
    pub spread: u32,
}

impl Scale {
    /// For the interpreter.
    pub const SMALL: Self = Self {
        items: 36,
        rounds: 20,
        threads: 16,
        stage: 8,
        spread: 4,
    };
    /// For devices, where a group must span several subgroups for a missing barrier to show.
    pub const LARGE: Self = Self {
        items: 400,
        rounds: 72,
        threads: 128,
        stage: 32,
        spread: 32,
    };
}
