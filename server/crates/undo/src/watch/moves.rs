//! Recognises a file that a comparison did not keep, but that the call only moved.

use std::collections::HashMap;
use std::path::Path;

use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::PathChange;

use super::entry::{identity, stamp};
use crate::{content, name};

/// A change, with the stamps of the files that had the name before and after it.
pub struct Stamped {
    pub change: PathChange,
    pub before: Option<i64>,
    pub after: Option<i64>,
}

/// Gives each such file, at both of its names, the version that it has at the new one. A revert can then move it back.
pub fn with_moved_versions(mut found: Vec<Stamped>, root: &Path) -> Vec<PathChange> {
    let mut arrivals = HashMap::<i64, Vec<usize>>::new();
    for (place, Stamped { before, after, .. }) in found.iter().enumerate() {
        if let Some(arrived) = after.map(identity).filter(|after| before.map(identity) != Some(*after)) {
            arrivals.entry(arrived).or_default().push(place);
        }
    }
    for origin in 0..found.len() {
        let Stamped { change, before, .. } = &found[origin];
        let is_unread = change.before.as_ref().is_some_and(|entry| entry.version.is_none());
        let places = before.filter(|_| is_unread).and_then(|before| arrivals.get(&identity(before)));
        let Some(&[target]) = places.map(Vec::as_slice) else { continue };
        let Some(version) = version_after(&found[target], root) else { continue };
        if let Some(entry) = &mut found[target].change.after {
            entry.version = Some(version.clone());
        }
        if let Some(entry) = &mut found[origin].change.before {
            entry.version = Some(version);
        }
    }
    found.into_iter().map(|stamped| stamped.change).collect()
}

/// `None` if the file cannot be read, or has changed since the scan.
fn version_after(Stamped { change, after, .. }: &Stamped, root: &Path) -> Option<Digest> {
    if let Some(version) = &change.after.as_ref()?.version {
        return Some(version.clone());
    }
    let path = root.join(name::decode(&change.path));
    let version = content::entry_at(&path).ok()??.version?;
    let now = stamp(&path.symlink_metadata().ok()?, false);
    (after.map(identity) == Some(identity(now))).then_some(version)
}
