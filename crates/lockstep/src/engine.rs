//! A kernel's programs, and the choice of one for a launch.

use std::sync::{Arc, Mutex};

use smallvec::SmallVec;
use wavelaunch_backend::lock;
use wavelaunch_ir::analysis::{self, Bounds, Prover};
use wavelaunch_ir::passes::lockstep::for_group;
use wavelaunch_ir::{Error, Kernel, MAX_RANK, SiteSet};

use crate::compile::compile;
use crate::run::{Compiled, first_spanned};
use crate::variant::Variant;
use crate::{Isa, Job, Launch};

/// The most scalars that an array may span. Offsets are signed numbers of 32 bits, and those of
/// inactive lanes may lie a batch further out.
const MOST_SCALARS: usize = (1 << 31) - (1 << 16);

/// Past this many programs for one group size, new launches keep all their checks.
const MOST_PROGRAMS: usize = 16;

/// What holds for every launch of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether a data race is a fault.
    pub finds_races: bool,
    /// Whether items must run one at a time, since they print or wait for each other.
    pub is_serial: bool,
}

/// Runs one kernel, from any thread.
pub struct Lockstep {
    kernel: Arc<Kernel>,
    options: Options,
    forms: Mutex<Vec<Arc<Form>>>,
}

/// The kernel for one group size.
struct Form {
    group: [usize; MAX_RANK],
    kernel: Kernel,
    shared_bytes: u64,
    prover: Prover,
    programs: Mutex<Vec<Compiled>>,
}

impl Lockstep {
    /// It compiles nothing. The kernel has passed `check_barriers`.
    pub fn new(kernel: Arc<Kernel>, options: Options) -> Self {
        let forms = Mutex::default();
        Self {
            kernel,
            options,
            forms,
        }
    }

    /// Finds or compiles the program for a launch.
    pub fn prepare<'a>(&'a self, launch: Launch<'a>) -> Result<Job<'a>, Error> {
        let (kernel, options) = (&*self.kernel, self.options);
        self.check_sizes(&launch)?;
        let form = self.form(launch.group)?;
        let stores_values = launch.arrays.len() < kernel.arrays.len();
        let shapes = launch.arrays.iter().map(|view| view.shape);
        let extents = std::array::from_fn(|axis| launch.end[axis] - launch.start[axis]);
        let shapes: SmallVec<[_; 8]> = shapes.chain(stores_values.then_some(extents)).collect();
        let bounds = Bounds {
            start: launch.start,
            end: launch.end,
            group: kernel.cooperates.then_some(launch.group),
            shapes: &shapes,
            arguments: launch.arguments,
        };
        let mut proved = SiteSet::default();
        form.prover.prove(&bounds, &mut proved);

        // The race detector follows one group at a time.
        let runs_alone = options.is_serial || (options.finds_races && kernel.sees_group);
        let (counts, unit_size) = (&launch.counts[..kernel.rank], launch.group.iter().product());
        let mut arrays = launch.arrays.iter().zip(&kernel.arrays);
        let variant = Variant {
            isa: launch.isa.min(Isa::best()),
            rank: kernel.rank,
            group: launch.group,
            first_spanned: match runs_alone {
                true => kernel.rank,
                false => first_spanned(counts, unit_size, form.shared_bytes),
            },
            has_rows: arrays
                .all(|(view, it)| view.strides[it.rank - 1] == 1 || view.shape[it.rank - 1] <= 1),
            stores_values,
            finds_races: options.finds_races,
            takes_turns: options.is_serial && kernel.sees_group,
            proved,
        };
        Job::new(kernel, form.program(variant)?, launch)
    }

    fn check_sizes(&self, launch: &Launch<'_>) -> Result<(), Error> {
        for (view, param) in launch.arrays.iter().zip(&self.kernel.arrays) {
            // Any of a struct's scalars may be a byte.
            let each = param
                .element
                .scalar
                .map_or(param.element.size as usize, |_| 1);
            let (most, reach) = (MOST_SCALARS / each.max(1), view.reach(param.rank));
            if reach > most && each > 0 {
                return Err(Error::new(format!(
                    "`{}` spans {reach} elements, and items in lockstep can reach {most}",
                    param.name
                )));
            }
        }
        Ok(())
    }

    fn form(&self, group: [usize; MAX_RANK]) -> Result<Arc<Form>, Error> {
        let mut forms = lock(&self.forms);
        if let Some(form) = forms.iter().find(|form| form.group == group) {
            return Ok(form.clone());
        }
        let sides = &group[..self.kernel.rank];
        let kernel = for_group(&self.kernel, sides);
        let form = Arc::new(Form {
            group,
            shared_bytes: analysis::shared_bytes(&kernel, sides)?,
            prover: Prover::new(&kernel, Some(sides))?,
            programs: Mutex::default(),
            kernel,
        });
        forms.push(form.clone());
        Ok(form)
    }
}

impl Form {
    fn program(&self, mut variant: Variant) -> Result<Compiled, Error> {
        let mut programs = lock(&self.programs);
        let find = |programs: &[Compiled], variant: &Variant| {
            programs
                .iter()
                .find(|it| it.program.variant == *variant)
                .cloned()
        };
        if programs.len() >= MOST_PROGRAMS && find(&programs, &variant).is_none() {
            variant.proved = SiteSet::default();
        }
        if let Some(program) = find(&programs, &variant) {
            return Ok(program);
        }
        let program = compile(&self.kernel, variant)?;
        programs.push(program.clone());
        Ok(program)
    }
}
