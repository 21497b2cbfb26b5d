//! Turns what a command touched into a list of changes, and moves the versions that it names into the store.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use sidekeep_domain::digest;
use sidekeep_files::limits::FILE as LARGEST_FILE;
use sidekeep_files::open;
use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::{Area, Changes, EntryKind, PathChange};
use sidekeep_undo::{Holder, Keep, Keeper, Versions, content, limits, name};

use crate::closed::Opened;
use crate::originals::{Inode, Slot};
use crate::settle::{has_content, is_worth_storing};
use crate::touches::{Content, Found, Left, Progress, Snapshot, Touch, Touches};

struct Sealer<'a> {
    touches: &'a Touches,
    keeper: Keeper<'a>,
    /// The bytes that may still be spent on versions that a revert can do without.
    spare: u64,
    /// Where each original that was only moved is now, as a place in `touches.all`.
    moved_to: HashMap<Slot, usize>,
    /// The versions of those, so that each is read once.
    moved_versions: HashMap<usize, Option<Digest>>,
}

/// New versions get only a share of the room, so that old ones seldom lack it.
pub fn spare_room(versions: &Versions) -> u64 {
    versions.room().unwrap_or(0) / 4
}

impl Touches {
    /// The command must not change anything meanwhile.
    pub fn seal(&mut self, versions: &Versions, holder: &Holder) -> io::Result<Changes> {
        let _until_sealed = self.settle_the_rest();
        self.coverage.refresh();
        let mut listed: Vec<_> = (0..self.all.len()).filter(|place| self.classify(*place)).collect();
        if listed.is_empty() {
            return Ok(Changes::default());
        }
        // HEAD must be in the event itself, which tells the engine that a switch of the branch was the command's.
        listed.sort_by_cached_key(|place| {
            let Touch { path, area, .. } = &self.all[*place];
            // So must the files of which a person is warned.
            let is_obeyed = path.to_str().and_then(sidekeep_domain::obeyed_by).is_some();
            (path.as_os_str() != Changes::GIT_HEAD, !is_obeyed, *area, path)
        });

        let moved = |(place, touch): (usize, &Touch)| Some((left_by(touch)?.original?, place));
        let mut sealer = Sealer {
            touches: self,
            keeper: versions.keeper(holder),
            spare: spare_room(versions),
            moved_to: self.all.iter().enumerate().filter_map(moved).collect(),
            moved_versions: HashMap::new(),
        };
        let mut unkept = Vec::new();
        for place in listed {
            let Some(change) = sealer.change(place)? else { continue };
            if change.before.as_ref().is_some_and(|old| has_content(old.kind) && old.version.is_none()) {
                unkept.push(change.path.clone());
            }
            sealer.keeper.list(change)?;
        }
        let incomplete = limits::naming("files were changed whose old versions could not be kept", &unkept);
        Ok(Changes { incomplete, ..sealer.keeper.finish()? })
    }

    /// It gives the closed folders that it had to open. A folder is looked at before what is in it.
    fn settle_the_rest(&mut self) -> Vec<Opened<Found>> {
        let mut places: Vec<_> = (0..self.all.len()).collect();
        places.sort_by_cached_key(|place| self.all[*place].path.components().count());
        let mut opened = Vec::new();
        for place in places {
            let touch = &self.all[place];
            let is_settled = matches!(touch.progress, Progress::Settled(_));
            if is_settled && left_by(touch).is_none_or(|left| left.snapshot.stamp.kind != EntryKind::Folder) {
                continue;
            }
            // What cannot be looked at counts as gone, so that its old version is kept.
            let found = self.look(&touch.path).unwrap_or(None);
            if !is_settled {
                let left = found.as_ref().map(|found| self.left(found, Content::Unread));
                self.all[place].progress = Progress::Settled(left);
            }
            opened.extend(found.filter(|found| found.stamp.kind == EntryKind::Folder).and_then(Opened::new));
        }
        // The innermost must be closed first.
        opened.reverse();
        opened
    }

    /// Gives the touch its final area, and says whether it may be a change that is recorded.
    fn classify(&mut self, place: usize) -> bool {
        let touch = &self.all[place];
        let (before, left) = (touch.before.as_ref(), left_by(touch));
        let is_folder =
            left.map(|left| &left.snapshot).or(before).is_some_and(|it| it.stamp.kind == EntryKind::Folder);
        let is_left_out = match (before, left) {
            (None, None) => true,
            (Some(before), Some(left)) => is_untouched(before, left),
            // A tool marks its folder only after it has made it.
            (None, Some(_)) if !touch.is_a_destination => {
                self.coverage.is_within_output(&touch.path)
                    || (is_folder && self.coverage.is_output(&touch.path))
            }
            _ => false,
        };
        if !is_left_out {
            let area = self.coverage.area_now(&touch.path, is_folder).max(touch.area);
            self.all[place].area = area;
        }
        !is_left_out
    }
}

