//! The file that holds exported sessions. `docs/export.md` describes it. Internal.
//!
//! It knows events and their order, and neither the journal nor the engine. It holds one commit in memory at
//! a time. A file that it reads may come from anywhere.

mod check;
mod error;
mod line;
mod new_file;
mod read;
mod rename;
mod tree;
mod write;

pub use error::Error;
pub use new_file::NewFile;
pub use read::{Entry, Item, Reader, read_start};
pub use rename::{copied_node_id, rename_sessions};
pub use write::Writer;

#[cfg(test)]
mod tests;
