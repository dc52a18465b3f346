//! `Philox`: its known answers, its agreement with the host, and its distributions.

use wavelaunch::random::Philox;
use wavelaunch_core::testing::compiler_input;

use crate::check::*;

cases!("random":
    known_answers,
    words_come_in_order,
    generators_are_kept_between_launches,
    uniform_f16, uniform_f32, uniform_f64[F64],
    normal_f16, normal_f32, normal_f64[F64, Optional],
    the_extreme_words,
    singles_need_no_memory_and_no_f64[Source],
);

/// The seed, the stream, the block and its words, from `kat_vectors` in D. E. Shaw Research's
/// Random123.
#[rustfmt::skip]
const KNOWN: [((u64, u64, u64), [u32; 4]); 3] = [
    ((0, 0, 0), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]),
    ((u64::MAX, u64::MAX, u64::MAX), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]),
    (
        (0x299f_31d0_a409_3822, 0x0370_7344_1319_8a2e, 0x85a3_08d3_243f_6a88),
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
    ),
];

fn block(seed: u64, stream: u64, block: u64) -> [u32; 4] {
    let mut random = Philox::at_block(seed, stream, block);
    [(); 4].map(|()| random.next_u32())
}

fn known_answers(device: &Device) -> Result<()> {
    #[kernel]
    fn draw(item: Item<1>, starts: &Array<(u64, u64, u64)>, out: &mut Array<[u32; 4]>) {
        let [i] = item.index();
        let (seed, stream, block) = starts[i];
        let mut random = Philox::at_block(seed, stream, block);
        for k in 0..4 {
            out[i][k] = random.next_u32();
        }
    }

    let mut out = Array::zeros(device, KNOWN.len())?;
    draw(&upload(device, &KNOWN.map(|it| it.0))?, &mut out).launch(..)?;
    assert_eq!(out.to_vec()?, KNOWN.map(|it| it.1));
    for ((seed, stream, number), words) in KNOWN {
        assert_eq!(block(seed, stream, number), words);
    }
    Ok(())
}

/// A pair of words may lie in two blocks. A block's number carries into its high word, and never
/// into the stream.
fn words_come_in_order(device: &Device) -> Result<()> {
    #[kernel]
    fn draw(item: Item<1>, starts: &Array<Philox>, out: &mut Array<(u32, u64), 2>) {
        let [i] = item.index();
        let mut random = starts[i];
        for k in 0..4 {
            out[[i, k]] = (random.next_u32(), random.next_u64());
        }
    }

    let (seed, stream) = (0x0123_4567_89ab_cdef, 0xfedc_ba98_7654_3210);
    let firsts = [0, u64::from(u32::MAX), u64::MAX];
    let mut starts = firsts.map(|first| Philox::at_block(seed, stream, first));
    starts[0] = Philox::new(seed, stream);
    let mut out = Array::zeros(device, [3, 4])?;
    draw(&upload(device, &starts)?, &mut out).launch(3)?;
    let blocks = |first: u64| [0, 1, 2].map(|k| block(seed, stream, first.wrapping_add(k)));
    let words = firsts.map(blocks).concat().concat();
    let drawn = |three: &[u32]| (three[0], u64::from(three[1]) | u64::from(three[2]) << 32);
    assert_same(&out.to_vec()?, words.chunks(3).map(drawn));
    Ok(())
}

/// Items draw different numbers of words, and go on in the next launch from where they were.
fn generators_are_kept_between_launches(device: &Device) -> Result<()> {
    #[device]
    fn mix(random: &mut Philox, count: usize) -> u32 {
        let mut mixed = 0;
        for _ in 0..count {
            mixed ^= random.next_u32();
        }
        mixed
    }

    #[kernel]
    fn start(item: Item<1>, generators: &mut Array<Philox>) {
        let [i] = item.index();
        generators[i] = Philox::new(0, i as u64);
    }

    #[kernel]
    fn draw(item: Item<1>, generators: &mut Array<Philox>, out: &mut Array<u32>) {
        let [i] = item.index();
        out[i] = mix(&mut generators[i], i % 7) ^ generators[i].next_u32();
    }

    let (mut generators, mut out) = (Array::zeros(device, 50)?, Array::zeros(device, 50)?);
    // The first is left as zeroed memory.
    start(&mut generators).launch(1..50)?;
    let mut plain = Vec::from_iter((0..50).map(|stream| Philox::new(0, stream)));
    for _ in 0..3 {
        draw(&mut generators, &mut out).launch(50)?;
        let want = plain
            .iter_mut()
            .enumerate()
            .map(|(i, it)| mix(it, i % 7 + 1));
        assert_same(&out.to_vec()?, want);
    }
    assert_eq!(size_of::<Philox>(), 40);
    Ok(())
}

const STREAMS: usize = 64;
const DRAWS: usize = 256;

#[kernel]
fn uniforms<T: Float>(item: Item<1>, starts: &Array<Philox>, out: &mut Array<T, 2>) {
    let [i] = item.index();
    let mut random = starts[i];
    for k in 0..out.shape()[1] {
        out[[i, k]] = random.uniform();
    }
}

#[kernel]
fn normals<T: Float>(item: Item<1>, starts: &Array<Philox>, out: &mut Array<T, 2>) {
    let [i] = item.index();
    let mut random = starts[i];
    for k in 0..out.shape()[1] {
        out[[i, k]] = random.normal();
    }
}

fn streams() -> Vec<Philox> {
    Vec::from_iter((0..STREAMS as u64).map(|stream| Philox::new(2024, stream)))
}

