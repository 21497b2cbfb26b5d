//! Finds a version that a revert wants: in the store, or in a file that the session only moved.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sidekeep_files::open;

use super::{Job, JobPlace, Restorer};
use crate::state::{Content, Hash};
use crate::store::{GONE, loose};
use crate::{Versions, Workspace, content};

/// The versions that leave one name and come to another.
#[derive(Default)]
pub struct Sources(HashMap<Hash, Names>);

#[derive(Default)]
struct Names {
    /// Each job that has the version, before or after.
    all: Vec<JobPlace>,
    /// Those whose file is to be removed, and has not been moved yet.
    movable: Vec<JobPlace>,
}

pub enum Source {
    Bytes(Vec<u8>),
    /// A large version in the store.
    Stored(Hash),
    /// A large file in the workspace.
    File(PathBuf, Hash),
}

impl Sources {
    pub fn of(jobs: &[Job], removals: &[JobPlace]) -> Self {
        let leaving: HashSet<_> = jobs.iter().filter_map(|job| job.before.content.hash()).collect();
        let arriving =
            jobs.iter().filter_map(|job| job.after.content.hash()).filter(|hash| leaving.contains(hash));
        let mut versions: HashMap<_, Names> = arriving.map(|hash| (hash, Names::default())).collect();
        for (place, job) in jobs.iter().enumerate() {
            for hash in [job.before, job.after].iter().filter_map(|state| state.content.hash()) {
                versions.get_mut(&hash).into_iter().for_each(|names| names.all.push(place));
            }
        }
        // Files with the same content pair off in the order of their names, as a moved folder has them.
        for place in removals.iter().rev() {
            let names = jobs[*place].before.content.hash().and_then(|hash| versions.get_mut(&hash));
            names.into_iter().for_each(|names| names.movable.push(*place));
        }
        Self(versions)
    }
}

impl Source {
    pub fn write_to(&self, versions: &Versions, mut target: &File) -> io::Result<()> {
        match self {
            Self::Bytes(bytes) => target.write_all(bytes),
            Self::Stored(hash) => versions.write_to(&hash.digest(), target),
            Self::File(path, hash) => {
                content::copy(&open::regular(path)?.0, target)?;
                let is_whole = content::digest_of(target)? == hash.digest();
                is_whole
                    .then_some(())
                    .ok_or_else(|| io::Error::other("the file that it comes from has changed"))
            }
        }
    }

    /// `None` if it is too large to hold.
    pub fn bytes(&self, versions: &Versions) -> Option<Vec<u8>> {
        match self {
            Self::Bytes(bytes) => Some(bytes.clone()),
            Self::Stored(hash) => versions.get(&hash.digest()).ok()?,
            Self::File(..) => None,
        }
    }
}

impl Restorer<'_> {
    pub(super) fn source(&self, hash: Hash) -> Result<Source, String> {
        let (versions, digest) = (self.workspace.versions, hash.digest());
        if loose::path(versions.folder(), &digest).is_some_and(|file| file.exists()) {
            return Ok(Source::Stored(hash));
        }
        if let Some(bytes) = versions.get(&digest).map_err(|error| error.to_string())? {
            return Ok(Source::Bytes(bytes));
        }
        let places = self.sources.0.get(&hash).map_or(&[][..], |names| &names.all);
        let path = places.iter().find_map(|place| self.holding(*place, hash)).ok_or(GONE)?;
        let bytes =
            content::read(&path).ok().map(|found| found.bytes).filter(|bytes| Hash::of(bytes) == hash);
        Ok(bytes.map_or(Source::File(path, hash), Source::Bytes))
    }

    /// Gives the free name `path` to a file that has this version and is to be removed. That needs no room, however
    /// large it is. It says whether there was such a file.
    pub(super) fn move_back(&mut self, hash: Hash, path: &Path) -> io::Result<bool> {
        while let Some(place) = self.sources.0.get_mut(&hash).and_then(|names| names.movable.pop()) {
            // A file with another name would stay linked to that one.
            let is_free = |from: &PathBuf| {
                self.workspace.check_not_held(from).is_ok()
                    && from.symlink_metadata().is_ok_and(|file| file.nlink() == 1)
            };
            let Some(from) = self.holding(place, hash).filter(is_free) else { continue };
            // Unlike a rename, a link replaces nothing.
            if fs::hard_link(&from, path).is_err() {
                return Ok(false);
            }
            self.sync_name(path)?;
            // If this fails, the file's own job says so.
            fs::remove_file(&from).and_then(|()| self.sync_name(&from)).ok();
            return Ok(true);
        }
        Ok(false)
    }

    /// The path of a job whose file has this version now.
    fn holding(&self, place: JobPlace, hash: Hash) -> Option<PathBuf> {
        let has_it =
            |path: &PathBuf| Workspace::look(path).is_ok_and(|now| now.content == Content::Version(hash));
        self.reach(&self.jobs[place]).ok().filter(has_it)
    }
}
