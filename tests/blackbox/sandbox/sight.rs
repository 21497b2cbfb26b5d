//! The file tools see the files that commands see, and ask about the rest.

use std::fs;

use serde_json::{Value, json};

use super::home::{at_home, put};
use super::{assert_refused, run, shell};
use crate::harness::{Project, Reply, ToolResult, assert_contains, brief, reply_done, tool_results};
use crate::transfer::export;

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({ "path": path }))
}

/// Answers the one question that the call raises. Gives the question and the call's result.
fn asked(project: &Project, (tool, arguments): (&str, Value), decision: &str) -> (Value, ToolResult) {
    project.model.script([Reply::call(tool, arguments), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    let question = rpc.decide(&session, decision);
    rpc.answer(&session);
    (question, tool_results(&rpc.journal(&session)).remove(0))
}

#[test]
fn the_tools_and_the_commands_have_one_tmp_and_need_no_question_there() {
    let project = Project::sandboxed();
    project.unset("permissions.shell");
    let theirs = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let script = theirs.path().to_str().unwrap();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let [written, edited, _, log, found, listed, missing] = project.run_tools_in(
        &mut rpc,
        &session,
        [
            ("write", json!({ "path": script, "content": "print('one')\n" })),
            ("edit", json!({ "path": script, "old": "one", "new": "two" })),
            shell(&format!(
                "mkdir /tmp/logs && python3 {script} > /tmp/logs/a.log && ln -s /tmp/logs /tmp/latest"
            )),
            read("/tmp/latest/a.log"),
            ("grep", json!({ "pattern": "^two", "path": "/tmp/logs" })),
            ("glob", json!({ "pattern": "/tmp/logs/*.log" })),
            read("/tmp/logs/none"),
        ],
    );
    assert_contains(written.ok(), "On the machine it is");
    assert_contains(edited.ok(), script);
    assert_eq!(
        [log.ok(), found.ok(), listed.ok()],
        ["1\ttwo\n", "/tmp/logs/a.log:1:two\n", "/tmp/logs/a.log\n"]
    );
    assert_eq!(missing.failure(), "/tmp/logs/none does not exist");
    assert_eq!(fs::read(theirs.path()).unwrap(), b"");
    // Such a file is no part of the work.
    assert!(!project.run(&["diff"]).success().stdout.contains(script));
    assert_contains(&export(&project, &session), "print('one')");
}

#[test]
fn a_command_outside_the_sandbox_is_told_where_the_sessions_tmp_is() {
    let project = Project::sandboxed();
    let path = format!("/tmp/{}.txt", project.scratch().file_name().unwrap().display());
    let [_, outside] = project.run_tools([
        ("write", json!({ "path": path, "content": "written" })),
        ("shell", json!({ "command": format!("cat {path}"), "unsandboxed": true })),
    ]);
    let folder = outside.output.split_once("The session's own is ").unwrap().1.split_once(']').unwrap().0;
    assert_eq!(fs::read_to_string(path.replacen("/tmp", folder, 1)).unwrap(), "written");
}

#[test]
fn a_child_can_write_to_its_tmp_whatever_its_scope() {
    let project = Project::sandboxed();
    let write = Reply::call("write", json!({ "path": "/tmp/note", "content": "noted" }));
    project.model.script_for("Note", [write, Reply::shell("cat /tmp/note"), reply_done("Noted.")]);
    project.model.script([Reply::text("Heard.")]);
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    let child = rpc.spawn(&root, brief("Note", "src/**"));
    rpc.answer(&root);
    assert_eq!(tool_results(&rpc.journal(&child))[1].ok(), "noted");
}

#[test]
fn a_file_that_only_the_machines_tmp_has_is_one_question_away() {
    let (project, theirs) = (Project::sandboxed(), tempfile::NamedTempFile::new_in("/tmp").unwrap());
    fs::write(theirs.path(), "theirs\n").unwrap();
    let path = theirs.path().to_str().unwrap();
    let (question, result) = asked(&project, read(path), "always");
    assert_eq!((&question["rule"], result.ok()), (&json!(format!("read:{path}")), "1\ttheirs\n"));
    assert_eq!(run(&project, &format!("cat {path}")).ok(), "theirs\n");
}

#[test]
fn what_a_command_can_read_the_tools_read_unasked_and_they_see_the_same() {
    let project = at_home();
    ["kept", "changed", "deleted"]
        .iter()
        .for_each(|name| _ = put(&project, &format!(".cargo/registry/{name}"), "real\n"));
    put(&project, ".cargo/config.toml", "[registry]\ntoken = \"weak\"\n");
    put(&project, ".npmrc", "//npm.invalid/:_authToken=weak\n");
    let change = "cd ~/.cargo/registry && echo new | tee added > changed && rm deleted && mkdir ~/.tool && cd ~/.tool && echo new > log";
    let [_, first, second, listed, found, log, settings, secrets] = project.run_tools([
        shell(change),
        ("read", json!({ "path": "/usr/include/stdio.h", "limit": 1 })),
        ("read", json!({ "path": "/usr/include/stdio.h", "offset": 2, "limit": 1 })),
        read("~/.cargo/registry"),
        ("grep", json!({ "pattern": "e", "path": "~/.cargo/registry" })),
        read("~/.tool/log"),
        read("~/.npmrc"),
        ("grep", json!({ "pattern": "weak", "path": project.scratch(), "glob": "*{rc,.toml}" })),
    ]);
    assert!(first.ok().starts_with("1\t") && second.ok().starts_with("2\t"));
    assert_eq!([listed.ok(), log.ok()], ["added\nchanged\nkept\n", "1\tnew\n"]);
    let registry = project.scratch().join("user/.cargo/registry");
    assert_eq!(
        found.ok(),
        format!("{0}/added:1:new\n{0}/changed:1:new\n{0}/kept:1:real\n", registry.display())
    );
    assert_eq!(settings.ok(), "1\t//npm.invalid/:_authToken=\n");
    assert_contains(secrets.ok(), "No matches");
    assert_contains(secrets.ok(), "/user: the sandbox has something else there");
}

#[test]
fn one_answer_opens_another_project_to_the_tools_and_to_commands() {
    let project = at_home();
    put(&project, "code/other/.git/HEAD", "");
    put(&project, "code/other/README", "other\n");
    put(&project, "code/other/src/a", "a\n");
    put(&project, "code/third/b", "b\n");
    assert_eq!(asked(&project, read("~/code/other/src/a"), "once").1.ok(), "1\ta\n");
    assert_refused(&project, &["cat ../other/src/a"]);

    let (question, _) = asked(&project, read("~/code/other/src/a"), "always");
    assert_eq!(question["rule"], format!("read:{}/user/code/other/**", project.scratch().display()));
    let [by_a_tool, by_a_command] =
        project.run_tools([read("../other/README"), shell("cat ../other/README")]);
    assert_eq!([by_a_tool.ok(), by_a_command.ok()], ["1\tother\n", "other\n"]);
    assert_refused(&project, &["touch ../other/new", "cat ../third/b"]);
}

#[test]
fn no_answer_opens_all_of_home_or_a_credential_and_other_processes_are_hidden_too() {
    let project = at_home();
    let startup = put(&project, ".bashrc", "real\n");
    put(&project, ".ssh/config", "real\n");
    put(&project, ".cargo/credentials", "real\n");
    put(&project, ".kube/config", "real\n");
    assert_eq!(asked(&project, read("~/.bashrc"), "deny").0["rule"], format!("read:{}", startup.display()));
    for path in ["~", "~/.ssh/config", "~/.kube/config", "~/.cargo/credentials", "/proc/self/environ"] {
        let (question, result) = asked(&project, read(path), "deny");
        assert_eq!((&question["rule"], &*result.status), (&Value::Null, "denied"), "{path}");
    }
}

#[test]
fn an_empty_file_in_the_sessions_tmp_is_not_taken_for_the_machines() {
    let (project, theirs) = (Project::sandboxed(), tempfile::NamedTempFile::new_in("/tmp").unwrap());
    fs::write(theirs.path(), "theirs\n").unwrap();
    let path = theirs.path().to_str().unwrap();
    let [_, log] = project.run_tools([shell(&format!("true > {path}")), read(path)]);
    assert_contains(log.ok(), "empty");
}
