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
