//! Times schedules that are given by hand, to see what the model should choose.

use std::fs::{self, File};
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use rayon::prelude::*;
use wavelaunch_benches::outcome::Bits;
use wavelaunch_benches::study::{Case, Sizes};
use wavelaunch_benches::workload::{How, Planned, Workload};
use wavelaunch_benches::{Result, notation};
use wavelaunch_ir::Schedule;

use crate::expert::Best;
use crate::options::Options;

/// Compilers recurse deeply on long kernels.
const STACK_BYTES: usize = 16 << 20;
/// A schedule that is this many times slower than the best so far is timed only once.
const HOPELESS: f64 = 2.0;
const HEAD: &str = "       µs   ratio  regs  spill  shared  occup.  bits   schedule";

/// One case at one size, with all the lines that name it.
struct Sweep<'a> {
    name: &'a str,
    case: &'static Case,
    sizes: Sizes,
    lines: Vec<Vec<&'a str>>,
    work: Box<dyn Workload>,
}

/// A schedule, with its plan or the reason that it has none.
type Candidate = (Schedule, Result<Planned>);

fn case_of(word: &str, options: &Options) -> Result<(&'static Case, Sizes)> {
    let (case, sizes) = Case::with_sizes(word)?;
    Ok((
        case,
        if sizes == Sizes::Odd {
            sizes
        } else {
            options.sizes
        },
    ))
}

fn read<'a>(text: &'a str, options: &Options) -> Result<Vec<Sweep<'a>>> {
    let (device, mut sweeps) = (options.device()?, Vec::<Sweep>::new());
    println!("{device}: {}", device.info().driver);
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split_whitespace();
        let Some(name) = words.next() else { continue };
        if let Some(sweep) = sweeps.iter_mut().find(|sweep| sweep.name == name) {
            sweep.lines.push(words.collect());
            continue;
        }
        let (case, sizes) = case_of(name, options)?;
        let work = case.open(&device, sizes)?;
        sweeps.push(Sweep {
            name,
            case,
            sizes,
            lines: vec![words.collect()],
            work,
        });
    }
    Ok(sweeps)
}

pub fn print(file: &str, options: &Options) -> Result<()> {
    let text = match file {
        "-" => io::read_to_string(io::stdin())?,
        _ => fs::read_to_string(file).map_err(|error| format!("{file}: {error}"))?,
    };
    let mut all: Box<dyn Write> = match &options.out {
        Some(path) => Box::new(File::create(path)?),
        None => Box::new(io::sink()),
    };
    let (mut sweeps, began) = (read(&text, options)?, Instant::now());
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .build()?;
    let compiled: Vec<_> = pool.install(|| sweeps.par_iter().map(Sweep::compile).collect());
    println!(
        "Compiled in {:.1?}. Ratios are over the expert's recorded time, and * marks the model's.\n{HEAD}",
        began.elapsed()
    );
    let mut failures = Vec::new();
    for (sweep, compiled) in sweeps.iter_mut().zip(compiled) {
        let report = |(model, candidates)| sweep.report(&model, candidates, options.top, &mut all);
        if let Err(error) = compiled.and_then(report) {
            failures.push(format!("{}: {error}", sweep.name));
        }
    }
    match failures.is_empty() {
        true => Ok(()),
        false => Err(failures.join("\n").into()),
    }
}

impl Sweep<'_> {
    /// Gives the model's plan, and compiles its schedule and those of the lines.
    fn compile(&self) -> Result<(Planned, Vec<Candidate>)> {
        let plan = |how| {
            let plans = catch_unwind(AssertUnwindSafe(|| self.work.plan_apart(how)));
            Ok(plans.map_err(|_| "the compiler panicked")??.remove(0))
        };
        let (model, plain): (Result<Planned>, _) =
            rayon::join(|| plan(How::Automatic), || plan(How::Plain));
        let model = plain.and(model)?;
        let mut schedules = vec![model.schedule];
        for line in &self.lines {
            for schedule in notation::read(line, &model)? {
                if !schedules.contains(&schedule) {
                    schedules.push(schedule);
                }
            }
        }
        let each = schedules.par_chunks(1).with_max_len(1);
        let candidates = each.map(|one| (one[0], plan(How::Given(one)))).collect();
        Ok((model, candidates))
    }

    /// Times each candidate. Prints the best, the model's and any that are wrong, and writes them all.
    fn report(
        &mut self,
        model: &Planned,
        candidates: Vec<Candidate>,
        top: usize,
        all: &mut dyn Write,
    ) -> Result<()> {
        let plain = self.work.output(How::Plain)?;
        let (mut rows, mut skipped, mut best) = (Vec::new(), Vec::new(), f64::INFINITY);
        for (schedule, plan) in candidates {
            let (words, how) = (
                notation::write(&schedule, model.rank),
                How::Given(&[schedule]),
            );
            let plan = match plan {
                Ok(plan) => plan,
                Err(error) => {
                    skipped.push(format!("skipped {words}: {error}"));
                    continue;
                }
            };
            let mut time = || -> Result<_> {
                self.work.reset()?;
                let once = self.work.seconds(how, 1)?;
                let bits = Bits::of(&self.work.summary()?, &plain, self.case.reordering());
                // A first launch also loads the code, so it is not the one to judge by.
                let seconds = once.min(self.work.seconds(how, 1)?);
                match seconds < HOPELESS * best {
                    true => Ok((self.work.typical_seconds(how)?, bits)),
                    false => Ok((seconds, bits)),
                }
            };
            let (seconds, bits) = time().map_err(|error| format!("{words}: {error}"))?;
            best = best.min(seconds);
            rows.push((seconds, bits, plan, words));
        }
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));

        let title = format!(
            "{}: {} timed, {} skipped",
            self.name,
            rows.len(),
            skipped.len()
        );
        println!("{title}");
        writeln!(all, "\n{title}\n{HEAD}")?;
        let expert = Best::recorded(self.case, self.sizes).seconds;
        for (place, (seconds, bits, plan, words)) in rows.iter().enumerate() {
            let known = |count: Option<u32>| count.map_or("-".into(), |count| count.to_string());
            let is_modelled = plan.schedule == model.schedule;
            let row = format!(
                "{:9.1} {:7.2} {:>5} {:>6} {:7} {:6.0}%  {bits:5}  {words}{}",
                seconds * 1e6,
                seconds / expert,
                known(plan.resources.registers),
                known(plan.resources.spilled_bytes),
                plan.resources.shared_bytes,
                plan.occupancy * 100.0,
                if is_modelled { " *" } else { "" },
            );
            if place < top || is_modelled || *bits == Bits::Wrong {
                println!("{row}");
            }
            writeln!(all, "{row}")?;
        }
        skipped
            .iter()
            .try_for_each(|line| writeln!(all, "{line}"))?;
        match rows.iter().any(|row| row.1 == Bits::Wrong) {
            true => Err("some outputs are not the plain schedule's".into()),
            false => Ok(()),
        }
    }
}

/// Launches each schedule that the words stand for once, or the model's if there are no words.
pub fn launch_once(name: &str, words: &[&str], options: &Options) -> Result<()> {
    let (case, sizes) = case_of(name, options)?;
    let work = &mut *case.open(&options.device()?, sizes)?;
    let model = work.plan(How::Automatic)?.remove(0);
    for schedule in notation::read(if words.is_empty() { &["model"] } else { words }, &model)? {
        let how = How::Given(&[schedule]);
        println!("{}", work.plan(how)?[0].text);
        work.launch(how)?;
        work.device().sync()?;
    }
    Ok(())
}
