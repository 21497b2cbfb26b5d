//! Requests that change something. Each is carried out once, however often it is sent.

use std::sync::Arc;

use sidekeep_domain::{Environment, parse_attachments};
use sidekeep_engine::{Choice, Chore, Input};
use sidekeep_protocol::facts::{Decision, Effort, Trigger, TurnOptions};
use sidekeep_protocol::methods::{
    Approve, ArchiveSession, Compact, CreateCheckpoint, DismissSuggestion, Interrupt, Pin, Prompt,
    RenameSession, Resume, SetMode, SetModel, StopCommand, Unpin,
};
use sidekeep_protocol::notifications::Notice;
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, limits};

use super::clients::Caller;
use super::{ClientId, Writer};
use crate::buffers::{Loss, Scene};
use crate::request::Request;

impl Writer {
    pub(super) fn change(&mut self, caller: Caller, mut request: Request, receipt: Option<&str>) {
        let Some(environment) =
            self.clients.get(&caller.client).and_then(|client| client.environment.clone())
        else {
            let refusal = Refusal::new(ErrorCode::InvalidRequest, "this connection was opened only to read");
            return caller.answer(&Err(refusal));
        };
        self.refresh_settings();
        let secrets = self.workers.secrets(&self.settings.config, &environment);
        request.texts_mut().into_iter().for_each(|text| secrets.redact(text));

        match (request, self.first_answer(receipt)) {
            (Request::Revert(revert), Some(answer)) => self.hold_revert(&revert.session_id, caller, answer),
            (Request::PlannedRevert(planned), first) => {
                let id = planned.session.clone();
                let answer = first.unwrap_or_else(|| self.revert(planned, receipt));
                self.hold_revert(&id, caller, answer);
            }
            (_, Some(answer)) => caller.answer(&answer),
            (Request::DeleteSession(delete), None) => match self.delete(&delete.session_id, receipt) {
                Ok(gone) => self.workers.forget(gone, move || caller.answer(&Ok(to_raw(&())))),
                Err(refusal) => caller.answer(&Err(refusal)),
            },
            (Request::GenerateAssist(request), None) => {
                self.demand_assist(caller, request, environment, receipt)
            }
            (request, None) => {
                let answer = self.carry_out(caller.client, request, &environment, receipt);
                caller.answer(&answer);
            }
        }
    }

    fn first_answer(&self, receipt: Option<&str>) -> Option<Answer> {
        self.journal.receipt(receipt?).map_err(|error| self.unreadable(error)).transpose()
    }

    fn carry_out(
        &mut self,
        client: ClientId,
        request: Request,
        environment: &Arc<Environment>,
        receipt: Option<&str>,
    ) -> Answer {
        let (id, mut input) = match request {
            Request::CreateSession(create) => return self.create(create, environment, receipt),
            Request::SetMcpServers(servers) => return self.set_mcp_servers(servers),
            Request::Fork(fork) => return self.fork(fork, receipt),
            Request::StagedImport(staged) => return self.import(&staged, receipt),
            Request::Prompt(prompt) => {
                let config = &self.settings.config;
                let mut expanded = config.expand_command(&self.root, &prompt.text)?;
                expanded.iter_mut().for_each(|text| self.workers.secrets(config, environment).redact(text));
                prompt_input(Prompt { text: expanded.unwrap_or(prompt.text), ..prompt })?
            }
            Request::SetModel(SetModel { session_id, model, effort }) => {
                let effort = effort.as_deref().map(effort_choice).transpose()?;
                (session_id, Input::Choose(model.map(Choice::Model).into_iter().chain(effort).collect()))
            }
            Request::SetMode(SetMode { session_id, mode }) => {
                (session_id, Input::Choose(vec![Choice::Mode(mode)]))
            }
            Request::Spawn(spawn) => self.spawn_input(spawn)?,
            Request::Succeed(succeed) => self.succeed_input(succeed)?,
            Request::Resume(Resume { session_id }) => (session_id, Input::Resume),
            Request::Compact(Compact { session_id }) => (session_id, Input::Compact),
            Request::Interrupt(Interrupt { session_id, turn_id }) => {
                (session_id, Input::Interrupt { turn: turn_id })
            }
            Request::Approve(Approve { session_id, approval_id, decision, reason }) => {
                (session_id, Input::Approve { id: approval_id, decision, reason })
            }
            request => {
                let (id, chore) = chore(request)?;
                self.live(&id)?;
                return self.keep_house(&id, chore, receipt);
            }
        };
        self.try_pending(&id)?;
        self.lend_environment(&id, environment);
        let loss = self.workers.buffers.loss(Scene { session: &id, root: &self.root });
        if let Input::Prompt { text, attachments, .. } = &mut input
            && !(text.trim().is_empty() && attachments.is_empty())
        {
            attachments.extend(loss.as_ref().map(Loss::attachment));
        }
        let rules = self.rules_to_save(&id, &input);
        let result = self.decide(&id, &input, receipt)?;
        self.save_rules(&id, &rules);
        if matches!(input, Input::Prompt { .. }) {
            loss.into_iter().for_each(Loss::mark_told);
            self.warn_of_settings(client, &id);
        }
        Ok(result)
    }

