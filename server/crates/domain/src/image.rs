//! A picture for a model to look at.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sidekeep_protocol::limits;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: MediaType,
    #[serde(serialize_with = "encode", deserialize_with = "decode")]
    pub bytes: Arc<[u8]>,
}

/// The formats that every API takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MediaType {
    #[serde(rename = "image/png")]
    Png,
    #[serde(rename = "image/jpeg")]
    Jpeg,
    #[serde(rename = "image/gif")]
    Gif,
    #[serde(rename = "image/webp")]
    Webp,
}

impl MediaType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
            Self::Gif => "image/gif",
            Self::Webp => "image/webp",
        }
    }

    /// Tells the format from a file's first bytes.
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', ..] => Some(Self::Png),
            [0xff, 0xd8, 0xff, ..] => Some(Self::Jpeg),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some(Self::Gif),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(Self::Webp),
            _ => None,
        }
    }
}

impl Image {
    /// The error is a phrase to print after the image's name.
    pub fn new(bytes: &[u8]) -> Result<Self, String> {
        let media_type = MediaType::of(bytes).ok_or("is not a PNG, JPEG, GIF or WebP image")?;
        if bytes.len() > limits::IMAGE {
            return Err(format!("is an image of more than {} bytes; scale it down", limits::IMAGE));
        }
        Ok(Self { media_type, bytes: bytes.into() })
    }

    pub fn from_base64(text: &str) -> Result<Self, String> {
        Self::new(&STANDARD.decode(text).map_err(|error| format!("is not base64 ({error})"))?)
    }

    pub fn digest(&self) -> sidekeep_protocol::Digest {
        crate::digest(&self.bytes)
    }

    pub fn base64(&self) -> String {
        STANDARD.encode(&self.bytes)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({}, {} bytes)", self.media_type.name(), self.bytes.len())
    }
}

fn encode<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(bytes))
}

fn decode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<[u8]>, D::Error> {
    STANDARD.decode(String::deserialize(deserializer)?).map(Arc::from).map_err(de::Error::custom)
}
