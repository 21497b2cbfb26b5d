//! `sidekeep doctor`.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::harness::{KEY, KEY_VARIABLE, Project, Reply, ScriptedModel, assert_contains};
use crate::terminal::{masked, session_ids};

const FAULTY_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/mcp/faulty.py");

pub fn listing() -> Reply {
    Reply::http(200, json!({"data": [{"id": "big"}, {"id": "scripted"}]}).to_string())
}

fn listed(project: Project) -> Project {
    project.model.intercept(|_| Some(listing()));
    project
}

/// The findings of one check, each as `status: message remedy`.
#[track_caller]
fn findings(project: &Project, check: &str, code: i32) -> String {
    let output = project.run(&["doctor", "--json"]).exits_with(code);
    assert!(!output.stdout.contains(KEY) && output.stderr.is_empty(), "{output:?}");
    let report = output.json();
    assert_eq!(report["ready"], code == 0);
    let text = |found: &Value, field| found[field].as_str().unwrap_or_default().to_owned();
    let own = report["checks"].as_array().unwrap().iter().filter(|found| found["check"] == check);
    own.map(|it| format!("{}: {} {}\n", text(it, "status"), text(it, "message"), text(it, "remedy")))
        .collect()
}

/// Leaves only these names on the path. None of them can be run.
fn put_on_path(project: &Project, programs: &[&str]) {
    let folder = project.scratch().join("bin");
    fs::create_dir_all(&folder).unwrap();
    programs.iter().for_each(|program| fs::write(folder.join(program), "").unwrap());
    project.set_env("PATH", folder);
}

#[test]
fn it_asks_only_the_provider_in_use_for_its_list_and_writes_nothing() {
    let (project, other) = (listed(Project::new()), ScriptedModel::start());
    project.set("providers.other.api", "openai-chat");
    project.set("providers.other.base_url", other.base_url());
    put_on_path(&project, &["nvim"]);
    let report = project.run(&["doctor"]).success().stdout;
    assert_eq!((project.model.request_count(), other.request_count()), (1, 0));
    assert_eq!(project.model.request(1).body_text(), "");
    let folders = [&project.home, &project.workspace, &project.scratch().join("user")];
    assert_eq!(folders.map(|folder| folder.read_dir().unwrap().count()), [1, 0, 0]);

    // What a logout does depends on the machine.
    let (checks, rest) = report.split_once(" logout").unwrap();
    assert_contains(rest, "\nReady to work, with ");
    assert_snapshot!(masked(&project, checks.rsplit_once('\n').unwrap().0));
}

#[test]
fn settings_that_cannot_be_read_are_an_error_and_the_rest_is_still_checked() {
    let project = Project::new();
    project.write_config("modle = \"test/scripted\"\n[turn\n");
    assert_contains(&findings(&project, "config", 1), "config.toml:2");
    assert_contains(&findings(&project, "journal", 1), "ok: no sessions yet");
    fs::remove_file(project.config_file()).unwrap();
    assert_contains(&findings(&project, "model", 1), "error: no model is set up");
}

#[test]
fn a_missing_or_refused_key_is_an_error_and_is_never_printed() {
    let project = Project::new();
    project.model.intercept(|_| Some(Reply::error(401, &format!("{KEY} is no key of ours"))));
    assert_contains(&findings(&project, "key", 1), "no key of ours");
    project.unset_env(KEY_VARIABLE);
    assert_contains(&findings(&project, "key", 1), "set the variable SCRIPTED_KEY");
    project.unset("providers.test.api_key_env");
    project.set("providers.test.api_key_command", json!(["false"]));
    assert_contains(&findings(&project, "key", 1), "error: ");
    project.set("providers.test.api_key_command", json!(["echo", KEY]));
    assert_contains(&findings(&project, "key", 1), "no key of ours");
}

#[test]
fn a_model_that_is_not_listed_is_a_warning_and_one_out_of_reach_an_error() {
    let project = Project::new();
    project.set("model", "test/bigg");
    project.model.script([listing(), Reply::error(404, "no such page")]);
    assert_contains(&findings(&project, "model", 0), "warning: test/bigg is not listed");
    assert_contains(&findings(&project, "model", 0), "warning: cannot tell whether");
    // Bound and not listening, so the port stays ours and refuses connections.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = socket.local_addr().unwrap();
    project.set("providers.test.base_url", format!("http://{closed}/v1"));
    assert_contains(&findings(&project, "model", 1), &closed.to_string());
}

#[test]
fn the_sandbox_is_tried_and_its_failure_explained() {
    let project = listed(Project::sandboxed());
    assert_contains(&findings(&project, "sandbox", 0), "bwrap, with a private network");
    put_on_path(&project, &["bwrap"]);
    let found = findings(&project, "sandbox", 0);
    assert!(found.starts_with("warning: ") && found.contains("bubblewrap"), "{found}");
}

