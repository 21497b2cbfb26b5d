//! What goes back in git's folder, and what never does.

use super::*;
use crate::harness::{Reply, assert_contains};

const COMMIT: &str = "echo 2 > a && git commit -qam Second";

/// A repository with one commit, in which the session may run any git command.
fn repository(project: Project) -> Project {
    project.write("a", "1\n");
    sh(&project, "git init -q -b main; git config user.name Test; git config user.email test@example.com");
    sh(&project, "git add a; git commit -qm First");
    project
}

fn git_says(project: &Project) -> String {
    sh(
        project,
        "git fsck --no-dangling 2>&1; git log --branches --tags --decorate; git stash list; git status -sb",
    )
}

#[test]
fn git_says_what_it_said_before_and_then_what_it_said_after() {
    for command in [
        COMMIT,
        "git switch -qc topic && echo 2 > a && git commit -qam Topic && git tag v1",
        "git commit -q --amend -m Other",
        "git stash -q --include-untracked",
        "git reset -q --hard && git branch -D old",
        "git commit -qm Staged && git gc -q --prune=now",
        "git stash -q && git merge -q old || true",
        "find .git -type f -not -path '*/hooks/*' -not -name config -delete",
    ] {
        for project in [Project::sandboxed(), Project::new()].map(repository) {
            sh(&project, "git switch -qc old; echo old > a; git commit -qam Old; git switch -q main");
            sh(
                &project,
                "echo new > a; git commit -qam New; echo > staged; git add staged; echo > untracked",
            );
            let (before, mut agent) = (git_says(&project), Agent::new(&project));
            let start = agent.turn([shell(command)]);
            let after = project.exists(".git/HEAD").then(|| git_says(&project));

            let reverted = agent.revert_commands(start);
            assert!(reverted.conflicts.is_empty() && !reverted.git.is_empty(), "{command}: {reverted:?}");
            assert_eq!((git_says(&project), reverted.warnings.as_str()), (before, ""), "{command}");
            if let Some(after) = after {
                assert_eq!(agent.revert(reverted.undo.unwrap()).conflicts, NONE, "{command}");
                assert_eq!(git_says(&project), after, "{command}");
            }
        }
    }
}

#[test]
fn a_commit_that_is_taken_back_keeps_its_objects_and_its_line_in_the_reflog() {
    let project = repository(Project::sandboxed());
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell(COMMIT)]);
    // This writes the index anew, and stages nothing.
    let commit = sh(&project, "touch -d 2001-01-01 a; git status > /dev/null; git rev-parse HEAD");

    assert_eq!(agent.revert(start).cleanly(["a"]).git, [".git/index", ".git/refs/heads/main"]);
    assert_eq!(sh(&project, "git log --format=%s; git status --short"), "First\n");
    assert_eq!(sh(&project, &format!("git show {}:a", commit.trim())), "2\n");
    assert_contains(&project.read(".git/logs/HEAD"), commit.trim());
}

#[test]
fn a_turn_that_only_looked_at_git_has_nothing_to_ask_or_report() {
    for project in [Project::sandboxed(), Project::new()].map(repository) {
        let (mut agent, index) = (Agent::new(&project), fs::read(project.path(".git/index")).unwrap());
        let start = agent.turn([shell("touch -d 2001-01-01 a; git status")]);
        assert_ne!(fs::read(project.path(".git/index")).unwrap(), index);
        assert_eq!(agent.revert_with(start, json!({"dryRun": true})).cleanly([]).git, NONE);
        sh(&project, "echo > mine; git add mine");

        assert_eq!(agent.revert(start).cleanly([]).git, NONE);
        assert_eq!(sh(&project, "git status --short"), "A  mine\n");
        assert_eq!(agent.call("diff", json!({}))["files"], json!([]));
    }
}

#[test]
fn a_ref_and_an_index_that_have_moved_on_stay_and_the_revert_says_so() {
    for packs in ["true", "git pack-refs --all"] {
        let project = repository(Project::sandboxed());
        let mut agent = Agent::new(&project);
        let start = agent.turn([shell(&format!("{COMMIT} && git tag v1 && {packs}"))]);
        sh(&project, &format!("echo > mine; git add mine; git commit -qm Mine; {packs}"));

        let reverted = agent.revert(start);
        for path in [".git/index", ".git/refs/heads/main"] {
            assert_contains(&reverted.warnings, &format!("{path} is left as it is"));
        }
        assert_eq!(sh(&project, "git log --format=%s; git status --short"), "Mine\nSecond\nFirst\n M a\n");
    }
}

#[test]
fn a_ref_that_was_only_packed_since_goes_back_unless_git_holds_its_lock() {
    let project = repository(Project::sandboxed());
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell(COMMIT)]);
    sh(&project, "git pack-refs --all; touch .git/refs/heads/main.lock");
    assert_contains(&agent.revert(start).warnings, "git is at work on it");

    sh(&project, "rm .git/refs/heads/main.lock");
    agent.revert(start).cleanly([]);
    assert_eq!(sh(&project, "git log --format=%s; git status --short"), "First\n");
}

