//! Walks that leave out what the workspace's ignore files name.

use std::path::Path;

use ignore::WalkBuilder;
use sidekeep_protocol::facts::Place;

/// A walk of the whole workspace, but for what its ignore files leave out.
pub fn unignored(root: &Path) -> WalkBuilder {
    walk_from(root, root, Place::Workspace)
}

/// Hidden files are part of a project. Git's own are not, unless the search starts among them.
pub fn walk_from(root: &Path, start: &Path, place: Place) -> WalkBuilder {
    let mut builder = WalkBuilder::new(start);
    builder.current_dir(root).hidden(false).filter_entry(|entry| entry.file_name() != ".git");
    if place == Place::Sandbox {
        // The folders above may be Sidekeep's own, and their rules are not those that a command would find.
        builder.parents(false);
    } else if place != Place::Outside && !root.join(".git").exists() {
        // The workspace's ignore files count without a repository, but not those of the folders above.
        builder.require_git(false).parents(false);
        if start != root {
            builder.add_ignore(root.join(".gitignore"));
        }
    }
    builder
}
