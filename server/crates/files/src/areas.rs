//! Tells source files from ignored ones and from git's own, one path at a time and without a walk.

use std::collections::HashMap;
use std::fs::DirEntry;
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sidekeep_protocol::facts::Area;

use crate::open;

/// The files that hold ignore rules. A later one outweighs an earlier one.
pub const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];
const CACHE_TAG: &str = "CACHEDIR.TAG";
/// The start of a cache directory tag, by <https://bford.info/cachedir/>.
const CACHE_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";
const VIRTUAL_ENVIRONMENT: &str = "pyvenv.cfg";
/// What venv, virtualenv, uv and the packages in them put at the top of a virtual environment.
const ENVIRONMENT_NAMES: [&str; 11] = [
    VIRTUAL_ENVIRONMENT,
    CACHE_TAG,
    ".gitignore",
    ".lock",
    "bin",
    "etc",
    "include",
    "lib",
    "lib64",
    "man",
    "share",
];

/// A folder's ignore files are read once, when they are first needed. All paths are relative to the root.
pub struct Areas {
    root: PathBuf,
    /// The repository's `info/exclude`, and then the user's own rules.
    general: [Gitignore; 2],
    folders: HashMap<PathBuf, Folder>,
}

struct Folder {
    area: Area,
    rules: Option<Box<Gitignore>>,
}

impl Areas {
    pub fn new(root: &Path) -> Self {
        let excluded = read_rules(root, [root.join(".git/info/exclude")]).unwrap_or_else(Gitignore::empty);
        let (global, _) = GitignoreBuilder::new(root).build_global();
        Self { root: root.to_owned(), general: [excluded, global], folders: HashMap::new() }
    }

    pub fn of(&mut self, path: &Path, is_folder: bool) -> Area {
        let Some(parent) = path.parent() else { return Area::Source };
        let above = self.folder(parent).area;
        if above == Area::Git || path.ends_with(".git") {
            Area::Git
        } else if above == Area::Ignored || self.is_named_by_a_rule(path, is_folder) {
            Area::Ignored
        } else {
            Area::Source
        }
    }

    /// Whether this is an ignored folder that a tool marks as its own output. It looks for the mark each time.
    pub fn is_output(&mut self, folder: &Path) -> bool {
        if folder.parent().is_none() {
            return false;
        }
        let absolute = self.root.join(folder);
        let Folder { area, rules } = self.folder(folder);
        let (area, has_rules) = (*area, rules.is_some());
        // Some tools leave their folder out of git by an ignore file inside it.
        let mut is_ignored = |mark: &str| match area {
            Area::Source => has_rules && self.of(&folder.join(mark), false) == Area::Ignored,
            other => other == Area::Ignored,
        };
        if is_ignored(VIRTUAL_ENVIRONMENT) && absolute.join(VIRTUAL_ENVIRONMENT).is_file() {
            return holds_only_an_environment(&absolute);
        }
        (is_ignored(CACHE_TAG) && is_cache_tag(&absolute.join(CACHE_TAG)))
            || (area == Area::Ignored
                && folder.ends_with("node_modules")
                && absolute.with_file_name("package.json").is_file())
    }

    fn folder(&mut self, path: &Path) -> &Folder {
        if !self.folders.contains_key(path) {
            let (area, absolute) = (self.of(path, true), self.root.join(path));
            // No rule can bring back a file whose folder is ignored.
            let files = IGNORE_FILES.map(|name| absolute.join(name));
            let rules = (area == Area::Source).then(|| read_rules(&absolute, files)).flatten();
            self.folders.insert(path.to_owned(), Folder { area, rules: rules.map(Box::new) });
        }
        &self.folders[path]
    }

    /// The nearest folder with a rule for it decides. The folders above `path` have been read.
    fn is_named_by_a_rule(&self, path: &Path, is_folder: bool) -> bool {
        let absolute = self.root.join(path);
        let nearest =
            path.ancestors().skip(1).filter_map(|folder| self.folders.get(folder)?.rules.as_deref());
        let mut matches = nearest.chain(&self.general).map(|rules| rules.matched(&absolute, is_folder));
        matches!(matches.find(|found| !found.is_none()), Some(Match::Ignore(_)))
    }
}

/// A bad line is passed over, as git does.
fn read_rules(folder: &Path, files: impl IntoIterator<Item = PathBuf>) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    let mut files = files.into_iter().filter(|file| file.is_file()).peekable();
    files.peek()?;
    files.for_each(|file| _ = builder.add(file));
    builder.build().ok()
}

/// `python -m venv .` marks a folder whatever else is in it.
fn holds_only_an_environment(folder: &Path) -> bool {
    let is_its_own = |entry: DirEntry| ENVIRONMENT_NAMES.iter().any(|name| entry.file_name() == *name);
    folder.read_dir().is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(is_its_own)))
}

fn is_cache_tag(path: &Path) -> bool {
    let mut start = [0; CACHE_SIGNATURE.len()];
    open::regular(path).and_then(|(mut file, _)| file.read_exact(&mut start)).is_ok()
        && start == CACHE_SIGNATURE
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workspace(files: &[(&str, &str)]) -> (tempfile::TempDir, Areas) {
        let root = tempfile::tempdir().unwrap();
        for (path, content) in files {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), content).unwrap();
        }
        let areas = Areas::new(root.path());
        (root, areas)
    }

    #[test]
    fn the_nearest_rule_decides_and_an_ignored_folder_is_ignored_whole() {
        let (_root, mut areas) = workspace(&[
            (".gitignore", "*.log\n/data/\n"),
            ("a/.gitignore", "!kept.log\n"),
            ("data/.gitignore", "!*\n"),
            (".git/info/exclude", "private\n"),
        ]);
        for (path, area) in [
            ("main.rs", Area::Source),
            ("a/b/run.log", Area::Ignored),
            ("a/b/kept.log", Area::Source),
            ("data/x/y", Area::Ignored),
            ("a/data/y", Area::Source),
            ("a/private", Area::Ignored),
            (".git", Area::Git),
            ("data/clone/.git/refs/x.log", Area::Git),
        ] {
            assert_eq!(areas.of(path.as_ref(), false), area, "{path}");
        }
    }

    #[test]
    fn output_is_both_ignored_and_marked() {
        let tag = str::from_utf8(CACHE_SIGNATURE).unwrap();
        let (_root, mut areas) = workspace(&[
            (".gitignore", "target\ndata\nnode_modules\n"),
            ("target/CACHEDIR.TAG", tag),
            ("data/CACHEDIR.TAG", "not a tag"),
            ("tracked/CACHEDIR.TAG", tag),
            ("env/pyvenv.cfg", ""),
            ("env/.gitignore", "*\n"),
            ("web/package.json", "{}"),
        ]);
        let folders = ["", "target", "data", "tracked", "env", "web/node_modules", "node_modules"];
        let output: Vec<_> = folders.into_iter().filter(|folder| areas.is_output(folder.as_ref())).collect();
        assert_eq!(output, ["target", "env", "web/node_modules"]);
    }
}
