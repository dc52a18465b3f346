//! A kernel that is ready to run, and its occupancy, for which OpenCL has no call.

use std::ffi::CString;
use std::sync::Mutex;

use cl3::info_type::InfoType;
use cl3::kernel::{
    CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE,
    CL_KERNEL_NUM_ARGS, CL_KERNEL_WORK_GROUP_SIZE, create_kernel, get_kernel_arg_info,
    get_kernel_info, get_kernel_work_group_info, release_kernel,
};
use opencl3::error_codes::CL_INVALID_KERNEL_NAME;
use wavelaunch_backend::{DeviceKind, Error, Module, Result, Unit, Usage};
use wavelaunch_codegen::c;
use wavelaunch_ir::Program;

use crate::figures::Figures;
use crate::info::Facts;
use crate::object::{Object, failed};

/// About as many groups as a GPU's multiprocessor can keep track of.
const MAX_RESIDENT_GROUPS: u32 = 32;

/// A driver for a CPU keeps the private arrays of a whole group on one thread's stack, and does not
/// check that they fit. This is half of the smallest stack that Linux gives a thread by default.
const EMULATED_STACK: u64 = 1 << 20;

pub(crate) struct ClModule {
    /// Arguments are the kernel's own state, from when they are set until it is queued.
    pub kernel: Mutex<Object>,
    /// Bytes of a user's kernel's last argument, if that is `__local`.
    pub dynamic_shared: u32,
    declared_threads: Option<[u32; 3]>,
    parameter_types: Vec<String>,
    usage: Usage,
    subgroup: u32,
    /// Threads that a multiprocessor has room and registers for.
    resident_threads: u32,
    /// Groups that it has slots and shared memory for.
    resident_groups: u32,
    _program: Object,
}

impl ClModule {
    pub fn new(facts: &Facts, program: &Program, built: Object, figures: Figures) -> Result<Self> {
        let kernel = find(&built, &c::entry_point(program))?;
        let shared = program.shared_bytes();
        let mut module = Self::describe(facts, kernel, built, figures, program.threads, shared)?;
        if facts.info.kind == DeviceKind::Emulated {
            let fitting = (EMULATED_STACK / program.private_bytes().max(1)).max(1) as u32;
            module.usage.max_threads = module.usage.max_threads.min(fitting);
        }
        Ok(module)
    }

    /// A user's own kernel.
    pub fn of_source(
        facts: &Facts,
        unit: &Unit<'_>,
        built: Object,
        figures: Figures,
        parameter_types: Vec<String>,
    ) -> Result<Self> {
        let kernel = find(&built, unit.entry)?;
        let fact = |which| {
            get_kernel_work_group_info(kernel.raw, facts.device.id(), which)
                .map_err(failed("describe a kernel"))
        };
        let declared = Vec::<usize>::from(fact(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?);
        let declared_threads = match declared[..] {
            [x, y, z] if x > 0 => Some([x, y, z].map(|side| side as u32)),
            _ => None,
        };
        let shared = u64::from(fact(CL_KERNEL_LOCAL_MEM_SIZE)?) + u64::from(unit.shared);
        facts.info.check_shared(shared, "")?;
        // Where NVIDIA tells nothing, a launch that is too large is left to fail.
        let threads = figures.registers.is_none().then_some(u32::MAX);
        Ok(Self {
            dynamic_shared: unit.shared,
            declared_threads,
            parameter_types,
            ..Self::describe(facts, kernel, built, figures, threads, shared)?
        })
    }

    /// `threads` is a group size that the kernel is known to allow.
    fn describe(
        facts: &Facts,
        kernel: Object,
        built: Object,
        figures: Figures,
        threads: Option<u32>,
        shared: u64,
    ) -> Result<Self> {
        let (raw, id, limits) = (kernel.raw, facts.device.id(), facts.info.limits);
        let reported = get_kernel_work_group_info(raw, id, CL_KERNEL_WORK_GROUP_SIZE);
        let mut max_threads = match reported.map_err(failed("describe a kernel"))? {
            InfoType::Size(size) => u32::try_from(size).unwrap_or(u32::MAX),
            _ => 1,
        };
        let mut resident_threads = limits.resident_threads;
        if let Some(available) = facts.nvidia_registers {
            // NVIDIA reports 256 for any kernel. Registers are the true limit, and its compiler
            // fits those to a fixed size.
            let fitting = figures.threads_fitting(available);
            max_threads = threads.or(fitting).unwrap_or(max_threads);
            resident_threads = resident_threads.min(fitting.unwrap_or(u32::MAX));
        }
        let usage = Usage {
            max_threads: max_threads.min(limits.max_threads),
            suggested_threads: None,
            registers: figures.registers,
            spilled_bytes: figures.stack_bytes,
        };
        // No driver tells a multiprocessor's shared memory, but it holds at least one group's most.
        let by_shared = u64::from(limits.max_shared) / shared.max(1);
        let resident_groups = match facts.info.kind {
            DeviceKind::Emulated => u32::MAX,
            _ => by_shared.min(MAX_RESIDENT_GROUPS.into()) as u32,
        };
        Ok(Self {
            kernel: Mutex::new(kernel),
            dynamic_shared: 0,
            declared_threads: None,
            parameter_types: Vec::new(),
            usage,
            subgroup: limits.subgroup,
            resident_threads,
            resident_groups,
            _program: built,
        })
    }
}

/// A dispatch's size as OpenCL takes it: all the threads along each dimension, and a group's.
pub(crate) fn work_sizes(groups: [u32; 3], threads: [u32; 3]) -> [[usize; 3]; 2] {
    let local = threads.map(|threads| threads as usize);
    [
        std::array::from_fn(|d| local[d] * groups[d] as usize),
        local,
    ]
}

fn find(program: &Object, name: &str) -> Result<Object> {
    match create_kernel(program.raw, &CString::new(name).unwrap_or_default()) {
        // SAFETY: it is a new kernel.
        Ok(raw) => Ok(unsafe { Object::new(raw, release_kernel) }),
        Err(CL_INVALID_KERNEL_NAME) => Err(Error::Compile(format!(
            "it has no `__kernel` function `{name}`"
        ))),
        Err(code) => Err(failed("find a kernel")(code)),
    }
}

/// The types of a kernel's parameters, if the driver tells. It need do so only for a program that was
/// built from source, with `-cl-kernel-arg-info`.
pub(crate) fn parameter_types(program: &Object, name: &str) -> Option<Vec<String>> {
    let kernel = find(program, name).ok()?;
    let count = u32::from(get_kernel_info(kernel.raw, CL_KERNEL_NUM_ARGS).ok()?);
    let name = |index| get_kernel_arg_info(kernel.raw, index, CL_KERNEL_ARG_TYPE_NAME);
    (0..count)
        .map(|index| name(index).ok().map(String::from))
        .collect()
}

impl Module for ClModule {
    fn declared_threads(&self) -> Option<[u32; 3]> {
        self.declared_threads
    }

    fn parameter_types(&self) -> &[String] {
        &self.parameter_types
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn resident_groups(&self, threads: u32) -> Result<u32> {
        if threads == 0 || threads > self.usage.max_threads {
            return Ok(0);
        }
        let by_threads = self.resident_threads / threads.next_multiple_of(self.subgroup);
        Ok(by_threads.min(self.resident_groups).max(1))
    }
}
