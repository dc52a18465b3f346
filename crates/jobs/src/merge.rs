//! Joining the journals of a search's shards.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use wavelaunch_tune::record::ReportRecord;

use crate::Result;
use crate::files::about;
use crate::formats::journal::{self, Journal};
use crate::formats::{self, Outputs};

/// The trials of all the `journals`, which are also kept in the journal `into`.
///
/// The `outputs` are not written, but it is an error if one would replace a journal.
pub fn merge(journals: &[PathBuf], into: Option<&Path>, outputs: &Outputs) -> Result<ReportRecord> {
    let read = |path: &PathBuf| outputs.spare(path).and_then(|()| journal::read(path));
    let parts: Vec<_> = journals.iter().map(read).collect::<Result<_>>()?;
    let mut merged = parts.first().ok_or("there is nothing to merge")?.clone();
    for (path, part) in journals.iter().zip(&parts) {
        let (ours, theirs) = (&merged.report, &part.report);
        let difference = if theirs.device != ours.device {
            format!("is from {:?}, not {:?}", theirs.device, ours.device)
        } else if part.job != merged.job {
            "has another kernel, other arguments or another driver".to_owned()
        } else if theirs.objectives != ours.objectives {
            "has other objectives".to_owned()
        } else if part.metrics != merged.metrics {
            "defines other metrics; resume each shard with the same job, which works them out again"
                .to_owned()
        } else {
            continue;
        };
        let first = journals[0].display();
        return Err(about(path)(format!(
            "it cannot be merged with {first}, since it {difference}"
        )));
    }
    let shards: HashSet<_> = parts.iter().filter_map(|part| part.shard).collect();
    if let Some(count) = shards.iter().map(|shard| shard.count).max()
        && shards.len() < count
    {
        log::warn!("these are only {} of {count} shards", shards.len());
        // Journals of release 0.1 do not say how many trials were planned.
        merged.report.is_cut = merged.report.planned.is_none();
    }
    (merged.shard, merged.slurm_array) = (None, None);
    for part in &parts {
        merged.timeout = merged.timeout.min(part.timeout);
        merged.report.planned = merged.report.planned.max(part.report.planned);
        merged.report.restrict(&part.report.require);
    }
    merged.report.trials = journal::latest(parts.into_iter().flat_map(|part| part.report.trials));
    // Each shard timed its finalists against its own alone.
    for trial in &mut merged.report.trials {
        trial.retimed = false;
    }
    formats::complete_values(&mut merged.report);
    if let Some(path) = into {
        let (journal, earlier) = Journal::open(path, "--output")?;
        outputs.spare(path)?;
        let kept: HashSet<_> = merged.report.trials.iter().map(|t| &t.params).collect();
        let drops_some = earlier.is_some_and(|earlier| {
            let mut trials = earlier.report.trials.iter();
            trials.any(|trial| earlier.job != merged.job || !kept.contains(&trial.params))
        });
        journal.restart(&merged, drops_some)?;
    }
    Ok(merged.report)
}
