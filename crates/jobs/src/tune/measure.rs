//! Searching by measurement, with each trial kept as it ends.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use wavelaunch::FailureKind;
use wavelaunch_search::{Config, Goal, Search};
use wavelaunch_tune::record::{Report, Trial, objective};
use wavelaunch_tune::timing::finalists;

use super::{Options, Part, Progress, Shard, index_of, params_of, record};
use crate::Result;
use crate::files::folder_of;
use crate::formats::Format;
use crate::formats::journal::{self, Contents, Journal};
use crate::job::{Job, Settings};
use crate::worker::{Params, Setup, Supervisor, Target};

const TIMEOUT: Duration = Duration::from_secs(60);
/// While the default is sought, only this many failures count as trials, so that they leave some budget.
const MOST_RECORDED: usize = 8;

/// One run of the command.
struct Run<'a> {
    job: &'a Job,
    supervisor: Supervisor,
    search: Search,
    report: Report,
    journal: Journal,
    progress: &'a dyn Fn(Progress<'_>),
}

pub fn run(
    job: &Job,
    options: &Options,
    settings: &Settings,
    Part { shard, array }: Part,
    progress: &dyn Fn(Progress<'_>),
) -> Result<Report> {
    let started = Instant::now();
    let kernel = job.kernel()?;
    let objectives = match settings.objectives.as_slice() {
        [] => vec![objective("seconds", Goal::Minimize)],
        named => named.to_vec(),
    };
    for objective in &objectives {
        job.check_objective(objective.name())?;
    }
    for input in kernel.data_files().chain([&kernel.file]) {
        options.outputs.spare(&job.folder().join(input))?;
    }
    if options.outputs.has(Format::Tuning)
        && (kernel.language.backend().is_none() || kernel.range.is_empty())
    {
        return Err("`load_tuning` is for device kernels that have a range; use --header".into());
    }
    if kernel.needs_reference() && kernel.has_only_zeros() {
        log::warn!(
            "every array starts as zeros, on which a wrong configuration can look right; \
             give the inputs data, as with `fill = \"random\"`"
        );
    }
    let search = options.search(&job.space, shard, settings, &objectives)?;

    let scratch = tempfile::Builder::new().prefix("wavelaunch-").tempdir();
    let scratch = scratch.map_err(|error| format!("{error}; make room there, or set TMPDIR"))?;
    let energy = job.needs_energy(&objectives);
    let setup = Setup {
        kernel: kernel.clone(),
        device: settings.device.clone(),
        energy,
        scratch: std::path::absolute(scratch.path())?,
    };
    let timeout = settings.timeout.unwrap_or(TIMEOUT);
    let mut supervisor = Supervisor::new(setup, job.folder(), timeout);
    let Target { mut report, driver } = supervisor.target()?;
    (report.params, report.objectives) = (params_of(&job.space), objectives);
    report.restrict(job.restrictions());
    let names: Vec<&str> = report.params().map(|(name, _)| name).collect();
    let default = Params(Trial::params_of(job.space.config(job.defaults.indices[0])));
    let reference = kernel.needs_reference().then_some(default);
    let circumstances = (&report.device, driver, energy, names, reference);
    let circumstances = serde_json::to_string(&circumstances)?;
    let mut contents = Contents {
        job: kernel.hash(job.folder(), &job.space, &circumstances)?,
        metrics: job.metric_texts(),
        shard,
        slurm_array: array,
        timeout: timeout.as_secs_f64(),
        report,
    };
    let path = journal_path(job.path(), options, shard);
    let journal = resume(&path, job, search.as_ref(), options, &mut contents)?;
    let Some(search) = search else {
        return Ok(contents.report);
    };
    let mut run = Run {
        job,
        supervisor,
        search,
        report: contents.report,
        journal,
        progress,
    };
    let searched = run.search(settings.max_time.map(|time| started + time));
    log::info!("the trials are kept in {}", path.display());
    searched.map(|()| run.report)
}

fn journal_path(job: &Path, options: &Options, shard: Option<Shard>) -> PathBuf {
    let path = (options.trials.clone()).unwrap_or_else(|| job.with_extension("trials.jsonl"));
    let Some(Shard { index, count }) = shard else {
        return path;
    };
    let ending = path.extension().unwrap_or("jsonl".as_ref()).display();
    path.with_extension(format!("{index}-of-{count}.{ending}"))
}

/// The parts that the shards' journals beside this run's were kept for.
pub fn earlier_parts(job: &Path, options: &Options) -> Vec<Part> {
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
    search: Option<&Search>,
    options: &Options,
    contents: &mut Contents,
) -> Result<Journal> {
    let (journal, earlier) = Journal::open(path, "--trials")?;
    options.outputs.spare(path)?;
    let mut kept = Vec::new();
    let mut count = 0;
    if let Some(earlier) = earlier {
        count = earlier.report.trials.len();
        if earlier.job == contents.job && !options.fresh {
            let is_ours =
                |trial: &Trial| search.is_some_and(|s| index_of(s.space(), trial).is_some());
            kept.extend(earlier.report.trials.into_iter().filter(is_ours));
            if contents.timeout > earlier.timeout {
                kept.retain(|trial| {
                    trial
                        .failure
                        .as_ref()
                        .is_none_or(|f| f.kind != FailureKind::Hung)
                });
            }
        } else if count > 0 && !options.fresh {
            log::info!(
                "starting afresh: the kernel, its arguments, its default or the device has changed"
            );
        }
        for trial in &mut kept {
            trial.metrics.clear();
            trial.retimed &= earlier.report.objectives == contents.report.objectives;
            job.add_metrics(trial);
        }
    }
    if !kept.is_empty() {
        log::info!("resuming after {} trials", kept.len());
    }
    let drops_some = kept.len() < count;
    contents.report.trials = kept;
    journal.restart(contents, drops_some)
}

impl Run<'_> {
    fn search(&mut self, deadline: Option<Instant>) -> Result<()> {
        for trial in std::mem::take(&mut self.report.trials) {
            let index = index_of(self.search.space(), &trial);
            if let Some(index) = index.filter(|&index| self.search.history().is_free(index)) {
                record(&mut self.search, &mut self.report, index, trial)?;
            }
        }
        self.show_progress();
        let history = self.search.history();
        if history.taken() < history.max_trials() {
            // Finalists of an earlier run must not outrank what this one finds.
            self.clear_finalists()?;
            self.run_default()?;
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        'search: loop {
            let history = self.search.history();
            let is_exhaustive = history.max_trials() == history.space().size();
            // A guided search is blind to the trials that it has asked for ahead.
            let ahead = match is_exhaustive {
                true => 4 * cores,
                false => cores.min(16).min(history.max_trials().div_ceil(8)),
            };
            let indices = self.search.ask_many(ahead);
            if indices.is_empty() {
                break;
            }
            let batch: Vec<Params> = indices.iter().map(|&index| self.params(index)).collect();
            for (place, &index) in indices.iter().enumerate() {
                if deadline.is_some_and(|end| Instant::now() > end)
                    && !self.report.trials.is_empty()
                {
                    break 'search;
                }
                self.measure(index, &batch[place + 1..])?;
            }
        }
        self.retime_finalists()
    }

    fn params(&self, index: usize) -> Params {
        Params(Trial::params_of(self.search.space().config(index)))
    }

    fn best(&self) -> Option<&Trial> {
        let history = self.search.history();
        let place = history.trials().element_offset(history.best()?)?;
        self.report.trials.get(place)
    }

    fn measure(&mut self, index: usize, ahead: &[Params]) -> Result<Trial> {
        // Under any other objective a slow configuration can still win.
        let is_for_time = matches!(self.report.objectives.as_slice(),
            [only] if !only.is_maximized() && matches!(only.name(), "seconds" | "time"));
        let best = self.best().filter(|_| is_for_time).map(Trial::seconds);
        let mut trial = self.supervisor.measure(&self.params(index), ahead, best)?;
        self.job.add_metrics(&mut trial);
        self.journal.add(&trial)?;
        record(&mut self.search, &mut self.report, index, trial.clone())?;
        self.show_progress();
        Ok(trial)
    }

    /// Runs the default configuration first, so that every run and shard has the same reference.
    fn run_default(&mut self) -> Result<()> {
        if !self.supervisor.needs_reference() {
            return Ok(());
        }
        let job = self.job;
        let configs = job.defaults.indices.iter().map(|&i| job.space.config(i));
        let all: Vec<Params> = configs
            .clone()
            .map(|c| Params(Trial::params_of(c)))
            .collect();
        let mut first = None;
        for (number, config) in configs.enumerate() {
            let history = self.search.history();
            if history.taken() == history.max_trials() {
                return Ok(());
            }
            let index = self.search.space().find(&config.values());
            let trial =
                match index.filter(|&index| number < MOST_RECORDED && history.is_free(index)) {
                    Some(index) => self.measure(index, &[])?,
                    None => {
                        let ahead = &all[number + 1..all.len().min(2 * number + 1)];
                        self.supervisor.measure(&all[number], ahead, Some(0.0))?
                    }
                };
            match trial.failure.as_ref().map(|failure| failure.kind) {
                None if number == 0 && !job.defaults.is_inexact => return Ok(()),
                None => return self.adopt_stand_in(config),
                Some(FailureKind::Crashed | FailureKind::Hung) => {
                    return Err(format!(
                        "the default configuration fails, so nothing says what a right result is; \
                         mend it, name another `default`, or give each output an `answer`\n{trial}"
                    )
                    .into());
                }
                Some(_) => drop(first.get_or_insert(trial)),
            }
        }
        match first.filter(|_| all.len() < job.space.size()) {
            Some(first) => Err(format!(
                "no default configuration runs, of the {} that were tried; name another `default`, \
                 or give each output an `answer`\n{first}",
                all.len()
            )
            .into()),
            // Every configuration fails, and the trials will say why.
            None => Ok(()),
        }
    }

    /// Which configuration stands in for the default can change between runs, so this one must agree
    /// with what earlier runs accepted.
    fn adopt_stand_in(&mut self, config: Config<'_>) -> Result<()> {
        log::warn!("the default cannot be used, so {config} is the reference");
        let Some(passed) = self.report.trials.iter().find(|t| t.failure.is_none()) else {
            return Ok(());
        };
        let again = (self.supervisor).measure(&Params(passed.params.clone()), &[], Some(0.0))?;
        match again.failure {
            None => Ok(()),
            Some(_) => {
                Err(format!("an earlier trial no longer passes; use --fresh\n{again}").into())
            }
        }
    }

    fn clear_finalists(&mut self) -> Result<()> {
        for trial in self.report.trials.iter_mut().filter(|trial| trial.retimed) {
            trial.retimed = false;
            self.journal.add(trial)?;
        }
        Ok(())
    }

    /// Times the best few again, side by side. If that leaves another trial ahead of them all, the
    /// best few are timed once more, so that the winner is also the best in the exported files.
    fn retime_finalists(&mut self) -> Result<()> {
        for _ in 0..3 {
            let places = finalists(&self.report).into_iter();
            let finalists: Vec<Trial> = places
                .map(|place| self.report.trials[place].clone())
                .collect();
            if finalists.len() < 2 || finalists[0].retimed {
                break;
            }
            (self.progress)(Progress::Finalists);
            let mut retimed = self.supervisor.retime(finalists)?;
            if retimed.is_empty() {
                break;
            }
            self.clear_finalists()?;
            for trial in &mut retimed {
                self.job.add_metrics(trial);
                self.journal.add(trial)?;
            }
            let trials = std::mem::take(&mut self.report.trials);
            self.report.trials = journal::latest(trials.into_iter().chain(retimed));
        }
        Ok(())
    }

    fn show_progress(&self) {
        let name = self.report.objectives[0].name();
        (self.progress)(Progress::Trials {
            done: self.report.trials.len(),
            most: self.search.history().max_trials(),
            best: self
                .best()
                .and_then(|trial| Some((name, trial.metric(name)?))),
        });
    }
}
