//! Writing and sending prompts, and the recap and suggestion that help with the next one.

use sidekeep_protocol::facts::{Delivery, Outcome as TurnOutcome};
use sidekeep_protocol::methods::{
    CommandResult, DismissSuggestion, Front, FrontAction, GenerateAssist, Tree,
};
use sidekeep_protocol::transcript::Topic;
use sidekeep_protocol::{Refusal, SessionId, SessionState, Status};
use sidekeep_view::words;

use super::history::find_last;
use crate::invocation::{Invocation, Outcome, usage};
use crate::reply;
use crate::run::Caller;

pub async fn send(call: &mut Invocation) -> Outcome {
    deliver(call, Delivery::Steer)
}

pub async fn queue(call: &mut Invocation) -> Outcome {
    deliver(call, Delivery::Queue)
}

fn deliver(call: &Invocation, delivery: Delivery) -> Outcome {
    // What has been written is this very command.
    if call.is_typed && call.arguments.is_empty() {
        return Err(usage(format!("/{} takes the text of a prompt.", call.name)));
    }
    Ok(reply::action(FrontAction::Send { text: call.given(), delivery: Some(delivery) }))
}

pub async fn compose(call: &mut Invocation) -> Outcome {
    Ok(reply::compose(call.arguments.clone()))
}

pub async fn image(call: &mut Invocation) -> Outcome {
    Ok(reply::action(
        call.given().map_or(FrontAction::DropAttachments, |path| FrontAction::AttachImage { path }),
    ))
}

pub async fn unattach(_: &mut Invocation) -> Outcome {
    Ok(reply::action(FrontAction::DropAttachments))
}

pub async fn accept(call: &mut Invocation) -> Outcome {
    let suggestion = call.state().await?.assist.map(|assist| assist.suggestion);
    let suggestion = suggestion.filter(|suggestion| !suggestion.is_empty());
    suggestion.map(reply::compose).ok_or_else(|| usage("There is no suggestion; /recap asks for one."))
}

pub async fn dismiss(call: &mut Invocation) -> Outcome {
    let for_message_id = call.state().await?.assist.map(|assist| assist.for_message_id);
    call.change(&DismissSuggestion { session_id: call.session()?, for_message_id }).await
}

pub async fn recap(call: &mut Invocation) -> Outcome {
    let session_id = call.session()?;
    let state = call.state().await?;
    if let Some(standing) = standing(call, &session_id, &state).await? {
        return Ok(reply::note(Topic::Other, standing));
    }
    let assist = call.call(&GenerateAssist { session_id, model: call.given() }).await?;
    // The other fronts show the recap of the `assist` notification, for as long as it is fresh.
    Ok(match call.front {
        None | Some(Front::Acp) => reply::note(Topic::Other, assist.recap),
        Some(Front::Terminal | Front::Lsp | Front::Vscode | Front::Neovim) => CommandResult::default(),
    })
}

/// Says where a session stands if it has no finished answer for a model to recap.
pub async fn standing(
    service: &mut impl Caller,
    id: &SessionId,
    state: &SessionState,
) -> Result<Option<String>, Refusal> {
    let lead = match (&state.node, state.status) {
        (Some(node), _) => {
            format!("A subsession ({}), {}", node.role, words::node_status(node.status, node.held))
        }
        (_, Status::Running) => "At work".to_owned(),
        (_, Status::Waiting) => "Waits for an answer".to_owned(),
        (_, Status::Interrupted) => "Interrupted".to_owned(),
        (_, Status::Idle) if state.detail.is_none() => return Ok(None),
        (_, Status::Idle) => match find_last(service, id, |item| Some(item.turn?.outcome)).await? {
            Some(TurnOutcome::Failed) => "Failed".to_owned(),
            Some(TurnOutcome::Succeeded) if has_blocked_nodes(service, id).await? => return Ok(None),
            _ => "Unfinished".to_owned(),
        },
    };
    Ok(Some(state.detail.as_ref().map_or_else(|| format!("{lead}."), |detail| format!("{lead}: {detail}"))))
}

async fn has_blocked_nodes(service: &mut impl Caller, id: &SessionId) -> Result<bool, Refusal> {
    Ok(!service.call(&Tree { session_id: id.clone() }).await?.blocked.is_empty())
}
