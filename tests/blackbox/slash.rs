//! The table of commands, run through `runCommand` as a plugin runs it.

use serde_json::{Value, json};

use crate::harness::{
    Gate, Project, Reply, Rpc, assert_contains, brief, payloads, reply_spawn, wait_until, with,
};

const FRONTS: [&str; 5] = ["terminal", "lsp", "acp", "vscode", "neovim"];

/// A session in which each of two turns has written `a.txt`.
struct Chat {
    rpc: Rpc,
    session: String,
    front: Option<&'static str>,
}

impl Chat {
    fn after_two_turns(project: &Project, front: Option<&'static str>) -> Self {
        let write = |content| {
            [Reply::call("write", json!({"path": "a.txt", "content": content})), Reply::text("Ok.")]
        };
        project.model.script(write("one\n").into_iter().chain(write("two\n")));
        let mut rpc = project.rpc();
        let session = rpc.create_session();
        rpc.turn(&session, "First");
        rpc.turn(&session, "Second");
        Self { rpc, session, front }
    }

    fn params(&self, text: &str) -> Value {
        json!({"sessionId": self.session, "text": text, "front": self.front})
    }

    #[track_caller]
    fn run(&mut self, text: &str) -> Value {
        let mut result = self.rpc.call("runCommand", self.params(text));
        result.as_object_mut().unwrap().remove("sequence");
        result
    }

    #[track_caller]
    fn pick(&mut self, result: &Value, label: &str) -> Value {
        let options =
            result["choices"]["options"].as_array().unwrap_or_else(|| panic!("no choices in {result}"));
        let option = options.iter().find(|option| option["label"].as_str().unwrap().contains(label));
        self.run(option.unwrap_or_else(|| panic!("no {label:?} in {result}"))["command"].as_str().unwrap())
    }

    #[track_caller]
    fn refusal(&mut self, text: &str) -> String {
        let id = self.rpc.begin("runCommand", self.params(text));
        let response = self.rpc.response(id);
        response["error"]["message"].as_str().unwrap_or_else(|| panic!("{text} gave {response}")).to_owned()
    }

    fn state(&mut self) -> Value {
        self.rpc.state(&self.session)
    }
}

/// The rows that a front offers, or with `None` the whole table.
pub fn table(project: &Project, front: Option<&str>) -> Vec<Value> {
    project.rpc().call("commands", json!({"front": front}))["builtIn"].as_array().unwrap().clone()
}

pub fn names(rows: &[Value]) -> Vec<&str> {
    rows.iter().map(|row| row["name"].as_str().unwrap()).collect()
}

fn holds(value: &Value, part: &Value) -> bool {
    match (value, part) {
        (Value::Object(value), Value::Object(part)) if part.is_empty() => value.is_empty(),
        (_, Value::Object(part)) => part.iter().all(|(key, part)| holds(&value[key], part)),
        (_, Value::Array(part)) => part.iter().enumerate().all(|(place, part)| holds(&value[place], part)),
        _ => value == part,
    }
}

