//! A sandbox that starts and does not hold is no sandbox.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use sidekeep_host::os::BackEnds;

use super::diagnosis;
use crate::harness::{Project, Reply, assert_contains, payloads};

/// A project with the default policy, whose sandbox is made by this script.
fn confined_by(script: &str) -> Project {
    let project = Project::sandboxed();
    project.unset("permissions.shell");
    let folder = project.scratch().join("bin");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("bwrap"), format!("#!/bin/bash\n{script}\n")).unwrap();
    fs::set_permissions(folder.join("bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    project.set_env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
    if BackEnds::current() == BackEnds::Portable {
        project.set_env(BackEnds::VARIABLE, folder.join("bwrap"));
    }
    project
}

#[test]
fn with_a_sandbox_that_confines_nothing_commands_ask_and_doctor_says_why() {
    let project = confined_by(r#"until [ "$1" = -- ]; do shift; done; shift; exec "$@""#);
    project.model.script([Reply::shell("touch a"), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    rpc.question(&session);
    let events = rpc.journal(&session);
    assert_eq!(payloads(&events, "ApprovalRequested")[0]["access"]["confinement"], "unavailable");
    assert!(!project.exists("a"));

    assert_contains(
        &diagnosis(&project),
        "failed its trial: a command wrote outside its folder, changed a protected file, read a hidden file, made a \
         forbidden connection.",
    );
}

#[test]
fn a_bubblewrap_that_lacks_one_protection_or_refuses_too_much_fails_the_proof() {
    let real = "PATH=/usr/local/bin:/usr/bin:/bin exec bwrap";
    for (change, fault) in [
        ("--unshare-net/--unshare-ipc", "a command made a forbidden connection."),
        ("--unshare-ipc/--unshare-net", "a command could not make an allowed connection."),
        ("--bind/--ro-bind", "a command could not write in its folder."),
    ] {
        let project = confined_by(&format!(r#"{real} "${{@/#{change}}}""#));
        assert_contains(&diagnosis(&project), fault);
    }
}
