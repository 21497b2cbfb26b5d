//! The last lines of a command that is still running.

use serde_json::{Value, json};

use crate::harness::{Project, Reply, Rpc, assert_contains};

fn follow(project: &Project, session: &str) -> Rpc {
    let mut rpc = project.rpc();
    rpc.call("attach", json!({"sessionId": session, "transcript": true}));
    rpc
}

fn output_with(rpc: &mut Rpc, part: &str) -> Value {
    rpc.notification("output", |output| output["text"].as_str().unwrap().contains(part))
}

#[test]
fn they_reach_a_client_that_is_there_one_that_joins_late_and_both_after_a_crash() {
    let project = Project::new();
    let (first, second) = (project.latch(), project.latch());
    let draws = r"printf '\033[31mred\033[0m\n10%%\r90%%\n'";
    let command = format!("{draws}; {}; echo later; {}", first.command(), second.command());
    project.model.script([Reply::shell(command), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let mut early = follow(&project, &session);
    rpc.prompt(&session, "Build");
    let output = output_with(&mut early, "90%");
    assert_eq!(output["text"], "red\n90%");
    let step =
        rpc.call("transcript", json!({"sessionId": session}))["items"].as_array().unwrap().last().cloned();
    assert_eq!(step.unwrap()["id"], output["stepId"]);
    assert_eq!(output_with(&mut follow(&project, &session), "red"), output);

    project.kill_service();
    first.open();
    assert_eq!(output_with(&mut early, "later")["text"], "red\n90%\nlater");
    second.open();
    rpc.answer(&session);
    let mut after = follow(&project, &session);
    after.state(&session);
    assert!(after.notifications("output").is_empty() && rpc.notifications("output").is_empty());
}

#[test]
fn a_flood_is_cut_to_its_end_and_secrets_are_hidden_also_while_half_printed() {
    let project = Project::new();
    project.write(".env", "STRIPE_SECRET=zq8Xv2Lm9Rt4Yw7Kp3Nd6Hs1\n");
    let latch = project.latch();
    let flood = "seq 2000000; head -c 100000 /dev/zero | tr '\\0' .; echo";
    let command = format!("{flood}; cat .env; printf 'again %s' $(cut -c 15-21 .env); {}", latch.command());
    project.model.script([Reply::shell(command), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("attach", json!({"sessionId": session, "transcript": true}));
    rpc.prompt(&session, "Flood");
    let output = output_with(&mut rpc, "again");
    assert!(output["totalBytes"].as_u64().unwrap() > 14_000_000);
    assert_contains(output["text"].as_str().unwrap(), "STRIPE_SECRET=[redacted");
    for output in rpc.notifications("output") {
        let text = output["text"].as_str().unwrap();
        assert!(text.len() <= 4096 && text.lines().count() <= 20 && !text.contains("zq8X"), "{text}");
    }
    latch.open();
}

#[test]
fn a_line_of_progress_shows_before_it_ends() {
    for progress in ["....F", "[=====", "done 3/10"] {
        let project = Project::new();
        let latch = project.latch();
        project.model.script([Reply::shell(format!("printf '{progress}'; {}", latch.command()))]);
        let mut rpc = project.rpc();
        let session = rpc.create_session();
        rpc.call("attach", json!({"sessionId": session, "transcript": true}));
        rpc.prompt(&session, "Test");
        assert_eq!(output_with(&mut rpc, progress)["text"], progress);
        latch.open();
    }
}
