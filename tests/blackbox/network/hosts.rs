//! Which hosts a command may reach, and how a person is asked.

use std::fs;
use std::time::Duration;

use serde_json::json;

use super::{Web, begin, connected, finish, hosts, shell};
use crate::harness::{Reply, assert_contains, brief, payloads, reply_done, tool_results, wait_until};

#[test]
fn an_answer_holds_for_the_command_the_session_or_the_workspace() {
    let (project, web) = connected();
    let twice = || shell("curl -s a.test/1 && curl -sp a.test/2");
    let (mut rpc, session) = begin(&project, [twice(), twice(), twice()]);
    let asked = rpc.question(&session);
    assert_eq!((&asked["summary"], &asked["rule"]), (&json!("Connect to a.test"), &json!("host:a.test")));
    let question = rpc.state(&session)["questions"][0].take();
    let options: Vec<_> =
        question["options"].as_array().unwrap().iter().map(|option| &option["id"]).collect();
    assert_eq!(options, ["once", "session", "always", "deny"]);
    assert_contains(question["body"][0]["text"].as_str().unwrap(), "curl -s a.test/1");
    assert_eq!(web.requests(), [""; 0]);
    rpc.decide(&session, "once");
    rpc.question(&session);
    project.run(&["approve", "--for-session"]).success();
    finish(&mut rpc, &session).iter().for_each(|result| assert_eq!(result.ok(), "served /1\nserved /2\n"));
    assert_eq!(hosts(&rpc.journal(&session), "host_allowed"), ["a.test:80"; 3]);

    let (mut rpc, session) = begin(&project, [twice()]);
    rpc.decide(&session, "always");
    rpc.answer(&session);
    project.run_tool("shell", json!({ "command": "curl -sf a.test" })).ok();
}

#[test]
fn the_common_registries_are_one_question() {
    let (project, _web) = connected();
    let first = shell("curl -sf pypi.org/simple/a files.pythonhosted.org/a");
    let (mut rpc, session) =
        begin(&project, [first, shell("curl -sf pypi.org/simple/b registry.npmjs.org/b")]);
    assert_eq!(rpc.decide(&session, "always")["rule"], "host:@registries");
    assert_eq!(finish(&mut rpc, &session)[1].ok(), "served /simple/b\nserved /b\n");
}

#[test]
fn a_denial_reaches_the_model_with_its_reason_and_nothing_is_sent() {
    let (project, web) = connected();
    let (mut rpc, session) = begin(&project, [shell("curl -sS https://a.test/; curl -sS https://a.test/")]);
    let id = rpc.question(&session)["approvalId"].take();
    rpc.call(
        "approve",
        json!({ "sessionId": session, "approvalId": id, "decision": "deny", "reason": "use b" }),
    );
    let output = finish(&mut rpc, &session).remove(0).output;
    assert_contains(&output, "[The connection to a.test:443 was refused: the user said no: use b.]");
    assert!(!output.contains("network: true"), "{output}");
    assert_eq!(
        (hosts(&rpc.journal(&session), "host_refused"), web.requests()),
        (vec!["a.test:443".into()], vec![])
    );
}

#[test]
fn rules_allow_and_deny_hosts_and_a_denial_holds_under_yes() {
    let (project, web) = connected();
    project.set("permissions.allow", vec!["host:*.a.test"]);
    project.set("permissions.deny", vec!["host:bad.a.test"]);
    let result = project.run_tool("shell", json!({ "command": "curl -s good.a.test/x BAD.a.test./x" }));
    assert_contains(result.ok(), "served /x\nThe connection to bad.a.test:80 was refused: the user's rule");

    let around = Reply::call("shell", json!({ "command": "touch went-round", "network": true }));
    project.model.script([shell("curl -s b.test/yes bad.a.test/"), around, Reply::text("Done.")]);
    project.run(&["run", "--yes", "Go."]).success();
    project.model.script([shell("curl -s b.test/no"), Reply::text("Done.")]);
    project.run(&["run", "--on-approval", "deny", "Go."]).success();
    assert_contains(project.model.requests().last().unwrap().last_text(), "nobody is there to give it");
    assert_eq!(["/yes", "/no", "bad.a"].map(|text| web.has_heard(text)), [true, false, false]);
    assert!(!project.exists("went-round"));
}

