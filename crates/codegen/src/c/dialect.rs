//! The words in which the three languages differ.

use wavelaunch_ir::{Memory, Program, Scalar, Shuffle, ThreadInput};

/// CUDA refuses to compile more shared memory than this; the rest is asked for at launch.
const CUDA_STATIC_SHARED: u64 = 48 << 10;
/// The registers of a multiprocessor, and the threads in a group, on all of NVIDIA's GPUs.
const CUDA_REGISTERS: u32 = 1 << 16;
const CUDA_MAX_THREADS: u32 = 1024;
/// Registers are handed out to whole subgroups, and to each thread in eights.
const CUDA_SUBGROUP: u32 = 32;
const CUDA_REGISTER_STEP: u32 = 8;
/// A multiprocessor has four equal parts, and each holds the registers of its own subgroups.
const CUDA_PARTS: u32 = 4;
/// The most groups that any multiprocessor holds. Launch bounds that ask for more are ignored.
const CUDA_MAX_GROUPS: u32 = 32;

/// A language of the C family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// CUDA C++, for NVRTC.
    Cuda,
    /// HIP C++, for hiprtc.
    Hip,
    /// OpenCL C 1.2. Programs do not shuffle.
    OpenCl {
        /// Whether the compiler takes inline PTX, as NVIDIA's does.
        ptx: bool,
    },
}

impl Dialect {
    /// The bytes of dynamic shared memory that each dispatch of `program` must ask for.
    pub fn dynamic_shared_bytes(self, program: &Program) -> u64 {
        match program.shared_bytes() {
            bytes if self == Self::Cuda && bytes > CUDA_STATIC_SHARED => bytes,
            _ => 0,
        }
    }

    /// The limit on a thread's registers that the compiler must be given as an option, since the
    /// language cannot say it.
    pub fn register_option(self, program: &Program) -> Option<u32> {
        let (each, threads) = program.max_registers.zip(program.threads)?;
        let fitting = CUDA_REGISTERS / threads.next_multiple_of(CUDA_SUBGROUP * CUDA_PARTS);
        let most = each.min(fitting - fitting % CUDA_REGISTER_STEP);
        (self == Self::OpenCl { ptx: true }).then_some(most)
    }

    pub(super) fn is_opencl(self) -> bool {
        matches!(self, Self::OpenCl { .. })
    }

    pub(super) fn has_ptx(self) -> bool {
        matches!(self, Self::Cuda | Self::OpenCl { ptx: true })
    }

    /// Picks between the spelling of CUDA and HIP, and that of OpenCL.
    pub(super) fn either<T>(self, cuda_and_hip: T, opencl: T) -> T {
        if self.is_opencl() {
            opencl
        } else {
            cuda_and_hip
        }
    }

    /// Gives the types their names in Rust.
    pub(super) fn typedefs(self, f64: bool) -> String {
        let long = self.either("long long", "long");
        let double = if f64 { " typedef double f64;" } else { "" };
        format!(
            "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32; \
             typedef unsigned {long} u64;\n\
             typedef signed char i8; typedef short i16; typedef int i32; typedef {long} i64;\n\
             typedef float f32;{double}\n"
        )
    }

    /// All of the entry point's declaration that stands before its name.
    pub(super) fn entry_head(self, program: &Program) -> String {
        match (self.is_opencl(), program.threads) {
            // The limit is said as the size and number of groups that must share the registers.
            (false, None) if let (Self::Cuda, Some(each)) = (self, program.max_registers) => {
                let resident = CUDA_REGISTERS / each;
                let n = resident.min(CUDA_MAX_THREADS);
                let groups = resident / n;
                format!("extern \"C\" __global__ void __launch_bounds__({n}, {groups})")
            }
            (false, Some(n)) if let (Self::Cuda, Some(each)) = (self, program.max_registers) => {
                let groups = CUDA_REGISTERS / each / n.next_multiple_of(CUDA_SUBGROUP);
                let groups = groups.clamp(1, CUDA_MAX_GROUPS);
                format!("extern \"C\" __global__ void __launch_bounds__({n}, {groups})")
            }
            (false, None) => "extern \"C\" __global__ void".into(),
            (false, Some(n)) => format!("extern \"C\" __global__ void __launch_bounds__({n})"),
            (true, None) => "__kernel void".into(),
            (true, Some(n)) => {
                // Compiled code is cached by its source, which must thus differ with the option.
                let note = (self.register_option(program)).map_or(String::new(), |most| {
                    format!("// At most {most} registers.\n")
                });
                format!("{note}__kernel __attribute__((reqd_work_group_size({n}, 1, 1))) void")
            }
        }
    }

