//! Everything that a person sees. Text gets there only as a `Line` or through `safe`.

mod blocks;
pub mod changes;
pub mod clock;
pub mod events;
mod item;
mod line;
pub mod markdown;
pub mod nodes;
pub mod prose;
pub mod question;
mod reply;
mod screen;
pub mod sessions;
mod transcript;
pub mod words;

pub use blocks::output_line;
pub use line::{Line, style};
pub use screen::{Cursor, Screen};
pub use sidekeep_view::safe;
pub use transcript::{Transcript, Viewer};
