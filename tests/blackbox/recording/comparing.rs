//! Where a command cannot be recorded, the workspace is compared before and after each call.

use super::*;
use crate::harness::{assert_contains, kinds};

#[test]
fn a_save_during_a_call_is_uncertain_and_one_between_calls_is_not_the_turns() {
    let project = comparing_project();
    let (mut agent, latch, gate) = (Agent::new(&project), project.latch(), crate::harness::Gate::new());
    project.model.script([
        Reply::shell(latch.command()),
        Reply::gate(&gate).and_call("shell", json!({"command": "touch made"})),
    ]);
    project.model.script([Reply::text("Done.")]);
    agent.rpc.prompt(&agent.session, "Go.");
    latch.wait_until_reached();
    project.write("during", "mine");
    latch.open();
    gate.wait_until_reached();
    project.write("between", "mine");
    gate.open();
    agent.finish();

    assert_eq!(agent.diff(), ["added during", "added made"]);
    assert!(
        agent.call("diff", json!({}))["files"]
            .as_array()
            .unwrap()
            .iter()
            .all(|file| file["uncertain"] == true)
    );
}

#[test]
fn a_command_that_plainly_deletes_what_is_not_covered_asks_first() {
    let project = comparing_project();
    by_hand(
        &project,
        "git init -q; echo data > .gitignore; mkdir -p data/sub; echo 1 > data/small; truncate -s 2M data/sub/big",
    );
    let mut agent = Agent::new(&project);
    for command in ["rm -rf data", "cd data && rm -r s*b", "git clean -fdx", "find data -delete"] {
        agent.begin([command]);
        assert_eq!(agent.rpc.question(&agent.session)["access"]["path"], "data/sub/big", "{command}");
        agent.rpc.decide(&agent.session, "deny");
        agent.finish();
        assert!(agent.last_result()["status"] == "denied" && project.exists("data/small"), "{command}");
    }

    let start = agent.run("rm data/small; git clean -ndx");
    agent.revert(start);
    assert_eq!(project.read("data/small"), "1\n");
}

#[test]
fn a_large_pack_of_gits_is_kept() {
    let project = comparing_project();
    by_hand(&project, "mkdir -p .git/objects/pack; truncate -s 17M .git/objects/pack/pack-1.pack");
    let mut agent = Agent::new(&project);
    agent.run("true");
    assert_eq!(agent.listed(), []);
    agent.run("rm .git/objects/pack/pack-1.pack");

    let pack = agent.listed().remove(0).before.unwrap().version.unwrap();
    assert!(
        versions(&project).has(&pack).unwrap()
            && !kinds(&agent.rpc.journal(&agent.session)).contains(&"ApprovalRequested")
    );
}

#[test]
fn doctor_names_the_back_end() {
    let finding = |project: Project| {
        let findings = project.run(&["doctor", "--json"]).stdout;
        findings.split('{').find(|finding| finding.contains("\"undo\"")).unwrap().to_owned()
    };
    assert_contains(&finding(Project::sandboxed()), "are recorded");
    assert_contains(&finding(comparing_project()), "sandbox.record");
    assert_contains(&finding(Project::new()), "compares");
}
