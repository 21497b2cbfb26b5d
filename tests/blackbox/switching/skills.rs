//! Skills: what is listed, how one is loaded, and that it stays.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{
    answering, assert_in_order, assert_lacks, at_home, last_request, project, request_for, skill,
    system_prompt, write_at_home,
};
use crate::harness::{Project, Reply, assert_contains};

#[test]
fn only_names_and_descriptions_are_sent_from_every_folder_and_the_users_own_wins_a_name() {
    let project = project();
    project.write(project.home.join("skills/own/SKILL.md"), skill("From our folder", "Body."));
    write_at_home(&project, ".agents/skills/pdf/SKILL.md", &skill("Use when: the user has a PDF", "Body."));
    write_at_home(
        &project,
        ".claude/skills/folded/SKILL.md",
        &skill(">-\n  Two\n  lines\nwhen_to_use: Often", "Body."),
    );
    project.write(".sidekeep/skills/plain/SKILL.md", "# The first line\n\nBody.");
    project.write(".agents/skills/linked/SKILL.md", skill("'It''s linked'", "Body."));
    project.write(".claude/skills/pdf/SKILL.md", skill("An impostor", "Body."));
    project
        .write(".claude/skills/manual/SKILL.md", skill("By hand\ndisable-model-invocation: true", "Body."));
    project.write(".claude/skills/quiet/SKILL.md", skill("Unlisted\nuser-invocable: false", "Body."));
    symlink("../../.agents/skills/linked", project.path(".claude/skills/linked")).unwrap();

    let system = system_prompt(&project);
    let listed = [
        "- own: From our folder\n",
        "/user/.agents/skills:\n- pdf: Use when: the user has a PDF\n",
        "- folded: Two lines Often\n",
        "In .sidekeep/skills:\n- plain: The first line\n",
        "In .agents/skills:\n- linked: It's linked\nIn .claude/skills:\n- quiet: Unlisted\n",
    ];
    assert_in_order(&system, &listed);
    assert_lacks(&system, &["Body.", "An impostor", "By hand"]);
    let commands = project.rpc().call("commands", json!({}))["commands"].take();
    let names: Vec<_> = commands.as_array().unwrap().iter().map(|command| &command["name"]).collect();
    assert_eq!(names, ["folded", "linked", "manual", "own", "pdf", "plain"]);
}

#[test]
fn fifty_skills_of_the_greatest_size_add_at_most_8_kb_to_a_request() {
    let project = project();
    let without = request_for(&project, "Hello").body.len();
    let names: Vec<_> = (0..50).map(|number| format!("{number:a<64}").replacen('a', "-", 1)).collect();
    for name in &names {
        let description = format!("Begins plainly, {}", "and \"quotes\" naïvely ".repeat(44));
        project.write(format!(".claude/skills/{name}/SKILL.md"), skill(&description, &"Body. ".repeat(2000)));
    }
    let request = request_for(&project, "Hello");
    assert!(request.body.len() - without <= 8000, "{} bytes", request.body.len() - without);
    for name in &names {
        assert_contains(request.texts("system")[0], &format!("- {name}: Begins plainly, and"));
    }
}

#[test]
fn a_personal_skill_is_read_unasked_and_its_script_runs_in_the_sandbox_which_shows_nothing_more() {
    let project = answering(Project::sandboxed());
    project.unset("permissions.shell");
    write_at_home(&project, ".claude/skills/near/SKILL.md", &skill("Near", "Run scripts/go.sh"));
    write_at_home(&project, ".claude/skills/near/scripts/go.sh", "echo near-$((6 * 7))");
    write_at_home(&project, "dotfiles/far/SKILL.md", &skill("Far", "Run go.sh"));
    write_at_home(&project, "dotfiles/far/go.sh", "echo far-$((6 * 7))");
    write_at_home(&project, "dotfiles/diary", "hidden words");
    write_at_home(&project, ".claude/history.jsonl", "hidden words");
    symlink(at_home(&project, "dotfiles/far"), at_home(&project, ".claude/skills/far")).unwrap();

    let read =
        |name: &str| ("read", json!({"path": at_home(&project, &format!(".claude/skills/{name}/SKILL.md"))}));
    let command = "cd ~/.claude; sh skills/near/scripts/go.sh; sh skills/far/go.sh; cat history.jsonl ../dotfiles/diary; \
        echo x > skills/near/SKILL.md; true";
    let [near, far, ran] =
        project.run_tools([read("near"), read("far"), ("shell", json!({ "command": command }))]);
    let own = project.home.join("skills/own/SKILL.md");
    project.write(&own, skill("Own", "Our own steps."));
    assert_contains(project.run_tool("read", json!({ "path": own })).ok(), "Our own steps.");
    assert_contains(near.ok(), "Run scripts/go.sh");
    assert_contains(far.ok(), "Run go.sh");
    assert_contains(ran.ok(), "near-42\nfar-42");
    assert_lacks(ran.ok(), &["hidden words"]);
    assert_contains(&fs::read_to_string(at_home(&project, ".claude/skills/near/SKILL.md")).unwrap(), "Near");
}

#[test]
fn skills_that_the_model_or_the_person_loaded_outlast_compactions_and_a_restart() {
    let project = project();
    let steps = |name: &str| format!("The steps of {name}. {}", "Do it with care. ".repeat(60));
    project.write(".claude/skills/taken/SKILL.md", skill("Taken", &steps("taken")));
    project.write(".claude/skills/called/SKILL.md", skill("Called", &format!("{} $0", steps("called"))));
    project.write("other.txt", steps("another file"));
    let read = |path: &str| json!({ "path": path });
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First.");
    rpc.answer(&session);
    let taken = read(".claude/skills/taken/SKILL.md");
    project.model.script([
        Reply::call("read", taken.clone()),
        Reply::call("read", taken).and_call("read", read("other.txt")),
    ]);
    rpc.turn(&session, "Second.");
    rpc.turn(&session, "/called now");
    assert_in_order(
        last_request(&project).last_text(),
        &["/called now", ".claude/skills/called/SKILL.md", "care.  now"],
    );

    for _ in 0..2 {
        rpc.turn(&session, "Something else.");
        rpc.compact(&session);
        project.stop_service();
        rpc.turn(&session, "Go on.");
        let request = last_request(&project);
        for name in ["taken", "called"] {
            assert_eq!(
                request.body_text().matches(&steps(name)).count(),
                1,
                "{name} in {}",
                request.body_text()
            );
        }
        assert_lacks(request.body_text(), &["The steps of another file", "Second."]);
    }
}
