//! Git works in the sandbox, but nothing that would make it run a program can be changed.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{assert_refused, names, run, shell, told_to_the_person};
use crate::harness::{Project, ToolResult, assert_contains, wait_until};

const COMMIT: &str =
    "echo new > new && git add -A && git commit -qm Inside && git log -1 --format=%s --name-only";

fn project() -> Project {
    let project = Project::sandboxed();
    let identity = "[user]\nname = Test\nemail = test@example.invalid\n";
    fs::write(project.scratch().join("user/.gitconfig"), identity).unwrap();
    project
}

fn create_repository(project: &Project, folder: &str) {
    project.git(&["init", "--initial-branch=main", folder]);
    project.git(&["-C", folder, "commit", "--allow-empty", "-m", "First"]);
}

fn repository() -> Project {
    let project = project();
    create_repository(&project, ".");
    project
}

#[test]
fn daily_git_works_and_sees_no_trace_of_the_sandbox() {
    let project = repository();
    assert_eq!(run(&project, COMMIT).ok(), "Inside\n\nnew\n");
    let tidy =
        "touch a && git stash -qu && touch b && git clean -qfd && git switch -qc other && git status -s";
    assert_eq!(run(&project, tidy).ok(), "");
    assert_eq!(names(&project), [".git", "new"]);
}

#[test]
fn a_repository_can_be_made_and_is_protected_from_then_on() {
    let project = project();
    assert_eq!(run(&project, &format!("git init -q && {COMMIT}")).ok(), "Inside\n\nnew\n");
    assert_refused(&project, &["touch .git/hooks/pre-commit"]);
}

#[test]
fn hooks_and_config_cannot_be_changed_nor_the_folder_replaced() {
    let project = repository();
    project.write("shared.gitconfig", "");
    project.git(&["config", "include.path", "../shared.gitconfig"]);
    let config = project.read(".git/config");
    assert_refused(
        &project,
        &[
            "touch .git/hooks/pre-commit",
            "mv .git/hooks .git/moved",
            "git config core.fsmonitor x",
            "git config --global core.fsmonitor x",
            "echo x >> .git/config",
            "ln .git/config linked",
            "echo x >> shared.gitconfig",
            "mv .git moved",
        ],
    );
    assert_eq!(project.read(".git/config"), config);
}

#[test]
fn a_missing_folder_of_hooks_is_protected_and_so_is_one_that_git_does_not_track() {
    let project = repository();
    fs::remove_dir_all(project.path(".git/hooks")).unwrap();
    project.git(&["config", "core.hooksPath", "tools/hooks"]);
    assert_refused(&project, &["mkdir -p .git/hooks && touch .git/hooks/pre-commit"]);
    assert!(!project.exists("tools") && !project.exists(".git/hooks"));
    project.write("tools/hooks/readme", "");
    assert_refused(&project, &["touch tools/hooks/pre-commit", "mv tools moved"]);
    run(&project, "touch tools/other").ok();
}

#[test]
fn a_link_to_tracked_hooks_is_put_back() {
    let project = repository();
    fs::rename(project.path(".git/hooks"), project.path("hooks")).unwrap();
    symlink("../hooks", project.path(".git/hooks")).unwrap();
    project.write("hooks/readme", "");
    project.git(&["add", "hooks"]);
    run(&project, "touch hooks/more && rm .git/hooks && mkdir .git/hooks").ok();
    assert!(project.path(".git/hooks").is_symlink());
}

#[test]
fn what_no_mount_can_protect_is_put_back() {
    let project = repository();
    fs::rename(project.path(".git/hooks"), project.path("hooks")).unwrap();
    symlink("../hooks", project.path(".git/hooks")).unwrap();
    project.git(&["config", "include.path", "../local/config"]);
    create_repository(&project, "../other");
    assert_refused(&project, &["touch .git/hooks/pre-commit"]);

    let result =
        run(&project, "rm .git/hooks; mkdir .git/hooks; echo x > .git/commondir; ln -s ../other/.git local");
    assert_contains(result.ok(), ".git/commondir, so the command's change to it was set aside");
    assert_eq!(project.path(".git/hooks").read_link().unwrap().to_str(), Some("../hooks"));
    assert!(!project.exists(".git/commondir") && !project.exists("local"));
    assert!(project.exists("../other/.git/config"));
}

#[test]
fn the_model_hears_that_an_upstream_was_not_set() {
    let project = repository();
    assert_contains(
        &run(&project, "git switch -c other --track main").output,
        "keeps git's config read-only",
    );
}

