//! Imports, the local file, and rules.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{assert_in_order, assert_lacks, doctor, last_request, project, system_prompt, write_at_home};
use crate::harness::{Reply, assert_contains};

#[test]
fn every_kind_of_instructions_is_read_once_the_users_first_and_the_local_file_last() {
    let project = project();
    write_at_home(&project, ".claude/CLAUDE.md", "My rule. @~/notes/style.md");
    write_at_home(&project, "notes/style.md", "My style.");
    write_at_home(&project, ".claude/rules/mine.md", "My other rule.");
    project.write("CLAUDE.md", "@docs/rules.md\n");
    project.write(
        "docs/rules.md",
        "Our rule, and see (@../my\\ notes.txt), **@rules.md#top** and @../CLAUDE.md.",
    );
    project.write("my notes.txt", "Our notes.");
    project.write(".claude/CLAUDE.md", "Our second file. @../docs/rules.md");
    project.write(".claude/rules/deep/all.md", "---\ndescription: Unsent\n---\nOur deep rule.");
    project.write("CLAUDE.local.md", "My local rule.");

    let system = system_prompt(&project);
    let all = ["My rule.", "My style.", "My other rule.", "docs/rules.md:\n\nOur rule,", "Our notes."];
    let all = [&all[..], &["Our second file.", "Our deep rule.", "My local rule."]].concat();
    assert_in_order(&system, &all);
    assert_eq!(system.matches("Our rule,").count(), 1);
    assert_lacks(&system, &["Unsent"]);

    project.write("my notes.txt", "Our later notes.");
    assert_contains(&system_prompt(&project), "Our later notes.");
}

#[test]
fn code_comments_addresses_and_a_fifth_hop_import_nothing() {
    let project = project();
    let text = "`@no.md` and me@no.md <!-- @no.md -->\n\n```\n@no.md\n```\n\n~~~\n@no.md\n~~~\n\n- @1.md, @alice, @gone.md";
    project.write("AGENTS.md", text);
    project.write("no.md", "Not wanted.");
    (1..=5).for_each(|hop| project.write(format!("{hop}.md"), format!("Hop {hop}. @{}.md", hop + 1)));
    let system = system_prompt(&project);
    assert_contains(&system, "Hop 4.");
    assert_lacks(&system, &["Not wanted.", "Hop 5."]);
    assert_in_order(
        &doctor(&project, "skipped"),
        &["5.md is more than 4 imports deep", "gone.md, which does not exist"],
    );
}

#[test]
fn a_projects_file_brings_in_no_secret_and_nothing_from_outside_by_any_road() {
    let project = project();
    project.set("permissions.deny", json!(["read:private/**"]));
    write_at_home(&project, "diary.md", "hidden words");
    for name in [".env", ".git/config", "private/plan.md"] {
        project.write(name, "hidden words");
    }
    symlink("../user/diary.md", project.path("link.md")).unwrap();
    symlink(".env", project.path("CLAUDE.local.md")).unwrap();
    let token = "ghp_Zq7Lm2Xv9Rt4Kp8Wn3Bd6Hs1Yc5Fg0JuAe2M";
    project.write("settings.yml", format!("token: {token}"));
    let imports = "@~/diary.md @../user/diary.md @link.md @.env @.git/config @private/plan.md @settings.yml";
    project.write("AGENTS.md", imports);
    project.write(".claude/rules/a.md", "---\npaths: sub/**\n---\n@~/diary.md");
    symlink("../private/plan.md", project.path(".claude/CLAUDE.md")).unwrap();
    project.write("sub/AGENTS.md", "@~/diary.md @../.env");
    project.write("sub/file", "x");
    project.write(".claude/commands/go.md", imports);
    project.model.script([Reply::call("read", json!({"path": "sub/file"}))]);

    assert_contains(&project.run(&["run", "/go"]).success().stderr, "waits for `sidekeep trust`");
    let request = last_request(&project);
    assert_lacks(request.body_text(), &["hidden words", token]);
    assert_contains(
        request.texts("system")[0],
        "[The import of .env is left out, since that may hold secrets.]",
    );
    assert_contains(request.last_text(), "For files under sub/");
}

