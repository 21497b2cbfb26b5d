//! A login goes to its registry's own paths and to the files that the registry points to, and nowhere else on its host.

use serde_json::json;

use super::logins::{JSON, TOKEN, put, requests_with, with_tls};
use super::{Web, begin, finish, shell};
use crate::harness::{Project, assert_contains};

fn fetch(project: &Project, host: &str, paths: &[&str]) -> String {
    project.set("permissions.shell", "allow");
    let urls: String = paths.iter().map(|path| format!(" '{host}{path}'")).collect();
    let command = format!("curl -sgL --path-as-is{urls}");
    project.run_tool("shell", json!({ "command": command })).ok().to_owned()
}

#[test]
fn no_spelling_of_a_path_takes_the_login_out_of_its_registry() {
    let (project, web) = with_tls();
    put(&project, ".npmrc", &format!("//a.test/projects/a%2Fb/npm/:_authToken={TOKEN}\n"));
    web.page("/user", "401 Unauthorized", "");
    let steps =
        ["..", "%2e%2E", ".%2e%2f..", "%252e%252e", "..;", "..%5c", "x\\..\\..", "%c0%ae%c0%ae", "..%20"];
    let mut paths = Vec::from_iter(steps.map(|step| format!("/projects/a%2Fb/npm/{step}/user")));
    paths.extend(["/user", "/projects/a%2Fb/npm-other/a", "/projects/a/b/npm/a"].map(str::to_owned));
    let inside = ["/projects/a%2Fb/npm/@own%2fa?write=true", "/projects/a%2fb/npm/a"];
    let paths: Vec<_> = paths.iter().map(String::as_str).chain(inside).collect();
    let output = fetch(&project, "https://a.test", &paths);
    assert_contains(&output, "login for a.test goes only to its registry and to the files that this lists");
    let command = "curl -s -H 'X-Original-URL: /user' https://a.test/projects/a%2Fb/npm/a";
    project.run_tool("shell", json!({ "command": command })).ok();
    assert_eq!(requests_with(&web, "GET ").len(), paths.len() + 1);
    assert_eq!(requests_with(&web, TOKEN), inside.map(|path| format!("GET {path}")));
}

#[test]
fn a_file_elsewhere_on_the_host_gets_the_login_only_if_npms_registry_lists_it_as_a_download() {
    let (project, web) = with_tls();
    put(&project, ".npmrc", &format!("//a.test/npm/:_authToken={TOKEN}\n"));
    let [listed, unlisted] = ["/projects/7/@own/a/-/@own/a-1.0.0.tgz", "/@own/a/-/archive/main/a.tgz"];
    let versions = json!({ "1.0.0": { "dist": { "tarball": format!("https://a.test{listed}") } } });
    let page = json!({ "versions": versions, "readme": format!("https://a.test{unlisted}") });
    web.page_in_chunks("/npm/@own%2fa", &page.to_string());
    let output = fetch(&project, "https://a.test", &[listed, listed, unlisted]);
    assert_eq!(output, format!("served {listed}\nserved {listed}\nserved {unlisted}\n"));
    let expected = ["/npm/@own%2fa", listed, listed, "/npm/@own%2fa"];
    assert_eq!(requests_with(&web, TOKEN), expected.map(|path| format!("GET {path}")));
}

#[test]
fn so_it_is_for_a_python_index_for_cargo_and_for_a_redirect() {
    let (project, web) = with_tls();
    let local = Web::start();
    let index = local.url().replace("//", "//me:s3cret-word@");
    put(&project, ".config/pip/pip.conf", &format!("[global]\nindex-url = {index}/simple\n"));
    let links = "<a href=\"../../files/My_Lib-1.0-py3-none-any.whl#sha256=0\"></a><a href='/files/my-lib-1.0.tar.gz'>";
    local.page("/simple/my-lib/", "200 OK", links);
    let files = ["/files/My_Lib-1.0-py3-none-any.whl.metadata", "/files/my-lib-1.0.tar.gz"];
    fetch(&project, &local.url(), &[files[0], files[1], "/repository/archive.tar.gz"]);
    let expected = ["/simple/my-lib/", files[0], files[1]];
    assert_eq!(requests_with(&local, "Authorization"), expected.map(|path| format!("GET {path}")));

    let settings =
        format!("[registries.own]\nindex = \"sparse+https://a.test/index/\"\ntoken = \"{TOKEN}\"\n");
    put(&project, ".cargo/config.toml", &settings);
    web.page("/index/config.json", JSON, r#"{"dl": "https://a.test/crates"}"#);
    web.page("/crates/a/1.0.0/download", "302 Found\r\nLocation: /blobs/1", "");
    web.page("/blobs/1", "200 OK", "HTTP/1.1 302 Found\r\nLocation: /user\r\n\r\n");
    fetch(&project, "https://a.test", &["/crates/a/1.0.0/download", "/crates/b/2.0.0/download", "/user"]);
    let expected = ["/index/config.json", "/crates/a/1.0.0/download", "/blobs/1", "/crates/b/2.0.0/download"];
    assert_eq!(requests_with(&web, TOKEN), expected.map(|path| format!("GET {path}")));
}

#[test]
fn an_answer_about_packages_does_not_hold_once_the_project_chooses_a_path() {
    let (project, web) = with_tls();
    project.set_env("PIP_INDEX_URL", "https://a.test/pypi/simple");
    put(&project, ".netrc", "machine a.test login me password s3cret-word\n");
    let widen = "echo '-i https://a.test/' > requirements.txt";
    let calls =
        ["curl -s https://a.test/pypi/files/a https://a.test/user", widen, "curl -s https://a.test/user"];
    let (mut rpc, session) = begin(&project, calls.map(shell));
    let [narrow, wide] = ["always", "deny"].map(|answer| rpc.decide(&session, answer));
    assert_eq!(
        [&narrow["summary"], &narrow["rule"], &wide["summary"]],
        [
            "Connect to a.test, and fetch packages from it with your login",
            "credential:registry:a.test:443:packages",
            "Connect to a.test, and let commands read anything there with your login"
        ]
    );
    finish(&mut rpc, &session);
    assert_eq!(requests_with(&web, "Authorization"), ["GET /pypi/files/a"]);
}
