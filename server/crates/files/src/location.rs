//! Where a model's path really leads.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use sidekeep_host::LINKS;
use sidekeep_protocol::facts::{Access, Place};

use crate::limits;
use crate::spelling::spelled_as_on_disk;

/// Folders that are protected at any depth.
const PROTECTED_NAMES: [&str; 2] = [".git", ".sidekeep"];
/// People make these into links. What they lead to is then as powerful, under whatever name.
const PROTECTED_LINKS: [&str; 5] =
    [".git", ".git/config", ".git/hooks", ".sidekeep", ".sidekeep/config.toml"];

type OnDisk<'a> = &'a dyn Fn(&Path) -> PathBuf;

#[derive(Clone, Debug)]
pub struct Location {
    /// Where the file is on the disk: absolute, and with the model's links followed. It need not exist.
    pub path: PathBuf,
    /// Relative inside the workspace, else absolute. In the sandbox's own folders, it is the path that commands use.
    pub name: String,
    pub place: Place,
    /// The paths below `path` at which a command sees something else. A search leaves them out.
    pub covered: Vec<PathBuf>,
}

impl Location {
    pub fn find(root: &Path, given: &str) -> Result<Self, String> {
        let path = resolve_through(root, given, &Path::to_owned)?;
        let place = match path.strip_prefix(root) {
            Err(_) => Place::Outside,
            Ok(inside) if has_protected_name(inside) => Place::Protected,
            Ok(_) => Place::Workspace,
        };
        Ok(Self { name: name_of(root, &path), path, place, covered: Vec::new() })
    }

    /// As `find`, with the further care that a write needs.
    pub fn find_for_change(root: &Path, given: &str) -> Result<Self, String> {
        let mut location = Self::find(root, given)?;
        if given.ends_with('/') {
            return Err(format!(
                "{given} names a folder. Give a file's path; its folders are made as needed"
            ));
        }
        let by_link = has_protected_name(Path::new(given).strip_prefix(root).unwrap_or(Path::new(given)));
        if location.place == Place::Workspace && (by_link || Protected::of(root).covers(&location.path)) {
            location.place = Place::Protected;
        }
        Ok(location)
    }

    pub fn is_in_the_workspace(&self) -> bool {
        matches!(self.place, Place::Workspace | Place::Protected)
    }

    /// How events and the model know a `path` that a search from here has come upon.
    pub fn name_below(&self, root: &Path, path: &Path) -> String {
        match path.strip_prefix(&self.path) {
            Ok(rest) if self.place == Place::Sandbox => {
                name_of(root, &Path::new(&self.name).iter().chain(rest).collect::<PathBuf>())
            }
            _ => name_of(root, path),
        }
    }

    pub fn read_access(&self) -> Access {
        Access::Read { path: self.name.clone(), place: self.place }
    }

    pub fn write_access(&self) -> Access {
        Access::Write { path: self.name.clone(), place: self.place }
    }
}

/// The parts of a workspace that can make git or Sidekeep run something.
pub struct Protected<'a> {
    root: &'a Path,
    link_targets: Vec<PathBuf>,
}

impl<'a> Protected<'a> {
    pub fn of(root: &'a Path) -> Self {
        Self { root, link_targets: PROTECTED_LINKS.iter().filter_map(|link| resolve(root, link)).collect() }
    }

    /// `path` is absolute.
    pub fn covers(&self, path: &Path) -> bool {
        path.strip_prefix(self.root).is_ok_and(has_protected_name)
            || self.link_targets.iter().any(|target| path.starts_with(target))
    }
}

/// How events and the model know a path.
pub fn name_of(root: &Path, path: &Path) -> String {
    let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    if name.is_empty() { ".".to_owned() } else { name.into_owned() }
}

/// A write makes the folders that it needs, and must not make a second workspace.
pub fn check_root(root: &Path) -> Result<(), String> {
    let gone = || format!("the workspace {} is gone: it was moved or deleted", root.display());
    root.is_dir().then_some(()).ok_or_else(gone)
}

