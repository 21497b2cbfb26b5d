//! The model's tools: files, search and commands. Internal.
//!
//! They say what a call would do, and do it when told. Whether it may be done is not decided here, and
//! nothing here knows of sessions, settings or the journal.

mod builtin;
mod files;
mod first;
mod headline;
mod limits;
mod mcp;
mod search;
mod tool;
mod watch;

use std::path::{Path, PathBuf};

use sidekeep_domain::{Intent, ToolCall, ToolOutcome};
use sidekeep_files::location::Location;
use sidekeep_files::unsaved::{Unsaved, UnsavedFile};
use sidekeep_protocol::facts::{Access, FileChange};
use tokio_util::sync::CancellationToken;

use crate::files::Revision;
pub use crate::headline::describe;
pub use crate::search::MayShow;
use crate::search::{GlobSearch, GrepSearch};
use crate::watch::Watch;

/// The file or folder whose content `call` would see.
pub fn content_in_reach(root: &Path, call: &ToolCall) -> Option<PathBuf> {
    let given = match call {
        ToolCall::Read(read) => &read.path,
        ToolCall::Write(write) => &write.path,
        ToolCall::Edit(edit) => &edit.path,
        ToolCall::Grep(grep) => {
            return Some(GrepSearch::new(root, grep, &|_| false).ok()?.start().path.clone());
        }
        _ => return None,
    };
    Some(Location::find(root, given).ok()?.path).filter(|path| !path.is_dir())
}

/// What `call` would do in the workspace at `root`, a canonical path. It blocks, and changes nothing.
///
/// The error is for arguments that are wrong in themselves. It gives away nothing of a file.
pub fn examine(root: &Path, call: &ToolCall, unsaved: &Unsaved) -> Result<Intent, ToolOutcome> {
    let only = |access| Intent { access, change: None, problem: None };
    let reads = |location: &Location| only(location.read_access());
    let intent = match call {
        ToolCall::Read(read) => Location::find(root, &read.path).map(|file| reads(&file)),
        ToolCall::Grep(grep) => GrepSearch::new(root, grep, &|_| false).map(|search| reads(search.start())),
        ToolCall::Glob(glob) => GlobSearch::new(root, glob).map(|search| reads(search.start())),
        ToolCall::Write(write) => Revision::Write(write).examine(root, unsaved),
        ToolCall::Edit(edit) => Revision::Edit(edit).examine(root, unsaved),
        ToolCall::Background(_) | ToolCall::Recall(_) | ToolCall::Todo(_) | ToolCall::Subsession => {
            Err("this call concerns no file or command".to_owned())
        }
        ToolCall::Shell(call) => sidekeep_runner::check(call).map(|_| {
            only(Access::Command { command: call.command.clone(), confinement: Default::default() })
        }),
    };
    intent.map_err(ToolOutcome::error)
}

/// Performs a `read`, `grep` or `glob`. It blocks.
pub fn look(
    root: &Path,
    call: &ToolCall,
    unsaved: &Unsaved,
    may_show: MayShow,
    cancel: &CancellationToken,
) -> ToolOutcome {
    let watch = Watch::new(cancel, limits::LOOK_TIME);
    let outcome = match call {
        ToolCall::Read(read) => files::read(root, read, unsaved, &watch),
        ToolCall::Grep(grep) => {
            GrepSearch::new(root, grep, may_show).and_then(|search| search.run(unsaved, &watch))
        }
        ToolCall::Glob(glob) => GlobSearch::new(root, glob).and_then(|search| search.run(&watch)),
        _ => Err("this call does more than read".to_owned()),
    };
    watch.interruption().unwrap_or_else(|| outcome.unwrap_or_else(ToolOutcome::error))
}

/// Makes the `change` that `examine` found for a `write` or an `edit`. It blocks.
///
/// Called again with the same `spool`, as after a crash, it settles the call by looking at the file. With
/// `stopping`, it begins nothing.
pub fn change_file(
    root: &Path,
    call: &ToolCall,
    change: &FileChange,
    unsaved: Option<&UnsavedFile>,
    spool: &Path,
    stopping: bool,
) -> ToolOutcome {
    let revision = match call {
        ToolCall::Write(write) => Revision::Write(write),
        ToolCall::Edit(edit) => Revision::Edit(edit),
        _ => return ToolOutcome::error("this call changes no file"),
    };
    files::change(root, revision, change, unsaved, spool, stopping).unwrap_or_else(ToolOutcome::error)
}
