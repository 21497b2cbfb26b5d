//! `read`, `write` and `edit`.

mod change;
pub mod diff;
mod edit;
pub mod merge;
mod nearest;
pub mod open;
mod overwrite;
mod read;
pub mod replace;
mod revision;
pub mod unsaved;

pub use change::change;
pub use overwrite::{WRITER_ARGUMENT, run_writer};
pub use read::read;
pub use revision::Revision;
