//! `sidekeep approve`.

use sidekeep_protocol::facts::Decision;
use sidekeep_protocol::{SessionSummary, methods};

use super::answer;
use super::arguments::Approve;
use super::choice::{self, Choice, Purpose};
use super::failure::{Exit, Failure};
use super::tree;
use super::workspace::Workspace;
use crate::cli::output;
use crate::show::{Line, safe, style};

pub async fn approve(workspace: &Workspace, options: Approve) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("approve");
    let choice = Choice::load(&mut reader).await?;
    let session_id = session(&choice, &options)?.session_id.clone();
    let state = choice::state(&mut reader, &session_id).await?.state;
    if let Some(question) = state.questions.first().filter(|_| state.approvals.is_empty()) {
        let ways = answer::how_to_answer(workspace, question);
        return Err(Failure::failed(format!(
            "session {session_id} waits for an answer, not an approval.{ways}"
        )));
    }
    let waiting = state.approvals;
    let wanted = options.approval.as_deref();
    let approval = waiting.into_iter().find(|approval| wanted.is_none_or(|id| id == approval.approval_id.0));
    let Some(approval) = approval else {
        if let Some(id) = wanted {
            return Err(Failure::failed(format!(
                "no approval {id} is waiting; it may have been answered already"
            )));
        }
        let view = reader.call(&methods::Tree { session_id: session_id.clone() }).await?;
        let advice = tree::first_advice(workspace, &view)
            .map(|command| format!(", but a subsession is blocked. To go on: {command}"));
        let advice = advice.unwrap_or_default();
        return Err(Failure::failed(format!("session {session_id} is not waiting for an approval{advice}")));
    };

    let (decision, verdict) = match (options.deny, options.always) {
        (true, _) => (Decision::Deny, Line::of(style::WARNING, "Denied: ")),
        _ if options.edits => (Decision::Edits, Line::of(style::GOOD, "Allowed, with all later edits: ")),
        (_, true) if approval.rule.is_some() => (Decision::Always, Line::of(style::GOOD, "Allowed: ")),
        (_, true) => (Decision::Always, Line::of(style::GOOD, "Allowed for the rest of the session: ")),
        _ if options.for_session => {
            (Decision::Session, Line::of(style::GOOD, "Allowed for the rest of the session: "))
        }
        _ => (Decision::Once, Line::of(style::GOOD, "Allowed: ")),
    };
    let follow = workspace.session_command("attach", &session_id);
    let request =
        methods::Approve { session_id, approval_id: approval.approval_id, decision, reason: options.reason };
    workspace.worker("approve").call(&request).await?;
    let mut lines = vec![verdict.and(style::PLAIN, safe::reveal(&approval.summary))];
    let saved = approval.rule.filter(|_| options.always);
    lines.extend(saved.map(|rule| {
        Line::of(style::GOOD, "Saved for this workspace: ").and(style::PLAIN, safe::reveal(&rule))
    }));
    lines.push(Line::of(style::DIM, format!("To see what follows: {follow}")));
    output::lines(&lines)?;
    Ok(Exit::Done)
}

fn session<'a>(choice: &'a Choice, options: &Approve) -> Result<&'a SessionSummary, Failure> {
    match (&options.approval, &options.session.prefix) {
        (Some(id), None) => {
            let owner = answer::asker(choice, id);
            owner.ok_or_else(|| {
                Failure::usage(format!(
                    "{id:?} is not the id of an approval here; `sidekeep ps` shows what waits"
                ))
            })
        }
        (_, prefix) => choice.pick(prefix.as_deref(), Purpose::Control),
    }
}
