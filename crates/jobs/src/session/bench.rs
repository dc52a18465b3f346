//! Runs a script's configurations in workers, with its check and its observers.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value as Json, json};
use wavelaunch_search::Parameter;
use wavelaunch_tune::{FailureKind, Params, Passed, Readiness, Runner, listed};

use super::{Event, Positions, Script, params, positions};
use crate::worker::{Kernels, Place, Pool, Pulse, Resolved, Sensing, Target, Variant};
use crate::{Error, Kernel, Result, clocks, duration};

type Stop = wavelaunch_tune::Stop<Error>;

/// How often the script can end a search that is waiting for a worker.
const PULSE: Duration = Duration::from_millis(50);
/// How often its observers are called during a run.
const DURING: Duration = Duration::from_micros(100);

/// Where and how a [`Bench`] runs.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BenchOptions {
    device: Option<String>,
    platform: Option<[usize; 2]>,
    sensing: Sensing,
    folder: PathBuf,
    scratch: PathBuf,
    timeout: f64,
    /// How many more runs each configuration gets for the script's observers.
    observed_runs: usize,
    /// Some configurations, the first of which is set up at once. A kernel is refused if none of them
    /// takes its arguments.
    samples: Vec<Positions>,
}

struct Scripted {
    script: Arc<dyn Script>,
    parameters: Vec<Parameter>,
    samples: Vec<Positions>,
}

impl Kernels for Scripted {
    fn resolve(&self, params: &Params) -> Result<Resolved> {
        let (set, variant) = self.script.variant(&positions(&self.parameters, params)?)?;
        let params = variant.map_or_else(|| Ok(params.clone()), |it| it.attach(params))?;
        Ok(Resolved { set, params })
    }

    fn kernel(&self, params: &Params) -> Result<Kernel> {
        let config = positions(&self.parameters, params)?;
        let (mut kernel, (set, own)) =
            (self.script.kernel(&config)?, self.script.variant(&config)?);
        if let Some(own) = own {
            let mut samples = vec![own.defines];
            for sample in self.samples.iter().filter(|&sample| *sample != config) {
                let (other_set, other) = self.script.variant(sample)?;
                samples.extend(
                    other
                        .filter(|_| other_set == set)
                        .map(|Variant { defines, .. }| defines),
                );
            }
            kernel.hints.set_samples(samples);
        }
        Ok(kernel)
    }
}

/// A script's workers, which end when this is dropped.
pub struct Bench {
    pool: Pool,
    scripted: Arc<Scripted>,
    target: Target,
    observed_runs: usize,
    /// The configurations that the script's check has passed.
    checked: HashSet<Params>,
    /// How long the last first verification took.
    verifying: Duration,
    has_warned: bool,
}

impl Bench {
    /// Starts the first worker.
    pub fn open(
        script: Arc<dyn Script>,
        parameters: Vec<Parameter>,
        options: BenchOptions,
    ) -> Result<Bench> {
        let first = params(
            &parameters,
            options
                .samples
                .first()
                .ok_or("a bench needs a configuration")?,
        )?;
        let place = Place {
            device: options.device,
            platform: options.platform,
            sensing: Sensing {
                sets_clocks: clocks::are_among(&parameters),
                ..options.sensing
            },
            folder: options.folder,
            echoes: true,
            scratch: options.scratch,
            timeout: duration(options.timeout).map_err(|cause| format!("timeout: {cause}"))?,
        };
        let listener = script.clone();
        let pulse: Pulse = Arc::new(move || listener.notice(Event::Pulse).map(|()| PULSE));
        let scripted = Arc::new(Scripted {
            script,
            parameters,
            samples: options.samples,
        });
        let (pool, target) = Pool::open(scripted.clone(), place, Some(pulse), &first)?;
        Ok(Bench {
            pool,
            scripted,
            target,
            observed_runs: options.observed_runs,
            checked: HashSet::new(),
            verifying: Duration::ZERO,
            has_warned: false,
        })
    }

    /// The device's `name`, `driver` and `max_threads`.
    pub fn device(&self) -> Json {
        let target = &self.target;
        json!({"name": target.report.device, "driver": target.driver, "max_threads": target.max_threads})
    }

