//! A command's `workdir`.

use serde_json::{Value, json};

use crate::harness::{Project, Reply, assert_contains, tool_results, with_and_without_the_sandbox};

fn run_in(workdir: &str, command: &str) -> (&'static str, Value) {
    ("shell", json!({ "command": command, "workdir": workdir }))
}

fn a_command_runs_in_its_workdir_or_not_at_all(project: Project) {
    for file in ["build/a", "pkg/build/a", "-it's $odd/here"] {
        project.write(file, "");
    }
    let [removed, odd, missing, outside] = project.run_tools([
        run_in("pkg", "rm -rf build"),
        run_in("-it's $odd", "true & ls"),
        run_in("absent", "true; rm -rf build"),
        run_in("../absent", "true; rm -rf build"),
    ]);
    removed.ok();
    assert_eq!(odd.ok(), "here\n");
    assert_contains(missing.failure(), "absent is not a folder");
    assert_eq!(outside.exit_code, Some(1));
    assert_eq!((project.exists("build/a"), project.exists("pkg/build")), (true, false));
}

with_and_without_the_sandbox! {
    a_command_runs_in_its_workdir_or_not_at_all,
}

#[test]
fn the_question_the_rules_and_the_step_all_have_the_folder() {
    let project = Project::sandboxed();
    project.set("permissions.shell", "auto");
    project.set("permissions.deny", json!(["read:private/**", "write:pkg/kept"]));
    for file in ["private/a", "pkg/kept", ".aws/credentials", "pkg/free"] {
        project.write(file, "words\n");
    }
    let cases = [("private", "cat a"), ("pkg", "rm kept"), (".aws", "cat credentials"), ("pkg", "cat free")];
    project.model.script(cases.map(|(folder, command)| Reply::call("shell", run_in(folder, command).1)));
    project.model.script([Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    for (folder, command) in &cases[..3] {
        assert_eq!(rpc.question(&session)["access"]["command"], format!("cd ./{folder} || exit; {command}"));
        rpc.decide(&session, "deny");
    }
    rpc.answer(&session);
    assert_eq!(tool_results(&rpc.journal(&session))[3].ok(), "words\n");
    let items = rpc.call("transcript", json!({ "sessionId": session })).to_string();
    assert_contains(&items, r#""subject":"cd ./pkg || exit; cat free""#);
    assert_contains(&items, "It names a file that may hold secrets.");
}

#[test]
fn a_workdir_alone_needs_no_rule() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.set("permissions.allow", json!(["touch made"]));
    project.write("pkg/a", "");
    project.run_tools([run_in("pkg", "touch made")]);
    assert!(project.exists("pkg/made"));
}
