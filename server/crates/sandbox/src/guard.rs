//! Keeps a path unchangeable though it lies in a writable folder.
//!
//! A read-only mount is not enough: a folder above it could be renamed, a link on the way replaced, and a
//! missing path created. So folders on the way become mounts too, which cannot be renamed, and a missing
//! folder gets a placeholder. No mount can hold a link or the absence of a file: those are put back after.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use sidekeep_host::LINKS;

use super::hooks::Hooks;
use super::mounts::{Mount, Mounts};
use super::placeholder::Placeholder;

pub struct Guard {
    root: PathBuf,
    /// What a command sees in place of a missing folder.
    blank: PathBuf,
    placeholders: Vec<Placeholder>,
    /// Each path must stay a link to this target, or stay absent.
    watched: Vec<(PathBuf, Option<PathBuf>)>,
    pub(crate) hooks: Option<Hooks>,
}

pub struct Released {
    /// The paths that the command changed and that were put back.
    pub put_back: Vec<String>,
    /// The placeholders that the command put something in, relative to the workspace.
    pub made_folders: Vec<PathBuf>,
    /// It tells of hooks that had to stay open, and have changed.
    pub warning: Option<String>,
}

impl Guard {
    pub(crate) fn new(root: &Path, spare: &Path) -> Self {
        Self {
            root: root.to_owned(),
            blank: spare.join("blank"),
            placeholders: Vec::new(),
            watched: Vec::new(),
            hooks: None,
        }
    }

    pub(crate) fn folder(&mut self, mounts: &mut Mounts, path: &Path) {
        self.protect(mounts, path, true);
    }

    pub(crate) fn file(&mut self, mounts: &mut Mounts, path: &Path) {
        self.protect(mounts, path, false);
    }

    /// Keeps a link as it is, while what it leads to stays open.
    pub(crate) fn link(&mut self, mounts: &Mounts, path: &Path) {
        let is_exposed = path.parent().is_some_and(|folder| mounts.is_writable(folder));
        let target = path.read_link().ok().filter(|_| is_exposed);
        self.watched.extend(target.map(|target| (path.to_owned(), Some(target))));
    }

    /// Sees to it that something is at `path` while the command runs. Says whether that is a mere placeholder.
    pub(crate) fn provide(&mut self, path: &Path) -> bool {
        let placeholder = Placeholder::hold(path).ok().flatten();
        let is_empty = placeholder.as_ref().is_some_and(Placeholder::is_empty);
        self.placeholders.extend(placeholder);
        is_empty
    }

    /// The links and the missing files that [`Guard::release`] would put back.
    pub(crate) fn watched(&self) -> impl Iterator<Item = &Path> {
        self.watched.iter().map(|(path, _)| path.as_path())
    }

    /// Call this once the command has ended. It puts back what no mount could protect.
    pub fn release(mut self) -> Released {
        let watched = std::mem::take(&mut self.watched).into_iter();
        let restored = watched.filter(|(path, target)| put_back(path, target.as_deref()));
        let put_back = restored.map(|(path, _)| path.display().to_string()).collect();
        let filled = self.placeholders.iter().filter(|placeholder| placeholder.is_filled());
        let made_folders = filled.filter_map(|filled| filled.path().strip_prefix(&self.root).ok());
        let warning = self.hooks.as_ref().and_then(Hooks::finish);
        Released { put_back, made_folders: made_folders.map(Path::to_owned).collect(), warning }
    }

    fn make_blank(&self) -> io::Result<()> {
        fs::create_dir_all(&self.blank)?;
        if self.root.join(".git").exists() {
            // Unless git ignores the folder, `git clean -d` and `git stash -u` try to remove it and fail.
            fs::write(self.blank.join(".gitignore"), "*\n")?;
        }
        Ok(())
    }

    fn protect(&mut self, mounts: &mut Mounts, path: &Path, is_folder: bool) {
        let (mut at, mut ahead, mut links) = (PathBuf::from("/"), names(path), 0);
        while let Some(name) = ahead.pop() {
            if name == ".." {
                at.pop();
                continue;
            }
            let is_exposed = mounts.is_writable(&at);
            at.push(name);
            if let Some(target) = at.read_link().ok().filter(|_| links < LINKS) {
                self.watched.extend(is_exposed.then(|| (at.clone(), Some(target.clone()))));
                at.pop();
                ahead.extend(names(&target));
                links += 1;
            } else if is_exposed && is_folder && !self.root.starts_with(&at) && self.provide(&at) {
                // If this fails, bubblewrap does too, and the command does not run.
                self.make_blank().ok();
                return mounts.set(at, Mount::StandIn(self.blank.clone()));
            } else if !at.exists() {
                at.extend(ahead.iter().rev());
                return self.watched.extend(is_exposed.then_some((at, None)));
            } else if is_exposed && mounts.is_writable(&at) {
                mounts.set(&at, Mount::Writable);
            }
        }
        if !self.root.starts_with(&at) {
            mounts.close(&at);
        }
    }
}

impl Drop for Guard {
    /// The innermost placeholder goes first.
    fn drop(&mut self) {
        self.placeholders.drain(..).rev().for_each(drop);
    }
}

/// Splits a path into its names in reverse order, so that `pop` gives the next one.
fn names(path: &Path) -> Vec<OsString> {
    path.iter().rev().filter(|name| *name != ".").map(OsString::from).collect()
}

/// What is in the way is renamed, never deleted, since the user may have made it meanwhile.
fn put_back(path: &Path, target: Option<&Path>) -> bool {
    let is_intact = match target {
        Some(target) => path.read_link().is_ok_and(|found| found == target),
        None => path.symlink_metadata().is_err(),
    };
    if !is_intact {
        // A link that the command put on the way must not lead us out of the sandbox.
        let intruder = path.ancestors().filter(|folder| folder.is_symlink()).last().unwrap_or(path);
        let aside = (1..).map(|number| PathBuf::from(format!("{}.refused-{number}", intruder.display())));
        aside
            .into_iter()
            .find(|name| name.symlink_metadata().is_err())
            .map(|name| fs::rename(intruder, name));
        target.map(|target| symlink(target, path));
    }
    !is_intact
}
