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
    shortened(blake3::hash(bytes))
}

/// The length of the leading paragraphs of `text` that have this digest, if more paragraphs follow them.
pub fn paragraphs_with_digest(text: &str, wanted: &Digest) -> Option<usize> {
    let (mut hasher, mut hashed) = (blake3::Hasher::new(), 0);
    text.match_indices("\n\n").map(|(end, _)| end).find(|end| {
        hasher.update(&text.as_bytes()[hashed..*end]);
        hashed = *end;
        shortened(hasher.finalize()) == *wanted
    })
}

fn shortened(hash: blake3::Hash) -> Digest {
    Digest::from(&hash.to_hex()[..32])
}
