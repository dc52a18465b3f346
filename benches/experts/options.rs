//! The command line.

use std::time::Duration;

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::outcome::PATIENCE;
use wavelaunch_benches::study::Sizes;

pub const USAGE: &str = "\
usage: experts [table] [CASE..]      the cases beside the expert's
       experts after-spmv            `spmv_skewed` after `spmv`, and in a process of its own
       experts fluent                the cases written with iterators, beside the loops
       experts sweep FILE            times the schedules in a file, or with `-` in the standard input
       experts once CASE [WORD..]    launches one schedule once, for a profiler

  --on cuda,opencl,wgpu   the devices; only `table` takes several
  --odd                   makes every large extent odd, as `gemv:odd` does in `sweep` and `once`
  --recorded              takes the expert's times from a table of an H100's, as `sweep` always does
  --patience SECONDS      how long a case may take to settle (2.5)
  --top COUNT             the schedules that `sweep` prints for each case (8)
  --out FILE              where `sweep` writes them all

A line of a sweep is a case and words such as `group=16x16 items=4x4,8x8 order=1x0 widen=4 stage=16
spread=1 combine=0 bins=0 specialise`. Commas list alternatives. Other fields are plain, or after the
word `model` are the model's.";

pub struct Options {
    /// The arguments that are not options.
    pub words: Vec<String>,
    pub devices: Vec<String>,
    pub sizes: Sizes,
    pub recorded: bool,
    pub patience: Duration,
    pub top: usize,
    pub out: Option<String>,
}

impl Options {
    pub fn read(mut arguments: impl Iterator<Item = String>) -> Result<Self> {
        let mut options = Self {
            words: Vec::new(),
            devices: vec!["cuda".into()],
            sizes: Sizes::Round,
            recorded: false,
            patience: PATIENCE,
            top: 8,
            out: None,
        };
        while let Some(argument) = arguments.next() {
            let mut value = || {
                arguments
                    .next()
                    .ok_or_else(|| format!("{argument} needs a value"))
            };
            match argument.as_str() {
                "--on" => options.devices = value()?.split(',').map(str::to_owned).collect(),
                "--odd" => options.sizes = Sizes::Odd,
                "--recorded" => options.recorded = true,
                "--patience" => options.patience = Duration::try_from_secs_f64(value()?.parse()?)?,
                "--top" => options.top = value()?.parse()?,
                "--out" => options.out = Some(value()?),
                other if other.starts_with("--") => return Err(USAGE.into()),
                _ => options.words.push(argument),
            }
        }
        Ok(options)
    }

    /// The one device of a part that takes no more.
    pub fn device(&self) -> Result<Device> {
        match &self.devices[..] {
            [name] => Ok(Device::open(name)?),
            _ => Err("only `table` takes several devices".into()),
        }
    }
}
