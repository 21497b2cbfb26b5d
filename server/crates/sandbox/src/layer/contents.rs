//! What a layer holds, which of that is a cache, and clearing it.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sidekeep_host::os::BackEnds;
use sidekeep_host::os::overlay::Overlay;
use sidekeep_host::{create_private, random_id, remove_all};

use super::Layer;
use crate::places;

/// The unit in which `stat` counts blocks.
const BLOCK: u64 = 512;

/// A file or folder in the layer, which is cleared as a whole.
#[derive(Clone, Debug)]
pub struct Part {
    /// Its path as commands see it.
    pub seen: PathBuf,
    /// Where its files are.
    pub place: PathBuf,
    /// Only a cache is ever cleared unasked.
    pub is_cache: bool,
    /// What is removed to clear it.
    whole: PathBuf,
}

impl Part {
    /// The space that its files take. This lists all of them.
    pub fn bytes(&self) -> u64 {
        let (mut due, mut bytes) = (vec![self.place.clone()], 0);
        while let Some(path) = due.pop() {
            match path.symlink_metadata() {
                Ok(found) if found.is_dir() => {
                    due.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
                }
                Ok(found) => bytes += found.blocks() * BLOCK / found.nlink().max(1),
                Err(_) => {}
            }
        }
        bytes
    }
}

impl Layer {
    /// `home` is the user's real home folder, as a canonical path.
    pub fn parts(&self, home: &Path) -> Vec<Part> {
        let (kept, mut parts) = (self.kept(), self.parts_of_home(home));
        for entry in self.overlays().read_dir().into_iter().flatten().flatten() {
            let overlay = Overlay(entry.path());
            let is_used = overlay.upper().read_dir().is_ok_and(|mut entries| entries.next().is_some());
            if let Some(seen) = overlay.lower().read_link().ok().filter(|_| is_used) {
                let is_cache = !kept.iter().any(|kept| kept.starts_with(&seen));
                parts.push(Part { seen, place: overlay.upper(), is_cache, whole: overlay.0 });
            }
        }
        parts.sort_by(|a, b| a.seen.cmp(&b.seen));
        parts
    }

    /// It fails with `WouldBlock` while a command runs.
    pub fn clear(&self, parts: &[Part]) -> io::Result<()> {
        let trash = self.folder().join("trash");
        create_private(&trash)?;
        let lock = self.lock()?;
        lock.try_lock()?;
        parts.iter().try_for_each(|part| fs::rename(&part.whole, trash.join(random_id(12))))?;
        let is_cleared = |kept: &PathBuf| parts.iter().any(|part| kept.starts_with(&part.seen));
        let kept: Vec<_> = self.kept().into_iter().filter(|kept| !is_cleared(kept)).collect();
        fs::write(self.kept_file(), listing(&kept))?;
        // Commands need not wait for the slow part.
        drop(lock);
        remove_all(&trash)
    }

    /// Clears caches, the largest first, until they take at most `quota` bytes. Gives those that it cleared.
    pub fn trim(&self, home: &Path, quota: u64) -> io::Result<Vec<Part>> {
        let caches = self.parts(home).into_iter().filter(|part| part.is_cache);
        let mut caches: Vec<_> = caches.map(|part| (part.bytes(), part)).collect();
        caches.sort_by_key(|(bytes, _)| Reverse(*bytes));
        let mut total: u64 = caches.iter().map(|(bytes, _)| bytes).sum();
        let mut cleared = Vec::new();
        for (bytes, part) in caches {
            if total > quota {
                total -= bytes;
                cleared.push(part);
            }
        }
        // Measuring takes a while, in which a command may have put something there by name.
        let kept = self.kept();
        cleared.retain(|part| !kept.iter().any(|kept| kept.starts_with(&part.seen)));
        if !cleared.is_empty() {
            self.clear(&cleared)?;
        }
        Ok(cleared)
    }

    /// Notes that a command wrote to this place by name, so that it is never taken for a cache.
    pub(super) fn keep(&self, seen: &Path) -> io::Result<()> {
        if self.kept().iter().any(|kept| seen.starts_with(kept)) {
            return Ok(());
        }
        File::options()
            .append(true)
            .create(true)
            .open(self.kept_file())?
            .write_all(&listing(&[seen.to_owned()]))
    }

    /// It lists only a few folders, so it is quick enough for every command.
    pub(super) fn parts_of_home(&self, home: &Path) -> Vec<Part> {
        let (kept, mut due, mut parts) = (self.kept(), vec![PathBuf::new()], Vec::new());
        while let Some(folder) = due.pop() {
            for entry in self.home().join(&folder).read_dir().into_iter().flatten().flatten() {
                let (name, place) = (folder.join(entry.file_name()), entry.path());
                let (seen, Ok(found)) = (home.join(&name), entry.metadata()) else { continue };
                let is_cache = if kept.contains(&seen) {
                    false
                } else if found.is_dir() && kept.iter().any(|kept| kept.starts_with(&seen)) {
                    due.push(name);
                    continue;
                } else if is_a_mount_point(&seen, &found) {
                    continue;
                } else if looks_like_a_cache(&name, &seen, &place, &found) {
                    true
                } else if found.is_dir() && (seen.is_dir() || places::usual().any(|it| it.starts_with(&name)))
                {
                    due.push(name);
                    continue;
                } else {
                    false
                };
                parts.push(Part { seen, whole: place.clone(), place, is_cache });
            }
        }
        parts
    }

    fn kept(&self) -> Vec<PathBuf> {
        let listing = fs::read(self.kept_file()).unwrap_or_default();
        let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        names.map(|name| OsStr::from_bytes(name).into()).collect()
    }

    fn kept_file(&self) -> PathBuf {
        self.folder().join("kept")
    }
}

/// Whether it is the empty file or the link that was made in order to show the real file at `seen`.
pub fn is_a_mount_point(seen: &Path, found: &Metadata) -> bool {
    // Under Seatbelt, every real file is shown by a link.
    let needs_a_link = || seen.is_symlink() || (BackEnds::current() == BackEnds::Portable && seen.exists());
    (found.is_symlink() && needs_a_link()) || (found.is_file() && found.len() == 0 && seen.exists())
}

/// Tools keep their files in hidden folders, whatever they call them. People do not, and neither does a tool
/// replace a file that the user has, such as `.bashrc`.
fn looks_like_a_cache(name: &Path, seen: &Path, place: &Path, found: &Metadata) -> bool {
    let is_hidden = name.as_os_str().as_bytes().starts_with(b".") && !name.starts_with(".ssh");
    (is_hidden && (found.is_dir() || !seen.exists()))
        || places::usual().any(|usual| name == usual)
        || (found.is_dir() && place.join("CACHEDIR.TAG").exists())
}

fn listing(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}
