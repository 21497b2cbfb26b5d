//! Many sessions run at once for many clients, and a client that never reads must slow none of them.

use std::time::{Duration, Instant};
use std::{fs, thread};

use scripted_model::{Gate, Reply, ScriptedModel};
use serde_json::json;

use crate::agents::Agent;
use crate::agents::sidekeep::{Sidekeep, ends_turn, prompt};
use crate::bench::Bench;
use crate::front::Front;
use crate::home::Home;
use crate::report::{Report, median_ms};
use crate::{Result, processes};

const SESSIONS: usize = 50;
const CLIENTS: usize = 20;
/// With the files' size, this gives a client of all sessions several times what the buffers on its way hold.
const READS: usize = 40;
const FILE_LINES: usize = 70;
const RUNS: usize = 5;
/// Allows for noise, and for filling one more client's buffers.
const TOLERANCE: f64 = 1.2;

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let reads = bench.scaled(READS);
    let (mut times, mut peaks) = ([Vec::new(), Vec::new()], [0.0_f64; 2]);
    for _ in 0..bench.scaled(RUNS) {
        for (index, has_stuck_client) in [false, true].into_iter().enumerate() {
            let (time, peak) = run(bench, reads, has_stuck_client)?;
            times[index].push(time);
            peaks[index] = peaks[index].max(peak);
        }
    }
    let [free, stuck] = times.map(median_ms);
    report.figure(&format!("{SESSIONS} turns of {reads} reads at once, for {CLIENTS} clients"), free, "ms");
    report.figure("… the service's peak memory", peaks[0], "MiB");
    report.at_most("The same, with one more client that never reads", stuck, "ms", TOLERANCE * free);
    report.figure("… the service's peak memory", peaks[1], "MiB");
    Ok(())
}

/// The time until every client has all its events, and the service's memory in MiB.
fn run(bench: &Bench, reads: usize, has_stuck_client: bool) -> Result<(Duration, f64)> {
    let (agent, home, gate) = (Sidekeep(&bench.binary), Home::new(bench)?, Gate::new());
    for file in 0..reads {
        let text = format!("let answer = question_{file}.ask();\n").repeat(FILE_LINES);
        fs::write(home.scratch.workspace.join(format!("{file}.rs")), text)?;
    }
    let model = reading_model(reads, gate.clone());
    agent.configure(&home.scratch, &model.base_url())?;
    let mut clients = (0..CLIENTS).map(|_| home.rpc()).collect::<Result<Vec<_>>>()?;
    let mut stuck = has_stuck_client.then(|| home.rpc()).transpose()?;
    let mut sessions = vec![Vec::new(); CLIENTS];
    for owner in (0..CLIENTS).cycle().take(SESSIONS) {
        let session = agent.create(&mut clients[owner], &home.scratch.workspace)?;
        if let Some(stuck) = &mut stuck {
            stuck.call("attach", json!({ "sessionId": session }))?;
        }
        sessions[owner].push(session);
    }
    for (client, own) in clients.iter_mut().zip(&sessions) {
        own.iter().try_for_each(|session| prompt(client, session))?;
    }
    // Every turn is open before any goes on.
    model.request(SESSIONS);

    let start = Instant::now();
    gate.open();
    thread::scope(|scope| -> Result<()> {
        let readers = clients.iter_mut().zip(&sessions).map(|(client, own)| {
            scope.spawn(move || follow(client, own.len(), reads).map_err(|error| error.to_string()))
        });
        for reader in readers.collect::<Vec<_>>() {
            reader.join().map_err(|_| "a client's thread failed")??;
        }
        Ok(())
    })?;
    let time = start.elapsed();
    let peak = processes::peak(home.service()?.ok_or("no service runs")?)?;
    if let Some(stuck) = &mut stuck {
        // It was not cut off, and has lost nothing.
        follow(stuck, SESSIONS, reads)?;
    }
    Ok((time, peak))
}

/// In each conversation it reads the files in order, and then answers.
fn reading_model(reads: usize, gate: Gate) -> ScriptedModel {
    let model = ScriptedModel::start();
    model.respond_with(move |request| {
        let done = request.body_text().matches(r#""tool_call_id""#).count();
        let reply = if done == 0 { Reply::gate(&gate) } else { Reply::empty() };
        if done < reads {
            reply.and_call("read", json!({ "path": format!("{done}.rs") }))
        } else {
            reply.and_text("Done.")
        }
    });
    model
}

fn follow(client: &mut Front, turns: usize, reads: usize) -> Result<()> {
    let (mut ended, mut results) = (0, 0);
    client.read_until(|message| {
        ended += usize::from(ends_turn(&message)?);
        results += usize::from(message["params"]["event_type"] == "ToolResult");
        Ok((ended == turns).then_some(()))
    })?;
    if results != turns * reads {
        return Err(format!("a client got {results} results, and not {}", turns * reads).into());
    }
    Ok(())
}
