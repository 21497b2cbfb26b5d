//! What a name holds, in a form that is small enough to keep for every file of a large workspace.

use std::fmt;

use sidekeep_domain::digest;
use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::{Entry, EntryKind, FileDelta};

/// The bits of a mode that run a program as its owner or its group.
pub const SET_ID: u16 = 0o6000;

/// A digest as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hash([u8; 16]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Absent,
    Folder,
    Pipe,
    /// A file or a symbolic link.
    Version(Hash),
    /// A file whose content nobody has read.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    pub content: Content,
    /// A link has no mode, and an edit does not record one.
    pub mode: Option<u16>,
    /// Format 1 does not say, so only the version itself tells for certain.
    pub is_link: bool,
}

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self::parse(&digest(bytes)).unwrap_or(Self([0; 16]))
    }

    /// `None` for what is not a digest, as an imported one may not be.
    fn parse(digest: &Digest) -> Option<Self> {
        let number = u128::from_str_radix(&digest.0, 16).ok().filter(|_| digest.0.len() == 32)?;
        Some(Self(number.to_be_bytes()))
    }

    pub fn digest(self) -> Digest {
        Digest(self.to_string())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl Content {
    pub fn of_version(version: Option<&Digest>) -> Self {
        version.map_or(Self::Absent, |digest| Hash::parse(digest).map_or(Self::Unknown, Self::Version))
    }

    pub fn hash(self) -> Option<Hash> {
        match self {
            Self::Version(hash) => Some(hash),
            _ => None,
        }
    }

    pub fn digest(self) -> Option<Digest> {
        self.hash().map(Hash::digest)
    }

    /// Whether it is anything but a folder or nothing.
    pub fn is_file(self) -> bool {
        !matches!(self, Self::Absent | Self::Folder)
    }
}

impl From<Content> for State {
    fn from(content: Content) -> Self {
        Self { content, mode: None, is_link: false }
    }
}

impl State {
    pub fn of_entry(entry: Option<&Entry>) -> Self {
        let Some(Entry { kind, version, mode }) = entry else { return Content::Absent.into() };
        let content = match (kind, version) {
            (EntryKind::Folder, _) => Content::Folder,
            (EntryKind::Pipe, _) => Content::Pipe,
            (EntryKind::File | EntryKind::Link, None) => Content::Unknown,
            (EntryKind::File | EntryKind::Link, version) => Content::of_version(version.as_ref()),
        };
        Self { content, mode: mode.map(permission_bits), is_link: *kind == EntryKind::Link }
    }

    /// Both ends of a change in format 1, which has one mode and never changes it.
    pub fn of_delta(delta: &FileDelta) -> [Self; 2] {
        [&delta.before, &delta.after].map(|version| Self {
            mode: version.as_ref().and(delta.mode).map(permission_bits),
            ..Content::of_version(version.as_ref()).into()
        })
    }

    pub fn entry(self) -> Option<Entry> {
        let kind = match self.content {
            Content::Absent => return None,
            Content::Folder => EntryKind::Folder,
            Content::Pipe => EntryKind::Pipe,
            Content::Version(_) | Content::Unknown if self.is_link => EntryKind::Link,
            Content::Version(_) | Content::Unknown => EntryKind::File,
        };
        Some(Entry { kind, version: self.content.digest(), mode: self.mode.map(u32::from) })
    }

    /// Modes are compared only if both are known.
    pub fn differs_from(self, other: Self) -> bool {
        self.content != other.content || self.mode.zip(other.mode).is_some_and(|(one, other)| one != other)
    }
}

fn permission_bits(mode: u32) -> u16 {
    (mode & 0o7777) as u16
}
