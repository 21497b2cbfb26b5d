//! A provider that fails in the ways that real ones do. Its errors go through the real reading of errors.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};
use sidekeep_domain::{FailureKind, Model, ModelFailure, ProposedCall, Reply};
use sidekeep_models::{Request, read_error};
use sidekeep_protocol::facts::Finish;
use sidekeep_protocol::{SessionId, Timestamp};

use crate::simulation::model::brief;

pub const ANSWER: &str = "All is done.";
/// This is in each refusal that only a person can mend.
pub const EXPLANATION: &str = "see your account";

/// The bytes of text that a provider with a small window takes.
const SMALL_WINDOW: usize = 7000;
/// All of a seed's outages together are shorter than `turn.max_wait`.
const MOST_OUTAGES: usize = 3;
const OUTAGE_SECONDS: [u64; 6] = [3, 10, 60, 600, 3600, 3 * 3600];

/// An error's name, its status, its headers and its words. With the status 200 it comes inside a stream.
type Error = (&'static str, u16, &'static [(&'static str, &'static str)], &'static str);

const NO_CONNECTION: &str = "connection refused";

const OUTAGES: [Error; 8] = [
    (NO_CONNECTION, 503, &[], ""),
    ("page of a gateway", 502, &[], "<html>Bad gateway</html>"),
    ("overload", 529, &[], "Overloaded"),
    ("unexplained error", 500, &[], "Oops"),
    ("rate limit", 429, &[], "Slow down"),
    ("wait of an hour", 429, &[("retry-after", "3600")], "Slow down"),
    ("wait inside a stream", 200, &[], "Rate limit reached. Please try again in 45s."),
    ("error inside a stream", 200, &[], "Oops"),
];

const BARS: [Error; 4] = [
    ("no credit", 400, &[], "Your credit balance is too low; see your account"),
    ("wrong key", 401, &[], "No; see your account"),
    ("policy", 200, &[], "This breaks our usage policy; see your account"),
    ("order not to retry", 503, &[("x-should-retry", "false")], "No; see your account"),
];

const NO_ROOM: &str = "no room for a reply";

/// Says of a request's body whether the provider refuses it.
type Test = fn(&Value) -> bool;

const DISLIKES: [(Test, Error); 11] = [
    (is_long, ("n_keep", 400, &[], "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)")),
    (is_long, ("too large for the rate", 429, &[], "Request too large. The tokens must be reduced")),
    (is_long, ("window exceeded", 200, &[], "model_context_window_exceeded")),
    (is_long, (NO_ROOM, 200, &[], "")),
    (is_long, ("size in new words", 400, &[], "Das geht nicht")),
    (is_long, ("size as a server's error", 500, &[], "Oops")),
    (has_a_picture, ("picture", 400, &[("x-should-retry", "false")], "image exceeds 5 MB maximum")),
    (has_a_picture, ("picture as a server's error", 500, &[], "Oops")),
    (has_roles_out_of_turn, ("order of roles", 400, &[], "Das geht nicht")),
    (has_roles_out_of_turn, ("order of roles as a server's error", 500, &[], "Oops")),
    (|body| body.get("stream_options").is_some(), ("optional field", 422, &[], "Das geht nicht")),
];

const FLAWS: [(&str, &str); 2] =
    [("empty reply", ""), ("call as text", r#"<tool_call>{"name": "read"}</tool_call>"#)];

pub fn names() -> impl Iterator<Item = &'static str> {
    let errors = OUTAGES.into_iter().chain(BARS).chain(DISLIKES.map(|(_, error)| error));
    errors.map(|(name, ..)| name).chain(FLAWS.map(|(name, _)| name))
}

/// A linear congruential generator.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

pub struct Provider {
    dice: Dice,
    /// It refuses some requests for as long as it exists.
    dislike: Option<(Test, Error)>,
    /// After this many more replies, it refuses all requests until a person acts.
    bar: Option<(usize, Error)>,
    outage: Option<(Timestamp, Error)>,
    outages: usize,
    /// The usable replies that each session has had.
    steps: BTreeMap<SessionId, usize>,
    /// The sessions whose last reply was not usable.
    flawed: BTreeSet<SessionId>,
    pub thrown: BTreeSet<&'static str>,
}

impl Provider {
    pub fn new(seed: u64) -> Self {
        let mut dice = Dice(seed);
        let dislike = DISLIKES.get(seed as usize % (DISLIKES.len() + 3)).copied();
        let bar = BARS.get(seed as usize % (BARS.len() * 3 + 1)).map(|bar| (dice.below(12), *bar));
        let (steps, flawed, thrown) = Default::default();
        Self { dice, dislike, bar, outage: None, outages: 0, steps, flawed, thrown }
    }

    pub fn has_barred_us(&self) -> bool {
        self.bar.is_some_and(|(_, (name, ..))| self.thrown.contains(name))
    }

    pub fn has_disliked_a_request(&self) -> bool {
        self.dislike.is_some_and(|(_, (name, ..))| self.thrown.contains(name))
    }

    pub fn lift_the_bar(&mut self) {
        self.bar = None;
    }

    /// What any request would meet now.
    pub fn trouble(&mut self, model: &Model, now: Timestamp) -> Option<Box<ModelFailure>> {
        self.outage.take_if(|(end, _)| *end <= now);
        if self.outage.is_none() && self.outages < MOST_OUTAGES && self.dice.below(8) == 0 {
            let length = Duration::from_secs(OUTAGE_SECONDS[self.dice.below(OUTAGE_SECONDS.len())]);
            self.outage = Some((now.plus(length), OUTAGES[self.dice.below(OUTAGES.len())]));
            self.outages += 1;
        }
        let bar = self.bar.filter(|(replies, _)| *replies == 0).map(|(_, error)| error);
        let error = self.outage.map(|(_, error)| error).or(bar)?;
        Some(self.throw(model, error))
    }

    pub fn reply(
        &mut self,
        id: &SessionId,
        is_root: bool,
        model: &Model,
        request: &Request,
        now: Timestamp,
    ) -> Result<Reply, Box<ModelFailure>> {
        if let Some(failure) = self.trouble(model, now) {
            return Err(failure);
        }
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        if let Some((_, error)) = self.dislike.filter(|(dislikes, _)| dislikes(&body)) {
            let failure = self.throw(model, error);
            return if error.0 == NO_ROOM {
                Ok(Reply { finish: Finish::Length, ..text("") })
            } else {
                Err(failure)
            };
        }
        // The reply to an abridged request is thrown away, so it must not use up a step.
        if messages(&body)
            .iter()
            .any(|message| message["content"].as_str().is_some_and(|text| text.len() == 200))
        {
            return Ok(text("Nobody may read this."));
        }
        self.bar.iter_mut().for_each(|(replies, _)| *replies -= 1);
        if !self.flawed.remove(id) && self.dice.below(5) == 0 {
            let (name, words) = FLAWS[self.dice.below(FLAWS.len())];
            self.flawed.insert(id.clone());
            self.thrown.insert(name);
            return Ok(text(words));
        }
        let step = self.steps.entry(id.clone()).or_default();
        *step += 1;
        Ok(match (*step, is_root) {
            (2, true) => {
                calls("subsession_spawn", [0, 3].map(|choice| json!({"brief": brief(choice, true)})))
            }
            (..=6, _) => calls("read", [json!({"path": format!("file {step}")})]),
            (_, true) => text(ANSWER),
            (_, false) => {
                calls("subsession_report", [json!({"kind": "final", "outcome": "done", "summary": "Done."})])
            }
        })
    }

    fn throw(&mut self, model: &Model, (name, status, headers, words): Error) -> Box<ModelFailure> {
        self.thrown.insert(name);
        let body = if words.starts_with('<') {
            words.to_owned()
        } else {
            json!({"error": {"message": words}}).to_string()
        };
        let mut failure = read_error(&model.endpoint, status, headers, &body);
        if name == NO_CONNECTION {
            failure.kind = FailureKind::Unreachable;
        }
        failure.bytes_written = if status == 200 { 4 } else { 0 };
        Box::new(failure)
    }
}

fn text(text: &str) -> Reply {
    Reply {
        text: text.to_owned(),
        calls: Vec::new(),
        finish: Finish::Stop,
        usage: None,
        opaque: Default::default(),
    }
}

fn calls(name: &str, arguments: impl IntoIterator<Item = Value>) -> Reply {
    let call = |arguments: Value| ProposedCall {
        name: name.to_owned(),
        arguments: arguments.to_string(),
        ..Default::default()
    };
    Reply { calls: arguments.into_iter().map(call).collect(), ..text("") }
}

/// All but the system prompt.
fn messages(body: &Value) -> &[Value] {
    &body["messages"].as_array().unwrap()[1..]
}

fn is_long(body: &Value) -> bool {
    messages(body).iter().map(|message| message["content"].to_string().len()).sum::<usize>() > SMALL_WINDOW
}

fn has_a_picture(body: &Value) -> bool {
    messages(body).iter().any(|message| message["content"].to_string().contains("image_url"))
}

fn has_roles_out_of_turn(body: &Value) -> bool {
    messages(body).windows(2).any(|pair| pair[0]["role"] != "assistant" && pair[1]["role"] == "user")
}
