//! What entries are found by, and the names of their files.

use std::fmt;
use std::hash::{Hash, Hasher};

use sha2::{Digest, Sha256};
use wavelaunch_backend::Info;

/// What an entry holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// What a vendor's compiler made of one variant of a kernel.
    Code,
    /// The schedule that refinement settled on, for one size class.
    Choice,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Code => "code",
            Self::Choice => "choice",
        })
    }
}

/// Names an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub(super) kind: Kind,
    pub(super) digest: [u8; 32],
}

impl Key {
    /// The key of what depends on `subject`, the device, its driver and compiler, and this version.
    pub fn new(kind: Kind, device: &Info, subject: &impl Hash) -> Self {
        Self::in_version(env!("CARGO_PKG_VERSION"), kind, device, subject)
    }

    /// The key that some version of the library has for it.
    pub fn in_version(version: &str, kind: Kind, device: &Info, subject: &impl Hash) -> Self {
        // Parts of one GPU can share a name.
        let device = (
            device.backend,
            &device.name,
            &device.driver,
            device.limits.multiprocessors,
        );
        let mut hasher = Digester::default();
        (version, kind, device, subject).hash(&mut hasher);
        let digest = hasher.0.finalize().into();
        Self { kind, digest }
    }

    pub(super) fn file_name(&self) -> String {
        format!("{}.{}", hex(&self.digest), self.kind)
    }

    /// The key in the name of a file of ours, and whether that file is still being written.
    pub(super) fn parse(name: &str) -> Option<(Self, bool)> {
        let (digits, ending) = name.split_once('.')?;
        let (kind, unfinished) = match ending.split_once('.') {
            None => (ending, false),
            Some((kind, rest)) => {
                let (process, _) = rest.strip_suffix(".part")?.split_once('-')?;
                process.parse::<u32>().ok()?;
                (kind, true)
            }
        };
        let kind = match kind {
            "code" => Kind::Code,
            "choice" => Kind::Choice,
            _ => return None,
        };
        let mut digest = [0; 32];
        for (i, byte) in digest.iter_mut().enumerate() {
            *byte = u8::from_str_radix(digits.get(2 * i..2 * i + 2)?, 16).ok()?;
        }
        (hex(&digest) == digits).then_some((Self { kind, digest }, unfinished))
    }
}

/// Digests what a value's [`Hash`] feeds it.
#[derive(Default)]
struct Digester(Sha256);

impl Hasher for Digester {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        let digest = self.0.clone().finalize();
        u64::from_le_bytes(std::array::from_fn(|index| digest[index]))
    }
}

/// A short digest of some text, which is the same on every platform.
pub fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let add = |digest: Sha256, part| digest.chain_update(part).chain_update([0]);
    hex(&parts.into_iter().fold(Sha256::new(), add).finalize()[..16])
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
