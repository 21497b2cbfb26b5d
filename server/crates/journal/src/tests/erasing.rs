use std::fs;

use super::*;
use crate::Receipt;
use crate::log::Afterwards;
use crate::migrate::backup_of;

const SESSIONS: [&str; 3] = ["first", "doomed", "last"];

/// The sessions take turns with rows of all lengths, so that the pages which they share are split and merged.
fn mingle(scratch: &mut Scratch, seed: u64) {
    let mut roll = dice(seed);
    for sequence in 1..=150 {
        for session in SESSIONS {
            let longest = if roll(10) == 0 { 600 } else { 25 };
            let text = format!("{session}-words ").repeat(1 + roll(longest) as usize);
            let events = [custom(session, sequence, "ToolResult", json!(text))];
            let (request, result) = (format!("{} {session} {sequence}", roll(1000)), to_raw(&text));
            let summary = summary(&events[0]);
            let commit = Commit {
                blobs: &[Blob::new(format!("{text} {sequence}"))],
                receipt: Some(Receipt { request: &request, result: &result }),
                ..Commit::new(&summary, &events)
            };
            scratch.journal.commit(&commit).unwrap();
            if roll(40) == 0 {
                scratch.compress(session, sequence / 2);
            }
        }
    }
}

/// Rows that come in no order split pages most. With these, SQLite 3.40 leaves copies despite `secure_delete`.
const SHUFFLED_RECEIPTS: &str = "
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5000)
    INSERT INTO receipts
    SELECT n * n * 7919 % 100003 || ' ' || n, key, replace(hex(zeroblob(1 + n * n % 23)), '00', id || '-words ')
    FROM numbers CROSS JOIN sessions WHERE id = iif(n % 3 = 0, 'doomed', 'last')";

fn holds(scratch: &Scratch, text: &str) -> bool {
    let mut files = fs::read_dir(scratch.folder.path()).unwrap().map(|file| file.unwrap().path());
    files.any(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text))
}

fn delete_and_check(mut scratch: Scratch) {
    let kept = scratch.stored("last").unwrap();
    assert!(holds(&scratch, "doomed-words"));
    scratch.delete("doomed");
    assert!(scratch.journal.eraser().erase().unwrap());
    // The writer must not bring back a page that it has cached.
    for session in ["first", "last"] {
        scratch.append(&answers(session, 151..=151));
    }
    assert!(!holds(&scratch, "doomed-w") && holds(&scratch, "last-words"));
    assert!(scratch.stored("last").unwrap()[..150] == kept);
    let verdict = scratch.journal.connection.query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(verdict, Ok("ok".to_owned()));
}

#[test]
fn no_copy_of_a_deleted_row_stays_in_a_page_that_it_has_left() {
    let mut scratch = Scratch::new();
    mingle(&mut scratch, 1);
    scratch.journal.connection.execute_batch(SHUFFLED_RECEIPTS).unwrap();
    delete_and_check(scratch);
}

#[test]
fn what_an_earlier_release_left_in_free_space_is_erased_too() {
    let mut scratch = Scratch::new();
    mingle(&mut scratch, 2);
    let Scratch { journal, folder } = scratch;
    let path = journal.path().to_owned();
    drop(journal);
    let careless = "PRAGMA application_id = 0; PRAGMA secure_delete = OFF;
        INSERT INTO blobs SELECT digest || 'x', bytes FROM blobs; DELETE FROM blobs WHERE digest LIKE '%x'";
    Connection::open(&path).unwrap().execute_batch(careless).unwrap();
    delete_and_check(Scratch { journal: Journal::open(&path).unwrap(), folder });
}

#[test]
fn a_long_read_puts_the_erasing_off_and_holds_up_no_commit() {
    let mut scratch = Scratch::new();
    SESSIONS.iter().for_each(|session| scratch.append(&answers(session, 1..=3)));
    let reader = Journal::open_for_reading(Some(scratch.journal.path())).unwrap();
    let read = |reader: &Journal| {
        reader.sessions()?;
        scratch.delete("doomed");
        assert!(!scratch.journal.eraser().erase()?);
        scratch.append(&answers("last", 4..=4));
        reader.last_sequence(&"doomed".into())
    };
    assert_eq!(reader.read_consistently(read).unwrap(), Sequence(3));
    assert!(scratch.journal.is_taken(&"doomed".into()).unwrap());
    assert!(scratch.journal.eraser().erase().unwrap());
    assert!(!scratch.journal.is_taken(&"doomed".into()).unwrap());
}

