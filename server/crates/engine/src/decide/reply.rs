//! The model answers.

use std::sync::Arc;

use serde_json::{Map, Value};
use sidekeep_domain::{Descriptor, Effect, McpTool, ProposedCall, Reply, Route, ToolOutcome, json_depth};
use sidekeep_protocol::facts::{AgentAction, Finish, ModelReply, SessionEvent, TodosChanged};
use sidekeep_protocol::{CallId, Digest, ErrorCode, EventId, ReplyId, limits};

use super::Decider;

impl Decider<'_> {
    pub(super) fn replied(&mut self, id: &ReplyId, request_hash: &Digest, reply: &Reply) {
        if self.progress.is_abridged() {
            self.discard_reply(reply);
            self.emit(SessionEvent::SizeSuspected);
            return self.advance();
        }
        if let Some(overflow) = self.silent_overflow(reply.usage).or_else(|| self.crowded_out(reply)) {
            self.discard_reply(reply);
            self.make_room_or_fail(overflow);
            return self.advance();
        }
        self.keep_trial();
        self.draft_is_spent = true;
        let estimated_tokens =
            self.estimate_to_record().or_else(|| reply.usage.is_none().then(|| self.estimated_request()));
        let estimated_usage = reply.usage.is_none().then(|| self.estimated_usage(reply));
        let event = self.emit(ModelReply {
            reply_id: id.clone(),
            request_hash: request_hash.clone(),
            finish: reply.finish,
            usage: reply.usage,
            estimated_tokens,
            estimated_usage,
            opaque: reply.opaque.clone(),
        });
        let has_text = !reply.text.trim().is_empty();
        let answer = has_text.then(|| self.emit_from(&event, AgentAction::respond(&reply.text)));
        if self.is_in_its_last_step() {
            self.record_calls(reply, &event);
            self.finish_last_step();
        } else if reply.calls.is_empty() {
            self.conclude(reply, &event, answer.as_ref().unwrap_or(&event));
        } else {
            self.record_calls(reply, &event);
        }
        self.advance();
    }

    /// A reply with no calls ends the turn, unless more has been said meanwhile, or reports are to come.
    fn conclude(&mut self, reply: &Reply, event: &EventId, answer: &EventId) {
        if let Some(flaw) = self.flaw_of(reply) {
            return self.ask_again_or_fail(flaw);
        }
        if let Some(cause) = cut_short_by(reply.finish) {
            return self.fail(ErrorCode::ReplyIncomplete, format!("the reply was cut short by {cause}"));
        }
        if self.turn().is_none_or(|turn| !turn.steers.is_empty()) {
            return;
        }
        if self.running_below() > 0 {
            self.emit_from(answer, SessionEvent::Awaiting);
        } else if let Some(member) = self.progress.member.clone() {
            self.remind_or_fail(&member);
        } else {
            self.succeed_or_verify(event, answer);
        }
    }

    /// A call that cannot run, or needs no worker, gets its result at once.
    fn record_calls(&mut self, reply: &Reply, event: &EventId) {
        let mut checked = Vec::new();
        for proposed in &reply.calls {
            let (id, mut action) = self.action(proposed);
            let call = match cut_short_by(reply.finish) {
                Some(cause) => Err(format!(
                    "your reply was cut short by {cause}, so none of its calls ran. Send less at a time"
                )),
                None => self.check(&mut action).and_then(|route| self.check_last_step(route)),
            };
            checked.push((id, self.emit_from(event, action), call));
        }
        for (id, action, call) in checked {
            match call {
                Ok(Route::SetTodos(todos)) => self.note_todos(&id, &action, todos),
                Ok(Route::Worker | Route::Tree(_)) => {}
                Err(problem) => self.settle(&id, ToolOutcome::error(problem)),
            }
        }
    }

    fn note_todos(&mut self, call: &CallId, action: &EventId, todos: TodosChanged) {
        if todos.items.len() > limits::TODOS || todos.items.iter().any(|item| item.text.len() > limits::LABEL)
        {
            let problem =
                format!("the list may have {} items of {} bytes each", limits::TODOS, limits::LABEL);
            return self.settle(call, ToolOutcome::error(problem));
        }
        self.emit_from(action, todos);
        self.settle(call, ToolOutcome::ok("Noted."));
    }

    fn action(&self, proposed: &ProposedCall) -> (CallId, AgentAction) {
        let id = self.call_id(&proposed.id);
        let (params, malformed) = match parse_arguments(&proposed.arguments) {
            Ok(params) => (params, None),
            Err(_) => (Map::new(), Some(proposed.arguments.clone())),
        };
        // Providers refuse a history that holds a call with no name.
        let name = if proposed.name.is_empty() { "unnamed" } else { &proposed.name };
        let action = AgentAction {
            call_id: Some(id.clone()),
            action_type: name.to_owned(),
            params: Arc::new(Value::Object(params)),
            malformed,
            is_check: false,
            opaque: proposed.opaque.clone(),
        };
        (id, action)
    }

    /// The model's id, unless it is missing or taken: a result must name exactly one call.
    pub(super) fn call_id(&self, proposed: &str) -> CallId {
        let taken = |id: &CallId| {
            self.conversation.has_call(id) || self.turn().is_some_and(|turn| turn.call(id).is_some())
        };
        let mut id = CallId::from(proposed);
        let mut number = self.progress.sequence.next();
        while id.0.is_empty() || taken(&id) {
            // Nine letters and digits: the one form that every provider accepts.
            id = CallId(format!("sk{:07}", number.0));
            number = number.next();
        }
        id
    }

    /// Leaves a built-in tool's arguments in the action as they were understood, so that all who read the event see
    /// what runs. The arguments of an MCP tool are left to its server.
    fn check(&self, action: &mut AgentAction) -> Result<Route, String> {
        let offered = self.progress.offered_tools();
        let name = &action.action_type;
        // A leaf that tries to delegate is told so by the gates.
        let is_for_the_gates =
            |tool: &Descriptor| tool.effect == Effect::Delegates && self.progress.member.is_some();
        let tool =
            self.world.tools.named(name).filter(|tool| offered.contains(name) || is_for_the_gates(tool));
        if tool.is_none() && !(McpTool::is_name(name) && offered.contains(name)) {
            return Err(format!("unknown tool {name:?}; the tools are: {}", offered.join(", ")));
        }
        if let Some(Err(error)) = action.malformed.as_deref().map(parse_arguments) {
            return Err(format!("the arguments are not a valid JSON object ({error}), so nothing ran"));
        }
        let Some((tool, sent)) = tool.zip(action.params.as_object()) else { return Ok(Route::Worker) };
        let invalid = |error: String| format!("invalid arguments for {name}: {error}");
        let understood = (tool.understand)(tool, sent).map_err(invalid)?;
        let route = (tool.route)(&understood).map_err(invalid)?;
        let meant = offered.iter().find_map(|other| {
            Some((other.clone(), (self.world.tools.named(other)?.takes_over)(name, &understood)?))
        });
        let (name, params) = meant.unwrap_or_else(|| (name.clone(), understood));
        (action.action_type, action.params) = (name, Arc::new(params));
        Ok(route)
    }
}

fn cut_short_by(finish: Finish) -> Option<&'static str> {
    match finish {
        Finish::Stop | Finish::CallLost => None,
        Finish::Length => Some("the model's output length limit"),
        Finish::Filtered => Some("the provider's content filter"),
    }
}

/// Arguments are stored two levels down in an event, and sent further down in a page of events, so they
/// must stay well within the depth that JSON parsers accept.
const DEEPEST_ARGUMENTS: usize = 64;

fn parse_arguments(arguments: &str) -> Result<Map<String, Value>, String> {
    if arguments.trim().is_empty() {
        return Ok(Map::new());
    }
    let params: Map<_, _> = serde_json::from_str(arguments).map_err(|error| error.to_string())?;
    if params.values().any(|value| json_depth(value) >= DEEPEST_ARGUMENTS) {
        return Err(format!("nested more than {DEEPEST_ARGUMENTS} deep"));
    }
    Ok(params)
}
