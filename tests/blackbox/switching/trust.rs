//! What trust shows and allows, when it lapses, and what the doctor lists.

use serde_json::{Value, json};

use super::{assert_in_order, assert_lacks, doctor, project, skill, system_prompt, write_at_home};
use crate::harness::assert_contains;

#[test]
fn trust_shows_all_that_it_allows_and_lapses_for_a_new_wish_but_not_for_prose() {
    let project = project();
    write_at_home(&project, "team.md", "Team rule. @deeper.md");
    write_at_home(&project, "deeper.md", "Deeper rule.");
    write_at_home(&project, "diary.md", "hidden words");
    project.write("CLAUDE.md", "@~/team.md");
    project.write(".sidekeep/config.toml", "turn.max_steps = 7");
    let shown =
        ["CLAUDE.md would send the model", "team.md, which is outside the workspace", "turn.max_steps = 7"];
    assert_in_order(&project.run(&["trust", "--dry-run"]).success().stdout, &shown);
    assert_lacks(&system_prompt(&project), &["Team rule."]);

    let trusted = project.run(&["trust"]).success().stdout;
    assert_in_order(&trusted, &shown);
    assert_contains(&trusted, "deeper.md");
    project.write("CLAUDE.md", "New words.\n\nSee @~/team.md.");
    project.write(".claude/skills/new/SKILL.md", skill("New", "Steps."));
    assert_eq!(project.run(&["run", "Hello"]).success().stderr, "");
    assert_in_order(&system_prompt(&project), &["New words.", "Team rule.", "Deeper rule."]);

    project.write("CLAUDE.md", "@~/team.md @~/diary.md");
    assert_lacks(&system_prompt(&project), &["hidden words"]);
    assert_contains(&doctor(&project, "trust"), "has changed since you trusted it");
    project.run(&["trust", "--revoke"]).success();
    assert_lacks(&system_prompt(&project), &["Team rule."]);
}

#[test]
fn a_client_is_offered_trust_when_it_matters_and_gives_only_what_it_was_shown() {
    let project = project();
    write_at_home(&project, "team.md", "Team rule.");
    project.write(".env", "PORT=1");
    let mut rpc = project.rpc();
    assert_eq!(rpc.call("trust", json!({}))["status"], "not_needed");
    project.write("CLAUDE.md", "@~/team.md");
    rpc.start_turn("Hello");
    assert_contains(rpc.notification("notice", |_| true)["message"].as_str().unwrap(), "`/trust` shows");

    let pick = |offer: &Value| json!({"text": offer["options"][0]["command"]});
    let offer = rpc.call("runCommand", json!({"text": "/trust"}))["choices"].take();
    assert_contains(offer["detail"].as_str().unwrap(), "team.md");
    project.write("CLAUDE.md", "@~/team.md @.env");
    rpc.refused("runCommand", pick(&offer), "INVALID_PARAMS");
    assert_eq!(rpc.call("trust", json!({}))["status"], "not_given");

    project.write("CLAUDE.md", "Prose. @~/team.md");
    rpc.call("runCommand", pick(&offer));
    assert_contains(&system_prompt(&project), "Team rule.");
    let offer = rpc.call("runCommand", json!({"text": "/trust"}))["choices"].take();
    rpc.call("runCommand", pick(&offer));
    assert_eq!(rpc.call("trust", json!({}))["status"], "not_given");
}

#[test]
fn the_doctor_lists_what_was_found_and_what_was_passed_over_hooks_among_it() {
    let project = project();
    project.write("AGENTS.md", "@docs/a.md");
    project.write("CLAUDE.md", "A copy.");
    project.write("docs/a.md", "A.");
    project.write(".claude/rules/api.md", "---\npaths: src/**\n---\nRule.");
    write_at_home(&project, ".claude/skills/pdf/SKILL.md", &skill("Mine", "Steps."));
    project.write(".claude/skills/pdf/SKILL.md", skill("Theirs", "Steps."));
    project.write(".claude/skills/empty/notes.txt", "");
    project.write(".claude/commands/go.md", "---\nallowed-tools: Bash(git:*)\n---\nGo.");
    let hooks =
        json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}});
    project.write(".claude/settings.json", hooks.to_string());

    let found = "instructions in workspace: AGENTS.md\nimports in workspace/docs: a.md\n\
        rules in workspace/.claude/rules: api.md (for src/**)\nskills in user/.claude/skills: pdf\n\
        commands in workspace/.claude/commands: /go";
    assert_eq!(doctor(&project, "found"), found);
    let skipped = [
        "go.md: it is used without its allowed-tools",
        "settings.json: its hooks do not run",
        "empty: it has no SKILL.md",
        "workspace/.claude/skills/pdf: user/.claude/skills/pdf has that name",
        "CLAUDE.md: workspace/AGENTS.md counts in its place",
    ];
    assert_in_order(&doctor(&project, "skipped"), &skipped);
    assert_eq!(project.run(&["run", "Hello"]).success().stderr, "");
    assert!(!project.exists("ran"));
}
