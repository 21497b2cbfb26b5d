//! What servers have said of their models. It is kept in memory only, since a local server's answer changes
//! whenever someone starts it with other options.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use sidekeep_domain::{Model, ModelFacts};

/// A person who is told of a small window may restart their server at once.
const LOCAL_LIFE: Duration = Duration::from_secs(20);
const HOSTED_LIFE: Duration = Duration::from_hours(1);

/// The key is the server's address and its name for the model.
#[derive(Default)]
pub struct ServerFacts(BTreeMap<(String, String), Answer>);

struct Answer {
    facts: ModelFacts,
    expires_at: Instant,
}

impl ServerFacts {
    pub fn must_ask_about(&self, model: &Model, now: Instant) -> bool {
        model.is_worth_asking_about() && self.0.get(&key(model)).is_none_or(|answer| answer.expires_at <= now)
    }

    /// A server that did not answer is asked again soon, and what it said before stands until then.
    pub fn keep(&mut self, model: &Model, facts: Option<ModelFacts>, now: Instant) {
        let life = if model.known.is_local || facts.is_none() { LOCAL_LIFE } else { HOSTED_LIFE };
        let before = self.0.remove(&key(model)).map(|answer| answer.facts);
        self.0.insert(
            key(model),
            Answer { facts: facts.or(before).unwrap_or_default(), expires_at: now + life },
        );
    }

    pub fn add_to(&self, mut model: Model) -> Model {
        if let Some(answer) = self.0.get(&key(&model)) {
            model.known.server = answer.facts.clone();
        }
        model
    }
}

fn key(model: &Model) -> (String, String) {
    (model.endpoint.provider.base_url.clone(), model.name.clone())
}