#[test]
fn a_commit_on_a_packed_branch_goes_back_and_forth_until_the_person_moves_the_branch() {
    let project = repository(Project::sandboxed());
    sh(&project, "git pack-refs --all");
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell(COMMIT)]);
    let log = || sh(&project, "git log --format=%s");

    let undo = agent.revert(start).cleanly(["a"]).undo.unwrap();
    assert_eq!(log(), "First\n");
    agent.revert(undo).cleanly(["a"]);
    assert_eq!(log(), "Second\nFirst\n");
    let undo = agent.revert(start).undo.unwrap();
    sh(&project, "git commit -q --allow-empty -m Mine; git pack-refs --all");
    assert_eq!(agent.revert(undo).conflicts, [".git/refs/heads/main"]);
    assert_eq!(log(), "Mine\nFirst\n");
}

#[test]
fn a_branch_does_not_go_back_to_a_commit_that_has_been_pruned() {
    let project = repository(Project::sandboxed());
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell("git commit -q --amend -m Other")]);
    sh(&project, "git reflog expire --expire=now --all; git gc -q --prune=now");

    assert_contains(&agent.revert(start).warnings, "git has since pruned commit");
    assert_eq!(sh(&project, "git fsck; git log --format=%s"), "Other\n");
}

#[test]
fn a_pushed_commit_gets_a_warning_and_the_remote_ref_stays() {
    for then in ["true", "git commit -q --allow-empty -m Third", "git gc -q"] {
        let project = repository(Project::new());
        sh(
            &project,
            "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main",
        );
        let mut agent = Agent::new(&project);
        let start = agent.turn([shell(&format!("{COMMIT} && git push -q origin main && {then}"))]);
        let pushed = sh(&project, "git rev-parse origin/main");
        let unpushed =
            agent.turn([shell("git commit -q --allow-empty -m Local && git branch copy origin/main")]);

        agent.revert_commands(unpushed).cleanly([]);
        let warning = format!("Commit {} of main has been pushed: it is on origin/main", &pushed[..7]);
        assert_contains(&agent.revert_commands(start).warnings, &warning);
        assert_eq!(
            sh(&project, "git log --format=%s; git rev-parse origin/main"),
            format!("First\n{pushed}")
        );
    }
}

#[test]
fn hooks_and_config_go_back_to_what_was_there_and_never_to_what_the_session_wrote() {
    let project = repository(Project::new());
    project.write(".git/hooks/pre-push", "the person's");
    let (mut agent, config) = (Agent::new(&project), project.read(".git/config"));
    let plant = "echo planted > .git/hooks/pre-commit; rm .git/hooks/pre-push; git config core.pager planted";
    let start = agent.turn([shell(plant), shell("rm .git/hooks/pre-commit")]);
    let results = agent.journal().into_iter().filter(|event| crate::harness::kind(event) == "ToolResult");
    let between = results.map(|event| event["sequence"].as_u64().unwrap()).next().unwrap();
    let is_clean = || !project.exists(".git/hooks/pre-commit") && project.read(".git/config") == config;

    assert_eq!(agent.revert_commands(between).conflicts, [".git/hooks/pre-commit"]);
    let undo = agent.revert_commands(start).cleanly([]).undo.unwrap();
    assert!(is_clean() && project.read(".git/hooks/pre-push") == "the person's");
    let undone = agent.revert(undo);
    assert_eq!(undone.conflicts, [".git/config"]);
    assert_contains(&undone.warnings, "never brings in a hook or a config");
    assert!(is_clean());
}

#[test]
fn a_repository_that_the_turn_made_goes_whole_or_not_at_all() {
    let project = repository(Project::sandboxed());
    let mut agent = Agent::new(&project);
    let start = agent.turn([shell("git clone -q --no-hardlinks . copy")]);
    sh(&project, "cd copy; touch -d 2001-01-01 a; git status");

    let reverted = agent.revert(start).cleanly(["copy/a"]);
    assert_eq!((reverted.git, project.exists("copy")), (vec!["copy/.git".to_owned()], false));
    agent.revert(reverted.undo.unwrap()).cleanly(["copy/a"]);
    sh(
        &project,
        "git -C copy -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Mine",
    );

    assert_eq!(agent.revert(start).conflicts, ["copy/.git"]);
    assert_eq!(sh(&project, "cd copy; git fsck; git log --format=%s"), "Mine\nFirst\n");
}

#[test]
fn a_fork_takes_gits_folder_back_and_an_imported_copy_never_writes_there() {
    let project = repository(Project::sandboxed());
    let mut agent = Agent::new(&project);
    let (start, config) = (agent.sequence(), project.read(".git/config"));
    let rename = Reply::call("edit", edit(".git/config", "name = Test", "name = Other").1);
    project.model.script([rename, Reply::shell(COMMIT), Reply::text("Done.")]);
    agent.call("prompt", json!({"text": "Commit.", "onApproval": "allow"}));
    agent.rpc.answer(&agent.session);
    let (original, file) = (agent.session.clone(), project.scratch().join("export"));
    agent.call("exportSession", json!({"path": file}));
    let fingerprint = || sh(&project, "find .git -type f | sort | xargs cksum");
    let before = fingerprint();

    agent.session =
        agent.rpc.call("importSession", json!({"path": file}))["sessionId"].as_str().unwrap().to_owned();
    let reverted = agent.revert_commands(start);
    assert_eq!(reverted.conflicts, [".git/config", ".git/refs/heads/main"]);
    assert_eq!((fingerprint(), project.read("a").as_str()), (before, "1\n"));

    agent.session =
        agent.rpc.call("fork", json!({"sessionId": original}))["sessionId"].as_str().unwrap().to_owned();
    agent.revert(start).cleanly([]);
    assert_eq!(
        (sh(&project, "git log --format=%s").as_str(), project.read(".git/config")),
        ("First\n", config)
    );
}
