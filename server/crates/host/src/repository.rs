//! Where a repository keeps its files, which for a linked worktree or a submodule is outside the workspace.

use std::fs;
use std::path::{Path, PathBuf};

const DOT_GIT: &str = ".git";

pub struct Repository {
    pub worktree: PathBuf,
    /// Where its `HEAD` is.
    pub git: PathBuf,
    /// Where its objects, config and hooks are. It differs in a linked worktree.
    pub common: PathBuf,
}

impl Repository {
    pub fn at(worktree: &Path) -> Option<Self> {
        let dot = worktree.join(DOT_GIT);
        let git = if dot.is_dir() { dot } else { worktree.join(text(&dot)?.strip_prefix("gitdir:")?.trim()) };
        let common = text(&git.join("commondir")).map_or_else(|| git.clone(), |path| git.join(path.trim()));
        Some(Self { worktree: worktree.to_owned(), git, common })
    }

    /// The folder that a commit writes to, if it names this worktree in return. Without that check, a `.git`
    /// file could open any folder.
    pub fn own_store(&self) -> Option<PathBuf> {
        let (git, common) = (self.git.canonicalize().ok()?, self.common.canonicalize().ok()?);
        let named = if git.parent()? == common.join("worktrees") {
            git.join(text(&git.join("gitdir"))?.trim()).parent()?.to_owned()
        } else {
            common.join(values(&common.join("config"), "worktree").pop()?)
        };
        (named.canonicalize().ok()? == self.worktree).then_some(common)
    }
}

/// The names by which undo knows a workspace's files.
///
/// A git folder that lies outside the workspace goes by the name `.git`, as it would in the main worktree. No other
/// file can have a name below that, since the workspace's own `.git` is then a file.
#[derive(Clone, Debug)]
pub struct Names {
    root: PathBuf,
    store: Option<PathBuf>,
}

impl Names {
    /// `root` is a canonical path.
    pub fn of(root: &Path) -> Self {
        let repository = root.join(DOT_GIT).is_file().then(|| Repository::at(root)).flatten();
        let store = repository.as_ref().and_then(Repository::own_store);
        let store = store.filter(|store| !store.starts_with(root) && !root.starts_with(store));
        Self { root: root.to_owned(), store }
    }

    /// The git folder, if it lies outside the workspace.
    pub fn store(&self) -> Option<&Path> {
        self.store.as_deref()
    }

    /// The rest of a name that leads into that folder.
    pub fn in_the_store<'n>(&self, name: &'n Path) -> Option<&'n Path> {
        self.store.as_ref().and_then(|_| name.strip_prefix(DOT_GIT).ok())
    }

    /// The name of an absolute path in that folder.
    pub fn name_in_the_store(&self, path: &Path) -> Option<PathBuf> {
        Some(Path::new(DOT_GIT).iter().chain(path.strip_prefix(self.store.as_ref()?).ok()?).collect())
    }

    /// The absolute path of a name.
    pub fn path(&self, name: &Path) -> PathBuf {
        match self.store.as_ref().zip(self.in_the_store(name)) {
            Some((store, rest)) => store.iter().chain(rest).collect(),
            None => self.root.join(name),
        }
    }

    /// The name of the workspace's own `HEAD`.
    pub fn head(&self) -> PathBuf {
        let git = self.store.as_ref().and_then(|_| Repository::at(&self.root)?.git.canonicalize().ok());
        git.and_then(|git| self.name_in_the_store(&git)).unwrap_or(DOT_GIT.into()).join("HEAD")
    }
}

/// The text of one of git's files. A FIFO has none, since opening it would wait for ever.
pub fn text(file: &Path) -> Option<String> {
    file.is_file().then(|| fs::read(file).ok())?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// The values of a key that git itself writes, so in its plain form.
pub fn values(config: &Path, key: &str) -> Vec<String> {
    let value =
        |line: &str| Some(line.trim().strip_prefix(key)?.strip_prefix(" = ")?.trim_matches('"').to_owned());
    text(config).unwrap_or_default().lines().filter_map(value).collect()
}
