//! The tools' care with files, for undo to share.

pub use crate::durable::create_folder;
pub use crate::files::diff::patch;
pub use crate::files::open::{Version, regular, whole};
pub use crate::files::replace::Replacement;
pub use crate::limits::FILE as LARGEST_FILE;
pub use crate::location::{Protected, check_root};
pub use crate::search::walk::unignored;
pub use crate::text::other_than_text;