#[test]
fn a_worktree_can_commit_but_not_touch_the_shared_hooks_or_config() {
    let project = project();
    create_repository(&project, "../main");
    project.git(&["-C", "../main", "worktree", "add", "../workspace"]);
    project.git(&["-C", "../main", "worktree", "add", "../third"]);
    assert_eq!(run(&project, COMMIT).ok(), "Inside\n\nnew\n");
    assert_refused(
        &project,
        &[
            "touch ../main/file",
            "touch ../main/.git/hooks/pre-commit",
            "git config core.fsmonitor x",
            "echo x > ../main/.git/worktrees/workspace/commondir",
            "echo x > ../main/.git/worktrees/third/commondir",
            "mv ../main/.git/worktrees ../main/.git/moved",
            "echo x > .git",
            "rm .git",
        ],
    );
}

#[test]
fn a_worktree_that_one_command_adds_can_commit_in_the_next() {
    let project = repository();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let commands = [
        "git worktree add -q trees/a && git worktree add -q $TMPDIR/b".to_owned(),
        format!("cd trees/a && {COMMIT}"),
        format!("cd $TMPDIR/b && {COMMIT}"),
    ];
    let results = project.run_tools_in(&mut rpc, &session, commands.map(|command| shell(&command)));
    assert_eq!(results.each_ref().map(|result| result.ok()), ["", "Inside\n\nnew\n", "Inside\n\nnew\n"]);
    let attempts =
        ["echo x > trees/a/.git", "echo x > .git/worktrees/a/commondir", "echo x > .git/worktrees/b/gitdir"];
    assert_refused(&project, &attempts);
}

#[test]
fn gc_works_beside_another_worktree_and_one_that_is_hidden_is_not_pruned() {
    let project = repository();
    project.git(&["worktree", "add", "../beside"]);
    run(&project, "git gc -q").ok();

    let hidden = tempfile::tempdir_in("/tmp").unwrap();
    let hidden = hidden.path().join("hidden");
    project.git(&["worktree", "add", hidden.to_str().unwrap()]);
    run(&project, "git worktree prune");
    project.git(&["-C", hidden.to_str().unwrap(), "status"]);
}

#[test]
fn each_repository_in_a_folder_of_projects_is_protected() {
    let project = project();
    ["api", "web"].into_iter().for_each(|name| create_repository(&project, name));
    project.git(&["-C", "web", "config", "core.hooksPath", "hooks"]);
    project.write("web/hooks/readme", "");
    assert_eq!(run(&project, &format!("cd api && {COMMIT}")).ok(), "Inside\n\nnew\n");
    let attempts = [
        "touch api/.git/hooks/pre-commit",
        "git -C api config core.fsmonitor x",
        "mkdir -p web/hooks && touch web/hooks/pre-commit",
    ];
    assert_refused(&project, &attempts);
}

#[test]
fn a_git_file_cannot_open_someone_elses_repository() {
    let project = project();
    create_repository(&project, "../other");
    run(&project, "echo 'gitdir: ../other/.git' > .git").ok();
    assert_refused(&project, &["touch ../other/.git/planted"]);
}

#[test]
fn a_submodule_can_commit_and_is_protected_too() {
    let project = repository();
    create_repository(&project, "../library");
    let library = project.scratch().join("library");
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        library.to_str().unwrap(),
        "vendor/a",
    ]);
    project.git(&["-C", "vendor/a", "config", "core.hooksPath", "own-hooks"]);
    fs::create_dir(project.path("vendor/a/own-hooks")).unwrap();
    create_repository(&project, "cloned");
    project.git(&["submodule", "add", "./cloned", "cloned"]);
    assert_eq!(run(&project, &format!("cd vendor/a && {COMMIT}")).ok(), "Inside\n\nnew\n");
    assert_refused(
        &project,
        &[
            "touch .git/modules/vendor/a/hooks/pre-commit",
            "mkdir -p vendor/a/own-hooks && touch vendor/a/own-hooks/pre-commit",
            "git -C vendor/a config core.fsmonitor x",
            "mv .git/modules/vendor .git/moved",
            "echo x > vendor/a/.git",
            "touch cloned/.git/hooks/pre-commit",
        ],
    );
}

