//! Notices a change to what git runs as a hook, where no mount prevents it.
//!
//! A file's name does not tell that: a folder of hooks can have any name and hold the scripts that they share, and a hook
//! is often a link to a script among the workspace's files, or calls one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_domain::{first_few, obeyed_by};
use sidekeep_host::{Stamp, resolved};

use super::hook_calls::HookCalls;

/// The most entries that are looked at in one folder of hooks.
const ENTRIES: usize = 1024;

pub(crate) struct Hooks {
    root: PathBuf,
    open_folders: Vec<PathBuf>,
    /// The links in the folders of hooks that a command cannot change.
    links: Vec<PathBuf>,
    before: BTreeMap<PathBuf, Stamp>,
    calls: Option<Arc<HookCalls>>,
}

impl Hooks {
    pub fn watch(root: &Path, mut open_folders: Vec<PathBuf>, closed_folders: &[PathBuf]) -> Self {
        // At the top of the workspace, only a hook's name sets it apart from the work.
        open_folders.retain(|folder| !root.starts_with(resolved(folder)));
        let closed: Vec<_> = closed_folders.iter().flat_map(|folder| entries_of(folder)).collect();
        let links =
            closed.iter().filter(|(_, kind)| kind.is_symlink()).map(|(path, _)| path.clone()).collect();
        let mut hooks =
            Self { root: root.to_owned(), open_folders, links, before: BTreeMap::new(), calls: None };
        hooks.before = hooks.stamps();
        // No hook has a dot in its name, and so git's samples are none.
        let files = closed.into_iter().map(|(path, _)| path).chain(hooks.before.keys().cloned());
        let mut active: Vec<_> = files.filter(|file| file.extension().is_none()).collect();
        active.sort();
        active.dedup();
        hooks.calls = (!active.is_empty()).then(|| HookCalls::of(root, &active));
        hooks
    }

    /// Call this once the command has ended. It gives a warning for the model and the person.
    pub fn finish(&self) -> Option<String> {
        let name = |path: &Path| path.strip_prefix(&self.root).unwrap_or(path).display().to_string();
        // The list of the command's changes warns of a file whose own name tells.
        let is_told = |path: &Path| resolved(path) == path && obeyed_by(&name(path)).is_some();
        let changed = self.stamps().into_iter().filter(|(path, stamp)| self.before.get(path) != Some(stamp));
        let mut changed: Vec<_> = changed.map(|(path, _)| path).collect();
        let mut called: Vec<_> = self.calls.iter().flat_map(|calls| calls.changed()).collect();
        called.retain(|file| !changed.iter().any(|hook| resolved(hook) == resolved(file)));
        changed.extend(called);
        let names: Vec<_> = changed.iter().filter(|path| !is_told(path)).map(|path| name(path)).collect();
        (!names.is_empty()).then(|| {
            format!(
                "While the command ran, git's hooks or what they call changed, and they run outside the sandbox: {}.",
                first_few(&names)
            )
        })
    }

    /// A link has the stamp of what it leads to.
    fn stamps(&self) -> BTreeMap<PathBuf, Stamp> {
        let files = self.open_folders.iter().flat_map(|folder| self.files_in(folder));
        let stamped = |path: PathBuf| Stamp::of(&path).map(|stamp| (path, stamp));
        files.chain(self.links.iter().cloned()).filter_map(stamped).collect()
    }

    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        // A link would have this process list, and later quote, a folder that the command cannot.
        if !resolved(folder).starts_with(&self.root) {
            return vec![folder.to_owned()];
        }
        let (mut entries, mut next) = (Vec::from_iter(entries_of(folder)), 0);
        while next < entries.len() && entries.len() < ENTRIES {
            let (path, kind) = entries[next].clone();
            if kind.is_dir() {
                entries.extend(entries_of(&path));
            }
            next += 1;
        }
        entries.into_iter().filter(|(_, kind)| !kind.is_dir()).map(|(path, _)| path).collect()
    }
}

fn entries_of(folder: &Path) -> impl Iterator<Item = (PathBuf, std::fs::FileType)> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(ENTRIES);
    entries.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?)))
}
