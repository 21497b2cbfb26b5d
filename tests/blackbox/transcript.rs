//! The transcript, as a client gets it: in pages, and pushed.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, Rpc, brief, reply_done, reply_spawn};

/// A client that follows a new session from its first event.
struct Follower {
    rpc: Rpc,
    session: String,
}

impl Follower {
    fn new(project: &Project) -> Self {
        let mut rpc = project.rpc();
        let session = rpc.create_session();
        Self::of(rpc, session)
    }

    fn of(mut rpc: Rpc, session: String) -> Self {
        rpc.call("attach", json!({"sessionId": session, "afterSequence": 0, "transcript": true}));
        Self { rpc, session }
    }

    #[track_caller]
    fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = json!(self.session);
        self.rpc.call(method, params)
    }

    #[track_caller]
    fn turn(&mut self, text: &str) -> Value {
        self.rpc.turn(&self.session, text)
    }

    fn page(&mut self, params: Value) -> Vec<Value> {
        self.call("transcript", params)["items"].as_array().unwrap().clone()
    }

    /// Also checks that every way to get the items gives the same ones.
    #[track_caller]
    fn items(&mut self) -> Vec<Value> {
        let whole = self.call("transcript", json!({}));
        let (items, sequence) = (whole["items"].as_array().unwrap().clone(), whole["sequence"].clone());
        assert_eq!(whole["hasMore"], false);
        assert_eq!(self.in_pages_of_two(&sequence), items);
        self.rpc.notification("items", |pushed| pushed["sequence"].as_u64() >= sequence.as_u64());
        self.check_pushes();
        items
    }

    fn in_pages_of_two(&mut self, sequence: &Value) -> Vec<Value> {
        let mut items: Vec<Value> = Vec::new();
        loop {
            let before = items.first().map(|item| item["position"].clone());
            let page = self
                .call("transcript", json!({"limit": 2, "beforePosition": before, "atSequence": sequence}));
            items.splice(..0, page["items"].as_array().unwrap().clone());
            if page["hasMore"] == false {
                return items;
            }
        }
    }

    /// After each notification, a client that keeps to the manual has what a page would give at that point.
    #[track_caller]
    fn check_pushes(&mut self) {
        let mut kept = BTreeMap::new();
        for pushed in self.rpc.notifications("items") {
            let page = self.page(json!({"atSequence": pushed["sequence"]}));
            let news =
                if pushed["earlierChanged"] == true { &page } else { pushed["items"].as_array().unwrap() };
            for item in news {
                let earlier = kept.insert(item["id"].to_string(), item.clone());
                assert!(
                    pushed["earlierChanged"] == true || earlier.as_ref() != Some(item),
                    "{item} came twice"
                );
            }
            let mut drawn: Vec<_> = kept.values().cloned().collect();
            drawn.sort_by_key(|item| item["position"].as_u64());
            assert_eq!(drawn, page, "at event {}", pushed["sequence"]);
        }
    }

    /// The statuses that were pushed for one item, in order.
    fn statuses_of(&self, item: &Value) -> Vec<String> {
        let pushed = self.rpc.notifications("items");
        let forms = pushed.iter().flat_map(|pushed| pushed["items"].as_array().unwrap());
        let mut statuses: Vec<_> =
            forms.filter(|form| form["id"] == item["id"]).map(|form| text(&form["status"])).collect();
        statuses.dedup();
        statuses
    }

    fn open_question(&mut self) -> Value {
        assert_eq!(self.rpc.wait(&self.session)["outcome"], "waiting");
        self.rpc.state(&self.session)["questions"][0].clone()
    }

    fn point_labels(&mut self) -> Vec<String> {
        let points = self.call("revertPoints", json!({}))["points"].as_array().unwrap().clone();
        let of_items: Vec<_> =
            self.items().iter().rev().filter_map(|item| item.get("revertPoint").cloned()).collect();
        assert_eq!(points, of_items);
        points.iter().map(|point| text(&point["label"])).collect()
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Each item as one line. A turn's time is left out, since it varies.
fn outline(items: &[Value]) -> Vec<String> {
    let line = |item: &Value| {
        let words = match item["kind"].as_str().unwrap() {
            "message" => text(&item["body"][0]["text"]),
            "turn" => text(&item["verb"]),
            _ => format!("{} {}", text(&item["verb"]), text(&item["subject"])),
        };
        format!("{} {}: {}", text(&item["kind"]), text(&item["status"]), words.trim())
    };
    items.iter().map(line).collect()
}

fn write(path: &str) -> Reply {
    Reply::call("write", json!({"path": path, "content": "new\n"}))
}

#[test]
fn a_turn_reads_as_its_prompt_steps_reply_and_end() {
    let project = Project::new();
    project.write("a.txt", "one\ntwo\nthree\n");
    project.model.script([
        Reply::text("Looking.").and_call("read", json!({"path": "a.txt"})).with_usage(1000, 10, 0),
        Reply::call("edit", json!({"path": "a.txt", "old": "two", "new": "2"})),
        write("b.txt"),
        Reply::shell("echo broken; exit 3"),
        Reply::text("Finished.").with_usage(2000, 20, 0),
    ]);
    let mut follower = Follower::new(&project);
    follower.turn("Go.");

    let items = follower.items();
    assert_eq!(
        outline(&items),
        [
            "message done: Go.",
            "message done: Looking.",
            "step done: Read a.txt",
            "step done: Edit a.txt",
            "step done: Write b.txt",
            "step failed: Run echo broken; exit 3",
            "message done: Finished.",
            "turn done: Done",
        ]
    );
    let (edit, command, answer, turn) = (&items[3], &items[5], &items[6], &items[7]);
    assert_eq!(edit["detail"], "+1 -1");
    assert_eq!(edit["location"], json!({"path": "a.txt", "line": 2}));
    assert_eq!(edit["files"], json!([{"path": "a.txt", "status": "modified"}]));
    assert_eq!(command["detail"], "exit 3");
    assert_eq!(command["body"][0], json!({"kind": "output", "text": "broken\n"}));
    assert_eq!(follower.statuses_of(command), ["pending", "running", "failed"]);
    assert_eq!(turn["turn"]["answerId"], answer["id"]);
    assert_eq!(turn["turn"]["usage"], follower.rpc.state(&follower.session)["turnUsage"]);
    assert_eq!(
        turn["files"],
        json!([{"path": "a.txt", "status": "modified"}, {"path": "b.txt", "status": "added"}])
    );
}

#[test]
fn a_careless_models_calls_are_steps_too() {
    let project = Project::new();
    let careless = Reply::call("no_such_tool", json!({"path": 3}))
        .and_call_as("broken", "read", "{\"path\": ")
        .and_call("edit", json!({"path": ["a"]}));
    project.model.script([careless, Reply::text("Oh.")]);
    let mut follower = Follower::new(&project);
    follower.turn("Go.");

    let items = follower.items();
    let steps: Vec<_> = items.iter().filter(|item| item["kind"] == "step").collect();
    assert_eq!(steps.len(), 3);
    for step in steps {
        assert_eq!((&step["status"], &step["tone"]), (&json!("failed"), &json!("bad")), "{step}");
        let is_shown_error = |block: &Value| block["kind"] == "error" && block["folded"] != true;
        assert!(step["body"].as_array().unwrap().iter().any(is_shown_error), "{step}");
    }
}

#[test]
fn a_question_and_its_step_carry_the_same_cautions_as_data() {
    let project = Project::new();
    project.unset("permissions.shell");
    project.model.script([Reply::shell("git reset --hard"), Reply::text("As you wish.")]);
    let mut follower = Follower::new(&project);
    follower.call("prompt", json!({"text": "Go."}));

    let question = follower.open_question();
    assert_eq!(question["cautions"][0]["kind"], "destructive");
    assert_eq!(question["body"], json!([{"kind": "command", "text": "git reset --hard"}]));
    let items = follower.items();
    assert_eq!(
        outline(&items[1..]),
        ["step waiting: Run git reset --hard", "question waiting: Run this command?"]
    );
    assert_eq!((&items[2]["question"], &items[2]["stepId"]), (&question, &items[1]["id"]));
    assert_eq!(items[1]["cautions"], question["cautions"]);

    let id = &question["questionId"];
    let wrong = json!({"sessionId": follower.session, "questionId": id, "option": "maybe"});
    follower.rpc.refused("answer", wrong, "INVALID_PARAMS");
    follower.call("answer", json!({"questionId": id, "option": "deny", "text": "Stash it."}));
    follower.rpc.wait(&follower.session);

    let items = follower.items();
    assert_eq!(
        outline(&items[1..3]),
        ["step denied: Run git reset --hard", "question denied: Run this command?"]
    );
    assert_eq!(items[2]["body"], json!([{"kind": "text", "text": "Stash it."}]));
    assert!(project.model.request(2).last_text().contains("Stash it."));
}

#[test]
fn a_prompt_that_waited_stands_where_the_model_first_saw_it() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("One."), Reply::text("Two."), Reply::text("Three.")]);
    let mut follower = Follower::new(&project);
    follower.call("prompt", json!({"text": "First"}));
    gate.wait_until_reached();
    follower.call("prompt", json!({"text": "Queued", "delivery": "queue"}));
    let dropped = follower.call("prompt", json!({"text": "Dropped", "delivery": "queue"}));
    follower.call("prompt", json!({"text": "Steer"}));
    follower.call("interrupt", json!({"turnId": dropped["turnId"]}));
    assert_eq!(
        outline(&follower.items()),
        [
            "message done: First",
            "message queued: Queued",
            "message pending: Steer",
            "message skipped: Dropped"
        ]
    );

    gate.open();
    follower.rpc.wait(&follower.session);
    assert_eq!(
        outline(&follower.items()),
        [
            "message done: First",
            "message skipped: Dropped",
            "message done: One.",
            "message done: Steer",
            "message done: Two.",
            "turn done: Done",
            "message done: Queued",
            "message done: Three.",
            "turn done: Done",
        ]
    );
    assert_eq!(follower.point_labels(), ["Before: Queued", "Before: First"]);
}