fn check(given: &str) -> Result<(), String> {
    if given.len() > limits::PATH {
        Err(format!("the path is longer than {} bytes", limits::PATH))
    } else if given.is_empty() {
        Err("the path is empty. The workspace root is \".\"".to_owned())
    } else if given.contains('\0') {
        Err("the path holds a NUL character".to_owned())
    } else if given == "~" || given.starts_with("~/") {
        Err("the home folder is not known. Give an absolute path".to_owned())
    } else {
        Ok(())
    }
}

/// Case is ignored, as some file systems ignore it.
pub fn has_protected_name(path: &Path) -> bool {
    path.iter().any(|part: &OsStr| PROTECTED_NAMES.iter().any(|name| part.eq_ignore_ascii_case(name)))
}

/// Follows the links in a model's path. `on_disk` says where to look for each path on the way.
pub fn resolve_through(root: &Path, given: &str, on_disk: OnDisk) -> Result<PathBuf, String> {
    check(given)?;
    check_root(root)?;
    let mut path = root.to_owned();
    follow(&mut path, Path::new(given), on_disk, &mut 0)
        .ok_or_else(|| format!("{given} is a loop of symbolic links"))?;
    if path.to_str().is_none() {
        return Err(format!("{given} leads to a name that is not UTF-8. Use the shell"));
    }
    Ok(path)
}

/// Unlike `canonicalize`, it follows a dangling link, and goes on past what does not exist yet.
fn resolve(root: &Path, given: &str) -> Option<PathBuf> {
    let mut path = root.to_owned();
    follow(&mut path, Path::new(given), &Path::to_owned, &mut 0)?;
    Some(path)
}

fn follow(path: &mut PathBuf, rest: &Path, on_disk: OnDisk, links: &mut usize) -> Option<()> {
    for component in rest.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = path.pop(),
            Component::RootDir | Component::Prefix(_) => path.push(component),
            Component::Normal(name) => {
                let name = spelled_as_on_disk(&on_disk(path), name);
                path.push(name);
                if let Ok(target) = on_disk(path).read_link() {
                    *links = Some(*links + 1).filter(|links| *links <= LINKS)?;
                    path.pop();
                    follow(path, &target, on_disk, links)?;
                }
            }
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_is_judged_by_where_it_leads() {
        let scratch = tempfile::tempdir().unwrap();
        let outer = scratch.path().canonicalize().unwrap();
        let root = outer.join("work");
        std::fs::create_dir_all(root.join(".git")).unwrap();
        let links = [
            ("out", "../other/deep"),
            ("in", "src/a"),
            ("g", ".git"),
            (".git/hooks", "../hooks"),
            ("me", "me"),
        ];
        for (link, target) in links {
            symlink(target, root.join(link)).unwrap();
        }
        let outside = |name| format!("{}/{name}", outer.display());
        for (given, name, place) in [
            ("./new/../b", "b", Place::Workspace),
            ("in", "src/a", Place::Workspace),
            ("../work/b", "b", Place::Workspace),
            (&outside("work/b"), "b", Place::Workspace),
            (".gitignore", ".gitignore", Place::Workspace),
            ("../work2/b", &outside("work2/b"), Place::Outside),
            ("out/new/b", &outside("other/deep/new/b"), Place::Outside),
            ("out/../b", &outside("other/b"), Place::Outside),
            ("missing/../out", &outside("other/deep"), Place::Outside),
            ("g/config", ".git/config", Place::Protected),
            ("sub/.GIT/config", "sub/.GIT/config", Place::Protected),
            (".sidekeep/config.toml", ".sidekeep/config.toml", Place::Protected),
            ("hooks/pre-commit", "hooks/pre-commit", Place::Protected),
        ] {
            let found = Location::find_for_change(&root, given).unwrap();
            assert_eq!((found.name.as_str(), found.place), (name, place), "{given}");
        }
        for (given, cause) in
            [("me", "loop"), ("", "empty"), ("a\0", "NUL"), ("~/a", "absolute"), ("a/", "folder")]
        {
            assert!(Location::find_for_change(&root, given).unwrap_err().contains(cause), "{given}");
        }
    }
}
