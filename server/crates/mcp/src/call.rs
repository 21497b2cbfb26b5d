//! One call of a tool, sent at most once, or one request for a prompt.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use rmcp::model::{CallToolResult, ErrorCode};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value, json};
use sidekeep_domain::ToolOutcome;
use sidekeep_protocol::facts::ToolStatus;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::client::roots;
use crate::http::Undelivered;
use crate::interview::{Interview, Person};
use crate::prompts::command_prefix;
use crate::requests::{Request, Response};
use crate::server::Phase;
use crate::{Server, Surroundings, limits, results};

/// A call waits this long to learn why a server has gone.
const FAILURE_REASON_WAIT: Duration = Duration::from_secs(2);

const CHECK_FIRST: &str = "The call may have taken effect, so check before you repeat it";

/// Why a request gave no content.
enum RequestError {
    /// The server refused it, or never got it.
    Refused(String),
    /// The server may have acted on it.
    Unknown(String),
}

impl Server {
    /// The outcome of a call that an earlier service sent, if one did.
    pub fn cut_off(spool: &Path) -> Option<ToolOutcome> {
        spool.exists().then(|| unknown("Sidekeep was restarted while the MCP server was at work"))
    }

    /// Creates the folder `spool` before it sends anything, for `cut_off` to find.
    pub async fn call(
        &self,
        tool: &str,
        arguments: &Value,
        surroundings: &Surroundings,
        person: &dyn Person,
        spool: &Path,
        stop: &CancellationToken,
    ) -> ToolOutcome {
        let peer = match stop.run_until_cancelled(self.peer(surroundings)).await {
            Some(Ok(peer)) => peer,
            Some(Err(failure)) => {
                return ToolOutcome::error(format!("the call was not sent, since {}", self.named(&failure)));
            }
            None => return ToolOutcome::not_ok(ToolStatus::NotStarted, "the turn was interrupted"),
        };
        let spool = spool.to_owned();
        let claimed = tokio::task::spawn_blocking(move || claim(&spool)).await;
        if let Err(error) = claimed.map_err(io::Error::from).flatten() {
            return ToolOutcome::error(format!(
                "the call was not sent, since it cannot be recorded: {error}"
            ));
        }
        let mut interview = Interview::new(&self.settings.name, Some(person), &self.masker);
        let exchange = self.exchange(&peer, Request::for_tool(tool, arguments), &mut interview);
        let mut outcome = match stop.run_until_cancelled(exchange).await {
            Some(Ok(result)) => {
                // Scaling a picture takes long enough to hold up other sessions.
                let masker = self.masker.clone();
                let reading = tokio::task::spawn_blocking(move || results::outcome(result, &masker));
                reading.await.unwrap_or_else(|error| ToolOutcome::error(error.to_string()))
            }
            Some(Err(RequestError::Refused(why))) => ToolOutcome::error(why),
            Some(Err(RequestError::Unknown(why))) => unknown(&why),
            None => {
                let message = format!("the MCP server was told to cancel the call. {CHECK_FIRST}");
                return ToolOutcome::not_ok(ToolStatus::Interrupted, message);
            }
        };
        for note in interview.notes() {
            let separator = if outcome.output.is_empty() { "" } else { "\n" };
            outcome.output += &format!("{separator}[{note}]");
        }
        outcome
    }

    /// Whether a command's name could be that of one of its prompts.
    pub fn may_have_prompt(&self, command: &str) -> bool {
        command.starts_with(&command_prefix(&self.settings.name))
    }

    /// Gives the text of the prompt that has this command. The error is a whole sentence, for a person.
    pub async fn prompt(
        &self,
        command: &str,
        line: &str,
        surroundings: &Surroundings,
    ) -> Result<String, String> {
        let fetch = async {
            let peer = self.peer(surroundings).await.map_err(|failure| self.named(&failure))?;
            let listing = self.listing().unwrap_or_default();
            let prompt = listing.prompts.iter().find(|prompt| prompt.command == command);
            let prompt = prompt.ok_or_else(|| {
                self.named(&format!("has no prompt /{command}; /help lists those that it has"))
            })?;
            let request = Request::for_prompt(&prompt.name, prompt.arguments_from(line)?.into());
            let mut interview = Interview::new(&self.settings.name, None, &self.masker);
            let result = match self.exchange(&peer, request, &mut interview).await {
                Ok(result) => result,
                Err(RequestError::Refused(why) | RequestError::Unknown(why)) => {
                    return Err(format!("/{command} failed: {why}"));
                }
            };
            let masker = self.masker.clone();
            let reading = tokio::task::spawn_blocking(move || results::prompt_text(result, &masker));
            reading.await.map_err(|error| error.to_string())
        };
        let late = |_| Err(self.named(&format!("gave no prompt within {} s", limits::PROMPT.as_secs())));
        timeout(limits::PROMPT, fetch).await.unwrap_or_else(late)
    }

