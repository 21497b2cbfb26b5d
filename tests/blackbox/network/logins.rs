//! The proxy adds a private registry's login, which no command holds. Every login here is made up.

use std::path::Path;

use serde_json::json;

use super::{Web, begin, connected, finish, shell};
use crate::harness::{Project, Reply, assert_contains, brief, payloads, reply_done};

pub(super) const TOKEN: &str = "h7Gq2LmZ9xTb4RwK8vNc3YpD6sFj1AeU";
pub(super) const JSON: &str = "200 OK\r\nContent-Type: application/json";
const VIEW: &str = "npm view --cache /tmp/npm a version";

/// The web has a certificate for `a.test` and `b.test`, which the user trusts.
pub(super) fn with_tls() -> (Project, Web) {
    let (project, web) = connected();
    let authority = project.scratch().join("user/.config/authority.pem");
    project.write(&authority, web.speak_tls(&["a.test", "b.test", "127.0.0.1"]));
    project.set_env("SSL_CERT_FILE", authority);
    (project, web)
}

pub(super) fn put(project: &Project, name: &str, text: &str) {
    project.write(project.scratch().join("user").join(name), text);
}

fn offer_a_package(web: &Web) {
    let versions = json!({ "1.2.3": { "version": "1.2.3" } });
    web.page(
        "/a",
        JSON,
        json!({ "name": "a", "dist-tags": { "latest": "1.2.3" }, "versions": versions }).to_string(),
    );
}

/// The first line of each request that held the text.
pub(super) fn requests_with(web: &Web, text: &str) -> Vec<String> {
    let requests = web.requests().into_iter().filter(|request| request.contains(text));
    requests.map(|request| request.split(" HTTP/").next().unwrap().to_owned()).collect()
}

#[test]
fn one_answer_lets_the_waiting_command_fetch_and_the_login_goes_nowhere_else() {
    let (project, web) = with_tls();
    put(&project, ".npmrc", "registry=https://a.test/\n//a.test/:_authToken=${NPM_TOKEN}\n");
    project.set_env("NPM_TOKEN", TOKEN);
    // With a file of its own, npm trusts nothing else.
    project.write(".npmrc", "cafile=authority.pem\n");
    project.write("authority.pem", Web::start().speak_tls(&["c.test"]));
    project.set("permissions.allow", vec!["host:b.test", "host:a.test:80"]);
    offer_a_package(&web);
    let elsewhere = "curl -s https://b.test/other http://a.test/plain; curl -s -X PUT https://a.test/publish; \
        curl -s -H 'Host: b.test' https://a.test/front";
    project.write("search.sh", format!("(env; cat ~/.npmrc \"$SSL_CERT_FILE\") | grep -c {}", &TOKEN[..7]));
    let (mut rpc, session) = begin(&project, [shell(VIEW), shell(elsewhere), shell("sh search.sh")]);
    let asked = rpc.decide(&session, "session");
    assert_eq!(
        [&asked["summary"], &asked["rule"]],
        [
            "Connect to a.test, and let commands read anything there with your login",
            "credential:registry:a.test:443"
        ]
    );
    let results = finish(&mut rpc, &session);
    assert_eq!(results[0].ok(), "1.2.3\n");
    assert_eq!(results[1].ok(), "served /other\nserved /plain\nserved /publish\nserved /front\n");
    assert!(results[2].output.starts_with("0\n"), "{results:?}");
    assert_eq!(requests_with(&web, TOKEN), ["GET /a", "GET /front"]);
    assert_eq!(requests_with(&web, "GET /front HTTP/1.1\r\nHost: a.test\r\n").len(), 1);
    assert!(!json!(rpc.journal(&session)).to_string().contains(TOKEN));
}

#[test]
fn a_no_holds_for_both_and_a_rule_can_allow_the_host_alone() {
    let (project, web) = with_tls();
    put(&project, ".npmrc", &format!("registry=https://a.test/\n//a.test/:_authToken={TOKEN}\n"));
    let (mut rpc, session) = begin(&project, [shell(&format!("{VIEW} --fetch-retries 0"))]);
    rpc.decide(&session, "deny");
    assert_contains(&finish(&mut rpc, &session)[0].output, "a.test:443 was refused");
    assert_eq!(web.requests(), [""; 0]);

    project.set("permissions.allow", vec!["host:a.test"]);
    project.set("permissions.deny", vec!["credential:registry:*"]);
    let result = project.run_tool("shell", json!({ "command": "curl -s https://a.test/open" }));
    assert_contains(result.ok(), "served /open\n[The user's login is withheld from a.test:443");
    assert!(!web.has_heard(TOKEN));
}

