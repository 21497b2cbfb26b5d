//! Keeps the editor's pickers and its context meter in step with the session.

use serde_json::Value;
use sidekeep_protocol::methods::{ModelList, Models, SetMode, SetModel, State};
use sidekeep_protocol::rpc::Answer;
use sidekeep_protocol::{Refusal, SessionState};

use super::Session;
use crate::acp::options::{self, Setting};
use crate::acp::schema::{
    ConfigOptionUpdate, Cost, SessionConfigOption, SessionUpdate, SetSessionConfigOptionResponse, UsageUpdate,
};
use crate::client::news;

#[derive(Default)]
pub struct Gauges {
    model: Option<String>,
    models: Option<ModelList>,
    /// The ticket of the request for `models`.
    listing: Option<u64>,
    /// The options and the usage are as the editor last heard them.
    options: Vec<SessionConfigOption>,
    usage: Option<UsageUpdate>,
}

impl Session {
    /// Gives the options for the answer that opens the session. The list of models follows when it has come.
    pub(super) async fn first_options(&mut self, state: &SessionState) -> Vec<SessionConfigOption> {
        self.gauges.listing = news::start(&mut self.client, &Models {}).await.ok();
        self.gauges.model.clone_from(&state.model);
        self.gauges.options = options::offer(state.mode, state.model.as_ref(), None);
        self.gauges.options.clone()
    }

    pub(super) fn take_models(&mut self, ticket: u64, answer: Answer) {
        if self.gauges.listing == Some(ticket) {
            self.gauges.models = answer.and_then(|list| news::result::<Models>(&list)).ok();
            self.show_options();
        }
    }

    pub(super) fn show_gauges(&mut self, state: &SessionState) {
        self.gauges.model.clone_from(&state.model);
        self.show_options();
        let cost = state.usage.cost.map(|dollars| Cost::new(dollars, "USD"));
        let usage = state.window.map(|window| UsageUpdate::new(window.used, window.size).cost(cost));
        if let Some(usage) = usage.filter(|usage| self.gauges.usage.as_ref() != Some(usage)) {
            self.gauges.usage = Some(usage.clone());
            self.transcript.update(SessionUpdate::UsageUpdate(usage));
        }
    }

    pub(super) async fn set_option(&mut self, request: &Value, setting: Setting) -> Result<(), Refusal> {
        let session_id = self.id.clone();
        match setting {
            Setting::Mode(mode) => self.client.call(&SetMode { session_id, mode }).await?,
            Setting::Model(model) => {
                self.client.call(&SetModel { session_id, model, effort: None }).await?;
            }
        }
        let state = self.client.call(&State { session_id: self.id.clone(), at_sequence: None }).await?.state;
        let options = options::offer(state.mode, state.model.as_ref(), self.gauges.models.as_ref());
        self.peer.answer(request, &SetSessionConfigOptionResponse::new(options));
        Ok(())
    }

    fn show_options(&mut self) {
        let options = options::offer(self.mode, self.gauges.model.as_ref(), self.gauges.models.as_ref());
        if options != self.gauges.options {
            self.gauges.options.clone_from(&options);
            self.transcript.update(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(options)));
        }
    }
}
