//! Commands that run on after their call.

use serde_json::{Value, json};

use crate::harness::{
    Latch, Project, Reply, Rpc, Signal, assert_contains, brief, is_alive, reply_done, runner_of, signal,
    wait_for, wait_until, wait_until_gone, with_and_without_the_sandbox,
};

struct Server {
    latch: Latch,
    session: String,
    id: String,
    shell: u32,
}

fn in_background(command: &str) -> (&'static str, Value) {
    ("shell", json!({ "command": command, "background": true }))
}

/// Starts a command that lasts until its latch opens, in a turn that has ended.
fn serve(project: &Project) -> (Rpc, Server) {
    let (latch, mut rpc) = (project.latch(), project.rpc());
    let session = rpc.create_session();
    let command = format!("echo listening; {}; echo bye; exit 3", latch.command());
    let [started] = project.run_tools_in(&mut rpc, &session, [in_background(&command)]);
    let listed = rpc.state(&session)["background"].take();
    let id = listed[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(listed, json!([{ "id": id, "command": command }]));
    assert_contains(started.ok(), &format!("runs in the background as {id}."));
    let shell = latch.wait_until_reached();
    (rpc, Server { latch, session, id, shell })
}

impl Server {
    fn inspect(&self, project: &Project, rpc: &mut Rpc, stop: bool) -> String {
        let call = ("background", json!({ "id": self.id, "stop": stop }));
        project.run_tools_in(rpc, &self.session, [call])[0].ok().to_owned()
    }

    /// How the journal says that it ended.
    fn ending(&self, rpc: &mut Rpc) -> String {
        let is_it = |event: &Value| event["payload"]["state"] == "background_ended";
        let ended = wait_for("its end to be recorded", || rpc.journal(&self.session).into_iter().find(is_it));
        assert_eq!(rpc.state(&self.session)["background"], json!([]));
        ended["payload"]["message"].as_str().unwrap().to_owned()
    }
}

fn the_model_reads_it_and_stops_it(project: Project) {
    let (mut rpc, server) = serve(&project);
    assert_eq!(server.inspect(&project, &mut rpc, false), "listening\n[It is still running.]\n");
    assert_eq!(rpc.call("sessions", json!({}))["sessions"][0]["background"][0]["id"], *server.id);
    assert_contains(&server.inspect(&project, &mut rpc, true), "[It is over: the command was ended");
    assert!(!is_alive(server.shell));
    assert_contains(&server.ending(&mut rpc), "was ended");
}

fn it_survives_a_crash_and_a_stop_and_a_person_can_then_end_it(project: Project) {
    let (_, server) = serve(&project);
    project.kill_service();
    project.run(&["server", "start"]).success();
    project.stop_service();
    assert!(is_alive(server.shell));

    let (mut rpc, stop) = (project.rpc(), json!({ "sessionId": server.session, "id": server.id }));
    rpc.call("stopCommand", stop.clone());
    assert_eq!(server.ending(&mut rpc), "the user stopped it");
    wait_until_gone(server.shell);
    rpc.refused("stopCommand", stop, "COMMAND_NOT_FOUND");
    assert_eq!(server.latch.arrivals().len(), 1);
}

fn the_loss_of_its_runner_ends_it(project: Project) {
    let (mut rpc, server) = serve(&project);
    signal(runner_of(server.shell), Signal::KILL);
    assert_contains(&server.ending(&mut rpc), "its runner was lost");
    wait_until_gone(server.shell);
}

fn it_lasts_as_long_as_any_of_its_processes(project: Project) {
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.run_tools_in(&mut rpc, &session, [in_background("setsid sleep 600 &")]);
    wait_until("it to run", || project.running("sleep").len() == 1);
    let id = rpc.state(&session)["background"][0]["id"].take();
    project.run_tools_in(&mut rpc, &session, [("background", json!({ "id": id, "stop": true }))])[0].ok();
    assert_eq!(project.running("sleep"), [0; 0]);
}

with_and_without_the_sandbox! {
    the_model_reads_it_and_stops_it,
    it_survives_a_crash_and_a_stop_and_a_person_can_then_end_it,
    the_loss_of_its_runner_ends_it,
    it_lasts_as_long_as_any_of_its_processes,
}

#[test]
fn an_end_while_no_service_runs_is_recorded_by_the_next() {
    let project = Project::sandboxed();
    let (_, server) = serve(&project);
    let runner = runner_of(server.shell);
    project.kill_service();
    server.latch.open();
    wait_until_gone(runner);
    project.run(&["server", "start"]).success();
    let mut rpc = project.rpc();
    assert_eq!(server.ending(&mut rpc), "the command ended with exit status 3");
    assert_contains(&server.inspect(&project, &mut rpc, false), "listening\nbye\n[It is over:");
}

#[test]
fn the_service_stays_for_it_and_leaves_after_it() {
    let project = Project::sandboxed();
    project.set("service.idle_exit", "1ms");
    project.set("service.session_timeout", "1ms");
    let (_, server) = serve(&project);
    let service = project.wait_for_service();
    server.latch.open();
    wait_until_gone(service);
    assert_contains(&server.ending(&mut project.rpc()), "exit status 3");
}

#[test]
fn it_ends_when_its_session_is_archived_or_deleted_and_is_no_part_of_a_fork() {
    for method in ["archiveSession", "deleteSession"] {
        let project = Project::sandboxed();
        let (mut rpc, server) = serve(&project);
        let at = rpc.sequence(&server.session);
        let fork = rpc.fork(&server.session, at);
        assert_eq!(rpc.state(&fork)["background"], json!([]));
        rpc.call(method, json!({ "sessionId": fork }));
        assert_contains(&server.inspect(&project, &mut rpc, false), "still running");
        rpc.call(method, json!({ "sessionId": server.session }));
        wait_until_gone(server.shell);
    }
}

#[test]
fn it_ends_when_its_subsession_closes() {
    let project = Project::sandboxed();
    let (latch, last) = (project.latch(), project.latch());
    let (tool, call) = in_background(&latch.command());
    project
        .model
        .script_for("Serve", [Reply::call(tool, call), Reply::shell(last.command()), reply_done("Served.")]);
    project.model.script([Reply::text("Heard.")]);
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    let child = rpc.spawn(&root, brief("Serve", "src/**"));
    let shell = latch.wait_until_reached();
    last.wait_until_reached();
    assert!(is_alive(shell));
    last.open();
    wait_until_gone(shell);
    assert_eq!(rpc.state(&child)["background"], json!([]));
}

#[test]
fn its_number_output_and_time_are_bounded() {
    let project = Project::sandboxed();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let calls: [_; 9] = std::array::from_fn(|n| in_background(&format!("seq 100000; touch {n}; sleep 600")));
    let [.., eighth, ninth] = project.run_tools_in(&mut rpc, &session, calls);
    assert!(eighth.ok().len() < 8400);
    assert_contains(ninth.failure(), "8 commands already run in the background");
    wait_until("the first to have printed", || project.exists("0"));
    let read = ("background", json!({ "id": rpc.state(&session)["background"][0]["id"] }));
    let [read, unknown] =
        project.run_tools_in(&mut rpc, &session, [read, ("background", json!({ "id": "../x" }))]);
    assert!(read.ok().len() < 8200 && read.ok().starts_with("[Earlier output is left out.]\n9"));
    assert_contains(unknown.failure(), "no background command");

    let (session, call) =
        (rpc.create_session(), json!({ "command": "sleep 600", "background": true, "timeout_seconds": 2 }));
    project.run_tools_in(&mut rpc, &session, [("shell", call)]);
    wait_until("its time to run out", || rpc.state(&session)["background"] == json!([]));
}

#[test]
fn a_session_with_one_replays() {
    let project = Project::sandboxed();
    let (mut rpc, server) = serve(&project);
    server.inspect(&project, &mut rpc, false);
    server.latch.open();
    server.ending(&mut rpc);
    project.write(
        "export.jsonl",
        project.run(&["session", "export", "--session", &server.session]).success().stdout,
    );
    project.run(&["replay", "export.jsonl"]).success();
}

#[test]
fn it_is_no_part_of_an_import() {
    let (project, elsewhere) = (Project::sandboxed(), Project::new());
    let (_rpc, server) = serve(&project);
    let export = project.run(&["session", "export", "--session", &server.session]).success();
    elsewhere.write("export.jsonl", export.stdout);
    elsewhere.run(&["session", "import", "export.jsonl"]).success();
    let sessions = elsewhere.rpc().call("sessions", json!({}));
    assert_eq!(sessions["sessions"][0]["status"], "idle");
    assert_eq!(sessions["sessions"][0].get("background"), None);
}
