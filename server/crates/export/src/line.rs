//! The lines of a file.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sidekeep_domain::{Blob, digest};
use sidekeep_protocol::{Digest, Event, SessionId};

pub const FORMAT: &str = "sidekeep-export";
/// This is raised only when an older reader would lose something. Format 1 is format 2 without `decided_from`.
pub const VERSION: u64 = 2;

/// Enough for the longest reply, even if JSON has to escape all of it.
pub const LINE_BYTES: usize = 64 << 20;
pub const COMMIT_BYTES: usize = 2 * LINE_BYTES;
pub const SESSIONS: usize = 10_000;

/// The part of the first line that no version may change.
#[derive(Serialize, Deserialize)]
pub struct Signature {
    pub format: String,
    pub version: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    #[serde(flatten)]
    pub signature: Signature,
    /// The release that wrote it.
    #[serde(default)]
    pub sidekeep: String,
    /// The root comes first.
    pub sessions: Vec<SessionId>,
}

/// Any line after the first. One that has none of these is from a later release.
#[derive(Default, Serialize, Deserialize)]
pub struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blob: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<Cow<'a, Event>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_from: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Totals>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub events: u64,
    pub blobs: u64,
    pub files: u64,
}

/// A blob, or a version of a file.
#[derive(Serialize, Deserialize)]
pub struct Content<'a> {
    pub session_id: SessionId,
    digest: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

impl<'a> Content<'a> {
    /// Text stays text, so that a person can search an export before they share it.
    pub fn of(session: &SessionId, bytes: &'a [u8]) -> Self {
        // A NUL takes six bytes in JSON.
        let is_plain = |text: &&str| text.bytes().all(|byte| byte >= b' ' || b"\t\r\n".contains(&byte));
        let text = str::from_utf8(bytes).ok().filter(is_plain);
        let base64 = text.is_none().then(|| STANDARD.encode(bytes));
        Self { session_id: session.clone(), digest: digest(bytes), text: text.map(Cow::from), base64 }
    }

    pub fn decode(self) -> Result<(SessionId, Blob), String> {
        let blob = match (self.text, self.base64) {
            (Some(text), None) => Blob::new(text.into_owned()),
            (None, Some(encoded)) => {
                Blob::new(STANDARD.decode(encoded).map_err(|error| format!("its base64 is bad ({error})"))?)
            }
            _ => return Err("it must have one of `text` and `base64`".to_owned()),
        };
        if blob.digest != self.digest {
            return Err(format!("its content has the digest {}, not {:.40}", blob.digest, self.digest));
        }
        Ok((self.session_id, blob))
    }
}
