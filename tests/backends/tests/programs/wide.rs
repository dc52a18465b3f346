//! Wide accesses of every type and width, beside scalar ones to the same bytes.

use wavelaunch_ir::Scalar::{Bool, F16, F32, F64, I8, I16, I32, I64, U8, U32};
use wavelaunch_ir::{BinaryOp, Builder, Location, Memory, Op, Scalar, SharedBlock, Stmt, Value};

use crate::case::{Case, INPUT, OUTPUT, THREADS, at, program, scaled};

const SHARED: Memory = Memory::Shared(0);

/// The scalars of each wide access.
fn shapes() -> Vec<Vec<Scalar>> {
    let mut shapes = vec![
        vec![I64, F32, I16, U8, I8],
        vec![F32, I32, F32, U32],
        vec![F16, I8, Bool],
    ];
    for ty in [Bool, U8, I8, I16, F16, I32, F32, I64, F64] {
        let lens = [4, 8, 16].map(|bytes| bytes / ty.size() as usize);
        shapes.extend((lens.into_iter().filter(|len| *len > 1)).map(|len| vec![ty; len]));
    }
    shapes
}

/// Each thread copies its scalars to shared memory, and then another thread's from there to the
/// output. Each copy is wide at one end, as `loads_wide` says, and goes one by one at the other.
fn mirror(types: &[Scalar], loads_wide: bool) -> Case {
    let bytes: u32 = types.iter().map(|ty| ty.size()).sum();
    let place = |b: &mut Builder, memory, thread, ty: Scalar, byte: u32| {
        let offset = scaled(b, thread, bytes / ty.size(), Value::u32(byte / ty.size()));
        at(memory, ty, offset)
    };
    let copy = |b: &mut Builder, (from, source), (to, target)| {
        let (unit, mut byte) = (types[types.len() - 1], 0);
        let temps: Vec<_> = types.iter().map(|ty| b.temp(*ty)).collect();
        if loads_wide {
            let access = place(b, from, source, unit, 0);
            b.push(Stmt::WideLoad(temps.clone(), access));
        }
        for &temp in &temps {
            let stmt = match loads_wide {
                true => Stmt::Store(place(b, to, target, temp.ty, byte), Value::Temp(temp)),
                false => Stmt::Let(temp, Op::Load(place(b, from, source, temp.ty, byte))),
            };
            b.push(stmt);
            byte += temp.ty.size();
        }
        if !loads_wide {
            let (access, values) = (place(b, to, target, unit, 0), temps.into_iter());
            b.push(Stmt::WideStore(access, values.map(Value::Temp).collect()));
        }
    };
    let kind = if loads_wide { "load" } else { "store" };
    let name = format!("wide_{kind}_of_{}_from_{}", types.len(), types[0]);
    let name = format!("{name}_to_{}", types[types.len() - 1]);
    let mut program = program(&name, |b, thread| {
        copy(b, (INPUT, thread), (SHARED, thread));
        b.push(Stmt::Barrier(Location::GENERATED));
        let other = b.binary(BinaryOp::Xor, thread, Value::u32(THREADS - 1));
        copy(b, (SHARED, other), (OUTPUT, thread));
    });
    let total = bytes * THREADS;
    program.shared.push(SharedBlock { bytes: total });

    let owners = types.iter().flat_map(|ty| vec![*ty; ty.size() as usize]);
    let byte = |(at, ty): (u32, Scalar)| match (at.wrapping_mul(0x9e37_79b9) >> 24) as u8 {
        random if ty == Bool => random & 1,
        // No float is then a NaN.
        random if ty.is_float() => random & !0x40,
        random => random,
    };
    let input: Vec<_> = (0..total).zip(owners.cycle()).map(byte).collect();
    let wanted: Vec<_> = input.rchunks(bytes as usize).flatten().copied().collect();
    let [input, wanted]: [Vec<_>; 2] = [input, wanted].map(|bytes| {
        let words = bytes.as_chunks().0.iter();
        words.map(|word| u64::from_le_bytes(*word)).collect()
    });
    Case {
        program,
        groups: 1,
        output: vec![u64::MAX; input.len()],
        input,
        check: Box::new(move |output| assert_eq!(output, wanted)),
    }
}

pub fn cases() -> Vec<Case> {
    let both = |types: Vec<Scalar>| [true, false].map(|loads_wide| mirror(&types, loads_wide));
    shapes().into_iter().flat_map(both).collect()
}
