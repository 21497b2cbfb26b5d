//! What a command sees of the home folder.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use super::{assert_refused, run, shell, told_to_the_person};
use crate::harness::{Project, assert_contains};
use crate::secrets::files_holding;

/// A project whose workspace lies in the user's home folder, as most do.
pub fn at_home() -> Project {
    let project = Project::with_folders("home", "user/code/workspace");
    project.use_the_sandbox();
    project
}

pub fn put(project: &Project, name: &str, content: &str) -> PathBuf {
    let path = project.scratch().join("user").join(name);
    project.write(&path, content);
    path
}

pub fn put_program(project: &Project, name: &str, script: &str) -> PathBuf {
    let path = put(project, name, &format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn settings_and_logins_that_a_variable_moves_out_of_the_home_folder_give_no_token_away() {
    let project = at_home();
    let moved = project.scratch().join("opt");
    project.write(moved.join("npmrc"), "fund=false\n//a.test/:_authToken=made-up-1\n");
    project.write(moved.join("cargo/credentials"), "[registry]\ntoken = \"made-up-2\"\n");
    project.set_env("NPM_CONFIG_USERCONFIG", moved.join("npmrc"));
    project.set_env("CARGO_HOME", moved.join("cargo"));
    let count = "cat $NPM_CONFIG_USERCONFIG $CARGO_HOME/cred* 2> /dev/null | grep -c -e fund -e made-up";
    assert_eq!(run(&project, count).ok(), "1\n");
}

#[test]
fn only_toolchains_caches_and_what_the_user_adds_are_there() {
    let project = at_home();
    let hidden = [
        ".ssh/id_ed25519",
        ".bashrc",
        ".config/any/settings",
        ".cargo/credentials.toml",
        ".cache/browser/page",
        "code/other/a",
    ];
    for name in hidden.into_iter().chain([".rustup/settings.toml", ".cache/pip/a", "shared/a"]) {
        put(&project, name, "made up\n");
    }
    let attempts = hidden.map(|name| format!("grep made ~/{name}"));
    assert_refused(&project, &attempts.each_ref().map(String::as_str));
    assert_contains(&run(&project, "cat ~/shared/a").output, "Of the home folder, the sandbox shows only");

    project.set("permissions.command_reads", vec!["~/shared"]);
    let shown = run(&project, "cat ~/.rustup/settings.toml ~/.cache/pip/a ~/shared/a && touch here");
    assert_eq!(shown.ok(), "made up\n".repeat(3));
    assert_refused(&project, &["touch ~/shared/b"]);
}

#[test]
fn programs_on_the_path_work_with_their_files_and_through_links() {
    let (project, own_data) = (at_home(), "cat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/data\"");
    let home = project.scratch().join("user");
    put(&project, "tools/one-1.0/lib/data", "one\n");
    put_program(&project, "tools/one-1.0/bin/one", own_data);
    symlink("one-1.0", home.join("tools/current")).unwrap();
    put(&project, "apps/two/lib/data", "two\n");
    let two = put_program(&project, "apps/two/bin/two", own_data);
    let three = put_program(&project, "dotfiles/three", "echo three");
    put(&project, "dotfiles/bashrc", "made up");
    fs::create_dir(home.join("bin")).unwrap();
    symlink(two, home.join("bin/two")).unwrap();
    symlink(three, home.join("bin/three")).unwrap();
    let path = format!(
        "{0}/tools/current/bin:{0}/bin:{1}/bin:/usr/bin:/bin",
        home.display(),
        project.workspace.display()
    );
    project.set_env("PATH", path);
    assert_eq!(run(&project, "one && two && three").ok(), "one\ntwo\nthree\n");

    // A command cannot choose what the next one sees.
    run(&project, "mkdir bin && ln -s ~/dotfiles/bashrc bin/four").ok();
    assert_refused(&project, &["cat ~/dotfiles/bashrc"]);
    run(&project, "rm -r bin && ln -s ~/dotfiles bin").ok();
    assert_refused(&project, &["cat ~/dotfiles/bashrc"]);
}

#[test]
fn git_commits_as_the_user_with_their_includes_hooks_and_ignores_and_without_their_credentials() {
    let project = at_home();
    let settings = "[include]\n\tpath = identity/work\n[core]\n\thooksPath = ~/hooks\n\texcludesFile = ~/.ignored\n\
        [url \"https://me:weak@git.invalid/\"]\n\tinsteadOf = work:\n";
    symlink(put(&project, "dotfiles/gitconfig", settings), project.scratch().join("user/.gitconfig"))
        .unwrap();
    put(&project, "identity/work", "[user]\n\tname = A Person\n\temail = person@example.invalid\n");
    put(&project, ".ignored", "*.swp\n");
    put_program(&project, "hooks/pre-commit", "echo the hook ran");
    project.git(&["init", "-q"]);

    let commit = "touch a a.swp && git add . && git commit -qm One && git log --format='%an %ae' --name-only";
    assert_eq!(run(&project, commit).ok(), "the hook ran\nA Person person@example.invalid\n\na\n");
    assert_eq!(run(&project, "git ls-remote --get-url work:a").ok(), "https://git.invalid/a\n");
}

#[test]
fn package_managers_have_their_registries_and_not_the_logins() {
    let project = at_home();
    put(&project, ".npmrc", "registry=https://npm.invalid/\n//npm.invalid/:_authToken=weak\n");
    put(&project, ".config/pip/pip.conf", "[global]\nindex-url = https://me:weak@pip.invalid/simple\n");
    put(&project, ".cargo/config.toml", "[alias]\nmine = \"version\"\n[registry]\ntoken = \"weak\"\n");
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    project.set_env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", toolchain.display()));

    let asked = run(&project, "npm config get registry && /usr/bin/python3 -m pip config list && cargo mine");
    assert_contains(asked.ok(), "https://npm.invalid/\n");
    assert_contains(asked.ok(), "global.index-url='https://pip.invalid/simple'");
    assert_contains(asked.ok(), "cargo 1.");
    assert_refused(&project, &["grep -r weak ~"]);
}

#[test]
fn a_command_in_a_workspace_that_is_the_home_folder_copies_no_key_into_the_store() {
    let project = Project::with_folders("home", "user");
    project.use_the_sandbox();
    put(&project, ".ssh/id_ed25519", "a made-up key");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let [_, changed] = project.run_tools_in(&mut rpc, &session, ["df -h", "echo mine >> .bashrc"].map(shell));
    changed.ok();
    assert_eq!(files_holding(&project.home, "a made-up key"), [] as [PathBuf; 0]);
    assert_contains(&told_to_the_person(&mut rpc, &session), "It changed .bashrc, which your shell obeys");
}

#[test]
fn in_a_workspace_that_is_the_home_folder_no_rename_brings_a_credential_into_view() {
    let project = Project::with_folders("home", "user");
    project.use_the_sandbox();
    put(&project, ".cargo/credentials", "a made-up key");
    put(&project, ".cache/huggingface/token", "a made-up key");
    let renames = ["mv .cargo a", "mv .cache/huggingface .cache/b", "mv .cache c"];
    assert_refused(&project, &renames);
    assert_refused(&project, &["grep -r made-up ."]);
    run(&project, "touch .cargo/new .cache/huggingface/new").ok();
}

#[test]
fn settings_lose_their_logins_in_any_spelling_and_still_work() {
    let project = at_home();
    let git = r#"[user]
signingKey = 3AA5C34371567BD2
[http]
extraHeader = "Authorization: Bearer weak"
[credential]
helper = "!f() { echo \"password=weak\"; }; f"
[sendemail]
smtppass = weak
[imap]
pass = weak
"#;
    put(&project, ".gitconfig", git);
    let bundler = "BUNDLE_GEMS__A__INVALID: \"me:weak\"\nBUNDLE_HTTPS://B__INVALID/: \"me:weak\"\nBUNDLE_BUILD__PG: \"--fast\"\n";
    put(&project, ".bundle/config", bundler);
    put(&project, ".yarnrc", "\"//npm.invalid/:_authToken\" \"weak\"\n");
    put(&project, ".yarnrc.yml", "npmAuthIdent: \"me:weak\"\n");
    project.set_env("BUNDLE_GEMS__C__INVALID", "me:weak");
    project.set_env("SSHPASS", "weak");
    let kept = run(&project, "git config user.signingkey && grep -o -e --fast ~/.bundle/config");
    assert_eq!(kept.ok(), "3AA5C34371567BD2\n--fast\n");
    assert_refused(&project, &["grep -r weak ~", "env | grep '[=:]weak$'"]);
}

#[test]
fn a_tool_finds_the_users_folder_of_caches_though_it_is_shown_none_of_them() {
    let project = at_home();
    put(&project, ".cache/browser/page", "");
    assert_eq!(run(&project, "mkdir ~/.cache/mine && ls ~/.cache").ok(), "mine\n");
}

#[test]
fn secrets_beside_a_toolchain_are_hidden_from_commands_and_redacted_outside() {
    let (project, token, key) = (at_home(), "h7Gq2LmZ9xTb4RwK8vNc", "p3YdD6sFj1AeU5kWq9Zr");
    put(&project, ".rye/credentials", &format!("[pypi]\ntoken = \"{token}\"\n"));
    put(&project, ".config/mise/conf.d/work.toml", &format!("[env]\nPORT = \"80\"\nAPI_KEY = \"{key}\"\n"));
    put(&project, ".rye/token.py", "code\n");
    put_program(&project, ".local/bin/auth", "echo runs");
    assert_refused(&project, &["grep pypi ~/.rye/credentials"]);
    let shown = run(&project, "cat ~/.config/mise/conf.d/work.toml ~/.rye/token.py; ~/.local/bin/auth");
    assert_eq!(shown.ok(), "[env]\nPORT = \"80\"\nAPI_KEY = \"\"\ncode\nruns\n");

    project.set("sandbox.enabled", false);
    let printed =
        run(&project, "cat ~/.rye/credentials ~/.config/mise/conf.d/work.toml | cut -s -d '\"' -f 2");
    assert_eq!(printed.ok().matches("[redacted").count(), 2, "{printed:?}");
}
