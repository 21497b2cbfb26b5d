//! Commands that run on after their call has its result.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use sidekeep_domain::{Shell, ToolOutcome};
use sidekeep_files::text::add_note;
use sidekeep_host::os::processes;
use tokio_util::sync::CancellationToken;

use super::hosts::HostNews;
use super::output::Output;
use super::spool::{Entry, Spool};
use super::waiting::is_waiting;
use super::{Scratch, Surroundings, report, run, wait};
use crate::limits;

pub struct BackgroundCommand {
    pub(super) id: String,
    pub(super) spool: Spool,
}

impl BackgroundCommand {
    /// Starts it, unless it was started before. It gives its result at once if it ends at once.
    pub async fn start(
        &self,
        call: &Shell,
        surroundings: &Surroundings,
        stop: &CancellationToken,
    ) -> ToolOutcome {
        let mut outcome = run(&self.spool, call, surroundings, stop).await.unwrap_or_else(|| {
            self.so_far(&format!(
                "It runs in the background as {}. The `background` tool reads it, waits for it or stops it.",
                self.id
            ))
        });
        if let Some(sandbox) = &surroundings.sandbox {
            sandbox.explain(&call.command, &mut outcome);
            if !sandbox.network && surroundings.network.is_none() && outcome.runs_on() {
                let note = "Its network is its own: a server that others must reach needs `network: true`.";
                add_note(&mut outcome.output, note);
            }
        }
        outcome
    }

    pub fn has_started(&self) -> bool {
        self.spool.is_claimed()
    }

    /// Waits for its end, which `stop` brings about, and says how it ended.
    pub async fn watch(&self, stop: &CancellationToken) -> String {
        self.wait(stop).await.ok();
        let warnings = report::outcome(&self.spool, None).map(|outcome| outcome.warnings).unwrap_or_default();
        let warnings = warnings.iter().map(|warning| format!(". {}", warning.trim_end_matches('.')));
        std::iter::once(self.result().1).chain(warnings).collect()
    }

    /// The `background` tool. It can be repeated after a crash.
    pub async fn inspect(&self, stop: bool) -> ToolOutcome {
        if !self.is_running() && !self.spool.is_claimed() {
            return ToolOutcome::error(format!("there is no background command {:?}", self.id));
        }
        if stop {
            let now = CancellationToken::new();
            now.cancel();
            self.wait(&now).await.ok();
        } else if self.is_running() {
            // Without this, the next look merely does not wait.
            fs::write(self.spool.shown(), self.bytes_printed().to_le_bytes()).ok();
            return self.so_far("It is still running.");
        }
        let (output, ending) = self.result();
        let mut output = latest(output);
        add_note(&mut output, &format!("It is over: {ending}."));
        ToolOutcome::ok(output)
    }

    async fn wait(&self, stop: &CancellationToken) -> io::Result<()> {
        if let Some(line) = self.spool.line_to_runner()? {
            wait(&self.spool, line, limits::LONGEST_BACKGROUND, None, stop).await?;
        }
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        self.spool.has_runner()
    }

    /// Whether it waits for a person to allow a host, or the use of their keys.
    pub fn awaits_an_answer(&self) -> bool {
        !HostNews::load(&self.spool).awaited.is_empty() || is_waiting(&self.spool)
    }

    /// The folder of its spool, which no other command has.
    pub fn folder(&self) -> &Path {
        self.spool.folder()
    }

    /// The folder through which its git reaches the service, to sign and to use SSH.
    pub fn broker(&self) -> PathBuf {
        self.folder().join("broker")
    }

    pub fn bytes_printed(&self) -> u64 {
        Output::load(&self.spool.output()).total()
    }

    /// Whether a reading leaves out some of its output.
    pub fn is_shown_in_part(&self) -> bool {
        self.bytes_printed() > limits::BACKGROUND_OUTPUT as u64
    }

    /// Whether `inspect` has not been called yet, or the command has printed more since.
    pub fn has_news(&self) -> bool {
        fs::read(self.spool.shown()).ok().is_none_or(|shown| shown != self.bytes_printed().to_le_bytes())
    }

    fn so_far(&self, note: &str) -> ToolOutcome {
        let mut output = latest(Output::load(&self.spool.output()).text());
        HostNews::load(&self.spool).add_to(&mut output);
        add_note(&mut output, note);
        ToolOutcome::ok(output)
    }

    /// Its output, and how it ended.
    fn result(&self) -> (String, String) {
        let outcome = report::outcome(&self.spool, None).unwrap_or_else(|error| {
            report::unknown(&self.spool, &format!("its result cannot be read ({error})"))
        });
        (outcome.output, outcome.error.unwrap_or_else(|| "the command ended with exit status 0".to_owned()))
    }
}

/// The absolute paths of the files that background commands have open for writing. `scratches` is the folder that
/// holds each session's [`Scratch`].
pub fn held_open(scratches: &Path) -> BTreeSet<PathBuf> {
    let sessions = scratches.read_dir().into_iter().flatten().flatten();
    let spools =
        sessions.flat_map(|session| Scratch::at(session.path()).all_spools()).filter(Spool::has_runner);
    let runners =
        spools.flat_map(|spool| spool.entries().unwrap_or_default()).filter_map(|entry| match entry {
            Entry::Runner(runner) => runner.pid(),
            _ => None,
        });
    runners.filter_map(|runner| processes::files_open_for_writing(runner).ok()).flatten().collect()
}

/// A log is read again and again, so each reading is short.
fn latest(output: String) -> String {
    let Some(cut) = output.len().checked_sub(limits::BACKGROUND_OUTPUT) else { return output };
    let tail = &output[output.ceil_char_boundary(cut)..];
    let lines = tail.split_once('\n').map(|(_, lines)| lines).filter(|lines| lines.len() > tail.len() / 2);
    format!("[Earlier output is left out.]\n{}", lines.unwrap_or(tail))
}
