//! The inbox, from the sessions' summaries. No session has to be loaded for it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sidekeep_host::repository::Repository;
use sidekeep_journal::Journal;
use sidekeep_protocol::methods::{Inbox, Project};
use sidekeep_protocol::{Halt, HaltKind, Refusal, SessionId, SessionSummary, Status, limits};
use sidekeep_view::inbox::{self, Standing};

use super::Reader;
use crate::desk;

/// For each root with changes, how many files were to review. Counting reads a whole ledger, so it is done again
/// only when the revision differs.
#[derive(Clone, Default)]
pub struct ReviewCounts(BTreeMap<SessionId, (Revision, Option<usize>)>);

#[derive(Clone, PartialEq)]
struct Revision {
    /// It grows whenever a session of the tree changes files, or a person reviews some.
    changes: u64,
    is_at_work: bool,
    git: [Option<SystemTime>; 2],
}

impl ReviewCounts {
    pub fn changed_since(&self, before: &Self) -> Vec<SessionId> {
        let is_same =
            |id: &SessionId, revision: &Revision| before.0.get(id).is_some_and(|(then, _)| then == revision);
        self.0.iter().filter(|(id, (revision, _))| !is_same(id, revision)).map(|(id, _)| id.clone()).collect()
    }
}

/// When git last moved its head, and when it last wrote its index. Either may have settled or replaced changes.
pub fn git_activity(root: &Path) -> [Option<SystemTime>; 2] {
    git_files(root).map(|file| file.metadata().and_then(|found| found.modified()).ok())
}

/// The files whose times tell of that activity.
pub fn git_files(root: &Path) -> [PathBuf; 2] {
    let git = Repository::at(root).map_or_else(|| root.join(".git"), |repository| repository.git);
    ["logs/HEAD", "index"].map(|name| git.join(name))
}

impl Reader {
    pub fn inbox(&self, root: &Path, counts: &mut ReviewCounts) -> Result<Inbox, Refusal> {
        let (sessions, git) = (self.read(Journal::sessions)?, git_activity(root));
        let mut changes = BTreeMap::<SessionId, u64>::new();
        for session in &sessions {
            if let Some(changed_at) = session.changed_at {
                *changes.entry(session.root().clone()).or_default() += changed_at.0;
            }
        }
        let mut earlier = std::mem::take(&mut counts.0);
        let (mut entries, mut running, mut counted) = (Vec::new(), 0, 0);
        for mut session in sessions.into_iter().filter(|session| session.node.is_none() && !session.archived)
        {
            self.halt_if_abandoned(&mut session);
            let id = &session.session_id;
            let is_at_work = matches!(session.status, Status::Running | Status::Waiting);
            let mut unreviewed_files = None;
            if let Some(&changes) = changes.get(id) {
                let is_recent = counted < limits::INBOX_REVIEWS;
                let revision =
                    Revision { changes, is_at_work, git: git.map(|time| time.filter(|_| is_recent)) };
                unreviewed_files =
                    earlier.remove(id).filter(|(then, _)| *then == revision).and_then(|(_, count)| count);
                if is_recent && !is_at_work {
                    counted += 1;
                    // A session whose events are damaged must not hide the others.
                    let count = || Some(self.ledger(id).ok()?.count_unreviewed(&self.workspace(root)));
                    unreviewed_files = unreviewed_files.or_else(count);
                }
                counts.0.insert(id.clone(), (revision, unreviewed_files));
            }
            let updated_at = UNIX_EPOCH + Duration::from_millis(session.updated_at.0.max(0).cast_unsigned());
            let seen =
                self.store.as_ref().filter(|_| session.halt.is_some()).map(|store| desk::seen(store, id));
            let standing = Standing {
                seen: seen.unwrap_or_default(),
                unreviewed_files: unreviewed_files.unwrap_or(0),
                is_committed: git[0].is_some_and(|moved| moved > updated_at),
            };
            running += usize::from(session.status == Status::Running);
            entries.extend(inbox::entry(&session, &standing));
        }
        let name = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned();
        Ok(inbox::list(Project { name, path: root.to_string_lossy().into_owned() }, entries, running))
    }

    /// A turn that no service works on has stopped, though no event says so.
    fn halt_if_abandoned(&self, session: &mut SessionSummary) {
        let status = session.status;
        self.mark_if_abandoned(&mut session.status, &mut session.detail);
        if session.status != status {
            session.halt = Some(Halt { kind: HaltKind::Stopped, sequence: session.sequence });
        }
    }
}
