//! `session export`, `import` and `relink`.

mod relink;
pub mod trees;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use sidekeep_protocol::SessionId;

use crate::harness::{KEY, Project, Reply, Running, assert_contains, kinds, tool_results};

const BINARY: &[u8] = b"\0\xff\xfe";

/// A turn that overwrites `a.txt` and `b.bin`, under instructions.
fn worked(project: &Project) -> String {
    project.write("AGENTS.md", "Be brief.\n");
    project.write("a.txt", "old é\r\n");
    project.write("b.bin", BINARY);
    project.write("untouched.txt", "private\n");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let calls = [
        ("edit", json!({"path": "a.txt", "old": "old", "new": "new"})),
        ("shell", json!({"command": "printf text > b.bin"})),
    ];
    for result in project.run_tools_in(&mut rpc, &session, calls) {
        result.ok();
    }
    session
}

pub fn export(project: &Project, session: &str) -> String {
    project.run(&["session", "export", "--session", session]).success().stdout
}

pub fn import(project: &Project, exported: &str) -> String {
    project.run_with_input(&["session", "import", "-"], exported).success().stdout.trim_end().to_owned()
}

fn session_ids(project: &Project) -> Vec<String> {
    let list = project.run(&["session", "list", "--all", "--json"]).success().json();
    let id = |session: &Value| session["sessionId"].as_str().unwrap().to_owned();
    list["sessions"].as_array().unwrap().iter().map(id).collect()
}

#[test]
fn on_another_machine_and_path_a_session_has_its_events_its_requests_and_its_undo() {
    let here = Project::new();
    let session = worked(&here);
    let (exported, events) = (export(&here, &session), here.events(&session));
    for private in [KEY, here.home.to_str().unwrap(), "private"] {
        assert!(!exported.contains(private), "{private}");
    }

    let there = Project::with_folders("other home", "café/project");
    there.write("AGENTS.md", "Be brief.\n");
    there.write("a.txt", "new é\r\n");
    there.write("b.bin", "text");
    assert_eq!(import(&there, &exported), session);
    assert_eq!(there.events(&session), events);
    assert_eq!(export(&there, &session), exported);

    let mut rpc = there.rpc();
    let context = rpc.call("context", json!({"sessionId": session}));
    assert_eq!(context["exact"], true);
    there.model.script([Reply::text("Going on.")]);
    assert_eq!(rpc.turn(&session, "Go on.")["text"], "Going on.");
    let request = there.model.request(1);
    let told = request.texts("user");
    assert_eq!([told[0], told[2]], ["Use the tools.", "Go on."]);
    assert_contains(told[1], there.workspace.to_str().unwrap());

    rpc.call("revert", json!({"sessionId": session, "toSequence": 1, "includeCommands": true}));
    assert_eq!(there.read("a.txt"), "old é\r\n");
    assert_eq!(fs::read(there.path("b.bin")).unwrap(), BINARY);
}