#[test]
fn a_switch_in_a_script_replaces_the_protected_files_that_git_tracks_so_that_no_commit_undoes_them() {
    let project = repository();
    project.git(&["config", "core.hooksPath", ".githooks"]);
    let files = [".sidekeep/commands/review.md", ".sidekeep/config.toml", ".githooks/pre-push"];
    for branch in ["theirs", "ours"] {
        project.git(&["switch", "-c", branch]);
        files.iter().for_each(|file| project.write(file, format!("# {branch}\n")));
        project.git(&["add", "-A"]);
        project.git(&["commit", "-m", branch]);
    }
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.write(".git/work.sh", format!("git switch -q theirs && {COMMIT}"));
    let [worked] = project.run_tools_in(&mut rpc, &session, [shell("sh .git/work.sh")]);
    assert_eq!(worked.ok(), "Inside\n\nnew\n");
    assert_eq!(files.map(|file| project.read(file)), ["# theirs\n"; 3]);
    let told = told_to_the_person(&mut rpc, &session);
    assert_contains(&told, ".sidekeep/config.toml, which Sidekeep obeys");
    assert_contains(&told, ".githooks/pre-push, which git obeys");
}

#[test]
fn stashing_everything_works_and_settings_that_git_does_not_track_stay_protected() {
    let project = repository();
    assert_eq!(
        run(&project, "touch a && git stash -q --all && ls -A && git stash pop -q > /dev/null").ok(),
        ".git\n"
    );
    project.write(".sidekeep/config.toml", "");
    assert_refused(&project, &["git stash list; rm .sidekeep/config.toml"]);
}

#[test]
fn an_empty_workspace_can_be_cloned_into() {
    let project = project();
    create_repository(&project, "../origin");
    assert_eq!(run(&project, "git clone -q ../origin . && git log --format=%s").ok(), "First\n");
}

#[test]
fn the_person_is_told_of_a_new_hook_and_its_like_among_many_changes() {
    let project = repository();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let plant =
        "touch a{1..80} sub/.git/hooks/pre-commit z/.envrc; mkdir .sidekeep; touch .sidekeep/config.toml";
    project.run_tools_in(&mut rpc, &session, ["git init -q sub; mkdir z", plant].map(shell))[1].ok();
    let told = told_to_the_person(&mut rpc, &session);
    assert_contains(&told, "It changed sub/.git/hooks/pre-commit, which git obeys outside the sandbox.");
    assert_contains(&told, "z/.envrc, which your shell obeys");
    assert_contains(&told, ".sidekeep/config.toml, which Sidekeep obeys");
}

#[test]
fn without_recording_a_branch_that_goes_from_a_git_folder_outside_the_workspace_is_named_with_its_commit() {
    let project = project();
    project.set("sandbox.record", false);
    create_repository(&project, "../main");
    project.git(&["-C", "../main", "worktree", "add", "../workspace"]);
    project.git(&["branch", "old"]);
    let commit = project.git(&["rev-parse", "--short=12", "old"]).stdout;
    assert_eq!(run(&project, "git pack-refs --all").ok(), "");
    let deleted = run(&project, "git update-ref -d refs/heads/old");
    assert_contains(deleted.ok(), &format!("the repository lost refs/heads/old (at {})", commit.trim()));
}

#[test]
fn no_git_is_run_outside_the_sandbox_from_a_folder_that_commands_may_write() {
    let project = repository();
    let (tools, note) = (project.scratch().join("tools"), project.scratch().join("user/ran"));
    fs::create_dir(&tools).unwrap();
    project.set("sandbox.writable", vec![tools.to_str().unwrap()]);
    project.set_env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", tools.display()));
    project.write(".sidekeep/config.toml", "");
    project.write("git", format!("#!/bin/sh\ntouch {note:?}\n"));
    run(&project, "install git ../tools").ok();
    let search = ("grep", json!({ "pattern": "touch" }));
    project.run_tools([
        search,
        shell("/usr/bin/env PATH=/usr/local/bin:/usr/bin git add git"),
        shell("true"),
    ])[0]
        .ok();
    assert!(!note.exists());
}

#[test]
fn a_link_among_the_references_is_not_read() {
    let project = project();
    project.set("sandbox.record", false);
    create_repository(&project, "../main");
    project.git(&["-C", "../main", "worktree", "add", "../workspace"]);
    project.write("../user/private", "made up");
    run(&project, "ln -s ~/private ../main/.git/refs/tags/link").ok();
    assert_eq!(run(&project, "rm ../main/.git/refs/tags/link").ok(), "");
}

