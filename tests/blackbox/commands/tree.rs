//! `tree`, `handover` and `succeed`, and subsessions in `run`, `attach`, `ps` and `events`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{advised, detached, shell, typed};
use crate::harness::{
    Gate, Project, Reply, assert_contains, brief, reply_done, reply_spawn, wait_until, with,
};
use crate::terminal::{Terminal, masked, session_ids};

const TO_ALLOW: &str = "  To allow that and go on: ";

fn checkpoint(phase: &str) -> Reply {
    let state =
        json!({"phase": phase, "status": "Half done.", "decisions": ["No regex"], "next": ["Test it"]});
    Reply::call("subsession_checkpoint", state)
}

fn nodes(project: &Project) -> Vec<Value> {
    project.run(&["tree", "--json"]).success().json()["nodes"].as_array().unwrap().clone()
}

fn node_ids(project: &Project) -> Vec<String> {
    nodes(project).iter().map(|node| node["nodeId"].as_str().unwrap().to_owned()).collect()
}

/// With each node's id as its place among the spawns.
fn numbered(project: &Project, text: String) -> String {
    node_ids(project)
        .iter()
        .zip(1..)
        .fold(text, |text, (id, place)| text.replace(id, &format!("node-{place:05}")))
}

/// A lead whose worker finishes, and after them a worker that is blocked on `command`.
fn delegating_project(command: &str) -> Project {
    let project = Project::new();
    project.unset("permissions.shell");
    project.set("sandbox.enabled", false);
    let lead =
        with(brief("Port the parser", "src/**"), json!({"role": "lead", "depth": 1, "tokenCap": 400_000}));
    project.model.respond_with(move |request| {
        let has_heard = |what| request.texts("user").iter().any(|text| text.contains(what));
        match (request.opens_with("Port the parser"), request.texts("tool").len()) {
            (true, 0) => reply_spawn([brief("Port the lexer", "src/lex/**")]),
            (true, _) if has_heard("Lexer ported.") => reply_done("Parser ported."),
            (false, 0) => reply_spawn([lead.clone()]),
            (false, 1) if has_heard("Parser ported.") => reply_spawn([brief("Build the docs", "docs/**")]),
            (false, _) if has_heard("Docs built.") => Reply::text("All done."),
            (false, _) if has_heard("approval-required") => Reply::text("The docs need your approval."),
            _ => Reply::text("Waiting."),
        }
    });
    let lexer =
        [checkpoint("tokens").with_usage(1200, 40, 0), reply_done("Lexer ported.").with_usage(1300, 60, 0)];
    project.model.script_for("Port the lexer", lexer);
    project.model.script_for(
        "Build the docs",
        [Reply::shell(command), Reply::shell(command), reply_done("Docs built.")],
    );
    project
}

/// One worker, which stays at the gate after a checkpoint. Gives the root's id.
fn start_a_worker(project: &Project, gate: &Gate) -> String {
    project
        .model
        .script([reply_spawn([brief("Port the lexer", "src/**")]), Reply::text("A worker is on it.")]);
    project.model.respond_with(|_| Reply::text("All done."));
    let waiting = Gate::new();
    let report =
        json!({"kind": "final", "outcome": "blocked", "summary": "Stuck.", "blockers": ["Which grammar?"]});
    let first = Reply::gate(&waiting).and_call(
        "subsession_checkpoint",
        json!({"phase": "tokens", "status": "Half done.", "decisions": [], "next": []}),
    );
    project
        .model
        .script_for("Port the lexer", [first, Reply::gate(gate).and_call("subsession_report", report)]);
    let root = detached(project, "Port it");
    project.wait_for_event(&root, "awaiting");
    waiting.open();
    gate.wait_until_reached();
    root
}

#[test]
fn a_blocked_child_is_told_of_and_goes_on_by_the_advised_command() {
    let project = delegating_project("mkdir docs");
    let run = project.run(&["run", "Do it all"]).exits_with(4);
    assert_eq!(run.stdout, "The docs need your approval.\n");
    assert!(!run.stderr.contains('›'), "{}", run.stderr);
    let ids = node_ids(&project);
    assert_contains(&run.stderr, "● Spawn worker: Port the lexer · under \"");
    project.stop_service();
    let seen = typed(&project, &["sidekeep tree", &format!("sidekeep handover {}", ids[2])]);
    assert_snapshot!("blocked_tree", numbered(&project, seen));
    assert_eq!(project.service_pid(), None);

    let successor = shell(&project, advised(&run.stderr, TO_ALLOW)).success();
    assert_eq!(successor.stdout.trim_end(), node_ids(&project)[3]);
    let answer = project.run(&["resume"]).success();
    assert_eq!((answer.stdout.as_str(), project.exists("docs")), ("All done.\n", true));
    assert!(!answer.stderr.contains("Blocked"));
    assert_snapshot!("settled_tree", numbered(&project, typed(&project, &["sidekeep tree"])));
    assert_contains(&project.run(&["attach"]).success().stdout, " · a successor");
}

