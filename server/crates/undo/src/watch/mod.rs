//! The comparing back end: a baseline of the workspace before a call, and a second scan after it.

mod compare;
mod entry;
mod inherited;
mod listing;
mod moves;
mod scan;
mod uncovered;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, params};
use sidekeep_files::location;
use sidekeep_protocol::facts::{Changes, PathChange};
use sidekeep_protocol::{Sequence, SessionId};
use tokio_util::sync::CancellationToken;

use self::scan::Scan;
use crate::store::{Result, rows};
use crate::{Holder, Versions, limits};

/// How often a scan that waits for another looks whether it is still wanted.
const PATIENCE: Duration = Duration::from_millis(50);

impl Versions {
    /// This does nothing if the call has its baseline already, from before a crash. If it is cancelled, it takes none.
    /// It reads nothing at or under the relative paths that are `out_of_reach`.
    pub fn take_baseline(
        &self,
        session: &SessionId,
        call: Sequence,
        root: &Path,
        out_of_reach: &[PathBuf],
        cancel: &CancellationToken,
    ) -> io::Result<()> {
        self.take_baseline_of(limits::NAMES, session, call, root, out_of_reach, cancel)
    }

    pub(crate) fn take_baseline_of(
        &self,
        names: usize,
        session: &SessionId,
        call: Sequence,
        root: &Path,
        out_of_reach: &[PathBuf],
        cancel: &CancellationToken,
    ) -> io::Result<()> {
        if self.baseline(session, call)?.is_some() {
            return Ok(());
        }
        let mut attempts = std::iter::repeat(()).take_while(|()| !cancel.is_cancelled());
        let Some(_alone) = attempts.find_map(|()| self.scanning().try_lock_for(PATIENCE)) else {
            return Ok(());
        };
        self.write(|db| set_baseline(db, session, None, false))?;
        let is_cut =
            self.scan(Scan { versions: self, root, cancel, catches_up: true }, out_of_reach, names)?;
        if !cancel.is_cancelled() {
            self.write(|db| set_baseline(db, session, Some(call), is_cut))?;
        }
        Ok(())
    }

    /// What has changed since the call's baseline, but for the changes that `is_someone_elses`.
    pub fn compare(
        &self,
        holder: &Holder,
        call: Sequence,
        root: &Path,
        out_of_reach: &[PathBuf],
        is_someone_elses: impl Fn(&PathChange) -> bool,
    ) -> Changes {
        let attempt = || {
            let none = || io::Error::other("the workspace was not looked at before the call");
            let was_cut = self.baseline(&holder.session, call)?.ok_or_else(none)?;
            let _alone = self.scanning().lock();
            let scan = Scan { versions: self, root, cancel: &CancellationToken::new(), catches_up: false };
            let is_cut = self.scan(scan, out_of_reach, limits::NAMES)?;
            let found = self.read(|db| compare::differences(db, &holder.session, root))?;
            let mut changes = moves::with_moved_versions(found, root);
            changes.retain(|change| !is_someone_elses(change));
            compare::keep(self.keeper(holder), changes, root, was_cut || is_cut)
        };
        let changes = attempt()
            .unwrap_or_else(|error| Changes { incomplete: Some(error.to_string()), ..Changes::default() });
        Changes { uncertain: true, ..changes }
    }

    /// What the comparison found must be stored first. A baseline that stays is replaced by the session's next.
    pub fn drop_baseline(&self, session: &SessionId, call: Sequence) {
        let dropped = self.update(|db| match find_baseline(db, session, call)? {
            Some(_) => set_baseline(db, session, None, false),
            None => Ok(()),
        });
        if let Err(error) = dropped {
            tracing::warn!("a baseline stays: {error}");
        }
    }

    fn baseline(&self, session: &SessionId, call: Sequence) -> io::Result<Option<bool>> {
        self.read(|db| find_baseline(db, session, call))
    }

    /// Whether a limit cut the listing short.
    fn scan(&self, scan: Scan, out_of_reach: &[PathBuf], names: usize) -> io::Result<bool> {
        location::check_root(scan.root).map_err(io::Error::other)?;
        let mut left_out: Vec<_> = out_of_reach.iter().map(|path| scan.root.join(path)).collect();
        left_out.extend(self.top_folder_in(scan.root));
        let listing = listing::list(scan.root, &left_out, names, scan.cancel);
        let is_cut = listing.is_cut;
        scan.run(listing)?;
        Ok(is_cut)
    }
}

/// The tree goes with the last session that used it.
pub fn forget(db: &Connection, session: &SessionId) -> Result<()> {
    set_baseline(db, session, None, false)?;
    let delete =
        "DELETE FROM tree WHERE NOT EXISTS (SELECT 1 FROM watchers WHERE session != ?) RETURNING digest";
    rows::release_deleted(db, delete, [&session.0])?;
    db.execute("DELETE FROM watchers WHERE session = ?", [&session.0])?;
    Ok(())
}

/// If the call has one, whether its listing was cut short.
fn find_baseline(db: &Connection, session: &SessionId, call: Sequence) -> Result<Option<bool>> {
    let mut select = db.prepare_cached("SELECT is_cut FROM watchers WHERE session = ? AND turn = ?")?;
    Ok(select.query_row([&session.0, &call.to_string()], |row| row.get(0)).optional()?)
}

/// Makes the tree as it is the baseline of `call`, in the place of any other that the session has.
/// The column for the call is named `turn`.
fn set_baseline(db: &Connection, session: &SessionId, call: Option<Sequence>, is_cut: bool) -> Result<()> {
    db.execute(
        "REPLACE INTO watchers VALUES (?, ?, ?)",
        params![session.0, call.map(|call| call.to_string()), is_cut],
    )?;
    rows::release_deleted(db, "DELETE FROM earlier WHERE session = ? RETURNING digest", [&session.0])
}
