//! Driving a turn, answering its questions, and keeping its context.

use sidekeep_protocol::facts::{Attachment, AttachmentKind, Decision, Origin, UserInput};
use sidekeep_protocol::methods::{
    Choice, CommandResult, Compact, FrontAction, Interrupt, Pin, Resume, State, StopCommand, Unpin,
};
use sidekeep_protocol::transcript::{Item, Topic};
use sidekeep_protocol::{BackgroundCommand, ErrorCode, Fact, Question, QuestionKind, Refusal, SessionId};

use super::points::event;
use crate::invocation::{Invocation, Outcome, usage};
use crate::reply;
use crate::run::Caller;

pub async fn interrupt(call: &mut Invocation) -> Outcome {
    let session_id = call.session()?;
    // The interrupt is what matters, so it goes ahead even if the queue cannot be read.
    let waiting = queued_prompts(call, &session_id).await.unwrap_or_default();
    call.call(&Interrupt { session_id, turn_id: None }).await?;
    let (mut texts, mut returned_attachments) = (Vec::new(), Vec::new());
    for UserInput { content, attachments, .. } in waiting {
        returned_attachments.extend(attachments.into_iter().filter(|one| !is_mentioned(one, &content)));
        texts.extend(Some(content).filter(|text| !text.is_empty()));
    }
    let returned = Some(texts.join("\n\n")).filter(|text| !text.is_empty());
    Ok(CommandResult { returned, returned_attachments, ..CommandResult::default() })
}

/// A steer is not among the queued prompts, since it enters the conversation all the same. Only their events hold
/// their pictures.
async fn queued_prompts(call: &mut Invocation, session: &SessionId) -> Result<Vec<UserInput>, Refusal> {
    let mut prompts = Vec::new();
    for at in call.state().await?.queued.iter().filter_map(|queued| queued.turn_id.input()) {
        if let Some(Ok(Fact::UserInput(input))) = event(call, session, at).await?.map(|event| event.fact())
            && input.origin == Origin::Person
        {
            prompts.push(input);
        }
    }
    Ok(prompts)
}

/// A front attaches a file again for its `@` in the text.
fn is_mentioned(attachment: &Attachment, text: &str) -> bool {
    let is_only_a_name = attachment.kind == AttachmentKind::FileQuote && attachment.quote.is_none();
    let path = attachment.path.as_ref().filter(|_| is_only_a_name);
    path.is_some_and(|path| text.contains(&format!("@{path}")) || text.contains(&format!("@\"{path}\"")))
}

pub async fn resume(call: &mut Invocation) -> Outcome {
    let state = call.state().await?;
    let session_id = state.node.map_or(call.session()?, |node| node.root_id);
    match call.call(&Resume { session_id }).await {
        // Starting the service again has resumed the turn, and it was quick.
        Err(refusal) if refusal.code == ErrorCode::NothingToResume && state.turn_id.is_some() => {
            Ok(Default::default())
        }
        resumed => resumed.map(reply::turn),
    }
}

pub async fn compact(call: &mut Invocation) -> Outcome {
    call.call(&Compact { session_id: call.session()? }).await.map(reply::turn)
}

pub async fn allow(call: &mut Invocation) -> Outcome {
    match call.arguments.as_str() {
        "" => decide(call, Decision::Once, None).await,
        "session" => decide(call, Decision::Session, None).await,
        "always" => decide(call, Decision::Always, None).await,
        "edits" => decide(call, Decision::Edits, None).await,
        // "/allow but not that file" is no consent.
        _ => Err(usage("/allow takes no text but `session`, `always` or `edits`.")),
    }
}

pub async fn always(call: &mut Invocation) -> Outcome {
    decide(call, Decision::Always, None).await
}

pub async fn deny(call: &mut Invocation) -> Outcome {
    decide(call, Decision::Deny, call.given()).await
}

async fn decide(call: &mut Invocation, decision: Decision, reason: Option<String>) -> Outcome {
    let Question { question_id, kind, .. } = open_question(call).await?;
    if kind != QuestionKind::Permission {
        return Err(usage("The question asks for no permission; use /answer."));
    }
    let option = Some(decision.name().to_owned());
    Ok(reply::action(FrontAction::Answer { question_id, option, text: reason }))
}

pub async fn answer(call: &mut Invocation) -> Outcome {
    let question = open_question(call).await?;
    let (option, text) = match (question.option_named(&call.arguments), question.words_alone()) {
        (Some(option), _) => (Some(option.id.clone()), None),
        (None, Some(free)) => (free.option.clone(), call.given()),
        (None, None) => {
            let labels: Vec<_> = question.options.iter().map(|option| option.label.as_str()).collect();
            return Err(usage(format!("The answer is one of: {}.", labels.join(", "))));
        }
    };
    Ok(reply::action(FrontAction::Answer { question_id: question.question_id, option, text }))
}

async fn open_question(call: &mut Invocation) -> Result<Question, Refusal> {
    let first = call.state().await?.questions.into_iter().next();
    first.ok_or_else(|| Refusal::new(ErrorCode::ApprovalNotFound, "No question is waiting."))
}

pub async fn stop(call: &mut Invocation) -> Outcome {
    let id = match (call.given(), call.state().await?.background.as_slice()) {
        (Some(id), _) => id,
        (None, []) => return Err(usage("No command runs in the background.")),
        (None, [only]) if !call.has_dialogs() => only.id.clone(),
        (None, running) => {
            let option = |job: &BackgroundCommand| -> Choice {
                reply::choice(&job.command, "Stop it", format!("/stop {}", job.id))
            };
            return Ok(reply::choices(
                "background",
                "In the background",
                running.iter().map(option).collect(),
                "",
            ));
        }
    };
    call.change(&StopCommand { session_id: call.session()?, id }).await
}

pub async fn pin(call: &mut Invocation) -> Outcome {
    if let Some(text) = call.given() {
        return call.change(&Pin { session_id: call.session()?, text }).await;
    }
    let pins = call.state().await?.pins;
    let headline = if pins.is_empty() { "Nothing is pinned." } else { "Pinned, so always before the model:" };
    let body = reply::text((1..).zip(pins).map(|(number, pin)| format!("{number}  {pin}")).collect());
    Ok(reply::items(vec![Item { body, ..reply::item(Topic::Setting, headline) }]))
}

pub async fn unpin(call: &mut Invocation) -> Outcome {
    let (session, name) = (call.session()?, call.arguments.clone());
    let request = pin_removal(call, &session, &name).await?;
    call.change(&request).await
}

/// `name` is a pin's text, or its number in the list.
pub async fn pin_removal(
    service: &mut impl Caller,
    session: &SessionId,
    name: &str,
) -> Result<Unpin, Refusal> {
    let pins = service.call(&State { session_id: session.clone(), at_sequence: None }).await?.state.pins;
    let name = name.trim();
    match pins.iter().find(|pin| *pin == name).or_else(|| numbered(&pins, name)) {
        Some(text) => Ok(Unpin { session_id: session.clone(), text: text.clone() }),
        None => Err(usage(format!("there is no pin {name:?}; give the text of one, or its number"))),
    }
}

/// Lists are numbered from 1.
fn numbered<'a, T>(list: &'a [T], number: &str) -> Option<&'a T> {
    list.get(number.parse::<usize>().ok()?.checked_sub(1)?)
}