#[test]
fn a_private_address_is_asked_about_as_such_however_it_is_spelt() {
    let ((project, web), local) = (connected(), Web::start());
    project.set("permissions.allow", vec!["host:*"]);
    let by_number = format!("curl -s --noproxy '' http://2130706433:{}/here", local.port);
    let (mut rpc, session) = begin(&project, [shell("curl -s http://10.255.0.1/"), shell(&by_number)]);
    assert_eq!(
        rpc.decide(&session, "deny")["summary"],
        "Connect to 10.255.0.1:80, which is on a private network"
    );
    let asked = rpc.decide(&session, "once");
    assert_eq!(asked["rule"], format!("private:localhost:{}", local.port));
    assert_contains(asked["summary"].as_str().unwrap(), "on this machine");
    assert_eq!((finish(&mut rpc, &session)[1].ok(), web.requests()), ("served /here\n", vec![]));
}

#[test]
fn the_time_out_stands_still_and_the_question_outlives_a_crash() {
    let (project, _web) = connected();
    let call = json!({ "command": "echo ran >> runs; curl -s a.test/1 b.test/2", "timeout_seconds": 2 });
    let (mut rpc, session) = begin(&project, [Reply::call("shell", call)]);
    let asked = rpc.question(&session);
    project.kill_service();
    std::thread::sleep(Duration::from_millis(2200));
    assert_eq!(rpc.decide(&session, "once"), asked);
    assert_eq!(rpc.decide(&session, "once")["summary"], "Connect to b.test");
    assert_eq!(
        (finish(&mut rpc, &session)[0].ok(), &*project.read("runs")),
        ("served /1\nserved /2\n", "ran\n")
    );
}

#[test]
fn an_allowed_host_stays_in_reach_with_no_service_and_a_new_one_waits_for_the_next() {
    let (project, web) = connected();
    project.set("permissions.allow", vec!["host:*.test"]);
    let latch = project.latch();
    let command = format!("curl -s a.test/1; {}; curl -s a.test/2 b.test/3", latch.command());
    project.model.script([shell(&command), Reply::text("Done.")]);
    let session = project.run(&["run", "--detach", "Go."]).success().stdout.trim().to_owned();
    latch.wait_until_reached();
    project.kill_service();
    latch.open();
    let has_a_slip = || fs::read_dir(project.store().hosts()).unwrap().count() > 1;
    wait_until("the second host to be wanted", || web.has_heard("/2") && has_a_slip());
    assert!(!web.has_heard("/3") && project.service_pid().is_none());
    assert_eq!(finish(&mut project.rpc(), &session)[0].ok(), "served /1\nserved /2\nserved /3\n");
}

#[test]
fn the_question_of_a_program_that_gives_up_stays_open_until_it_is_answered_or_the_turn_is_stopped() {
    let (project, _web) = connected();
    let impatient = || shell("curl -sm 0.7 a.test; touch gave-up; exit 1");
    let (mut rpc, session) = begin(&project, [impatient(), impatient()]);
    let wait_for_it = || {
        let spools = || fs::read_dir(project.store().spool()).unwrap().flatten();
        let is_over = || spools().any(|spool| spool.path().join("recording/ended").exists());
        wait_until("curl to give up", || project.exists("gave-up") && is_over());
        fs::remove_file(project.path("gave-up")).unwrap();
    };
    wait_for_it();
    rpc.decide(&session, "once");
    wait_for_it();
    rpc.question(&session);
    rpc.call("interrupt", json!({ "sessionId": session }));
    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    assert_contains(
        &tool_results(&rpc.journal(&session))[0].output,
        "before the user allowed a.test. Run it again",
    );
}

#[test]
fn a_child_that_needs_a_host_ends_blocked_with_a_grant_that_works() {
    let (project, web) = connected();
    project.model.respond_with(|_| Reply::text("Noted."));
    let fetch = || shell("curl -s a.test/child | cat");
    project.model.script_for("Install", [fetch()]);
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    let child = rpc.spawn(&root, brief("Install", "**"));
    let node = rpc.closed_node(&child);
    assert_eq!(
        (&node["status"], &node["needs"], web.requests()),
        (&json!("blocked"), &json!("private:a.test:80"), vec![])
    );
    assert_contains(&node.to_string(), "Connect to a.test, even if it is private");

    project.model.script_for("Install", [fetch(), reply_done("Installed.")]);
    let successor = rpc.call("succeed", json!({ "nodeId": child, "grant": node["needs"] }))["nodeId"].take();
    assert_eq!(rpc.closed_node(successor.as_str().unwrap())["status"], "done");
    assert!(web.has_heard("/child") && payloads(&rpc.journal(&root), "ApprovalRequested").is_empty());
}

