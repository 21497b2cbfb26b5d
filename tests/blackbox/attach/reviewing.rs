//! `sidekeep review`, and `/review` in the conversation.

use insta::assert_snapshot;
use serde_json::json;

use super::{IDLE, attach};
use crate::harness::{Project, Reply, assert_contains};
use crate::terminal::Terminal;

const KEYS: &str = "q close";
static FILES: [&str; 5] = ["a.txt", "b.txt", "c.txt", "d.txt", "e.txt"];

fn numbers() -> String {
    (1..=30).map(|number| format!("{number}\n")).collect()
}

/// Lines 3 and 25 of five files have been changed: in the first by a command, and in the others by edits.
fn changed_project() -> Project {
    let project = Project::new();
    FILES.iter().for_each(|file| project.write(file, numbers()));
    let command = Reply::shell("sed -i 's/^3$/three/; s/^25$/twenty-five/' a.txt");
    let read = |reply: Reply, path: &&str| reply.and_call("read", json!({"path": path}));
    let edit = |reply: Reply, path: &&str| {
        reply
            .and_call("edit", json!({"path": path, "old": "\n3\n", "new": "\nthree\n"}))
            .and_call("edit", json!({"path": path, "old": "\n25\n", "new": "\ntwenty-five\n"}))
    };
    let others = || FILES[1..].iter();
    project.model.script([
        others().fold(command, read),
        others().fold(Reply::empty(), edit),
        Reply::text("Spelled."),
    ]);
    project.model.respond_with(|_| Reply::text("Understood."));
    project.run(&["run", "Spell them"]).success();
    project
}

/// Presses a key once the screen shows what the key is meant for.
fn press_at(terminal: &Terminal, shown: &str, key: &str) {
    terminal.wait_for(shown);
    terminal.write(key);
}

#[test]
fn of_five_files_one_hunk_is_rejected_and_the_rest_kept_and_the_model_hears_of_it() {
    let project = changed_project();
    assert_contains(&project.run(&["review"]).success().stdout, "10 changes in 5 files\na.txt · +2 -2\n");
    let terminal = Terminal::run(&project, "sidekeep review; echo code $?");
    assert_snapshot!(terminal.settled(KEYS));
    terminal.write("a");
    press_at(&terminal, "1 of 8 · b.txt:3", "y");
    press_at(&terminal, "1 of 7 · b.txt:25", "n");
    press_at(&terminal, "1 of 6 · c.txt:3", "A");
    terminal.wait_for("Review: 9 kept · 1 rejected · nothing left");
    terminal.wait_for("code 0");

    let spelled = numbers().replace("\n3\n", "\nthree\n");
    for file in FILES {
        let whole = spelled.replace("\n25\n", "\ntwenty-five\n");
        assert_eq!(project.read(file), if file == "b.txt" { spelled.clone() } else { whole }, "{file}");
    }
    project.stop_service();
    assert_contains(&project.run(&["review"]).success().stderr, "Nothing to review.");
    project.run(&["run", "-c", "Go on"]).success();
    let told = project.model.request(4).texts("user")[1..].join("\n");
    assert!(told.contains("reject") && told.contains("b.txt") && !told.contains("c.txt"), "{told}");
}

#[test]
fn comments_outlast_the_review_and_go_as_one_prompt() {
    let project = changed_project();
    let terminal = Terminal::run(&project, "sidekeep review");
    press_at(&terminal, "1 of 10 · a.txt:3", "cUse a capital\rjjj");
    press_at(&terminal, "4 of 10 · b.txt:25", "cNo hyphen\ryq");
    terminal.wait_for("Review: 1 kept · 9 left · 2 comments not sent yet");
    terminal.settled("$");
    terminal.enter("sidekeep review");
    press_at(&terminal, "✎ Use a capital", "s");
    terminal.wait_for("Understood.");
    let request = project.model.request(4);
    for part in ["Use a capital", "+three", "b.txt", "At line 25: No hyphen"] {
        assert_contains(request.last_text(), part);
    }
    terminal.settled(IDLE);
    assert!(!terminal.text().contains("unsent"));
}

#[test]
fn in_the_conversation_keys_typed_ahead_decide_nothing_and_rejecting_all_asks_first() {
    let project = changed_project();
    let terminal = attach(&project);
    terminal.wait_for("5 files to /review");
    terminal.write("/review\rn");
    press_at(&terminal, "1 of 10 · a.txt:3", "d");
    press_at(&terminal, "1 of 8 · b.txt:3", "D");
    press_at(&terminal, "Reject 8 changes in 4 files?", "n");
    terminal.settled(KEYS);
    assert_contains(&project.read("b.txt"), "three");
    project.run_with_input(&["attach"], "/keep b.txt\n").success();
    press_at(&terminal, "1 of 6 · c.txt:3", "Dy");
    terminal.wait_for("Review: 8 rejected · nothing left");
    assert_eq!(FILES.map(|file| project.read(file) == numbers()), [true, false, true, true, true]);
    terminal.wait_until_gone("to /review");
}

#[test]
fn a_hunk_that_is_taller_than_the_screen_scrolls() {
    let project = Project::new();
    project
        .model
        .script([Reply::shell("seq -f 'row%gx' 100 > long.txt; printf '\\0' > blob"), Reply::text("Made.")]);
    project.run(&["run", "Go"]).success();
    let terminal = Terminal::run(&project, "sidekeep review");
    press_at(&terminal, "1 of 2 · blob · new file", "n");
    terminal.wait_for("1 of 1 · long.txt · new file");
    assert!(!terminal.settled(KEYS).contains("row100x") && !project.exists("blob"));
    terminal.write("      ");
    terminal.wait_for("-100 of 100");
    assert_contains(&terminal.text(), "row100x");
}
