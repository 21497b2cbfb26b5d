//! The service's life as a user meets it: how it starts, where it lives, and how it ends.

mod stand_in;

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use rustix::process::{Pid, getsid, kill_process_group};
use serde_json::{Value, json};

use crate::harness::{
    Framing, Gate, KEY, Project, Reply, Rpc, Running, Signal, assert_contains, is_alive, kinds, parent_of,
    payloads, wait_until, wait_until_gone,
};

fn file(project: &Project, name: &str) -> PathBuf {
    project.store().folder().join(name)
}

fn status(project: &Project) -> Value {
    project.run(&["server", "status", "--json"]).json()
}

fn session_count(rpc: &mut Rpc) -> usize {
    rpc.call("sessions", json!({}))["sessions"].as_array().unwrap().len()
}

/// Leaves a turn in the middle of its reply, with no front. Asked again, the model says "Whole."
fn abandon_turn(project: &Project) -> String {
    project.model.script([Reply::text("Half").and_stall(), Reply::text("Whole.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    rpc.delta("Half");
    rpc.close().success();
    session
}

#[test]
fn nothing_starts_and_nothing_is_stored_until_something_changes() {
    let project = Project::new();
    let mut rpc = project.rpc();
    rpc.call("hello", json!({}));
    assert_eq!(session_count(&mut rpc), 0);
    for method in ["state", "events", "attach", "wait"] {
        rpc.refused(method, json!({ "sessionId": "nobody" }), "SESSION_NOT_FOUND");
    }
    assert_eq!(status(&project)["running"], false);
    project.run(&["ps"]).success();
    project.stop_service();
    assert!(!project.home.join("state").exists());

    project.rpc().create_session();
    let status = status(&project);
    assert_eq!((&status["running"], &status["pid"]), (&json!(true), &json!(project.wait_for_service())));
    assert_eq!(session_count(&mut rpc), 1, "a front that found nothing looks again");
    assert_eq!(fs::read_dir(&project.workspace).unwrap().count(), 0);
}

#[test]
fn the_service_is_detached_from_its_front_and_holds_nothing_of_it() {
    let project = Project::new();
    project.set_env("SIDEKEEP_LOG", "debug");
    let mut rpc = Rpc::start(project.command(&["rpc"]).process_group(0), Framing::Lines);
    rpc.create_session();
    let (front, service) = (rpc.front.pid(), project.wait_for_service());
    let pid = |pid: u32| Pid::from_raw(pid.cast_signed()).unwrap();

    assert_ne!(parent_of(service), Some(front));
    assert_eq!(getsid(Some(pid(service))).unwrap(), pid(service));
    let entry = PathBuf::from(format!("/proc/{service}"));
    assert_eq!(fs::read_link(entry.join("cwd")).unwrap().to_str(), Some("/"));
    assert_eq!(
        fs::read_to_string(entry.join("environ")).unwrap(),
        format!("HOME={}\0SIDEKEEP_LOG=debug\0", project.scratch().join("user").display())
    );
    assert_eq!(fs::read_to_string(entry.join("comm")).unwrap(), "sidekeep\n");

    kill_process_group(pid(front), Signal::KILL).unwrap();
    rpc.wait_for_exit().exits_with(137);
    project.rpc().create_session();
    assert_eq!(project.service_pid(), Some(service));
}

#[test]
fn ten_fronts_that_start_at_once_share_one_service() {
    let project = Project::new();
    let mut fronts: Vec<_> = (0..10).map(|_| project.rpc()).collect();
    let requests: Vec<_> = fronts.iter_mut().map(|rpc| rpc.begin("createSession", json!({}))).collect();
    let created = fronts.iter_mut().zip(requests).map(|(rpc, id)| rpc.result(id)["sessionId"].to_string());

    assert_eq!(created.collect::<BTreeSet<_>>().len(), 10);
    assert!(fronts.iter_mut().all(|rpc| session_count(rpc) == 10));
    assert_eq!(fs::read_dir(project.home.join("state/stores")).unwrap().count(), 1);
    assert_eq!(project.log().matches(" started version=").count(), 1);
}

#[test]
fn whatever_a_dead_service_left_behind_is_replaced() {
    let project = Project::new();
    project.run(&["server", "start"]).success();
    let (socket, lock) = (file(&project, "service.sock"), file(&project, "service.lock"));
    let leftovers: [&dyn Fn(); 4] = [
        &|| assert!(socket.exists()),
        &|| fs::write(&lock, std::process::id().to_string()).unwrap(),
        &|| fs::remove_file(&lock).unwrap(),
        &|| fs::remove_file(&socket).and_then(|()| fs::write(&socket, "not a socket")).unwrap(),
    ];
    for (done, leave) in leftovers.into_iter().enumerate() {
        project.kill_service();
        leave();
        assert_eq!(status(&project)["running"], false);
        let mut rpc = project.rpc();
        assert_eq!(session_count(&mut rpc), done);
        rpc.create_session();
    }
}

#[test]
fn a_service_whose_socket_or_lock_was_deleted_is_still_reached_and_stopped() {
    for name in ["service.sock", "service.lock"] {
        let project = Project::new();
        project.run(&["server", "start"]).success();
        let service = project.wait_for_service();
        fs::remove_file(file(&project, name)).unwrap();

        project.rpc().create_session();
        assert!(is_alive(service));
        assert_eq!(project.log().matches(" started version=").count(), 1);
        project.stop_service();
        wait_until_gone(service);
    }
}

#[test]
fn only_its_user_can_reach_it_whatever_the_umask_or_a_restore_did() {
    let project = Project::new();
    let script = ["-c", r#"umask 000; exec "$0" server start"#, env!("CARGO_BIN_EXE_sidekeep")];
    let store = || project.store().folder().to_owned();
    for _ in 0..2 {
        Running::start(project.program("sh").args(script)).finish().success();
        for path in
            [project.home.join("state"), store(), file(&project, "service.sock"), project.store().log()]
        {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
        }
        project.stop_service();
        fs::set_permissions(store(), Permissions::from_mode(0o777)).unwrap();
    }
}

#[test]
fn a_turn_runs_under_long_paths_with_spaces_and_accents() {
    let long = "très long dossier 日本語 ".repeat(5);
    let project = Project::with_folders(&format!("{long}/{long}/hôme"), &[long.as_str(); 10].join("/"));
    project.run_tool("write", json!({ "path": "é.txt", "content": "hi\n" })).ok();
    assert_eq!(project.read("é.txt"), "hi\n");
    assert!(file(&project, "service.sock").exists());
    project.stop_service();
}

#[test]
fn a_subfolder_and_a_symlink_lead_to_the_repository_and_another_folder_has_its_own_service() {
    let project = Project::new();
    project.write(".git/HEAD", "ref: refs/heads/main\n");
    project.write("src/deep/a.txt", "");
    let (link, elsewhere) = (project.scratch().join("link"), project.scratch().join("elsewhere"));
    std::os::unix::fs::symlink(project.path("src"), &link).unwrap();
    fs::create_dir(&elsewhere).unwrap();

    for (folder, count) in [(project.path("src/deep"), 1), (link, 2), (elsewhere, 1), (project.path("."), 3)]
    {
        let mut rpc = Rpc::start(project.command(&["rpc", "--workspace"]).arg(folder), Framing::Lines);
        rpc.create_session();
        assert_eq!(session_count(&mut rpc), count);
    }
}

#[test]
fn a_renamed_workspace_keeps_its_sessions_whether_or_not_its_service_runs() {
    for stops in [false, true] {
        let mut project = Project::new();
        let session = project.rpc().create_session();
        if stops {
            project.stop_service();
        }
        let (old, new) = (project.workspace.clone(), project.scratch().join("renamed"));
        fs::rename(&old, &new).unwrap();
        project.workspace = new;

        let mut rpc = project.rpc();
        assert_eq!(session_count(&mut rpc), 1);
        let [write] =
            project.run_tools_in(&mut rpc, &session, [("write", json!({ "path": "a", "content": "b" }))]);
        write.ok();
        assert_eq!(project.read("a"), "b");

        fs::create_dir(&old).unwrap();
        project.workspace = old;
        assert_eq!(session_count(&mut project.rpc()), 0, "a new folder of the old name is another workspace");
    }
}

#[test]
fn the_log_is_capped_and_no_file_holds_a_key() {
    let project = Project::new();
    project.set_env("SIDEKEEP_LOG", "trace");
    project.run(&["server", "start"]).success();
    project.stop_service();
    fs::write(project.store().log(), "an old line\n".repeat((1 << 20) / 12)).unwrap();

    project.model.script([Reply::shell("env"), Reply::error(401, &format!("the key {KEY} is wrong"))]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    assert_eq!(rpc.wait(&session)["outcome"], "failed");
    project.stop_service();

    assert_contains(&project.log(), "connected");
    assert!(!project.log().contains("an old line"));
    assert!(file(&project, "service.log.1").metadata().unwrap().len() <= 1 << 20);
    let paths = fs::read_dir(project.store().folder()).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.is_file()) {
        assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(KEY), "{}", path.display());
    }
}

#[test]
fn it_exits_when_idle_but_not_under_a_client_or_a_turn() {
    let (project, gate) = (Project::new(), Gate::new());
    project.set("service.idle_exit", "1ms");
    project.model.script([Reply::gate(&gate).and_text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let service = project.wait_for_service();
    assert_eq!(status(&project)["pid"], service);

    rpc.prompt(&session, "Go.");
    gate.wait_until_reached();
    rpc.close().success();
    assert_eq!(status(&project)["pid"], service);

    gate.open();
    wait_until_gone(service);
    assert!(!file(&project, "service.sock").exists());
    assert_eq!(payloads(&project.events(&session), "turn_ended")[0]["outcome"], "succeeded");
}

#[test]
fn a_front_that_meets_an_exiting_service_starts_the_next() {
    let project = Project::new();
    project.set("service.idle_exit", "1ms");
    for _ in 0..20 {
        project.rpc().create_session();
    }
    assert_eq!(session_count(&mut project.rpc()), 20);
}

#[test]
fn stop_holds_with_an_editor_open_and_the_turn_goes_on_at_its_next_action() {
    let project = Project::new();
    project.model.script([Reply::text("Half").and_stall(), Reply::text("Whole.")]);
    let mut lsp = project.lsp();
    let session = lsp.start_turn("Go.");
    let wait = lsp.begin("wait", json!({ "sessionId": session }));
    lsp.delta("Half");
    lsp.state(&session);

    project.stop_service();
    lsp.notification("stopping", |_| true);
    assert_eq!(lsp.response(wait)["error"]["data"]["code"], "SERVICE_STOPPED");
    lsp.call("hello", json!({}));
    assert_eq!(lsp.state(&session)["status"], "interrupted");
    assert_eq!((project.service_pid(), project.model.request_count()), (None, 1));

    assert_eq!(lsp.answer(&session), "Whole.");
    let journal = lsp.journal(&session);
    assert_eq!(lsp.notifications("event"), journal);
    assert_eq!(payloads(&journal, "attached").len(), 1);
}

#[test]
fn stop_holds_with_an_editor_too_far_behind_to_be_told() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("word ".repeat(60_000)));
    let (mut frozen, mut other) = (project.lsp(), project.rpc());
    let session = other.create_session();
    frozen.attach(&session, 0);
    frozen.set_reading(false);
    for _ in 0..6 {
        other.turn(&session, "More.");
    }

    project.stop_service();
    frozen.set_reading(true);
    frozen.notification("stopping", |_| true);
    frozen.call("hello", json!({}));
    assert_eq!(project.service_pid(), None);
}

#[test]
fn server_start_lets_a_stopped_turn_go_on() {
    let project = Project::new();
    let session = abandon_turn(&project);
    project.stop_service();

    project.run(&["server", "start"]).success();
    wait_until("the turn to end", || kinds(&project.events(&session)).contains(&"turn_ended"));
    assert_eq!(project.rpc().answer(&session), "Whole.");
    assert_eq!(project.model.request(2).texts("user"), project.model.request(1).texts("user"));
}

#[test]
fn reading_never_resumes_a_turn() {
    let project = Project::new();
    let session = abandon_turn(&project);
    project.kill_service();
    let before = project.events(&session);

    for mut front in [project.rpc(), project.lsp()] {
        front.call("hello", json!({}));
        assert_eq!(front.call("sessions", json!({}))["sessions"][0]["status"], "interrupted");
        assert_eq!(front.state(&session)["status"], "interrupted");
        assert_eq!(front.journal(&session), before);
        front.call("detach", json!({ "sessionId": session }));
    }
    for command in [&["ps"][..], &["ps", "--all"], &["events", "dump"]] {
        project.run(command).success();
    }
    assert_eq!(status(&project)["running"], false);
    assert_eq!((project.events(&session), project.model.request_count()), (before, 1));
    assert_eq!(project.rpc().answer(&session), "Whole.");
}

#[test]
fn a_service_that_cannot_start_says_why_and_starts_once_that_is_mended() {
    let project = Project::new();
    project.rpc().create_session();
    project.stop_service();
    let journal = project.store().journal();
    let sound = fs::read(&journal).unwrap();
    fs::write(&journal, "This is not a database. ".repeat(200)).unwrap();

    let mut rpc = project.rpc();
    let error = rpc.refused("createSession", json!({}), "SERVICE_UNAVAILABLE");
    assert_contains(error["message"].as_str().unwrap(), journal.to_str().unwrap());
    fs::write(&journal, sound).unwrap();
    rpc.create_session();
    assert_eq!(session_count(&mut rpc), 2);
}
