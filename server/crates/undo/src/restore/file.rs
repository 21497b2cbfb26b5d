//! Removes and replaces files, a batch at a time: first all that the batch destroys is kept, durably.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sidekeep_domain::digest;
use sidekeep_files::discard_spool;
use sidekeep_files::limits::FILE as LARGEST_FILE;
use sidekeep_files::replace::Replacement;

use super::sources::Source;
use super::{Job, JobPlace, Restorer, set_mode, unwritable};
use crate::state::{Content, Hash};
use crate::{Keep, Keeper, Workspace, content, limits};

const CHANGED: &str = "something else changed it during the revert";

/// A name that is ready to be changed.
struct Kept {
    path: PathBuf,
    /// The file that has the name, if any does.
    stamp: Option<Stamp>,
}

/// The inode, the size and the time of the last write. Keeping a file by a link changes its other time.
type Stamp = (u64, u64, i64, i64);

fn stamp(file: &Metadata) -> Stamp {
    (file.ino(), file.len(), file.mtime(), file.mtime_nsec())
}

impl Restorer<'_> {
    /// Frees these names, the last first.
    pub(super) fn clear(&mut self, mut places: Vec<JobPlace>) {
        places.reverse();
        let (folders, files) =
            places.into_iter().partition(|place| self.jobs[*place].before.content == Content::Folder);
        self.in_batches(files, true, |restorer, job, kept| {
            let old = restorer.still_there(job, &kept)?;
            old.map_or(Ok(()), |old| restorer.replacing(job, &kept.path, |file| file.remove(&old)))
                .map_err(unwritable)
        });
        for place in Vec::into_iter(folders) {
            self.attempt(place, |restorer, job| restorer.remove_folder(job));
        }
    }

    /// Gives these names their files, links and pipes.
    pub(super) fn put(&mut self, places: Vec<JobPlace>) {
        self.in_batches(places, false, |restorer, job, kept| {
            let old = restorer.still_there(job, &kept)?;
            restorer.write(job, &kept.path, old)
        });
    }

    fn in_batches(
        &mut self,
        places: Vec<JobPlace>,
        is_removal: bool,
        change: impl Fn(&mut Self, &Job, Kept) -> Result<(), String>,
    ) {
        let (versions, holder) = (self.workspace.versions, self.holder.clone());
        for batch in places.chunks(limits::RESTORED_AT_ONCE) {
            let (mut keeper, mut ready) = (versions.keeper(&holder), Vec::new());
            for place in batch {
                let kept = self.attempt(*place, |restorer, job| restorer.keep(job, is_removal, &mut keeper));
                ready.extend(kept.flatten().map(|kept| (*place, kept)));
            }
            let durable = keeper.flush_all().map_err(not_undoable);
            for (place, kept) in ready {
                self.attempt(place, |restorer, job| {
                    kept.stamp.map_or(Ok(()), |_| durable.clone())?;
                    change(restorer, job, kept)
                });
            }
        }
    }

    /// `None` if nothing is left to do.
    fn keep(&self, job: &Job, is_removal: bool, keeper: &mut Keeper) -> Result<Option<Kept>, String> {
        self.workspace.locate(&job.name, self.is_witnessed)?;
        let path = match self.reach(job) {
            Err(_) if is_removal => return Ok(None),
            reached => reached?,
        };
        self.replacing(job, &path, |file| file.recover());
        let unreadable = |error| format!("it cannot be read: {error}");
        let found = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound && is_removal => return Ok(None),
            Err(error) if error.kind() == ErrorKind::NotFound && !job.before.content.is_file() => {
                return Ok(Some(Kept { path, stamp: None }));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(CHANGED.to_owned()),
            found => found.map_err(unreadable)?,
        };
        let now = Workspace::look(&path).map_err(unreadable)?;
        if now.content == job.after.content {
            let is_mode_wrong = !is_removal && now.differs_from(job.after);
            return job
                .after
                .mode
                .filter(|_| is_mode_wrong)
                .map_or(Ok(()), |mode| set_mode(&path, mode))
                .map(|()| None)
                .map_err(unwritable);
        }
        if now.content != job.before.content {
            return if self.mend(job, &path).map_err(unwritable)? {
                Ok(None)
            } else {
                Err(CHANGED.to_owned())
            };
        }
        self.check_may_go(job, &path)?;
        if now.content != Content::Pipe {
            let may_be_overwritten = !is_removal && found.len() <= LARGEST_FILE as u64;
            let kept = match found.is_symlink() || may_be_overwritten {
                true => content::read(&path).and_then(|old| keeper.keep_bytes(&old.bytes, job.area)),
                // A file with another name could still be written.
                false => {
                    keeper.keep_file(&path, job.area, if found.nlink() > 1 { Keep::Copy } else { Keep::Link })
                }
            };
            if Some(kept.map_err(not_undoable)?) != now.content.digest() {
                return Err(CHANGED.to_owned());
            }
        }
        Ok(Some(Kept { path, stamp: Some(stamp(&found)) }))
    }

    fn check_may_go(&self, job: &Job, path: &Path) -> Result<(), String> {
        if job.before.content.hash().is_some_and(|hash| self.stranded.contains(&hash)) {
            return Err("it is the only copy of a file that could not be put back".to_owned());
        }
        self.workspace.check_not_held(path)
    }

    /// The file that was kept, as it is now.
    fn still_there(&self, job: &Job, kept: &Kept) -> Result<Option<Metadata>, String> {
        // An earlier job of the batch may have put a link on the way to it.
        self.reach(job)?;
        let Some(expected) = kept.stamp else { return Ok(None) };
        self.check_may_go(job, &kept.path)?;
        let found = kept.path.symlink_metadata().ok().filter(|found| stamp(found) == expected);
        found.map(Some).ok_or_else(|| CHANGED.to_owned())
    }

    /// Finishes an overwrite that a power cut left half done, if that is what the file holds.
    fn mend(&self, job: &Job, path: &Path) -> io::Result<bool> {
        let wanted =
            job.after.content.hash().and_then(|hash| self.source(hash).ok()?.bytes(self.workspace.versions));
        let Some((torn, wanted)) = content::read(path).ok().zip(wanted) else { return Ok(false) };
        let is_mended = self.replacing(job, path, |file| file.mend(&torn.bytes, &wanted));
        discard_spool(&self.spool(job));
        is_mended
    }

    fn write(&mut self, job: &Job, path: &Path, old: Option<Metadata>) -> Result<(), String> {
        let mode = job.after.mode.map(u32::from);
        let give_mode =
            || job.after.mode.filter(|_| !path.is_symlink()).map_or(Ok(()), |mode| set_mode(path, mode));
        let hash = match job.after.content {
            Content::Version(hash) => hash,
            Content::Pipe => {
                return self
                    .replacing(job, path, |file| file.pipe(old.as_ref()))
                    .and_then(|()| give_mode())
                    .map_err(unwritable);
            }
            _ => return Err("its earlier content was not kept".to_owned()),
        };
        if old.is_none() && self.move_back(hash, path).map_err(unwritable)? {
            return give_mode().map_err(unwritable);
        }
        let (source, versions) = (self.source(hash)?, self.workspace.versions);
        let written = self.replacing(job, path, |file| {
            if let Source::Bytes(bytes) = &source
                && let Some(target) = content::link_target(bytes)
            {
                return file.link(old.as_ref(), target);
            }
            let same_file = old.as_ref().filter(|old| self.stays_the_same_file(job, old));
            let Some(bytes) = same_file.and_then(|_| source.bytes(versions)) else {
                return file.put(old.as_ref(), &|target| source.write_to(versions, target), mode);
            };
            let old = content::read(path)?;
            if Content::Version(Hash::of(&old.bytes)) != job.before.content {
                return Err(io::Error::other(CHANGED));
            }
            let replaced = file.replace(&old, &bytes);
            discard_spool(&self.spool(job));
            replaced.and_then(|()| if job.before.mode == job.after.mode { Ok(()) } else { give_mode() })
        });
        written.map_err(unwritable)
    }

    /// Whether the file keeps its owner, its attributes and its other names. Those names change with it, which is
    /// right only after an edit: a command may have linked it to another file.
    fn stays_the_same_file(&self, job: &Job, old: &Metadata) -> bool {
        let goes_too = |other: &Job| {
            other.before.content == job.before.content && other.after.content == Content::Absent
        };
        let is_edited = || job.after.mode.is_none() && !self.jobs.iter().any(goes_too);
        old.is_file() && old.len() <= LARGEST_FILE as u64 && (old.nlink() == 1 || is_edited())
    }

    fn replacing<T>(&self, job: &Job, path: &Path, work: impl FnOnce(Replacement) -> T) -> T {
        let spool = self.spool(job);
        let replacement = Replacement::new(path, &spool);
        work(if self.syncs_each() { replacement } else { replacement.without_syncing() })
    }

    fn spool(&self, job: &Job) -> PathBuf {
        let attempt = digest(format!("{} {}", self.holder.session, job.name).as_bytes());
        self.workspace.versions.folder().join(format!("spool-{attempt}"))
    }
}

fn not_undoable(error: io::Error) -> String {
    format!("the revert could not have been undone: {error}")
}
