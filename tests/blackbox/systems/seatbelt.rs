//! The portable back ends. On Linux these tests choose them, with the stand-in for `sandbox-exec`.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use sidekeep_host::os::BackEnds;

use super::{diagnosis, write_program};
use crate::harness::{
    Project, Reply, ScriptedModel, Signal, assert_contains, is_alive, runner_of, signal, tool_results,
    wait_for, wait_until, wait_until_gone,
};
use crate::secrets::files_holding;
use crate::terminal::Terminal;

pub const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/portable/sandbox-exec");

fn portable(project: Project) -> Project {
    project.set_env(BackEnds::VARIABLE, STAND_IN);
    project
}

/// As usual, its workspace lies in its home folder.
fn sandboxed() -> Project {
    let project = portable(Project::with_folders("home", "user/my work"));
    project.unset("sandbox.enabled");
    project
}

fn shell(command: &str) -> (&'static str, Value) {
    ("shell", json!({ "command": command }))
}

/// Gives each attempt that succeeds.
fn attempts(attempts: &[&str]) -> (&'static str, Value) {
    let attempt = |(number, attempt)| format!("({attempt}) > /dev/null 2>&1 && echo {number};");
    shell(&(attempts.iter().enumerate().map(attempt).collect::<String>() + "true"))
}

#[test]
fn a_command_has_a_home_of_its_own_with_toolchains_and_cleaned_settings_and_the_real_one_stays() {
    let project = sandboxed();
    let user = project.scratch().join("user");
    for (name, text) in [
        (".ssh/id_ed25519", "key\n"),
        ("notes.txt", "notes\n"),
        (".cargo/bin/tool", "tool\n"),
        (".cargo/.package-cache", ""),
        (".cargo/registry/old", "old\n"),
        (".npmrc", "fund=false\n//registry.example/:_authToken=npm_0123456789abcdefghijklmnopqrstuvwxyz\n"),
        ("dotfiles/gitconfig", "[includeIf \"gitdir:~/my work/\"]\npath = ~/.gitconfig-work\n"),
        (".gitconfig-work", "[user]\nname = At Work\n"),
    ] {
        project.write(user.join(name), text);
    }
    symlink("dotfiles/gitconfig", user.join(".gitconfig")).unwrap();
    project.git(&["init"]);
    project.set_env("CARGO_HOME", user.join(".cargo"));
    let real = |name: &str| format!("cat {}/{name}", user.display());
    let [seen, written, refused] = project.run_tools([
        shell("cat ~/.cargo/bin/tool; grep -c -e fund -e npm_0 ~/.npmrc; git config user.name; touch a"),
        shell("cd $CARGO_HOME && echo new > registry/new && echo >> .package-cache && ls registry"),
        attempts(&[
            "cat ~/.ssh/id_ed25519",
            &real(".ssh/id_ed25519"),
            &real("notes.txt"),
            &real(".npmrc"),
            "echo x > ~/.cargo/bin/tool",
            "echo x >> .git/config",
            "touch .git/hooks/pre-commit",
            "mv .git moved",
            "touch /tmp/sidekeep-never-made",
            "ls $SIDEKEEP_HOME/state/stores/*/journal*",
        ]),
    ]);
    assert_eq!([seen.ok(), written.ok(), refused.ok()], ["tool\n1\nAt Work\n", "new\n", ""]);
    assert!(project.exists("a") && !user.join(".cargo/registry/new").exists());
    assert_eq!(fs::read(user.join(".cargo/.package-cache")).unwrap(), b"");
}

