//! Which axis of the range neighbouring threads lie along.

use wavelaunch_ir::Schedule;
use wavelaunch_ir::analysis::Step;

use super::group::Tile;
use super::{Choice, Problem};
use crate::model::Model;
use crate::{Error, Result};

/// The fastest axis. The others keep the model's order.
pub(super) struct Order;

/// Whether the second axis has as good a claim as the first, so that only timing can tell.
fn is_in_doubt(problem: &Problem<'_>, schedule: &Schedule) -> bool {
    let tile = Tile::of(problem, schedule);
    matches!(tile, Some(Tile::Transposed | Tile::Gathered))
}

impl Choice for Order {
    fn name(&self) -> &'static str {
        "fastest_axis"
    }

    fn get(&self, schedule: &Schedule, _: usize) -> usize {
        schedule.order[0]
    }

    fn set(&self, schedule: &mut Schedule, _: usize, value: usize) {
        let position = schedule.order.iter().position(|&axis| axis == value);
        schedule.order[..=position.unwrap_or(0)].rotate_right(1);
        schedule.order[0] = value;
    }

    fn check(&self, model: &Model, schedule: &Schedule) -> Result<()> {
        let (rank, mut axes) = (model.rank, schedule.order);
        axes[..rank].sort_unstable();
        match axes == Schedule::plain(&[]).order {
            true => Ok(()),
            false => Err(Error::Launch(format!(
                "{:?} is not an order of the range's {rank} axes",
                &schedule.order[..rank]
            ))),
        }
    }

    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule) {
        schedule.order = problem.model.order(&problem.extents);
    }

    fn neighbours(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule> {
        let mut swapped = *schedule;
        swapped.order.swap(0, 1);
        swapped.group.swap(schedule.order[0], schedule.order[1]);
        Vec::from_iter(is_in_doubt(problem, schedule).then_some(swapped))
    }

    fn values(&self, problem: &Problem<'_>, _: usize) -> Vec<usize> {
        let plain = problem.plain();
        plain.order[..1 + usize::from(is_in_doubt(problem, &plain))].to_vec()
    }

    fn explain(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<String> {
        let (model, first) = (problem.model, schedule.order[0]);
        let mut accesses = model.facts.accesses.iter();
        let is_along =
            model.rank > 1 && accesses.any(|access| access.steps[first] == Step::Adjacent);
        let text = format!(
            "Neighbouring threads lie along axis {first}, where they touch neighbouring elements, \
             which memory serves in one go."
        );
        Vec::from_iter((is_along && schedule.spread == 1).then_some(text))
    }
}
