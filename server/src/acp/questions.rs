//! Puts questions to the editor. Any client may answer one, and the first answer holds.

use serde_json::Value;
use sidekeep_protocol::facts::Decision;
use sidekeep_protocol::methods::AnswerQuestion;
use sidekeep_protocol::{Question, QuestionId, QuestionKind, QuestionOption, SessionId};

use super::peer::Peer;
use super::schema::{
    CLIENT_METHOD_NAMES, CreateElicitationRequest, ElicitationFormMode, ElicitationSchema,
    ElicitationSessionScope, EnumOption, PermissionOption, PermissionOptionKind, RequestPermissionRequest,
    StringPropertySchema, ToolCallUpdate,
};
use crate::show::safe::reveal;

/// The names of a form's fields.
const OPTION: &str = "option";
const TEXT: &str = "text";

/// The questions that nobody has answered.
#[derive(Default)]
pub struct Questions(Vec<Open>);

struct Open {
    session: SessionId,
    question: Question,
    call: ToolCallUpdate,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Unasked,
    Asked(i64),
    /// The editor has replied, perhaps without an answer, or has no way to ask.
    Returned,
}

pub enum Reply {
    Answered(AnswerQuestion),
    /// This is no denial: editors also say this as they close, and the question is then left for later.
    Cancelled,
    Unusable,
}

impl Questions {
    /// `call` shows the question.
    pub fn add(&mut self, session: &SessionId, question: Question, call: ToolCallUpdate) {
        self.0.push(Open { session: session.clone(), question, call, stage: Stage::Unasked });
    }

    /// Asks the new questions, and gives the ids of those that the editor has no way to ask.
    pub fn ask(&mut self, peer: &Peer) -> Vec<QuestionId> {
        let mut unasked = Vec::new();
        for open in self.0.iter_mut().filter(|open| open.stage == Stage::Unasked) {
            let methods = CLIENT_METHOD_NAMES;
            open.stage = if open.question.kind != QuestionKind::Permission && peer.shows_forms.get() {
                Stage::Asked(peer.ask(&open.session, methods.elicitation_create, &open.form()))
            } else if !open.question.options.is_empty() {
                Stage::Asked(peer.ask(&open.session, methods.session_request_permission, &open.permission()))
            } else {
                unasked.push(open.question.question_id.clone());
                Stage::Returned
            };
        }
        unasked
    }

    pub fn was_shown(&self, id: &QuestionId) -> bool {
        self.0.iter().any(|open| open.question.question_id == *id)
    }

    /// The questions that came back without an answer will be asked again.
    pub fn renew(&mut self) {
        for open in self.0.iter_mut().filter(|open| open.stage == Stage::Returned) {
            open.stage = Stage::Unasked;
        }
    }

    /// Reads the result of either kind of request. Gives `None` if another client was first.
    pub fn take_reply(&mut self, request: i64, result: &Value) -> Option<Reply> {
        let open = self.0.iter_mut().find(|open| open.stage == Stage::Asked(request))?;
        open.stage = Stage::Returned;
        let field = |value: &Value| value.as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned);
        let (option, text) = match result["outcome"]["outcome"].as_str().or(result["action"].as_str()) {
            Some("selected") => (field(&result["outcome"]["optionId"]), None),
            Some("accept") => (field(&result["content"][OPTION]), field(&result["content"][TEXT])),
            Some("cancelled" | "cancel" | "decline") => return Some(Reply::Cancelled),
            _ => (None, None),
        };
        let is_offered = |id: &String| open.question.options.iter().any(|option| option.id == *id);
        if !option.as_ref().map_or(text.is_some(), is_offered) {
            return Some(Reply::Unusable);
        }
        let (session_id, question_id) = (open.session.clone(), open.question.question_id.clone());
        Some(Reply::Answered(AnswerQuestion { session_id, question_id, option, text }))
    }

    pub fn close(&mut self, id: &QuestionId, peer: &Peer) {
        self.0.extract_if(.., |open| open.question.question_id == *id).for_each(|open| open.withdraw(peer));
    }

    pub fn close_all(&mut self, peer: &Peer) {
        self.0.drain(..).for_each(|open| open.withdraw(peer));
    }
}

impl Open {
    fn permission(&self) -> RequestPermissionRequest {
        let is_permission = self.question.kind == QuestionKind::Permission;
        let offer = |option: &QuestionOption| {
            let is = |decision: Decision| is_permission && option.id == decision.name();
            let kind = match (
                [Decision::Session, Decision::Always, Decision::Edits].into_iter().any(is),
                is(Decision::Deny),
            ) {
                (true, _) => PermissionOptionKind::AllowAlways,
                (_, true) => PermissionOptionKind::RejectOnce,
                _ => PermissionOptionKind::AllowOnce,
            };
            let name = match option.description.as_ref().filter(|_| is_permission) {
                Some(description) => format!("{} · {description}", option.label),
                None => option.label.clone(),
            };
            PermissionOption::new(option.id.clone(), reveal(&name), kind)
        };
        let options = self.question.options.iter().map(offer).collect();
        RequestPermissionRequest::new(self.session.0.clone(), self.call.clone(), options)
    }

    fn form(&self) -> CreateElicitationRequest {
        let Question { title, cautions, body, options, text, .. } = &self.question;
        let mut fields = ElicitationSchema::new();
        if !options.is_empty() {
            let offer = |option: &QuestionOption| {
                EnumOption::new(&option.id, reveal(&option.label))
                    .description(option.description.as_deref().map(reveal))
            };
            let choice = StringPropertySchema::new()
                .title("Choose")
                .one_of(options.iter().map(offer).collect::<Vec<_>>());
            fields = fields.property(OPTION, choice, text.is_none());
        }
        if let Some(text) = text {
            fields = fields.property(
                TEXT,
                StringPropertySchema::new().title(reveal(&text.label)),
                options.is_empty(),
            );
        }
        let cautions = cautions.iter().map(|caution| &caution.text);
        let parts = [title].into_iter().chain(cautions).chain(body.iter().map(|block| &block.text));
        let message = parts
            .map(|part| part.split('\n').map(reveal).collect::<Vec<_>>().join("\n"))
            .collect::<Vec<_>>()
            .join("\n\n");
        let scope =
            ElicitationSessionScope::new(self.session.0.clone()).tool_call_id(self.call.tool_call_id.clone());
        CreateElicitationRequest::new(ElicitationFormMode::new(scope, fields), message)
    }

    fn withdraw(&self, peer: &Peer) {
        if let Stage::Asked(request) = self.stage {
            peer.withdraw(request);
        }
    }
}
