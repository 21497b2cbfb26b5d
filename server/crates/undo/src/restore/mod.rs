//! Carries out an announced revert. Each file itself tells whether it has been restored already.

mod file;
mod sources;

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sidekeep_files::durable;
use sidekeep_host::os::sync_file_system;
use sidekeep_protocol::facts::{Area, FilesRestored, PathChange, Reverted, Unrestored};
use sidekeep_protocol::limits::REVERTED_PATHS;
use sidekeep_protocol::{EventId, SessionId, TurnId};

use self::sources::Sources;
use crate::state::{Content, Hash, SET_ID, State};
use crate::witness::Witness;
use crate::workspace::folders_above;
use crate::{Holder, OpenTurn, Workspace, limits};

const OWNER: u16 = 0o700;

/// One name's way from what it holds to what it is to hold.
struct Job {
    name: Box<str>,
    area: Area,
    before: State,
    after: State,
}

/// An index into `Restorer::jobs`.
type JobPlace = usize;

struct Restorer<'a> {
    workspace: &'a Workspace<'a>,
    holder: Holder,
    /// The jobs are in the order of their names, so a folder comes before what it holds.
    jobs: &'a [Job],
    is_witnessed: bool,
    sources: Sources,
    failures: BTreeMap<JobPlace, String>,
    /// The versions that did not get to a name that wanted them.
    stranded: HashSet<Hash>,
}

impl Workspace<'_> {
    /// Takes each name from `before` to `after`, and keeps what it replaces. It is safe to repeat after a crash.
    pub fn restore(&self, session: &SessionId, revert: &EventId, reverted: &Reverted) -> FilesRestored {
        let witness = reverted.changes.as_ref().map(Witness::of_changes);
        let is_witnessed = witness.is_some_and(|witness| self.versions.has_witness(&[session], witness));
        let jobs = match self.jobs_of(reverted, is_witnessed) {
            Ok(jobs) => jobs,
            Err(reason) => return nothing_restored(reverted, &reason),
        };
        // As an open turn's, what it keeps is not evicted before the session keeps more.
        let turn = OpenTurn { root: session.clone(), id: TurnId(revert.to_string()) };
        let mut restorer = Restorer {
            workspace: self,
            holder: Holder { session: session.clone(), turn: Some(turn) },
            jobs: &jobs,
            is_witnessed,
            sources: Sources::default(),
            failures: BTreeMap::new(),
            stranded: HashSet::new(),
        };
        restorer.run();
        // Room is made only once every file is back, since that could drop a version that is still needed.
        if restorer.failures.is_empty()
            && let Err(error) = self.versions.enforce_quota()
        {
            tracing::warn!("the undo quota is exceeded: {error}");
        }
        let more_failed = restorer.failures.len().saturating_sub(REVERTED_PATHS);
        let failures = restorer.failures.into_iter().take(REVERTED_PATHS);
        let failed = failures
            .map(|(place, reason)| Unrestored { path: jobs[place].name.to_string(), reason })
            .collect();
        FilesRestored { failed, more_failed }
    }

    fn jobs_of(&self, reverted: &Reverted, is_witnessed: bool) -> Result<Vec<Job>, String> {
        let mut jobs = Vec::new();
        let mut add = |name: String, area, [before, mut after]: [State; 2]| {
            if !is_witnessed {
                after.mode = after.mode.map(|mode| mode & !SET_ID);
            }
            jobs.push(Job { name: name.into(), area, before, after });
        };
        match &reverted.changes {
            Some(changes) => {
                self.versions.each_change(changes, |PathChange { path, area, before, after }| {
                    add(path, area, [before, after].map(|entry| State::of_entry(entry.as_ref())));
                })?
            }
            None => reverted
                .files
                .iter()
                .for_each(|file| add(file.path.clone(), Area::Source, State::of_delta(file))),
        }
        jobs.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(jobs)
    }
}

fn nothing_restored(reverted: &Reverted, reason: &str) -> FilesRestored {
    let paths = reverted.files.iter().map(|file| &file.path).chain(&reverted.git);
    let failed = paths.map(|path| Unrestored { path: path.clone(), reason: reason.to_owned() }).collect();
    FilesRestored { failed, more_failed: reverted.more_files }
}

impl Job {
    /// A folder takes a file's name, or the other way round.
    fn changes_kind(&self) -> bool {
        let sides = [self.before.content, self.after.content];
        sides.contains(&Content::Folder) && sides.iter().any(|content| content.is_file())
    }
}

