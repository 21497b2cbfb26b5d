//! A workspace as a whole, to compare before and after.

use super::*;

/// Each path's kind, mode, and bytes or target.
pub fn picture(project: &Project) -> BTreeMap<PathBuf, String> {
    let describe = |path: PathBuf| {
        let absolute = project.path(&path);
        let found = absolute.symlink_metadata().unwrap();
        let content = match found.file_type() {
            kind if kind.is_symlink() => format!("{:?}", absolute.read_link().unwrap()),
            kind if kind.is_file() => sidekeep_domain::digest(&std::fs::read(absolute).unwrap()).0,
            _ => String::new(),
        };
        (path, format!("{:o} {content}", found.mode()))
    };
    paths_under(&project.workspace).into_iter().map(describe).collect()
}

/// Fails with only the paths that differ.
#[track_caller]
pub fn assert_same(found: &BTreeMap<PathBuf, String>, wanted: &BTreeMap<PathBuf, String>, context: &str) {
    let paths = found.keys().chain(wanted.keys().filter(|path| !found.contains_key(*path)));
    let differing = paths.filter(|path| found.get(*path) != wanted.get(*path));
    let lines: Vec<_> = differing
        .map(|path| format!("{path:?}: {:?}, not {:?}", found.get(path), wanted.get(path)))
        .collect();
    assert!(lines.is_empty(), "{context}\n{}", lines.join("\n"));
}
