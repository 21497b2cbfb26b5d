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
    assert_eq!(asked["rule"], format!("private:localhost:{}", registry.port));
    assert!(asked["callId"].is_string(), "{asked}");
    assert_eq!(finish(&mut rpc, &session)[1].ok(), "1.2.3\n");
    rpc.refused("openPort", json!({ "sessionId": session }), "INVALID_PARAMS");
}

#[test]
fn no_variable_gives_a_command_the_login_of_a_proxy() {
    let (project, _web) = connected();
    project.set_env("FTP_PROXY", "http://fakeuser:fakeword@p.test:1");
    project.set_env("rsync_proxy", "fakeuser:fakeword@p.test:1");
    let options = "-Dhttps.proxyUser=fakeuser -Dhttps.proxyPassword='a fakeword' -Xmx1g";
    ["JAVA_TOOL_OPTIONS", "SBT_OPTS"].into_iter().for_each(|name| project.set_env(name, options));
    let command = "env | grep -c 'fakeuser\\|fakeword'; echo $FTP_PROXY $rsync_proxy $SBT_OPTS";
    let result = project.run_tool("shell", json!({ "command": command }));
    assert_eq!(result.ok(), "0\nhttp://p.test:1 p.test:1 -Xmx1g\n");
}

#[test]
fn gradles_proxy_has_its_login() {
    let (project, web) = (Project::sandboxed(), Web::start());
    let folder = project.scratch().join("user/.gradle");
    fs::create_dir_all(&folder).unwrap();
    let port = format!("proxyPort={}", web.port);
    let lines = ["proxyHost=127.0.0.1", &port, "proxyUser=me", "proxyPassword = s3cr@t-word"];
    let text = lines.map(|line| format!("systemProp.https.{line}\r\n")).concat();
    fs::write(folder.join("gradle.properties"), text).unwrap();
    assert_eq!(project.run_tool("shell", json!({ "command": "curl -s a.test/" })).ok(), "served /\n");
    assert_contains(&web.requests()[0], "Proxy-Authorization: Basic bWU6czNjckB0LXdvcmQ=");
}

#[test]
fn only_a_setting_for_a_registry_takes_a_port_from_the_agent() {
    let project = Project::sandboxed();
    let files = [
        ("pyproject.toml", "# OWN\n[project.urls]\nindex = 'OWN'\n[[tool.uv.index]]\nurl = 'URL' # OWN"),
        ("uv.toml", "extra-index-url = [\n  # 'OWN',\n  \"URL\",\n]\nother = 'OWN'"),
        ("requirements.txt", "--index-url URL\n# -i OWN\nOWN/a.whl"),
        (".npmrc", "; registry=OWN\n@a:registry=URL\ninit-author-url=OWN"),
        (".yarnrc.yml", "npmRegistryServer: \"URL\""),
        ("pom.xml", "<url>OWN</url><repository><!-- <url>OWN</url> --><url>URL</url></repository>"),
        ("build.gradle", "repositories {\n // 'OWN'\n maven { url 'URL' }\n}\nrun { args 'OWN' }"),
    ];
    let (own, registries) = (Web::start(), files.map(|_| Web::start()));
    for ((name, text), registry) in files.iter().zip(&registries) {
        project.write(name, text.replace("OWN", &own.url()).replace("URL", &registry.url()));
    }
    let urls = registries.map(|registry| registry.url()).join(" ");
    let command = format!("curl -s {urls}; curl -s {}; echo $?", own.url());
    let result = project.run_tool("shell", json!({ "command": command }));
    assert!(result.ok().starts_with(&format!("{}7\n", "served /\n".repeat(files.len()))), "{result:?}");
}