fn on_host(mut draw: impl FnMut(&mut Philox) -> f64) -> Vec<f64> {
    let row = |mut random| [(); DRAWS].map(|()| draw(&mut random));
    streams().into_iter().flat_map(row).collect()
}

fn widened<T: Float>(array: &Array<T, 2>) -> Result<Vec<f64>> {
    Ok(array.to_vec()?.into_iter().map(T::cast).collect())
}

/// Asserts that the mean of `terms` is within four standard errors of `mean`.
#[track_caller]
fn assert_mean(terms: impl Iterator<Item = f64>, mean: f64, variance: f64) {
    let terms = Vec::from_iter(terms);
    let (sum, count) = (terms.iter().sum::<f64>(), terms.len() as f64);
    let got = sum / count;
    assert!(
        (got - mean).abs() < 4.0 * (variance / count).sqrt(),
        "{got}, not {mean}"
    );
}

/// Neither the next draw nor the next stream follows from a draw.
fn assert_uncorrelated(x: &[f64], mean: f64, variance: f64) {
    for lag in [1, DRAWS] {
        let products = x
            .iter()
            .zip(&x[lag..])
            .map(|(a, b)| (a - mean) * (b - mean));
        assert_mean(products, 0.0, variance * variance);
    }
}

fn uniform<T: Float>(device: &Device, digits: i32) -> Result<()> {
    let mut out = Array::<T, 2>::zeros(device, [STREAMS, DRAWS])?;
    uniforms(&upload(device, &streams())?, &mut out).launch(STREAMS)?;
    let x = widened(&out)?;
    assert_same(&x, on_host(|random| random.uniform::<T>().cast()));
    let high_bits = |random: &mut Philox| match digits {
        ..32 => f64::from(random.next_u32() >> (32 - digits)),
        _ => (random.next_u64() >> (64 - digits)) as f64,
    };
    assert_same(
        &x,
        on_host(|random| high_bits(random) / (1u64 << digits) as f64),
    );
    assert!(x.iter().all(|x| (0.0..1.0).contains(x)));
    assert_mean(x.iter().copied(), 0.5, 1.0 / 12.0);
    assert_mean(x.iter().map(|x| x * x), 1.0 / 3.0, 4.0 / 45.0);
    assert_uncorrelated(&x, 0.5, 1.0 / 12.0);
    Ok(())
}

fn uniform_f16(device: &Device) -> Result<()> {
    uniform::<f16>(device, 11)
}

fn uniform_f32(device: &Device) -> Result<()> {
    uniform::<f32>(device, 24)
}

fn uniform_f64(device: &Device) -> Result<()> {
    uniform::<f64>(device, 53)
}

fn normal<T: Float>(device: &Device) -> Result<()> {
    let mut out = Array::<T, 2>::zeros(device, [STREAMS, DRAWS])?;
    normals(&upload(device, &streams())?, &mut out).launch(STREAMS)?;
    let x = widened(&out)?;
    for (got, want) in x.iter().zip(on_host(|random| random.normal::<T>().cast())) {
        let allowed = 16.0 * T::EPSILON.cast::<f64>() * want.abs().max(1.0);
        assert!((got - want).abs() <= allowed, "{got}, not {want}");
    }
    for (power, mean, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)] {
        assert_mean(x.iter().map(|x| x.powi(power)), mean, variance);
    }
    assert_mean(
        x.iter().map(|x| f64::from(x.abs() > 2.0)),
        0.0455,
        0.0455 * 0.9545,
    );
    assert_uncorrelated(&x, 0.0, 1.0);
    Ok(())
}

fn normal_f16(device: &Device) -> Result<()> {
    normal::<f16>(device)
}

fn normal_f32(device: &Device) -> Result<()> {
    normal::<f32>(device)
}

fn normal_f64(device: &Device) -> Result<()> {
    normal::<f64>(device)
}

/// The first words of these streams of the seed 0 are 0 and `u32::MAX`, as a search found.
const EXTREME_STREAMS: [u64; 2] = [748_582_185, 5_306_765_133];

fn the_extreme_words(device: &Device) -> Result<()> {
    let generators = EXTREME_STREAMS.map(|stream| Philox::new(0, stream));
    assert_eq!(generators.map(|mut it| it.next_u32()), [0, u32::MAX]);
    let starts = upload(device, &generators)?;
    let mut singles = Array::<f32, 2>::zeros(device, [2, 1])?;
    let mut halves = Array::<f16, 2>::zeros(device, [2, 1])?;
    uniforms(&starts, &mut singles).launch(2)?;
    uniforms(&starts, &mut halves).launch(2)?;
    assert_eq!(singles.to_vec()?, [0.0, 1f32.next_down()]);
    assert_eq!(widened(&halves)?, [0.0, 2047.0 / 2048.0]);
    normals(&starts, &mut singles).launch(2)?;
    normals(&starts, &mut halves).launch(2)?;
    for x in [widened(&singles)?, widened(&halves)?] {
        assert!(x[0] != 0.0 && x[0].abs() < 6.8 && x[1] == 0.0, "{x:?}");
    }
    Ok(())
}

/// The state stays in registers, and a device without `f64` can draw.
fn singles_need_no_memory_and_no_f64(device: &Device) -> Result<()> {
    let starts = upload(device, &streams())?;
    let mut out = Array::<f32, 2>::zeros(device, [STREAMS, DRAWS])?;
    let (kernel, variant) = compiler_input(normals(&starts, &mut out), STREAMS)?;
    let program = wavelaunch_ir::passes::compile(&kernel, &variant).expect("it was planned");
    let text = program.to_string();
    assert!(text.contains("f32") && !text.contains("f64"), "{text}");
    assert!(program.body.privates.is_empty(), "{text}");
    Ok(())
}
