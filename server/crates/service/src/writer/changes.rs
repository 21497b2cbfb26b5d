//! Requests that change something. Each is carried out once, however often it is sent.

use std::sync::Arc;

use sidekeep_domain::Environment;
use sidekeep_engine::{Input, Session};
use sidekeep_host::random_id;
use sidekeep_journal::Receipt;
use sidekeep_protocol::facts::TurnOptions;
use sidekeep_protocol::methods::{Approve, CreateSession, Created, Interrupt, Prompt, Resume};
use sidekeep_protocol::notifications::Notice;
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, limits};

use super::commit::now;
use super::live::Live;
use super::settings::IfBroken;
use super::{ClientId, Writer};
use crate::reader::unreadable;
use crate::request::Request;
use crate::secrets::Secrets;

impl Writer {
    pub(super) fn change(&mut self, client: ClientId, request: Request, receipt: Option<&str>) -> Answer {
        let environment = self.clients.get(&client).and_then(|client| client.environment.clone());
        let environment = environment.ok_or_else(|| {
            Refusal::new(ErrorCode::InvalidRequest, "this connection was opened only to read")
        })?;
        let first_result = receipt.map(|receipt| self.journal.receipt(receipt)).transpose();
        if let Some(result) = first_result.map_err(|error| unreadable(self.journal.path(), error))?.flatten()
        {
            return Ok(result);
        }
        self.settings.refresh(&self.root);
        let secrets = Secrets::of(&self.settings.config, &environment);
        let (id, input) = match request {
            Request::CreateSession(create) => return self.create(create, &environment, receipt),
            Request::Prompt(prompt) => prompt_input(prompt, &secrets)?,
            Request::Resume(Resume { session_id }) => (session_id, Input::Resume),
            Request::Interrupt(Interrupt { session_id, turn_id }) => {
                (session_id, Input::Interrupt { turn: turn_id })
            }
            Request::Approve(Approve { session_id, approval_id, decision, mut reason }) => {
                reason.iter_mut().for_each(|reason| secrets.redact(reason));
                (session_id, Input::Approve { id: approval_id, decision, reason })
            }
            request => return self.reader.answer(&request),
        };
        self.try_pending(&id)?;
        self.lend_environment(&id, &environment);
        let result = self.decide(&id, &input, receipt)?;
        if matches!(input, Input::Prompt { .. }) {
            self.warn_of_settings(client, &id);
        }
        Ok(result)
    }

    fn create(&mut self, create: CreateSession, environment: &Environment, receipt: Option<&str>) -> Answer {
        let CreateSession { mut title, model } = create;
        Refusal::check_size("title", title.as_deref().unwrap_or_default(), limits::LABEL)?;
        title.iter_mut().for_each(|title| Secrets::of(&self.settings.config, environment).redact(title));
        let checked = model.is_some();
        let model = model.filter(|name| !name.is_empty());
        if checked {
            Refusal::check_size("model", model.as_deref().unwrap_or_default(), limits::LABEL)?;
            self.settings.model(model.as_deref(), environment, IfBroken::Refuse)?;
        }

        let session = Session::new(SessionId(random_id(10)));
        let id = session.id().clone();
        let decision = sidekeep_engine::create(&session, title, model, now());
        let result = to_raw(&Created { session_id: id.clone() });
        self.sessions.insert(id.clone(), Live::new(session));
        let committed = self.commit(&decision, receipt.map(|request| Receipt { request, result: &result }));
        committed.inspect_err(|_| drop(self.sessions.remove(&id))).map(|()| result)
    }

    /// A new turn takes the environment of the client that asks for it. So does an open one that cannot
    /// go on with its own.
    fn lend_environment(&mut self, id: &SessionId, environment: &Arc<Environment>) {
        let Some(live) = self.sessions.get_mut(id) else { return };
        live.environments.assign(live.session.next_turn(), environment);
        let Some(turn) = live.session.open_turn() else { return };
        let model = live.session.epoch().map(|(_, epoch)| epoch.model.as_str());
        let lacks_key = self.settings.config.model(model, live.open_turn_environment()).is_err();
        if live.session.is_paused() || lacks_key {
            live.environments.assign(turn.clone(), environment);
            live.environments.inherit(environment);
        }
    }

    /// Each client hears each warning once.
    fn warn_of_settings(&mut self, client: ClientId, session: &SessionId) {
        let Some(client) = self.clients.get_mut(&client) else { return };
        let warnings = &self.settings.config.warnings;
        for message in warnings.iter().filter(|warning| !client.warned.contains(warning)).cloned() {
            client.outbox.notify(&Notice {
                session_id: session.clone(),
                code: ErrorCode::ConfigInvalid,
                message,
            });
        }
        client.warned.clone_from(warnings);
    }
}

fn prompt_input(prompt: Prompt, secrets: &Secrets) -> Result<(SessionId, Input), Refusal> {
    let Prompt { session_id, mut text, attachments, delivery, model, on_approval, timeout_ms } = prompt;
    if attachments.is_some_and(|attachments| !attachments.is_empty()) {
        let message = "this release takes no attachments; put their text in the prompt";
        return Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", "attachments"));
    }
    Refusal::check_size("model", model.as_deref().unwrap_or_default(), limits::LABEL)?;
    secrets.redact(&mut text);
    let options = TurnOptions { model, on_approval, timeout_ms };
    Ok((session_id, Input::Prompt { text, delivery: delivery.unwrap_or_default(), options }))
}
