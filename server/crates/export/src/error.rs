//! Why a file cannot be read. The caller adds its name.

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    /// From 1.
    pub line: u64,
    pub cause: String,
}
