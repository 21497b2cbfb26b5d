//! What a subsession's commands may write. A mount knows no globs, so this is coarser than its scope.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::gitignore::Gitignore;

use super::{Guard, Mount, Mounts, subfolders};

/// A first build creates these folders. They count only where the workspace ignores them.
const BUILD_FOLDERS: [&str; 6] = ["build", "coverage", "dist", "node_modules", "out", "target"];
/// How deep ignored folders are looked for, and how many are opened.
const DEPTH: usize = 3;
const IGNORED_FOLDERS: usize = 100;

pub fn open(mounts: &mut Mounts, guard: &mut Guard, root: &Path, prefixes: &[String]) {
    mounts.set(root, Mount::ReadOnly);
    let names_a_file =
        |path: &PathBuf| if path.exists() { !path.is_dir() } else { path.extension().is_some() };
    let (files, folders): (Vec<_>, Vec<_>) =
        prefixes.iter().map(|prefix| root.join(prefix)).partition(names_a_file);

    // A program changes a file by renaming another over it, so it needs the folder, though none within it.
    let parents: BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
    for parent in
        parents.into_iter().filter(|parent| !folders.iter().any(|folder| parent.starts_with(folder)))
    {
        if open_folder(mounts, guard, root, parent) {
            subfolders(parent).for_each(|folder| mounts.set(folder, Mount::ReadOnly));
        }
    }
    for folder in folders.into_iter().chain(build_folders(root)) {
        open_folder(mounts, guard, root, &folder);
    }
}

/// A link is not followed, since it leads out of the scope.
fn open_folder(mounts: &mut Mounts, guard: &mut Guard, root: &Path, folder: &Path) -> bool {
    let mut at = root.to_owned();
    for name in folder.strip_prefix(root).into_iter().flatten() {
        at.push(name);
        guard.provide(&at);
        if !at.is_dir() || at.canonicalize().ok().as_ref() != Some(&at) {
            return false;
        }
    }
    mounts.set(at, Mount::Writable);
    true
}

fn build_folders(root: &Path) -> Vec<PathBuf> {
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).ignore(false).parents(false).require_git(false).max_depth(Some(DEPTH));
    let entries = walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
    let kept: Vec<_> = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())).collect();
    let paths: BTreeSet<_> = kept.iter().map(|entry| entry.path()).collect();
    let listed = kept.iter().filter(|entry| entry.depth() < DEPTH).flat_map(|entry| subfolders(entry.path()));
    let ignored = listed.filter(|folder| !paths.contains(folder.as_path()) && !folder.ends_with(".git"));

    let (rules, _) = Gitignore::new(root.join(".gitignore"));
    let usual = BUILD_FOLDERS.into_iter().filter(|name| rules.matched(name, true).is_ignore());
    usual.map(|name| root.join(name)).chain(ignored).take(IGNORED_FOLDERS).collect()
}
