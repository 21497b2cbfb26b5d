//! A sandbox that starts and does not hold is no sandbox.

use serde_json::json;
use sidekeep_host::os::BackEnds;

use super::seatbelt::STAND_IN;
use super::{diagnosis, write_program};
use crate::harness::{Project, Reply, assert_contains, brief, payloads, tool_results};

const UNCONFINED: &str = r#"until [ "$1" = -- ]; do shift; done; shift; exec "$@""#;
const BUBBLEWRAP: &str = "PATH=/usr/local/bin:/usr/bin:/bin exec bwrap";

/// A project with the default policy, whose sandbox is made by this script.
fn confined_by(script: &str) -> Project {
    let project = Project::sandboxed();
    project.unset("permissions.shell");
    let folder = project.scratch().join("bin");
    write_program(&folder.join("bwrap"), script);
    project.set_env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
    if BackEnds::current() == BackEnds::Portable {
        project.set_env(BackEnds::VARIABLE, folder.join("bwrap"));
    }
    project
}

/// From now on the sandbox confines nothing, and notes each use that is not a proof in the file `used`.
fn break_the_sandbox(project: &Project) {
    let note = format!("[[ $* == *sidekeep-proof-* ]] || echo >> {:?}", project.path("used"));
    write_program(&project.scratch().join("bin/bwrap"), &format!("{note}\n{UNCONFINED}"));
}

#[test]
fn with_a_sandbox_that_confines_nothing_commands_ask_and_doctor_says_why() {
    let project = confined_by(UNCONFINED);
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
         forbidden connection, reached a forbidden socket",
    );
}

#[test]
fn whatever_a_service_does_first_it_neither_uses_nor_relies_on_a_sandbox_that_has_not_been_proved() {
    let in_the_background = Reply::call("shell", json!({"command": "touch ran", "background": true}));
    let outside_the_workspace = Reply::call("read", json!({"path": "/etc/passwd"}));
    for first in [in_the_background, outside_the_workspace] {
        let project = confined_by("");
        break_the_sandbox(&project);
        project.model.script([first]);
        let mut rpc = project.rpc();
        let session = rpc.start_turn("Go.");
        rpc.question(&session);
        assert!(!project.exists("ran") && !project.exists("used"));
    }

    let project = confined_by("");
    break_the_sandbox(&project);
    project.model.respond_with(|_| Reply::shell("touch ran"));
    let mut rpc = project.rpc();
    let parent = rpc.create_session();
    let child = rpc.spawn(&parent, brief("Touch a file.", "**"));
    assert_eq!(rpc.closed_node(&child)["status"], "blocked");
    assert!(!project.exists("ran") && !project.exists("used"));
}

#[test]
fn a_command_that_was_allowed_for_an_earlier_services_sandbox_waits_for_the_new_services_proof() {
    for background in [false, true] {
        let project = confined_by(&match BackEnds::current() {
            BackEnds::Linux => format!(r#"{BUBBLEWRAP} "$@""#),
            BackEnds::Portable => format!(r#"exec {:?} "$@""#, BackEnds::sandbox_exec()),
        });
        // A comparison asks about this deletion after the call has been allowed, and before its command starts.
        project.set("sandbox.record", false);
        project.set("permissions.allow", vec!["network:rm *"]);
        project.git(&["init"]);
        project.write(".gitignore", "big\n");
        project.write("big", vec![0; 2 << 20]);
        let call = Reply::call("shell", json!({"command": "rm big", "background": background}));
        project.model.script([call, Reply::text("Done.")]);
        let mut rpc = project.rpc();
        let session = rpc.start_turn("Go.");
        rpc.question(&session);
        assert_eq!(payloads(&rpc.journal(&session), "ToolStarted").len(), 1);
        rpc.close();
        project.kill_service();

        break_the_sandbox(&project);
        let mut rpc = project.rpc();
        rpc.decide(&session, "session");
        rpc.answer(&session);
        assert_contains(tool_results(&rpc.journal(&session))[0].failure(), "failed its trial");
        assert!(project.exists("big") && !project.exists("used"));
    }
}

#[test]
fn a_bubblewrap_that_lacks_one_protection_or_refuses_too_much_fails_the_proof() {
    let only_with_the_network = "[[ $* == *--unshare-net* ]] ||";
    for (condition, change, fault) in [
        ("", "#--unshare-net/--unshare-ipc", ": a command made a forbidden connection."),
        (
            "",
            "#--unshare-ipc/--unshare-net",
            ": with the network, a command could not make an allowed connection.",
        ),
        ("", "#--bind/--ro-bind", ": a command could not write in its folder."),
        ("", r"%\/hidden\/shown/\/shown", ": a command could not read a file that it was shown."),
        (
            only_with_the_network,
            r"%\/shown\/socket/\/hidden\/file",
            ": with the network, a command reached a forbidden socket.",
        ),
        (
            only_with_the_network,
            "#--ro-bind/--bind",
            ": with the network, a command wrote outside its folder",
        ),
    ] {
        let project = confined_by(&format!(r#"{condition} set -- "${{@/{change}}}"; {BUBBLEWRAP} "$@""#));
        assert_contains(&diagnosis(&project), fault);
    }
}

#[test]
fn a_seatbelt_that_lacks_one_protection_or_refuses_too_much_fails_the_proof() {
    let everywhere = r#"(allow network-outbound (remote unix-socket (subpath \"/\")))"#;
    for (change, fault) in [
        (&*format!(r#"rules="$rules{everywhere}""#), ": a command reached a forbidden socket."),
        (
            r#"rules=${rules//"(remote unix-socket"/"(remote none"}"#,
            ": a command could not reach an allowed socket.",
        ),
        (
            &format!(r#"[[ $rules != *mDNSResponder* ]] || rules="$rules{everywhere}""#),
            ": with the network, a command reached a forbidden socket.",
        ),
        ("rules=${rules//SIDEKEEP_MARK/OTHER}", ": a command could not be told from other processes."),
        // The stand-in allows neither a link nor a rename, so these two leave what one would have made.
        ("ln $folder/shown/file $folder/open/link", ": a command wrote outside its folder."),
        ("mkdir $folder/open/moved", ": a command changed a protected file."),
    ] {
        let project = confined_by(&format!(
            r#"rules=$2; shift 2; folder=${{@: -5:1}}; PATH=/usr/bin:/bin; {change}; exec {STAND_IN:?} -p "$rules" "$@""#
        ));
        project.set_env(BackEnds::VARIABLE, project.scratch().join("bin/bwrap"));
        assert_contains(&diagnosis(&project), fault);
    }
}
