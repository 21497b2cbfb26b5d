//! Estimates sizes, and cuts text to size.

use std::borrow::Cow;

use sidekeep_domain::{Call, Message};
use sidekeep_protocol::facts::Opaque;

/// What a provider adds around each message and each call.
const WRAPPING_TOKENS: u64 = 4;

/// About what providers count for a screenshot.
const IMAGE_TOKENS: u64 = 1600;

/// The one rule for every estimate: a token for each four bytes of UTF-8, rounded up.
pub fn tokens(text: &str) -> u64 {
    tokens_in(text.len())
}

pub(crate) fn tokens_in(bytes: usize) -> u64 {
    (bytes as u64).div_ceil(4)
}

pub fn message_tokens(message: &Message) -> u64 {
    let content = match message {
        Message::User { text, images } | Message::Tool { text, images, .. } => {
            tokens(text) + IMAGE_TOKENS * images.len() as u64
        }
        Message::Assistant { text, calls, opaque, .. } => {
            tokens(text) + opaque_tokens(opaque) + calls.iter().map(call_tokens).sum::<u64>()
        }
    };
    WRAPPING_TOKENS + content
}

pub(crate) fn call_tokens(call: &Call) -> u64 {
    WRAPPING_TOKENS + tokens(&call.name) + tokens(&call.params.to_string()) + opaque_tokens(&call.opaque)
}

fn opaque_tokens(opaque: &Opaque) -> u64 {
    opaque.values().map(|value| tokens(&value.to_string())).sum()
}

/// Returns both ends of `text`, in at most `bytes`. The mark between them is never cut.
pub fn excerpt(text: &str, bytes: usize) -> Cow<'_, str> {
    const MARK: &str = "\n[Content omitted]\n";
    if text.len() <= bytes {
        return text.into();
    }
    let end = bytes.saturating_sub(MARK.len()) / 2;
    let (head, tail) = (text.floor_char_boundary(end), text.ceil_char_boundary(text.len() - end));
    [&text[..head], MARK, &text[tail..]].concat().into()
}
