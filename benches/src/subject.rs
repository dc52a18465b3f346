//! A kernel with its arrays, whatever their types and ranks.

use std::fmt;
use std::ops::Range;
use std::time::{Duration, Instant};

use wavelaunch::Launch;
use wavelaunch::prelude::*;
use wavelaunch_core::testing::{Schedule, is_settled, schedule_of, with_schedule};

use crate::timing::device_seconds;
use crate::{Result, shape_text};

/// A group's shape, and the items that each thread runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// Threads along each axis.
    pub group: Vec<usize>,
    /// Items a thread along each axis.
    pub items: Vec<usize>,
    /// The axes from the fastest. With `None`, this is what `.group_size(..)` gives.
    pub order: Option<[usize; 6]>,
}

impl Tiling {
    /// One item a thread, as `.group_size(..)` gives.
    pub fn plain(group: &[usize]) -> Self {
        Self {
            group: group.to_vec(),
            items: vec![1; group.len()],
            order: None,
        }
    }
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shape_text(&self.group))?;
        if self.items.iter().any(|&count| count > 1) {
            write!(f, " ({})", shape_text(&self.items))?;
        }
        Ok(())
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
    /// The plan's reasons and the generated source.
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
        let Some(order) = tiling.order else {
            assert_eq!(tiling.items, [1; N], "several items a thread need an order");
            return kernel.group_size(std::array::from_fn::<_, N, _>(|axis| tiling.group[axis]));
        };
        let mut schedule = Schedule::plain(&tiling.group);
        schedule.items[..N].copy_from_slice(&tiling.items);
        with_schedule(kernel, Schedule { order, ..schedule })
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
        let tiling = Tiling {
            group: plan.group_size().to_vec(),
            items: plan.items_per_thread().to_vec(),
            order: Some(schedule_of(&plan).order),
        };
        Ok((tiling, is_settled(&plan)))
    }

    fn explain(&mut self) -> Result<String> {
        let range = self.range.clone();
        let mut kernel = self.kernel(None);
        Ok(format!(
            "/* {} */\n{}",
            kernel.plan(&range)?,
            kernel.source(&range)?
        ))
    }

    fn digest(&mut self, tiling: Option<&Tiling>) -> Result<Vec<f64>> {
        self.out.fill(T::ZERO)?;
        self.launch(tiling, 1)?;
        crate::data::digest(&self.out)
    }
}
