//! Requests that change something. Each is carried out once, however often it is sent.

use std::sync::Arc;

use sidekeep_domain::{Environment, parse_attachments};
use sidekeep_engine::{Choice, Chore, Input};
use sidekeep_protocol::facts::{Decision, Effort, Trigger, TurnOptions};
use sidekeep_protocol::methods::{
    AnswerQuestion, Approve, ArchiveSession, Compact, CreateCheckpoint, DismissSuggestion, Interrupt, Pin,
    Prompt, Reject, RenameSession, Resume, Revert, RevertHunk, SetMode, SetModel, SetVerify, StopCommand,
    Unpin,
};
use sidekeep_protocol::rpc::Answer;
use sidekeep_protocol::{ApprovalId, ErrorCode, Refusal, SessionId, limits};

use super::Writer;
use super::clients::Caller;
use super::mcp_prompts::calls_mcp_prompt;
use super::sessions::Original;
use crate::buffers::Loss;
use crate::inbox::ClientId;
use crate::request::Request;
use crate::situation::persons_folder;

impl Writer {
    pub(super) fn change(&mut self, caller: Caller, mut request: Request, receipt: Option<&str>) {
        let Some(environment) = self.clients.environment(caller.client()) else {
            let refusal = Refusal::new(ErrorCode::InvalidRequest, "this connection was opened only to read");
            return caller.answer(&Err(refusal));
        };
        self.context.refresh_settings();
        let secrets = self.context.secrets(&environment);
        request.texts_mut().into_iter().for_each(|text| secrets.redact(text));

        match (request, self.sessions.first_answer(receipt)) {
            (
                Request::Revert(Revert { session_id, .. })
                | Request::RevertHunk(RevertHunk { session_id, .. })
                | Request::Reject(Reject { session_id, .. }),
                Some(answer),
            ) => {
                self.reverts.hold(&session_id, caller, answer, &mut self.sessions);
            }
            (Request::PlannedRevert(planned), first) => {
                let id = planned.session.clone();
                let answer = first.unwrap_or_else(|| {
                    self.try_commit_pending(&id)?;
                    self.sessions.revert(*planned, receipt, &mut self.context)
                });
                self.reverts.hold(&id, caller, answer, &mut self.sessions);
            }
            (Request::StagedImport(staged), _) => self.begin_copy(caller, Original::Import(staged), receipt),
            (Request::DeleteSession(_), Some(Ok(_))) => self.deletions.answer_when_erased(caller),
            (_, Some(answer)) => caller.answer(&answer),
            (Request::Fork(fork), None) => self.fork(caller, fork, receipt),
            (Request::Prompt(prompt), None) if calls_mcp_prompt(&prompt.text) => {
                self.fetch_mcp_prompt(caller, prompt, environment, receipt);
            }
            (Request::DeleteSession(delete), None) => self.delete(caller, &delete.session_id, receipt),
            (Request::GenerateAssist(request), None) => {
                self.assist.demand(caller, request, environment, receipt, &mut self.sessions, &self.context);
            }
            (request, None) => {
                let answer = self.carry_out(caller.client(), request, &environment, receipt);
                caller.answer(&answer);
            }
        }
    }

    fn delete(&mut self, caller: Caller, id: &SessionId, receipt: Option<&str>) {
        let deleted = match self.sessions.delete(id, receipt) {
            Ok(deleted) => deleted,
            Err(refusal) => return caller.answer(&Err(refusal)),
        };
        for id in &deleted {
            self.forget(id);
            self.clients.session_deleted(id);
            self.give_up_forks_of(id);
        }
        self.deletions.answer_when_erased(caller);
    }