#[test]
fn the_advice_keeps_earlier_grants_so_a_child_with_two_needs_finishes() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.model.script([reply_spawn([brief("Build", "**")])]);
    project.model.respond_with(|_| Reply::text("Noted."));
    let commands = ["a", "a", "b", "a", "b"].map(|name| Reply::shell(format!("touch {name}")));
    project.model.script_for("Build", commands.into_iter().chain([reply_done("Built.")]));
    project.run(&["run", "Do it"]).exits_with(4);
    for grants in ["--grant 'touch a'", "--grant 'touch a' --grant 'touch b'"] {
        let tree = project.run(&["tree"]).success().stdout;
        assert!(advised(&tree, TO_ALLOW).ends_with(grants), "{tree}");
        shell(&project, advised(&tree, TO_ALLOW)).success();
        wait_until("the root to be idle", || !project.run(&["tree"]).stdout.contains("running"));
    }
    let last = nodes(&project).remove(2);
    assert_eq!((&last["status"], &last["grant"]), (&json!("done"), &json!(["touch a", "touch b"])));
    assert!(!project.run(&["ps"]).success().stdout.contains("blocked"));
}

#[test]
fn ps_recap_and_approve_each_point_to_a_blocked_child() {
    let project = delegating_project("mkdir docs");
    project.assist_after("1h");
    project.run(&["run", "Do it all"]).exits_with(4);
    let command = format!("sidekeep succeed {} --grant 'mkdir docs'", node_ids(&project)[2]);
    assert_contains(&project.run(&["approve"]).exits_with(1).stderr, &command);
    project.model.script([Reply::text("No JSON."), Reply::text(r#"{"recap": "Only the docs are left."}"#)]);
    assert_contains(&project.run(&["recap"]).exits_with(1).stdout, &command);
    for (name, pointer) in [("recap", command.as_str()), ("ps", "a subsession is blocked")] {
        let shown = project.run(&[name]).success().stdout;
        assert!(shown.contains("Only the docs are left.") && shown.contains(pointer), "{shown}");
    }
}

#[test]
fn the_advised_grant_is_the_very_command_whatever_it_holds() {
    for command in
        [r#"touch 'it'\''s' "$HOME" `id` \\ !! é"#, "touch a\n\techo '\u{202e}b\\' !x\u{a0}1", "-x"]
    {
        let project = delegating_project(command);
        project.run(&["run", "Do it all"]).exits_with(4);
        let tree = project.run(&["tree"]).success().stdout;
        shell(&project, advised(&tree, TO_ALLOW)).success();
        let spawns =
            project.run(&["events", "query", "--type", "NodeSpawned", "--json"]).success().json_lines();
        assert_eq!(spawns[3]["payload"]["grant"], json!([command]));
    }
}

#[test]
fn a_node_is_named_by_a_prefix_and_a_patch_changes_its_brief() {
    let project = delegating_project("mkdir docs");
    project.run(&["run", "Do it all"]).exits_with(4);
    let (ids, root) = (node_ids(&project), session_ids(&project).remove(0));
    for wrong in ["", "zzz", &root] {
        assert_contains(&project.run(&["handover", wrong]).exits_with(2).stderr, "no subsession");
    }
    let blocked = &ids[2][..7];
    assert_contains(
        &project.run(&["succeed", blocked, "--patch", "[]"]).exits_with(2).stderr,
        "a JSON object",
    );
    assert_contains(
        &project.run(&["succeed", blocked, "--patch", r#"{"tokenCap": "x"}"#]).exits_with(2).stderr,
        "tokenCap",
    );
    assert_contains(&project.run(&["succeed", &ids[0]]).exits_with(1).stderr, "done");
    let new =
        project.run(&["succeed", blocked, "--patch", r#"{"tokenCap": 50000}"#, "--json"]).success().json();
    let node = nodes(&project).remove(3);
    assert_eq!((&node["nodeId"], &node["tokenCap"]), (&new["nodeId"], &json!(50_000)));
}

#[test]
fn checkpoints_are_exported_and_each_event_and_child_can_be_read() {
    let project = delegating_project("mkdir docs");
    project.run(&["run", "Do it all"]).exits_with(4);
    let ids = node_ids(&project);
    let exported = project.run(&["tree", "--checkpoints"]).success().json_lines();
    let places: Vec<_> =
        exported.iter().map(|event| json!([event["session_id"], event["payload"]["phase"]])).collect();
    assert_eq!(places, [json!([ids[1], "tokens"]), json!([ids[2], "start"])]);

    let rows = |id: &str, types| {
        project.run(&["events", "query", "--session", id, "--type", types]).success().stdout
    };
    let root = rows(&session_ids(&project)[0], "NodeSpawned,NodeCheckpointed,NodeClosed");
    // Their numbers depend on whether a parent's reply or its child's came first.
    let root: String =
        root.lines().filter_map(|row| Some(format!("{}\n", &row[row.find("Node")?..]))).collect();
    let seen = [
        root,
        rows(&ids[1], "Briefed,AgentAction,SubsessionCheckpoint"),
        project.run(&["attach", "--session", &ids[1]]).success().stdout,
        project.run(&["attach", "--session", &ids[2]]).success().stdout,
    ];
    assert_snapshot!(numbered(&project, masked(&project, &seen.join("\n"))));
    let lead = project.run_with_input(&["attach", "--session", &ids[0]], "Go on\n").exits_with(1).stdout;
    assert!(lead.contains("◇ A subsession reports") && !lead.contains('›'), "{lead}");
}

#[test]
fn attach_shows_the_wait_the_report_and_the_tree() {
    let (project, gate) = (Project::new(), Gate::new());
    start_a_worker(&project, &gate);
    let listed = project.run(&["ps"]).success().stdout;
    assert_contains(&listed, "1 subsession running");
    assert!(!listed.contains("Port the lexer"), "{listed}");
    assert_eq!(project.run(&["ps", "--json"]).json()["services"][0]["sessions"][0]["runningSubsessions"], 1);

    let child = Terminal::run(&project, &format!("sidekeep attach --session {}", node_ids(&project)[0]));
    child.wait_for("Thinking");
    let terminal = Terminal::run(&project, "sidekeep attach");
    assert_snapshot!("waiting_root", numbered(&project, terminal.settled("Ctrl-D detaches")));
    gate.open();
    child.wait_for("Closed · blocked");
    terminal.wait_for("with 1 subsession blocked");
    terminal.enter("/tree");
    terminal.wait_for("Once that is settled");
    assert_snapshot!("settled_root", numbered(&project, terminal.settled("Ctrl-D detaches")));
}

#[test]
fn a_tree_is_followed_until_it_settles() {
    let (project, gate) = (Project::new(), Gate::new());
    start_a_worker(&project, &gate);
    let mut piped = project.spawn(&["tree", "--follow", "--json"]);
    let terminal = Terminal::run(&project, "sidekeep tree -f; echo ended$?");
    piped.wait_for_stdout("running");
    terminal.wait_for("◆ tokens");
    gate.open();
    let trees = piped.wait().success().json_lines();
    assert_eq!(
        trees.iter().map(|tree| &tree["nodes"][0]["status"]).collect::<Vec<_>>(),
        ["running", "blocked"]
    );
    assert_snapshot!(numbered(&project, terminal.settled("ended0\n$")));
}

#[test]
fn following_ends_with_the_service_and_an_interrupt_then_resumes_no_child() {
    for stop in [Project::stop_service, |project: &Project| _ = project.kill_service()] {
        let (project, gate) = (Project::new(), Gate::new());
        let root = start_a_worker(&project, &gate);
        let mut following = project.spawn(&["tree", "--follow"]);
        following.wait_for_stdout("◆ tokens");
        stop(&project);
        assert_contains(&following.wait().exits_with(130).stderr, "The service is not running");
        project.run(&["interrupt"]).success();
        wait_until("the child to retire", || nodes(&project)[0]["status"] == "retired");
        project.wait_for_event(&root, "turn_ended");
        for session in [root, node_ids(&project).remove(0)] {
            assert!(project.events(&session).iter().all(|event| event["payload"]["state"] != "resumed"));
        }
        assert_eq!(project.model.request_count(), 4);
    }
}
