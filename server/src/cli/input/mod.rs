//! Everything that a person types.

pub mod answer;
mod editor;
mod keys;
pub mod image;
pub mod lines;

pub use editor::{Editor, Typed};
pub use keys::{Keyboard, Stroke};