impl Restorer<'_> {
    /// Files come before others go, where they can, so a file that was moved is never without a name.
    fn run(&mut self) {
        let jobs = self.jobs;
        let places = |wanted: &dyn Fn(&Job) -> bool| {
            (0..jobs.len()).filter(|place| wanted(&jobs[*place])).collect::<Vec<_>>()
        };
        let changing_kind: HashSet<_> =
            jobs.iter().filter(|job| job.changes_kind()).map(|job| &*job.name).collect();
        let goes = |job: &Job| job.after.content == Content::Absent;
        let is_in_the_way = |job: &Job| {
            job.changes_kind()
                || (goes(job) && folders_above(&job.name).any(|above| changing_kind.contains(above)))
        };
        let folders = places(&|job| [job.before.content, job.after.content].contains(&Content::Folder));
        let removals = places(&|job| goes(job) && !is_in_the_way(job));
        self.sources = Sources::of(jobs, &removals);

        folders.iter().for_each(|place| _ = self.open_up(&jobs[*place]));
        self.clear(places(&is_in_the_way));
        for place in places(&|job| job.after.content == Content::Folder) {
            self.attempt(place, |restorer, job| restorer.make_folder(job));
        }
        self.put(places(&|job| job.after.content.is_file() && !job.before.content.is_file()));
        self.put(places(&|job| job.after.content.is_file() && job.before.content.is_file()));
        self.clear(removals);
        for place in folders.into_iter().rev() {
            if let Err(cause) = self.set_folders_mode(&jobs[place]) {
                self.failures.entry(place).or_insert(cause);
            }
        }
        if !self.syncs_each()
            && let Err(error) = sync_file_system(self.workspace.root)
        {
            tracing::warn!("cannot sync the reverted files: {error}");
        }
    }

    fn syncs_each(&self) -> bool {
        self.jobs.len() <= limits::SYNCED_ONE_BY_ONE
    }

    /// A job that has failed is not tried further.
    fn attempt<T>(
        &mut self,
        place: JobPlace,
        work: impl FnOnce(&mut Self, &Job) -> Result<T, String>,
    ) -> Option<T> {
        if self.failures.contains_key(&place) {
            return None;
        }
        let job = &self.jobs[place];
        let failure = match work(self, job) {
            Ok(done) => return Some(done),
            Err(failure) => failure,
        };
        self.stranded.extend(job.after.content.hash().filter(|_| job.after.content != job.before.content));
        self.failures.insert(place, failure);
        None
    }

    /// The job's path, if nothing but real folders leads to it.
    fn reach(&self, job: &Job) -> Result<PathBuf, String> {
        let path = self.workspace.locate(&job.name, self.is_witnessed)?;
        self.workspace
            .obstacle_above(&job.name)
            .map_or(Ok(path), |obstacle| Err(self.workspace.in_the_way(obstacle)))
    }

    /// The job's path and its mode, if a folder has that name now.
    fn folder(&self, job: &Job) -> Option<(PathBuf, u16)> {
        let path = self.reach(job).ok()?;
        let found = path.symlink_metadata().ok().filter(fs::Metadata::is_dir)?;
        Some((path, (found.mode() & 0o7777) as u16))
    }

    /// Nothing in a folder can change until its owner may write to it.
    fn open_up(&self, job: &Job) -> io::Result<()> {
        let closed = self.folder(job).filter(|(_, mode)| mode & OWNER != OWNER);
        closed.map_or(Ok(()), |(path, mode)| set_mode(&path, mode | OWNER))
    }

    fn make_folder(&self, job: &Job) -> Result<(), String> {
        let path = self.reach(job)?;
        match DirBuilder::new().mode(job.after.mode.map_or(0o777, |_| OWNER.into())).create(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                self.folder(job).map(drop).ok_or_else(|| self.workspace.in_the_way(&job.name))
            }
            made => made.and_then(|()| self.sync_name(&path)).map_err(unwritable),
        }
    }

    fn remove_folder(&self, job: &Job) -> Result<(), String> {
        let Some((path, _)) = self.folder(job) else { return Ok(()) };
        match fs::remove_dir(&path) {
            // What stays in it has a failure of its own, or is someone else's.
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => match job.changes_kind() {
                true => Err(self.workspace.in_the_way(&job.name)),
                false => Ok(()),
            },
            removed => removed.and_then(|()| self.sync_name(&path)).map_err(unwritable),
        }
    }

    /// A folder that should have gone gets back the mode that it had before it was opened up.
    fn set_folders_mode(&self, job: &Job) -> Result<(), String> {
        let wanted = if job.after.content == Content::Folder { job.after.mode } else { job.before.mode };
        match self.folder(job).zip(wanted) {
            Some(((path, mode), wanted)) if mode != wanted => set_mode(&path, wanted).map_err(unwritable),
            _ => Ok(()),
        }
    }

    fn sync_name(&self, path: &Path) -> io::Result<()> {
        if self.syncs_each() { durable::sync_name(path) } else { Ok(()) }
    }
}

fn set_mode(path: &Path, mode: u16) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode.into()))
}

fn unwritable(error: io::Error) -> String {
    format!("it cannot be written: {error}")
}
