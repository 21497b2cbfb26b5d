//! Servers over HTTP, their headers and their logins.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use super::{Faulty, SERVERS, WAIT, call, mcp_tools};
use crate::harness::{Output, Project, Reply, Running, assert_contains, wait_for, wait_until};
use crate::transfer::export;

/// `tests/mcp/remote.py`.
pub struct Remote {
    pub base: String,
    /// It keeps its log as the other server does.
    pub(super) log: Faulty,
    _process: Running,
}

impl Remote {
    pub fn start(project: &Project, name: &str, mode: &str) -> Self {
        let log = Faulty::new(project, name);
        let script = Path::new(SERVERS).join("remote.py");
        let process = Running::start(project.program("python3").arg(script).arg(&log.log).arg(mode));
        process.wait_for_stdout("\n");
        Self { base: process.stdout().trim().to_owned(), log, _process: process }
    }

    /// In a new project, where it is called `r` and every MCP tool is allowed.
    fn allowed(mode: &str) -> (Project, Self) {
        let project = Project::new();
        let server = Self::start(&project, "r", mode);
        server.configure(&project);
        (project, server)
    }

    pub fn configure(&self, project: &Project) {
        project.set("permissions.allow", json!(["mcp:*/*"]));
        project.set("mcp.r.url", format!("{}/mcp", self.base));
        project.set("mcp.r.wait", WAIT);
    }

    fn forget(&self, project: &Project, what: &str) {
        curl(project, &[&format!("{}/forget/{what}", self.base)]);
    }
}

fn curl(project: &Project, arguments: &[&str]) -> String {
    Running::start(project.program("curl").arg("--silent").args(arguments)).finish().success().stdout
}

/// Gives the address that a login has printed, or `None` if it has failed.
fn address_of(login: &Running) -> Option<String> {
    wait_for("the login's address", || {
        let printed = login.stdout();
        let address =
            printed.lines().find(|line| line.starts_with("http")).filter(|_| printed.contains("paste"));
        address.map(|address| Some(address.to_owned())).or((!login.stderr().is_empty()).then_some(None))
    })
}

/// Logs in as a person does, with curl for a browser.
pub fn log_in(project: &Project, name: &str) -> Output {
    let login = project.spawn(&["mcp", "login", name, "--no-browser"]);
    if let Some(address) = address_of(&login) {
        curl(project, &["--location", &address]);
    }
    login.finish()
}

