//! A kernel with its arrays, whatever their types and ranks.

use std::fmt;
use std::ops::Range;
use std::time::{Duration, Instant};

use wavelaunch::Launch;
use wavelaunch::prelude::*;
use wavelaunch_core::testing::{Schedule, is_settled, schedule_of, with_schedule};

use crate::timing::device_seconds;
use crate::{Result, shape_text};

/// A schedule, for a range of some rank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// Threads along each axis.
    pub group: Vec<usize>,
    /// All of it. With `None`, this is what `.group_size(..)` gives.
    pub schedule: Option<Schedule>,
}

impl Tiling {
    /// One item a thread, as `.group_size(..)` gives.
    pub fn plain(group: &[usize]) -> Self {
        Self {
            group: group.to_vec(),
            schedule: None,
        }
    }

    /// A whole schedule.
    pub fn of(schedule: Schedule, rank: usize) -> Self {
        Self {
            group: schedule.group[..rank].to_vec(),
            schedule: Some(schedule),
        }
    }
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shape_text(&self.group))?;
        let Some(schedule) = self.schedule else {
            return Ok(());
        };
        if schedule.items_per_thread() > 1 {
            write!(f, " ({})", shape_text(&schedule.items[..self.group.len()]))?;
        }
        let transforms = [
            (schedule.stage > 0 && schedule.spread == 1, ", staged"),
            (schedule.spread > 1, ", spread"),
            (schedule.widen > 1, ", widened"),
            (schedule.combine > 0, ", combined"),
        ];
        let mut used = transforms.iter().filter(|it| it.0);
        used.try_for_each(|it| f.write_str(it.1))
    }
}

/// A kernel that is ready to launch. Where no tiling is given, the launcher chooses.
pub trait Subject: Send {
    /// Its device.
    fn device(&self) -> &Device;
    /// The extents of its range.
    fn extents(&self) -> Vec<usize>;
    /// Queues that many launches.
    fn launch(&mut self, tiling: Option<&Tiling>, launches: usize) -> Result<()>;
    /// Compiles a launch, and gives what it would use and whether that is final.
    fn plan(&mut self, tiling: Option<&Tiling>) -> Result<(Tiling, bool)>;
    /// The plan's reasons.
    fn reasons(&mut self) -> Result<String>;
    /// Those and the generated source.
    fn explain(&mut self) -> Result<String>;
    /// Clears the output, launches once, and gives the output's digest.
    fn digest(&mut self, tiling: Option<&Tiling>) -> Result<Vec<f64>>;

    /// The device's seconds a launch, over that many.
    fn seconds(&mut self, tiling: Option<&Tiling>, launches: usize) -> Result<f64> {
        let device = self.device().clone();
        device_seconds(&device, launches, || self.launch(tiling, launches))
    }

    /// Launches until refinement is done, and gives the choice.
    fn settle(&mut self) -> Result<Tiling> {
        let began = Instant::now();
        loop {
            let (tiling, settled) = self.plan(None)?;
            if settled {
                return Ok(tiling);
            }
            if began.elapsed() > Duration::from_secs(20) {
                return Err("refinement did not settle in 20 seconds".into());
            }
            self.launch(None, 8)?;
            self.device().sync()?;
        }
    }
}

type Call<I, T, const M: usize, const N: usize> =
    for<'a> fn(&'a I, &'a mut Array<T, M>) -> Launch<'a, N>;

struct Bound<I, T: Number, const M: usize, const N: usize> {
    inputs: I,
    out: Array<T, M>,
    range: [Range<usize>; N],
    call: Call<I, T, M, N>,
}

/// The subject that launches `call` over `range`.
pub fn bind<I: Send + 'static, T: Number, const M: usize, const N: usize>(
    inputs: I,
    out: Array<T, M>,
    range: [Range<usize>; N],
    call: Call<I, T, M, N>,
) -> Box<dyn Subject> {
    Box::new(Bound {
        inputs,
        out,
        range,
        call,
    })
}

impl<I, T: Number, const M: usize, const N: usize> Bound<I, T, M, N> {
    fn kernel(&mut self, tiling: Option<&Tiling>) -> Launch<'_, N> {
        let kernel = (self.call)(&self.inputs, &mut self.out);
        let Some(tiling) = tiling else {
            return kernel;
        };
        match tiling.schedule {
            Some(schedule) => with_schedule(kernel, schedule),
            None => kernel.group_size(std::array::from_fn::<_, N, _>(|axis| tiling.group[axis])),
        }
    }
}

impl<I: Send, T: Number, const M: usize, const N: usize> Subject for Bound<I, T, M, N> {
    fn device(&self) -> &Device {
        self.out.device()
    }

    fn extents(&self) -> Vec<usize> {
        self.range.iter().map(Range::len).collect()
    }

    fn launch(&mut self, tiling: Option<&Tiling>, launches: usize) -> Result<()> {
        let range = self.range.clone();
        let mut kernel = self.kernel(tiling);
        Ok((0..launches).try_for_each(|_| kernel.launch(&range))?)
    }

    fn plan(&mut self, tiling: Option<&Tiling>) -> Result<(Tiling, bool)> {
        let range = self.range.clone();
        let plan = self.kernel(tiling).plan(range)?;
        Ok((Tiling::of(schedule_of(&plan), N), is_settled(&plan)))
    }

    fn reasons(&mut self) -> Result<String> {
        let range = self.range.clone();
        Ok(self.kernel(None).plan(range)?.to_string())
    }

    fn explain(&mut self) -> Result<String> {
        let (reasons, range) = (self.reasons()?, self.range.clone());
        Ok(format!(
            "/* {reasons} */\n{}",
            self.kernel(None).source(range)?
        ))
    }

    fn digest(&mut self, tiling: Option<&Tiling>) -> Result<Vec<f64>> {
        self.out.fill(T::ZERO)?;
        self.launch(tiling, 1)?;
        crate::data::digest(&self.out)
    }
}