    /// Runs a configuration once, and has the script check it.
    pub fn run(&mut self, config: &Positions) -> Result<()> {
        match self.verify(&params(&self.scripted.parameters, config)?) {
            Ok(_) => Ok(()),
            Err(Stop::Failed(failure)) => Err(failure.to_string().into()),
            Err(Stop::Late) => Err("its time ran out".into()),
            Err(Stop::Fatal(error)) => Err(error),
        }
    }

    /// Compiles some of the configurations that are to come, on all cores.
    pub fn prepare(&mut self, configs: &[Positions], patience: Duration) -> Result<()> {
        let configs = configs
            .iter()
            .map(|config| params(&self.scripted.parameters, config));
        match self
            .pool
            .compile(&configs.collect::<Result<Vec<_>>>()?, patience)
        {
            Err(Stop::Fatal(error)) => Err(error),
            _ => Ok(()),
        }
    }

    fn verify_first(&mut self, params: &Params) -> Result<Passed, Stop> {
        let (script, config) = (
            &self.scripted.script,
            positions(&self.scripted.parameters, params)?,
        );
        let Some(files) = script.outputs(&config)? else {
            return self.pool.verify(params);
        };
        let (passed, written) = self.pool.save(params, &files)?;
        match script.check(&config, &written)? {
            true => Ok(passed),
            false => Err(Stop::failed(
                FailureKind::WrongResult,
                "its output fails the check",
            )),
        }
    }

    fn observed_run(&mut self, params: &Params) -> Result<(), Stop> {
        let (script, has_started) = (self.scripted.script.clone(), AtomicBool::new(false));
        script.notice(Event::BeforeStart)?;
        let during: Pulse = Arc::new(move || {
            let event = match has_started.swap(true, Ordering::Relaxed) {
                true => Event::During,
                false => Event::AfterStart,
            };
            script.notice(event).map(|()| DURING)
        });
        let usual = self.pool.pulse.replace(during);
        let sampled = self.pool.sample(params, 1);
        self.pool.pulse = usual;
        sampled?;
        Ok(self.scripted.script.notice(Event::AfterFinish)?)
    }
}

/// It gives no marks, and takes any data: Kernel Tuner would accept what those refuse.
impl Runner for Bench {
    type Error = Error;

    fn compile(&mut self, configs: &[Params], patience: Duration) -> Result<Vec<Readiness>, Stop> {
        self.pool.compile(configs, patience)
    }

    fn end_by(&mut self, deadline: Instant) {
        self.pool.end_by(deadline);
    }

    fn compile_seconds(&self, params: &Params) -> f64 {
        self.pool.compile_seconds(params)
    }

    fn verify(&mut self, params: &Params) -> Result<Passed, Stop> {
        let mut passed = if self.checked.contains(params) {
            self.pool.verify(params)?
        } else {
            let began = Instant::now();
            let passed = self.verify_first(params)?;
            self.verifying = began.elapsed();
            self.checked.insert(params.clone());
            passed
        };
        if let Some(remark) = passed.remark.take().filter(|_| !self.has_warned) {
            self.has_warned = true;
            log::warn!(
                "the configurations' outputs differ, so some may be wrong. With {}, {remark}. Give an \
                 `answer` or `verify` to have wrong ones rejected",
                listed(params)
            );
        }
        passed.doubts.clear();
        Ok(passed)
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        self.pool.sample(params, runs)
    }

    fn power(&mut self, params: &Params, seconds: f64) -> Result<Option<f64>, Stop> {
        self.pool.power(params, seconds)
    }

    fn observe(&mut self, params: &Params, seconds: f64) -> Result<Vec<(String, f64)>, Stop> {
        let (script, config) = (
            self.scripted.script.clone(),
            positions(&self.scripted.parameters, params)?,
        );
        let mut measured = self.pool.observe(params, seconds)?;
        measured.push((
            "verification_time".to_owned(),
            self.verifying.as_secs_f64() * 1e3,
        ));
        script.notice(Event::Configuration(&config))?;
        (0..self.observed_runs).try_for_each(|_| self.observed_run(params))?;
        script.notice(Event::Observed(&config, &measured))?;
        // The script puts them in the trial's entry, by the names that it has for them.
        Ok(Vec::new())
    }
}
