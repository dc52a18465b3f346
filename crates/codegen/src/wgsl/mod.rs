//! Writes WGSL, as wgpu reads it.
//!
//! WGSL has few types and promises little about them, so much is spelled out:
//!
//! - 8- and 16-bit values live in 32 bits, and halves as their bits. Where the device has no 64-bit
//!   integers, or gets them wrong, they are pairs of words, with their full meaning (`values`).
//! - Each buffer or shared block is an array of one type of *word*, chosen from how the program
//!   accesses it (`layout`). Scalars are cut from words, or joined from two (`memory`). Where
//!   there are wide accesses, words may be grouped in vectors (`wide`).
//! - Drivers rewrite float expressions as if they were real numbers. Every dispatch passes a word
//!   that is always zero, which no compiler can know, and a value that is combined with it is one
//!   that the compiler must compute and can assume nothing about (`opaque_operands`). That also gives
//!   infinities and NaNs, which have no literals.
//! - Functions that WGSL lacks, or allows to be rough, are written in WGSL (`library`).
//!
//! # What a backend binds
//!
//! The entry point is `main`. Buffer `n` is binding `n` of group 0. The parameters are followed by
//! zeros up to [`params_size`], and are immediates or else binding 0 of group 1. A program that
//! does not fix its group size takes it from the overrides [`GROUP_SIZE`].

mod casts;
mod chains;
mod flow;
mod layout;
mod library;
mod memory;
mod opaque_operands;
mod ops;
mod values;
mod wide;

use wavelaunch_ir::{Memory, Program, Scalar::F64, ThreadInput};

use crate::Needs;
use chains::Chains;
use flow::Flow;
use layout::{WordLayout, WordLayouts};
use opaque_operands::Origins;

/// The names of the overrides that give the group's size along each dimension.
pub const GROUP_SIZE: [&str; 3] = ["size_x", "size_y", "size_z"];

const READ_ONLY: &str = "var<storage, read>";
const READ_WRITE: &str = "var<storage, read_write>";

/// What a device offers beyond plain WGSL. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// `f64`. It comes with a `u64`, the only way to its bits.
    pub f64: bool,
    /// `u16` in buffers.
    pub int16: bool,
    /// `u64` and `i64`, with arithmetic that can be trusted. Without this, values are pairs of words.
    pub int64: bool,
    /// Every atomic operation on `u64` and `i64`.
    pub atomics64: bool,
    /// Atomic addition of `f32` in buffers.
    pub float_atomics: bool,
    /// Whether each buffer's size is a multiple of 16 bytes, so that it can be declared as vectors.
    pub whole_vectors: bool,
    /// Whether a store to one component of a vector leaves the others alone. WGSL allows it to write
    /// them all, which would undo another thread's store.
    pub component_stores: bool,
    /// The `@coherent` attribute.
    pub coherent: bool,
    /// The size of a subgroup, if it is fixed and there are shuffles. A program may shuffle only if
    /// its subgroups are also full.
    pub subgroup: Option<u32>,
    /// Whether its comparisons can be trusted with NaNs.
    pub nan_comparisons: bool,
    /// Whether its division and square root are rounded correctly.
    pub exact_division: bool,
    /// Whether its `trunc`, `round` and their kin can be wrong for an `f64`.
    pub misrounds_f64: bool,
    /// Whether a subgroup that has branched may reach a barrier in parts, of which only one is waited for.
    pub splits_at_barriers: bool,
    /// Bytes of immediates.
    pub immediates: u32,
}

impl Target {
    /// Whether `program` takes its parameters as immediates.
    pub fn uses_immediates(&self, program: &Program) -> bool {
        params_size(program) <= self.immediates
    }
}

/// What a program needs and the device lacks, as a phrase: `f64`, or `64-bit atomics`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lacks(pub String);

/// The bytes of parameters that the source of `program` takes.
pub fn params_size(program: &Program) -> u32 {
    program.params_size + 8
}

/// For each of the program's buffers, the bytes that a binding must have at least: 4, 8 or 16.
pub fn word_sizes(program: &Program, target: &Target) -> Vec<u32> {
    let memories = WordLayouts::of(program, target).memories;
    let layouts = (0..program.buffers.len() as u32).map(|id| memories.get(&Memory::Global(id)));
    layouts
        .map(|layout| layout.map_or(4, |layout| layout.element_size().max(4)))
        .collect()
}

/// The buffers that are declared as vectors. Each must be bound with a multiple of 16 bytes, or else
/// its last words are out of reach.
pub fn vector_buffers(program: &Program, target: &Target) -> Vec<u32> {
    let vector = |(memory, layout): (Memory, WordLayout)| match memory {
        Memory::Global(id) if layout.lanes > 1 => Some(id),
        _ => None,
    };
    let memories = WordLayouts::of(program, target).memories;
    memories.into_iter().filter_map(vector).collect()
}

