//! The database's own pages are damaged, or the whole file is gone.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use super::{assert_goes_on, diagnosis, edited};
use crate::harness::{Project, assert_contains};

const PAGE: usize = 4096;

/// Overwrites the first page of a table, as a bad sector would. Gives the file as it then is.
fn spoil(project: &Project, table: &str) -> Vec<u8> {
    let page = project.count(&format!("SELECT rootpage FROM sqlite_schema WHERE name = '{table}'"));
    let journal = File::options().write(true).open(project.store().journal()).unwrap();
    journal.write_all_at(&[b'Z'; PAGE], (page as u64 - 1) * PAGE as u64).unwrap();
    fs::read(project.store().journal()).unwrap()
}

#[test]
fn a_bad_page_among_the_events_is_called_damage_and_a_backup_brings_all_back() {
    let project = Project::new();
    let session = edited(&project);
    project.stop_service();
    let (events, journal) = (project.events(&session), project.store().journal());
    let backup = fs::read(&journal).unwrap();
    let spoiled = spoil(&project, "events");

    for command in [&["events", "dump"][..], &["run", "--continue", "More."]] {
        let told = format!("{}: it is damaged", journal.display());
        let refusal = project.run(command).exits_with(1).stderr;
        assert!(refusal.contains(&told) && refusal.contains("`sidekeep doctor`"), "{refusal}");
    }
    project.stop_service();
    assert!(fs::read(&journal).unwrap() == spoiled);

    fs::write(&journal, backup).unwrap();
    assert_eq!(project.events(&session), events);
    assert_goes_on(&project);
}

#[test]
fn doctor_finds_a_bad_page_that_no_read_meets_and_its_advice_saves_the_session() {
    let project = Project::new();
    edited(&project);
    project.stop_service();
    spoil(&project, "spans");
    assert_contains(&project.run(&["run", "--continue", "More."]).exits_with(1).stderr, "it is damaged");

    let (advice, folder) = (diagnosis(&project), project.store().folder().to_owned());
    for step in ["it is damaged", "session export", "server stop", folder.to_str().unwrap(), "session import"]
    {
        assert_contains(&advice, step);
    }
    let exported = project.run(&["session", "export"]).success().stdout;
    project.stop_service();
    fs::rename(folder, project.scratch().join("damaged")).unwrap();
    project.run_with_input(&["session", "import", "-"], exported).success();
    assert_goes_on(&project);
}

#[test]
fn a_missing_database_is_not_taken_for_a_workspace_with_no_sessions() {
    let project = Project::new();
    edited(&project);
    project.kill_service();
    let (journal, mislaid) = (project.store().journal(), project.scratch().join("mislaid"));
    fs::rename(&journal, &mislaid).unwrap();

    for command in [&["session", "list"][..], &["run", "Hello."]] {
        assert_contains(&project.run(command).exits_with(1).stderr, "it is missing, but had");
    }
    // The commits are all in the log, which a new database would have discarded.
    fs::rename(mislaid, journal).unwrap();
    assert_goes_on(&project);
}
