//! What the tools that search for files share.

pub mod pattern;
pub mod walk;
