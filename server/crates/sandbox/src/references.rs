//! Notices the branches and tags that go from a git folder outside the workspace, which only a recording covers.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sidekeep_domain::first_few;

/// The most files of single references that are read before each command.
const LOOSE: usize = 1000;

pub struct References {
    store: PathBuf,
    /// The commit of each reference that has a file of its own.
    loose: BTreeMap<String, String>,
    /// Git replaces this file as a whole, so the open one stays as it was, and is read only if need be.
    packed: Option<File>,
}

impl References {
    pub(crate) fn watch(store: &Path) -> Self {
        let mut due = ["refs/stash", "refs/tags", "refs/heads"].map(String::from).to_vec();
        let mut loose = BTreeMap::new();
        while let Some(name) = due.pop().filter(|_| loose.len() < LOOSE) {
            let path = store.join(&name);
            // A link would have this process read, and later quote, a file that the command cannot.
            if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
                loose.extend(fs::read_to_string(path).map(|commit| (name, commit.trim().to_owned())));
            } else if !path.is_symlink() {
                let entries = path.read_dir().into_iter().flatten().flatten();
                due.extend(entries.map(|entry| format!("{name}/{}", entry.file_name().display())));
            }
        }
        loose.retain(|name, _| !name.ends_with(".lock"));
        Self { store: store.to_owned(), loose, packed: open_packed(store) }
    }

    /// Call this once the command has ended. It gives a warning for the model and the person.
    pub fn finish(self) -> Option<String> {
        let packed_now = open_packed(&self.store);
        let is_loose = |name: &String| self.store.join(name).is_file();
        let inode = |file: &Option<File>| Some(file.as_ref()?.metadata().ok()?.ino());
        if inode(&self.packed) == inode(&packed_now) && self.loose.keys().all(is_loose) {
            return None;
        }
        let (mut before, packed_now) = (read_packed(self.packed.as_ref()), read_packed(packed_now.as_ref()));
        before.extend(self.loose.clone());
        let gone = before.iter().filter(|(name, _)| !is_loose(name) && !packed_now.contains_key(*name));
        let gone: Vec<_> = gone.map(|(name, commit)| format!("{name} (at {commit:.12})")).collect();
        (!gone.is_empty()).then(|| {
            format!(
                "While the command ran, the repository lost {}. Its git folder lies outside the workspace and the \
                 command was not recorded, so undo cannot bring that back.",
                first_few(&gone)
            )
        })
    }
}

fn open_packed(store: &Path) -> Option<File> {
    sidekeep_files::open::regular(&store.join("packed-refs")).ok().map(|(file, _)| file)
}

fn read_packed(file: Option<&File>) -> BTreeMap<String, String> {
    let mut text = String::new();
    file.map(|mut file| file.read_to_string(&mut text));
    let references = text.lines().filter_map(|line| line.split_once(' '));
    let is_local = |name: &str| ["refs/heads/", "refs/tags/"].iter().any(|start| name.starts_with(start));
    references.filter(|(_, name)| is_local(name)).map(|(commit, name)| (name.into(), commit.into())).collect()
}
