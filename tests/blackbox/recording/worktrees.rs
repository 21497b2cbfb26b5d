//! The git folder of a linked worktree or a submodule lies outside the workspace, and undo covers it all the same.

use super::*;
use crate::harness::assert_contains;

/// All that git knows, also of commits that only a reflog or nothing at all leads to.
const KNOWLEDGE: &str =
    "git fsck --no-dangling; git for-each-ref; git status -sb; git stash list; git worktree list";

/// `make` turns the repository `origin`, beside the workspace, into the workspace's own.
fn project(workspace: &str, make: &str) -> Project {
    let project = Project::with_folders("home", workspace);
    project.use_the_sandbox();
    let start = "git config --global user.name Test; git config --global user.email test@example.invalid; cd ~/..; \
        git init -q -b main origin; cd origin; seq 9 > a; git add .; git commit -qm First";
    by_hand(&project, &format!("{start}; {make}"));
    let work = "git branch old $(git commit-tree -m Unmerged HEAD^{tree}); echo more >> a; git stash -q";
    by_hand(&project, work);
    project
}

fn worktree() -> Project {
    project("workspace", "git worktree add -q ../workspace")
}

fn submodule() -> Project {
    let add = "cd ..; git init -q outer; cd outer; rmdir inner; \
        git -c protocol.file.allow=always submodule -q add ../origin inner";
    project("outer/inner", add)
}

#[test]
fn what_a_careless_command_does_to_the_shared_git_folder_goes_back() {
    for project in [worktree(), submodule()] {
        let (mut agent, before) = (Agent::new(&project), by_hand(&project, KNOWLEDGE));
        for careless in [
            "rm -rf \"$(git rev-parse --git-common-dir)\" || true",
            "git branch -D old; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
            "echo new > a; git commit -qam Second; git switch -qc other",
        ] {
            let start = agent.run(careless);
            assert!(agent.listed_paths().iter().any(|path| path.starts_with(".git/refs/")), "{careless}");
            agent.revert(start);
            assert_eq!(by_hand(&project, KNOWLEDGE), before, "{careless}");
        }
    }
}

#[test]
fn what_the_person_has_committed_since_stays_in_either_worktree() {
    let project = worktree();
    let mut agent = Agent::new(&project);
    let start = agent.run("git switch -qc topic; echo x >> a; git commit -qam Agent");
    by_hand(
        &project,
        "git -C ../origin commit -q --allow-empty -m Beside; git commit -q --allow-empty -m Mine",
    );
    let log = by_hand(&project, "git log --all --decorate");

    let answer = agent.call("revert", json!({"toSequence": start}));
    assert_contains(&answer["conflicts"].to_string(), ".git/worktrees/workspace/HEAD");
    assert_eq!(by_hand(&project, "git log --all --decorate"), log);
}

#[test]
fn a_branch_that_the_person_has_checked_out_since_stays() {
    for person in
        ["git -C ../origin switch -q topic", "git worktree add -q ../third topic", "git switch -q topic"]
    {
        let project = worktree();
        let mut agent = Agent::new(&project);
        let start = agent.run("git switch -qc topic; git commit -q --allow-empty -m Agent; git switch -q -");
        by_hand(&project, person);
        let worktrees = by_hand(&project, "git worktree list");

        let answer = agent.call("revert", json!({"toSequence": start}));
        assert_contains(&answer["conflicts"].to_string(), ".git/refs/heads/topic");
        assert_eq!(by_hand(&project, "git worktree list"), worktrees, "{person}");
    }
}

#[test]
fn a_branch_that_a_command_moved_under_another_worktree_goes_back() {
    let project = worktree();
    let (mut agent, before) = (Agent::new(&project), by_hand(&project, KNOWLEDGE));
    let start = agent.run("git update-ref refs/heads/main old");
    agent.revert(start);
    assert_eq!(by_hand(&project, KNOWLEDGE), before);
}

#[test]
fn a_commit_of_the_persons_that_a_command_has_packed_stays_on_its_branch() {
    let project = worktree();
    let mut agent = Agent::new(&project);
    let start = agent.run("git pack-refs --all");
    by_hand(&project, "git -C ../origin commit -q --allow-empty -m Beside");
    agent.run("git pack-refs --all");
    let before = by_hand(&project, KNOWLEDGE);

    let answer = agent.call("revert", json!({"toSequence": start}));
    assert_eq!(by_hand(&project, KNOWLEDGE), before);
    assert_contains(&answer["conflicts"].to_string(), ".git/packed-refs");
}

#[test]
fn a_reftable_that_the_person_has_added_to_stays_whole() {
    let project = Project::sandboxed();
    // An older git cannot make such a repository, so these files stand for one.
    by_hand(&project, "mkdir -p .git/reftable; cd .git/reftable; echo 1 > 1.ref; echo 1.ref > tables.list");
    let mut agent = Agent::new(&project);
    let start = agent.run("cd .git/reftable; echo 2 > 2.ref; echo 2.ref >> tables.list");
    by_hand(&project, "cd .git/reftable; echo 3 > 3.ref; echo 3.ref >> tables.list");

    agent.call("revert", json!({"toSequence": start}));
    assert_eq!(by_hand(&project, "cd .git/reftable; xargs cat < tables.list"), "1\n2\n3\n");
}