#[test]
fn a_file_is_relative_to_the_current_folder_private_and_never_overwritten() {
    let project = Project::new();
    project.git(&["init", "-q"]);
    let session = worked(&project);
    project.stop_service();
    project.write("sub/keep", "");
    let in_sub = |arguments: &[&str]| {
        Running::start(project.command(arguments).current_dir(project.path("sub"))).finish()
    };

    assert_contains(&in_sub(&["session", "export", "-o", "my export"]).success().stdout, &session);
    assert_eq!(project.service_pid(), None);
    assert_eq!(project.path("sub/my export").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_contains(&in_sub(&["session", "export", "-o", "keep"]).exits_with(1).stderr, "exists already");
    assert_contains(&in_sub(&["session", "export", "-o", "no/such"]).exits_with(1).stderr, "cannot write in");
    assert_eq!((project.read("sub/keep").len(), fs::read_dir(project.path("sub")).unwrap().count()), (0, 2));

    let copy = in_sub(&["session", "import", "my export", "--json"]).success().json()["sessionId"].take();
    let copy = copy.as_str().unwrap();
    assert_eq!(session_ids(&project), [copy, &session]);
    let ids = |session| project.events(session).iter().map(|e| e["event_id"].clone()).collect::<Vec<_>>();
    assert_eq!(ids(copy), ids(&session));
}

#[test]
fn a_pipe_can_be_named_as_the_file_and_a_bom_and_crlf_change_nothing() {
    let (here, there) = (Project::new(), Project::new());
    let session = worked(&here);
    let saved = format!("\u{feff}{}\r\n", export(&here, &session).replace('\n', "\r\n"));
    there.run_with_input(&["session", "import", "/dev/stdin"], saved).success();
    assert_eq!(there.events(&session), here.events(&session));
}

#[test]
fn types_and_fields_from_a_later_release_survive_an_import_and_the_next_export() {
    let (here, there) = (Project::new(), Project::new());
    let session = worked(&here);
    let later = export(&here, &session)
        .replacen(r#""event_type":"ToolStarted""#, r#""event_type":"LaterType""#, 1)
        .replace(r#""state":"created""#, r#""state":"created","later":[1.50]"#);
    assert!(later.contains("LaterType") && later.contains("1.50"));
    import(&there, &later);
    assert_eq!(export(&there, &session), later);
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_leaves_nothing() {
    let (here, there) = (Project::new(), Project::new());
    let session = worked(&here);
    let exported = export(&here, &session);
    let last = exported.lines().count();
    let faults = [
        (
            exported[..exported.rfind(r#"{"end""#).unwrap()].to_owned(),
            format!("line {last}: the closing line"),
        ),
        (exported.replace("Be brief.", "Be rude."), "its content has the digest".to_owned()),
        (exported.replace(&session, "../escape"), r#"line 1: "../escape" is no session id"#.to_owned()),
        (exported.replace(r#""version":2"#, r#""version":9"#), "upgrade Sidekeep".to_owned()),
        (here.run(&["events", "dump"]).stdout, "line 1: this is not a file that".to_owned()),
        (String::new(), "the file is empty".to_owned()),
    ];
    for (text, expected) in faults {
        let refused = there.run_with_input(&["session", "import", "-"], text).exits_with(1);
        assert_contains(&refused.stderr, "cannot import stdin: line ");
        assert_contains(&refused.stderr, &expected);
    }
    assert_contains(
        &there.run(&["session", "import", "missing"]).exits_with(2).stderr,
        "cannot read missing",
    );
    assert_eq!(session_ids(&there), [""; 0]);
    let versions = sidekeep_undo::Versions::new(there.store().versions());
    assert_eq!(versions.source_digests(&SessionId(session)).unwrap(), []);
}

#[test]
fn the_protocol_wants_absolute_paths_and_a_regular_file() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.refused("exportSession", json!({"sessionId": session, "path": "a"}), "INVALID_PARAMS");
    rpc.refused(
        "exportSession",
        json!({"sessionId": "none", "path": project.path("a")}),
        "SESSION_NOT_FOUND",
    );
    rpc.refused("importSession", json!({"path": "a"}), "INVALID_PARAMS");
    rpc.refused("importSession", json!({"path": project.workspace}), "IMPORT_INVALID");
    assert!(!project.exists("a"));
}

#[test]
fn a_session_exported_at_work_arrives_at_rest_and_without_what_it_was_allowed() {
    let (here, there) = (Project::new(), Project::new());
    [&here, &there].iter().for_each(|project| project.set("permissions.shell", "ask"));
    here.model.script([Reply::shell("touch allowed"), Reply::shell("touch asked")]);
    let mut rpc = here.rpc();
    let session = rpc.start_turn("Touch.");
    rpc.decide(&session, "always");
    rpc.question(&session);

    import(&there, &export(&here, &session));
    let mut rpc = there.rpc();
    let events = rpc.journal(&session);
    assert!(kinds(&events).contains(&"imported"));
    assert_eq!(tool_results(&events)[1].status, "not_started");
    assert_eq!((&rpc.state(&session)["status"], there.model.request_count()), (&json!("idle"), 0));

    there.model.script([Reply::shell("touch allowed")]);
    assert_eq!(rpc.turn(&session, "Again.")["outcome"], "waiting");
    assert!(!there.exists("allowed") && !there.exists("asked"));
}

#[test]
fn a_forks_export_holds_nothing_that_its_original_did_later() {
    let project = Project::new();
    let session = worked(&project);
    let exported = export(&project, &project.rpc().fork(&session, 1));
    assert!(!exported.contains("Be brief.") && !exported.contains("old é"), "{exported}");
}
