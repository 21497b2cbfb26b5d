//! The file system as a command sees it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub enum Mount {
    ReadOnly,
    Writable,
    /// Another folder in its place, which can be written.
    Private(PathBuf),
    /// Another file or folder in its place, which cannot.
    StandIn(PathBuf),
    /// A symbolic link to this target, in a folder that is otherwise empty.
    Link(PathBuf),
    Empty,
    Devices,
    Processes,
}

/// By canonical path. A folder sorts before what is in it, so the deepest mount decides.
pub struct Mounts(BTreeMap<PathBuf, Mount>);

impl Mounts {
    /// All can be read, and nothing written.
    pub fn new() -> Self {
        let mounts = [("/", Mount::ReadOnly), ("/dev", Mount::Devices), ("/proc", Mount::Processes)];
        Self(mounts.map(|(path, mount)| (path.into(), mount)).into())
    }

    pub fn set(&mut self, path: impl Into<PathBuf>, mount: Mount) {
        self.0.insert(path.into(), mount);
    }

    /// Makes it writable, if it exists.
    pub fn open(&mut self, path: &Path) {
        path.canonicalize().into_iter().for_each(|path| self.set(path, Mount::Writable));
    }

    /// Makes it read-only with all that is in it, whatever was opened there.
    pub fn close(&mut self, path: &Path) {
        let opened =
            self.0.iter_mut().filter(|(at, mount)| **mount == Mount::Writable && at.starts_with(path));
        opened.for_each(|(_, mount)| *mount = Mount::ReadOnly);
        if self.is_writable(path) {
            self.set(path, Mount::ReadOnly);
        }
    }

    pub fn hide(&mut self, path: &Path) {
        if let Some(path) = path.canonicalize().ok().filter(|path| self.is_visible(path)) {
            let mount = if path.is_dir() { Mount::Empty } else { Mount::StandIn("/dev/null".into()) };
            self.set(path, mount);
        }
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        self.over(path) == Some(&Mount::Writable)
    }

    pub fn is_visible(&self, path: &Path) -> bool {
        matches!(self.over(path), Some(Mount::ReadOnly | Mount::Writable))
    }

    /// For bubblewrap.
    pub fn arguments(&self) -> Vec<&OsStr> {
        let mut arguments = Vec::new();
        for (path, mount) in &self.0 {
            let (flag, source) = match mount {
                Mount::ReadOnly => ("--ro-bind", Some(path)),
                Mount::Writable => ("--bind", Some(path)),
                Mount::Private(source) => ("--bind", Some(source)),
                Mount::StandIn(source) => ("--ro-bind", Some(source)),
                // The real link is there if its folder was shown afterwards.
                Mount::Link(_) if path.parent().is_some_and(|folder| self.is_visible(folder)) => continue,
                Mount::Link(target) => ("--symlink", Some(target)),
                Mount::Empty => ("--tmpfs", None),
                Mount::Devices => ("--dev", None),
                Mount::Processes => ("--proc", None),
            };
            arguments.push(OsStr::new(flag));
            arguments.extend(source.into_iter().chain([path]).map(|path| path.as_os_str()));
        }
        // Last, since the mounts within them need folders made.
        for (path, _) in self.0.iter().filter(|(_, mount)| **mount == Mount::Empty) {
            arguments.extend([OsStr::new("--remount-ro"), path.as_os_str()]);
        }
        arguments
    }

    fn over(&self, path: &Path) -> Option<&Mount> {
        path.ancestors().find_map(|folder| self.0.get(folder))
    }
}
