//! The tools' care with files, for undo and the editors' buffers to share.

pub use crate::durable::create_folder;
pub use crate::files::diff::patch;
pub use crate::files::merge::{carry, replacements, same_lines};
pub use crate::files::open::{Version, regular, whole};
pub use crate::files::replace::Replacement;
pub use crate::files::unsaved::OnDisk;
pub use crate::limits::FILE as LARGEST_FILE;
pub use crate::location::{Protected, check_root, name_of};
pub use crate::search::walk::unignored;
pub use crate::text::{add_note, other_than_text};
