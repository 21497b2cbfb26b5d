//! Turns a session's events into the items that people read. Internal.
//!
//! This is the only place that knows what events mean to a reader. Every front draws the result.
//!
//! The view keeps no state between calls. An item is a function of the event that began it and of the events
//! that name that one as their source, so a page costs the same at any length of session, and a pushed item
//! cannot differ from a paged one. There is no I/O here: events come through [`Events`].

mod changes;
mod events;
mod files;
pub mod gist;
pub mod inbox;
mod lineage;
mod message;
mod note;
mod page;
mod question;
mod revert;
pub mod safe;
pub mod search;
mod step;
mod subsession;
mod trouble;
mod turn;
pub mod usage;
mod view;
pub mod words;

pub use events::{Events, Order};
pub use page::Changes;
pub use view::View;
