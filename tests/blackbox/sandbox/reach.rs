//! The network, sockets, processes and credentials.

use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::{assert_refused, run};
use crate::harness::{KEY, Project, Reply, Running, ToolResult, assert_contains, tool_results};

/// Runs the command with these arguments allowed.
fn run_with(project: &Project, argument: &str, command: &str) -> ToolResult {
    project
        .model
        .script([Reply::call("shell", json!({ "command": command, argument: true })), Reply::text("Done.")]);
    let session = project.run(&["run", "--detach", "--yes", "Go."]).success().stdout.trim().to_owned();
    let mut rpc = project.rpc();
    rpc.answer(&session);
    tool_results(&rpc.journal(&session)).remove(0)
}

fn connect(address: &str) -> String {
    format!(r#"python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("{address}")'"#)
}

#[test]
fn the_network_is_private_unless_it_is_asked_for_or_set() {
    let project = Project::sandboxed();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = format!(": > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    let refused = run(&project, &command);
    refused.failure();
    assert_contains(&refused.output, "ask with `network: true`");
    run_with(&project, "network", &command).ok();
    project.set("sandbox.network", true);
    run(&project, &command).ok();
}

#[test]
fn a_command_can_serve_itself() {
    let script = r#"from socket import *
server = create_server(("127.0.0.1", 0)); create_connection(server.getsockname())
own = socket(AF_UNIX); own.bind("/tmp/own"); own.listen(); socket(AF_UNIX).connect("/tmp/own")"#;
    run(&Project::sandboxed(), &format!("python3 -c '{script}'")).ok();
}

#[test]
fn no_socket_of_the_host_can_be_reached_even_with_the_network() {
    let project = Project::sandboxed();
    let (elsewhere, runtime) = (tempfile::tempdir_in("/tmp").unwrap(), project.scratch().join("run"));
    fs::create_dir(&runtime).unwrap();
    project.set_env("XDG_RUNTIME_DIR", &runtime);
    project.run(&["server", "start"]).success();
    let own = [
        elsewhere.path().join("s"),
        runtime.join("bus"),
        project.scratch().join("user/a b"),
        project.path("s"),
    ];
    let _listeners = own.each_ref().map(|path| UnixListener::bind(path).unwrap());
    let paths = own.into_iter().chain([project.store().folder().join("service.sock")]);
    let attempts: Vec<_> = paths.map(|path| connect(path.to_str().unwrap())).collect();
    run_with(&project, "unsandboxed", &attempts.join(" && ")).ok();
    for network in [false, true] {
        project.set("sandbox.network", network);
        assert_refused(&project, &attempts.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

#[test]
fn a_socket_that_was_bound_by_a_path_relative_to_the_workspace_cannot_be_reached() {
    let project = Project::sandboxed();
    let script = "from socket import *; s = socket(AF_UNIX); s.bind('s'); s.listen(); print('bound', flush=True); input()";
    let server = Running::start(project.program("python3").args(["-c", script]));
    server.wait_for_stdout("bound");
    run_with(&project, "unsandboxed", &connect("s")).ok();
    assert_refused(&project, &[&connect("s")]);
}

#[test]
fn a_socket_that_no_mount_hides_cannot_be_reached_and_one_that_the_session_has_bound_can() {
    let project = Project::sandboxed();
    let shown = project.scratch().join("shown");
    fs::create_dir(&shown).unwrap();
    project.write("deep/keep", "");
    let serve = |name: &str| {
        format!(
            "from socket import *; import signal; s = socket(AF_UNIX); s.bind(\"{name}\"); s.listen(); \
             print(\"bound\", flush=True); signal.pause()"
        )
    };
    let mut in_another_network = project.program("unshare");
    in_another_network.args(["--map-root-user", "--net", "python3", "-c", &serve("container")]);
    let mut by_a_relative_path = project.program("python3");
    by_a_relative_path.args(["-c", &serve("relative")]).current_dir(project.path("deep"));
    let servers = [Running::start(&mut in_another_network), Running::start(&mut by_a_relative_path)];
    servers.iter().for_each(|server| server.wait_for_stdout("bound"));

    let latch = project.latch();
    let late = [project.path("late"), shown.join("late")];
    let paths = ["container", "deep/relative", "late", late[1].to_str().unwrap(), "own"];
    let attempts =
        paths.map(|path| format!("test -S {path} && {{ {} 2> /dev/null; echo $?; }}", connect(path)));
    let command =
        format!("until [ -S own ]; do sleep 0.01; done\n{}\n{}", latch.command(), attempts.join("\n"));
    let own = json!({ "command": format!("python3 -c '{}'", serve("own")), "background": true });
    project.model.script([Reply::call("shell", own), Reply::shell(&command), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    latch.wait_until_reached();
    let _listeners = late.each_ref().map(|path| UnixListener::bind(path).unwrap());
    latch.open();
    rpc.answer(&session);
    assert_eq!(tool_results(&rpc.journal(&session))[1].ok(), "1\n1\n1\n1\n0\n");
}

#[test]
fn a_socket_that_no_mount_hides_can_be_reached_from_either_side_of_a_commands_own_sandbox() {
    let project = Project::sandboxed();
    let serve = "from socket import *; import os, sys; s = socket(AF_UNIX); s.bind(\"new\"); s.listen(); \
        os.rename(\"new\", sys.argv[1]); s.accept()";
    let nested = "bwrap --unshare-user --unshare-net --dev-bind / /";
    let meet = |name: &str, server: &str, client: &str| {
        let wait = format!("until [ -S {name} ]; do sleep 0.01; done");
        format!("{server} python3 -c '{serve}' {name} & {wait}; {client} {}; echo $?\n", connect(name))
    };
    project.launch_with(["unshare", "--map-user=1000", "--map-group=1000", env!("CARGO_BIN_EXE_sidekeep")]);
    let command = meet("outer", "", nested) + &meet("inner", nested, "");
    assert_contains(run(&project, &command).ok(), "0\n0\n");
}

#[test]
fn a_socket_with_no_path_cannot_be_reached() {
    let project = Project::sandboxed();
    let name = project.scratch().to_str().unwrap();
    // The standard library's way to bind such a name does not compile for macOS.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let _listener = runtime.block_on(async { tokio::net::UnixListener::bind(format!("\0{name}")) }).unwrap();
    let attempt = connect(&format!("\\0{name}"));
    run_with(&project, "unsandboxed", &attempt).ok();
    assert_refused(&project, &[&attempt]);

    // 444 is landlock_create_ruleset, which gives its version. The sixth can shut these sockets.
    let version = run(&project, "python3 -c 'import ctypes; print(ctypes.CDLL(None).syscall(444, 0, 0, 1))'");
    let can_shut = version.ok().trim().parse::<i32>().unwrap() >= 6;
    assert_eq!(run_with(&project, "network", &attempt).status, if can_shut { "error" } else { "ok" });
}

#[test]
fn no_process_outside_can_be_seen_so_no_key_can_be_read() {
    let project = Project::sandboxed();
    let _front_with_the_key = project.rpc();
    project.run(&["server", "start"]).success();
    // The brackets keep the search from finding itself.
    let (first, rest) = KEY.split_at(1);
    let search = format!("grep -qs '[{first}]{rest}' /proc/[0-9]*/environ /proc/[0-9]*/cmdline");
    let service = project.wait_for_service();
    assert_refused(
        &project,
        &[&search, &format!("kill -0 {service}"), "ls /proc/1/root/$SIDEKEEP_HOME/state/stores"],
    );
}
