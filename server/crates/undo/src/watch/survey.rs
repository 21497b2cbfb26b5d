//! Compares the tree with a baseline.

use std::collections::BTreeSet;

use rusqlite::Connection;
use sidekeep_protocol::facts::FileDelta;
use sidekeep_protocol::{Digest, SessionId};

use super::entry::{Entry, FileEntry};
use crate::store::{Result, rows};
use crate::{limits, name};

/// Files that a sentence about them names.
const NAMED: usize = 5;

#[derive(Debug)]
pub struct Survey {
    /// In the order of their paths.
    pub files: Vec<FileDelta>,
    /// Why some changes may be missing.
    pub incomplete: Option<String>,
}

/// Compares, and keeps for `session` the versions that the result names.
pub fn compare(
    db: &Connection,
    session: &SessionId,
    also: &BTreeSet<String>,
    is_cut: bool,
) -> Result<Survey> {
    let mut select = db.prepare("SELECT path FROM earlier WHERE session = ?")?;
    let mut paths: BTreeSet<Vec<u8>> =
        select.query_map([&session.0], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    paths.extend(also.iter().filter(|name| !name.starts_with('/')).map(|name| name.clone().into_bytes()));

    let (mut files, mut unstored, mut new_modes) = (Vec::new(), Vec::new(), Vec::new());
    for path in paths {
        let before = resolve(&path, |path| Entry::at_baseline(db, session, path))?;
        let after = resolve(&path, |path| Entry::now(db, path))?;
        if after == Some(Entry::Folder) && matches!(before, None | Some(Entry::File(_))) {
            rows::note_folder(db, session, &path)?;
        }
        let (path, old, new) = (name::encode(&path), file(&before), file(&after));
        let (Some(before), Some(after)) = (version(&before), version(&after)) else {
            if old.map(|file| file.stamp) != new.map(|file| file.stamp) {
                unstored.push(path);
            }
            continue;
        };
        let [old_mode, new_mode] = [old, new].map(|file| file.and_then(|file| file.mode));
        if old_mode.zip(new_mode).is_some_and(|(old, new)| old != new) {
            new_modes.push(path.clone());
        }
        if before != after || also.contains(&path) {
            files.push(FileDelta { path, before, after, mode: old_mode.or(new_mode) });
        }
    }
    let unlisted = fit_in_an_event(&mut files);
    for digest in files.iter().flat_map(|file| file.before.iter().chain(&file.after)) {
        rows::hold(
            db,
            &crate::Holder::outside_turns(session),
            digest,
            sidekeep_protocol::facts::Area::Source,
            false,
        )?;
    }

    let gaps = [
        is_cut.then(|| "the workspace is too large to be watched whole; ignore what need not be".to_owned()),
        naming(
            "changed files were too large or too many to store, or an ignore rule for them changed",
            &unstored,
        ),
        naming("more files changed than can be listed", &unlisted),
        naming("modes changed, which a revert leaves as they are", &new_modes),
    ];
    let gaps: Vec<_> = gaps.into_iter().flatten().collect();
    Ok(Survey { files, incomplete: (!gaps.is_empty()).then(|| gaps.join("; ")) })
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

/// The version as a `FileDelta` gives it, if that is known.
fn version(entry: &Option<Entry>) -> Option<Option<Digest>> {
    match entry {
        None | Some(Entry::Folder) => Some(None),
        Some(Entry::Unlisted) => None,
        Some(Entry::File(file)) => file.digest.clone().map(Some),
    }
}

/// Gives the paths that had to go. New files go first: nothing was lost when they were made.
fn fit_in_an_event(files: &mut Vec<FileDelta>) -> Vec<String> {
    files.sort_by_key(|file| file.before.is_none());
    let mut size = 0;
    let fits = |file: &&FileDelta| {
        size += limits::listed_size(&file.path);
        size <= limits::SURVEYED
    };
    let left_out = files.split_off(files.iter().take_while(fits).count());
    files.sort_by(|a, b| a.path.cmp(&b.path));
    left_out.into_iter().map(|file| file.path).collect()
}

fn naming(what: &str, paths: &[String]) -> Option<String> {
    let (named, rest) = paths.split_at(paths.len().min(NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!paths.is_empty()).then(|| format!("{what} ({}{more})", named.join(", ")))
}
