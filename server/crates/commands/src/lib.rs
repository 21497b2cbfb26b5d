//! The commands that a person types or picks, such as `/undo`. Internal.
//!
//! A command is one row of the table and one handler. The handler makes the protocol's ordinary requests, and
//! returns data for a front to draw. Help, completion and `docs/commands.md` all come from the table.
//!
//! The crate does no I/O: a [`Run`] hands each request to the client that drives it.

mod dispatch;
mod handlers;
mod invocation;
mod listing;
mod reply;
mod row;
mod run;
mod table;
#[cfg(test)]
mod tests;

pub use dispatch::not_offered;
pub use handlers::history::{last_turn, point_to_undo, ways_back};
pub use handlers::points::{name_point, named_checkpoints, point_to_unrevert, resolve_point};
pub use handlers::prompts::standing;
pub use handlers::revert_report::{FileOutcome, RevertReport, revert_flags};
pub use handlers::turns::pin_removal;
pub use listing::{built_in, completions, is_built_in};
pub use reply::choices_as_note;
pub use run::{Caller, Run, Step};
