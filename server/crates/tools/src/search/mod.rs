//! `grep` and `glob`.

mod glob;
mod grep;
mod pattern;
pub mod walk;

pub use glob::GlobSearch;
pub use grep::{GrepSearch, MayShow};
