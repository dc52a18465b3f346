//! Packs a program's parameters.

use std::sync::Arc;

use smallvec::SmallVec;
use wavelaunch_ir::{BufferSource, Input, Kernel, Param, ParamSource, Program, records};

use crate::Request;
use crate::grid::Grid;

/// A launch's parameters. Those of some twenty arrays fit with no allocation.
pub(crate) type Packed = SmallVec<[u8; 256]>;

/// What a program must be given.
pub(crate) struct Signature {
    pub kernel: Arc<Kernel>,
    pub buffers: Vec<BufferSource>,
    /// If it can report: the parameter that says where, and the words that it needs there.
    pub report: Option<(Param, u32)>,
    size: usize,
    /// The parameters that follow from the range and the arrays' layouts.
    sizes: Vec<Param>,
    /// The parameters that are the kernel's arguments, with their indices among those.
    pub arguments: Vec<(usize, Param)>,
    /// The parameters that tell a dispatch where it starts, with their dimensions.
    pub first_groups: Vec<(usize, Param)>,
}

impl Signature {
    pub fn of(kernel: &Arc<Kernel>, program: &Program) -> Self {
        let mut report = None;
        let (mut sizes, mut arguments, mut first_groups) = (Vec::new(), Vec::new(), Vec::new());
        for &param in &program.params {
            match param.source {
                ParamSource::Input(Input::Argument(n)) => arguments.push((n as usize, param)),
                ParamSource::FirstGroup(dimension) => first_groups.push((dimension.into(), param)),
                ParamSource::Slot => report = Some((param, records::slot_words(kernel))),
                _ => sizes.push(param),
            }
        }
        Self {
            kernel: kernel.clone(),
            buffers: program.buffers.iter().map(|buffer| buffer.source).collect(),
            report,
            size: program.params_size as usize,
            sizes,
            arguments,
            first_groups,
        }
    }

    /// Fills in all that does not depend on the kernel's arguments.
    pub fn pack(&self, request: &Request<'_>, grid: &Grid) -> Packed {
        let mut params = Packed::from_elem(0, self.size);
        let array = |array: u32| request.arrays[array as usize];
        for param in &self.sizes {
            let value = match param.source {
                ParamSource::Input(Input::Shape { array: n, axis }) => array(n).extent(axis.into()),
                ParamSource::Input(Input::Start(axis)) => grid.start[axis as usize],
                ParamSource::Input(Input::End(axis)) => grid.end[axis as usize],
                ParamSource::Input(Input::GroupCount(axis)) => grid.counts[axis as usize],
                ParamSource::Offset { array: n } => array(n).offset,
                ParamSource::Stride { array: n, axis } => array(n).strides[axis as usize],
                source => unreachable!("{source:?} is not the same for a whole launch"),
            };
            put(&mut params, param, value as u64);
        }
        params
    }
}

#[inline]
pub(crate) fn put(params: &mut [u8], param: &Param, bits: u64) {
    let at = param.offset as usize;
    match param.ty.size() {
        8 => params[at..at + 8].copy_from_slice(&bits.to_ne_bytes()),
        _ => params[at..at + 4].copy_from_slice(&(bits as u32).to_ne_bytes()),
    }
}
