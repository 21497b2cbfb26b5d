//! A turn's commands share one sandbox, but only while it is the one that would be built afresh.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use rustix::process::Signal;
use serde_json::json;

use super::home::{at_home, put};
use super::layer::as_an_ordinary_user;
use super::shell;
use crate::harness::{Gate, Project, Reply, ToolResult, signal, tool_results, wait_until, wait_until_gone};

/// The shell of a sandbox's first command is its second process.
const AGE: &str = "([ $$ = 2 ] && echo new || echo standing)";

/// Gives the result of the second of two commands in one turn.
#[track_caller]
fn after(project: &Project, first: &str, meanwhile: impl FnOnce(), second: &str) -> ToolResult {
    let gate = Gate::new();
    let second = Reply::gate(&gate).and_call("shell", shell(second).1);
    project.model.script([Reply::shell(first), second, Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Run both.");
    gate.wait_until_reached();
    meanwhile();
    gate.open();
    rpc.answer(&session);
    let [first, second] = tool_results(&rpc.journal(&session)).try_into().expect("both have a result");
    first.ok();
    second
}

fn in_a_repository() -> Project {
    let project = at_home();
    project.git(&["init", "--quiet"]);
    project
}

fn processes_in_the_role(project: &Project, role: &str) -> Vec<u32> {
    let has_it = |pid: &u32| {
        let arguments = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        arguments.split('\0').nth(1) == Some(role)
    };
    project.processes().into_iter().filter(has_it).collect()
}

#[test]
fn it_serves_a_turns_commands_and_ends_with_the_turn() {
    let project = in_a_repository();
    let [first, failed, third] = project.run_tools([
        shell(&format!("{AGE}; export LEFT=1; cd /; umask 077")),
        shell("exit 3"),
        shell(&format!("{AGE}; echo \"$LEFT\" > made; ls /proc/self/fd | wc -l")),
    ]);
    assert_eq!((first.ok(), failed.exit_code, third.ok()), ("new\n", Some(3), "standing\n4\n"));
    assert_eq!(project.read("made"), "\n");
    let roles = ["__runner", "__sandbox"];
    wait_until("both are gone", || roles.iter().all(|role| processes_in_the_role(&project, role).is_empty()));
}

#[test]
fn a_protected_file_that_the_user_replaces_is_protected_again() {
    let by_git = |project: &Project| _ = project.git(&["config", "user.name", "Someone"]);
    let by_the_same_inode = |project: &Project| {
        let (config, link) = (project.path(".git/config"), project.path("link"));
        fs::hard_link(&config, &link).unwrap();
        fs::remove_file(&config).unwrap();
        fs::rename(link, config).unwrap();
    };
    let with_its_folder = |project: &Project| {
        fs::rename(project.path(".git"), project.path("old")).unwrap();
        project.git(&["init", "--quiet"]);
    };
    let with_the_workspace = |project: &Project| {
        fs::rename(&project.workspace, project.workspace.with_file_name("old")).unwrap();
        fs::create_dir(&project.workspace).unwrap();
        project.git(&["init", "--quiet"]);
    };
    let ways: [&dyn Fn(&Project); 4] = [&by_git, &by_the_same_inode, &with_its_folder, &with_the_workspace];
    for (number, replace) in ways.into_iter().enumerate() {
        let project = in_a_repository();
        let attempt = "echo '# spoilt' >> .git/config; touch ran";
        after(&project, "true", || replace(&project), attempt).ok();
        assert!(project.exists("ran") && !project.read(".git/config").contains("spoilt"), "way {number}");
    }
}

#[test]
fn a_secret_or_a_socket_that_comes_meanwhile_is_hidden() {
    let project = at_home();
    put(&project, ".cargo/bin/tool", "");
    let add = || _ = put(&project, ".cargo/credentials", "first words");
    assert_eq!(after(&project, "true", add, "cat ~/.cargo/credentials 2> /dev/null; true").ok(), "");

    let replace = || {
        let draft = put(&project, ".cargo/draft", "second words");
        fs::rename(&draft, draft.with_file_name("credentials")).unwrap();
    };
    assert_eq!(after(&project, "true", replace, "cat ~/.cargo/credentials 2> /dev/null; true").ok(), "");

    // The last sandbox has a mount on the file, so the overlay would go on showing it.
    let credentials = put(&project, ".cargo/credentials", "third words");
    let log_out = || fs::remove_file(&credentials).unwrap();
    assert_eq!(after(&project, "true", log_out, "cat ~/.cargo/credentials 2> /dev/null; true").ok(), "");

    let mut listener = None;
    let bind = || listener = Some(UnixListener::bind(project.path("late")).unwrap());
    assert_eq!(after(&project, "true", bind, "test -S late || echo hidden").ok(), "hidden\n");
}

#[test]
fn what_the_user_installs_sets_or_clears_meanwhile_shows() {
    for is_ordinary in [false, true] {
        let project = in_a_repository();
        if is_ordinary {
            as_an_ordinary_user(&project, &[]);
        }
        put(&project, ".cargo/registry/a", "real\n");
        let install = || _ = put(&project, ".cargo/registry/later", "later\n");
        let look = format!("{AGE}; cat ~/.cargo/registry/later");
        assert_eq!(
            after(&project, "test ! -e ~/.cargo/registry/later", install, &look).ok(),
            "standing\nlater\n"
        );

        put(&project, ".gitconfig", "[user]\nname = Before\n");
        let rename = || _ = put(&project, ".gitconfig", "[user]\nname = After\n");
        assert_eq!(after(&project, "git config user.name", rename, "git config user.name").ok(), "After\n");

        let clear = || _ = project.run(&["layer", "clear"]).success();
        let spoil = "cd ~/.cargo && echo spoilt > registry/a";
        assert_eq!(after(&project, spoil, clear, "cat ~/.cargo/registry/a").ok(), "real\n");
    }
}

#[test]
fn a_link_on_the_path_that_is_turned_meanwhile_leads_to_the_new_folder() {
    let project = Project::sandboxed();
    let (links, versions) = (tempfile::tempdir_in("/tmp").unwrap(), tempfile::tempdir_in("/tmp").unwrap());
    // The link itself lies at the top of `/tmp`, so the sandbox mounts what it leads to.
    let link = tempfile::TempPath::try_from_path(links.path().with_extension("link")).unwrap();
    for version in ["one", "two"] {
        project.write(versions.path().join(version).join("version"), version);
    }
    symlink(versions.path().join("one"), &link).unwrap();
    project.set_env("PATH", format!("{}:/usr/bin:/bin", link.display()));
    let turn = || fs::remove_file(&link).and_then(|()| symlink(versions.path().join("two"), &link)).unwrap();
    let look = format!("cat {}/version", link.display());
    assert_eq!(after(&project, &look, turn, &look).ok(), "two");
}

#[test]
fn a_background_command_keeps_its_overlay_whatever_other_commands_need() {
    let project = at_home();
    put(&project, ".cargo/registry/a", "real\n");
    let (credentials, latch) = (put(&project, ".cargo/credentials", "some words"), project.latch());
    let late = format!(
        "{}; cd ~/.cargo && echo more >> registry/a; cat registry/a > \"$OLDPWD/seen\"",
        latch.command()
    );
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.set("permissions.shell", "allow");
    project.run_tools_in(&mut rpc, &session, [("shell", json!({ "command": late, "background": true }))]);
    latch.wait_until_reached();
    let networked = ("shell", json!({ "command": AGE, "network": true }));
    let ages = project.run_tools_in(&mut rpc, &session, [networked.clone(), networked]);
    assert_eq!(ages.each_ref().map(ToolResult::ok), ["new\n", "standing\n"]);

    fs::remove_file(credentials).unwrap();
    let [look] =
        project.run_tools_in(&mut rpc, &session, [shell("cat ~/.cargo/credentials 2> /dev/null; true")]);
    assert_eq!(look.ok(), "");
    latch.open();
    wait_until("it has written", || fs::read(project.path("seen")).is_ok_and(|seen| !seen.is_empty()));
    assert_eq!(project.read("seen"), "real\nmore\n");
}

#[test]
fn limits_and_priorities_that_a_command_gives_its_parent_do_not_reach_the_next() {
    let project = Project::sandboxed();
    let look = "nice; ulimit -n; ionice; nproc; chrt -p $$ | cut -d: -f2";
    let usual = super::run(&project, look);
    for careless in
        ["renice 15 $PPID", "prlimit --nofile=40 -p $PPID", "ionice -c3 -p $PPID", "chrt --idle -p 0 $PPID"]
    {
        assert_eq!(after(&project, careless, || {}, look).ok(), usual.ok(), "{careless}");
    }
}

#[test]
fn what_a_command_does_to_the_sandbox_itself_does_not_reach_the_next() {
    let project = Project::sandboxed();
    let look = "ls -A /dev/shm; tail -n +2 /proc/sysvipc/shm; readlink /dev/stdout; pgrep sleep; true";
    for careless in ["touch /dev/shm/left", "ipcmk --shmem 4096", "rm /dev/stdout", "setsid sleep 600 & true"]
    {
        assert_eq!(after(&project, careless, || {}, look).ok(), "/proc/self/fd/1\n", "{careless}");
    }
}

#[test]
fn no_command_can_stop_or_reach_its_first_process() {
    let project = Project::sandboxed();
    let signals = "kill -STOP 1; kill -9 1; kill -9 -1; pkill -9 -f '__san[d]box'; true";
    let reach = "cat /proc/1/exe /proc/1/fd/* /proc/1/environ /proc/1/maps 2> /dev/null | wc -c";
    let second = after(&project, signals, || {}, &format!("{AGE}; {reach}"));
    assert_eq!(second.ok(), "standing\n0\n");
}

#[test]
fn if_it_or_its_runner_is_killed_while_it_waits_the_next_command_runs_once() {
    for role in ["__runner", "__sandbox"] {
        let project = Project::sandboxed();
        let kill = || {
            let [pid] = processes_in_the_role(&project, role)[..] else { panic!("not one {role} waits") };
            signal(pid, Signal::KILL);
            wait_until_gone(pid);
        };
        assert_eq!(after(&project, "true", kill, &format!("{AGE} | tee -a ran")).ok(), "new\n");
        assert_eq!(project.read("ran"), "new\n");
    }
}
