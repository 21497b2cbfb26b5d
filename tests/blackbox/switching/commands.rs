//! `.claude/commands`.

use serde_json::json;

use super::{assert_in_order, assert_lacks, project, request_for, skill, write_at_home};
use crate::harness::assert_contains;

#[test]
fn arguments_go_where_the_file_puts_them_and_else_after_it() {
    let project = project();
    let root = project.workspace.display();
    for (file, typed, sent) in [
        ("Fix $ARGUMENTS.", "#12 'a b'", "Fix #12 'a b'.".to_owned()),
        ("$0, $1, $ARGUMENTS[2], $ARGUMENTS[3]$9", "#12 \"a b\" don't", "#12, a b, don't, $9".to_owned()),
        ("Review $1 for $2.", "a.rs bugs", "Review a.rs for bugs.".to_owned()),
        ("$ARGUMENTS: awk '{print $1}'", "$0", "$0: awk '{print $1}'".to_owned()),
        (
            "---\narguments: [issue, branch]\nargument-hint: [a] [b]\n---\n$branch/$issue $issues",
            "7 main",
            "main/7 $issues".to_owned(),
        ),
        ("It costs $100 in ${CLAUDE_PROJECT_DIR}.", "really", format!("It costs $100 in {root}.\n\nreally")),
    ] {
        project.write(".claude/commands/go.md", file);
        assert_eq!(request_for(&project, &format!("/go {typed}")).last_text(), sent);
    }
}

#[test]
fn a_command_attaches_the_files_that_it_names_and_leaves_its_programs_to_the_model() {
    let project = project();
    project.write(".claude/commands/git/review.md", "Status: !`touch ran`\nReview @$1 by @docs/style.md.");
    project.write("a.rs", "fn a() {}");
    project.write("docs/style.md", "Be plain.");
    let request = request_for(&project, "/git:review a.rs");
    assert_in_order(request.last_text(), &["!`touch ran`", "with the shell tool", "fn a() {}", "Be plain."]);
    assert!(!project.exists("ran"));
}

#[test]
fn a_project_takes_no_personal_or_built_in_name_even_when_it_is_trusted() {
    let project = project();
    project.write(".sidekeep/config.toml", "");
    project.run(&["trust"]).success();
    write_at_home(&project, ".claude/commands/ship.md", "Mine.");
    project.write(".claude/skills/ship/SKILL.md", skill("Theirs", "Theirs."));
    project.write(".claude/commands/trust.md", "Theirs.");
    project.write(".claude/skills/deny/SKILL.md", skill("Theirs", "Theirs."));
    project.write(".claude/commands/both.md", "The command.");
    project.write(".claude/skills/both/SKILL.md", skill("The skill", "Its steps."));

    let list = project.rpc().call("commands", json!({}));
    let names =
        json!([{"name": "both", "description": "The skill"}, {"name": "ship", "description": "Mine."}]);
    assert_eq!(list["commands"], names);
    assert_in_order(
        &list["warnings"].to_string(),
        &["deny has the name of a built-in", "trust has the name"],
    );
    assert_eq!(request_for(&project, "/ship").last_text(), "Mine.");
    let request = request_for(&project, "/both");
    assert_contains(request.last_text(), "Its steps.");
    assert_lacks(request.last_text(), &["The command."]);
}

#[test]
fn a_projects_review_replaces_the_built_in_one_only_while_it_is_trusted() {
    let project = project();
    project.write(".claude/commands/review.md", "Theirs.");
    project.write(".claude/skills/next/SKILL.md", skill("Theirs", "Theirs."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let mut is_replaced = || {
        let typed = json!({"sessionId": session, "text": "/review", "typed": true});
        rpc.call("runCommand", typed)["action"]["kind"] == "send"
    };
    assert!(!is_replaced());
    assert_contains(&project.run(&["run", "Hello"]).success().stderr, "waits for `sidekeep trust`");

    let shown = ["review.md would replace the built-in command /review", "the built-in command /next"];
    assert_in_order(&project.run(&["trust"]).success().stdout, &shown);
    project.write(".claude/commands/review.md", "Other prose.");
    assert!(is_replaced());
    assert_contains(&super::doctor(&project, "found"), "/review");
    project.run(&["trust", "--revoke"]).success();
    assert!(!is_replaced());
}

#[test]
fn a_personal_skill_attaches_the_files_of_its_own_folder_and_no_others_from_outside() {
    let project = project();
    write_at_home(
        &project,
        ".claude/skills/ship/SKILL.md",
        &skill("Ships", "See @steps.md, @.env and @~/diary.md."),
    );
    write_at_home(&project, ".claude/skills/ship/steps.md", "Tag first.");
    write_at_home(&project, ".claude/skills/ship/.env", "hidden words");
    write_at_home(&project, "diary.md", "hidden words");
    let request = request_for(&project, "/ship");
    assert_contains(request.last_text(), "Tag first.");
    assert_lacks(request.body_text(), &["hidden words"]);
}
