//! What a person sends along with a prompt.

use serde::{Deserialize, Serialize};

/// Its fields have one-word names, so it reads the same in a request and in an event. Its kind says which
/// of them it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Attachment {
    pub kind: AttachmentKind,
    /// A title for people: that of an issue, say, or the name of a check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Only a name, but for an image that comes without its `data`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Only a name: nothing fetches it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// Text that the person did not write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    /// The person's own words about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// An image, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum AttachmentKind {
    CodeComment,
    /// A selection, a whole file, or with no quote a mention of one.
    FileQuote,
    ChatQuote,
    BrowserAnnotation,
    PrComment,
    PrCheck,
    TerminalSelection,
    GithubIssue,
    GithubPr,
    LinearIssue,
    /// What a compiler, a linter or a language server reports.
    Diagnostics,
    Image,
    /// A kind from a later release.
    #[serde(other)]
    Unknown,
}

/// Counted from 1, and inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Lines {
    pub start: u32,
    pub end: u32,
}

impl AttachmentKind {
    pub const ALL: [Self; 12] = [
        Self::CodeComment,
        Self::FileQuote,
        Self::ChatQuote,
        Self::BrowserAnnotation,
        Self::PrComment,
        Self::PrCheck,
        Self::TerminalSelection,
        Self::GithubIssue,
        Self::GithubPr,
        Self::LinearIssue,
        Self::Diagnostics,
        Self::Image,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::CodeComment => "code_comment",
            Self::FileQuote => "file_quote",
            Self::ChatQuote => "chat_quote",
            Self::BrowserAnnotation => "browser_annotation",
            Self::PrComment => "pr_comment",
            Self::PrCheck => "pr_check",
            Self::TerminalSelection => "terminal_selection",
            Self::GithubIssue => "github_issue",
            Self::GithubPr => "github_pr",
            Self::LinearIssue => "linear_issue",
            Self::Diagnostics => "diagnostics",
            Self::Image => "image",
            Self::Unknown => "unknown",
        }
    }
}

impl Attachment {
    /// Its label, path and address, as far as it has them.
    pub fn title(&self) -> String {
        let names = [&self.label, &self.path, &self.url].into_iter().flatten();
        names.map(String::as_str).collect::<Vec<_>>().join(" | ")
    }

    /// Every place where a key could turn up.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.label, &mut self.path, &mut self.url, &mut self.quote, &mut self.comment]
            .into_iter()
            .flatten()
    }
}

impl std::fmt::Display for Lines {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.start == self.end {
            write!(f, "{}", self.start)
        } else {
            write!(f, "{}-{}", self.start, self.end)
        }
    }
}
