//! `grep` and `glob`.

mod glob;
mod grep;
mod pattern;
mod walk;

pub use glob::GlobSearch;
pub use grep::{GrepSearch, MayShow};
