//! Says where the tokens and the money went, from sessions' events. Internal.
//!
//! There is no I/O here. The caller reads the events of the [`EVENT_TYPES`], and passes them in order.

mod cache;
mod ledger;
mod window;

pub use ledger::{EVENT_TYPES, Ledger};
pub use window::window_parts;
