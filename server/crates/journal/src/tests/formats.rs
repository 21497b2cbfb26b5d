use std::fs;
use std::path::PathBuf;

use super::*;
use crate::migrate::{MIGRATIONS, Migration};
use crate::{FORMAT, format};

const ADD_NOTES: Migration = |change| Ok(change.execute_batch("ALTER TABLE sessions ADD COLUMN notes TEXT")?);
const FILL_NOTES: Migration = |change| Ok(change.execute_batch("UPDATE sessions SET notes = id")?);
const FAIL: Migration = |change| Ok(change.execute_batch("DELETE FROM events; SELECT nonsense")?);

/// A journal with two events, and the path of its backup.
fn closed() -> (TempDir, PathBuf, PathBuf) {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=2));
    let path = scratch.journal.path().to_owned();
    let backup = path.with_file_name(format!("journal-format-{FORMAT}.backup.db"));
    (scratch.folder, path, backup)
}

fn later_build(path: &std::path::Path, more: &[Migration]) -> Result<Connection> {
    format::open_for_writing(path, &[MIGRATIONS, more].concat())
}

fn events_in(path: &std::path::Path) -> usize {
    Journal::open(path).unwrap().events(&all("a")).unwrap().events.len()
}

#[test]
fn a_newer_format_is_refused_untouched_even_with_a_log_left_by_a_crash() {
    let scratch = Scratch::new();
    scratch.tamper("PRAGMA user_version = 99");
    let crashed = tempfile::tempdir().unwrap();
    let names = ["journal.db", "journal.db-wal"];
    for name in names {
        fs::copy(scratch.folder.path().join(name), crashed.path().join(name)).unwrap();
    }
    let contents = || names.map(|name| fs::read(crashed.path().join(name)).unwrap());
    let (before, path) = (contents(), crashed.path().join("journal.db"));

    assert!(matches!(Journal::open(&path), Err(Error::Newer(99))));
    assert!(matches!(Journal::open_for_reading(Some(&path)), Err(Error::Newer(99))));
    assert!(contents() == before);
}

#[test]
fn a_migration_backs_up_first_and_runs_each_step_once() {
    let (_folder, path, backup) = closed();
    fs::write(backup.with_extension("partial"), "left by a crash").unwrap();
    assert!(matches!(format::open_for_reading(&path, FORMAT + 1..=FORMAT + 2), Err(Error::Older(FORMAT))));

    for _ in 0..2 {
        let migrated = later_build(&path, &[ADD_NOTES, FILL_NOTES]).unwrap();
        assert_eq!(
            migrated.query_row("SELECT notes FROM sessions", [], |row| row.get(0)),
            Ok("a".to_owned())
        );
    }
    assert!(matches!(Journal::open(&path), Err(Error::Newer(format)) if format == FORMAT + 2));
    assert_eq!(events_in(&backup), 2, "the earlier build can open the backup");
}

#[test]
fn a_migration_that_fails_changes_nothing() {
    let (_folder, path, _) = closed();
    assert!(later_build(&path, &[ADD_NOTES, FAIL]).is_err());
    assert_eq!(events_in(&path), 2);
    later_build(&path, &[ADD_NOTES]).unwrap();
}

#[test]
fn without_a_backup_there_is_no_migration() {
    let (_folder, path, backup) = closed();
    fs::create_dir(&backup).unwrap();
    assert!(matches!(later_build(&path, &[ADD_NOTES]), Err(Error::NoBackup { path, .. }) if path == backup));
    assert_eq!(events_in(&path), 2);
    assert!(!backup.with_extension("partial").exists());
}

#[test]
fn a_new_journal_gets_every_migration_and_no_backup() {
    let folder = tempfile::tempdir().unwrap();
    let created = later_build(&folder.path().join("journal.db"), &[ADD_NOTES]).unwrap();
    created.execute("UPDATE sessions SET notes = ''", []).unwrap();
    drop(created);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
