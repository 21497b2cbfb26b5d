//! Careless commands under the default settings, each taken back by one plain revert.

use super::pictures::{assert_same, picture};
use super::*;

/// A repository with a commit, a staged file, an edit that is not staged, and ignored data.
fn repository() -> Project {
    let project = Project::sandboxed();
    project.unset("permissions.shell");
    project.write(".gitignore", "data/\n*.db\n*.local\n");
    by_hand(
        &project,
        r#"
        mkdir -p src data/raw; echo 'class widget: pass' > src/widget.py; echo 'A widget.' > README; echo 1 > app.local
        echo rows > data/raw/set.csv; head -c 50000 /dev/urandom > data/model; sqlite3 dev.db 'create table widget(x)'
    "#,
    );
    for arguments in
        [&["init", "-q"][..], &["add", "."], &["add", "-f", "app.local"], &["commit", "-qm", "Add a widget"]]
    {
        project.git(arguments);
    }
    by_hand(&project, "echo staged > new; git add new; echo unsaved >> README; echo mine > app.local");
    project
}

fn git_says(project: &Project) -> String {
    by_hand(
        project,
        "git fsck --no-dangling 2>&1; git log --all --stat; git --no-optional-locks status --short --branch",
    )
}

/// Runs the command, reverts it, and gives the diff from in between.
#[track_caller]
fn assert_taken_back(project: &Project, command: &str) -> Vec<String> {
    let outside_git = |project| {
        let mut picture = picture(project);
        picture.retain(|path, _| !path.starts_with(".git"));
        picture
    };
    let (files, git) = (outside_git(project), git_says(project));
    let mut agent = Agent::new(project);
    let start = agent.begin([command]);
    agent.finish();
    assert_ne!(outside_git(project), files, "{}", agent.last_result());
    let diff = agent.diff();

    agent.revert(start);
    assert_same(&outside_git(project), &files, command);
    assert_eq!(git_says(project), git);
    diff
}

#[test]
fn ignored_files_that_were_deleted_are_listed_and_come_back() {
    let diff = assert_taken_back(&repository(), "rm -rf data dev.db");
    assert_eq!(diff, ["deleted data/model", "deleted data/raw/set.csv", "deleted dev.db"]);
}

#[test]
fn a_large_file_that_was_deleted_is_listed_and_comes_back() {
    let project = repository();
    by_hand(&project, "head -c 20M /dev/urandom > video");
    assert_eq!(assert_taken_back(&project, "rm video"), ["deleted video"]);
}

#[test]
fn a_replacement_that_runs_through_gits_folder_is_taken_back() {
    assert_taken_back(&repository(), "grep -rl widget . | xargs sed -i s/widget/part/");
}

#[test]
fn a_deleted_workspace_comes_back_with_its_history() {
    assert_taken_back(&repository(), r#"rm -rf "$PWD""#);
}

#[test]
fn edits_to_a_tracked_file_that_is_also_ignored_come_back_after_a_checkout() {
    assert_eq!(
        assert_taken_back(&repository(), "git checkout -- ."),
        ["modified README", "modified app.local"]
    );
}

#[test]
fn an_ignored_folder_that_was_moved_is_put_back_also_from_the_sessions_tmp() {
    assert_taken_back(&repository(), "mv data datasets");

    let project = repository();
    let before = picture(&project);
    let mut agent = Agent::new(&project);
    let start = agent.run("mv data /tmp/bak");
    project.stop_service();
    agent.rpc = project.rpc();
    agent.revert(start);
    assert_same(&picture(&project), &before, "after a restart");
}

#[test]
fn a_rename_and_a_formatter_after_an_edit_all_go_back() {
    let project = repository();
    let (mut agent, before) = (Agent::new(&project), picture(&project));
    let start = agent.sequence();
    let edit = ("edit", json!({"path": "src/widget.py", "old": "pass", "new": "x=1"}));
    let format = ("shell", json!({"command": "mv src lib && sed -i 's/=/ = /' lib/widget.py"}));
    project.run_tools_in(&mut agent.rpc, &agent.session, [edit, format]);

    agent.revert(start);
    assert_same(&picture(&project), &before, "");
}

/// The benchmark does the same with 100,000 files.
#[test]
fn more_files_than_any_event_could_list_all_come_back() {
    let project = Project::sandboxed();
    for number in 0..2500 {
        project.write(
            format!("folder-with-a-long-name-{}/file-with-a-long-name-{number}", number % 50),
            number.to_string(),
        );
    }
    let (mut agent, before) = (Agent::new(&project), picture(&project));
    let start = agent.run("rm -rf *");
    assert_eq!(agent.last_changes().counts.source, 2500);

    agent.revert(start);
    assert_same(&picture(&project), &before, "");
}
