//! Guard bands: known bytes on each side of an array, which show a write that strays from it.

use wavelaunch_search::Rng;

/// About how many bytes a band has.
const BYTES: usize = 64 << 10;
/// A band is a whole number of these, so that the array after it starts where any device can pass it.
const ALIGNMENT: usize = 4096;

/// The bytes that lie before one array, and again after it.
pub struct Guard {
    band: Vec<u8>,
    element: usize,
}

impl Guard {
    /// For the argument at `position`, whose elements have `element` bytes. Each argument has other
    /// bytes, or `y[i] = x[i]` would copy one band over the other unseen.
    pub fn new(position: usize, element: usize) -> Self {
        let (unit, mut rng) = (element.max(1) * ALIGNMENT, Rng::new(position as u64));
        // As floats of any width they are moderate numbers, of both signs. Adding to a NaN or a huge
        // one changes nothing, and neither does `max(x, 0)` to a positive one.
        let byte = |index: usize| match index % 2 == usize::from(cfg!(target_endian = "little")) {
            true => [0x40, 0xc0][rng.below(2)],
            false => rng.below(256) as u8,
        };
        Self {
            band: (0..BYTES.next_multiple_of(unit)).map(byte).collect(),
            element: element.max(1),
        }
    }

    /// What each band must hold. It is a whole number of elements.
    pub fn band(&self) -> &[u8] {
        &self.band
    }

    /// Where the bands that are found differ from that, such as `up to 24 elements past its end`.
    pub fn breach(&self, before: &[u8], after: &[u8]) -> Option<String> {
        let differs = |(found, own): (&u8, &u8)| found != own;
        let (bytes, side) = if *after != self.band {
            let last = after.iter().zip(&self.band).rposition(differs)?;
            (last + 1, "past its end")
        } else if *before != self.band {
            let first = before.iter().zip(&self.band).position(differs)?;
            (self.band.len() - first, "before its start")
        } else {
            return None;
        };
        Some(match bytes.div_ceil(self.element) {
            1 => format!("just {side}"),
            _ if bytes + self.element > self.band.len() => format!("far {side}"),
            count => format!("up to {count} elements {side}"),
        })
    }
}