#[test]
fn commands_and_the_file_tools_share_a_temporary_folder_whose_name_fits_a_socket() {
    let project = sandboxed();
    let bind =
        "python3 -c 'import os, socket; socket.socket(socket.AF_UNIX).bind(os.environ[\"TMPDIR\"] + \"/s\")'";
    let [written, seen, read, refused] = project.run_tools([
        ("write", json!({"path": "/tmp/sidekeep-from-a-tool", "content": "a\n"})),
        shell(&format!("cat $TMPDIR/sidekeep-from-a-tool; echo b > $TMPDIR/b; {bind}")),
        ("read", json!({"path": "$TMPDIR/b"})),
        shell("touch /tmp/sidekeep-never-made"),
    ]);
    assert_contains(written.ok(), "find it in $TMPDIR");
    assert_eq!(seen.ok(), "a\n");
    assert_contains(read.ok(), "b");
    assert_contains(&refused.output, "Use $TMPDIR for /tmp");
}

#[test]
fn localhost_is_reached_only_through_the_proxy_which_asks_and_wants_the_commands_password() {
    let (project, server) = (sandboxed(), ScriptedModel::start());
    project.unset("permissions.shell");
    server.intercept(|_| Some(Reply::http(200, "served")));
    let (url, other) = (server.base_url(), TcpListener::bind("127.0.0.1:0").unwrap());
    let direct = format!(
        "(: < /dev/tcp/127.0.0.1/{}) 2> /dev/null && echo direct",
        other.local_addr().unwrap().port()
    );
    let stranger = format!("curl -s -o /dev/null -w '%{{http_code}} ' -x ${{HTTP_PROXY##*@}} {url}");
    project.model.script([
        Reply::shell(format!("{direct}; {stranger}; curl -s --proxy-anyauth {url}")),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    assert_contains(&rpc.question(&session).to_string(), "127.0.0.1");
    assert_eq!(server.request_count(), 0);
    rpc.decide(&session, "once");
    rpc.answer(&session);
    assert_eq!(tool_results(&rpc.journal(&session))[0].ok(), "407 served");
}

#[test]
fn a_background_command_asks() {
    let project = sandboxed();
    project.unset("permissions.shell");
    project.model.script([Reply::call("shell", json!({"command": "sleep 600", "background": true}))]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    assert_contains(&rpc.question(&session).to_string(), "with the network");
}

#[test]
fn a_script_cannot_change_a_file_that_undo_could_not_bring_back_until_a_person_allows_it() {
    let project = sandboxed();
    project.git(&["init"]);
    project.write(".gitignore", "data/\n");
    project.write("data/big.db", vec![b'x'; 2 << 20]);
    project.write("reset.sh", "echo > data/big.db\n");
    let reset = || Reply::shell("sh reset.sh");
    project.model.script([
        Reply::shell("mv data moved 2> /dev/null; touch data/small"),
        reset(),
        reset(),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    assert_contains(&rpc.question(&session).to_string(), "data/big.db");
    assert!(project.read("data/big.db").len() == 2 << 20 && project.exists("data/small"));
    rpc.decide(&session, "once");
    rpc.answer(&session);
    assert_contains(&tool_results(&rpc.journal(&session))[1].output, "run this very command again");
    assert_eq!(project.read("data/big.db"), "\n");
}

#[test]
fn in_a_linked_worktree_a_command_asks_since_undo_does_not_cover_the_git_folder() {
    let project = portable(Project::new());
    project.unset("sandbox.enabled");
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"];
    project.git(&["init", "../main"]);
    project.git(&[&identity[..], &["-C", "../main", "commit", "--allow-empty", "-m", "Start"]].concat());
    project.git(&["-C", "../main", "worktree", "add", "../workspace"]);
    let commit = format!("git {} commit -q --allow-empty -m Inside", identity.join(" "));
    project.model.script([
        Reply::shell(&commit),
        Reply::shell("touch ../main/.git/hooks/pre-commit 2> /dev/null; git log -1 --format=%s"),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    assert_contains(
        &rpc.question(&session).to_string(),
        "main/.git, and any other file that undo cannot keep",
    );
    rpc.decide(&session, "session");
    rpc.answer(&session);
    assert_eq!(tool_results(&rpc.journal(&session))[1].output, "Inside\n");
    assert!(!project.exists("../main/.git/hooks/pre-commit"));
}

#[test]
fn what_a_command_leaves_running_is_ended_though_it_has_left_its_session_or_dropped_its_variables() {
    let project = portable(Project::new());
    let daemon = "import os, time\nif os.fork() == 0:\n os.setsid()\n open('daemon', 'w').write(str(os.getpid()))\n time.sleep(600)";
    project.write("daemon.py", daemon);
    let command = "set -m; (env -i /bin/sleep 600 & echo $! > orphan); python3 daemon.py; until [ -s daemon ]; do sleep 0.01; done";
    project.run_tool("shell", json!({ "command": command })).ok();
    for name in ["orphan", "daemon"] {
        let pid = project.read(name).trim().parse().unwrap();
        wait_until(name, || !is_alive(pid));
    }
}

#[test]
fn a_daemon_that_shows_no_variable_is_known_by_its_sandbox_and_no_other_process_is_ended() {
    let project = sandboxed();
    let daemon = "import os, sys\nif os.fork() == 0:\n os.setsid()\n if os.fork() == 0:\n  \
                  os.execve('/bin/sh', ['sh', '-c', 'echo $$ > $0; exec /bin/sleep 600', sys.argv[1]], {})\n\
                  else:\n os.wait()";
    project.write("daemon.py", daemon);
    let mut rpc = project.rpc();
    let mut start = |name: &str| {
        let command = format!(
            "echo $$ > {name}.shell; python3 daemon.py {name}; until [ -e {name}.end ]; do sleep 0.02; done"
        );
        project.model.script_for(name, [Reply::shell(command), Reply::text("Done.")]);
        let session = rpc.start_turn(name);
        let pid = || fs::read_to_string(project.path(name)).ok()?.trim().parse::<u32>().ok();
        (session, wait_for("the daemon", pid))
    };
    let [(first, firsts), (second, seconds)] = [start("first"), start("second")];
    let mut users = project.program("/bin/sleep").arg("600").spawn().unwrap();

    project.write("first.end", "");
    rpc.answer(&first);
    wait_until_gone(firsts);
    assert!(is_alive(seconds));
    // With its runner gone, the service ends what the command has left.
    signal(runner_of(project.read("second.shell").trim().parse().unwrap()), Signal::KILL);
    rpc.answer(&second);
    wait_until_gone(seconds);
    assert_eq!(users.try_wait().unwrap(), None);
    users.kill().and_then(|()| users.wait()).unwrap();
}

#[test]
fn a_comparison_copies_nothing_that_the_command_cannot_reach() {
    let (on_a_mac, unrecorded) =
        (portable(Project::with_folders("home", "user")), Project::with_folders("home", "user"));
    unrecorded.set("sandbox.record", false);
    for project in [on_a_mac, unrecorded] {
        project.unset("sandbox.enabled");
        for name in [".ssh/id_ed25519", ".config/gh/hosts.yml", ".netrc"] {
            project.write(name, "a made-up key");
        }
        project.write(".config/notes", "an ordinary note");
        project.run_tool("shell", json!({"command": "rm .config/notes"})).ok();
        assert!(files_holding(&project.home, "a made-up key").is_empty());
        assert!(!files_holding(&project.home, "an ordinary note").is_empty());
    }
}

#[test]
fn the_folders_of_apples_programs_go_with_their_session_also_after_a_crash() {
    let project = sandboxed();
    let mut rpc = project.rpc();
    let (session, print) = (rpc.create_session(), || shell("printf %s $DIRHELPER_USER_DIR_SUFFIX"));
    let [name, again] = project.run_tools_in(&mut rpc, &session, [print(), print()]);
    let [anothers] = project.run_tools([print()]);
    assert!(name.ok() == again.ok() && name.ok() != anothers.ok());
    rpc.close();
    project.kill_service();

    let (folders, kinds) = (project.scratch().join("folders"), ["0", "C", "T"]);
    let file = |kind, name: &str| folders.join("ab/cdef").join(kind).join(name).join("file");
    for kind in kinds {
        [name.ok(), "com.apple.theirs"].iter().for_each(|name| project.write(file(kind, name), ""));
    }
    let mut launcher = vec!["bwrap".into()];
    for entry in fs::read_dir("/").unwrap().flatten().filter(|entry| entry.path().is_dir()) {
        launcher.extend(["--dev-bind".into(), entry.path(), entry.path()]);
    }
    launcher.extend(["--bind".into(), folders.clone(), "/private/var/folders".into()]);
    project.launch_with(launcher.into_iter().chain([env!("CARGO_BIN_EXE_sidekeep").into()]));
    project.rpc().call("deleteSession", json!({ "sessionId": session }));
    for kind in kinds {
        wait_until("the session's folder to go", || !file(kind, name.ok()).parent().unwrap().exists());
        assert!(file(kind, "com.apple.theirs").exists());
    }
}

#[test]
fn a_missing_file_of_gits_is_kept_missing_by_a_rule_and_not_only_put_back() {
    let project = sandboxed();
    project.git(&["init"]);
    let (program, given) = (project.scratch().join("bin/sandbox-exec"), project.scratch().join("given"));
    write_program(&program, &format!(r#"printf '%s\n' "$@" >> {given:?}; exec {STAND_IN:?} "$@""#));
    project.set_env(BackEnds::VARIABLE, program);
    project.run_tool("shell", json!({"command": "true"})).ok();
    let (given, missing) = (project.read(given), format!("={}", project.path(".git/commondir").display()));
    let parameter = given.lines().find_map(|line| line.strip_prefix("-D")?.strip_suffix(&missing)).unwrap();
    assert_contains(
        &given,
        &format!("(deny file-write-create file-write-unlink (literal (param \"{parameter}\")))"),
    );
}

#[test]
fn with_more_files_than_a_profile_locks_the_question_comes_before_the_command() {
    let project = sandboxed();
    project.git(&["init"]);
    project.write(".gitignore", "*.db\n");
    for number in 0..=200 {
        fs::File::create(project.path(format!("{number}.db"))).unwrap().set_len(2 << 20).unwrap();
    }
    project.model.script([Reply::shell("touch ran"), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    assert_contains(&rpc.question(&session).to_string(), "any other file that undo cannot keep");
    rpc.decide(&session, "deny");
    rpc.answer(&session);
    assert!(!project.exists("ran"));
}

#[test]
fn a_caches_folder_is_there_from_the_start_and_is_never_made_through_a_commands_link() {
    let project = sandboxed();
    let (user, outside) = (project.scratch().join("user"), project.scratch().join("outside"));
    project.write(user.join(".cargo/registry/old"), "");
    fs::create_dir(&outside).unwrap();
    let [replaced, _] = project.run_tools([
        shell(&format!("test -d ~/.cargo/registry && rm -r ~/.cargo && ln -s {outside:?} ~/.cargo")),
        shell("true"),
    ]);
    replaced.ok();
    assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
}

#[test]
fn a_front_notices_that_its_terminal_has_closed() {
    let project = portable(Project::new());
    let terminal = Terminal::run(&project, "sh -c 'trap \"\" HUP; echo $$ > pid; exec sidekeep attach'");
    terminal.wait_for(crate::attach::IDLE);
    drop(terminal);
    wait_until_gone(project.read("pid").trim().parse().unwrap());
}

#[test]
fn doctor_names_the_sandbox_and_says_that_undo_compares() {
    let found = diagnosis(&sandboxed());
    assert_contains(&found, "sandbox-exec, with a proxy that asks");
    assert_contains(&found, "before and after each command, since recording needs Linux");
}