    fn carry_out(
        &mut self,
        client: ClientId,
        request: Request,
        environment: &Arc<Environment>,
        receipt: Option<&str>,
    ) -> Answer {
        let Self { context, sessions, mcp, ports, .. } = self;
        let (id, input) = match request {
            Request::CreateSession(create) => return sessions.create(create, environment, receipt, context),
            Request::SetMcpServers(servers) => return mcp.set_for_session(servers, sessions, context),
            Request::OpenPort(open) => return ports.open(open, environment, sessions, context),
            Request::Prompt(mut prompt) => {
                let redact = context.redaction(vec![environment.as_ref()]);
                context.config().expand_command(&context.root, &mut prompt, &redact)?;
                prompt_input(prompt)?
            }
            Request::ServersPrompt(prompt) => prompt_input(prompt)?,
            Request::SetModel(SetModel { session_id, model, effort }) => {
                let effort = effort.as_deref().map(effort_choice).transpose()?;
                (session_id, Input::Choose(model.map(Choice::Model).into_iter().chain(effort).collect()))
            }
            Request::SetVerify(SetVerify { session_id, command }) => {
                (session_id, Input::Choose(vec![Choice::Verify(command)]))
            }
            Request::SetMode(SetMode { session_id, mode }) => {
                (session_id, Input::Choose(vec![Choice::Mode(mode)]))
            }
            Request::Spawn(spawn) => sessions.spawn_input(spawn, context)?,
            Request::Succeed(succeed) => sessions.succeed_input(succeed, context)?,
            Request::Resume(Resume { session_id }) => (session_id, Input::Resume),
            Request::Compact(Compact { session_id }) => (session_id, Input::Compact),
            Request::Interrupt(Interrupt { session_id, turn_id }) => {
                (session_id, Input::Interrupt { turn: turn_id })
            }
            Request::Approve(Approve { session_id, approval_id, decision, reason }) => {
                (session_id, Input::Approve { id: approval_id, decision, reason })
            }
            Request::AnswerQuestion(AnswerQuestion { session_id, question_id, option, text }) => {
                (session_id, Input::Answer { id: question_id, option, text })
            }
            request => {
                let (id, chore) = chore(request)?;
                sessions.load(&id)?;
                return sessions.record(&id, chore, receipt);
            }
        };
        self.decide_for_client(client, &id, input, environment, receipt)
    }

    fn decide_for_client(
        &mut self,
        client: ClientId,
        id: &SessionId,
        mut input: Input,
        environment: &Arc<Environment>,
        receipt: Option<&str>,
    ) -> Answer {
        self.try_commit_pending(id)?;
        let Self { context, sessions, clients, .. } = self;
        sessions.lend_environment(id, environment, context);
        let loss = context.overwritten_changes(id);
        if let Input::Prompt { text, attachments, .. } = &mut input
            && !(text.trim().is_empty() && attachments.is_empty())
        {
            attachments.extend(loss.as_ref().map(Loss::attachment));
        }
        let for_always = match &input {
            Input::Approve { id, decision: Decision::Always, .. } => Some(id.clone()),
            Input::Answer { id, option: Some(option), .. } if option == Decision::Always.name() => {
                Some(ApprovalId(id.0.clone()))
            }
            _ => None,
        };
        let asked = sessions.session(id).zip(for_always);
        let rules =
            asked.map(|(session, approval)| session.rules_on_offer(&approval).to_vec()).unwrap_or_default();
        let result = sessions.decide(id, &input, receipt, context)?;
        // If the rules cannot be saved, the approval holds for the session all the same.
        if !rules.is_empty()
            && let Err(refusal) = context.config().consent(&context.root).save_rules(&rules)
        {
            clients.tell_audience(id, refusal.code, &refusal.message);
        }
        if matches!(input, Input::Prompt { .. }) {
            loss.into_iter().for_each(Loss::mark_told);
            clients.warn_of_settings(client, id, &context.config().warnings);
        }
        Ok(result)
    }
}

fn chore(request: Request) -> Result<(SessionId, Chore), Refusal> {
    Ok(match request {
        Request::PlannedKeep(session_id, kept) => (session_id, Chore::Keep(kept)),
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
    let Prompt {
        session_id,
        text,
        attachments,
        delivery,
        model,
        on_approval,
        timeout_ms,
        verify,
        blocking,
        folder,
    } = prompt;
    let attachments = parse_attachments(&attachments.unwrap_or_default())?;
    Refusal::check_size("model", model.as_deref().unwrap_or_default(), limits::LABEL)?;

    let folder = persons_folder(&folder.unwrap_or_default())?;
    let options = TurnOptions {
        model,
        on_approval,
        timeout_ms,
        verify,
        blocking: blocking.unwrap_or_default(),
        folder,
    };
    Ok((session_id, Input::Prompt { text, attachments, delivery: delivery.unwrap_or_default(), options }))
}
