//! Answers `commands` and `runCommand` here in the front.
//!
//! A command is a series of ordinary requests. So one that only reads starts no service, and each of its
//! changes is sent again after a crash under the same `requestId`, like any other.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Map, Value};
use sidekeep_commands::{Caller, Run, Step};
use sidekeep_protocol::methods::{self, CommandList, Commands, Method, Trust};
use sidekeep_protocol::{Refusal, Timestamp, rpc};

use super::{Arrival, Client};

/// A command that has no result yet.
pub struct Running {
    /// The ticket that its result will come under.
    ticket: u64,
    run: Run,
    method: &'static str,
    progress: Progress,
}

/// How far the command's current request has come.
enum Progress {
    Unsent(Map<String, Value>),
    Sent { ticket: u64 },
}

impl Client {
    /// Returns when the command is done, or waits for a model or a provider. Later requests thus take effect
    /// after it, and none is held up for long.
    pub(super) async fn start_command(&mut self, params: Map<String, Value>) -> Result<u64, Refusal> {
        let request_id = rpc::request_id(&params)?;
        let now = Timestamp(0).plus(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        let (run, step) = Run::start(rpc::parse_params(params)?, request_id, now);
        self.await_earlier_answers().await;
        let ticket = self.pending.ticket();
        self.take_step(ticket, run, step);
        let is_quick = |command: &Running| {
            command.ticket == ticket
                && (methods::is_answered_in_order(command.method)
                    || matches!(command.progress, Progress::Unsent(_)))
        };
        while self.commands.iter().any(is_quick) {
            self.step().await;
        }
        Ok(ticket)
    }

    /// Gives an answer that the front has made itself.
    pub(super) async fn answer_in_order(&mut self, answer: rpc::Answer) -> Result<u64, Refusal> {
        self.await_earlier_answers().await;
        let ticket = self.pending.ticket();
        self.arrivals.push_back(Arrival::Answer { ticket, answer });
        Ok(ticket)
    }

    /// Whether the answer with this ticket is among what `next` has ready.
    pub fn has_answer(&self, wanted: u64) -> bool {
        self.arrivals
            .iter()
            .any(|arrival| matches!(arrival, Arrival::Answer { ticket, .. } if *ticket == wanted))
    }

    /// Gives an answer to the command that waits for it, or else to the front.
    pub(super) fn deliver(&mut self, ticket: u64, answer: rpc::Answer) {
        let awaits =
            |command: &Running| matches!(command.progress, Progress::Sent { ticket: sent } if sent == ticket);
        match self.commands.iter().position(awaits) {
            Some(place) => self.resume_command(place, answer),
            None => self.arrivals.push_back(Arrival::Answer { ticket, answer }),
        }
    }

    /// Returns whether a command had a request to send. Dropping the future leaves that request unsent.
    pub(super) async fn send_for_command(&mut self) -> bool {
        let unsent = self.commands.iter().find_map(|command| match &command.progress {
            Progress::Unsent(params) => Some((command.ticket, command.method, params.clone())),
            Progress::Sent { .. } => None,
        });
        let Some((owner, method, params)) = unsent else { return false };
        let sent = self.send(method, params).await;
        // Connecting may have ended other commands, and so moved this one.
        match (self.commands.iter().position(|command| command.ticket == owner), sent) {
            (Some(place), Ok(ticket)) => self.commands[place].progress = Progress::Sent { ticket },
            (Some(place), Err(refusal)) => self.resume_command(place, Err(refusal)),
            (None, _) => {}
        }
        true
    }

    fn resume_command(&mut self, place: usize, answer: rpc::Answer) {
        let Running { ticket, mut run, .. } = self.commands.remove(place);
        let step = run.resume(answer);
        self.take_step(ticket, run, step);
    }

    fn take_step(&mut self, ticket: u64, mut run: Run, step: Step) {
        match step {
            Step::Request { method: Commands::NAME, params } => {
                let step = run.resume(self.list_commands(params));
                self.take_step(ticket, run, step);
            }
            Step::Request { method: Trust::NAME, params } => {
                let step = run.resume(super::trust::answer(&self.target, params));
                self.take_step(ticket, run, step);
            }
            Step::Request { method, params } => {
                self.commands.push(Running { ticket, run, method, progress: Progress::Unsent(params) });
            }
            Step::Done(result) => {
                self.arrivals
                    .push_back(Arrival::Answer { ticket, answer: result.map(|done| rpc::to_raw(&done)) });
            }
        }
    }

    /// An answer that needs no service would otherwise overtake the earlier ones.
    pub(super) async fn await_earlier_answers(&mut self) {
        while self.pending.awaits_ordered_answer() {
            self.step().await;
        }
    }

    pub(super) fn list_commands(&self, params: Map<String, Value>) -> rpc::Answer {
        let Commands { front } = rpc::parse_params(params)?;
        let (user_file, root) = (&self.target.folders.config_file, &self.target.workspace);
        let mut own = sidekeep_config::slash_commands(
            user_file,
            super::target::home().as_deref(),
            root,
            sidekeep_commands::is_built_in,
        );
        own.commands.extend(super::mcp_prompts::commands(&self.target));
        Ok(rpc::to_raw(&CommandList { built_in: sidekeep_commands::built_in(front), ..own }))
    }
}

impl Caller for Client {
    async fn call<M: Method>(&mut self, params: &M) -> Result<M::Result, Refusal> {
        Client::call(self, params).await
    }
}
