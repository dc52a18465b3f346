//! Random numbers, for kernels and the host.

use wavelaunch_macros::{Element, device};

use crate::Float;

/// The generator Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
///
/// It makes each *block* of four words from the block's number alone, so a generator costs nothing
/// to start. Give each item a stream of its own, such as its index. The words and
/// [`uniform`](Self::uniform) are then the same on every device and on the host, however the
/// launch is laid out. It is not for cryptography.
///
/// ```
/// use wavelaunch::{prelude::*, random::Philox};
///
/// #[kernel]
/// fn darts(item: Item<1>, seed: u64, hits: &mut Array<u32>) {
///     let [i] = item.index();
///     let mut random = Philox::new(seed, i as u64);
///     let (x, y) = (random.uniform::<f32>(), random.uniform::<f32>());
///     hits.atomic_add(0, u32::from(x * x + y * y < 1.0));
/// }
///
/// let mut hits = Array::zeros(&Device::best()?, 1)?;
/// darts(7, &mut hits).launch(100_000)?;
/// assert!((4e-5 * hits.to_vec()?[0] as f32 - 3.14).abs() < 0.03);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
///
/// It is an [`Element`](trait@crate::Element) of 40 bytes, so an array can keep generators between
/// launches. A copy repeats the numbers of its original, so store one back after you draw from it,
/// and pass it to a helper as `&mut`. Zeroed memory holds `Philox::new(0, 0)`.
// Tuples, since a fixed array that changes is kept in memory on a GPU.
#[derive(Clone, Copy, Debug, Element)]
pub struct Philox {
    key: (u32, u32),
    /// The number of the next block, and then the stream, low words first.
    counter: (u32, u32, u32, u32),
    /// The rest of the last block, of which the first `left` words are not yet used.
    spare: (u32, u32, u32),
    left: u32,
}

const ROUNDS: u32 = 10;
const MULTIPLIERS: (u64, u64) = (0xD251_1F53, 0xCD9E_8D57);
/// What each round adds to the key: the fractions of the golden ratio and of the root of 3.
const KEY_STEPS: (u32, u32) = (0x9E37_79B9, 0xBB67_AE85);

/// 2<sup>-32</sup>.
const WORD_STEP: f64 = 1.0 / (1u64 << 32) as f64;

/// The low and the high word.
#[device]
fn halves(number: u64) -> (u32, u32) {
    (number as u32, (number >> 32) as u32)
}

#[device]
fn scramble(counter: (u32, u32, u32, u32), key: (u32, u32)) -> (u32, u32, u32, u32) {
    let (mut words, mut key) = (counter, key);
    for _ in 0..ROUNDS {
        let (low0, high0) = halves(words.0 as u64 * MULTIPLIERS.0);
        let (low2, high2) = halves(words.2 as u64 * MULTIPLIERS.1);
        words = (high2 ^ words.1 ^ key.0, low2, high0 ^ words.3 ^ key.1, low0);
        key = (
            key.0.wrapping_add(KEY_STEPS.0),
            key.1.wrapping_add(KEY_STEPS.1),
        );
    }
    words
}

#[device]
impl Philox {
    /// The start of one of a seed's 2<sup>64</sup> streams, each of 2<sup>66</sup> words.
    ///
    /// The seed is Philox's key, and (block, stream) is its counter, low words first.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self::at_block(seed, stream, 0)
    }

    /// For the tests of known answers, whose blocks are too far out to be drawn in turn.
    #[doc(hidden)]
    pub fn at_block(seed: u64, stream: u64, block: u64) -> Self {
        let (block, stream) = (halves(block), halves(stream));
        Self {
            key: halves(seed),
            counter: (block.0, block.1, stream.0, stream.1),
            spare: (0, 0, 0),
            left: 0,
        }
    }

    /// The next word.
    pub fn next_u32(&mut self) -> u32 {
        let mut words = (self.spare.0, self.spare.1, self.spare.2, 0);
        if self.left == 0 {
            words = scramble(self.counter, self.key);
            self.counter.0 = self.counter.0.wrapping_add(1);
            self.counter.1 = self.counter.1.wrapping_add((self.counter.0 == 0) as u32);
        }
        self.spare = (words.1, words.2, words.3);
        self.left = (self.left + 3) & 3;
        words.0
    }

    /// The next two words, of which the first is the low one.
    pub fn next_u64(&mut self) -> u64 {
        let low = self.next_u32() as u64;
        low | (self.next_u32() as u64) << 32
    }

    /// A number that is at least 0 and less than 1.
    ///
    /// It is the high bits of a word, or for `f64` of [`next_u64`](Self::next_u64): as many as `T`
    /// holds exactly. So an `f32` is a multiple of 2<sup>-24</sup>, and can be 0. For a logarithm,
    /// use `1.0 - u`.
    pub fn uniform<T: Float>(&mut self) -> T {
        let step = T::EPSILON * T::of(0.5);
        if const { size_of::<T>() == 8 } {
            (self.next_u64() >> 11).cast::<T>() * step
        } else {
            // `step` is 2 to the minus the number of digits, and an `f32`'s exponent has 127 added.
            let digits = 127 - (step.cast::<f32>().to_bits() >> 23);
            (self.next_u32() >> (32 - digits)).cast::<T>() * step
        }
    }

    /// A number from the normal distribution, with mean 0 and variance 1. It is always finite.
    ///
    /// It is the cosine half of the Box–Muller transform, so its last bits differ between devices.
    /// It takes two words and lies within ±6.8, or for `f64` takes four and lies within ±9.5.
    pub fn normal<T: Float>(&mut self) -> T {
        self.box_muller::<T::DeviceWide>().cast()
    }

    /// `T` is `f32` or `f64`.
    fn box_muller<T: Float>(&mut self) -> T {
        // All the bits count, for the sake of the tails, and the half keeps the logarithm from 0.
        let above_zero = if const { size_of::<T>() == 8 } {
            (self.next_u64().cast::<T>() + T::of(0.5)) * T::of(const { WORD_STEP * WORD_STEP })
        } else {
            (self.next_u32().cast::<T>() + T::of(0.5)) * T::of(WORD_STEP)
        };
        let angle = T::of(std::f64::consts::TAU) * self.uniform::<T>();
        (T::of(-2.0) * above_zero.ln()).sqrt() * angle.cos()
    }
}
