//! The workspace's disk is full.

use std::fs;

use serde_json::json;

use super::disk::Disk;
use super::edited;
use crate::harness::{Project, assert_contains};

const NO_SPACE: &str = "No space left on device (os error 28)";

fn names(disk: &Disk) -> Vec<String> {
    let entries = fs::read_dir(disk.path("")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_write_that_does_not_fit_leaves_the_old_file_whole_and_nothing_beside_it() {
    let project = Project::new();
    let disk = Disk::mount(&project, &project.workspace);
    fs::write(disk.path("plain"), "old").unwrap();
    // This one is overwritten in place, and its first page does fit.
    fs::write(disk.path("linked"), "old").unwrap();
    fs::hard_link(disk.path("linked"), disk.path("other")).unwrap();
    let (paths, content) = (["plain", "linked", "new"], "x".repeat(100_000));
    let writes = || paths.map(|path| ("write", json!({"path": path, "content": content})));
    disk.fill();

    for (path, result) in paths.iter().zip(project.run_tools(writes())) {
        assert_eq!(result.failure(), format!("cannot write {path}: {NO_SPACE}"));
    }
    assert_eq!(names(&disk), ["filler", "linked", "other", "plain"]);
    assert_eq!(["plain", "linked"].map(|name| fs::read_to_string(disk.path(name)).unwrap()), ["old"; 2]);

    disk.make_room();
    project.run_tools(writes());
    assert!(paths.iter().all(|path| fs::read_to_string(disk.path(path)).unwrap() == content));
}

#[test]
fn a_revert_or_an_export_that_does_not_fit_says_so_and_works_once_there_is_room() {
    let project = Project::new();
    let disk = Disk::mount(&project, &project.workspace);
    edited(&project);
    let events = project.run(&["events", "dump"]).success().json_lines();
    let prompt = events.iter().rfind(|event| event["event_type"] == "UserInput").unwrap();
    let revert = ["revert", "--to", &(prompt["sequence"].as_u64().unwrap() - 1).to_string()];
    let export = ["session", "export", "--output", "saved.jsonl"];
    disk.fill();

    assert_contains(
        &project.run(&revert).exits_with(1).stdout,
        &format!("a.txt: it cannot be written: {NO_SPACE}"),
    );
    let refusal = format!("error: cannot export to {}: {NO_SPACE}\n", project.path("saved.jsonl").display());
    assert_eq!(project.run(&export).exits_with(1).stderr, refusal);
    assert_eq!(names(&disk), ["a.txt", "filler"]);
    assert_eq!(fs::read_to_string(disk.path("a.txt")).unwrap(), "new\n");

    disk.make_room();
    project.run(&revert).success();
    project.run(&export).success();
    assert_eq!(fs::read_to_string(disk.path("a.txt")).unwrap(), "old\n");
}
