//! How answers and a session's past are shown.

use insta::assert_snapshot;
use serde_json::json;

use super::{IDLE, attach};
use crate::harness::{Gate, Project, Reply, assert_contains};

#[test]
fn markdown_is_set_while_it_streams() {
    let (project, gate) = (Project::new(), Gate::new());
    let start = "# Plan\n\nIt is *quick* and **safe**: see [the guide](https://example.invalid/guide).\n\n\
        ```rust\nfn main() { println!(\"hi\"); }\n```\n\n\
        | Crate | Lines | Job |\n|---|--:|---|\n| `view` | 1200 | Makes items |\n";
    let rest = "| `engine` | 9 | Decides what happens next, with no clock, no randomness and no I/O of any kind at all |\n\n\
        1. First\n   - nested\n2. Second\n\n> A quote.";
    project.model.script([Reply::text(start).and_gate(&gate).and_text(rest)]);
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.wait_for("Crate │ Lines │ Job\n──────┼───────┼────────────\nview  │  1200 │ Makes items\n");
    let styled = terminal.styled();
    for part in ["\x1b[3mquick", "\x1b[1msafe", "\x1b[4mthe guide", "\x1b[34mmain", "\x1b[32m\"hi\""] {
        assert_contains(&styled, part);
    }
    gate.open();
    terminal.wait_for("Done in");
    assert_snapshot!(terminal.settled(IDLE));
}

#[test]
fn a_terminal_shows_far_back_and_transcript_prints_all_of_a_long_session() {
    let project = Project::new();
    let steps = |turn: usize| {
        let glob =
            |reply: Reply, step| reply.and_call("glob", json!({"pattern": format!("t{turn}s{step}x")}));
        (0..26).fold(Reply::empty(), glob)
    };
    project.model.script((0..20).flat_map(|turn| [steps(turn), Reply::text(format!("Answer {turn}."))]));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    (0..20).for_each(|turn| drop(rpc.turn(&session, &format!("Prompt {turn}."))));
    let terminal = attach(&project);
    let shown = terminal.settled(IDLE);
    assert!(shown.contains("Answer 3.") && !shown.contains("Answer 0."), "{shown}");
    assert_contains(&shown, "/transcript prints all that came before");

    terminal.enter("/transcript");
    terminal.wait_for("Answer 0.");
    let shown = terminal.settled(IDLE);
    let mut rest = &shown[shown.rfind("Sidekeep · ").unwrap()..];
    for turn in 0..20 {
        for part in (0..26).map(|step| format!("t{turn}s{step}x")).chain([format!("Answer {turn}.")]) {
            assert_eq!(rest.matches(&part).count(), 1, "{part}");
        }
        rest = &rest[rest.find(&format!("Answer {turn}.")).unwrap()..];
    }
}

#[test]
fn help_breaks_no_word_on_a_terminal_of_80_columns() {
    let project = Project::new();
    let terminal = attach(&project);
    terminal.enter("/help");
    terminal.wait_for("Detach; the work goes on\n\nKeys");
    let shown = terminal.settled(IDLE);
    assert!(shown.lines().all(|line| line.chars().count() < 80), "{shown}");
}

#[test]
fn esc_interrupts_the_turn() {
    let project = Project::new();
    project.model.script([Reply::text("Thinking about").and_stall()]);
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.wait_for("Thinking about");
    terminal.wait_for("Esc interrupts");
    terminal.press(&["Escape"]);
    terminal.wait_for("■ Interrupted");
    project.model.wait_for_hang_up(1);
}