    /// The error is a phrase to print after the server's name.
    pub(crate) async fn peer(&self, surroundings: &Surroundings) -> Result<Peer<RoleClient>, String> {
        if matches!(&self.state.borrow().phase, Phase::Ready(peer) if peer.is_transport_closed()) {
            self.failure_reason().await;
        }
        self.follow_inputs(&surroundings.vault);
        self.wake(surroundings);
        self.settled().await;
        let state = self.state.borrow();
        match (&state.phase, &state.failure) {
            (Phase::Ready(peer), _) => Ok(peer.clone()),
            (_, Some(failure)) => Err(failure.reason.clone()),
            (_, None) => Err("has lost its connection".to_owned()),
        }
    }

    /// In the protocol's latest version a server asks by refusing a request, and wants it again with the answers.
    async fn exchange(
        &self,
        peer: &Peer<RoleClient>,
        mut request: Request,
        interview: &mut Interview<'_>,
    ) -> Result<CallToolResult, RequestError> {
        for _ in 0..limits::ROUNDS {
            let needs = match self.answer_questions_during(request.send(peer), interview).await {
                Some(Ok(Response::Content(result))) => return Ok(result),
                Some(Ok(Response::NeedsInput(needs))) => json!(needs),
                Some(Err(error)) => return Err(self.request_error(error).await),
                None => {
                    let patience = humantime::format_duration(self.settings.timeout);
                    return Err(RequestError::Unknown(
                        self.named(&format!("gave no answer within its timeout of {patience}")),
                    ));
                }
            };
            let mut answers = Map::new();
            for (key, asked) in needs["inputRequests"].as_object().into_iter().flatten() {
                let answer = match asked["method"].as_str() {
                    Some("elicitation/create") => interview.conduct(&asked["params"]).await,
                    Some("roots/list") => json!(roots(&self.root)),
                    _ => {
                        return Err(RequestError::Unknown(
                            self.named("asked to use the model, which Sidekeep does not allow"),
                        ));
                    }
                };
                answers.insert(key.clone(), answer);
            }
            request.params["inputResponses"] = answers.into();
            if let Some(params) = request.params.as_object_mut() {
                params.remove("requestState");
                params.extend(
                    needs.get("requestState").map(|state| ("requestState".to_owned(), state.clone())),
                );
            }
        }
        Err(RequestError::Unknown(
            self.named(&format!("asked for input {} times, and gave no result", limits::ROUNDS)),
        ))
    }

    /// Answers the server's questions until the request has its answer, or gives `None` at the timeout. The time
    /// that a person takes does not count.
    async fn answer_questions_during<T>(
        &self,
        request: impl Future<Output = T>,
        interview: &mut Interview<'_>,
    ) -> Option<T> {
        let mut questions = self.calls.join(interview);
        let (mut request, mut time_left) = (pin!(request), self.settings.timeout);
        loop {
            let began = Instant::now();
            let (question, reply) = tokio::select! {
                answer = &mut request => return Some(answer),
                () = sleep(time_left) => return None,
                Some(asked) = questions.recv() => asked,
            };
            time_left = time_left.saturating_sub(began.elapsed());
            tokio::select! {
                answer = &mut request => return Some(answer),
                answer = interview.conduct(&question) => drop(reply.send(answer)),
            }
        }
    }

    async fn request_error(&self, error: ServiceError) -> RequestError {
        let undelivered = match &error {
            ServiceError::TransportSend(error) => {
                Undelivered::of(error, &self.settings.name, self.settings.endpoint())
            }
            _ => None,
        };
        if let Some(Undelivered { failure, may_have_arrived }) = undelivered {
            if !failure.awaits_login {
                self.disconnect();
            }
            let why = self.named(&self.masker.cut_and_redact(failure.reason, limits::ERROR_TEXT));
            return if may_have_arrived {
                RequestError::Unknown(why)
            } else {
                RequestError::Refused(format!("nothing was done, since {why}"))
            };
        }
        let is_remote = self.settings.endpoint().is_some();
        match error {
            // This is also how rmcp tells of a session that was lost in the middle of a call.
            ServiceError::McpError(error) if is_remote && error.code == ErrorCode::INTERNAL_ERROR => {
                RequestError::Unknown(self.masker.cut_and_redact(error.message.into(), limits::RESULT))
            }
            ServiceError::TransportClosed if is_remote => {
                self.disconnect();
                RequestError::Unknown(self.named("closed the connection before it had answered"))
            }
            ServiceError::McpError(error) => {
                RequestError::Refused(self.masker.cut_and_redact(error.message.into(), limits::RESULT))
            }
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => {
                RequestError::Unknown(self.named(&self.failure_reason().await))
            }
            _ => RequestError::Unknown(self.named("sent an answer that Sidekeep cannot use")),
        }
    }

    async fn failure_reason(&self) -> String {
        let mut state = self.state.subscribe();
        let failed = timeout(FAILURE_REASON_WAIT, state.wait_for(|state| state.failure.is_some())).await;
        let failure = failed.ok().and_then(|state| state.ok()?.failure.clone());
        failure.map_or_else(|| "ended".to_owned(), |failure| failure.reason)
    }
}

fn unknown(why: &str) -> ToolOutcome {
    ToolOutcome::not_ok(ToolStatus::Unknown, format!("{why}. {CHECK_FIRST}"))
}

fn claim(spool: &Path) -> io::Result<()> {
    fs::create_dir_all(spool)?;
    File::open(spool.parent().unwrap_or(spool))?.sync_all()
}
