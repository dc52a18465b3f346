//! Searching by measurement, with each trial kept as it ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use wavelaunch_search::{Goal, Space};
use wavelaunch_tune::record::{ReportRecord, TrialRecord};
use wavelaunch_tune::{
    self as tune, Defaults, FailureKind, Hooks, Params, Progress, Tuning, index_of, listed,
    objective, params_of,
};

use super::{Options, budget, deadline};
use crate::cluster::Part;
use crate::files::folder_of;
use crate::formats::journal::{self, Contents, Journal};
use crate::formats::{Format, Live};
use crate::job::Job;
use crate::worker::{ParamsJson, Place, Pool, Target};
use crate::{Error, Result, Shard};

const TIMEOUT: Duration = Duration::from_secs(60);

/// What the command adds to the search's loop.
struct Keeper<'a> {
    job: &'a Job,
    journal: Journal,
    live: Live,
    progress: &'a dyn Fn(Progress<'_>),
}

/// Measures a job's configurations. Gives `None` if this is a shard with nothing to try.
pub fn run(
    job: &Job,
    options: &Options,
    progress: &dyn Fn(Progress<'_>),
) -> Result<Option<ReportRecord>> {
    let Part { shard, array } = match options.shard {
        None => Part::from_environment(|| earlier_parts(job.path(), options))?,
        given => Part {
            shard: given.filter(|shard| shard.count > 1),
            array: None,
        },
    };
    if shard.is_some() && options.outputs.paths().next().is_some() {
        return Err(
            "a shard has only part of the results; give the output files to \
             `wavelaunch merge`, or use `--shard 0/1` to search everything"
                .into(),
        );
    }
    let settings = options.settings(Some(job));
    let (deadline, is_verified) = (deadline(&settings), job.is_verified() && !options.no_verify);
    let mut kernel = job.kernel()?;
    let objectives = match settings.objectives.as_slice() {
        [] => vec![objective("seconds", Goal::Minimize)],
        named => named.to_vec(),
    };
    for objective in &objectives {
        job.check_objective(objective.name())?;
    }
    let sensing = job.sensing(&objectives);
    let error = sensing.quantities.iter().find(|it| it.is_an_error());
    if let Some(error) = error
        && !kernel
            .args
            .iter()
            .any(|arg| arg.has_answer_for_each_element())
    {
        return Err(format!(
            "`{}` is measured against an `answer`, and no array has one",
            error.name()
        )
        .into());
    }
    if !is_verified {
        kernel.turn_verification_off(error.is_some());
    }
    for input in kernel.data_files().chain([&kernel.file]) {
        options.outputs.spare(&job.folder().join(input))?;
    }
    if options.outputs.has(Format::Tuning)
        && (kernel.language.backend().is_none() || kernel.range.is_empty())
    {
        return Err("`load_tuning` is for device kernels that have one range for all configurations; use --header".into());
    }
    let mut tuning = options.tuning(&job.space, shard, &settings, &objectives, deadline)?;
    if !kernel.group_size.is_empty() {
        tuning = tuning.map(|tuning| tuning.group_items(job.product(&kernel.group_size)));
    }

    let scratch = tempfile::Builder::new().prefix("wavelaunch-").tempdir();
    let scratch = scratch.map_err(|error| format!("{error}; make room there, or set TMPDIR"))?;
    let timeout = settings.timeout.unwrap_or(TIMEOUT);
    let place = Place {
        device: settings.device.clone(),
        platform: None,
        sensing: sensing.clone(),
        folder: job.folder().to_owned(),
        scratch: std::path::absolute(scratch.path())?,
        timeout,
        echoes: false,
    };
    let first = params_of(job.space.config(0));
    let (
        mut pool,
        Target {
            mut report, driver, ..
        },
    ) = Pool::open(Arc::new(kernel.clone()), place, None, &first)?;
    report.set_params(&job.space);
    report.objectives = objectives;
    report.restrict(job.restrictions());
    report.configurations = Some(job.space.size());
    report.planned = Some(budget(&job.space, &settings));
    if !is_verified {
        // It is this search that goes unverified, and not its winner at other sizes.
        report.exceptions.clear();
    }
    let names: Vec<&str> = report.params().map(|(name, _)| name).collect();
    let defaults = kernel.needs_reference().then(|| Defaults {
        has_answers: kernel.args.iter().any(|arg| arg.answer.is_some()),
        ..job.defaults.clone()
    });
    let defaults = defaults.as_ref();
    let reference = defaults.map(|defaults| ParamsJson(defaults.configs[0].clone()));
    let circumstances = (&report.device, driver, sensing.energy, names, reference);
    let mut circumstances = serde_json::to_string(&circumstances)?;
    if !sensing.quantities.is_empty() || sensing.sets_clocks || sensing.gpu.is_some() {
        circumstances += &serde_json::to_string(&sensing)?;
    }
    let mut contents = Contents {
        job: kernel.hash(job.folder(), &job.space, &circumstances)?,
        metrics: job.metric_texts(),
        shard,
        slurm_array: array,
        timeout: timeout.as_secs_f64(),
        report,
    };
    let path = journal_path(job.path(), options, shard);
    let space = tuning.as_ref().map(Tuning::space);
    let journal = resume(&path, job, space, options, &mut contents)?;
    let mut report = contents.report;
    if let Some(tuning) = tuning {
        let mut keeper = Keeper {
            job,
            journal,
            live: options.outputs.follow(&report),
            progress,
        };
        let searched = tuning.run(&mut pool, &mut keeper, &mut report, defaults);
        log::info!("the trials are kept in {}", path.display());
        searched.map_err(explain)?;
        keeper.live.finish();
    }
    Ok((shard.is_none() || !report.trials.is_empty()).then_some(report))
}

fn journal_path(job: &Path, options: &Options, shard: Option<Shard>) -> PathBuf {
    let path = (options.trials.clone()).unwrap_or_else(|| job.with_extension("trials.jsonl"));
    let Some(Shard { index, count }) = shard else {
        return path;
    };
    let ending = path.extension().unwrap_or("jsonl".as_ref()).display();
    path.with_extension(format!("{index}-of-{count}.{ending}"))
}

/// The shard and the Slurm array of each journal of this job that lies beside this run's.
fn earlier_parts(job: &Path, options: &Options) -> Vec<Part> {
    let files = std::fs::read_dir(folder_of(&journal_path(job, options, None)));
    let parts = files.into_iter().flatten().flatten().filter_map(|file| {
        let name = PathBuf::from(file.file_name());
        let shard = Path::new(name.file_stem()?).extension()?.to_str()?;
        let shard = shard.replace("-of-", "/").parse().ok();
        let path = journal_path(job, options, Some(shard?));
        let contents = (path.file_name() == name.file_name()).then(|| journal::read(&path))?;
        Some(Part {
            shard,
            array: contents.ok()?.slurm_array,
        })
    });
    parts.collect()
}

/// Opens the journal, and takes from it the trials that still hold.
fn resume(
    path: &Path,
    job: &Job,
    space: Option<&Space>,
    options: &Options,
    contents: &mut Contents,
) -> Result<Journal> {
    let (journal, earlier) = Journal::open(path, "--trials")?;
    options.outputs.spare(path)?;
    let Some(earlier) = earlier else {
        return journal.restart(contents, false);
    };
    let mut kept = earlier.report.trials;
    let count = kept.len();
    if options.fresh {
        kept.clear();
    } else if earlier.job != contents.job && count > 0 {
        log::info!(
            "starting afresh: the kernel, its arguments, its default or the device has changed"
        );
        kept.clear();
    }
    kept.retain(|trial| space.is_some_and(|space| index_of(space, &trial.params).is_some()));
    if contents.timeout > earlier.timeout {
        kept.retain(|trial| !matches!(&trial.failure, Some(f) if f.kind == FailureKind::Hung));
    }
    // Release 0.1 planned no trials, and did not note which wrong results agree with each other.
    if earlier.report.planned.is_none() {
        kept.retain(
            |trial| !matches!(&trial.failure, Some(f) if f.kind == FailureKind::WrongResult),
        );
    }
    for trial in &mut kept {
        job.clear_metrics(trial);
        trial.retimed &= earlier.report.objectives == contents.report.objectives;
        job.add_metrics(trial);
    }
    if !kept.is_empty() {
        log::info!("resuming after {} trials", kept.len());
    }
    let drops_some = kept.len() < count;
    contents.report.trials = kept;
    journal.restart(contents, drops_some)
}

impl Hooks<Error> for Keeper<'_> {
    fn score(&self, trial: &mut TrialRecord) {
        self.job.add_metrics(trial);
    }

    fn keep(&mut self, trial: &TrialRecord) -> Result<()> {
        self.live.add(trial);
        self.journal.add(trial)
    }

    fn progress(&mut self, progress: Progress<'_>) {
        (self.progress)(progress);
    }

    fn stand_in(&mut self, params: &Params) {
        let name = listed(params);
        log::warn!("the default cannot be used, so {name} is the reference");
    }
}

pub(crate) fn explain(error: tune::Error<Error>) -> Error {
    let (advice, params, failure) = match error {
        tune::Error::Stopped(_, error) => return error,
        tune::Error::Search(error) => return error.into(),
        tune::Error::Mismatch(why) => return why.into(),
        tune::Error::Blank(why) => {
            return format!(
                "nothing can be verified on these data, since {why}; give the inputs varied data, as with \
                 `fill = \"random\"`. If that result is meant, give the array its `answer` or `verify = false`, \
                 or use --no-verify"
            )
            .into();
        }
        tune::Error::DefaultFails(params, failure) => {
            let advice = "the default configuration fails, so nothing says what a right result is; \
                          mend it, name another `default`, or give each output an `answer`";
            (advice.to_owned(), params, failure)
        }
        tune::Error::NoDefault(tried, params, failure) => {
            let advice = format!(
                "no default configuration runs, of the {tried} that were tried; name another \
                 `default`, or give each output an `answer`"
            );
            (advice, params, failure)
        }
        tune::Error::ReferenceChanged(params, failure) => {
            let advice = "an earlier trial no longer passes; use --fresh";
            (advice.to_owned(), params, failure)
        }
    };
    format!("{advice}\n{}: {failure}", listed(&params)).into()
}