/// The source of `program`.
pub fn write(program: &Program, target: &Target) -> Result<String, Lacks> {
    let mut writer = Writer {
        program,
        target,
        layouts: WordLayouts::of(program, target),
        flow: Flow::default(),
        origins: Origins::default(),
        chains: Chains::of(&program.body),
        needs: needs(program, target)?,
        text: String::new(),
        depth: 0,
    };
    writer.interface();
    writer.declare_memory();
    writer.main();

    // The library is searched for names before the user's text joins in.
    let functions = library::used_by(&writer.text);
    let name = program.name.escape_default();
    let enable = |needed, line| if needed { line } else { "" };
    Ok(format!(
        "// {name}\n{}{}\n{}{functions}",
        enable(writer.needs.f64, "enable wgpu_f64;\n"),
        enable(writer.layouts.has_u16(), "enable wgpu_int16;\n"),
        writer.text,
    ))
}

/// What `program` needs, if the device has it all.
fn needs(program: &Program, target: &Target) -> Result<Needs, Lacks> {
    let (mut needs, body) = (Needs::of(program), &program.body);
    // Those that have fallen out of use are declared too.
    needs.f64 |= body.vars.contains(&F64) || body.privates.iter().any(|it| it.ty == F64);
    let lack = match needs {
        _ if needs.f64 && !target.f64 => "f64",
        _ if needs.atomics64 && !target.atomics64 => "64-bit atomics",
        _ if needs.shuffles && target.subgroup.is_none() => "subgroup shuffles",
        _ => return Ok(needs),
    };
    Err(Lacks(lack.to_owned()))
}

/// `source` with these buffers declared writable, which wgpu asks of a dispatch that binds one
/// buffer both to read and to write.
pub fn with_writable_buffers(source: &str, buffers: &[u32]) -> String {
    buffers.iter().fold(source.to_owned(), |source, id| {
        let declared = |access| format!("{access} buffer{id}:");
        source.replacen(&declared(READ_ONLY), &declared(READ_WRITE), 1)
    })
}

/// The state of writing one program.
struct Writer<'a> {
    program: &'a Program,
    target: &'a Target,
    layouts: WordLayouts,
    flow: Flow,
    origins: Origins,
    chains: Chains,
    needs: Needs,
    text: String,
    /// How many braces are open.
    depth: usize,
}

impl Writer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("  ", self.depth));
        self.text.push_str(line.as_ref());
        self.text.push('\n');
    }

    fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    /// Declares the parameters, as plain words so that no device lays them out in its own way.
    fn interface(&mut self) {
        self.open("struct Params");
        for offset in (0..self.program.params_size).step_by(4) {
            self.line(format!("at{offset}: u32,"));
        }
        self.line("zero: u32,");
        self.close();
        self.line(if self.target.uses_immediates(self.program) {
            "var<immediate> params: Params;"
        } else {
            "@group(1) @binding(0) var<uniform> params: Params;"
        });
        for (dimension, name) in GROUP_SIZE.iter().enumerate() {
            self.line(match self.program.threads {
                Some(threads) => format!("const {name} = {}u;", [threads, 1, 1][dimension]),
                None => format!("override {name}: u32;"),
            });
        }
    }

    fn main(&mut self) {
        let body = &self.program.body;
        self.line("");
        self.line(format!(
            "@compute @workgroup_size({})",
            GROUP_SIZE.join(", ")
        ));
        let group = "@builtin(workgroup_id) group: vec3<u32>";
        match self.target.subgroup.filter(|_| self.needs.shuffles) {
            // Shuffles need thread `t` to be lane `t % lanes`, which Vulkan's own numbering of a
            // group's threads does not promise.
            Some(lanes) => {
                self.open(format!(
                    "fn main(@builtin(subgroup_id) subgroup: u32, \
                     @builtin(subgroup_invocation_id) lane: u32, {group})"
                ));
                self.line(format!(
                    "let local = vec3(subgroup * {lanes}u + lane, 0u, 0u);"
                ));
            }
            None => self.open(format!(
                "fn main(@builtin(local_invocation_id) local: vec3<u32>, {group})"
            )),
        }
        for (id, &ty) in body.vars.iter().enumerate() {
            self.line(format!("var v{id}: {};", self.ty(ty)));
        }
        for (id, private) in body.privates.iter().enumerate() {
            let ty = self.ty(private.ty);
            self.line(format!("var private{id}: array<{ty}, {}>;", private.len));
        }
        self.body(&body.block);
        self.close();
    }

    fn param(&self, index: u32) -> String {
        let param = self.program.params[index as usize];
        let low = format!("params.at{}", param.offset);
        if param.ty.size() == 8 {
            let pair = format!("vec2({low}, params.at{})", param.offset + 4);
            self.of_pair(param.ty, &pair)
        } else {
            self.of_bits(param.ty, &low)
        }
    }
}

fn thread(input: ThreadInput) -> String {
    let axis = |dimension: u8| ["x", "y", "z"][usize::from(dimension)];
    match input {
        ThreadInput::Local(dimension) => format!("local.{}", axis(dimension)),
        ThreadInput::Group(dimension) => format!("group.{}", axis(dimension)),
        ThreadInput::GroupSize(dimension) => GROUP_SIZE[usize::from(dimension)].to_owned(),
    }
}
