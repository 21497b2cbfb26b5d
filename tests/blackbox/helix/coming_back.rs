//! What needs the person, live output, review and drafts, in the real Helix.

use super::*;

#[test]
fn of_two_sessions_at_work_the_hidden_one_asks_and_one_key_goes_there_to_answer() {
    let project = set_up("home");
    project.set("permissions.shell", "ask");
    let gate = Gate::new();
    let asks = Reply::text("Looking.").and_gate(&gate).and_call("shell", json!({"command": "touch tidy"}));
    project.model.script([asks, Reply::text("Painting.").and_stall(), Reply::text("Tidied.")]);
    let helix = Helix::at_prompt(&project);
    helix.send("Tidy the attic");
    helix.0.wait_for("Looking.");
    helix.0.enter(":lsp-workspace-command sidekeep.new");
    helix.0.wait_for("New session");
    helix.send("Paint the fence");
    helix.0.wait_for("Painting.");
    gate.open();
    helix.0.wait_for("1 other session needs you · Space i n goes there");
    helix.0.wait_for("Needs an answer: Tidy the attic");
    helix.menu("n");
    helix.0.wait_for("$ touch tidy");
    helix.quit();

    let helix = Helix::open(&project, "answer.lua");
    helix.0.wait_for("$ touch tidy");
    assert_contains(&helix.0.text(), "return 41");
    helix.act("Allow: touch tidy", 0);
    helix.0.wait_for("Tidied.");
    assert!(project.exists("tidy"));
}

#[test]
fn a_commands_output_is_seen_before_it_ends_and_a_table_is_set() {
    let project = set_up("home");
    project.set("permissions.shell", "allow");
    let command = "seq 501 530; until [ -e go ]; do sleep 0.05; done";
    project.model.script([
        Reply::shell(command),
        Reply::text("| Part | Time |\n|---|--:|\n| parser | 3 s |\n\nBuilt."),
    ]);
    let helix = Helix::at_prompt(&project);
    helix.send("Build");
    helix.0.wait_for("┆ 530");
    project.write("go", "");
    helix.0.wait_for("Built.");
    let screen = helix.0.text();
    assert!(!screen.contains("┆ 530") && screen.contains("parser") && !screen.contains("|---|"), "{screen}");
}

#[test]
fn of_a_five_file_turn_one_hunk_is_rejected_and_the_rest_kept_and_the_model_hears_of_it() {
    let project = set_up("home");
    project.set("permissions.shell", "allow");
    let text = |top: &str, end: &str| format!("{top}\n{}{end}\n", "-- same\n".repeat(8));
    project.write("answer.lua", text("old_top()", "old_end()"));
    for name in ["b.unknown", "c.lua", "d.lua"] {
        project.write(name, "before()\n");
    }
    let edit = |path, old, new| Reply::call("edit", json!({"path": path, "old": old, "new": new}));
    project.model.script([
        edit("answer.lua", "old_top", "new_top"),
        edit("answer.lua", "old_end", "new_end"),
        edit("b.unknown", "before", "after"),
        Reply::shell("echo 'after()' > c.lua; rm d.lua; echo 'fresh()' > e.lua"),
        Reply::text("Renewed."),
        Reply::text("Noted."),
    ]);
    let helix = Helix::at_prompt(&project);
    helix.send("Renew");
    helix.0.wait_for("Space i c reviews 5 files");
    helix.menu("c");
    helix.0.wait_for("- old_top()");
    helix.0.wait_for("new_top()");
    helix.act("keep this change", 0);
    helix.0.wait_for("- old_end()");
    helix.act("reject this change", 1);
    // No server of ours is attached to a file of that kind.
    helix.0.wait_for("# The agent changed b.unknown");
    helix.act("keep this change", 0);
    helix.0.wait_for("1 of 3");
    helix.act("keep all that is left", 7);
    helix.0.wait_for("all is reviewed");
    assert_eq!(project.read("answer.lua"), text("new_top()", "old_end()"));
    assert_eq!([project.read("b.unknown"), project.read("c.lua")], ["after()\n"; 2]);
    assert_eq!((project.exists("d.lua"), project.exists("e.lua")), (false, true));
    helix.0.enter(":open answer.lua");
    helix.0.wait_for("old_end()");

    helix.menu("i");
    helix.0.wait_for("Space i Enter sends");
    helix.send("Go on");
    let request = project.model.request(6);
    let news = request.body_text().rsplit("Renewed.").next().unwrap();
    assert!(news.contains("new_end") && !news.contains("after()"), "{news}");
}

#[test]
fn a_comment_is_written_in_the_prompt_whose_draft_comes_back_also_after_quitting() {
    let project = set_up("home");
    project.model.script([
        Reply::call("edit", json!({"path": "answer.lua", "old": "return 41", "new": "return 42"})),
        Reply::text("Mended."),
        Reply::text("Because."),
    ]);
    let helix = Helix::at_prompt(&project);
    helix.send("Mend the answer");
    helix.0.wait_for("Space i c reviews 1 file");
    helix.insert("And another thing");
    helix.menu("c");
    helix.0.wait_for("- return 41");
    helix.act("comment on this change", 2);
    helix.0.wait_for("Write your comment on the change in answer.lua");
    helix.0.wait_until_gone("And another thing");
    helix.send("Why that number?");
    helix.0.wait_for("Your comment: Why that number?");
    helix.0.enter(":qa!");
    helix.0.wait_for("Helix ended with 0");

    let helix = Helix::at_prompt(&project);
    helix.0.wait_for("1  And another thing");
    helix.0.wait_for("With this prompt: 1 comment");
    helix.menu("Enter");
    let sent = project.model.request(3).last_text().to_owned();
    for part in ["And another thing", "Why that number?", "+return 42"] {
        assert_contains(&sent, part);
    }
}
