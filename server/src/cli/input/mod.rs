//! Everything that a person types.

pub mod answer;
mod editor;
pub mod image;
mod keys;
pub mod lines;
pub mod secrets;
pub mod silence;

pub use editor::{Editor, Typed};
pub use keys::{Keyboard, Stroke};
