//! One file of the cache.
//!
//! | Bytes | Hold |
//! | --- | --- |
//! | 8 | `WLCACHE` and the format's version, 1 |
//! | 32 | SHA-256 of the key and of all that follows |
//! | 4 + n | The kernel's name: a little-endian length, and UTF-8 |
//! | 4 + n | The device's name, likewise |
//! | the rest | The payload |

use sha2::{Digest, Sha256};

use super::Key;

const MAGIC: &[u8; 8] = b"WLCACHE\x01";

/// What a file holds.
pub(super) struct Contents<'a> {
    pub kernel: &'a str,
    pub device: &'a str,
    pub payload: &'a [u8],
}

impl<'a> Contents<'a> {
    pub fn encode(&self, key: &Key) -> Vec<u8> {
        let mut body = Vec::new();
        for text in [self.kernel, self.device] {
            body.extend((text.len() as u32).to_le_bytes());
            body.extend(text.as_bytes());
        }
        body.extend(self.payload);
        [&MAGIC[..], &checksum(key, &body), &body].concat()
    }

    /// `None` unless `bytes` are a whole entry of this version, written under this key.
    pub fn decode(key: &Key, bytes: &'a [u8]) -> Option<Self> {
        let (stored, mut rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk::<32>()?;
        if *stored != checksum(key, rest) {
            return None;
        }
        let mut text = || {
            let (length, after) = rest.split_first_chunk()?;
            let text;
            (text, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            str::from_utf8(text).ok()
        };
        let (kernel, device) = (text()?, text()?);
        Some(Self {
            kernel,
            device,
            payload: rest,
        })
    }
}

fn checksum(key: &Key, body: &[u8]) -> [u8; 32] {
    let digest = Sha256::new_with_prefix(key.digest).chain_update(body);
    digest.finalize().into()
}