#[test]
fn a_steer_that_a_fork_left_behind_does_not_wait_for_ever() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("One.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    gate.wait_until_reached();
    let steer = rpc.prompt(&session, "Steer");
    let fork = rpc.fork(&session, steer["sequence"].as_u64().unwrap());

    let items = Follower::of(rpc, fork).items();
    assert_eq!(outline(&items[..2]), ["message done: First", "message skipped: Steer"]);
    assert_eq!(items[2]["linkedSession"], session);
    assert_eq!(items[3]["turn"]["isQuiet"], true);
}

#[test]
fn a_revert_marks_what_it_took_back_and_its_own_point_undoes_it() {
    let project = Project::new();
    project.model.script([write("a.txt"), Reply::text("A."), write("b.txt"), Reply::text("B.")]);
    let mut follower = Follower::new(&project);
    follower.turn("Write a");
    follower.call("createCheckpoint", json!({"label": "good"}));
    follower.turn("Write b\nand say so");
    assert_eq!(follower.point_labels(), ["Before: Write b", "Checkpoint: good", "Before: Write a"]);

    let point = follower.call("revertPoints", json!({}))["points"][0].clone();
    assert_eq!(point["prompt"], "Write b\nand say so");
    follower.call("revert", json!({"toSequence": point["sequence"]}));
    assert!(project.exists("a.txt") && !project.exists("b.txt"));
    let items = follower.items();
    let reverted: Vec<_> = items.iter().filter(|item| item["reverted"] == true).cloned().collect();
    assert_eq!(
        outline(&reverted),
        [
            "message done: Write b\nand say so",
            "step done: Write b.txt",
            "message done: B.",
            "turn done: Done"
        ]
    );
    let revert = items.last().unwrap();
    assert_eq!(revert["files"], json!([{"path": "b.txt", "status": "deleted"}]));
    let label = "Before the undoing of \"Write b\"";
    assert_eq!(follower.point_labels(), [label, "Checkpoint: good", "Before: Write a"]);

    follower.call("revert", json!({"toSequence": revert["revertPoint"]["sequence"]}));
    assert!(project.exists("b.txt"));
    assert_eq!(follower.point_labels()[1..], ["Before: Write b", "Checkpoint: good", "Before: Write a"]);
}

