//! The baseline of a turn that the first release left open. That release compared the workspace only at a turn's end,
//! so nothing else tells what the turn's commands have changed.

use std::io;
use std::path::Path;

use rusqlite::OptionalExtension;
use sidekeep_protocol::facts::{Area, CommandChange, Entry, FileDelta, FilesChanged, PathChange};
use sidekeep_protocol::{Digest, Sequence, SessionId, TurnId};
use tokio_util::sync::CancellationToken;

use super::scan::Scan;
use super::{compare, set_baseline};
use crate::{Holder, Versions, limits};

/// One event lists at most this many files.
const FILES: usize = 5000;

impl Versions {
    /// What has changed since that baseline, or `None` if the turn has none. `at` is the session's last event.
    pub fn survey_inherited(
        &self,
        session: &SessionId,
        turn: &TurnId,
        at: Sequence,
        root: &Path,
    ) -> io::Result<Option<FilesChanged>> {
        let select = "SELECT is_cut FROM watchers WHERE session = ? AND turn = ?";
        let baseline: Option<bool> =
            self.read(|db| Ok(db.query_row(select, [&session.0, &turn.0], |row| row.get(0)).optional()?))?;
        let Some(was_cut) = baseline else { return Ok(None) };
        let _alone = self.scanning().lock();
        let scan = Scan { versions: self, root, cancel: &CancellationToken::new(), catches_up: false };
        let is_cut = self.scan(scan, &[], limits::NAMES)?;
        let found = self.read(|db| compare::differences(db, session, root))?;

        // That release kept only the source's files. A large one has no version, and its stamp was made otherwise.
        let is_known = |change: &PathChange| {
            change.area == Area::Source
                && change.before.iter().chain(&change.after).all(|entry| entry.version.is_some())
        };
        let mut changes: Vec<_> = found.into_iter().map(|found| found.change).filter(is_known).collect();
        changes.retain(|change| version(&change.before) != version(&change.after));
        let is_whole = !was_cut && !is_cut && changes.len() <= FILES;
        changes.truncate(FILES);

        let holder = Holder::outside_turns(session);
        let (mut keeper, mut files) = (self.keeper(&holder), Vec::new());
        for PathChange { path, before, after, .. } in changes {
            let mode = before.iter().chain(&after).find_map(|entry| entry.mode);
            let delta = FileDelta { path, before: version(&before), after: version(&after), mode };
            delta
                .before
                .iter()
                .chain(&delta.after)
                .try_for_each(|kept| keeper.keep_stored(kept, Area::Source))?;
            files.push(CommandChange { delta, at });
        }
        keeper.finish()?;
        let incomplete = (!is_whole).then(|| "the workspace is too large to be compared whole".to_owned());
        Ok(Some(FilesChanged { files, incomplete }))
    }

    /// The survey must be in the journal first. What it saw becomes the baseline of the call that still runs, if one does.
    pub fn retire_inherited(&self, session: &SessionId, running_call: Option<Sequence>) -> io::Result<()> {
        self.write(|db| set_baseline(db, session, running_call, false))
    }
}

fn version(entry: &Option<Entry>) -> Option<Digest> {
    entry.as_ref()?.version.clone()
}