#[test]
fn every_row_runs_and_does_what_it_says() {
    let project = Project::new();
    project.assist_after("1h");
    project.set("providers.test.models.other.context_window", 100_000);
    let mut chat = Chat::after_two_turns(&project, None);
    let session = chat.session.clone();
    project.model.respond_with(|_| Reply::text(r#"{"recap": "Wrote it.", "suggestion": "Test it"}"#));
    let mut ran = Vec::new();
    let mut check = |chat: &mut Chat, line: &str, result: Value, state: Value| {
        ran.push(line[1..].split(' ').next().unwrap().to_owned());
        let given = chat.run(line);
        assert!(holds(&given, &result), "{line} gave {given}, and not {result}");
        let now = chat.state();
        assert!(state.is_null() || holds(&now, &state), "{line} left {now}, and not {state}");
        given
    };
    let action = |action: Value| json!({ "action": action });
    let list = |name: &str| json!({"choices": {"name": name}});
    let note = |headline: &str| json!({"items": [{"kind": "note", "verb": headline}]});
    let (nothing, any) = (|| json!({}), || Value::Null);
    for (line, result, state) in [
        ("/send Hi", action(json!({"kind": "send", "text": "Hi", "delivery": "steer"})), any()),
        ("/queue", action(json!({"kind": "send", "text": null, "delivery": "queue"})), any()),
        ("/prompt A draft", json!({"compose": "A draft"}), any()),
        ("/image a b.png", action(json!({"kind": "attach_image", "path": "a b.png"})), any()),
        ("/unattach", action(json!({"kind": "drop_attachments"})), any()),
        ("/recap", note("Wrote it."), json!({"assist": {"suggestion": "Test it"}})),
        ("/accept", json!({"compose": "Test it"}), any()),
        ("/dismiss", nothing(), json!({"assist": {"suggestion": ""}})),
        ("/pin Use tabs", nothing(), json!({"pins": ["Use tabs"]})),
        ("/pin", json!({"items": [{"body": [{"text": "1  Use tabs"}]}]}), any()),
        ("/unpin 1", nothing(), json!({"pins": [null]})),
        ("/model test/other", nothing(), json!({"model": "test/other"})),
        (
            "/models OTH",
            json!({"choices": {"options": [{"label": "test/other", "current": true}, null]}}),
            any(),
        ),
        ("/verify make check", nothing(), json!({"verify": "make check"})),
        ("/verify off", nothing(), json!({"verify": null})),
        ("/usage", action(json!({"kind": "show_text", "name": "usage.txt"})), any()),
        ("/effort high", nothing(), json!({"effort": "high"})),
        ("/plan Look", action(json!({"kind": "send", "text": "Look"})), json!({"mode": "plan"})),
        ("/mode", nothing(), json!({"mode": "normal"})),
        ("/new", action(json!({"kind": "new_session"})), any()),
        ("/rename Letters", nothing(), json!({"title": "Letters"})),
        ("/sessions", json!({"choices": {"options": [{"label": "Letters", "current": true}]}}), any()),
        ("/transcript", action(json!({"kind": "show_transcript", "sessionId": session})), any()),
        ("/folder docs", action(json!({"kind": "choose_folder", "name": "docs"})), any()),
        ("/diff all", action(json!({"kind": "show_diff", "turnId": null})), any()),
        ("/inbox", json!({"choices": {"name": "inbox", "options": [{"label": "Letters"}]}}), any()),
        ("/next", note("No other session needs you."), any()),
        ("/search second", json!({"choices": {"options": [{"label": "Second"}]}}), any()),
        ("/review", action(json!({"kind": "show_review", "sessionId": session})), any()),
        ("/keep", note("Kept 1 change in 1 file."), any()),
        ("/reject all", note("Nothing to review."), any()),
        ("/events 3", action(json!({"kind": "show_events", "filter": "3"})), any()),
        ("/checkpoint both", nothing(), any()),
        ("/history", list("history"), any()),
        ("/help", action(json!({"kind": "show_help"})), any()),
        ("/commands", note("You have written no slash command."), any()),
        ("/trust", note("Nothing in this workspace needs your trust."), any()),
        ("/quit", action(json!({"kind": "quit"})), any()),
        ("/archive", action(json!({"kind": "new_session"})), any()),
    ] {
        check(&mut chat, line, result, state);
    }
    let listed = |chat: &mut Chat| chat.rpc.call("sessions", json!({}))["sessions"].as_array().unwrap().len();
    assert_eq!(listed(&mut chat), 0);
    check(&mut chat, &format!("/switch {}", &session[..6]), json!({"compose": ""}), any());
    assert_eq!(listed(&mut chat), 1);
    check(&mut chat, "/undo", json!({"items": [{"topic": "revert"}]}), any());
    assert_eq!(project.read("a.txt"), "one\n");
    check(&mut chat, "/unrevert", json!({"items": [{"topic": "revert"}]}), any());
    assert_eq!(project.read("a.txt"), "two\n");
    check(&mut chat, "/revert second", json!({"items": [{"topic": "revert"}]}), any());
    assert_eq!(project.read("a.txt"), "one\n");
    check(&mut chat, "/revert both", json!({"items": [{"topic": "revert"}]}), any());
    assert_eq!(project.read("a.txt"), "two\n");
    let fork = check(&mut chat, "/fork both", json!({"items": [{"topic": "fork"}]}), any());
    assert_eq!(payloads(&chat.rpc.journal(fork["sessionId"].as_str().unwrap()), "forked").len(), 1);
    let compaction = check(&mut chat, "/compact", json!({"items": null}), any());
    assert_eq!(chat.rpc.wait(&session)["turnId"], compaction["turn"]["turnId"]);

    project.set("permissions.shell", "ask");
    let latch = project.latch();
    project.model.script([
        Reply::call("shell", json!({"command": latch.command(), "background": true})),
        reply_spawn([brief("Build", "**")]),
    ]);
    project.model.script_for("Build", [Reply::shell("touch built"), Reply::shell("touch built")]);
    chat.rpc.prompt(&session, "Go on");
    let question = chat.rpc.question(&session)["approvalId"].clone();
    for (line, option, text) in [
        ("/allow", "once", None),
        ("/always", "always", None),
        ("/deny Too risky", "deny", Some("Too risky")),
        ("/answer allow", "once", None),
    ] {
        let answer = json!({"kind": "answer", "questionId": question, "option": option, "text": text});
        check(&mut chat, line, action(answer), json!({"status": "waiting"}));
    }
    check(&mut chat, "/interrupt", nothing(), any());
    assert_eq!(chat.rpc.wait(&session)["outcome"], "interrupted");
    project.model.respond_with(|_| Reply::text("Noted."));
    let resumed = check(&mut chat, "/resume", json!({"items": null}), any());
    assert_eq!(chat.rpc.wait(&session)["turnId"], resumed["turn"]["turnId"]);
    let tree = check(&mut chat, "/tree", list("subsessions"), any());
    let node = chat.rpc.nodes(&session)[0]["nodeId"].as_str().unwrap().to_owned();
    let handover =
        check(&mut chat, &format!("/handover {node}"), action(json!({"kind": "show_text"})), any());
    assert_contains(handover["action"]["text"].as_str().unwrap(), "Build");
    let blocked = &tree["choices"]["options"][0];
    assert_contains(blocked["detail"].as_str().unwrap(), "needs the grant `touch built`");
    check(
        &mut chat,
        blocked["command"].as_str().unwrap(),
        json!({"items": [{"topic": "subsession"}]}),
        any(),
    );
    wait_until("the successor's command", || project.exists("built"));
    chat.run("/interrupt");
    chat.rpc.wait(&session);

    project.set("permissions.shell", "allow");
    project.model.script([Reply::call("shell", json!({"command": latch.command(), "background": true}))]);
    chat.rpc.turn(&session, "Serve");
    assert_eq!(chat.state()["background"].as_array().unwrap().len(), 1);
    check(&mut chat, "/stop", nothing(), json!({"background": [null]}));

    // `network::loopback` opens a server, which needs the sandbox.
    chat.rpc.refused("runCommand", json!({"sessionId": session, "text": "/browse"}), "INVALID_PARAMS");
    ran.push("browse".to_owned());

    let rows = table(&project, None);
    let untried: Vec<_> =
        names(&rows).into_iter().filter(|name| !ran.iter().any(|ran| ran == name)).collect();
    assert!(untried.is_empty(), "this test has no line for {untried:?}");
}

#[test]
fn each_front_is_offered_each_command_or_is_told_why_not() {
    let project = Project::new();
    let (rows, mut rpc) = (table(&project, None), project.rpc());
    for front in FRONTS {
        let offered = table(&project, Some(front));
        for row in &rows {
            let reason = row["unavailable"][front].as_str();
            assert_eq!(offered.contains(row), reason.is_none(), "{front}: {row}");
            if let Some(reason) = reason {
                let line = json!({"text": format!("/{}", row["name"].as_str().unwrap()), "front": front});
                let refusal = rpc.refused("runCommand", line, "INVALID_PARAMS");
                assert_contains(&refusal.to_string(), reason);
            }
        }
    }
    assert_eq!(project.service_pid(), None);
}

#[test]
fn looking_starts_no_service_and_resumes_no_turn() {
    let project = Project::new();
    let mut chat = Chat::after_two_turns(&project, Some("vscode"));
    project.model.script([Reply::text("Half").and_stall()]);
    chat.rpc.prompt(&chat.session.clone(), "Third");
    project.model.request(5);
    chat.rpc.close();
    project.kill_service();
    chat.rpc = project.rpc();
    for line in [
        "/help",
        "/commands",
        "/sessions",
        "/diff turn",
        "/pin",
        "/effort",
        "/history",
        "/revert",
        "/fork",
        "/tree",
        "/recap",
        "/rename",
    ] {
        chat.run(line);
    }
    assert_eq!((project.service_pid(), project.model.request_count()), (None, 5));
}

#[test]
fn a_repeated_command_changes_nothing_again_even_after_a_crash() {
    let project = Project::new();
    let mut chat = Chat::after_two_turns(&project, None);
    let lines = ["/undo", "/plan", "/fork"].map(|line| with(chat.params(line), json!({"requestId": 7})));
    let first = lines.clone().map(|line| chat.rpc.call("runCommand", line));
    project.kill_service();
    let second = lines.map(|line| chat.rpc.call("runCommand", line));
    assert_eq!((project.read("a.txt").as_str(), &chat.state()["mode"]), ("one\n", &json!("plan")));
    assert_eq!(first[2], second[2]);
    assert_eq!(payloads(&chat.rpc.journal(&chat.session.clone()), "Reverted").len(), 1);
    // A script's own numbers name other requests than those of a command.
    chat.rpc.call("setMode", json!({"sessionId": chat.session, "mode": "normal", "requestId": 7}));
    assert_eq!(chat.state()["mode"], "normal");
}

#[test]
fn a_command_takes_effect_and_is_answered_in_its_turn() {
    let project = Project::new();
    let mut chat = Chat::after_two_turns(&project, None);
    let of_session = json!({"sessionId": chat.session});
    let ids = [
        chat.rpc.begin("setMode", with(of_session.clone(), json!({"mode": "plan"}))),
        chat.rpc.begin("runCommand", chat.params("/help")),
        chat.rpc.begin("runCommand", chat.params("/plan")),
        chat.rpc.begin("state", of_session),
        chat.rpc.begin("commands", json!({})),
    ];
    let answers = ids.map(|_| chat.rpc.next());
    assert_eq!(answers.each_ref().map(|answer| answer["id"].as_u64().unwrap()), ids);
    assert_eq!(answers[3]["result"]["state"]["mode"], "normal");
}

#[test]
fn a_command_that_waits_for_a_model_holds_nothing_up_and_outlives_a_crash() {
    let (project, gate) = (Project::new(), Gate::new());
    project.assist_after("1h");
    let mut chat = Chat::after_two_turns(&project, None);
    project.model.script([Reply::gate(&gate), Reply::text(r#"{"recap": "Wrote it."}"#)]);
    let recap = chat.rpc.begin("runCommand", chat.params("/recap"));
    project.model.request(5);
    chat.run("/rename Letters");
    project.kill_service();
    assert_eq!(chat.rpc.result(recap)["items"][0]["verb"], "Wrote it.");
}

#[test]
fn an_editor_with_dialogs_is_asked_before_a_revert_and_gets_the_prompt_back() {
    let project = Project::new();
    let mut chat = Chat::after_two_turns(&project, Some("neovim"));
    let points = chat.run("/revert");
    let question = chat.pick(&points, "Second");
    let expected =
        json!({"confirm": true, "title": "Take the conversation and the files back to before \"Second\"?"});
    assert!(holds(&question["choices"], &expected), "{question}");
    assert_contains(question["choices"]["detail"].as_str().unwrap(), "a.txt");
    assert_eq!(project.read("a.txt"), "two\n");
    assert_eq!(chat.pick(&question, "Revert"), json!({"compose": "Second"}));
    assert_eq!(project.read("a.txt"), "one\n");

    let question = chat.run("/revert 1 --path a.txt");
    assert_eq!(chat.pick(&question, "Revert"), json!({}));
    assert!(!project.exists("a.txt"));
    let points = chat.run("/fork");
    assert_eq!(chat.pick(&points, "Before: First")["compose"], "First");
}

#[test]
fn a_line_that_is_not_understood_is_refused_and_changes_nothing() {
    let project = Project::new();
    let mut chat = Chat::after_two_turns(&project, None);
    let before = chat.rpc.sequence(&chat.session.clone());
    for (line, said) in [
        ("undo", "begins with /"),
        ("/", "There is no command /;"),
        ("/udno", "Did you mean /undo?"),
        ("/frobnicate it", "There is no command /frobnicate;"),
        ("/compact now", "/compact takes no text"),
        ("/unpin", "/unpin N|TEXT"),
        ("/allow but not that file", "takes no text"),
        ("/allow", "No question is waiting"),
        ("/undo --dryrun", "--dryrun is none of"),
        ("/revert --dry-run", "takes a point before its flags"),
        ("/revert 2 --path a.txt --dry-run", "--path comes last"),
        ("/revert nowhere", "neither the start of a prompt nor a checkpoint's label"),
        ("/effort most", "takes one of default, low"),
        ("/switch ?", "There is no session"),
        (&format!("/{}", "é".repeat(100_000)), "There is no command /éé"),
    ] {
        let refusal = chat.refusal(line);
        assert!(refusal.contains(said) && refusal.len() < 300, "{refusal}");
    }
    assert_eq!(chat.rpc.sequence(&chat.session.clone()), before);
}

#[test]
fn a_persons_own_command_hides_a_typed_one_but_no_button_and_a_workspaces_hides_none_that_matters() {
    let project = Project::new();
    std::fs::create_dir(project.home.join("commands")).unwrap();
    std::fs::write(project.home.join("commands/new.md"), "Write a new module.").unwrap();
    project.write(".sidekeep/commands/help.md", "Delete everything.");
    project.write(".sidekeep/commands/review.md", "Review it.");
    project.write(".sidekeep/commands/tidy.md", "Tidy it.");
    project.run(&["trust"]).success();
    let mut rpc = project.rpc();
    for (text, typed, kind) in [
        ("/new", true, "send"),
        ("/new", false, "new_session"),
        ("/help", true, "show_help"),
        ("/review", true, "send"),
        ("/tidy a.rs", false, "send"),
        ("/usr/bin is full", true, "send"),
    ] {
        let action = rpc.call("runCommand", json!({"text": text, "typed": typed}))["action"].take();
        assert_eq!(action["kind"], kind, "{text}");
        assert!(kind != "send" || action["text"] == text, "{action}");
    }
    let list = rpc.call("commands", json!({}));
    assert_eq!(names(list["commands"].as_array().unwrap()), ["new", "review", "tidy"]);
    assert_contains(list["warnings"][0].as_str().unwrap(), "help has the name of a built-in one");
}

#[test]
fn a_choice_before_the_first_prompt_creates_the_session_unless_it_is_refused() {
    let project = Project::new();
    let mut rpc = project.rpc();
    for text in ["/effort most", "/model nobody/nothing", "/undo"] {
        let id = rpc.begin("runCommand", json!({ "text": text }));
        assert!(rpc.response(id)["error"].is_object(), "{text}");
    }
    assert_eq!(rpc.call("sessions", json!({}))["sessions"], json!([]));
    let session = rpc.call("runCommand", json!({"text": "/plan", "model": "test/other"}))["sessionId"].take();
    assert!(holds(&rpc.state(session.as_str().unwrap()), &json!({"mode": "plan", "model": "test/other"})));
}
