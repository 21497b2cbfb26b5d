//! Finds what changed while a turn's commands ran: a baseline before the first, a survey at the turn's end.

mod entry;
mod listing;
mod scan;
mod survey;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, params};
use sidekeep_files::location;
use sidekeep_protocol::{SessionId, TurnId};
pub use survey::Survey;
use tokio_util::sync::CancellationToken;

use self::scan::Scan;
use crate::store::{Result, rows};
use crate::{Versions, limits};

/// How often a scan that waits for another looks whether it is still wanted.
const PATIENCE: Duration = Duration::from_millis(50);

impl Versions {
    /// It is called before every command, and does nothing if the turn has its baseline already, also from
    /// before a crash. If it is cancelled, it takes none.
    pub fn take_baseline(
        &self,
        session: &SessionId,
        turn: &TurnId,
        root: &Path,
        cancel: &CancellationToken,
    ) -> io::Result<()> {
        self.take_baseline_of(limits::NAMES, session, turn, root, cancel)
    }

    pub(crate) fn take_baseline_of(
        &self,
        names: usize,
        session: &SessionId,
        turn: &TurnId,
        root: &Path,
        cancel: &CancellationToken,
    ) -> io::Result<()> {
        if self.baseline(session, turn)?.is_some() {
            return Ok(());
        }
        let mut attempts = std::iter::repeat(()).take_while(|()| !cancel.is_cancelled());
        let Some(_alone) = attempts.find_map(|()| self.scanning().try_lock_for(PATIENCE)) else {
            return Ok(());
        };
        self.write(|db| set_baseline(db, session, None, false))?;
        let is_cut = self.scan(Scan { versions: self, root, cancel, catches_up: true }, names)?;
        if !cancel.is_cancelled() {
            self.write(|db| set_baseline(db, session, Some(turn), is_cut))?;
        }
        self.enforce_quota().map(drop)
    }

    /// Each file's way from the baseline to now. Those in `also` are given even if they are unchanged, where
    /// both ends are known.
    pub fn survey(&self, session: &SessionId, turn: &TurnId, root: &Path, also: &BTreeSet<String>) -> Survey {
        let attempt = || {
            let none = || io::Error::other("no baseline was taken before the commands");
            let was_cut = self.baseline(session, turn)?.ok_or_else(none)?;
            let _alone = self.scanning().lock();
            let scan = Scan { versions: self, root, cancel: &CancellationToken::new(), catches_up: false };
            let is_cut = self.scan(scan, limits::NAMES)?;
            self.write(|db| survey::compare(db, session, also, was_cut || is_cut))
        };
        attempt().unwrap_or_else(|error| Survey { files: Vec::new(), incomplete: Some(error.to_string()) })
    }

    /// The survey must be in the journal first. A baseline that stays is replaced by the session's next.
    pub fn drop_baseline(&self, session: &SessionId, turn: &TurnId) {
        let dropped = self.update(|db| match find_baseline(db, session, turn)? {
            Some(_) => set_baseline(db, session, None, false),
            None => Ok(()),
        });
        if let Err(error) = dropped.and_then(|()| self.enforce_quota()) {
            tracing::warn!("a baseline stays: {error}");
        }
    }

    fn baseline(&self, session: &SessionId, turn: &TurnId) -> io::Result<Option<bool>> {
        self.read(|db| find_baseline(db, session, turn))
    }

    /// Whether a limit cut the listing short.
    fn scan(&self, scan: Scan, names: usize) -> io::Result<bool> {
        location::check_root(scan.root).map_err(io::Error::other)?;
        let listing = listing::list(scan.root, self.top_folder_in(scan.root).as_deref(), names, scan.cancel);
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
    rows::release_deleted(db, delete, session)?;
    db.execute("DELETE FROM watchers WHERE session = ?", [&session.0])?;
    Ok(())
}

/// If the turn has one, whether its listing was cut short.
fn find_baseline(db: &Connection, session: &SessionId, turn: &TurnId) -> Result<Option<bool>> {
    let mut select = db.prepare_cached("SELECT is_cut FROM watchers WHERE session = ? AND turn = ?")?;
    Ok(select.query_row([&session.0, &turn.0], |row| row.get(0)).optional()?)
}

/// Makes the tree as it is the baseline of `turn`, in the place of any other that the session has.
fn set_baseline(db: &Connection, session: &SessionId, turn: Option<&TurnId>, is_cut: bool) -> Result<()> {
    db.execute(
        "REPLACE INTO watchers VALUES (?, ?, ?)",
        params![session.0, turn.map(|turn| &turn.0), is_cut],
    )?;
    rows::release_deleted(db, "DELETE FROM earlier WHERE session = ? RETURNING digest", session)
}
