//! Things of which a session may have only so many, each as large as it may be.

use serde_json::{Value, json};
use sidekeep_protocol::limits::{self, PROMPT};

use super::Capped;
use crate::harness::{Reply, Rpc, assert_contains, brief, with};

/// Only [`Capped::assert_lives_on`] gets a reply.
fn with_a_silent_model() -> (Capped, Rpc) {
    let capped = Capped::new();
    let model = &capped.project.model;
    model.intercept(|request| (!request.opens_with("Still")).then(|| Reply::empty().and_stall()));
    let rpc = capped.project.rpc();
    (capped, rpc)
}

#[test]
fn pins_and_prompts_that_wait_are_taken_up_to_their_number_and_their_size() {
    let (capped, mut rpc) = with_a_silent_model();
    for (method, bytes, most) in [
        ("pin", limits::PIN, limits::PINS),
        ("prompt", 10, limits::UNDELIVERED_PROMPTS),
        ("prompt", PROMPT, 8),
    ] {
        let session = rpc.create_session();
        rpc.prompt(&session, "Go.");
        let params = |number: usize| json!({"sessionId": session, "text": format!("{number:03}{}", "x".repeat(bytes - 3))});
        (0..most).for_each(|number| drop(rpc.call(method, params(number))));
        rpc.refused(method, params(most), "LIMIT_EXCEEDED");
    }
    capped.assert_lives_on();
}

#[test]
fn a_brief_with_too_much_in_it_is_refused() {
    let (capped, mut rpc) = with_a_silent_model();
    let session = rpc.create_session();
    let many = |text: &str| Value::from_iter((0..20_000).map(|number| format!("{text}{number}")));
    for fields in [
        json!({"scope": many("folder")}),
        json!({"scope": ["{a,b}".repeat(100)]}),
        json!({"scope": ["a/".repeat(1 << 19)]}),
        json!({"verify": many("true ")}),
        json!({"verify": ["x".repeat(1 << 20)]}),
        json!({"report": {"sections": many("part"), "maxTokens": 400}}),
    ] {
        let request = json!({"sessionId": session, "brief": with(brief("Help", "**"), fields)});
        assert!(rpc.refused("spawn", request, "BRIEF_INVALID").to_string().len() < 5000);
    }
    capped.assert_lives_on();
}

#[test]
fn every_background_command_may_print_more_than_is_kept_and_one_more_does_not_start() {
    let capped = Capped::new();
    let calls: [_; limits::BACKGROUND_COMMANDS + 1] = std::array::from_fn(|number| {
        let command = format!("head -c 9000000 /dev/zero | tr '\\0' x; sleep 100{number}");
        ("shell", json!({"command": command, "background": true}))
    });
    let [started @ .., refused] = capped.project.run_tools(calls);
    assert!(started.iter().all(|result| result.ok().len() < 31_000));
    assert_contains(refused.failure(), &limits::BACKGROUND_COMMANDS.to_string());
    capped.assert_lives_on();
}

#[test]
fn a_project_with_thousands_of_skills_rules_and_commands_has_some_left_out() {
    let capped = Capped::new();
    let project = &capped.project;
    let front_matter = "---\ndescription: Does a thing\n---\n";
    for number in 0..700 {
        for file in [
            format!("skills/s{number}/SKILL.md"),
            format!("commands/c{number}.md"),
            format!("rules/r{number}.md"),
        ] {
            project.write(format!(".claude/{file}"), front_matter);
            // Each is as large as it may be, and mostly a hole.
            let file = std::fs::File::options().append(true).open(project.path(".claude").join(file));
            file.unwrap().set_len(256 << 10).unwrap();
        }
    }
    project.model.script([Reply::text("Fine.")]);
    assert_contains(&project.run(&["run", "Go."]).success().stderr, "500");
    assert!(project.model.request(1).body_text().len() < 8 << 20);
    capped.assert_lives_on();
}