#[test]
fn a_server_that_cannot_prove_its_name_gets_no_login() {
    let (project, web) = with_tls();
    put(&project, ".npmrc", &format!("//c.test/:_authToken={TOKEN}\n"));
    let (mut rpc, session) = begin(&project, [shell("curl -sk https://c.test/a")]);
    rpc.decide(&session, "once");
    assert_contains(
        finish(&mut rpc, &session)[0].ok(),
        "served /a\n[The proxy could not add the user's login",
    );
    assert!(!web.has_heard(TOKEN));
}

#[test]
fn a_program_that_does_not_trust_the_proxy_reaches_the_registry_itself_at_its_next_try() {
    let (project, web) = with_tls();
    project.set("permissions.shell", "allow");
    put(&project, ".npmrc", &format!("//a.test/:_authToken={TOKEN}\n"));
    std::fs::copy(project.scratch().join("user/.config/authority.pem"), project.path("own.pem")).unwrap();
    let command = "until curl -s --cacert own.pem https://a.test/a; do :; done";
    let result = project.run_tool("shell", json!({ "command": command }));
    assert_contains(result.ok(), "served /a\n[The proxy could not add the user's login for a.test");
    assert!(!web.has_heard(TOKEN));
}

#[test]
fn cargos_token_an_address_with_a_password_and_netrc_are_added_too() {
    let (project, web) = with_tls();
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    project.set_env("PATH", format!("{}:/usr/bin:/bin", toolchain.display()));
    project.set("permissions.shell", "allow");
    let settings = "[registry]\nglobal-credential-providers = [\"cargo:token\"]\n\
        [registries.own]\nindex = \"sparse+https://a.test/\"\n";
    put(&project, ".cargo/config.toml", settings);
    put(&project, ".cargo/credentials.toml", &format!("[registries.own]\ntoken = \"{TOKEN}\"\n"));
    web.page("/config.json", JSON, r#"{"dl": "https://a.test/dl", "auth-required": true}"#);
    let entry = json!({ "name": "b", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "0".repeat(64) });
    web.page("/1/b", JSON, entry.to_string());
    project.write("src/lib.rs", "");
    let manifest = "[package]\nname = \"a\"\n[dependencies]\nb = { version = \"1\", registry = \"own\" }\n";
    project.write("Cargo.toml", manifest);
    put(&project, ".config/pip/pip.conf", "[global]\nindex-url = https://me:s3cr%40t-word@b.test/simple\n");
    let local = Web::start();
    project.write("requirements.txt", format!("--index-url {}/simple\n", local.url()));
    put(&project, ".netrc", "machine 127.0.0.1 login me password s3cr@t-word\n");

    let python = "python3 -c 'import urllib.request as web; web.urlopen(\"https://b.test/simple/a\")'";
    let command = format!("cargo generate-lockfile && {python} && curl -s {}/simple/b", local.url());
    project.run_tool("shell", json!({ "command": command })).ok();
    assert_contains(&project.read("Cargo.lock"), "sparse+https://a.test/");
    assert_eq!(requests_with(&web, TOKEN), ["GET /config.json", "GET /1/b"]);
    let basic = "Authorization: Basic bWU6czNjckB0LXdvcmQ=";
    assert_eq!([&web, &local].map(|web| requests_with(web, basic)), [["GET /simple/a"], ["GET /simple/b"]]);
}

#[test]
fn a_child_is_blocked_once_for_a_private_registry_and_once_for_the_common_ones() {
    let (project, web) = with_tls();
    put(&project, ".npmrc", &format!("//a.test/:_authToken={TOKEN}\n"));
    project.model.respond_with(|_| Reply::text("Noted."));
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    for (mission, urls, grant) in [
        ("Own", "https://a.test/own", "credential:registry:a.test:443"),
        ("Common", "pypi.org/common crates.io/common", "private:@registries"),
    ] {
        let fetch = || shell(&format!("curl -s {urls} | cat"));
        project.model.script_for(mission, [fetch()]);
        let child = rpc.spawn(&root, brief(mission, "**"));
        assert_eq!(rpc.closed_node(&child)["needs"], grant);
        project.model.script_for(mission, [fetch(), reply_done("Installed.")]);
        let successor = rpc.call("succeed", json!({ "nodeId": child, "grant": grant }))["nodeId"].take();
        assert_eq!(rpc.closed_node(successor.as_str().unwrap())["status"], "done");
    }
    assert_eq!(
        (requests_with(&web, TOKEN), requests_with(&web, "/common").len()),
        (vec!["GET /own".into()], 2)
    );
    assert!(payloads(&rpc.journal(&root), "ApprovalRequested").is_empty());
}

#[test]
fn the_users_own_proxy_may_speak_tls_and_must_prove_its_name() {
    let (project, web) = with_tls();
    project.set("permissions.shell", "allow");
    let use_proxy = |host: &str| {
        let proxy = format!("https://me:s3cr%40t-word@{host}:{}", web.port);
        ["http_proxy", "https_proxy"].into_iter().for_each(|name| project.set_env(name, &proxy));
    };
    use_proxy("localhost");
    let refused = project.run_tool("shell", json!({ "command": "curl -s http://b.test/plain" }));
    assert_contains(&refused.output, "the user's own proxy failed: invalid peer certificate");
    assert_eq!(web.requests(), [""; 0]);

    use_proxy("127.0.0.1");
    put(&project, ".npmrc", &format!("//a.test/:_authToken={TOKEN}\n"));
    web.page("/large", "200 OK", vec![b'x'; 3 << 20]);
    let command = "curl -s http://b.test/plain https://b.test/tunnel; curl -s https://a.test/large | wc -c";
    let result = project.run_tool("shell", json!({ "command": command }));
    assert_eq!(result.ok(), "served /plain\nserved /tunnel\n3145728\n");
    assert_eq!(
        requests_with(&web, "Proxy-Authorization: Basic bWU6czNjckB0LXdvcmQ="),
        ["GET http://b.test/plain", "CONNECT b.test:443", "CONNECT a.test:443"]
    );
    assert_contains(project.run_tool("fetch", json!({ "url": "http://b.test/page" })).ok(), "served /page");
}

#[test]
fn a_variable_that_npm_takes_its_token_from_is_a_credential_whatever_its_name() {
    let (project, web) = with_tls();
    project.set("permissions.shell", "allow");
    put(&project, ".npmrc", "registry=https://a.test/\n//a.test/:_authToken=${ACME_FEED}\n");
    project.set_env("ACME_FEED", TOKEN);
    offer_a_package(&web);
    let run = |command: &str| project.run_tool("shell", json!({ "command": command }));
    assert_eq!(run(&format!("printenv ACME_FEED; {VIEW}")).ok(), "added-by-sidekeep\n1.2.3\n");
    assert_eq!(requests_with(&web, TOKEN), ["GET /a"]);
    project.set("permissions.allow", vec!["credential:registries"]);
    assert_eq!(run("printenv ACME_FEED").ok(), "[redacted: ACME_FEED]\n");
}

#[test]
fn so_is_one_that_yarn_or_maven_takes_a_password_from_but_not_one_for_the_user() {
    let (project, _web) = with_tls();
    project.set("permissions.shell", "allow");
    put(&project, ".yarnrc.yml", "npmAuthToken: \"${YARN_FEED:-}\"\r\n");
    let server = "<server><username>${env.WHO}</username><password>${env.MAVEN_FEED}</password></server>";
    put(&project, ".m2/settings.xml", server);
    for name in ["YARN_FEED", "MAVEN_FEED", "WHO"] {
        project.set_env(name, "plain");
    }
    let shown =
        project.run_tool("shell", json!({"command": "env | grep -E '^(WHO|.*_FEED)=' | cut -d= -f1"}));
    assert_eq!(shown.ok(), "WHO\n");
}

#[test]
fn a_request_whose_length_is_in_doubt_does_not_reach_a_registry_with_a_login() {
    let (project, web) = with_tls();
    project.set("permissions.shell", "allow");
    put(&project, ".npmrc", &format!("//a.test/:_authToken={TOKEN}\n"));
    let command = "curl -s -H 'Content-Length: 0' -H 'Content-Length: 9' https://a.test/twice; \
        curl -s -H 'Content-Length: none' https://a.test/word; curl -s -d x https://a.test/plain";
    assert_eq!(project.run_tool("shell", json!({ "command": command })).ok(), "served /plain\n");
    assert!(!web.has_heard(TOKEN));
}
