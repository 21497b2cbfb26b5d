//! Carries sessions between the journal and a file. Everything here blocks, so it runs off the writer's thread.

mod claims;
mod export;
mod import;
mod unowned;
mod withheld;

use std::path::Path;

pub use claims::Claims;
pub use export::export;
pub use import::{Staged, stage};
use sidekeep_protocol::{ErrorCode, Refusal};

/// The service does not work in its client's folder.
fn check_absolute(path: &Path) -> Result<(), Refusal> {
    if path.is_absolute() {
        return Ok(());
    }
    Err(Refusal::new(ErrorCode::InvalidParams, "path must be absolute").with("field", "path"))
}
