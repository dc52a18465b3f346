//! Finds races in global memory, which threads that run one after another would hide.

use std::collections::HashMap;

use wavelaunch_ir::{Memory, Op, Stmt};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Load,
    Store,
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Touch {
    group: usize,
    thread: usize,
    /// How many barriers the thread had passed.
    phase: usize,
    kind: Kind,
}

impl Touch {
    fn races_with(self, other: Self) -> bool {
        let is_ordered =
            self.group == other.group && (self.thread == other.thread || self.phase != other.phase);
        !is_ordered && (self.kind != other.kind || self.kind == Kind::Store)
    }
}

/// Follows the threads of one launch.
#[derive(Default)]
pub struct Races {
    /// How many atomic updates of global memory they have made.
    pub atomics: usize,
    group: usize,
    thread: usize,
    is_atomic: bool,
    /// For each of the group's threads.
    phases: Vec<usize>,
    /// By array and byte.
    touches: HashMap<(u32, usize), Vec<Touch>>,
}

impl Races {
    pub fn start_group(&mut self, group: usize, threads: usize) {
        (self.group, self.phases) = (group, vec![0; threads]);
    }

    /// A thread is about to run a statement.
    pub fn step(&mut self, thread: usize, stmt: &Stmt) {
        self.thread = thread;
        self.is_atomic = is_global_atomic(stmt);
        self.atomics += usize::from(self.is_atomic);
        self.phases[thread] += usize::from(matches!(stmt, Stmt::Barrier(_)));
    }

    /// That statement accesses the scalar at this byte of an array.
    pub fn touch(&mut self, array: u32, byte: usize, writes: bool) {
        let touch = Touch {
            group: self.group,
            thread: self.thread,
            phase: self.phases[self.thread],
            kind: match (self.is_atomic, writes) {
                (true, _) => Kind::Atomic,
                (_, true) => Kind::Store,
                _ => Kind::Load,
            },
        };
        let touches = self.touches.entry((array, byte)).or_default();
        if !touches.contains(&touch) {
            if let Some(other) = touches.iter().find(|other| touch.races_with(**other)) {
                panic!("a race at byte {byte} of array {array}, of {other:?} and {touch:?}");
            }
            touches.push(touch);
        }
    }
}

fn is_global_atomic(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Let(_, Op::Atomic { access, .. } | Op::CompareExchange { access, .. })
        if matches!(access.memory, Memory::Global(_)))
}
