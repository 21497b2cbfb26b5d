//! Makes a recap and a suggestion: reads the recent turns, chooses a model and asks it.

use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sidekeep_assist::{Candidates, Latest, Recent, Skip, ask, choose_model};
use sidekeep_domain::{Endpoint, Model, Secret, digest};
use sidekeep_journal::Error;
use sidekeep_models::RequestWriter;
use sidekeep_protocol::{Digest, Record, Refusal, Sequence};
use tracing::debug;

use super::{Assignment, Workers};
use crate::executor::{AssistTask, Generated, assist_unavailable};
use crate::inbox::Message;
use crate::past::Stored;

const KEEP_A_LIST: Duration = Duration::from_hours(1);
const KEEP_A_FAILURE: Duration = Duration::from_mins(5);

/// What providers list, by a digest of their address and key.
#[derive(Clone, Default)]
pub struct Listings(Arc<Mutex<BTreeMap<Digest, Listing>>>);

struct Listing {
    names: Vec<String>,
    expires_at: Instant,
}

impl Latest for Stored<'_> {
    fn latest(&self, kinds: &[&str], through: Sequence, limit: usize) -> Result<Vec<Record>, Error> {
        self.0.latest(self.1, kinds, through, limit)
    }
}

impl Workers {
    /// It reports even if it is stopped, since the session's next run waits for that.
    pub fn assist(&self, assignment: Assignment, task: AssistTask) {
        let workers = self.clone();
        self.runtime.spawn(async move {
            let generating = workers.generate(&assignment, &task);
            let result = assignment.stop.run_until_cancelled(generating).await;
            let mut result = result.unwrap_or_else(|| Err(assist_unavailable(Skip::Overtaken)));
            if let Err(refusal) = &mut result {
                workers.secrets_of(&assignment).redact(&mut refusal.message);
            }
            workers.inbox.send(Message::Assisted(assignment.ticket, Box::new(result)));
        });
    }

    async fn generate(&self, assignment: &Assignment, task: &AssistTask) -> Result<Generated, Refusal> {
        let secrets = self.secrets_of(assignment);
        let mut recent = self.recent(assignment, task.through).await?;
        for exchange in &mut recent.exchanges {
            let said = exchange.said.iter_mut().map(|said| &mut said.text);
            said.chain([&mut exchange.answer]).for_each(|text| secrets.redact(text));
        }
        let model = self.small_model(assignment, task, &recent).await?;
        let question = ask(&recent.exchanges, task.wanted, &model).map_err(assist_unavailable)?;
        let request = RequestWriter::new(question.frame.clone()).request(slice::from_ref(&question.message));
        let reply = self.models.complete_soon(&model.endpoint, &request).await;
        let mut reply = reply.map_err(|error| assist_unavailable(error.message))?;
        secrets.redact(&mut reply.text);
        let advice = question.interpret(&reply).map_err(assist_unavailable)?;
        let usage = reply.usage.map(|usage| model.priced(usage));
        Ok(Generated { advice, asked: task.wanted, model: model.full_name(), usage })
    }

    async fn recent(&self, assignment: &Assignment, through: Sequence) -> Result<Recent, Refusal> {
        let (reader, id) = (self.reader.clone(), assignment.ticket.session.clone());
        let read = move || reader.read(|journal| sidekeep_assist::read(&Stored(journal, &id), through));
        self.runtime.spawn_blocking(read).await.map_err(assist_unavailable)??.map_err(assist_unavailable)
    }

    async fn small_model(
        &self,
        Assignment { config, environment, .. }: &Assignment,
        AssistTask { requested_model, session_model, .. }: &AssistTask,
        recent: &Recent,
    ) -> Result<Model, Refusal> {
        let answered_by = recent.answered_by.as_ref().unwrap_or(session_model);
        let provider = answered_by.split('/').next().unwrap_or_default();
        let configured = config.settings.providers.get(provider).map(|provider| provider.models.keys());
        let configured: Vec<_> = configured.into_iter().flatten().cloned().collect();
        let candidates = Candidates {
            requested: requested_model.as_deref(),
            small_model: config.settings.small_model.as_deref(),
            provider,
            configured: &configured,
            listed: &[],
            session_model,
        };
        let listed = match config.model(Some(answered_by), environment) {
            Ok(model) if candidates.needs_a_list() => self.listed(&model.endpoint).await,
            _ => Vec::new(),
        };
        let name = choose_model(&Candidates { listed: &listed, ..candidates });
        config.model(Some(&name), environment).map_err(|refusal| assist_unavailable(refusal.message))
    }

    /// Lists the provider's models, or none if it will not say.
    async fn listed(&self, endpoint: &Endpoint) -> Vec<String> {
        let key = endpoint.key.as_ref().map_or("", Secret::expose);
        let account = digest(format!("{} {} {key}", endpoint.name, endpoint.provider.base_url).as_bytes());
        self.listings.0.lock().retain(|_, listing| listing.expires_at > Instant::now());
        if let Some(listing) = self.listings.0.lock().get(&account) {
            return listing.names.clone();
        }
        let (names, keep) = match self.models.list(endpoint).await {
            Ok(listed) => (listed.into_keys().collect(), KEEP_A_LIST),
            Err(error) => {
                debug!(provider = endpoint.name, code = ?error.error_code, "cannot list its models");
                (Vec::new(), KEEP_A_FAILURE)
            }
        };
        let listing = Listing { names: names.clone(), expires_at: Instant::now() + keep };
        self.listings.0.lock().insert(account, listing);
        names
    }
}
