//! What commands write under home lands in the workspace's layer.

use std::fs;

use super::home::{at_home, put};
use super::{run, shell, told_to_the_person};
use crate::harness::{Project, Reply, assert_contains, wait_until};

/// Sidekeep runs as a user who is not root, whoever runs the tests. `more` are arguments for bubblewrap.
pub fn as_an_ordinary_user(project: &Project, more: &[&str]) {
    let launcher = ["bwrap", "--unshare-user", "--uid", "1234", "--gid", "1234", "--dev-bind", "/", "/"];
    project.launch_with(launcher.iter().chain(more).chain(&[env!("CARGO_BIN_EXE_sidekeep")]).copied());
}

fn real(project: &Project, name: &str) -> Option<String> {
    fs::read_to_string(project.scratch().join("user").join(name)).ok()
}

fn writes_last_and_leave_the_real_files_alone(project: &Project) {
    [".cargo/registry/a", ".cargo/registry/b", ".cache/pip/c"]
        .iter()
        .for_each(|name| _ = put(project, name, "real\n"));
    let write = "cd ~ && mkdir -p .unheard-of .cache/new && echo new | tee .unheard-of/a .cache/new/a .cargo/new > /dev/null \
        && echo poison >> .cargo/registry/a && rm .cargo/registry/b .cache/pip/c";
    assert_eq!(run(project, write).ok(), "");
    assert_eq!(
        [".unheard-of/a", ".cache/new/a", ".cargo/new"].map(|name| real(project, name)),
        [None, None, None]
    );
    for name in [".cargo/registry/a", ".cargo/registry/b", ".cache/pip/c"] {
        assert_eq!(real(project, name).unwrap(), "real\n");
    }

    // What the user installs meanwhile shows through.
    run(project, "test ! -e ~/.cargo/registry/later").ok();
    put(project, ".cargo/registry/later", "later\n");
    let read = "cd ~ && cat .unheard-of/a .cargo/registry/* && ls .cache/pip";
    assert_eq!(run(project, read).ok(), "new\nreal\npoison\nlater\n");
    project.stop_service();
    assert_eq!(run(project, read).ok(), "new\nreal\npoison\nlater\n");
}

#[test]
fn any_write_under_home_succeeds_lasts_and_leaves_the_real_files_alone() {
    writes_last_and_leave_the_real_files_alone(&at_home());
}

#[test]
fn that_holds_for_an_ordinary_user() {
    let project = at_home();
    as_an_ordinary_user(&project, &[]);
    assert_eq!(run(&project, "id -u").ok(), "1234\n");
    writes_last_and_leave_the_real_files_alone(&project);
}

#[test]
fn where_a_folder_cannot_be_overlaid_it_is_read_only_and_its_caches_start_empty() {
    let project = at_home();
    put(&project, ".cargo/bin/tool", "real\n");
    put(&project, ".cargo/registry/a", "real\n");
    // Linux lets no ordinary user overlay a folder that has a mount in it.
    let mounted = put(&project, ".cargo/mounted/a", "").with_file_name("");
    as_an_ordinary_user(&project, &["--tmpfs", mounted.to_str().unwrap()]);
    let command = "cd ~/.cargo && cat bin/tool && echo new > registry/b && touch git/c && ls registry && ! rm -f bin/tool 2> /dev/null";
    assert_eq!(run(&project, command).ok(), "real\nb\n");
    assert_eq!(real(&project, ".cargo/registry/b"), None);
}

#[test]
fn a_cache_that_a_variable_moves_out_of_home_is_layered_too() {
    let (project, cache) = (at_home(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    fs::write(cache.path().join("a"), "real\n").unwrap();
    project.set_env("ANY_TOOLS_CACHE", cache.path());
    assert_eq!(run(&project, "cd $ANY_TOOLS_CACHE && echo more >> a && cat a").ok(), "real\nmore\n");
    assert_eq!(fs::read_to_string(cache.path().join("a")).unwrap(), "real\n");
}

#[test]
fn commands_share_the_locks_in_a_cache_even_across_a_crash_and_it_is_not_cleared_under_them() {
    let project = at_home();
    put(&project, ".cargo/registry/a", "");
    let latch = project.latch();
    project.model.script([Reply::shell(format!("exec 9> ~/.cargo/lock; flock 9; {}", latch.command()))]);
    project.run(&["run", "--detach", "Go."]).success();
    latch.wait_until_reached();
    project.kill_service();
    run(&project, "! flock --nonblock ~/.cargo/lock true").ok();
    assert_contains(&project.run(&["layer", "clear"]).stderr, "a command runs in this workspace");
}

#[test]
fn a_write_that_is_no_cache_is_told_and_is_cleared_only_when_asked() {
    let project = at_home();
    put(&project, ".bashrc", "real\n");
    put(&project, ".local/bin/old", "");
    project.write("data", "precious\n");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let commands = [
        "cd ~ && mkdir .tool && echo cached > .tool/a",
        "cp data ~/.hidden-backup && cp data ~/.local/bin/new",
        "mv data ~/backup",
        "cd ~ && echo mine >> .bashrc",
    ];
    let results = project.run_tools_in(&mut rpc, &session, commands.map(shell));
    assert_eq!(results[0].ok(), "");
    for (result, names) in
        results[1..].iter().zip(["~/.hidden-backup, ~/.local/bin/new", "~/backup", "~/.bashrc"])
    {
        let warning = format!("The command changed {names} only in the sandbox's layer");
        assert_contains(result.ok(), &warning);
        assert_contains(&told_to_the_person(&mut rpc, &session), &warning);
    }

    let listed = project.run(&["layer"]).success().stdout;
    assert_contains(&listed, "~/.tool  (a cache)");
    let place = listed.split_once("~/backup  (kept in ").unwrap().1.split_once(")\n").unwrap().0;
    assert_eq!(fs::read_to_string(place).unwrap(), "precious\n");
    assert_contains(&project.run(&["layer", "clear"]).success().stdout, "they stay unless you add --all");
    let left = run(&project, "cd ~ && test ! -e .tool && cat backup .hidden-backup .local/bin/new");
    assert_eq!(left.ok(), "precious\n".repeat(3));
    project.run(&["layer", "clear", "--all"]).success();
    assert_eq!(run(&project, "cd ~ && test ! -e backup && ls .local/bin").ok(), "old\n");
}

#[test]
fn past_its_quota_the_largest_caches_go_and_nothing_else() {
    let project = at_home();
    put(&project, ".npm/real", "real\n");
    project.set("sandbox.layer_quota", "100 KiB");
    run(
        &project,
        "cd ~ && mkdir .small && echo a > .small/a && head -c 200000 /dev/urandom | tee backup > .npm/large",
    )
    .ok();
    let listed = || project.run(&["layer"]).success().stdout;
    wait_until("the large cache has gone", || !listed().contains("~/.npm"));
    assert_eq!(run(&project, "cd ~ && ls .npm .small/a backup").ok(), ".small/a\nbackup\n\n.npm:\nreal\n");
}

#[test]
fn what_a_command_leaves_where_a_folder_is_to_be_mounted_stops_no_later_one() {
    let project = at_home();
    run(&project, "cd ~ && echo mine > .rustup && ln -s /usr .local").ok();
    put(&project, ".rustup/a", "a\n");
    put(&project, ".local/lib/b", "b\n");
    assert_eq!(run(&project, "cd ~ && cat .rustup/a .local/lib/b .rustup.moved-1").ok(), "a\nb\nmine\n");
}
