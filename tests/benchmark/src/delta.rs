//! How long a piece of a reply takes from the model to an editor, through the service and `sidekeep lsp`.

use std::thread;
use std::time::{Duration, Instant};

use scripted_model::{Gate, Reply, ScriptedModel};
use serde_json::Value;

use crate::Result;
use crate::agents::Agent;
use crate::agents::sidekeep::{Sidekeep, ends_turn, prompt};
use crate::bench::Bench;
use crate::front::Front;
use crate::home::Home;
use crate::report::{Report, grouped, percentile_ms};

const PIECE: &str = "a word ";
/// The pace of a fast model.
const INTERVAL: Duration = Duration::from_millis(5);

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let (agent, home, model) = (Sidekeep(&bench.binary), Home::new(bench)?, ScriptedModel::start());
    let gates: Vec<_> = (0..bench.scaled(2000)).map(|_| Gate::new()).collect();
    let end = Gate::new();
    let reply = gates.iter().fold(Reply::text(""), |reply, gate| reply.and_gate(gate).and_text(PIECE));
    model.script([reply.and_gate(&end)]);
    agent.configure(&home.scratch, &model.base_url())?;
    let mut editor = home.lsp()?;
    let session = agent.create(&mut editor, &home.scratch.workspace)?;
    prompt(&mut editor, &session)?;
    gates[0].wait_until_reached();

    let count = gates.len();
    // The model keeps its pace whatever the editor has got, so a stall counts for each piece that it delays.
    let sender = thread::spawn(move || release(&gates));
    let arrivals = receive(&mut editor, count)?;
    let departures = sender.join().map_err(|_| "the model's thread failed")?;
    end.open();
    editor.read_until(|message| Ok(ends_turn(&message)?.then_some(())))?;

    let times: Vec<_> = arrivals.into_iter().zip(departures).map(|(came, left)| came - left).collect();
    let what = format!("From the model to the editor, the median of {} deltas", grouped(count));
    report.figure(&what, percentile_ms(times.clone(), 50), "ms");
    report.at_most("… the 99th percentile", percentile_ms(times.clone(), 99), "ms", 5.0);
    report.figure("… the slowest", percentile_ms(times, 100), "ms");
    Ok(())
}

fn release(gates: &[Gate]) -> Vec<Instant> {
    let open = |gate: &Gate| {
        thread::sleep(INTERVAL);
        let now = Instant::now();
        gate.open();
        now
    };
    gates.iter().map(open).collect()
}

/// When each piece came. One notification may hold several.
fn receive(editor: &mut Front, count: usize) -> Result<Vec<Instant>> {
    let (mut arrivals, mut bytes) = (Vec::new(), 0);
    editor.read_until(|message: Value| {
        ends_turn(&message)?;
        if message["method"] == "sidekeep/delta" {
            bytes += message["params"]["text"].as_str().ok_or("a delta has no text")?.len();
            arrivals.resize(bytes / PIECE.len(), Instant::now());
        }
        Ok((arrivals.len() == count).then_some(()))
    })?;
    Ok(arrivals)
}
