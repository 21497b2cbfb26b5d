//! The file system as a command sees it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub enum Mount {
    ReadOnly,
    Writable,
    /// The real folder can be read, and what is written goes to the layer. Before a command starts, the layer
    /// turns this into a mount that bubblewrap can make.
    Layered,
    /// Another folder in its place, which can be written.
    Private(PathBuf),
    /// Another file or folder in its place, which cannot.
    StandIn(PathBuf),
    /// A file with this text in its place. It becomes a `StandIn` before a command starts.
    Text(String),
    /// A symbolic link to this target, in a folder that is hidden.
    Link(PathBuf),
    Empty,
    Devices,
    Processes,
}

/// The keys are canonical paths. A folder sorts before what is in it, so the deepest mount decides.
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

    pub fn iter(&self) -> impl Iterator<Item = (&Path, &Mount)> {
        self.0.iter().map(|(path, mount)| (path.as_path(), mount))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Mount> {
        self.0.values_mut()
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
        // Most are missing, which one look shows.
        let path = path.exists().then(|| path.canonicalize().ok()).flatten();
        if let Some(path) = path.filter(|path| self.is_visible(path)) {
            let mount = if path.is_dir() { Mount::Empty } else { Mount::StandIn("/dev/null".into()) };
            self.set(path, mount);
        }
    }

    /// Whether a command can change the real file.
    pub fn is_writable(&self, path: &Path) -> bool {
        matches!(self.over(path), Some((_, Mount::Writable)))
    }

    /// Whether a command can read the real file.
    pub fn is_visible(&self, path: &Path) -> bool {
        matches!(self.over(path), Some((_, Mount::ReadOnly | Mount::Writable | Mount::Layered)))
    }

    /// The mount that decides what is at `path`, with its own path.
    pub fn over<'p>(&self, path: &'p Path) -> Option<(&'p Path, &Mount)> {
        path.ancestors().find_map(|folder| Some((folder, self.0.get(folder)?)))
    }

    /// The mount on which the one at `path` is made.
    pub fn under<'p>(&self, path: &'p Path) -> Option<(&'p Path, &Mount)> {
        self.over(path.parent()?)
    }

    /// The places on which something is mounted.
    pub fn points(&self) -> Vec<PathBuf> {
        let mounts = self.0.iter().filter(|(_, mount)| !matches!(mount, Mount::Link(_)));
        mounts.map(|(path, _)| path.clone()).collect()
    }

    /// The real files and folders that are mounted.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.iter().filter_map(|(path, mount)| match mount {
            Mount::ReadOnly | Mount::Writable | Mount::Layered => Some(path),
            Mount::Private(source) | Mount::StandIn(source) => Some(source.as_path()),
            Mount::Text(_) | Mount::Link(_) | Mount::Empty | Mount::Devices | Mount::Processes => None,
        })
    }

    /// Gives the arguments that have bubblewrap make these mounts.
    pub fn arguments(&self) -> Vec<&OsStr> {
        let mut arguments = Vec::new();
        for (path, mount) in &self.0 {
            let (flag, source) = match mount {
                Mount::ReadOnly | Mount::Layered => ("--ro-bind", Some(path.as_path())),
                Mount::Writable => ("--bind", Some(path.as_path())),
                Mount::Private(source) => ("--bind", Some(source.as_path())),
                Mount::StandIn(source) => ("--ro-bind", Some(source.as_path())),
                Mount::Text(_) => ("--ro-bind", Some(Path::new("/dev/null"))),
                Mount::Link(target) if matches!(self.under(path), Some((_, Mount::Empty))) => {
                    ("--symlink", Some(target.as_path()))
                }
                // The link is there already: the real one in a folder that is shown, or ours in a private one.
                Mount::Link(_) => continue,
                Mount::Empty => ("--tmpfs", None),
                Mount::Devices => ("--dev", None),
                Mount::Processes => ("--proc", None),
            };
            arguments.push(OsStr::new(flag));
            arguments.extend(source.into_iter().chain([path.as_path()]).map(Path::as_os_str));
        }
        // The empty folders become read-only last, since bubblewrap must first make mount points in them.
        for (path, _) in self.0.iter().filter(|(_, mount)| **mount == Mount::Empty) {
            arguments.extend([OsStr::new("--remount-ro"), path.as_os_str()]);
        }
        arguments
    }
}
