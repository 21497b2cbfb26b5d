//! What a subsession's commands may write.

use serde_json::json;

use super::names;
use crate::harness::{Project, Reply, brief, reply_done, tool_results, with};

/// Those of the paths that a child with this scope can write.
fn writable(project: &Project, scope: &[&str], paths: &str) -> String {
    let mission = scope.join(" ");
    let command =
        format!("for p in {paths}; do (mkdir -p $(dirname $p) && touch $p) 2> /dev/null && echo $p; done; :");
    project.model.script_for(&mission, [Reply::shell(command), reply_done("Tried.")]);
    project.model.script([Reply::text("Heard.")]);
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    let child = rpc.spawn(&root, with(brief(&mission, ""), json!({ "scope": scope })));
    rpc.answer(&root);
    tool_results(&rpc.journal(&child))[0].ok().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_child_writes_only_under_its_prefixes_and_in_ignored_folders() {
    let project = Project::sandboxed();
    project.git(&["init"]);
    project.write(".gitignore", "/target\n/dist\ngenerated/\n");
    ["src/a/old", "src/b/old", "src/b/generated/old"].iter().for_each(|path| project.write(path, ""));
    std::os::unix::fs::symlink("b", project.path("src/link")).unwrap();
    let paths = "src/a/x src/b/x src/x x new/deep/x target/x src/b/generated/x .git/x .sidekeep/x build/x";
    let scope = ["src/a/*.rs", "new/deep/**", "unused/**", "src/link/**", ".sidekeep/**"];
    assert_eq!(writable(&project, &scope, paths), "src/a/x new/deep/x target/x src/b/generated/x");
    assert_eq!(names(&project), [".git", ".gitignore", "new", "src", "target"]);
}

#[test]
fn a_file_in_scope_opens_its_own_folder_and_none_within_that() {
    let project = Project::sandboxed();
    ["src/lib.rs", "src/deep/old"].iter().for_each(|path| project.write(path, ""));
    assert_eq!(writable(&project, &["src/lib.rs"], "src/lib.rs src/x src/deep/x x"), "src/lib.rs src/x");
}

#[test]
fn the_grant_that_a_blocked_child_advises_lets_its_command_do_its_work() {
    let project = Project::sandboxed();
    project.unset("permissions.shell");
    project.git(&["init"]);
    project.git(&["commit", "--allow-empty", "-m", "First"]);
    project.git(&["branch", "old"]);
    project.model.respond_with(|_| Reply::text("Heard."));
    project.model.script_for("Tidy", [Reply::shell("git branch -D old")]);
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    let child = rpc.spawn(&root, brief("Tidy", "src/**"));
    let grant = rpc.closed_node(&child)["needs"].take();

    let replies = [Reply::shell("git branch -D old"), Reply::shell("touch beyond"), reply_done("Tidied.")];
    project.model.script_for("Tidy", replies);
    let successor = rpc.call("succeed", json!({ "nodeId": child, "grant": grant }))["nodeId"].take();
    rpc.closed_node(successor.as_str().unwrap());
    assert_eq!(project.git(&["branch", "--list", "old"]).stdout, "");
    assert!(!project.exists("beyond"));
}
