//! What the machine can do to Sidekeep. Each fault is real, is told clearly, and costs no data.

mod clock;
mod damage;
mod deletion;
pub mod disk;
mod little_room;
mod state_folder;
mod upgrade;
mod workspace_disk;

use serde_json::json;

use crate::harness::{Project, Reply};

/// A session whose one turn has changed `a.txt` from "old" to "new". Gives its id.
fn edited(project: &Project) -> String {
    let read = Reply::call("read", json!({"path": "a.txt"}));
    let edit = Reply::call("edit", json!({"path": "a.txt", "old": "old", "new": "new"}));
    project.model.script([
        Reply::shell("echo old > a.txt"),
        Reply::text("Made."),
        read,
        edit,
        Reply::text("Edited."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Make it.");
    rpc.answer(&session);
    rpc.prompt(&session, "Edit it.");
    rpc.answer(&session);
    rpc.close().success();
    session
}

/// The latest session takes another turn, in which the model still sees the earlier ones.
#[track_caller]
fn assert_goes_on(project: &Project) {
    project.model.script([Reply::text("Again.")]);
    assert_eq!(project.run(&["run", "--continue", "More."]).success().stdout, "Again.\n");
    assert_eq!(project.model.request(project.model.request_count()).texts("user")[0], "Make it.");
}

/// What `doctor` says of the journal, with its remedies.
fn diagnosis(project: &Project) -> String {
    // It asks the provider for its models.
    project.model.script([Reply::http(200, r#"{"data": [{"id": "scripted"}]}"#)]);
    let report = project.run(&["doctor", "--json"]).exits_with(1).json();
    let findings = report["checks"].as_array().unwrap().iter().filter(|found| found["check"] == "journal");
    findings.map(|found| format!("{} {}\n", found["message"], found["remedy"])).collect()
}
