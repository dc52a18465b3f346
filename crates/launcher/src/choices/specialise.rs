//! Whether small extents become constants, and loops are reshaped around them.

use wavelaunch_ir::Schedule;
use wavelaunch_ir::outline::Specialised;

use super::{Choice, Problem};

pub(super) struct Specialise;

fn changes_code(problem: &Problem<'_>) -> bool {
    problem.may_transform()
        && (!problem.constants().is_empty()
            || problem.outline().specialised != Specialised::default())
}

impl Choice for Specialise {
    fn name(&self) -> &'static str {
        "specialised"
    }

    fn get(&self, schedule: &Schedule, _: usize) -> usize {
        schedule.specialise.into()
    }

    fn set(&self, schedule: &mut Schedule, _: usize, value: usize) {
        schedule.specialise = value != 0;
    }

    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule) {
        schedule.specialise = changes_code(problem);
    }

    /// The other transforms build on this one, so it is in doubt only without them.
    fn neighbours(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule> {
        let other = Schedule {
            specialise: !schedule.specialise,
            ..*schedule
        };
        let is_alone = !schedule.cooperates() && schedule.widen == 1;
        Vec::from_iter((is_alone && changes_code(problem)).then_some(other))
    }

    fn explain(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<String> {
        if !schedule.specialise {
            return Vec::new();
        }
        let done = problem.outline().specialised;
        let steps = [
            (
                !problem.constants().is_empty(),
                "this launch's small sizes are constants",
            ),
            (done.expanded, "short loops are written out"),
            (
                done.promoted,
                "an element that a loop updates is kept in a register",
            ),
            (done.hoisted, "what every round would load is loaded once"),
            (done.wrapped, "periodic indices need no division"),
        ];
        let steps: Vec<_> = steps.iter().filter(|it| it.0).map(|it| it.1).collect();
        let text = format!("The code is specialised: {}.", steps.join("; "));
        Vec::from_iter((!steps.is_empty()).then_some(text))
    }
}