#[test]
fn a_failed_turn_says_why_once_and_offers_to_try_again() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::error(400, "no such parameter"));
    let mut follower = Follower::new(&project);
    follower.turn("Go.");

    let items = follower.items();
    assert_eq!(outline(&items), ["message done: Go.", "turn failed: Failed"]);
    assert!(text(&items[1]["body"][0]["text"]).contains("no such parameter"));
    assert_eq!(items[1]["actions"], json!([{"label": "Try again", "command": "/resume"}]));
}

#[test]
fn a_subsessions_step_runs_until_its_report() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([
        reply_spawn([brief("Tidy up", "src/**")]),
        Reply::text("Waiting."),
        Reply::text("Good."),
    ]);
    let progress = Reply::call("subsession_report", json!({"kind": "progress", "summary": "Half way"}));
    let last = Reply::gate(&gate).and_call("subsession_report", crate::harness::done_report("All tidy"));
    project.model.script_for("Tidy up", [progress, last]);
    let mut follower = Follower::new(&project);
    follower.call("prompt", json!({"text": "Go."}));
    gate.wait_until_reached();
    follower.rpc.event("awaiting");

    let step = follower.items()[1].clone();
    let node = text(&step["linkedSession"]);
    assert_eq!((&step["status"], &step["detail"]), (&json!("running"), &json!("Half way")));
    assert_eq!(follower.rpc.state(&follower.session)["activity"]["verb"], "Waiting for subsessions");

    gate.open();
    follower.rpc.wait(&follower.session);
    assert_eq!(
        outline(&follower.items()[1..]),
        [
            "step done: Spawn worker: Tidy up",
            "message done: Waiting.",
            "note done: Subsession done",
            "message done: Good.",
            "turn done: Done"
        ]
    );
    let child = follower.rpc.call("transcript", json!({"sessionId": node}))["items"].take();
    assert_eq!(outline(child.as_array().unwrap())[0], "note done: Brief");
    assert_eq!(follower.rpc.call("revertPoints", json!({"sessionId": node}))["points"], json!([]));
}

