//! Compares the tree with a baseline.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rusqlite::Connection;
use sidekeep_files::areas::Areas;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::{self, Changes, EntryKind, PathChange};

use super::entry::{Entry, FileEntry};
use super::moves::Stamped;
use crate::store::Result;
use crate::{Keeper, content, limits, name};

/// Each name that may differ from the session's baseline, in no order.
pub fn differences(db: &Connection, session: &SessionId, root: &Path) -> Result<Vec<Stamped>> {
    let mut select = db.prepare("SELECT path FROM earlier WHERE session = ?")?;
    let (mut changes, mut areas) = (Vec::new(), Areas::new(root));
    for path in select.query_map([&session.0], |row| row.get::<_, Vec<u8>>(0))? {
        let path = path?;
        let old = resolve(&path, |path| Entry::at_baseline(db, session, path))?;
        let new = resolve(&path, |path| Entry::now(db, path))?;
        let (Some(before), Some(after)) = (described(&old), described(&new)) else { continue };
        // Where a version is missing, only the stamp tells whether the file has changed.
        let is_changed = match (file(&old), file(&new)) {
            (Some(old), Some(new)) if old.digest.is_none() || new.digest.is_none() => old.stamp != new.stamp,
            _ => before != after,
        };
        if is_changed {
            let is_folder = file(&old).or(file(&new)).is_none();
            // The command may have removed the rule that ignored it.
            let area = areas.of(Path::new(OsStr::from_bytes(&path)), is_folder);
            let area = file(&old).map_or(area, |old| old.area.max(area));
            let change = PathChange { path: name::encode(&path), area, before, after };
            let [before, after] = [&old, &new].map(|entry| file(entry).map(|file| file.stamp));
            changes.push(Stamped { change, before, after });
        }
    }
    Ok(changes)
}

/// Lists the changes, and keeps the versions that they name.
pub fn keep(
    mut keeper: Keeper,
    mut changes: Vec<PathChange>,
    root: &Path,
    is_cut: bool,
) -> io::Result<Changes> {
    changes.sort_by(|a, b| (a.area, &a.path).cmp(&(b.area, &b.path)));
    let is_unknown = |entry: &facts::Entry| entry.kind != EntryKind::Folder && entry.version.is_none();
    let lost = changes.iter().filter(|change| change.before.as_ref().is_some_and(is_unknown));
    let lost: Vec<_> = lost.map(|change| change.path.clone()).collect();
    for mut change in changes {
        // If something was lost, this may be where it was moved to, and a revert must leave it alone.
        if lost.is_empty() && change.after.as_ref().is_some_and(is_unknown) {
            change.after = content::entry_at(&root.join(name::decode(&change.path))).unwrap_or(change.after);
        }
        for version in change.before.iter().chain(&change.after).filter_map(|entry| entry.version.as_ref()) {
            keeper.keep_stored(version, change.area)?;
        }
        keeper.list(change)?;
    }
    let gaps = [
        is_cut.then(|| "the workspace is too large to be compared whole".to_owned()),
        limits::naming("files were changed that were too large or too many to keep", &lost),
    ];
    let gaps: Vec<_> = gaps.into_iter().flatten().collect();
    Ok(Changes { incomplete: (!gaps.is_empty()).then(|| gaps.join("; ")), ..keeper.finish()? })
}

/// `None` only if the name is known not to exist.
fn resolve(path: &[u8], find: impl Fn(&[u8]) -> Result<Option<Entry>>) -> Result<Option<Entry>> {
    if let Some(entry) = find(path)? {
        return Ok(Some(entry));
    }
    let ends = (0..path.len()).rev().filter(|end| *end == 0 || path[*end] == b'/');
    for above in ends.map(|end| &path[..end]) {
        if let Some(entry) = find(above)? {
            return Ok(Some(entry).filter(|entry| *entry == Entry::Unlisted));
        }
    }
    Ok(Some(Entry::Unlisted))
}

fn file(entry: &Option<Entry>) -> Option<&FileEntry> {
    match entry {
        Some(Entry::File(file)) => Some(file),
        _ => None,
    }
}

/// What the name holds, as an event gives it. The outer `None` means that this is not known.
fn described(entry: &Option<Entry>) -> Option<Option<facts::Entry>> {
    Some(match entry {
        None => None,
        Some(Entry::Unlisted) => return None,
        Some(Entry::Folder { mode }) => Some(content::entry(EntryKind::Folder, None, *mode)),
        Some(Entry::File(FileEntry { mode, digest, .. })) => {
            let kind = if mode.is_some() { EntryKind::File } else { EntryKind::Link };
            Some(facts::Entry { kind, version: digest.clone(), mode: *mode })
        }
    })
}