    /// The address space in a pointer to `memory`, with a space after it.
    pub(super) fn space(self, memory: Memory) -> &'static str {
        let space = match memory {
            Memory::Global(_) => "__global ",
            Memory::Shared(_) => "__local ",
            Memory::Table(_) => "__constant ",
            Memory::Private(_) => "",
        };
        self.either("", space)
    }

    pub(super) fn barrier(self) -> &'static str {
        self.either(
            "__syncthreads();",
            "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
        )
    }

    pub(super) fn thread(self, input: ThreadInput) -> String {
        let (variable, function, dimension) = match input {
            ThreadInput::Local(dimension) => ("threadIdx", "get_local_id", dimension),
            ThreadInput::Group(dimension) => ("blockIdx", "get_group_id", dimension),
            ThreadInput::GroupSize(dimension) => ("blockDim", "get_local_size", dimension),
        };
        self.either(
            format!("{variable}.{}", char::from(b'x' + dimension)),
            format!("(u32){function}({dimension})"),
        )
    }

    pub(super) fn shuffle(self, kind: Shuffle, value: &str, lane: &str) -> String {
        let name = match kind {
            Shuffle::Xor => "__shfl_xor",
            Shuffle::Up => "__shfl_up",
            Shuffle::Index => "__shfl",
            Shuffle::Ballot => "__ballot",
        };
        match (self, kind) {
            // With 32 lanes, a ballot has only one word.
            (Self::Cuda, Shuffle::Ballot) => format!("{name}_sync(0xffffffffu, {value})"),
            (Self::Cuda, _) => format!("{name}_sync(0xffffffffu, {value}, {lane})"),
            (Self::Hip, Shuffle::Ballot) => format!("(u32)({name}({value}) >> (32u * {lane}))"),
            (Self::Hip, _) => format!("{name}({value}, {lane})"),
            (Self::OpenCl { .. }, _) => unreachable!("OpenCL devices do not offer shuffles"),
        }
    }

    /// A call of the maths library's function on `F32` or `F64`.
    pub(super) fn maths(self, function: &str, ty: Scalar, arguments: &str) -> String {
        let suffix = self.either(if ty == Scalar::F32 { "f" } else { "" }, "");
        format!("{function}{suffix}({arguments})")
    }

    /// The bits of `value`, as another type of the same size.
    pub(super) fn bitcast(self, value: &str, from: Scalar, to: Scalar) -> String {
        let name = super::names::type_name(to);
        if name == super::names::type_name(from) {
            return value.into();
        }
        match (from, to) {
            (Scalar::F32, _) => {
                let function = self.either("__float_as_uint", "as_uint");
                let bits = format!("{function}({value})");
                self.bitcast(&bits, Scalar::U32, to)
            }
            (Scalar::F64, _) => {
                let function = self.either("__double_as_longlong", "as_long");
                let bits = format!("{function}({value})");
                self.bitcast(&bits, Scalar::I64, to)
            }
            (_, Scalar::F32) => {
                let bits = self.bitcast(value, from, Scalar::U32);
                format!("{}({bits})", self.either("__uint_as_float", "as_float"))
            }
            (_, Scalar::F64) => {
                let bits = self.bitcast(value, from, Scalar::I64);
                let function = self.either("__longlong_as_double", "as_double");
                format!("{function}({bits})")
            }
            _ => format!("({name})({value})"),
        }
    }
}
