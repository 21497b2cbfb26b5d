//! Puts a server's questions to a person, one field of its form at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use sidekeep_protocol::facts::{Inquiry, QuestionAnswered, QuestionOutcome};
use sidekeep_protocol::transcript::Tone;
use sidekeep_protocol::{QuestionOption, SessionId};
use tokio::sync::{mpsc, oneshot};

use crate::form::{Field, shown};
use crate::limits;
use crate::masking::Masker;

/// A field offers at most this many choices as options. One digit picks an option, and up to two options are added.
const CHOICES: usize = 7;
const LABEL: usize = 200;
/// At most this many questions may wait for one call.
const WAITING: usize = 4;

const STRAY_QUESTION: &str = "The server asked a question while other sessions were calling it too. It did not say for \
    which call, so the question was cancelled. If that stopped this call, make it again.";

/// Whoever a call was made for.
pub trait Person: Sync {
    fn session(&self) -> &SessionId;

    fn ask(&self, inquiry: Inquiry) -> BoxFuture<'_, QuestionAnswered>;
}

/// A server's request for input, and where its answer goes.
pub type Asked = (Value, oneshot::Sender<Value>);

/// The calls that a server is working on.
#[derive(Default)]
pub struct OpenCalls(Mutex<Vec<OpenCall>>);

struct OpenCall {
    /// The call is over once the receiver is gone.
    questions: mpsc::Sender<Asked>,
    /// A request for a prompt has no session.
    session: Option<SessionId>,
    met_a_stray_question: Arc<AtomicBool>,
}

impl OpenCalls {
    pub fn join(&self, interview: &Interview) -> mpsc::Receiver<Asked> {
        let (questions, receiver) = mpsc::channel(WAITING);
        let session = interview.person.map(|person| person.session().clone());
        let mut calls = self.0.lock();
        calls.retain(|call| !call.questions.is_closed());
        calls.push(OpenCall {
            questions,
            session,
            met_a_stray_question: interview.met_a_stray_question.clone(),
        });
        receiver
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().iter().all(|call| call.questions.is_closed())
    }

    /// Gives `None` if the question has no call, or that ends first.
    pub async fn ask(&self, request: Value) -> Option<Value> {
        let (sender, answer) = oneshot::channel();
        self.addressee()?.try_send((request, sender)).ok()?;
        answer.await.ok()
    }

    /// A question does not say which call it is for, so it is put only while all the calls are one session's. An answer
    /// from the wrong session could approve what its person never saw begin.
    fn addressee(&self) -> Option<mpsc::Sender<Asked>> {
        let mut calls = self.0.lock();
        calls.retain(|call| !call.questions.is_closed());
        let newest = calls.last()?;
        if calls.iter().all(|call| call.session == newest.session) {
            return Some(newest.questions.clone());
        }
        calls.iter().for_each(|call| call.met_a_stray_question.store(true, Ordering::SeqCst));
        None
    }
}

/// The questions of one call.
pub struct Interview<'a> {
    server: &'a str,
    person: Option<&'a dyn Person>,
    masker: &'a Masker,
    questions: usize,
    /// The last message to which no answer came.
    unanswered: Option<String>,
    met_a_stray_question: Arc<AtomicBool>,
}

enum Stop {
    Declined,
    Unanswered,
}

enum Answer {
    Chose(Option<Value>),
    Wrote(String),
}

/// Each has its label, and the value that choosing it gives.
type Options = Vec<(String, Option<Value>)>;

impl<'a> Interview<'a> {
    pub fn new(server: &'a str, person: Option<&'a dyn Person>, masker: &'a Masker) -> Self {
        Self { server, person, masker, questions: 0, unanswered: None, met_a_stray_question: Arc::default() }
    }

    /// What the model should know of the questions that got no answer.
    pub fn notes(self) -> impl Iterator<Item = String> + use<> {
        let unanswered = self
            .unanswered
            .map(|asked| format!("The server asked the user this, and got no answer: {asked}"));
        let stray = self.met_a_stray_question.load(Ordering::SeqCst).then(|| STRAY_QUESTION.to_owned());
        unanswered.into_iter().chain(stray)
    }

    /// Takes the parameters of `elicitation/create`, and gives its result.
    pub async fn conduct(&mut self, request: &Value) -> Value {
        let message = request["message"].as_str().unwrap_or_default();
        // The call may end while its question is open.
        let earlier =
            self.unanswered.replace(self.masker.cut_and_redact(message.to_owned(), limits::QUESTION));
        let answer = match request["url"].as_str() {
            Some(url) => {
                let detail = format!("Open this address in a browser, if you trust it:\n{url}");
                let options = vec![("I have done that".to_owned(), None)];
                self.ask(message, &detail, options, false).await.map(|_| json!({"action": "accept"}))
            }
            None => {
                let content = self.fill(message, &Field::all_in(&request["requestedSchema"])).await;
                content.map(|content| json!({"action": "accept", "content": content}))
            }
        };
        let answer = match answer {
            Ok(answer) => answer,
            Err(Stop::Declined) => json!({"action": "decline"}),
            Err(Stop::Unanswered) => return json!({"action": "cancel"}),
        };
        self.unanswered = earlier;
        answer
    }

