//! The loopback that a session's commands share, and opening it to the person.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Web, begin, connected, finish, in_background, shell};
use crate::harness::{Project, Reply, Rpc, assert_contains, brief, reply_done, tool_results, wait_until};

/// The port is one that the machine's own server has, which shows that the two do not meet.
fn serve(project: &Project, port: u16) -> [Reply; 2] {
    project.write("index.html", "the agent's page\n");
    let until_it_listens = format!("until curl -s localhost:{port}; do sleep 0.05; done");
    [in_background(&format!("python3 -m http.server {port}")), shell(&until_it_listens)]
}

fn get(url: &str) -> Option<String> {
    let port: u16 = url.trim_start_matches("http://localhost:").trim_end_matches('/').parse().unwrap();
    let (mut stream, mut page) = (TcpStream::connect(("127.0.0.1", port)).ok()?, String::new());
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").and_then(|()| stream.read_to_string(&mut page)).ok()?;
    Some(page)
}

fn stop_server(rpc: &mut Rpc, session: &str) {
    let id = rpc.state(session)["background"][0]["id"].take();
    rpc.call("stopCommand", json!({ "sessionId": session, "id": id }));
}

fn a_server_and_its_clients_meet(project: &Project, web: &Web) {
    let port = web.port;
    let (mut rpc, session) = begin(project, serve(project, port));
    assert_eq!(finish(&mut rpc, &session)[1].ok(), "the agent's page\n");
    project.kill_service();
    project.set("permissions.allow", vec!["host:a.test"]);
    let clients =
        format!("curl -s 127.0.0.1:{port}; curl -s --noproxy '' localhost:{port}; curl -s a.test/out");
    let [by_curl, by_fetch] = project.run_tools_in(
        &mut rpc,
        &session,
        [
            ("shell", json!({ "command": clients })),
            ("fetch", json!({ "url": format!("http://localhost:{port}/") })),
        ],
    );
    assert_eq!(
        (by_curl.ok(), by_fetch.ok()),
        ("the agent's page\nthe agent's page\nserved /out\n", "the agent's page\n")
    );
    let opened = rpc.call("openPort", json!({ "sessionId": session }));
    assert_contains(&get(opened["ports"][0]["url"].as_str().unwrap()).unwrap(), "the agent's page");

    stop_server(&mut rpc, &session);
    let service = project.wait_for_service();
    wait_until("only the service and the front to be left", || project.processes().len() == 2);
    let holds_a_namespace = || {
        let links = fs::read_dir(format!("/proc/{service}/fd")).unwrap().flatten();
        links
            .filter_map(|link| link.path().read_link().ok())
            .any(|target| target.to_string_lossy().starts_with("net:"))
    };
    wait_until("the service to let go of the loopback", || !holds_a_namespace());
}

#[test]
fn a_server_and_its_clients_meet_unasked_through_a_crash_and_leave_nothing_behind() {
    let (project, web) = connected();
    a_server_and_its_clients_meet(&project, &web);
}

#[test]
fn they_do_for_an_ordinary_user_too() {
    let (project, web) = connected();
    project.launch_with(["unshare", "--map-user=1000", "--map-group=1000", env!("CARGO_BIN_EXE_sidekeep")]);
    a_server_and_its_clients_meet(&project, &web);
}

#[test]
fn another_session_and_a_child_each_have_a_loopback_of_their_own() {
    let (project, web) = connected();
    let (mut rpc, session) = begin(&project, serve(&project, web.port));
    rpc.answer(&session);
    let attempt = format!("curl -sS localhost:{}", web.port);
    let elsewhere = project.run_tool("shell", json!({ "command": attempt }));
    assert_contains(&elsewhere.output, "localhost has only the servers that this session's commands run");
    project.model.respond_with(|_| Reply::text("Noted."));
    project.model.script_for("Try", [shell(&attempt), reply_done("Tried.")]);
    let child = rpc.spawn(&session, brief("Try", "**"));
    rpc.closed_node(&child);
    assert_eq!((tool_results(&rpc.journal(&child))[0].exit_code, web.requests()), (Some(7), vec![]));
}

#[test]
fn browse_shows_the_server_in_the_persons_browser_until_the_session_rests() {
    let (project, web) = connected();
    let (browser, visited) = (project.scratch().join("browser"), project.scratch().join("visited"));
    fs::write(
        &browser,
        format!("#!/bin/sh\necho \"$1\" > {visited:?}.new && mv {visited:?}.new {visited:?}\n"),
    )
    .unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    project.set_env("BROWSER", &browser);
    let (mut rpc, session) = begin(&project, serve(&project, web.port));
    rpc.answer(&session);
    let refusal = rpc.refused("openPort", json!({ "sessionId": session, "port": 1 }), "INVALID_PARAMS");
    assert_contains(&refusal.to_string(), &format!("only on {}", web.port));

    let result = rpc.call("runCommand", json!({ "sessionId": session, "text": "/browse" }));
    let url = result["items"][0]["verb"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
    assert_contains(&get(&url).unwrap(), "the agent's page");
    wait_until("the browser to start", || visited.exists());
    assert_eq!(fs::read_to_string(&visited).unwrap().trim(), url);

    project.kill_service();
    project.run(&["server", "start"]).success();
    wait_until("the port to be open again", || {
        get(&url).is_some_and(|page| page.contains("the agent's page"))
    });
    stop_server(&mut rpc, &session);
    wait_until("the port to be given back", || get(&url).is_none());
    rpc.refused("openPort", json!({ "sessionId": session }), "INVALID_PARAMS");
}
