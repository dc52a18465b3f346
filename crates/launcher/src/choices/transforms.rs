//! The choices that name a transform.

use wavelaunch_ir::Schedule;

use super::{Choice, Problem};

macro_rules! choice {
    ($choice:ident, $name:literal, $field:ident, $set:expr) => {
        pub(super) struct $choice;

        impl Choice for $choice {
            fn name(&self) -> &'static str {
                $name
            }

            fn is_per_axis(&self) -> bool {
                false
            }

            fn get(&self, schedule: &Schedule, _: usize) -> usize {
                schedule.$field as usize
            }

            fn set(&self, schedule: &mut Schedule, _: usize, value: usize) {
                schedule.$field = $set(value);
            }

            fn pick(&self, _: &Problem<'_>, _: &mut Schedule) {}

            fn neighbours(&self, _: &Problem<'_>, _: &Schedule) -> Vec<Schedule> {
                Vec::new()
            }

            fn values(&self, problem: &Problem<'_>, _: usize) -> Vec<usize> {
                vec![self.get(&problem.plain(), 0)]
            }

            fn explain(&self, _: &Problem<'_>, _: &Schedule) -> Option<String> {
                None
            }
        }
    };
}

fn small(value: usize) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

choice!(Specialise, "specialised", specialise, |value| value != 0);
choice!(Stage, "staged_rounds", stage, small);
choice!(Spread, "threads_per_item", spread, small);
choice!(Widen, "adjacent_items", widen, small);
choice!(Combine, "combined_tiles", combine, small);
choice!(Bins, "private_bins", bins, small);
