//! With nothing to do, no thread of the service or of an editor's front may wake.

use std::thread;
use std::time::Duration;

use crate::agents::sidekeep::Sidekeep;
use crate::agents::{Agent, Step};
use crate::bench::Bench;
use crate::home::Home;
use crate::mock::Mock;
use crate::report::Report;
use crate::{Result, processes};

/// Pooled threads exit after 10 s.
const SETTLING: Duration = Duration::from_secs(12);
/// This ends before the turn's recap is due.
const WATCH_SECONDS: usize = 30;

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let (agent, home) = (Sidekeep(&bench.binary), Home::new(bench)?);
    let mock = Mock::start(agent.reply(&Step::Answer));
    agent.configure(&home.scratch, &mock.base_url())?;
    let mut editor = home.lsp()?;
    let session = agent.create(&mut editor, &home.scratch.workspace)?;
    let steps = [Step::Run("echo text > file".to_owned()), Step::Read("file".to_owned()), Step::Answer];
    mock.play(steps.iter().map(|step| agent.reply(step)).collect(), || agent.turn(&mut editor, &session))?;

    let seconds = bench.scaled(WATCH_SECONDS);
    thread::sleep(SETTLING);
    let before = processes::context_switches()?;
    thread::sleep(Duration::from_secs(seconds as u64));
    let after = processes::context_switches()?;
    if !home.service()?.is_some_and(|service| before.contains_key(&service)) {
        return Err("the service did not run throughout".into());
    }
    let ended = before.keys().filter(|thread| !after.contains_key(thread)).count() as u64;
    let woken: u64 = after.iter().map(|(thread, count)| count - before.get(thread).unwrap_or(&0)).sum();
    let what =
        format!("Context switches of an idle service and front in {seconds} s ({} threads)", after.len());
    report.none(&what, woken + ended);
    Ok(())
}
