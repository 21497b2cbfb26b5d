//! What differs between systems, and the proof that keeps a mistake there harmless.

mod proof;
mod seatbelt;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use crate::harness::{Project, Reply, assert_contains};

/// All that `doctor` prints. Its provider lists the model.
fn diagnosis(project: &Project) -> String {
    project.model.intercept(|_| Some(Reply::http(200, json!({"data": [{"id": "scripted"}]}).to_string())));
    let report = project.run(&["doctor", "--json"]).success().json();
    let line = |found: &serde_json::Value| {
        ["check", "status", "message", "remedy"]
            .map(|field| found[field].as_str().unwrap_or_default())
            .join(" ")
    };
    report["checks"].as_array().unwrap().iter().map(|found| line(found) + "\n").collect()
}

fn write_program(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/bash\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn doctor_knows_both_versions_of_wsl() {
    let project = Project::new();
    assert!(!diagnosis(&project).contains("WSL"));
    let release = project.scratch().join("release");
    let mounts =
        ["--dev-bind", "/", "/", "--ro-bind", release.to_str().unwrap(), "/proc/sys/kernel/osrelease"];
    project.launch_with(["bwrap"].into_iter().chain(mounts).chain([env!("CARGO_BIN_EXE_sidekeep")]));

    fs::write(&release, "4.4.0-19041-Microsoft\n").unwrap();
    assert_contains(&diagnosis(&project), "system warning WSL 1 has no Linux kernel");
    fs::write(&release, "6.6.87.2-microsoft-standard-WSL2\n").unwrap();
    let found = diagnosis(&project);
    assert_contains(&found, "system ok Linux under WSL 2");
    assert_contains(&found, "logout warning Windows may stop WSL");
    assert!(!found.contains("Windows drive"), "{found}");
}

#[test]
fn a_denied_path_or_program_in_another_case_is_not_let_through() {
    let project = Project::new();
    project.set("permissions.deny", vec!["read:private/**", "write:*.LOCK", "rm -rf *"]);
    project.write("Private/plan.txt", "the hidden plan\n");
    project.model.script([
        Reply::call("read", json!({"path": "Private/plan.txt"})),
        Reply::call("grep", json!({"pattern": "hidden"})),
        Reply::shell("cat PRIVATE/plan.txt Private/plan.txt"),
        Reply::call("write", json!({"path": "a.lock", "content": "a"})),
        Reply::shell("RM -rf Private"),
        Reply::text("Done."),
    ]);
    project.run(&["run", "--yes", "Go."]);
    let request = project.model.request(6);
    assert_contains(request.last_text(), "forbids this");
    let told = request.body_text();
    assert_eq!(told.matches("this could be what the user's rule").count(), 3, "{told}");
    assert!(!told.contains("the hidden plan") && !project.exists("a.lock"));
}
