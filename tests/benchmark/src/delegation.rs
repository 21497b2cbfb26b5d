//! A parent's request must not grow with the work that its children do.

use std::fs;

use scripted_model::{Gate, Reply, ScriptedModel};
use serde_json::{Value, json};

use crate::Result;
use crate::bench::Bench;
use crate::home::Home;
use crate::report::Report;

const CHILDREN: usize = 2;
const PROMPT: &str = "Survey the code.";

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut parents = Vec::new();
    for calls in [5, 500] {
        let (parent, child) = largest_requests(bench, calls)?;
        report.figure(&format!("A child's last request, after {calls} tool calls"), child / 1024.0, "KiB");
        report.figure(
            &format!("The last request of the parent of {CHILDREN} such children"),
            parent / 1024.0,
            "KiB",
        );
        parents.push(parent);
    }
    let difference = (parents[1] / parents[0] - 1.0).abs() * 100.0;
    report.at_most("The difference between the parent's two", difference, "%", 1.0);
    Ok(())
}

/// In bytes: the parent's, and a child's.
fn largest_requests(bench: &Bench, calls: usize) -> Result<(f64, f64)> {
    let (home, model, gates) =
        (Home::new(bench)?, ScriptedModel::start(), [(); CHILDREN].map(|()| Gate::new()));
    home.configure(&format!(
        "model = 'test/scripted'
         providers.test = {{ api = 'openai-chat', base_url = '{}' }}",
        model.base_url()
    ))?;
    fs::write(home.scratch.workspace.join("source.rs"), "let answer = question.ask();\n".repeat(calls + 10))?;
    let mut spawns = Reply::empty();
    for (child, gate) in gates.iter().enumerate() {
        let mission = format!("Read part {child}.");
        let read = |line| Reply::call("read", json!({ "path": "source.rs", "offset": line, "limit": 10 }));
        let done = json!({ "kind": "final", "outcome": "done", "summary": "Nothing is amiss. ".repeat(40) });
        model.script_for(&mission, (1..=calls).map(read));
        model.script_for(&mission, [Reply::gate(gate).and_call("subsession_report", done)]);
        spawns = spawns.and_call("subsession_spawn", json!({ "brief": brief(&mission, child) }));
    }
    model.script([spawns]);
    model.respond_with(|_| Reply::text("Noted."));

    let mut front = home.rpc()?;
    let id = front.call("createSession", json!({}))?["sessionId"].take();
    front.call("prompt", json!({ "sessionId": id, "text": PROMPT }))?;
    // Each report comes after the parent's last request, so it makes as many in each run.
    let mut parents_requests =
        (1..).map(|number| model.request(number)).filter(|r| r.opens_with(PROMPT)).skip(1);
    for gate in &gates {
        parents_requests.next();
        gate.open();
    }
    front.call("wait", json!({ "sessionId": id }))?;
    let tree = front.call("tree", json!({ "sessionId": id }))?;
    if (0..CHILDREN).any(|child| tree["nodes"][child]["status"] != "done") {
        return Err(format!("not every child finished: {tree}").into());
    }
    let largest = |opening| model.requests_for(opening).iter().map(|request| request.body.len()).max();
    let (parent, child) = largest(PROMPT).zip(largest("Read part")).ok_or("no request was made")?;
    Ok((parent as f64, child as f64))
}

fn brief(mission: &str, child: usize) -> Value {
    json!({
        "briefVersion": 1, "role": "reviewer", "mission": mission, "scope": [format!("part{child}/**")],
        "tokenCap": 400_000, "depth": 0, "report": { "sections": [], "maxTokens": 400 },
    })
}
