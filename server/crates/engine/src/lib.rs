//! Sidekeep's decisions. Internal.
//!
//! Three functions make the whole loop: [`decide`] turns an input into events, [`Session::apply`] folds
//! an event into state, and [`Session::work`] says what should be running in that state. A restart
//! needs nothing more than the last two.
//!
//! No I/O, no clock, no randomness and no tokio: what a decision needs to know comes in a [`World`].

mod context;
mod decide;
mod permissions;
mod state;
mod view;
mod work;

pub use context::frame;
pub use decide::{Decision, Input, World, create, decide};
pub use permissions::Clearance;
pub use state::Session;
pub use view::ended_turn;
pub use work::{Job, Work};

#[cfg(test)]
mod simulation;
