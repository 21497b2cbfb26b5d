//! A key goes to its provider and nowhere else, and each turn has its own client's environment.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::harness::{KEY, KEY_VARIABLE, Project, Reply, assert_contains, kinds, tool_results};

/// Gives the number of files that it read.
#[track_caller]
fn assert_no_key_under(folder: &Path) -> usize {
    let check = |entry: fs::DirEntry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => assert_no_key_under(&entry.path()),
        kind if kind.is_file() => {
            let bytes = fs::read(entry.path()).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains(KEY), "{:?} holds the key", entry.path());
            1
        }
        _ => 0,
    };
    fs::read_dir(folder).unwrap().map(|entry| check(entry.unwrap())).sum()
}

#[test]
fn a_key_reaches_the_provider_but_no_command_and_no_file() {
    let project = Project::new();
    project.set_env("OPENAI_API_KEY", format!("{KEY}-unused"));
    project.set_env("ORDINARY", "plain");
    let latch = project.latch();
    project.model.script([Reply::shell(format!("env; {}", latch.command())), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Show the environment.");
    latch.wait_until_reached();
    assert!(assert_no_key_under(&project.store().spool()) > 0);
    latch.open();
    rpc.answer(&session);

    assert_eq!(project.model.request(1).header("authorization"), Some(&*format!("Bearer {KEY}")));
    let results = tool_results(&rpc.journal(&session));
    assert_contains(results[0].ok(), "ORDINARY=plain");
    assert!(!results[0].output.contains(KEY), "{}", results[0].output);
    project.stop_service();
    assert!(assert_no_key_under(project.store().folder()) > 0);
}

#[test]
fn a_key_that_the_provider_quotes_in_an_error_is_not_recorded() {
    let project = Project::new();
    project.model.script([
        Reply::error(503, &format!("No capacity for {KEY}")).with_header("retry-after", "0"),
        Reply::error(401, &format!("Incorrect API key provided: {KEY}")),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Hi.");

    assert_contains(rpc.wait(&session)["message"].as_str().unwrap(), KEY_VARIABLE);
    assert!(!json!(rpc.received()).to_string().contains(KEY));
    project.stop_service();
    assert!(assert_no_key_under(project.store().folder()) > 0);
}

#[test]
fn a_key_in_a_file_or_a_prompt_is_hidden_from_the_journal_and_the_model() {
    let project = Project::new();
    project.set("permissions.allow", json!(["read:.env"]));
    project.write(".env", format!("KEY={KEY}\nDEBUG=0\n"));
    project.model.script([
        Reply::call("read", json!({"path": ".env"}))
            .and_call("grep", json!({"pattern": "KEY", "path": ".env"}))
            .and_call("shell", json!({"command": "cat .env"}))
            .and_call("edit", json!({"path": ".env", "old": "DEBUG=0", "new": "DEBUG=1"})),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn(&format!("My key is {KEY}. Turn on debugging."));
    rpc.answer(&session);

    assert_eq!(project.read(".env"), format!("KEY={KEY}\nDEBUG=1\n"));
    assert!(!project.model.request(2).body_text().contains(KEY));
    project.stop_service();
    // Undo must keep the edited file as it was, key and all. Nothing else may.
    fs::remove_dir_all(project.store().versions()).unwrap();
    assert!(assert_no_key_under(project.store().folder()) > 0);
}

#[test]
fn a_turn_uses_the_environment_of_the_client_that_prompted() {
    let project = Project::new();
    project.set_env("ONLY_FIRST", "stale");
    let mut first = project.rpc();
    let session = first.create_session();
    project.unset_env("ONLY_FIRST");
    project.set_env(KEY_VARIABLE, "second-key");
    let mut second = project.rpc();
    let show = || [("shell", json!({"command": "echo \"[$ONLY_FIRST]\""}))];

    assert_contains(project.run_tools_in(&mut second, &session, show())[0].ok(), "[]");
    assert_contains(project.run_tools_in(&mut first, &session, show())[0].ok(), "[stale]");
    assert_eq!(project.model.request(2).header("authorization"), Some("Bearer second-key"));
    assert_eq!(project.model.request(3).header("authorization"), Some(&*format!("Bearer {KEY}")));
}

#[test]
fn a_client_without_the_key_is_refused_though_another_has_it() {
    let project = Project::new();
    let mut first = project.rpc();
    let session = first.create_session();
    project.unset_env(KEY_VARIABLE);

    let error = project.rpc().refused("prompt", json!({"sessionId": session, "text": "Hi."}), "KEY_MISSING");
    assert_contains(error["message"].as_str().unwrap(), KEY_VARIABLE);
    assert_eq!(kinds(&first.journal(&session)), ["created"]);
}

#[test]
fn a_key_is_hidden_in_a_slash_command_and_when_it_came_from_a_command() {
    let project = Project::new();
    let fetched = "fetched-by-a-command";
    project.set("providers.other.api", "openai-chat");
    project.set("providers.other.base_url", project.model.base_url());
    project.set("providers.other.api_key_command", json!(["echo", fetched]));
    project.write(".sidekeep/commands/deploy.md", format!("Use {KEY} for $ARGUMENTS"));
    project.model.respond_with(|_| Reply::text("Done."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("setModel", json!({"sessionId": session, "model": "other/m"}));
    rpc.turn(&session, "Hello.");
    assert_eq!(project.model.request(1).header("authorization"), Some(&*format!("Bearer {fetched}")));

    rpc.turn(&session, &format!("/deploy {fetched}"));
    let expected = format!("Use [redacted: {KEY_VARIABLE}] for [redacted: api_key_command]");
    assert_contains(project.model.request(2).last_text(), &expected);
}
