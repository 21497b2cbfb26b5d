//! Earlier versions of files, diffs and reverts. Internal.
//!
//! `Versions` holds what files contained, and `Ledger` what a tree of sessions did to them. They know files and
//! facts, and neither the journal nor the engine. Everything here blocks.

pub mod content;
mod git;
mod ledger;
pub mod limits;
pub mod name;
mod restore;
mod state;
mod store;
mod text;
mod watch;
mod witness;
mod workspace;

pub use ledger::{History, Ledger, Moment, Plan};
pub use store::{Holder, Keep, Keeper, OpenTurn, Versions};
pub use workspace::Workspace;

/// These are public only for the fuzzer.
pub mod parsers {
    pub use crate::git::{config, index, refs};
    pub use crate::ledger::hunk_id::HunkId;
    pub use crate::name::{decode as decode_name, encode as encode_name};
}

#[cfg(test)]
mod tests;
