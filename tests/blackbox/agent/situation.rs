//! What the model is told of where and when it works.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::context::assert_each_request_extends_the_last;
use crate::harness::{Project, Reply, Running, assert_contains, brief, reply_done, reply_spawn, wait_for};

fn repository() -> Project {
    let project = Project::new();
    project.write("AGENTS.md", "Root rule.");
    project.write("packages/AGENTS.md", "Rule of packages.");
    project.write("packages/api/AGENTS.md", "Rule of the API.");
    project.write("packages/api/a.py", "one");
    project.write("packages/web/AGENTS.md", "Rule of the web.");
    project.git(&["init", "-b", "topic"]);
    project.git(&["add", "."]);
    project.git(&["commit", "-m", "First"]);
    project.model.respond_with(|_| Reply::text("Fine."));
    project
}

fn run_in(project: &Project, folder: &str, arguments: &[&str]) {
    Running::start(project.command(arguments).current_dir(project.path(folder))).finish().success();
}

fn last_system_prompt(project: &Project) -> String {
    project.model.request(project.model.request_count()).texts("system").concat()
}

/// On a busy machine git can miss its moment, which a session does not wait for.
fn system_prompt_with_files(project: &Project, folder: &str) -> String {
    wait_for("git to list the files in time", || {
        run_in(project, folder, &["run", "fix the tests here"]);
        Some(last_system_prompt(project)).filter(|system| !system.contains("see git status"))
    })
}

fn today(project: &Project) -> String {
    Running::start(project.program("date").arg("+%F")).finish().success().stdout.trim().to_owned()
}

#[test]
fn a_run_in_a_folder_tells_of_that_folder_its_instructions_the_date_the_system_and_the_repository() {
    let project = repository();
    project.write("packages/api/a.py", "two");
    project.write("new\nline.txt", "x");
    // At any hour, the date in one of these zones is not that of UTC.
    for zone in ["EAST-14", "WEST12"] {
        project.set_env("TZ", zone);
        let before = today(&project);
        let system = system_prompt_with_files(&project, "packages/api");
        assert!(
            [before, today(&project)].iter().any(|date| system.contains(&format!("Date: {date}."))),
            "{system}"
        );
    }
    let system = last_system_prompt(&project);
    assert_contains(
        &system,
        &format!("Workspace root: {:?}\nThe user is in \"packages/api\"", project.workspace),
    );
    assert_contains(&system, "System: linux");
    assert_contains(&system, r#"Git branch: "topic". Already modified"#);
    assert_contains(&system, r#"began: "packages/api/a.py", "new\nline.txt"."#);
    for rule in ["Root rule.", "Rule of packages.", "Rule of the API."] {
        assert_contains(&system, rule);
    }
    assert!(!system.contains("Rule of the web."));
}

#[test]
fn a_later_change_is_appended_once_and_the_sessions_own_edits_are_not_news() {
    let project = repository();
    project.model.script([Reply::call("write", json!({"path": "mine.txt", "content": "x"}))]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    run_in(&project, "packages/api", &["run", "--session", &session, "First"]);
    project.stop_service();
    run_in(&project, "packages/api", &["run", "--session", &session, "Second"]);
    assert_eq!(project.model.request(3).texts("user"), ["First", "Second"]);

    project.git(&["switch", "-c", "other"]);
    run_in(&project, "packages/web", &["run", "--session", &session, "Third"]);
    run_in(&project, "packages/web", &["run", "--session", &session, "Fourth"]);
    let request = project.model.request(5);
    let ["First", "Second", rules, situation, "Third", "Fourth"] = request.texts("user")[..] else {
        panic!("{:?}", request.texts("user"))
    };
    assert!(rules.contains("Rule of the web.") && !rules.contains("Root rule."), "{rules}");
    assert_contains(situation, r#"The user is in "packages/web""#);
    assert_contains(situation, r#"Git branch: "other""#);
    assert!(!situation.contains("mine.txt"));
    assert_each_request_extends_the_last(&project);
}

#[test]
fn a_child_hears_where_the_person_is_and_what_holds_there() {
    let project = repository();
    project.model.script([reply_spawn([brief("Look around", "packages/web/**")])]);
    project.model.script_for("Look around", [reply_done("Looked.")]);
    run_in(&project, "packages/api", &["run", "Delegate"]);
    let requests = project.model.requests();
    let child = requests.iter().find(|request| !request.opens_with("Delegate")).unwrap();
    assert_contains(child.texts("system")[0], r#"The user is in "packages/api""#);
    assert_eq!(child.texts("system"), requests[0].texts("system"));
}

#[test]
fn looking_for_modified_files_runs_nothing_that_the_repository_names_and_lists_only_a_few() {
    let project = repository();
    let (program, mark) = (project.scratch().join("program"), project.scratch().join("ran"));
    fs::write(&program, format!("#!/bin/sh\ntouch {}\ncat\n", mark.display())).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    fs::copy(&program, project.path(".git/hooks/post-index-change")).unwrap();
    for key in ["core.fsmonitor", "filter.odd.name.clean"] {
        project.git(&["config", key, program.to_str().unwrap()]);
    }
    project.write(".git/info/attributes", "* filter=odd.name\n");
    project.write("packages/api/a.py", "two");
    (0..300).for_each(|number| project.write(format!("file-{number}.txt"), "x"));

    let system = system_prompt_with_files(&project, ".");
    assert!(!mark.exists());
    let (_, surroundings) = system.split_once("Your surroundings").unwrap();
    assert!(surroundings.len() < 700 && surroundings.ends_with(" more."), "{surroundings}");
    assert_contains(surroundings, "packages/api/a.py");
}

#[test]
fn a_git_that_never_answers_holds_up_no_turn() {
    let project = repository();
    let git = project.scratch().join("git");
    fs::write(&git, "#!/bin/sh\nexec /bin/sleep 600\n").unwrap();
    fs::set_permissions(&git, fs::Permissions::from_mode(0o755)).unwrap();
    project.set_env("PATH", project.scratch());
    project.run(&["run", "Hello"]).success();
    assert_contains(&last_system_prompt(&project), "began: unknown; see git status.");
}

#[test]
fn a_script_can_name_the_folder_but_none_outside_the_workspace() {
    let project = repository();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.refused("prompt", json!({"sessionId": session, "text": "Hi", "folder": "../x"}), "INVALID_PARAMS");
    rpc.call("prompt", json!({"sessionId": session, "text": "Hi", "folder": "./packages/web/"}));
    assert_contains(project.model.request(1).texts("system")[0], r#"The user is in "packages/web""#);
}
