//! `session`, `compact`, `pin` and `unpin`.

use insta::assert_snapshot;
use serde_json::json;

use super::typed;
use crate::harness::{Project, Reply, assert_contains, payloads};
use crate::terminal::{Terminal, session_ids};

fn project_with(prompts: &[&str]) -> Project {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok."));
    prompts.iter().for_each(|prompt| drop(project.run(&["run", prompt]).success()));
    project
}

#[test]
fn sessions_are_renamed_archived_and_brought_back() {
    let project = project_with(&["The older", "The newer"]);
    let older = session_ids(&project).remove(1);
    project.run(&["session", "rename", &older, "Parser port"]).success();
    assert_snapshot!(
        typed(
            &project,
            &[
                "sidekeep session rename 'Release notes'",
                "sidekeep session rename ' '",
                "sidekeep session archive | tee ../advice",
                "sidekeep session list",
                "sidekeep session list --all",
                "sidekeep session archive",
                "sidekeep state",
                "eval \"$(sed -n 's/To bring it back: //p' ../advice)\"",
            ]
        )
        .replace(&older, &"#".repeat(older.len()))
    );
    assert_eq!(
        project.run(&["state", "--json", "--session", &older]).success().json()["state"]["title"],
        "Parser port"
    );
}

#[test]
fn delete_asks_on_a_terminal_unless_told_not_to_and_never_in_a_script() {
    let project = project_with(&["One", "Two", "Three"]);
    let terminal = Terminal::run(&project, "sidekeep session delete; echo kept$?");
    terminal.wait_for("[y/N]");
    terminal.enter("");
    terminal.wait_for("kept130");
    assert_eq!(session_ids(&project).len(), 3);
    terminal.enter("clear; sidekeep session delete; echo gone$?");
    terminal.wait_until_gone("kept130");
    terminal.wait_for("[y/N]");
    terminal.enter("y");
    terminal.wait_for("gone0");
    terminal.enter("sidekeep session delete --yes");
    terminal.wait_for("(\"Two\").");
    let last = session_ids(&project).remove(0);
    assert_contains(&project.run(&["session", "delete", &last]).success().stdout, "(\"One\")");
    assert_eq!(session_ids(&project), [""; 0]);
    project.run(&["session", "delete", "--session", &last]).exits_with(2);
}

#[test]
fn pins_are_listed_by_number_and_reach_the_model() {
    let project = project_with(&["Go"]);
    assert_snapshot!(typed(
        &project,
        &[
            "sidekeep pin",
            "sidekeep pin Use tabs",
            "sidekeep pin $'Never push.\\nNot even tags.'",
            "sidekeep unpin 3",
            "sidekeep unpin 1",
        ]
    ));
    project.run(&["run", "--continue", "More"]).success();
    let system = project.model.request(2).texts("system").concat();
    assert!(system.contains("Never push.") && !system.contains("Use tabs"), "{system}");
    assert_eq!(
        project.run(&["unpin", "Never push.\nNot even tags.", "--json"]).success().json(),
        json!({"pins": []})
    );
}

#[test]
fn compact_says_what_it_did_or_that_there_was_nothing_to_do() {
    let project = Project::new();
    let session = project.rpc().create_session();
    assert_contains(&project.run(&["compact"]).success().stderr, "nothing to leave out");
    project.model.respond_with(|_| Reply::text("word ".repeat(400)));
    (0..6).for_each(|_| drop(project.run(&["run", "--continue", "Talk"]).success()));
    assert_snapshot!(typed(&project, &["sidekeep compact", "sidekeep events query --type Compacted"]));
    assert_eq!(payloads(&project.events(&session), "Compacted").len(), 2);
}