#[test]
fn it_says_when_only_bubblewrap_may_make_a_network() {
    let project = listed(Project::sandboxed());
    // The limit is that of the test's own user namespace, and this bubblewrap lifts it for itself.
    let limited = "echo 0 > /proc/sys/user/max_net_namespaces && exec \"$@\"";
    project.launch_with([
        "unshare",
        "--map-root-user",
        "sh",
        "-c",
        limited,
        "sh",
        env!("CARGO_BIN_EXE_sidekeep"),
    ]);
    let folder = project.scratch().join("bin");
    fs::create_dir_all(&folder).unwrap();
    let script = "#!/bin/sh\nPATH=/usr/local/bin:/usr/bin:/bin limit=/proc/sys/user/max_net_namespaces\n\
        case $* in *--unshare-net*) echo 9 > $limit; bwrap \"$@\"; echo 0 > $limit;; *) exec bwrap \"$@\";; esac\n";
    fs::write(folder.join("bwrap"), script).unwrap();
    fs::set_permissions(folder.join("bwrap"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    project.set_env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
    let found = findings(&project, "sandbox", 0);
    assert!(found.starts_with("warning: ") && found.contains("no proxy and no shared loopback"), "{found}");
}

#[test]
fn a_workspaces_server_is_started_only_once_it_is_trusted() {
    let project = listed(Project::new());
    let log = project.scratch().join("server.log");
    let command = json!(["python3", FAULTY_SERVER, log, ""]);
    project.write(".sidekeep/config.toml", format!("mcp.own.command = {command}\n"));
    project.set("mcp.gone.command", json!(["no-such-program"]));
    assert_contains(&findings(&project, "trust", 0), "sidekeep trust");
    assert_contains(&findings(&project, "config", 0), "warning: ");
    assert!(!log.exists());

    project.run(&["trust"]).success();
    assert_contains(&findings(&project, "trust", 0), "ok: ");
    let servers = findings(&project, "mcp", 0);
    assert_contains(&servers, "ok: own offers ");
    assert_contains(&servers, "warning: gone ");
}

#[test]
fn it_resumes_no_turn_and_tells_a_damaged_session_from_a_damaged_journal() {
    let project = Project::new();
    project.model.script([Reply::text("So").and_stall()]);
    project.run(&["run", "--detach", "Go"]).success();
    project.model.request(1);
    project.stop_service();
    let project = listed(project);
    assert_contains(&findings(&project, "journal", 0), "ok: 1 session in ");
    assert_eq!((project.service_pid(), project.model.request_count()), (None, 2));

    let session = session_ids(&project).remove(0);
    project.sql("DELETE FROM snapshots; UPDATE events SET payload = '{'");
    assert_contains(&findings(&project, "journal", 0), &format!("fork --at SEQ --session {session}"));
    let journal = project.store().journal();
    fs::remove_file(journal.with_extension("db-wal")).ok();
    fs::write(journal, "This is no database. ".repeat(300)).unwrap();
    assert_contains(&findings(&project, "journal", 1), "To begin again");
}

#[test]
fn an_editor_is_set_up_once_setup_has_run_and_until_its_files_differ() {
    let project = listed(Project::new());
    put_on_path(&project, &["nvim", "hx", "codium", "sidekeep"]);
    assert_eq!(findings(&project, "editors", 0).matches("but not set up Run: sidekeep setup").count(), 3);
    project.run(&["setup", "neovim"]).success();
    project
        .write("../user/.config/helix/languages.toml", include_str!("../../../editors/helix/languages.toml"));
    let manifest: Value = serde_json::from_str(include_str!("../../../editors/vscode/package.json")).unwrap();
    let [publisher, name, version] =
        ["publisher", "name", "version"].map(|key| manifest[key].as_str().unwrap());
    project.write(format!("../user/.vscode-oss/extensions/{publisher}.{name}-{version}/package.json"), "{}");
    assert_eq!(
        findings(&project, "editors", 0),
        "ok: Neovim is set up \nok: Helix is set up \nok: VS Code is set up \n"
    );
    project.write("../user/.local/share/nvim/site/pack/sidekeep/start/sidekeep/lua/sidekeep/init.lua", "");
    assert_contains(&findings(&project, "editors", 0), "warning: Neovim was set up by another release");

    // A plugin manager's clone and the package for one platform count too.
    let user = project.scratch().join("user");
    fs::remove_dir_all(user.join(".local/share/nvim/site")).unwrap();
    project.write(user.join(".local/share/nvim/lazy/sidekeep/plugin/sidekeep.lua"), "");
    let extension =
        |ending| user.join(format!(".vscode-oss/extensions/{publisher}.{name}-{version}{ending}"));
    fs::rename(extension(""), extension("-linux-x64")).unwrap();
    assert_eq!(findings(&project, "editors", 0).matches("ok: ").count(), 3);
}