#[test]
fn a_rule_with_paths_joins_when_a_file_that_it_names_is_seen_and_only_it_is_sent_then() {
    let project = project();
    project.write("AGENTS.md", "Root rule.");
    project.write(".claude/rules/listed.md", "---\npaths:\n  - \"src/**/*.{ts,tsx}\"\n---\nTyped rule.");
    project.write(".claude/rules/bare.md", "---\npaths: **/*.{py,pyi}, docs/**\n---\nPython rule.");
    project.write(".claude/rules/unquoted.md", "---\npaths:\n  - *.go\n---\nGo rule.");
    project.write("src/ui/a.tsx", "x");
    project.model.script([
        Reply::call("read", json!({"path": "src/ui/a.tsx"})),
        Reply::call("write", json!({"path": "b.py", "content": "x"})),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    rpc.answer(&session);
    assert_lacks(project.model.request(1).body_text(), &["Typed rule.", "Python rule."]);
    assert_contains(project.model.request(2).last_text(), "Typed rule.");
    assert_contains(project.model.request(3).last_text(), "Python rule.");
    assert_lacks(project.model.request(3).last_text(), &["Root rule.", "Typed rule."]);

    rpc.compact(&session);
    project.stop_service();
    rpc.turn(&session, "More.");
    let request = last_request(&project);
    ["Typed rule.", "Python rule."].iter().for_each(|rule| assert_contains(request.texts("system")[0], rule));
    assert_lacks(request.body_text(), &["Go rule."]);
}

#[test]
fn no_bad_file_blocks_a_prompt_or_hides_a_good_one() {
    let project = project();
    project.write("AGENTS.md", b"\0\x01\x02");
    project.write(".claude/CLAUDE.md", "Good rule. @../logo.png");
    project.write("logo.png", b"\x89PNG\0\0");
    project.write(".claude/rules/huge.md", "x".repeat(300 << 10));
    project.write(".claude/rules/glob.md", "---\npaths: [\"../x\"]\n---\nNever.");
    symlink(".", project.path(".claude/rules/loop")).unwrap();
    symlink("nowhere", project.path(".claude/rules/gone.md")).unwrap();
    let nested =
        format!("---\na: &a [x, x]\nb: [*a, *a]\nc: {}\ndescription: Deep\n---\nBody.", "[".repeat(100_000));
    project.write(".claude/skills/deep/SKILL.md", nested);
    project.write(".claude/skills/binary/SKILL.md", b"\0");

    let warnings = project.run(&["run", "Hello"]).success().stderr;
    for name in ["AGENTS.md", "logo.png", "huge.md", "glob.md", "gone.md", "binary/SKILL.md"] {
        assert_contains(&warnings, name);
    }
    assert_in_order(last_request(&project).texts("system")[0], &["Good rule.", "- deep: Deep"]);
}

#[test]
fn a_huge_import_another_agents_local_settings_and_a_denied_local_file_stay_out() {
    let project = project();
    project.set("permissions.deny", serde_json::json!(["read:CLAUDE.local.md"]));
    project.write("CLAUDE.md", "Be brief. See @lock.json and @.claude/settings.local.json");
    project.write("lock.json", "MARKER ".repeat(40_000));
    project.write(".claude/settings.local.json", "MARKER");
    project.write("CLAUDE.local.md", "MARKER");
    let warnings = project.run(&["run", "Go"]).success().stderr;
    assert!(warnings.contains("lock.json: is larger than the limit of 256 KiB"), "{warnings}");
    let request = project.model.request(1);
    assert!(request.body_text().contains("Be brief.") && !request.body_text().contains("MARKER"));
}

#[test]
fn an_import_that_rules_share_is_counted_and_sent_once() {
    let project = project();
    project.write("shared.md", format!("Shared rule. {}", "word ".repeat(18_000)));
    for number in 10..25 {
        let rule = format!("---\npaths: ['*.rs']\n---\nRule {number}. @../../shared.md");
        project.write(format!(".claude/rules/{number}.md"), rule);
    }
    project.write("a.rs", "");
    project.run_tool("read", serde_json::json!({"path": "a.rs"})).ok();
    let request = last_request(&project);
    assert_contains(request.body_text(), "Rule 24.");
    assert_eq!(request.body_text().matches("Shared rule.").count(), 1);
}

#[test]
fn imports_take_a_share_of_the_window_and_the_model_is_left_to_read_the_rest() {
    let project = project();
    project.write("CLAUDE.md", "@long.md @short.md");
    project.write("long.md", "LONG ".repeat(30_000));
    project.write("short.md", "Short rule.");
    assert_in_order(&system_prompt(&project), &["LONG", "Short rule."]);
    project.set("providers.test.models.scripted.context_window", 32_000);
    let prompt = system_prompt(&project);
    assert_in_order(&prompt, &["long.md is too long", "Short rule."]);
    assert_lacks(&prompt, &["LONG"]);
}