#[test]
fn a_request_passes_whole_and_cannot_carry_another_to_a_host_that_was_not_allowed() {
    let (project, web) = connected();
    project.set("permissions.allow", vec!["host:a.test"]);
    project.write(
        "raw.py",
        r#"import os, socket
host, port = os.environ["http_proxy"][7:].split(":")
for request in [b"\x16\x03", b"GET /x HTTP/1.1\r\n\r\n", b"CONNECT a_*:1 HTTP/1.1\r\n\r\n",
        b"GET http://a.test/ HTTP/1.1\r\nHost: b.test\r\n\r\nGET http://b.test/ HTTP/1.1\r\n\r\n"]:
    proxy = socket.create_connection((host, port)); proxy.sendall(request); print(proxy.recv(12).decode())
"#,
    );
    let posts = "curl -s -d plain a.test/p; curl -s -H 'Transfer-Encoding: chunked' -d pieces a.test/c";
    let result = project.run_tool("shell", json!({ "command": format!("{posts}; python3 raw.py") }));
    assert_contains(result.ok(), &format!("served /p\nserved /c\n{}", "HTTP/1.1 400\n".repeat(3)));
    assert_eq!(
        ["\r\n\r\nplain", "6\r\npieces\r\n0", "b.test"].map(|text| web.has_heard(text)),
        [true, true, false]
    );
}

#[test]
fn a_key_that_a_missing_quote_makes_a_host_of_is_neither_asked_about_nor_recorded() {
    let (project, web) = connected();
    project.write("key.txt", "Zq7TfakeK3mW9xLp2VbN");
    let (mut rpc, session) = begin(&project, [shell("curl -s -H Authorization: $(cat key.txt)")]);
    assert_contains(
        finish(&mut rpc, &session)[0].ok(),
        "[A connection was refused: the name of its host looks like a key",
    );
    assert!(!json!(rpc.journal(&session)).to_string().to_lowercase().contains("zq7tfake"));
    assert_eq!(web.requests(), [""; 0]);
}

#[test]
fn a_known_secret_is_no_host_and_a_long_or_numbered_name_is_one() {
    let (project, web) = connected();
    project.set("permissions.allow", vec!["host:*"]);
    project.write(".env", "DB_PASSWORD=Fake-horse7\n");
    let command = ". ./.env; curl -s artifactoryserver/1 ci01k8s02/2 $DB_PASSWORD $DB_PASSWORD.test";
    let (mut rpc, session) = begin(&project, [shell(command)]);
    assert_contains(rpc.decide(&session, "once")["summary"].as_str().unwrap(), "names a likely secret");
    let result = finish(&mut rpc, &session).remove(0);
    assert!(result.ok().starts_with("served /1\nserved /2\n"), "{result:?}");
    assert_contains(
        result.ok(),
        "[A connection was refused: the name of its host holds one of the user's secrets",
    );
    assert!(!result.output.contains("horse") && web.requests().len() == 2, "{result:?}");
}

#[test]
fn a_rule_knows_the_loopback_and_an_address_in_every_spelling() {
    let ((project, web), local) = (connected(), Web::start());
    project.write(".npmrc", format!("registry={}/\n", local.url()));
    let urls = ["localhost", "127.0.0.1", "a.localhost", "[::ffff:7f00:1]"]
        .map(|name| format!("{name}:{}/", local.port));
    let command = format!("curl -s {}; curl -gs --noproxy '' {}", urls[0], urls.join(" "));
    project.set("permissions.allow", vec![format!("private:localhost:{}", local.port)]);
    assert_eq!(project.run_tool("shell", json!({ "command": command })).ok(), "served /\n".repeat(5));

    project.set("permissions.deny", vec!["host:[0::1]", "host:[2001:DB8:0::1]"]);
    project.model.script([shell(&command), shell("curl -gs [2001:db8::1]/"), Reply::text("Done.")]);
    project.run(&["run", "--yes", "Go."]).success();
    assert_contains(project.model.requests().last().unwrap().last_text(), "forbids this");
    assert_eq!((local.requests().len(), web.requests().len()), (5, 0));
}

#[test]
fn nothing_is_sent_for_a_program_that_gave_up_before_the_yes() {
    let ((project, web), registry) = (connected(), Web::start());
    project.write(".npmrc", format!("registry={}/\n", registry.url()));
    // It is more than the receiver's buffer holds, so the end of the stream is not yet in sight.
    project.write("body", "x".repeat(500_000));
    for url in ["http://a.test".to_owned(), registry.url()] {
        let command = format!(
            "curl -sm 0.6 -d @body {url}/late; touch gave-up; curl -s {url}/wanted; sleep 0.2; rm gave-up"
        );
        let (mut rpc, session) = begin(&project, [shell(&command)]);
        wait_until("curl to give up", || project.exists("gave-up"));
        rpc.decide(&session, "once");
        assert_eq!(finish(&mut rpc, &session)[0].ok(), "served /wanted\n");
    }
    assert_eq!([web, registry].map(|server| server.requests().len()), [1, 1]);
}
