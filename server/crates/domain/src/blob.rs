//! Content that is stored once and named by its hash.

use sidekeep_protocol::Digest;

#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub digest: Digest,
    pub bytes: Vec<u8>,
}

impl Blob {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self { digest: digest(&bytes), bytes }
    }
}

/// The first 128 bits of the BLAKE3 hash, in hexadecimal.
pub fn digest(bytes: &[u8]) -> Digest {
    Digest::from(&blake3::hash(bytes).to_hex()[..32])
}
