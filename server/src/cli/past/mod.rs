//! Commands that look at an earlier point of a session, or go back to it.

pub mod checkpoint;
pub mod context;
pub mod diff;
pub mod fork;
pub mod points;
mod request;
pub mod revert;
pub mod state;
