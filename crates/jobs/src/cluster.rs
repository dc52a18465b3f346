//! What Slurm and MPI say of this process, and the shard that follows from it.

use serde::{Deserialize, Serialize};

use crate::{Result, Shard};

/// Each launcher's variables for the rank and the number of ranks. MPI's come first, since `mpirun`
/// within a Slurm job inherits Slurm's. `SLURM_NTASKS` is not among them: a batch script has it too,
/// and is only one process.
const RANKS: [[&str; 2]; 4] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];

/// The variables for the rank on this machine, in the same order.
const LOCAL_RANKS: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PMI_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

/// Ranks that some launchers give without their number.
const LONE_RANKS: [&str; 2] = ["PMI_RANK", "PALS_RANKID"];

/// A variable of the environment, as a number. Slurm puts a GPU's type first, as in `a100:1`.
fn variable(name: &str) -> Option<usize> {
    let text = std::env::var(name).ok()?;
    text.rsplit(':').next()?.trim().parse().ok()
}

/// This process's number among those that share the devices that it sees, which `devices` counts.
pub fn local_rank(devices: impl FnOnce() -> usize) -> Option<usize> {
    rank_among(variable, devices)
}

fn rank_among(
    get: impl Fn(&str) -> Option<usize>,
    devices: impl FnOnce() -> usize,
) -> Option<usize> {
    let (name, rank) = (LOCAL_RANKS.into_iter()).find_map(|name| Some((name, get(name)?)))?;
    // `srun` can show each task only its own. `mpirun` inherits the variable, but shows them all.
    let own = get("SLURM_GPUS_PER_TASK").filter(|_| name == "SLURM_LOCALID");
    own.is_none_or(|own| devices() > own).then_some(rank)
}

/// The ids of a Slurm array's tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tasks {
    first: usize,
    step: usize,
    count: usize,
}

impl Tasks {
    /// The index of the task `id` among them.
    fn index_of(self, id: usize) -> Option<usize> {
        let (offset, step) = (id.checked_sub(self.first)?, self.step.max(1));
        (offset.is_multiple_of(step) && offset / step < self.count).then_some(offset / step)
    }

    /// Whether these, which end at `last`, may be a part of `earlier` that is being run again.
    fn lie_within(self, last: usize, earlier: Tasks) -> bool {
        self.count < earlier.count
            && earlier
                .index_of(self.first)
                .and(earlier.index_of(last))
                .is_some()
    }

    /// Whether they may also be a smaller array of their own. After tasks 1 to 4, tasks 1 and 2 are
    /// ambiguous in this way, but 3 and 4, or 1 and 4, are not.
    fn may_replace(self, last: usize, earlier: Tasks) -> bool {
        let is_alike = (self.first, self.step) == (earlier.first, earlier.step);
        self.count > 1 && is_alike && self.index_of(last).is_some()
    }
}

/// A process's part of the work, and the array that it comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Part {
    pub shard: Option<Shard>,
    pub array: Option<Tasks>,
}

impl Part {
    /// What Slurm or MPI gives this process. `earlier` lists the parts of the job's earlier runs.
    pub fn from_environment(earlier: impl FnOnce() -> Vec<Part>) -> Result<Part> {
        Part::from_variables(variable, earlier)
    }

    fn from_variables(
        get: impl Fn(&str) -> Option<usize>,
        earlier: impl FnOnce() -> Vec<Part>,
    ) -> Result<Part> {
        let counted = RANKS
            .iter()
            .find_map(|[rank, size]| get(rank).zip(get(size)));
        if let Some(name) = LONE_RANKS.into_iter().find(|name| get(name).is_some())
            && counted.is_none()
        {
            return Err(format!("{name} is set, but not how many ranks there are; give --shard, as in `--shard ${name}/4`").into());
        }
        let (rank, ranks) = counted.unwrap_or((0, 1));
        let (task, array) = array_task(&get, earlier)?.unzip();
        let task = task.unwrap_or(0);
        let tasks = array.map_or(1, |array| array.count);
        match tasks.checked_mul(ranks) {
            Some(1) => Ok(Part::default()),
            Some(count) if rank < ranks => {
                let index = task * ranks + rank;
                let shard = Some(Shard { index, count });
                Ok(Part { shard, array })
            }
            _ => Err(format!(
                "Slurm or MPI makes this rank {rank} of {ranks} in task {task} of {tasks}, \
                 which is not a shard; give --shard"
            )
            .into()),
        }
    }
}

