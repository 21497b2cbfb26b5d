//! Lists a workspace without reading a file.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Instant, SystemTime};

use ignore::{DirEntry, WalkState};
use parking_lot::Mutex;
use sidekeep_files::ignoring;
use tokio_util::sync::CancellationToken;

use super::entry::FileEntry;
use crate::limits;

pub enum Listed {
    Folder,
    Unlisted,
    File { stamp: i64, size: u64 },
}

pub struct Listing {
    /// By relative path. The root's is empty.
    pub names: HashMap<Box<[u8]>, Listed>,
    /// A limit ended it early.
    pub is_cut: bool,
}

struct Lister<'a> {
    root: &'a Path,
    left_out: Option<&'a Path>,
    room: usize,
    names: Mutex<HashMap<Box<[u8]>, Listed>>,
    is_cut: AtomicBool,
}

/// Lists at most `room` names. Every name in a listed folder is there, if only as `Unlisted`, so a name
/// that is missing from one does not exist.
pub fn list(root: &Path, left_out: Option<&Path>, room: usize, cancel: &CancellationToken) -> Listing {
    let deadline = Instant::now() + limits::LISTING_TIME;
    let lister = Lister { root, left_out, room, names: Mutex::default(), is_cut: AtomicBool::new(false) };
    ignoring::unignored(root).build_parallel().run(|| {
        Box::new(|entry| {
            if cancel.is_cancelled() || Instant::now() >= deadline {
                lister.is_cut.store(true, Ordering::Relaxed);
                return WalkState::Quit;
            }
            entry.map_or(WalkState::Continue, |entry| lister.visit(&entry))
        })
    });
    Listing { names: lister.names.into_inner(), is_cut: lister.is_cut.into_inner() }
}

impl Lister<'_> {
    fn visit(&self, entry: &DirEntry) -> WalkState {
        let path = entry.path();
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            return self.add_folder(path).map_or(WalkState::Skip, |()| WalkState::Continue);
        }
        if let Ok(metadata) = entry.metadata()
            && (metadata.is_file() || metadata.is_symlink())
        {
            let stamp = FileEntry::new(&metadata, SystemTime::UNIX_EPOCH).stamp;
            let name = self.name(path);
            self.names.lock().insert(name, Listed::File { stamp, size: metadata.len() });
        }
        WalkState::Continue
    }

    /// The walk visits a folder before what is in it, and does not tell what it ignores.
    fn add_folder(&self, folder: &Path) -> Option<()> {
        if Some(folder) == self.left_out {
            return None;
        }
        let children = folder.read_dir().ok()?.take(self.room);
        let children: Vec<_> =
            children.map(|child| Some(self.name(&child.ok()?.path()))).collect::<Option<_>>()?;
        let mut names = self.names.lock();
        if names.len() + children.len() >= self.room {
            self.is_cut.store(true, Ordering::Relaxed);
            return None;
        }
        names.extend(children.into_iter().map(|child| (child, Listed::Unlisted)));
        names.insert(self.name(folder), Listed::Folder);
        Some(())
    }

    fn name(&self, path: &Path) -> Box<[u8]> {
        let inside = &path.as_os_str().as_encoded_bytes()[self.root.as_os_str().len()..];
        inside.strip_prefix(b"/").unwrap_or(inside).into()
    }
}
