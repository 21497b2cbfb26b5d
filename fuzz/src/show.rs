//! The terminal's layout is part of the binary, which no crate can depend on, so its files are included here.

#![allow(dead_code, unused_imports, reason = "the rest of the binary uses more of them")]

#[path = "../../server/src/show/line.rs"]
mod line;
#[path = "../../server/src/show/markdown/mod.rs"]
pub mod markdown;

pub use line::{Line, style};
use sidekeep_view::safe;