    fn rules_to_save(&self, id: &SessionId, input: &Input) -> Vec<String> {
        let is_always = matches!(input, Input::Approve { decision: Decision::Always, .. });
        self.sessions
            .get(id)
            .filter(|_| is_always)
            .map(|live| live.session.rules_on_offer().to_vec())
            .unwrap_or_default()
    }

    /// The approval holds for the session all the same.
    fn save_rules(&self, id: &SessionId, rules: &[String]) {
        if !rules.is_empty()
            && let Err(Refusal { code, message, .. }) =
                self.settings.config.consent(&self.root).save_rules(rules)
        {
            self.tell_audience(id, code, &message);
        }
    }

    /// A new turn takes the environment of the client that asks for it. So does an open one that cannot
    /// go on with its own.
    fn lend_environment(&mut self, id: &SessionId, environment: &Arc<Environment>) {
        let lacks_key = self.lacks_key(id);
        let Some(live) = self.sessions.get_mut(id) else { return };
        live.environments.assign(live.session.next_turn(), environment);
        let Some(turn) = live.session.open_turn() else { return };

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

fn chore(request: Request) -> Result<(SessionId, Chore), Refusal> {
    Ok(match request {
        Request::Pin(Pin { session_id, text }) => (session_id, Chore::Pin { text }),
        Request::Unpin(Unpin { session_id, text }) => (session_id, Chore::Unpin { text }),
        Request::StopCommand(StopCommand { session_id, id }) => {
            (session_id, Chore::EndCommand { id, message: "the user stopped it".to_owned() })
        }
        Request::RenameSession(RenameSession { session_id, title }) => (session_id, Chore::Rename { title }),
        Request::ArchiveSession(ArchiveSession { session_id, archived }) => {
            (session_id, Chore::Archive { archived: archived.unwrap_or(true) })
        }
        Request::CreateCheckpoint(CreateCheckpoint { session_id, label }) => {
            (session_id, Chore::Checkpoint { trigger: Trigger::Request, label })
        }
        Request::DismissSuggestion(DismissSuggestion { session_id, for_message_id }) => {
            (session_id, Chore::Dismiss { for_message: for_message_id })
        }
        // Only a repeat comes unprepared, so its first result has gone with its session.
        _ => return Err(Refusal::new(ErrorCode::SessionNotFound, "the session was deleted meanwhile")),
    })
}

fn effort_choice(name: &str) -> Result<Choice, Refusal> {
    let effort = Effort::NAMED.into_iter().find(|(known, _)| *known == name).map(|(_, effort)| effort);
    if effort.is_none() && name != "default" {
        let message =
            format!("effort must be one of {}, default", Effort::NAMED.map(|(name, _)| name).join(", "));
        return Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", "effort"));
    }
    Ok(Choice::Effort(effort))
}

fn prompt_input(prompt: Prompt) -> Result<(SessionId, Input), Refusal> {
    let Prompt { session_id, text, attachments, delivery, model, on_approval, timeout_ms } = prompt;
    let attachments = parse_attachments(&attachments.unwrap_or_default())?;
    Refusal::check_size("model", model.as_deref().unwrap_or_default(), limits::LABEL)?;

    let options = TurnOptions { model, on_approval, timeout_ms };
    Ok((session_id, Input::Prompt { text, attachments, delivery: delivery.unwrap_or_default(), options }))
}
