//! How requests are fitted to one model. An epoch records it, so a later release rebuilds the same bytes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Digest;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RequestShape {
    /// The most tokens in a reply, for an API that has to be told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_limit: Option<u64>,
    /// The provider sends requests with the same key to the same cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_key: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub quirks: BTreeSet<Quirk>,
    /// The provider refused these images, so a sentence stands in for each.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub refused_images: BTreeSet<Digest>,
}

impl RequestShape {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

/// One way in which a model or its provider needs a request to differ from the plainest one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    /// Claude is asked to think as it sees fit, and to show a summary of that.
    AdaptiveThinking,
    /// Claude streams a call's arguments as it writes them, so a long call is no long silence.
    EagerToolInput,
    /// The chat API caches Claude's prompt only if the request says so.
    CacheControl,
    /// Only the model that wrote a reply is sent its reasoning again.
    OwnReasoningOnly,
    /// Every reply in the history needs a `reasoning_content`, if only an empty one.
    ReasoningContent,
    /// The first call of every reply needs a signature, or the word that says that it has none.
    SignedCalls,
    /// A call's id is nine letters or digits.
    ShortCallIds,
    /// A person's message cannot follow a tool's result, so a short reply goes between them.
    ReplyAfterResults,
    /// Nor can a person's message follow another.
    ReplyBetweenPrompts,
    /// The properties of a tool's schema may have only letters, digits, `_`, `.` and `-` in their names.
    PlainPropertyNames,
    /// The server refuses `stream_options`, and counts tokens without it.
    NoStreamOptions,
    /// A tool that has a grammar is called with plain text, not JSON.
    TextTools,
    /// The model cannot see, so a sentence stands in for each image.
    NoImages,
    /// Every message is cut to a few words, to find out whether a request was refused for its size.
    Abridged,
    #[serde(other)]
    Unknown,
}

/// A change to a request that was refused. None of them changes the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Repair {
    /// These images are left out.
    Images { digests: BTreeSet<Digest> },
    /// A short reply goes wherever a person's message would not follow one.
    RoleOrder,
    /// The request is sent with this quirk.
    Quirk { quirk: Quirk },
    /// These tools of MCP servers are left out.
    Tools { names: Vec<String> },
    /// The optional fields that nobody asked for are left out, such as a default effort or a cache key.
    Extras,
    #[serde(other)]
    Unknown,
}

/// Who says how large a model's window is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WindowSource {
    Settings,
    Catalogue,
    Server,
    /// The provider refused a longer request.
    Refusal,
    /// The provider's count of tokens stopped growing while the conversation grew.
    Count,
    /// Nobody has said, so a modest size is assumed.
    #[serde(other)]
    Guess,
}
