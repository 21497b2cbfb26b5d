//! Real programs find the proxy, and the user's own settings keep working.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{Web, begin, connected, finish, in_background, shell};
use crate::harness::{Project, assert_contains};

#[test]
fn git_node_python_and_cargo_find_the_proxy() {
    let (project, web) = connected();
    project.set("permissions.allow", vec!["host:*.test"]);
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    project.set_env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", toolchain.display()));
    project.write(
        "try.sh",
        r#"node -e 'fetch("http://node.test/page").then((page) => page.text()).then(console.log)'
exec > /dev/null 2>&1
node -e 'fetch("https://node.test/")' &
git ls-remote https://git.test/a &
python3 -c 'import urllib.request as web; web.urlopen("https://python.test/")' &
CARGO_NET_RETRY=0 cargo info a --index sparse+https://cargo.test/ &
wait"#,
    );
    assert!(
        project.run_tool("shell", json!({ "command": "bash try.sh" })).ok().starts_with("served /page\n")
    );
    for program in ["node", "git", "python", "cargo"] {
        assert!(web.has_heard(&format!("CONNECT {program}.test:443")), "{program}: {:?}", web.requests());
    }
}

#[test]
fn a_proxy_in_a_tools_own_settings_is_used_and_its_login_stays_out_of_commands() {
    let (project, web) = (Project::sandboxed(), Web::start());
    let proxy = format!("http://me:s3cr%40t-word@127.0.0.1:{}", web.port);
    fs::write(project.scratch().join("user/.gitconfig"), format!("[http]\n\tproxy = {proxy}\n")).unwrap();
    let result = project
        .run_tool("shell", json!({ "command": "git ls-remote https://git.test/a; env | grep -c s3cr" }));
    assert_contains(&result.output, "\n0\n");
    assert_contains(&web.requests()[0], "CONNECT git.test:443");
    assert_contains(&web.requests()[0], "Proxy-Authorization: Basic bWU6czNjckB0LXdvcmQ=");
}

#[test]
fn a_registry_on_the_machines_loopback_is_one_question_also_beside_a_background_command() {
    let ((project, _web), registry) = (connected(), Web::start());
    project.write("web/.npmrc", format!("registry={}/\n", registry.url()));
    project.write("web/package.json", "{}");
    let package = json!({ "name": "a", "dist-tags": { "latest": "1.2.3" }, "versions": { "1.2.3": { "version": "1.2.3" } } });
    registry.page("/a", "200 OK\r\nContent-Type: application/json", package.to_string());
    let (mut rpc, session) =
        begin(&project, [in_background("sleep 600"), shell("cd web && npm view --cache /tmp/npm a version")]);
    let asked = rpc.decide(&session, "once");
    assert_eq!(asked["rule"], format!("private:127.0.0.1:{}", registry.port));
    assert!(asked["callId"].is_string(), "{asked}");
    assert_eq!(finish(&mut rpc, &session)[1].ok(), "1.2.3\n");
    rpc.refused("openPort", json!({ "sessionId": session }), "INVALID_PARAMS");
}
