//! Gathers the buffers, parameters and shared blocks that the finished code uses, and numbers them
//! without gaps. The largest parameters come first.
//!
//! ```text
//! t0: u32 = param(2)  =>  t0: u32 = param(1)
//! t1: f64 = param(5)      t1: f64 = param(0)
//! g3[t0]: f64 = t1        g0[t0]: f64 = t1
//! ```

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::params::ParamTable;
use crate::visit::{access_of, access_of_mut, walk_mut};
use crate::{
    Body, BufferParam, BufferSource, Kernel, Memory, Op, Param, Program, SharedBlock, Stmt,
};

/// `shared` has the bytes of each shared array. The record buffer follows the kernel's arrays.
pub(super) fn link(
    kernel: &Kernel,
    mut body: Body,
    threads: Option<u32>,
    max_registers: Option<u32>,
    params: &ParamTable,
    shared: &[u64],
) -> Program {
    let (mut used_params, mut used_buffers, mut used_shared) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    body.walk(|stmt| {
        match (stmt, access_of(stmt).map(|access| access.memory)) {
            (Stmt::Let(_, Op::Param(id)), _) => used_params.insert(*id),
            (_, Some(Memory::Global(id))) => used_buffers.insert(id),
            (_, Some(Memory::Shared(id))) => used_shared.insert(id),
            _ => false,
        };
    });
    let [mut used_params, used_buffers, used_shared] =
        [used_params, used_buffers, used_shared].map(Vec::from_iter);
    // In this order none needs padding.
    used_params.sort_by_key(|id| Reverse(params.list[*id as usize].1.size()));

    let renumber = |used: &[u32], id: &mut u32| {
        *id = used.iter().take_while(|other| *other != id).count() as u32
    };
    walk_mut(&mut body.block, &mut |stmt| {
        if let Stmt::Let(_, Op::Param(id)) = stmt {
            renumber(&used_params, id);
        }
        match access_of_mut(stmt).map(|access| &mut access.memory) {
            Some(Memory::Global(id)) => renumber(&used_buffers, id),
            Some(Memory::Shared(id)) => renumber(&used_shared, id),
            _ => {}
        }
    });

    let mut size = 0;
    let param = |id: u32| {
        let (source, ty) = params.list[id as usize];
        size += ty.size();
        Param {
            source,
            ty,
            offset: size - ty.size(),
        }
    };
    let params = used_params.into_iter().map(param).collect();
    let buffer = |id: u32| match kernel.arrays.get(id as usize) {
        Some(array) => BufferParam {
            name: array.name.clone(),
            source: BufferSource::Array(id),
            writable: array.writable,
        },
        None => BufferParam {
            name: "records".to_owned(),
            source: BufferSource::Records,
            writable: true,
        },
    };
    let block = |id: u32| SharedBlock {
        bytes: (shared[id as usize] as u32).max(1).next_multiple_of(8),
    };
    Program {
        name: kernel.name.clone(),
        exact: kernel.exact,
        threads,
        max_registers,
        buffers: used_buffers.into_iter().map(buffer).collect(),
        params,
        params_size: size.max(1).next_multiple_of(8),
        shared: used_shared.into_iter().map(block).collect(),
        body,
    }
}
