//! Why a file cannot be read. The caller adds its name.

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    /// The first line has the number 1.
    pub line: u64,
    pub cause: String,
}
