//! Wide accesses of every type and width, beside scalar ones to the same memory.

use wavelaunch_backend::Buffer;
use wavelaunch_ir::Scalar::*;
use wavelaunch_ir::{
    BinaryOp, Builder, CompareOp, Location, Memory, Program, Scalar, SharedBlock, Stmt, Value,
};

use crate::rig::{Random, Rig, THREADS, access, affine, load, program, store, thread};

const INPUT: Memory = Memory::Global(0);
const OUTPUT: Memory = Memory::Global(1);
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

/// An element of a memory, and whether it is accessed all at once.
type End = (Memory, Value, bool);

/// Copies an element that is made of `types`.
fn copy(b: &mut Builder, types: &[Scalar], from: End, to: End) {
    let bytes: u32 = types.iter().map(|ty| ty.size()).sum();
    let offset = |b: &mut Builder, end: End, ty: Scalar, before: &[Scalar]| {
        let byte: u32 = before.iter().map(|ty| ty.size()).sum();
        affine(b, end.1, bytes / ty.size(), byte / ty.size())
    };
    let (unit, mut values) = (types[types.len() - 1], Vec::new());
    if from.2 {
        let temps: Vec<_> = types.iter().map(|ty| b.temp(*ty)).collect();
        values.extend(temps.iter().copied().map(Value::Temp));
        let start = access(from.0, unit, offset(b, from, unit, &[]));
        b.push(Stmt::WideLoad(temps, start));
    } else {
        for (place, &ty) in types.iter().enumerate() {
            let offset = offset(b, from, ty, &types[..place]);
            values.push(load(b, from.0, ty, offset));
        }
    }
    if to.2 {
        let start = access(to.0, unit, offset(b, to, unit, &[]));
        return b.push(Stmt::WideStore(start, values));
    }
    for (place, value) in values.into_iter().enumerate() {
        let offset = offset(b, to, value.ty(), &types[..place]);
        store(b, to.0, offset, value);
    }
}

/// Elements go to shared memory, and from there to another thread's place. The threads of each
/// parity take their own way: wide at both ends, at one, or at neither.
fn mirror(types: &[Scalar], ways: [[bool; 2]; 2]) -> Program {
    let mut program = program(&[false, true], |b| {
        let own = thread(b);
        let other = b.binary(BinaryOp::Xor, own, Value::u32(THREADS - 1));
        let parity = b.binary(BinaryOp::And, own, Value::u32(1));
        for (from, to, source) in [(INPUT, SHARED, own), (SHARED, OUTPUT, other)] {
            for (which, [loads, stores]) in (0..).zip(ways) {
                let takes = b.compare(CompareOp::Eq, parity, Value::u32(which));
                b.when(takes, |b| {
                    copy(b, types, (from, source, loads), (to, own, stores))
                });
            }
            b.push(Stmt::Barrier(Location::GENERATED));
        }
    });
    let bytes = THREADS * types.iter().map(|ty| ty.size()).sum::<u32>();
    (program.threads, program.shared) = (Some(THREADS), vec![SharedBlock { bytes }]);
    program
}

pub fn accesses(rig: &Rig) {
    let mut random = Random(9);
    let has_f64 = rig.hardware.info().f64;
    for types in shapes().iter().filter(|it| has_f64 || it[0] != F64) {
        let owners = types.iter().flat_map(|ty| vec![*ty; ty.size() as usize]);
        let owners: Vec<_> = owners.collect();
        // No float is a NaN.
        let byte = |ty: &Scalar| match random.bits() as u8 {
            bits if *ty == Bool => bits & 1,
            bits if ty.is_float() => bits & !0x40,
            bits => bits,
        };
        let input: Vec<_> = owners.repeat(THREADS as usize).iter().map(byte).collect();
        let wanted: Vec<_> = input.rchunks(owners.len()).flatten().copied().collect();
        for ways in [
            [[true, true], [false, true]],
            [[true, false], [false, true]],
        ] {
            let output = rig.upload(&vec![0xaa; input.len()]);
            rig.run(&mirror(types, ways), &[&*rig.upload(&input), &*output], 1);
            let got = rig.read(&*output, 0, input.len());
            assert_eq!(got, wanted, "{types:?}, {ways:?}");
        }
    }
}

/// The bytes that [`copy_with_a_tail`] moves.
const RAGGED: usize = 16 * THREADS as usize + 12;

/// Each thread copies 16 bytes. One then copies 8 and 4 more, which are only a part of a vector.
fn copy_with_a_tail(rig: &Rig, from: &dyn Buffer, to: &dyn Buffer) {
    let program = program(&[false, true], |b| {
        let own = thread(b);
        copy(b, &[U32; 4], (INPUT, own, true), (OUTPUT, own, true));
        let is_first = b.compare(CompareOp::Eq, own, Value::u32(0));
        b.when(is_first, |b| {
            let [pair, last] = [2 * THREADS, 4 * THREADS + 2].map(Value::u32);
            copy(b, &[U32; 2], (INPUT, pair, true), (OUTPUT, pair, true));
            copy(b, &[U32], (INPUT, last, false), (OUTPUT, last, false));
        });
    });
    let input: Vec<_> = (0..RAGGED).map(|at| (at % 251) as u8 + 1).collect();
    rig.write(from, 0, &input);
    rig.run(&program, &[from, to], 1);
    assert_eq!(rig.read(to, 0, RAGGED), input);
}

/// The last words of a buffer are reached, be it our own or one that ends in the middle of a vector.
pub fn beside_scalars(rig: &Rig) {
    let [from, to] = [(); 2].map(|()| rig.upload(&[0; RAGGED]));
    copy_with_a_tail(rig, &*from, &*to);

    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let rig = Rig::new(wavelaunch_wgpu::adopt(&device, &queue).unwrap());
    let [from, to] = [(); 2].map(|()| {
        use wgpu::BufferUsages as Usages;
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: RAGGED as u64,
            usage: Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST,
            mapped_at_creation: false,
        });
        wavelaunch_wgpu::borrow(&*rig.queue, &buffer, RAGGED as u64).unwrap()
    });
    copy_with_a_tail(&rig, &*from, &*to);
}
