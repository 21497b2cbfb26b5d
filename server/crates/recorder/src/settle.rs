//! Records what the command left under a name as soon as it is done with that name.
//!
//! A command may run for minutes after its last write to a file. What a person saves in that time is theirs.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sidekeep_domain::digest;
use sidekeep_files::limits::FILE as LARGEST_FILE;
use sidekeep_files::text;
use sidekeep_host::repository::Names;
use sidekeep_protocol::facts::{Area, EntryKind};
use sidekeep_undo::{content, limits};

use crate::originals::Inode;
use crate::touches::{Content, Found, Progress, Touch, Touches};

/// What the command may still be changing.
pub struct Activity {
    /// The absolute paths of the files that it has open for writing. `None` if they cannot be seen.
    pub open_files: Option<BTreeSet<PathBuf>>,
    /// The calls that were let through, and may not be over yet.
    pub calls: HashSet<u64>,
}

impl Activity {
    /// Whether the command has this file open for writing under any of its names.
    fn holds(&self, inode: Inode) -> bool {
        self.open_files.iter().flatten().any(|open| open.metadata().is_ok_and(|it| Inode::of(&it) == inode))
    }

    pub fn concerns(&self, names: &Names, touch: &Touch) -> bool {
        self.calls.contains(&touch.call)
            || self.open_files.as_ref().is_none_or(|open| open.contains(&names.path(&touch.path)))
    }
}

impl Touches {
    /// Looks at each unsettled name at most once, until `must_yield`. Says whether any got further.
    ///
    /// It takes two looks to settle one, because a descriptor can pass between processes unseen during one.
    pub fn settle(
        &mut self,
        activity: &Activity,
        spare: &mut u64,
        mut must_yield: impl FnMut() -> bool,
    ) -> bool {
        let mut has_progressed = false;
        for _ in 0..self.unsettled.len() {
            let Some(place) = self.unsettled.pop_front() else { break };
            let progress = self.next_progress(place, activity, spare);
            has_progressed |= !matches!(progress, Progress::Changing);
            if !matches!(progress, Progress::Settled(_)) {
                self.unsettled.push_back(place);
            }
            self.all[place].progress = progress;
            if must_yield() {
                return true;
            }
        }
        has_progressed
    }

    fn next_progress(&mut self, place: usize, activity: &Activity, spare: &mut u64) -> Progress {
        let touch = &self.all[place];
        if activity.concerns(&self.names, touch) {
            return Progress::Changing;
        }
        let Ok(found) = self.look(&touch.path) else { return Progress::Changing };
        if found.as_ref().is_some_and(|found| found.metadata.nlink() > 1 && activity.holds(found.stamp.inode))
        {
            return Progress::Changing;
        }
        let stamp = found.as_ref().map(|found| Box::new(found.stamp));
        if !matches!(&touch.progress, Progress::Quiet(last) if *last == stamp) {
            return Progress::Quiet(stamp);
        }
        let (path, area) = (touch.path.clone(), touch.area);
        Progress::Settled(found.map(|found| {
            let content = self.read_content(&path, area, &found, spare).unwrap_or(Content::Unread);
            self.left(&found, content)
        }))
    }

    /// A large file is read only at the end, so that the command is not held up.
    fn read_content(&mut self, path: &Path, area: Area, found: &Found, spare: &mut u64) -> Option<Content> {
        if !has_content(found.stamp.kind) || found.stamp.size > LARGEST_FILE as u64 {
            return None;
        }
        let bytes = content::read(found.place.path()).ok()?.bytes;
        let slot = is_worth_storing(path, area, &bytes, spare).then(|| self.originals.add_bytes(&bytes).ok());
        Some(slot.flatten().map_or_else(|| Content::Known(digest(&bytes)), Content::Slot))
    }
}

pub fn has_content(kind: EntryKind) -> bool {
    matches!(kind, EntryKind::File | EntryKind::Link)
}

/// Whether a diff, a merge or a check of git's refs could use this new version. If so, it is taken from `spare`.
///
/// A revert needs only the old version, and keeps the new one as it replaces it.
pub fn is_worth_storing(path: &Path, area: Area, bytes: &[u8], spare: &mut u64) -> bool {
    let size = bytes.len() as u64;
    let is_small = size <= limits::BULK;
    let is_text = text::other_than_text(bytes).is_none();
    let is_useful = content::link_target(bytes).is_some()
        || match area {
            Area::Source => is_small || is_text,
            Area::Ignored => is_small && is_text,
            // A revert must tell an index that was only refreshed since from one that stages something else.
            Area::Git if path.ends_with("index") || path.ends_with("packed-refs") => true,
            Area::Git => is_small && !path.iter().any(|part| part == "objects"),
        };
    let left = spare.checked_sub(size).filter(|_| is_useful);
    left.inspect(|left| *spare = *left).is_some()
}
