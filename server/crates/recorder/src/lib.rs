//! Finds out what a call changes in the workspace, and keeps what it replaces. Internal.
//!
//! The service puts a [`Watch`] around each call. With the recording back end, a [`Recorder`] in the command's
//! runner sees each change before it happens. The two meet in a folder, the [`Recording`], so that neither
//! needs the other to stay alive. Everything here blocks.

mod aliases;
mod closed;
mod coverage;
mod filter;
mod listen;
mod operations;
mod originals;
mod recorder;
mod recording;
mod seal;
mod settle;
mod touches;
mod watch;

pub use filter::{Filter, probe};
pub use recorder::{Order, Recorder};
pub use recording::{Batch, NoRoom, Recording};
pub use watch::{BackEnd, Watch};