    async fn fill(&mut self, message: &str, fields: &[Field<'_>]) -> Result<Map<String, Value>, Stop> {
        if fields.len() > limits::FIELDS {
            return Err(Stop::Unanswered);
        }
        let takes_defaults = fields.len() != 1 && self.offer_defaults(message, fields).await?;
        let mut content = Map::new();
        for field in fields {
            let value =
                if takes_defaults { field.default().cloned() } else { self.ask_for(message, field).await? };
            content.extend(value.map(|value| (field.name.to_owned(), value)));
        }
        Ok(content)
    }

    /// Shows the whole form first, and says whether the person takes it as it is.
    async fn offer_defaults(&mut self, message: &str, fields: &[Field<'_>]) -> Result<bool, Stop> {
        let line = |field: &Field| match field.default() {
            Some(default) => format!("{}: {}", field.label(), shown(default)),
            None => format!("{}: ({})", field.label(), if field.is_required { "required" } else { "empty" }),
        };
        let detail = fields.iter().map(line).collect::<Vec<_>>().join("\n");
        let is_complete = fields.iter().all(|field| !field.is_required || field.default().is_some());
        let mut options = Options::new();
        options.extend((!fields.is_empty()).then(|| ("Fill in the fields".to_owned(), None)));
        options.extend(is_complete.then(|| ("Accept".to_owned(), Some(Value::Null))));
        Ok(matches!(self.ask(message, &detail, options, false).await?, Answer::Chose(Some(_))))
    }

    /// Gives `None` for a field that is left empty.
    async fn ask_for(&mut self, message: &str, field: &Field<'_>) -> Result<Option<Value>, Stop> {
        let choices = field.choices();
        let has_buttons = (1..=CHOICES).contains(&choices.len()) && !field.takes_several();
        let mut about = vec![match field.schema["description"].as_str() {
            Some(description) => format!("{}: {description}", field.label()),
            None => field.label().to_owned(),
        }];
        let mut options = Options::new();
        if has_buttons {
            options.extend(choices.into_iter().map(|(label, value)| (label, Some(value))));
        } else if !choices.is_empty() {
            let how =
                if field.takes_several() { "any of these, with commas between" } else { "one of these" };
            let labels: Vec<_> = choices.into_iter().map(|(label, _)| label).collect();
            about.push(format!("Write {how}: {}", labels.join(", ")));
        }
        match field.default() {
            Some(default) => {
                options.push((format!("The default, {}", shown(default)), Some(default.clone())))
            }
            None if !field.is_required => options.push(("Leave it empty".to_owned(), None)),
            None => {}
        }
        let about = about.join("\n");
        let mut detail = about.clone();
        loop {
            match self.ask(message, &detail, options.clone(), !has_buttons).await? {
                Answer::Chose(value) => return Ok(value),
                Answer::Wrote(text) => match field.read(&text) {
                    Ok(value) => return Ok(Some(value)),
                    Err(problem) => detail = format!("{about}\n{problem}"),
                },
            }
        }
    }

    /// The last option always declines. A question expires, so that it cannot hold a turn that was left alone.
    async fn ask(
        &mut self,
        message: &str,
        detail: &str,
        options: Options,
        takes_text: bool,
    ) -> Result<Answer, Stop> {
        self.questions += 1;
        let person = self.person.filter(|_| self.questions <= limits::QUESTIONS).ok_or(Stop::Unanswered)?;
        let (first, rest) = message.trim().split_once('\n').unwrap_or((message.trim(), ""));
        let one_line = |text: &str, bytes| {
            self.masker
                .cut_and_redact(text.to_owned(), bytes)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let option = |(label, number): (&str, usize)| QuestionOption {
            id: number.to_string(),
            label: one_line(label, LABEL),
            description: None,
            tone: if number > options.len() { Tone::Warning } else { Tone::Plain },
        };
        let parts =
            [rest, detail].map(|part| self.masker.cut_and_redact(part.trim().to_owned(), limits::QUESTION));
        let inquiry = Inquiry {
            key: format!("mcp-{}", self.questions),
            title: format!("The MCP server {} asks: {}", self.server, one_line(first, limits::QUESTION)),
            detail: Some(parts.join("\n\n").trim().to_owned()).filter(|detail| !detail.is_empty()),
            options: options
                .iter()
                .map(|(label, _)| label.as_str())
                .chain(["Decline"])
                .zip(1..)
                .map(option)
                .collect(),
            takes_text,
            is_optional: true,
        };
        let answered = person.ask(inquiry).await;
        let chosen = answered.option.and_then(|id| id.parse::<usize>().ok()?.checked_sub(1));
        match (answered.outcome, chosen, answered.text) {
            (QuestionOutcome::Answered, Some(index), _) => {
                options.into_iter().nth(index).map(|(_, value)| Answer::Chose(value)).ok_or(Stop::Declined)
            }
            (QuestionOutcome::Answered, None, Some(text)) => Ok(Answer::Wrote(text)),
            _ => Err(Stop::Unanswered),
        }
    }
}
