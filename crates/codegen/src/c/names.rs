//! Names in the source. The user's words only ever appear as part of a longer name.

use wavelaunch_ir::{Input, Memory, ParamSource, Program, Scalar};

/// Some OpenCL compilers make a file name of the entry point's.
const LONGEST_WORD: usize = 64;

/// The name of the program's entry point: its name in Rust, and `_kernel`.
///
/// Each compiler has thousands of built-in names, and adds more with each release, so no list
/// could tell which names are safe with no suffix.
pub fn entry_point(program: &Program) -> String {
    let word = ascii(&program.name);
    // OpenCL has an `enqueue_kernel`, and types such as `cl_kernel`.
    let reserved = matches!(word.as_str(), "enqueue" | "cl")
        || !word.starts_with(|first: char| first.is_ascii_alphabetic());
    format!("{}{word}_kernel", if reserved { "k" } else { "" })
}

/// The ASCII letters and digits of `text`, with one `_` for each gap between them.
fn ascii(text: &str) -> String {
    let text = text.strip_prefix("r#").unwrap_or(text);
    let parts = text.split(|c: char| !c.is_ascii_alphanumeric());
    let mut word = (parts.filter(|part| !part.is_empty()))
        .collect::<Vec<_>>()
        .join("_");
    word.truncate(LONGEST_WORD);
    word
}

/// The type of a value. A half is held as its bits.
pub(super) fn type_name(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "bool",
        Scalar::U8 => "u8",
        Scalar::U16 | Scalar::F16 | Scalar::BF16 => "u16",
        Scalar::U32 => "u32",
        Scalar::U64 | Scalar::Usize => "u64",
        Scalar::I8 => "i8",
        Scalar::I16 => "i16",
        Scalar::I32 => "i32",
        Scalar::I64 | Scalar::Isize => "i64",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
    }
}

/// The type of a scalar in memory. OpenCL does not say how large a `bool` is.
pub(super) fn stored_name(ty: Scalar) -> &'static str {
    type_name(if ty == Scalar::Bool { Scalar::U8 } else { ty })
}

pub(super) fn memory_name(program: &Program, memory: Memory) -> String {
    match memory {
        Memory::Global(id) => format!("g{id}_{}", ascii(&program.buffers[id as usize].name)),
        Memory::Shared(id) => format!("shared{id}"),
        Memory::Private(id) => format!("private{id}"),
        Memory::Table(id) => format!("table{id}"),
    }
}

/// The field that holds one of the program's parameters.
pub(super) fn param_name(program: &Program, index: usize) -> String {
    let source = program.params[index].source;
    if (program.params[..index].iter()).any(|earlier| earlier.source == source) {
        return format!("param{index}");
    }
    match source {
        ParamSource::Input(Input::Argument(id)) => format!("argument{id}"),
        ParamSource::Input(Input::Shape { array, axis }) => format!("shape{array}_{axis}"),
        ParamSource::Input(Input::Start(axis)) => format!("start{axis}"),
        ParamSource::Input(Input::End(axis)) => format!("end{axis}"),
        ParamSource::Input(Input::GroupCount(axis)) => format!("group_count{axis}"),
        ParamSource::Input(_) => format!("param{index}"),
        ParamSource::Offset { array } => format!("offset{array}"),
        ParamSource::Stride { array, axis } => format!("stride{array}_{axis}"),
        ParamSource::FirstGroup(dimension) => format!("first_group{dimension}"),
        ParamSource::Slot => "slot".into(),
    }
}
