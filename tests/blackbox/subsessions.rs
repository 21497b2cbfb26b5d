//! Delegation: a parent hears its children's reports, and nothing else of theirs.

mod closing;
mod context;
mod crashes;
mod ease;
mod gates;
mod limits;
mod silence;
mod succession;

use serde_json::{Value, json};

use crate::harness::*;

/// A root whose model only takes note, and whose children are spawned by a client.
struct Family {
    rpc: Rpc,
    project: Project,
    root: String,
}

impl Family {
    fn new() -> Self {
        let project = Project::new();
        project.model.respond_with(|request| match request.opens_with("[Final report") {
            true => Reply::text("Noted."),
            false => Reply::empty().and_stall(),
        });
        let mut rpc = project.rpc();
        Self { root: rpc.create_session(), rpc, project }
    }

    /// Once its replies have run out, its model stalls.
    fn start(&mut self, brief: Value, replies: impl IntoIterator<Item = Reply>) -> String {
        self.project.model.script_for(brief["mission"].as_str().unwrap(), replies);
        self.rpc.spawn(&self.root, brief)
    }

    /// Starts a child, and gives its node and its calls' results once it has closed.
    fn run(&mut self, brief: Value, replies: impl IntoIterator<Item = Reply>) -> (Value, Vec<ToolResult>) {
        let child = self.start(brief, replies);
        (self.rpc.closed_node(&child), tool_results(&self.rpc.journal(&child)))
    }

    fn statuses(&mut self) -> Vec<String> {
        self.rpc.nodes(&self.root).iter().map(|node| text(&node["status"])).collect()
    }

    fn wait_for_requests(&self, mission: &str, count: usize) {
        wait_until(mission, || self.project.model.requests_for(mission).len() >= count);
    }

    /// Ends the front, so that nothing brings the service back before `reconnect`.
    fn end_service(&mut self, by_a_crash: bool) {
        self.rpc.close();
        if by_a_crash {
            self.project.kill_service();
        } else {
            self.project.stop_service();
        }
    }

    fn reconnect(&mut self) {
        self.rpc = self.project.rpc();
        self.rpc.attach(&self.root, 0);
    }
}

fn lead(mission: &str, scope: &str) -> Value {
    with(brief(mission, scope), json!({ "role": "lead", "depth": 1, "tokenCap": 500_000 }))
}

fn checkpoint(phase: &str) -> Reply {
    let state =
        json!({ "phase": phase, "status": "Half done", "decisions": ["Keep tabs"], "next": ["Test it"] });
    Reply::call("subsession_checkpoint", state)
}

fn write(path: &str) -> Reply {
    Reply::call("write", json!({ "path": path, "content": "new" }))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

/// For each result, the code that it was refused with, else its status.
fn verdicts(results: &[ToolResult]) -> Vec<&str> {
    let is_code = |word: &&str| word.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let codes =
        results.iter().map(|result| result.error.split_once(':').map(|(code, _)| code).filter(is_code));
    codes.zip(results).map(|(code, result)| code.unwrap_or(&result.status)).collect()
}

#[test]
fn a_child_starts_from_its_brief_alone_and_its_report_wakes_the_parent_once() {
    let (project, gate) = (Project::new(), Gate::new());
    project.write("AGENTS.md", "Indent with tabs.");
    project.model.script([
        reply_spawn([brief("Port the parser", "src/**")]),
        Reply::text("Waiting."),
        Reply::text("It is ported."),
    ]);
    let write = Reply::gate(&gate).and_call("write", json!({ "path": "src/parser.rs", "content": "new" }));
    project.model.script_for("Port the parser", [write, reply_done("Ported it.")]);
    let mut rpc = project.rpc();
    let root = rpc.start_turn("A secret plan");
    rpc.event("awaiting");
    assert_eq!(rpc.state(&root)["status"], "running");
    gate.open();

    assert_eq!(rpc.answer(&root), "It is ported.");
    assert_eq!(project.read("src/parser.rs"), "new");
    let [node] = &rpc.nodes(&root)[..] else { panic!("not one node") };
    assert_eq!((&node["status"], &node["parentId"]), (&json!("done"), &json!(root)));
    assert_eq!(node["report"], done_report("Ported it."));
    let (parent, child) = (project.model.requests_for("A secret"), project.model.requests_for("Port"));
    assert_eq!(parent.len(), 3);
    assert_contains(parent[1].last_text(), node["nodeId"].as_str().unwrap());
    assert_contains(parent[2].last_text(), "done]\nPorted it.\nchanges: None.");
    assert_eq!(child[0].messages().len(), 2);
    assert_contains(child[0].texts("system")[0], "Indent with tabs.");
    assert!(!child[0].body_text().contains("secret plan"));
}

#[test]
fn a_child_that_needs_approval_is_blocked_and_goes_on_in_a_successor_with_a_grant() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.model.respond_with(|_| Reply::text("Noted."));
    let touch = || Reply::shell("touch made");
    project.model.script_for("Make it", [touch(), touch(), reply_done("Made it.")]);
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    let child = rpc.spawn(&root, with(brief("Make it", "**"), json!({ "verify": ["touch made"] })));

    assert_eq!(rpc.answer(&root), "Noted.");
    let node = rpc.node(&child);
    assert_eq!((&node["status"], &node["needs"]), (&json!("blocked"), &json!("touch made")));
    assert_eq!(node["report"]["outcome"], "blocked");
    assert_eq!(node["report"]["blockers"], json!(["approval-required: Run touch made"]));
    assert_eq!(rpc.tree(&root)["blocked"], json!([child]));
    assert!(!project.exists("made"));
    assert!(!kinds(&rpc.journal(&child)).contains(&"ApprovalRequested"));

    let successor = rpc.call("succeed", json!({ "nodeId": child, "grant": node["needs"] }))["nodeId"].take();
    rpc.answer(&root);
    let node = rpc.node(successor.as_str().unwrap());
    assert_eq!((&node["status"], &node["continues"]), (&json!("done"), &json!(child)));
    assert_eq!(rpc.tree(&root)["blocked"], json!([]));
    assert!(project.exists("made"));
}