#[test]
fn the_log_is_folded_into_the_database_while_the_writer_lives() {
    let mut scratch = Scratch::new();
    scratch.append(&[custom("a", 1, "ToolResult", json!("x".repeat(5 << 20)))]);
    drop(std::mem::take(&mut scratch.journal.folder));
    assert!(scratch.journal.path().metadata().unwrap().len() > 5 << 20);
}

#[test]
fn an_endless_read_stops_long_changes_and_then_commits_and_all_go_on_once_it_ends() {
    let mut scratch = Scratch::new();
    scratch.journal.most_log_pages = 200;
    let commit = |journal: &mut Journal| {
        let next = journal.last_sequence(&"a".into()).map_or(1, |last| last.0 + 1);
        let events = answers("a", next..=next);
        journal.commit(&Commit::new(&summary(&events[0]), &events))
    };
    commit(&mut scratch.journal).unwrap();
    let reader = Journal::open_for_reading(Some(scratch.journal.path())).unwrap();
    let read = |reader: &Journal| {
        reader.sessions()?;
        while !scratch.journal.is_log_long() {
            commit(&mut scratch.journal)?;
        }
        assert!(matches!(scratch.fork("a", END, "b", &[]), Err(Error::LongRead(_))));
        let taken = (0..1000).take_while(|_| commit(&mut scratch.journal).is_ok()).count();
        assert!((5..100).contains(&taken), "{taken} more commits were taken");
        assert!(matches!(commit(&mut scratch.journal), Err(Error::LongRead(_))));
        assert!(scratch.folder.path().join("journal.db-wal").metadata().unwrap().len() < 220 * 4200);
        reader.last_sequence(&"a".into())
    };
    assert_eq!(reader.read_consistently(read).unwrap(), Sequence(1));

    let last = scratch.journal.last_sequence(&"a".into()).unwrap();
    while scratch.journal.is_log_long() {
        drop(std::mem::take(&mut scratch.journal.folder));
    }
    commit(&mut scratch.journal).unwrap();
    assert_eq!(scratch.stored("a").unwrap().len() as u64, last.0 + 1);
}

#[test]
fn the_log_outlives_the_writer_once_the_database_has_failed_to_reach_the_disk() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=3));
    let log = scratch.journal.log.clone();
    let folded = log.fold_with(&log.connect().unwrap(), Afterwards::Empty, |_| false);
    assert!(matches!(folded, Err(Error::NotSynced)));
    assert!(matches!(scratch.journal.eraser().erase(), Err(Error::NotSynced)));

    let Scratch { journal, folder } = scratch;
    drop(journal);
    assert!(folder.path().join("journal.db-wal").metadata().unwrap().len() > 0);
}

/// Gives the backup too.
fn backed_up() -> (Scratch, Connection) {
    let mut scratch = Scratch::new();
    mingle(&mut scratch, 3);
    let backup = backup_of(scratch.journal.path(), 1);
    scratch.journal.connection.execute("VACUUM INTO ?", [backup.to_str().unwrap()]).unwrap();
    (scratch, Connection::open(backup).unwrap())
}

#[test]
fn a_session_leaves_a_backup_that_cannot_be_written_anew() {
    let (scratch, backup) = backed_up();
    // This stands for a full disk or a crash: a vacuum fails, and a deletion does not.
    let odd_index = "CREATE TABLE odd (x); CREATE INDEX odd_index ON odd (x); PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = 'CREATE INDEX odd_index ON odd (x COLLATE odd)' WHERE name = 'odd_index'";
    backup.execute_batch(odd_index).unwrap();
    delete_and_check(scratch);
}

#[test]
fn a_session_leaves_the_backup_though_its_deletion_could_not_be_listed() {
    let (mut scratch, _) = backed_up();
    scratch.journal.delete(&["doomed".into()], None).unwrap();
    fs::write(scratch.folder.path().join("journal.unerased"), "").unwrap();
    scratch.sweep();
    assert!(scratch.journal.eraser().erase().unwrap());
    assert!(!holds(&scratch, "doomed-w"));
}
