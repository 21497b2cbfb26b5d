//! The `fetch` tool.

use serde_json::{Value, json};

use super::{Web, begin, connected, finish, hosts};
use crate::harness::{Reply, assert_contains, tool_results};

fn fetch(url: &str) -> (&'static str, Value) {
    ("fetch", json!({ "url": url }))
}

#[test]
fn a_page_is_markdown_in_its_own_encoding_and_what_is_no_page_is_an_error() {
    let (project, web) = connected();
    project.set("permissions.allow", vec!["host:a.test"]);
    let html = "200 OK\r\nContent-Type: text/html";
    let page = b"<meta charset=latin1><script>x()</script><h1>Caf\xe9</h1><a href=/b><img src=data:,x alt=B></a><pre>a  b</pre>";
    web.page("/page", html, page);
    web.page("/deep", html, format!("<p>Top</p>{}", "<div>".repeat(1000)));
    web.page("/picture", "200 OK\r\nContent-Type: image/png", b"\x89PNG\0");
    web.page("/gone", "404 Not Found", "No such page.");
    web.page("/circle", "302 Found\r\nLocation: /circle", "");
    let urls =
        ["page", "deep", "picture", "gone", "circle"].map(|path| fetch(&format!("http://a.test/{path}")));
    let [page, deep, picture, gone, circle] = project.run_tools(urls);
    assert_eq!((page.ok(), deep.ok()), ("# Café\n\n[B](/b)\n\n```\na  b\n```\n", "Top\n"));
    assert_contains(picture.failure(), "not text, but \"image/png\"");
    assert_eq!(
        (gone.failure(), &*gone.output),
        ("the server answered with the status 404", "No such page.\n")
    );
    assert_contains(circle.failure(), "too many redirects");
    for result in project.run_tools(["file:///etc/passwd", "a.test/page"].map(fetch)) {
        assert_contains(result.failure(), "starts with https:// or http://");
    }
}

#[test]
fn a_long_page_is_bounded_and_is_read_on_with_no_second_request() {
    let (project, web) = connected();
    project.set("permissions.allow", vec!["host:a.test"]);
    web.page("/long", "200 OK", (1..).take(100_000).map(|line| format!("{line:<63}\n")).collect::<String>());
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let [first] = project.run_tools_in(&mut rpc, &session, [fetch("http://a.test/long")]);
    assert_contains(
        first.ok(),
        "[The page is too large, so only its start was read.]\n[These are 312 of 81920 lines.",
    );
    let path = first.output.split(' ').find(|word| word.starts_with("output:")).unwrap();
    let [next] = project.run_tools_in(
        &mut rpc,
        &session,
        [("read", json!({ "path": path, "offset": 313, "limit": 1 }))],
    );
    assert!(next.unnumbered().starts_with("313 ") && web.requests().len() == 1, "{next:?}");
}

#[test]
fn each_host_of_a_redirect_is_asked_about_also_in_plan_mode() {
    let ((project, web), local) = (connected(), Web::start());
    web.page("/moved", "301 Moved\r\nLocation: http://b.test/there", "");
    web.page("/inward", &format!("302 Found\r\nLocation: {}/admin", local.url()), "");
    let calls =
        ["moved", "inward"].map(|path| Reply::call("fetch", fetch(&format!("http://a.test/{path}")).1));
    project.model.script(calls.into_iter().chain([Reply::text("Done.")]));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("setMode", json!({ "sessionId": session, "mode": "plan" }));
    rpc.prompt(&session, "Go.");
    let rules = ["session", "once", "deny"].map(|decision| rpc.decide(&session, decision)["rule"].take());
    assert_eq!(rules, ["host:a.test", "host:b.test", &format!("private:localhost:{}", local.port)]);
    let results = finish(&mut rpc, &session);
    assert_eq!(results[0].ok(), "served /there\n[The page is at http://b.test/there.]\n");
    assert_contains(results[1].failure(), "was refused: the user said no");
    assert_eq!(local.requests(), [""; 0]);
    assert_eq!(hosts(&rpc.journal(&session), "host_allowed"), ["a.test:80", "b.test:80", "a.test:80"]);
}

#[test]
fn its_question_outlives_a_crash_and_ends_with_an_interrupt() {
    let (project, web) = connected();
    let calls = ["http://a.test/", "https://b.test/"].map(|url| Reply::call("fetch", fetch(url).1));
    let (mut rpc, session) = begin(&project, calls);
    let asked = rpc.question(&session);
    project.kill_service();
    assert_eq!(rpc.decide(&session, "once"), asked);
    assert_eq!(rpc.question(&session)["summary"], "Connect to b.test");
    rpc.call("interrupt", json!({ "sessionId": session }));
    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    assert_eq!(tool_results(&rpc.journal(&session))[0].ok(), "served /\n");
    assert!(!web.has_heard("b.test"));
}

#[test]
fn a_small_page_that_would_take_much_memory_is_cut() {
    let (project, web) = connected();
    project.set("permissions.allow", vec!["host:a.test"]);
    let attributes: String = (0..50).map(|number| format!(" a{number}")).collect();
    let unclosed: String = (0..100).map(|number| format!("<b id={number}{attributes}>")).collect();
    let page = format!("<p>Top<p>{unclosed}{}<p>End", "<p>x".repeat(1000));
    web.page("/", "200 OK\r\nContent-Type: text/html", page);
    let [page] = project.run_tools([fetch("http://a.test/")]);
    assert!(page.ok().starts_with("Top\n") && !page.output.contains("End"), "{page:?}");
    assert_contains(page.ok(), "only its start was read");
}