#[test]
fn a_clients_spawn_is_a_step_of_its_own() {
    let project = Project::new();
    project.model.script([Reply::text("Good.")]);
    project.model.script_for("Tidy up", [reply_done("All tidy")]);
    let mut follower = Follower::new(&project);
    follower.rpc.spawn(&follower.session, brief("Tidy up", "src/**"));
    follower.rpc.wait(&follower.session);

    let items = follower.items();
    assert_eq!(outline(&items)[0], "step done: Spawn worker: Tidy up");
    assert_eq!(items.last().unwrap()["kind"], "turn");
}

#[test]
fn items_go_on_through_a_crash_with_no_gap_and_nothing_twice() {
    let project = Project::new();
    let latch = project.latch();
    project.model.script([Reply::shell(latch.command()), Reply::text("Done.")]);
    let mut follower = Follower::new(&project);
    follower.call("prompt", json!({"text": "Go."}));
    latch.wait_until_reached();
    project.kill_service();
    latch.open();
    follower.rpc.wait(&follower.session);

    let items = follower.items();
    assert_eq!(
        items.iter().map(|item| text(&item["kind"])).collect::<Vec<_>>(),
        ["message", "step", "message", "turn"]
    );
    assert_eq!(follower.statuses_of(&items[1]), ["pending", "running", "done"]);
}

#[test]
fn a_transcript_is_read_without_starting_a_service_and_is_pushed_only_on_request() {
    let project = Project::new();
    project.model.script([Reply::text("Hello.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    rpc.wait(&session);
    assert_eq!(rpc.notifications("items"), Vec::<Value>::new());
    rpc.close();
    project.stop_service();

    let page = project.rpc().call("transcript", json!({"sessionId": session}));
    assert_eq!(
        outline(page["items"].as_array().unwrap()),
        ["message done: Go.", "message done: Hello.", "turn done: Done"]
    );
    assert_eq!(project.service_pid(), None);
}

#[test]
fn a_page_of_large_items_ends_early() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Read."));
    let mut follower = Follower::new(&project);
    for _ in 0..3 {
        follower.turn(&"word ".repeat(120_000));
    }

    let page = follower.call("transcript", json!({}));
    assert_eq!((page["items"].as_array().unwrap().len(), &page["hasMore"]), (6, &json!(true)));
}
