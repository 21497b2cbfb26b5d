//! One version of a file, whole, for an editor's own diff.

use sidekeep_protocol::methods::FileText;
use sidekeep_protocol::{Digest, ErrorCode, Refusal};

use crate::store::GONE;
use crate::{Versions, content, limits};

impl Versions {
    /// Bytes that are not UTF-8 are replaced, as they are in a diff.
    pub fn text(&self, digest: &Digest) -> Result<FileText, Refusal> {
        let refuse = |reason: &str, message: &str| {
            Refusal::new(ErrorCode::VersionUnavailable, message).with("reason", reason)
        };
        let found =
            self.get(digest).map_err(|error| Refusal::new(ErrorCode::UndoUnavailable, error.to_string()))?;
        let shown = content::shown(found.ok_or_else(|| refuse("gone", GONE))?);
        let bytes = shown.ok_or_else(|| refuse("binary", "that version is a binary file"))?;
        if bytes.len() > limits::TEXT {
            let message =
                format!("that version is larger than {} MiB; `diff` shows its changes", limits::TEXT >> 20);
            return Err(refuse("too_large", &message).with("limit", limits::TEXT));
        }
        Ok(FileText { text: String::from_utf8_lossy(&bytes).into_owned() })
    }
}