impl Sealer<'_> {
    /// `None` if the name holds what it held before.
    fn change(&mut self, place: usize) -> io::Result<Option<PathChange>> {
        let touch = &self.touches.all[place];
        let entry =
            |snapshot: &Snapshot, version| content::entry(snapshot.stamp.kind, version, snapshot.stamp.mode);
        let after = match left_by(touch) {
            Some(left) => Some(entry(&left.snapshot, self.new_version(place, left)?)),
            None => None,
        };
        let before = match &touch.before {
            Some(before) => Some(entry(before, self.old_version(touch, before)?)),
            None => None,
        };
        let is_unknown = before.as_ref().is_some_and(|old| has_content(old.kind) && old.version.is_none());
        let path = name::encode(touch.path.as_os_str().as_encoded_bytes());
        Ok((before != after || is_unknown).then_some(PathChange { path, area: touch.area, before, after }))
    }

    fn old_version(&mut self, touch: &Touch, before: &Snapshot) -> io::Result<Option<Digest>> {
        let slot = match &before.content {
            Content::Unread => return Ok(None),
            Content::Known(digest) => {
                return self.keeper.keep_stored(digest, touch.area).map(|()| Some(digest.clone()));
            }
            Content::Slot(slot) => *slot,
        };
        if let Some(kept) = self.keep_slot(slot, before.stamp.inode, touch.area)? {
            return Ok(Some(kept));
        }
        let moved =
            self.moved_to.get(&slot).and_then(|place| Some((*place, left_by(&self.touches.all[*place])?)));
        moved.map_or(Ok(None), |(place, left)| self.new_version(place, left))
    }

    fn new_version(&mut self, place: usize, left: &Left) -> io::Result<Option<Digest>> {
        if let Some(version) = self.moved_versions.get(&place) {
            return Ok(version.clone());
        }
        let touch = &self.touches.all[place];
        let version = match &left.snapshot.content {
            Content::Known(digest) => Some(digest.clone()),
            Content::Slot(slot) => self.keep_slot(*slot, left.snapshot.stamp.inode, touch.area)?,
            Content::Unread if has_content(left.snapshot.stamp.kind) => self.read_now(touch, left)?,
            Content::Unread => None,
        };
        if left.original.is_some() {
            self.moved_versions.insert(place, version.clone());
        }
        Ok(version)
    }

    /// `None` if it cannot be read, or if someone else has changed it since.
    fn read_now(&mut self, touch: &Touch, left: &Left) -> io::Result<Option<Digest>> {
        let found = self.touches.look(&touch.path).ok().flatten();
        let Some(found) = found.filter(|found| found.stamp == left.snapshot.stamp) else { return Ok(None) };
        let file = found.place.path();
        let _while_read = Opened::new(&found);
        if found.stamp.size > LARGEST_FILE as u64 {
            return Ok(open::regular(file).and_then(|(file, _)| content::digest_of(&file)).ok());
        }
        let Ok(version) = content::read(file) else { return Ok(None) };
        if is_worth_storing(&touch.path, touch.area, &version.bytes, &mut self.spare) {
            return self.keeper.keep_bytes(&version.bytes, touch.area).map(Some);
        }
        Ok(Some(digest(&version.bytes)))
    }

    /// `None` if nothing is in the slot. `inode` is that of the file whose content it would be.
    fn keep_slot(&mut self, slot: Slot, inode: Inode, area: Area) -> io::Result<Option<Digest>> {
        let file = self.touches.originals.path(slot);
        let kept = match file.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            kept => kept?,
        };
        let how = if Inode::of(&kept) != inode {
            Keep::Adopt
        } else if kept.nlink() > 1 && kept.len() <= self.spare {
            // It could still be written under its other name.
            self.spare -= kept.len();
            Keep::Copy
        } else {
            Keep::Link
        };
        if kept.mode() & 0o400 == 0 && kept.nlink() == 1 {
            fs::set_permissions(&file, Permissions::from_mode(0o400)).ok();
        }
        if how != Keep::Adopt && open::regular(&file).is_err() {
            return Ok(None);
        }
        self.keeper.keep_file(&file, area, how).map(Some)
    }
}

fn left_by(touch: &Touch) -> Option<&Left> {
    match &touch.progress {
        Progress::Settled(left) => left.as_deref(),
        _ => None,
    }
}

/// Whether it is plain, without reading it, that the name holds what it held.
fn is_untouched(before: &Snapshot, left: &Left) -> bool {
    let is_the_original = left.original.is_some_and(|slot| before.content == Content::Slot(slot));
    // A small file could be written within one tick of the file system's clock, so its content decides.
    let is_large = before.stamp.size > LARGEST_FILE as u64;
    let could_not_be_kept = before.content == Content::Unread;
    before.stamp == left.snapshot.stamp && (is_the_original || is_large || could_not_be_kept)
}
