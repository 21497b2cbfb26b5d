//! Changes that reach further than the name that a command used.

use super::pictures::{assert_same, picture};
use super::*;
use crate::harness::{assert_contains, kinds};

fn repository() -> Project {
    let project = Project::sandboxed();
    by_hand(
        &project,
        "git init -q -b main; git config user.name Test; git config user.email test@example.com",
    );
    by_hand(&project, "mkdir src; seq 9 > src/a; echo 1 > src/b; git add .; git commit -qm First");
    project
}

#[test]
fn a_write_through_a_hard_link_goes_back_under_each_name() {
    let project = repository();
    by_hand(&project, "ln src/a twin");
    let (mut agent, before) = (Agent::new(&project), picture(&project));
    let start = agent.run("cp -al src bak");
    agent.run("echo broken > src/a; echo broken > bak/b");
    assert_eq!(agent.listed_paths(), ["bak/a", "bak/b", "src/a", "src/b", "twin"]);

    agent.revert(start);
    assert_same(&picture(&project), &before, "");
}

#[test]
fn a_moved_file_goes_back_with_what_the_person_has_changed_in_it_however_often() {
    for edit in ["true", "sed -i s/1/agent/ lib/a"] {
        let project = repository();
        let mut agent = Agent::new(&project);
        let first = agent.run("touch earlier");
        let second = agent.run("mv src lib");
        agent.run(edit);
        by_hand(&project, "echo mine >> lib/a");
        let later = picture(&project);
        let assert_back = || {
            assert_eq!(project.read("src/a"), by_hand(&project, "seq 9; echo mine"), "{edit}");
            assert!(!project.exists("lib") && project.exists("src/b"), "{edit}");
        };

        let undo = agent.revert(second);
        assert_back();
        agent.revert(first);
        assert_back();
        agent.revert(undo);
        assert_same(&picture(&project), &later, edit);
    }
}

#[test]
fn a_command_that_rewrites_head_is_not_taken_for_someone_switching_the_branch() {
    let project = repository();
    by_hand(&project, "for n in $(seq 60); do echo main > file$n; done");
    let mut agent = Agent::new(&project);
    let start = agent.run("sed -i s/main/part/ file* .git/HEAD");

    assert!(!kinds(&agent.rpc.journal(&agent.session)).contains(&"ApprovalRequested"));
    agent.revert(start);
    assert_eq!(by_hand(&project, "git branch --show-current"), "main\n");
}

#[test]
fn a_new_worktree_works_again_once_its_revert_is_undone() {
    let project = repository();
    let mut agent = Agent::new(&project);
    let start = agent.run("git worktree add -q tree -b topic");
    let undo = agent.revert(start);
    assert!(!project.exists("tree"));

    agent.revert(undo);
    assert_eq!(by_hand(&project, "git -C tree status -sb"), "## topic\n");
}

#[test]
fn head_stays_on_a_branch_where_the_person_has_committed_or_staged() {
    for work in ["git commit -qam Mine", "git add src/b"] {
        let project = repository();
        let mut agent = Agent::new(&project);
        let start = agent.run("git checkout -qb topic; echo x >> src/a; git commit -qam Agent");
        by_hand(&project, &format!("echo 2 > src/b; {work}"));
        let log = by_hand(&project, "git log --decorate");

        let answer = agent.call("revert", json!({"toSequence": start}));
        assert_contains(&answer["conflicts"].to_string(), ".git/HEAD");
        assert_eq!(by_hand(&project, "git log --decorate"), log, "{work}");
    }
}