#[test]
fn a_remote_server_gets_its_headers_and_what_it_repeats_of_them_is_redacted() {
    let (project, server) = Remote::allowed("");
    project.set_env("DOCS_TOKEN", "q7Zr2mXv9Lk4Tb8w");
    project.set("mcp.r.headers.Authorization", "Bearer ${DOCS_TOKEN}");
    project.set("mcp.r.headers.X-Api-Key", "h5Nc3Jd8Pq1Ys6Ge");
    project.set("mcp.r.headers.X-Region", "${REGION:-eu}");
    let said = project.run_tool("mcp__r__headers", json!({}));
    let sent = &server.log.wait_for("tools/call")["headers"];
    assert_eq!([&sent["authorization"], &sent["x-api-key"]], ["Bearer q7Zr2mXv9Lk4Tb8w", "h5Nc3Jd8Pq1Ys6Ge"]);
    assert_contains(said.ok(), r#""x-region": "eu""#);
    assert!(!said.ok().contains("q7Zr2m") && !said.ok().contains("h5Nc3J"), "{}", said.output);
}

#[test]
fn a_call_that_is_cut_off_is_never_repeated_and_a_forgotten_session_is_begun_again() {
    let (project, server) = Remote::allowed("");
    let tools = ["mcp__r__cut", "mcp__r__cut_stream", "mcp__r__echo"];
    let results = project.run_tools(tools.map(|tool| (tool, json!({}))));
    assert_eq!(results.map(|result| result.status), ["unknown", "unknown", "ok"]);
    server.forget(&project, "sessions");
    project.run_tool("mcp__r__echo", json!({})).ok();
    let called: Vec<_> =
        server.log.got("tools/call").iter().map(|call| call["params"]["name"].clone()).collect();
    assert_eq!(called, ["cut", "cut_stream", "echo", "echo"]);

    drop(server);
    let result = project.run_tool("mcp__r__echo", json!({}));
    assert_contains(result.failure(), "nothing was done, since the MCP server r cannot be reached");
}

#[test]
fn a_redirect_is_followed_only_within_the_origin() {
    let (project, server) = Remote::allowed("");
    let other = Remote::start(&project, "other", "");
    let to = |target: &Remote| format!("{}/to/{}", server.base, target.base.rsplit(':').next().unwrap());
    project.set("mcp.r.url", to(&server));
    project.set("mcp.astray.url", to(&other));
    let listed = project.run(&["mcp", "list"]).success().stdout;
    assert_contains(&listed, "r offers 4 tools (from config.toml)");
    assert_contains(&listed, "astray gave no usable answer: unexpected server response: HTTP 307");
    assert!(other.log.entries().is_empty());
    assert_contains(&project.run(&["mcp", "login", "r"]).success().stdout, "r takes no login");
}

#[test]
fn a_login_counts_at_once_stays_private_and_can_be_taken_back() {
    let (project, server) = Remote::allowed("oauth");
    project.model.script([Reply::text("Hello.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    rpc.answer(&session);
    let notice = rpc.notification("notice", |notice| notice["code"] == "MCP_UNAVAILABLE");
    assert_eq!(notice["message"], "the MCP server r needs a login: run `sidekeep mcp login r`");
    assert!(mcp_tools(&project.model.request(1)).is_empty());

    assert_contains(&log_in(&project, "r").success().stdout, "r offers 4 tools");
    let folder = project.home.join("state/mcp-logins");
    let print = json!({"command": format!("cat {}/*", folder.display())});
    let [headers, printed] =
        project.run_tools_in(&mut rpc, &session, [("mcp__r__headers", json!({})), ("shell", print.clone())]);
    assert_contains(headers.ok(), "Bearer [redacted: an MCP login]");
    assert_contains(printed.ok(), "[redacted: an MCP login]");
    let (tokens, kept) = (server.log.wait_for("tokens"), export(&project, &session) + &project.log());
    assert!(["access", "refresh"].iter().all(|name| !kept.contains(tokens[name].as_str().unwrap())));
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([folder]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    project.set("sandbox.enabled", true);
    assert_contains(&project.run_tool("shell", print).output, "No such file");

    assert_contains(&project.run(&["mcp", "logout", "r"]).success().stdout, "Logged out of r");
    assert_contains(project.run_tool("mcp__r__echo", json!({})).failure(), "needs a login");
}

#[test]
fn a_login_passes_over_other_visitors_and_takes_a_pasted_address() {
    let (project, _server) = Remote::allowed("oauth");
    let mut login = project.spawn(&["mcp", "login", "r", "--no-browser"]);
    let back = curl(&project, &["--write-out", "%{redirect_url}", &address_of(&login).unwrap()]);
    assert_contains(&curl(&project, &[&format!("{back}x")]), "not the login");
    login.write(format!("{back}\n"));
    assert_contains(&login.finish().success().stdout, "Logged in to r");
}

#[test]
fn two_services_renew_one_login_once_between_them_and_a_dead_login_asks_for_a_new_one() {
    let (first, server) = Remote::allowed("oauth");
    let second = Project::new();
    server.configure(&second);
    log_in(&first, "r").success();
    // Each has a model of its own, and so its own settings, but they share the user's logins.
    fs::create_dir_all(second.home.join("state")).unwrap();
    std::os::unix::fs::symlink(first.home.join("state/mcp-logins"), second.home.join("state/mcp-logins"))
        .unwrap();
    let mut fronts = [&first, &second].map(|project| (project, project.rpc()));
    for (project, _) in &fronts {
        project.run_tool("mcp__r__echo", json!({})).ok();
    }

    let (hold, refused) = (server.log.log.with_extension("hold"), server.log.got("refused").len());
    fs::write(&hold, "").unwrap();
    server.forget(&first, "access");
    let sessions = fronts.each_mut().map(|(project, rpc)| {
        project.model.script([call("mcp__r__echo"), Reply::text("Done.")]);
        rpc.start_turn("Work.")
    });
    wait_until("both are refused", || server.log.got("refused").len() == refused + 2);
    fs::remove_file(hold).unwrap();
    for ((project, rpc), session) in fronts.iter_mut().zip(sessions) {
        rpc.answer(&session);
        assert_eq!(project.model.request(4).last_text(), "{}");
    }
    let renewal: Value =
        json!({"method": "refresh", "is_good": true, "resource": format!("{}/mcp", server.base)});
    assert_eq!(server.log.got("refresh"), [renewal]);
    assert_eq!(server.log.got("tools/call").len(), 4);

    server.forget(&first, "access");
    server.forget(&first, "refresh");
    assert_contains(first.run_tool("mcp__r__echo", json!({})).failure(), "run `sidekeep mcp login r`");
    log_in(&first, "r").success();
    second.run_tool("mcp__r__echo", json!({})).ok();
}
