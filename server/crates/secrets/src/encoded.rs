//! Finds text that was put into Base64, as `curl -v` does with a login and Kubernetes with its secrets.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::syntax::{is_in_base64, runs};

/// A run counts if this many letters at its start stand for plain text. Paths and hashes seldom do.
const START: usize = 12;

/// Each run of Base64 that stands for text, with that text. The lines of a long one are runs of their own.
pub fn texts_in(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    runs(text, |byte| byte != b'=' && is_in_base64(byte)).filter_map(|run| {
        let letters = &text[run.clone()];
        let mut start = [0; START];
        let length = BASE64_STANDARD_NO_PAD.decode_slice(letters.get(..START)?, &mut start).ok()?;
        if !start[..length].iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
            return None;
        }
        // A cut can leave letters at the end that stand for no whole byte.
        let decode = |letters: &str| BASE64_STANDARD_NO_PAD.decode(letters).ok();
        let bytes = decode(letters).or_else(|| decode(&letters[..letters.len() / 4 * 4]))?;
        Some((run, String::from_utf8_lossy(&bytes).into_owned()))
    })
}
