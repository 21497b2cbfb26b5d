//! Brings the tree up to date with a listing, and reads only the files that may have changed.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use rusqlite::Connection;
use sidekeep_files::open;
use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::Area;
use tokio_util::sync::CancellationToken;

use super::entry::{Entry, FileEntry};
use super::listing::{Listed, Listing, is_a_large_pack, is_covered};
use crate::store::Result;
use crate::store::loose::Staged;
use crate::store::rows::Packed;
use crate::{Versions, content, limits};

/// A transaction ends after this many names or bytes, so that memory stays small and edits get their turn.
const BATCH_NAMES: usize = 2000;
const BATCH_BYTES: u64 = 4 << 20;

pub struct Scan<'a> {
    pub versions: &'a Versions,
    pub root: &'a Path,
    pub cancel: &'a CancellationToken,
    /// Whether to read the unchanged files that earlier scans had no time or room for.
    pub catches_up: bool,
}

/// In this order, a scan that runs out of time or room has done what matters most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    WasStored,
    Changed,
    NeverRead,
}

impl Urgency {
    /// For how long a scan reads such files.
    fn time(self) -> Duration {
        if self == Self::NeverRead { limits::CATCHING_UP_TIME } else { limits::READING_TIME }
    }
}

struct Stale {
    path: Box<[u8]>,
    /// `None` if it is gone.
    listed: Option<Listed>,
    urgency: Urgency,
}

struct Update {
    path: Box<[u8]>,
    entry: Option<Entry>,
    version: Option<Version>,
}

enum Version {
    Row(Packed),
    Loose(Staged, Digest),
}

impl Stale {
    fn size(&self) -> u64 {
        match self.listed {
            Some(Listed::File { size, .. }) => size,
            _ => 0,
        }
    }

    /// Source comes first, then git's files, and ignored ones last.
    fn rank(&self) -> u8 {
        match self.listed {
            Some(Listed::File { area: Area::Ignored, .. }) => 2,
            Some(Listed::File { area: Area::Git, .. }) => 1,
            _ => 0,
        }
    }

    fn is_covered(&self) -> bool {
        matches!(self.listed, Some(Listed::File { size, area, .. }) if is_covered(as_path(&self.path), area, size))
    }
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl Scan<'_> {
    /// A scan that is cancelled or killed leaves every baseline whole.
    pub fn run(&self, listing: Listing) -> io::Result<()> {
        // The other half is for what sessions changed.
        let mut room = self.versions.quota() / 2;
        let mut stale = self.versions.write(|db| self.compare(db, listing, &mut room))?;
        stale.sort_unstable_by(|a, b| {
            (a.urgency, a.rank(), a.size(), &a.path).cmp(&(b.urgency, b.rank(), b.size(), &b.path))
        });

        let started = Instant::now();
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        for stale in stale.into_iter().take_while(|_| !self.cancel.is_cancelled()) {
            let size = stale.size();
            let may_read = stale.is_covered() && size <= room && started.elapsed() < stale.urgency.time();
            if may_read {
                (room, batch_bytes) = (room - size, batch_bytes + size);
            } else if stale.urgency == Urgency::NeverRead {
                continue;
            }
            batch.push(self.examine(stale, may_read));
            if batch.len() >= BATCH_NAMES || batch_bytes >= BATCH_BYTES {
                self.store(std::mem::take(&mut batch))?;
                batch_bytes = 0;
            }
        }
        self.store(batch)
    }

    /// Takes from `room` the size of the files that are stored and unchanged.
    fn compare(
        &self,
        db: &Connection,
        Listing { mut names, .. }: Listing,
        room: &mut u64,
    ) -> Result<Vec<Stale>> {
        let mut stale = Vec::new();
        let mut select = db.prepare("SELECT * FROM tree")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let path = row.get_ref(0)?.as_blob()?;
            let listed = names.remove(path);
            let urgency = match (Entry::from_row(row)?, &listed) {
                (Some(Entry::Folder { mode: known }), Some(Listed::Folder { mode })) if known == *mode => {
                    continue;
                }
                (Some(Entry::Unlisted), Some(Listed::Unlisted)) => continue,
                (Some(Entry::File(known)), Some(Listed::File { stamp, size, area, .. })) => {
                    match (known.digest.is_some(), known.stamp == *stamp) {
                        (true, true) if known.area != *area => Urgency::WasStored,
                        (true, true) if known.is_settled => {
                            *room = room.saturating_sub(*size);
                            continue;
                        }
                        (true, _) => Urgency::WasStored,
                        (false, true) if self.catches_up => Urgency::NeverRead,
                        (false, true) => continue,
                        (false, false) => Urgency::Changed,
                    }
                }
                _ => Urgency::Changed,
            };
            stale.push(Stale { path: path.into(), listed, urgency });
        }
        let new = |(path, listed)| Stale { path, listed: Some(listed), urgency: Urgency::Changed };
        stale.extend(names.into_iter().map(new));
        Ok(stale)
    }

    fn examine(&self, Stale { path, listed, .. }: Stale, may_read: bool) -> Update {
        let (entry, version) = match listed {
            None => (None, None),
            Some(Listed::Folder { mode }) => (Some(Entry::Folder { mode }), None),
            Some(Listed::Unlisted) => (Some(Entry::Unlisted), None),
            Some(Listed::File { stamp, size, mode, area }) => {
                let unread = FileEntry { stamp, is_settled: false, mode, area, digest: None };
                match may_read.then(|| self.read(as_path(&path), &unread, size)) {
                    Some(Ok((entry, version))) => (Some(Entry::File(entry)), Some(version)),
                    Some(Err(error)) if error.kind() == ErrorKind::NotFound => (None, None),
                    _ => (Some(Entry::File(unread)), None),
                }
            }
        };
        Update { path, entry, version }
    }

    fn read(&self, path: &Path, listed: &FileEntry, size: u64) -> io::Result<(FileEntry, Version)> {
        let (file, now) = (self.root.join(path), SystemTime::now());
        if is_a_large_pack(path, listed.area, size) {
            let staged = Staged::new(self.versions.folder())?;
            let (pack, _) = open::regular(&file)?;
            fs::hard_link(file, staged.path()).or_else(|_| staged.copy_from(&pack))?;
            let digest = content::digest_of(&pack)?;
            let entry = FileEntry { is_settled: true, digest: Some(digest.clone()), ..listed.clone() };
            return Ok((entry, Version::Loose(staged, digest)));
        }
        let found = content::read(&file)?;
        let version = Packed::new(&found.bytes);
        let digest = Some(version.digest.clone());
        Ok((FileEntry { digest, ..FileEntry::new(&found.metadata, listed.area, now) }, Version::Row(version)))
    }

    fn store(&self, batch: Vec<Update>) -> io::Result<()> {
        self.versions.write(|db| {
            for Update { path, entry, version } in batch {
                match version {
                    Some(Version::Row(version)) => version.insert(db)?,
                    Some(Version::Loose(staged, digest)) => {
                        staged.store(db, self.versions.folder(), &digest)?
                    }
                    None => {}
                }
                Entry::store(db, &path, entry.as_ref())?;
            }
            Ok(())
        })
    }
}
