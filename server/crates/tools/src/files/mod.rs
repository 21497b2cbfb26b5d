//! `read`, `write` and `edit`.

mod change;
mod edit;
mod nearest;
mod read;
mod revision;

pub use change::change;
pub use read::read;
pub use revision::Revision;
