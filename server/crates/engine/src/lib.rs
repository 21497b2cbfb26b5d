//! Sidekeep's decisions. Internal.
//!
//! Three steps make the whole loop: [`decide`] turns an input into events, [`Session::apply`] and
//! [`Conversation::apply`] fold them, and [`Session::work`] says what should be running in that state. A
//! restart needs nothing more than the last two.
//!
//! No I/O, no clock, no randomness and no tokio: what a decision needs to know comes in a [`World`].
//! Each decision records its input and what it read there, so that [`decide_again`] can repeat it.

mod chores;
mod clearance;
mod compaction;
mod context;
mod conversation;
mod decide;
pub mod inspect;
mod recording;
mod round;
mod state;
mod subsession;
mod view;
mod work;

pub use chores::{Chore, decide_chore};
pub use clearance::{Permit, Standing};
pub use compaction::summary_request;
pub use context::{SYSTEM_PROMPT, excerpt, frame, message_tokens, result_text, tokens};
pub use conversation::{Conversation, History, lineage};
pub use decide::{Choice, Decision, Input, Mail, SpawnRequest, World, decide, decide_again};
pub use recording::{Given, PackedInputs, Packer, Reading, RecordedInput, Recording, unpack};
pub use round::{Moved, settle};
pub use sidekeep_permissions::Clearance;
pub use state::{HostVerdict, SNAPSHOT_VERSION, Session, Spending, Unsaved, background_id};
pub use subsession::{Node, Tree, handover};
pub use view::ended_turn;
pub use work::{Job, Work};

/// These are public only for the fuzzer.
pub mod parsers {
    pub use crate::decide::unusable::holds_a_call;
}
