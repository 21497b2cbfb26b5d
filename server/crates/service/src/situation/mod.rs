//! Finds out where and when a session works, for its model.

mod date;
mod modified;

use std::env::consts::{ARCH, OS};
use std::path::{Component, Path};

use sidekeep_domain::Environment;
use sidekeep_protocol::facts::{ModifiedFiles, Situation};
use sidekeep_protocol::{ErrorCode, Refusal, Timestamp, limits};

pub use self::modified::modified_files;

/// `environment` is that of the client that prompted, whose time zone counts.
pub fn situation(
    root: &Path,
    now: Timestamp,
    environment: &Environment,
    branch: Option<&str>,
    modified: Option<&ModifiedFiles>,
) -> Situation {
    Situation {
        workspace: root.to_string_lossy().into_owned(),
        folder: None,
        date: date::local_date(now, environment.get("TZ")),
        system: format!("{OS} {ARCH}"),
        branch: branch.map(|name| name[..name.floor_char_boundary(limits::LABEL)].to_owned()),
        modified: modified.cloned(),
    }
}

/// A prompt's folder as events hold it, which is `None` for the root.
pub fn persons_folder(given: &str) -> Result<Option<String>, Refusal> {
    Refusal::check_size("folder", given, limits::ATTACHMENT_NAME)?;
    let mut names = Vec::new();
    for component in Path::new(given).components() {
        match component {
            Component::CurDir => {}
            Component::Normal(name) => names.push(name.to_string_lossy()),
            Component::RootDir | Component::ParentDir | Component::Prefix(_) => {
                let message = "folder must be relative to the workspace's root, and have no `..`";
                return Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", "folder"));
            }
        }
    }
    Ok((!names.is_empty()).then(|| names.join("/")))
}
