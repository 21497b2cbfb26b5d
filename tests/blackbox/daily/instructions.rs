//! Instruction files at every level, and slash commands.

use serde_json::json;

use crate::harness::{KEY, Project, Reply, assert_contains};

#[test]
fn a_folders_instructions_join_once_a_file_in_it_is_read_and_outlast_a_restart_and_a_compaction() {
    let project = Project::new();
    project.write("CLAUDE.md", "Root rule.");
    project.write("a/AGENTS.md", "\u{feff}Rule of a.\r\n");
    project.write("a/CLAUDE.md", "Shadowed rule.");
    project.write("a/b/CLAUDE.md", "Rule of b.");
    project.write("other/AGENTS.md", "Unrelated rule.");
    project.write("a/b/file", "x");
    project.model.script([Reply::call("read", json!({"path": "a/b/file"}))]);
    project.model.respond_with(|_| Reply::text("Fine."));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read.");
    rpc.wait(&session);
    let all = "Root rule.\n\nFor files under a/:\n\nRule of a.\n\nFor files under a/b/:\n\nRule of b.";
    assert_contains(project.model.request(1).texts("system")[0], "Root rule.\n\nYour surroundings:");
    assert!(project.model.request(2).last_text().ends_with(&all.replace("Root rule.", "earlier ones:")));

    rpc.compact(&session);
    project.run(&["server", "stop"]).success();
    project.rpc().turn(&session, "More.");
    assert_contains(project.model.requests().last().unwrap().texts("system")[0], all);
}

#[test]
fn a_key_in_the_instructions_reaches_no_request() {
    let project = Project::new();
    project.write("AGENTS.md", format!("Our key is {KEY}."));
    project.model.script([Reply::text("Fine.")]);
    project.run(&["run", "Hi."]).success();
    assert_contains(project.model.request(1).texts("system")[0], "Our key is [redacted");
}

#[test]
fn a_slash_command_stands_for_its_file() {
    let project = Project::new();
    let review =
        "\u{feff}---\r\ndescription: \"Review a file\"\r\n---\r\nReview $ARGUMENTS, all of $ARGUMENTS.\r\n";
    project.write(".sidekeep/commands/review.md", review);
    project.write(".sidekeep/commands/ship.md", "The repository's.");
    std::fs::create_dir(project.home.join("commands")).unwrap();
    std::fs::write(project.home.join("commands/ship.md"), "# Ship it\nCarefully.\n").unwrap();
    std::os::unix::fs::symlink(project.config_file(), project.path(".sidekeep/commands/leak.md")).unwrap();
    project.model.respond_with(|_| Reply::text("Fine."));
    project.run(&["trust"]).success();
    let mut rpc = project.rpc();

    let list = rpc.call("commands", json!({}));
    let commands = json!([{"name": "review", "description": "Review a file"}, {"name": "ship", "description": "Ship it"}]);
    assert_eq!(list["commands"], commands);
    assert_contains(list["warnings"][0].as_str().unwrap(), "leads out of the workspace");
    let session = rpc.create_session();
    for (typed, sent) in [
        ("/review a.rs", "Review a.rs, all of a.rs."),
        ("/ship now", "# Ship it\nCarefully.\n\nnow"),
        ("/usr/bin/env is missing", "/usr/bin/env is missing"),
    ] {
        rpc.turn(&session, typed);
        assert_eq!(project.model.requests().last().unwrap().last_text(), sent);
    }
    rpc.refused("prompt", json!({"sessionId": session, "text": "/leak"}), "CONFIG_INVALID");
}