/// This task's index in its array. Slurm describes tasks that are run again as an array of their
/// own, so the whole one is taken from the earlier runs.
fn array_task(
    get: impl Fn(&str) -> Option<usize>,
    earlier: impl FnOnce() -> Vec<Part>,
) -> Result<Option<(usize, Tasks)>> {
    let get = |name: &str| get(&format!("SLURM_ARRAY_TASK_{name}"));
    let Some((id, count)) = get("ID").zip(get("COUNT")) else {
        return Ok(None);
    };
    let first = get("MIN").unwrap_or(if count == 1 { id } else { 0 });
    let given = Tasks {
        first,
        step: get("STEP").unwrap_or(1).max(1),
        count,
    };
    let (last, earlier) = (get("MAX").unwrap_or(id), earlier());
    let mut arrays: Vec<Tasks> = earlier.iter().filter_map(|part| part.array).collect();
    arrays.retain(|array| given.lie_within(last, *array));
    let array = match arrays[..] {
        [array, ..] if arrays.iter().all(|other| *other == array) => {
            Some(array).filter(|array| !given.may_replace(last, *array))
        }
        [] if count > 1 || earlier.is_empty() => Some(given),
        _ => None,
    };
    match array.and_then(|array| Some((array.index_of(id)?, array))) {
        Some(task) => Ok(Some(task)),
        None => Err(format!(
            "neither Slurm nor the job's earlier trials tell which shard the array task {id} is; \
             give --shard, as in `--shard 2/4`, or `--shard 0/1` to search everything"
        )
        .into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(variables: &str) -> impl Fn(&str) -> Option<usize> {
        let variables = variables.replace('@', "SLURM_ARRAY_TASK_");
        move |name| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name)?.1.parse().ok()
        }
    }

    fn part(variables: &str, earlier: &[Part]) -> Option<Part> {
        Part::from_variables(environment(variables), || earlier.to_vec()).ok()
    }

    /// The whole space is 0 of 1, and an error is `None`.
    fn shard(variables: &str, earlier: &[Part]) -> Option<(usize, usize)> {
        let shard = part(variables, earlier)?.shard;
        Some(shard.map_or((0, 1), |shard| (shard.index, shard.count)))
    }

    #[test]
    fn only_srun_gives_a_task_its_own_devices() {
        let srun = "SLURM_GPUS_PER_TASK=1 SLURM_LOCALID=3";
        let mpirun = "SLURM_GPUS_PER_TASK=4 SLURM_LOCALID=0 OMPI_COMM_WORLD_LOCAL_RANK=3";
        assert_eq!(rank_among(environment(srun), || 1), None);
        assert_eq!(rank_among(environment(srun), || 4), Some(3));
        assert_eq!(rank_among(environment(mpirun), || 4), Some(3));
    }

    #[test]
    fn launchers_give_shards() {
        let array = "@ID=5 @MIN=1 @STEP=2 @COUNT=3";
        for (variables, expected) in [
            ("SLURM_PROCID=0 SLURM_NTASKS=8", Some((0, 1))),
            ("SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=8", Some((3, 8))),
            (
                "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 PMI_RANK=1 PMI_SIZE=2",
                Some((1, 2)),
            ),
            (array, Some((2, 3))),
            (&format!("{array} PMI_RANK=1 PMI_SIZE=2"), Some((5, 6))),
            ("PMI_RANK=2 PMI_SIZE=2", None),
            ("PALS_RANKID=1", None),
            ("@ID=7 @MIN=1 @MAX=7 @COUNT=3", None),
        ] {
            assert_eq!(shard(variables, &[]), expected, "{variables}");
        }
    }

    #[test]
    fn array_tasks_that_are_run_again_keep_their_shards() {
        let earlier = [part("@ID=1 @MIN=1 @MAX=4 @COUNT=4", &[]).unwrap()];
        for (variables, expected) in [
            ("@ID=3 @MIN=3 @MAX=3 @COUNT=1", Some((2, 4))),
            ("@ID=1 @MIN=1 @MAX=1 @COUNT=1", Some((0, 4))),
            ("@ID=4 @MIN=3 @MAX=4 @COUNT=2", Some((3, 4))),
            ("@ID=1 @MIN=1 @MAX=4 @COUNT=2", Some((0, 4))),
            ("@ID=2 @MIN=1 @MAX=2 @COUNT=2", None),
            ("@ID=2 @MIN=1 @MAX=8 @COUNT=8", Some((1, 8))),
            ("@ID=9 @MIN=9 @MAX=9 @COUNT=1", None),
        ] {
            assert_eq!(shard(variables, &earlier), expected, "{variables}");
        }
        let alone = "@ID=3 @MIN=3 @MAX=3 @COUNT=1";
        assert_eq!(shard(alone, &[]), Some((0, 1)));
        let by_option = Part {
            array: None,
            ..earlier[0]
        };
        assert_eq!(shard(alone, &[by_option]), None);
    }
}