#[test]
fn what_a_command_does_to_the_settings_loosens_nothing_until_the_user_agrees() {
    let (project, file) = (repository(), ".sidekeep/config.toml");
    project.write(file, "");
    project.git(&["add", "-A"]);
    project.git(&["commit", "-m", "Settings"]);
    let strict = "[permissions]\ndeny = ['touch *']\n";
    let is_denied = |result: ToolResult| assert_eq!(result.status, "denied");
    project.write(file, strict);
    // Once a command has put the file back, the user's own edit counts at once.
    project.run_tools(["git stash -q", "git stash pop -q"].map(shell))[1].ok();
    project.write(file, "");
    run(&project, "touch a").ok();

    project.write(file, strict);
    let [stashed, touched] = project.run_tools(["rm .sidekeep/config.toml", "touch b"].map(shell));
    stashed.ok();
    is_denied(touched);
    project.kill_service();
    is_denied(run(&project, "touch b"));
    assert_contains(&project.run(&["trust"]).success().stdout, "deny = ['touch *']");
    run(&project, "touch b").ok();
}

#[test]
fn what_a_background_command_does_to_the_settings_loosens_nothing_and_its_end_frees_them() {
    let (project, file) = (repository(), ".sidekeep/config.toml");
    let strict = "[permissions]\ndeny = ['touch *']\n";
    project.write(file, strict);
    project.git(&["add", "-A"]);
    let run_in_background = |then: &str| {
        let (latch, mut rpc) = (project.latch(), project.rpc());
        let session = rpc.create_session();
        let call = json!({ "command": format!("{}; {then}", latch.command()), "background": true });
        project.run_tools_in(&mut rpc, &session, [("shell", call)])[0].ok();
        latch.open();
        wait_until("its end", || rpc.state(&session)["background"].get(0).is_none());
    };
    run_in_background("true");
    project.write(file, "");
    run(&project, "touch a").ok();

    project.write(file, strict);
    run_in_background(": > .sidekeep/config.toml");
    assert_eq!((project.read(file), run(&project, "touch b").status), ("".into(), "denied".into()));
}

#[test]
fn no_command_ends_what_trusted_settings_restrict_or_brings_back_trust_that_had_lapsed() {
    let (project, file) = (repository(), ".sidekeep/config.toml");
    project.set("sandbox.enabled", false);
    let trust = |settings: &str| {
        project.write(file, settings);
        project.git(&["add", "-A"]);
        project.git(&["commit", "-m", "Settings"]);
        project.run(&["trust"]).success();
    };
    trust("sandbox.enabled = true\n");
    run(&project, "git stash list && rm .sidekeep/config.toml").ok();
    assert_refused(&project, &["touch .git/hooks/pre-commit"]);

    project.set("sandbox.enabled", true);
    trust("sandbox.enabled = false\n");
    project.write(file, "");
    run(&project, "git stash -q").ok();
    assert_refused(&project, &["touch .git/hooks/pre-commit"]);
}

#[test]
fn the_person_is_told_of_any_change_to_hooks_that_are_open_whatever_the_files_are_called() {
    let project = repository();
    project.git(&["config", "core.hooksPath", "bin/hooks"]);
    ["bin/hooks/pre-commit", "bin/hooks/lib/shared.sh", "check.sh"]
        .into_iter()
        .for_each(|file| project.write(file, ""));
    symlink("../../check.sh", project.path(".git/hooks/pre-push")).unwrap();
    project.git(&["add", "-A"]);
    let mut rpc = project.rpc();
    for (file, hook) in [
        ("bin/hooks/pre-commit", "bin/hooks/pre-commit"),
        ("bin/hooks/lib/shared.sh", "bin/hooks/lib/shared.sh"),
        ("bin/hooks/sendemail-validate", "bin/hooks/sendemail-validate"),
        ("check.sh", ".git/hooks/pre-push"),
    ] {
        let session = rpc.create_session();
        let commands = ["touch bin/other".to_owned(), format!("echo : >> {file}")];
        project.run_tools_in(&mut rpc, &session, commands.map(|command| shell(&command)))[1].ok();
        let told = told_to_the_person(&mut rpc, &session);
        assert_contains(&told, &format!("they run outside the sandbox: {hook}."));
        assert_eq!(told.matches("outside the sandbox").count(), 1, "{told}");
    }
}

#[test]
fn doctor_runs_no_bubblewrap_from_a_folder_that_commands_may_write() {
    let project = project();
    let (tools, note) = (project.scratch().join("tools"), project.scratch().join("user/ran"));
    fs::create_dir(&tools).unwrap();
    project.set("sandbox.writable", vec![tools.to_str().unwrap()]);
    project.set_env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", tools.display()));
    project.write("bwrap", format!("#!/bin/sh\ntouch {note:?}\n"));
    run(&project, "install bwrap ../tools").ok();
    assert_contains(&project.run(&["doctor"]).stdout, "commands run in /");
    assert!(!note.exists());
}
