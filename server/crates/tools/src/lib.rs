//! The model's tools. Internal.
//!
//! A tool is one module in `builtin`, and one line in its table. It describes itself, says what a call would
//! do, and does it when told. Whether it may be done is not decided here, and all that a tool needs of a session
//! comes through the [`Host`].

mod arguments;
mod builtin;
mod change;
mod first;
mod headline;
mod host;
mod kept;
mod limits;
mod mcp;
mod revision;
mod search;
mod tool;
mod watch;

pub use crate::arguments::with_home;
pub use crate::builtin::{catalog, named};
pub use crate::change::change_file;
pub use crate::headline::describe;
pub use crate::host::{Host, MayShow, Passage, ShowPage, Speaker};
pub use crate::kept::note_on_kept_output;
pub use crate::revision::{Redirected, Revision};
pub use crate::tool::{Call, Pending, Step, Tool};

/// These are public only for the fuzzer.
pub mod parsers {
    pub use crate::builtin::apply_patch::{hunks, parse as patch};
    pub use crate::builtin::edit::forgive::refit;
    pub use crate::builtin::fetch::markdown::of as page_as_text;
}
